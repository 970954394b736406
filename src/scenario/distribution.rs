//! A plain value, or a distribution of values: `{lognormal: {median: 10m, p95: 1h}}`.

use crate::input::Node;
use crate::workload::synthetic::normal_quantile;
use crate::workload::{Distribution, Law};
use crate::{Result, Time};

pub(super) const LAWS: [&str; 6] = ["constant", "uniform", "exponential", "lognormal", "pareto", "choice"];

/// Reads one value of a distribution, in its unit.
type Value<'a> = &'a dyn Fn(&Node) -> Result<f64>;

/// A distribution of durations, in seconds.
pub(super) fn seconds(node: &Node) -> Result<Distribution> {
    read(node, &|value| Ok(value.to::<Time>()?.seconds()))
}

pub(super) fn read(node: &Node, value: Value<'_>) -> Result<Distribution> {
    if !node.is_map() {
        return Ok(Law::Constant(value(node)?).into());
    }
    let mut laws =
        node.fields(&[&LAWS[..], &["min", "max"]].concat())?.children().filter(|it| LAWS.contains(&&**it.key()));
    let (Some(law), None) = (laws.next(), laws.next()) else {
        return Err(node
            .error("this needs exactly one distribution")
            .remedy(format!("use one of: {}", LAWS.join(", "))));
    };
    let bound = |key, unbounded| node.child(key).map_or(Ok(unbounded), value);
    let (law, min, max) = (read_law(law, value)?, bound("min", 0.0)?, bound("max", f64::INFINITY)?);
    match law {
        _ if min > max => Err(node.error("`min` is above `max`").remedy("swap them")),
        Law::Pareto { alpha, .. } if alpha <= 1.0 && max.is_infinite() => Err(node
            .error(format!("a Pareto distribution with an alpha of {alpha} has no mean"))
            .remedy("raise `alpha` above 1, or put a `max` beside `pareto`")),
        law => Ok(Distribution { law, min, max }),
    }
}

fn read_law(node: &Node, value: Value<'_>) -> Result<Law> {
    match node.key().as_str() {
        "constant" => value(node).map(Law::Constant),
        "uniform" => read_uniform(node, value),
        "exponential" => {
            let mean = if node.is_map() { node.fields(&["mean"])?.required("mean")? } else { node };
            Ok(Law::Exponential { mean: positive(mean, value)? })
        }
        "lognormal" => read_lognormal(node, value),
        "pareto" => Ok(Law::Pareto {
            scale: positive(node.fields(&["min", "alpha"])?.required("min")?, value)?,
            alpha: node.required("alpha")?.within(0.01..=1000.0)?,
        }),
        _ => read_choice(node, value),
    }
}

fn positive(node: &Node, value: Value<'_>) -> Result<f64> {
    match value(node)? {
        0.0 => Err(node.error("it cannot be zero").remedy("give a value above zero")),
        value => Ok(value),
    }
}

fn read_uniform(node: &Node, value: Value<'_>) -> Result<Law> {
    let (low, high) = match node.items() {
        [low, high] => (value(low)?, value(high)?),
        _ if node.is_map() => (value(node.fields(&["min", "max"])?.required("min")?)?, value(node.required("max")?)?),
        _ => return Err(node.error("this needs two bounds").remedy("write [LOW, HIGH]")),
    };
    if low > high {
        Err(node.error("the low bound is above the high one").remedy("swap them"))
    } else {
        Ok(Law::Uniform { low, high })
    }
}

fn read_lognormal(node: &Node, value: Value<'_>) -> Result<Law> {
    let get = |key| node.child(key).map(|child| positive(child, value)).transpose();
    let sigma = node.fields(&["median", "p95", "mean", "sigma"])?.get_within("sigma", 0.0..=10.0)?;
    let (median, sigma) = match (get("median")?, get("p95")?, get("mean")?, sigma) {
        (Some(median), None, None, Some(sigma)) => (median, sigma),
        (Some(median), Some(p95), None, None) if p95 >= median => {
            (median, libm::log(p95 / median) / normal_quantile(0.95))
        }
        (Some(median), None, Some(mean), None) if mean >= median => (median, (2.0 * libm::log(mean / median)).sqrt()),
        (None, None, Some(mean), Some(sigma)) => (mean * libm::exp(-sigma * sigma / 2.0), sigma),
        _ => {
            return Err(node.error("these values describe no lognormal distribution").remedy(
                "give `median` with a `p95` or a `mean` at least as large, or `sigma` with `median` or `mean`",
            ));
        }
    };
    Ok(Law::Lognormal { median, sigma })
}

/// A list of equally likely values, or a weight for each value.
fn read_choice(node: &Node, value: Value<'_>) -> Result<Law> {
    let weighted: Result<Vec<(f64, f64)>> = if node.is_map() {
        let of_key = |entry: &Node| value(&entry.with(&entry.key().as_str().into()));
        node.children().map(|entry| Ok((of_key(entry)?, weight(entry)?))).collect()
    } else {
        node.items().iter().map(|item| Ok((value(item)?, 1.0))).collect()
    };
    let weighted = weighted?;
    total_weight(node, weighted.iter().map(|&(_, weight)| weight))?;
    Ok(Law::choice(weighted))
}

pub(super) fn weight(node: &Node) -> Result<f64> {
    node.within(0.0..=1e12)
}

/// The sum of the weights in `node`, which must be above zero.
pub(super) fn total_weight(node: &Node, weights: impl Iterator<Item = f64>) -> Result<f64> {
    match weights.sum() {
        0.0 => Err(node.error("nothing here has any weight").remedy("give at least one a weight above zero")),
        total => Ok(total),
    }
}
