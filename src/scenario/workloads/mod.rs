//! The `workloads` section.

mod arrivals;
mod placement;
mod pod;
mod retry;
mod shape;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::distribution::{total_weight, weight};
use super::files::Files;
use super::import::Draft;
use super::{recording, teams};
use crate::input::Node;
use crate::plan::Plan;
use crate::workload::synthetic::{Shape, Synthetic, Volume};
use crate::workload::{Blueprint, Replay, Source, Workload};
use crate::world::Limits;
use crate::{Error, Name, Result};
use shape::Context;

const KEYS: [&str; 11] = [
    "team",
    "arrivals",
    "pod",
    "pvc",
    "template",
    "shapes",
    "duration",
    "on_denied",
    "on_evicted",
    "start_empty",
    "trace",
];
/// The most synthetic arrivals to expect in one seed.
const MOST_ARRIVALS: f64 = 2e9;
/// The most synthetic objects to expect at once, if none were denied.
const MOST_LIVE: f64 = Limits::USUAL.objects as f64;

/// The recorded workloads by name. They are read first, since they can set the clock.
pub(super) fn replays(draft: &Draft, files: &Files) -> Result<BTreeMap<Name, Arc<Replay>>> {
    let recorded = draft.entries("workloads")?.filter(|node| recording::is_recorded(node));
    recorded.map(|node| Ok((node.key().clone(), Arc::new(recording::read(node, draft, files)?)))).collect()
}

/// Adds the workloads to a plan that has all else.
pub(super) fn add(
    draft: &Draft,
    mut replays: BTreeMap<Name, Arc<Replay>>,
    files: &Files,
    plan: &mut Plan,
) -> Result<()> {
    let (mut context, mut total) = (Context::new(plan, files), Volume::default());
    let bursts = arrivals::shared_bursts(draft, &plan.clock)?;
    for node in draft.entries("workloads")? {
        let source = if let Some(replay) = replays.remove(node.key()) {
            context.notes.extend_from_slice(replay.notes());
            Source::Replay(replay)
        } else {
            let Some(team) = teams::named(node.fields(&KEYS)?.required("team")?, draft)? else { continue };
            let (timing, batch) = arrivals::read(node, &bursts, &plan.clock)?;
            let synthetic = Synthetic::new(node.key().clone(), timing, batch, read_shapes(node, &team, &mut context)?);
            add_volume(&mut total, synthetic.volume(plan.clock.duration)).map_err(|error| node.blame(error))?;
            Source::Synthetic(Arc::new(synthetic))
        };
        let retry = node.child("on_denied").map_or(Ok(None), retry::read)?;
        let restarts =
            node.child("on_evicted").map_or(Ok(false), |it| it.one_of(&[("drop", false), ("restart", true)]))?;
        plan.workloads.push(Workload {
            name: node.key().clone(),
            place: node.place().clone(),
            retry,
            restarts,
            source,
        });
    }
    plan.notes.append(&mut context.notes);
    Ok(())
}

/// Each shape has the workload's own keys, with its own laid over them.
fn read_shapes(node: &Node, team: &Name, context: &mut Context<'_>) -> Result<Vec<(Shape, Blueprint)>> {
    let Some(list) = node.child("shapes") else { return Ok(vec![shape::read(node, team, 1.0, context)?]) };
    let mut weighted = Vec::new();
    for item in list.items() {
        let own = item.fields(&["weight", "pod", "pvc", "template", "duration"])?.child("weight");
        weighted.push((item, own.map_or(Ok(1.0), weight)?));
    }
    let total = total_weight(list, weighted.iter().map(|&(_, weight)| weight))?;
    let mut common = node.clone();
    common.remove("shapes");
    let shape = |(item, weight)| {
        let mut whole = common.clone();
        super::merge::merge(&mut whole, item, 2);
        shape::read(&whole, team, weight / total, context)
    };
    weighted.into_iter().filter(|&(_, weight)| weight > 0.0).map(shape).collect()
}

fn add_volume(total: &mut Volume, more: Volume) -> Result<()> {
    *total = Volume { arrivals: total.arrivals + more.arrivals, live: total.live + more.live };
    if total.arrivals > MOST_ARRIVALS || total.arrivals.is_nan() {
        return Err(Error::new(format!("the workloads would make {:.1e} requests in each seed", total.arrivals))
            .remedy(format!("the limit is {MOST_ARRIVALS:e}: check the rate and growth, or shorten the run")));
    }
    if total.live > MOST_LIVE {
        return Err(Error::new(format!("the workloads would keep {:.1e} objects at once", total.live))
            .remedy(format!("the limit is {MOST_LIVE:e}: check the rate, the batch and the duration")));
    }
    Ok(())
}
