//! How full each pool, zone and storage class is.

use super::level::Level;
use super::levels::Levels;
use crate::cluster::{NodeId, Nodes, PoolId, Request, ResourceId, Room, Table, ZoneId};
use crate::storage::{Class, ClassId};

/// A node is stranded with less than one part in this many of its cpu or memory free.
const STRANDED_BELOW: i64 = 50;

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

    /// Adds (1) or takes off (-1) what a node has free, if it is stranded. Call it on both sides of a change.
    #[inline(always)]
    pub fn strand(&mut self, nodes: &Nodes, node: NodeId, sign: i64) {
        let room = &nodes.rooms[node];
        let is_spent = |i: usize| room.free[i] < 0 || room.free[i] * STRANDED_BELOW < room.allocatable[i];
        if !room.open || room.slots <= 0 || is_spent(0) || is_spent(1) {
            self.add_stranded(nodes, node, sign);
        }
    }

    #[inline(never)]
    fn add_stranded(&mut self, nodes: &Nodes, node: NodeId, sign: i64) {
        let room = &nodes.rooms[node];
        self.for_regions(
            room,
            #[inline(always)]
            |region, now| {
                region.stranded.add(
                    now,
                    [room.free[0], room.free[1], room.slots.into()].map(|free| free.max(0)),
                    &[],
                    sign,
                );
                if nodes.has_extras() {
                    let extras = nodes.free_extras(node).filter(|&(resource, _)| resource != ResourceId::VOLUMES);
                    region.stranded.add_extras(now, extras.map(|(resource, free)| (resource, free.max(0))), sign);
                }
            },
        );
    }

    /// Adds (1) or takes off (-1) a node. Call it on both sides of a change.
    pub fn count_node(&mut self, nodes: &Nodes, node: NodeId, sign: i64) {
        self.strand(nodes, node, sign);
        self.for_regions(&nodes.rooms[node], |region, now| region.nodes.add(now, sign as f64));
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
