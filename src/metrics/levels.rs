//! A level for each resource.

use super::level::Level;
use crate::cluster::{Id, ResourceId, Table};

/// Cpu, memory and Pod slots change together and with every Pod, so they are followed side by side, with one lane spare.
#[derive(Clone, Debug, Default)]
#[repr(align(16))]
struct Common {
    values: [f64; 4],
    areas: [f64; 4],
    peaks: [f64; 4],
    since: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Levels {
    common: Common,
    /// The first three lag behind `common` until [`Levels::all`] is called.
    all: Table<ResourceId, Level>,
}

impl Levels {
    /// Adds amounts of cpu, memory and Pod slots and of `extras` if `sign` is 1, and takes them off if it is -1.
    #[inline(always)]
    pub fn add(&mut self, now: f64, [cpu, memory, slots]: [i64; 3], extras: &[(ResourceId, i64)], sign: i64) {
        let Common { values, areas, peaks, since } = &mut self.common;
        let span = now - std::mem::replace(since, now);
        for (lane, amount) in [cpu, memory, slots, 0].into_iter().enumerate() {
            areas[lane] += values[lane] * span;
            values[lane] += sign as f64 * amount as f64;
            if sign > 0 {
                peaks[lane] = if peaks[lane] > values[lane] { peaks[lane] } else { values[lane] };
            }
        }
        if !extras.is_empty() {
            self.add_extras(now, extras.iter().copied(), sign);
        }
    }

    #[inline(never)]
    pub fn add_extras(&mut self, now: f64, extras: impl Iterator<Item = (ResourceId, i64)>, sign: i64) {
        extras.for_each(|(resource, amount)| self.all.entry(resource).add(now, (sign * amount) as f64));
    }

    /// Every level, as it stands `now`.
    pub fn all(&mut self, now: f64) -> &mut Table<ResourceId, Level> {
        self.add(now, [0; 3], &[], -1);
        let Common { values, areas, peaks, .. } = &mut self.common;
        for (lane, level) in self.all.first_entries::<3>().iter_mut().enumerate() {
            level.catch_up(now, values[lane], areas[lane], peaks[lane]);
        }
        (*areas, *peaks) = ([0.0; 4], *values);
        &mut self.all
    }

    /// A level as of the last [`Levels::all`]. Its limit is always current.
    pub fn get(&self, resource: ResourceId) -> Option<&Level> {
        self.all.get(resource)
    }

    /// The limit less the amount now.
    #[inline]
    pub fn room(&self, resource: ResourceId) -> f64 {
        let (limit, value) = self.get(resource).map_or((0.0, 0.0), |level| (level.limit(), level.value()));
        limit - self.common.values[..3].get(resource.index()).unwrap_or(&value)
    }
}
