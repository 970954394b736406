//! The measurements of consecutive seeds, folded together.
//!
//! Sums are in fixed point, so the result is the same to the bit however threads and shards group the seeds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};

use super::figures::{drop_rates_of_nothing, figure_of, runway_of};
use super::outline::Sketch;
use super::{Band, Course, Denial, Variant};
use crate::Name;
use crate::metrics::{Column, DenialKey, DenialTally, FigureKey, Gauge, Histogram, Measurements};

/// A note that differs from seed to seed must not make memory grow with them.
const MOST_NOTES: usize = 40;

/// Some consecutive seeds of one variant.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    seeds: usize,
    /// A value for each seed, NaN where it had none, up to the last that had one.
    figures: BTreeMap<FigureKey, Vec<f64>>,
    series: BTreeMap<Option<Name>, BTreeMap<Column, Line>>,
    denials: BTreeMap<DenialKey, Refusals>,
    waits: Histogram,
    notes: Vec<String>,
}

impl Tally {
    pub(super) fn of(seed: u64, measured: Measurements) -> Self {
        let lines = |columns: Vec<_>| columns.into_iter().map(|(column, values)| (column, Line::One(values))).collect();
        let refusals = |tally| Refusals { tally, seeds: 1, first_seed: seed };
        Self {
            seeds: 1,
            figures: measured.figures.into_iter().map(|(key, value)| (key, vec![value])).collect(),
            series: measured.series.into_iter().map(|series| (series.team, lines(series.columns))).collect(),
            denials: measured.denials.into_iter().map(|(key, tally)| (key, refusals(tally))).collect(),
            waits: measured.waits,
            notes: measured.notes.into_iter().take(MOST_NOTES).collect(),
        }
    }

    pub(super) fn seeds(&self) -> usize {
        self.seeds
    }

    pub(super) fn notes(&self) -> &[String] {
        &self.notes
    }

    /// These seeds, followed by those of `later`.
    pub(super) fn then(mut self, later: Self) -> Self {
        if self.seeds == 0 {
            return later;
        }
        for (key, values) in later.figures {
            let known = self.figures.entry(key).or_default();
            known.resize(self.seeds, f64::NAN);
            known.extend(values);
        }
        merge(&mut self.series, later.series, |lines, later| merge(lines, later, Line::add));
        merge(&mut self.denials, later.denials, Refusals::add);
        self.waits.merge(&later.waits);
        for note in later.notes {
            if self.notes.len() < MOST_NOTES && !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
        self.seeds += later.seeds;
        self
    }

    /// Whether a tally that was read from a file has the shape that `sketch` gives it.
    pub(super) fn fits(&self, sketch: &Sketch) -> bool {
        self.figures.values().all(|values| values.len() <= self.seeds)
            && self.series.values().flat_map(BTreeMap::values).all(|line| line.len() == sketch.clock.intervals())
    }

    pub(super) fn finish(self, sketch: &Sketch) -> Variant {
        let seeds = self.seeds;
        let mut values: Vec<_> = self.figures.into_iter().collect();
        drop_rates_of_nothing(&mut values);
        let figures: Vec<_> = values.into_iter().filter_map(|(key, values)| figure_of(key, values, seeds)).collect();
        let band = |(column, line): (Column, Line)| {
            let band = line.finish(column.gauge, seeds);
            (column, band)
        };
        let course =
            |(team, lines): (_, BTreeMap<_, _>)| Course { team, columns: lines.into_iter().map(band).collect() };
        Variant {
            name: sketch.name.clone(),
            changes: sketch.changes.clone(),
            point: sketch.point.clone(),
            clock: sketch.clock,
            runway: runway_of(&figures),
            figures,
            series: self.series.into_iter().map(course).collect(),
            denials: self.denials.into_iter().map(|(key, refusals)| refusals.finish(key, seeds)).collect(),
            waits: self.waits,
            comparisons: Vec::new(),
        }
    }
}

fn merge<K: Ord, V>(into: &mut BTreeMap<K, V>, from: BTreeMap<K, V>, add: impl Fn(&mut V, V)) {
    for (key, value) in from {
        match into.entry(key) {
            Entry::Vacant(entry) => drop(entry.insert(value)),
            Entry::Occupied(entry) => add(entry.into_mut(), value),
        }
    }
}

/// One column of a time series, over the seeds that had it.
#[derive(Debug, Serialize, Deserialize)]
enum Line {
    /// Left as it came, so that a study of one seed copies nothing.
    One(Vec<f64>),
    Many {
        seeds: usize,
        cells: Vec<Cell>,
    },
}

impl Line {
    fn len(&self) -> usize {
        match self {
            Self::One(values) => values.len(),
            Self::Many { cells, .. } => cells.len(),
        }
    }

    fn into_cells(self) -> (usize, Vec<Cell>) {
        match self {
            Self::One(values) => (1, values.into_iter().map(Cell::of).collect()),
            Self::Many { seeds, cells } => (seeds, cells),
        }
    }

    fn add(&mut self, other: Self) {
        let (seeds, mut cells) = std::mem::replace(self, Self::One(Vec::new())).into_cells();
        let more = match other {
            Self::One(values) => {
                cells.iter_mut().zip(values).for_each(|(cell, value)| cell.add(Cell::of(value)));
                1
            }
            Self::Many { seeds, cells: others } => {
                cells.iter_mut().zip(others).for_each(|(cell, other)| cell.add(other));
                seeds
            }
        };
        *self = Self::Many { seeds: seeds + more, cells };
    }

    fn finish(self, gauge: Gauge, seeds: usize) -> Band {
        let (present, mut cells) = match self {
            Self::One(mean) if seeds == 1 => return Band { mean, range: None },
            line => line.into_cells(),
        };
        if present < seeds {
            let absent = Cell::of(if gauge == Gauge::Limit { f64::NAN } else { 0.0 });
            cells.iter_mut().for_each(|cell| cell.add(absent));
        }
        let each = |value: &dyn Fn(&Cell) -> f64| {
            cells.iter().map(|cell| if cell.high.is_finite() { value(cell) } else { f64::NAN }).collect()
        };
        let mean = |cell: &Cell| (cell.billionths as f64 / 1e9 / seeds as f64).max(cell.low).min(cell.high);
        Band { mean: each(&mean), range: Some((each(&|cell| cell.low), each(&|cell| cell.high))) }
    }
}

/// One interval of a line. No limit counts as an infinite one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Cell {
    billionths: u128,
    low: f64,
    high: f64,
}

impl Cell {
    fn of(value: f64) -> Self {
        let scaled = value * 1e9 + 0.5;
        // The narrow conversion is one instruction, and the wide one a call.
        let billionths = if scaled < 9e18 { (scaled as i64).max(0) as u128 } else { scaled as u128 };
        let value = if value.is_nan() { f64::INFINITY } else { value };
        Self { billionths, low: value, high: value }
    }

    fn add(&mut self, other: Self) {
        self.billionths = self.billionths.saturating_add(other.billionths);
        self.low = self.low.min(other.low);
        self.high = self.high.max(other.high);
    }
}

/// A kind of refusal, with the time and message of the first seed that had it.
#[derive(Debug, Serialize, Deserialize)]
struct Refusals {
    tally: DenialTally,
    seeds: usize,
    first_seed: u64,
}

impl Refusals {
    fn add(&mut self, later: Self) {
        self.tally.objects += later.tally.objects;
        self.tally.attempts += later.tally.attempts;
        self.tally.short_by = self.tally.short_by.max(later.tally.short_by);
        self.seeds += later.seeds;
    }

    fn finish(self, key: DenialKey, all_seeds: usize) -> Denial {
        let Self { tally: DenialTally { objects, attempts, short_by, first, message }, seeds, first_seed } = self;
        let [objects, attempts] = [objects, attempts].map(|total| total as f64 / all_seeds as f64);
        Denial { key, objects, attempts, seeds, short_by, first_seed, first, message }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn folded(values: &[f64]) -> Line {
        let mut line = Line::One(vec![values[0]]);
        values[1..].iter().for_each(|&value| line.add(Line::One(vec![value])));
        line
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn grouping_changes_no_bit(values in prop::collection::vec(0.0..1e12, 2..20), cut in 1_usize..19) {
            let (front, back) = values.split_at(cut.min(values.len() - 1));
            let mut grouped = folded(back);
            grouped.add(folded(front));
            let [whole, grouped] = [folded(&values), grouped].map(|line| line.finish(Gauge::Denied, values.len()));
            let plain = values.iter().sum::<f64>() / values.len() as f64;
            prop_assert!((whole.mean[0] - plain).abs() <= 1e-9 + plain * 1e-12);
            prop_assert_eq!((whole.mean, whole.range), (grouped.mean, grouped.range));
        }
    }

    #[test]
    fn a_seed_without_the_column_is_zero_or_has_no_limit() {
        let requested = folded(&[2.0, 4.0]).finish(Gauge::RequestedMean, 3);
        assert_eq!((requested.mean, requested.range), (vec![2.0], Some((vec![0.0], vec![4.0]))));
        assert!(folded(&[2.0, 4.0]).finish(Gauge::Limit, 3).mean[0].is_nan());
        assert!(folded(&[2.0, f64::NAN]).finish(Gauge::Limit, 2).mean[0].is_nan());
    }
}
