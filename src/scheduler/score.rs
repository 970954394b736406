//! The resource scores of one node, exactly as kube-scheduler computes them.

use crate::cluster::{Request, Room};

/// NodeResourcesFit plus NodeResourcesBalancedAllocation, for a node with the Pod added.
#[inline(always)]
pub(super) fn exact(room: &Room, request: &Request, packs: bool) -> i16 {
    let resource = |i: usize| {
        let allocatable = room.allocatable[i];
        let used = allocatable - room.free[i] + request.main[i];
        let padded = (used + room.padding[i] + request.padding[i]).min(allocatable);
        let load = if packs { padded } else { allocatable - padded } * 100 / allocatable;
        (load, used.min(allocatable) as f64 / allocatable as f64)
    };
    let (load, deviation) = match room.allocatable.map(|amount| amount > 0) {
        [true, true] => {
            let (cpu, memory) = (resource(0), resource(1));
            ((cpu.0 + memory.0) / 2, ((cpu.1 - memory.1) / 2.0).abs())
        }
        [true, false] => (resource(0).0, 0.0),
        [false, true] => (resource(1).0, 0.0),
        [false, false] => (0, 0.0),
    };
    (load + if request.main == [0, 0] { 0 } else { ((1.0 - deviation) * 100.0) as i64 }) as i16
}
