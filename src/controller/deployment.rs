//! A Deployment: moves its replicas from the ReplicaSets of old templates to that of the current one.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::history::{Generation, Generations, History};
use super::maker::{Maker, Parent};
use super::rollout::Rollout;
use super::{Controllers, Identity, Slot, Standing};
use crate::Time;
use crate::cluster::{OwnerId, TemplateId};
use crate::manifest::{CountOrPercent, ReplicatedSpec, Revision};
use crate::metrics::Asked;
use crate::world::World;

const A_QUARTER: CountOrPercent = CountOrPercent::Percent(25);

/// What each look needs of the spec.
#[derive(Clone, Copy, Debug)]
struct Aim {
    hash: u64,
    replicas: u32,
    /// The most Pods that there may be during a rollout, and the fewest that must be ready.
    most: u32,
    least: u32,
    is_paused: bool,
    recreates: bool,
}

impl Aim {
    /// The surge rounds up, and the most that may be unavailable rounds down.
    fn of(spec: &ReplicatedSpec) -> Self {
        let (rolling, replicas) = (&spec.strategy.rolling_update, spec.replicas.unwrap_or(1));
        let surge = rolling.max_surge.unwrap_or(A_QUARTER).rounded_up(replicas);
        let unavailable = rolling.max_unavailable.unwrap_or(A_QUARTER).rounded_down(replicas);
        Self {
            hash: spec.template.hash,
            replicas,
            most: replicas + surge,
            least: replicas.saturating_sub(unavailable.max(u32::from(surge == 0))),
            is_paused: spec.paused,
            recreates: spec.strategy.kind == "Recreate",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Deployment {
    pub parent: Parent,
    spec: Box<ReplicatedSpec>,
    aim: Aim,
    generations: Generations,
    history: History,
    rollout: Option<Rollout>,
}

impl Deployment {
    pub fn new(world: &mut World, identity: &Identity, spec: &ReplicatedSpec) -> Self {
        let (parent, (generations, history, rollout)) =
            (Parent::new(world, identity, "replicasets.apps"), Default::default());
        Self { parent, spec: Box::new(spec.clone()), aim: Aim::of(spec), generations, history, rollout }
    }

    pub fn spec(&self) -> &ReplicatedSpec {
        &self.spec
    }

    pub fn replicas(&self) -> u32 {
        self.aim.replicas
    }

    pub fn set_replicas(&mut self, replicas: u32) {
        self.spec.replicas = Some(replicas);
        self.aim = Aim::of(&self.spec);
    }

    pub fn makers(&mut self) -> impl Iterator<Item = &mut Maker> {
        self.generations.iter_mut().map(|generation| &mut generation.set.maker)
    }

    pub fn update(&mut self, world: &mut World, identity: &Identity, spec: &ReplicatedSpec) {
        self.retemplate(world, identity, spec.template.clone());
        (*self.spec, self.aim) = (spec.clone(), Aim::of(spec));
        if let Some(current) = self.current() {
            self.generations[current].set.maker.set_min_ready(world, identity, spec.min_ready_seconds);
        }
    }

    /// Takes a template. A new one starts a rollout.
    pub fn retemplate(&mut self, world: &mut World, identity: &Identity, template: Revision) {
        if template.hash != self.aim.hash {
            self.abandon_rollout(world, identity);
            self.rollout = Some(Rollout::new(world.now()));
        }
        (self.aim.hash, self.spec.template) = (template.hash, template);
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
        while self.history.drop_oldest(controllers, world, &self.parent, &mut self.generations) {}
    }

    /// Adds an exported ReplicaSet that has been charged.
    pub fn restore(
        &mut self,
        controllers: &mut Controllers,
        world: &mut World,
        identity: &Identity,
        spec: &ReplicatedSpec,
        revision: u64,
    ) -> OwnerId {
        let mut generation = self.generation(controllers, world, identity, &spec.template, revision);
        generation.set.replicas = spec.replicas.unwrap_or(1);
        let owner = generation.set.maker.owner;
        self.history.insert(generation, &mut self.generations);
        owner
    }

    pub fn standing(&self, world: &World) -> Standing<'_> {
        let refusal = self.parent.refusal.as_deref().map(|denial| (Asked::Object, denial));
        let mut standing = Standing { wanted: self.aim.replicas, refusal, ..Standing::default() };
        for generation in self.generations.iter().filter(|generation| generation.set.replicas > 0) {
            let pods = generation.tally(world);
            standing.pods.waiting += pods.waiting;
            standing.pods.starting += pods.starting;
            standing.pods.cut_off += pods.cut_off;
            standing.pods.ready += pods.ready;
            standing.outdated += if generation.hash == self.aim.hash { 0 } else { pods.active() };
            standing.refusal = generation.set.maker.refusal().or(standing.refusal);
        }
        standing
    }

    pub fn prefetch(&self, world: &World) {
        world.cluster.pods.prefetch_vacant();
        for Generation { set, .. } in &self.generations {
            world.cluster.owners.prefetch(set.maker.owner);
            if set.replicas > 0 {
                world.prefetch_template(set.maker.template);
            }
        }
    }

    pub fn sync(
        &mut self,
        controllers: &mut Controllers,
        world: &mut World,
        identity: &Identity,
        stirred: OwnerId,
        stirs: u32,
    ) {
        if stirred == self.parent.owner {
            self.prefetch(world);
        }
        match self.generations.iter_mut().rfind(|generation| generation.set.maker.owner == stirred) {
            Some(generation) => generation.set.sync(world, stirs),
            None => self.ensure_current(controllers, world, identity),
        }
        // Pods with no grace period are gone before the next step, and their going brings it about.
        let mut is_settled = !self.step(controllers, world, identity);
        while !is_settled && !world.calendar.frees_more_at(world.now()) {
            is_settled = !self.step(controllers, world, identity);
        }
        for Generation { set, .. } in &self.generations {
            if set.replicas == 0 && !world.cluster.owners[set.maker.owner].displaced.is_empty() {
                self.hand_on_displaced(world, set.maker.owner);
            }
            let owner = &mut world.cluster.owners[set.maker.owner];
            let is_served = owner.tally.active() == set.replicas && set.maker.refusal().is_none();
            owner.is_content = is_settled && is_served && !self.aim.recreates && owner.displaced.is_empty();
        }
        if stirred == self.parent.owner || self.aim.recreates {
            self.publish(world);
        }
        if self.rollout.is_some() || stirred == self.parent.owner {
            self.review(controllers, world, identity);
        }
    }

    /// The Pods that an emptied ReplicaSet has lost are for the current one to make up for, as far as any are missing.
    #[cold]
    fn hand_on_displaced(&self, world: &mut World, from: OwnerId) {
        let Some(current) = self.current() else { return };
        let missing = self.aim.replicas.saturating_sub(self.standing(world).pods.ready);
        let lost = std::mem::take(&mut world.cluster.owners[from].displaced);
        let heir = &mut world.cluster.owners[self.generations[current].set.maker.owner];
        heir.displaced.extend(lost);
        heir.displaced.make_contiguous().sort_by_key(|&(_, since)| since);
        heir.displaced.truncate(missing as usize);
    }

    /// Takes one step toward the spec, and says whether that has changed anything.
    fn step(&mut self, controllers: &mut Controllers, world: &mut World, identity: &Identity) -> bool {
        let is_stale = |old: &Generation| old.set.replicas > 0 && old.sized_for.0 != self.aim.replicas;
        match self.current() {
            _ if self.aim.is_paused || self.generations.iter().any(is_stale) => self.scale(world),
            current if self.aim.recreates => self.recreate(controllers, world, identity, current),
            Some(current) => self.roll(world, current),
            None => false,
        }
    }

    /// Disruption budgets go by what the Deployment wants, which is put down to one of its templates.
    fn publish(&self, world: &mut World) {
        for (index, generation) in self.generations.iter().rev().enumerate() {
            world.templates.all[generation.set.maker.template].desired = if index == 0 { self.aim.replicas } else { 0 };
        }
    }

    /// Follows the rollout, and once it is complete drops the ReplicaSets that are past the history limit.
    fn review(&mut self, controllers: &mut Controllers, world: &mut World, identity: &Identity) {
        let mut rollout = self.rollout.take();
        let standing = self.standing(world);
        rollout.iter_mut().for_each(|rollout| rollout.follow(world, &standing, self.aim.is_paused));
        if standing.outdated > 0 || standing.pods.ready != self.aim.replicas || self.current().is_none() {
            self.rollout = rollout;
            return;
        }
        rollout.into_iter().for_each(|rollout| rollout.finish(world, identity, self.deadline()));
        let kept = self.spec.revision_history_limit.unwrap_or(10) as usize + 1;
        for _ in kept..self.generations.len() + self.history.len() {
            self.history.drop_oldest(controllers, world, &self.parent, &mut self.generations);
            self.publish(world);
        }
    }

    /// Makes sure that the current template has a ReplicaSet with the highest revision, if quota allows.
    fn ensure_current(&mut self, controllers: &mut Controllers, world: &mut World, identity: &Identity) {
        match self.current() {
            Some(current) => {
                (self.generations[current].revision, self.parent.refusal) = (self.history.next_revision(), None);
            }
            None if !self.may_create(world) && !self.history.has(self.aim.hash) => {}
            None if self.history.has(self.aim.hash) || self.parent.charge_child(world, identity.team) => {
                let (template, revision) = (self.spec.template.clone(), self.history.next_revision());
                let generation = match self.history.shelve_idle(world, &template, &mut self.generations) {
                    Some(idle) => idle.reused(world, identity, &template, revision),
                    None => self.generation(controllers, world, identity, &template, revision),
                };
                generation.set.maker.set_min_ready(world, identity, self.spec.min_ready_seconds);
                self.history.insert(generation, &mut self.generations);
                self.parent.refusal = None;
                if self.generations.len() == 1 {
                    controllers.stir_autoscaler_of(world, identity);
                }
            }
            None => {}
        }
    }

    fn may_create(&self, world: &World) -> bool {
        !(self.aim.is_paused || (self.aim.recreates && self.has_old_pods(world, None)))
    }

    /// A ReplicaSet with no replicas yet.
    fn generation(
        &self,
        controllers: &mut Controllers,
        world: &mut World,
        identity: &Identity,
        template: &Revision,
        revision: u64,
    ) -> Generation {
        let mut generation = Generation::new(world, identity, &self.parent, &self.spec, template, revision);
        generation.sized_for = (self.aim.replicas, self.aim.most);
        *controllers.slots.entry(generation.set.maker.owner) = Slot::Under(self.parent.owner);
        generation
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
            Some(current) => self.resize(world, current, self.aim.replicas),
            None if self.parent.refusal.is_some() => false,
            None => {
                self.ensure_current(controllers, world, identity);
                self.current().is_some()
            }
        }
    }

    fn roll(&mut self, world: &mut World, current: usize) -> bool {
        let (Aim { replicas, most, least, .. }, total) = (self.aim, self.total());
        let new = self.generations[current].set.replicas;
        if self.resize(world, current, (new + most.saturating_sub(total)).min(replicas)) {
            return true;
        }
        let mut spare = total.saturating_sub(least + new.saturating_sub(self.generations[current].tally(world).ready));
        if total == new || spare == 0 {
            return false;
        }
        // Old replicas that are not ready go first, since losing them costs nothing.
        let ready: u32 = self.generations.iter().map(|generation| generation.tally(world).ready).sum();
        let (mut surplus, mut has_changed) = (ready.saturating_sub(least), false);
        for (budget, only_unready) in [(&mut spare, true), (&mut surplus, false)] {
            for old in (0..self.generations.len()).filter(|&index| index != current) {
                let set = &self.generations[old].set;
                let gone = (*budget).min(set.replicas.saturating_sub(if only_unready {
                    self.generations[old].tally(world).ready
                } else {
                    0
                }));
                *budget -= gone;
                has_changed |= gone > 0 && self.resize(world, old, set.replicas - gone);
            }
        }
        has_changed
    }

    /// Follows a change of `replicas`. In the middle of a rollout, each ReplicaSet takes its share of the change.
    fn scale(&mut self, world: &mut World) -> bool {
        let Aim { replicas, most, .. } = self.aim;
        let mut active: SmallVec<usize, 4> =
            (0..self.generations.len()).filter(|&index| self.generations[index].set.replicas > 0).collect();
        let current = self.current();
        if active.len() <= 1 {
            let only = active.first().copied().or(current).or(self.generations.len().checked_sub(1));
            return only.is_some_and(|only| self.resize(world, only, replicas));
        }
        let is_saturated = |index: &usize| {
            let Generation { set, sized_for, .. } = &self.generations[*index];
            [set.replicas, sized_for.0, self.generations[*index].tally(world).ready] == [replicas; 3]
        };
        if current.as_ref().is_some_and(is_saturated) || self.aim.recreates {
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
        let (size, generation) = ((self.aim.replicas, self.aim.most), &mut self.generations[index]);
        let was_stale = std::mem::replace(&mut generation.sized_for, size).0 != size.0 && replicas > 0;
        let has_changed = std::mem::replace(&mut generation.set.replicas, replicas) != replicas;
        if has_changed {
            generation.set.sync(world, 1);
        }
        has_changed || was_stale
    }

    fn current(&self) -> Option<usize> {
        self.generations.iter().rposition(|generation| generation.hash == self.aim.hash)
    }

    fn has_old_pods(&self, world: &World, current: Option<usize>) -> bool {
        let old = self.generations.iter().enumerate().filter(|&(index, _)| Some(index) != current);
        old.map(|(_, generation)| generation.tally(world)).any(|pods| pods.active() + pods.terminating > 0)
    }

    fn total(&self) -> u32 {
        self.generations.iter().map(|generation| generation.set.replicas).sum()
    }

    fn deadline(&self) -> Time {
        Time::from_seconds(self.spec.progress_deadline_seconds.unwrap_or(600).into())
    }
}
