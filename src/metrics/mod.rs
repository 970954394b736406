//! What a run measures.

mod catalogue;
mod denials;
mod figures;
mod histogram;
mod level;
mod levels;
mod measurements;
mod meter;
mod observed;
mod places;

pub use catalogue::{Metric, Unit};
pub(crate) use denials::Refused;
pub use histogram::Histogram;
pub use measurements::{Column, DenialKey, DenialTally, Event, FigureKey, Gauge, Measurements, Series};

pub use crate::admission::Reason;
pub(crate) use meter::{Asked, Meter};
pub(crate) use observed::Fold;
pub(crate) use places::stranded;
