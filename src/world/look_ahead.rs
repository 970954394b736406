//! Asks for memory before it is needed, and changes nothing else.
//!
//! In a large cluster, waiting for memory would take longer than all else that a Pod needs. The processor can wait for
//! many places at once, so they are asked for in batches.

use super::{Alarm, World};
use crate::admission::quota::LineId;
use crate::cluster::{Cluster, OwnerId, ProfileId, TariffId, TeamId, TemplateId};

const BATCH: usize = 8;
/// So many Pods, and the books of so many profiles, stay in the processor's nearest caches anyway.
const FEW_PODS: usize = 2048;
const FEW_PROFILES: usize = 128;

/// Where a profile's Pods are counted, so that all of it can be asked for at once. It does no harm when out of date.
#[derive(Clone, Copy, Debug)]
pub(super) struct Books {
    team: TeamId,
    tariff: TariffId,
    /// The first key that they are charged to.
    line: Option<LineId>,
}

impl World {
    /// Call this with each timer that is taken.
    #[inline(always)]
    pub(super) fn look_past_timer(&mut self) {
        self.timers_taken = self.timers_taken.wrapping_add(1);
        if self.cluster.pods.len() > FEW_PODS && self.timers_taken.is_multiple_of(BATCH) {
            self.prefetch_endings();
        }
    }

    /// Notes where the books of the profiles so far are, if there are many.
    pub fn locate_books(&mut self) {
        if self.cluster.profiles.len() <= FEW_PROFILES {
            return;
        }
        for profile in self.cluster.profiles.values() {
            let line = self.ledger.charges(profile.tariff, &profile.size).next().map(|(line, _)| line);
            self.books.push(Books { team: profile.team, tariff: profile.tariff, line });
        }
    }

    /// What it takes to admit Pods of these templates.
    #[inline]
    pub fn prefetch_admissions(&self, templates: impl Iterator<Item = TemplateId>) {
        if self.books.len() > 0 {
            templates
                .filter_map(|template| self.templates.last_profile(template))
                .for_each(|id| self.prefetch_books(id));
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

    /// What it takes to make and delete a controller's Pods of this template.
    #[inline]
    pub fn prefetch_template(&self, template: TemplateId) {
        if let Some(profile) = self.templates.last_profile(template) {
            self.cluster.profiles.prefetch(profile, 2);
            self.scheduler.prefetch(profile);
            self.scheduler.prefetch_preferences(profile);
        }
    }

    /// The Pods of the batch after the next, and what those of the next lead to. Most timers are about a Pod, and no
    /// harm is done if one is not.
    #[inline(never)]
    fn prefetch_endings(&self) {
        let Cluster { pods, nodes, owners, profiles, .. } = &self.cluster;
        self.calendar.upcoming().skip(BATCH).take(BATCH).for_each(|timer| pods.prefetch(timer.id()));
        for pod in self.calendar.upcoming().take(BATCH).filter_map(|timer| pods.get(timer.id())) {
            if let Some(node) = pod.node {
                nodes.rooms.prefetch(node, 1);
                self.scheduler.prefetch_node(node);
            }
            if pod.managed {
                owners.prefetch(pod.owner);
                profiles.prefetch(pod.profile, 2);
            } else {
                self.prefetch_books(pod.profile);
            }
        }
    }

    #[inline(always)]
    fn prefetch_books(&self, id: ProfileId) {
        if let Some(&Books { team, tariff, line }) = self.books.get(id) {
            self.cluster.profiles.prefetch(id, 1);
            self.meter.prefetch(team);
            self.ledger.prefetch(tariff, line);
            self.scheduler.prefetch(id);
        }
    }
}
