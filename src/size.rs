//! The amounts that differ from one Pod or claim of a template to the next.

use crate::manifest::{CPU, MEMORY, Requirements};

/// A Pod's or claim's own amounts, in thousandths. Zero leaves the template's amount as it is.
///
/// The template must hold an amount above zero wherever a size gives one. For a Pod that is in its first
/// container, and it sets the suffixes that messages print.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size(pub [i64; 4]);

impl Size {
    /// Exactly the template's amounts.
    pub const AS_TEMPLATE: Self = Self([0; 4]);
    /// The index of the cpu request.
    pub const CPU: usize = 0;
    /// The index of the memory request.
    pub const MEMORY: usize = 1;
    /// The index of the cpu limit.
    pub const CPU_LIMIT: usize = 2;
    /// The index of the memory limit.
    pub const MEMORY_LIMIT: usize = 3;
    /// The index of a claim's storage.
    pub const STORAGE: usize = 1;
    /// The resources that a Pod's size can vary, each with the index of its request and of its limit.
    pub const RESOURCES: [(&str, usize, usize); 2] =
        [(CPU, Self::CPU, Self::CPU_LIMIT), (MEMORY, Self::MEMORY, Self::MEMORY_LIMIT)];

    /// The cpu and memory of a Pod or container, each cut off at what a size can hold.
    pub(crate) fn of(amounts: &Requirements) -> Self {
        let mut size = Self::AS_TEMPLATE;
        for (name, request, limit) in Self::RESOURCES {
            for (slot, list) in [(request, &amounts.requests), (limit, &amounts.limits)] {
                size.0[slot] = list.milli(name).clamp(0, i64::MAX.into()) as i64;
            }
        }
        size
    }

    /// This size, with the template's amounts wherever it gives none.
    #[inline(always)]
    pub(crate) fn or(self, template: Self) -> Self {
        Self(std::array::from_fn(|slot| if self.0[slot] == 0 { template.0[slot] } else { self.0[slot] }))
    }

    /// Whether no request is above its limit.
    #[inline(always)]
    pub(crate) fn is_within_limits(self) -> bool {
        Self::RESOURCES.iter().all(|&(_, request, limit)| self.0[limit] == 0 || self.0[request] <= self.0[limit])
    }
}
