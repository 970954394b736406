//! How a claim gets its volume: at once, or when its first Pod is placed.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::class::in_zones;
use super::{Binding, Claim, Class, PinId, Storage, Volume};
use crate::Name;
use crate::cluster::{ClaimId, Interner, Node};
use crate::manifest::{NodeSelector, STORAGE, ZONE_LABEL};

pub(super) type Zones = SmallVec<Name, 3>;

/// What a Pod's claims ask of its node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Needs {
    /// Where its volumes are.
    pub bound: SmallVec<PinId, 2>,
    /// Where its other claims could get theirs.
    pub unbound: SmallVec<PinId, 2>,
}

/// Why no node will do for a Pod, whatever room it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    Deleted(ClaimId),
    UnboundImmediate,
    ClassIsFull(ClaimId),
    NoVolume,
}

impl Storage {
    /// Whether a claim is bound only once a Pod that mounts it has a node.
    pub fn waits_for_consumer(&self, claim: ClaimId) -> bool {
        let claim = &self.claims[claim];
        self.classes[claim.class].waits_for_consumer && claim.manifest.spec.volume_name.is_empty()
    }

    /// Gives a claim a volume that `node` can reach, or any if there is no node. False if there is none to give.
    pub fn bind(&mut self, id: ClaimId, team: &Name, node: Option<&Node>) -> bool {
        let reaches = |volume: &Volume| {
            node.zip(volume.spec.node_affinity.required.as_ref())
                .is_none_or(|(node, pin)| pin.matches(&node.name, &node.labels))
        };
        let existing = self.suitable(id, team).filter(|(_, volume)| reaches(volume));
        let smallest =
            existing.min_by_key(|(_, volume)| volume.spec.capacity.milli(STORAGE)).map(|(name, _)| name.clone());
        let binding = match smallest.and_then(|name| self.available.remove(&name)) {
            Some(Volume { spec, .. }) => {
                let bytes = (spec.capacity.milli(STORAGE) / 1000).min(i64::MAX.into()) as i64;
                self.classes[self.claims[id].class].take(None, bytes);
                Binding { pin: spec.node_affinity.required.map(|pin| self.pins.add(pin).0), bytes, zone: None }
            }
            None => match self.provision(id, node) {
                Some(binding) => binding,
                None => return false,
            },
        };
        let claim = &mut self.claims[id];
        self.classes[claim.class].waiting.remove(claim.ticket);
        claim.binding = Some(binding);
        true
    }

    /// Binds a claim that is known to be bound, though its volume was not given.
    pub fn assume_bound(&mut self, id: ClaimId) {
        let claim = &mut self.claims[id];
        self.classes[claim.class].take(None, claim.bytes());
        claim.binding = Some(Binding { pin: None, bytes: claim.bytes(), zone: None });
    }

    /// Gives a claim's room back to its class.
    pub fn release(&mut self, claim: &Claim) {
        let class = &mut self.classes[claim.class];
        class.waiting.remove(claim.ticket);
        if let Some(binding) = &claim.binding {
            class.take(binding.zone, -binding.bytes);
        }
    }

    /// Grows a claim's volume to the claim's size. False if the class lacks the room.
    pub fn expand(&mut self, id: ClaimId) -> bool {
        let claim = &mut self.claims[id];
        let (bytes, class) = (claim.bytes(), &mut self.classes[claim.class]);
        let Some(binding) = claim.binding.as_mut().filter(|binding| binding.bytes < bytes) else { return true };
        let in_zone = binding.zone.map_or(i64::MAX, |zone| class.zones[zone].1.free());
        let fits = bytes - binding.bytes <= in_zone.min(class.total.free());
        if fits {
            class.take(binding.zone, bytes - binding.bytes);
            class.waiting.remove(claim.ticket);
            binding.bytes = bytes;
        }
        fits
    }

    /// What these claims of one Pod ask of its node.
    pub fn needs(&mut self, claims: &[ClaimId], team: &Name) -> Result<Needs, Obstacle> {
        let mut needs = Needs::default();
        for &id in claims {
            match &self.claims[id] {
                Claim { doomed: true, .. } => return Err(Obstacle::Deleted(id)),
                Claim { binding: Some(binding), .. } => needs.bound.extend(binding.pin),
                _ if !self.waits_for_consumer(id) => return Err(Obstacle::UnboundImmediate),
                _ => needs.unbound.extend(self.reach(id, claims, team)?),
            }
        }
        Ok(needs)
    }

    /// The nodes at which an unbound claim could get a volume, beside the Pod's other claims; none means all.
    fn reach(&mut self, id: ClaimId, claims: &[ClaimId], team: &Name) -> Result<SmallVec<PinId, 2>, Obstacle> {
        let class_id = self.claims[id].class;
        let class = &self.classes[class_id];
        if !class.provisions {
            let pins = self.suitable(id, team).map(|(_, volume)| volume.spec.node_affinity.required.clone());
            let Some(pins) = pins.collect::<Option<Vec<_>>>() else { return Ok(SmallVec::new()) };
            let node_selector_terms: Vec<_> = pins.into_iter().flat_map(|pin| pin.node_selector_terms).collect();
            if node_selector_terms.is_empty() {
                return Err(Obstacle::NoVolume);
            }
            return Ok([self.pins.add(NodeSelector { node_selector_terms }).0].into_iter().collect());
        }
        let alike = claims
            .iter()
            .map(|&other| &self.claims[other])
            .filter(|other| other.class == class_id && other.binding.is_none());
        let bytes = alike.fold(0_i64, |sum, claim| sum.saturating_add(claim.bytes()));
        if bytes > class.largest_free() {
            return Err(Obstacle::ClassIsFull(id));
        }
        let zones: Zones =
            class.zones.iter().filter(|(_, space)| bytes <= space.free()).map(|(zone, _)| zone.clone()).collect();
        Ok(class
            .allowed
            .into_iter()
            .chain((!zones.is_empty()).then(|| pin_to(zones, &mut self.zone_pins, &mut self.pins)))
            .collect())
    }

    /// The existing volumes that a claim could take.
    fn suitable(&self, id: ClaimId, team: &Name) -> impl Iterator<Item = (&Name, &Volume)> {
        let claim = &self.claims[id];
        let (wanted, class) = (&claim.manifest.spec, &self.classes[claim.class].name);
        let named = self.available.get_key_value(&wanted.volume_name);
        let any = wanted.volume_name.is_empty().then(|| self.available.iter()).into_iter().flatten();
        named.into_iter().chain(any).filter(move |(_, Volume { spec, labels })| match &spec.claim_ref {
            Some(reserved) => reserved.namespace == *team && Some(&reserved.name) == claim.name.as_ref(),
            None => {
                spec.storage_class_name == *class
                    && spec.capacity.milli(STORAGE) >= i128::from(claim.bytes()) * 1000
                    && wanted.access_modes.iter().all(|mode| spec.access_modes.contains(mode))
                    && wanted.selector.as_ref().is_none_or(|selector| selector.matches(labels))
            }
        })
    }

    fn provision(&mut self, id: ClaimId, node: Option<&Node>) -> Option<Binding> {
        let claim = &self.claims[id];
        let (bytes, class) = (claim.bytes(), &mut self.classes[claim.class]);
        let provisions = if class.is_declared { class.provisions } else { self.assumes_classes };
        if !provisions || !claim.manifest.spec.volume_name.is_empty() || bytes > class.total.free() {
            return None;
        }
        let near = node.and_then(|node| node.labels.get(ZONE_LABEL));
        let zone = if class.zones.is_empty() { None } else { Some(choose_zone(class, bytes, near)?) };
        class.take(zone, bytes);
        let name = zone.map(|zone| &class.zones[zone].0).or(near);
        let pin = name
            .map(|name| pin_to([name.clone()].into_iter().collect(), &mut self.zone_pins, &mut self.pins))
            .or(class.allowed);
        Some(Binding { pin, bytes, zone })
    }
}

/// The zone of the node if there is one, and else each zone that has room in turn.
fn choose_zone(class: &mut Class, bytes: i64, near: Option<&Name>) -> Option<usize> {
    let count = class.zones.len();
    let suits =
        |&zone: &usize| bytes <= class.zones[zone].1.free() && near.is_none_or(|near| *near == class.zones[zone].0);
    let zone = (0..count).map(|step| (class.next_zone + step) % count).find(suits)?;
    class.next_zone = zone + 1;
    Some(zone)
}

/// The pin to some zones. Making its selector anew for every claim would take longer than placing the Pod.
fn pin_to(zones: Zones, known: &mut FxHashMap<Zones, PinId>, pins: &mut Interner<PinId, NodeSelector>) -> PinId {
    *known.entry(zones).or_insert_with_key(|zones| pins.add(in_zones(zones.to_vec())).0)
}
