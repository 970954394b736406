//! What the keys of a quota's `hard` mean.

use crate::manifest::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS, is_extended, is_hugepages};
use crate::size::Size;

pub(super) const CLAIMS: &str = "persistentvolumeclaims";
pub(super) const SERVICES: &str = "services";
pub(super) const DEVICE_CLAIMS: &str = "resourceclaims.resource.k8s.io";
pub(super) const STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
pub(super) const DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";

/// The keys that make every container say how much it needs, in the order of their names.
pub(crate) const COMPUTE_KEYS: [&str; 6] =
    [CPU, "limits.cpu", "limits.memory", MEMORY, "requests.cpu", "requests.memory"];

/// The resources that can be counted under their own name, without `count/`.
pub(super) const PLAIN_COUNTS: [&str; 7] =
    [PODS, CLAIMS, SERVICES, "configmaps", "secrets", "replicationcontrollers", "resourcequotas"];

pub(crate) fn is_standard_count(key: &str) -> bool {
    PLAIN_COUNTS.contains(&key) || matches!(key, "services.loadbalancers" | "services.nodeports")
}

/// Whether a key is valid with no domain before it.
pub(crate) fn is_standard_key(key: &str) -> bool {
    !key.contains('/') && counted_resource(key).is_some()
}

/// The kind of object that adds to a key, as its resource name; `None` if Kubernetes never enforces the key.
/// Whether a `count/` key names a kind that exists is for the caller to say.
pub(crate) fn counted_resource(key: &str) -> Option<&str> {
    let is_compute = |name| matches!(name, CPU | MEMORY | EPHEMERAL_STORAGE);
    if let Some(resource) = key.strip_prefix("count/") {
        return Some(resource).filter(|&resource| !matches!(resource, "events" | "events.events.k8s.io"));
    }
    match (key.split_once(STORAGE_CLASS), key.split_once('.')) {
        (Some((_, CLAIMS | "requests.storage")), _) | (_, Some(("requests", "storage"))) => Some(CLAIMS),
        _ if key.ends_with(DEVICE_CLASS) => Some(DEVICE_CLAIMS),
        _ if is_standard_count(key) => key.split('.').next(),
        _ if is_compute(key) || is_hugepages(key) => Some(PODS),
        (_, Some(("requests", name))) if is_compute(name) || is_hugepages(name) || is_extended(name) => Some(PODS),
        (_, Some(("limits", name))) if is_compute(name) => Some(PODS),
        _ => None,
    }
}

/// The resource whose requests a key holds down: `cpu` for both `cpu` and `requests.cpu`.
pub(crate) fn requested_resource(key: &str) -> Option<&str> {
    let plain = matches!(key, CPU | MEMORY | EPHEMERAL_STORAGE | PODS) || is_hugepages(key);
    if plain { Some(key) } else { key.strip_prefix("requests.").filter(|_| counted_resource(key).is_some()) }
}

/// The index in a [`Size`] of the amount that a key counts.
pub(super) fn slot_of(key: &str) -> Option<usize> {
    match key.split_once(STORAGE_CLASS).map_or(key, |(_, rest)| rest) {
        CPU | "requests.cpu" => Some(Size::CPU),
        MEMORY | "requests.memory" => Some(Size::MEMORY),
        "limits.cpu" => Some(Size::CPU_LIMIT),
        "limits.memory" => Some(Size::MEMORY_LIMIT),
        "requests.storage" => Some(Size::STORAGE),
        _ => None,
    }
}
