//! The `controllers` section: what manifests do not say about the Pods of Deployments, Jobs and the like.

use super::distribution;
use super::import::Draft;
use crate::Result;
use crate::input::Node;
use crate::plan::{Behaviour, Target};

const KEYS: [&str; 4] = ["startup", "shutdown", "run_time", "failure_rate"];

pub(super) fn read(draft: &Draft) -> Result<Vec<Behaviour>> {
    draft.entries("controllers")?.map(behaviour).collect()
}

fn behaviour(node: &Node) -> Result<Behaviour> {
    node.fields(&KEYS)?;
    Ok(Behaviour {
        place: node.place().clone(),
        target: target(node.key()).map_err(|error| node.blame(error))?,
        startup: node.get("startup")?,
        shutdown: node.get("shutdown")?,
        run_time: node.child("run_time").map(distribution::seconds).transpose()?,
        failure_rate: node.get_within("failure_rate", 0.0..=1.0)?,
    })
}

/// Reads `team/Kind/name`, `team/name` or `name`.
pub(super) fn target(text: &str) -> Result<Target> {
    let whole = match text.split('/').collect::<Vec<_>>()[..] {
        [name] => format!("*/*/{name}"),
        [team, name] => format!("{team}/*/{name}"),
        _ => text.to_owned(),
    };
    let malformed =
        |_| crate::Error::new(format!("`{text}` is not a pattern")).remedy("write team/Kind/name, with * for any text");
    glob::Pattern::new(&whole).map(Target).map_err(malformed)
}
