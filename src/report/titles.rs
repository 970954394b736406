//! Names of figures and counts of things, for readers who do not know the metrics' names.

use super::words::{amount, number};
use crate::metrics::{FigureKey, Metric, Unit};
use crate::study::{Statistic, Verdict};

/// `Denial rate`, `Least headroom (cpu)`.
pub(crate) fn of_metric(metric: Metric, resource: &str) -> String {
    let name = match metric {
        Metric::PvcsSubmitted => "claims submitted",
        Metric::PvcsDenied => "claims denied",
        Metric::UnservedRate => "never served",
        Metric::PendingPeak => "most Pods waiting",
        Metric::WaitMean => "mean wait",
        Metric::WaitP95 => "95th percentile wait",
        Metric::PvcWaitMean => "mean wait of claims",
        Metric::RequestedMean => "mean requested",
        Metric::RequestedPeak => "peak requested",
        Metric::HeadroomMin => "least headroom",
        Metric::Fragmentation => "Pod-hours lost to fragmentation",
        Metric::IdleCost => "idle cost",
        other => other.name(),
    };
    let mut title = name.replace("headroom_min", "least headroom").replace("_hours", "-hours").replace('_', " ");
    title[..1].make_ascii_uppercase();
    if resource.is_empty() { title } else { format!("{title} ({resource})") }
}

/// The same, with the team if it is a team's: `Denial rate (web)`.
pub(crate) fn of_figure(key: &FigureKey) -> String {
    let about = [key.team.as_deref().unwrap_or(""), &key.resource];
    of_metric(key.metric, &about.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", "))
}

/// `16 cores`, `2 GiB of memory`, `4 nvidia.com/gpu`.
pub(crate) fn amount_of(value: f64, resource: &str) -> String {
    match Unit::of_resource(resource) {
        Unit::Cores => amount(value, Unit::Cores),
        Unit::Count => format!("{} {resource}", number(value)),
        unit => format!("{} of {resource}", amount(value, unit)),
    }
}

/// A user's text with a visible mark for each character that is not text, which XML would refuse.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

/// `1 team`, `2.5 Pods`.
pub(crate) fn counted(count: f64, noun: &str) -> String {
    let count = number(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// `a, b and c`, or `a, b, c and 4 more`.
pub(crate) fn listed(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    const MOST: usize = 3;
    let mut items = items.into_iter();
    let mut named: Vec<String> = items.by_ref().take(MOST).map(Into::into).collect();
    let last = match items.count() {
        0 => named.pop().unwrap_or_default(),
        more => format!("{} more", number(more as f64)),
    };
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}

/// What an expectation is about: `Least headroom (cpu), p5 across seeds`.
pub(crate) fn of_verdict(verdict: &Verdict) -> String {
    match verdict.statistic {
        Statistic::Mean => of_figure(&verdict.key),
        statistic => format!("{}, {} across seeds", of_figure(&verdict.key), statistic.name()),
    }
}
