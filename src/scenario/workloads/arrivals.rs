//! A workload's `arrivals`, and the `bursts` that workloads share.

use std::collections::BTreeMap;

use smol_str::format_smolstr;

use crate::input::Node;
use crate::plan::Clock;
use crate::scenario::clock::{LONGEST_RUN, moment};
use crate::scenario::cycle;
use crate::scenario::import::Draft;
use crate::time::Rate;
use crate::workload::synthetic::{Burst, Pace, Timing};
use crate::{Error, Name, Result, Time};

const KEYS: [&str; 7] = ["rate", "every", "at", "batch", "bursts", "start", "end"];
const MOST_IN_BATCH: u32 = 1_000_000;
const MOST_SPELLS: f64 = 1e6;
const MOST_FACTOR: f64 = 1e6;

/// When the workload's batches arrive, and how large they are.
pub(super) fn read(workload: &Node, shared: &BTreeMap<Name, Burst>, clock: &Clock) -> Result<(Timing, u32)> {
    let node = workload.required("arrivals")?.fields(&[&KEYS[..], &cycle::KEYS].concat())?;
    let get_moment = |key| node.child(key).map(|moment_node| moment(moment_node, clock)).transpose();
    let start = get_moment("start")?.or((workload.get("start_empty")? == Some(true)).then_some(Time::ZERO));
    let pace = read_pace(node, start.unwrap_or_default(), clock)?;
    let mut varying = cycle::KEYS.iter().chain(&["bursts"]).filter_map(|key| node.child(key));
    if let (Some(key), None) = (varying.next(), node.child("rate")) {
        return Err(key.error("only a `rate` can vary over time").remedy("give the arrivals a rate, such as 30/h"));
    }
    let end = get_moment("end")?.unwrap_or(Time::NEVER);
    if start.is_some_and(|start| start >= end) {
        return Err(node.error("`end` is not after the start").remedy("count both from the start of the run"));
    }
    let burst = |(index, item): (usize, &Node)| match item.as_text().or(item.child("shared").and_then(Node::as_text)) {
        Some(name) => share(item, name, shared),
        None => read_burst(item, format_smolstr!("{}/{index}", workload.key()), clock),
    };
    let bursts = node.child("bursts").map_or(&[][..], Node::items).iter().enumerate().map(burst);
    let timing = Timing { pace, cycle: cycle::read(node, clock)?, bursts: bursts.collect::<Result<_>>()?, start, end };
    Ok((timing, node.get_within("batch", 1..=MOST_IN_BATCH)?.unwrap_or(1)))
}

/// The `bursts` section.
pub(super) fn shared_bursts(draft: &Draft, clock: &Clock) -> Result<BTreeMap<Name, Burst>> {
    draft
        .entries("bursts")?
        .map(|node| Ok((node.key().clone(), read_burst(node, node.key().clone(), clock)?)))
        .collect()
}

/// A `rate`; or `every` so long, through `at` or else through `start`; or once, `at` an instant.
fn read_pace(node: &Node, start: Time, clock: &Clock) -> Result<Pace> {
    let at = node.child("at").map(|at| moment(at, clock)).transpose()?;
    let every = node.get_within("every", Time::TICK..=LONGEST_RUN)?;
    match (node.get::<Rate>("rate")?, every, at) {
        (Some(rate), None, None) => Ok(Pace::Poisson { gap: 1e6 / rate.per_second.abs() }),
        (None, Some(interval), at) => Ok(Pace::Every { interval, first: at.unwrap_or(start) }),
        (None, None, Some(at)) if at >= start => Ok(Pace::Once(at)),
        (None, None, Some(_)) => Err(node.error("`at` is before `start`").remedy("leave `start` out")),
        _ => Err(node
            .error("this needs one way to say when")
            .remedy("give `rate: 30/h` for random times, `every: 10m` for fixed ones, or `at: 2d` for once")),
    }
}

fn read_burst(node: &Node, name: Name, clock: &Clock) -> Result<Burst> {
    let pace = read_pace(node.fields(&["rate", "every", "at", "duration", "factor", "shared"])?, Time::ZERO, clock)?;
    if let Some(shared) = node.child("shared") {
        return Err(shared.error("only a workload's burst can name a shared one").remedy("leave it out"));
    }
    if clock.duration.micros() as f64 / pace.mean_gap() > MOST_SPELLS {
        return Err(node.error(format!("the run would have over {MOST_SPELLS} bursts")).remedy("make them rarer"));
    }
    let duration = node.required("duration")?.within(Time::MILLISECOND..=LONGEST_RUN)?;
    Ok(Burst { name, pace, duration, factor: node.required("factor")?.within(0.0..=MOST_FACTOR)? })
}

/// `NAME`, or `{shared: NAME, factor: N}` to feel it more or less than the others do.
fn share(node: &Node, name: &str, shared: &BTreeMap<Name, Burst>) -> Result<Burst> {
    let burst = shared.get(name).ok_or_else(|| Error::unknown("burst", name, shared.keys()).at(node.place()))?;
    if node.is_map() {
        node.fields(&["shared", "factor"])?;
    }
    Ok(Burst { factor: node.get_within("factor", 0.0..=MOST_FACTOR)?.unwrap_or(burst.factor), ..burst.clone() })
}
