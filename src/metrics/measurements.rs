//! What one seed of one variant yields.

use serde::{Deserialize, Serialize};

use super::{Histogram, Metric, Reason};
use crate::{Name, Time};

/// Everything measured in one run.
#[derive(Clone, Debug, Default)]
pub struct Measurements {
    /// Each figure in the unit of its metric. One with no observations, such as a wait with no Pods, is absent.
    pub figures: Vec<(FigureKey, f64)>,
    /// The cluster's time series, then each team's.
    pub series: Vec<Series>,
    /// The refusals after the warm-up.
    pub denials: Vec<(DenialKey, DenialTally)>,
    /// The waits of all Pods.
    pub waits: Histogram,
    /// What the run met that its reader should know.
    pub notes: Vec<String>,
}

/// What a figure is about. Keys sort as results list them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FigureKey {
    /// `None` is the whole cluster.
    pub team: Option<Name>,
    /// What was measured.
    pub metric: Metric,
    /// Empty where it does not apply.
    pub resource: Name,
}

/// The course of the cluster or a team, warm-up included.
#[derive(Clone, Debug)]
pub struct Series {
    /// `None` is the whole cluster.
    pub team: Option<Name>,
    /// A value for each interval of the clock. A column that would be all zeros may be absent.
    pub columns: Vec<(Column, Vec<f64>)>,
}

/// One line of a time series.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Column {
    /// Empty for the first four gauges.
    pub resource: Name,
    /// What is shown.
    pub gauge: Gauge,
}

/// What a time series says about an interval. Amounts are in the unit of their resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Gauge {
    /// Objects first asked for.
    Submitted,
    /// Objects refused for the first time.
    Denied,
    /// The mean number of Pods admitted and waiting.
    PendingMean,
    /// The most Pods admitted and waiting.
    PendingPeak,
    /// The mean of what admitted, unfinished objects request.
    RequestedMean,
    /// The peak of it.
    RequestedPeak,
    /// A team's tightest quota or the cluster's allocatable at the end of the interval; NaN while there is none.
    Limit,
}

/// A kind of refusal. One that exceeds several keys of a quota is counted under each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DenialKey {
    /// Who was refused.
    pub team: Name,
    /// A workload of the scenario, or an owner such as `Deployment/api`.
    pub workload: Name,
    /// Why.
    pub reason: Reason,
    /// The quota that refused, if one did.
    pub quota: Name,
    /// The quota's key, if one was exceeded.
    pub key: Name,
}

/// How often a kind of refusal happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DenialTally {
    /// Distinct objects that it was the first refusal of.
    pub objects: u64,
    /// Every refusal, retries included.
    pub attempts: u64,
    /// The most that the key lacked for one request, in its unit; zero if there is no key.
    pub short_by: f64,
    /// When it first happened.
    pub first: Time,
    /// What Kubernetes would have said then.
    pub message: String,
}

/// Something that happened to one object.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// When.
    pub time: Time,
    /// `denied`, `dropped`, `admitted`, `waiting`, `scheduled`, `bound`, `preempted`, `ended` and so on.
    pub what: &'static str,
    /// `Pod`, `PersistentVolumeClaim`, `Node` or another kind.
    pub kind: Name,
    /// The team; empty for a node.
    pub team: Name,
    /// A workload of the scenario, or an owner such as `Deployment/api`.
    pub workload: Name,
    /// The object's name.
    pub name: Name,
    /// The node that it is on or has preempted on, if any.
    pub node: Name,
    /// Kubernetes' message for a refusal or a wait.
    pub message: String,
}
