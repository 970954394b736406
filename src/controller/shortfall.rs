//! How far a controller is from the replicas that it wants, and why.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smol_str::format_smolstr;

use super::Identity;
use crate::admission::quota::Denial;
use crate::cluster::{Tally, TeamId, WorkloadId};
use crate::metrics::{Asked, Fold, Metric};
use crate::world::World;
use crate::{Name, Time};

pub(crate) const CAUSES: [&str; 4] = ["quota", "capacity", "node_loss", "starting"];

/// How a controller stands with its Pods.
#[derive(Clone, Debug, Default)]
pub(crate) struct Standing<'a> {
    pub wanted: u32,
    pub pods: Tally,
    /// The refusal that holds it up, and what it was of.
    pub refusal: Option<(Asked, &'a Denial)>,
    /// How many of its Pods are of an earlier template, and are to be replaced.
    pub outdated: u32,
}

impl Standing<'_> {
    /// The missing replicas by cause. Those that were not even asked for wait behind the ones that were.
    fn short(&self) -> [u32; 4] {
        let missing = self.wanted.saturating_sub(self.pods.ready);
        let starting = missing.min(self.pods.starting);
        let waiting = (missing - starting).min(self.pods.waiting);
        let (cut_off, unasked) = (starting.min(self.pods.cut_off), missing - starting - waiting);
        match self.refusal {
            Some(_) => [unasked, waiting, cut_off, starting - cut_off],
            None if self.pods.waiting > 0 => [0, waiting + unasked, cut_off, starting - cut_off],
            None if cut_off + self.pods.abandoned > 0 => [0, waiting, cut_off + unasked, starting - cut_off],
            None => [0, waiting, 0, starting + unasked],
        }
    }
}

/// Missing replicas over time.
#[derive(Clone, Debug, Default)]
pub(super) struct Shortfall {
    short: [u32; 4],
    since: Time,
    seconds: [f64; 4],
}

impl Shortfall {
    pub fn update(&mut self, now: Time, standing: &Standing) {
        self.advance(now);
        self.short = standing.short();
    }

    pub fn restart(&mut self, now: Time) {
        (self.since, self.seconds) = (now, [0.0; 4]);
    }

    fn advance(&mut self, now: Time) {
        if self.short != [0; 4] {
            let span = (now - self.since).seconds();
            self.seconds.iter_mut().zip(self.short).for_each(|(seconds, short)| *seconds += span * f64::from(short));
        }
        self.since = now;
    }
}

/// The missing replicas of controllers that are done with, in seconds by cause. A CronJob's Jobs are added up.
#[derive(Clone, Debug, Default)]
pub(super) struct Shortfalls(IndexMap<(TeamId, WorkloadId), [f64; 4], FxBuildHasher>);

impl Shortfalls {
    pub fn add(&mut self, world: &World, identity: &Identity, shortfall: &mut Shortfall) {
        if world.meter.is_measuring() {
            shortfall.advance(world.now());
            let sums = self.0.entry((identity.team, identity.workload)).or_default();
            sums.iter_mut().zip(shortfall.seconds).for_each(|(sum, seconds)| *sum += seconds);
        }
    }

    pub fn report(&self, world: &mut World) {
        for (&(team, workload), &seconds) in &self.0 {
            world.meter.add(team, Metric::ReplicaHoursShort, seconds.iter().sum::<f64>() / 3600.0);
            for (cause, seconds) in CAUSES.into_iter().zip(seconds).filter(|&(_, seconds)| seconds > 0.0) {
                let own = format_smolstr!("{}/{cause}", world.cluster.workloads[workload]);
                for (team, subject) in [(Some(team), &own), (Some(team), &cause.into()), (None, &Name::from(cause))] {
                    world.meter.observe(team, Metric::ReplicaHoursShort, subject, Fold::Sum, seconds / 3600.0);
                }
            }
        }
    }
}
