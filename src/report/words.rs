//! Figures as people read them, for the terminal, the page and the charts.

use crate::Time;
use crate::metrics::{FigureKey, Unit};
use crate::plan::Clock;
use crate::study::{Drift, Statistic, Verdict};

/// Three significant digits or all whole ones, with thousands apart: `0.0123`, `4.5`, `417,488`.
pub(crate) fn number(value: f64) -> String {
    let size = value.abs();
    let decimals = if size > 0.0 { (2.0 - libm::log10(size).floor()).clamp(0.0, 9.0) as usize } else { 0 };
    // Printing an integer is several times as fast as printing a float, and a page of 500 teams prints thousands.
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format((size * 10_u32.pow(decimals as u32) as f64).round() as u128);
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
    let mut text = String::with_capacity(24);
    text.extend((value < 0.0 && digits != "0").then_some('-'));
    text.extend(whole.is_empty().then_some('0'));
    for (index, digit) in whole.chars().enumerate() {
        text.extend((index > 0 && (whole.len() - index) % 3 == 0).then_some(','));
        text.push(digit);
    }
    if fraction.bytes().any(|digit| digit != b'0') {
        text.extend([".", &"000000000"[fraction.len()..decimals], fraction.trim_end_matches('0')]);
    }
    text
}

/// A value with its unit: `12.2%`, `2.54 min`, `16 cores`, `1.5 TiB`.
pub(crate) fn amount(value: f64, unit: Unit) -> String {
    let (scale, suffix) = match (unit, value.abs()) {
        (Unit::Count | Unit::Money, _) => (1.0, ""),
        (Unit::Fraction, _) => (0.01, "%"),
        (Unit::Seconds, 172_800.0..) => (86_400.0, " days"),
        (Unit::Seconds, 7200.0..) => (3600.0, " h"),
        (Unit::Seconds, 120.0..) => (60.0, " min"),
        (Unit::Seconds, _) => (1.0, " s"),
        (Unit::Hours, _) => (1.0, " h"),
        (Unit::Cores, 1.0) => (1.0, " core"),
        (Unit::Cores, _) => (1.0, " cores"),
        (Unit::Gibibytes, 10_240.0..) => (1024.0, " TiB"),
        (Unit::Gibibytes, _) => (1.0, " GiB"),
    };
    number(value / scale) + suffix
}

/// An amount with its sign, for a change. That of a share is in percentage points.
pub(crate) fn signed(value: f64, unit: Unit) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, amount(value, unit).replace('%', " points"))
}

/// An instant of the run: `2027-03-14 09:30` in UTC, or `12.4 days in` if the run has no date.
pub(crate) fn moment(time: Time, clock: &Clock) -> String {
    match clock.start {
        Some(start) => time.after(start).strftime("%Y-%m-%d %H:%M").to_string(),
        None if time == Time::ZERO => "the start".to_owned(),
        None => format!("{} in", amount(time.seconds(), Unit::Seconds)),
    }
}

/// What a figure is about: `web denial_rate`, `(all) headroom_min cpu`.
pub(crate) fn figure(key: &FigureKey) -> String {
    format!("{} {} {}", key.team_name(), key.metric.name(), key.resource).trim_end().to_owned()
}

/// The figure and statistic that a verdict is about: `(all) headroom_min cpu (p5)`.
pub(crate) fn subject(verdict: &Verdict) -> String {
    match verdict.statistic {
        Statistic::Mean => figure(&verdict.key),
        statistic => format!("{} ({})", figure(&verdict.key), statistic.name()),
    }
}

/// What was expected: `at most 1%`.
pub(crate) fn expected(verdict: &Verdict) -> String {
    let bounds = [("at least", verdict.min), ("at most", verdict.max)].into_iter();
    let bounds = bounds.filter_map(|(side, bound)| Some(format!("{side} {}", amount(bound?, verdict.key.unit()))));
    bounds.collect::<Vec<_>>().join(" and ")
}

/// What came out, with more digits if a failure would otherwise read the same as its bound.
pub(crate) fn got(verdict: &Verdict) -> String {
    let Some(got) = verdict.got else { return "no observations".to_owned() };
    let unit = verdict.key.unit();
    let reads_as = |bound: Option<f64>| bound.is_some_and(|bound| amount(bound, unit) == amount(got, unit));
    match [verdict.min, verdict.max].into_iter().find(|&bound| reads_as(bound)).flatten() {
        Some(bound) if !verdict.holds() => format!("{} ({})", amount(got, unit), signed(got - bound, unit)),
        _ => amount(got, unit),
    }
}

/// How many seeds broke a bound. None in N still allows a risk, which is given at 95% confidence.
pub(crate) fn risk(verdict: &Verdict) -> String {
    match (verdict.seeds_outside, verdict.seeds) {
        (_, 0 | 1) => String::new(),
        (0, seeds) => format!("0 of {seeds} (risk up to {})", amount(unseen_risk(seeds), Unit::Fraction)),
        (outside, seeds) => format!("{outside} of {seeds}"),
    }
}

/// The highest chance a run, at 95% confidence, of something that happened in none of `seeds` runs.
pub(crate) fn unseen_risk(seeds: usize) -> f64 {
    1.0 - libm::pow(0.05, 1.0 / seeds as f64)
}

/// What a row of an earlier summary was, and what it is now.
pub(crate) fn was_and_now(drift: &Drift) -> (String, String) {
    let unit = drift.key.unit();
    let now = drift.now.map(|now| format!("{} ({})", amount(now, unit), signed(now - drift.was, unit)));
    (amount(drift.was, unit), now.unwrap_or_else(|| "gone".to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_short_and_carry_their_unit() {
        assert_eq!([0.0, 0.012_34, -4.5, 999.9, 417_488.2].map(number), ["0", "0.0123", "-4.5", "1,000", "417,488"]);
        assert_eq!(number(-1e-13), "0");
        assert_eq!(amount(0.1217, Unit::Fraction), "12.2%");
        assert_eq!(signed(150.0, Unit::Seconds), "+2.5 min");
    }
}
