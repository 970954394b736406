//! How demand changes with the time of day, the day of the week, and growth.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::Time;

const STEPS_A_DAY: usize = 96;
const STEP: i64 = Time::DAY.micros() / STEPS_A_DAY as i64;

/// A factor on demand that steps every quarter of an hour. Without growth its mean over a week is 1.
#[derive(Clone, Debug)]
pub struct Cycle {
    /// When the run starts, in microseconds since 1970.
    anchor: i64,
    zone: TimeZone,
    /// The zone's offset in steps, if that never changes.
    offset: Option<i64>,
    /// A factor for each step from midnight, or none.
    daily: Vec<f64>,
    /// A factor for each day from Monday, or none.
    weekly: Vec<f64>,
    /// The logarithm of the growth in a second.
    growth: f64,
}

impl Cycle {
    /// Constant demand, in a run that starts at `anchor` and whose days are those of `zone`.
    pub fn flat(anchor: Timestamp, zone: TimeZone) -> Self {
        let (anchor, offset) = (anchor.as_microsecond(), zone.to_fixed_offset().ok().map(in_steps));
        Self { anchor, zone, offset, daily: Vec::new(), weekly: Vec::new(), growth: 0.0 }
    }

    /// Gives equal parts of the day, from midnight, these weights. One at least is above zero.
    pub fn set_daily(&mut self, weights: &[f64]) {
        self.daily = mean_of_one((0..STEPS_A_DAY).map(|step| weights[step * weights.len() / STEPS_A_DAY]).collect());
    }

    /// Makes each day a sine wave that tops out at `peak` after midnight, at `ratio` times its lowest.
    pub fn set_daily_wave(&mut self, peak: Time, ratio: f64) {
        let weight = |step: usize| {
            let turns = (step as f64 + 0.5) / STEPS_A_DAY as f64 - peak.seconds() / Time::DAY.seconds();
            (ratio + 1.0) + (ratio - 1.0) * libm::cos(turns * std::f64::consts::TAU)
        };
        self.daily = mean_of_one((0..STEPS_A_DAY).map(weight).collect());
    }

    /// Gives the days from Monday these weights. One at least is above zero.
    pub fn set_weekly(&mut self, weights: [f64; 7]) {
        self.weekly = mean_of_one(weights.to_vec());
    }

    /// Compounds by `share` in each `period`. The share is above -1.
    pub fn set_growth(&mut self, share: f64, period: Time) {
        self.growth = libm::log1p(share) / period.seconds();
    }

    /// Whether the factor is always 1.
    pub fn is_flat(&self) -> bool {
        self.daily.is_empty() && self.weekly.is_empty() && self.growth == 0.0
    }

    /// The factor at `time`. Demand that shrinks is taken to have been level before the start.
    #[inline(always)]
    pub fn factor(&self, time: Time) -> f64 {
        let step = self.step_at(time);
        let middle = Time::from_micros(step * STEP + STEP / 2 - self.anchor);
        let local = step + self.offset.unwrap_or_else(|| self.offset_at(middle));
        let mut factor = *self.daily.get(local.rem_euclid(STEPS_A_DAY as i64) as usize).unwrap_or(&1.0);
        if !self.weekly.is_empty() {
            // 1 January 1970 was a Thursday.
            factor *= self.weekly[(local.div_euclid(STEPS_A_DAY as i64) + 3).rem_euclid(7) as usize];
        }
        factor * if time < Time::ZERO { self.grown(middle).min(1.0) } else { self.grown(middle) }
    }

    /// The steps since 1970.
    #[inline]
    fn step_at(&self, time: Time) -> i64 {
        (self.anchor + time.micros()).div_euclid(STEP)
    }

    #[inline(never)]
    fn offset_at(&self, time: Time) -> i64 {
        in_steps(self.zone.to_offset(Time::from_micros(self.anchor + time.micros()).after(Timestamp::UNIX_EPOCH)))
    }

    /// When the factor next changes after `time`; [`Time::NEVER`] if it is flat.
    #[inline]
    pub fn next_step(&self, time: Time) -> Time {
        if self.is_flat() { Time::NEVER } else { Time::from_micros((self.step_at(time) + 1) * STEP - self.anchor) }
    }

    /// What growth alone has multiplied demand by at `time`.
    pub fn grown(&self, time: Time) -> f64 {
        if self.growth == 0.0 { 1.0 } else { libm::exp(self.growth * time.seconds()) }
    }

    /// The mean of [`grown`](Self::grown) from the start to `end`.
    pub(super) fn mean_growth(&self, end: Time) -> f64 {
        let exponent = self.growth * end.seconds();
        if exponent == 0.0 { 1.0 } else { libm::expm1(exponent) / exponent }
    }

    /// The highest factor in a week without growth.
    pub(super) fn peak(&self) -> f64 {
        let highest = |factors: &[f64]| factors.iter().copied().fold(1.0, f64::max);
        highest(&self.daily) * highest(&self.weekly)
    }
}

fn in_steps(offset: Offset) -> i64 {
    Time::from_seconds(offset.seconds().into()).micros() / STEP
}

fn mean_of_one(weights: Vec<f64>) -> Vec<f64> {
    let mean = weights.iter().sum::<f64>() / weights.len() as f64;
    weights.into_iter().map(|weight| weight / mean).collect()
}
