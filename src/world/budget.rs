//! Stops a run whose memory or work explodes, which cannot be told from the scenario beforehand.
//!
//! Work is counted in steps and not timed, so that a run is stopped on every machine or on none.

use super::World;
use crate::{Error, Result, Time};

/// What a controller or a Pod template takes of memory, in Pods. A claim takes two.
const LARGE_OBJECT: usize = 8;
/// What follows from one request when it is not retried, with room to spare.
const STEPS_OF_A_REQUEST: i64 = 16;
/// How many timers and arrivals pass between two looks at the limits.
const UNCHECKED_EVENTS: u32 = 32;
/// How many times [`Limits::steps`] a whole run may take, if they are spread over it.
const STRETCHES: f64 = 400.0;

/// How large a simulation may grow before it is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most Pods and waiting requests at once. A claim counts as two, and a controller or a revision as eight.
    pub objects: usize,
    /// The most steps at a stretch, such as retries and the looks of controllers. A whole run may take 400 times this.
    pub steps: u32,
}

impl Limits {
    /// About half a gigabyte, and a few seconds at a stretch.
    pub const USUAL: Self = Self { objects: 4_000_000, steps: 50_000_000 };
}

#[derive(Clone, Copy, Debug)]
enum Excess {
    Objects,
    Steps,
}

/// What is left of the [`Limits`].
#[derive(Clone, Debug)]
pub(crate) struct Budget {
    pub limits: Limits,
    /// The requests of workloads that wait to be made again.
    pub retrying: usize,
    steps: i64,
    /// Steps have been granted for the time up to here.
    granted_until: Time,
    /// The templates that came with the input, which take no more room than it did.
    given_templates: usize,
    excess: Option<Excess>,
    /// How many more events pass before the limits are looked at.
    unchecked: u32,
}

impl Default for Budget {
    fn default() -> Self {
        let (limits, (retrying, granted_until, given_templates, excess, unchecked)) =
            (Limits::USUAL, Default::default());
        Self { limits, retrying, steps: limits.steps.into(), granted_until, given_templates, excess, unchecked }
    }
}

impl Budget {
    #[inline]
    pub fn spend(&mut self, steps: usize) {
        self.steps -= steps as i64;
    }

    #[inline]
    pub fn grant_for_request(&mut self) {
        self.steps += STEPS_OF_A_REQUEST;
    }
}

impl World {
    /// Begins a run, or the answer to one request.
    pub fn renew_budget(&mut self) {
        let budget = &mut self.budget;
        (budget.steps, budget.granted_until) = (budget.limits.steps.into(), self.now);
        budget.given_templates = self.templates.all.len();
    }

    /// Whether a limit has been passed. It then stays so, and whoever makes objects in a loop can stop halfway.
    #[inline]
    pub fn is_overrun(&mut self) -> bool {
        let Self { cluster, budget, .. } = self;
        let large = cluster.owners.len() + self.templates.all.len() - budget.given_templates;
        let held = cluster.pods.len() + budget.retrying + 2 * self.storage.claims.len() + LARGE_OBJECT * large;
        if held > budget.limits.objects {
            budget.excess.get_or_insert(Excess::Objects);
        } else if budget.steps < 0 {
            self.grant_steps();
        }
        if self.budget.excess.is_some() {
            self.budget.unchecked = 0;
        }
        self.budget.excess.is_some()
    }

    /// Follows each event of a run, and checks the limits after every few.
    #[inline(always)]
    pub fn count_event(&mut self) -> Result<()> {
        let is_due = self.budget.unchecked == 0;
        self.budget.unchecked = if is_due { UNCHECKED_EVENTS } else { self.budget.unchecked - 1 };
        if is_due { self.check_budget() } else { Ok(()) }
    }

    #[inline(never)]
    pub fn check_budget(&mut self) -> Result<()> {
        if self.is_overrun() { Err(self.overrun()) } else { Ok(()) }
    }

    /// Grants the steps for the part of the run that has passed since the last grant.
    #[cold]
    fn grant_steps(&mut self) {
        let budget = &mut self.budget;
        let share = (self.now - budget.granted_until).seconds() / self.calendar.end.max(Time::MILLISECOND).seconds();
        budget.steps += ((share * STRETCHES).min(1.0) * f64::from(budget.limits.steps)) as i64;
        budget.granted_until = self.now;
        if budget.steps < 0 {
            budget.excess.get_or_insert(Excess::Steps);
        }
    }

    #[cold]
    fn overrun(&self) -> Error {
        let Limits { objects, steps } = self.budget.limits;
        let when = if self.is_timeless() { String::new() } else { format!("after {} ", self.now) };
        match self.budget.excess {
            Some(Excess::Steps) => Error::new(format!(
                "{when}retries, controllers and repeated events take over {steps} steps at a stretch"
            ))
            .remedy("check the replicas and completions; make retries and repeats rarer, or let retries give up"),
            _ => Error::new(format!("{when}the cluster holds more objects at once than the {objects} Pods allowed"))
                .remedy("lower the demand or the replicas, shorten the run, or give retries a time to give up"),
        }
    }
}
