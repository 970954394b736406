//! What a Pod says about where it runs.

use super::{LabelSelector, Labels, Requirement, Taint, fields};
use crate::Name;

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

fields! {
    pub struct Toleration {
        pub key: Name,
        pub operator: Name,
        pub value: Name,
        pub effect: Name,
        pub toleration_seconds: Option<i64>,
    }

    pub struct Affinity {
        pub node_affinity: NodeAffinity,
        pub pod_affinity: PodAffinity,
        pub pod_anti_affinity: PodAffinity,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<WeightedNodeTerm>,
    }

    pub struct NodeSelector {
        pub node_selector_terms: Vec<NodeTerm>,
    }

    pub struct NodeTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }

    pub struct WeightedNodeTerm {
        pub weight: u8,
        pub preference: NodeTerm,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<PodTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<WeightedPodTerm>,
    }

    pub struct PodTerm {
        pub label_selector: Option<LabelSelector>,
        pub namespaces: Vec<Name>,
        pub namespace_selector: Option<LabelSelector>,
        pub topology_key: Name,
        pub match_label_keys: Vec<Name>,
        pub mismatch_label_keys: Vec<Name>,
    }

    pub struct WeightedPodTerm {
        pub weight: u8,
        pub pod_affinity_term: PodTerm,
    }

    pub struct SpreadConstraint {
        pub max_skew: u32,
        pub topology_key: Name,
        pub when_unsatisfiable: Name,
        pub label_selector: Option<LabelSelector>,
        pub min_domains: Option<u32>,
        pub node_affinity_policy: Name,
        pub node_taints_policy: Name,
        pub match_label_keys: Vec<Name>,
    }
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}

impl NodeSelector {
    pub fn matches(&self, name: &Name, labels: &Labels) -> bool {
        self.node_selector_terms.iter().any(|term| term.matches(name, labels))
    }
}

impl NodeTerm {
    /// A term that asks for nothing matches no node.
    pub fn matches(&self, name: &Name, labels: &Labels) -> bool {
        *self != Self::default()
            && self.match_expressions.iter().all(|requirement| requirement.allows(labels.get(&requirement.key)))
            && self.match_fields.iter().all(|requirement| requirement.allows(Some(name)))
    }
}

impl PodAffinity {
    /// The required terms, then the preferred ones.
    pub fn terms(&self) -> impl Iterator<Item = &PodTerm> {
        self.required.iter().chain(self.preferred.iter().map(|weighted| &weighted.pod_affinity_term))
    }
}
