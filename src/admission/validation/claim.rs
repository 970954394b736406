//! Which claims are valid, and how a claim may change.

use crate::admission::Refusal;
use crate::admission::refusal::Faults;
use crate::manifest::{ClaimSpec, ClaimStatus, ClaimTemplate, STORAGE};

pub(crate) fn claim(spec: &ClaimSpec) -> Result<(), Refusal> {
    let mut faults = Faults::default();
    if spec.access_modes.is_empty() {
        faults.add("spec.accessModes: Required value: at least 1 access mode is required");
    }
    match spec.resources.requests.get(STORAGE) {
        None => faults.add("spec.resources[storage]: Required value"),
        Some(amount) if amount.milli() <= 0 => {
            faults.invalid("spec.resources[storage]", amount, "must be greater than zero")
        }
        Some(_) => {}
    }
    faults.refuse_as_invalid()
}

pub(crate) fn claim_update(old: &ClaimTemplate, new: &ClaimTemplate, status: &ClaimStatus) -> Result<(), Refusal> {
    claim(&new.spec)?;
    let mut faults = Faults::default();
    if new.metadata.annotations.storage_class != old.metadata.annotations.storage_class {
        faults.forbid("metadata.annotations.volume.beta.kubernetes.io/storage-class", "field is immutable");
    }
    let (old, new) = (&old.spec, &new.spec);
    let (was, is) = (old.storage().milli(), new.storage().milli());
    let mut fixed = new.clone();
    if status.phase == "Bound" || was == is {
        fixed.resources.requests.set(STORAGE, old.storage());
    }
    if status.phase == "Bound" {
        fixed.volume_attributes_class_name.clone_from(&old.volume_attributes_class_name);
    }
    if old.volume_name.is_empty() {
        fixed.volume_name.clone_from(&old.volume_name);
    }
    if old.storage_class_name.is_none() {
        fixed.storage_class_name = None;
    }
    if fixed != *old {
        let why =
            "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims";
        faults.forbid("spec", why);
    }
    if is < was && is <= status.capacity.milli(STORAGE) {
        faults.forbid("spec.resources.requests.storage", "field can not be less than status.capacity");
    }
    let has_class = |spec: &ClaimSpec| spec.volume_attributes_class_name.as_ref().is_some_and(|name| !name.is_empty());
    if has_class(old) && !has_class(new) && status.current_volume_attributes_class_name.is_some() {
        let why = "update to nil is forbidden when status.currentVolumeAttributesClassName is not nil";
        faults.forbid("spec.volumeAttributesClassName", why);
    }
    faults.refuse_as_invalid()
}
