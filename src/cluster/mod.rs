//! What exists in a cluster at one instant: teams, nodes, Pods and the templates that they come from.
//!
//! This module only holds state. The rules that change it are in the modules after it.

mod backlog;
mod ids;
mod node_set;
mod nodes;
mod pods;
mod table;

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

pub(crate) use backlog::{Backlog, coarse};
pub(crate) use ids::*;
pub(crate) use node_set::{Chunk, NodeSet, bits_of};
pub(crate) use nodes::{Node, NodeState, Nodes, Request, Room};
pub(crate) use pods::{Cause, Detail, Extras, Mention, Owner, Pod, PodState, Profile, Tally};
pub(crate) use table::{Interner, Slab, Table};

use crate::manifest::{CPU, Labels, MEMORY, PODS, STORAGE};
use crate::{Name, Time};

/// Stands for the volumes that a node can attach, which are scheduled like any other resource.
const ATTACHABLE_VOLUMES: &str = "attachable-volumes";

/// A namespace.
#[derive(Clone, Debug)]
pub(crate) struct Team {
    pub name: Name,
    pub labels: Labels,
}

impl Team {
    /// Sets its labels, beside the one that holds its name, and says whether they are others than before.
    pub fn relabel(&mut self, labels: &Labels) -> bool {
        let mut labels = labels.clone();
        labels.insert("kubernetes.io/metadata.name".into(), self.name.clone());
        std::mem::replace(&mut self.labels, labels) != self.labels
    }
}

#[derive(Clone)]
pub(crate) struct Cluster {
    pub teams: Table<TeamId, Team>,
    team_ids: FxHashMap<Name, TeamId>,
    pub resources: Interner<ResourceId, Name>,
    pub nodes: Nodes,
    pub profiles: Table<ProfileId, Profile>,
    pub pods: Slab<PodId, Pod>,
    pub owners: Slab<OwnerId, Owner>,
    /// The names that results group owners under.
    pub workloads: Interner<WorkloadId, Name>,
}

impl Default for Cluster {
    fn default() -> Self {
        let mut cluster = Self {
            teams: Table::default(),
            team_ids: FxHashMap::default(),
            resources: [CPU, MEMORY, PODS, STORAGE, ATTACHABLE_VOLUMES].into_iter().map(Name::from).collect(),
            nodes: Nodes::default(),
            profiles: Table::default(),
            pods: Slab::default(),
            owners: Slab::default(),
            workloads: Interner::default(),
        };
        cluster.add_owner("(manifests)", "");
        cluster
    }
}

impl Cluster {
    pub fn find_team(&self, name: &str) -> Option<TeamId> {
        self.team_ids.get(name).copied()
    }

    /// The team of this name, which is added if it is new.
    pub fn team(&mut self, name: &str) -> TeamId {
        self.find_team(name).unwrap_or_else(|| {
            let team = self.teams.push(Team { name: name.into(), labels: Labels::new() });
            self.teams[team].relabel(&Labels::new());
            self.team_ids.insert(name.into(), team);
            team
        })
    }

    /// Adds an owner that results list under `workload`, and whose objects' names start with `prefix`.
    pub fn add_owner(&mut self, workload: &str, prefix: &str) -> OwnerId {
        let workload = self.workloads.intern(&workload.into());
        self.add_owner_to(workload, prefix.into())
    }

    pub fn add_owner_to(&mut self, workload: WorkloadId, prefix: Name) -> OwnerId {
        self.owners.insert(Owner {
            workload,
            prefix,
            names: None,
            startup: Time::ZERO,
            shutdown: Time::NEVER,
            pods: Default::default(),
            tally: Tally::default(),
            stirs: 0,
            is_queued: false,
            is_content: false,
            is_told: false,
            news: Vec::new(),
            failures: 0,
            wake_at: Time::NEVER,
            restarts: false,
            displaced: Default::default(),
        })
    }

    #[inline(always)]
    pub fn profile_of(&self, pod: PodId) -> &Profile {
        &self.profiles[self.pods[pod].profile]
    }

    /// What a Pod takes of a node.
    #[inline(always)]
    pub fn request_of(&self, pod: PodId) -> Request<'_> {
        let pod = &self.pods[pod];
        self.profiles[pod.profile].request(pod.size)
    }

    pub fn pod_name(&self, pod: PodId) -> Name {
        let pod = &self.pods[pod];
        let own = pod.detail.as_ref().and_then(|detail| detail.name.clone());
        own.unwrap_or_else(|| {
            let name = self.owners[pod.owner].name_of(pod.serial);
            // A DaemonSet numbers its Pods by node, and during a surge has two on one.
            if pod.is_daemon() { format_smolstr!("{name}-{}", pod.ticket) } else { name }
        })
    }

    /// The controller's Pod that [`Cluster::pod_name`] gives this name.
    pub fn find_generated(&self, team: TeamId, name: &str) -> Option<PodId> {
        let number: u32 = name.rsplit_once('-')?.1.parse().ok()?;
        let owners = self.owners.iter().filter(|(_, owner)| name.starts_with(owner.prefix.as_str()));
        owners.flat_map(|(_, owner)| owner.pods()).find(|&id| {
            let Pod { serial, ticket, .. } = self.pods[id];
            [serial, ticket].contains(&number) && self.profile_of(id).team == team && self.pod_name(id) == name
        })
    }
}
