//! Statistics across seeds.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

/// A summary of one value from each seed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    /// The mean.
    pub mean: f64,
    /// The 95% interval of the mean, by Student's t. One seed gives none.
    pub interval: Option<(f64, f64)>,
    /// The least.
    pub min: f64,
    /// The 5th percentile.
    pub p5: f64,
    /// The median.
    pub p50: f64,
    /// The 95th percentile.
    pub p95: f64,
    /// The most.
    pub max: f64,
    /// How many values there are.
    pub seeds: usize,
}

impl Statistics {
    /// Of the values that are not NaN, if there are any.
    pub fn of(values: &[f64]) -> Option<Self> {
        let mut sorted: smallvec::SmallVec<f64, 16> = values.iter().copied().filter(|v| !v.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let (&min, &max) = (sorted.first()?, sorted.last()?);
        let count = sorted.len() as f64;
        // Measured from the least, equal values have exactly that mean and no spread.
        let mean = min + sorted.iter().map(|value| value - min).sum::<f64>() / count;
        let interval = (sorted.len() > 1).then(|| {
            let variance = sorted.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / (count - 1.0);
            let half = student_975(sorted.len() - 1) * (variance / count).sqrt();
            (mean - half, mean + half)
        });
        let [p5, p50, p95] = [0.05, 0.5, 0.95].map(|share| percentile(&sorted, share));
        Some(Self { mean, interval, min, p5, p50, p95, max, seeds: sorted.len() })
    }

    /// One of them.
    pub fn get(&self, statistic: Statistic) -> Option<f64> {
        match statistic {
            Statistic::Mean => Some(self.mean),
            Statistic::CiLow => self.interval.map(|(low, _)| low),
            Statistic::CiHigh => self.interval.map(|(_, high)| high),
            Statistic::Min => Some(self.min),
            Statistic::P5 => Some(self.p5),
            Statistic::P50 => Some(self.p50),
            Statistic::P95 => Some(self.p95),
            Statistic::Max => Some(self.max),
        }
    }
}

/// A statistic that an expectation can bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Statistic {
    Mean,
    CiLow,
    CiHigh,
    Min,
    P5,
    P50,
    P95,
    Max,
}

impl Statistic {
    /// Every statistic.
    pub const ALL: [Self; 8] =
        [Self::Mean, Self::CiLow, Self::CiHigh, Self::Min, Self::P5, Self::P50, Self::P95, Self::Max];

    /// Its name in expectations and results.
    pub fn name(self) -> &'static str {
        ["mean", "ci_low", "ci_high", "min", "p5", "p50", "p95", "max"][self as usize]
    }
}

/// Interpolates between neighbours, as spreadsheets and pandas do.
fn percentile(sorted: &[f64], share: f64) -> f64 {
    let rank = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank as usize], sorted[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}

/// The 97.5% quantile of Student's t, to seven digits or better.
fn student_975(freedom: usize) -> f64 {
    const Z: f64 = 1.959_963_984_540_054;
    const S: f64 = Z * Z;
    // Abramowitz and Stegun 26.7.5.
    const TERMS: [f64; 4] = [
        (S + 1.0) / 4.0,
        ((5.0 * S + 16.0) * S + 3.0) / 96.0,
        (((3.0 * S + 19.0) * S + 17.0) * S - 15.0) / 384.0,
        ((((79.0 * S + 776.0) * S + 1482.0) * S - 1920.0) * S - 945.0) / 92_160.0,
    ];
    static FEW: [std::sync::OnceLock<f64>; 32] = [const { std::sync::OnceLock::new() }; 32];
    match FEW.get(freedom) {
        Some(known) => *known.get_or_init(|| solve_student_975(freedom)),
        None => Z * (1.0 + TERMS.iter().rev().fold(0.0, |sum, term| (sum + term) / freedom as f64)),
    }
}

/// Bisects on the angle in the exact distribution, Abramowitz and Stegun 26.7.3 and 26.7.4.
fn solve_student_975(freedom: usize) -> f64 {
    let within = |angle: f64| {
        let (sin, cos) = libm::sincos(angle);
        let odd = freedom % 2 == 1;
        let (mut sum, mut term) = (0.0, if odd { cos } else { 1.0 });
        for power in (freedom % 2..freedom - 1).step_by(2) {
            sum += term;
            term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
        }
        if odd { 2.0 / PI * (angle + sin * sum) } else { sin * sum }
    };
    let (mut low, mut high) = (0.0, PI / 2.0);
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        *(if within(middle) < 0.95 { &mut low } else { &mut high }) = middle;
    }
    (freedom as f64).sqrt() * libm::tan(high)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_t_quantile_matches_the_tables() {
        let tables = [(1, 12.706_205), (2, 4.302_653), (3, 3.182_446), (10, 2.228_139), (30, 2.042_272)];
        for (freedom, t) in tables.into_iter().chain([(40, 2.021_075), (120, 1.979_930), (10_000_000, 1.959_964)]) {
            assert!((student_975(freedom) - t).abs() < 1e-6, "{freedom}: {}", student_975(freedom));
        }
    }

    #[test]
    fn seeds_without_an_observation_are_left_out() {
        let five = Statistics::of(&[5.0, 1.0, f64::NAN, 3.0, 2.0, 4.0]).unwrap();
        assert_eq!((five.mean, five.p5, five.p50, five.p95, five.seeds), (3.0, 1.2, 3.0, 4.8, 5));
        assert!((five.interval.unwrap().1 - (3.0 + 2.776_445 * 0.5_f64.sqrt())).abs() < 1e-6);
        assert_eq!(Statistics::of(&[0.1; 7]).unwrap().interval, Some((0.1, 0.1)));
        assert_eq!(Statistics::of(&[0.1]).unwrap().interval, None);
        assert_eq!(Statistics::of(&[f64::NAN]), None);
    }
}
