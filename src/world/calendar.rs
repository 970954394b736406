//! The timers that have not fired yet.
//!
//! They fire by time, then in the order of [`Alarm`], then by ticket. They are kept in a hierarchy of wheels, each
//! 64 times coarser than the one below. A slot is looked at only when it is due: a small one is sorted, and a
//! large one is spread over the finer wheels. A timer thus costs a few moves, whatever their number or time scale.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Time;
use crate::cluster::Id;

const SLOT_BITS: u32 = 6;
const WHEELS: usize = 11;
/// A slot with at most this many timers is sorted as it is.
const SMALL: usize = 128;
const ID_BITS: u32 = 27;

macro_rules! alarms {
    ($($(#[$note:meta])* $name:ident,)*) => {
        /// What a timer is for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Alarm {
            $($(#[$note])* $name,)*
        }

        const ALARMS: &[Alarm] = &[$(Alarm::$name),*];
    };
}

alarms! {
    PodEnds,
    /// Its `activeDeadlineSeconds` are over.
    PodExpires,
    /// Its grace period is over.
    PodGone,
    ClaimEnds,
    ObjectEnds,
    /// From here on, the waiting Pods have had their chance at the room that the alarms above freed.
    WarmupEnds,
    IntervalEnds,
    /// A step of the timeline.
    Step,
    /// Something that happens to a node.
    Fleet,
    /// A quota policy looks, or its decision takes effect.
    Policy,
    PodReady,
    /// An evicted Pod of a workload is asked for again.
    Restart,
    /// A controller looks at its Pods unprompted.
    Wake,
    /// A Pod's own claims are asked for again.
    RetryClaims,
    /// A denied request of a workload is made again.
    RetryRequest,
    /// The node autoscaler looks.
    Autoscale,
}

impl Alarm {
    fn frees_room(self) -> bool {
        self < Self::WarmupEnds
    }
}

/// A time, an alarm, a ticket and an id, packed so that they sort in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timer(u128);

impl Timer {
    #[inline]
    pub fn new(time: Time, alarm: Alarm, ticket: u32, id: impl Id) -> Self {
        let rest = (alarm as u64) << (32 + ID_BITS) | u64::from(ticket) << ID_BITS | id.index() as u64;
        Self((time.micros() as u128) << 64 | u128::from(rest))
    }

    #[inline]
    pub fn time(self) -> Time {
        Time::from_micros((self.0 >> 64) as i64)
    }

    #[inline]
    pub fn alarm(self) -> Alarm {
        ALARMS[(self.0 as u64 >> (32 + ID_BITS)) as usize]
    }

    #[inline]
    pub fn ticket(self) -> u32 {
        (self.0 >> ID_BITS) as u32
    }

    #[inline]
    pub fn id<I: Id>(self) -> I {
        I::from_index(self.0 as usize & ((1 << ID_BITS) - 1))
    }

    /// The same timer for another time.
    pub fn at(self, time: Time) -> Self {
        Self((time.micros() as u128) << 64 | u128::from(self.0 as u64))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Calendar {
    /// The timers before the horizon: those of the last slot taken, latest first, and those set since.
    due: Vec<Timer>,
    late: BinaryHeap<Reverse<Timer>>,
    horizon: u64,
    /// A timer is on the wheel of the highest digit in which its time differs from this.
    origin: u64,
    slots: Vec<Vec<Timer>>,
    occupied: [u64; WHEELS],
    /// No timer on the wheels is before this.
    earliest: u64,
    /// Timers after this are dropped, since the run ends first.
    pub end: Time,
}

impl Default for Calendar {
    fn default() -> Self {
        let (due, late, horizon, origin, occupied) = Default::default();
        Self {
            due,
            late,
            horizon,
            origin,
            slots: vec![Vec::new(); WHEELS << SLOT_BITS],
            occupied,
            earliest: u64::MAX,
            end: Time::NEVER - Time::SECOND,
        }
    }
}

impl Calendar {
    #[inline(always)]
    pub fn set(&mut self, timer: Timer) {
        match timer.time() {
            time if time > self.end => {}
            time if (time.micros() as u64) < self.horizon => self.late.push(Reverse(timer)),
            _ => self.file(timer),
        }
    }

    /// Takes out the first timer, if it is not after `limit`. Timers are shown to `foresee` in batches as they near.
    #[inline(always)]
    pub fn pop_until(&mut self, limit: Time, foresee: impl Fn(&[Timer])) -> Option<Timer> {
        loop {
            match self.first() {
                Some(first) if first.time() > limit => return None,
                Some(first) => {
                    return self.due.pop_if(|last| *last == first).or_else(|| self.late.pop().map(|late| late.0));
                }
                None if self.earliest > limit.micros() as u64 => return None,
                None => {
                    self.take_slot();
                    foresee(&self.due);
                }
            }
        }
    }

    /// A timer that fires soon, and usually next.
    #[inline(always)]
    pub fn upcoming(&self) -> Option<&Timer> {
        self.due.last()
    }

    /// Whether more room is about to be freed at the instant of the last timer.
    #[inline]
    pub fn frees_more_at(&mut self, now: Time) -> bool {
        while self.earliest <= now.micros() as u64 && self.first().is_none() {
            self.take_slot();
        }
        self.first().is_some_and(|next| next.time() == now && next.alarm().frees_room())
    }

    #[inline(always)]
    fn first(&self) -> Option<Timer> {
        match (self.due.last(), self.late.peek()) {
            (due, None) => due.copied(),
            (due, Some(&Reverse(late))) => Some(due.map_or(late, |&due| due.min(late))),
        }
    }

    #[inline(always)]
    fn file(&mut self, timer: Timer) {
        let time = timer.time().micros() as u64;
        let wheel = ((time ^ self.origin) | 1).ilog2() / SLOT_BITS;
        let slot = (time >> (wheel * SLOT_BITS)) % 64;
        self.slots[(wheel as usize) << SLOT_BITS | slot as usize].push(timer);
        self.occupied[wheel as usize] |= 1 << slot;
        self.earliest = self.earliest.min(time);
    }

    /// The wheel, the slot and the starting time of the earliest slot that has timers.
    fn first_slot(&self) -> Option<(usize, usize, u64)> {
        let wheel = self.occupied.iter().position(|&slots| slots != 0)?;
        let (slot, shift) = (self.occupied[wheel].trailing_zeros(), wheel as u32 * SLOT_BITS);
        Some((wheel, slot as usize, (self.origin >> shift & !63 | u64::from(slot)) << shift))
    }

    #[inline(never)]
    fn take_slot(&mut self) {
        if let Some((wheel, slot, start)) = self.first_slot() {
            self.occupied[wheel] &= !(1 << slot);
            self.origin = start;
            // The slot is left without a buffer, so that memory follows the timers and not their history.
            let mut timers = std::mem::take(&mut self.slots[wheel << SLOT_BITS | slot]);
            if timers.len() <= SMALL || wheel == 0 {
                timers.sort_unstable_by_key(|&timer| Reverse(timer));
                self.horizon = start + (1 << (wheel as u32 * SLOT_BITS));
                self.slots[wheel << SLOT_BITS | slot] = std::mem::replace(&mut self.due, timers);
            } else {
                self.horizon = start;
                timers.into_iter().for_each(|timer| self.file(timer));
            }
        }
        self.earliest = self.first_slot().map_or(u64::MAX, |(.., start)| start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::PodId;
    use crate::random::Stream;

    #[test]
    fn timers_fire_in_the_order_of_a_heap() {
        let mut random = Stream::new(1, &["calendar"]);
        let (mut calendar, mut heap, mut now) = (Calendar::default(), BinaryHeap::new(), Time::ZERO);
        for ticket in 0..30_000 {
            let mut span = |most_bits| Time::from_micros(random.below(1 << random.clone().below(most_bits)).into());
            let (delay, step) = (span(31), span(16));
            let timer = Timer::new(now + delay, ALARMS[ticket as usize % 3], ticket, PodId::from_index(7));
            calendar.set(timer);
            heap.push(Reverse(timer));
            now += step;
            while heap.peek().is_some_and(|first| first.0.time() <= now) {
                assert_eq!(calendar.pop_until(now, |_| {}), heap.pop().map(|first| first.0));
            }
            assert_eq!(calendar.pop_until(now, |_| {}), None);
        }
    }
}
