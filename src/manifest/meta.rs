//! What every object has: a name, labels and owners, and the selectors that match labels.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::fields;
use crate::Name;

/// The namespace of an object that names none.
pub(crate) const DEFAULT_NAMESPACE: &str = "default";

pub type Labels = BTreeMap<Name, Name>;

fields! {
    pub struct Metadata {
        pub name: Name,
        pub generate_name: Name,
        pub namespace: Name,
        // Only an object that exists on a cluster has one.
        pub uid: Name,
        pub labels: Labels,
        pub annotations: Annotations,
        pub finalizers: Vec<Name>,
        pub owner_references: Vec<OwnerReference>,
        pub creation_timestamp: Option<Timestamp>,
        pub deletion_timestamp: Option<Timestamp>,
    }

    /// Only these are kept: others can hold a copy of a Secret.
    pub struct Annotations {
        #[serde(rename = "volume.beta.kubernetes.io/storage-class")]
        pub storage_class: Option<Name>,
        #[serde(rename = "storageclass.kubernetes.io/is-default-class")]
        pub is_default_class: Name,
        #[serde(rename = "deployment.kubernetes.io/revision")]
        pub revision: Name,
        #[serde(rename = "helm.sh/hook")]
        pub helm_hook: Name,
    }

    pub struct OwnerReference {
        pub kind: Name,
        pub name: Name,
        pub controller: bool,
    }

    pub struct LabelSelector {
        pub match_labels: Labels,
        pub match_expressions: Vec<Requirement>,
    }

    pub struct Requirement {
        pub key: Name,
        pub operator: Name,
        pub values: Vec<Name>,
    }
}

impl Metadata {
    /// The namespace that an object of a namespaced kind is in.
    pub(crate) fn home(&self) -> &str {
        if self.namespace.is_empty() { DEFAULT_NAMESPACE } else { &self.namespace }
    }

    /// The owner that manages this object.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

impl LabelSelector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| requirement.allows(labels.get(&requirement.key)))
    }
}

impl Requirement {
    /// Whether the key may have this value, or none.
    pub fn allows(&self, value: Option<&Name>) -> bool {
        let number = |text: &Name| text.parse::<i64>().ok();
        let order = || Some(number(value?)?.cmp(&number(self.values.first()?)?));
        match self.operator.as_str() {
            "Gt" => order().is_some_and(std::cmp::Ordering::is_gt),
            "Lt" => order().is_some_and(std::cmp::Ordering::is_lt),
            operator => set_operator_allows(operator, &self.values, value),
        }
    }
}

/// The four operators that label selectors and quota scopes share.
pub(crate) fn set_operator_allows(operator: &str, values: &[Name], value: Option<&Name>) -> bool {
    match operator {
        "In" => value.is_some_and(|value| values.contains(value)),
        "NotIn" => value.is_none_or(|value| !values.contains(value)),
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        _ => false,
    }
}

/// A number of Pods, or a share of them such as `25%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "serde_json::Value")]
pub enum CountOrPercent {
    Count(u32),
    Percent(u32),
}

impl CountOrPercent {
    pub fn rounded_up(self, total: u32) -> u32 {
        self.of(total, 99)
    }

    pub fn rounded_down(self, total: u32) -> u32 {
        self.of(total, 0)
    }

    fn of(self, total: u32, rounding: u64) -> u32 {
        match self {
            Self::Count(count) => count,
            Self::Percent(share) => ((u64::from(total) * u64::from(share) + rounding) / 100).min(1 << 30) as u32,
        }
    }
}

impl TryFrom<serde_json::Value> for CountOrPercent {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        let count = value.as_u64().filter(|&count| count <= 1 << 30).map(|count| Self::Count(count as u32));
        let percent = || Some(Self::Percent(value.as_str()?.strip_suffix('%')?.parse().ok()?));
        count.or_else(percent).ok_or_else(|| format!("{value} is neither a count nor a percentage"))
    }
}

impl From<CountOrPercent> for serde_json::Value {
    fn from(amount: CountOrPercent) -> Self {
        match amount {
            CountOrPercent::Count(count) => count.into(),
            CountOrPercent::Percent(share) => format!("{share}%").into(),
        }
    }
}
