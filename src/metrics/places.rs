//! How full each pool, zone and storage class is.

use super::level::Level;
use super::levels::Levels;
use crate::cluster::{NodeId, Nodes, PoolId, Request, ResourceId, Room, Table, ZoneId};
use crate::storage::{Class, ClassId};

/// A node is stranded with less than one part in this many of its cpu or memory free.
const STRANDED_BELOW: i64 = 50;

/// The cpu, memory and Pod slots that a node has free, if it is stranded.
#[inline(always)]
pub(crate) fn stranded(room: &Room) -> Option<[i64; 3]> {
    let is_spent = |i: usize| room.free[i] * STRANDED_BELOW < room.allocatable[i];
    let is_stranded = !room.open | (room.slots <= 0) | is_spent(0) | is_spent(1);
    is_stranded.then(|| [room.free[0].max(0), room.free[1].max(0), room.slots.max(0).into()])
}

/// A pool or a zone.
#[derive(Clone, Debug, Default)]
pub(super) struct Region {
    /// What placed Pods request, with allocatable as the limit.
    pub placed: Levels,
    pub stranded: Levels,
    pub nodes: Level,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Places {
    pub(super) now: f64,
    pub(super) pools: Table<PoolId, Region>,
    pub(super) zones: Table<ZoneId, Region>,
    pub(super) classes: Table<ClassId, Level>,
}

impl Places {
    #[inline(always)]
    fn for_regions(&mut self, room: &Room, visit: impl Fn(&mut Region, f64)) {
        visit(self.pools.entry(room.pool), self.now);
        if let Some(zone) = room.zone() {
            visit(self.zones.entry(zone), self.now);
        }
    }

    /// Adds a Pod's requests to its node's pool and zone if `sign` is 1, and takes them off if it is -1.
    #[inline(always)]
    pub fn place(&mut self, room: &Room, request: &Request, sign: i64) {
        self.for_regions(
            room,
            #[inline(always)]
            |region, now| region.placed.add(now, request.common(), request.extras, sign),
        );
    }

    /// Takes note of what a node strands, given what it stranded `before` a change.
    #[inline(always)]
    pub fn restrand(&mut self, room: &Room, before: Option<[i64; 3]>) {
        let after = stranded(room);
        if before.is_some() | after.is_some() {
            let [before, after] = [before, after].map(Option::unwrap_or_default);
            self.add_stranded(room, std::array::from_fn(|i| after[i] - before[i]));
        }
    }

    #[inline(never)]
    fn add_stranded(&mut self, room: &Room, change: [i64; 3]) {
        self.for_regions(
            room,
            #[inline(always)]
            |region, now| region.stranded.add(now, change, &[], 1),
        );
    }

    /// Adds (1) or takes off (-1) what a node strands of other resources. Call it on both sides of a change.
    #[inline(never)]
    pub fn strand_extras(&mut self, nodes: &Nodes, node: NodeId, sign: i64) {
        if nodes.has_extras() && stranded(&nodes.rooms[node]).is_some() {
            self.for_regions(&nodes.rooms[node], |region, now| {
                let extras = nodes.free_extras(node).filter(|&(resource, _)| resource != ResourceId::VOLUMES);
                region.stranded.add_extras(now, extras.map(|(resource, free)| (resource, free.max(0))), sign);
            });
        }
    }

    /// Adds (1) or takes off (-1) a node. Call it on both sides of a change.
    pub fn count_node(&mut self, nodes: &Nodes, node: NodeId, sign: i64) {
        let room = &nodes.rooms[node];
        stranded(room).into_iter().for_each(|amounts| self.add_stranded(room, amounts.map(|amount| sign * amount)));
        self.strand_extras(nodes, node, sign);
        self.for_regions(room, |region, now| region.nodes.add(now, sign as f64));
    }

    pub(super) fn add_capacity(&mut self, room: &Room, resource: ResourceId, change: f64) {
        self.for_regions(room, |region, now| region.placed.all(now).entry(resource).raise_limit(now, change));
    }

    /// Takes note of a class's use and capacity.
    pub fn note_class(&mut self, id: ClassId, class: &Class) {
        let (level, capacity) = (self.classes.entry(id), class.capacity().map(|bytes| bytes as f64));
        level.add(self.now, class.total.used as f64 - level.value());
        if capacity.is_some_and(|capacity| capacity != level.limit()) {
            level.set_limit(self.now, capacity);
        }
    }

    pub(super) fn levels(&mut self) -> impl Iterator<Item = &mut Level> {
        let regions = self.pools.values_mut().chain(self.zones.values_mut());
        let levels = regions.flat_map(|region| {
            region
                .placed
                .all(self.now)
                .values_mut()
                .chain(region.stranded.all(self.now).values_mut())
                .chain([&mut region.nodes])
        });
        levels.chain(self.classes.values_mut())
    }
}
