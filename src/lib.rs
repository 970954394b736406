//! A discrete-event Kubernetes capacity simulator.

pub mod cli;
mod error;
pub mod input;
pub mod manifest;
pub mod metrics;
pub mod plan;
pub mod quantity;
pub mod random;
pub mod report;
pub mod scenario;
pub mod size;
pub mod starter;
pub mod study;
pub mod time;
pub mod workload;

pub use error::{Error, Place, Result};
pub use quantity::Quantity;
pub use time::Time;

/// The name of anything: short text that is cheap to copy.
pub type Name = smol_str::SmolStr;
