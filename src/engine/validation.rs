//! What must hold between a plan's parts, so that no run is built on a misspelling or a guess.

use crate::controller::template_of;
use crate::manifest::{Body, Manifest};
use crate::plan::{Action, Plan, Step, Target};
use crate::{Error, Place, Result};

pub(super) fn check(plan: &Plan) -> Result<()> {
    let workloads: Vec<&Manifest> = workloads(plan).collect();
    let exists = |target: &Target, place: &Place| {
        if workloads.iter().any(|manifest| covers(target, manifest))
            || plan.removed_teams.iter().any(|team| target.is_within(team))
        {
            return Ok(());
        }
        let names = workloads.iter().map(|manifest| path_of(manifest));
        Err(Error::unknown("workload", &target.to_string(), names).at(place))
    };
    plan.behaviours.iter().try_for_each(|behaviour| exists(&behaviour.target, &behaviour.place))?;
    for step in &plan.timeline {
        if let Action::Scale(target, _) | Action::Rollout(target, _) = &step.action {
            exists(target, &step.place)?;
        }
    }
    match untimed_jobs(plan).next() {
        None => Ok(()),
        Some(manifest @ Manifest { place, object }) => Err(place
            .error(format!("nothing says how long the Pods of {} `{}` run", object.kind, object.metadata.name))
            .remedy(format!("add to the scenario: controllers: {{{}: {{run_time: 10m}}}}", path_of(manifest)))),
    }
}

fn workloads(plan: &Plan) -> impl Iterator<Item = &Manifest> {
    let applied = plan.timeline.iter().flat_map(Step::applied);
    plan.objects.iter().chain(applied).filter(|manifest| template_of(&manifest.object.body).is_some())
}

/// The Jobs and CronJobs that have neither a `run_time` nor a history to take one from.
pub(crate) fn untimed_jobs(plan: &Plan) -> impl Iterator<Item = &Manifest> {
    let is_timed = |manifest: &Manifest| {
        plan.behaviours.iter().any(|behaviour| behaviour.run_time.is_some() && covers(&behaviour.target, manifest))
    };
    let jobs = workloads(plan).filter(|manifest| matches!(manifest.object.body, Body::Job(_) | Body::CronJob(_)));
    jobs.filter(move |manifest| !manifest.object.exists() && !is_timed(manifest))
}

/// What a scenario calls a workload manifest.
pub(crate) fn path_of(Manifest { object, .. }: &Manifest) -> String {
    format!("{}/{}/{}", object.metadata.home(), object.kind, object.metadata.name)
}

fn covers(target: &Target, Manifest { object, .. }: &Manifest) -> bool {
    target.covers(object.metadata.home(), &object.kind, &object.metadata.name)
}
