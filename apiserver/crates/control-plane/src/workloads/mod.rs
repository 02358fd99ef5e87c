//! The controllers that keep pods running.

pub(crate) mod autoscaler;
pub(crate) mod cron_job;
pub(crate) mod daemon_set;
pub(crate) mod deployment;
pub(crate) mod disruption;
mod history;
pub(crate) mod job;
mod pods;
pub(crate) mod replica_set;
mod scale;
pub(crate) mod stateful_set;
mod template;
pub(crate) mod time_to_live;

use coracle_schema::Cursor;

#[derive(Clone, Copy)]
enum Round {
    Up,
    Down,
}

/// A number, or a percentage of `total`.
fn share(amount: &Cursor<'_>, total: i64, round: Round) -> i64 {
    let Some(percent) = amount.opt_str().and_then(|text| text.strip_suffix('%')?.parse::<i32>().ok()) else {
        return amount.int();
    };
    let hundredths = i64::from(percent).saturating_mul(total);
    match round {
        Round::Up => hundredths.saturating_add(99) / 100,
        Round::Down => hundredths / 100,
    }
}

/// How many of a list a count from an object asks for.
fn at_most(count: i64) -> usize {
    count.try_into().unwrap_or_default()
}
