//! The `timeline` section.

use std::collections::BTreeSet;

use super::amounts::{amounts_beside, amounts_under, bytes};
use super::clock::moment;
use super::files::Files;
use super::import::{Draft, manifests};
use super::pool_events::USUAL_BOOT;
use super::pools::MOST_NODES;
use super::quotas;
use crate::controller::MOST_REPLICAS;
use crate::input::Node;
use crate::manifest::{Requirements, ZONE_LABEL};
use crate::plan::{Action, NodeAction, NodeChoice, Plan, Step, When};
use crate::time::Rate;
use crate::{Name, Result, Time};

const TIMES: [&str; 4] = ["at", "every", "rate", "until"];
const ACTIONS: [&str; 14] = [
    "apply",
    "delete",
    "scale",
    "rollout",
    "expand",
    "quota",
    "add_nodes",
    "remove_nodes",
    "cordon",
    "uncordon",
    "drain",
    "upgrade",
    "fail",
    "lose_zone",
];
const CHOICE: [&str; 4] = ["pool", "zone", "node", "count"];
/// The most times that one step may be expected to happen.
const MOST_REPEATS: i64 = 10_000_000;

/// The steps, written as a list or by name.
pub(super) fn read(draft: &Draft, plan: &Plan, files: &Files) -> Result<Vec<Step>> {
    let Some(section) = draft.tree.child("timeline") else { return Ok(Vec::new()) };
    let named: Vec<(Name, &Node)> = if section.is_list() {
        section.items().iter().map(|item| (item.to_string().into(), item)).collect()
    } else {
        section.entries()?.filter(|entry| !entry.is_null()).map(|entry| (entry.key().clone(), entry)).collect()
    };
    let is_for_removed_team = |node: &Node| {
        node.child("quota")
            .and_then(|quota| quota.child("team")?.as_text())
            .is_some_and(|team| draft.removed.contains(team))
    };
    named
        .into_iter()
        .filter(|(_, node)| !is_for_removed_team(node))
        .map(|(name, node)| step(name, node, plan, files))
        .collect()
}

/// A note for each step that the run does not reach.
pub(super) fn unreached(plan: &Plan) -> Vec<String> {
    let last = plan.clock.last_instant();
    let note = |step: &Step| {
        let end = if step.from > last { "the run" } else { "its `until`" };
        format!("the timeline's step `{}` never happens: {end} is over before {}", step.name, step.from)
    };
    plan.timeline.iter().filter(|step| step.from > last.min(step.until)).map(note).collect()
}

fn step(name: Name, node: &Node, plan: &Plan, files: &Files) -> Result<Step> {
    node.fields(&[&TIMES[..], &ACTIONS].concat())?;
    let time = |key| node.child(key).map(|time| moment(time, &plan.clock)).transpose();
    let shortest = Time::from_micros(plan.clock.duration.micros() / MOST_REPEATS).max(Time::MILLISECOND);
    let (when, first) = match (node.get_within("every", shortest..=Time::NEVER)?, node.get::<Rate>("rate")?) {
        (None, None) => (When::Once, moment(node.required("at")?, &plan.clock)?),
        (Some(gap), None) => (When::Every(gap), gap),
        (None, Some(rate)) if rate.per_second * shortest.seconds() <= 1.0 => {
            (When::AtRandom(Time::from_seconds_f64(1.0 / rate.per_second)), Time::ZERO)
        }
        (None, Some(_)) => {
            return Err(node.error(format!("it would happen more than {MOST_REPEATS} times")).remedy("lower its rate"));
        }
        _ => return Err(node.error("it has both `every` and `rate`").remedy("keep one")),
    };
    let actions: Vec<&Node> = node.children().filter(|child| ACTIONS.contains(&child.key().as_str())).collect();
    let [what] = actions[..] else {
        return Err(node
            .error(format!("a step has one action, and this has {}", actions.len()))
            .remedy(format!("give one of: {}", ACTIONS.join(", "))));
    };
    let (from, until) = (time("at")?.unwrap_or(first), time("until")?.unwrap_or(Time::NEVER));
    Ok(Step { name, place: node.place().clone(), from, until, when, action: action(what, plan, files)? })
}

fn action(node: &Node, plan: &Plan, files: &Files) -> Result<Action> {
    let pools = || plan.pools.iter().map(|pool| &pool.name);
    Ok(match node.key().as_str() {
        "apply" => Action::Apply(manifests::read(node.items(), files)?),
        "delete" => Action::Delete(manifests::read(node.items(), files)?),
        "scale" => Action::Scale(
            node.fields(&["target", "replicas"])?.require("target")?,
            node.required("replicas")?.within(0..=MOST_REPLICAS)?,
        ),
        "rollout" if node.is_map() => {
            let amounts = Requirements {
                requests: amounts_beside(node, &["target", "limits"])?,
                limits: amounts_under(node, "limits", &[])?,
            };
            Action::Rollout(node.require("target")?, amounts)
        }
        "rollout" => Action::Rollout(node.to()?, Requirements::default()),
        "expand" => {
            Action::Expand(node.fields(&["claim", "storage"])?.require("claim")?, bytes(node.required("storage")?)?)
        }
        "quota" => {
            let team = node.required("team")?.among("team", plan.teams.iter().map(|team| &team.name))?;
            Action::Quota(team, node.get("name")?, quotas::amounts(node, &["team", "name"])?)
        }
        "add_nodes" => {
            let pool = node.fields(&["pool", "count"])?.required("pool")?.among("pool", pools())?;
            Action::AddNodes(pool, node.get_within("count", 0..=MOST_NODES as u32)?.unwrap_or(1))
        }
        _ => node_action(node, plan)?,
    })
}

fn node_action(node: &Node, plan: &Plan) -> Result<Action> {
    let span = |key, usual| node.get(key).map(|span| span.unwrap_or(usual));
    let (own, action): (&[&str], _) = match node.key().as_str() {
        "remove_nodes" => (&["timeout"], NodeAction::Remove(span("timeout", Time::HOUR)?)),
        "cordon" => (&["for"], NodeAction::Cordon(span("for", Time::NEVER)?)),
        "uncordon" => (&[], NodeAction::Uncordon),
        "drain" => (&["for"], NodeAction::Drain(span("for", Time::NEVER)?)),
        "upgrade" => {
            let surge = node.get("surge")?.unwrap_or(1);
            (
                &["surge", "takes", "timeout"],
                NodeAction::Upgrade { surge, takes: span("takes", USUAL_BOOT)?, timeout: span("timeout", Time::HOUR)? },
            )
        }
        _ => (&["for"], NodeAction::Fail(span("for", Time::NEVER)?)),
    };
    if node.key() == "lose_zone" {
        node.fields(&["zone", "for"])?.required("zone")?;
    }
    node.fields(&[&CHOICE[..], own].concat())?;
    let members = plan.pools.iter().flat_map(|pool| &pool.members).map(|member| &member.labels);
    let labelled =
        members.chain(plan.pools.iter().map(|pool| &pool.labels)).filter_map(|labels| labels.get(ZONE_LABEL));
    let zones: BTreeSet<&Name> = plan.pools.iter().flat_map(|pool| &pool.zones).chain(labelled).collect();
    let choice = NodeChoice {
        pool: node
            .child("pool")
            .map(|pool| pool.among("pool", plan.pools.iter().map(|pool| &pool.name)))
            .transpose()?,
        zone: node.child("zone").map(|zone| zone.among("zone", zones.iter().copied())).transpose()?,
        node: node.get("node")?,
        count: node.get("count")?,
    };
    Ok(Action::Nodes(choice, action))
}
