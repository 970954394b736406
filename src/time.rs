//! Simulated time: whole microseconds, written as people write durations.

use std::fmt;
use std::ops::{Add, AddAssign, Mul, Sub};
use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::quantity::{Decimal, leading_digits};
use crate::{Error, Result};

/// A span of time, or an instant as the span since the start of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(i64);

const UNITS: [(&str, Time); 8] = [
    ("y", Time::from_seconds(365 * 86_400)),
    ("w", Time::WEEK),
    ("d", Time::DAY),
    ("h", Time::HOUR),
    ("m", Time::MINUTE),
    ("s", Time::SECOND),
    ("ms", Time::MILLISECOND),
    ("us", Time::TICK),
];

impl Time {
    /// The start of the run, or no time at all.
    pub const ZERO: Self = Self(0);
    /// A microsecond, the shortest time that there is.
    pub const TICK: Self = Self(1);
    /// A millisecond.
    pub const MILLISECOND: Self = Self(1000);
    /// A second.
    pub const SECOND: Self = Self::from_seconds(1);
    /// A minute.
    pub const MINUTE: Self = Self::from_seconds(60);
    /// An hour.
    pub const HOUR: Self = Self::from_seconds(3600);
    /// A day.
    pub const DAY: Self = Self::from_seconds(86_400);
    /// A week.
    pub const WEEK: Self = Self::from_seconds(7 * 86_400);
    /// Later than any run ends (about 9,000 years), yet far from overflow when added to.
    pub const NEVER: Self = Self(1 << 58);

    /// So many microseconds.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// So many seconds, up to [`Time::NEVER`].
    pub const fn from_seconds(seconds: i64) -> Self {
        let micros = seconds.saturating_mul(1_000_000);
        if micros < Self::NEVER.0 { Self(micros) } else { Self::NEVER }
    }

    /// So many seconds to the nearest microsecond, up to [`Time::NEVER`].
    pub fn from_seconds_f64(seconds: f64) -> Self {
        Self(((seconds * 1e6 + 0.5_f64.copysign(seconds)) as i64).clamp(-Self::NEVER.0, Self::NEVER.0))
    }

    /// The span from `start` to `end`.
    pub fn between(start: Timestamp, end: Timestamp) -> Self {
        Self(end.as_microsecond() - start.as_microsecond())
    }

    /// The date of this instant in a run that began at `start`.
    pub fn after(self, start: Timestamp) -> Timestamp {
        start.checked_add(SignedDuration::from_micros(self.0)).unwrap_or(Timestamp::MAX)
    }

    /// In microseconds.
    pub const fn micros(self) -> i64 {
        self.0
    }

    /// In seconds.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// Reads plain seconds (`90`, `0.25`) or numbers with units (`1h30m`, `1.5d`) from bytes.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Result<Self> {
        Self::parse_short(text).map_or_else(|| Self::parse_any(text), Ok)
    }

    /// Seconds with a few digits on either side of the point, as nearly all of a trace's millions of times are.
    #[inline(always)]
    fn parse_short(text: &[u8]) -> Option<Self> {
        const MICROS: [u64; 7] = [1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
        let (seconds, count) = leading_digits(text);
        let fraction = match text.get(count..).filter(|_| count > 0)? {
            [] => &[],
            [b'.', fraction @ ..] => fraction,
            _ => return None,
        };
        let unit = MICROS.get(fraction.len())?;
        let digit = |byte: &u8| Some(u64::from(*byte).wrapping_sub(b'0'.into())).filter(|&digit| digit < 10);
        let part = fraction.iter().try_fold(0, |part, byte| Some(part * 10 + digit(byte)?))?;
        Some(Self((seconds * MICROS[0] + part * unit) as i64))
    }

    #[inline(never)]
    fn parse_any(text: &[u8]) -> Result<Self> {
        let (number, rest) = Decimal::read(text).ok_or_else(|| malformed(text))?;
        let micros = if rest.is_empty() { number.scaled(1, 6) } else { sum_of_units(text) };
        match micros.ok_or_else(|| malformed(text))? {
            micros if micros < Self::NEVER.0.into() => Ok(Self(micros as i64)),
            _ => Err(too_long(text)),
        }
    }
}

fn sum_of_units(mut text: &[u8]) -> Option<i128> {
    let mut micros = 0_i128;
    while !text.is_empty() {
        let (number, rest) = Decimal::read(text)?;
        let rest = rest.trim_ascii_start();
        let (unit, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        micros = micros.checked_add(number.scaled(unit_named(unit)?.0 as u64, 0)?)?;
        text = rest.trim_ascii_start();
    }
    Some(micros)
}

fn unit_named(name: &[u8]) -> Option<Time> {
    let short = match name.trim_suffix(b"s") {
        b"sec" | b"second" => b"s",
        b"min" | b"minute" => b"m",
        b"hr" | b"hour" => b"h",
        b"day" => b"d",
        b"week" => b"w",
        b"year" => b"y",
        _ => name,
    };
    UNITS.iter().find(|(unit, _)| unit.as_bytes() == short).map(|&(_, span)| span)
}

#[cold]
fn too_long(text: &[u8]) -> Error {
    Error::new(format!("`{}` is too long a time", String::from_utf8_lossy(text)))
        .remedy("keep times under 9000y, and check the unit")
}

#[cold]
fn malformed(text: &[u8]) -> Error {
    Error::new(format!("`{}` is not a duration", String::from_utf8_lossy(text)))
        .remedy("write seconds, or numbers with ms, s, m, h, d, w or y, such as 90, 10m or 1h30m")
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text.trim().as_bytes())
    }
}

/// Exact, in the form that [`Time::parse`] reads: `1d12h`, `1m30s`, `0s`.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => return f.write_str("0s"),
            ..0 => f.write_str("-")?,
            _ => {}
        }
        let mut left = self.0.abs();
        for (unit, span) in UNITS.into_iter().filter(|&(_, span)| span <= Self::DAY) {
            if left >= span.0 {
                write!(f, "{}{unit}", left / span.0)?;
                left %= span.0;
            }
        }
        Ok(())
    }
}

impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Time {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

/// Stops at [`Time::NEVER`].
impl Mul<i64> for Time {
    type Output = Self;

    fn mul(self, times: i64) -> Self {
        Self(self.0.saturating_mul(times)).min(Self::NEVER)
    }
}

/// When a run starts and ends, and how finely it is charted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clock {
    /// The date of time zero, if the scenario or a trace gives one.
    pub start: Option<Timestamp>,
    /// The length of the run.
    pub duration: Time,
    /// Whether what happens exactly at the end is part of the run, as when it lasts through a trace's last arrival.
    pub includes_end: bool,
    /// The first part of the run, which statistics leave out; less than the duration, or zero.
    pub warmup: Time,
    /// The length of each interval of the time series; above zero.
    pub interval: Time,
}

impl Clock {
    /// The date that cycles and schedules count from: the start, or else midnight UTC on Monday 1 January 2024.
    pub fn anchor(&self) -> Timestamp {
        self.start.unwrap_or(Timestamp::constant(1_704_067_200, 0))
    }

    /// The last instant at which anything happens.
    pub fn last_instant(&self) -> Time {
        if self.includes_end { self.duration } else { self.duration - Time::TICK }
    }

    /// The number of intervals in the time series. The last may be short.
    pub fn intervals(&self) -> usize {
        (self.duration.micros() as u64).div_ceil(self.interval.micros() as u64).max(1) as usize
    }
}

/// How often something happens: `30/h`, `2/d`, `5/10m`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// Occurrences a second.
    pub per_second: f64,
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let (count, period) = text.split_once('/')?;
            let period = unit_named(period.trim().as_bytes()).or_else(|| period.parse().ok())?;
            let per_second = count.trim().parse::<f64>().ok()? / period.seconds();
            (per_second.is_finite() && per_second >= 0.0).then_some(Self { per_second })
        };
        read().ok_or_else(|| {
            Error::new(format!("`{text}` is not a rate"))
                .remedy("write a count over a time, such as 30/h, 2/d or 5/10m")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_and_printed_exactly() {
        for (written, printed) in [("90", "1m30s"), ("1.5d", "1d12h"), ("2w", "14d"), ("1 hour 5 mins", "1h5m")] {
            assert_eq!(written.parse::<Time>().unwrap().to_string(), printed);
        }
        assert_eq!("0.001".parse::<Time>().unwrap(), "1ms".parse().unwrap());
        for text in ["", "h", "-5m", "1h30", "3 parsecs", "1M", "99999y"] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_rate_is_a_count_over_a_time() {
        assert_eq!("30/10m".parse::<Rate>().unwrap(), "180/h".parse().unwrap());
        for text in ["30", "-1/h", "1/0s", "inf/s"] {
            assert!(text.parse::<Rate>().is_err(), "{text}");
        }
    }
}
