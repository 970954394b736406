//! A Deployment's ReplicaSets: those that may have Pods, and the empty ones that only count toward a quota.
//!
//! Most rollouts change nothing that is simulated. The new ReplicaSet then takes over the template of an empty one, with
//! all that admission and the scheduler have worked out for it, so that memory does not grow with the rollouts.

use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::format_smolstr;

use super::maker::{Maker, Parent};
use super::replica_set::ReplicaSet;
use super::{Controllers, Identity};
use crate::Name;
use crate::cluster::Tally;
use crate::manifest::{PodTemplate, ReplicatedSpec, Revision};
use crate::size::Size;
use crate::world::World;

const HASH_LABEL: &str = "pod-template-hash";

/// Oldest first. A rollout has two.
pub(super) type Generations = SmallVec<Generation, 2>;

/// A ReplicaSet that may have Pods.
#[derive(Clone, Debug)]
pub(super) struct Generation {
    pub set: ReplicaSet,
    pub hash: u64,
    /// The Deployment's replicas, and those plus its surge, when this was last scaled.
    pub sized_for: (u32, u32),
    /// Higher for the template that was current more recently.
    pub revision: u64,
    /// Its number in the order of creation.
    born: u64,
    /// The Pod before it is given the label that tells generations apart.
    source: Arc<PodTemplate>,
}

impl Generation {
    pub fn new(
        world: &mut World,
        identity: &Identity,
        parent: &Parent,
        spec: &ReplicatedSpec,
        template: &Revision,
        revision: u64,
    ) -> Self {
        let (mut pod, mut selector) = (PodTemplate::clone(&template.pod), spec.selector.clone());
        let label = pod.metadata.labels.entry(HASH_LABEL.into()).or_insert(label_of(template, revision)).clone();
        selector.match_labels.insert(HASH_LABEL.into(), label.clone());
        let selector = Arc::new(selector);
        let id = world.add_template(identity.team, Arc::new(pod), Some(selector.clone()));
        let maker = Maker::new(world, identity, format_smolstr!("{}-{label}", identity.name), id, Some(parent.tariff));
        maker.set_min_ready(world, identity, spec.min_ready_seconds);
        let (set, source) = (ReplicaSet { maker, selector, replicas: 0 }, template.pod.clone());
        Self { set, hash: template.hash, sized_for: (0, 0), revision, born: 0, source }
    }

    /// The ReplicaSet of another revision of the same Pod. Its label stays, since all that counts is that no other has it.
    pub fn reused(mut self, world: &mut World, identity: &Identity, template: &Revision, revision: u64) -> Self {
        self.set.maker.rename(world, format_smolstr!("{}-{}", identity.name, label_of(template, revision)));
        Self { hash: template.hash, revision, ..self }
    }

    #[inline]
    pub fn tally<'a>(&self, world: &'a World) -> &'a Tally {
        &world.cluster.owners[self.set.maker.owner].tally
    }
}

/// The revision keeps the label of a template that comes back from the shelf apart from the one that it left in use.
fn label_of(template: &Revision, revision: u64) -> Name {
    format_smolstr!("{:08x}", (template.hash ^ template.hash >> 32).wrapping_add(revision) as u32)
}

#[derive(Clone, Copy, Debug)]
struct Shelved {
    hash: u64,
    revision: u64,
    born: u64,
}

/// The empty ReplicaSets that have given up their templates.
#[derive(Clone, Debug, Default)]
pub(super) struct History {
    shelf: Vec<Shelved>,
    births: u64,
    highest_revision: u64,
}

impl History {
    pub fn len(&self) -> usize {
        self.shelf.len()
    }

    pub fn has(&self, hash: u64) -> bool {
        self.shelf.iter().any(|shelved| shelved.hash == hash)
    }

    pub fn next_revision(&mut self) -> u64 {
        self.highest_revision = self.highest_revision.saturating_add(1);
        self.highest_revision
    }

    /// Adds a generation as the newest or, if it was on the shelf, where it belongs by age.
    pub fn insert(&mut self, mut generation: Generation, generations: &mut Generations) {
        self.births += 1;
        self.highest_revision = self.highest_revision.max(generation.revision);
        let shelved = self.shelf.iter().position(|shelved| shelved.hash == generation.hash);
        generation.born = shelved.map_or(self.births, |index| self.shelf.swap_remove(index).born);
        generations.insert(generations.partition_point(|other| other.born < generation.born), generation);
    }

    /// Shelves an empty generation of this Pod, and hands it over. The newest stays, since a paused Deployment scales it.
    pub fn shelve_idle(
        &mut self,
        world: &World,
        template: &Revision,
        generations: &mut Generations,
    ) -> Option<Generation> {
        let is_idle = |Generation { set, source, .. }: &Generation| {
            set.replicas == 0 && world.cluster.owners[set.maker.owner].pods().len() == 0 && *source == template.pod
        };
        let idle = generations.remove(generations.split_last()?.1.iter().position(is_idle)?);
        self.shelf.push(Shelved { hash: idle.hash, revision: idle.revision, born: idle.born });
        Some(idle)
    }

    /// Deletes the ReplicaSet that was current longest ago, if there is any.
    pub fn drop_oldest(
        &mut self,
        controllers: &mut Controllers,
        world: &mut World,
        parent: &Parent,
        generations: &mut Generations,
    ) -> bool {
        let revisions = self.shelf.iter().map(|it| it.revision).chain(generations.iter().map(|it| it.revision));
        let Some((_, oldest)) = revisions.zip(0_usize..).min() else { return false };
        if let Some(index) = oldest.checked_sub(self.shelf.len()) {
            controllers.retire(world, generations.remove(index).set.maker);
        } else {
            self.shelf.swap_remove(oldest);
            world.book(parent.tariff, &Size::AS_TEMPLATE, -1);
        }
        true
    }
}
