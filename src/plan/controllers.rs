//! What a scenario says of controllers that their manifests cannot.

use std::fmt;
use std::sync::Arc;

use crate::workload::{Cycle, Distribution};
use crate::{Error, Name, Place, Result, Time};

/// How the Pods of some controllers behave. What is `None` is left to other entries, or else to the default.
#[derive(Clone, Debug)]
pub struct Behaviour {
    /// Where it was written.
    pub place: Place,
    /// Which controllers it is about.
    pub target: Target,
    /// The time from a Pod's placement to its readiness.
    pub startup: Option<Time>,
    /// The time that a Pod takes to stop, if less than its grace period.
    pub shutdown: Option<Time>,
    /// How many seconds each Pod of a Job runs.
    pub run_time: Option<Distribution>,
    /// The share of a Job's Pods that fail.
    pub failure_rate: Option<f64>,
    /// The demand that a HorizontalPodAutoscaler scales it for.
    pub load: Option<Arc<Load>>,
}

impl Behaviour {
    pub(super) fn is_random(&self) -> bool {
        self.run_time.as_ref().is_some_and(|run_time| !run_time.is_constant())
            || self.failure_rate.is_some_and(|rate| rate > 0.0 && rate < 1.0)
            || self.load.as_ref().is_some_and(|load| load.noise > 0.0)
    }
}

/// The demand on all the Pods of a workload together.
#[derive(Clone, Debug)]
pub struct Load {
    /// What it is measured in: `cpu` in cores, `memory` in bytes, `replicas`, or the `value` of any other metric.
    pub measure: Name,
    /// Its course.
    pub curve: Curve,
    /// The standard deviation of the logarithm of a random factor on it.
    pub noise: f64,
    /// How long each draw of that factor lasts.
    pub step: Time,
}

/// An amount over time.
#[derive(Clone, Debug)]
pub enum Curve {
    /// A mean, and the cycle and growth about it.
    Cycle(f64, Cycle),
    /// Amounts, each from its time on; not empty, and in order. The first also holds before its time.
    Series(Vec<(Time, f64)>),
}

impl Curve {
    /// The amount at `time`, and until when it stays so.
    #[inline(always)]
    pub(crate) fn at(&self, time: Time) -> (f64, Time) {
        match self {
            Self::Cycle(mean, cycle) => (mean * cycle.factor(time), cycle.next_step(time)),
            Self::Series(points) => {
                let next = points.partition_point(|&(from, _)| from <= time);
                (
                    points.get(next.saturating_sub(1)).map_or(0.0, |point| point.1),
                    points.get(next).map_or(Time::NEVER, |point| point.0),
                )
            }
        }
    }
}

/// Some objects by team, kind and name, with `*` for any text.
#[derive(Clone, Debug)]
pub struct Target {
    written: Name,
    /// A pattern for each part, unless it is plain text.
    parts: [(Name, Option<glob::Pattern>); 3],
}

impl Target {
    /// Reads `team/Kind/name`, `team/name` or `name`.
    pub fn parse(text: &str) -> Result<Self> {
        let malformed =
            || Error::new(format!("`{text}` names no objects")).remedy("write team/Kind/name, with * for any text");
        let [team, kind, name] = match text.split('/').collect::<Vec<_>>()[..] {
            [name] => ["*", "*", name],
            [team, name] => [team, "*", name],
            [team, kind, name] => [team, kind, name],
            _ => return Err(malformed()),
        };
        let part = |part: &str| {
            Ok((
                part.into(),
                part.contains('*').then(|| glob::Pattern::new(part)).transpose().map_err(|_| malformed())?,
            ))
        };
        Ok(Self { written: text.into(), parts: [part(team)?, part(kind)?, part(name)?] })
    }

    /// Whether it is about this team alone.
    pub(crate) fn is_within(&self, team: &str) -> bool {
        self.parts[0].0 == team
    }

    /// Whether it takes in this object.
    pub fn covers(&self, team: &str, kind: &str, name: &str) -> bool {
        let matches = |((plain, pattern), text): (&(Name, Option<glob::Pattern>), &str)| match pattern {
            Some(pattern) => plain == "*" || pattern.matches(text),
            None => plain.eq_ignore_ascii_case(text),
        };
        self.parts.iter().zip([team, kind, name]).rev().all(matches)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
