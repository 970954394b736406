//! Asks for memory before it is needed, and changes nothing else.
//!
//! In a large cluster, waiting for memory would take longer than all else that a Pod needs. The processor can wait for
//! many places at once, so they are asked for in batches.

use super::{Alarm, World};
use crate::cluster::{Cluster, OwnerId, ProfileId, TemplateId};
use crate::processor::prefetch;
use crate::size::Size;

const BATCH: usize = 8;
/// So many Pods, and the books of so many profiles, stay in the processor's nearest caches anyway.
const FEW_PODS: usize = 2048;
const FEW_PROFILES: usize = 128;

impl World {
    /// Call this with each timer that is taken.
    #[inline(always)]
    pub(super) fn look_past_timer(&mut self) {
        self.timers_taken = self.timers_taken.wrapping_add(1);
        if self.cluster.pods.len() > FEW_PODS && self.timers_taken.is_multiple_of(BATCH) {
            self.prefetch_endings();
        }
    }

    /// What it takes to admit Pods of these templates.
    #[inline]
    pub fn prefetch_admissions(&self, templates: impl Iterator<Item = TemplateId>) {
        if self.cluster.profiles.len() > FEW_PROFILES {
            templates.filter_map(|template| self.known_profile(template)).for_each(|id| self.prefetch_books(id));
        }
    }

    /// The owner that seems likely to be stirred after so many others.
    #[inline]
    pub fn owner_after(&self, others: usize) -> Option<OwnerId> {
        self.stirred.get(others).copied().or_else(|| {
            let timer = self.calendar.upcoming().nth(others - self.stirred.len())?;
            if timer.alarm() == Alarm::Wake { Some(timer.id()) } else { Some(self.cluster.pods.get(timer.id())?.owner) }
        })
    }

    /// What it takes to make and delete an owner's Pods.
    #[inline]
    pub fn prefetch_owner(&self, owner: OwnerId, template: TemplateId) {
        self.cluster.owners.prefetch(owner);
        if let Some(profile) = self.known_profile(template) {
            prefetch(&self.cluster.profiles[profile]);
            self.scheduler.prefetch(profile);
        }
    }

    /// The Pods of the batch after the next, and what those of the next lead to. Most timers are about a Pod, and no
    /// harm is done if one is not.
    #[inline(never)]
    fn prefetch_endings(&self) {
        let Cluster { pods, nodes, owners, profiles, .. } = &self.cluster;
        self.calendar.upcoming().skip(BATCH).take(BATCH).for_each(|timer| pods.prefetch(timer.id()));
        for pod in self.calendar.upcoming().take(BATCH).filter_map(|timer| pods.get(timer.id())) {
            pod.node.and_then(|node| nodes.rooms.get(node)).into_iter().for_each(prefetch);
            if pod.managed {
                owners.prefetch(pod.owner);
                prefetch(&profiles[pod.profile]);
            } else if profiles.len() > FEW_PROFILES {
                self.prefetch_books(pod.profile);
            }
        }
    }

    #[inline(always)]
    fn prefetch_books(&self, id: ProfileId) {
        let profile = &self.cluster.profiles[id];
        self.meter.prefetch(profile.team);
        self.ledger.prefetch(profile.tariff);
        self.scheduler.prefetch(id);
    }

    #[inline(always)]
    fn known_profile(&self, template: TemplateId) -> Option<ProfileId> {
        self.templates.recall(template, Size::AS_TEMPLATE, &self.rules).map(|(profile, _)| profile)
    }
}
