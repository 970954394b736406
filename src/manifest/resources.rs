//! Amounts by resource name, and what kind of resource a name stands for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::fields;
use crate::{Name, Quantity};

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const PODS: &str = "pods";
pub const STORAGE: &str = "storage";
pub const EPHEMERAL_STORAGE: &str = "ephemeral-storage";

pub(crate) fn is_hugepages(resource: &str) -> bool {
    resource.starts_with("hugepages-")
}

/// Whether a resource is a vendor's, such as `nvidia.com/gpu`.
pub(crate) fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/") && !resource.starts_with("requests.")
}

/// Whether a container can ask for this resource.
pub(crate) fn is_container_resource(resource: &str) -> bool {
    matches!(resource, CPU | MEMORY | EPHEMERAL_STORAGE) || is_hugepages(resource) || resource.contains('/')
}

/// Whether a resource is measured in bytes.
pub(crate) fn is_bytes(resource: &str) -> bool {
    matches!(resource, MEMORY | STORAGE | EPHEMERAL_STORAGE) || is_hugepages(resource)
}

/// Whether a container's limit may be above its request.
pub(crate) fn allows_overcommit(resource: &str) -> bool {
    !is_extended(resource) && !is_hugepages(resource)
}

/// Amounts in the order of their names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "BTreeMap<Name, Quantity>", into = "BTreeMap<Name, Quantity>")]
pub struct ResourceList(Vec<(Name, Quantity)>);

impl ResourceList {
    pub fn get(&self, name: &str) -> Option<Quantity> {
        self.0.iter().find(|(known, _)| known == name).map(|&(_, amount)| amount)
    }

    /// The amount in thousandths, zero if there is none.
    pub fn milli(&self, name: &str) -> i128 {
        self.get(name).map_or(0, Quantity::milli)
    }

    pub fn set(&mut self, name: &str, amount: Quantity) {
        self.merge(name, amount, |_, new| new);
    }

    pub fn add(&mut self, name: &str, amount: Quantity) {
        self.merge(name, amount, |old, new| old + new);
    }

    pub fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|(name, amount)| self.add(name, amount));
    }

    /// Raises each amount to at least that of `other`.
    pub fn raise_to(&mut self, other: &Self) {
        other.iter().for_each(|(name, amount)| self.merge(name, amount, Quantity::max));
    }

    /// Takes from `other` the amounts that are missing here.
    pub fn fill_from(&mut self, other: &Self) {
        other.iter().for_each(|(name, amount)| self.merge(name, amount, |old, _| old));
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|(name, _)| keep(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, Quantity)> {
        self.0.iter().map(|(name, amount)| (name, *amount))
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().map(|(name, _)| name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether both hold the same amounts, however they are spelt.
    pub fn same_amounts(&self, other: &Self) -> bool {
        self.names().eq(other.names()) && self.iter().all(|(name, amount)| other.milli(name) == amount.milli())
    }

    fn merge(&mut self, name: &str, amount: Quantity, combine: impl Fn(Quantity, Quantity) -> Quantity) {
        match self.0.binary_search_by(|(known, _)| known.as_str().cmp(name)) {
            Ok(index) => self.0[index].1 = combine(self.0[index].1, amount),
            Err(index) => self.0.insert(index, (name.into(), amount)),
        }
    }
}

impl<S: AsRef<str>> FromIterator<(S, Quantity)> for ResourceList {
    fn from_iter<I: IntoIterator<Item = (S, Quantity)>>(amounts: I) -> Self {
        let mut list = Self::default();
        amounts.into_iter().for_each(|(name, amount)| list.set(name.as_ref(), amount));
        list
    }
}

impl From<BTreeMap<Name, Quantity>> for ResourceList {
    fn from(amounts: BTreeMap<Name, Quantity>) -> Self {
        Self(amounts.into_iter().collect())
    }
}

impl From<ResourceList> for BTreeMap<Name, Quantity> {
    fn from(list: ResourceList) -> Self {
        list.0.into_iter().collect()
    }
}

fields! {
    pub struct Requirements {
        pub requests: ResourceList,
        pub limits: ResourceList,
    }
}

impl Requirements {
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.limits.is_empty()
    }
}
