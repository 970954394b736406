//! The scores other than resources: taints, node affinity, spread and Pod affinity.
//!
//! Each is a sum of weights over sets of nodes. The sample is therefore split into tiers of equal raw score,
//! of which there are few, and each tier is normalised once.

use super::census::Censuses;
use super::filter::Spread;
use super::node_tests::NodeTests;
use super::scan::{Scan, Word};
use super::{CensusId, TestId};
use crate::cluster::NodeSet;

const TAINT_WEIGHT: i64 = 3;
const OTHER_WEIGHT: i64 = 2;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Preferences {
    /// The PreferNoSchedule taints that the Pod does not tolerate.
    pub taints: Vec<TestId>,
    pub node_terms: Vec<(TestId, u8)>,
    /// The nodes that are scored for spread, and the soft constraints.
    pub spread: Option<(TestId, Vec<Spread>)>,
    /// The Pod's own terms, and others' terms about it.
    pub pod_terms: Vec<(CensusId, i32)>,
}

impl Preferences {
    /// Gives each sampled node its points.
    pub fn award(&self, scan: &mut Scan, tiers: &mut Tiers, tests: &NodeTests, censuses: &Censuses) {
        let everywhere = tests.nodes(tests.present);
        if !self.taints.is_empty() {
            tiers.start(scan.words(), everywhere);
            self.taints.iter().for_each(|&taint| tiers.add(scan.words(), tests.nodes(taint), 1.0));
            tiers.award(scan, |raw, _, most| TAINT_WEIGHT * (100 - 100 * raw / most.max(1)));
        }
        if !self.node_terms.is_empty() {
            tiers.start(scan.words(), everywhere);
            self.node_terms
                .iter()
                .for_each(|&(term, weight)| tiers.add(scan.words(), tests.nodes(term), weight.into()));
            tiers.award(scan, |raw, _, most| OTHER_WEIGHT * (100 * raw / most.max(1)));
        }
        if let Some((scored, constraints)) = &self.spread {
            let scored = tests.nodes(*scored);
            tiers.start(scan.words(), scored);
            for Spread { census, max_skew, .. } in constraints {
                let labelled = tests.nodes(censuses.labelled(*census));
                let weight = libm::log(domains_in(scan.words(), scored, labelled, *census, censuses) as f64 + 2.0);
                tiers.add(scan.words(), labelled, f64::from(max_skew - 1));
                censuses
                    .layers(*census)
                    .for_each(|(nodes, count)| tiers.add(scan.words(), nodes, weight * f64::from(count)));
            }
            tiers.award(scan, |raw, least, most| {
                OTHER_WEIGHT * if most == 0 { 100 } else { 100 * (most + least - raw) / most }
            });
        }
        if self.pod_terms.iter().any(|&(census, _)| !censuses.is_empty(census)) {
            tiers.start(scan.words(), everywhere);
            for &(census, weight) in &self.pod_terms {
                censuses
                    .layers(census)
                    .for_each(|(nodes, count)| tiers.add(scan.words(), nodes, f64::from(weight) * f64::from(count)));
            }
            tiers.award(scan, |raw, least, most| {
                OTHER_WEIGHT * (100.0 * ((raw - least) as f64 / (most - least).max(1) as f64)) as i64
            });
        }
    }
}

/// How many domains the scored part of the sample is in. The nodes that lack the label make one.
fn domains_in(sample: &[Word], scored: &NodeSet, labelled: &NodeSet, census: CensusId, censuses: &Censuses) -> usize {
    let words = || sample.iter().map(|word| (word.index, word.bits & scored.word(word.index)));
    if censuses.is_per_node(census) {
        return words().map(|(_, bits)| bits.count_ones() as usize).sum();
    }
    let met = censuses.domains(census).filter(|members| words().any(|(index, bits)| bits & members.word(index) != 0));
    met.count() + usize::from(words().any(|(index, bits)| bits & !labelled.word(index) != 0))
}

/// Sampled nodes, split by their raw score.
#[derive(Clone, Debug, Default)]
pub(super) struct Tiers {
    raw: Vec<f64>,
    /// For each tier, a word for each word of the sample.
    bits: Vec<u64>,
    /// The set that is being added, along the sample.
    layer: Vec<u64>,
}

impl Tiers {
    /// More tiers than this are searched for equal scores to merge.
    const TIDY_ABOVE: usize = 24;

    fn start(&mut self, sample: &[Word], scored: &NodeSet) {
        self.raw.clear();
        self.raw.push(0.0);
        self.bits.clear();
        self.bits.extend(sample.iter().map(|word| word.bits & scored.word(word.index)));
    }

    /// Adds `amount` to the raw score of `nodes`.
    fn add(&mut self, sample: &[Word], nodes: &NodeSet, amount: f64) {
        let width = sample.len();
        self.layer.clear();
        self.layer.extend(sample.iter().map(|word| nodes.word(word.index)));
        for tier in 0..self.raw.len() {
            let range = tier * width..(tier + 1) * width;
            let pairs = self.bits[range.clone()].iter().zip(&self.layer);
            match pairs
                .fold((0, 0), |(inside, outside), (bits, layer)| (inside | bits & layer, outside | bits & !layer))
            {
                (0, _) => {}
                (_, 0) => self.raw[tier] += amount,
                _ => {
                    self.raw.push(self.raw[tier] + amount);
                    self.bits.extend_from_within(range.clone());
                    let (old, new) = self.bits.split_at_mut((self.raw.len() - 1) * width);
                    for ((outside, inside), layer) in old[range].iter_mut().zip(new).zip(&self.layer) {
                        (*outside, *inside) = (*outside & !layer, *inside & layer);
                    }
                }
            }
        }
        if self.raw.len() > Self::TIDY_ABOVE {
            self.merge_last(width);
        }
    }

    fn merge_last(&mut self, width: usize) {
        while let [earlier @ .., last] = self.raw.as_slice()
            && let Some(twin) = earlier.iter().position(|raw| raw == last)
        {
            let (kept, merged) = self.bits.split_at_mut(earlier.len() * width);
            kept[twin * width..].iter_mut().zip(merged).for_each(|(bits, more)| *bits |= *more);
            self.bits.truncate(earlier.len() * width);
            self.raw.pop();
        }
    }

    /// Gives each tier the points for its rounded raw score, given the least and the most of all.
    fn award(&mut self, scan: &mut Scan, points: impl Fn(i64, i64, i64) -> i64) {
        let rounded = || self.raw.iter().map(|raw| (raw + 0.5_f64.copysign(*raw)) as i64);
        let (least, most) = rounded().fold((i64::MAX, i64::MIN), |(least, most), raw| (least.min(raw), most.max(raw)));
        for (raw, bits) in rounded().zip(self.bits.chunks(scan.words().len())) {
            scan.award(bits, points(raw, least, most) as i16);
        }
    }
}
