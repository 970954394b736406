//! The best of the sampled nodes.
//!
//! Each has an estimate that is never below its exact score. One of the highest is drawn, and scored exactly if there
//! is any doubt. In the rare case that it was overrated, all that tied with it are scored exactly too, and the draw is
//! made again.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};

use super::estimate::{Formula, LIFT};
use super::{Scan, Word};
use crate::cluster::{Id, NodeId, NodeSet, Nodes, Request, Room, bits_of};
use crate::processor::nth_bit;
use crate::random::Stream;
use crate::scheduler::score;

impl Scan {
    /// One of the sampled nodes with the highest score, each as likely as the others. `top` is the highest estimate.
    #[inline(always)]
    pub(super) fn best<S: Simd>(
        &mut self,
        simd: S,
        formula: &Formula,
        top: u8,
        request: &Request,
        nodes: &Nodes,
        random: &mut Stream,
    ) -> NodeId {
        let mut top = if formula.is_vague {
            self.correct(|word, _| word.bits, *request, nodes)
        } else if self.columns.has_irregular {
            self.correct(|word, irregular| word.bits & irregular.word(word.index), *request, nodes)
        } else {
            top
        };
        loop {
            let node = draw(simd, self.sample.words_mut(), top, random);
            if formula.is_sure_of(node, &self.columns)
                || self.bonus.lowered(lifted(&nodes.rooms[node], request, self.packs), node) == top
            {
                return node;
            }
            top = self.correct(|word, _| word.ties, *request, nodes);
        }
    }

    /// Gives their exact scores to the nodes that `marked` picks, given each word and the irregular nodes, and returns
    /// the highest of all.
    #[inline(never)]
    fn correct(&mut self, marked: impl Fn(&Word, &NodeSet) -> u64, request: Request, nodes: &Nodes) -> u8 {
        // Many nodes tie when they are alike, as empty ones are.
        let mut last = None;
        for word in self.sample.words_mut() {
            for node in bits_of(word.index, marked(word, &self.columns.irregular)) {
                let room = &nodes.rooms[node];
                let amounts = (room.free, room.allocatable, room.padding);
                let known = last.filter(|&(alike, _)| alike == amounts);
                let (_, exact) = *last.insert(known.unwrap_or_else(|| (amounts, lifted(room, &request, self.packs))));
                word.scores[node.index() % 64] = self.bonus.lowered(exact, node);
            }
        }
        dispatch!(self.simd, simd => {
            let mut top = u8x64::splat(simd, 0);
            for word in self.sample.words() {
                top = top.max(word.scores(simd));
            }
            top.reduce_max()
        })
    }
}

/// One of the nodes that have the score `top`.
#[inline(always)]
fn draw<S: Simd>(simd: S, words: &mut [Word], top: u8, random: &mut Stream) -> NodeId {
    let mut tied = 0;
    for word in &mut *words {
        (word.ties, word.ties_before) = (word.scores(simd).simd_eq(top).to_bitmask(), tied);
        tied += word.ties.count_ones();
    }
    let chosen = random.below(tied);
    // A search that stopped at the chosen node's word would take a branch that could not be predicted.
    let mut position = 0;
    for (later, word) in words.iter().enumerate().skip(1) {
        position = select_unpredictable(word.ties_before <= chosen, later, position);
    }
    let Word { index, ties, ties_before, .. } = words[position];
    NodeId::from_index(index * 64 + nth_bit(simd.level(), ties, chosen - ties_before) as usize)
}

/// A node's exact score, as a [`Word`] holds it.
#[inline(always)]
pub(super) fn lifted(room: &Room, request: &Request, packs: bool) -> u8 {
    (score::exact(room, request, packs) + LIFT) as u8
}
