//! What the timeline and autoscalers do to a controller without a manifest: scale it, and roll it out.

use super::{Controller, Controllers, Identity, Kind};
use crate::cluster::{NodeId, OwnerId, TemplateId};
use crate::manifest::{ReplicatedSpec, Requirements};
use crate::world::World;

impl Kind {
    /// The spec of a controller that rolls out.
    pub(super) fn spec(&self) -> Option<&ReplicatedSpec> {
        match self {
            Self::Deployment(deployment) => Some(deployment.spec()),
            Self::StatefulSet(set) => Some(&set.spec),
            Self::DaemonSet(set) => Some(&set.spec),
            _ => None,
        }
    }

    pub(super) fn respecify(&mut self, world: &mut World, identity: &Identity, spec: &ReplicatedSpec) {
        match self {
            Self::Deployment(deployment) => deployment.update(world, identity, spec),
            Self::StatefulSet(set) => set.update(world, identity, spec),
            Self::DaemonSet(set) => set.update(world, identity, spec),
            _ => {}
        }
    }
}

impl Controllers {
    /// The replicas of a controller that can be scaled.
    pub fn replicas(&self, id: OwnerId) -> Option<u32> {
        match &self.get(id)?.kind {
            Kind::ReplicaSet(set) => Some(set.replicas),
            Kind::Deployment(deployment) => Some(deployment.replicas()),
            Kind::DaemonSet(_) => None,
            kind => kind.spec().map(|spec| spec.replicas.unwrap_or(1)),
        }
    }

    /// The template that a controller makes its next Pod from.
    pub(super) fn template(&self, id: OwnerId) -> Option<TemplateId> {
        match &self.get(id)?.kind {
            Kind::Deployment(deployment) => deployment.template(),
            Kind::ReplicaSet(set) => Some(set.maker.template),
            Kind::StatefulSet(set) => Some(set.maker.template),
            _ => None,
        }
    }

    /// The templates of the DaemonSets that would put a Pod on a node.
    pub fn daemons_for(&self, world: &World, node: NodeId) -> Vec<TemplateId> {
        let template = |&id: &OwnerId| match &self.get(id)?.kind {
            Kind::DaemonSet(set) => set.suits(world, node, &["NoExecute", "NoSchedule"]).then_some(set.maker.template),
            _ => None,
        };
        self.daemon_sets.iter().filter_map(template).collect()
    }

    pub fn scale(&mut self, world: &mut World, id: OwnerId, replicas: u32) {
        self.with(id, |_, controller| match &mut controller.kind {
            Kind::Deployment(deployment) => deployment.set_replicas(replicas),
            Kind::StatefulSet(set) => set.spec.replicas = Some(replicas),
            Kind::ReplicaSet(set) => {
                (set.replicas, world.templates.all[set.maker.template].desired) = (replicas, replicas)
            }
            _ => {}
        });
        world.stir(id);
    }

    /// Replaces a controller's Pods, with these amounts written over those of their first container.
    /// False if it is of a kind that does not roll out.
    pub fn roll_out(&mut self, world: &mut World, id: OwnerId, amounts: &Requirements) -> bool {
        // Like the stamp of `kubectl rollout restart`, the time makes it new even after a return to an earlier template.
        let now = world.now().micros() as u64;
        let next = |spec: &ReplicatedSpec| {
            let mut next = spec.template.next(amounts);
            next.hash ^= now;
            next
        };
        self.with(id, |_, Controller { identity, kind, .. }| {
            if let Kind::Deployment(deployment) = kind {
                deployment.retemplate(world, identity, next(deployment.spec()));
            } else if let Some(spec) = kind.spec() {
                let spec = ReplicatedSpec { template: next(spec), ..spec.clone() };
                kind.respecify(world, identity, &spec);
            }
        });
        world.stir(id);
        if !amounts.is_empty() {
            self.stir_autoscaler(world, id);
        }
        self.get(id).is_some_and(|controller| controller.kind.spec().is_some())
    }

    /// Has the autoscaler of a controller look again, since someone else has changed what it scales.
    pub fn stir_autoscaler(&self, world: &mut World, id: OwnerId) {
        self.get(id).into_iter().for_each(|controller| self.stir_autoscaler_of(world, &controller.identity));
    }

    pub(super) fn stir_autoscaler_of(&self, world: &mut World, Identity { team, kind, name, .. }: &Identity) {
        self.autoscalers
            .get(&(*team, kind.clone(), name.clone()))
            .into_iter()
            .for_each(|&autoscaler| world.stir(autoscaler));
    }
}
