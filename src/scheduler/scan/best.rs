//! The best of the sampled nodes.
//!
//! Each has an estimate that is never below its exact score. One of the highest is drawn, and scored exactly if there is
//! any doubt. In the rare case that it was overrated, all that tied with it are scored exactly too, and the draw is made
//! again.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, i16x32};

use super::columns::LANES;
use super::estimate::Formula;
use super::{Scan, Word};
use crate::cluster::{Id, NodeId, Nodes, Request, bits_of};
use crate::processor::nth_bit;
use crate::random::Stream;
use crate::scheduler::score;

impl Scan {
    /// One of the sampled nodes with the highest score, each as likely as the others. `top` is the highest estimate.
    #[inline(always)]
    pub(super) fn best<S: Simd>(
        &mut self,
        formula: &Formula<S>,
        top: i16x32<S>,
        request: &Request,
        nodes: &Nodes,
        random: &mut Stream,
    ) -> NodeId {
        let simd = top.simd;
        let mut top = if formula.is_vague {
            self.correct(|_, _| u64::MAX, request, nodes)
        } else if self.columns.has_irregular {
            self.correct(|scan, position| scan.columns.irregular.word(scan.sample[position].index), request, nodes)
        } else {
            top.reduce_max()
        };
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
            if formula.is_sure_of(node, &self.columns)
                || self.bonus_of(position, node) + score::exact(&nodes.rooms[node], request, self.packs) == top
            {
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
    fn bonus_of(&self, position: usize, node: NodeId) -> i16 {
        self.bonus.get(position).map_or(0, |bonus| bonus.get(node))
    }
}
