//! The resource scores of one node, exactly as kube-scheduler computes them.

use crate::cluster::{Request, Room};

/// NodeResourcesFit plus NodeResourcesBalancedAllocation, for a node with the Pod added.
#[inline]
pub(super) fn exact(room: &Room, request: &Request, packs: bool) -> i32 {
    let (mut load, mut offered, mut shares) = (0, 0, [0.0; 2]);
    for i in (0..2).filter(|&i| room.allocatable[i] > 0) {
        let allocatable = room.allocatable[i];
        let used = allocatable - room.free[i] + request.main[i];
        let padded = (used + room.padding[i] + request.padding[i]).min(allocatable);
        load += if packs { padded } else { allocatable - padded } * 100 / allocatable;
        shares[i] = (used as f64 / allocatable as f64).min(1.0);
        offered += 1;
    }
    let (load, deviation) = if offered == 2 { (load / 2, ((shares[0] - shares[1]) / 2.0).abs()) } else { (load, 0.0) };
    load as i32 + if request.main == [0, 0] { 0 } else { ((1.0 - deviation) * 100.0) as i32 }
}
