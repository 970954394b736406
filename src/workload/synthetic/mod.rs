//! Demand drawn at random: times from a pace, cycles and bursts; requests from weighted shapes.

mod burst;
mod cycle;
mod distribution;
mod population;
mod shape;
mod timing;

pub(crate) use burst::Burst;
pub use cycle::Cycle;
pub(crate) use distribution::normal_quantile;
pub use distribution::{Distribution, Law};
pub(crate) use shape::{Drawn, Shape};
pub(crate) use timing::{Pace, Timing};

use super::{Arrival, Blueprint, Life};
use crate::random::Stream;
use crate::{Name, Time};
use shape::Draws;
use timing::{Intensity, Times};

/// A synthetic workload. Its draws depend on its name and the seed, and on nothing else in the scenario.
#[derive(Clone, Debug)]
pub(crate) struct Synthetic {
    name: Name,
    timing: Timing,
    /// How many arrive together. They share a shape, and draw their own sizes and durations.
    batch: u32,
    shapes: Vec<Shape>,
    /// The running sum of the shapes' shares.
    cumulative: Vec<f64>,
    blueprints: Vec<Blueprint>,
}

/// Roughly how much a workload asks of the simulator in one seed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Volume {
    /// Arrivals, with the past ones that are drawn to find the starting population.
    pub arrivals: f64,
    /// Objects there at once, if none were denied.
    pub live: f64,
}

impl Synthetic {
    /// A workload of one shape or more.
    pub(crate) fn new(name: Name, timing: Timing, batch: u32, shapes: Vec<(Shape, Blueprint)>) -> Self {
        let (shapes, blueprints): (Vec<Shape>, _) = shapes.into_iter().unzip();
        let add = |sum: &mut f64, shape: &Shape| {
            *sum += shape.share;
            Some(*sum)
        };
        Self { name, timing, batch, cumulative: shapes.iter().scan(0.0, add).collect(), shapes, blueprints }
    }

    pub(super) fn blueprints(&self) -> &[Blueprint] {
        &self.blueprints
    }

    pub(super) fn is_random(&self) -> bool {
        matches!(self.timing.pace, Pace::Poisson { .. }) || self.shapes.len() > 1 || self.shapes[0].is_random()
    }

    pub(crate) fn volume(&self, duration: Time) -> Volume {
        let (batch, arrivals) = (f64::from(self.batch), self.timing.expected(duration));
        let active = self.timing.active(duration).seconds();
        let longest = if self.timing.start.is_some() { active } else { Time::NEVER.seconds() };
        let stay = |shape: &Shape| shape.share * shape.duration.as_ref().map_or(active, |it| it.mean_up_to(longest));
        let overlap = self.shapes.iter().map(stay).sum::<f64>() / active;
        let live = if let Pace::Once(_) = self.timing.pace { 1.0 } else { (arrivals * overlap).max(1.0) };
        Volume { arrivals: batch * (arrivals + self.population_effort()), live: batch * live }
    }

    /// The starting population, then the arrivals before `end`.
    pub(super) fn arrivals(&self, seed: u64, end: Time) -> SyntheticArrivals<'_> {
        let stream = |purpose: &str| Stream::new(seed, &["workload", &self.name, purpose]);
        let mut intensity = Intensity::new(&self.timing, seed);
        SyntheticArrivals {
            workload: self,
            population: self.population(seed, &mut intensity).into_iter(),
            times: Times::new(&self.timing, intensity, stream("arrivals"), end),
            draws: Draws::new(stream),
            serial: 0,
            time: Time::ZERO,
            shape: 0,
            left_in_batch: 0,
        }
    }
}

/// A synthetic workload's arrivals in one seed.
#[derive(Clone, Debug)]
pub(super) struct SyntheticArrivals<'a> {
    workload: &'a Synthetic,
    population: std::vec::IntoIter<Arrival>,
    times: Times<'a>,
    draws: Draws,
    serial: u32,
    time: Time,
    shape: usize,
    left_in_batch: u32,
}

impl SyntheticArrivals<'_> {
    #[inline]
    fn draw(&mut self) -> Option<Arrival> {
        let Synthetic { shapes, cumulative, batch, .. } = self.workload;
        if self.left_in_batch == 0 {
            (self.time, self.shape, self.left_in_batch) = (self.times.next()?, self.draws.shape(cumulative), *batch);
        }
        self.left_in_batch -= 1;
        let life = match &shapes[self.shape].duration {
            Some(duration) => Life::Runs(Time::from_seconds_f64(duration.draw(&mut self.draws.duration))),
            None => Life::Until(Time::NEVER),
        };
        Some(self.draws.arrival(shapes, self.shape, self.time, life))
    }
}

impl Iterator for SyntheticArrivals<'_> {
    type Item = Arrival;

    #[inline]
    fn next(&mut self) -> Option<Arrival> {
        let arrival = Arrival { serial: self.serial, ..self.population.next().or_else(|| self.draw())? };
        self.serial = self.serial.wrapping_add(1);
        Some(arrival)
    }
}
