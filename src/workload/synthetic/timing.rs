//! When a synthetic workload's batches arrive.

use super::Cycle;
use super::burst::{Burst, Spells};
use crate::Time;
use crate::random::Stream;

/// How occurrences follow one another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pace {
    /// At random, with a mean `gap` in microseconds, which is infinite for a rate of zero.
    Poisson {
        gap: f64,
    },
    /// At `first`, and at each multiple of `interval` before and after it.
    Every {
        interval: Time,
        first: Time,
    },
    Once(Time),
}

impl Pace {
    /// The mean gap in microseconds.
    pub(crate) fn mean_gap(self) -> f64 {
        match self {
            Self::Poisson { gap } => gap,
            Self::Every { interval, .. } => interval.micros() as f64,
            Self::Once(_) => f64::INFINITY,
        }
    }

    /// A random gap of that mean.
    pub(super) fn gap(self, stream: &mut Stream) -> Time {
        instant(self.mean_gap() * stream.exponential())
    }
}

/// The instant nearest to so many microseconds, which are not negative.
#[inline]
pub(super) fn instant(micros: f64) -> Time {
    Time::from_micros((micros + 0.5) as i64).min(Time::NEVER)
}

/// The times of a workload's batches. Only a Poisson pace has a cycle and bursts.
#[derive(Clone, Debug)]
pub(crate) struct Timing {
    pub pace: Pace,
    pub cycle: Cycle,
    pub bursts: Vec<Burst>,
    /// When it starts, empty. With none it has always been running.
    pub start: Option<Time>,
    /// The first instant with no arrivals.
    pub end: Time,
}

impl Timing {
    /// The most that the rate was ever multiplied by before the start.
    pub(super) fn past_peak(&self) -> f64 {
        self.cycle.peak() * self.bursts.iter().map(|burst| burst.factor.max(1.0)).product::<f64>()
    }

    /// How much of a run of this duration it is active in; above zero.
    pub(super) fn active(&self, duration: Time) -> Time {
        (self.end.min(duration) - self.start.unwrap_or_default()).max(Time::TICK)
    }

    /// About how many batches arrive in a run of this duration.
    pub(super) fn expected(&self, duration: Time) -> f64 {
        let (end, length) = (self.end.min(duration), self.active(duration).micros() as f64);
        let burst = |burst: &Burst| match burst.pace {
            Pace::Once(_) => 1.0 + burst.factor * (burst.duration.micros() as f64 / length).min(1.0),
            _ => burst.mean_factor(),
        };
        let factor = self.cycle.mean_growth(end) * self.bursts.iter().map(burst).product::<f64>();
        if let Pace::Once(_) = self.pace { 1.0 } else { factor * length / self.pace.mean_gap() }
    }
}

/// What multiplies a workload's rate in one seed.
#[derive(Clone, Debug)]
pub(super) struct Intensity<'a> {
    cycle: &'a Cycle,
    spells: Vec<Spells<'a>>,
}

impl<'a> Intensity<'a> {
    pub(super) fn new(timing: &'a Timing, seed: u64) -> Self {
        Self { cycle: &timing.cycle, spells: timing.bursts.iter().map(|burst| Spells::new(burst, seed)).collect() }
    }

    /// The factor at `time`, and when it may next change.
    pub(super) fn at(&mut self, time: Time) -> (f64, Time) {
        let factor = if self.cycle.is_flat() { 1.0 } else { self.cycle.factor(time) };
        let spells = self.spells.iter_mut().map(|spells| spells.at(time));
        spells.fold((factor, self.cycle.next_step(time)), |(a, a_until), (b, b_until)| (a * b, a_until.min(b_until)))
    }
}

/// The times of a workload's batches in one seed.
#[derive(Clone, Debug)]
pub(super) struct Times<'a> {
    pace: Pace,
    intensity: Intensity<'a>,
    stream: Stream,
    end: Time,
    /// The next batch of a fixed pace; for a Poisson pace, the end of the stretch in which `gap` holds.
    next: Time,
    /// Microseconds before `next`. They are not rounded, so that rounding does not add up.
    left: f64,
    gap: f64,
}

impl<'a> Times<'a> {
    /// The times before `end`.
    pub(super) fn new(timing: &'a Timing, intensity: Intensity<'a>, stream: Stream, end: Time) -> Self {
        let start = timing.start.unwrap_or_default();
        let next = match timing.pace {
            Pace::Poisson { .. } => start,
            Pace::Every { interval, first } => {
                start + Time::from_micros((first - start).micros().rem_euclid(interval.micros()))
            }
            Pace::Once(time) => time,
        };
        Self { pace: timing.pace, intensity, stream, end: end.min(timing.end), next, left: 0.0, gap: 1.0 }
    }

    /// Spends an exponential amount of the rate's integral, stretch by stretch.
    #[inline]
    fn next_at_random(&mut self, mean_gap: f64) -> Time {
        let mut owed = self.stream.exponential();
        while owed * self.gap >= self.left {
            if self.next >= self.end {
                self.left = 0.0;
                return Time::NEVER;
            }
            owed = (owed - self.left / self.gap).max(f64::MIN_POSITIVE);
            let (factor, until) = self.intensity.at(self.next);
            // Short stretches keep `left` exact to well under a microsecond, whatever the length of the run.
            let until = until.min(self.next + Time::WEEK);
            (self.gap, self.left, self.next) = (mean_gap / factor, (until - self.next).micros() as f64, until);
        }
        self.left -= owed * self.gap;
        self.next - instant(self.left)
    }
}

impl Iterator for Times<'_> {
    type Item = Time;

    #[inline]
    fn next(&mut self) -> Option<Time> {
        let time = match self.pace {
            Pace::Poisson { gap } => self.next_at_random(gap),
            Pace::Every { interval, .. } => {
                let following = (self.next + interval).min(Time::NEVER);
                std::mem::replace(&mut self.next, following)
            }
            Pace::Once(_) => std::mem::replace(&mut self.next, Time::NEVER),
        };
        (time < self.end).then_some(time)
    }
}
