//! Running counts of Pods by node or by zone, so that no placement has to look at other Pods.

use smallvec::SmallVec;

use super::node_tests::{NodeTests, Test};
use super::{CensusId, GroupId, TestId};
use crate::Name;
use crate::cluster::{Id, Interner, Node, NodeId, NodeSet, Nodes, Table, ids};
use crate::manifest::HOSTNAME_LABEL;

ids! {
    TopologyId,
    DomainId,
}

/// What a Pod's affinity term does to the Pods that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Effect {
    Repels,
    Weighs(i32),
}

/// Which Pods a census counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Members(GroupId),
    /// The members that are not shutting down, on the nodes that pass a test.
    LiveMembers(GroupId, TestId),
    /// The Pods that have a term about a group.
    Carriers(GroupId, Effect),
    /// The Pods that hold a host port by protocol and number, on one address or on whichever.
    Port(Name, u16, Option<Name>),
}

/// The nodes, divided by the value of one label.
#[derive(Clone, Debug)]
struct Topology {
    key: Name,
    labelled: TestId,
    /// Whether each node is a domain of its own, in which case the tables below stay empty.
    is_per_node: bool,
    values: Interner<DomainId, Name>,
    domain_of: Table<NodeId, Option<DomainId>>,
    members: Table<DomainId, NodeSet>,
}

impl Topology {
    fn refresh(&mut self, id: NodeId, node: &Node) {
        if !self.is_per_node {
            let domain = node.labels.get(&self.key).map(|value| self.values.intern(value));
            if let Some(before) = std::mem::replace(self.domain_of.entry(id), domain) {
                self.members[before].set(id, false);
            }
            domain.into_iter().for_each(|domain| self.members.entry(domain).set(id, true));
        }
    }
}

#[derive(Clone, Debug)]
struct Census {
    topology: TopologyId,
    live_on: Option<TestId>,
    /// In a topology of single nodes, `above[k]` is the nodes that have more than `k` Pods.
    above: Vec<NodeSet>,
    /// In any other, the count of each domain.
    counts: SmallVec<u32, 4>,
    total: u32,
    /// The lowest priority that it has ever counted.
    lowest: i32,
    /// When it last gained a Pod, and last lost one, by [`Censuses::clock`].
    gained: u64,
    lost: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Censuses {
    ids: Interner<CensusId, (Subject, TopologyId)>,
    all: Table<CensusId, Census>,
    keys: Interner<TopologyId, Name>,
    topologies: Table<TopologyId, Topology>,
    /// Counts the changes to all censuses.
    pub clock: u64,
    /// The [`mark`] of each census that has changed since someone last cleared this.
    pub changed: u64,
    /// Whether the changes being made will be undone, and so leave the clock alone.
    pub is_trial: bool,
}

/// One bit for a census, which it shares with few others. Sets of them that do not meet rule out a common census.
pub(super) fn mark(id: CensusId) -> u64 {
    1 << (id.index() % 64)
}

impl Censuses {
    /// The census of a subject by a topology key, and whether it is new and so still empty. An empty key is by node.
    pub fn id(&mut self, subject: Subject, key: &Name, tests: &mut NodeTests, nodes: &Nodes) -> (CensusId, bool) {
        let (topology, is_new) = self.keys.add(key.clone());
        if is_new {
            let labelled =
                tests.id(if key.is_empty() { Test::All(Vec::new()) } else { Test::Labelled(key.clone()) }, nodes);
            let (values, domain_of, members) = Default::default();
            let is_per_node = key.is_empty() || key == HOSTNAME_LABEL;
            self.topologies.push(Topology { key: key.clone(), labelled, is_per_node, values, domain_of, members });
            nodes.iter().for_each(|(id, node)| self.topologies[topology].refresh(id, node));
        }
        let live_on = if let Subject::LiveMembers(_, test) = subject { Some(test) } else { None };
        let (id, is_new) = self.ids.add((subject, topology));
        if is_new {
            self.all.push(Census {
                topology,
                live_on,
                above: Vec::new(),
                counts: SmallVec::new(),
                total: 0,
                lowest: i32::MAX,
                gained: 0,
                lost: 0,
            });
        }
        (id, is_new)
    }

    pub fn refresh(&mut self, id: NodeId, node: &Node) {
        self.topologies.values_mut().for_each(|topology| topology.refresh(id, node));
    }

    pub fn clear(&mut self) {
        (self.clock, self.changed) = (self.clock + 1, u64::MAX);
        for census in self.all.values_mut() {
            (census.above, census.counts, census.total, census.lost) = (Vec::new(), SmallVec::new(), 0, self.clock);
        }
    }

    pub fn is_live_only(&self, id: CensusId) -> bool {
        self.all[id].live_on.is_some()
    }

    pub fn is_per_node(&self, id: CensusId) -> bool {
        self.topology(id).is_per_node
    }

    pub fn is_empty(&self, id: CensusId) -> bool {
        self.all[id].total == 0
    }

    pub fn has_counted_below(&self, id: CensusId, priority: i32) -> bool {
        self.all[id].lowest < priority
    }

    pub fn has_gained_since(&self, id: CensusId, clock: u64) -> bool {
        self.all[id].gained > clock
    }

    pub fn has_lost_since(&self, id: CensusId, clock: u64) -> bool {
        self.all[id].lost > clock
    }

    /// The test for having the topology's label.
    pub fn labelled(&self, id: CensusId) -> TestId {
        self.topology(id).labelled
    }

    fn topology(&self, id: CensusId) -> &Topology {
        &self.topologies[self.all[id].topology]
    }

    /// Counts a Pod on `node` if `sign` is 1, and takes it off if it is -1.
    pub fn add(&mut self, id: CensusId, node: NodeId, priority: i32, sign: i64, tests: &NodeTests) {
        let census = &mut self.all[id];
        let topology = &self.topologies[census.topology];
        let passes = |test| tests.nodes(test).contains(node);
        if !(passes(topology.labelled) && census.live_on.is_none_or(passes)) {
            return;
        }
        if !self.is_trial {
            (self.clock, self.changed) = (self.clock + 1, self.changed | mark(id));
            *(if sign > 0 { &mut census.gained } else { &mut census.lost }) = self.clock;
        }
        census.lowest = census.lowest.min(priority);
        census.total = census.total.wrapping_add_signed(sign as i32);
        if let Some(&Some(domain)) = topology.domain_of.get(node) {
            if census.counts.len() <= domain.index() {
                census.counts.resize(domain.index() + 1, 0);
            }
            census.counts[domain.index()] = census.counts[domain.index()].wrapping_add_signed(sign as i32);
            return;
        }
        let count = census.above.partition_point(|level| level.contains(node));
        if sign > 0 {
            if count == census.above.len() {
                census.above.reserve_exact(1);
                census.above.push(NodeSet::default());
            }
            census.above[count].set(node, true);
        } else {
            census.above[count - 1].set(node, false);
            census.above.pop_if(|level| level.is_empty());
        }
    }

    /// Sets of nodes with a number each, such that a node's count is the sum over the sets that it is in.
    #[inline(always)]
    pub fn layers(&self, id: CensusId) -> impl Iterator<Item = (&NodeSet, u32)> {
        let (census, members) = (&self.all[id], &self.topology(id).members);
        let domains = members.values().zip(census.counts.iter().copied()).filter(|&(_, count)| count > 0);
        census.above.iter().map(|level| (level, 1)).chain(domains)
    }

    /// Takes out of `nodes` those whose domain has more than `most` Pods.
    pub fn remove_above(&self, id: CensusId, most: u32, nodes: &mut NodeSet) {
        if self.is_per_node(id) {
            self.all[id].above.get(most as usize).into_iter().for_each(|level| nodes.remove_all(level));
        } else {
            self.layers(id).filter(|&(_, count)| count > most).for_each(|(members, _)| nodes.remove_all(members));
        }
    }

    /// The nodes of each domain; none in a topology of single nodes.
    pub fn domains(&self, id: CensusId) -> impl Iterator<Item = &NodeSet> {
        self.topology(id).members.values()
    }

    /// How many domains the `eligible` nodes are in, and the count of the emptiest.
    pub fn emptiest(&self, id: CensusId, eligible: &NodeSet) -> (usize, u32) {
        let census = &self.all[id];
        if self.is_per_node(id) {
            return (eligible.len(), census.above.iter().take_while(|level| eligible.is_within(level)).count() as u32);
        }
        let domains = self.topology(id).members.iter().filter(|(_, members)| members.meets(eligible));
        let counts = domains.map(|(domain, _)| census.counts.get(domain.index()).copied().unwrap_or(0));
        counts.fold((0, u32::MAX), |(domains, least), count| (domains + 1, least.min(count)))
    }
}
