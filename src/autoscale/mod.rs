//! What changes a cluster in answer to demand: the node autoscaler, and quota policies.

mod nodes;
mod policies;
mod rules;
mod scale_down;
mod scale_up;

pub(crate) use nodes::NodeAutoscaler;
pub(crate) use policies::Policies;
pub(crate) use rules::{Elastic, Proportional, Provisioning};
