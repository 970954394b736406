//! Claims, the classes that they draw on, and the nodes that their volumes can reach.

mod binding;
mod class;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use binding::{Needs, Obstacle};
pub(crate) use class::Class;

use crate::cluster::{ClaimId, Interner, OwnerId, PodId, Slab, Table, TariffId, TeamId, WorkloadId, ids};
use crate::manifest::{ClaimSpec, ClaimTemplate, Labels, NodeSelector, VolumeSpec};
use crate::size::Size;
use crate::{Name, Time};

ids! {
    ClassId,
    /// The nodes that a volume can be attached to.
    PinId,
}

#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub team: TeamId,
    /// `None` for a workload's claim, which is named by its owner and serial.
    pub name: Option<Name>,
    pub owner: OwnerId,
    pub serial: u32,
    /// Its owner's, which a named claim can outlive.
    pub workload: WorkloadId,
    /// Its place in the order of admission, which also tells it from earlier holders of its id.
    pub ticket: u32,
    /// As admitted, but for its size.
    pub manifest: Arc<ClaimTemplate>,
    pub class: ClassId,
    pub tariff: TariffId,
    pub size: Size,
    pub binding: Option<Binding>,
    /// The Pods that mount it.
    pub users: SmallVec<PodId, 1>,
    /// Deleted, and kept only while a Pod mounts it.
    pub doomed: bool,
    /// Whether it was made for one Pod, and goes with it.
    pub is_ephemeral: bool,
    /// When it was first asked for, while it is measured as waiting.
    pub asked: Option<Time>,
    /// How long it stays once bound.
    pub runs: Time,
}

impl Claim {
    pub fn bytes(&self) -> i64 {
        self.size.0[Size::STORAGE] / 1000
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub pin: Option<PinId>,
    /// The size of the volume.
    pub bytes: i64,
    /// Which of the class's zones it takes room in, if the class lists any.
    zone: Option<usize>,
}

/// A PersistentVolume that was given as an object.
#[derive(Clone, Debug)]
pub(crate) struct Volume {
    pub spec: VolumeSpec,
    pub labels: Labels,
}

#[derive(Clone, Default)]
pub(crate) struct Storage {
    pub claims: Slab<ClaimId, Claim>,
    pub named: FxHashMap<(TeamId, Name), ClaimId>,
    pub classes: Table<ClassId, Class>,
    class_ids: Interner<ClassId, Name>,
    /// The volumes that no claim has yet.
    pub available: BTreeMap<Name, Volume>,
    pub pins: Interner<PinId, NodeSelector>,
    zone_pins: FxHashMap<binding::Zones, PinId>,
    /// Whether a class that was never declared gives any volume at once, instead of none.
    pub assumes_classes: bool,
}

impl Storage {
    /// The class of this name, declared or not. Claims with no class have the one with an empty name.
    pub fn class(&mut self, name: &Name) -> ClassId {
        let (id, is_new) = self.class_ids.add(name.clone());
        if is_new {
            self.classes.push(Class::undeclared(name.clone()));
        }
        id
    }

    /// Gives a claim that names no class the default one, the newest if there are several.
    pub fn complete(&self, claim: &mut ClaimTemplate) {
        if claim.metadata.annotations.storage_class.is_none() && claim.spec.storage_class_name.is_none() {
            let default = self.classes.values().rfind(|class| class.is_default);
            claim.spec.storage_class_name = default.map(|class| class.name.clone());
        }
    }

    /// The class that a claim names, by the old annotation or else in its spec.
    pub fn class_of(&mut self, claim: &ClaimTemplate) -> ClassId {
        let ClaimTemplate { metadata, spec: ClaimSpec { storage_class_name, .. } } = claim;
        self.class(&metadata.annotations.storage_class.clone().or(storage_class_name.clone()).unwrap_or_default())
    }
}
