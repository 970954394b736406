//! The `controllers` section: what manifests do not say about the Pods of Deployments, Jobs and the like.

use std::sync::Arc;

use super::amounts::amount;
use super::files::{Files, existing};
use super::import::Draft;
use super::{cycle, distribution};
use crate::input::{FromNode, Mapping, Moment, Node, Table};
use crate::manifest::MEMORY;
use crate::plan::{Behaviour, Clock, Curve, Load, Target};
use crate::{Name, Result, Time};

const KEYS: [&str; 5] = ["startup", "shutdown", "run_time", "failure_rate", "demand"];
const MEASURES: [&str; 4] = ["cpu", MEMORY, "replicas", "value"];

impl FromNode for Target {
    fn from_node(node: &Node) -> Result<Self> {
        Self::parse(node.text()?).map_err(|error| node.blame(error))
    }
}

pub(super) fn read(draft: &Draft, clock: &Clock, files: &Files) -> Result<Vec<Behaviour>> {
    let behaviour = |node: &Node| {
        node.fields(&KEYS)?;
        Ok(Behaviour {
            place: node.place().clone(),
            target: Target::parse(node.key()).map_err(|error| error.at(node.place()))?,
            startup: node.get("startup")?,
            shutdown: node.get("shutdown")?,
            run_time: node.child("run_time").map(distribution::seconds).transpose()?,
            failure_rate: node.get_within("failure_rate", 0.0..=1.0)?,
            load: node.child("demand").map(|demand| load(demand, clock, files)).transpose()?.map(Arc::new),
        })
    };
    draft.entries("controllers")?.map(behaviour).collect()
}

fn load(node: &Node, clock: &Clock, files: &Files) -> Result<Load> {
    node.fields(&[&MEASURES[..], &cycle::KEYS, &["file", "noise", "step"]].concat())?;
    let given: Vec<&Node> =
        node.children().filter(|child| MEASURES.contains(&child.key().as_str()) || child.key() == "file").collect();
    let (measure, curve) = match given[..] {
        [file] if file.key() == "file" => {
            node.fields(&["file", "noise", "step"])?;
            let (measure, points) = &*files.read(&existing(file)?, String::new(), series)?;
            (measure.clone(), Curve::Series(on_the_clock(points, clock)))
        }
        [mean] => (mean.key().clone(), Curve::Cycle(amount(mean, mean.key())?.to_f64(), cycle::read(node, clock)?)),
        _ => {
            return Err(node
                .error("it needs exactly one measure")
                .remedy("give one of cpu, memory, replicas, value and file"));
        }
    };
    let step = node.get_within("step", Time::from_seconds(15)..=Time::WEEK)?.unwrap_or(Time::MINUTE * 15);
    Ok(Load { measure, curve, noise: node.get_within("noise", 0.0..=2.0)?.unwrap_or(0.0), step })
}

/// A table with a `time` and one measure.
fn series(path: &std::path::Path) -> Result<(Name, Vec<(Moment, f64)>)> {
    let mut table = Table::open(path, &Mapping::new(), |name| name == "time" || MEASURES.contains(&name))?;
    let (time, measures) = (table.require("time")?, table.columns_where(|name| MEASURES.contains(&name)));
    let remedy = "give it a `time` and one of cpu, memory, replicas and value";
    let [measure] = &measures[..] else {
        return Err(table.place().error("it needs exactly one measure").remedy(remedy));
    };
    let mut points = Vec::new();
    table.for_each_row(|row| {
        let amount = if measure.name() == MEMORY { row.bytes(measure)? } else { row.quantity(measure)? };
        let point = row.moment(&time)?.zip(amount.map(crate::Quantity::to_f64));
        points.push(point.ok_or_else(|| {
            row.place().error("this row lacks its time or its amount").remedy("fill it in or remove it")
        })?);
        Ok(())
    })?;
    points.sort_by_key(|(moment, _)| moment.time);
    if points.is_empty() {
        Err(table.place().error("it has no rows").remedy(remedy))
    } else {
        Ok((measure.name().into(), points))
    }
}

/// Dates count from the scenario's start, or else from the first of them.
fn on_the_clock(points: &[(Moment, f64)], clock: &Clock) -> Vec<(Time, f64)> {
    let first = points.iter().find(|(moment, _)| moment.is_date).map_or(Time::ZERO, |(moment, _)| moment.time);
    let origin = clock.start.map_or(first, |start| Time::from_micros(start.as_microsecond()));
    points
        .iter()
        .map(|&(Moment { time, is_date }, amount)| (if is_date { time - origin } else { time }, amount))
        .collect()
}
