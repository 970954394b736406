//! Demand: what each team asks for and when, drawn at random or replayed from a recording.

mod arrival;
pub(crate) mod synthetic;
mod trace;

use std::sync::Arc;

use smol_str::format_smolstr;

pub use arrival::{Arrival, Blueprint, Life, Retry};
pub use synthetic::{Cycle, Distribution, Law};
use trace::Replayed;
pub(crate) use trace::brief;
pub use trace::{Metrics, Prometheus, Replay, Trace, TraceOptions, WhatIf};

use crate::processor::prefetch;
use crate::time::Clock;
use crate::{Name, Place, Time};
use synthetic::{Synthetic, SyntheticArrivals};

/// A named stream of requests.
#[derive(Clone, Debug)]
pub struct Workload {
    /// Its name in the scenario.
    pub name: Name,
    /// Where it was written.
    pub place: Place,
    /// How a denied request is made again. With none it is dropped.
    pub retry: Option<Retry>,
    /// Whether a Pod that is preempted or displaced is asked for again, as a controller would. If not, it is lost.
    pub restarts: bool,
    pub(crate) source: Source,
}

/// Where a workload's requests come from.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    Synthetic(Arc<Synthetic>),
    Replay(Arc<Replay>),
}

impl Workload {
    /// What its arrivals ask for; [`Arrival::blueprint`] is an index into these.
    pub fn blueprints(&self) -> &[Blueprint] {
        match &self.source {
            Source::Synthetic(synthetic) => synthetic.blueprints(),
            Source::Replay(replay) => replay.blueprints(),
        }
    }

    /// The arrivals of one seed that lie inside the run, in order of time.
    pub fn arrivals(&self, seed: u64, clock: &Clock) -> Arrivals<'_> {
        Arrivals::new(match &self.source {
            Source::Synthetic(synthetic) => {
                Feed::Synthetic(Box::new(synthetic.arrivals(seed, clock.last_instant() + Time::TICK)))
            }
            Source::Replay(replay) => Feed::Replay(Box::new(replay.arrivals(seed, clock))),
        })
    }

    /// The name of the object that has this [`Arrival::serial`].
    pub fn name_of(&self, serial: u32) -> Name {
        match &self.source {
            Source::Synthetic(_) => format_smolstr!("{}-{serial}", self.name),
            Source::Replay(replay) => replay.name_of(serial),
        }
    }

    /// Whether its arrivals differ from seed to seed.
    pub fn is_random(&self) -> bool {
        match &self.source {
            Source::Synthetic(synthetic) => synthetic.is_random(),
            Source::Replay(replay) => replay.is_random(),
        }
    }

    /// The recording that it replays, unless it is synthetic.
    pub fn replay(&self) -> Option<&Replay> {
        match &self.source {
            Source::Synthetic(_) => None,
            Source::Replay(replay) => Some(replay),
        }
    }
}

/// A workload's arrivals in one seed.
///
/// It draws a few at a time. Hundreds of workloads take turns, and each would else fetch its random streams from memory
/// for every one.
pub struct Arrivals<'a> {
    /// The first `taken` are past. It is empty once the source has no more.
    drawn: Vec<Arrival>,
    taken: usize,
    source: Feed<'a>,
}

enum Feed<'a> {
    Synthetic(Box<SyntheticArrivals<'a>>),
    Replay(Box<Replayed<'a>>),
}

impl<'a> Arrivals<'a> {
    fn new(source: Feed<'a>) -> Self {
        let mut arrivals = Self { drawn: Vec::new(), taken: 0, source };
        arrivals.draw();
        arrivals
    }

    /// The next arrival.
    #[inline(always)]
    pub(crate) fn head(&self) -> Option<&Arrival> {
        self.drawn.get(self.taken)
    }

    /// Moves past the next arrival. If that makes it draw more, it gives them.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Option<&[Arrival]> {
        self.taken += 1;
        self.drawn.get(self.taken + 1).into_iter().for_each(prefetch);
        (self.taken == self.drawn.len()).then(|| {
            self.draw();
            self.drawn.as_slice()
        })
    }

    #[inline(never)]
    fn draw(&mut self) {
        self.drawn.clear();
        self.taken = 0;
        match &mut self.source {
            Feed::Synthetic(source) => self.drawn.extend(source.by_ref().take(16)),
            Feed::Replay(source) => source.draw(&mut self.drawn),
        }
    }
}

impl Iterator for Arrivals<'_> {
    type Item = Arrival;

    fn next(&mut self) -> Option<Arrival> {
        self.head().copied().inspect(|_| _ = self.advance())
    }
}
