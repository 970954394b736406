//! A level for each resource.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x4};

use super::level::Level;
use crate::cluster::{Id, ResourceId, Table};

/// Cpu, memory and Pod slots change together and with every Pod, so they are followed side by side in a vector.
#[derive(Clone, Debug, Default)]
#[repr(C)]
struct Common {
    values: [f64; 4],
    areas: [f64; 4],
    peaks: [f64; 4],
    since: f64,
}

impl Common {
    #[inline(always)]
    fn add(&mut self, now: f64, [cpu, memory, slots]: [i64; 3], sign: i64) {
        let span = now - std::mem::replace(&mut self.since, now);
        dispatch!(fearless_simd::Level::baseline(), simd => {
            let before = f64x4::load_array_ref(simd, &self.values);
            let after = before + f64x4::simd_from(simd, [cpu, memory, slots, 0].map(|amount| (sign * amount) as f64));
            (f64x4::load_array_ref(simd, &self.areas) + before * span).store_array(&mut self.areas);
            after.store_array(&mut self.values);
            if sign > 0 {
                after.max(f64x4::load_array_ref(simd, &self.peaks)).store_array(&mut self.peaks);
            }
        });
    }

    fn hand_over(&mut self, now: f64, levels: &mut [Level; 3]) {
        for (lane, level) in levels.iter_mut().enumerate() {
            level.catch_up(now, self.values[lane], self.areas[lane], self.peaks[lane]);
        }
        (self.areas, self.peaks) = ([0.0; 4], self.values);
    }
}

#[derive(Clone, Debug, Default)]
#[repr(C, align(16))]
pub(super) struct Levels {
    common: Common,
    /// The first three lag behind `common` until [`Levels::all`] is called.
    all: Table<ResourceId, Level>,
}

impl Levels {
    /// Adds amounts of cpu, memory and Pod slots and of `extras` if `sign` is 1, and takes them off if it is -1.
    #[inline(always)]
    pub fn add(&mut self, now: f64, amounts: [i64; 3], extras: &[(ResourceId, i64)], sign: i64) {
        self.common.add(now, amounts, sign);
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
        self.common.hand_over(now, self.all.first_entries());
        &mut self.all
    }

    /// A level as of the last [`Levels::all`]. Its limit is always current.
    pub fn get(&self, resource: ResourceId) -> Option<&Level> {
        self.all.get(resource)
    }

    /// The limit less the amount now.
    #[inline(always)]
    pub fn room(&self, resource: ResourceId) -> f64 {
        let (limit, value) = self.get(resource).map_or((0.0, 0.0), |level| (level.limit(), level.value()));
        limit - self.common.values[..3].get(resource.index()).unwrap_or(&value)
    }
}
