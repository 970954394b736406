//! The controllers that create Pods. None of them polls: each acts when its Pods change or its own timer fires.

mod autoscaler;
mod commands;
mod cron_job;
mod daemon_set;
mod deployment;
mod exports;
mod history;
mod job;
mod look_ahead;
mod maker;
mod manifests;
mod replica_set;
mod rollout;
mod roster;
mod schedule;
mod shortfall;
mod stateful_set;

pub(crate) use shortfall::CAUSES as SHORTFALL_CAUSES;
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

pub(crate) use exports::Heirs;
pub(crate) use manifests::{MOST_REPLICAS, is_controller, template_of, validate};
pub(crate) use shortfall::Standing;

use crate::cluster::{Id, NodeId, Owner, OwnerId, PodId, Table, TeamId, WorkloadId};
use crate::metrics::{Fold, Metric};
use crate::plan::{Behaviour, Load};
use crate::workload::Distribution;
use crate::world::World;
use crate::{Name, Time};
use autoscaler::Autoscaler;
use cron_job::CronJob;
use daemon_set::DaemonSet;
use deployment::Deployment;
use job::Job;
use maker::Maker;
use replica_set::ReplicaSet;
use shortfall::{Shortfall, Shortfalls};
use stateful_set::StatefulSet;

/// How long a Pod takes to become ready if the scenario does not say.
const USUAL_STARTUP: Time = Time::from_seconds(10);

const EARLY_READINESS: &str =
    "Disruption budgets count a Pod as ready only after its `minReadySeconds`; Kubernetes' count it at once.";

/// Who a controller is, and how its Pods behave.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub team: TeamId,
    pub kind: Name,
    pub name: Name,
    /// What results call it, or the controller above it: `Deployment/api`.
    pub label: Name,
    workload: WorkloadId,
    startup: Time,
    shutdown: Time,
    run_time: Option<Arc<Distribution>>,
    failure_rate: f64,
    load: Option<Arc<Load>>,
}

impl Identity {
    /// Takes in an observation about this controller, which is also one about its team and the cluster.
    fn observe(&self, world: &mut World, metric: Metric, fold: Fold, value: f64) {
        world.meter.observe_workload(self.team, self.workload, metric, fold, value);
    }
}

#[derive(Clone, Debug)]
enum Kind {
    Deployment(Deployment),
    ReplicaSet(ReplicaSet),
    StatefulSet(StatefulSet),
    DaemonSet(DaemonSet),
    Job(Job),
    CronJob(CronJob),
    Autoscaler(Autoscaler),
}

#[derive(Clone, Debug)]
struct Controller {
    identity: Identity,
    kind: Kind,
    shortfall: Shortfall,
    /// The hash of the template that its manifest last gave, which a rollout on the timeline leaves alone.
    given: u64,
}

#[derive(Clone, Debug, Default)]
enum Slot {
    /// An owner that is no controller, or the controller that is at work.
    #[default]
    Empty,
    Taken(Box<Controller>),
    /// A ReplicaSet, which its Deployment holds.
    Under(OwnerId),
    /// A deleted ReplicaSet or Job, whose owner is freed when its last Pod is gone.
    Leaving,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Controllers {
    slots: Table<OwnerId, Slot>,
    /// The controllers that were given by name, by team, kind and name.
    named: FxHashMap<(TeamId, Name, Name), OwnerId>,
    daemon_sets: Vec<OwnerId>,
    /// The HorizontalPodAutoscalers, by the team, kind and name of what they scale.
    autoscalers: FxHashMap<(TeamId, Name, Name), OwnerId>,
    /// For each team, the ReplicaSets that stand alone, and the Pods with their tickets that they could adopt.
    adopters: Table<TeamId, Vec<OwnerId>>,
    orphans: Table<TeamId, Vec<(PodId, u32)>>,
    shortfalls: Shortfalls,
    /// The Jobs whose time to live is over, for the API server to delete.
    pub expired: Vec<(OwnerId, TeamId, Name)>,
    pub behaviours: Arc<[Behaviour]>,
    /// The date of time zero.
    pub anchor: Timestamp,
    pub seed: u64,
}

impl Controllers {
    pub fn find(&self, team: TeamId, kind: &str, name: &str) -> Option<OwnerId> {
        self.named.get(&(team, kind.into(), name.into())).copied()
    }

    /// Every controller that has no other above it, in the order of their creation.
    pub fn all(&self) -> impl Iterator<Item = (OwnerId, &Identity)> {
        self.slots.iter().filter_map(|(id, slot)| match slot {
            Slot::Taken(controller) if !controller.kind.is_child() => Some((id, &controller.identity)),
            _ => None,
        })
    }

    /// Whether a controller has something to look at.
    #[inline]
    pub fn have_news(world: &World) -> bool {
        !world.stirred.is_empty() || world.changed_nodes.as_ref().is_some_and(|nodes| !nodes.is_empty())
    }

    /// Lets the next controller that has news act on it.
    pub fn step(&mut self, world: &mut World) {
        if let Some(nodes) = world.changed_nodes.as_mut().filter(|nodes| !nodes.is_empty()) {
            std::mem::take(nodes).into_iter().for_each(|node| self.tell_daemon_sets(world, node));
        }
        let Some(owner) = world.stirred.pop_front() else { return };
        let Owner { stirs, is_queued, is_content, .. } = &mut world.cluster.owners[owner];
        let stirs = std::mem::take(stirs);
        *is_queued = false;
        if *is_content {
            return;
        }
        world.budget.spend(2);
        self.look_ahead(world);
        match *self.slots.entry(owner) {
            Slot::Under(parent) => self.sync(world, parent, owner, stirs),
            Slot::Leaving if world.cluster.owners[owner].pods().len() == 0 => {
                world.cluster.owners.remove(owner);
                self.slots[owner] = Slot::Empty;
            }
            _ => self.sync(world, owner, owner, stirs),
        }
    }

    fn tell_daemon_sets(&mut self, world: &mut World, node: NodeId) {
        for &id in &self.daemon_sets {
            if let Slot::Taken(controller) = &mut self.slots[id]
                && let Kind::DaemonSet(set) = &mut controller.kind
                && set.note_node(world, node)
            {
                world.stir(id);
            }
        }
    }

    /// Lets the controller `id` act, because `stirred`, which is itself or its ReplicaSet, has had so many `stirs`.
    fn sync(&mut self, world: &mut World, id: OwnerId, stirred: OwnerId, stirs: u32) {
        self.with(id, |controllers, Controller { identity, kind, shortfall, .. }| {
            match kind {
                Kind::Deployment(deployment) => deployment.sync(controllers, world, identity, stirred, stirs),
                Kind::ReplicaSet(set) => {
                    set.adopt(world, controllers.orphans.entry(identity.team));
                    set.sync(world, stirs);
                }
                Kind::StatefulSet(set) => set.sync(world, stirs),
                Kind::DaemonSet(set) => set.sync(world, stirs),
                Kind::Job(job) => job.sync(controllers, world, identity),
                Kind::CronJob(cron) => cron.sync(controllers, world, identity),
                Kind::Autoscaler(autoscaler) => autoscaler.sync(controllers, world, identity),
            }
            let standing = kind.standing(world);
            shortfall.update(world.now(), &standing);
            // What is not wanted any more needs no making up for.
            world.cluster.owners[stirred]
                .displaced
                .truncate(standing.wanted.saturating_sub(standing.pods.ready) as usize);
        });
    }

    /// Lends out a controller, beside all the others.
    fn with<T>(&mut self, id: OwnerId, act: impl FnOnce(&mut Self, &mut Controller) -> T) -> Option<T> {
        match std::mem::take(self.slots.entry(id)) {
            Slot::Taken(mut controller) => {
                let result = act(self, &mut controller);
                self.slots[id] = Slot::Taken(controller);
                Some(result)
            }
            other => {
                self.slots[id] = other;
                None
            }
        }
    }

    fn get(&self, id: OwnerId) -> Option<&Controller> {
        if let Slot::Taken(controller) = self.slots.get(id)? { Some(controller) } else { None }
    }

    fn insert(&mut self, id: OwnerId, identity: Identity, kind: Kind) {
        *self.slots.entry(id) =
            Slot::Taken(Box::new(Controller { identity, kind, shortfall: Shortfall::default(), given: 0 }));
    }

    /// Deletes a controller with all that it owns.
    pub fn delete(&mut self, world: &mut World, id: OwnerId) {
        let Slot::Taken(controller) = std::mem::take(self.slots.entry(id)) else { return };
        let Controller { identity, kind, mut shortfall, .. } = *controller;
        self.shortfalls.add(world, &identity, &mut shortfall);
        if !kind.is_child() {
            self.named.remove(&(identity.team, identity.kind.clone(), identity.name.clone()));
        }
        match kind {
            Kind::Deployment(deployment) => deployment.delete(self, world, &identity),
            Kind::ReplicaSet(set) => {
                self.adopters[identity.team].retain(|&other| other != id);
                set.maker.dismiss(world);
            }
            Kind::StatefulSet(set) => set.delete(world),
            Kind::DaemonSet(set) => {
                self.daemon_sets.retain(|&other| other != id);
                set.maker.dismiss(world);
            }
            Kind::Job(job) => {
                job.parent.into_iter().for_each(|parent| self.forget_job(parent, id));
                self.retire(world, job.maker);
            }
            Kind::Autoscaler(_) => self.autoscalers.retain(|_, other| *other != id),
            Kind::CronJob(cron) => cron.jobs().for_each(|job| self.delete(world, job)),
        }
    }

    /// Deletes the Pods of a ReplicaSet or a Job, of which there can be no end, and frees its owner after them.
    fn retire(&mut self, world: &mut World, maker: Maker) {
        *self.slots.entry(maker.owner) = Slot::Leaving;
        world.stir(maker.owner);
        maker.dismiss(world);
    }

    /// Notes a named Pod that has no owner, which a ReplicaSet may want.
    pub fn offer_orphan(&mut self, world: &mut World, pod: PodId) {
        let profile = world.cluster.profile_of(pod);
        if !profile.pod.metadata.labels.is_empty() {
            let team = profile.team;
            self.orphans.entry(team).push((pod, world.cluster.pods[pod].ticket));
            self.adopters.entry(team).iter().for_each(|&set| world.stir(set));
        }
    }

    /// How a controller stands with its Pods.
    pub fn standing(&self, world: &World, id: OwnerId) -> Option<Standing<'_>> {
        Some(self.get(id)?.kind.standing(world))
    }

    /// Starts the statistics. What a controller has long been refused is then asked for, and refused, anew.
    pub fn start_measuring(&mut self, world: &mut World) {
        for id in self.slots.ids() {
            self.with(id, |_, controller| {
                controller.shortfall.restart(world.now());
                controller.kind.for_each_maker(|maker| maker.start_counting(world));
            });
        }
    }

    /// Reports what the run ends in the middle of.
    pub fn finish(&mut self, world: &mut World) {
        for id in (0..self.slots.len()).map(OwnerId::from_index) {
            self.with(id, |controllers, Controller { identity, kind, shortfall, .. }| {
                controllers.shortfalls.add(world, identity, shortfall);
                kind.for_each_maker(|maker| maker.count_open_waits(world));
                if kind.spec().is_some_and(|spec| spec.min_ready_seconds > 0) && !world.scheduler.budgets.is_empty() {
                    world.notes.insert(EARLY_READINESS.into());
                }
                if let Kind::Deployment(deployment) = kind {
                    deployment.abandon_rollout(world, identity);
                }
            });
        }
        self.shortfalls.report(world);
    }
}

impl Kind {
    /// Whether it is a CronJob's Job.
    fn is_child(&self) -> bool {
        matches!(self, Self::Job(job) if job.parent.is_some())
    }

    fn owner(&self) -> OwnerId {
        match self {
            Self::Deployment(Deployment { parent, .. }) | Self::CronJob(CronJob { parent, .. }) => parent.owner,
            Self::Autoscaler(autoscaler) => autoscaler.owner,
            Self::ReplicaSet(ReplicaSet { maker, .. })
            | Self::StatefulSet(StatefulSet { maker, .. })
            | Self::DaemonSet(DaemonSet { maker, .. })
            | Self::Job(Job { maker, .. }) => maker.owner,
        }
    }

    fn standing(&self, world: &World) -> Standing<'_> {
        match self {
            Self::Deployment(deployment) => deployment.standing(world),
            Self::ReplicaSet(set) => set.maker.standing(world, set.replicas),
            Self::StatefulSet(set) => set.standing(world),
            Self::DaemonSet(set) => set.standing(world),
            Self::Job(job) => job.maker.standing(world, job.wanted),
            Self::CronJob(_) | Self::Autoscaler(_) => Standing::default(),
        }
    }

    fn for_each_maker(&mut self, mut visit: impl FnMut(&mut Maker)) {
        match self {
            Self::Deployment(deployment) => deployment.makers().for_each(visit),
            Self::ReplicaSet(ReplicaSet { maker, .. })
            | Self::StatefulSet(StatefulSet { maker, .. })
            | Self::DaemonSet(DaemonSet { maker, .. })
            | Self::Job(Job { maker, .. }) => visit(maker),
            Self::CronJob(_) | Self::Autoscaler(_) => {}
        }
    }
}
