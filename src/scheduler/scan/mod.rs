//! The search over nodes, sixty-four at a time.
//!
//! It works on 16-bit likenesses of the nodes' amounts, and goes back to the amounts themselves wherever those leave
//! a doubt. So it finds what a plain loop would, on every processor.

mod best;
mod bonus;
mod columns;
mod estimate;
mod sample;
#[cfg(test)]
mod tests;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

use crate::cluster::{NodeId, NodeSet, Nodes, Request};
use crate::random::Stream;
use bonus::Bonus;
use columns::Columns;
use estimate::{Formula, plain_needs};
use sample::Sample;
pub(super) use sample::Word;

#[derive(Clone)]
pub(super) struct Scan {
    simd: Level,
    packs: bool,
    columns: Columns,
    /// How many nodes with room the scheduler looks for.
    wanted: usize,
    sample: Sample,
    bonus: Bonus,
}

impl Scan {
    pub fn new(packs: bool) -> Self {
        let (columns, sample, bonus) = Default::default();
        Self { simd: Level::new(), packs, columns, wanted: 1, sample, bonus }
    }

    /// Takes in a node that is new, or offers other amounts.
    pub fn reshape(&mut self, node: NodeId, nodes: &Nodes) {
        self.columns.reshape(node, nodes);
        let share = 50_usize.saturating_sub(nodes.count() / 125).max(5);
        self.wanted = (nodes.count() * share / 100).max(100);
        self.sample.make_room(self.columns.blocks.len());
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
        self.bonus.clear();
        let is_simple = !self.packs && award.is_none() && request.extras.is_empty();
        let Some(needs) = plain_needs(request, &self.columns).filter(|_| is_simple) else {
            return self.choose_with_care(allowed, request, nodes, award, random);
        };
        dispatch!(self.simd, simd => {
            // The constants let the compiler drop all that the common case does not need.
            let formula = Formula::plain(needs);
            let request = &Request { main: request.main, padding: [0; 2], extras: &[] };
            let mut top = u8x64::splat(simd, 0);
            // Estimates are made on the way, while the processor waits to learn how far the search goes.
            let found = self.sample.take(
                simd,
                (&self.columns, nodes),
                (allowed, request, self.wanted),
                #[inline(always)]
                |word, block, sampled| top = top.max(word.score(formula.rate(simd, block, &block.shares), sampled)),
            );
            if found <= 1 { self.sampled().next() } else { Some(self.best(&formula, top, request, nodes, random)) }
        })
    }

    #[inline(never)]
    fn choose_with_care(
        &mut self,
        allowed: &NodeSet,
        request: &Request,
        nodes: &Nodes,
        award: Option<&mut dyn FnMut(&mut Self)>,
        random: &mut Stream,
    ) -> Option<NodeId> {
        if self.search(allowed, request, nodes, self.wanted) <= 1 {
            return self.sampled().next();
        }
        award.into_iter().for_each(|award| award(self));
        let formula = Formula::new(request, &self.columns, self.packs);
        dispatch!(self.simd, simd => {
            self.bonus.find_most(simd);
            let mut top = u8x64::splat(simd, 0);
            for (position, word) in self.sample.words_mut().iter_mut().enumerate() {
                let (block, unpadded) = (&self.columns.blocks[word.index], self.columns.unpadded_shares(word.index));
                let scores = self.bonus.adjust(formula.rate(simd, block, unpadded), position);
                top = top.max(word.score(scores, mask8x64::from_bitmask(simd, word.bits)));
            }
            Some(self.best(&formula, top, request, nodes, random))
        })
    }

    pub fn all_with_room(&mut self, allowed: &NodeSet, request: &Request, nodes: &Nodes) -> NodeSet {
        self.search(allowed, request, nodes, usize::MAX);
        NodeSet::from_words(self.words().iter().map(|word| (word.index, word.bits)))
    }

    /// Takes a sample and leaves it unscored.
    fn search(&mut self, allowed: &NodeSet, request: &Request, nodes: &Nodes, wanted: usize) -> usize {
        request.extras.iter().for_each(|&(resource, _)| self.columns.follow(resource, nodes));
        dispatch!(self.simd, simd => self.sample.take(simd, (&self.columns, nodes), (allowed, request, wanted), |_, _, _| {}))
    }

    pub fn level(&self) -> Level {
        self.simd
    }

    #[inline]
    pub fn words(&self) -> &[Word] {
        self.sample.words()
    }

    pub fn sampled(&self) -> impl Iterator<Item = NodeId> {
        self.words().iter().flat_map(Word::nodes)
    }

    /// Gives `points` to the sampled nodes that `marked` picks, given each word's position in the sample and its index.
    #[inline(always)]
    pub fn award<S: Simd>(&mut self, simd: S, marked: impl Fn(usize, usize) -> u64, points: u16) {
        self.bonus.award(simd, self.sample.words(), marked, points);
    }
}
