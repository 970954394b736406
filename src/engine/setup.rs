//! Builds the cluster that a plan starts from.

use indexmap::IndexMap;

use crate::admission::validation;
use crate::api::{ControlPlane, rank};
use crate::cluster::Node;
use crate::fleet::node_of;
use crate::manifest::{Manifest, ZONE_LABEL};
use crate::plan::{Plan, SharedQuota};
use crate::world::World;
use crate::{Name, Result};

/// Whether an object is part of the cluster at the start, and not a request that is made then.
pub(super) fn is_given(manifest: &Manifest) -> bool {
    manifest.object.exists() || rank(&manifest.object).is_some()
}

pub(super) fn build(plan: &Plan) -> Result<ControlPlane> {
    let mut plane = ControlPlane::new(World::new(plan.limited.clone(), plan.packs));
    for team in &plan.teams {
        let id = plane.open_namespace(&team.name);
        let rules = plane.world.rules.team_mut(id);
        (rules.injected, rules.injected_init) = (team.injected.clone(), team.injected_init.clone());
    }
    (plane.controllers.behaviours, plane.controllers.anchor) = (plan.behaviours.as_slice().into(), plan.clock.anchor());
    plane.world.calendar.end = plan.clock.duration;
    plane.world.storage.assumes_classes = true;
    add_nodes(plan, &mut plane.world)?;
    let (settings, residents): (Vec<_>, Vec<_>) = plan
        .objects
        .iter()
        .filter(|manifest| is_given(manifest))
        .partition(|manifest| rank(&manifest.object).is_some());
    // The scenario's word on storage goes over the classes' manifests, and before the claims that draw on them.
    let is_class = |manifest: &&Manifest| matches!(manifest.object.body, crate::manifest::Body::StorageClass(_));
    plane.restore(settings.iter().copied().filter(is_class))?;
    add_storage(plan, &mut plane.world);
    plane.restore(settings.into_iter().filter(|manifest| !is_class(manifest)).chain(residents))?;
    for SharedQuota { name, place, teams, spec } in &plan.shared_quotas {
        validation::quota(spec, None)
            .map_err(|refusal| place.error(refusal.message("ResourceQuota", "resourcequotas", name)))?;
        let teams = teams.iter().map(|team| plane.open_namespace(team)).collect();
        let quota = plane.world.ledger.add_quota(name.clone(), teams, true);
        plane.world.set_quota(quota, Some(spec));
    }
    Ok(plane)
}

fn add_nodes(plan: &Plan, world: &mut World) -> Result<()> {
    world.is_unbounded = plan.pools.is_empty();
    if world.is_unbounded {
        world
            .notes
            .insert("The scenario has no nodes, so every admitted Pod starts at once and only quotas limit it.".into());
    }
    let mut nodes = Vec::new();
    for pool in &plan.pools {
        let id = world.cluster.nodes.pools.intern(&pool.name);
        pool.price.into_iter().for_each(|price| world.set_price(id, price, &pool.allocatable));
        let position = |index| pool.members.get(index as usize).map_or(usize::MAX, |member| member.position);
        nodes.extend((0..pool.count).map(|index| (position(index), pool, node_of(pool, id, index))));
    }
    // The scheduler takes one node from each zone in turn.
    nodes.sort_by_key(|&(position, ..)| position);
    let mut zones = IndexMap::<Option<Name>, usize>::new();
    let mut turn_of =
        |node: &Node| *zones.entry(node.labels.get(ZONE_LABEL).cloned()).and_modify(|seen| *seen += 1).or_default();
    let mut nodes: Vec<_> = nodes.into_iter().map(|(_, pool, node)| (turn_of(&node), pool, node)).collect();
    nodes.sort_by_key(|&(turn, ..)| turn);
    for (_, pool, node) in nodes {
        if world.cluster.nodes.find(&node.name).is_some() {
            return Err(pool
                .place
                .error(format!("two nodes are named `{}`", node.name))
                .remedy("rename the node or the pool"));
        }
        world.put_node(node);
    }
    Ok(())
}

fn add_storage(plan: &Plan, world: &mut World) {
    for pool in &plan.storage {
        let id = world.storage.class(&pool.name);
        world.storage.classes[id].configure(pool);
        world.note_class(id);
        let capacity = world.storage.classes[id].capacity().unwrap_or(0);
        world.meter.spend(None, 1, world.storage_price(id, capacity as f64));
    }
    let capacity = world.storage.classes.values().map(|class| class.capacity()).sum::<Option<i128>>();
    world.meter.set_storage_capacity(capacity.filter(|_| !plan.storage.is_empty()).map(|bytes| bytes as f64));
}
