//! Demand: what each team asks for and when, drawn at random or replayed from a recording.

mod arrival;

pub use arrival::{Arrival, Blueprint, Life, Retry};
