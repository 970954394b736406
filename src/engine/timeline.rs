//! Carries out the steps of the timeline.

use serde_json::json;

use crate::api::{ControlPlane, Key, Part, Rejection};
use crate::cluster::{Id, OwnerId, Table, ids};
use crate::fleet::Fleet;
use crate::manifest::{Body, Manifest, Object, ResourceList};
use crate::plan::{Action, PLAIN_QUOTA, Plan, Step, Target, When};
use crate::random::Stream;
use crate::world::{Alarm, World};
use crate::{Error, Name, Quantity, Result, Time};

ids! {
    StepId,
}

pub(super) struct Timeline<'a> {
    steps: &'a [Step],
    /// For each step, one stream for its times and one for its choice of nodes.
    streams: Table<StepId, [Stream; 2]>,
}

impl<'a> Timeline<'a> {
    pub fn new(plan: &'a Plan, seed: u64, world: &mut World) -> Self {
        let mut timeline = Self { steps: &plan.timeline, streams: Table::default() };
        for step in &plan.timeline {
            let id = timeline
                .streams
                .push(["times", "choices"].map(|purpose| Stream::new(seed, &["timeline", &step.name, purpose])));
            let wait = if let When::AtRandom(_) = step.when { timeline.gap(id) } else { Time::ZERO };
            timeline.set(world, id, step.from + wait);
        }
        timeline
    }

    fn gap(&mut self, id: StepId) -> Time {
        match self.steps[id.index()].when {
            When::Once => Time::NEVER,
            When::Every(gap) => gap,
            When::AtRandom(mean) => Time::from_seconds_f64(mean.seconds() * self.streams[id][0].exponential()),
        }
    }

    fn set(&self, world: &mut World, id: StepId, time: Time) {
        if time <= self.steps[id.index()].until {
            world.after(time - world.now(), Alarm::Step, 0, id);
        }
    }

    pub fn fire(&mut self, id: StepId, plane: &mut ControlPlane, fleet: &mut Fleet) -> Result<()> {
        let step = &self.steps[id.index()];
        plane.world.budget.spend(16);
        let found =
            carry_out(&step.action, plane, fleet, &mut self.streams[id][1]).map_err(|error| error.at(&step.place))?;
        if !found {
            plane.world.notes.insert(format!("The timeline's step `{}` found nothing to act on.", step.name));
        }
        let next = plane.world.now() + self.gap(id).max(Time::MILLISECOND);
        self.set(&mut plane.world, id, next);
        Ok(())
    }
}

/// Applies a manifest. A refusal by a quota or a LimitRange is a result, and any other an error.
pub(super) fn apply(plane: &mut ControlPlane, manifest: &Manifest) -> Result<()> {
    unless_refused(plane.apply(&manifest.object).map(drop)).map_err(|error| error.at(&manifest.place))
}

fn unless_refused(answer: Result<(), Rejection>) -> Result<()> {
    match answer {
        Err(Rejection { code, message }) if !matches!(code, 403 | 500) => {
            Err(Error::new(message).remedy("correct it; the API server would refuse it too"))
        }
        _ => Ok(()),
    }
}

/// False if there was nothing to act on.
fn carry_out(action: &Action, plane: &mut ControlPlane, fleet: &mut Fleet, random: &mut Stream) -> Result<bool> {
    match action {
        Action::Apply(manifests) => manifests.iter().try_for_each(|manifest| apply(plane, manifest)).map(|()| true),
        Action::Delete(manifests) => Ok(manifests.iter().filter(|it| delete(plane, fleet, &it.object)).count() > 0),
        Action::Scale(target, replicas) => {
            Ok(for_controllers(plane, target, |ControlPlane { controllers, world, .. }, id| {
                controllers.scale(world, id, *replicas);
                controllers.stir_autoscaler(world, id);
                controllers.replicas(id).is_some()
            }))
        }
        Action::Rollout(target, amounts) => {
            Ok(for_controllers(plane, target, |plane, id| plane.controllers.roll_out(&mut plane.world, id, amounts)))
        }
        Action::Expand(target, storage) => expand(plane, target, *storage),
        Action::Quota(team, quota, hard) => set_quota(plane, team, quota.as_ref(), hard).map(|()| true),
        Action::AddNodes(pool, count) => Ok(fleet
            .pool_named(pool)
            .is_some_and(|pool| (0..*count).all(|_| fleet.add(&mut plane.world, pool, None, Time::ZERO)))),
        Action::Nodes(choice, action) => Ok(fleet.act(&mut plane.world, choice, *action, random)),
    }
}

/// False if there was no such object.
fn delete(plane: &mut ControlPlane, fleet: &mut Fleet, object: &Object) -> bool {
    let node = plane.node_named(&object.metadata.name).filter(|_| matches!(object.body, Body::Node(_)));
    node.into_iter().for_each(|node| fleet.remove(&mut plane.world, node));
    plane.key_of(object).and_then(|key| plane.delete(&key)).is_ok() || node.is_some()
}

/// False if `act` was false of each.
fn for_controllers(
    plane: &mut ControlPlane,
    target: &Target,
    act: impl Fn(&mut ControlPlane, OwnerId) -> bool,
) -> bool {
    let teams = &plane.world.cluster.teams;
    let matching =
        plane.controllers.all().filter(|(_, own)| target.covers(&teams[own.team].name, &own.kind, &own.name));
    let matching: Vec<OwnerId> = matching.map(|(id, _)| id).collect();
    matching.into_iter().filter(|&id| act(plane, id)).count() > 0
}

/// Grows the bound claims that are smaller.
fn expand(plane: &mut ControlPlane, target: &Target, storage: Quantity) -> Result<bool> {
    let World { storage: stored, cluster, .. } = &plane.world;
    let smaller =
        stored.claims.iter().filter(|(_, claim)| claim.binding.is_some() && i128::from(claim.bytes()) < storage.ceil());
    let keys = smaller.filter_map(|(_, claim)| {
        let name = claim
            .name
            .clone()
            .filter(|name| target.covers(&cluster.teams[claim.team].name, "PersistentVolumeClaim", name))?;
        Some(Key { resource: "persistentvolumeclaims".into(), team: Some(claim.team), name })
    });
    let (keys, patch): (Vec<Key>, _) =
        (keys.collect(), json!({"spec": {"resources": {"requests": {"storage": storage}}}}));
    keys.iter().try_for_each(|key| unless_refused(plane.patch(key, &patch, Part::Spec)))?;
    Ok(!keys.is_empty())
}

fn set_quota(plane: &mut ControlPlane, team: &Name, quota: Option<&Name>, hard: &ResourceList) -> Result<()> {
    let id = plane.open_namespace(team);
    for (key, amount) in hard.iter() {
        let holders: Vec<Name> = plane.quotas_with(id, key).map(|quota| quota.name.clone()).collect();
        let name = match (quota, holders.as_slice()) {
            (Some(name), _) | (None, [name]) => name.clone(),
            (None, []) => PLAIN_QUOTA.into(),
            _ => {
                return Err(Error::new(format!("several of {team}'s quotas have `{key}`"))
                    .remedy(format!("add `name:` with one of {}", holders.join(", "))));
            }
        };
        unless_refused(plane.set_hard(id, &name, key, amount))?;
    }
    Ok(())
}
