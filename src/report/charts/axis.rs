//! Axes: their ranges, and round, readable ticks that never overlap.

use std::ops::Range;

use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use super::text::Font;
use crate::Time;
use crate::metrics::Unit;
use crate::plan::Clock;

type Ticks = Vec<(f64, String)>;

const DAY: f64 = 86_400.0;
const TIB: f64 = 1024.0;
/// The spans that clocks and calendars are read in, in seconds.
const ROUND_SPANS: [f64; 16] =
    [1.0, 2.0, 5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 900.0, 1800.0, 3600.0, 7200.0, 10_800.0, 21_600.0, 43_200.0, DAY];

/// One direction of a plot.
#[derive(Clone)]
pub(super) struct Axis {
    pub range: Range<f64>,
    /// Written under an x axis.
    pub caption: String,
    scale: Scale,
    /// Room past the end of the range, as a share of it, that is left without ticks.
    margin: f64,
}

#[derive(Clone)]
enum Scale {
    Amount(Unit),
    /// Seconds after this moment.
    Dates(Timestamp),
    /// Labels at given places.
    Marked(Ticks),
    /// A label for each row, from the top down.
    Rows(Ticks),
}

impl Axis {
    /// An axis that takes in zero and all of `values`.
    pub fn amounts(unit: Unit, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = values.into_iter().fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        let range = if low < high { low * 1.06..high * 1.06 } else { 0.0..1.0 };
        Self { range, caption: String::new(), scale: Scale::Amount(unit), margin: 0.0 }
    }

    /// The whole run, in seconds from its start.
    pub fn time(clock: &Clock) -> Self {
        let range = 0.0..clock.duration.max(clock.interval).seconds();
        let (caption, scale) = match clock.start {
            Some(start) => (format!("UTC, from {}", start.strftime("%-d %b %Y")), Scale::Dates(start)),
            None => ("time since the start".to_owned(), Scale::Amount(Unit::Seconds)),
        };
        Self { range, caption, scale, margin: 0.0 }
    }

    /// An axis with labels at the given places, in rising order.
    pub fn marked(range: Range<f64>, ticks: Ticks) -> Self {
        Self { range, caption: String::new(), scale: Scale::Marked(ticks), margin: 0.0 }
    }

    /// Columns of width 1, centred on 0, 1, 2...
    pub fn columns(labels: impl IntoIterator<Item = String>) -> Self {
        let ticks: Ticks = labels.into_iter().enumerate().map(|(index, label)| (index as f64, label)).collect();
        Self::marked(-0.5..ticks.len() as f64 - 0.5, ticks)
    }

    /// Rows of height 1, centred on 0, 1, 2... from the top down.
    pub fn of_rows(labels: impl IntoIterator<Item = String>) -> Self {
        let ticks: Ticks = labels.into_iter().enumerate().map(|(index, label)| (index as f64, label)).collect();
        Self { range: ticks.len() as f64 - 0.5..-0.5, caption: String::new(), scale: Scale::Rows(ticks), margin: 0.0 }
    }

    pub fn captioned(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    /// With room at its end for the figures of bars or dots.
    pub fn with_margin(self) -> Self {
        Self { margin: 0.3, ..self }
    }

    /// How many rows it has, if it is made of rows.
    pub fn rows(&self) -> Option<usize> {
        if let Scale::Rows(ticks) = &self.scale { Some(ticks.len()) } else { None }
    }

    /// As a y axis of `height` pixels, with labels of at most `room`.
    pub fn upright(&self, height: i32, room: i32) -> Ruler {
        self.ruler((height / 25).max(3) as usize, room)
    }

    /// As an x axis of `width` pixels, with as many labels as stay apart.
    pub fn level(&self, width: i32) -> Ruler {
        let mut ruler = self.ruler((width / 60) as usize, width / 4);
        let room = f64::from(ruler.widest_label() + 8) * ruler.span() / f64::from(width);
        ruler.ticks.dedup_by(|next, kept| next.0 - kept.0 < room);
        ruler
    }

    fn ruler(&self, most: usize, room: i32) -> Ruler {
        let ticks = self.ticks(most).into_iter().map(|(at, label)| (at, Font::BODY.shorten(&label, room)));
        let Range { start, end } = self.range;
        Ruler { range: start..end + (end - start) * self.margin, ticks: ticks.collect() }
    }

    /// The given ticks, or round ones that divide the axis into at most `most` parts.
    fn ticks(&self, most: usize) -> Ticks {
        let least_step = (self.range.end - self.range.start) / most as f64;
        match &self.scale {
            Scale::Rows(ticks) | Scale::Marked(ticks) => ticks.clone(),
            Scale::Dates(start) if least_step > 14.0 * DAY => months(*start, self.range.end, least_step),
            Scale::Dates(start) => days_and_hours(*start, self.range.end, least_step),
            Scale::Amount(unit) => {
                let step = match unit {
                    Unit::Seconds => round_span(least_step),
                    Unit::Gibibytes if least_step > TIB / 2.0 => round_number(least_step / TIB) * TIB,
                    _ => round_number(least_step),
                };
                multiples(step, &self.range).map(|value| (value, label(value, step, *unit))).collect()
            }
        }
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
fn round_number(least: f64) -> f64 {
    let power = libm::pow(10.0, libm::log10(least).floor());
    [1.0, 2.0, 5.0].into_iter().map(|times| times * power).find(|&step| step >= least).unwrap_or(10.0 * power)
}

fn round_span(least: f64) -> f64 {
    match ROUND_SPANS.into_iter().find(|&span| span >= least) {
        _ if least < 1.0 => round_number(least),
        Some(span) => span,
        None => round_number(least / DAY) * DAY,
    }
}

fn multiples(step: f64, range: &Range<f64>) -> impl Iterator<Item = f64> + use<> {
    ((range.start / step).ceil() as i64..=(range.end / step).floor() as i64).map(move |times| times as f64 * step)
}

/// A tick's value, exact to the `step` between ticks.
fn label(value: f64, step: f64, unit: Unit) -> String {
    let (scale, suffix) = match unit {
        _ if value == 0.0 => return "0".to_owned(),
        Unit::Seconds => return Time::from_seconds_f64(value).to_string(),
        Unit::Fraction => (100.0, "%"),
        Unit::Gibibytes if step >= TIB => (1.0 / TIB, "Ti"),
        Unit::Gibibytes => (1.0, "Gi"),
        _ if step >= 1e9 => (1e-9, "bn"),
        _ if step >= 5e5 => (1e-6, "M"),
        _ if step >= 2e3 => (1e-3, "k"),
        _ => (1.0, ""),
    };
    let decimals = (-libm::log10(step * scale) - 1e-9).ceil().max(0.0) as usize;
    format!("{:.decimals$}{suffix}", value * scale)
}

fn days_and_hours(start: Timestamp, end: f64, least_step: f64) -> Ticks {
    const FIRST_MONDAY: f64 = 4.0 * DAY;
    let step =
        if least_step > 2.0 * DAY { (least_step / DAY / 7.0).ceil() * 7.0 * DAY } else { round_span(least_step) };
    let offset = start.as_microsecond() as f64 / 1e6 - FIRST_MONDAY;
    let tick = |since_monday: f64| {
        let format = match since_monday {
            _ if since_monday % DAY == 0.0 => "%-d %b",
            _ if step >= 60.0 => "%H:%M",
            _ => "%H:%M:%S",
        };
        let at = since_monday - offset;
        (at, Time::from_seconds_f64(at).after(start).strftime(format).to_string())
    };
    multiples(step.max(1.0), &(offset..offset + end)).map(tick).collect()
}

fn months(start: Timestamp, end: f64, least_step: f64) -> Ticks {
    let least = least_step / (30.5 * DAY);
    let step = [1, 2, 3, 6].into_iter().find(|&months| months as f64 >= least);
    let step = step.unwrap_or_else(|| 12 * round_number(least / 12.0).max(1.0) as i64);
    let new_year = Offset::UTC.to_datetime(start).start_of_day().first_of_year();
    let firsts = new_year.series(step.months()).filter_map(|first| Offset::UTC.to_timestamp(first).ok());
    let format = if step < 12 { "%b %Y" } else { "%Y" };
    let ticks = firsts.map(|first| (Time::between(start, first).seconds(), first.strftime(format).to_string()));
    ticks.skip_while(|tick| tick.0 < 0.0).take_while(|tick| tick.0 <= end).collect()
}

/// An axis with its ticks chosen, as plotters takes it.
#[derive(Clone)]
pub(super) struct Ruler {
    range: Range<f64>,
    ticks: Ticks,
}

impl Ruler {
    pub fn span(&self) -> f64 {
        self.range.end - self.range.start
    }

    pub fn widest_label(&self) -> i32 {
        self.ticks.iter().map(|(_, label)| Font::BODY.width(label)).max().unwrap_or(0)
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let share = ((value - self.range.start) / self.span()).clamp(0.0, 1.0);
        from + (share * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.iter().map(|tick| tick.0).collect() }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == *value).map_or_default(|tick| tick.1.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis, most: usize) -> String {
        axis.ticks(most).into_iter().map(|(_, label)| label).collect::<Vec<_>>().join("|")
    }

    fn run(start: Option<&str>, duration: &str) -> Axis {
        let (start, duration) = (start.map(|date| date.parse().unwrap()), duration.parse().unwrap());
        Axis::time(&Clock { start, duration, includes_end: false, warmup: Time::ZERO, interval: Time::SECOND })
    }

    #[test]
    fn time_is_marked_at_midnights_mondays_and_firsts() {
        let wednesday = Some("2027-01-06T09:30:00Z");
        assert_eq!(labels(&run(wednesday, "1d"), 4), "12:00|18:00|7 Jan|06:00");
        assert_eq!(labels(&run(wednesday, "30d"), 6), "11 Jan|18 Jan|25 Jan|1 Feb");
        assert_eq!(labels(&run(wednesday, "1y"), 4), "Apr 2027|Jul 2027|Oct 2027|Jan 2028");
        assert_eq!(labels(&run(None, "30d"), 4), "0|10d|20d|30d");
    }

    #[test]
    fn amounts_are_marked_at_round_numbers() {
        assert_eq!(labels(&Axis::amounts(Unit::Cores, [576_000.0]), 4), "0|200k|400k|600k");
        assert_eq!(labels(&Axis::amounts(Unit::Gibibytes, [3000.0 * TIB]), 4), "0|1000Ti|2000Ti|3000Ti");
        assert_eq!(labels(&Axis::amounts(Unit::Fraction, [-0.004, 0.01]), 4), "0|0.5%|1.0%");
        assert_eq!(labels(&Axis::amounts(Unit::Count, [f64::NAN]), 2), "0|0.5|1.0");
    }
}
