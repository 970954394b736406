//! The named objects, and the kinds that they can be of.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Name;
use crate::admission::quota::QuotaId;
use crate::cluster::{ClaimId, OwnerId, PodId, TariffId, TeamId};
use crate::manifest::{DefinitionSpec, Kind, Object};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key {
    /// The kind's resource name, such as `deployments.apps`.
    pub resource: Name,
    /// `None` for a kind that is cluster-wide.
    pub team: Option<TeamId>,
    pub name: Name,
}

/// What stands for an object in the world. A Pod or claim can go unasked, so its ticket is kept too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Handle {
    None,
    Pod(PodId, u32),
    Claim(ClaimId, u32),
    Quota(QuotaId),
    Controller(OwnerId),
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// As it is after admission, unless it `is_as_written`.
    pub object: Arc<Object>,
    /// Whether it is the manifest of a Pod that has not changed since, and whose profile has what admission made of it.
    pub is_as_written: bool,
    /// The manifest that was last applied, as it was written.
    pub applied: Option<Arc<Object>>,
    pub handle: Handle,
    /// What it is charged, unless it is a Pod or a claim, whose charges the world keeps.
    pub tariff: Option<TariffId>,
}

impl Entry {
    pub fn new(object: Arc<Object>, handle: Handle) -> Self {
        Self { object, is_as_written: false, applied: None, handle, tariff: None }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Store {
    pub entries: FxHashMap<Key, Entry>,
    custom: FxHashMap<(Name, Name), Kind>,
    /// How many names have been made for `generateName`.
    pub generated: u32,
}

impl Store {
    pub fn kind(&self, group: &str, kind: &str) -> Option<&Kind> {
        Kind::built_in(group, kind).or_else(|| self.custom.get(&(group.into(), kind.into())))
    }

    pub fn define(&mut self, spec: &DefinitionSpec) {
        let kind = Kind::new(&spec.names.plural, &spec.group, spec.scope != "Cluster");
        self.custom.insert((spec.group.clone(), spec.names.kind.clone()), kind);
    }

    /// Takes a kind that was never defined to be namespaced, with the usual plural.
    pub fn assume(&mut self, group: &str, kind: &str) -> &Kind {
        self.custom.entry((group.into(), kind.into())).or_insert_with(|| Kind::by_convention(group, kind, true))
    }

    /// A note for an object that is only counted here, and on a cluster could change what is admitted or placed.
    pub fn unsimulated_effect(&self, object: &Object) -> Option<String> {
        let kind = &object.kind;
        let effect = match kind.as_str() {
            "MutatingWebhookConfiguration" | "MutatingAdmissionPolicy" => {
                "Webhooks are not called: a team's `inject` stands in for the containers that they add."
            }
            "ValidatingWebhookConfiguration" | "ValidatingAdmissionPolicy" => {
                "Admission webhooks and policies are not evaluated, and refuse nothing."
            }
            "CSIStorageCapacity" => {
                "CSIStorageCapacity objects are not read: a scenario's `storage` gives a class its capacity."
            }
            _ if Kind::built_in(object.group(), kind).is_some() => return None,
            _ => {
                return Some(format!(
                    "Each {kind} is only counted: what its operator would create or change is not simulated."
                ));
            }
        };
        Some(effect.into())
    }

    /// Whether a quota can count objects of this resource name.
    pub fn is_countable(&self, resource: &str) -> bool {
        let is_it = |kind: &Kind| kind.namespaced && kind.resource == resource;
        Kind::all_built_in().any(is_it) || self.custom.values().any(is_it)
    }

    /// The keys of the entries that pass a test, in order.
    pub fn keys(&self, test: impl Fn(&Key, &Entry) -> bool) -> Vec<Key> {
        let mut keys: Vec<Key> =
            self.entries.iter().filter(|(key, entry)| test(key, entry)).map(|(key, _)| key.clone()).collect();
        keys.sort_unstable();
        keys
    }
}
