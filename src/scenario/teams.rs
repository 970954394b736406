//! The `teams` section.

use std::collections::BTreeSet;
use std::sync::Arc;

use smol_str::format_smolstr;

use super::amounts::{amounts_beside, amounts_under};
use super::import::Draft;
use super::quotas;
use crate::input::Node;
use crate::manifest::{Body, Container, LimitRange, LimitRangeItem, LimitRangeSpec, Manifest, Object, Requirements};
use crate::plan::{Team, WHOLE_CLUSTER};
use crate::{Name, Result};

const KEYS: [&str; 4] = ["quota", "quotas", "limit_range", "inject"];
const MOST_TEAMS: usize = 20_000;

/// The teams in the order of their names. Their quotas and LimitRanges are added to `objects`.
pub(super) fn read(draft: &Draft, objects: &mut Vec<Manifest>) -> Result<Vec<Team>> {
    let mut teams = Vec::new();
    for node in draft.entries("teams")? {
        let name = node.fields(&KEYS)?.key();
        if teams.len() == MOST_TEAMS {
            return Err(node.error(format!("there are more than {MOST_TEAMS} teams")).remedy("check their source"));
        }
        if name.trim().is_empty() || name == WHOLE_CLUSTER {
            return Err(node.place().error(format!("a team cannot be called `{name}`")).remedy("choose another name"));
        }
        objects.extend(node.child("limit_range").map(|limits| read_limit_range(name, limits)).transpose()?);
        for quota in node.child("quotas").map(Node::entries).transpose()?.into_iter().flatten() {
            objects.push(quotas::read(name, quota, draft.imported.quotas.get(&(name.clone(), quota.key().clone())))?);
        }
        let mut team = Team { name: name.clone(), ..Team::default() };
        node.child("inject").map_or(&[][..], Node::items).iter().try_for_each(|item| inject(item, &mut team))?;
        teams.push(team);
    }
    teams.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(teams)
}

/// The team that a value names, unless an override has removed it.
pub(super) fn named(node: &Node, draft: &Draft) -> Result<Option<Name>> {
    let team: Name = node.to()?;
    match draft.tree.child("teams").and_then(|teams| teams.entry(&team)) {
        Some(_) => Ok(Some(team)),
        None if draft.removed.contains(&team) => Ok(None),
        None => node.among("team", draft.entries("teams")?.map(Node::key)).map(Some),
    }
}

/// The teams of a list that remain, each once.
pub(super) fn listed(list: &Node, draft: &Draft) -> Result<Vec<Name>> {
    let names = list.items().iter().filter_map(|item| named(item, draft).transpose());
    Ok(names.collect::<Result<BTreeSet<_>>>()?.into_iter().collect())
}

/// A LimitRange for containers.
fn read_limit_range(team: &str, node: &Node) -> Result<Manifest> {
    node.fields(&["default_request", "default", "min", "max", "max_ratio"])?;
    let ratios = node.child("max_ratio").map(Node::entries).transpose()?.into_iter().flatten();
    let item = LimitRangeItem {
        kind: "Container".into(),
        min: amounts_under(node, "min", &[])?,
        max: amounts_under(node, "max", &[])?,
        default: amounts_under(node, "default", &[])?,
        default_request: amounts_under(node, "default_request", &[])?,
        max_limit_request_ratio: ratios.map(|ratio| Ok((ratio.key(), ratio.to()?))).collect::<Result<_>>()?,
    };
    let body = Body::LimitRange(Box::new(LimitRange { spec: LimitRangeSpec { limits: vec![item] } }));
    let object = Object::new("v1", "LimitRange", team, "limit-range", body);
    Ok(Manifest { place: node.place().clone(), object: Arc::new(object) })
}

/// Adds a container that a webhook would put into each of the team's Pods.
fn inject(node: &Node, team: &mut Team) -> Result<()> {
    let requests = amounts_beside(node, &["name", "limits", "as"])?;
    let number = team.injected.len() + team.injected_init.len() + 1;
    let roles = [("container", None), ("init", Some("")), ("sidecar", Some("Always"))];
    let init_restart_policy = node.child("as").map_or(Ok(None), |role| role.one_of(&roles))?;
    let container = Container {
        name: node.get("name")?.unwrap_or_else(|| format_smolstr!("injected-{number}")),
        resources: Requirements { requests, limits: amounts_under(node, "limits", &[])? },
        restart_policy: init_restart_policy.unwrap_or_default().into(),
        ..Container::default()
    };
    if init_restart_policy.is_some() { &mut team.injected_init } else { &mut team.injected }.push(container);
    Ok(())
}
