//! A rolling upgrade: each node is replaced by a new one, a few at a time.

use super::drain::{Drain, Then};
use super::{Fleet, UpgradeId};
use crate::Time;
use crate::cluster::NodeId;
use crate::manifest::ZONE_LABEL;
use crate::world::World;

#[derive(Clone, Debug)]
pub(super) struct Upgrade {
    /// The nodes that are still to be replaced, each with its life; the next one last.
    left: Vec<(NodeId, u32)>,
    /// Whether a new node comes before the old one is drained.
    surges: bool,
    takes: Time,
    timeout: Time,
    /// How many nodes are being replaced at once.
    lanes: u32,
}

impl Fleet<'_> {
    pub(super) fn start_upgrade(
        &mut self,
        world: &mut World,
        nodes: &[NodeId],
        surge: u32,
        takes: Time,
        timeout: Time,
    ) {
        let left = nodes.iter().rev().map(|&node| (node, self.slots[node].life)).collect();
        let lanes = surge.min(nodes.len() as u32).max(1);
        let id = self.upgrades.insert(Upgrade { left, surges: surge > 0, takes, timeout, lanes });
        (0..lanes).for_each(|_| self.upgrade_next(world, id));
    }

    fn upgrade_next(&mut self, world: &mut World, id: UpgradeId) {
        while let Some((node, life)) = self.upgrades[id].left.pop() {
            let slot = &self.slots[node];
            if slot.life != life || slot.is_leaving || slot.has_successor {
                continue;
            }
            if !self.upgrades[id].surges {
                return self.drain_for_upgrade(world, id, node);
            }
            let (pool, zone) =
                (world.cluster.nodes[node].pool, world.cluster.nodes[node].labels.get(ZONE_LABEL).cloned());
            if let Some(successor) = self.vacancy(world, pool, zone.as_ref()) {
                self.slots[node].has_successor = true;
                return self.summon(world, successor, self.upgrades[id].takes, Some((id, Some(node))));
            }
        }
        self.upgrades[id].lanes -= 1;
        if self.upgrades[id].lanes == 0 {
            self.upgrades.remove(id);
        }
    }

    /// Goes on once a new node is there, with the one that it `replaced` if that is still to go.
    pub(super) fn note_successor(&mut self, world: &mut World, id: UpgradeId, replaced: Option<NodeId>) {
        match replaced.filter(|&node| self.slots[node].has_successor && !self.slots[node].is_leaving) {
            Some(node) => self.drain_for_upgrade(world, id, node),
            None => self.upgrade_next(world, id),
        }
    }

    /// Goes on once an old node is gone. Without a surge, its successor is only asked for now.
    pub(super) fn note_upgraded(&mut self, world: &mut World, id: UpgradeId, vacated: Option<NodeId>) {
        match vacated.filter(|_| !self.upgrades[id].surges) {
            Some(node) => self.summon(world, node, self.upgrades[id].takes, Some((id, None))),
            None => self.upgrade_next(world, id),
        }
    }

    fn drain_for_upgrade(&mut self, world: &mut World, id: UpgradeId, node: NodeId) {
        self.see_off(world, node, Drain::until(world.now() + self.upgrades[id].timeout, Then::Upgrade(id)));
    }
}
