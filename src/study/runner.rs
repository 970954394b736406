//! Runs all the variants and seeds of a study on one pool of threads.

use std::ops::Range;
use std::path::PathBuf;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::expect::{self, Expectation};
use super::outline::{Case, Outline, Sketch};
use super::ration::{Ration, Rationed};
use super::tally::Tally;
use super::{Options, Results};
use crate::engine::Limits;
use crate::metrics::{Event, Measurements};
use crate::plan::Clock;
use crate::scenario::Scenario;
use crate::{Error, Result};

const MOST_JOBS: usize = 4096;

/// A scenario with its variants, checked and ready to run.
pub struct Study {
    pub(super) outline: Outline,
    pub(super) inputs: Vec<PathBuf>,
    simulations: Vec<Rationed>,
    pool: ThreadPool,
}

/// Who is told of a study while it runs.
#[derive(Clone, Copy, Default)]
pub struct Watch<'a> {
    /// Called after each run.
    pub progress: Option<&'a (dyn Fn() + Sync)>,
    /// Takes every event of every run.
    pub events: Option<&'a dyn EventSink>,
}

/// Takes each event of one run.
pub type OnEvent<'a> = &'a mut dyn FnMut(Event);

/// Takes the events of runs, several of which may be going on at once.
pub trait EventSink: Sync {
    /// Calls `simulate` once, with a function that takes each event of `run`.
    fn record(&self, run: &Run<'_>, simulate: &mut dyn FnMut(OnEvent<'_>)) -> Result<()>;
}

/// One seed of one variant.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    /// Its place in the study: by variant, then by seed.
    pub rank: usize,
    /// The variant's name.
    pub variant: &'a str,
    /// The variant's calendar.
    pub clock: &'a Clock,
    /// The seed.
    pub seed: u64,
}

impl Study {
    /// Checks every variant, and the expectations.
    pub fn new(scenario: &Scenario, options: &Options) -> Result<Self> {
        let (mut outline, plans) = Outline::new(scenario, options, Case::all(scenario, &options.sweep)?)?;
        let named: Vec<_> = outline.variants.iter().map(|sketch| sketch.name.as_str()).zip(&plans).collect();
        outline.expectations = Expectation::all(scenario, &named)?;
        let pool = pool(options)?;
        let ration = ration(options, &pool, outline.runs());
        let simulations = each(&pool, outline.runs(), plans, |plan| ration.simulation(plan))?;
        Ok(Self { outline, inputs: scenario.inputs(), simulations, pool })
    }

    /// Variants × seeds.
    pub fn runs(&self) -> usize {
        self.outline.runs()
    }

    /// Whether the scenario expects anything.
    pub fn has_expectations(&self) -> bool {
        !self.outline.expectations.is_empty()
    }

    /// Runs everything.
    pub fn run(&self, watch: Watch<'_>) -> Result<Results> {
        Ok(self.outline.finish(self.tally(0..self.runs(), watch)?))
    }

    /// As [`Study::run`], but an expectation on a resource that nothing has is an error, not a failure.
    pub fn check(&self, watch: Watch<'_>) -> Result<Results> {
        let results = self.run(watch)?;
        expect::check_resources(&self.outline.expectations, &results.variants)?;
        Ok(results)
    }

    /// For each variant, the tally of those of its seeds that are among the `ranks`.
    pub(super) fn tally(&self, ranks: Range<usize>, watch: Watch<'_>) -> Result<Vec<Tally>> {
        let seeds = self.outline.seeds;
        let variant = |(index, (simulation, sketch)): (usize, (&Rationed, &Sketch))| {
            let start = index * seeds.count;
            fold(ranks.start.max(start)..ranks.end.min(start + seeds.count), |rank| {
                let seed = seeds.first + (rank - start) as u64;
                let run = Run { rank, variant: &sketch.name, clock: &sketch.clock, seed };
                Ok(Tally::of(seed, measure(simulation, &run, watch)?))
            })
        };
        let variants = self.simulations.iter().zip(&self.outline.variants).enumerate();
        each(&self.pool, self.runs(), variants.collect(), variant)
    }
}

pub(super) fn pool(options: &Options) -> Result<ThreadPool> {
    let jobs = options.jobs.unwrap_or(0);
    let refused = |cause: String| Error::new(cause).remedy("give a smaller --jobs");
    if jobs > MOST_JOBS {
        return Err(refused(format!("{jobs} jobs are more than the {MOST_JOBS} allowed")));
    }
    let built = ThreadPoolBuilder::new().num_threads(jobs).stack_size(8 << 20).build();
    built.map_err(|error| refused(format!("threads cannot be started: {error}")))
}

/// Works on the variants side by side, and gives the first one's error. A study of one run stays on the caller's
/// thread, whose memory the allocator gets from the system at less cost.
fn each<T: Send, U: Send>(
    pool: &ThreadPool,
    runs: usize,
    variants: Vec<T>,
    work: impl Fn(T) -> Result<U> + Send + Sync,
) -> Result<Vec<U>> {
    if runs == 1 {
        return variants.into_iter().map(work).collect();
    }
    pool.install(|| variants.into_par_iter().map(work).collect::<Vec<_>>()).into_iter().collect()
}

pub(super) fn ration(options: &Options, pool: &ThreadPool, runs: usize) -> Ration {
    Ration::new(options.limits.unwrap_or(Limits::USUAL), pool.current_num_threads().min(runs))
}

/// Tallies in parallel, and joins neighbours in order.
pub(super) fn fold(runs: Range<usize>, tally: impl Fn(usize) -> Result<Tally> + Send + Sync) -> Result<Tally> {
    if runs.len() <= 1 {
        return runs.map(tally).next().unwrap_or_else(|| Ok(Tally::default()));
    }
    // Short stretches let a thread that is ahead take work over until the very end.
    let stretch = (runs.len() / (64 * rayon::current_num_threads())).max(1);
    runs.into_par_iter().with_max_len(stretch).map(tally).try_reduce(Tally::default, |all, next| Ok(all.then(next)))
}

fn measure(simulation: &Rationed, run: &Run<'_>, watch: Watch<'_>) -> Result<Measurements> {
    let mut measured = None;
    if let Some(sink) = watch.events {
        sink.record(run, &mut |each| measured = Some(simulation.run_with_events(run.seed, each)))?;
    }
    let measured = measured.unwrap_or_else(|| simulation.run(run.seed));
    watch.progress.inspect(|progress| progress());
    measured
}
