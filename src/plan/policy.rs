//! Quotas that move, and quotas that are shared.

use std::fmt::Debug;
use std::sync::Arc;

use crate::manifest::{QuotaSpec, ResourceList};
use crate::{Name, Place, Quantity, Time};

/// A rule that changes quotas as a run goes, like a controller that an operator would write.
///
/// All seeds share one value, so a policy decides from what it is shown alone. `examples/custom_policy.rs` has one.
pub trait QuotaPolicy: Debug + Send + Sync {
    /// What to change, given how the cluster stands.
    fn decide(&self, cluster: &ClusterView) -> Vec<Change>;

    /// What to change before anything else happens, with no delay.
    fn start(&self, _cluster: &ClusterView) -> Vec<Change> {
        Vec::new()
    }
}

/// A policy at work on some teams.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Where it was written, for when it asks for something impossible.
    pub place: Place,
    /// The teams that it is shown.
    pub teams: Vec<Name>,
    /// The time from one decision to the next; above zero. None is made while an earlier one is under way.
    pub interval: Time,
    /// The time from a decision to its effect.
    pub delay: Time,
    /// The rule.
    pub rule: Arc<dyn QuotaPolicy>,
}

/// What a policy sees.
#[derive(Clone, Debug)]
pub struct ClusterView {
    /// The time since the start.
    pub now: Time,
    /// What the ready nodes offer in all.
    pub capacity: ResourceList,
    /// Every pool.
    pub pools: Vec<PoolView>,
    /// The policy's teams.
    pub teams: Vec<TeamView>,
}

/// A pool as a policy sees it.
#[derive(Clone, Debug)]
pub struct PoolView {
    /// Its name.
    pub name: Name,
    /// Its nodes, those on their way included.
    pub count: u32,
    /// What each node offers.
    pub allocatable: ResourceList,
}

/// A team as a policy sees it.
#[derive(Clone, Debug)]
pub struct TeamView {
    /// Its name.
    pub name: Name,
    /// The keys of its own quotas that have no scope.
    pub keys: Vec<KeyView>,
}

impl TeamView {
    /// The tightest of its keys that mean the same as this one; `cpu` and `requests.cpu` do.
    pub fn key(&self, key: &str) -> Option<&KeyView> {
        self.keys
            .iter()
            .filter(|own| crate::manifest::is_same_quota_key(&own.key, key))
            .min_by_key(|own| own.hard.milli())
    }
}

/// A quota key as a policy sees it.
#[derive(Clone, Debug)]
pub struct KeyView {
    /// Its name, such as `requests.cpu`.
    pub key: Name,
    /// What is allowed.
    pub hard: Quantity,
    /// What was allowed before any policy acted, if the team had the key then.
    pub original: Option<Quantity>,
    /// What is in use.
    pub used: Quantity,
    /// The most that it lacked for one request since the last decision; zero if it refused none.
    pub lacked: Quantity,
}

/// What a policy can ask for.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Sets a key in the team's unscoped quotas that have it, or else in one named `policy`.
    Quota {
        /// Whose.
        team: Name,
        /// Which key.
        key: Name,
        /// The new amount.
        hard: Quantity,
    },
    /// Adds nodes.
    AddNodes {
        /// To which pool.
        pool: Name,
        /// How many.
        count: u32,
    },
}

/// One quota over several teams, each of which must also keep to its own.
#[derive(Clone, Debug)]
pub struct SharedQuota {
    /// Its name.
    pub name: Name,
    /// Where it was written.
    pub place: Place,
    /// The teams, each once.
    pub teams: Vec<Name>,
    /// Its keys and scopes.
    pub spec: QuotaSpec,
}
