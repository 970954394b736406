//! Sampled nodes, split by their scores.
//!
//! Each preference is a sum of weights over sets of nodes. The sample therefore falls into tiers of equal raw score,
//! of which there are few, and each tier is normalised once.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::CensusId;
use super::census::Censuses;
use super::scan::{Handicaps, Word};
use crate::cluster::{Chunk, NodeSet};

/// More tiers than this are searched for equal scores to merge.
const TIDY_ABOVE: usize = 24;

/// Nodes of one chunk that no preference has told apart so far.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(32))]
struct Tier {
    nodes: Chunk,
    chunk: usize,
    /// The raw score for the preference at hand; NaN if that does not score them.
    raw: f64,
    /// The points from the preferences before it.
    points: i64,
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
    fn is_scored(&self) -> bool {
        !self.raw.is_nan()
    }

    #[inline(always)]
    fn rounded(&self) -> i64 {
        (self.raw + 0.5_f64.copysign(self.raw)) as i64
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.chunk, self.raw.to_bits(), self.points) == (other.chunk, other.raw.to_bits(), other.points)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tiers {
    all: Vec<Tier>,
    /// By the number of domains, what each Pod in one weighs against a node.
    weights: Vec<f64>,
}

impl Tiers {
    #[inline(always)]
    pub fn take_sample(&mut self, words: &[Word]) {
        self.all.clear();
        for words in words.chunk_by(|one, other| one.index / 8 == other.index / 8) {
            let mut nodes = [0; 8];
            for &Word { index, bits, .. } in words {
                // Written whole, since it is read whole.
                nodes = from_fn(|word| nodes[word] | if word == index % 8 { bits } else { 0 });
            }
            self.all.push(Tier { nodes, chunk: words[0].index / 8, raw: 0.0, points: 0 });
        }
    }

    /// Begins a preference, which gives points only to the nodes that are `scored`.
    #[inline(always)]
    pub fn start<S: Simd>(&mut self, simd: S, scored: &NodeSet) {
        self.all.iter_mut().for_each(|tier| tier.raw = f64::NAN);
        self.rescore(simd, scored, |_| 0.0);
    }

    #[inline(always)]
    pub fn count_scored(&self) -> usize {
        let mut count = 0;
        for tier in self.all.iter().filter(|tier| tier.is_scored()) {
            count += tier.nodes.map(u64::count_ones).iter().sum::<u32>();
        }
        count as usize
    }

    /// Whether any node that is scored is among `nodes`, and whether any is not.
    #[inline(always)]
    pub fn sides<S: Simd>(&self, simd: S, nodes: &NodeSet) -> (bool, bool) {
        let mut sides = (false, false);
        for tier in self.all.iter().filter(|tier| tier.is_scored()) {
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
        self.rescore(simd, nodes, |raw| raw + amount);
    }

    #[inline(always)]
    fn rescore<S: Simd>(&mut self, simd: S, nodes: &NodeSet, change: impl Fn(f64) -> f64) {
        for index in 0..self.all.len() {
            let tier = &mut self.all[index];
            let (inside, outside) = tier.split(simd, nodes);
            if !has_any(outside) {
                tier.raw = change(tier.raw);
            } else if has_any(inside) {
                outside.store_array(&mut tier.nodes);
                let part = Tier { nodes: inside.into(), raw: change(tier.raw), ..*tier };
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
            && let Some(twin) = earlier.iter_mut().find(|tier| tier.is_like(last))
        {
            twin.nodes = from_fn(|word| twin.nodes[word] | last.nodes[word]);
            self.all.pop();
        }
    }

    /// Ends a preference: gives each tier the points for its rounded raw score, given the least and the most of all.
    #[inline(always)]
    pub fn award(&mut self, points: impl Fn(i64, i64, i64) -> i64) {
        let raws = self.all.iter().filter(|tier| tier.is_scored()).map(Tier::rounded);
        let (least, most) = raws.fold((i64::MAX, i64::MIN), |(least, most), raw| (least.min(raw), most.max(raw)));
        for tier in self.all.iter_mut().filter(|tier| tier.is_scored()) {
            tier.points += points(tier.rounded(), least, most);
        }
    }

    /// Sets each node back by as many points as it has fewer than the best liked.
    #[inline(always)]
    pub fn handicap<S: Simd>(&self, simd: S, handicaps: &mut Handicaps) {
        let most = self.all.iter().fold(0, |most, tier| tier.points.max(most));
        for tier in self.all.iter().filter(|tier| tier.points < most) {
            handicaps.set(simd, tier.chunk, &tier.nodes, most - tier.points);
        }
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
    fn each_sampled_node_is_in_the_one_tier_of_its_points() {
        let random = &mut Stream::new(1, &["tiers"]);
        for words in [1, 7, 8, 9, 30] {
            let mut some_nodes = |words| {
                let mut half = || u64::from(random.below(u32::MAX));
                NodeSet::from_words((0..words).map(|index| (index, half() << 32 | half())))
            };
            let sampled = some_nodes(words);
            let preferences = [7, 3].map(|layers| {
                let layers = (0..layers).map(|layer| (some_nodes(words - layer % 2), layer as i64 % 3));
                (layers.collect::<Vec<_>>(), some_nodes(words))
            });
            // The sample starts in the middle of a word, and comes round to it.
            let word = |index: usize, part: u64| Word::new(index, sampled.word(index) & part);
            let middle = (words / 2 + 1..words).chain(0..words / 2).map(|index| word(index, u64::MAX));
            let sample: Vec<_> =
                [word(words / 2, !0xff)].into_iter().chain(middle).chain([word(words / 2, 0xff)]).collect();

            let mut tiers = Tiers::default();
            let mut expected: Vec<_> = sampled.iter().map(|node| (node, 0)).collect();
            tiers.take_sample(&sample);
            for (layers, scored) in &preferences {
                dispatch!(Level::new(), simd => {
                    tiers.start(simd, scored);
                    layers.iter().for_each(|(nodes, amount)| tiers.add(simd, nodes, *amount as f64));
                });
                tiers.award(|raw, least, most| 100 * (raw - least) + most);

                let sum = |node| layers.iter().filter(|layer| layer.0.contains(node)).map(|layer| layer.1).sum::<i64>();
                let sums: Vec<_> = sampled.iter().filter(|&node| scored.contains(node)).map(sum).collect();
                assert_eq!(tiers.count_scored(), sums.len());
                let (least, most) = (sums.iter().min().unwrap(), sums.iter().max().unwrap());
                for (node, points) in expected.iter_mut().filter(|(node, _)| scored.contains(*node)) {
                    *points += 100 * (sum(*node) - least) + most;
                }
            }
            for (node, points) in expected {
                let (chunk, word, bit) = (node.index() / 512, node.index() / 64 % 8, node.index() % 64);
                let found = tiers.all.iter().filter(|tier| tier.chunk == chunk && tier.nodes[word] >> bit & 1 == 1);
                assert_eq!(found.map(|tier| tier.points).collect::<Vec<_>>(), [points], "{words} words");
            }
        }
    }
}
