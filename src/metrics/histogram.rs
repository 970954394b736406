//! The distribution of waits, in memory that does not grow with their number.

use serde::{Deserialize, Serialize};

use crate::Time;

/// Each doubling of a wait is split into 2^7 buckets, so that a bucket is at most 0.8% wide.
const PRECISION: u32 = 7;

/// Spans of time, counted in buckets. Merging gives the same result in any order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C)]
pub struct Histogram {
    /// Most waits are none, so this is first, beside whatever else its holder changes often.
    zeros: u64,
    total_micros: i128,
    /// The number of the first bucket in `buckets`.
    first: usize,
    /// The count and the longest span of each bucket.
    buckets: Vec<(u64, Time)>,
}

impl Histogram {
    /// Counts one span.
    #[inline]
    pub fn record(&mut self, span: Time) {
        if span == Time::ZERO {
            self.zeros += 1;
        } else {
            self.total_micros += i128::from(span.micros());
            self.add(1, span);
        }
    }

    /// Adds the spans of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.zeros += other.zeros;
        self.total_micros += other.total_micros;
        other.buckets().filter(|&(span, _)| span > Time::ZERO).for_each(|(span, count)| self.add(count, span));
    }

    /// The longest span and the count of each bucket that holds any, shortest first.
    pub fn buckets(&self) -> impl Iterator<Item = (Time, u64)> {
        let rest = self.buckets.iter().map(|&(count, longest)| (longest, count));
        std::iter::once((Time::ZERO, self.zeros)).chain(rest).filter(|&(_, count)| count > 0)
    }

    /// How many spans there are.
    pub fn count(&self) -> u64 {
        self.buckets().map(|(_, count)| count).sum()
    }

    /// Their exact mean in seconds, if there are any.
    pub fn mean(&self) -> Option<f64> {
        let count = self.count();
        (count > 0).then(|| self.total_micros as f64 / 1e6 / count as f64)
    }

    /// The span that `percent` of them stay within.
    pub fn percentile(&self, percent: u64) -> Option<Time> {
        let mut left = (self.count() * percent).div_ceil(100);
        self.buckets().find_map(|(longest, count)| {
            left = left.saturating_sub(count);
            (left == 0).then_some(longest)
        })
    }

    fn add(&mut self, count: u64, span: Time) {
        let number = ((span.micros() as f64).to_bits() >> (f64::MANTISSA_DIGITS - 1 - PRECISION)) as usize;
        if self.buckets.is_empty() {
            self.first = number;
        } else if number < self.first {
            self.buckets.splice(..0, std::iter::repeat_n((0, Time::ZERO), self.first - number));
            self.first = number;
        }
        if number - self.first >= self.buckets.len() {
            self.buckets.resize(number - self.first + 1, (0, Time::ZERO));
        }
        let bucket = &mut self.buckets[number - self.first];
        *bucket = (bucket.0 + count, bucket.1.max(span));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_at_most_a_bucket_too_high() {
        let (mut odd, mut even) = (Histogram::default(), Histogram::default());
        for seconds in (0..=1000).rev() {
            if seconds % 2 == 1 { &mut odd } else { &mut even }.record(Time::from_seconds(seconds));
        }
        odd.merge(&even);
        assert_eq!(odd.mean(), Some(500.0));
        assert!((950.0..=950.0 * 1.008).contains(&odd.percentile(95).unwrap().seconds()));
        assert_eq!(Histogram::default().percentile(95), None);
    }
}
