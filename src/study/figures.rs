//! From each seed's values to summary rows, runway and paired comparisons, and what an absent value means in each.

use std::collections::{BTreeMap, BTreeSet};

use super::{Comparison, Figure, Runway, Statistics, Variant};
use crate::Time;
use crate::manifest::CPU;
use crate::metrics::{FigureKey, Metric, Unit};

impl Metric {
    /// Whether it is a share of what was submitted.
    pub(crate) fn is_rate(self) -> bool {
        matches!(self, Self::DenialRate | Self::UnservedRate)
    }

    /// Whether it is a part of some whole.
    pub(super) fn is_share(self) -> bool {
        self.unit(CPU) == Unit::Fraction && self != Self::Oversubscription
    }

    /// Whether it is an amount of its resource, and so has no unit of its own.
    pub(crate) fn is_amount(self) -> bool {
        self.unit(CPU) == Unit::Cores
    }

    pub(super) fn is_headroom(self) -> bool {
        matches!(self, Self::HeadroomMin | Self::PoolHeadroomMin | Self::ZoneHeadroomMin | Self::ClassHeadroomMin)
    }

    /// Whether it adds up things that happen, so that no figure at all means that none did.
    pub(super) fn counts_happenings(self) -> bool {
        matches!(self.unit(CPU), Unit::Count | Unit::Hours) && self != Self::NodeHours
    }

    /// Whether a seed that lacks a figure which others have had none of it.
    fn is_zero_if_absent(self) -> bool {
        matches!(self.unit(CPU), Unit::Count | Unit::Hours | Unit::Money)
            || matches!(self, Self::RequestedMean | Self::RequestedPeak | Self::RolloutQuotaShort)
    }
}

/// Makes a rate no observation in a seed where nothing was submitted. If that is so of every seed, the zeros stay.
pub(super) fn drop_rates_of_nothing(figures: &mut [(FigureKey, Vec<f64>)]) {
    let mut asking = BTreeMap::<_, BTreeSet<usize>>::new();
    for (key, counts) in
        figures.iter().filter(|(key, _)| matches!(key.metric, Metric::PodsSubmitted | Metric::PvcsSubmitted))
    {
        asking.entry(key.team.clone()).or_default().extend((0..counts.len()).filter(|&seed| counts[seed] > 0.0));
    }
    for (key, rates) in figures.iter_mut().filter(|(key, _)| key.metric.is_rate()) {
        if let Some(seeds) = asking.get(&key.team).filter(|seeds| !seeds.is_empty()) {
            (0..rates.len()).filter(|seed| !seeds.contains(seed)).for_each(|seed| rates[seed] = f64::NAN);
        }
    }
}

pub(super) fn figure_of(key: FigureKey, mut values: Vec<f64>, seeds: usize) -> Option<Figure> {
    values.resize(seeds, f64::NAN);
    if key.metric.is_zero_if_absent() {
        fill(&mut values, 0.0);
    }
    Some(Figure { statistics: statistics_of(key.metric, &values)?, key, values })
}

/// The interval stops where the metric does: a rate is not below zero, however few seeds saw a denial.
pub(super) fn statistics_of(metric: Metric, values: &[f64]) -> Option<Statistics> {
    let mut statistics = Statistics::of(values)?;
    let floor = if metric.is_headroom() || statistics.min < 0.0 { f64::NEG_INFINITY } else { 0.0 };
    let ceiling = if metric.is_rate() { statistics.max.max(1.0) } else { f64::INFINITY };
    statistics.interval = statistics.interval.map(|(low, high)| (low.max(floor), high.min(ceiling)));
    Some(statistics)
}

fn fill(values: &mut [f64], absent: f64) {
    values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = absent);
}

pub(super) fn runway_of(figures: &[Figure]) -> Vec<Runway> {
    let runway = |figure: &Figure| {
        let mut times: Vec<f64> = figure.values.iter().copied().filter(|time| !time.is_nan()).collect();
        times.sort_by(f64::total_cmp);
        let seeds = figure.values.len();
        // By nearest rank, since nothing lies between a date and never.
        let at = |percent: usize| times.get((seeds * percent).div_ceil(100) - 1).copied().map(Time::from_seconds_f64);
        let never = (seeds - times.len()) as f64 / seeds as f64;
        Runway { key: figure.key.clone(), percentiles: [10, 50, 90].map(at), never }
    };
    let mut all: Vec<_> = figures.iter().filter(|figure| figure.key.metric.is_runway()).map(runway).collect();
    all.sort_by_key(|Runway { percentiles: [p10, p50, _], .. }| [p50, p10].map(|time| time.unwrap_or(Time::NEVER)));
    all
}

impl Variant {
    /// A value for each seed, as expectations and comparisons see it. What never runs out lasts the whole run.
    pub(super) fn observations(&self, key: &FigureKey, seeds: usize) -> Vec<f64> {
        let figure = self.figure(key.team.as_deref(), key.metric, &key.resource);
        let mut values = figure.map_or_else(|| vec![f64::NAN; seeds], |figure| figure.values.clone());
        if key.metric.is_runway() {
            fill(&mut values, self.clock.duration.seconds());
        } else if key.metric.counts_happenings() {
            fill(&mut values, 0.0);
        }
        values
    }

    /// The mean number of Pods and claims that a team, or the cluster, asked for.
    pub fn submitted(&self, team: Option<&str>) -> f64 {
        [Metric::PodsSubmitted, Metric::PvcsSubmitted].iter().filter_map(|&metric| self.mean(team, metric, "")).sum()
    }

    pub(super) fn compared_with(&self, baseline: &Self, seeds: usize) -> Vec<Comparison> {
        let keys: BTreeSet<_> = baseline.figures.iter().chain(&self.figures).map(|figure| &figure.key).collect();
        let compare = |key: &FigureKey| {
            let pairs = baseline.observations(key, seeds).into_iter().zip(self.observations(key, seeds));
            let (before, after): (Vec<_>, Vec<_>) = pairs.filter(|(before, after)| !(before + after).is_nan()).unzip();
            let changes: Vec<_> = before.iter().zip(&after).map(|(before, after)| after - before).collect();
            let (baseline, value) = (Statistics::of(&before)?.mean, Statistics::of(&after)?.mean);
            Some(Comparison { key: key.clone(), baseline, value, change: Statistics::of(&changes)? })
        };
        keys.into_iter().filter_map(compare).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figure(metric: Metric, values: &[f64], seeds: usize) -> Figure {
        figure_of(FigureKey { team: None, metric, resource: "".into() }, values.to_vec(), seeds).unwrap()
    }

    #[test]
    fn an_absent_count_is_zero_and_an_absent_wait_is_no_observation() {
        let seen = |metric| figure(metric, &[f64::NAN, 8.0], 4).statistics;
        assert_eq!((seen(Metric::PodsPreempted).mean, seen(Metric::PodsPreempted).seeds), (2.0, 4));
        assert_eq!((seen(Metric::WaitMean).mean, seen(Metric::WaitMean).seeds), (8.0, 1));
        assert_eq!(seen(Metric::PodsPreempted).interval.unwrap().0, 0.0);
    }

    #[test]
    fn runway_percentiles_count_the_seeds_that_never_run_out() {
        let runway = &runway_of(&[figure(Metric::PoolRunsOut, &[6.0, 5.0, 4.0, 3.0, 2.0, 1.0], 10)])[0];
        assert_eq!(runway.percentiles, [Some(Time::SECOND), Some(Time::from_seconds(5)), None]);
        assert_eq!(runway.never, 0.4);
    }
}
