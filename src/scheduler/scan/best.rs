//! The best of the sampled nodes.
//!
//! Each gets an estimate that is never below its exact score. One of the highest is drawn and scored exactly. In the
//! rare case that it was overrated, all that tied with it are scored exactly too, and the draw is made again.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, i16x32};

use super::columns::{Block, Column, HUNDRED, LANES, POINT};
use super::{Scan, Word, mask};
use crate::cluster::{Id, NodeId, Nodes, Request, bits_of};
use crate::processor::nth_bit;
use crate::random::Stream;
use crate::scheduler::score;

/// Past this [`Variant::shift`], an estimate would say too little to be worth making.
const MOST_SHIFT: u32 = 9;

/// Which parts of the general rule an estimate needs.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Variant {
    padded: bool,
    balanced: bool,
    packs: bool,
    has_bonus: bool,
    /// How many low bits the request loses to fit a lane, if it is larger than the smallest node.
    shift: u32,
}

const PLAIN: Variant = Variant { padded: false, balanced: true, packs: false, has_bonus: false, shift: 0 };

impl Scan {
    /// One of the sampled nodes with the highest score, each as likely as the others.
    #[inline(always)]
    pub(super) fn best<S: Simd>(&mut self, simd: S, request: &Request, nodes: &Nodes, random: &mut Stream) -> NodeId {
        let top = self.rate(simd, request, nodes);
        self.draw(simd, top, request, nodes, random)
    }

    /// Scores the sample from above, and returns the highest score.
    #[inline(always)]
    fn rate<S: Simd>(&mut self, simd: S, request: &Request, nodes: &Nodes) -> i16 {
        let (Request { main, padding, .. }, reference) = (*request, self.columns.reference);
        // Twice the percentage of the reference, since a scale has fifteen bits and a product drops sixteen.
        let part = |amount: i64, i: usize| ((amount as u128 * 2 * HUNDRED as u128) >> (reference[i] % 64)) as u64;
        let needs = [part(main[0], 0), part(main[1], 1)];
        let padded_needs = [part(main[0] + padding[0], 0), part(main[1] + padding[1], 1)];
        let variant = Variant {
            padded: self.columns.unpadded.is_some() | (padding[0] | padding[1] != 0),
            balanced: main[0] | main[1] != 0,
            packs: self.packs,
            has_bonus: !self.bonus.is_empty(),
            shift: 64 - ((needs[0] | needs[1] | padded_needs[0] | padded_needs[1]) >> 15).leading_zeros(),
        };
        // The constant lets the compiler drop from the common case all that it does not need.
        let top = if variant == PLAIN {
            self.estimate(simd, needs, padded_needs, PLAIN)
        } else {
            self.estimate(simd, needs, padded_needs, Variant { shift: variant.shift.min(MOST_SHIFT), ..variant })
        };
        if variant.shift > MOST_SHIFT {
            self.correct(|_, _| u64::MAX, request, nodes)
        } else if self.columns.has_irregular {
            self.correct(|scan, position| scan.columns.irregular.word(scan.sample[position].index), request, nodes)
        } else {
            top
        }
    }

    #[inline(always)]
    fn estimate<S: Simd>(&mut self, simd: S, needs: [u64; 2], padded_needs: [u64; 2], variant: Variant) -> i16 {
        let lanes = |need: u64| i16x32::splat(simd, (need >> variant.shift) as i16);
        let formula = Formula { needs: needs.map(lanes), padded_needs: padded_needs.map(lanes), variant };
        let (none, mut top) = (i16x32::splat(simd, -1), i16x32::splat(simd, -1));
        let blocks = self.columns.blocks.as_slice();
        for (position, (word, scores)) in self.sample.iter().zip(&mut self.scores).enumerate() {
            let block = &blocks[word.index];
            let unpadded = self.columns.unpadded.as_ref().filter(|_| variant.padded);
            let unpadded = unpadded.map_or(&block.shares, |unpadded| &unpadded[word.index]);
            let (mut low, mut high) = (formula.score(block, unpadded, 0), formula.score(block, unpadded, 1));
            if variant.has_bonus {
                low += self.bonus[position].load(simd, 0);
                high += self.bonus[position].load(simd, 1);
            }
            let (low, high) = (mask(simd, word.bits, 0).select(low, none), mask(simd, word.bits, 1).select(high, none));
            scores.store(0, low);
            scores.store(1, high);
            top = top.max(low.max(high));
        }
        top.reduce_max()
    }

    #[inline(always)]
    fn draw<S: Simd>(
        &mut self,
        simd: S,
        mut top: i16,
        request: &Request,
        nodes: &Nodes,
        random: &mut Stream,
    ) -> NodeId {
        loop {
            let (ties, mut tied) = (&mut self.ties[..self.sample.len()], 0);
            for (scores, ties) in self.scores.iter().zip(&mut *ties) {
                let (low, high) = (scores.load(simd, 0).simd_eq(top), scores.load(simd, 1).simd_eq(top));
                *ties = low.to_bitmask() | high.to_bitmask() << LANES;
                tied += ties.count_ones();
            }
            // Counting the words that come before the chosen node avoids a branch that could not be predicted.
            let (chosen, mut seen, mut position, mut skipped) = (random.below(tied), 0, 0, 0);
            for ties in &*ties {
                seen += ties.count_ones();
                position += usize::from(seen <= chosen);
                skipped = if seen <= chosen { seen } else { skipped };
            }
            let bit = nth_bit(simd.level(), ties[position], chosen - skipped);
            let node = NodeId::from_index(self.sample[position].index * 64 + bit as usize);
            if self.bonus_of(position, node) + score::exact(&nodes.rooms[node], request, self.packs) == top {
                return node;
            }
            top = self.correct(|scan, position| scan.ties[position], request, nodes);
        }
    }

    /// Gives their exact scores to the sampled nodes that `marked` picks at each position, and returns the highest.
    #[inline(never)]
    fn correct(&mut self, marked: impl Fn(&Self, usize) -> u64, request: &Request, nodes: &Nodes) -> i16 {
        // Many nodes tie when they are alike, as empty ones are.
        let mut last = None;
        for position in 0..self.sample.len() {
            let Word { index, bits } = self.sample[position];
            for node in bits_of(index, bits & marked(self, position)) {
                let room = &nodes.rooms[node];
                let amounts = (room.free, room.allocatable, room.padding);
                let known = last.filter(|&(alike, _)| alike == amounts);
                let (_, exact) =
                    *last.insert(known.unwrap_or_else(|| (amounts, score::exact(room, request, self.packs))));
                *self.scores[position].of(node) = self.bonus_of(position, node) + exact;
            }
        }
        dispatch!(self.simd, simd => {
            let mut top = i16x32::splat(simd, -1);
            for scores in &self.scores[..self.sample.len()] {
                top = top.max(scores.load(simd, 0)).max(scores.load(simd, 1));
            }
            top.reduce_max()
        })
    }

    #[inline(always)]
    fn bonus_of(&mut self, position: usize, node: NodeId) -> i16 {
        self.bonus.get_mut(position).map_or(0, |bonus| *bonus.of(node))
    }
}

/// The estimate for one request. Its pairs are written out, since the compiler does not unroll a loop around [`taken`].
struct Formula<S: Simd> {
    needs: [i16x32<S>; 2],
    padded_needs: [i16x32<S>; 2],
    variant: Variant,
}

impl<S: Simd> Formula<S> {
    /// The estimates for one half of a block.
    #[inline(always)]
    fn score(&self, block: &Block, unpadded: &[Column; 2], half: usize) -> i16x32<S> {
        let (cpu_left, cpu_load) = self.resource(block, unpadded, half, 0);
        let (memory_left, memory_load) = self.resource(block, unpadded, half, 1);
        let load = (cpu_load + memory_load) >> 1;
        let balance = (2 * HUNDRED + self.slack() - (cpu_left - memory_left).abs()) >> (POINT + 1);
        if self.variant.balanced { load + balance } else { load }
    }

    /// The share of a resource that the request would leave, and the points for its load.
    #[inline(always)]
    fn resource(&self, block: &Block, unpadded: &[Column; 2], half: usize, i: usize) -> (i16x32<S>, i16x32<S>) {
        let (simd, Variant { padded, packs, shift, .. }) = (self.needs[i].simd, self.variant);
        let scale = block.scales[i].load(simd, half);
        let left = block.shares[i].load(simd, half) - taken(self.needs[i], scale, shift);
        let counted = if padded {
            (unpadded[i].load(simd, half) - taken(self.padded_needs[i], scale, shift)).max(0)
        } else {
            left
        };
        (left, if packs { HUNDRED + self.slack() - counted } else { counted } >> POINT)
    }

    /// A share is less than 1 too low, and what is taken off it less than 2 steps.
    #[inline(always)]
    fn slack(&self) -> i16 {
        1 + (2 << self.variant.shift)
    }
}

/// The percentage of each node that a need comes to, rounded down.
#[inline(always)]
fn taken<S: Simd>(need: i16x32<S>, scale: i16x32<S>, shift: u32) -> i16x32<S> {
    // Written lane by lane, since the compiler turns just this into the one instruction that does it.
    let high = i16x32::from_fn(need.simd, |lane| ((i32::from(need[lane]) * i32::from(scale[lane])) >> 16) as i16);
    if shift == 0 { high } else { high.min((HUNDRED >> shift) + 1) << shift }
}
