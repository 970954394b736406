//! A Deployment: moves its replicas from the ReplicaSets of old templates to that of the current one.

use std::cmp::Reverse;
use std::sync::Arc;

use smol_str::format_smolstr;

use super::maker::{Maker, Parent};
use super::replica_set::ReplicaSet;
use super::rollout::Rollout;
use super::{Controllers, Identity, Slot, Standing};
use crate::cluster::{OwnerId, Tally, TemplateId};
use crate::manifest::{CountOrPercent, PodTemplate, ReplicatedSpec, Revision};
use crate::metrics::Asked;
use crate::world::World;
use crate::{Name, Time};

const HASH_LABEL: &str = "pod-template-hash";
const A_QUARTER: CountOrPercent = CountOrPercent::Percent(25);

#[derive(Clone, Debug)]
struct Generation {
    set: ReplicaSet,
    hash: u64,
    /// Higher for the template that was current more recently.
    revision: u64,
    /// The Deployment's replicas, and those plus its surge, when this was last scaled.
    sized_for: (u32, u32),
}

#[derive(Clone, Debug)]
pub(super) struct Deployment {
    pub parent: Parent,
    pub spec: Box<ReplicatedSpec>,
    /// Oldest first.
    generations: Vec<Generation>,
    rollout: Option<Rollout>,
}

impl Deployment {
    pub fn new(world: &mut World, identity: &Identity, spec: &ReplicatedSpec) -> Self {
        let parent = Parent::new(world, identity, "replicasets.apps");
        Self { parent, spec: Box::new(spec.clone()), generations: Vec::new(), rollout: None }
    }

    pub fn makers(&mut self) -> impl Iterator<Item = &mut Maker> {
        self.generations.iter_mut().map(|generation| &mut generation.set.maker)
    }

    /// Takes a new spec. A new template starts a rollout.
    pub fn update(&mut self, world: &mut World, identity: &Identity, spec: &ReplicatedSpec) {
        if spec.template.hash != self.spec.template.hash {
            self.abandon_rollout(world, identity);
            self.rollout = Some(Rollout::new(world.now()));
        }
        self.spec.as_mut().clone_from(spec);
    }

    pub fn template(&self) -> Option<TemplateId> {
        self.current()
            .map(|current| &self.generations[current])
            .or(self.generations.last())
            .map(|generation| generation.set.maker.template)
    }

    pub fn abandon_rollout(&mut self, world: &mut World, identity: &Identity) {
        self.rollout.take().into_iter().for_each(|rollout| rollout.abandon(world, identity, self.deadline()));
    }

    pub fn delete(mut self, controllers: &mut Controllers, world: &mut World, identity: &Identity) {
        self.abandon_rollout(world, identity);
        self.generations.into_iter().for_each(|generation| controllers.retire(world, generation.set.maker));
    }

    /// Adds a ReplicaSet that has been charged.
    pub fn add_generation(
        &mut self,
        controllers: &mut Controllers,
        world: &mut World,
        identity: &Identity,
        template: &Revision,
        replicas: u32,
        revision: u64,
    ) -> OwnerId {
        let (mut pod, mut selector) = (PodTemplate::clone(&template.pod), self.spec.selector.clone());
        let own: Name = format_smolstr!("{:08x}", (template.hash ^ template.hash >> 32) as u32);
        let label = pod.metadata.labels.entry(HASH_LABEL.into()).or_insert(own).clone();
        selector.match_labels.insert(HASH_LABEL.into(), label.clone());
        let selector = Arc::new(selector);
        let id = world.add_template(identity.team, Arc::new(pod), Some(selector.clone()));
        let maker =
            Maker::new(world, identity, &format_smolstr!("{}-{label}", identity.name), id, Some(self.parent.tariff));
        maker.set_min_ready(world, identity, self.spec.min_ready_seconds);
        let (owner, sized_for) = (maker.owner, self.size());
        *controllers.slots.entry(owner) = Slot::Under(self.parent.owner);
        self.generations.push(Generation {
            set: ReplicaSet { maker, selector, replicas },
            hash: template.hash,
            revision,
            sized_for,
        });
        owner
    }

    pub fn standing(&self, world: &World) -> Standing {
        let refusal = self.parent.refusal.clone().map(|denial| (Asked::Object, denial));
        let mut standing = Standing { wanted: self.replicas(), refusal, ..Standing::default() };
        for Generation { set, hash, .. } in self.generations.iter().filter(|generation| generation.set.replicas > 0) {
            let pods = tally(world, set);
            standing.pods.waiting += pods.waiting;
            standing.pods.starting += pods.starting;
            standing.pods.cut_off += pods.cut_off;
            standing.pods.ready += pods.ready;
            standing.outdated += if *hash == self.spec.template.hash { 0 } else { pods.active() };
            if set.maker.refusal.is_some() {
                standing.refusal.clone_from(&set.maker.refusal);
            }
        }
        standing
    }

    pub fn sync(
        &mut self,
        controllers: &mut Controllers,
        world: &mut World,
        identity: &Identity,
        stirred: OwnerId,
        stirs: u32,
    ) {
        match self.generations.iter_mut().rfind(|generation| generation.set.maker.owner == stirred) {
            Some(generation) => generation.set.sync(world, stirs),
            None if !self.spec.paused => self.ensure_current(controllers, world, identity),
            None => {}
        }
        loop {
            let is_resized = self
                .generations
                .iter()
                .any(|generation| generation.set.replicas > 0 && generation.sized_for.0 != self.replicas());
            let has_changed = match self.current() {
                _ if self.spec.paused || is_resized => self.scale(world),
                current if self.is_recreated() => self.recreate(controllers, world, identity, current),
                Some(current) => self.roll(world, current),
                None => false,
            };
            // Pods with no grace period are gone before the next step, and their going brings it about.
            if !has_changed || world.calendar.frees_more_at(world.now()) {
                break;
            }
        }
        // Disruption budgets go by what the Deployment wants, which is put down to one of its templates.
        let last = self.generations.len().saturating_sub(1);
        for (index, generation) in self.generations.iter().enumerate().skip(last.saturating_sub(1)) {
            world.templates.all[generation.set.maker.template].desired =
                if index == last { self.replicas() } else { 0 };
        }
        if self.rollout.is_some() || stirred == self.parent.owner {
            self.review(controllers, world, identity);
        }
    }

    /// Follows the rollout, and once it is complete drops the ReplicaSets that are past the history limit.
    fn review(&mut self, controllers: &mut Controllers, world: &mut World, identity: &Identity) {
        let (standing, deadline) = (self.standing(world), self.deadline());
        let is_complete = self.current().is_some() && standing.outdated == 0 && standing.pods.ready == self.replicas();
        self.rollout.iter_mut().for_each(|rollout| rollout.follow(world, &standing, self.spec.paused));
        if !is_complete {
            return;
        }
        self.rollout.take().into_iter().for_each(|rollout| rollout.finish(world, identity, deadline));
        while self.generations.len() > self.spec.revision_history_limit.unwrap_or(10) as usize + 1 {
            let oldest = self
                .generations
                .iter()
                .enumerate()
                .min_by_key(|(_, generation)| generation.revision)
                .map_or(0, |(index, _)| index);
            controllers.retire(world, self.generations.remove(oldest).set.maker);
        }
    }

    /// Makes sure that the current template has a ReplicaSet with the highest revision, if quota allows.
    fn ensure_current(&mut self, controllers: &mut Controllers, world: &mut World, identity: &Identity) {
        let next = self.generations.iter().map(|generation| generation.revision).max().unwrap_or(0) + 1;
        match self.current() {
            Some(current) => (self.generations[current].revision, self.parent.refusal) = (next, None),
            None if self.is_recreated() && self.has_old_pods(world, None) => {}
            None if self.parent.charge_child(world, identity.team) => {
                let template = self.spec.template.clone();
                self.add_generation(controllers, world, identity, &template, 0, next);
                if self.generations.len() == 1 {
                    controllers.stir_autoscaler_of(world, identity);
                }
            }
            None => {}
        }
    }

    fn recreate(
        &mut self,
        controllers: &mut Controllers,
        world: &mut World,
        identity: &Identity,
        current: Option<usize>,
    ) -> bool {
        let has_shrunk = self.empty_old(world, current);
        match current {
            _ if self.has_old_pods(world, current) => has_shrunk,
            Some(current) => self.resize(world, current, self.replicas()),
            None if self.parent.refusal.is_some() => false,
            None => {
                self.ensure_current(controllers, world, identity);
                self.current().is_some()
            }
        }
    }

    fn roll(&mut self, world: &mut World, current: usize) -> bool {
        let ((replicas, most), total) = (self.size(), self.total());
        let new = self.generations[current].set.replicas;
        if self.resize(world, current, (new + most.saturating_sub(total)).min(replicas)) {
            return true;
        }
        let least = replicas - self.limits().1;
        let mut spare =
            total.saturating_sub(least + new.saturating_sub(tally(world, &self.generations[current].set).ready));
        if total == new || spare == 0 {
            return false;
        }
        // Old replicas that are not ready go first, since losing them costs nothing.
        let ready: u32 = self.generations.iter().map(|generation| tally(world, &generation.set).ready).sum();
        let (mut surplus, mut has_changed) = (ready.saturating_sub(least), false);
        for (budget, only_unready) in [(&mut spare, true), (&mut surplus, false)] {
            for old in (0..self.generations.len()).filter(|&index| index != current) {
                let set = &self.generations[old].set;
                let gone =
                    (*budget).min(set.replicas.saturating_sub(if only_unready { tally(world, set).ready } else { 0 }));
                *budget -= gone;
                has_changed |= gone > 0 && self.resize(world, old, set.replicas - gone);
            }
        }
        has_changed
    }

    /// Follows a change of `replicas`. In the middle of a rollout, each ReplicaSet takes its share of the change.
    fn scale(&mut self, world: &mut World) -> bool {
        let (replicas, most) = self.size();
        let mut active: Vec<usize> =
            (0..self.generations.len()).filter(|&index| self.generations[index].set.replicas > 0).collect();
        let current = self.current();
        if active.len() <= 1 {
            let only = active.first().copied().or(current).or(self.generations.len().checked_sub(1));
            return only.is_some_and(|only| self.resize(world, only, replicas));
        }
        let is_saturated = |index: &usize| {
            let Generation { set, sized_for, .. } = &self.generations[*index];
            [set.replicas, sized_for.0, tally(world, set).ready] == [replicas; 3]
        };
        if current.as_ref().is_some_and(is_saturated) || self.is_recreated() {
            return self.empty_old(world, current);
        }
        let change = i64::from(if replicas > 0 { most } else { 0 }) - i64::from(self.total());
        active.sort_by_key(|&index| (Reverse(self.generations[index].set.replicas), index as i64 * -change.signum()));
        let (mut left, mut sizes) = (change, Vec::new());
        for Generation { set, sized_for, .. } in active.iter().map(|&index| &self.generations[index]) {
            let scaled = (f64::from(set.replicas) * f64::from(most) / f64::from(sized_for.1.max(1))).round() as i64;
            let share = if replicas > 0 { scaled } else { 0 } - i64::from(set.replicas);
            let share = if left == 0 {
                0
            } else if change > 0 {
                share.min(left)
            } else {
                share.max(left)
            };
            sizes.push(i64::from(set.replicas) + share);
            left -= share;
        }
        sizes[0] += left;
        active
            .into_iter()
            .zip(sizes)
            .fold(false, |has_changed, (index, size)| self.resize(world, index, size.max(0) as u32) | has_changed)
    }

    fn empty_old(&mut self, world: &mut World, current: Option<usize>) -> bool {
        let old = (0..self.generations.len()).filter(|&index| Some(index) != current);
        old.fold(false, |has_changed, index| self.resize(world, index, 0) | has_changed)
    }

    /// Scales a ReplicaSet, and says whether that changes anything that the next step goes by.
    fn resize(&mut self, world: &mut World, index: usize, replicas: u32) -> bool {
        let (size, generation) = (self.size(), &mut self.generations[index]);
        let was_stale = std::mem::replace(&mut generation.sized_for, size).0 != size.0 && replicas > 0;
        let has_changed = std::mem::replace(&mut generation.set.replicas, replicas) != replicas;
        if has_changed {
            generation.set.sync(world, 1);
        }
        has_changed || was_stale
    }

    fn current(&self) -> Option<usize> {
        self.generations.iter().rposition(|generation| generation.hash == self.spec.template.hash)
    }

    fn has_old_pods(&self, world: &World, current: Option<usize>) -> bool {
        let old = self.generations.iter().enumerate().filter(|&(index, _)| Some(index) != current);
        old.map(|(_, generation)| tally(world, &generation.set)).any(|pods| pods.active() + pods.terminating > 0)
    }

    fn total(&self) -> u32 {
        self.generations.iter().map(|generation| generation.set.replicas).sum()
    }

    fn replicas(&self) -> u32 {
        self.spec.replicas.unwrap_or(1)
    }

    fn is_recreated(&self) -> bool {
        self.spec.strategy.kind == "Recreate"
    }

    fn deadline(&self) -> Time {
        Time::from_seconds(self.spec.progress_deadline_seconds.unwrap_or(600).into())
    }

    /// The replicas, and the most Pods that there may be during a rollout.
    fn size(&self) -> (u32, u32) {
        (self.replicas(), self.replicas() + self.limits().0)
    }

    /// The surge, which rounds up, and the most that may be unavailable, which rounds down.
    fn limits(&self) -> (u32, u32) {
        let (rolling, replicas) = (&self.spec.strategy.rolling_update, self.replicas());
        let surge = rolling.max_surge.unwrap_or(A_QUARTER).rounded_up(replicas);
        let unavailable = rolling.max_unavailable.unwrap_or(A_QUARTER).rounded_down(replicas);
        (surge, unavailable.max(u32::from(surge == 0)).min(replicas))
    }
}

fn tally(world: &World, set: &ReplicaSet) -> Tally {
    world.cluster.owners[set.maker.owner].tally
}
