//! The population that a workload has built up by the start of the run.
//!
//! It is what an unlimited cluster would hold after running forever, drawn without playing the past. A batch has a
//! rank between 0 and 1: the share of batches whose longest member lasts longer. The past is cut into bands of age,
//! such that only ranks under 1, 1/2, 1/4, ... can have survived from each, and only those batches are drawn.

use super::shape::Draws;
use super::timing::{Intensity, instant};
use super::{Distribution, Pace, Synthetic};
use crate::Time;
use crate::random::Stream;
use crate::workload::{Arrival, Life};

/// Ranks under 2^-60 are never met.
const BANDS: i32 = 60;

/// The ages in microseconds, above `from` and up to `to`, from which only ranks under `chance` survive.
struct Band {
    chance: f64,
    from: f64,
    to: f64,
}

impl Synthetic {
    /// What is still there at time zero, oldest first, with what is left of its life.
    pub(super) fn population(&self, seed: u64, intensity: &mut Intensity<'_>) -> Vec<Arrival> {
        let stream = |purpose: &str| Stream::new(seed, &["workload", &self.name, "before", purpose]);
        let (mut ages, mut draws, peak) = (stream("arrivals"), Draws::new(stream), self.timing.past_peak());
        let mut survivors = Vec::new();
        for (only, gap) in self.sources() {
            for band in self.bands(only) {
                self.for_each_age(&band, gap, &mut ages, |age, stream| {
                    if stream.unit() * peak < intensity.at(Time::ZERO - age).0 {
                        let shape = only.unwrap_or_else(|| draws.shape(&self.cumulative));
                        self.add_survivors(shape, age, band.chance, &mut draws, &mut survivors);
                    }
                });
            }
        }
        survivors.sort_by_key(|arrival| arrival.time);
        survivors.iter_mut().for_each(|arrival| arrival.time = Time::ZERO);
        survivors
    }

    /// About how many past batches are looked at to find the population.
    pub(super) fn population_effort(&self) -> f64 {
        let batches = |(only, gap)| self.bands(only).map(move |band| band.chance * (band.to - band.from) / gap);
        self.sources().into_iter().flat_map(batches).sum()
    }

    /// The independent series of past batches, each with its one shape, if it has one, and its mean gap at the peak.
    fn sources(&self) -> Vec<(Option<usize>, f64)> {
        match self.timing.pace {
            _ if self.timing.start.is_some() => Vec::new(),
            Pace::Poisson { gap } => {
                let gaps = self.shapes.iter().map(|shape| gap / shape.share / self.timing.past_peak());
                gaps.enumerate().map(|(index, gap)| (Some(index), gap)).collect()
            }
            Pace::Every { interval, .. } => vec![(None, interval.micros() as f64)],
            Pace::Once(_) => Vec::new(),
        }
    }

    fn bands(&self, only: Option<usize>) -> impl Iterator<Item = Band> {
        let shapes = only.map_or(&self.shapes[..], |index| &self.shapes[index..=index]);
        let mut from = 0.0;
        (0..BANDS).filter_map(move |halvings| {
            let chance = libm::ldexp(1.0, -halvings);
            let durations = shapes.iter().filter_map(|shape| shape.duration.as_ref());
            let longest = durations.map(|duration| lasts(duration, self.rank_of_longest(chance / 2.0))).max()?;
            let band = Band { chance, from, to: longest.micros() as f64 };
            from = band.to.max(from);
            (band.to > band.from).then_some(band)
        })
    }

    /// Visits the ages of a share `band.chance` of the band's batches.
    fn for_each_age(&self, band: &Band, gap: f64, stream: &mut Stream, mut visit: impl FnMut(Time, &mut Stream)) {
        let mut age = match self.timing.pace {
            // The last point of the lattice before the band. One at time zero belongs to the run.
            Pace::Every { first, .. } => band.from - (band.from + first.micros() as f64) % gap,
            _ => band.from,
        };
        loop {
            age += gap
                * match self.timing.pace {
                    Pace::Every { .. } => 1.0 + (stream.exponential() / -libm::log1p(-band.chance)).floor(),
                    _ => stream.exponential() / band.chance,
                };
            if age > band.to {
                return;
            }
            visit(instant(age), stream);
        }
    }

    fn add_survivors(&self, shape: usize, age: Time, chance: f64, draws: &mut Draws, survivors: &mut Vec<Arrival>) {
        let Some(duration) = &self.shapes[shape].duration else { return };
        let lowest = self.rank_of_longest(chance * draws.duration.unit());
        for member in 0..self.batch {
            let rank = if member == 0 { lowest } else { lowest + (1.0 - lowest) * draws.duration.unit() };
            let left = lasts(duration, rank) - age;
            if left > Time::ZERO {
                let arrival = draws.arrival(&self.shapes, shape, Time::ZERO - age, Life::Runs(left));
                survivors.push(Arrival { counted: false, ..arrival });
            } else if member == 0 {
                return;
            }
        }
    }

    /// The rank among single durations of the longest member of a batch of this rank.
    fn rank_of_longest(&self, rank: f64) -> f64 {
        -libm::expm1(libm::log1p(-rank) / f64::from(self.batch))
    }
}

fn lasts(duration: &Distribution, rank: f64) -> Time {
    Time::from_seconds_f64(duration.exceeded_by(rank))
}
