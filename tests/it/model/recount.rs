//! The figures of a run, from their definitions in docs/results.md.

use std::collections::BTreeMap;

use quotasim::Time;
use quotasim::metrics::{Measurements, Metric};

use super::case::{CPU, Case, END, GPU, MEMORY, RESOURCES, STORAGE, STORAGE_PRICE, TEAMS};
use super::state::{Object, Stage, State, total};

const OWNERS: [Option<usize>; 3] = [None, Some(0), Some(1)];

pub struct Recount<'a> {
    case: &'a Case,
    /// By team, metric and resource.
    figures: BTreeMap<(Option<usize>, Metric, &'static str), f64>,
}

impl<'a> Recount<'a> {
    pub fn new(case: &'a Case) -> Self {
        Self { case, figures: BTreeMap::new() }
    }

    fn fold(&mut self, key: (Option<usize>, Metric, &'static str), value: f64, fold: fn(f64, f64) -> f64) {
        self.figures.entry(key).and_modify(|known| *known = fold(*known, value)).or_insert(value);
    }

    fn add(&mut self, team: Option<usize>, metric: Metric, resource: &'static str, value: f64) {
        self.fold((team, metric, resource), value, |sum, value| sum + value);
    }

    fn add_for(&mut self, object: &Object, metric: Metric, value: f64) {
        [None, Some(self.case.workloads[object.workload].team)]
            .into_iter()
            .for_each(|team| self.add(team, metric, "", value));
    }

    /// Takes in a state that lasts `from` one time `to` another, which may be the same.
    pub fn observe(&mut self, objects: &[Object], from: Time, to: Time) {
        let (case, state) = (self.case, State::new(self.case, objects));
        if to < case.warmup {
            return;
        }
        let seconds = (to - from.max(case.warmup)).seconds();
        let (hours, share) = (seconds / 3600.0, seconds / (END - case.warmup).seconds());
        for team in OWNERS {
            let is_own = |object: &Object| team.is_none_or(|team| case.workloads[object.workload].team == team);
            let pending = state.those(|it| is_own(it) && it.is_pending()).count() as f64;
            let refused = objects.iter().filter(|it| it.is_pod && it.stage == Stage::Refused && is_own(it)).count();
            self.fold((team, Metric::PendingPeak, ""), pending, f64::max);
            self.add(team, Metric::BlockedByCapacity, "", pending * hours);
            self.add(team, Metric::BlockedByQuota, "", refused as f64 * hours);
            self.add(team, Metric::Cost, "", hourly_cost(&state, team) * hours);
            let requested = total(state.those(is_own));
            let placed = total(state.those(|it| it.node().is_some() || it.stage == Stage::Bound));
            for (i, (resource, _, _, scale)) in RESOURCES.into_iter().enumerate() {
                let amount = requested[i] as f64 / scale;
                self.add(team, Metric::RequestedMean, resource, amount * share);
                self.fold((team, Metric::RequestedPeak, resource), amount, f64::max);
                let quotas = case.quotas.iter().filter(|quota| Some(quota.team) == team);
                let mut room = quotas.filter_map(|quota| Some(quota.hard[i]? - state.used(quota)[i])).min();
                if team.is_none() {
                    let capacity = if i == STORAGE {
                        case.classes.iter().sum()
                    } else {
                        case.nodes.iter().map(|node| node.offers[i]).sum::<i64>()
                    };
                    self.add(None, Metric::Utilisation, resource, placed[i] as f64 / capacity as f64 * share);
                    room = Some(capacity - requested[i]);
                }
                room.into_iter()
                    .for_each(|room| self.fold((team, Metric::HeadroomMin, resource), room as f64 / scale, f64::min));
            }
        }
    }

    pub fn note_dropped(&mut self, object: &Object, now: Time) {
        if object.is_pod && object.counted && self.case.workloads[object.workload].retry.is_none() {
            self.add_for(object, Metric::BlockedByQuota, object.runs.min(END - now).seconds() / 3600.0);
        }
    }

    pub fn note_preempted(&mut self, pod: &Object, now: Time) {
        if now >= self.case.warmup {
            self.add_for(pod, Metric::PodsPreempted, 1.0);
            self.add_for(pod, Metric::LostWork, (now - pod.served.unwrap()).seconds() / 3600.0);
        }
    }

    /// Counts the objects as the run leaves them.
    pub fn count(&mut self, objects: &[Object]) {
        for team in OWNERS {
            let is_own =
                |it: &&Object| it.counted && team.is_none_or(|team| self.case.workloads[it.workload].team == team);
            let own: Vec<&Object> = objects.iter().filter(is_own).collect();
            let count = |test: fn(&Object) -> bool| own.iter().filter(|object| test(object)).count() as f64;
            let [pod_waits, claim_waits] =
                [true, false].map(|is_pod| waits(own.iter().copied().filter(|it| it.is_pod == is_pod)));
            let mean = |waits: &[f64]| (!waits.is_empty()).then(|| waits.iter().sum::<f64>() / waits.len() as f64);
            let figures = [
                (Metric::PodsSubmitted, Some(count(|it| it.is_pod))),
                (Metric::PodsDenied, Some(count(|it| it.is_pod && it.refusals > 0))),
                (Metric::PodsScheduled, Some(count(|it| it.is_pod && it.served.is_some()))),
                (Metric::PvcsSubmitted, Some(count(|it| !it.is_pod))),
                (Metric::PvcsDenied, Some(count(|it| !it.is_pod && it.refusals > 0))),
                (Metric::DeniedAttempts, Some(own.iter().map(|it| f64::from(it.refusals)).sum())),
                (Metric::DenialRate, Some(count(|it| it.refusals > 0) / own.len().max(1) as f64)),
                (
                    Metric::UnservedRate,
                    Some(count(|it| it.served.is_none() || it.was_preempted) / own.len().max(1) as f64),
                ),
                (Metric::PodsPreempted, Some(0.0)),
                (Metric::LostWork, Some(0.0)),
                (Metric::WaitMean, mean(&pod_waits)),
                (Metric::WaitP95, (pod_waits.len() * 95).div_ceil(100).checked_sub(1).map(|rank| pod_waits[rank])),
                (Metric::PvcWaitMean, mean(&claim_waits)),
            ];
            for (metric, value) in figures {
                value.into_iter().for_each(|value| self.add(team, metric, "", value));
            }
        }
    }

    pub fn assert_equals(&self, run: &Measurements) {
        for (&(team, metric, resource), &expected) in &self.figures {
            let team = team.map(|team| TEAMS[team]);
            let mut figures = run.figures.iter();
            let got =
                figures.find(|(key, _)| (key.team.as_deref(), key.metric, &*key.resource) == (team, metric, resource));
            let (got, slack) = (got.map_or(f64::NAN, |got| got.1), 1e-6 * expected.abs().max(1.0));
            let most = if metric == Metric::WaitP95 { expected * 1.008 } else { expected };
            assert!(
                expected - slack <= got && got <= most + slack,
                "{team:?} {metric:?} {resource}: {got}, not {expected}"
            );
        }
    }
}

/// In ascending order. What was never admitted and is no longer asked for has none.
fn waits<'a>(objects: impl Iterator<Item = &'a Object>) -> Vec<f64> {
    let objects = objects.filter(|it| it.turn.is_some() || it.stage != Stage::Gone);
    let mut waits: Vec<f64> =
        objects.map(|it| (it.served.or(it.waited_until).unwrap_or(END) - it.asked).seconds()).collect();
    waits.sort_by(f64::total_cmp);
    waits
}

fn hourly_cost(state: &State, team: Option<usize>) -> f64 {
    let Case { nodes, classes, .. } = state.case;
    let Some(team) = team else {
        return nodes.iter().map(|node| node.price).sum::<f64>() + classes.iter().sum::<i64>() as f64 * STORAGE_PRICE;
    };
    let cost = |object: &Object| match object.node().map(|node| &nodes[node]) {
        Some(node) => {
            let paid = [CPU, MEMORY, GPU].into_iter().filter(|&i| node.offers[i] > 0);
            let shares: Vec<f64> = paid.map(|i| object.amounts[i] as f64 / node.offers[i] as f64).collect();
            node.price * shares.iter().sum::<f64>() / shares.len() as f64
        }
        None if object.stage == Stage::Bound => object.amounts[STORAGE] as f64 * STORAGE_PRICE,
        None => 0.0,
    };
    state.those(|object| state.workload(object).team == team).map(cost).sum()
}
