//! What is done to the cluster during a run, and when.

use super::Target;
use crate::manifest::{Manifest, Requirements, ResourceList};
use crate::{Name, Place, Quantity, Time};

/// One entry of the timeline.
#[derive(Clone, Debug)]
pub struct Step {
    /// What its random stream is named after.
    pub name: Name,
    /// Where it was written.
    pub place: Place,
    /// The time from which it happens.
    pub from: Time,
    /// The last time at which it may happen.
    pub until: Time,
    /// How often.
    pub when: When,
    /// What.
    pub action: Action,
}

impl Step {
    /// The objects that it creates or updates.
    pub(crate) fn applied(&self) -> &[Manifest] {
        if let Action::Apply(manifests) = &self.action { manifests } else { &[] }
    }

    pub(super) fn is_random(&self) -> bool {
        // What a node holds when it goes depends on the scheduler's ties, even if the node is named.
        matches!(self.when, When::AtRandom(_)) || matches!(self.action, Action::Nodes(..))
    }
}

/// How often a step happens.
#[derive(Clone, Copy, Debug)]
pub enum When {
    /// Once.
    Once,
    /// Again and again, with this time between.
    Every(Time),
    /// At random, with this mean time between.
    AtRandom(Time),
}

/// Something that is done to the cluster.
#[derive(Clone, Debug)]
pub enum Action {
    /// Creates or updates objects.
    Apply(Vec<Manifest>),
    /// Deletes the objects that these manifests name.
    Delete(Vec<Manifest>),
    /// Sets the replicas of some workloads.
    Scale(Target, u32),
    /// Rolls out some workloads anew, with these amounts written over those of their first container.
    Rollout(Target, Requirements),
    /// Raises what some claims request.
    Expand(Target, Quantity),
    /// Sets keys of a team's quota: the named one, or else the one that has each key.
    Quota(Name, Option<Name>, ResourceList),
    /// Adds so many nodes to a pool.
    AddNodes(Name, u32),
    /// Does something to some nodes.
    Nodes(NodeChoice, NodeAction),
}

/// Some of the nodes: those that match all that is given, or so many of them at random.
#[derive(Clone, Debug, Default)]
pub struct NodeChoice {
    /// Their pool.
    pub pool: Option<Name>,
    /// Their zone.
    pub zone: Option<Name>,
    /// Their name.
    pub node: Option<Name>,
    /// How many.
    pub count: Option<u32>,
}

/// Something that is done to a node. A span of [`Time::NEVER`] is for good.
#[derive(Clone, Copy, Debug)]
pub enum NodeAction {
    /// Drains it and takes it away. After this long, the Pods that a budget guards go too.
    Remove(Time),
    /// Keeps new Pods off it for so long.
    Cordon(Time),
    /// Lets new Pods on it.
    Uncordon,
    /// Cordons it for so long and evicts its Pods, as far as their budgets allow.
    Drain(Time),
    /// Makes it unreachable for so long.
    Fail(Time),
    /// Replaces it with a new one.
    Upgrade {
        /// How many are replaced at once by adding the new node first. With none, one at a time is drained first.
        surge: u32,
        /// How long a new node takes to come.
        takes: Time,
        /// How long budgets may hold up each drain.
        timeout: Time,
    },
}
