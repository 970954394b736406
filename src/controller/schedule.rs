//! Cron schedules, in the dialect that Kubernetes reads.
//!
//! The search steps through real time and looks at the local clock. So a time that a change to summer time skips
//! never comes, and one that the change back repeats comes twice, as on a cluster.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::Time;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
/// A schedule with no time within this long has none.
const HORIZON: SignedDuration = SignedDuration::from_hours(5 * 366 * 24);

/// The values that one field allows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    bits: u64,
    is_star: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Schedule {
    Every(SignedDuration),
    /// Minute, hour, day of the month, month and day of the week.
    At([Field; 5], TimeZone),
}

impl Schedule {
    /// Reads a schedule and its time zone, which is UTC if empty.
    pub fn parse(text: &str, zone: &str) -> Result<Self, String> {
        let zone = if zone.is_empty() {
            TimeZone::UTC
        } else {
            TimeZone::get(zone).map_err(|_| format!("unknown time zone {zone}"))?
        };
        if let Some(period) = text.strip_prefix("@every ") {
            let period: Time = period.parse().map_err(|error: crate::Error| error.cause().to_owned())?;
            return Ok(Self::Every(SignedDuration::from_secs((period.micros() / 1_000_000).max(1))));
        }
        let text = match text.trim() {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            fields => fields,
        };
        let [minute, hour, day, month, weekday] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("expected five fields: minute, hour, day of the month, month and day of the week".into());
        };
        let field = |text, low, high, names| {
            Field::parse(text, low, high, names).ok_or_else(|| format!("`{text}` is not within {low}-{high}"))
        };
        Ok(Self::At(
            [
                field(minute, 0, 59, &[])?,
                field(hour, 0, 23, &[])?,
                field(day, 1, 31, &[])?,
                field(month, 1, 12, &MONTHS)?,
                field(weekday, 0, 6, &DAYS)?,
            ],
            zone,
        ))
    }

    /// The first time after `after`.
    pub fn next(&self, after: Timestamp) -> Option<Timestamp> {
        let ([minutes, hours, days, months, weekdays], zone) = match self {
            Self::Every(period) => return after.checked_add(*period).ok(),
            Self::At(fields, zone) => (fields, zone),
        };
        let mut time = Timestamp::from_second((after.as_second().div_euclid(60) + 1) * 60).ok()?;
        while time.duration_since(after) < HORIZON {
            let local = zone.to_datetime(time);
            let (day, weekday) = (days.has(local.day()), weekdays.has(local.weekday().to_sunday_zero_offset()));
            let is_day = months.has(local.month())
                && if days.is_star || weekdays.is_star { day && weekday } else { day || weekday };
            let to_next_hour = 60 - i64::from(local.minute());
            let skip = match i64::from((minutes.bits >> local.minute()).trailing_zeros()) {
                // This stops an hour short of midnight, in case the clocks go forward on the way.
                _ if !is_day => to_next_hour + 60 * i64::from((22 - local.hour()).max(0)),
                _ if !hours.has(local.hour()) => to_next_hour,
                0 => return Some(time),
                to_next_minute => to_next_minute.min(to_next_hour),
            };
            time = time.checked_add(SignedDuration::from_mins(skip)).ok()?;
        }
        None
    }
}

impl Field {
    fn parse(text: &str, low: u32, high: u32, names: &[&str]) -> Option<Self> {
        let named =
            |text: &str| names.iter().position(|name| name.eq_ignore_ascii_case(text)).map(|index| low + index as u32);
        let value = |text: &str| named(text).or_else(|| text.parse().ok());
        let mut field = Self { bits: 0, is_star: false };
        for part in text.split(',') {
            let (range, step) = part.split_once('/').map_or((part, None), |(range, step)| (range, Some(step)));
            let (first, last) = match range.split_once('-') {
                _ if matches!(range, "*" | "?") => (low, high),
                Some((first, last)) => (value(first)?, value(last)?),
                None => (value(range)?, if step.is_some() { high } else { value(range)? }),
            };
            let step = step
                .map_or(Some(1), |step| step.parse().ok())
                .filter(|&step| step > 0 && low <= first && first <= last && last <= high)?;
            field.bits |= (first..=last).step_by(step).fold(0, |bits, value| bits | 1 << value);
            field.is_star |= matches!(range, "*" | "?") && step == 1;
        }
        Some(field)
    }

    fn has(self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(schedule: &str, zone: &str, from: &str) -> Vec<String> {
        let schedule = Schedule::parse(schedule, zone).unwrap();
        let all = std::iter::successors(from.parse().ok(), |&time| schedule.next(time));
        all.skip(1).take(3).map(|time| time.strftime("%m-%d %H:%M").to_string()).collect()
    }

    #[test]
    fn steps_names_and_the_two_day_fields() {
        assert_eq!(times("5/25 * * * *", "", "2027-01-01T00:30:00Z"), ["01-01 00:55", "01-01 01:05", "01-01 01:30"]);
        assert_eq!(
            times("0 9 * feb MON-tue", "", "2027-01-01T00:00:00Z"),
            ["02-01 09:00", "02-02 09:00", "02-08 09:00"]
        );
        assert_eq!(times("0 0 13 * fri", "", "2027-01-02T00:00:00Z"), ["01-08 00:00", "01-13 00:00", "01-15 00:00"]);
        assert!(times("0 0 30 2 *", "", "2027-01-01T00:00:00Z").is_empty());
    }

    #[test]
    fn summer_time_skips_an_hour_and_its_end_repeats_one() {
        assert_eq!(
            times("30 2 * * *", "Europe/Berlin", "2027-03-27T00:00:00Z"),
            ["03-27 01:30", "03-29 00:30", "03-30 00:30"]
        );
        assert_eq!(
            times("30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z"),
            ["10-31 00:30", "10-31 01:30", "11-01 01:30"]
        );
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in ["* * * *", "60 * * * *", "* * * * 7", "*/0 * * * *", "5-1 * * * *", "@sometimes"] {
            assert!(Schedule::parse(text, "").is_err(), "{text}");
        }
    }
}
