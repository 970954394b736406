//! Things that wait for room, oldest first, under a tree that finds the first that fits.
//!
//! Each branch holds the least of two amounts over the sixteen below it, so a search skips whatever is too
//! large, and costs about the logarithm of the length.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x16};

const WIDTH: usize = 16;
const VACANT: i32 = i32::MAX;

/// Amounts are held as their [`ordinals`].
#[derive(Clone, Debug)]
#[repr(align(64))]
struct Branch([[i32; WIDTH]; 2]);

/// Numbers in the order of the amounts, which are quicker to compare. Any amount below zero comes before zero.
#[inline(always)]
fn ordinals(amounts: [f32; 2]) -> [i32; 2] {
    amounts.map(|amount| amount.to_bits() as i32)
}

/// An amount cut down to the precision of an `f32`. What fits exactly still fits when both sides are cut.
#[inline]
pub(crate) fn coarse(amount: i64) -> f32 {
    const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    f64::from_bits((amount as f64).to_bits() >> DROPPED_BITS << DROPPED_BITS) as f32
}

#[derive(Clone, Debug)]
pub(crate) struct Backlog<T> {
    /// Tickets in ascending order, each with its item. Those that have left stay until the next rebuild.
    entries: Vec<(u32, T)>,
    /// The leaves first; the last level is one branch.
    levels: Vec<Vec<Branch>>,
    /// The least of each amount over all items.
    least: [i32; 2],
    live: usize,
    /// Where the last search ended, which is usually what leaves next.
    found: usize,
    simd: Level,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), levels: Vec::new(), least: [VACANT; 2], live: 0, found: 0, simd: Level::new() }
    }
}

impl<T: Copy> Backlog<T> {
    pub fn is_empty(&self) -> bool {
        self.live == 0
    }

    /// False if no item needs as little as `room`.
    #[inline]
    pub fn may_have_within(&self, room: [f32; 2]) -> bool {
        let room = ordinals(room);
        (self.least[0] <= room[0]) & (self.least[1] <= room[1])
    }

    /// Adds an item in the order of its ticket, in place of any that has it. This may move the others.
    pub fn insert(&mut self, ticket: u32, item: T, amounts: [f32; 2]) {
        let amounts = ordinals(amounts);
        let is_last = self.entries.last().is_none_or(|&(last, _)| last < ticket);
        let has_space = self.levels.first().is_some_and(|leaves| self.entries.len() < leaves.len() * WIDTH);
        if is_last && has_space {
            self.push((ticket, item), amounts);
        } else if let Some(position) = self.position_of(ticket) {
            self.live -= usize::from(self.amounts_at(position)[0] != VACANT);
            self.entries[position].1 = item;
            self.set(position, amounts);
        } else {
            self.rebuild_with(ticket, item, amounts);
        }
        self.live += 1;
    }

    /// Takes out the item with this ticket, if it is here.
    pub fn remove(&mut self, ticket: u32) {
        if let Some(position) = self.position_of(ticket).filter(|&position| self.amounts_at(position)[0] != VACANT) {
            self.set(position, [VACANT; 2]);
            self.live -= 1;
        }
    }

    /// The position, ticket and item of the first from position `from` on that needs no more than `room`.
    #[inline]
    pub fn first_within(&mut self, from: usize, room: [f32; 2]) -> Option<(usize, u32, T)> {
        let room = ordinals(room);
        self.found = dispatch!(self.simd, simd => search(simd, &self.levels, from, room))?;
        let (ticket, item) = self.entries[self.found];
        Some((self.found, ticket, item))
    }

    fn position_of(&self, ticket: u32) -> Option<usize> {
        if self.entries.get(self.found).is_some_and(|&(known, _)| known == ticket) {
            return Some(self.found);
        }
        self.entries.binary_search_by_key(&ticket, |&(known, _)| known).ok()
    }

    fn amounts_at(&self, position: usize) -> [i32; 2] {
        [0, 1].map(|i| self.levels[0][position / WIDTH].0[i][position % WIDTH])
    }

    /// Fills the next leaf, which can only lower the branches above it.
    #[inline]
    fn push(&mut self, entry: (u32, T), amounts: [i32; 2]) {
        let mut position = self.entries.len();
        self.entries.push(entry);
        for level in &mut self.levels {
            for (lanes, amount) in level[position / WIDTH].0.iter_mut().zip(amounts) {
                lanes[position % WIDTH] = amount.min(lanes[position % WIDTH]);
            }
            position /= WIDTH;
        }
        self.least = [0, 1].map(|i| self.least[i].min(amounts[i]));
    }

    #[inline]
    fn set(&mut self, position: usize, amounts: [i32; 2]) {
        let least = dispatch!(self.simd, simd => propagate(simd, &mut self.levels, position, amounts));
        self.least = least.unwrap_or(self.least);
    }

    /// Drops those that have left and doubles the space, so that the cost is spread over as many insertions.
    #[cold]
    fn rebuild_with(&mut self, ticket: u32, item: T, amounts: [i32; 2]) {
        let all = self.entries.iter().enumerate().map(|(position, &entry)| (entry, self.amounts_at(position)));
        let mut kept: Vec<_> = all.filter(|(_, amounts)| amounts[0] != VACANT).collect();
        kept.insert(kept.partition_point(|&((known, _), _)| known < ticket), ((ticket, item), amounts));
        let branches = |below: &usize| (*below > 1).then(|| below.div_ceil(WIDTH));
        let sizes = std::iter::successors(Some((2 * kept.len()).div_ceil(WIDTH)), branches);
        self.levels = sizes.map(|size| vec![Branch([[VACANT; WIDTH]; 2]); size]).collect();
        self.entries.clear();
        self.least = [VACANT; 2];
        kept.into_iter().for_each(|(entry, amounts)| self.push(entry, amounts));
    }
}

/// Sets a leaf and the branches above it, and gives the least of all if the change reached the top.
#[inline(always)]
fn propagate<S: Simd>(
    simd: S,
    levels: &mut [Vec<Branch>],
    mut position: usize,
    mut least: [i32; 2],
) -> Option<[i32; 2]> {
    for level in levels {
        let (branch, lane) = (&mut level[position / WIDTH].0, position % WIDTH);
        if [branch[0][lane], branch[1][lane]] == least {
            return None;
        }
        // Writing the lane in a register keeps the loads below from waiting for a narrow store.
        let at = <i32x16<S> as SimdBase<S>>::Mask::from_bitmask(simd, 1 << lane);
        for (lanes, least) in branch.iter_mut().zip(&mut least) {
            let updated = at.select(i32x16::splat(simd, *least), i32x16::load_array_ref(simd, lanes));
            updated.store_array(lanes);
            *least = updated.reduce_min();
        }
        position /= WIDTH;
    }
    Some(least)
}

#[inline(always)]
fn search<S: Simd>(simd: S, levels: &[Vec<Branch>], from: usize, room: [i32; 2]) -> Option<usize> {
    let (mut level, mut next) = if from == 0 { (levels.len().checked_sub(1)?, 0) } else { (0, from) };
    loop {
        let Branch([first, second]) = levels.get(level)?.get(next / WIDTH)?;
        let fit = i32x16::load_array_ref(simd, first).simd_le(room[0]);
        let fit = (fit & i32x16::load_array_ref(simd, second).simd_le(room[1])).to_bitmask() >> (next % WIDTH);
        if fit == 0 {
            (level, next) = (level + 1, next / WIDTH + 1);
        } else if level > 0 {
            (level, next) = (level - 1, (next + fit.trailing_zeros() as usize) * WIDTH);
        } else {
            return Some(next + fit.trailing_zeros() as usize);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::random::Stream;

    #[test]
    fn finds_what_a_scan_of_a_list_finds() {
        let mut random = Stream::new(1, &["backlog"]);
        let (mut backlog, mut list) = (Backlog::default(), BTreeMap::new());
        for step in 0..6000 {
            let amounts = [random.below(40), random.below(40)].map(|amount| amount as f32);
            let ticket = if random.below(20) == 0 { random.below(step + 1) } else { step };
            if random.below(3) > 0 && !list.contains_key(&ticket) {
                list.insert(ticket, amounts);
                backlog.insert(ticket, (), amounts);
                continue;
            }
            let fitting = list.iter().filter(|(_, needs)| needs[0] <= amounts[0] && needs[1] <= amounts[1]);
            let expected: Vec<u32> = fitting.map(|(&ticket, _)| ticket).take(2).collect();
            assert!(expected.is_empty() || backlog.may_have_within(amounts));
            let first = backlog.first_within(0, amounts);
            let second = first.and_then(|(position, ..)| backlog.first_within(position + 1, amounts));
            assert_eq!(first.iter().chain(&second).map(|found| found.1).collect::<Vec<_>>(), expected);
            if let Some(ticket) = expected.last() {
                list.remove(ticket);
                backlog.remove(*ticket);
            }
        }
    }
}
