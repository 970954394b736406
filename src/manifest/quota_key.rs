//! What the keys of a quota's `hard` mean.

use super::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS, STORAGE, is_extended, is_hugepages};

pub(crate) const CLAIMS: &str = "persistentvolumeclaims";
pub(crate) const SERVICES: &str = "services";
pub(crate) const DEVICE_CLAIMS: &str = "resourceclaims.resource.k8s.io";
pub(crate) const STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
pub(crate) const DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";

/// The keys that make every container say how much it needs, in the order of their names.
pub(crate) const COMPUTE_KEYS: [&str; 6] =
    [CPU, "limits.cpu", "limits.memory", MEMORY, "requests.cpu", "requests.memory"];

/// The resources that can be counted under their own name, without `count/`.
pub(crate) const PLAIN_COUNTS: [&str; 7] =
    [PODS, CLAIMS, SERVICES, "configmaps", "secrets", "replicationcontrollers", "resourcequotas"];

/// What a key adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum QuotaKey<'a> {
    /// The requests for a resource: `cpu` for both `cpu` and `requests.cpu`.
    Requests(&'a str),
    /// The limits on a resource.
    Limits(&'a str),
    /// The storage that the claims of this class request.
    ClassStorage(&'a str),
    /// The objects of this resource name, or their ports or devices.
    Count(&'a str),
    /// Nothing: Kubernetes never enforces it.
    Unenforced,
}

impl<'a> QuotaKey<'a> {
    /// Whether a `count/` key names a kind that exists is for the caller to say.
    pub fn of(key: &'a str) -> Self {
        let is_compute = |name| matches!(name, CPU | MEMORY | EPHEMERAL_STORAGE);
        if let Some(resource) = key.strip_prefix("count/") {
            let is_event = matches!(resource, "events" | "events.events.k8s.io");
            return if is_event { Self::Unenforced } else { Self::Count(resource) };
        }
        let of_class = key.contains('/').then(|| key.split_once(STORAGE_CLASS)).flatten();
        match (of_class, key.split_once('.').unwrap_or((key, ""))) {
            (Some((class, "requests.storage")), _) => Self::ClassStorage(class),
            (Some((_, CLAIMS)), _) => Self::Count(CLAIMS),
            _ if key.ends_with(DEVICE_CLASS) => Self::Count(DEVICE_CLAIMS),
            (_, (resource, _)) if is_standard_count(key) => Self::Count(resource),
            _ if is_compute(key) || is_hugepages(key) => Self::Requests(key),
            (_, ("requests", name))
                if is_compute(name) || name == STORAGE || is_hugepages(name) || is_extended(name) =>
            {
                Self::Requests(name)
            }
            (_, ("limits", name)) if is_compute(name) => Self::Limits(name),
            _ => Self::Unenforced,
        }
    }
}

pub(crate) fn is_standard_count(key: &str) -> bool {
    PLAIN_COUNTS.contains(&key) || matches!(key, "services.loadbalancers" | "services.nodeports")
}

/// Whether a key is valid with no domain before it.
pub(crate) fn is_standard_key(key: &str) -> bool {
    !key.contains('/') && QuotaKey::of(key) != QuotaKey::Unenforced
}

/// The kind of object that adds to a key, as its resource name.
pub(crate) fn counted_resource(key: &str) -> Option<&str> {
    match QuotaKey::of(key) {
        QuotaKey::Requests(STORAGE) | QuotaKey::ClassStorage(_) => Some(CLAIMS),
        QuotaKey::Requests(_) | QuotaKey::Limits(_) => Some(PODS),
        QuotaKey::Count(resource) => Some(resource),
        QuotaKey::Unenforced => None,
    }
}

/// The resource of which a key holds down all requests. Each Pod requests one of its node's `pods`.
pub(crate) fn requested_resource(key: &str) -> Option<&str> {
    if let QuotaKey::Requests(resource) = QuotaKey::of(key) { Some(resource) } else { (key == PODS).then_some(PODS) }
}

/// The resource that a key is an amount of. A count, or the name of a resource, stands for itself.
pub(crate) fn measured_resource(key: &str) -> &str {
    match QuotaKey::of(key) {
        QuotaKey::Requests(resource) | QuotaKey::Limits(resource) => resource,
        QuotaKey::ClassStorage(_) => STORAGE,
        QuotaKey::Count(_) | QuotaKey::Unenforced => key,
    }
}

/// Whether a key, or a resource, is measured in bytes.
pub(crate) fn counts_bytes(key: &str) -> bool {
    super::is_bytes(measured_resource(key))
}

/// Whether two keys limit the same thing, as `cpu` and `requests.cpu` do.
pub(crate) fn is_same_quota_key(a: &str, b: &str) -> bool {
    a == b || requested_resource(a).is_some_and(|resource| Some(resource) == requested_resource(b))
}

#[cfg(test)]
mod tests {
    use super::QuotaKey::*;
    use super::*;

    /// The keys are those of the Kubernetes documentation's page on resource quotas.
    #[test]
    fn each_key_means_what_kubernetes_says() {
        for (key, meaning) in [
            ("cpu", Requests("cpu")),
            ("requests.ephemeral-storage", Requests("ephemeral-storage")),
            ("hugepages-2Mi", Requests("hugepages-2Mi")),
            ("requests.nvidia.com/gpu", Requests("nvidia.com/gpu")),
            ("requests.storage", Requests("storage")),
            ("limits.memory", Limits("memory")),
            ("gold.storageclass.storage.k8s.io/requests.storage", ClassStorage("gold")),
            ("gold.storageclass.storage.k8s.io/persistentvolumeclaims", Count("persistentvolumeclaims")),
            ("gpu.example.com.deviceclass.resource.k8s.io/devices", Count("resourceclaims.resource.k8s.io")),
            ("services.nodeports", Count("services")),
            ("count/deployments.apps", Count("deployments.apps")),
            ("limits.nvidia.com/gpu", Unenforced),
            ("nvidia.com/gpu", Unenforced),
            ("storage", Unenforced),
        ] {
            assert_eq!(QuotaKey::of(key), meaning, "{key}");
        }
        assert!(is_same_quota_key("memory", "requests.memory") && !is_same_quota_key("cpu", "limits.cpu"));
    }
}
