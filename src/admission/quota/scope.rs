//! Which objects a quota's scopes take in.

use crate::Name;
use crate::admission::cost::{self, Quality};
use crate::manifest::{ClaimSpec, ClaimStatus, PodSpec, QuotaSpec, ScopeRequirement, set_operator_allows};

/// All that scopes ask about an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Traits {
    Pod {
        terminating: bool,
        best_effort: bool,
        cross_namespace: bool,
        priority_class: Option<Name>,
    },
    /// Every attributes class that a claim has, wants or is moving to.
    Claim {
        classes: Vec<Name>,
    },
    Other,
}

impl Traits {
    pub fn of_pod(spec: &PodSpec) -> Self {
        let mut terms = spec.affinity.pod_affinity.terms().chain(spec.affinity.pod_anti_affinity.terms());
        Self::Pod {
            terminating: spec.active_deadline_seconds.is_some(),
            best_effort: cost::quality(spec) == Quality::BestEffort,
            cross_namespace: terms.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some()),
            priority_class: Some(spec.priority_class_name.clone()).filter(|name| !name.is_empty()),
        }
    }

    pub fn of_claim(spec: &ClaimSpec, status: &ClaimStatus) -> Self {
        let named = spec.volume_attributes_class_name.iter().chain(&status.current_volume_attributes_class_name);
        let all = named.chain([&status.modify_volume_status.target_volume_attributes_class_name]);
        let mut classes: Vec<Name> = all.filter(|name| !name.is_empty()).cloned().collect();
        classes.dedup();
        Self::Claim { classes }
    }

    pub fn matches(&self, scope: &ScopeRequirement) -> bool {
        let allows = |value| set_operator_allows(&scope.operator, &scope.values, value);
        match (self, scope.scope_name.as_str()) {
            (Self::Pod { terminating, .. }, "Terminating") => *terminating,
            (Self::Pod { terminating, .. }, "NotTerminating") => !terminating,
            (Self::Pod { best_effort, .. }, "BestEffort") => *best_effort,
            (Self::Pod { best_effort, .. }, "NotBestEffort") => !best_effort,
            (Self::Pod { cross_namespace, .. }, "CrossNamespacePodAffinity") => *cross_namespace,
            (Self::Pod { priority_class, .. }, "PriorityClass") => allows(priority_class.as_ref()),
            (Self::Claim { classes }, "VolumeAttributesClass") if classes.is_empty() => allows(None),
            (Self::Claim { classes }, "VolumeAttributesClass") => classes.iter().any(|class| allows(Some(class))),
            _ => false,
        }
    }
}

/// A quota's list of scopes and its selector, as one list of which an object must match all.
pub(super) fn requirements(spec: &QuotaSpec) -> Vec<ScopeRequirement> {
    let exists =
        |name: &Name| ScopeRequirement { scope_name: name.clone(), operator: "Exists".into(), values: Vec::new() };
    spec.scopes.iter().map(exists).chain(spec.scope_selector.match_expressions.iter().cloned()).collect()
}
