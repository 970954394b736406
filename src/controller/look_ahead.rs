//! Asks for the memory of the controllers that act next, and changes nothing else.
//!
//! Thousands may act in turn, so that none would find its own things in the processor's cache.

use super::{Controller, Controllers, Kind, Slot};
use crate::cluster::OwnerId;
use crate::processor::prefetch;
use crate::world::World;

/// So many controllers stay in the processor's nearest caches anyway.
const FEW: usize = 256;

impl Controllers {
    /// Each turn fetches what the one before has made it possible to find.
    pub(super) fn look_ahead(&self, world: &World) {
        if self.slots.len() <= FEW {
            return;
        }
        world.owner_after(2).into_iter().for_each(|owner| self.prefetch(world, owner));
        match world.owner_after(0).and_then(|owner| self.in_charge_of(owner)).map(|controller| &controller.kind) {
            Some(Kind::Deployment(deployment)) => deployment.prefetch(world),
            Some(Kind::Autoscaler(autoscaler)) => {
                autoscaler.prefetch();
                autoscaler.target.into_iter().for_each(|target| self.prefetch(world, target));
            }
            _ => {}
        }
    }

    fn prefetch(&self, world: &World, owner: OwnerId) {
        world.cluster.owners.prefetch(owner);
        self.in_charge_of(owner).into_iter().for_each(prefetch);
    }

    fn in_charge_of(&self, owner: OwnerId) -> Option<&Controller> {
        self.get(if let Slot::Under(parent) = self.slots.get(owner)? { *parent } else { owner })
    }
}
