//! The rate of a team's arrivals, with the cycles and batches that they clearly have.

use serde_json::{Value, json};

use crate::Time;
use crate::plan::Clock;
use crate::starter::yaml::rounded;
use crate::workload::Arrival;

const HOURS_A_WEEK: usize = 168;

/// A cycle to look for.
struct Period {
    key: &'static str,
    parts: usize,
    hours_in_part: usize,
    /// The chi-squared over so many parts that chance exceeds once in a thousand times.
    chance: f64,
}

const PERIODS: [Period; 2] = [
    Period { key: "daily", parts: 24, hours_in_part: 1, chance: 49.7 },
    Period { key: "weekly", parts: 7, hours_in_part: 24, chance: 22.5 },
];

/// When arrivals came. Those of one instant are one batch.
#[derive(Debug)]
pub(super) struct Rhythm {
    arrivals: u64,
    last: Time,
    /// Batches in each hour from Monday's midnight, UTC.
    batches: [f64; HOURS_A_WEEK],
}

impl Default for Rhythm {
    fn default() -> Self {
        Self { arrivals: 0, last: Time::ZERO, batches: [0.0; HOURS_A_WEEK] }
    }
}

impl Rhythm {
    pub(super) fn add(&mut self, arrival: &Arrival, clock: &Clock) {
        self.arrivals += 1;
        if std::mem::replace(&mut self.last, arrival.time) != arrival.time {
            self.batches[hour_of_week(arrival.time, clock)] += 1.0;
        }
    }

    /// A workload's `arrivals`, if there were any.
    pub(super) fn fitted(&self, clock: &Clock) -> Option<Value> {
        let batches = Some(self.batches.iter().sum::<f64>()).filter(|&batches| batches > 0.0)?;
        let (mut keys, batch) = (json!({}), (self.arrivals as f64 / batches).floor());
        let mut hours = [0.0; HOURS_A_WEEK];
        let whole_hours = clock.duration.micros() / Time::HOUR.micros();
        (0..whole_hours).for_each(|hour| hours[hour_of_week(Time::HOUR * hour, clock)] += 1.0);
        // How busy the recorded hours are beside a whole week, which the rate is the mean of.
        let mut busyness = 1.0;
        for period in &PERIODS {
            if let Some(weights) = period.weights(&self.batches, &hours) {
                busyness /= weights.iter().sum::<f64>() / period.parts as f64;
                keys[period.key] = weights.iter().map(|weight| (weight * 100.0).round() / 100.0).collect();
            }
        }
        let a_day = self.arrivals as f64 / batch / busyness * Time::DAY.seconds() / clock.duration.seconds();
        keys["rate"] =
            if a_day < 240.0 { format!("{}/d", rounded(a_day)) } else { format!("{}/h", rounded(a_day / 24.0)) }.into();
        if batch > 1.0 {
            keys["batch"] = (batch as u64).into();
        }
        Some(keys)
    }
}

impl Period {
    /// Each part's rate over the mean rate, from the batches and the recorded hours in each hour of the week.
    /// There is none unless each part was recorded twice, could have had five batches, and they differ beyond chance.
    fn weights(&self, batches: &[f64], hours: &[f64]) -> Option<Vec<f64>> {
        let by_part = |values: &[f64]| {
            let mut sums = vec![0.0; self.parts];
            values.iter().enumerate().for_each(|(hour, value)| sums[hour / self.hours_in_part % self.parts] += value);
            sums
        };
        let (seen, hours, rate) =
            (by_part(batches), by_part(hours), batches.iter().sum::<f64>() / hours.iter().sum::<f64>());
        let is_enough = hours.iter().all(|&hours| hours >= 2.0 * self.hours_in_part as f64 && hours * rate >= 5.0);
        let weights: Vec<f64> = seen.iter().zip(&hours).map(|(seen, hours)| seen / (hours * rate)).collect();
        let chi_squared: f64 =
            weights.iter().zip(&hours).map(|(weight, hours)| hours * rate * (weight - 1.0).powi(2)).sum();
        (is_enough && chi_squared > self.chance).then_some(weights)
    }
}

fn hour_of_week(time: Time, clock: &Clock) -> usize {
    // 1 January 1970 was a Thursday.
    let hour = (clock.anchor().as_microsecond() + time.micros()).div_euclid(Time::HOUR.micros()) + 3 * 24;
    hour.rem_euclid(HOURS_A_WEEK as i64) as usize
}
