//! Nodes that come, change and go, and what they cost.

use super::World;
use crate::cluster::{Node, NodeId, NodeState, PoolId, Request, ResourceId};
use crate::manifest::{CPU, MEMORY, ResourceList, is_extended};

/// What a pool's nodes cost.
#[derive(Clone, Debug)]
pub(super) struct Price {
    /// For an hour of one node.
    node: f64,
    /// For an hour of one unit of each resource. Cpu, memory and each kind of device bear equal parts of a node.
    units: Vec<(ResourceId, f64)>,
}

impl Price {
    pub fn of(&self, request: &Request) -> f64 {
        let mut price = 0.0;
        request.for_each(|resource, amount| {
            price += self.units.iter().find(|unit| unit.0 == resource).map_or(0.0, |unit| unit.1 * amount as f64);
        });
        price
    }
}

impl World {
    /// Sets the price of a node-hour in a pool that has no nodes yet.
    pub fn set_price(&mut self, pool: PoolId, node: f64, allocatable: &ResourceList) {
        let paid: Vec<_> = allocatable
            .iter()
            .filter(|(name, amount)| !amount.is_zero() && (matches!(name.as_str(), CPU | MEMORY) || is_extended(name)))
            .collect();
        let units = paid.iter().map(|&(name, amount)| {
            let resource = self.cluster.resources.intern(name);
            (resource, node / paid.len() as f64 / resource.amount_of(amount) as f64)
        });
        *self.prices.entry(pool) = Some(Price { node, units: units.collect() });
    }

    /// Adds a node, or replaces the one of its name.
    pub fn put_node(&mut self, node: Node) -> NodeId {
        let before = self.cluster.nodes.find(&node.name);
        let is_relabelled = before.is_some_and(|id| {
            let before = &self.cluster.nodes[id];
            before.state != NodeState::Absent && (before.labels != node.labels || before.taints != node.taints)
        });
        let offered = before.map_or_default(|id| self.cluster.nodes.offers(id).to_vec());
        before.into_iter().for_each(|id| self.count_node(id, -1));
        let id = self.cluster.nodes.put(node, &mut self.cluster.resources);
        self.count_node(id, 1);
        self.meter.change_capacity(&self.cluster.nodes, id, &offered);
        self.scheduler.note_node(&self.cluster, id, is_relabelled);
        self.changed_nodes.iter_mut().for_each(|changed| changed.push(id));
        id
    }

    /// Changes a node in place.
    pub fn change_node(&mut self, id: NodeId, change: impl FnOnce(&mut Node)) {
        let mut node = self.cluster.nodes[id].clone();
        change(&mut node);
        self.put_node(node);
    }

    /// Removes a node, and at once the Pods that are on it.
    pub fn remove_node(&mut self, id: NodeId) {
        self.change_node(id, |node| node.cordoned = true);
        for pod in self.scheduler.pods_on(&self.cluster, id) {
            if self.cluster.pods[pod].state.is_placed() {
                self.remove_pod(pod, "deleted");
            }
        }
        self.change_node(id, |node| (node.state, node.cordoned) = (NodeState::Absent, false));
    }

    fn count_node(&mut self, id: NodeId, sign: i64) {
        let nodes = &self.cluster.nodes;
        if nodes[id].state != NodeState::Absent {
            self.meter.places.count_node(nodes, id, sign);
            if let Some(Some(price)) = self.prices.get(nodes[id].pool) {
                self.meter.spend(None, 0, sign as f64 * price.node);
            }
        }
    }
}
