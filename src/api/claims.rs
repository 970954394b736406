//! Claims that are given by name: their creation, expansion, and move between attribute classes.

use std::sync::Arc;

use super::store::{Entry, Handle, Key};
use super::verbs::refuse_duplicate;
use super::{ControlPlane, Part};
use crate::admission::quota::Denial;
use crate::admission::{Refusal, limit_range, validation};
use crate::cluster::{ClaimId, TeamId};
use crate::manifest::{Body, Claim, ClaimStatus, ClaimTemplate, Metadata, Object, STORAGE};

const BOUND: &str = "Bound";

/// The part of a claim that its name has no bearing on.
pub(super) fn template_of(metadata: &Metadata, claim: &Claim) -> Arc<ClaimTemplate> {
    Arc::new(ClaimTemplate {
        metadata: Metadata { annotations: metadata.annotations.clone(), ..Metadata::default() },
        spec: claim.spec.clone(),
    })
}

impl ControlPlane {
    pub(super) fn create_claim(
        &mut self,
        key: &Key,
        team: TeamId,
        object: &Object,
        claim: &Claim,
        is_duplicate: bool,
    ) -> Result<(), Denial> {
        let world = &mut self.world;
        let kind = world.claim_kind(team, template_of(&object.metadata, claim));
        let vetted = world.vet_claim(kind, 0)?;
        world.judge(vetted.tariff, &vetted.size, None)?;
        refuse_duplicate(key, is_duplicate)?;
        world.book(vetted.tariff, &vetted.size, 1);
        let body = Body::Claim(Box::new(Claim { spec: vetted.manifest.spec.clone(), status: ClaimStatus::default() }));
        let id = world.add_claim(vetted, Some(key.name.clone()), &world.ask(), false);
        let handle = Handle::Claim(id, world.storage.claims[id].ticket);
        self.store.entries.insert(key.clone(), Entry::new(Arc::new(Object { body, ..object.clone() }), handle));
        Ok(())
    }

    pub(super) fn update_claim(
        &mut self,
        key: &Key,
        id: ClaimId,
        old: &Object,
        new: Object,
        part: Part,
    ) -> Result<(), Denial> {
        let (Body::Claim(before), Body::Claim(claim)) = (&old.body, &new.body) else {
            return Err(Refusal::invalid("kind: field is immutable").into());
        };
        let world = &mut self.world;
        let crate::storage::Claim { team, tariff, size, class, .. } = world.storage.claims[id];
        let vetted = world.price_claim(team, template_of(&new.metadata, claim), &claim.status);
        if part != Part::Status {
            validation::claim_update(&template_of(&old.metadata, before), &vetted.manifest, &before.status)?;
            world.rules.limit_ranges(team).try_for_each(|range| limit_range::check_claim(range, &claim.spec))?;
            let class = &world.storage.classes[class];
            let is_expandable = if class.is_declared { class.expandable } else { world.storage.assumes_classes };
            if claim.spec.storage().milli() > before.spec.storage().milli() && !is_expandable {
                let text = "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize";
                return Err(Refusal::forbidden(text).into());
            }
            world.judge(vetted.tariff, &vetted.size, Some((tariff, size)))?;
        }
        world.change_claim(id, vetted);
        self.store.entries.entry(key.clone()).and_modify(|entry| entry.object = Arc::new(new));
        Ok(())
    }

    /// Writes into a claim's status what binding does.
    pub(super) fn refresh_claim(&self, id: ClaimId, claim: &mut Claim) {
        if let Some(binding) = self.world.storage.claims[id].binding.as_ref().filter(|_| claim.status.phase != BOUND) {
            claim.status.phase = BOUND.into();
            claim.status.capacity.set(STORAGE, crate::Quantity::whole(binding.bytes));
            claim.status.current_volume_attributes_class_name.clone_from(&claim.spec.volume_attributes_class_name);
        }
    }

    /// The entry for a claim that a controller made.
    pub(super) fn unnamed_claim(&self, key: &Key) -> Option<Entry> {
        let id = *self.world.storage.named.get(&(key.team?, key.name.clone()))?;
        let claim = &self.world.storage.claims[id];
        let body = Body::Claim(Box::new(Claim { spec: claim.manifest.spec.clone(), status: ClaimStatus::default() }));
        let mut object = Object::new("v1", "PersistentVolumeClaim", "", &key.name, body);
        object.metadata.annotations = claim.manifest.metadata.annotations.clone();
        Some(Entry::new(Arc::new(object), Handle::Claim(id, claim.ticket)))
    }

    /// Gives a new default class to the unbound claims that name none.
    pub(super) fn assign_default_class(&mut self, class: &str) {
        let claims = self.world.storage.claims.iter().filter(|(_, claim)| {
            claim.binding.is_none()
                && claim.manifest.spec.storage_class_name.is_none()
                && claim.manifest.metadata.annotations.storage_class.is_none()
        });
        let keys = claims.filter_map(|(_, claim)| {
            Some(Key { resource: "persistentvolumeclaims".into(), team: Some(claim.team), name: claim.name.clone()? })
        });
        for key in keys.collect::<Vec<_>>() {
            // A claim that the class's quota refuses stays as it is.
            _ = self.patch(&key, &serde_json::json!({"spec": {"storageClassName": class}}), Part::Spec);
        }
    }
}
