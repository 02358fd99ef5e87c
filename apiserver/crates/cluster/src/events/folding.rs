//! Folds repeated Events into one with a count, and holds back an object's flood of them.

use std::time::{Duration, Instant};

use coracle_runtime::clock::Now;
use coracle_schema::Text;
use foldhash::HashMap;

use super::Event;

/// How many objects' Events are remembered, and how many may wait to be written.
const MAX_OBJECTS: usize = 4096;
/// Of those, how many are kept once they are written.
const REMEMBERED_OBJECTS: usize = 256;
/// From this many messages of one reason on, further ones are combined.
const MAX_SIMILAR: usize = 9;
const COMBINED: &str = "(combined from similar events): ";
/// After this long without an Event, an object starts afresh.
const QUIET: Duration = Duration::from_secs(10 * 60);
/// An object gets this many writes of each type at once, and then one more in each `REFILL`.
const BURST: u32 = 25;
const REFILL: Duration = Duration::from_secs(5 * 60);
const MAX_PREFIX_BYTES: usize = 236;

/// One stored Event.
#[derive(Clone)]
pub(super) struct Series {
    pub(super) event: Event,
    pub(super) name: String,
    pub(super) count: u32,
    pub(super) first: Now,
    pub(super) last: Now,
    pub(super) is_stored: bool,
}

struct History {
    /// Each with whether it waits to be written.
    series: Vec<(Series, bool)>,
    writes_left: u32,
    refilled: Instant,
    last: Instant,
}

#[derive(Default)]
pub(super) struct Folder {
    /// By the object's uid, and whether they are warnings.
    histories: HashMap<(Text, bool), History>,
    dropped: usize,
    last_serial: i128,
}

impl Folder {
    /// Returns whether there is something new to write.
    pub(super) fn add(&mut self, mut event: Event, now: Now) -> bool {
        let key = (event.about.uid.clone(), event.is_warning);
        if self.histories.len() >= MAX_OBJECTS && !self.histories.contains_key(&key) {
            self.dropped += 1;
            return false;
        }
        let fresh = || History { series: Vec::new(), writes_left: BURST, refilled: now.steady, last: now.steady };
        let history = self.histories.entry(key).or_insert_with(fresh);
        if now.steady - history.last > QUIET {
            *history = fresh();
        } else if now.steady - history.refilled >= REFILL {
            (history.writes_left, history.refilled) = (BURST.min(history.writes_left + 1), now.steady);
        }
        history.last = now.steady;

        let is_similar = |series: &Series| series.event.reason == event.reason;
        let is_repeat = |series: &Series| is_similar(series) && series.event.message == event.message;
        let mut place = history.series.iter().position(|(series, _)| is_repeat(series));
        if place.is_none() && history.series.iter().filter(|(series, _)| is_similar(series)).count() >= MAX_SIMILAR {
            place = history.series.iter().position(|(it, _)| is_similar(it) && it.event.message.starts_with(COMBINED));
            event.message.insert_str(0, COMBINED);
        }
        let place = place.unwrap_or_else(|| {
            // The name orders Events, and must differ even if the clock stands still.
            self.last_serial = now.wall.as_nanosecond().max(self.last_serial + 1);
            let series = Series {
                name: name(&event, self.last_serial),
                event: event.clone(),
                count: 0,
                first: now,
                last: now,
                is_stored: false,
            };
            history.series.push((series, false));
            history.series.len() - 1
        });
        let (series, is_due) = &mut history.series[place];
        (series.event, series.count, series.last) = (event, series.count.saturating_add(1), now);
        // The first of a reason always gets through, since it may be the one that says that the work is done.
        let is_new = !*is_due && (history.writes_left > 0 || series.count == 1);
        history.writes_left = history.writes_left.saturating_sub(is_new.into());
        *is_due |= is_new;
        is_new
    }

    /// What is to be written, and how many Events there was no room for.
    pub(super) fn take(&mut self) -> (Vec<Series>, usize) {
        let mut due = Vec::new();
        for (series, is_due) in self.histories.values_mut().flat_map(|history| &mut history.series) {
            if std::mem::take(is_due) {
                due.push(series.clone());
                series.is_stored = true;
            }
        }
        due.sort_by_key(|series| series.last.steady);
        if self.histories.len() > 2 * REMEMBERED_OBJECTS {
            let mut times: Vec<Instant> = self.histories.values().map(|history| history.last).collect();
            let (_, &mut oldest_kept, _) = times.select_nth_unstable_by(REMEMBERED_OBJECTS, |a, b| b.cmp(a));
            self.histories.retain(|_, history| history.last > oldest_kept);
            self.histories.shrink_to_fit();
        }
        (due, std::mem::take(&mut self.dropped))
    }
}

fn name(event: &Event, serial: i128) -> String {
    let name = event.about.name();
    format!("{}.{serial:x}", name[..name.floor_char_boundary(MAX_PREFIX_BYTES)].trim_end_matches(['-', '.']))
}

#[cfg(test)]
mod tests {
    use coracle_runtime::clock::{Clock, SystemClock};
    use coracle_schema::json;

    use super::*;
    use crate::{Document, kinds};

    fn event(message: &str) -> Event {
        Event::normal(&Document::new(&kinds::PODS, json!({"metadata": {"name": "a", "uid": "1"}})), "Did", message)
    }

    fn written(folder: &mut Folder) -> Vec<(String, u32, bool)> {
        folder.take().0.into_iter().map(|series| (series.event.message, series.count, series.is_stored)).collect()
    }

    #[test]
    fn repeats_become_a_count() {
        let (mut folder, now) = (Folder::default(), SystemClock.now());
        assert_eq!([(); 3].map(|()| folder.add(event("it"), now)), [true, false, false]);
        assert_eq!(written(&mut folder), [("it".to_owned(), 3, false)]);
        folder.add(event("it"), now);
        assert_eq!(written(&mut folder), [("it".to_owned(), 4, true)]);
    }

    #[test]
    fn many_messages_of_one_reason_are_combined() {
        let (mut folder, now) = (Folder::default(), SystemClock.now());
        (0..100).for_each(|number| _ = folder.add(event(&number.to_string()), now));
        let written = written(&mut folder);
        assert_eq!((written.len(), written.last()), (10, Some(&(format!("{COMBINED}99"), 91, false))));
    }

    #[test]
    fn a_flood_is_held_back_and_still_counted() {
        let (mut folder, now) = (Folder::default(), SystemClock.now());
        let mut repeat = |now| {
            folder.add(event("it"), now);
            written(&mut folder)
        };
        assert_eq!((0..100).flat_map(|_| repeat(now)).count(), BURST as usize);
        assert_eq!(repeat(now.after(REFILL)), [("it".to_owned(), 101, true)]);
    }
}
