//! The times that a schedule names.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// Every date comes within this, the 29th of February included.
const HORIZON: SignedDuration = SignedDuration::from_hours(24 * 366 * 8);

/// A CronJob's `schedule`, in its time zone.
#[derive(Debug, Clone)]
pub struct Schedule {
    pub(super) pattern: Pattern,
    pub(super) zone: TimeZone,
}

#[derive(Debug, Clone)]
pub(super) enum Pattern {
    /// In seconds, from the last run.
    Every(i64),
    /// Minutes, hours, days of the month, months and days of the week.
    Calendar([Choice; 5]),
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Choice {
    /// Bit `n` stands for the value `n`.
    pub(super) values: u64,
    pub(super) is_wildcard: bool,
}

impl Choice {
    fn has(self, value: i8) -> bool {
        self.values >> value & 1 == 1
    }
}

fn is_chosen_day([_, _, days, months, weekdays]: &[Choice; 5], date: Date) -> bool {
    let (by_day, by_weekday) = (days.has(date.day()), weekdays.has(date.weekday().to_sunday_zero_offset()));
    // Where both name some days, either will do.
    months.has(date.month())
        && if days.is_wildcard || weekdays.is_wildcard { by_day && by_weekday } else { by_day || by_weekday }
}

impl Schedule {
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The first time after `last`. A time that a change of the clocks skips does not come, and one that it repeats
    /// comes twice.
    pub fn next_after(&self, last: Timestamp) -> Option<Timestamp> {
        let choices = match &self.pattern {
            Pattern::Every(seconds) => return Timestamp::from_second(last.as_second().checked_add(*seconds)?).ok(),
            Pattern::Calendar(choices) => choices,
        };
        let mut time = Timestamp::from_second((last.as_second().div_euclid(60) + 1) * 60).ok()?;
        while time.duration_since(last) < HORIZON {
            let local = self.zone.to_datetime(time);
            let minutes_on = if !is_chosen_day(choices, local.date()) {
                // A day may be an hour short, so its last hours are taken one by one.
                i64::from(22 - local.hour().min(22)) * 60 + 60 - i64::from(local.minute())
            } else if !choices[1].has(local.hour()) {
                60 - i64::from(local.minute())
            } else if !choices[0].has(local.minute()) {
                1
            } else {
                return Some(time);
            };
            time = time.checked_add(SignedDuration::from_mins(minutes_on)).ok()?;
        }
        None
    }

    /// The latest time that is after `last` and not after `now`. It costs the same however many were missed.
    pub fn latest_between(&self, last: Timestamp, now: Timestamp) -> Option<Timestamp> {
        if let Pattern::Every(seconds) = self.pattern {
            let periods = (now.as_second() - last.as_second()) / seconds;
            return Timestamp::from_second(last.as_second() + periods * seconds).ok().filter(|_| periods > 0);
        }
        let spans = std::iter::successors(Some(SignedDuration::from_mins(1)), |span| Some(*span * 8));
        spans.take_while(|span| *span < HORIZON * 8).find_map(|span| {
            let from = last.max(now.checked_sub(span).ok()?);
            let times = std::iter::successors(self.next_after(from), |time| self.next_after(*time));
            times.take_while(|time| *time <= now).last()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn the_next_time_follows_the_calendar_of_the_zone() {
        for (schedule, zone, last, expected) in [
            ("*/15 * * * *", "UTC", "2026-01-01T00:15:00Z", Some("2026-01-01T00:30:00Z")),
            ("@monthly", "Asia/Kolkata", "2026-01-10T00:00:00Z", Some("2026-01-31T18:30:00Z")),
            ("@every 90s", "UTC", "2026-01-01T00:00:07Z", Some("2026-01-01T00:01:37Z")),
            ("0 0 13 * fri", "UTC", "2026-01-01T00:00:00Z", Some("2026-01-02T00:00:00Z")),
            ("0 0 */2 * sun", "UTC", "2026-01-01T00:00:00Z", Some("2026-01-03T00:00:00Z")),
            ("0 0 29 2 *", "UTC", "2026-01-01T00:00:00Z", Some("2028-02-29T00:00:00Z")),
            ("0 0 31 2 *", "UTC", "2026-01-01T00:00:00Z", None),
            ("30 2 * * *", "Europe/Berlin", "2026-03-28T01:30:00Z", Some("2026-03-30T00:30:00Z")),
            ("30 2 * * *", "Europe/Berlin", "2026-10-25T00:30:00Z", Some("2026-10-25T01:30:00Z")),
            ("0 0 30 3 *", "Europe/Berlin", "2026-03-28T23:00:00Z", Some("2026-03-29T22:00:00Z")),
            ("TZ=Asia/Tokyo 0 9 * * *", "UTC", "2026-01-01T01:00:00Z", Some("2026-01-02T00:00:00Z")),
        ] {
            let schedule = Schedule::parse(schedule, Some(zone)).unwrap();
            assert_eq!(schedule.next_after(time(last)), expected.map(time), "{schedule:?}");
        }
    }

    #[test]
    fn only_the_latest_of_many_missed_times_counts() {
        let latest =
            |schedule, last, now| Schedule::parse(schedule, Some("UTC")).unwrap().latest_between(time(last), time(now));
        let (long_ago, now) = ("1970-01-01T00:00:00Z", "2026-05-05T10:20:30Z");
        assert_eq!(latest("* * * * *", long_ago, now), Some(time("2026-05-05T10:20:00Z")));
        assert_eq!(latest("@yearly", long_ago, now), Some(time("2026-01-01T00:00:00Z")));
        assert_eq!(latest("@every 1h", long_ago, now), Some(time("2026-05-05T10:00:00Z")));
        assert_eq!(latest("* * * * *", "2026-05-05T10:20:00Z", now), None);
        assert_eq!(latest("@every 1h", now, long_ago), None);
    }
}
