//! A ReplicaSet: so many Pods of one template.

use std::cmp::Reverse;
use std::sync::Arc;

use super::maker::{Maker, Order};
use crate::cluster::{PodId, PodState};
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
    world.budget.spend(world.cluster.owners[maker.owner].pods.len() / 8);
    let pods = &world.cluster.pods;
    let mut ranked: Vec<_> =
        maker.active(world).rev().enumerate().map(|(age, pod)| (pods[pod].node, age, pod, 0)).collect();
    if (count as usize) < ranked.len() {
        ranked.sort_unstable();
        for together in ranked.chunk_by_mut(|one, other| one.0 == other.0) {
            let company = together.len();
            together.iter_mut().for_each(|entry| entry.3 = company);
        }
        let progress = |pod| u8::from(pods[pod].state.is_placed()) + u8::from(pods[pod].state == PodState::Ready);
        ranked.select_nth_unstable_by_key(count as usize, |&(_, age, pod, company)| {
            (progress(pod), Reverse(company), age)
        });
    }
    ranked.into_iter().take(count as usize).for_each(|(_, _, pod, _)| world.delete_pod(pod));
}
