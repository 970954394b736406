//! A storage class, and the room that it has left.

use super::{ClassId, PinId, Storage};
use crate::cluster::{Backlog, ClaimId};
use crate::manifest::{
    NodeSelector, NodeTerm, Requirement, StorageClass, TopologyRequirement, TopologyTerm, ZONE_LABEL,
};
use crate::plan::StoragePool;
use crate::{Name, Quantity};

/// Bytes that can be handed out.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Space {
    pub capacity: Option<i128>,
    pub used: i128,
}

impl Space {
    fn of(capacity: Option<Quantity>) -> Self {
        Self { capacity: capacity.map(Quantity::ceil), used: 0 }
    }

    pub fn free(self) -> i64 {
        self.capacity.map_or(i64::MAX, |capacity| (capacity - self.used).clamp(0, i64::MAX.into()) as i64)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Class {
    pub name: Name,
    pub is_declared: bool,
    pub is_default: bool,
    /// Whether it makes volumes, or only groups existing ones.
    pub provisions: bool,
    pub waits_for_consumer: bool,
    pub expandable: bool,
    /// Where it can make volumes, if not everywhere.
    pub allowed: Option<PinId>,
    pub total: Space,
    /// The zones that it is limited to, if any.
    pub zones: Vec<(Name, Space)>,
    /// The zone that the next Immediate volume is tried in first.
    pub next_zone: usize,
    /// The price of a GiB for a month.
    pub price: Option<f64>,
    /// The claims that wait for room or for a volume.
    pub waiting: Backlog<ClaimId>,
}

impl Class {
    pub(super) fn undeclared(name: Name) -> Self {
        Self { name, ..Self::default() }
    }

    /// Forgets the manifest. Volumes stay, but no more are made.
    pub fn undeclare(&mut self) {
        (self.is_declared, self.is_default, self.provisions, self.waits_for_consumer) = Default::default();
    }

    /// Applies what a scenario says of the class over what its manifest says, if it has one.
    pub fn configure(&mut self, pool: &StoragePool) {
        if !self.is_declared {
            (self.is_declared, self.provisions, self.expandable) = (true, true, true);
        }
        self.is_default = pool.is_default.unwrap_or(self.is_default);
        self.waits_for_consumer = pool.waits_for_consumer.unwrap_or(self.waits_for_consumer);
        self.expandable = pool.expandable.unwrap_or(self.expandable);
        self.total = Space::of(pool.capacity);
        self.zones = pool.zones.iter().map(|(zone, capacity)| (zone.clone(), Space::of(*capacity))).collect();
        self.price = pool.price;
    }

    /// What it can hold in all, if that is limited.
    pub fn capacity(&self) -> Option<i128> {
        let in_zones = self.zones.iter().map(|(_, space)| space.capacity).sum::<Option<i128>>();
        self.total.capacity.into_iter().chain(in_zones.filter(|_| !self.zones.is_empty())).min()
    }

    /// The largest volume that it could make now.
    pub fn largest_free(&self) -> i64 {
        self.total.free().min(self.zones.iter().map(|(_, space)| space.free()).max().unwrap_or(i64::MAX))
    }

    pub(super) fn take(&mut self, zone: Option<usize>, bytes: i64) {
        self.total.used += i128::from(bytes);
        if let Some(zone) = zone {
            self.zones[zone].1.used += i128::from(bytes);
        }
    }
}

/// Selects the nodes in any of these zones.
pub(super) fn in_zones(zones: Vec<Name>) -> NodeSelector {
    let zone = Requirement { key: ZONE_LABEL.into(), operator: "In".into(), values: zones };
    NodeSelector { node_selector_terms: vec![NodeTerm { match_expressions: vec![zone], match_fields: Vec::new() }] }
}

impl Storage {
    /// Takes in a StorageClass manifest.
    pub fn declare(&mut self, name: &Name, manifest: &StorageClass, is_default: bool) -> ClassId {
        let among = |allowed: &TopologyRequirement| Requirement {
            key: allowed.key.clone(),
            operator: "In".into(),
            values: allowed.values.clone(),
        };
        let term = |term: &TopologyTerm| NodeTerm {
            match_expressions: term.match_label_expressions.iter().map(among).collect(),
            match_fields: Vec::new(),
        };
        let node_selector_terms: Vec<_> = manifest.allowed_topologies.iter().map(term).collect();
        let id = self.class(name);
        let class = &mut self.classes[id];
        (class.is_declared, class.is_default) = (true, is_default);
        class.provisions = manifest.provisioner != "kubernetes.io/no-provisioner";
        class.waits_for_consumer = manifest.volume_binding_mode == "WaitForFirstConsumer";
        class.expandable = manifest.allow_volume_expansion;
        class.allowed =
            (!node_selector_terms.is_empty()).then(|| self.pins.add(NodeSelector { node_selector_terms }).0);
        id
    }
}
