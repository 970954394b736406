//! Sampled nodes, split by a raw score.
//!
//! Each preference is a sum of weights over sets of nodes. The sample therefore falls into tiers of equal raw score,
//! of which there are few, and each tier is normalised once.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::CensusId;
use super::census::Censuses;
use super::scan::{Bonus, Word};
use crate::cluster::{Chunk, NodeSet};

/// More tiers than this are searched for equal scores to merge.
const TIDY_ABOVE: usize = 24;

/// Nodes of one chunk that have the same raw score.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(32))]
struct Tier {
    nodes: Chunk,
    chunk: usize,
    raw: f64,
}

impl Tier {
    /// Its nodes that are among `others`, and the rest.
    #[inline(always)]
    fn split<S: Simd>(&self, simd: S, others: &NodeSet) -> (u64x8<S>, u64x8<S>) {
        let nodes = u64x8::load_array_ref(simd, &self.nodes);
        let inside = nodes & u64x8::load_array_ref(simd, others.chunk(self.chunk));
        (inside, nodes ^ inside)
    }

    #[inline(always)]
    fn rounded(&self) -> i64 {
        (self.raw + 0.5_f64.copysign(self.raw)) as i64
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tiers {
    /// The whole sample, and the part of it that the preference at hand scores.
    sample: Vec<Tier>,
    all: Vec<Tier>,
    /// By the number of domains, what each Pod in one weighs against a node.
    weights: Vec<f64>,
}

impl Tiers {
    #[inline(always)]
    pub fn take_sample(&mut self, words: &[Word]) {
        self.sample.clear();
        for words in words.chunk_by(|one, other| one.index / 8 == other.index / 8) {
            let mut nodes = [0; 8];
            for &Word { index, bits, .. } in words {
                // Written whole, since it is read whole.
                nodes = from_fn(|word| nodes[word] | if word == index % 8 { bits } else { 0 });
            }
            self.sample.push(Tier { nodes, chunk: words[0].index / 8, raw: 0.0 });
        }
    }

    /// Begins a preference, which gives points only to the nodes that are `scored`.
    #[inline(always)]
    pub fn start<S: Simd>(&mut self, simd: S, scored: &NodeSet) {
        self.all.clear();
        for tier in &self.sample {
            let (inside, _) = tier.split(simd, scored);
            if has_any(inside) {
                self.all.push(Tier { nodes: inside.into(), ..*tier });
            }
        }
    }

    #[inline(always)]
    pub fn count_scored(&self) -> usize {
        let mut count = 0;
        for tier in &self.all {
            count += tier.nodes.map(u64::count_ones).iter().sum::<u32>();
        }
        count as usize
    }

    /// Whether any node that is scored is among `nodes`, and whether any is not.
    #[inline(always)]
    pub fn sides<S: Simd>(&self, simd: S, nodes: &NodeSet) -> (bool, bool) {
        let mut sides = (false, false);
        for tier in &self.all {
            let (inside, outside) = tier.split(simd, nodes);
            sides = (sides.0 | has_any(inside), sides.1 | has_any(outside));
        }
        sides
    }

    #[inline(always)]
    pub fn weight_of(&mut self, domains: usize) -> f64 {
        while self.weights.len() <= domains {
            self.weights.push(libm::log(self.weights.len() as f64 + 2.0));
        }
        self.weights[domains]
    }

    /// Adds `weight` to each node's raw score for every Pod in its domain.
    #[inline(always)]
    pub fn add_counts<S: Simd>(&mut self, simd: S, censuses: &Censuses, census: CensusId, weight: f64) {
        for (nodes, count) in censuses.layers(census) {
            self.add(simd, nodes, weight * f64::from(count));
        }
    }

    /// Adds `amount` to the raw score of `nodes`.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, nodes: &NodeSet, amount: f64) {
        for index in 0..self.all.len() {
            let tier = &mut self.all[index];
            let (inside, outside) = tier.split(simd, nodes);
            if !has_any(outside) {
                tier.raw += amount;
            } else if has_any(inside) {
                outside.store_array(&mut tier.nodes);
                let part = Tier { nodes: inside.into(), raw: tier.raw + amount, ..*tier };
                self.all.push(part);
            }
        }
        if self.all.len() > TIDY_ABOVE {
            self.merge_last();
        }
    }

    #[cold]
    fn merge_last(&mut self) {
        while let [earlier @ .., last] = self.all.as_mut_slice()
            && let Some(twin) = earlier.iter_mut().find(|tier| (tier.chunk, tier.raw) == (last.chunk, last.raw))
        {
            twin.nodes = from_fn(|word| twin.nodes[word] | last.nodes[word]);
            self.all.pop();
        }
    }

    /// Ends a preference. Each tier gets `weight` times the mark out of 100 for its rounded raw score, given the least
    /// and the most of all.
    #[inline(always)]
    pub fn award<S: Simd>(
        &self,
        simd: S,
        sample: &[Word],
        bonus: &mut Bonus,
        weight: u16,
        mark: impl Fn(i64, i64, i64) -> i64,
    ) {
        let raws = self.all.iter().map(Tier::rounded);
        let (least, most) = raws.fold((i64::MAX, i64::MIN), |(least, most), raw| (least.min(raw), most.max(raw)));
        for tier in &self.all {
            bonus.mark(simd, tier.chunk, &tier.nodes, mark(tier.rounded(), least, most) as u8);
        }
        bonus.count_marks(simd, sample, weight);
    }
}

#[inline(always)]
fn has_any<S: Simd>(nodes: u64x8<S>) -> bool {
    let (low, high) = nodes.split();
    !(low | high).simd_eq(0).all_true()
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::cluster::Id;
    use crate::random::Stream;

    #[test]
    fn each_sampled_node_is_in_the_one_tier_of_its_sum() {
        let random = &mut Stream::new(1, &["tiers"]);
        for words in [1, 7, 8, 9, 30] {
            let mut some_nodes = |words| {
                let mut half = || u64::from(random.below(u32::MAX));
                NodeSet::from_words((0..words).map(|index| (index, half() << 32 | half())))
            };
            let (sampled, scored) = (some_nodes(words), some_nodes(words));
            let layers: Vec<_> = (0..7).map(|layer| (some_nodes(words - layer % 2), (layer % 3) as f64)).collect();
            // The sample starts in the middle of a word, and comes round to it.
            let word = |index: usize, part: u64| Word::new(index, sampled.word(index) & part);
            let middle = (words / 2 + 1..words).chain(0..words / 2).map(|index| word(index, u64::MAX));
            let sample: Vec<_> =
                [word(words / 2, !0xff)].into_iter().chain(middle).chain([word(words / 2, 0xff)]).collect();

            let mut tiers = Tiers::default();
            tiers.take_sample(&sample);
            dispatch!(Level::new(), simd => {
                tiers.start(simd, &scored);
                layers.iter().for_each(|(nodes, amount)| tiers.add(simd, nodes, *amount));
            });
            assert_eq!(tiers.count_scored(), sampled.iter().filter(|&node| scored.contains(node)).count());
            for node in sampled.iter() {
                let (chunk, word, bit) = (node.index() / 512, node.index() / 64 % 8, node.index() % 64);
                let holders = tiers.all.iter().filter(|tier| tier.chunk == chunk && tier.nodes[word] >> bit & 1 == 1);
                let sum = layers.iter().filter(|layer| layer.0.contains(node)).map(|layer| layer.1).sum::<f64>();
                let expected = Vec::from_iter(scored.contains(node).then_some(sum));
                assert_eq!(holders.map(|tier| tier.raw).collect::<Vec<_>>(), expected, "{words} words");
            }
        }
    }
}
