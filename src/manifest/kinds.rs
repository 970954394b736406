//! The kinds that a fresh API server knows, and the names of their resources.

use smol_str::format_smolstr;

use crate::Name;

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
         ValidatingAdmissionPolicyBinding",
    ),
];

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

    /// Every built-in kind, with its group and its name in manifests.
    pub fn built_in() -> impl Iterator<Item = (&'static str, &'static str, Self)> {
        BUILT_IN.into_iter().flat_map(|(group, namespaced, cluster_wide)| {
            let kinds = |names: &'static str, scope| names.split_whitespace().map(move |name| (name, scope));
            kinds(namespaced, true)
                .chain(kinds(cluster_wide, false))
                .map(move |(name, scope)| (group, name, Self::by_convention(group, name, scope)))
        })
    }
}
