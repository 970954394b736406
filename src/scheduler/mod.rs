//! kube-scheduler's default profile: which nodes will do for a Pod, which of them is best, and who must wait.

mod budgets;
mod census;
mod explain;
mod filter;
mod groups;
mod node_tests;
mod preemption;
mod preferences;
mod queue;
mod route;
mod scan;
mod score;
mod tiers;

use std::collections::BTreeMap;

use fearless_simd::Level;
use rustc_hash::FxHashMap;

pub(crate) use budgets::Budgets;
pub(crate) use filter::Wish;
pub(crate) use preemption::Preemption;

use crate::Name;
use crate::cluster::{
    Cluster, Interner, NodeId, NodeSet, Nodes, Pod, PodId, PodState, Profile, ProfileId, Table, TeamId, ids,
};
use crate::manifest::{Labels, Taint};
use crate::processor::prefetch;
use crate::random::Stream;
use crate::storage::{Needs, Storage};
use census::Censuses;
use filter::{Filters, VolumeTests};
use groups::Groups;
use node_tests::NodeTests;
use preemption::Residents;
use queue::Queues;
use route::Route;
use scan::{Bonus, Scan, Word};
use tiers::Tiers;

ids! {
    /// Something that is true of a node or not, whatever runs on it.
    TestId,
    /// The Pods that some selectors match.
    GroupId,
    /// A count of Pods in each domain of a topology.
    CensusId,
    FiltersId,
}

/// Where to look for a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Among {
    All,
    /// The nodes that have gained room since the waiting Pods were last tried.
    Freed,
    Only(NodeId),
    Except(NodeId),
}

#[derive(Clone)]
pub(crate) struct Scheduler {
    tests: NodeTests,
    censuses: Censuses,
    groups: Groups,
    filters: Interner<FiltersId, Filters>,
    routes: Table<ProfileId, Option<Route>>,
    volume_tests: FxHashMap<Needs, VolumeTests>,
    /// Each team's Services that select Pods.
    services: Table<TeamId, BTreeMap<Name, Labels>>,
    /// The distinct PreferNoSchedule taints of all nodes.
    soft_taints: Vec<Taint>,
    scan: Scan,
    tiers: Tiers,
    allowed: NodeSet,
    queues: Queues,
    residents: Residents,
    has_run_out: Table<TestId, bool>,
    pub budgets: Budgets,
    pub random: Stream,
}

impl Scheduler {
    /// A scheduler that spreads load, or else `packs` it.
    pub fn new(packs: bool) -> Self {
        Self {
            tests: NodeTests::default(),
            censuses: Censuses::default(),
            groups: Groups::default(),
            filters: Interner::default(),
            routes: Table::default(),
            volume_tests: FxHashMap::default(),
            services: Table::default(),
            soft_taints: Vec::new(),
            scan: Scan::new(packs),
            tiers: Tiers::default(),
            allowed: NodeSet::default(),
            queues: Queues::default(),
            residents: Residents::default(),
            has_run_out: Table::default(),
            budgets: Budgets::default(),
            random: Stream::new(0, &["scheduler"]),
        }
    }

    /// Starts to bring into the processor's cache what it takes to place a profile's Pods.
    #[inline]
    pub fn prefetch(&self, profile: ProfileId) {
        self.groups.presences.prefetch(profile, 1);
        self.routes.prefetch(profile, 1);
    }

    #[inline]
    pub fn prefetch_node(&self, node: NodeId) {
        self.scan.prefetch(node);
    }

    #[inline]
    pub fn prefetch_preferences(&self, profile: ProfileId) {
        self.routes
            .get(profile)
            .and_then(|route| route.as_ref()?.preferences.as_deref())
            .into_iter()
            .for_each(prefetch);
    }

    /// What a Pod asks of a node, given what its claims need.
    #[inline(always)]
    pub fn wish(&mut self, cluster: &Cluster, pod: PodId, needs: Option<(&Needs, &Storage)>) -> Wish {
        let pod = &cluster.pods[pod];
        let wish = self.plain_wish(cluster, pod.profile);
        let volumes = needs.map(|(needs, storage)| self.volume_tests(needs, storage, &cluster.nodes));
        Wish { volumes, target: pod.detail.as_ref().and_then(|detail| detail.target), ..wish }
    }

    /// The same for a Pod that asks for no more than its profile does.
    #[inline(always)]
    pub fn plain_wish(&mut self, cluster: &Cluster, profile: ProfileId) -> Wish {
        self.catch_up(cluster);
        let filters = match self.routes.get(profile) {
            Some(Some(route)) => route.filters,
            _ => self.add_route(cluster, profile),
        };
        Wish { filters, volumes: None, target: None }
    }

    /// The best node for a Pod, if any will do. The Pod is not placed.
    #[inline(always)]
    pub fn choose(&mut self, cluster: &Cluster, pod: PodId, wish: Wish, among: Among) -> Option<NodeId> {
        let (filters, pod) = (&self.filters[wish.filters], &cluster.pods[pod]);
        let request = cluster.profiles[pod.profile].request(pod.size);
        let allowed = match (wish.is_fixed(filters), self.queues.narrowest(among)) {
            (true, Among::All) => self.tests.nodes(filters.fixed),
            (_, Among::Only(node)) if !cluster.nodes.fits(node, &request) => return None,
            (true, Among::Only(node)) => return self.tests.nodes(filters.fixed).contains(node).then_some(node),
            _ => {
                self.narrow_among(wish, among);
                &self.allowed
            }
        };
        let preferences = self.routes[pod.profile].as_ref().and_then(|route| route.preferences.as_deref());
        let mut prefer = preferences.map(|preferences| {
            |sample: (Level, &[Word]), bonus: &mut Bonus| {
                preferences.award(sample, bonus, &mut self.tiers, &self.tests, &self.censuses);
            }
        });
        self.scan.choose(allowed, &request, &cluster.nodes, prefer.as_mut().map(|prefer| prefer as _), &mut self.random)
    }

    /// Takes note of a Pod that has taken room on a node if `sign` is 1, and given it back if it is -1.
    /// [`Scheduler::catch_up`] comes first.
    #[inline(always)]
    pub fn note_pod(&mut self, (id, pod, profile): (PodId, &Pod, &Profile), node: NodeId, nodes: &Nodes, sign: i64) {
        self.scan.refresh(node, nodes);
        self.residents.update((id, pod, profile), node, sign);
        if self.groups.note_placed(pod.profile, sign) {
            let is_live = pod.state != PodState::Terminating;
            self.count(pod.profile, node, sign, |live_only| is_live || !live_only);
        }
    }

    /// Notes that a Pod has begun to shut down, and so counts toward no spread.
    pub fn note_terminating(&mut self, profile: ProfileId, node: NodeId) {
        self.count(profile, node, -1, |live_only| live_only);
    }

    fn count(&mut self, profile: ProfileId, node: NodeId, sign: i64, applies: impl Fn(bool) -> bool) {
        for census in self.groups.censuses_of(profile) {
            if applies(self.censuses.is_live_only(census)) {
                self.censuses.add(census, node, self.groups.presences[profile].priority, sign, &self.tests);
            }
        }
    }

    /// Takes note of a node that is new or has changed. `relabelled` says that it has Pods, and other labels or taints.
    pub fn note_node(&mut self, cluster: &Cluster, node: NodeId, relabelled: bool) {
        self.tests.refresh(node, &cluster.nodes[node]);
        self.censuses.refresh(node, &cluster.nodes[node]);
        self.scan.reshape(node, &cluster.nodes);
        for taint in cluster.nodes[node].taints.iter().filter(|taint| taint.effect == "PreferNoSchedule") {
            if !self.soft_taints.contains(taint) {
                self.soft_taints.push(taint.clone());
                self.routes = Table::default();
            }
        }
        if relabelled {
            self.recount(cluster);
        }
        self.queues.note_node(node);
    }

    /// Takes note of a team's new labels, by which affinity terms may select it.
    pub fn note_team_labels(&mut self, cluster: &Cluster) {
        self.groups.regroup(cluster);
        self.routes = Table::default();
        self.recount(cluster);
        self.queues.regroup = true;
    }

    /// Sets the selector of a Service, whose Pods are spread by default. An empty one selects nothing.
    pub fn set_service(&mut self, team: TeamId, name: &Name, selector: &Labels) {
        let services = self.services.entry(team);
        let before =
            if selector.is_empty() { services.remove(name) } else { services.insert(name.clone(), selector.clone()) };
        for profile in before.iter().chain([selector]).flat_map(|selector| self.groups.perhaps_selected(selector)) {
            *self.routes.entry(*profile) = None;
        }
    }

    fn recount(&mut self, cluster: &Cluster) {
        self.censuses.clear();
        for (_, pod) in cluster.pods.iter().filter(|(_, pod)| pod.state.takes_room()) {
            if let Some(node) = pod.node {
                self.count(pod.profile, node, 1, |live_only| pod.state != PodState::Terminating || !live_only);
            }
        }
    }
}
