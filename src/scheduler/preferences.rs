//! The scores other than resources: taints, node affinity, spread and Pod affinity.

use fearless_simd::{Simd, dispatch};
use smallvec::SmallVec;

use super::census::Censuses;
use super::filter::Spread;
use super::node_tests::NodeTests;
use super::scan::Scan;
use super::tiers::Tiers;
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
    pub spread: Option<(TestId, SmallVec<Spread, 2>)>,
    /// The Pod's own terms, and others' terms about it.
    pub pod_terms: Vec<(CensusId, i32)>,
}

impl Preferences {
    /// Gives each sampled node its points.
    pub fn award(&self, scan: &mut Scan, tiers: &mut Tiers, tests: &NodeTests, censuses: &Censuses) {
        dispatch!(scan.level(), simd => self.award_with(simd, scan, tiers, tests, censuses));
    }

    #[inline(always)]
    fn award_with<S: Simd>(&self, simd: S, scan: &mut Scan, tiers: &mut Tiers, tests: &NodeTests, censuses: &Censuses) {
        let everywhere = tests.nodes(tests.present);
        tiers.take_sample(scan.words());
        if !self.taints.is_empty() {
            tiers.start(everywhere);
            for &taint in &self.taints {
                tiers.add(tests.nodes(taint), 1.0);
            }
            tiers.award(simd, scan, |raw, _, most| TAINT_WEIGHT * (100 - 100 * raw / most.max(1)));
        }
        if !self.node_terms.is_empty() {
            tiers.start(everywhere);
            for &(term, weight) in &self.node_terms {
                tiers.add(tests.nodes(term), weight.into());
            }
            tiers.award(simd, scan, |raw, _, most| OTHER_WEIGHT * (100 * raw / most.max(1)));
        }
        if let Some((scored, constraints)) = &self.spread {
            let scored = tests.nodes(*scored);
            tiers.start(scored);
            for spread in constraints {
                tiers.add(tests.nodes(censuses.labelled(spread.census)), f64::from(spread.max_skew - 1));
            }
            for &Spread { census, .. } in constraints.iter().rev().filter(|it| !censuses.is_empty(it.census)) {
                let weight = tiers.weight_of(domains_in(tiers, scored, census, tests, censuses));
                tiers.add_counts(censuses, census, weight);
            }
            tiers.award(simd, scan, |raw, least, most| {
                OTHER_WEIGHT * if most == 0 { 100 } else { 100 * (most + least - raw) / most }
            });
        }
        if self.pod_terms.iter().any(|&(census, _)| !censuses.is_empty(census)) {
            tiers.start(everywhere);
            for &(census, weight) in &self.pod_terms {
                tiers.add_counts(censuses, census, weight.into());
            }
            tiers.award(simd, scan, |raw, least, most| {
                OTHER_WEIGHT * (100.0 * ((raw - least) as f64 / (most - least).max(1) as f64)) as i64
            });
        }
    }
}

/// How many domains the scored part of the sample is in. The nodes that lack the label make one.
#[inline(always)]
fn domains_in(tiers: &Tiers, scored: &NodeSet, census: CensusId, tests: &NodeTests, censuses: &Censuses) -> usize {
    if censuses.is_per_node(census) {
        return tiers.sampled_in(scored);
    }
    let mut met = usize::from(tiers.sides(scored, tests.nodes(censuses.labelled(census))).1);
    for members in censuses.domains(census) {
        met += usize::from(tiers.sides(scored, members).0);
    }
    met
}
