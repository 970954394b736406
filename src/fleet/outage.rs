//! Nodes that fail, and spot nodes that are taken back.
//!
//! Each place in a pool has its own streams, which run whether or not a node is in it. So variants with other
//! quotas, workloads or pool sizes meet the same failures.

use super::drain::{Drain, Then};
use super::{Fleet, Task};
use crate::Time;
use crate::cluster::{NodeId, NodeState, PodId};
use crate::manifest::{PodSpec, Taint};
use crate::random::Stream;
use crate::world::World;

/// How long a node is silent before it is tainted as unreachable.
const DETECTION: Time = Time::from_seconds(50);
/// How long a Pod that says nothing puts up with that taint.
const USUAL_TOLERATION: i64 = 300;

/// How long after its node's failure a Pod is evicted.
fn patience(spec: &PodSpec) -> Time {
    let taint = Taint { key: "node.kubernetes.io/unreachable".into(), effect: "NoExecute".into(), ..Taint::default() };
    let own = spec.tolerations.iter().filter(|toleration| toleration.tolerates(&taint));
    let seconds = own.map(|toleration| toleration.toleration_seconds.unwrap_or(i64::MAX)).min();
    DETECTION + Time::from_seconds(seconds.unwrap_or(USUAL_TOLERATION).max(0))
}

impl Fleet<'_> {
    /// Starts the streams of a new place, as though they had run since the start.
    pub(super) fn start_hazards(&mut self, world: &mut World, node: NodeId) {
        let Some(pool) = self.pool_of(world, node) else { return };
        let (now, name) = (world.now(), world.cluster.nodes[node].name.clone());
        if let Some(failures) = &pool.failures {
            let mut random = Box::new(Stream::new(self.seed, &["failures", &name]));
            let mut next = exponential(&mut random, failures.mtbf);
            while next < now {
                next +=
                    Time::from_seconds_f64(failures.repair.draw(&mut random)) + exponential(&mut random, failures.mtbf);
            }
            self.after(world, next - now, node, Task::Fail(random));
        }
        if let Some(spot) = pool.spot {
            let (mut random, mut next) = (Box::new(Stream::new(self.seed, &["spot", &name])), Time::ZERO);
            while next <= now {
                next += exponential(&mut random, spot.lifetime);
            }
            self.after(world, next - now, node, Task::Reclaim(random));
        }
    }

    pub(super) fn fail_at_random(&mut self, world: &mut World, node: NodeId, mut random: Box<Stream>) {
        let Some(failures) = self.pool_of(world, node).and_then(|pool| pool.failures.as_ref()) else { return };
        let span = Time::from_seconds_f64(failures.repair.draw(&mut random));
        if world.cluster.nodes[node].state != NodeState::Absent {
            self.fail(world, node, span);
        }
        self.after(world, span, node, Task::Mend(random));
    }

    pub(super) fn await_failure(&mut self, world: &mut World, node: NodeId, mut random: Box<Stream>) {
        let Some(failures) = self.pool_of(world, node).and_then(|pool| pool.failures.as_ref()) else { return };
        self.after(world, exponential(&mut random, failures.mtbf), node, Task::Fail(random));
    }

    pub(super) fn reclaim(&mut self, world: &mut World, node: NodeId, mut random: Box<Stream>) {
        let Some((pool, spot)) = self.pool_of(world, node).and_then(|pool| Some((pool, pool.spot?))) else { return };
        if world.cluster.nodes[node].state != NodeState::Absent && !self.slots[node].is_leaving {
            let then = if pool.autoscaling.is_some() { Then::Remove } else { Then::Replace(spot.replace) };
            world.log_node("reclaimed", node);
            self.see_off(world, node, Drain { waits: true, ..Drain::until(world.now() + spot.notice, then) });
        }
        self.after(world, exponential(&mut random, spot.lifetime), node, Task::Reclaim(random));
    }

    /// Makes a node unreachable for so long.
    pub(super) fn fail(&mut self, world: &mut World, node: NodeId, span: Time) {
        self.after(world, span, node, Task::Repair);
        self.slots[node].outages += 1;
        if self.slots[node].outages > 1 {
            return;
        }
        self.slots[node].losses += 1;
        world.change_node(node, |node| node.state = NodeState::Lost);
        world.log_node("failed", node);
        let pods = world.scheduler.pods_on(&world.cluster, node);
        for id in pods.into_iter().filter(|&pod| world.cluster.pods[pod].state.is_placed()).collect::<Vec<_>>() {
            let (pod, patience) = (&world.cluster.pods[id], patience(&world.cluster.profile_of(id).pod.spec));
            let ticket = pod.ticket;
            if pod.state.is_active() && !pod.is_daemon() {
                world.displace(id);
                self.after(world, patience, node, Task::Abandon(id, ticket, self.slots[node].losses));
            }
            world.cut_off(id);
            self.slots[node].cut_off.push((id, ticket));
        }
    }

    pub(super) fn abandon(&mut self, world: &mut World, node: NodeId, (pod, ticket): (PodId, u32), loss: u32) {
        let slot = &self.slots[node];
        if slot.outages > 0
            && slot.losses == loss
            && world.has_pod(pod, ticket)
            && world.cluster.pods[pod].state.is_active()
        {
            world.evict(pod);
        }
    }

    pub(super) fn repair(&mut self, world: &mut World, node: NodeId) {
        self.slots[node].outages -= 1;
        if self.slots[node].outages == 0 {
            world.change_node(node, |node| node.state = NodeState::Ready);
            world.log_node("repaired", node);
            for (pod, ticket) in std::mem::take(&mut self.slots[node].cut_off) {
                if world.has_pod(pod, ticket) {
                    world.reconnect(pod);
                }
            }
        }
    }
}

fn exponential(random: &mut Stream, mean: Time) -> Time {
    Time::from_seconds_f64(mean.seconds() * random.exponential()).max(Time::MILLISECOND)
}
