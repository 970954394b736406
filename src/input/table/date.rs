//! Instants, as seconds or in the common spellings of a date.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;

use super::{Column, Source, number};
use crate::{Error, Place, Result, Time};

/// Seconds from here up (September 2001) are Unix time: no recording is 31 years long.
const FIRST_UNIX_TIME: Time = Time::from_seconds(1_000_000_000);
const DATES: [&str; 8] =
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"];
const TIMES: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", ""];
const OFFSETS: [&str; 5] = ["", " %z", " %:z", "%z", "%:z"];

/// An instant in a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// The time since the start of the recording or, for a date, since 1970.
    pub time: Time,
    /// Whether it is a date.
    pub is_date: bool,
}

impl From<Timestamp> for Moment {
    fn from(date: Timestamp) -> Self {
        Self { time: Time::between(Timestamp::UNIX_EPOCH, date), is_date: true }
    }
}

impl From<Time> for Moment {
    #[inline]
    fn from(time: Time) -> Self {
        Self { time, is_date: time >= FIRST_UNIX_TIME }
    }
}

/// A date, in UTC unless it has an offset, or a length of time.
impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let source = Source::new("time", Place::named("time"));
        let column = Column::new(0, &"time".into(), &"time".into(), None, &source);
        moment(text.trim().as_bytes(), &column)
            .map_err(|error| error.remedy("write 2027-01-04T09:30:00Z, or a time such as 7d"))
    }
}

#[inline(always)]
pub(super) fn moment(cell: &[u8], column: &Column) -> Result<Moment> {
    let is_iso = matches!(cell, [_, _, _, _, b'-', _, _, b'-', ..]);
    if is_iso || column.format.is_some() {
        return date(cell, column).map(Moment::from);
    }
    number::span(cell, column).map(Moment::from).or_else(|error| {
        let is_numeric = cell.iter().all(|byte| byte.is_ascii_digit() || b".,".contains(byte))
            && cell.iter().filter(|&&byte| byte == b'.').count() < 2;
        if is_numeric { Err(error) } else { date(cell, column).map(Moment::from) }
    })
}

/// Whether a date such as `13/01/2027` has its day first, if that shows.
pub(super) fn day_first(cell: &[u8]) -> Option<bool> {
    let (first, second, _) = day_and_month(str::from_utf8(cell).ok()?)?;
    ((first > 12) != (second > 12)).then_some(first > 12)
}

/// The first two numbers of a date that ends with its year, and what separates them.
fn day_and_month(text: &str) -> Option<(u8, u8, char)> {
    let mark = text.chars().find(|it| !it.is_ascii_digit()).filter(|it| "/-".contains(*it))?;
    let mut parts = text.splitn(3, mark);
    let numbers = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, mark);
    parts.next().map(|_| numbers)
}

fn date(cell: &[u8], column: &Column) -> Result<Timestamp> {
    let text = String::from_utf8_lossy(cell);
    let read = match &column.format {
        Some(format) => BrokenDownTime::parse(format.as_str(), cell).ok().and_then(|it| place_in(&it, &column.zone)),
        None => match text.parse() {
            Ok(date) => Some(date),
            Err(_) => spelt_date(&text, column)?,
        },
    };
    // A year of two digits would otherwise be taken for the first century.
    read.filter(|date| (0..Time::NEVER.micros() / 2).contains(&date.as_microsecond())).ok_or_else(|| {
        let advice = column.advice("format: \"%d/%m/%y %H:%M\"");
        Error::new(format!("`{text}` is neither seconds nor a date"))
            .remedy(format!("write a date such as 2027-01-04T09:30:00Z, or give its layout: {advice}"))
    })
}

fn spelt_date(text: &str, column: &Column) -> Result<Option<Timestamp>> {
    if text.starts_with(char::is_alphabetic)
        && let Ok(date) = jiff::fmt::rfc2822::parse(text)
    {
        return Ok(Some(date.timestamp()));
    }
    let bare = ["UTC", "GMT", "Z"].iter().find_map(|zone| text.strip_suffix(zone));
    let (text, zone) = bare.map_or((text, column.zone.clone()), |bare| (bare.trim_end(), TimeZone::UTC));
    let numeric = numeric_layout(text, column)?;
    let read = |layout: &str| {
        let (_, length) = BrokenDownTime::parse_prefix(layout, text).ok()?;
        let gap = &text[length..text.len() - text[length..].trim_start_matches([',', ' ', 'T']).len()];
        let mut layouts = OFFSETS.iter().flat_map(|offset| TIMES.map(|time| format!("{layout}{gap}{time}{offset}")));
        layouts.find_map(|layout| place_in(&BrokenDownTime::parse(layout, text).ok()?, &zone))
    };
    Ok(match numeric {
        Some(layout) => read(&layout),
        None => DATES.into_iter().find_map(read),
    })
}

/// The layout of a date such as `01/02/2027`.
fn numeric_layout(text: &str, column: &Column) -> Result<Option<String>> {
    let Some((first, second, mark)) = day_and_month(text) else { return Ok(None) };
    let layouts = [format!("%m{mark}%d{mark}%Y"), format!("%d{mark}%m{mark}%Y")];
    match column.day_first.or(day_first(text.as_bytes())).or((first == second).then_some(true)) {
        Some(day_first) => Ok(Some(layouts[usize::from(day_first)].clone())),
        None => {
            let advice = column.advice(&format!("format: \"{} %H:%M:%S\"", layouts[1]));
            Err(Error::new(format!("`{text}` is ambiguous: the day or the month could come first"))
                .remedy(format!("write dates as 2027-01-04, or give their layout: {advice}")))
        }
    }
}

fn place_in(parts: &BrokenDownTime, zone: &TimeZone) -> Option<Timestamp> {
    if parts.offset().is_some() || parts.timestamp().is_some() {
        return parts.to_timestamp().ok();
    }
    let time = if parts.hour().is_some() { parts.to_time().ok()? } else { jiff::civil::Time::MIN };
    zone.to_timestamp(parts.to_date().ok()?.to_datetime(time)).ok()
}
