//! Nodes, and the room that is left on each.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Id, Interner, NodeId, PoolId, ResourceId, Table, ZoneId};
use crate::Name;
use crate::manifest::{Labels, NodeSelector, ResourceList, Taint, Toleration, ZONE_LABEL};

/// The most of anything that a node is taken to have. A hundred times this still fits an `i64`, as scores need.
const MOST: i64 = 1 << 53;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeState {
    Ready,
    /// Unreachable. Its Pods stay until they are evicted.
    Lost,
    /// Removed. Its id is kept for the next node of its name.
    Absent,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub name: Name,
    pub pool: PoolId,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub allocatable: ResourceList,
    /// The most volumes that it can attach.
    pub volumes: Option<u32>,
    pub cordoned: bool,
    pub state: NodeState,
}

/// What a Pod takes of a node, besides a Pod slot: millicores, bytes, and whole units of other resources.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    /// Cpu and memory.
    pub main: [i64; 2],
    /// What scoring adds to them for containers that request none.
    pub padding: [i64; 2],
    pub extras: &'a [(ResourceId, i64)],
}

impl Request<'_> {
    /// The amounts of the first three resources, which every Pod has: cpu, memory and a Pod slot.
    #[inline(always)]
    pub fn common(&self) -> [i64; 3] {
        [self.main[0], self.main[1], 1]
    }

    /// Calls `visit` with each resource and amount, the Pod slot included.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(ResourceId, i64)) {
        let [cpu, memory, slot] = self.common();
        visit(ResourceId::CPU, cpu);
        visit(ResourceId::MEMORY, memory);
        visit(ResourceId::PODS, slot);
        self.extras.iter().for_each(|&(resource, amount)| visit(resource, amount));
    }
}

/// What every placement reads and writes of a node, in one cache line.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(crate) struct Room {
    pub allocatable: [i64; 2],
    /// Negative on a node that is overcommitted.
    pub free: [i64; 2],
    pub padding: [i64; 2],
    pub slots: i32,
    pub pool: PoolId,
    zone: u32,
    /// Whether the node is ready and not cordoned.
    pub open: bool,
}

impl Room {
    #[inline]
    pub fn zone(&self) -> Option<ZoneId> {
        self.zone.checked_sub(1).map(|index| ZoneId::from_index(index as usize))
    }
}

#[derive(Clone, Default)]
pub(crate) struct Nodes {
    /// Shared with the other seeds, until one changes.
    nodes: Table<NodeId, Arc<Node>>,
    ids: FxHashMap<Name, NodeId>,
    pub rooms: Table<NodeId, Room>,
    /// What each node has free of the resources that [`Room`] does not hold.
    extras: Table<ResourceId, Table<NodeId, i64>>,
    /// What each node offers of every resource; nothing while it is not ready.
    offers: Table<NodeId, Vec<(ResourceId, i64)>>,
    pub pools: Interner<PoolId, Name>,
    pub zones: Interner<ZoneId, Name>,
    present: usize,
}

impl std::ops::Index<NodeId> for Nodes {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}

impl Nodes {
    /// How many nodes there are, not counting the absent.
    pub fn count(&self) -> usize {
        self.present
    }

    /// The id of this name, also if the node is absent.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    /// Every node, the absent ones too.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.iter().map(|(id, node)| (id, &**node))
    }

    pub fn offers(&self, node: NodeId) -> &[(ResourceId, i64)] {
        self.offers.get(node).map_or(&[], Vec::as_slice)
    }

    /// Adds a node, or replaces the one of its name, whose Pods stay.
    pub fn put(&mut self, node: Node, resources: &mut Interner<ResourceId, Name>) -> NodeId {
        let (known, node) = (self.find(&node.name), Arc::new(node));
        let was_present = known.is_some_and(|id| self.nodes[id].state != NodeState::Absent);
        let id = known.unwrap_or_else(|| {
            let (allocatable, free, padding) = Default::default();
            self.rooms.push(Room { allocatable, free, padding, slots: 0, pool: node.pool, zone: 0, open: false });
            let id = self.nodes.push(node.clone());
            self.ids.insert(node.name.clone(), id);
            id
        });
        let offers = if node.state == NodeState::Ready { node.offers(resources) } else { Vec::new() };
        for (resource, amount) in std::mem::take(self.offers.entry(id)) {
            self.offer(id, resource, -amount);
        }
        offers.iter().for_each(|&(resource, amount)| self.offer(id, resource, amount));
        self.offers[id] = offers;

        let room = &mut self.rooms[id];
        // A node stays in the zone that it came with, since its Pods are measured there.
        if !was_present {
            room.zone = node.labels.get(ZONE_LABEL).map_or(0, |zone| self.zones.intern(zone).index() as u32 + 1);
            room.pool = node.pool;
        }
        room.open = node.state == NodeState::Ready && !node.cordoned;
        self.present += usize::from(node.state != NodeState::Absent);
        self.present -= usize::from(was_present);
        self.nodes[id] = node;
        id
    }

    fn offer(&mut self, node: NodeId, resource: ResourceId, amount: i64) {
        let room = &mut self.rooms[node];
        match resource {
            ResourceId::CPU | ResourceId::MEMORY => {
                room.allocatable[resource.index()] += amount;
                room.free[resource.index()] += amount;
            }
            ResourceId::PODS => room.slots += amount.clamp(-(1 << 30), 1 << 30) as i32,
            _ => *self.extras.entry(resource).entry(node) += amount,
        }
    }

    #[inline(always)]
    pub fn free(&self, node: NodeId, resource: ResourceId) -> i64 {
        let room = &self.rooms[node];
        match resource {
            ResourceId::CPU => room.free[0],
            ResourceId::MEMORY => room.free[1],
            ResourceId::PODS => room.slots.into(),
            _ => self.extras.get(resource).and_then(|column| column.get(node)).copied().unwrap_or(0),
        }
    }

    /// Whether any node has to do with a resource that not all have.
    #[inline]
    pub fn has_extras(&self) -> bool {
        self.extras.len() > ResourceId::VOLUMES.index() + 1
    }

    /// What a node has free of the resources that [`Room`] does not hold.
    #[inline]
    pub fn free_extras(&self, node: NodeId) -> impl Iterator<Item = (ResourceId, i64)> {
        self.extras.iter().filter_map(move |(resource, column)| Some((resource, *column.get(node)?)))
    }

    /// Calls `visit` with each resource that `node` has too little of. What is not requested is not checked.
    #[inline(always)]
    pub fn for_each_lack(&self, node: NodeId, request: &Request, mut visit: impl FnMut(ResourceId)) {
        request.for_each(|resource, amount| {
            if amount > self.free(node, resource).max(0) {
                visit(resource);
            }
        });
    }

    #[inline(always)]
    pub fn fits(&self, node: NodeId, request: &Request) -> bool {
        let mut fits = true;
        self.for_each_lack(node, request, |_| fits = false);
        fits
    }

    /// Whether a node's room can still be counted after a Pod that need not fit has taken its part.
    pub fn can_overfill(&self, node: NodeId, request: &Request) -> bool {
        let mut can = true;
        request.for_each(|resource, amount| can &= amount <= self.free(node, resource) + MOST);
        can
    }

    /// Takes room for a Pod if `sign` is 1, and gives it back if it is -1.
    #[inline(always)]
    pub fn take(&mut self, node: NodeId, request: &Request, sign: i64) {
        let room = &mut self.rooms[node];
        for i in 0..2 {
            room.free[i] -= sign * request.main[i];
            room.padding[i] += sign * request.padding[i];
        }
        room.slots -= sign as i32;
        if !request.extras.is_empty() {
            self.take_extras(node, request.extras, sign);
        }
    }

    #[inline(never)]
    fn take_extras(&mut self, node: NodeId, extras: &[(ResourceId, i64)], sign: i64) {
        extras.iter().for_each(|&(resource, amount)| *self.extras.entry(resource).entry(node) -= sign * amount);
    }
}

impl ResourceId {
    /// A quantity in the unit that nodes count this resource in.
    pub fn amount_of(self, quantity: crate::Quantity) -> i64 {
        let amount = if self == Self::CPU { quantity.milli() } else { quantity.ceil() };
        amount.min(i128::from(MOST) + 1) as i64
    }
}

impl Node {
    /// What it offers of each resource when it is ready.
    pub fn offers(&self, resources: &mut Interner<ResourceId, Name>) -> Vec<(ResourceId, i64)> {
        let listed = self.allocatable.iter().map(|(name, amount)| {
            let resource = resources.intern(name);
            (resource, resource.amount_of(amount).clamp(0, MOST))
        });
        listed.chain([(ResourceId::VOLUMES, self.volumes.map_or(MOST, i64::from))]).collect()
    }

    /// Whether every taint with one of these effects is tolerated.
    pub fn is_tolerated(&self, tolerations: &[Toleration], effects: &[&str]) -> bool {
        let mut taints = self.taints.iter().filter(|taint| effects.contains(&taint.effect.as_str()));
        taints.all(|taint| tolerations.iter().any(|toleration| toleration.tolerates(taint)))
    }

    /// Whether it meets a node selector and a required node affinity.
    pub fn is_selected(&self, selector: &Labels, affinity: Option<&NodeSelector>) -> bool {
        selector.iter().all(|(key, value)| self.labels.get(key) == Some(value))
            && affinity.is_none_or(|affinity| affinity.matches(&self.name, &self.labels))
    }
}
