//! A ReplicaSet: so many Pods of one template.

use std::sync::Arc;

use super::maker::{Maker, Order};
use crate::cluster::{Id, Pod, PodId, PodState};
use crate::manifest::LabelSelector;
use crate::world::{Backoff, Ranking, World};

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
    let (mut ranking, pods) = (std::mem::take(&mut world.ranking), &world.cluster.pods);
    let Ranking { company, ranked } = &mut ranking;
    company.resize(world.cluster.nodes.rooms.len() + 1, 0);
    world.cluster.owners[maker.owner].pods().for_each(|pod| pods.prefetch(pod));
    maker.active(world).rev().for_each(|id| {
        let Pod { state, node, .. } = pods[id];
        let progress = u64::from(state.is_placed()) + u64::from(state == PodState::Ready);
        // Pods with no node are counted as if they shared one.
        let place = node.map_or(0, |node| node.index() + 1);
        ranked.push((progress << 62 | ranked.len() as u64, place as u32, id));
        company[place] += 1;
    });
    ranked.iter_mut().for_each(|(rank, place, _)| *rank |= u64::from(!company[*place as usize]) << 30);
    ranked.iter().for_each(|&(_, place, _)| company[place as usize] = 0);
    if (count as usize) < ranked.len() && !ranked.is_sorted_by_key(|&(rank, ..)| rank) {
        ranked.select_nth_unstable_by_key(count as usize, |&(rank, ..)| rank);
    }
    ranked.drain(..).take(count as usize).for_each(|(.., pod)| world.delete_pod(pod));
    world.ranking = ranking;
}
