//! The filters, in the scheduler's order, each applied to a whole set of nodes.

use super::{Among, CensusId, FiltersId, Scheduler, TestId};
use crate::cluster::{Extras, NodeId, NodeSet, ProfileId};

/// What a profile requires of a node, apart from cpu and memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Filters {
    pub named: TestId,
    pub uncordoned: TestId,
    pub tolerated: TestId,
    pub selected: TestId,
    /// Reachable, and all of the above.
    pub fixed: TestId,
    pub extras: Extras,
    pub ports: Vec<CensusId>,
    pub spread: Vec<Spread>,
    /// For each required term, the Pods that match all of them.
    pub affinity: Vec<CensusId>,
    pub attracts_itself: bool,
    pub anti_affinity: Vec<CensusId>,
    pub repelled_by: Vec<CensusId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Spread {
    pub census: CensusId,
    /// The nodes whose domains count.
    pub eligible: TestId,
    pub max_skew: u32,
    pub min_domains: u32,
    pub matches_itself: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct VolumeTests {
    pub bound: TestId,
    pub unbound: TestId,
}

/// What one Pod requires of a node, apart from cpu and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wish {
    pub(super) filters: FiltersId,
    pub(super) volumes: Option<VolumeTests>,
    pub(super) target: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Named,
    Cordon,
    Reachable,
    Taints,
    Selector,
    Ports,
    /// Left to the caller, which knows the Pod's amounts.
    Resources,
    BoundVolumes,
    UnboundVolumes,
    SpreadLabel,
    Spread,
    Affinity,
    AntiAffinity,
    OthersAntiAffinity,
}

impl Filters {
    /// The censuses in which any Pod rules a domain out.
    pub fn rivals(&self) -> impl Iterator<Item = CensusId> {
        self.ports.iter().chain(&self.anti_affinity).chain(&self.repelled_by).copied()
    }

    /// The censuses in which both more Pods and fewer can open a domain.
    pub fn companions(&self) -> impl Iterator<Item = CensusId> {
        self.spread.iter().map(|spread| spread.census).chain(self.affinity.iter().copied())
    }

    #[inline]
    pub fn depends_on_pods(&self) -> bool {
        self.ports.len() | self.spread.len() | self.affinity.len() | self.anti_affinity.len() | self.repelled_by.len()
            != 0
    }
}

impl Wish {
    /// Whether [`Filters::fixed`] is all that there is to it.
    #[inline]
    pub(super) fn is_fixed(self, filters: &Filters) -> bool {
        self.volumes.is_none() && self.target.is_none() && !filters.depends_on_pods()
    }
}

impl Scheduler {
    /// Whether a node that is not there would pass every filter but resources, if it came.
    pub fn would_allow(&self, wish: Wish, node: NodeId) -> bool {
        let (mut nodes, mut is_allowed) = (NodeSet::default(), true);
        nodes.set(node, true);
        self.narrow(wish, &mut nodes, |stage, nodes| {
            is_allowed &= stage == Stage::Reachable || nodes.contains(node);
            nodes.set(node, true);
        });
        is_allowed
    }

    /// Whether two Pods of a profile, with this wish, keep each other off a node.
    pub fn is_solitary(&self, wish: Wish, profile: ProfileId) -> bool {
        self.filters[wish.filters].rivals().any(|rival| self.groups.censuses_of(profile).any(|own| own == rival))
    }

    /// Leaves in `self.allowed` the nodes that pass every filter but resources.
    pub(super) fn narrow_among(&mut self, wish: Wish, among: Among) {
        let mut nodes = std::mem::take(&mut self.allowed);
        let filters = &self.filters[wish.filters];
        nodes.clone_from(self.tests.nodes(filters.fixed));
        match among {
            Among::All => {}
            Among::Freed => nodes.keep(self.queues.freed()),
            Among::Only(node) => nodes.keep_only(node),
            Among::Except(node) => nodes.set(node, false),
        }
        if !wish.is_fixed(filters) {
            self.narrow(wish, &mut nodes, |_, _| {});
        }
        self.allowed = nodes;
    }

    /// Takes out of `nodes` those that fail each filter in turn, and calls `after` with what is left.
    pub(super) fn narrow(&self, wish: Wish, nodes: &mut NodeSet, mut after: impl FnMut(Stage, &mut NodeSet)) {
        let (filters, censuses) = (&self.filters[wish.filters], &self.censuses);
        let passing = |test| self.tests.nodes(test);
        let avoid = |rivals: &[CensusId], nodes: &mut NodeSet| {
            rivals.iter().for_each(|&census| censuses.remove_above(census, 0, nodes))
        };

        wish.target.into_iter().for_each(|target| nodes.keep_only(target));
        let fixed = [
            (Stage::Named, filters.named),
            (Stage::Cordon, filters.uncordoned),
            (Stage::Reachable, self.tests.reachable),
            (Stage::Taints, filters.tolerated),
            (Stage::Selector, filters.selected),
        ];
        for (stage, test) in fixed {
            nodes.keep(passing(test));
            after(stage, nodes);
        }
        avoid(&filters.ports, nodes);
        after(Stage::Ports, nodes);
        after(Stage::Resources, nodes);
        if let Some(VolumeTests { bound, unbound }) = wish.volumes {
            for (stage, test) in [(Stage::BoundVolumes, bound), (Stage::UnboundVolumes, unbound)] {
                nodes.keep(passing(test));
                after(stage, nodes);
            }
        }
        for spread in &filters.spread {
            nodes.keep(passing(censuses.labelled(spread.census)));
            after(Stage::SpreadLabel, nodes);
            let (domains, emptiest) = censuses.emptiest(spread.census, passing(spread.eligible));
            let emptiest = if domains < spread.min_domains as usize { 0 } else { emptiest };
            censuses.remove_above(
                spread.census,
                emptiest.saturating_add(spread.max_skew - u32::from(spread.matches_itself)),
                nodes,
            );
            after(Stage::Spread, nodes);
        }
        let is_first_of_its_kind =
            filters.attracts_itself && filters.affinity.iter().all(|&census| censuses.is_empty(census));
        for &census in &filters.affinity {
            nodes.keep(passing(censuses.labelled(census)));
            if !is_first_of_its_kind {
                let mut lonely = nodes.clone();
                avoid(&[census], &mut lonely);
                nodes.remove_all(&lonely);
            }
        }
        after(Stage::Affinity, nodes);
        avoid(&filters.anti_affinity, nodes);
        after(Stage::AntiAffinity, nodes);
        avoid(&filters.repelled_by, nodes);
        after(Stage::OthersAntiAffinity, nodes);
    }
}
