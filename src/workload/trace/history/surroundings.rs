//! What a recording shows of the cluster around its requests: classes, quotas and nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use crate::manifest::{Body, Manifest, Object, Overhead, PodSpec, PriorityClass, RuntimeClass, StorageClass};
use crate::workload::Blueprint;
use crate::{Name, Place, Result};

const PRIORITY: (&str, &str) = ("scheduling.k8s.io/v1", "PriorityClass");
const RUNTIME: (&str, &str) = ("node.k8s.io/v1", "RuntimeClass");
const STORAGE: (&str, &str) = ("storage.k8s.io/v1", "StorageClass");
const CLASSES: [&str; 3] = [PRIORITY.1, RUNTIME.1, STORAGE.1];
const CLUSTER: [&str; 3] = ["Node", "ResourceQuota", "LimitRange"];

#[derive(Debug, Default)]
pub(crate) struct Surroundings {
    /// By kind, namespace and name: each object as it was first seen.
    objects: IndexMap<(Name, Name, Name), Manifest>,
    /// By kind and name: the classes that are known only from the Pods and claims that have them.
    inferred: BTreeMap<(&'static str, Name), Object>,
    /// Quotas and LimitRanges that changed later.
    changed: BTreeSet<String>,
    /// The namespace and name of each quota that denied something.
    denying: BTreeSet<(Name, Name)>,
}

impl Surroundings {
    pub(super) fn wants(kind: &str, with_cluster: bool) -> bool {
        CLASSES.contains(&kind) || with_cluster && CLUSTER.contains(&kind)
    }

    pub(super) fn see(&mut self, place: Place, mut value: Value) -> Result<()> {
        // What a quota had in use is what the replay asks for again.
        if value["kind"] == "ResourceQuota" {
            value["status"] = Value::Null;
        }
        let mut manifest = Manifest::from_value(place, value)?;
        let object = Arc::make_mut(&mut manifest.object);
        (object.metadata.uid, object.metadata.deletion_timestamp) = Default::default();
        match &mut object.body {
            // No recorded Pod mounts a claim, so none would ever be bound.
            Body::StorageClass(class) => class.volume_binding_mode = "Immediate".into(),
            // A node is first seen as it registers, before it is ready.
            Body::Node(node) => node.spec.taints.retain(|taint| !is_startup_taint(&taint.key)),
            _ => {}
        }
        let key = (object.kind.clone(), object.metadata.namespace.clone(), object.metadata.name.clone());
        match self.objects.get(&key) {
            Some(first) if key.0 != "Node" && first.object.body != manifest.object.body => {
                self.changed.insert(format!("{} {}/{}", key.0, key.1, key.2).replace(" /", " "));
            }
            // Labels and devices are added in a node's first moments.
            Some(_) if key.0 != "Node" => {}
            _ => drop(self.objects.insert(key, manifest)),
        }
        Ok(())
    }

    /// Learns from a Pod as a cluster stored it. `asked_for_class` is false if the class was a default.
    pub(super) fn see_pod(&mut self, stored: &PodSpec, asked_for_class: bool) {
        if let Some(value) = stored.priority {
            let (global_default, preemption_policy) = (!asked_for_class, stored.preemption_policy.clone());
            let class = PriorityClass { value, global_default, preemption_policy };
            self.infer(PRIORITY, &stored.priority_class_name, global_default, Body::PriorityClass(class.into()));
        }
        let class =
            RuntimeClass { overhead: Overhead { pod_fixed: stored.overhead.clone() }, ..RuntimeClass::default() };
        self.infer(RUNTIME, &stored.runtime_class_name, false, Body::RuntimeClass(class.into()));
    }

    /// Learns from the message of a denial which quota gave it.
    pub(super) fn see_denial(&mut self, namespace: &Name, message: &str) {
        let quota = message.split_once("exceeded quota: ").and_then(|(_, rest)| rest.split_once(','));
        self.denying.extend(quota.map(|(name, _)| (namespace.clone(), name.into())));
    }

    /// Learns that claims which name no class get this one.
    pub(super) fn see_default_storage(&mut self, name: &Name) {
        self.infer(STORAGE, name, true, storage_class());
        if let Some(class) = self.inferred.get_mut(&(STORAGE.1, name.clone())) {
            class.metadata.annotations.is_default_class = "true".into();
        }
    }

    fn infer(&mut self, (version, kind): (&str, &'static str), name: &Name, replaces: bool, body: Body) {
        let key = (kind, name.clone());
        if !name.is_empty() && (replaces || !self.inferred.contains_key(&key)) {
            self.inferred.insert(key, Object::new(version, kind, "", name, body));
        }
    }

    /// Everything seen, and a plain class for each that `blueprints` name and nothing describes.
    pub(crate) fn into_manifests(
        mut self,
        file: &Place,
        blueprints: &[Blueprint],
        notes: &mut Vec<String>,
    ) -> Vec<Manifest> {
        for blueprint in blueprints {
            if let Some(pod) = &blueprint.pod {
                self.infer(PRIORITY, &pod.spec.priority_class_name, false, Body::PriorityClass(Box::default()));
                self.infer(RUNTIME, &pod.spec.runtime_class_name, false, Body::RuntimeClass(Box::default()));
            }
            if let Some(class) = blueprint.claim.as_ref().and_then(|claim| claim.spec.storage_class_name.as_ref()) {
                self.infer(STORAGE, class, false, storage_class());
            }
        }
        for ((kind, name), object) in self.inferred {
            let manifest = || Manifest { place: file.clone(), object: Arc::new(object) };
            self.objects.entry((kind.into(), Name::default(), name)).or_insert_with(manifest);
        }
        let is_seen = |(team, name): &(Name, Name)| {
            self.objects.contains_key(&("ResourceQuota".into(), team.clone(), name.clone()))
        };
        let unseen: Vec<_> =
            self.denying.iter().filter(|it| !is_seen(it)).map(|(team, name)| format!("{team}/{name}")).collect();
        if !unseen.is_empty() {
            notes.push(format!("a log shows the denials of these quotas and not their limits: {}", unseen.join(", ")));
        }
        if !self.changed.is_empty() {
            let changed: Vec<_> = self.changed.into_iter().collect();
            notes.push(format!("these changed during a recording, and stay as first seen: {}", changed.join(", ")));
        }
        // Every cluster has the system's priority classes.
        let is_built_in = |object: &Object| object.kind == PRIORITY.1 && object.metadata.name.starts_with("system-");
        self.objects.into_values().filter(|manifest| !is_built_in(&manifest.object)).collect()
    }
}

fn storage_class() -> Body {
    let (provisioner, allow_volume_expansion) = ("recorded".into(), true);
    Body::StorageClass(StorageClass { provisioner, allow_volume_expansion, ..StorageClass::default() }.into())
}

fn is_startup_taint(key: &str) -> bool {
    key.starts_with("node.kubernetes.io/") || key == "node.cloudprovider.kubernetes.io/uninitialized"
}
