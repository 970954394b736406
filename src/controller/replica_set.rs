//! A ReplicaSet: so many Pods of one template.

use std::sync::Arc;

use smallvec::SmallVec;

use super::maker::{Maker, Order};
use crate::cluster::{Id, Pod, PodId, PodState};
use crate::manifest::LabelSelector;
use crate::world::{Backoff, World};

#[derive(Clone, Debug)]
pub(super) struct ReplicaSet {
    pub maker: Maker,
    pub selector: Arc<LabelSelector>,
    pub replicas: u32,
}

impl ReplicaSet {
    /// Takes over the Pods without an owner that its selector matches.
    pub fn adopt(&self, world: &mut World, orphans: &mut Vec<(PodId, u32)>) {
        orphans.retain(|&(pod, ticket)| {
            let is_there = world.has_pod(pod, ticket) && world.cluster.pods[pod].state.is_active();
            let is_taken = is_there && self.selector.matches(&world.cluster.profile_of(pod).pod.metadata.labels);
            if is_taken {
                world.adopt(pod, self.maker.owner);
            }
            is_there && !is_taken
        });
    }

    pub fn sync(&mut self, world: &mut World, stirs: u32) {
        let active = world.cluster.owners[self.maker.owner].tally.active();
        self.maker.create_all(world, self.replicas.saturating_sub(active), stirs, Backoff::USUAL, |_| Order::default());
        if active > self.replicas {
            shed(&self.maker, world, active - self.replicas);
        }
    }
}

/// Deletes the Pods that are missed least: those with no node, then the unready, then those that share a node,
/// then the newest.
pub(super) fn shed(maker: &Maker, world: &mut World, count: u32) {
    world.budget.spend(world.cluster.owners[maker.owner].pods().len() / 8);
    // Pods with no node are counted as if they shared one.
    let place = |pod: &Pod| pod.node.map_or(0, |node| node.index() + 1);
    let (mut company, pods) = (std::mem::take(&mut world.head_counts), &world.cluster.pods);
    company.resize(world.cluster.nodes.rooms.len() + 1, 0);
    world.cluster.owners[maker.owner].pods().for_each(|pod| pods.prefetch(pod));
    let mut ranked = SmallVec::<(u64, PodId), 32>::new();
    maker.active(world).rev().for_each(|pod| ranked.push((0, pod)));
    if (count as usize) < ranked.len() {
        ranked.iter().for_each(|&(_, pod)| company[place(&pods[pod])] += 1);
        for (age, (rank, pod)) in ranked.iter_mut().enumerate() {
            let pod = &pods[*pod];
            let progress = u64::from(pod.state.is_placed()) + u64::from(pod.state == PodState::Ready);
            *rank = progress << 62 | u64::from(!company[place(pod)]) << 30 | age as u64;
        }
        ranked.iter().for_each(|&(_, pod)| company[place(&pods[pod])] = 0);
        if !ranked.is_sorted() {
            ranked.select_nth_unstable_by_key(count as usize, |&(rank, _)| rank);
        }
    }
    world.head_counts = company;
    ranked.iter().take(count as usize).for_each(|&(_, pod)| world.delete_pod(pod));
}
