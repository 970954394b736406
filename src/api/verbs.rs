//! Create, apply, patch and delete, in the order of checks that the API server keeps.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::Value;
use smol_str::format_smolstr;

use super::store::{Entry, Handle, Key};
use super::{ControlPlane, patch};
use crate::admission::quota::{Denial, Usage};
use crate::admission::{Reason, Refusal, validation};
use crate::cluster::{TariffId, TeamId};
use crate::controller::Identity;
use crate::manifest::{Body, DEFAULT_NAMESPACE, Object, counted_resource};
use crate::metrics::Asked;
use crate::size::Size;
use crate::{Error, Name};

/// What every namespace is given, and gets back if it is deleted.
const FURNITURE: [(&str, &str, &str); 2] =
    [("ConfigMap", "configmaps", "kube-root-ca.crt"), ("ServiceAccount", "serviceaccounts", "default")];

/// Kinds that controllers make beside Pods and claims.
const UNSIMULATED: [&str; 3] = ["endpoints", "endpointslices.discovery.k8s.io", "controllerrevisions.apps"];

/// An answer other than success.
#[derive(Clone, Debug)]
pub(crate) struct Rejection {
    pub code: u16,
    pub message: String,
}

impl Rejection {
    /// A refusal of the object at `key`, which is of this `kind`.
    pub(super) fn of(refusal: &Refusal, kind: &str, key: &Key) -> Self {
        Self { code: refusal.code, message: refusal.message(kind, &key.resource, &key.name) }
    }
}

impl From<Error> for Rejection {
    fn from(malformed: Error) -> Self {
        Self { code: 400, message: malformed.cause().into() }
    }
}

/// What applying a manifest did, in kubectl's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Created,
    Configured,
    Unchanged,
}

/// The part of an object that an update may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Spec,
    Status,
    Resize,
}

impl ControlPlane {
    /// The team of this name. If it is new, it gets a Namespace and what a namespace starts with.
    pub fn open_namespace(&mut self, name: &str) -> TeamId {
        let key = Key { resource: "namespaces".into(), team: None, name: name.into() };
        if !self.store.entries.contains_key(&key) {
            self.put(key, Arc::new(Object::new("v1", "Namespace", "", name, Body::Namespace(Box::default()))));
        }
        self.world.cluster.team(name)
    }

    pub(super) fn furnish(&mut self, team: TeamId) {
        for (kind, resource, name) in FURNITURE {
            let key = Key { resource: resource.into(), team: Some(team), name: name.into() };
            if !self.store.entries.contains_key(&key) {
                self.put(key, Arc::new(Object::new("v1", kind, "", name, Body::Other {})));
            }
        }
    }

    /// Where an object belongs. One that names no namespace is in `default`.
    pub fn key(&mut self, group: &str, kind: &str, namespace: &str, name: &Name) -> Result<Key, Rejection> {
        let kind = match self.store.kind(group, kind) {
            Some(kind) => kind.clone(),
            None if self.is_strict => {
                return Err(Rejection {
                    code: 404,
                    message: "the server could not find the requested resource".into(),
                });
            }
            None => self.store.assume(group, kind).clone(),
        };
        let namespace = if namespace.is_empty() { DEFAULT_NAMESPACE } else { namespace };
        let home = Key { resource: "namespaces".into(), team: None, name: namespace.into() };
        let is_built_in = matches!(namespace, DEFAULT_NAMESPACE | "kube-system" | "kube-public" | "kube-node-lease");
        if kind.namespaced && self.is_strict && !is_built_in && !self.store.entries.contains_key(&home) {
            return Err(not_found(&home));
        }
        Ok(Key {
            resource: kind.resource,
            team: kind.namespaced.then(|| self.open_namespace(namespace)),
            name: name.clone(),
        })
    }

    pub fn key_of(&mut self, object: &Object) -> Result<Key, Rejection> {
        self.key(object.group(), &object.kind, &object.metadata.namespace, &object.metadata.name)
    }

    /// Whether a quota key is one that the API server keeps count of.
    pub fn tracks(&self, key: &str) -> bool {
        counted_resource(key).is_some_and(|resource| !key.starts_with("count/") || self.store.is_countable(resource))
    }

    /// A warning for each quota key that limits nothing, on a cluster or here.
    pub fn unenforced_keys(&self) -> Vec<String> {
        let (cluster, ledger) = (&self.world.cluster, &self.world.ledger);
        let mut warnings = IndexMap::new();
        for line in ledger.lines.values().filter(|line| line.in_force) {
            warnings.entry(&line.key).or_insert_with(|| {
                let why = match line.key.strip_prefix("count/") {
                    Some(resource) if UNSIMULATED.contains(&resource) => "the controllers that make those objects are not simulated",
                    _ if self.tracks(&line.key) => return None,
                    Some(_) => "no such kind is known, and Kubernetes accepts the key without enforcing it",
                    None => "Kubernetes accepts that key and never enforces it; for a device, use `requests.` before its name",
                };
                let quota = &ledger.quotas[line.quota];
                Some(format!("The quota {}/{} sets `{}`, but {why}.", cluster.teams[*quota.teams.first()?].name, quota.name, line.key))
            });
        }
        warnings.into_values().flatten().collect()
    }

    /// Whether a controller was created or changed by a request, and not only seen in an export.
    pub fn was_given(&self, identity: &Identity) -> bool {
        let kind = ["apps", "batch", ""].into_iter().find_map(|group| self.store.kind(group, &identity.kind));
        let key = kind.map(|kind| Key {
            resource: kind.resource.clone(),
            team: Some(identity.team),
            name: identity.name.clone(),
        });
        key.and_then(|key| self.store.entries.get(&key))
            .is_some_and(|entry| entry.applied.is_some() || !entry.object.exists())
    }

    pub fn create(&mut self, object: &Arc<Object>) -> Result<Key, Rejection> {
        let mut key = self.key_of(object)?;
        if key.name.is_empty() && !object.metadata.generate_name.is_empty() {
            self.store.generated += 1;
            key.name = format_smolstr!("{}{:05}", object.metadata.generate_name, self.store.generated);
        }
        if !object.metadata.annotations.helm_hook.is_empty() {
            self.world.notes.insert("Helm hooks and tests are created like any other object, and stay.".into());
        }
        let is_duplicate = self.stored(&key).is_some();
        let what = match object.body {
            Body::Pod(_) => Some(Asked::Pod),
            Body::Claim(_) => Some(Asked::Claim),
            _ => None,
        };
        let created = validation::object_name(object.group(), &object.kind, &key.name).map_err(Denial::from).and_then(
            |()| match (&object.body, key.team) {
                (Body::Pod(pod), Some(team)) => self.create_pod(&key, team, object, pod, is_duplicate),
                (Body::Claim(claim), Some(team)) => self.create_claim(&key, team, object, claim, is_duplicate),
                _ => self.write(&key, object.clone(), None, is_duplicate),
            },
        );
        if let Some((team, what)) = key.team.zip(what.or(created.is_err().then_some(Asked::Object))) {
            self.world.meter.submit(team, what, 1);
            if let Err(denial) = &created {
                self.world.refuse(team, what, &self.world.ask(), [1, 1], denial, Some(&key.name));
            }
        }
        created.map(|()| key.clone()).map_err(|denial| self.reject(&denial, &key, object))
    }

    /// Creates an object, or brings the existing one in line with it, as `kubectl apply` does.
    pub fn apply(&mut self, object: &Arc<Object>) -> Result<Outcome, Rejection> {
        let key = self.key_of(object)?;
        let (key, outcome) = match self.stored(&key) {
            None => (self.create(object)?, Outcome::Created),
            // The timeline, a policy or an autoscaler may have changed a controller or a quota since.
            Some(entry)
                if entry.applied.as_ref() == Some(object)
                    && !matches!(entry.handle, Handle::Controller(_) | Handle::Quota(_)) =>
            {
                return Ok(Outcome::Unchanged);
            }
            Some(entry) => {
                let old = self.current(&entry);
                let mut merged = old.to_value();
                let last = entry.applied.map(|last| last.to_value());
                let last = last.or_else(|| old.exists().then(|| patch::written_by_hand(&merged)));
                patch::three_way(&mut merged, last.as_ref(), &object.to_value());
                let new = Object::from_value(merged)?;
                let is_resize = matches!((&old.body, &new.body), (Body::Pod(old), Body::Pod(new)) if super::pods::is_resize(&old.spec, &new.spec));
                let parts: &[Part] = match object.body {
                    Body::Node(_) => &[Part::Spec, Part::Status],
                    _ if is_resize => &[Part::Resize, Part::Spec],
                    _ => &[Part::Spec],
                };
                parts.iter().try_for_each(|&part| self.update(&key, new.clone(), part))?;
                (key, if new == *old { Outcome::Unchanged } else { Outcome::Configured })
            }
        };
        self.store.entries.entry(key).and_modify(|entry| entry.applied = Some(object.clone()));
        Ok(outcome)
    }

    /// Applies a JSON merge patch.
    pub fn patch(&mut self, key: &Key, patch: &Value, part: Part) -> Result<(), Rejection> {
        let entry = self.entry(key).ok_or_else(|| not_found(key))?;
        let mut merged = self.current(&entry).to_value();
        json_patch::merge(&mut merged, patch);
        self.update(key, Object::from_value(merged)?, part)
    }

    fn update(&mut self, key: &Key, mut new: Object, part: Part) -> Result<(), Rejection> {
        let entry = self.entry(key).ok_or_else(|| not_found(key))?;
        let old = self.current(&entry);
        patch::keep_other_parts(&mut new, &old, part);
        let is_released = new.metadata.deletion_timestamp.is_some() && new.metadata.finalizers.is_empty();
        let updated = match entry.handle {
            Handle::Pod(pod, _) => self.update_pod(key, pod, &old, new, part),
            Handle::Claim(claim, _) => self.update_claim(key, claim, &old, new, part),
            _ => self.write(key, Arc::new(new), Some(&entry), false),
        };
        if let (Err(denial), Handle::Claim(..) | Handle::Pod(..), Some(team)) = (&updated, entry.handle, key.team) {
            let what = if let Handle::Pod(..) = entry.handle { Asked::Pod } else { Asked::Claim };
            self.world.refuse(team, what, &self.world.ask(), [0, 1], denial, Some(&key.name));
        }
        updated.map_err(|denial| self.reject(&denial, key, &old))?;
        if is_released { self.delete(key) } else { Ok(()) }
    }

    /// Deletes an object, or only marks it so while it has finalizers.
    pub fn delete(&mut self, key: &Key) -> Result<(), Rejection> {
        let mut entry = self.entry(key).ok_or_else(|| not_found(key))?;
        // Kubernetes' own finalizers are dropped by its controllers, whose work the world does.
        if entry.object.metadata.finalizers.iter().any(|finalizer| !finalizer.contains("kubernetes.io/")) {
            Arc::make_mut(&mut entry.object).metadata.deletion_timestamp = Some(Timestamp::UNIX_EPOCH);
            self.store.entries.insert(key.clone(), entry);
            return Ok(());
        }
        match entry.handle {
            Handle::Pod(pod, _) => self.world.delete_pod(pod),
            Handle::Claim(claim, _) => self.world.delete_claim(claim),
            _ => {
                self.store.entries.remove(key);
                entry.tariff.into_iter().for_each(|tariff| self.world.book(tariff, &Size::AS_TEMPLATE, -1));
                self.uninstall(key, &entry);
            }
        }
        let has_home = |team: &TeamId| {
            let name = self.world.cluster.teams[*team].name.clone();
            self.store.entries.contains_key(&Key { resource: "namespaces".into(), team: None, name })
        };
        key.team.filter(has_home).into_iter().for_each(|team| self.furnish(team));
        Ok(())
    }

    /// Admits a new or changed object that is neither a Pod nor a claim.
    fn write(
        &mut self,
        key: &Key,
        mut object: Arc<Object>,
        old: Option<&Entry>,
        is_duplicate: bool,
    ) -> Result<(), Denial> {
        self.prepare(&mut object, old.map(|entry| &*entry.object))?;
        let paid = old.and_then(|entry| entry.tariff);
        if let Some(tariff) = self.tariff(key, &object).filter(|&tariff| Some(tariff) != paid) {
            self.world.judge(tariff, &Size::AS_TEMPLATE, paid.map(|paid| (paid, Size::AS_TEMPLATE)))?;
        }
        refuse_duplicate(key, is_duplicate)?;
        self.put(key.clone(), object);
        Ok(())
    }

    /// Stores an object that is neither a Pod nor a claim, with no questions asked.
    pub(super) fn put(&mut self, key: Key, object: Arc<Object>) {
        let (old, tariff) = (self.store.entries.remove(&key), self.tariff(&key, &object));
        for (tariff, sign) in [(old.as_ref().and_then(|old| old.tariff), -1), (tariff, 1)] {
            tariff.into_iter().for_each(|tariff| self.world.book(tariff, &Size::AS_TEMPLATE, sign));
        }
        let (applied, handle) = old.map_or((None, Handle::None), |old| (old.applied, old.handle));
        self.store.entries.insert(key.clone(), Entry { applied, tariff, ..Entry::new(object.clone(), handle) });
        let handle = self.install(&key, &object, handle);
        self.store.entries.entry(key).and_modify(|entry| entry.handle = handle);
    }

    fn tariff(&mut self, key: &Key, object: &Object) -> Option<TariffId> {
        Some(self.world.ledger.tariff(key.team?, Usage::of_object(&key.resource, &object.body)))
    }

    /// The entry of an object that exists, also of one that was never given by name.
    pub(super) fn entry(&mut self, key: &Key) -> Option<Entry> {
        self.stored(key).or_else(|| self.keep(key, self.unnamed_pod(key).filter(|_| key.resource == "pods")))
    }

    /// The same, short of searching for a Pod whose name was generated.
    fn stored(&mut self, key: &Key) -> Option<Entry> {
        let is_there = |entry: &&Entry| match entry.handle {
            Handle::Pod(pod, ticket) => self.world.has_pod(pod, ticket),
            Handle::Claim(claim, ticket) => self.world.has_claim(claim, ticket),
            _ => true,
        };
        self.store.entries.get(key).filter(is_there).cloned().or_else(|| self.keep(key, self.unnamed(key)))
    }

    fn keep(&mut self, key: &Key, entry: Option<Entry>) -> Option<Entry> {
        entry.inspect(|entry| _ = self.store.entries.insert(key.clone(), entry.clone()))
    }

    fn unnamed(&self, key: &Key) -> Option<Entry> {
        match key.resource.as_str() {
            "persistentvolumeclaims" => self.unnamed_claim(key),
            "nodes" => self.unnamed_node(key),
            _ => None,
        }
    }

    /// An object with what has become of it since it was stored.
    fn current(&self, entry: &Entry) -> Arc<Object> {
        let mut object = entry.object.clone();
        match (entry.handle, &mut Arc::make_mut(&mut object).body) {
            (Handle::Pod(id, _), Body::Pod(pod)) => self.refresh_pod(id, entry.is_as_written, pod),
            (Handle::Claim(id, _), Body::Claim(claim)) => self.refresh_claim(id, claim),
            (Handle::Controller(id), Body::Deployment(own) | Body::StatefulSet(own) | Body::ReplicaSet(own)) => {
                own.spec.replicas = self.controllers.replicas(id);
            }
            _ => {}
        }
        object
    }

    fn reject(&self, denial: &Denial, key: &Key, object: &Object) -> Rejection {
        Rejection::of(&self.world.ledger.word(denial), &object.kind, key)
    }
}

fn not_found(key: &Key) -> Rejection {
    Rejection { code: 404, message: format!("{} \"{}\" not found", key.resource, key.name) }
}

/// The name is the last thing that is checked, after quota.
pub(super) fn refuse_duplicate(key: &Key, is_duplicate: bool) -> Result<(), Refusal> {
    if is_duplicate {
        return Err(Refusal::new(
            409,
            Reason::Invalid,
            format_args!("{} \"{}\" already exists", key.resource, key.name),
        ));
    }
    Ok(())
}
