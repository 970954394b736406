//! Synthetic workloads that ask for what a recording did: for each team a rate, its cycles, shapes and durations.

mod likeness;
mod rhythm;
mod shapes;

use std::collections::BTreeMap;
use std::fmt::Write;

pub(super) use likeness::compare;
pub use likeness::{Demand, Likeness};
use serde_json::json;

use super::yaml::{flow, text};
use crate::plan::{Clock, Plan};
use crate::workload::{Arrival, Blueprint, Life, Workload};
use crate::{Error, Name, Result, Time};
use rhythm::Rhythm;
use shapes::Shapes;

/// What one team asked for in one recording.
#[derive(Default)]
struct Record {
    /// What was there from the start to the end.
    standing: Shapes,
    /// What came or went.
    moving: Shapes,
    rhythm: Rhythm,
}

/// The entries of a `workloads` section that stand for the plan's recordings.
pub(super) fn workloads(plan: &Plan) -> Result<String> {
    let recordings: Vec<&Workload> = plan.workloads.iter().filter(|it| it.replay().is_some()).collect();
    if recordings.is_empty() || plan.clock.duration < Time::SECOND {
        return Err(Error::new("there is no recording to fit, or all its requests come at once")
            .remedy("give --from a trace, an audit log, a watch, or a scenario that replays one"));
    }
    // A snapshot's Pods are the population at the start.
    let has_population = plan.exported_pods().next().is_some();
    let mut out = String::new();
    for workload in recordings {
        for (team, record) in records(workload, &plan.clock) {
            let entry = Entry { name: format!("{}-{team}", workload.name), team, workload, has_population };
            entry.write(&record, &plan.clock, &mut out);
        }
    }
    Ok(out)
}

fn records<'a>(workload: &'a Workload, clock: &Clock) -> BTreeMap<&'a Name, Record> {
    let mut records = BTreeMap::<&Name, Record>::new();
    for arrival in workload.arrivals(1, clock) {
        let record = records.entry(&workload.blueprints()[arrival.blueprint as usize].team).or_default();
        let is_new = arrival.time > Time::ZERO;
        let shapes = if is_new || end_of(&arrival) < Time::NEVER { &mut record.moving } else { &mut record.standing };
        shapes.add(&arrival, clock);
        if is_new {
            record.rhythm.add(&arrival, clock);
        }
    }
    records
}

/// When an arrival would end if nothing held it back.
fn end_of(arrival: &Arrival) -> Time {
    match arrival.life {
        Life::Runs(span) => arrival.time + span,
        Life::Until(end) => end.max(arrival.time),
    }
}

/// What the workloads of one team have in common.
struct Entry<'a> {
    name: String,
    team: &'a Name,
    workload: &'a Workload,
    has_population: bool,
}

impl Entry<'_> {
    fn write(&self, record: &Record, clock: &Clock, out: &mut String) {
        let blueprints: &[Blueprint] = self.workload.blueprints();
        let (flowing, mut settled): (Vec<_>, Vec<_>) =
            record.moving.fitted(blueprints).into_iter().partition(|shape| shape.arrived > 0);
        if let Some(arrivals) = record.rhythm.fitted(clock) {
            self.begin(&self.name, &arrivals, out);
            if self.has_population {
                *out += "    start_empty: true\n";
            }
            *out += "    shapes:\n";
            for mut shape in flowing {
                shape.keys["weight"] = shape.arrived.into();
                _ = writeln!(out, "      - {}", flow(&shape.keys));
            }
        }
        settled.extend(record.standing.fitted(blueprints));
        for (shape, number) in settled.iter().zip(1..).filter(|_| !self.has_population) {
            self.begin(&format!("{}-standing-{number}", self.name), &json!({"at": 0, "batch": shape.count}), out);
            let keys = shape.keys.as_object().into_iter().flatten();
            keys.for_each(|(key, value)| _ = writeln!(out, "    {key}: {}", flow(value)));
        }
    }

    fn begin(&self, name: &str, arrivals: &serde_json::Value, out: &mut String) {
        _ = writeln!(out, "  {}:\n    team: {}\n    arrivals: {}", text(name), text(self.team), flow(arrivals));
        if self.workload.retry.is_some() {
            *out += "    on_denied: retry\n";
        }
    }
}
