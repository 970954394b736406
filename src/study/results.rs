//! What a study found: all that the result files, the charts and the page are written from.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Drift, Sizing, Statistics, Verdict};
use crate::metrics::{Column, DenialKey, FigureKey, Gauge, Histogram, Metric, Unit};
use crate::plan::{Clock, WHOLE_CLUSTER};
use crate::{Name, Time};

/// The outcome of a study. It holds nothing that depends on the machine, the threads or the shards.
#[derive(Clone, Debug)]
pub struct Results {
    /// The scenario's name.
    pub name: Name,
    /// The files that were read.
    pub inputs: Vec<Input>,
    /// The `PATH=VALUE` overrides that apply to every variant.
    pub overrides: Vec<String>,
    /// The seeds that every variant ran on.
    pub seeds: Seeds,
    /// The baseline, then the scenario's variants, then the points of the sweep.
    pub variants: Vec<Variant>,
    /// The axes of the sweep, if there is one.
    pub sweep: Vec<Axis>,
    /// Each expectation, for each variant and team that it covers.
    pub verdicts: Vec<Verdict>,
    /// Each row of an earlier summary against this one, if `check` was given one.
    pub drifts: Vec<Drift>,
    /// What `size` recommends. The baseline is then the scenario with those values.
    pub sizing: Option<Sizing>,
    /// What the reader should know: what was not simulated, and what the statistics cannot say.
    pub notes: Vec<String>,
}

impl Results {
    /// The variant that changes nothing.
    pub fn baseline(&self) -> &Variant {
        &self.variants[0]
    }

    /// Whether every expectation holds, and no row of an earlier summary has moved.
    pub fn all_holds(&self) -> bool {
        self.verdicts.iter().all(Verdict::holds) && self.drifts.iter().all(Drift::holds)
    }
}

/// A file that the scenario read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// Its path from the scenario's folder, or else its name.
    pub file: String,
    /// Its size.
    pub bytes: u64,
}

/// Consecutive seeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seeds {
    /// The first.
    pub first: u64,
    /// How many there are.
    pub count: usize,
}

/// `seed 7`, or `seeds 1 to 100`.
impl fmt::Display for Seeds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            0 | 1 => write!(f, "seed {}", self.first),
            count => write!(f, "seeds {} to {}", self.first, self.first + count as u64 - 1),
        }
    }
}

/// A path and the values that a sweep gives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis {
    /// Such as `nodes.general.count`.
    pub path: String,
    /// As they were written.
    pub values: Vec<String>,
}

/// One variant, across all seeds.
#[derive(Clone, Debug)]
pub struct Variant {
    /// Its name.
    pub name: Name,
    /// Its `PATH=VALUE` overrides.
    pub changes: Vec<String>,
    /// The index of its value on each axis; empty unless it is a point of the sweep.
    pub point: Vec<usize>,
    /// Its calendar.
    pub clock: Clock,
    /// The rows of the summary, in the order of their keys: the cluster's first.
    pub figures: Vec<Figure>,
    /// The cluster's time series, then each team's in the order of their names.
    pub series: Vec<Course>,
    /// The kinds of refusal, in the order of their keys.
    pub denials: Vec<Denial>,
    /// The waits of all Pods in all seeds.
    pub waits: Histogram,
    /// What ran out in any seed, soonest first.
    pub runway: Vec<Runway>,
    /// Each figure against the baseline's, in the order of their keys; empty for the baseline.
    pub comparisons: Vec<Comparison>,
}

impl Variant {
    /// One figure of a team, or of the cluster.
    pub fn figure(&self, team: Option<&str>, metric: Metric, resource: &str) -> Option<&Figure> {
        self.figures_of(team, metric).iter().find(|figure| figure.key.resource == resource)
    }

    /// The mean of a figure across seeds.
    pub fn mean(&self, team: Option<&str>, metric: Metric, resource: &str) -> Option<f64> {
        self.figure(team, metric, resource).map(|figure| figure.statistics.mean)
    }

    /// A metric's figure for each resource.
    pub fn figures_of(&self, team: Option<&str>, metric: Metric) -> &[Figure] {
        let order = |figure: &Figure| (figure.key.team.as_deref(), figure.key.metric).cmp(&(team, metric));
        let rest = &self.figures[self.figures.partition_point(|figure| order(figure).is_lt())..];
        &rest[..rest.iter().take_while(|figure| order(figure).is_eq()).count()]
    }

    /// All the figures of a team, or of the cluster.
    pub fn figures_of_team(&self, team: Option<&str>) -> &[Figure] {
        let rest = &self.figures[self.figures.partition_point(|figure| figure.key.team.as_deref() < team)..];
        &rest[..rest.partition_point(|figure| figure.key.team.as_deref() == team)]
    }

    /// The teams, in the order of their names.
    pub fn teams(&self) -> impl Iterator<Item = &Name> {
        self.figures.chunk_by(|a, b| a.key.team == b.key.team).filter_map(|figures| figures[0].key.team.as_ref())
    }

    /// The time series of a team, or of the cluster.
    pub fn course(&self, team: Option<&str>) -> Option<&Course> {
        self.series.binary_search_by(|course| course.team.as_deref().cmp(&team)).ok().map(|at| &self.series[at])
    }
}

/// A row of the summary.
#[derive(Clone, Debug)]
pub struct Figure {
    /// What it is about.
    pub key: FigureKey,
    /// Its value in each seed; NaN where there was no observation.
    pub values: Vec<f64>,
    /// Across the seeds that had one.
    pub statistics: Statistics,
}

impl FigureKey {
    /// What the figure is counted in.
    pub fn unit(&self) -> Unit {
        self.metric.unit(&self.resource)
    }

    /// The team, or [`WHOLE_CLUSTER`].
    pub fn team_name(&self) -> &str {
        self.team.as_deref().unwrap_or(WHOLE_CLUSTER)
    }
}

/// The time series of the cluster or a team, across seeds.
#[derive(Clone, Debug)]
pub struct Course {
    /// `None` is the whole cluster.
    pub team: Option<Name>,
    /// In the order of their columns. One that is absent is all zeros, or for a limit, none.
    pub columns: Vec<(Column, Band)>,
}

impl Course {
    /// One line.
    pub fn band(&self, gauge: Gauge, resource: &str) -> Option<&Band> {
        let mut columns = self.columns.iter();
        columns.find(|(column, _)| column.gauge == gauge && column.resource == resource).map(|(_, band)| band)
    }
}

/// A value for each interval, with its range across seeds. A limit is NaN while any seed has none.
#[derive(Clone, Debug)]
pub struct Band {
    /// The mean across seeds.
    pub mean: Vec<f64>,
    /// The least and the most of any seed; `None` if there is one seed.
    pub range: Option<(Vec<f64>, Vec<f64>)>,
}

/// A kind of refusal, across seeds.
#[derive(Clone, Debug)]
pub struct Denial {
    /// Who was refused, and by what.
    pub key: DenialKey,
    /// Distinct objects that it was the first refusal of, as a mean across all seeds.
    pub objects: f64,
    /// Every refusal, as a mean across all seeds.
    pub attempts: f64,
    /// The seeds in which it happened.
    pub seeds: usize,
    /// The most that the key lacked for one request in any seed, in its unit.
    pub short_by: f64,
    /// The first seed in which it happened.
    pub first_seed: u64,
    /// When it first happened in that seed.
    pub first: Time,
    /// What Kubernetes would have said then.
    pub message: String,
}

/// When a quota key, a pool or a storage class first runs out.
#[derive(Clone, Debug)]
pub struct Runway {
    /// What runs out.
    pub key: FigureKey,
    /// The 10th, 50th and 90th percentile across all seeds; `None` is not within the run.
    pub percentiles: [Option<Time>; 3],
    /// The share of seeds in which it never does.
    pub never: f64,
}

/// A figure of a variant against the baseline's, seed by seed.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// What it is about.
    pub key: FigureKey,
    /// The baseline's mean, over the seeds in which both had an observation.
    pub baseline: f64,
    /// The variant's mean over the same seeds.
    pub value: f64,
    /// Of the variant's value less the baseline's: the interval is paired.
    pub change: Statistics,
}

impl Comparison {
    /// Whether the interval holds zero; `None` if there is no interval.
    pub fn is_within_noise(&self) -> Option<bool> {
        self.change.interval.map(|(low, high)| low <= 0.0 && 0.0 <= high)
    }
}
