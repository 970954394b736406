//! A discrete-event Kubernetes capacity simulator.

mod admission;
mod api;
mod autoscale;
pub mod cli;
mod cluster;
mod controller;
pub mod engine;
mod error;
mod fleet;
pub mod input;
pub mod manifest;
pub mod metrics;
pub mod plan;
pub mod quantity;
pub mod random;
pub mod report;
pub mod scenario;
mod scheduler;
pub mod size;
pub mod starter;
mod storage;
pub mod study;
pub mod time;
pub mod workload;
mod world;

pub use error::{Error, Place, Result};
pub use quantity::Quantity;
pub use time::Time;

/// The name of anything: short text that is cheap to copy.
pub type Name = smol_str::SmolStr;
