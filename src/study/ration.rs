//! Keeps seeds that run side by side from exhausting memory together, before any one of them reaches its limit.
//!
//! A seed first gets one thread's share of the limit on objects. One that needs more starts again with the whole
//! limit, alone. If it is refused then, so is the study; if not, the other seeds of its variant get the whole limit
//! too. A limit either stops a seed or leaves it untouched, so no result depends on the threads.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::engine::{Limits, Simulation};
use crate::metrics::{Event, Measurements};
use crate::plan::Plan;
use crate::{Error, Result};

/// The smallest share is a sixteenth, which of the usual limit is still more than Kubernetes' largest cluster.
const MOST_SHARES: usize = 16;

/// Runs one seed.
type Attempt<'a> = &'a mut dyn FnMut(&Simulation) -> Result<Measurements>;

/// What the variants of one study share.
#[derive(Clone)]
pub(super) struct Ration {
    whole: Limits,
    share: Limits,
    /// Held by the seed that runs alone, and left with its error.
    turn: Arc<Mutex<Option<Error>>>,
}

impl Ration {
    /// For so many seeds at once.
    pub(super) fn new(whole: Limits, seeds: usize) -> Self {
        let share = Limits { objects: whole.objects / seeds.clamp(1, MOST_SHARES), ..whole };
        Self { whole, share, turn: Arc::default() }
    }

    pub(super) fn simulation(&self, plan: Plan) -> Result<Rationed> {
        Ok(Rationed { modest: Simulation::new(plan)?.within(self.share), whole: OnceLock::new(), ration: self.clone() })
    }
}

/// A simulation whose seeds keep to a [`Ration`].
pub(super) struct Rationed {
    modest: Simulation,
    /// Set once a seed has needed more than its share.
    whole: OnceLock<Result<Simulation>>,
    ration: Ration,
}

impl Rationed {
    pub(super) fn plan(&self) -> &Plan {
        self.modest.plan()
    }

    pub(super) fn run(&self, seed: u64) -> Result<Measurements> {
        self.attempt(&mut |simulation| simulation.run(seed))
    }

    /// A seed that starts again has the same events, of which those that were told before are left out.
    pub(super) fn run_with_events(&self, seed: u64, on_event: &mut dyn FnMut(Event)) -> Result<Measurements> {
        let mut told = 0_u64;
        self.attempt(&mut |simulation| {
            let mut seen = 0;
            simulation.run_with_events(seed, &mut |event| {
                seen += 1;
                if seen > told {
                    told = seen;
                    on_event(event);
                }
            })
        })
    }

    fn attempt(&self, run: Attempt<'_>) -> Result<Measurements> {
        if self.whole.get().is_none() {
            match run(&self.modest) {
                Err(_) if self.is_shared() => {}
                outcome => return outcome,
            }
        }
        let mut measured = None;
        let whole = self.whole.get_or_init(|| self.run_alone(run, &mut measured)).as_ref().map_err(Error::clone)?;
        measured.map_or_else(|| run(whole), Ok)
    }

    fn is_shared(&self) -> bool {
        self.ration.share != self.ration.whole
    }

    fn run_alone(&self, run: Attempt<'_>, measured: &mut Option<Measurements>) -> Result<Simulation> {
        let mut refusal = self.ration.turn.lock().unwrap_or_else(PoisonError::into_inner);
        refusal.clone().map_or(Ok(()), Err)?;
        let whole = Simulation::new(self.plan().clone())?.within(self.ration.whole);
        *measured = Some(run(&whole).inspect_err(|error| *refusal = Some(error.clone()))?);
        Ok(whole)
    }
}
