//! A pool's `autoscale`, `failures` and `spot`.

use super::distribution;
use super::pools::MOST_NODES;
use crate::input::Node;
use crate::plan::{Autoscaling, Failures, Spot};
use crate::workload::Law;
use crate::{Result, Time};

/// How long a new node takes to come, unless the scenario says.
pub(super) const USUAL_BOOT: Time = Time::from_seconds(180);

pub(super) fn autoscaling(node: &Node, count: u32) -> Result<Autoscaling> {
    node.fields(&["min", "max", "delay", "utilisation", "idle"])?;
    let min = node.get("min")?.unwrap_or(0);
    let max = node.required("max")?.within(min..=MOST_NODES as u32)?;
    if !(min..=max).contains(&count) {
        return Err(node
            .error(format!("the pool starts with {count} nodes, which is not from {min} to {max}"))
            .remedy("change `count`, `min` or `max`"));
    }
    Ok(Autoscaling {
        min,
        max,
        delay: node.get("delay")?.unwrap_or(USUAL_BOOT),
        utilisation: node.get_within("utilisation", 0.0..=1.0)?.unwrap_or(0.5),
        idle: node.get("idle")?.unwrap_or(Time::MINUTE * 10),
    })
}

pub(super) fn failures(node: &Node) -> Result<Failures> {
    let mttr = node.fields(&["mtbf", "mttr"])?.required("mttr")?;
    let repair = if mttr.is_map() {
        distribution::seconds(mttr)?
    } else {
        Law::Exponential { mean: mttr.to::<Time>()?.seconds() }.into()
    };
    Ok(Failures { mtbf: node.required("mtbf")?.within(Time::MINUTE..=Time::NEVER)?, repair })
}

pub(super) fn spot(node: &Node) -> Result<Spot> {
    node.fields(&["lifetime", "notice", "replace"])?;
    Ok(Spot {
        lifetime: node.required("lifetime")?.within(Time::MINUTE..=Time::NEVER)?,
        notice: node.get("notice")?.unwrap_or(Time::MINUTE * 2),
        replace: node.get("replace")?.unwrap_or(USUAL_BOOT),
    })
}
