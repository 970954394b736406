//! How a pool's nodes come and go by themselves.

use crate::Time;
use crate::workload::Distribution;

/// The settings of the node autoscaler for one pool.
#[derive(Clone, Copy, Debug)]
pub struct Autoscaling {
    /// The fewest nodes.
    pub min: u32,
    /// The most nodes.
    pub max: u32,
    /// The time from asking for a node until it takes Pods.
    pub delay: Time,
    /// The share of its cpu and memory, or of its devices, below which a node may be removed.
    pub utilisation: f64,
    /// How long it must have been below that.
    pub idle: Time,
}

/// Nodes that fail and are repaired, each by itself.
#[derive(Clone, Debug)]
pub struct Failures {
    /// The mean time from a node's repair to its next failure.
    pub mtbf: Time,
    /// How many seconds a repair takes.
    pub repair: Distribution,
}

/// Nodes that their provider takes back.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    /// The mean time until a node is reclaimed.
    pub lifetime: Time,
    /// How long before that it is drained.
    pub notice: Time,
    /// How long after that its successor comes, in a pool that is not autoscaled.
    pub replace: Time,
}
