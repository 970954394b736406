//! What a run measures.

mod catalogue;
mod histogram;
mod measurements;

pub use catalogue::{Metric, Unit};
pub use histogram::Histogram;
pub use measurements::{Column, DenialKey, DenialTally, Event, FigureKey, Gauge, Measurements, Reason, Series};
