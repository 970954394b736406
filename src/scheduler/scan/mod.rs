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
use fearless_simd::{Level, dispatch, u8x64};

use crate::cluster::{NodeId, NodeSet, Nodes, Request};
use crate::random::Stream;
pub(super) use bonus::Bonus;
use columns::Columns;
use estimate::{Formula, plain_needs};
use sample::Sample;
pub(super) use sample::Word;

/// Gives the sampled nodes their points for a Pod's preferences.
pub(super) type Prefer<'a> = &'a mut dyn FnMut((Level, &[Word]), &mut Bonus);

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
        self.bonus.make_room(self.columns.blocks.len());
        self.refresh(node, nodes);
    }

    #[inline(always)]
    pub fn prefetch(&self, node: NodeId) {
        self.columns.units.prefetch(node, 1);
    }

    /// Takes in a change to a node's Pods.
    #[inline(always)]
    pub fn refresh(&mut self, node: NodeId, nodes: &Nodes) {
        self.sample.note_ranks(node, self.columns.refresh(node, nodes));
    }

    /// Samples allowed nodes that have room, as many as the scheduler would, going on from the last search. Picks one
    /// of those with the highest score, each as likely as the others.
    #[inline(always)]
    pub fn choose(
        &mut self,
        allowed: &NodeSet,
        request: &Request,
        nodes: &Nodes,
        prefer: Option<Prefer>,
        random: &mut Stream,
    ) -> Option<NodeId> {
        let is_simple = !self.packs && request.extras.is_empty();
        let Some(needs) = plain_needs(request, &self.columns).filter(|_| is_simple) else {
            return self.choose_with_care(allowed, request, nodes, prefer, random);
        };
        dispatch!(self.simd, simd => {
            // The constants let the compiler drop all that the common case does not need.
            let request = &Request { main: request.main, padding: [0; 2], extras: &[] };
            self.choose_by(simd, &Formula::plain(needs), (allowed, request, nodes), prefer, random)
        })
    }

    #[inline(never)]
    fn choose_with_care(
        &mut self,
        allowed: &NodeSet,
        request: &Request,
        nodes: &Nodes,
        prefer: Option<Prefer>,
        random: &mut Stream,
    ) -> Option<NodeId> {
        self.columns.follow(request, nodes);
        let formula = Formula::new(request, &self.columns, self.packs);
        dispatch!(self.simd, simd => self.choose_by(simd, &formula, (allowed, request, nodes), prefer, random))
    }

    #[inline(always)]
    fn choose_by<S: Simd>(
        &mut self,
        simd: S,
        formula: &Formula,
        (allowed, request, nodes): (&NodeSet, &Request, &Nodes),
        prefer: Option<Prefer>,
        random: &mut Stream,
    ) -> Option<NodeId> {
        let (columns, mut top) = (&self.columns, u8x64::splat(simd, 0));
        // Estimates are made on the way, while the processor waits to learn how far the search goes.
        let found = self.sample.take(
            simd,
            (columns, nodes),
            (allowed, request, self.wanted),
            #[inline(always)]
            |word, block, sampled| {
                top = top.max(word.score(formula.rate(simd, block, columns.unpadded(word.index)), sampled))
            },
        );
        if found <= 1 {
            return self.sampled().next();
        }
        self.bonus.most = 0;
        let top = match prefer {
            Some(prefer) => self.prefer(prefer),
            None => top.reduce_max(),
        };
        Some(self.best(simd, formula, top, request, nodes, random))
    }

    /// Lowers the scores of the nodes that are liked less, and gives the highest that is left.
    #[inline(never)]
    fn prefer(&mut self, prefer: Prefer) -> u8 {
        self.bonus.clear(self.sample.words());
        prefer((self.simd, self.sample.words()), &mut self.bonus);
        dispatch!(self.simd, simd => {
            let mut top = u8x64::splat(simd, 0);
            for word in self.sample.words_mut() {
                top = top.max(self.bonus.lower(simd, word));
            }
            top.reduce_max()
        })
    }

    pub fn all_with_room(&mut self, allowed: &NodeSet, request: &Request, nodes: &Nodes) -> NodeSet {
        self.columns.follow(request, nodes);
        let search = (allowed, request, usize::MAX);
        dispatch!(self.simd, simd => self.sample.take(simd, (&self.columns, nodes), search, |_, _, _| {}));
        NodeSet::from_words(self.sample.words().iter().map(|word| (word.index, word.bits)))
    }

    fn sampled(&self) -> impl Iterator<Item = NodeId> {
        self.sample.words().iter().flat_map(Word::nodes)
    }
}
