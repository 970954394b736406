//! The kinds that a fresh API server knows, and the names of their resources.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use crate::error::nearest;
use crate::{Error, Name, Result};

/// A kind of object, as URLs and quota keys name it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kind {
    /// The plural with its group: `pods`, `deployments.apps`.
    pub resource: Name,
    pub namespaced: bool,
}

/// Each API group with its namespaced kinds, then its cluster-wide ones.
const BUILT_IN: [(&str, &str, &str); 17] = [
    (
        "",
        "Pod PersistentVolumeClaim ResourceQuota LimitRange ConfigMap Secret Service ServiceAccount Endpoints Event \
         PodTemplate ReplicationController",
        "Namespace Node PersistentVolume",
    ),
    ("apps", "Deployment ReplicaSet StatefulSet DaemonSet ControllerRevision", ""),
    ("batch", "Job CronJob", ""),
    ("autoscaling", "HorizontalPodAutoscaler", ""),
    ("policy", "PodDisruptionBudget", ""),
    ("networking.k8s.io", "Ingress NetworkPolicy", "IngressClass IPAddress ServiceCIDR"),
    ("rbac.authorization.k8s.io", "Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    ("coordination.k8s.io", "Lease", ""),
    ("discovery.k8s.io", "EndpointSlice", ""),
    ("resource.k8s.io", "ResourceClaim ResourceClaimTemplate", "DeviceClass ResourceSlice"),
    ("storage.k8s.io", "CSIStorageCapacity", "StorageClass VolumeAttributesClass CSIDriver CSINode VolumeAttachment"),
    ("scheduling.k8s.io", "", "PriorityClass"),
    ("node.k8s.io", "", "RuntimeClass"),
    ("apiextensions.k8s.io", "", "CustomResourceDefinition"),
    ("apiregistration.k8s.io", "", "APIService"),
    ("flowcontrol.apiserver.k8s.io", "", "FlowSchema PriorityLevelConfiguration"),
    (
        "admissionregistration.k8s.io",
        "",
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration ValidatingAdmissionPolicy \
         ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding",
    ),
];

/// Each built-in kind with its group, by its name in manifests, which no two groups share.
static BY_NAME: LazyLock<FxHashMap<&str, (&str, Kind)>> = LazyLock::new(|| {
    let kind = |(group, name, namespaced)| (name, (group, Kind::by_convention(group, name, namespaced)));
    listed().map(kind).collect()
});

/// The group and name of each built-in kind, and whether it is namespaced.
fn listed() -> impl Iterator<Item = (&'static str, &'static str, bool)> {
    BUILT_IN.into_iter().flat_map(|(group, namespaced, cluster_wide)| {
        let kinds = |names: &'static str, scope| names.split_whitespace().map(move |name| (group, name, scope));
        kinds(namespaced, true).chain(kinds(cluster_wide, false))
    })
}

impl Kind {
    pub fn new(plural: &str, group: &str, namespaced: bool) -> Self {
        let resource = if group.is_empty() { plural.into() } else { format_smolstr!("{plural}.{group}") };
        Self { resource, namespaced }
    }

    /// The kind under the plural that Kubernetes' convention gives it.
    pub fn by_convention(group: &str, kind: &str, namespaced: bool) -> Self {
        let lower = kind.to_lowercase();
        let plural = match lower.strip_suffix('y') {
            _ if lower == "endpoints" => lower,
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if lower.ends_with(['s', 'x']) || lower.ends_with("ch") || lower.ends_with("sh") => lower + "es",
            _ => lower + "s",
        };
        Self::new(&plural, group, namespaced)
    }

    /// The built-in kind of this group and name.
    pub fn built_in(group: &str, kind: &str) -> Option<&'static Self> {
        BY_NAME.get(kind).filter(|(own, _)| *own == group).map(|(_, kind)| kind)
    }

    /// Every built-in kind, in no order.
    pub fn all_built_in() -> impl Iterator<Item = &'static Self> {
        BY_NAME.values().map(|(_, kind)| kind)
    }

    /// Refuses a built-in kind that is misspelt or in the wrong group, which would pass for a custom one.
    pub fn check_spelling(group: &str, kind: &str) -> Result<()> {
        if Self::built_in(group, kind).is_some() {
            return Ok(());
        }
        let siblings: Vec<_> = listed().filter(|&(own, ..)| own == group).map(|(_, name, _)| name).collect();
        match BY_NAME.get(kind) {
            // The group of a custom kind has a dot.
            Some((own, _)) if !group.contains('.') => {
                let version = if own.is_empty() { "v1".to_owned() } else { format!("{own}/v1") };
                Err(Error::new(format!("a {kind} does not have this `apiVersion`")).remedy(format!("write {version}")))
            }
            _ if nearest(kind, &siblings).is_some() => Err(Error::unknown("kind", kind, siblings)),
            _ => Ok(()),
        }
    }
}
