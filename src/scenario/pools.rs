//! The `nodes` section.

use super::amounts::{amounts_beside, amounts_under, price};
use super::import::Draft;
use super::pool_events;
use crate::input::Node;
use crate::manifest::{PODS, ResourceList, Taint, Toleration, read_fields};
use crate::plan::Pool;
use crate::workload::brief;
use crate::{Error, Quantity, Result};

const KEYS: [&str; 13] = [
    "count",
    PODS,
    "reserved",
    "labels",
    "taints",
    "zones",
    "volumes",
    "price",
    "autoscale",
    "failures",
    "spot",
    "file",
    "columns",
];
pub(super) const MOST_NODES: u64 = 100_000;
/// The kubelet's default.
const USUAL_POD_SLOTS: Quantity = Quantity::whole(110);

pub(super) fn read(draft: &Draft) -> Result<Vec<Pool>> {
    let mut total = 0;
    let pool = |node: &Node| {
        let pool = read_pool(node, draft)?;
        total += u64::from(pool.count);
        check_count(total).map_err(|error| node.blame(error))?;
        Ok(pool)
    };
    draft.entries("nodes")?.map(pool).collect()
}

/// A note on the pools that the cost leaves out, if there is a cost.
pub(super) fn unpriced(pools: &[Pool]) -> Option<String> {
    let free: Vec<&str> = pools.iter().filter(|pool| pool.price.is_none()).map(|pool| pool.name.as_str()).collect();
    let first = free.first().filter(|_| free.len() < pools.len())?;
    let others = if free.len() > 1 { format!(" and {} more", free.len() - 1) } else { String::new() };
    Some(format!("the cost leaves out pools that have no `price`: {first}{others}"))
}

pub(super) fn check_count(nodes: u64) -> Result<()> {
    if nodes <= MOST_NODES {
        return Ok(());
    }
    Err(Error::new(format!("the cluster has more than {MOST_NODES} nodes")).remedy("simulate a part of it"))
}

fn read_pool(node: &Node, draft: &Draft) -> Result<Pool> {
    let allocatable = allocatable(node)?;
    if node.child("columns").is_some() {
        node.required("file")?;
    }
    let taints = node.child("taints").map_or(&[][..], Node::items).iter().map(read_taints);
    let least = node.child("autoscale").map(|it| it.get("min")).transpose()?.map(Option::unwrap_or_default);
    let count = node.get("count")?.or(least).map_or_else(|| node.require("count"), Ok)?;
    Ok(Pool {
        name: node.key().clone(),
        place: node.place().clone(),
        count,
        allocatable,
        labels: node.get("labels")?.unwrap_or_default(),
        taints: taints.collect::<Result<Vec<_>>>()?.concat(),
        zones: node.get("zones")?.unwrap_or_default(),
        volumes: node.get("volumes")?,
        price: price(node)?,
        autoscaling: node.child("autoscale").map(|it| pool_events::autoscaling(it, count)).transpose()?,
        failures: node.child("failures").map(pool_events::failures).transpose()?,
        spot: node.child("spot").map(pool_events::spot).transpose()?,
        members: draft.imported.members.get(node.key()).cloned().unwrap_or_default(),
    })
}

fn allocatable(node: &Node) -> Result<ResourceList> {
    let mut offered = amounts_beside(node, &KEYS)?;
    offered.set(PODS, node.get(PODS)?.unwrap_or(USUAL_POD_SLOTS));
    for (resource, reserved) in amounts_under(node, "reserved", &[])?.iter() {
        let whole = offered.get(resource).unwrap_or_default();
        if reserved.milli() > whole.milli() {
            return Err(node
                .required("reserved")?
                .error(format!("{reserved} of {resource} is more than the node's {whole}"))
                .remedy("give the node's whole size, and under `reserved` the part that the system keeps"));
        }
        offered.set(resource, whole - reserved);
    }
    Ok(offered)
}

fn read_taints(node: &Node) -> Result<Vec<Taint>> {
    let text = if node.is_map() {
        let Taint { key, value, effect } =
            read_fields(&node.fields(&["key", "value", "effect"])?.to_json()).map_err(|error| node.blame(error))?;
        format!("{key}={value}:{effect}")
    } else {
        node.text()?.to_owned()
    };
    taints(&text).map_err(|error| node.blame(error))
}

/// Taints as kubectl writes them: `gpu=true:NoSchedule`.
pub(super) fn taints(text: &str) -> Result<Vec<Taint>> {
    let taint = |Toleration { key, value, effect, .. }| {
        if key.is_empty() || effect.is_empty() {
            return Err(Error::new(format!("`{text}` is not a taint")).remedy("write key=value:NoSchedule"));
        }
        Ok(Taint { key, value, effect })
    };
    brief::tolerations(text)?.into_iter().map(taint).collect()
}
