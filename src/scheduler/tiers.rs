//! Sampled nodes, split by a raw score.
//!
//! Each preference is a sum of weights over sets of nodes. The sample therefore falls into tiers of equal raw score,
//! of which there are few, and each tier is normalised once.

use std::array::from_fn;

use fearless_simd::Simd;

use super::CensusId;
use super::census::Censuses;
use super::scan::{Scan, Word};
use crate::cluster::{Chunk, NodeSet};

/// More tiers than this are searched for equal scores to merge.
const TIDY_ABOVE: usize = 24;

#[derive(Clone, Debug, Default)]
pub(super) struct Tiers {
    /// The chunks that the sample has nodes in, each after its index.
    sample: Vec<(usize, Chunk)>,
    /// For each word of the sample, its chunk's position among those.
    positions: Vec<usize>,
    raw: Vec<f64>,
    /// For each tier, a chunk for each of the sample's.
    bits: Vec<Chunk>,
    /// By the number of domains, what each Pod in one weighs against a node.
    weights: Vec<f64>,
}

impl Tiers {
    #[inline(always)]
    pub fn take_sample(&mut self, words: &[Word]) {
        self.sample.clear();
        self.positions.clear();
        for &Word { index, bits, .. } in words {
            if self.sample.last().is_none_or(|&(chunk, _)| chunk != index / 8) {
                self.sample.push((index / 8, [0; 8]));
            }
            let position = self.sample.len() - 1;
            let chunk = &mut self.sample[position].1;
            // Written whole, since it is read whole.
            *chunk = from_fn(|word| chunk[word] | if word == index % 8 { bits } else { 0 });
            self.positions.push(position);
        }
    }

    /// Makes one tier of the sampled nodes that are scored.
    #[inline(always)]
    pub fn start(&mut self, scored: &NodeSet) {
        self.raw.clear();
        self.raw.push(0.0);
        self.bits.clear();
        for (index, sampled) in &self.sample {
            self.bits.push(split(sampled, scored.chunk(*index)).0);
        }
    }

    #[inline(always)]
    pub fn sampled_in(&self, nodes: &NodeSet) -> usize {
        let mut count = 0;
        for (index, sampled) in &self.sample {
            count += split(sampled, nodes.chunk(*index)).0.map(u64::count_ones).iter().sum::<u32>();
        }
        count as usize
    }

    /// Whether any sampled node that is scored is among `nodes`, and whether any is not.
    #[inline(always)]
    pub fn sides(&self, scored: &NodeSet, nodes: &NodeSet) -> (bool, bool) {
        let mut sides = (false, false);
        for (index, sampled) in &self.sample {
            let (inside, outside) = split(&split(sampled, scored.chunk(*index)).0, nodes.chunk(*index));
            sides = (sides.0 | has_any(&inside), sides.1 | has_any(&outside));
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
    pub fn add_counts(&mut self, censuses: &Censuses, census: CensusId, weight: f64) {
        for (nodes, count) in censuses.layers(census) {
            self.add(nodes, weight * f64::from(count));
        }
    }

    /// Adds `amount` to the raw score of `nodes`.
    #[inline(always)]
    pub fn add(&mut self, nodes: &NodeSet, amount: f64) {
        let width = self.sample.len();
        for tier in 0..self.raw.len() {
            let (mut has_inside, mut has_outside) = (false, false);
            for (bits, &(index, _)) in self.bits[tier * width..].iter().zip(&self.sample) {
                let (inside, outside) = split(bits, nodes.chunk(index));
                (has_inside, has_outside) = (has_inside | has_any(&inside), has_outside | has_any(&outside));
            }
            if has_inside & has_outside {
                self.raw.push(self.raw[tier] + amount);
                for (position, &(index, _)) in self.sample.iter().enumerate() {
                    let bits = &mut self.bits[tier * width + position];
                    let (inside, outside) = split(bits, nodes.chunk(index));
                    *bits = outside;
                    self.bits.push(inside);
                }
            } else if has_inside {
                self.raw[tier] += amount;
            }
        }
        if self.raw.len() > TIDY_ABOVE {
            self.merge_last(width);
        }
    }

    #[cold]
    fn merge_last(&mut self, width: usize) {
        while let [earlier @ .., last] = self.raw.as_slice()
            && let Some(twin) = earlier.iter().position(|raw| raw == last)
        {
            let (kept, merged) = self.bits.split_at_mut(earlier.len() * width);
            let pairs = kept[twin * width..].as_flattened_mut().iter_mut().zip(merged.as_flattened());
            pairs.for_each(|(bits, more)| *bits |= *more);
            self.bits.truncate(earlier.len() * width);
            self.raw.pop();
        }
    }

    /// Gives each tier the points for its rounded raw score, given the least and the most of all.
    #[inline(always)]
    pub fn award<S: Simd>(&self, simd: S, scan: &mut Scan, points: impl Fn(i64, i64, i64) -> i64) {
        let rounded = || self.raw.iter().map(|raw| (raw + 0.5_f64.copysign(*raw)) as i64);
        let (least, most) = rounded().fold((i64::MAX, i64::MIN), |(least, most), raw| (least.min(raw), most.max(raw)));
        for (tier, raw) in rounded().enumerate() {
            let bits = &self.bits[tier * self.sample.len()..];
            scan.award(
                simd,
                |position, index| bits[self.positions[position]][index % 8],
                points(raw, least, most) as u16,
            );
        }
    }
}

/// The part of `bits` that is among `nodes`, and the rest.
#[inline(always)]
fn split(bits: &Chunk, nodes: &Chunk) -> (Chunk, Chunk) {
    (from_fn(|word| bits[word] & nodes[word]), from_fn(|word| bits[word] & !nodes[word]))
}

#[inline(always)]
fn has_any(bits: &Chunk) -> bool {
    bits.iter().fold(0, |any, word| any | word) != 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::bits_of;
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
            tiers.start(&scored);
            layers.iter().for_each(|(nodes, amount)| tiers.add(nodes, *amount));
            assert_eq!(tiers.sampled_in(&scored), sampled.iter().filter(|&node| scored.contains(node)).count());
            for (word, position) in sample.iter().zip(&tiers.positions) {
                for node in bits_of(word.index, word.bits) {
                    let holds = |tier: &usize| {
                        bits_of(word.index, tiers.bits[tier * tiers.sample.len() + position][word.index % 8])
                            .any(|other| other == node)
                    };
                    let found: Vec<f64> = (0..tiers.raw.len()).filter(holds).map(|tier| tiers.raw[tier]).collect();
                    let sum = layers.iter().filter(|layer| layer.0.contains(node)).map(|layer| layer.1).sum::<f64>();
                    assert_eq!(found, Vec::from_iter(scored.contains(node).then_some(sum)), "{words} words");
                }
            }
        }
    }
}
