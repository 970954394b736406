//! The search over nodes, thirty-two at a time.
//!
//! It works on 16-bit likenesses of the nodes' amounts, and goes back to the amounts themselves wherever those leave
//! a doubt. So it finds what a plain loop would, on every processor.

mod best;
mod columns;
mod estimate;
#[cfg(test)]
mod tests;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x32, mask16x32};

use crate::cluster::{Id, NodeId, NodeSet, Nodes, Request, bits_of};
use crate::processor::nth_bit;
use crate::random::Stream;
use columns::{Block, Column, Columns, LANES, has_own_rank, rank};
use estimate::Formula;

/// The sampled nodes of one word of a [`NodeSet`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Word {
    pub index: usize,
    pub bits: u64,
}

#[derive(Clone)]
pub(super) struct Scan {
    simd: Level,
    packs: bool,
    columns: Columns,
    /// Where the next search starts.
    cursor: usize,
    /// How many nodes with room the scheduler looks for.
    wanted: usize,
    sample: Vec<Word>,
    /// These three run parallel to the sample. The bonus is empty if no node has any.
    scores: Vec<Column>,
    bonus: Vec<Column>,
    ties: Vec<u64>,
}

impl Scan {
    pub fn new(packs: bool) -> Self {
        let (columns, sample, scores, bonus, ties) = Default::default();
        Self { simd: Level::new(), packs, columns, cursor: 0, wanted: 1, sample, scores, bonus, ties }
    }

    /// Takes in a node that is new, or offers other amounts.
    pub fn reshape(&mut self, node: NodeId, nodes: &Nodes) {
        self.columns.reshape(node, nodes);
        let share = 50_usize.saturating_sub(nodes.count() / 125).max(5);
        self.wanted = (nodes.count() * share / 100).max(100);
        // The word that the cursor is in can be sampled twice.
        self.scores.resize(self.columns.blocks.len() + 1, Column::default());
        self.ties.resize(self.scores.len(), 0);
    }

    /// Takes in a change to a node's Pods.
    #[inline(always)]
    pub fn refresh(&mut self, node: NodeId, nodes: &Nodes) {
        self.columns.refresh(node, nodes);
    }

    /// Samples allowed nodes that have room, as many as the scheduler would, going on from the last search. Lets
    /// `award` give them points, and picks one of those with the highest score, each as likely as the others.
    #[inline(always)]
    pub fn choose(
        &mut self,
        allowed: &NodeSet,
        request: &Request,
        nodes: &Nodes,
        award: Option<&mut dyn FnMut(&mut Self)>,
        random: &mut Stream,
    ) -> Option<NodeId> {
        dispatch!(self.simd, simd => {
            let formula = Formula::new(simd, request, &self.columns, self.packs);
            let (plain, mut top) = (formula.if_plain().filter(|_| award.is_none()), i16x32::splat(simd, -1));
            // The common estimate is made on the way, while the processor waits to learn how far the search goes.
            let found = match plain {
                Some(plain) => self.search(simd, allowed, request, nodes, self.wanted, #[inline(always)] |columns, word, scores| {
                    top = top.max(plain.rate(columns, word, None, scores));
                }),
                None => self.search(simd, allowed, request, nodes, self.wanted, |_, _, _| {}),
            };
            if found <= 1 {
                return self.sampled().next();
            }
            self.bonus.clear();
            if plain.is_none() {
                award.into_iter().for_each(|award| award(self));
                for (position, (&word, scores)) in self.sample.iter().zip(&mut self.scores).enumerate() {
                    top = top.max(formula.rate(&self.columns, word, self.bonus.get(position), scores));
                }
            }
            Some(self.best(&formula, top, request, nodes, random))
        })
    }

    pub fn all_with_room(&mut self, allowed: &NodeSet, request: &Request, nodes: &Nodes) -> NodeSet {
        dispatch!(self.simd, simd => self.search(simd, allowed, request, nodes, usize::MAX, |_, _, _| {}));
        NodeSet::from_words(self.sample.iter().map(|word| (word.index, word.bits)))
    }

    pub fn level(&self) -> Level {
        self.simd
    }

    pub fn words(&self) -> &[Word] {
        &self.sample
    }

    pub fn sampled(&self) -> impl Iterator<Item = NodeId> {
        self.sample.iter().flat_map(|word| bits_of(word.index, word.bits))
    }

    #[inline(always)]
    fn search<S: Simd>(
        &mut self,
        simd: S,
        allowed: &NodeSet,
        request: &Request,
        nodes: &Nodes,
        wanted: usize,
        visit: impl FnMut(&Columns, Word, &mut Column),
    ) -> usize {
        let [cpu, memory] = request.main;
        let (cpu, memory) = (Need::new(simd, cpu), Need::new(simd, memory));
        if cpu.is_clear & memory.is_clear & request.extras.is_empty() {
            return self.walk(
                simd,
                allowed,
                wanted,
                visit,
                #[inline(always)]
                |_, block, _, bits| bits & at_least([(&block.ranks[0], cpu.least), (&block.ranks[1], memory.least)]),
            );
        }
        request.extras.iter().for_each(|&(resource, _)| self.columns.follow(resource, nodes));
        self.walk(
            simd,
            allowed,
            wanted,
            visit,
            #[inline(always)]
            |columns, Block { ranks, .. }, index, mut bits| {
                bits &= at_least([(&ranks[0], cpu.least), (&ranks[1], memory.least)]);
                let mut sure = at_least([(&ranks[0], cpu.enough), (&ranks[1], memory.enough)]);
                for &(resource, amount) in request.extras {
                    let (ranks, need) = (&columns.extras[resource][index], Need::new(simd, amount));
                    bits &= at_least([(ranks, need.least)]);
                    sure &= at_least([(ranks, need.enough)]);
                }
                if bits & !sure == 0 {
                    bits
                } else {
                    bits & (sure | those_fitting(index, bits & !sure, request, nodes))
                }
            },
        )
    }

    /// Goes round from the cursor, and samples the allowed nodes of each word that `with_room` keeps. Each word is shown
    /// to `visit` with the place for its scores.
    #[inline(always)]
    fn walk<S: Simd>(
        &mut self,
        simd: S,
        allowed: &NodeSet,
        wanted: usize,
        mut visit: impl FnMut(&Columns, Word, &mut Column),
        with_room: impl Fn(&Columns, &Block, usize, u64) -> u64,
    ) -> usize {
        let Self { columns, cursor, sample, scores, .. } = self;
        sample.clear();
        let words = columns.blocks.len().min(allowed.words().len());
        let (blocks, allowed) = (&columns.blocks[..words], &allowed.words()[..words]);
        let (mut index, mut part) =
            if *cursor < 64 * words { (*cursor / 64, u64::MAX << (*cursor % 64)) } else { (0, u64::MAX) };
        let (first, before_cursor, mut left) = (index, !part, wanted);
        let mut is_last = false;
        while let Some((block, allowed)) = blocks.get(index).zip(allowed.get(index)) {
            let bits = with_room(columns, block, index, allowed & part);
            let count = bits.count_ones() as usize;
            if count >= left {
                let last = nth_bit(simd.level(), bits, (left - 1) as u32);
                let word = Word { index, bits: bits & u64::MAX >> (63 - last) };
                visit(columns, word, &mut scores[sample.len()]);
                sample.push(word);
                *cursor = index * 64 + last as usize + 1;
                return wanted;
            }
            if count > 0 {
                visit(columns, Word { index, bits }, &mut scores[sample.len()]);
                sample.push(Word { index, bits });
                left -= count;
            }
            (index, part) = (if index + 1 == words { 0 } else { index + 1 }, u64::MAX);
            if is_last || index == first {
                if is_last || before_cursor == 0 {
                    break;
                }
                (part, is_last) = (before_cursor, true);
            }
        }
        wanted - left
    }

    /// Gives `points` to the sampled nodes that `marked` picks, given each word's position in the sample and its index.
    #[inline(always)]
    pub fn award<S: Simd>(&mut self, simd: S, marked: impl Fn(usize, usize) -> u64, points: i16) {
        if self.bonus.is_empty() {
            self.bonus.resize(self.sample.len(), Column::default());
        }
        for (position, (bonus, word)) in self.bonus.iter_mut().zip(&self.sample).enumerate() {
            let bits = marked(position, word.index);
            for half in 0..2 {
                let before = bonus.load(simd, half);
                bonus.store(half, mask(simd, bits, half).select(before + points, before));
            }
        }
    }
}

/// An amount as ranks: the least that a node with room for it has, and one that leaves no doubt.
#[derive(Clone, Copy)]
struct Need<S: Simd> {
    least: i16x32<S>,
    enough: i16x32<S>,
    /// Whether the two are the same.
    is_clear: bool,
}

impl<S: Simd> Need<S> {
    #[inline(always)]
    fn new(simd: S, amount: i64) -> Self {
        let (least, is_clear) = (rank(amount), has_own_rank(amount));
        Self { least: i16x32::splat(simd, least), enough: i16x32::splat(simd, least + i16::from(!is_clear)), is_clear }
    }
}

/// The nodes of a word that reach each column's bound.
#[inline(always)]
fn at_least<S: Simd, const N: usize>(bounds: [(&Column, i16x32<S>); N]) -> u64 {
    let mut bits = 0;
    for half in 0..2 {
        let mut reach = mask16x32::splat(bounds[0].1.simd, true);
        for (column, bound) in bounds {
            reach &= column.load(bound.simd, half).simd_ge(bound);
        }
        bits |= reach.to_bitmask() << (half * LANES);
    }
    bits
}

#[inline(never)]
fn those_fitting(index: usize, bits: u64, request: &Request, nodes: &Nodes) -> u64 {
    bits_of(index, bits).fold(0, |kept, node| kept | u64::from(nodes.fits(node, request)) << (node.index() % 64))
}

#[inline(always)]
fn mask<S: Simd>(simd: S, bits: u64, half: usize) -> mask16x32<S> {
    mask16x32::from_bitmask(simd, bits >> (half * LANES) & u64::from(u32::MAX))
}
