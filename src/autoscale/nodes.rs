//! The node autoscaler's loop, modelled on Cluster Autoscaler with its default settings.
//!
//! It sees only Pods that exist and have no node. A Pod that a quota refused does not exist.

use super::scale_down::ScaleDown;
use super::scale_up;
use crate::Time;
use crate::api::ControlPlane;
use crate::cluster::OwnerId;
use crate::fleet::Fleet;
use crate::plan::Plan;
use crate::world::{Alarm, World};

const SCAN_INTERVAL: Time = Time::from_seconds(10);
/// Idle nodes are looked for in one scan of this many.
pub(super) const SCANS_A_REVIEW: u32 = 6;
/// No node is removed for this long after one was added.
const DELAY_AFTER_ADD: Time = Time::from_seconds(600);

pub(crate) struct NodeAutoscaler {
    by_price: bool,
    scans: u32,
    /// The number of admissions when a scan last found nothing to add.
    settled_at: Option<u32>,
    shrinks_from: Time,
    scale_down: ScaleDown,
}

impl NodeAutoscaler {
    pub fn new(plan: &Plan, world: &mut World) -> Self {
        if plan.pools.iter().any(|pool| pool.autoscaling.is_some()) {
            world.after(SCAN_INTERVAL, Alarm::Autoscale, 0, OwnerId::NOBODY);
        }
        Self {
            by_price: plan.expands_by_price,
            scans: 0,
            settled_at: None,
            shrinks_from: Time::ZERO,
            scale_down: ScaleDown::default(),
        }
    }

    pub fn scan(&mut self, plane: &mut ControlPlane, fleet: &mut Fleet) {
        self.scans += 1;
        let (now, admissions, is_review) =
            (plane.world.now(), plane.world.admissions(), self.scans.is_multiple_of(SCANS_A_REVIEW));
        if plane.world.scheduler.has_queued() && (is_review || self.settled_at != Some(admissions)) {
            if scale_up::grow(plane, fleet, self.by_price) {
                self.shrinks_from = now + DELAY_AFTER_ADD;
            } else {
                self.settled_at = Some(admissions);
            }
        }
        if is_review {
            scale_up::restore_minimum(&mut plane.world, fleet);
            self.scale_down.review(plane, fleet, now >= self.shrinks_from);
        }
        plane.world.after(SCAN_INTERVAL, Alarm::Autoscale, 0, OwnerId::NOBODY);
    }
}
