//! Runs a plan through time, one seed at a time, or answers for one instant.

mod capacity;
mod demand;
mod preview;
mod run;
mod setup;
mod timeline;
mod validation;

use crate::Result;
use crate::api::ControlPlane;
use crate::metrics::{Event, Measurements};
use crate::plan::Plan;
pub use crate::world::Limits;
pub use capacity::{Bound, Capacity};
use demand::Order;
pub use preview::{PodReport, Preview, QuotaReport, Request, Response, Shortage};
pub(crate) use validation::{path_of, untimed_jobs};

/// A plan, with the cluster that every seed starts from. Threads can share it.
pub struct Simulation {
    plan: Plan,
    start: ControlPlane,
    /// One for each of the plan's workloads.
    orders: Vec<Order>,
}

impl Simulation {
    /// Builds the cluster, and refuses what the API server would refuse of it.
    pub fn new(plan: Plan) -> Result<Self> {
        validation::check(&plan)?;
        let mut start = setup::build(&plan)?;
        let orders = plan.workloads.iter().map(|workload| Order::new(workload, &mut start)).collect::<Result<_>>()?;
        Ok(Self { plan, start, orders })
    }

    /// The same, with other limits than [`Limits::USUAL`].
    pub fn within(mut self, limits: Limits) -> Self {
        self.start.world.budget.limits = limits;
        self
    }

    /// What it simulates.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Runs one seed. The same plan and seed give the same measurements on every machine.
    pub fn run(&self, seed: u64) -> Result<Measurements> {
        run::Run::new(self, seed, None).finish()
    }

    /// Runs one seed, and tells `on_event` what happens to each object, in order.
    pub fn run_with_events(&self, seed: u64, on_event: &mut dyn FnMut(Event)) -> Result<Measurements> {
        run::Run::new(self, seed, Some(on_event)).finish()
    }
}
