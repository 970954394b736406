//! The state at the start: objects that exist already, and are taken as they are.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::claims::template_of;
use super::pods::{counted_spec, profile_of};
use super::store::{Entry, Handle, Key};
use super::{ControlPlane, Rejection};
use crate::cluster::{PodState, TeamId};
use crate::controller::Heirs;
use crate::manifest::{Body, Manifest, Object, Phase, Pod, counted_resource};
use crate::world::Ask;
use crate::{Name, Quantity, Result, Time};

/// The order in which objects must appear, so that each finds what it depends on. `None` for one that runs Pods,
/// uses storage or is merely counted, and so is a request unless it exists already.
pub(crate) fn rank(object: &Object) -> Option<u8> {
    match object.body {
        Body::Definition(_) | Body::Namespace(_) => Some(0),
        Body::Node(_) | Body::PriorityClass(_) | Body::RuntimeClass(_) | Body::StorageClass(_) => Some(1),
        Body::CsiNode(_) | Body::Volume(_) | Body::LimitRange(_) | Body::Quota(_) | Body::Budget(_) => Some(2),
        _ => None,
    }
}

/// Owners come before what they own, and Pods that have a node before those that look for one.
fn order(object: &Object) -> (u8, i64, Option<jiff::Timestamp>) {
    let (rank, priority) = match &object.body {
        Body::Deployment(_) | Body::CronJob(_) => (4, 0),
        Body::ReplicaSet(_)
        | Body::ReplicationController(_)
        | Body::StatefulSet(_)
        | Body::DaemonSet(_)
        | Body::Job(_) => (5, 0),
        Body::PodAutoscaler(_) | Body::Claim(_) => (6, 0),
        Body::Pod(pod) if pod.spec.node_name.is_empty() => (8, pod.spec.priority.unwrap_or(0)),
        Body::Pod(_) => (7, 0),
        _ => (rank(object).unwrap_or(3), 0),
    };
    (rank, -i64::from(priority), object.metadata.creation_timestamp)
}

impl ControlPlane {
    /// Takes objects as they are, in any order, even over quota. Those that were written by hand are validated.
    pub fn restore<'a>(&mut self, manifests: impl IntoIterator<Item = &'a Manifest>) -> Result<()> {
        let mut manifests: Vec<&Manifest> = manifests.into_iter().collect();
        manifests.sort_by_key(|manifest| order(&manifest.object));
        let (mut dumped, mut quotas, mut heirs) = (FxHashSet::default(), Vec::new(), Heirs::default());
        for Manifest { place, object } in manifests {
            let key = self.restore_one(object, &mut heirs).map_err(|rejection| {
                place
                    .error(rejection.message)
                    .remedy("correct it; `kubectl apply --dry-run=server` would refuse it too")
            })?;
            if object.exists() {
                quotas.extend(matches!(object.body, Body::Quota(_)).then(|| key.clone()));
                dumped.insert(key.resource);
            }
        }
        self.controllers.infer_run_times(&mut self.world, heirs);
        quotas.iter().for_each(|key| self.trust_recorded_use(key, &dumped));
        Ok(())
    }

    fn restore_one(&mut self, object: &Arc<Object>, heirs: &mut Heirs) -> Result<Key, Rejection> {
        let key = self.key_of(object)?;
        let ask = Ask { counted: false, ..self.world.ask() };
        match (&object.body, key.team) {
            // Two exports may overlap.
            (Body::Pod(_) | Body::Claim(_), _) if self.store.entries.contains_key(&key) => {}
            (Body::Pod(pod), Some(team)) => self.restore_pod(&key, team, object, pod, heirs),
            (Body::Claim(claim), Some(team)) => {
                let vetted = self.world.price_claim(team, template_of(&object.metadata, claim), &claim.status);
                self.world.book(vetted.tariff, &vetted.size, 1);
                let id = self.world.add_claim(vetted, Some(key.name.clone()), &ask, claim.status.phase == "Bound");
                self.store.entries.insert(
                    key.clone(),
                    Entry::new(object.clone(), Handle::Claim(id, self.world.storage.claims[id].ticket)),
                );
            }
            (_, Some(team)) if self.controllers.restore_child(&mut self.world, team, object, heirs) => {}
            _ => {
                let mut object = object.clone();
                if !object.exists() || matches!(object.body, Body::Quota(_)) {
                    self.prepare(&mut object, None).map_err(|refusal| Rejection::of(&refusal, &object.kind, &key))?;
                }
                self.put(key.clone(), object);
            }
        }
        Ok(key)
    }

    fn restore_pod(&mut self, key: &Key, team: TeamId, object: &Arc<Object>, pod: &Pod, heirs: &mut Heirs) {
        self.world.note_unsimulated(&pod.spec);
        let profile = profile_of(&mut self.world, team, &object.metadata, counted_spec(pod), None);
        let world = &mut self.world;
        let (node, is_deleted) =
            (world.cluster.nodes.find(&pod.spec.node_name), object.metadata.deletion_timestamp.is_some());
        let is_resident = !pod.spec.node_name.is_empty() && !pod.status.phase.is_finished();
        let request = world.cluster.profiles[profile].request(world.cluster.profiles[profile].size);
        let is_homeless =
            is_resident && !world.is_unbounded && node.is_none_or(|node| !world.cluster.nodes.fits(node, &request));
        // A run asks what if the nodes were these, and a preview how things stand.
        let is_displaced = is_homeless && !world.is_timeless();
        let is_tied =
            object.metadata.controller().is_some_and(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node"));
        if is_displaced {
            world.notes.insert("Exported Pods whose node is missing or too small ask for another at the start.".into());
            if is_deleted || (is_tied && node.is_none()) {
                return;
            }
        } else if is_homeless && node.is_none() {
            world.notes.insert("Exported Pods on nodes that were not given use quota, and take no room.".into());
        }
        let id = self.add_pod(key, object.clone(), profile, &Ask { counted: false, ..self.world.ask() }, false);
        let world = &mut self.world;
        self.controllers.restore_pod(world, id, object, heirs);
        if pod.status.phase.is_finished() {
            world.finish_pod(id, pod.status.phase);
            world.cluster.pods[id].node = node;
        } else if is_resident && !is_displaced {
            world.launch(id);
            if is_deleted {
                world.terminate(id, world.cluster.profiles[profile].grace.max(Time::SECOND));
            } else if pod.status.phase == Phase::Running {
                world.set_state(id, PodState::Ready);
            }
        } else {
            world.cluster.pods[id].detail.get_or_insert_default().node_name = None;
            self.unplaced.push(id);
        }
    }

    /// Looks for nodes for the exported Pods that have none, or have lost theirs.
    pub fn place_restored(&mut self) {
        self.unplaced.drain(..).for_each(|pod| self.world.launch(pod));
    }

    /// Where a dump has no object of a kind, takes a quota's own word for what such objects use.
    fn trust_recorded_use(&mut self, key: &Key, dumped: &FxHashSet<Name>) {
        let Some(Entry { object, handle: Handle::Quota(id), .. }) = self.entry(key) else { return };
        let Body::Quota(quota) = &object.body else { return };
        let (ledger, notes) = (&mut self.world.ledger, &mut self.world.notes);
        for line in ledger.quotas[id].lines.clone() {
            let name = ledger.lines[line].key.clone();
            let unseen = quota.status.used.get(&name).unwrap_or_default() - ledger.used(line);
            if let Some(resource) =
                counted_resource(&name).filter(|&resource| !dumped.contains(resource) && unseen.milli() > 0)
            {
                ledger.set_unseen(line, unseen);
                notes.insert(format!(
                    "The export has no {resource}: what its quotas record for them is taken as used, and stays so."
                ));
            }
        }
        self.world.note_turns();
    }

    /// Each key of an exported quota whose computed use differs from the recorded: key, computed and recorded.
    pub fn disagreements(&mut self, object: &Object) -> Vec<(Name, Quantity, Quantity)> {
        let entry = self.key_of(object).ok().and_then(|key| self.entry(&key));
        let (Body::Quota(quota), Some(Entry { handle: Handle::Quota(id), .. })) = (&object.body, entry) else {
            return Vec::new();
        };
        let ledger = &self.world.ledger;
        let pairs = ledger.quotas[id].lines.iter().filter_map(|&line| {
            let key = &ledger.lines[line].key;
            Some((key.clone(), ledger.used(line), quota.status.used.get(key)?))
        });
        pairs.filter(|(_, computed, recorded)| computed.milli() != recorded.milli()).collect()
    }
}
