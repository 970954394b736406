//! The scores other than resources: taints, node affinity, spread and Pod affinity.

use fearless_simd::{Level, Simd, dispatch};
use smallvec::SmallVec;

use super::census::Censuses;
use super::filter::Spread;
use super::node_tests::NodeTests;
use super::scan::{Bonus, Word};
use super::tiers::Tiers;
use super::{CensusId, TestId};

const TAINT_WEIGHT: u16 = 3;
const OTHER_WEIGHT: u16 = 2;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Preferences {
    /// The PreferNoSchedule taints that the Pod does not tolerate.
    pub taints: Vec<TestId>,
    pub node_terms: Vec<(TestId, u8)>,
    /// The nodes that are scored for spread, and the soft constraints.
    pub spread: Option<(TestId, SmallVec<Spread, 2>)>,
    /// The Pod's own terms, and others' terms about it.
    pub pod_terms: Vec<(CensusId, i32)>,
}

impl Preferences {
    /// Gives each sampled node its points.
    pub fn award(
        &self,
        (level, sample): (Level, &[Word]),
        bonus: &mut Bonus,
        tiers: &mut Tiers,
        tests: &NodeTests,
        censuses: &Censuses,
    ) {
        dispatch!(level, simd => self.award_with(simd, sample, bonus, tiers, tests, censuses));
    }

    #[inline(always)]
    fn award_with<S: Simd>(
        &self,
        simd: S,
        sample: &[Word],
        bonus: &mut Bonus,
        tiers: &mut Tiers,
        tests: &NodeTests,
        censuses: &Censuses,
    ) {
        let everywhere = tests.nodes(tests.present);
        tiers.take_sample(sample);
        if !self.taints.is_empty() {
            tiers.start(simd, everywhere);
            for &taint in &self.taints {
                tiers.add(simd, tests.nodes(taint), 1.0);
            }
            tiers.award(simd, sample, bonus, TAINT_WEIGHT, |raw, _, most| 100 - 100 * raw / most.max(1));
        }
        if !self.node_terms.is_empty() {
            tiers.start(simd, everywhere);
            for &(term, weight) in &self.node_terms {
                tiers.add(simd, tests.nodes(term), weight.into());
            }
            tiers.award(simd, sample, bonus, OTHER_WEIGHT, |raw, _, most| 100 * raw / most.max(1));
        }
        if let Some((scored, constraints)) = &self.spread {
            tiers.start(simd, tests.nodes(*scored));
            for spread in constraints {
                tiers.add(simd, tests.nodes(censuses.labelled(spread.census)), f64::from(spread.max_skew - 1));
            }
            for &Spread { census, .. } in constraints.iter().rev().filter(|it| !censuses.is_empty(it.census)) {
                let weight = tiers.weight_of(domains_in(simd, tiers, census, tests, censuses));
                tiers.add_counts(simd, censuses, census, weight);
            }
            tiers.award(simd, sample, bonus, OTHER_WEIGHT, |raw, least, most| {
                if most == 0 { 100 } else { 100 * (most + least - raw) / most }
            });
        }
        if self.pod_terms.iter().any(|&(census, _)| !censuses.is_empty(census)) {
            tiers.start(simd, everywhere);
            for &(census, weight) in &self.pod_terms {
                tiers.add_counts(simd, censuses, census, weight.into());
            }
            tiers.award(simd, sample, bonus, OTHER_WEIGHT, |raw, least, most| {
                (100.0 * ((raw - least) as f64 / (most - least).max(1) as f64)) as i64
            });
        }
    }
}

/// How many domains the scored part of the sample is in. The nodes that lack the label make one.
#[inline(always)]
fn domains_in<S: Simd>(simd: S, tiers: &Tiers, census: CensusId, tests: &NodeTests, censuses: &Censuses) -> usize {
    if censuses.is_per_node(census) {
        return tiers.count_scored();
    }
    let mut met = usize::from(tiers.sides(simd, tests.nodes(censuses.labelled(census))).1);
    for members in censuses.domains(census) {
        met += usize::from(tiers.sides(simd, members).0);
    }
    met
}
