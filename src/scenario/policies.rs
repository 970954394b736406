//! The `policies` section.

use std::sync::Arc;

use super::import::Draft;
use super::pools::MOST_NODES;
use super::{quotas, teams};
use crate::autoscale::{Elastic, Proportional, Provisioning};
use crate::input::Node;
use crate::manifest::{STORAGE, requested_resource};
use crate::plan::{Plan, Policy, QuotaPolicy, StoragePool};
use crate::{Name, Result, Time};

const RULES: [&str; 3] = ["proportional", "elastic", "provisioning"];
const GROWTH: [&str; 4] = ["teams", "ceiling", "floor", "headroom"];

pub(super) fn read(draft: &Draft, plan: &Plan) -> Result<Vec<Policy>> {
    draft.entries("policies")?.filter(|node| !node.is_null()).map(|node| policy(node, draft, plan)).collect()
}

fn policy(node: &Node, draft: &Draft, plan: &Plan) -> Result<Policy> {
    node.fields(&[&RULES[..], &["interval", "delay"]].concat())?;
    let [rule] = node.children().filter(|child| RULES.contains(&child.key().as_str())).collect::<Vec<_>>()[..] else {
        return Err(node.error("a policy has exactly one rule").remedy(format!("give one of: {}", RULES.join(", "))));
    };
    let everyone = || plan.teams.iter().map(|team| team.name.clone()).collect();
    let mut teams = rule.child("teams").map_or_else(|| Ok(everyone()), |list| teams::listed(list, draft))?;
    let rule: Arc<dyn QuotaPolicy> = match rule.key().as_str() {
        "proportional" => {
            let rule = proportional(rule, draft, plan)?;
            teams = rule.weights.keys().cloned().collect();
            Arc::new(rule)
        }
        "elastic" => Arc::new(growth(rule, &["idle_below"], rule.get_within("idle_below", 0.0..=1.0)?.unwrap_or(0.5))?),
        _ => Arc::new(Provisioning {
            growth: growth(rule, &["pool", "max_nodes"], 0.0)?,
            pool: rule.required("pool")?.among("pool", plan.pools.iter().map(|pool| &pool.name))?,
            max_nodes: rule.get_within("max_nodes", 0..=MOST_NODES as u32)?.unwrap_or(MOST_NODES as u32),
        }),
    };
    let interval = node.get_within("interval", Time::SECOND..=Time::NEVER)?.unwrap_or(Time::MINUTE * 5);
    Ok(Policy { place: node.place().clone(), teams, interval, delay: node.get("delay")?.unwrap_or(Time::MINUTE), rule })
}

fn proportional(node: &Node, draft: &Draft, plan: &Plan) -> Result<Proportional> {
    let weights = node.fields(&["weights", "keys", "reserve", "oversubscription"])?.required("weights")?;
    let weight = |entry: &Node| {
        Ok((
            entry.with(&entry.key().as_str().into()).among("team", plan.teams.iter().map(|team| &team.name))?,
            entry.within(1e-9..=1e9)?,
        ))
    };
    let keys: Vec<Name> = node.get("keys")?.unwrap_or_else(|| vec!["requests.cpu".into(), "requests.memory".into()]);
    let is_finite = |class: &StoragePool| {
        class.capacity.is_some()
            || (!class.zones.is_empty() && class.zones.iter().all(|(_, capacity)| capacity.is_some()))
    };
    let has_finite_storage = !plan.storage.is_empty() && plan.storage.iter().all(is_finite);
    let is_offered = |name| {
        (name == STORAGE && has_finite_storage) || plan.pools.iter().any(|pool| pool.allocatable.milli(name) > 0)
    };
    if let Some(key) = keys.iter().find(|key| !requested_resource(key).is_some_and(is_offered)) {
        return Err(node
            .error(format!("the cluster has no capacity to divide for `{key}`"))
            .remedy("list under `keys` only requests for what the nodes or the storage classes offer"));
    }
    Ok(Proportional {
        weights: weights
            .entries()?
            .filter(|entry| !draft.removed.contains(entry.key()))
            .map(weight)
            .collect::<Result<_>>()?,
        keys,
        reserve: node.get_within("reserve", 0.0..=1.0)?.unwrap_or(0.0),
        oversubscription: node.get_within("oversubscription", 0.0..=1000.0)?.unwrap_or(1.0),
    })
}

fn growth(node: &Node, other: &[&str], idle_below: f64) -> Result<Elastic> {
    let ceiling = quotas::amounts(node.fields(&[&GROWTH[..], other].concat())?.required("ceiling")?, &[])?;
    let floor = node.child("floor").map(|floor| quotas::amounts(floor, &[])).transpose()?.unwrap_or_default();
    if let Some((key, _)) =
        floor.iter().find(|(key, least)| ceiling.get(key).is_none_or(|most| most.milli() < least.milli()))
    {
        return Err(node
            .required("floor")?
            .error(format!("`{key}` has no ceiling at or above it"))
            .remedy("give the same key under `ceiling`"));
    }
    Ok(Elastic { ceiling, floor, headroom: node.get_within("headroom", 0.0..=100.0)?.unwrap_or(0.25), idle_below })
}
