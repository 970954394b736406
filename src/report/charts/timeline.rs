//! Time series as marks, with no more points than a chart can show.

use plotters::style::RGBAColor;

use super::axis::Axis;
use super::figure::{Mark, Plot, Point, Swatch};
use super::palette::{Group, WARM_UP, faint};
use crate::Time;
use crate::metrics::{Gauge, Unit};
use crate::plan::Clock;
use crate::report::focus::Standing;
use crate::study::Band;

/// A run's intervals, gathered into equal slices.
pub(crate) struct Timeline<'a> {
    clock: &'a Clock,
    /// Intervals in a slice.
    stride: usize,
}

impl<'a> Timeline<'a> {
    /// With at most `slices`.
    pub fn new(clock: &'a Clock, slices: usize) -> Self {
        Self { clock, stride: clock.intervals().div_ceil(slices) }
    }

    /// The highest value in each slice; NaN if it has none.
    pub fn peaks(&self, values: &[f64]) -> impl Iterator<Item = f64> {
        values.chunks(self.stride).map(|slice| slice.iter().copied().fold(f64::NAN, f64::max))
    }

    /// A value for each slice: the highest of a peak or a limit, and otherwise the mean.
    pub(super) fn slices(&self, gauge: Gauge, values: &[f64]) -> Vec<f64> {
        match gauge {
            Gauge::PendingPeak | Gauge::RequestedPeak | Gauge::Limit => self.peaks(values).collect(),
            _ => values.chunks(self.stride).map(|slice| slice.iter().sum::<f64>() / slice.len() as f64).collect(),
        }
    }

    /// The slices of a gauge, summed over teams.
    pub(super) fn total(&self, teams: &[&Standing], gauge: Gauge, resource: &str) -> Vec<f64> {
        let mut sums = vec![0.0; self.clock.intervals()];
        for band in teams.iter().filter_map(|team| team.course?.band(gauge, resource)) {
            sums.iter_mut().zip(&band.mean).for_each(|(sum, value)| *sum += value);
        }
        self.slices(gauge, &sums)
    }

    /// When a slice begins, in seconds.
    pub(super) fn start_of(&self, slice: usize) -> f64 {
        (self.clock.interval * (slice * self.stride) as i64).min(self.clock.duration).seconds()
    }

    /// Stretches of slices with the same value: from, to, and the value.
    pub(super) fn runs<T: PartialEq + Copy>(&self, slices: &[T]) -> impl Iterator<Item = (f64, f64, T)> {
        slices.chunk_by(T::eq).scan(0, |next, run| {
            let first = std::mem::replace(next, *next + run.len());
            Some((self.start_of(first), self.start_of(*next), run[0]))
        })
    }

    /// Steps for what holds through a slice; for a level, a line through the middle of each.
    fn outline(&self, gauge: Gauge, slices: &[f64]) -> Vec<Point> {
        if matches!(gauge, Gauge::Limit | Gauge::Denied) {
            return self.runs(slices).flat_map(|(from, to, value)| [(from, value), (to, value)]).collect();
        }
        let middle = |slice: usize| self.start_of(slice).midpoint(self.start_of(slice + 1));
        let middles = slices.iter().enumerate().map(|(slice, &value)| (middle(slice), value));
        let at = |time: f64, value: Option<&f64>| value.map(|&value| (time, value));
        at(0.0, slices.first())
            .into_iter()
            .chain(middles)
            .chain(at(self.start_of(slices.len()), slices.last()))
            .collect()
    }

    /// The outline of a series.
    pub(super) fn trace(&self, gauge: Gauge, values: &[f64]) -> Vec<Point> {
        self.outline(gauge, &self.slices(gauge, values))
    }

    /// An empty plot over time, with the warm-up shaded. [`Plot::fit`] gives it its y axis.
    pub(super) fn plot(&self, title: String) -> Plot {
        let mut plot = Plot::new(title, Axis::time(self.clock), Axis::amounts(Unit::Count, []));
        if self.clock.warmup > Time::ZERO {
            plot.marks.push(Mark::Span(0.0..self.clock.warmup.seconds(), WARM_UP));
            plot.explain(Swatch::Fill(WARM_UP), "warm-up");
        }
        plot
    }

    /// Shades from the least to the most of any seed.
    pub(super) fn range(&self, plot: &mut Plot, gauge: Gauge, band: &Band, colour: RGBAColor) {
        if let Some((least, most)) = band.range.as_ref().filter(|(least, most)| least != most) {
            plot.band(self.trace(gauge, least), &self.trace(gauge, most), faint(colour));
            plot.explain(Swatch::Fill(faint(colour)), "range across seeds");
        }
    }

    /// Draws the mean across seeds, over its range.
    pub(super) fn level(&self, plot: &mut Plot, gauge: Gauge, band: &Band, colour: RGBAColor, words: &str) {
        plot.explain(Swatch::Stroke(colour), words);
        self.range(plot, gauge, band, colour);
        plot.line(&self.trace(gauge, &band.mean), colour);
    }

    /// Piles up the groups that have any of a gauge, the first at the bottom.
    pub(super) fn stack(&self, plot: &mut Plot, groups: &[Group], gauge: Gauge, resource: &str) {
        let (mut top, bottom_layer) = (Vec::new(), plot.marks.len());
        for group in groups {
            let layer = self.total(&group.teams, gauge, resource);
            if layer.iter().any(|&value| value > 0.0) {
                top.resize(layer.len(), 0.0);
                top.iter_mut().zip(layer).for_each(|(top, value)| *top += value);
                // Each layer reaches down to zero behind the earlier ones, which leaves no seams and halves the points.
                let mut outline = self.outline(gauge, &top);
                outline.extend([(self.start_of(top.len()), 0.0), (0.0, 0.0)]);
                plot.marks.insert(bottom_layer, Mark::Area(outline, group.colour));
                plot.legend.push((Swatch::Fill(group.colour), group.label.clone()));
            }
        }
    }
}
