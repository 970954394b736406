//! The API server's verbs: whole objects and patches, turned into changes to the world.
//!
//! Only objects that are given by name pass through here. Workloads and controllers go to the world directly.

mod claims;
mod patch;
mod pods;
mod quotas;
mod restore;
mod settings;
mod store;
mod verbs;

pub(crate) use restore::rank;
pub(crate) use store::Key;
pub(crate) use verbs::{Outcome, Part, Rejection};

use crate::controller::Controllers;
use crate::world::World;
use store::Store;

/// A world, with the named objects in it.
#[derive(Clone)]
pub(crate) struct ControlPlane {
    pub world: World,
    pub controllers: Controllers,
    store: Store,
    /// The exported Pods that have yet to look for a node.
    unplaced: Vec<crate::cluster::PodId>,
    /// Whether a namespace must be created, and a kind defined, before it is used.
    pub is_strict: bool,
}

impl ControlPlane {
    pub fn new(world: World) -> Self {
        Self {
            world,
            controllers: Controllers::default(),
            store: Store::default(),
            unplaced: Vec::new(),
            is_strict: false,
        }
    }

    /// Lets everything react to the latest changes, unless more room is about to be freed at this same instant.
    #[inline(always)]
    pub fn react(&mut self) {
        if self.world.has_news() || Controllers::have_news(&self.world) {
            self.settle();
        }
    }

    /// Fires the world's own timers that are due now, and lets everything react.
    pub fn catch_up(&mut self) {
        self.react();
        let mut others = Vec::new();
        while let Some(timer) = self.world.next_timer(self.world.now()) {
            others.extend(self.world.fire(timer));
            self.react();
        }
        others.into_iter().for_each(|timer| self.world.calendar.set(timer));
    }

    #[inline(never)]
    fn settle(&mut self) {
        while !self.world.calendar.frees_more_at(self.world.now()) {
            self.world.settle();
            if !Controllers::have_news(&self.world) || self.world.is_overrun() {
                return;
            }
            self.controllers.step(&mut self.world);
            while let Some((job, team, name)) = self.controllers.expired.pop() {
                // A Job that a CronJob made has no entry.
                if self.delete(&Key { resource: "jobs.batch".into(), team: Some(team), name }).is_err() {
                    self.controllers.delete(&mut self.world, job);
                }
            }
        }
    }
}
