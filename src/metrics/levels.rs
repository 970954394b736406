//! A level for each resource.

use super::level::Level;
use crate::cluster::{Id, ResourceId, Table};

/// Cpu, memory and Pod slots change together and with every Pod, so they are followed side by side.
#[derive(Clone, Debug, Default)]
#[repr(C, align(16))]
struct Common {
    main: Lanes<2>,
    slots: Lanes<1>,
    since: f64,
}

#[derive(Clone, Debug)]
#[repr(C)]
struct Lanes<const N: usize> {
    values: [f64; N],
    areas: [f64; N],
    peaks: [f64; N],
}

impl<const N: usize> Default for Lanes<N> {
    fn default() -> Self {
        Self { values: [0.0; N], areas: [0.0; N], peaks: [0.0; N] }
    }
}

impl<const N: usize> Lanes<N> {
    #[inline(always)]
    fn add(&mut self, span: f64, amounts: [i64; N], sign: i64) {
        let Self { values, areas, peaks } = self;
        for (lane, amount) in amounts.into_iter().enumerate() {
            areas[lane] += values[lane] * span;
            values[lane] += sign as f64 * amount as f64;
            if sign > 0 {
                peaks[lane] = if peaks[lane] > values[lane] { peaks[lane] } else { values[lane] };
            }
        }
    }

    fn hand_over(&mut self, now: f64, levels: &mut [Level]) {
        for (lane, level) in levels.iter_mut().enumerate() {
            level.catch_up(now, self.values[lane], self.areas[lane], self.peaks[lane]);
        }
        (self.areas, self.peaks) = ([0.0; N], self.values);
    }
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(super) struct Levels {
    common: Common,
    /// The first three lag behind `common` until [`Levels::all`] is called.
    all: Table<ResourceId, Level>,
}

impl Levels {
    /// Adds amounts of cpu, memory and Pod slots and of `extras` if `sign` is 1, and takes them off if it is -1.
    #[inline(always)]
    pub fn add(&mut self, now: f64, [cpu, memory, slots]: [i64; 3], extras: &[(ResourceId, i64)], sign: i64) {
        let span = now - std::mem::replace(&mut self.common.since, now);
        self.common.main.add(span, [cpu, memory], sign);
        self.common.slots.add(span, [slots], sign);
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
        let (main, slots) = self.all.first_entries::<3>().split_at_mut(2);
        self.common.main.hand_over(now, main);
        self.common.slots.hand_over(now, slots);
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
        let ([cpu, memory], [slots]) = (self.common.main.values, self.common.slots.values);
        limit - [cpu, memory, slots].get(resource.index()).unwrap_or(&value)
    }
}
