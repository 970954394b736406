//! The figures that only some runs have, each folded from its observations.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Meter, Metric};
use crate::Name;
use crate::cluster::{Cluster, TeamId, WorkloadId};

/// How a figure takes in an observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fold {
    Sum,
    Mean,
    Min,
    Max,
}

/// So many observations, folded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Figure {
    fold: Fold,
    value: f64,
    count: u64,
}

impl Figure {
    pub fn value(self) -> f64 {
        if self.fold == Fold::Mean { self.value / self.count as f64 } else { self.value }
    }

    fn add_to<K: Eq + Hash>(self, figures: &mut IndexMap<K, Self, FxBuildHasher>, key: K) {
        let merge = |known: &mut Self| {
            known.count += self.count;
            known.value = match self.fold {
                Fold::Sum | Fold::Mean => known.value + self.value,
                Fold::Min => known.value.min(self.value),
                Fold::Max => known.value.max(self.value),
            };
        };
        figures.entry(key).and_modify(merge).or_insert(self);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Observed {
    /// By whose figure it is, which, and about what.
    pub figures: IndexMap<(Option<TeamId>, Metric, Name), Figure, FxBuildHasher>,
    /// Those of controllers, which have many observations, and get their names at the end.
    of_workloads: IndexMap<(TeamId, WorkloadId, Metric), Figure, FxBuildHasher>,
}

impl Observed {
    /// Makes each workload's figures count as its own, its team's and the cluster's.
    pub fn name_workloads(&mut self, cluster: &Cluster) {
        for ((team, workload, metric), figure) in std::mem::take(&mut self.of_workloads) {
            self.add(Some(team), metric, &cluster.workloads[workload], figure);
            self.add(Some(team), metric, &Name::default(), figure);
        }
    }

    fn add(&mut self, team: Option<TeamId>, metric: Metric, subject: &Name, figure: Figure) {
        figure.add_to(&mut self.figures, (team, metric, subject.clone()));
        if team.is_some() && subject.is_empty() {
            figure.add_to(&mut self.figures, (None, metric, Name::default()));
        }
    }
}

impl Meter {
    /// Takes in an observation of a figure, in its metric's unit, unless the run is warming up.
    /// A team's observation about no subject is also the cluster's.
    pub fn observe(&mut self, team: Option<TeamId>, metric: Metric, subject: &Name, fold: Fold, value: f64) {
        if self.is_measuring() || metric.is_runway() {
            self.observed.add(team, metric, subject, Figure { fold, value, count: 1 });
        }
    }

    /// The same for an observation about a workload, which is also one about its team and the cluster.
    pub fn observe_workload(&mut self, team: TeamId, workload: WorkloadId, metric: Metric, fold: Fold, value: f64) {
        if self.is_measuring() {
            Figure { fold, value, count: 1 }.add_to(&mut self.observed.of_workloads, (team, workload, metric));
        }
    }

    /// Adds to a team's count or hours, and to the cluster's.
    pub fn add(&mut self, team: TeamId, metric: Metric, amount: f64) {
        self.observe(Some(team), metric, &Name::default(), Fold::Sum, amount);
    }

    /// Notes that something has run out, if it had not before.
    pub fn run_out(&mut self, team: Option<TeamId>, metric: Metric, subject: &Name) {
        self.observe(team, metric, subject, Fold::Min, self.now / 1e6);
    }
}
