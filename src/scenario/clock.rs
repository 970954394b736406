//! `start`, `duration`, `warmup` and `resolution`.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::import::Draft;
use crate::input::Node;
use crate::plan::Clock;
use crate::workload::Replay;
use crate::{Name, Result, Time};

/// A hundred years, which also bounds other spans.
pub(super) const LONGEST_RUN: Time = Time::from_seconds(100 * 365 * 86_400);
const USUAL_INTERVALS: i64 = 120;
const MOST_INTERVALS: usize = 10_000;
const ROUND_STEPS: &str =
    "1ms 10ms 100ms 1s 2s 5s 10s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d 2d 1w 2w 4w 13w 26w 1y";

pub(super) fn read(draft: &Draft, replays: &BTreeMap<Name, Arc<Replay>>) -> Result<Clock> {
    let tree = &draft.tree;
    let start = tree.get("start")?.or_else(|| replays.values().filter_map(|replay| replay.first_date()).min());
    let written = tree.get_within("duration", Time::MILLISECOND..=LONGEST_RUN)?;
    let duration = written.map_or_else(|| through_last_arrival(draft, replays, start), Ok)?;
    let warmup = tree.get("warmup")?.unwrap_or_default();
    if warmup > Time::ZERO && warmup >= duration {
        return Err(tree
            .required("warmup")?
            .error(format!("{warmup} leaves nothing of a run of {duration}"))
            .remedy("the warm-up is the first part of `duration`, so make that longer"));
    }
    let interval = tree.get_within("resolution", Time::MILLISECOND..=LONGEST_RUN)?;
    let interval = interval.unwrap_or_else(|| round_step(duration));
    let clock = Clock { start, duration, includes_end: written.is_none(), warmup, interval };
    if clock.intervals() > MOST_INTERVALS {
        return Err(tree
            .required("resolution")?
            .error(format!("{interval} cuts a run of {duration} into more than {MOST_INTERVALS} intervals"))
            .remedy("make it coarser; peaks within an interval are kept"));
    }
    Ok(clock)
}

/// Synthetic workloads that overrides add to traces run for as long as those do.
fn through_last_arrival(
    draft: &Draft,
    replays: &BTreeMap<Name, Arc<Replay>>,
    start: Option<Timestamp>,
) -> Result<Time> {
    let tree = &draft.tree;
    let was_written = |name: &Name| draft.sources.child("workloads").and_then(|it| it.child(name)).is_some();
    let mut written = draft.entries("workloads")?.map(Node::key).filter(|name| was_written(name));
    match replays.values().map(|replay| replay.last_arrival(start)).max() {
        Some(last) if last > LONGEST_RUN => Err(tree
            .error("the traces' last arrival is more than 100 years after the start")
            .remedy("check the unit of their times and `start`, or give a `duration`")),
        Some(last) if written.all(|name| replays.contains_key(name)) => Ok(last),
        _ => Err(tree
            .error("`duration` is missing")
            .remedy("add one, such as `duration: 30d`; only a scenario of traces alone can do without")),
    }
}

fn round_step(duration: Time) -> Time {
    let mut steps = ROUND_STEPS.split(' ').filter_map(|step| step.parse::<Time>().ok());
    steps.find(|&step| step * USUAL_INTERVALS >= duration).unwrap_or(LONGEST_RUN)
}

/// An instant, written as the time since the start or as a date.
pub(super) fn moment(node: &Node, clock: &Clock) -> Result<Time> {
    if !node.text()?.contains('-') {
        return node.to();
    }
    let date: Timestamp = node.to()?;
    match clock.start {
        Some(start) if date >= start => Ok(Time::between(start, date).min(Time::NEVER)),
        Some(start) => Err(node.error(format!("{date} is before the start, {start}")).remedy("leave it out")),
        None => Err(node.error("a date needs the scenario's `start`").remedy("add one, or write a time such as 3d")),
    }
}
