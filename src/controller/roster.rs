//! The Pods of a StatefulSet by ordinal, or of a DaemonSet by node. Only those that change are looked at again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeBounds;

use smallvec::SmallVec;

use crate::cluster::{Mention, OwnerId};
use crate::world::World;

#[derive(Clone, Debug)]
pub(super) struct Roster {
    owner: OwnerId,
    /// By serial number, oldest first.
    seats: BTreeMap<u32, SmallVec<Mention, 1>>,
    unseen: BTreeSet<u32>,
}

impl Roster {
    pub fn new(world: &mut World, owner: OwnerId) -> Self {
        world.cluster.owners[owner].is_told = true;
        Self { owner, seats: BTreeMap::new(), unseen: BTreeSet::new() }
    }

    /// Has these seats looked at again, though their Pods have not changed.
    pub fn revisit(&mut self, seats: impl IntoIterator<Item = u32>) {
        self.unseen.extend(seats);
    }

    pub fn revisit_all(&mut self) {
        self.unseen.extend(self.seats.keys());
    }

    /// A seat that needs a look, until none does.
    pub fn next_changed(&mut self, world: &mut World) -> Option<u32> {
        while let Some(pod) = world.cluster.owners[self.owner].news.pop() {
            let seat = self.seats.entry(pod.serial).or_default();
            seat.retain(|other| *other != pod);
            if world.has_pod(pod.id, pod.ticket) {
                seat.insert(seat.partition_point(|other| other.ticket < pod.ticket), pod);
            } else if seat.is_empty() {
                self.seats.remove(&pod.serial);
            }
            self.unseen.insert(pod.serial);
        }
        self.unseen.pop_first().inspect(|_| world.budget.spend(1))
    }

    /// The Pods in a seat, as of the last [`Roster::next_changed`].
    pub fn at(&self, seat: u32) -> SmallVec<Mention, 1> {
        self.seats.get(&seat).cloned().unwrap_or_default()
    }

    pub fn within(&self, seats: impl RangeBounds<u32>) -> impl DoubleEndedIterator<Item = Mention> {
        self.seats.range(seats).flat_map(|(_, pods)| pods).copied()
    }
}

/// Deletes a Pod unless it is gone, as one may be that has been preempted since it was last looked at.
pub(super) fn delete(world: &mut World, pod: Mention) {
    if world.has_pod(pod.id, pod.ticket) {
        world.delete_pod(pod.id);
    }
}
