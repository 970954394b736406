//! Joins the controllers and Pods of an export to their owners, so that each Pod is counted once.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::{Controller, Controllers, Kind};
use crate::cluster::{Id, OwnerId, PodId, TeamId};
use crate::manifest::{Body, Object};
use crate::size::Size;
use crate::workload::Law;
use crate::world::World;
use crate::{Name, Time};

/// What is remembered while an export is read.
#[derive(Debug, Default)]
pub(crate) struct Heirs {
    /// By team, kind and name: the controllers that others made, and the owners that are not simulated.
    owners: FxHashMap<(TeamId, Name, Name), (OwnerId, bool)>,
    /// How many seconds each CronJob's completed Jobs took.
    durations: FxHashMap<OwnerId, Vec<f64>>,
}

impl Controllers {
    /// Puts a ReplicaSet under its Deployment or a Job under its CronJob. False if the object is no such child.
    pub fn restore_child(&mut self, world: &mut World, team: TeamId, object: &Object, heirs: &mut Heirs) -> bool {
        let metadata = &object.metadata;
        let Some(parent) = metadata.controller().and_then(|owner| self.find(team, &owner.kind, &owner.name)) else {
            return false;
        };
        let child = self.with(parent, |controllers, Controller { identity, kind, .. }| match (kind, &object.body) {
            (Kind::Deployment(deployment), Body::ReplicaSet(set)) => {
                let revision = metadata.annotations.revision.parse().unwrap_or(0);
                world.book(deployment.parent.tariff, &Size::AS_TEMPLATE, 1);
                Some(deployment.restore(controllers, world, identity, &set.spec, revision))
            }
            (Kind::CronJob(cron), Body::Job(manifest)) => {
                world.book(cron.parent.tariff, &Size::AS_TEMPLATE, 1);
                let (own, mut job) = cron.add_job(world, identity, &metadata.name, Some(&manifest.spec));
                let (id, status) = (job.maker.owner, &manifest.status);
                job.resume_from(status, world.now());
                job.outcome.into_iter().for_each(|(_, has_succeeded)| cron.note_finished(id, has_succeeded));
                let took = status
                    .start_time
                    .zip(status.completion_time)
                    .map(|(start, end)| Time::between(start, end).seconds());
                heirs.durations.entry(parent).or_default().extend(took);
                controllers.insert(id, own, Kind::Job(job));
                Some(id)
            }
            _ => None,
        });
        let Some(child) = child.flatten() else { return false };
        world.stir(child);
        heirs.owners.insert((team, object.kind.clone(), metadata.name.clone()), (child, true));
        true
    }

    /// Gives a Pod that has not been launched yet to its owner.
    pub fn restore_pod(&mut self, world: &mut World, id: PodId, object: &Object, heirs: &mut Heirs) {
        let (team, Body::Pod(manifest)) = (world.cluster.profile_of(id).team, &object.body) else { return };
        let Some(owner) = object.metadata.controller() else { return };
        let stranger = || (world.cluster.add_owner(&format_smolstr!("{}/{}", owner.kind, owner.name), ""), false);
        let (owner, is_simulated) = match self.find(team, &owner.kind, &owner.name) {
            Some(owner) => (owner, true),
            None => *heirs.owners.entry((team, owner.kind.clone(), owner.name.clone())).or_insert_with(stranger),
        };
        let pod = &mut world.cluster.pods[id];
        let detail = pod.detail.get_or_insert_default();
        match self.get(owner).map(|controller| &controller.kind) {
            Some(Kind::StatefulSet(set)) => {
                detail.revision = set.spec.template.hash;
                pod.serial = object
                    .metadata
                    .name
                    .rsplit('-')
                    .next()
                    .and_then(|ordinal| ordinal.parse().ok())
                    .unwrap_or(u32::MAX);
            }
            Some(Kind::DaemonSet(set)) => {
                let terms = manifest
                    .spec
                    .affinity
                    .node_affinity
                    .required
                    .iter()
                    .flat_map(|selector| &selector.node_selector_terms);
                let named = terms.flat_map(|term| &term.match_fields).flat_map(|field| &field.values);
                detail.revision = set.spec.template.hash;
                detail.target = named.chain([&manifest.spec.node_name]).find_map(|name| world.cluster.nodes.find(name));
                pod.serial = detail.target.map_or(0, |node| node.index() as u32);
            }
            _ => {}
        }
        pod.owner = owner;
        if is_simulated {
            world.adopt(id, owner);
        }
    }

    /// Gives exported CronJobs and their Jobs the run times that their history shows, where the scenario gives none.
    pub fn infer_run_times(&mut self, world: &mut World, heirs: Heirs) {
        if world.is_timeless() {
            return;
        }
        for id in self.slots.ids() {
            self.with(id, |_, Controller { identity, kind, .. }| {
                let source = match kind {
                    Kind::Job(job) if job.outcome.is_none() => job.parent.unwrap_or(id),
                    Kind::CronJob(_) => id,
                    _ => return,
                };
                if identity.run_time.is_none() {
                    let durations = heirs.durations.get(&source).filter(|durations| !durations.is_empty());
                    let choice = |durations: &Vec<f64>| Law::choice(durations.iter().map(|&seconds| (seconds, 1.0)).collect()).into();
                    identity.run_time = durations.map(choice).map(Arc::new);
                    world.notes.insert(match (durations, &kind) {
                        (Some(_), _) => "Exported CronJobs with no `run_time` under `controllers` take as long as their completed Jobs did.",
                        (None, Kind::CronJob(_)) => "Exported CronJobs with no completed Job and no `run_time` under `controllers` start no Jobs.",
                        (None, _) => "Exported Jobs with no `run_time` under `controllers` run to the end of the simulation.",
                    }.into());
                }
            });
        }
    }
}
