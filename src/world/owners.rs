//! What makes a controller look at its Pods: a change to one of them, or its own timer.

use super::{Alarm, World};
use crate::Time;
use crate::cluster::{OwnerId, PodId};

/// A delay that doubles with each failure in a row, up to a limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    pub first: Time,
    pub most: Time,
}

impl Backoff {
    /// That of most of Kubernetes' controllers.
    pub const USUAL: Self = Self { first: Time::from_micros(5000), most: Time::from_seconds(1000) };

    pub fn after(self, failures: u32) -> Time {
        (self.first * (1 << (failures.clamp(1, 40) - 1))).min(self.most)
    }
}

/// Where a controller ranks its Pods. It is kept between uses only for its memory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ranking {
    /// How many of them are in each place: on no node, and then on each. All zeros between uses.
    pub company: Vec<u32>,
    /// Each after its rank and its place.
    pub ranked: Vec<(u64, u32, PodId)>,
}

impl World {
    /// Makes a Pod one of a controller's.
    pub fn adopt(&mut self, id: PodId, owner: OwnerId) {
        let pod = &mut self.cluster.pods[id];
        (pod.owner, pod.managed) = (owner, true);
        self.cluster.owners[owner].list(id, pod);
        self.stir(owner);
    }

    /// Tells a controller that it should look at its Pods.
    #[inline]
    pub fn stir(&mut self, id: OwnerId) {
        let owner = &mut self.cluster.owners[id];
        // What a content controller was stirred for, it has dealt with.
        owner.stirs = if owner.is_content { 1 } else { owner.stirs + 1 };
        owner.is_content = false;
        if !std::mem::replace(&mut owner.is_queued, true) {
            self.stirred.push_back(id);
        }
    }

    /// Has a controller look again at a time, unless it will sooner.
    pub fn wake_at(&mut self, owner: OwnerId, time: Time) {
        let time = time.max(self.now);
        if time <= self.calendar.end && self.bring_forward(owner, time) {
            self.after(time - self.now, Alarm::Wake, 0, owner);
        }
    }

    /// Has a controller try again after `failures` more refusals. Nothing that happens to a quota wakes it sooner.
    pub fn back_off(&mut self, owner: OwnerId, failures: u32, backoff: Backoff) {
        let total = &mut self.cluster.owners[owner].failures;
        *total = total.saturating_add(failures);
        let delay = if self.is_timeless() { Time::ZERO } else { backoff.after(self.cluster.owners[owner].failures) };
        if self.bring_forward(owner, self.now + delay) {
            self.retry_after(delay, Alarm::Wake, 0, owner);
        }
    }

    /// Whether time does not pass, so that no delay holds anything up.
    pub fn is_timeless(&self) -> bool {
        self.deferred.is_some()
    }

    fn bring_forward(&mut self, owner: OwnerId, time: Time) -> bool {
        let wake_at = &mut self.cluster.owners[owner].wake_at;
        let is_sooner = time < *wake_at;
        *wake_at = time.min(*wake_at);
        is_sooner
    }

    pub(super) fn wake(&mut self, owner: OwnerId) {
        if self.cluster.owners.get(owner).is_some_and(|owner| owner.wake_at <= self.now) {
            self.cluster.owners[owner].wake_at = Time::NEVER;
            self.stir(owner);
        }
    }
}
