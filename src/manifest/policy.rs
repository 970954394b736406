//! What administrators set: quotas, LimitRanges, classes, budgets and the admission configuration.

use super::{CountOrPercent, LabelSelector, Labels, ResourceList, Toleration, fields};
use crate::Name;

/// The priority classes that every cluster has.
pub(crate) const SYSTEM_PRIORITIES: [(&str, i32); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

fields! {
    pub struct ResourceQuota {
        pub spec: QuotaSpec,
        pub status: QuotaStatus,
    }

    pub struct QuotaSpec {
        pub hard: ResourceList,
        pub scopes: Vec<Name>,
        pub scope_selector: ScopeSelector,
    }

    pub struct QuotaStatus {
        pub used: ResourceList,
    }

    pub struct ScopeSelector {
        pub match_expressions: Vec<ScopeRequirement>,
    }

    pub struct ScopeRequirement {
        pub scope_name: Name,
        pub operator: Name,
        pub values: Vec<Name>,
    }

    /// An entry of the ResourceQuota plugin's `limitedResources`: what may be used only under a quota.
    pub struct LimitedResource {
        pub api_group: Name,
        pub resource: Name,
        pub match_contains: Vec<Name>,
        pub match_scopes: Vec<ScopeRequirement>,
    }

    pub struct LimitRange {
        pub spec: LimitRangeSpec,
    }

    pub struct LimitRangeSpec {
        pub limits: Vec<LimitRangeItem>,
    }

    pub struct LimitRangeItem {
        #[serde(rename = "type")]
        pub kind: Name,
        pub min: ResourceList,
        pub max: ResourceList,
        pub default: ResourceList,
        pub default_request: ResourceList,
        pub max_limit_request_ratio: ResourceList,
    }

    pub struct PriorityClass {
        pub value: i32,
        pub global_default: bool,
        pub preemption_policy: Option<Name>,
    }

    pub struct RuntimeClass {
        pub overhead: Overhead,
        pub scheduling: RuntimeScheduling,
    }

    pub struct Overhead {
        pub pod_fixed: ResourceList,
    }

    pub struct RuntimeScheduling {
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
    }

    pub struct DisruptionBudget {
        pub spec: BudgetSpec,
    }

    pub struct BudgetSpec {
        pub selector: Option<LabelSelector>,
        pub min_available: Option<CountOrPercent>,
        pub max_unavailable: Option<CountOrPercent>,
        pub unhealthy_pod_eviction_policy: Name,
    }

    pub struct ResourceDefinition {
        pub spec: DefinitionSpec,
    }

    pub struct DefinitionSpec {
        pub group: Name,
        pub scope: Name,
        pub names: DefinitionNames,
    }

    pub struct DefinitionNames {
        pub kind: Name,
        pub plural: Name,
    }
}
