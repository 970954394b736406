//! The timers that have not fired yet.
//!
//! They fire by time, then in the order of [`Alarm`], then by ticket. They are kept in a hierarchy of wheels, each
//! 64 times coarser than the one below. A slot is looked at only when it is due: a small part of all timers is
//! sorted, and a large one is spread over the finer wheels. A timer thus costs a few moves, whatever their number or time scale.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Time;
use crate::cluster::Id;

const SLOT_BITS: u32 = 6;
const WHEELS: usize = 11;
/// So few timers are sorted by moving each past the others.
const FEW: usize = 24;
/// The most timers that are sorted at once, unless they are at one instant.
const MOST_SORTED: usize = 8192;
/// With more timers than this set for a slot after it was sorted, it is put back on the wheels.
const MOST_LATE: usize = 256;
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
    /// The timers before the horizon: those of the last slot taken, latest first, and those set since that did not fit
    /// on its end. The first of them all is always the last of `due`.
    due: Vec<Timer>,
    late: BinaryHeap<Reverse<Timer>>,
    horizon: u64,
    /// A timer is on the wheel of the highest digit in which its time differs from this.
    origin: u64,
    slots: Box<[Vec<Timer>; WHEELS << SLOT_BITS]>,
    occupied: [u64; WHEELS],
    /// How many timers are on the wheels. None of them is before `earliest`.
    filed: usize,
    earliest: u64,
    /// Where each part of a slot goes, while it is sorted.
    places: Vec<u16>,
    /// Timers after this are dropped, since the run ends first.
    pub end: Time,
}

impl Default for Calendar {
    fn default() -> Self {
        let (due, late, horizon, origin, occupied, filed, places) = Default::default();
        let (slots, end) = (Box::new([const { Vec::new() }; WHEELS << SLOT_BITS]), Time::NEVER - Time::SECOND);
        Self { due, late, horizon, origin, slots, occupied, filed, earliest: u64::MAX, places, end }
    }
}

impl Calendar {
    #[inline(always)]
    pub fn set(&mut self, timer: Timer) {
        match timer.time() {
            time if time > self.end => {}
            time if (time.micros() as u64) < self.horizon => self.set_late(timer),
            time => {
                self.file(timer);
                (self.filed, self.earliest) = (self.filed + 1, self.earliest.min(time.micros() as u64));
            }
        }
    }

    #[inline(never)]
    fn set_late(&mut self, timer: Timer) {
        if self.due.last().is_none_or(|&first| timer <= first) {
            self.due.push(timer);
        } else {
            self.late.push(Reverse(timer));
        }
        // A slot that was taken nearly empty can still turn out to be a busy time.
        if self.late.len() > MOST_LATE.max(self.due.len()) && self.horizon - self.origin > 1 {
            let (due, late) = (std::mem::take(&mut self.due), std::mem::take(&mut self.late));
            (self.horizon, self.filed) = (self.origin, self.filed + due.len() + late.len());
            due.into_iter().chain(late.into_iter().map(|late| late.0)).for_each(|timer| self.file(timer));
            self.earliest = self.first_slot().map_or(u64::MAX, |(.., start)| start);
        }
    }

    /// Takes out the first timer, if it is not after `limit`.
    #[inline(always)]
    pub fn pop_until(&mut self, limit: Time) -> Option<Timer> {
        let timer = self.first_until(limit)?;
        self.due.pop();
        if self.late.peek().is_some_and(|late| self.due.last().is_none_or(|&due| late.0 < due)) {
            self.promote_late();
        }
        Some(timer)
    }

    #[inline(never)]
    fn promote_late(&mut self) {
        self.due.extend(self.late.pop().map(|late| late.0));
    }

    /// Some of the timers that fire next, in order. Others may come between them.
    #[inline(always)]
    pub fn upcoming(&self) -> impl Iterator<Item = &Timer> {
        self.due.iter().rev()
    }

    /// Whether more room is about to be freed at the instant of the last timer.
    #[inline]
    pub fn frees_more_at(&mut self, now: Time) -> bool {
        self.first_until(now).is_some_and(|next| next.alarm().frees_room())
    }

    #[inline(always)]
    fn first_until(&mut self, limit: Time) -> Option<Timer> {
        loop {
            match self.due.last() {
                Some(&first) => return (first.time() <= limit).then_some(first),
                None if self.earliest > limit.micros() as u64 => return None,
                None => self.take_slot(limit.micros() as u64),
            }
        }
    }

    #[inline(always)]
    fn file(&mut self, timer: Timer) {
        let time = timer.time().micros() as u64;
        debug_assert!(time >= self.origin, "no timer is set for the past");
        let wheel = ((time ^ self.origin) | 1).ilog2() / SLOT_BITS;
        let slot = (time >> (wheel * SLOT_BITS)) % 64;
        self.slots[(wheel as usize) << SLOT_BITS | slot as usize].push(timer);
        self.occupied[wheel as usize] |= 1 << slot;
    }

    /// The wheel, the slot and the starting time of the earliest slot that has timers.
    fn first_slot(&self) -> Option<(usize, usize, u64)> {
        let wheel = self.occupied.iter().position(|&slots| slots != 0)?;
        let (slot, shift) = (self.occupied[wheel].trailing_zeros(), wheel as u32 * SLOT_BITS);
        Some((wheel, slot as usize, (self.origin >> shift & !63 | u64::from(slot)) << shift))
    }

    #[inline(never)]
    fn take_slot(&mut self, limit: u64) {
        if let Some((wheel, slot, start)) = self.first_slot() {
            self.occupied[wheel] &= !(1 << slot);
            self.origin = start;
            let (mut timers, bits) =
                (std::mem::take(&mut self.slots[wheel << SLOT_BITS | slot]), wheel as u32 * SLOT_BITS);
            // What is set for the time of a sorted slot costs more, and a slot with few of all timers gets few new ones.
            if timers.len() <= (self.filed / 8).clamp(FEW, MOST_SORTED) || wheel == 0 {
                (self.horizon, self.filed) = (start + (1 << bits), self.filed - timers.len());
                self.sort_into_due(&timers, bits);
            } else {
                // Counting from the first of them spares a crowd at one instant the way down through every wheel.
                self.origin = timers.iter().fold(limit, |first, timer| first.min(timer.time().micros() as u64));
                self.horizon = self.origin;
                timers.iter().for_each(|&timer| self.file(timer));
            }
            // A large buffer is not kept, so that memory follows the timers and not their history.
            if timers.capacity() <= 4 * FEW {
                timers.clear();
                self.slots[wheel << SLOT_BITS | slot] = timers;
            }
        }
        self.earliest = self.first_slot().map_or(u64::MAX, |(.., start)| start);
    }

    /// Sorts timers whose times differ in their low `bits`. Comparisons are guessed wrong half the time, so the timers
    /// are first counted into more parts of the slot than there are of them, which leaves few to compare.
    fn sort_into_due(&mut self, timers: &[Timer], bits: u32) {
        let Self { due, places, .. } = self;
        due.extend_from_slice(timers);
        if timers.len() > MOST_SORTED {
            return due.sort_by_key(|&timer| Reverse(timer));
        }
        let part_bits = (timers.len().ilog2() + 2).min(bits);
        let part = |timer: &Timer| (!timer.time().micros() >> (bits - part_bits)) as usize % (1 << part_bits);
        places.clear();
        places.resize(1 << part_bits, 0);
        timers.iter().for_each(|timer| places[part(timer)] += 1);
        if usize::from(places.iter().fold(0, |most, &count| count.max(most))) > FEW {
            return due.sort_by_key(|&timer| Reverse(timer));
        }
        places.iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));
        for timer in timers {
            let place = &mut places[part(timer)];
            due[usize::from(*place)] = *timer;
            *place += 1;
        }
        for next in 1..due.len() {
            let (timer, mut place) = (due[next], next);
            while place > 0 && due[place - 1] < timer {
                (due[place], place) = (due[place - 1], place - 1);
            }
            due[place] = timer;
        }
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
        for ticket in 0..60_000 {
            let mut span = |most_bits| Time::from_micros(random.below(1 << random.clone().below(most_bits)).into());
            // Now and then, crowds of timers fall on the same few instants.
            let (delay, step) = (span(31), span(if ticket < 30_000 { 16 } else { 28 }));
            let delay = if ticket / 2000 % 3 == 1 {
                Time::from_micros(((now + delay).micros() | 0xff_ffff) - now.micros())
            } else {
                delay
            };
            let timer = Timer::new(now + delay, ALARMS[ticket as usize % 3], ticket, PodId::from_index(7));
            // And now and then a burst is set at once.
            let burst = (0..if ticket % 1500 == 0 { 700 } else { 0 }).map(|_| timer.at(now + span(27)));
            for timer in burst.chain([timer]) {
                calendar.set(timer);
                heap.push(Reverse(timer));
            }
            now += step;
            while heap.peek().is_some_and(|first| first.0.time() <= now) {
                assert_eq!(calendar.pop_until(now), heap.pop().map(|first| first.0));
            }
            assert_eq!(calendar.pop_until(now), None);
        }
    }
}
