//! How closely fitted workloads ask for what the recordings did, before any quota or node holds them back.

use std::collections::BTreeMap;

use super::end_of;
use crate::manifest::{CPU, MEMORY};
use crate::metrics::Unit;
use crate::plan::Plan;
use crate::size::Size;
use crate::workload::{Arrival, Blueprint};
use crate::{Name, Time};

/// The instants at which demand is looked at.
const SAMPLES: usize = 1000;
/// Fitted demand is the mean of this many seeds.
const SEEDS: u64 = 5;

/// What was asked for during a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demand {
    /// Requests made after the start.
    pub requests: f64,
    /// Cores, as a mean over time.
    pub mean_cpu: f64,
    /// The most cores at once.
    pub peak_cpu: f64,
    /// GiB of memory, as a mean over time.
    pub mean_memory: f64,
    /// GiB of storage, as a mean over time.
    pub mean_storage: f64,
}

/// A team's demand in the recordings, and in the workloads fitted to them.
#[derive(Clone, Debug, PartialEq)]
pub struct Likeness {
    /// The team; `None` is all together.
    pub team: Option<Name>,
    /// In the recordings.
    pub recorded: Demand,
    /// In the fitted workloads, as a mean over some seeds.
    pub fitted: Demand,
}

pub(in crate::starter) fn compare(recorded: &Plan, fitted: &Plan) -> Vec<Likeness> {
    let (recorded, fitted) = (demand(recorded, 1), demand(fitted, SEEDS));
    let pair = |(team, recorded)| Likeness { fitted: fitted.get(&team).copied().unwrap_or_default(), team, recorded };
    let mut teams: Vec<Likeness> = recorded.into_iter().map(pair).collect();
    teams.sort_by(|a, b| {
        b.team.is_none().cmp(&a.team.is_none()).then(b.recorded.mean_cpu.total_cmp(&a.recorded.mean_cpu))
    });
    teams
}

/// Requests, and the changes in cpu, memory and storage from each sample to the next.
struct Changes(f64, Vec<[f64; 3]>);

fn demand(plan: &Plan, seeds: u64) -> BTreeMap<Option<Name>, Demand> {
    let mut means = BTreeMap::<Option<Name>, Demand>::new();
    for (team, Changes(requests, steps)) in (1..=seeds).flat_map(|seed| changes(plan, seed)) {
        let (mean, share) = (means.entry(team.cloned()).or_default(), 1.0 / seeds as f64);
        let (mut level, mut peak) = ([0.0; 3], 0.0_f64);
        for step in &steps[..SAMPLES] {
            level = std::array::from_fn(|slot| level[slot] + step[slot]);
            peak = peak.max(level[0]);
            let sums = [&mut mean.mean_cpu, &mut mean.mean_memory, &mut mean.mean_storage];
            sums.into_iter().zip(level).for_each(|(sum, level)| *sum += level * share / SAMPLES as f64);
        }
        mean.requests += requests * share;
        mean.peak_cpu += peak * share;
    }
    means
}

fn changes(plan: &Plan, seed: u64) -> BTreeMap<Option<&Name>, Changes> {
    let sample = |time: Time| {
        (time.seconds() / plan.clock.duration.seconds() * SAMPLES as f64).ceil().min(SAMPLES as f64) as usize
    };
    let mut teams = BTreeMap::new();
    for workload in &plan.workloads {
        for arrival in workload.arrivals(seed, &plan.clock) {
            let blueprint = &workload.blueprints()[arrival.blueprint as usize];
            let (amounts, from, to) = (amounts(blueprint, &arrival), sample(arrival.time), sample(end_of(&arrival)));
            for team in [None, Some(&blueprint.team)] {
                let Changes(requests, steps) =
                    teams.entry(team).or_insert_with(|| Changes(0.0, vec![[0.0; 3]; SAMPLES + 1]));
                *requests += f64::from(arrival.time > Time::ZERO);
                for (slot, amount) in amounts.into_iter().enumerate() {
                    steps[from][slot] += amount;
                    steps[to][slot] -= amount;
                }
            }
        }
    }
    teams
}

/// Cores, and GiB of memory and of storage, as written: without what admission would add.
fn amounts(blueprint: &Blueprint, arrival: &Arrival) -> [f64; 3] {
    let own_or = |own: i64, written: i128| if own > 0 { own as f64 } else { written as f64 } / 1000.0;
    let requested = |resource, own| {
        let containers = blueprint.pod.iter().flat_map(|pod| &pod.spec.containers).enumerate();
        containers
            .map(|(index, it)| own_or(if index == 0 { own } else { 0 }, it.resources.requests.milli(resource)))
            .sum::<f64>()
    };
    let storage = blueprint.claim.as_ref().map_or(0.0, |claim| own_or(arrival.storage, claim.spec.storage().milli()));
    let (Size(size), gibibyte) = (arrival.size, Unit::Gibibytes.scale());
    [requested(CPU, size[Size::CPU]), requested(MEMORY, size[Size::MEMORY]) / gibibyte, storage / gibibyte]
}
