//! Reads each section of a scenario into its part of the plan.

use super::files::{Files, existing};
use super::import::{Draft, team_of};
use super::{clock, controllers, policies, pools, priorities, shared_quotas, storage, teams, timeline, workloads};
use crate::Result;
use crate::input::Node;
use crate::manifest::{Body, LimitedResource, Manifest, read_limited_resources};
use crate::plan::Plan;

/// The top-level keys of a scenario.
pub(super) const KEYS: [&str; 26] = [
    "name",
    "extends",
    "start",
    "duration",
    "warmup",
    "resolution",
    "seeds",
    "seed",
    "manifests",
    "admission",
    "scheduler",
    "nodes",
    "storage",
    "priorities",
    "quotas",
    "teams",
    "bursts",
    "workloads",
    "controllers",
    "timeline",
    "policies",
    "shared_quotas",
    "expander",
    "variants",
    "expect",
    "tolerance",
];

pub(super) fn read(draft: &Draft, files: &Files) -> Result<Plan> {
    let tree = draft.tree.fields(&KEYS)?;
    let replays = workloads::replays(draft, files)?;
    let clock = clock::read(draft, &replays)?;
    let mut objects = priorities::read(draft)?;
    let teams = teams::read(draft, &mut objects)?;
    objects.extend(draft.imported.objects.iter().filter(|manifest| remains(draft, manifest)).cloned());
    let mut plan = Plan {
        clock,
        pools: pools::read(draft)?,
        storage: storage::read(draft)?,
        teams,
        objects,
        workloads: Vec::new(),
        behaviours: controllers::read(draft, &clock, files)?,
        timeline: Vec::new(),
        policies: Vec::new(),
        shared_quotas: shared_quotas::read(draft)?,
        expands_by_price: tree
            .child("expander")
            .map_or(Ok(false), |it| it.one_of(&[("least-waste", false), ("price", true)]))?,
        limited: tree.child("admission").map_or(Ok(Vec::new()), |file| read_admission(file, files))?,
        packs: tree.child("scheduler").map_or(Ok(false), read_scheduler)?,
        removed_teams: draft.removed.iter().cloned().collect(),
        notes: draft.imported.notes.clone(),
    };
    plan.timeline = timeline::read(draft, &plan, files)?;
    plan.notes.extend(pools::unpriced(&plan.pools));
    plan.notes.extend(timeline::unreached(&plan));
    plan.policies = policies::read(draft, &plan)?;
    workloads::add(draft, replays, files, &mut plan)?;
    Ok(plan)
}

/// Whether an imported object is still wanted: overrides remove teams and classes, and `priorities` replaces.
fn remains(draft: &Draft, manifest: &Manifest) -> bool {
    let is_in = |section| draft.tree.child(section).and_then(|it| it.entry(&manifest.object.metadata.name)).is_some();
    match manifest.object.body {
        Body::StorageClass(_) => is_in("storage"),
        Body::PriorityClass(_) => !is_in("priorities"),
        _ => draft.removed.is_empty() || team_of(manifest).is_none_or(|team| !draft.removed.contains(team)),
    }
}

fn read_admission(file: &Node, files: &Files) -> Result<Vec<LimitedResource>> {
    Ok(files.read(&existing(file)?, String::new(), read_limited_resources)?.to_vec())
}

/// Whether the scheduler packs nodes.
fn read_scheduler(section: &Node) -> Result<bool> {
    let scoring = section.fields(&["scoring"])?.child("scoring");
    scoring.map_or(Ok(false), |scoring| scoring.one_of(&[("LeastAllocated", false), ("MostAllocated", true)]))
}
