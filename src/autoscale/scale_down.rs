//! Which nodes to remove: those that have long been little used, and whose Pods can all go elsewhere.

use super::nodes::SCANS_A_REVIEW;
use crate::Time;
use crate::api::ControlPlane;
use crate::cluster::{NodeId, Nodes, ResourceId, Table};
use crate::fleet::{Fleet, evictable};
use crate::manifest::is_extended;
use crate::world::World;

/// The most in one review. In each of its scans, Cluster Autoscaler drains one node and removes up to ten.
const MOST_DRAINED: u32 = SCANS_A_REVIEW;
const MOST_REMOVED: u32 = 10 * SCANS_A_REVIEW;
/// How long a node that could not be removed is left alone.
const RECHECK: Time = Time::from_seconds(300);
/// How long a node's Pods have to go.
const DRAIN_TIMEOUT: Time = Time::from_seconds(600);

#[derive(Default)]
pub(super) struct ScaleDown {
    /// For each node that is little used, when it may be removed.
    removable_from: Table<NodeId, Option<Time>>,
}

impl ScaleDown {
    /// Notes which nodes are little used, and removes some if it `may_remove`.
    pub fn review(&mut self, plane: &mut ControlPlane, fleet: &mut Fleet, may_remove: bool) {
        let (now, mut drained, mut removed) = (plane.world.now(), 0, 0);
        for (id, pool, settings) in fleet.pools().filter_map(|(id, pool)| Some((id, pool, pool.autoscaling?))) {
            let is_device = |(name, amount): &(&crate::Name, crate::Quantity)| {
                is_extended(name) && name.ends_with("gpu") && !amount.is_zero()
            };
            let device =
                pool.allocatable.iter().find(is_device).and_then(|(name, _)| plane.world.cluster.resources.find(name));
            let is_idle = |world: &World, node| {
                utilisation(&world.cluster.nodes, node, device).is_some_and(|share| share < settings.utilisation)
            };
            let (mut due, mut size) = (Vec::new(), fleet.size(&plane.world, id));
            for node in fleet.staying(&plane.world, id) {
                let from = self.removable_from.entry(node);
                *from = is_idle(&plane.world, node).then(|| from.unwrap_or(now + settings.idle));
                due.extend(from.filter(|&from| may_remove && from <= now).map(|_| node));
            }
            due.sort_by_key(|&node| std::cmp::Reverse(plane.world.cluster.nodes.rooms[node].slots));
            for node in due {
                let world = &mut plane.world;
                if size <= settings.min || removed == MOST_REMOVED {
                    break;
                }
                let pods = evictable(world, node);
                if !is_idle(world, node) || (drained == MOST_DRAINED && !pods.is_empty()) {
                    continue;
                }
                let has_bare_pod = pods.iter().any(|&pod| !world.is_replaced(pod));
                if has_bare_pod {
                    world.notes.insert("The node autoscaler keeps a node for as long as it runs a Pod that nothing would replace. `on_evicted: restart` lets it move a workload's Pods.".into());
                }
                if has_bare_pod || !pods.iter().all(|&pod| world.may_evict(pod)) || !world.could_move(&pods, node) {
                    self.removable_from[node] = Some(now + RECHECK);
                    continue;
                }
                self.removable_from[node] = None;
                (size, drained, removed) = (size - 1, drained + u32::from(!pods.is_empty()), removed + 1);
                fleet.retire(world, node, DRAIN_TIMEOUT);
                // The successors take their room before the next node is judged.
                plane.catch_up();
            }
        }
    }
}

/// The larger share of a ready node's cpu and memory that is requested, or that of its GPUs if it has any.
fn utilisation(nodes: &Nodes, node: NodeId, device: Option<ResourceId>) -> Option<f64> {
    let room = &nodes.rooms[node];
    let share = |free: i64, allocatable: i64| 1.0 - free as f64 / allocatable as f64;
    match device {
        Some(device) => nodes
            .offers(node)
            .iter()
            .find(|offer| offer.0 == device)
            .map(|offer| share(nodes.free(node, device), offer.1)),
        None => (0..2)
            .filter(|&i| room.allocatable[i] > 0)
            .map(|i| share(room.free[i], room.allocatable[i]))
            .reduce(f64::max),
    }
}
