//! Draining a node: evicting its Pods as their disruption budgets allow, and waiting for them to go.

use super::{Fleet, Task, UpgradeId};
use crate::Time;
use crate::cluster::{NodeId, PodId};
use crate::world::{Backoff, World};

/// kubectl tries a refused eviction every five seconds. One that is refused for long is tried less often here.
const PATIENCE: Backoff = Backoff { first: Time::from_seconds(5), most: Time::MINUTE };
const BRISK_TRIES: u32 = 60;

/// What follows a drain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Then {
    Stay,
    Remove,
    /// The node goes, and another takes its place after this long.
    Replace(Time),
    /// The node goes, and an upgrade moves on.
    Upgrade(UpgradeId),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Drain {
    pub then: Then,
    /// When the node goes whatever is left on it.
    pub deadline: Time,
    /// Whether it stays until then even if it is empty.
    pub waits: bool,
    pub tries: u32,
}

impl Drain {
    pub fn in_place() -> Self {
        Self::until(Time::NEVER, Then::Stay)
    }

    pub fn until(deadline: Time, then: Then) -> Self {
        Self { then, deadline, waits: false, tries: 0 }
    }
}

/// The Pods of a node that a drain is about: all but those of DaemonSets.
fn drained_pods(world: &mut World, node: NodeId) -> Vec<PodId> {
    let mut pods = world.scheduler.pods_on(&world.cluster, node);
    pods.retain(|&pod| world.cluster.pods[pod].state.is_placed() && !world.cluster.pods[pod].is_daemon());
    pods
}

/// Those of them that have not been deleted yet.
pub(crate) fn evictable(world: &mut World, node: NodeId) -> Vec<PodId> {
    let mut pods = drained_pods(world, node);
    pods.retain(|&pod| world.cluster.pods[pod].state.is_active());
    pods
}

impl Fleet<'_> {
    /// Drains a node and takes it away.
    pub fn retire(&mut self, world: &mut World, node: NodeId, timeout: Time) {
        self.see_off(world, node, Drain::until(world.now() + timeout, Then::Remove));
    }

    pub(super) fn see_off(&mut self, world: &mut World, node: NodeId, drain: Drain) {
        self.slots[node].is_leaving = true;
        self.cordon(world, node, true);
        self.go_on_draining(world, node, drain);
    }

    pub(super) fn go_on_draining(&mut self, world: &mut World, node: NodeId, mut drain: Drain) {
        if !world.cluster.nodes[node].cordoned && drain.then == Then::Stay {
            return;
        }
        for pod in evictable(world, node) {
            if !world.cluster.pods[pod].is_cut_off && world.may_evict(pod) {
                world.displace(pod);
                world.evict(pod);
            }
        }
        let is_empty = drained_pods(world, node).iter().all(|&pod| world.cluster.pods[pod].is_cut_off);
        if world.now() >= drain.deadline || (is_empty && !drain.waits) {
            return self.drained(world, node, drain, true);
        }
        drain.tries += 1;
        let delay = if is_empty { Time::NEVER } else { PATIENCE.after(drain.tries.saturating_sub(BRISK_TRIES)) };
        self.after(world, delay.min(drain.deadline - world.now()), node, Task::Drain(drain));
    }

    /// Goes on from a drain, whose node `is_there` unless something else has taken it away.
    pub(super) fn drained(&mut self, world: &mut World, node: NodeId, drain: Drain, is_there: bool) {
        let has_successor = self.slots[node].has_successor;
        if is_there && drain.then != Then::Stay {
            self.remove(world, node);
        }
        match drain.then {
            Then::Replace(delay) if is_there && !has_successor => self.summon(world, node, delay, None),
            Then::Upgrade(upgrade) => self.note_upgraded(world, upgrade, is_there.then_some(node)),
            _ => {}
        }
    }
}
