//! Plays a replay for one seed.

use super::Replay;
use crate::Time;
use crate::processor::prefetch;
use crate::random::Stream;
use crate::time::Clock;
use crate::workload::trace::{ALREADY_THERE, Request};
use crate::workload::{Arrival, Life};

/// How many arrivals are drawn at once. The next so many are asked of memory meanwhile, since so much happens between
/// two draws that the processor sees no stream.
const BATCH: usize = 32;

impl Replay {
    /// The arrivals inside a run, in time order.
    pub(crate) fn arrivals(&self, seed: u64, clock: &Clock) -> Replayed<'_> {
        let origin = self.origin(clock.start);
        Replayed {
            replay: self,
            requests: self.trace.requests[..self.trace.index_at(self.from)].iter(),
            shift: Time::ZERO - origin,
            recording_begins: self.trace.beginning().min(self.from) - origin,
            opening: self.from - origin,
            earliest: if self.is_cut { (self.from - origin).max(Time::ZERO) } else { Time::ZERO },
            end: clock.last_instant().min(self.last_arrival(clock.start)) + Time::TICK,
            makes_copies: self.scale != 1.0 || self.laps > 1 || self.is_random(),
            replaced_after: None,
            parts: 0,
            copying: None,
            stream: Stream::new(seed, &["workload", &self.name, "resample"]),
        }
    }

    /// How many times a request is made. The golden ratio spreads the odd copies evenly over any pattern of rows,
    /// and a larger scale keeps those of a smaller.
    fn copies(&self, serial: u32) -> u32 {
        let rank = f64::from(serial.wrapping_add(1).wrapping_mul(0x9e37_79b9)) / 4_294_967_296.0;
        (self.scale + rank) as u32
    }
}

/// The arrivals of a [`Replay`]. It plays what came before the window, then one part after another: a lap of the
/// whole window, or a block drawn from it.
#[derive(Clone, Debug)]
pub(crate) struct Replayed<'a> {
    replay: &'a Replay,
    /// What is left of the current part, and what to add to its times.
    requests: std::slice::Iter<'a, Request>,
    shift: Time,
    /// On the run's clock: when the recording and the window begin, the earliest arrival, and the instant after the last.
    recording_begins: Time,
    opening: Time,
    earliest: Time,
    end: Time,
    /// How long a request with no recorded end stays, if a later lap will make it again.
    replaced_after: Option<Time>,
    parts: u32,
    makes_copies: bool,
    /// An arrival, and how many more copies of it to make.
    copying: Option<(Arrival, u32)>,
    stream: Stream,
}

impl Replayed<'_> {
    /// Fills `drawn` with a batch of arrivals, or with all that are left.
    pub fn draw(&mut self, drawn: &mut Vec<Arrival>) {
        if self.makes_copies {
            return drawn.extend(std::iter::from_fn(|| self.next_copy()).take(BATCH));
        }
        while drawn.len() < BATCH
            && let Some(arrival) = self.next_request()
        {
            drawn.push(arrival);
        }
    }

    #[cold]
    fn begin_part(&mut self) -> Option<()> {
        let Replay { trace, from, to, last, period, laps, block, .. } = self.replay;
        let start = block.unwrap_or(*period) * self.parts.into();
        let last_lap = *period * (i64::from(*laps) - 1);
        if start > last_lap + *last || self.opening + start >= self.end {
            return None;
        }
        let (from, to) = block.map_or((*from, *to), |block| {
            let from = *from + block * self.stream.below(self.replay.whole_blocks(block)).into();
            (from, (from + block).min(*to))
        });
        self.requests = trace.requests[trace.index_at(from)..trace.index_at(to)].iter();
        self.shift = self.opening + start - from;
        self.replaced_after = (start < last_lap).then_some(*period);
        self.parts = self.parts.checked_add(1)?;
        Some(())
    }

    /// The request on the run's clock, unless it is over before the replay begins.
    #[inline(always)]
    fn place(&self, recorded: Arrival) -> Option<Arrival> {
        let asked = recorded.time + self.shift;
        let time = asked.max(self.earliest);
        let late = if recorded.time == ALREADY_THERE { time - self.recording_begins.min(time) } else { time - asked };
        let (life, left) = match recorded.life {
            Life::Runs(span) => (Life::Runs(span - late), span - late),
            Life::Until(Time::NEVER) => {
                let end = self.replaced_after.map_or(Time::NEVER, |period| asked + period);
                (Life::Until(end), end - time)
            }
            Life::Until(end) => (Life::Until(end + self.shift), end + self.shift - time),
        };
        let is_there = left > Time::ZERO || left == Time::ZERO && late == Time::ZERO;
        is_there.then_some(Arrival { time, life, ..recorded })
    }

    /// The next request that is replayed, with the serial number that it was recorded with.
    #[inline(always)]
    fn next_request(&mut self) -> Option<Arrival> {
        loop {
            let Some(request) = self.requests.next() else {
                self.begin_part()?;
                continue;
            };
            self.requests.as_slice().get(BATCH).into_iter().for_each(prefetch);
            let Some(blueprint) = self.replay.kept[request.blueprint as usize] else { continue };
            if self.replay.held.get(request.serial as usize) == Some(&true) {
                continue;
            }
            if let Some(arrival) = self.place(self.replay.trace.arrival(request)) {
                return (arrival.time < self.end).then_some(Arrival { blueprint, ..arrival });
            }
        }
    }

    fn next_copy(&mut self) -> Option<Arrival> {
        loop {
            match &mut self.copying {
                Some((arrival, left @ 1..)) => {
                    *left -= 1;
                    let count = self.replay.trace.requests.len() as u64;
                    let per_part = self.replay.scale.ceil() as u64;
                    let nth = self.replay.copies(arrival.serial) - 1 - *left;
                    let copy = u64::from(self.parts.saturating_sub(1)) * per_part + u64::from(nth);
                    // Serial numbers only give names, which begin again when the numbers run out.
                    let serial = arrival.serial + (copy % ((1 << 32) / count) * count) as u32;
                    return Some(Arrival { serial, ..*arrival });
                }
                _ => {
                    let arrival = self.next_request()?;
                    self.copying = Some((arrival, self.replay.copies(arrival.serial)));
                }
            }
        }
    }
}
