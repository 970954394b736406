//! Spells of higher demand, which several workloads can share.

use super::Pace;
use crate::random::Stream;
use crate::{Name, Time};

/// So many random bursts before the start are drawn one by one. Earlier ones count by their mean.
const MOST_REMEMBERED: usize = 10_000;

/// Spells in which a rate is multiplied. Spells that overlap count once.
#[derive(Clone, Debug)]
pub(crate) struct Burst {
    /// Bursts of one name and pace happen at the same times.
    pub name: Name,
    pub pace: Pace,
    pub duration: Time,
    pub factor: f64,
}

impl Burst {
    /// The factor's mean in the long run.
    pub(super) fn mean_factor(&self) -> f64 {
        let length = self.duration.micros() as f64;
        let share = match self.pace {
            Pace::Poisson { gap } => -libm::expm1(-length / gap),
            Pace::Every { interval, .. } => (length / interval.micros() as f64).min(1.0),
            Pace::Once(_) => 0.0,
        };
        1.0 + (self.factor - 1.0) * share
    }
}

/// The spells of one burst in one seed.
#[derive(Clone, Debug)]
pub(super) struct Spells<'a> {
    burst: &'a Burst,
    ahead: Stream,
    behind: Stream,
    /// For a random burst: the starts on either side of the time last asked for, and those before zero, latest first.
    last: Time,
    next: Time,
    past: Vec<Time>,
}

impl<'a> Spells<'a> {
    pub(super) fn new(burst: &'a Burst, seed: u64) -> Self {
        let stream = |direction| Stream::new(seed, &["burst", &burst.name, direction]);
        let (mut ahead, mut behind) = (stream("ahead"), stream("behind"));
        let (last, next) = (Time::ZERO - burst.pace.gap(&mut behind), burst.pace.gap(&mut ahead));
        Self { burst, ahead, behind, last, next, past: vec![last] }
    }

    /// The factor at `time`, and when it may next change. From zero on, times must not go back.
    pub(super) fn at(&mut self, time: Time) -> (f64, Time) {
        let Some((last, next)) = self.starts_around(time) else { return (self.burst.mean_factor(), Time::ZERO) };
        let end = last + self.burst.duration;
        if time < end { (self.burst.factor, end) } else { (1.0, next) }
    }

    fn starts_around(&mut self, time: Time) -> Option<(Time, Time)> {
        match self.burst.pace {
            Pace::Once(start) if time < start => Some((time - self.burst.duration, start)),
            Pace::Once(start) => Some((start, Time::NEVER)),
            Pace::Every { interval, first } => {
                let last = time - Time::from_micros((time - first).micros().rem_euclid(interval.micros()));
                Some((last, last + interval))
            }
            Pace::Poisson { .. } if time < Time::ZERO => Some((self.past_start(time)?, Time::ZERO)),
            Pace::Poisson { .. } => {
                while self.next <= time {
                    (self.last, self.next) = (self.next, self.next + self.burst.pace.gap(&mut self.ahead));
                }
                Some((self.last, self.next))
            }
        }
    }

    fn past_start(&mut self, time: Time) -> Option<Time> {
        while let Some(&earliest) = self.past.last().filter(|&&start| start > time && self.past.len() < MOST_REMEMBERED)
        {
            self.past.push(earliest - self.burst.pace.gap(&mut self.behind));
        }
        self.past.get(self.past.partition_point(|&start| start > time)).copied()
    }
}
