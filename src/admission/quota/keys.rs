//! Which keys of a quota count an amount that differs from object to object.

use crate::manifest::{CPU, MEMORY, QuotaKey, STORAGE};
use crate::size::Size;

/// The index in a [`Size`] of the amount that a key counts.
pub(super) fn slot_of(key: &str) -> Option<usize> {
    match QuotaKey::of(key) {
        QuotaKey::Requests(CPU) => Some(Size::CPU),
        QuotaKey::Requests(MEMORY) => Some(Size::MEMORY),
        QuotaKey::Limits(CPU) => Some(Size::CPU_LIMIT),
        QuotaKey::Limits(MEMORY) => Some(Size::MEMORY_LIMIT),
        QuotaKey::Requests(STORAGE) | QuotaKey::ClassStorage(_) => Some(Size::STORAGE),
        _ => None,
    }
}
