//! Objects as their authors declared them, for recordings that hold controllers and not the Pods that they made.

use rustc_hash::FxHashMap;
use serde_json::Value;
use smol_str::format_smolstr;

use super::{Entry, History, Key, Kind, Surroundings};
use crate::manifest::{ClaimTemplate, PodTemplate, read_fields};
use crate::{Error, Name, Place, Result, Time};

/// Kubernetes supports no more Pods in a cluster.
pub(super) const MOST_REPLICAS: u32 = 150_000;

/// A kind, a namespace and a name.
pub(super) type Identity = (Name, Name, Name);

pub(super) fn identity(object: &Value) -> Identity {
    let text = |path| Name::from(object.pointer(path).and_then(Value::as_str).unwrap_or_default());
    (text("/kind"), text("/metadata/namespace"), text("/metadata/name"))
}

/// The entries of the Pods that each controller has now.
#[derive(Default)]
pub(super) struct Declared(FxHashMap<Identity, Vec<usize>>);

impl Declared {
    /// Takes in an object, without nulls, as it is from `time` on.
    pub(super) fn apply(&mut self, history: &mut History, place: &Place, object: &Value, time: Time) -> Result<()> {
        let (kind, namespace, name) = identity(object);
        if let Some(kind) = Kind::named(&kind) {
            return apply_one(history, Key { kind, namespace, name }, object, time);
        }
        let count = |field: &str| object["spec"][field].as_u64();
        match kind.as_str() {
            "Deployment" | "ReplicaSet" | "ReplicationController" | "StatefulSet" => {
                self.scale(history, object, count("replicas").unwrap_or(1), time)
            }
            "Job" => {
                let at_once = count("parallelism").unwrap_or(1).min(count("completions").unwrap_or(u64::MAX));
                history.caveat("Jobs in a recording without their Pods' run times, which run until they are deleted");
                self.scale(history, object, if object["spec"]["suspend"] == true { 0 } else { at_once }, time)
            }
            kind if Surroundings::wants(kind, history.with_cluster) => {
                history.surroundings.see(place.clone(), object.clone())
            }
            "Namespace" => Ok(()),
            kind => {
                history.caveat(&format!("{kind} changes in a recording, which are not replayed"));
                Ok(())
            }
        }
    }

    /// Ends an object, and the Pods that it has.
    pub(super) fn delete(&mut self, history: &mut History, object: &Value, time: Time) {
        let identity = identity(object);
        for index in self.0.remove(&identity).into_iter().flatten() {
            history.entries[index].ended = Some(time);
        }
        let (kind, namespace, name) = identity;
        if let Some(kind) = Kind::named(&kind) {
            history.end(&Key { kind, namespace, name }, time);
        } else if kind == "Namespace" {
            self.0.retain(|(_, namespace, _), _| *namespace != name);
            let inside = history.latest.iter().filter(|(key, _)| key.namespace == name);
            inside.for_each(|(_, &index)| _ = history.entries[index].ended.get_or_insert(time));
        } else {
            history.other_deleted(&kind);
        }
    }

    /// Adds a Pod that lasts until its owner is deleted.
    pub(super) fn adopt(&mut self, owner: Identity, index: usize) {
        self.0.entry(owner).or_default().push(index);
    }

    fn scale(&mut self, history: &mut History, controller: &Value, replicas: u64, time: Time) -> Result<()> {
        if replicas > MOST_REPLICAS.into() {
            return Err(
                Error::new(format!("{replicas} replicas are too many")).remedy(format!("keep to {MOST_REPLICAS}"))
            );
        }
        let (kind, namespace, name) = identity(controller);
        let blueprint = history.templates.of_pod(&namespace, read_fields(&controller["spec"]["template"])?);
        let claims: Option<Vec<ClaimTemplate>> = read_fields(&controller["spec"]["volumeClaimTemplates"])?;
        let pods = self.0.entry((kind, namespace.clone(), name.clone())).or_default();
        let is_rollout = pods.first().is_some_and(|&first| history.entries[first].blueprint != blueprint);
        if is_rollout {
            history.caveat("rollouts in a recording without Pods, each replayed as replacing all its Pods at once");
        }
        for index in pods.drain(if is_rollout { 0 } else { pods.len().min(replicas as usize) }..) {
            history.entries[index].ended = Some(time);
        }
        for ordinal in pods.len()..replicas as usize {
            let pod = format_smolstr!("{name}-{ordinal}");
            for claim in claims.iter().flatten() {
                let name = format_smolstr!("{}-{pod}", claim.metadata.name);
                let key = Key { kind: Kind::Claim, namespace: namespace.clone(), name: name.clone() };
                if history.live(&key).is_none() {
                    let blueprint = history.templates.of_claim(&namespace, claim.clone());
                    history.add(key, Entry::new(name, blueprint, time));
                }
            }
            let key = Key { kind: Kind::Pod, namespace: namespace.clone(), name: pod.clone() };
            pods.push(history.add(key, Entry::new(pod, blueprint, time)));
        }
        Ok(())
    }
}

fn apply_one(history: &mut History, key: Key, object: &Value, time: Time) -> Result<()> {
    if matches!(object["status"]["phase"].as_str(), Some("Succeeded" | "Failed")) {
        if let Some(index) = history.live(&key) {
            (history.entries[index].ended, history.entries[index].completed) = (Some(time), true);
        }
        return Ok(());
    }
    let blueprint = match key.kind {
        Kind::Claim => history.templates.of_claim(&key.namespace, read_fields(object)?),
        Kind::Pod => {
            let pod: PodTemplate = read_fields(object)?;
            history.surroundings.see_pod(&pod.spec, true);
            history.templates.of_pod(&key.namespace, pod)
        }
    };
    if history.live(&key).is_some() && !key.name.is_empty() {
        history.resize(&key, time, blueprint);
    } else {
        let entry = Entry { placed: Some(time), ..Entry::new(key.name.clone(), blueprint, time) };
        history.add(key, entry);
    }
    Ok(())
}
