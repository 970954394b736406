//! Holds results against an earlier summary.

use std::collections::BTreeMap;

use super::expect::amount_in;
use super::{Drift, Results};
use crate::input::Node;
use crate::manifest::CPU;
use crate::metrics::{FigureKey, Metric};
use crate::{Name, Result};

/// A row of an earlier summary.
#[derive(Clone, Debug)]
pub struct Earlier {
    /// The variant.
    pub variant: Name,
    /// The figure.
    pub key: FigureKey,
    /// Its mean.
    pub mean: f64,
}

/// How far each metric may move from an earlier summary.
#[derive(Clone, Debug)]
pub struct Tolerance {
    share: f64,
    metrics: BTreeMap<Metric, Allowance>,
}

#[derive(Clone, Copy, Debug)]
enum Allowance {
    /// Of the earlier value.
    Share(f64),
    /// In the metric's unit.
    Amount(f64),
}

impl Tolerance {
    const DEFAULT_SHARE: f64 = 0.01;

    /// Reads a percentage, or a map of metrics and `default` to a percentage or an amount. With nothing, it is 1%.
    pub fn read(node: Option<&Node>) -> Result<Self> {
        let mut tolerance = Self { share: Self::DEFAULT_SHARE, metrics: BTreeMap::new() };
        let Some(node) = node else { return Ok(tolerance) };
        if !node.is_map() {
            return Ok(Self { share: share(node)?, ..tolerance });
        }
        for entry in node.children() {
            if entry.key() == "default" {
                tolerance.share = share(entry)?;
                continue;
            }
            let metric = Metric::named(entry.key()).map_err(|error| error.at(entry.place()))?;
            let allowance = if entry.text()?.ends_with('%') || metric.is_amount() {
                Allowance::Share(share(entry)?)
            } else {
                Allowance::Amount(amount_in(metric.unit(CPU), entry)?.abs())
            };
            tolerance.metrics.insert(metric, allowance);
        }
        Ok(tolerance)
    }

    /// Each earlier row against the same row of `results`, the furthest beyond its tolerance first.
    pub fn drifts(&self, earlier: Vec<Earlier>, results: &Results) -> Vec<Drift> {
        let variants: BTreeMap<_, _> = results.variants.iter().map(|variant| (&variant.name, variant)).collect();
        let drift = |Earlier { variant, key, mean: was }| {
            let now = variants.get(&variant).and_then(|it| it.mean(key.team.as_deref(), key.metric, &key.resource));
            let allowed = match self.metrics.get(&key.metric).copied().unwrap_or(Allowance::Share(self.share)) {
                Allowance::Share(share) => share * was.abs(),
                Allowance::Amount(amount) => amount,
            };
            // The summary holds nine digits.
            Drift { variant, key, was, now, allowed: allowed + was.abs() * 1e-8 + 1e-12 }
        };
        let mut drifts: Vec<_> = earlier.into_iter().map(drift).collect();
        let distance = |drift: &Drift| (drift.now.unwrap_or(0.0) - drift.was).abs() / drift.allowed;
        drifts.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        drifts
    }
}

/// A bare `5` is refused, since it could mean 5% or five times.
fn share(node: &Node) -> Result<f64> {
    match (node.text()?.ends_with('%'), node.to::<f64>()) {
        (true, Ok(share @ 0.0..)) | (false, Ok(share @ 0.0..1.0)) => Ok(share),
        _ => Err(node.error(format!("`{node}` is not a tolerance")).remedy("write a percentage, such as 2%")),
    }
}
