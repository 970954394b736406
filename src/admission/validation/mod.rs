//! The API server's validation, as far as it bears on capacity. A failure is a 422.

mod claim;
mod names;
mod pod;
mod policy;

pub(crate) use claim::{claim, claim_update};
pub(crate) use names::object_name;
pub(crate) use pod::{pod, pod_resize, pod_update};
pub(crate) use policy::{limit_range, quota};
