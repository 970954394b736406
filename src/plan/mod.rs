//! A scenario with every file read and every override applied: all that the engine needs, shared by all seeds.

mod controllers;
mod nodes;
mod policy;
mod timeline;

pub use crate::time::Clock;
pub use controllers::{Behaviour, Curve, Load, Target};
pub use nodes::{Autoscaling, Failures, Spot};
pub use policy::{Change, ClusterView, KeyView, Policy, PoolView, QuotaPolicy, SharedQuota, TeamView};
pub use timeline::{Action, NodeAction, NodeChoice, Step, When};

use crate::manifest::{Body, Container, Labels, LimitedResource, Manifest, Metadata, QuotaSpec, ResourceList, Taint};
use crate::workload::Workload;
use crate::{Name, Place, Quantity};

/// What stands for the whole cluster where a team is named.
pub const WHOLE_CLUSTER: &str = "(all)";

/// The name of the ResourceQuota that a team's `quota`, or its row in a table, stands for.
pub(crate) const PLAIN_QUOTA: &str = "quota";
/// The name of the one that a policy makes for a key that the team lacks.
pub(crate) const POLICY_QUOTA: &str = "policy";

/// One variant of a scenario.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The run's calendar.
    pub clock: Clock,
    /// The nodes. With none, Pods start as soon as they are admitted.
    pub pools: Vec<Pool>,
    /// The storage classes that the scenario itself declares or limits.
    pub storage: Vec<StoragePool>,
    /// Every team that anything names, in the order of their names.
    pub teams: Vec<Team>,
    /// Every Kubernetes object but the Nodes, which are in the pools. The `quota` shorthand is here too.
    pub objects: Vec<Manifest>,
    /// The demand, in the order written.
    pub workloads: Vec<Workload>,
    /// What the scenario says of controllers that their manifests cannot. Later entries go over earlier ones.
    pub behaviours: Vec<Behaviour>,
    /// What is done to the cluster during the run.
    pub timeline: Vec<Step>,
    /// What changes quotas during the run.
    pub policies: Vec<Policy>,
    /// The quotas that several teams share.
    pub shared_quotas: Vec<SharedQuota>,
    /// Whether the node autoscaler grows the cheapest pool, instead of the one that wastes least.
    pub expands_by_price: bool,
    /// What may be used only under a quota.
    pub limited: Vec<LimitedResource>,
    /// Whether the scheduler packs nodes (MostAllocated) instead of spreading load (LeastAllocated).
    pub packs: bool,
    /// The teams that overrides have removed, which other parts may still name.
    pub removed_teams: Vec<Name>,
    /// What the reader of the results should know: columns left unused, things not simulated.
    pub notes: Vec<String>,
}

impl Plan {
    /// Whether seeds differ in more than how the scheduler breaks ties.
    pub fn is_random(&self) -> bool {
        self.workloads.iter().any(Workload::is_random)
            || self.behaviours.iter().any(Behaviour::is_random)
            || self.timeline.iter().any(Step::is_random)
            || self.pools.iter().any(|pool| pool.failures.is_some() || pool.spot.is_some())
    }

    /// The ResourceQuotas among its objects.
    pub fn quotas(&self) -> impl Iterator<Item = (&Metadata, &QuotaSpec)> {
        quotas_among(&self.objects)
    }

    /// The team, name and keys of each quota that is in force at any time, apart from those that policies make.
    pub(crate) fn quotas_ever(&self) -> Vec<(&str, &str, &ResourceList)> {
        let applied = self.timeline.iter().flat_map(|step| quotas_among(step.applied()));
        let objects = self.quotas().chain(applied).map(|(it, spec)| (it.home(), it.name.as_str(), &spec.hard));
        let shared = self
            .shared_quotas
            .iter()
            .flat_map(|quota| quota.teams.iter().map(|team| (team.as_str(), quota.name.as_str(), &quota.spec.hard)));
        let set = self.timeline.iter().filter_map(|step| match &step.action {
            Action::Quota(team, name, hard) => Some((team.as_str(), name.as_deref().unwrap_or(PLAIN_QUOTA), hard)),
            _ => None,
        });
        objects.chain(shared).chain(set).collect()
    }

    /// The Pods that a snapshot puts there at the start.
    pub(crate) fn exported_pods(&self) -> impl Iterator<Item = &Metadata> {
        let objects = self.objects.iter().map(|manifest| &manifest.object);
        objects.filter(|object| object.exists() && matches!(object.body, Body::Pod(_))).map(|pod| &pod.metadata)
    }
}

fn quotas_among(manifests: &[Manifest]) -> impl Iterator<Item = (&Metadata, &QuotaSpec)> {
    manifests.iter().filter_map(|manifest| match &manifest.object.body {
        Body::Quota(quota) => Some((&manifest.object.metadata, &quota.spec)),
        _ => None,
    })
}

/// Nodes of one shape.
#[derive(Clone, Debug)]
pub struct Pool {
    /// Its name in the scenario.
    pub name: Name,
    /// Where it was written.
    pub place: Place,
    /// How many nodes it starts with.
    pub count: u32,
    /// What each node offers to Pods, with system reservations taken off and `pods` filled in.
    pub allocatable: ResourceList,
    /// The labels of each node, apart from its hostname and zone.
    pub labels: Labels,
    /// The taints of each node.
    pub taints: Vec<Taint>,
    /// The zones that new nodes go to in turn.
    pub zones: Vec<Name>,
    /// The most volumes that a node can attach.
    pub volumes: Option<u32>,
    /// The price of a node-hour.
    pub price: Option<f64>,
    /// How it grows and shrinks with demand.
    pub autoscaling: Option<Autoscaling>,
    /// How its nodes fail.
    pub failures: Option<Failures>,
    /// How its nodes are reclaimed.
    pub spot: Option<Spot>,
    /// The nodes that came from a file. They are the pool's first, as far as `count` goes.
    pub members: Vec<Member>,
}

/// A node that a table or a manifest names.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its name.
    pub name: Name,
    /// The labels that it has beyond its pool's, such as its hostname and zone.
    pub labels: Labels,
    /// What to add to its pool's allocatable: real nodes of one type differ a little in memory and disk.
    pub difference: ResourceList,
    /// Whether it is cordoned.
    pub unschedulable: bool,
    /// Its place among all imported nodes, which is the order that the scheduler sees them in.
    pub position: usize,
}

/// A storage class in a scenario. What is `None` is left to its StorageClass manifest, or else to the default.
#[derive(Clone, Debug, Default)]
pub struct StoragePool {
    /// The name of the class.
    pub name: Name,
    /// What it can hold in all; unlimited by default.
    pub capacity: Option<Quantity>,
    /// The zones that it makes volumes in, each with what it can hold there. Such a volume pins its Pods.
    pub zones: Vec<(Name, Option<Quantity>)>,
    /// WaitForFirstConsumer; Immediate by default.
    pub waits_for_consumer: Option<bool>,
    /// Whether claims that name no class get this one; not by default.
    pub is_default: Option<bool>,
    /// Whether its claims can grow; they can by default.
    pub expandable: Option<bool>,
    /// The price of a GiB for a month of 730 hours.
    pub price: Option<f64>,
}

/// A namespace.
#[derive(Clone, Debug, Default)]
pub struct Team {
    /// Its name, which is free text.
    pub name: Name,
    /// Containers that a webhook adds to each of its Pods.
    pub injected: Vec<Container>,
    /// Init containers, sidecars among them, that a webhook adds to each of its Pods.
    pub injected_init: Vec<Container>,
}
