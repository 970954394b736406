//! One request, in the form that every kind of workload gives to the engine.

use std::sync::Arc;

use crate::manifest::{ClaimTemplate, Object, PodTemplate};
use crate::size::Size;
use crate::{Name, Time};

/// What many arrivals have in common: a Pod, a claim, a Pod with a claim of its own, or another object.
#[derive(Clone, Debug, Default)]
pub struct Blueprint {
    /// The team that asks.
    pub team: Name,
    /// The Pod, before admission gives it defaults.
    pub pod: Option<Arc<PodTemplate>>,
    /// The claim. With a Pod, it is created first, mounted by the Pod, and deleted with it.
    pub claim: Option<Arc<ClaimTemplate>>,
    /// Any other object that a quota can count, instead of the two above.
    pub object: Option<Arc<Object>>,
}

/// How long an object stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    /// So long from its placement, like a batch job.
    Runs(Time),
    /// Up to an instant, placed or not, like a service. [`Time::NEVER`] is to the end of the run.
    Until(Time),
}

/// One request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// When it is first made; not before zero.
    pub time: Time,
    /// The index of its blueprint among the workload's.
    pub blueprint: u32,
    /// Its number within the workload, from which its name can be found.
    pub serial: u32,
    /// The Pod's own amounts.
    pub size: Size,
    /// The claim's own storage in thousandths of a byte; zero leaves the template's.
    pub storage: i64,
    /// How long it stays.
    pub life: Life,
    /// False for the population that a workload has built up before the start, which is not counted as submitted.
    pub counted: bool,
}

/// How a denied request is made again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retry {
    /// The first delay; above zero.
    pub delay: Time,
    /// What each delay is multiplied by for the next; 1 keeps it fixed.
    pub factor: f64,
    /// The longest delay.
    pub max_delay: Time,
    /// How long after first asking it gives up; [`Time::NEVER`] if it does not.
    pub give_up: Time,
}
