//! Each pool's places for nodes. A place keeps its name and zone, and is filled again before a new one is made.

use std::collections::BTreeSet;

use smol_str::format_smolstr;

use super::{Fleet, Task, UpgradeId};
use crate::cluster::{Id, Node, NodeId, NodeState, PodId, PoolId};
use crate::manifest::{HOSTNAME_LABEL, ZONE_LABEL};
use crate::plan::{NodeChoice, Pool};
use crate::random::Stream;
use crate::world::World;
use crate::{Name, Time};

/// The most places that one pool can have.
const MOST_NODES: usize = 200_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Slot {
    /// Its index in its pool, if it is in one of the plan's.
    pub index: Option<usize>,
    /// Goes up each time that the place is vacated.
    pub life: u32,
    pub is_coming: bool,
    pub is_leaving: bool,
    /// Whether an upgrade has asked for the node that is to take over from it.
    pub has_successor: bool,
    /// When the last of the cordons that were put on it for a time ends.
    pub cordoned_until: Time,
    /// How many outages the node is in, and how many times it has been lost.
    pub outages: u32,
    pub losses: u32,
    /// The Pods that were on it when it was lost, with their tickets.
    pub cut_off: Vec<(PodId, u32)>,
}

/// The node at this index of a pool: one that a file names, or else a new one in the next of the pool's zones.
pub(crate) fn node_of(pool: &Pool, id: PoolId, index: u32) -> Node {
    let member = pool.members.get(index as usize);
    let name = name_of(pool, index);
    let mut labels = pool.labels.clone();
    labels.insert(HOSTNAME_LABEL.into(), name.clone());
    labels
        .extend(pool.zones.get(index as usize % pool.zones.len().max(1)).map(|zone| (ZONE_LABEL.into(), zone.clone())));
    labels.extend(member.into_iter().flat_map(|member| member.labels.clone()));
    let mut allocatable = pool.allocatable.clone();
    member.into_iter().for_each(|member| allocatable.add_all(&member.difference));
    let cordoned = member.is_some_and(|member| member.unschedulable);
    Node {
        name,
        pool: id,
        labels,
        taints: pool.taints.clone(),
        allocatable,
        volumes: pool.volumes,
        cordoned,
        state: NodeState::Ready,
    }
}

fn name_of(pool: &Pool, index: u32) -> Name {
    pool.members
        .get(index as usize)
        .map_or_else(|| format_smolstr!("{}-{index}", pool.name), |member| member.name.clone())
}

impl<'a> Fleet<'a> {
    /// The pools are numbered in the order of the plan.
    pub fn pools(&self) -> impl Iterator<Item = (PoolId, &'a Pool)> + use<'a> {
        (0..).map(PoolId::from_index).zip(&self.plan.pools)
    }

    pub fn pool_named(&self, name: &str) -> Option<PoolId> {
        self.pools().find(|(_, pool)| pool.name == name).map(|(id, _)| id)
    }

    pub(super) fn pool_of(&self, world: &World, node: NodeId) -> Option<&'a Pool> {
        self.plan.pools.get(world.cluster.nodes[node].pool.index())
    }

    pub(super) fn take_stock(&mut self, world: &mut World) {
        for (id, pool) in self.pools() {
            self.pools.entry(id);
            for index in 0..pool.count {
                world
                    .cluster
                    .nodes
                    .find(&name_of(pool, index))
                    .into_iter()
                    .for_each(|node| self.add_slot(world, id, node));
            }
        }
    }

    fn add_slot(&mut self, world: &mut World, pool: PoolId, node: NodeId) {
        self.slots.entry(node).index = Some(self.pools[pool].len());
        self.pools[pool].push(node);
        self.note_if_vacant(world, node);
        self.start_hazards(world, node);
    }

    /// A pool's nodes that are there and not on their way out.
    pub fn staying(&self, world: &World, pool: PoolId) -> impl Iterator<Item = NodeId> {
        self.pools[pool]
            .iter()
            .copied()
            .filter(|&node| world.cluster.nodes[node].state != NodeState::Absent && !self.slots[node].is_leaving)
    }

    /// A pool's nodes that have been asked for and are not there yet.
    pub fn coming(&self, pool: PoolId) -> impl Iterator<Item = NodeId> {
        self.pools[pool].iter().copied().filter(|&node| self.slots[node].is_coming)
    }

    pub fn size(&self, world: &World, pool: PoolId) -> u32 {
        (self.staying(world, pool).count() + self.coming(pool).count()) as u32
    }

    /// When a zone is back, if it is lost now.
    fn lost_until(&self, world: &World, zone: Option<&Name>) -> Option<Time> {
        let outages = self.lost_zones.iter().filter(|(lost, until)| Some(lost) == zone && *until > world.now());
        outages.map(|&(_, until)| until).max()
    }

    fn is_vacant(&self, world: &World, node: NodeId) -> bool {
        !self.slots[node].is_coming && world.cluster.nodes[node].state == NodeState::Absent
    }

    fn note_if_vacant(&mut self, world: &World, id: NodeId) {
        let node = &world.cluster.nodes[id];
        if let Some(index) = self.slots[id].index.filter(|_| self.is_vacant(world, id)) {
            self.vacant.entry(node.pool).entry(node.labels.get(ZONE_LABEL).cloned()).or_default().insert(index);
        }
    }

    /// The first of the places that a pool already has which is empty, and in a zone that will do.
    fn first_vacant(&mut self, world: &World, pool: PoolId, wanted: Option<&Name>) -> Option<NodeId> {
        let mut zones = std::mem::take(self.vacant.entry(pool));
        let first_in = |(zone, indexes): (&Option<Name>, &mut BTreeSet<usize>)| {
            let is_filled = |&index: &usize| {
                let node = self.pools[pool].get(index).copied();
                node.is_none_or(|node| {
                    !self.is_vacant(world, node) || world.cluster.nodes[node].labels.get(ZONE_LABEL) != zone.as_ref()
                })
            };
            while indexes.first().is_some_and(is_filled) {
                indexes.pop_first();
            }
            let will_do =
                (wanted.is_none() || wanted == zone.as_ref()) && self.lost_until(world, zone.as_ref()).is_none();
            indexes.first().copied().filter(|_| will_do)
        };
        let first = zones.iter_mut().filter_map(first_in).min();
        self.vacant[pool] = zones;
        Some(self.pools[pool][first?])
    }

    /// A pool's first empty place, in this zone if one is given, and in none that is lost.
    pub fn vacancy(&mut self, world: &mut World, id: PoolId, zone: Option<&Name>) -> Option<NodeId> {
        let pool = self.plan.pools.get(id.index())?;
        let known = self.first_vacant(world, id, zone);
        let is_lost = |zone| self.lost_until(world, zone).is_some();
        let all_lost = || !pool.zones.is_empty() && pool.zones.iter().all(|zone| is_lost(Some(zone)));
        if known.is_some() || self.pools[id].len() >= MOST_NODES || is_lost(zone) || all_lost() {
            return known;
        }
        // One round of the zones, after the members that the pool did not start with, has a place in each.
        for _ in 0..pool.members.len().saturating_sub(self.pools[id].len()) + pool.zones.len().max(1) {
            let mut node =
                Node { state: NodeState::Absent, cordoned: false, ..node_of(pool, id, self.pools[id].len() as u32) };
            while world.cluster.nodes.find(&node.name).is_some() {
                node.name = format_smolstr!("{}-new", node.name);
            }
            let node = world.put_node(node);
            self.add_slot(world, id, node);
            if let found @ Some(_) = self.first_vacant(world, id, zone) {
                return found;
            }
        }
        None
    }

    /// Asks for a node, which comes after `delay`. False if the pool has no place for it.
    pub fn add(&mut self, world: &mut World, pool: PoolId, zone: Option<&Name>, delay: Time) -> bool {
        self.vacancy(world, pool, zone).map(|node| self.summon(world, node, delay, None)).is_some()
    }

    pub(super) fn summon(
        &mut self,
        world: &mut World,
        node: NodeId,
        delay: Time,
        upgrade: Option<(UpgradeId, Option<NodeId>)>,
    ) {
        self.slots[node].is_coming = true;
        if delay == Time::ZERO && upgrade.is_none() {
            return self.boot(world, node, None);
        }
        self.after(world, delay, node, Task::Boot(upgrade));
    }

    pub(super) fn boot(&mut self, world: &mut World, node: NodeId, upgrade: Option<(UpgradeId, Option<NodeId>)>) {
        if let Some(until) = self.lost_until(world, world.cluster.nodes[node].labels.get(ZONE_LABEL)) {
            return self.after(world, until - world.now(), node, Task::Boot(upgrade));
        }
        self.slots[node].is_coming = false;
        world.change_node(node, |node| node.state = NodeState::Ready);
        world.log_node("added", node);
        upgrade.into_iter().for_each(|(upgrade, replaced)| self.note_successor(world, upgrade, replaced));
    }

    /// Takes a node away at once, with whatever is on it.
    pub fn remove(&mut self, world: &mut World, node: NodeId) {
        for pod in super::evictable(world, node) {
            if !world.cluster.pods[pod].is_cut_off {
                world.displace(pod);
            }
            world.evict(pod);
        }
        let slot = self.slots.entry(node);
        let Slot { cut_off, .. } =
            std::mem::replace(slot, Slot { index: slot.index, life: slot.life + 1, ..Slot::default() });
        for (pod, ticket) in cut_off {
            if world.has_pod(pod, ticket) {
                world.remove_pod(pod, "deleted");
            }
        }
        world.remove_node(node);
        self.note_if_vacant(world, node);
        world.log_node("removed", node);
    }

    pub(super) fn choose(&mut self, world: &World, choice: &NodeChoice, random: &mut Stream) -> Vec<NodeId> {
        let nodes = &world.cluster.nodes;
        let is = |wanted: &Option<Name>, own: Option<&Name>| wanted.is_none() || wanted.as_ref() == own;
        let matching = nodes.iter().filter(|&(id, node)| {
            node.state != NodeState::Absent
                && !self.slots.get(id).is_some_and(|slot| slot.is_leaving)
                && is(&choice.pool, Some(&nodes.pools[node.pool]))
                && is(&choice.zone, node.labels.get(ZONE_LABEL))
                && is(&choice.node, Some(&node.name))
        });
        let mut chosen: Vec<NodeId> = matching.map(|(id, _)| id).collect();
        if let Some(count) = choice.count {
            // Each node's lot goes by its name, so that variants with other pools lose the same nodes.
            let draw = u64::from(random.below(u32::MAX));
            chosen.sort_by_cached_key(|&node| Stream::new(draw, &[&nodes[node].name]).below(u32::MAX));
            chosen.truncate(count as usize);
        }
        chosen.iter().for_each(|&node| _ = self.slots.entry(node));
        chosen
    }
}
