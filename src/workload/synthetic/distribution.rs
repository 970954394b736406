//! Random amounts and durations, drawn by inverting the survival function with the same maths on every platform.

use std::sync::Arc;

use crate::random::Stream;

/// A random number that is not negative, held between two bounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    /// Its form.
    pub law: Law,
    /// Smaller draws are raised to this.
    pub min: f64,
    /// Larger draws are lowered to this.
    pub max: f64,
}

/// The form of a [`Distribution`].
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Law {
    Constant(f64),
    Uniform {
        low: f64,
        high: f64,
    },
    Exponential {
        mean: f64,
    },
    Lognormal {
        median: f64,
        sigma: f64,
    },
    Pareto {
        scale: f64,
        alpha: f64,
    },
    /// Values from the largest down, each with the chance of it or a larger one.
    Choice(Arc<[(f64, f64)]>),
}

impl Law {
    /// One of some values, each with a weight. The weights must add up to more than zero.
    pub fn choice(mut weighted: Vec<(f64, f64)>) -> Self {
        weighted.retain(|&(_, weight)| weight > 0.0);
        weighted.sort_by(|a, b| b.0.total_cmp(&a.0));
        let total: f64 = weighted.iter().map(|&(_, weight)| weight).sum();
        let mut sum = 0.0;
        let accumulate = |(value, weight)| {
            sum += weight;
            (value, sum / total)
        };
        Self::Choice(weighted.into_iter().map(accumulate).collect())
    }
}

impl From<Law> for Distribution {
    fn from(law: Law) -> Self {
        Self { law, min: 0.0, max: f64::INFINITY }
    }
}

impl Distribution {
    /// Whether every draw is the same.
    pub fn is_constant(&self) -> bool {
        matches!(self.law, Law::Constant(_))
    }

    /// A value. A constant takes nothing from the stream, and anything else one number.
    #[inline]
    pub fn draw(&self, stream: &mut Stream) -> f64 {
        self.exceeded_by(if self.is_constant() { 0.5 } else { stream.unit() })
    }

    /// The value that a `share` of the draws exceeds, for a share between 0 and 1.
    #[inline]
    pub fn exceeded_by(&self, share: f64) -> f64 {
        let value = match self.law {
            Law::Constant(value) => value,
            Law::Uniform { low, high } => high - share * (high - low),
            Law::Exponential { mean } => -mean * libm::log(share),
            Law::Lognormal { median, sigma } => median * libm::exp(-sigma * normal_quantile(share)),
            Law::Pareto { scale, alpha } => scale * libm::exp(-libm::log(share) / alpha),
            Law::Choice(ref values) => values[values.partition_point(|&(_, sum)| sum < share).min(values.len() - 1)].0,
        };
        value.max(self.min).min(self.max)
    }

    /// The mean of draws that are cut off at `most`, to within about 1%.
    pub fn mean_up_to(&self, most: f64) -> f64 {
        // Steps that shrink towards the tail, where a heavy one has most of its mean.
        const RATIO: f64 = 0.9;
        let shares = std::iter::successors(Some(1.0), |share| Some(share * RATIO)).take_while(|&share| share > 1e-12);
        shares.map(|share| share * (1.0 - RATIO) * self.exceeded_by(share * (1.0 + RATIO) / 2.0).min(most)).sum()
    }
}

/// The value that a standard normal stays below with probability `p`, to nine digits (Acklam's approximation).
#[inline]
pub(crate) fn normal_quantile(p: f64) -> f64 {
    const TAIL: f64 = 0.02425;
    const MIDDLE_ABOVE: [f64; 6] = [
        -39.69683028665376,
        220.9460984245205,
        -275.9285104469687,
        138.357751867269,
        -30.66479806614716,
        2.506628277459239,
    ];
    const MIDDLE_BELOW: [f64; 6] =
        [-54.47609879822406, 161.5858368580409, -155.6989798598866, 66.80131188771972, -13.28068155288572, 1.0];
    const TAIL_ABOVE: [f64; 6] = [
        -0.007784894002430293,
        -0.3223964580411365,
        -2.400758277161838,
        -2.549732539343734,
        4.374664141464968,
        2.938163982698783,
    ];
    const TAIL_BELOW: [f64; 5] = [0.007784695709041462, 0.3224671290700398, 2.445134137142996, 3.754408661907416, 1.0];
    let polynomial = |terms: &[f64], x: f64| terms[1..].iter().fold(terms[0], |sum, term| sum * x + term);
    let (offset, nearer) = (p - 0.5, p.min(1.0 - p));
    if nearer >= TAIL {
        return offset * polynomial(&MIDDLE_ABOVE, offset * offset) / polynomial(&MIDDLE_BELOW, offset * offset);
    }
    let q = (-2.0 * libm::log(nearer)).sqrt();
    (polynomial(&TAIL_ABOVE, q) / polynomial(&TAIL_BELOW, q)).copysign(offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_normal_quantile_inverts_the_error_function() {
        for p in [1e-18, 1e-9, 0.001, 0.024, 0.025, 0.3, 0.5, 0.95, 0.99, 0.999_999] {
            let back = libm::erfc(-normal_quantile(p) / 2_f64.sqrt()) / 2.0;
            assert!((back / p - 1.0).abs() < 1e-6, "{p} came back as {back}");
        }
    }

    #[test]
    fn draws_have_the_closed_form_mean() {
        let means = [
            (Law::Uniform { low: 2.0, high: 8.0 }.into(), 5.0),
            (Law::Exponential { mean: 3.0 }.into(), 3.0),
            (Law::Lognormal { median: 10.0, sigma: 1.0 }.into(), 10.0 * libm::exp(0.5)),
            (Law::Pareto { scale: 2.0, alpha: 3.0 }.into(), 3.0),
            (Law::choice(vec![(1.0, 3.0), (100.0, 0.0), (2.0, 1.0)]).into(), 1.25),
            (Distribution { law: Law::Exponential { mean: 1.0 }, min: 0.0, max: 1.0 }, 1.0 - libm::exp(-1.0)),
        ];
        let mut stream = Stream::new(1, &["test"]);
        for (distribution, mean) in means {
            let drawn = (0..100_000).map(|_| distribution.draw(&mut stream)).sum::<f64>() / 1e5;
            assert!((drawn / mean - 1.0).abs() < 0.015, "{distribution:?}: {drawn}");
            assert!((distribution.mean_up_to(f64::MAX) / mean - 1.0).abs() < 0.015, "{distribution:?}");
        }
    }
}
