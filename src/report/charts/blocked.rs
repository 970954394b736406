//! Denials and waits: when requests were refused, by what, and how long Pods waited.

use std::collections::BTreeMap;

use plotters::style::RGBAColor;

use super::Studio;
use super::axis::Axis;
use super::figure::{Chart, Mark, Panel, Plot};
use super::palette::{MUTED, NEUTRAL, REST, colour_of};
use crate::Time;
use crate::metrics::{Gauge, Unit};
use crate::report::focus::SUBMITTED;
use crate::report::words::amount;

/// The classes of waits, each with the longest in it, in seconds.
const WAITS: [(i64, &str); 10] = [
    (0, "no wait"),
    (1, "up to 1 s"),
    (10, "1 to 10 s"),
    (60, "10 to 60 s"),
    (300, "1 to 5 min"),
    (900, "5 to 15 min"),
    (3600, "15 to 60 min"),
    (14_400, "1 to 4 h"),
    (86_400, "4 to 24 h"),
    (i64::MAX, "over a day"),
];

struct Bar {
    label: String,
    value: f64,
    colour: RGBAColor,
}

impl Studio<'_> {
    /// Refusals over time, and by quota key.
    pub(super) fn denials(&self) -> Chart {
        let panels = match self.focus.baseline.denials.as_slice() {
            [] if self.focus.cluster.sum(SUBMITTED) == 0.0 => {
                vec![Panel::Message("Nothing was submitted, so nothing was refused.".into())]
            }
            [] => vec![Panel::Message("Nothing was refused: every request was admitted when it was made.".into())],
            _ => vec![self.denials_over_time(), self.denials_by_key()],
        };
        self.chart("denials", "What was refused", "Pods and claims that Kubernetes would not admit.", panels)
    }

    fn denials_over_time(&self) -> Panel {
        let baseline = self.focus.baseline;
        let Some(total) = baseline.course(None).and_then(|cluster| cluster.band(Gauge::Denied, "")) else {
            return Panel::Message("All that was refused had been refused before the run began.".into());
        };
        let mut plot = self.timeline.plot(format!("Refused for the first time, per {}", baseline.clock.interval));
        self.timeline.range(&mut plot, Gauge::Denied, total, MUTED);
        self.timeline.stack(&mut plot, &self.groups, Gauge::Denied, "");
        plot.fit(Unit::Count).into()
    }

    fn denials_by_key(&self) -> Panel {
        const MOST: usize = 8;
        let teams = self.focus.teams.iter();
        let mut all: Vec<_> = teams.flat_map(|team| team.obstacles.iter().map(|it| (team.name, it))).collect();
        all.sort_by(|a, b| b.1.objects.total_cmp(&a.1.objects));
        let (few, others) = all.split_at(all.len().min(MOST));
        let mut rest = BTreeMap::new();
        for (_, obstacle) in others {
            *rest.entry(obstacle.name()).or_default() += obstacle.objects;
        }
        let few = few.iter().map(|(team, obstacle)| Bar {
            label: format!("{team}: {}", obstacle.name()),
            value: obstacle.objects,
            colour: colour_of(&self.groups, team),
        });
        let rest = rest.into_iter().map(|(key, value)| Bar { label: format!("others: {key}"), value, colour: REST });
        let caption = "objects; one over several keys counts under each";
        bars("Refused, by quota key", caption, Unit::Count, &few.chain(rest).collect::<Vec<_>>())
    }

    /// The distribution of waits.
    pub(super) fn waits(&self) -> Chart {
        let waits = &self.focus.baseline.waits;
        let mut counts = [0; WAITS.len()];
        for (wait, count) in waits.buckets() {
            counts[WAITS.partition_point(|&(longest, _)| Time::from_seconds(longest) < wait)] += count;
        }
        let panel = match counts.iter().rposition(|&count| count > 0) {
            None => Panel::Message("No Pod was admitted, so none had a wait to measure.".into()),
            Some(0) => Panel::Message("No Pod waited: each was placed at once, or refused and dropped.".into()),
            Some(last) => {
                let shares = counts.map(|count| count as f64 / waits.count() as f64);
                let bar = |class: usize| Bar { label: WAITS[class].1.into(), value: shares[class], colour: NEUTRAL };
                bars("Share of Pods, by their wait", "", Unit::Fraction, &(0..=last).map(bar).collect::<Vec<_>>())
            }
        };
        self.chart("waits", "How long Pods wait", "From first asking to placement, retries included.", vec![panel])
    }
}

fn bars(title: &str, caption: &str, unit: Unit, bars: &[Bar]) -> Panel {
    let x = Axis::amounts(unit, bars.iter().map(|bar| bar.value)).with_margin().captioned(caption);
    let mut plot = Plot::new(title, x, Axis::of_rows(bars.iter().map(|bar| bar.label.clone())));
    for (row, bar) in (0..).map(f64::from).zip(bars) {
        plot.marks.push(Mark::Block([(0.0, row - 0.35), (bar.value, row + 0.35)], bar.colour));
        plot.marks.push(Mark::Tag((bar.value, row), amount(bar.value, unit)));
    }
    plot.into()
}
