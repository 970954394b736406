//! Demand: what each team asks for and when, drawn at random or replayed from a recording.

mod arrival;
mod trace;

pub use arrival::{Arrival, Blueprint, Life, Retry};
pub use trace::{Replay, Replayed, Trace, TraceOptions, WhatIf};
