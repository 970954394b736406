//! The answers of `check` and `size`.

use super::Statistic;
use crate::metrics::{FigureKey, Unit};
use crate::{Name, Quantity};

/// An expectation, held against one figure of one variant.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The variant.
    pub variant: Name,
    /// The figure.
    pub key: FigureKey,
    /// Which of its statistics is bounded.
    pub statistic: Statistic,
    /// The least allowed, in the figure's unit.
    pub min: Option<f64>,
    /// The most allowed.
    pub max: Option<f64>,
    /// `None` if there were no observations.
    pub got: Option<f64>,
    /// How many seeds had an observation.
    pub seeds: usize,
    /// How many of them were outside the bounds, each taken alone.
    pub seeds_outside: usize,
}

impl Verdict {
    /// Whether the expectation holds.
    pub fn holds(&self) -> bool {
        self.got.is_some_and(|got| self.allows(got))
    }

    pub(super) fn allows(&self, value: f64) -> bool {
        // A mean that is exactly on its bound must not fail by the rounding of its sum.
        let slack = value.abs() * 1e-12;
        self.min.is_none_or(|min| value + slack >= min) && self.max.is_none_or(|max| value - slack <= max)
    }
}

/// A row of an earlier summary, against the same row now.
#[derive(Clone, Debug)]
pub struct Drift {
    /// The variant.
    pub variant: Name,
    /// The figure.
    pub key: FigureKey,
    /// Its mean then.
    pub was: f64,
    /// Its mean now; `None` if the row has gone.
    pub now: Option<f64>,
    /// How far it may move, in its unit.
    pub allowed: f64,
}

impl Drift {
    /// Whether the row is still there, and within its tolerance.
    pub fn holds(&self) -> bool {
        self.now.is_some_and(|now| (now - self.was).abs() <= self.allowed)
    }
}

/// The outcome of a search for the least values that meet the expectations.
#[derive(Clone, Debug)]
pub struct Sizing {
    /// Whether any values in range do. If not, the recommendations are where the search stopped.
    pub found: bool,
    /// One for each path.
    pub recommendations: Vec<Recommendation>,
    /// How many sets of values were simulated.
    pub evaluations: usize,
    /// What the search does and does not guarantee.
    pub guarantee: String,
    /// The resized ResourceQuotas, as YAML; empty if no quota was varied.
    pub quotas: String,
}

/// The value that a path should have.
#[derive(Clone, Debug)]
pub struct Recommendation {
    /// Such as `teams.web.quota.requests.cpu`.
    pub path: String,
    /// The least value that will do.
    pub value: Quantity,
    /// What the scenario has now.
    pub current: Option<Quantity>,
    /// The bottom and the top of the range that was searched.
    pub range: (Quantity, Quantity),
    /// The distance between the values that could be chosen.
    pub step: Quantity,
    /// What the values are counted in.
    pub unit: Unit,
    /// Whether fresh seeds made it go above what the search had found.
    pub raised: bool,
}
