//! Pods that are given by name: their creation, updates, resizes and status.

use std::sync::Arc;

use super::store::{Entry, Handle, Key};
use super::verbs::refuse_duplicate;
use super::{ControlPlane, Part};
use crate::Name;
use crate::admission::quota::Denial;
use crate::admission::{Refusal, cost, validation};
use crate::cluster::{Detail, PodId, PodState, ProfileId, TeamId};
use crate::manifest::{Body, LabelSelector, Metadata, Object, Phase, Pod, PodSpec, PodStatus, PodTemplate};
use crate::size::Size;
use crate::world::{Ask, World};

impl ControlPlane {
    pub(super) fn create_pod(
        &mut self,
        key: &Key,
        team: TeamId,
        object: &Arc<Object>,
        pod: &Pod,
        is_duplicate: bool,
    ) -> Result<(), Denial> {
        let world = &mut self.world;
        let mut spec = PodSpec { node_name: Name::default(), ..pod.spec.clone() };
        world.note_unsimulated(&spec);
        world.note_named_node(&pod.spec);
        world.rules.complete(team, &mut spec)?;
        world.rules.check(team, &spec)?;
        let profile = profile_of(world, team, &object.metadata, spec, None);
        let (tariff, size) = (world.cluster.profiles[profile].tariff, world.cluster.profiles[profile].size);
        world.judge(tariff, &size, None)?;
        refuse_duplicate(key, is_duplicate)?;
        let id = self.add_pod(key, object.clone(), profile, &self.world.ask(), true);
        self.world.launch(id);
        self.controllers.offer_orphan(&mut self.world, id);
        Ok(())
    }

    /// Charges and stores a Pod, with no questions asked.
    pub(super) fn add_pod(
        &mut self,
        key: &Key,
        object: Arc<Object>,
        profile: ProfileId,
        ask: &Ask,
        is_as_written: bool,
    ) -> PodId {
        let world = &mut self.world;
        let node_name = if let Body::Pod(pod) = &object.body { Some(pod.spec.node_name.clone()) } else { None };
        let detail = Detail {
            name: Some(key.name.clone()),
            node_name: node_name.filter(|name| !name.is_empty()),
            ..Detail::default()
        };
        let (tariff, size) = (world.cluster.profiles[profile].tariff, world.cluster.profiles[profile].size);
        world.book(tariff, &size, 1);
        let id = world.add_pod(profile, size, ask, Some(Box::new(detail)));
        let entry = Entry::new(object, Handle::Pod(id, world.cluster.pods[id].ticket));
        self.store.entries.insert(key.clone(), Entry { is_as_written, ..entry });
        id
    }

    pub(super) fn update_pod(
        &mut self,
        key: &Key,
        id: PodId,
        old: &Object,
        mut new: Object,
        part: Part,
    ) -> Result<(), Denial> {
        let (Body::Pod(before), Body::Pod(pod)) = (&old.body, &mut new.body) else {
            return Err(Refusal::invalid("kind: field is immutable").into());
        };
        let world = &mut self.world;
        let current = world.cluster.profile_of(id).clone();
        match part {
            Part::Spec => validation::pod_update(&before.spec, &pod.spec)?,
            Part::Resize => {
                pod.spec = resized(&before.spec, &pod.spec)?;
                world.rules.complete_amounts(current.team, &mut pod.spec);
                validation::pod_resize(before, &pod.spec)?;
                world.rules.check(current.team, &pod.spec)?;
            }
            Part::Status => {}
        }
        let profile = profile_of(world, current.team, &new.metadata, counted_spec(pod), current.siblings);
        // Quotas see a resize, and an update that changes a Pod's scope. They never refuse a status.
        let is_judged = part == Part::Resize
            || before.spec.active_deadline_seconds.is_some() != pod.spec.active_deadline_seconds.is_some();
        if is_judged && !matches!(world.cluster.pods[id].state, PodState::Finished(_)) {
            let (tariff, size): (_, Size) =
                (world.cluster.profiles[profile].tariff, world.cluster.profiles[profile].size);
            world.judge(tariff, &size, Some((current.tariff, world.cluster.pods[id].size)))?;
        }
        if profile != world.cluster.pods[id].profile {
            world.reprofile(id, profile);
        }
        if pod.status.phase.is_finished() {
            world.finish_pod(id, pod.status.phase);
        }
        let changed = |entry: &mut Entry| (entry.object, entry.is_as_written) = (Arc::new(new), false);
        self.store.entries.entry(key.clone()).and_modify(changed);
        Ok(())
    }

    pub(super) fn refresh_pod(&self, id: PodId, is_as_written: bool, pod: &mut Pod) {
        if is_as_written {
            let admitted = self.world.cluster.profile_of(id).pod.spec.clone();
            let spec = PodSpec { node_name: pod.spec.node_name.clone(), ..admitted };
            *pod = Pod { spec, status: PodStatus::default() };
        }
        if let Some(node) = self.world.node_of(id) {
            pod.spec.node_name = self.world.cluster.nodes[node].name.clone();
        }
        pod.status.phase = phase(self.world.cluster.pods[id].state, pod.status.phase);
    }

    /// The entry for a Pod that a controller made.
    pub(super) fn unnamed_pod(&self, key: &Key) -> Option<Entry> {
        let cluster = &self.world.cluster;
        let id = cluster.find_generated(key.team?, &key.name)?;
        let PodTemplate { metadata, spec } = PodTemplate::clone(&cluster.profile_of(id).pod);
        let mut object =
            Object::new("v1", "Pod", "", &key.name, Body::Pod(Box::new(Pod { spec, status: PodStatus::default() })));
        object.metadata.labels = metadata.labels;
        Some(Entry::new(Arc::new(object), Handle::Pod(id, cluster.pods[id].ticket)))
    }

    /// A Pod's phase, which is what its status was last set to unless the Pod has moved on.
    pub fn phase_of(&self, id: PodId) -> Phase {
        let cluster = &self.world.cluster;
        let name = cluster.pods[id].detail.as_ref().and_then(|detail| detail.name.clone());
        let entry = name.and_then(|name| {
            self.store.entries.get(&Key { resource: "pods".into(), team: Some(cluster.profile_of(id).team), name })
        });
        let reported = entry
            .filter(|entry| !entry.is_as_written)
            .and_then(|entry| if let Body::Pod(pod) = &entry.object.body { Some(pod.status.phase) } else { None });
        phase(cluster.pods[id].state, reported.unwrap_or_default())
    }
}

fn phase(state: PodState, reported: Phase) -> Phase {
    match state {
        PodState::Finished(phase) => phase,
        _ if state.is_placed() && reported == Phase::Pending => Phase::Running,
        _ => reported,
    }
}

/// An admitted Pod without its node, at the amounts that count for it now.
pub(super) fn counted_spec(pod: &Pod) -> PodSpec {
    PodSpec { node_name: Name::default(), ..cost::during_resize(&pod.spec, &pod.status).into_owned() }
}

pub(super) fn profile_of(
    world: &mut World,
    team: TeamId,
    metadata: &Metadata,
    spec: PodSpec,
    siblings: Option<Arc<LabelSelector>>,
) -> ProfileId {
    let pod = PodTemplate { metadata: Metadata { labels: metadata.labels.clone(), ..Metadata::default() }, spec };
    world.templates.profile(team, pod, siblings, &mut world.ledger, &mut world.cluster)
}

/// A Pod with the amounts of `wanted`, which is all that a resize takes from it.
fn resized(old: &PodSpec, wanted: &PodSpec) -> Result<PodSpec, Refusal> {
    if !old
        .all_containers()
        .map(|container| &container.name)
        .eq(wanted.all_containers().map(|container| &container.name))
    {
        return Err(Refusal::invalid(
            "spec.containers: Forbidden: containers may not be added, removed, renamed or reordered on resize",
        ));
    }
    let mut spec = old.clone();
    spec.all_containers_mut()
        .zip(wanted.all_containers())
        .for_each(|(own, wanted)| own.resources.clone_from(&wanted.resources));
    Ok(spec)
}

/// Whether an update changes the amounts of a Pod's containers.
pub(super) fn is_resize(old: &PodSpec, new: &PodSpec) -> bool {
    resized(old, new).is_ok_and(|resized| resized != *old)
}
