//! What a run measures.

mod catalogue;
mod denials;
mod figures;
mod histogram;
mod level;
mod measurements;
mod meter;
mod places;

pub use catalogue::{Metric, Unit};
pub(crate) use denials::Refused;
pub use histogram::Histogram;
pub use measurements::{Column, DenialKey, DenialTally, Event, FigureKey, Gauge, Measurements, Series};

pub use crate::admission::Reason;
pub(crate) use meter::{Asked, Fold, Meter};
