//! `quotasim capacity`: how many more of this Pod fit, and what runs out first?

use std::path::PathBuf;

use super::cluster_files::{ClusterFiles, Format};
use super::{Answer, Console};
use crate::engine::{Bound, Capacity, Request};
use crate::{Place, Result};

/// Say how many more of a Pod fit in its quotas and on the nodes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  quotasim capacity -f snapshot.yaml --pod deployment.yaml -n web")]
pub(super) struct Arguments {
    #[command(flatten)]
    cluster: ClusterFiles,
    /// A Pod, or a workload whose template is one
    #[arg(long, value_name = "FILE")]
    pod: PathBuf,
}

pub(super) fn run(arguments: &Arguments, console: &Console) -> Result<Answer> {
    let (preview, files) = &mut *arguments.cluster.open()?;
    let given = Request::read_all(&arguments.pod, &arguments.cluster.namespace)?;
    let pods: Vec<_> = given.iter().filter(|request| request.makes_pods()).filter_map(Request::manifest).collect();
    let [pod] = pods[..] else {
        let cause = format!("this file has {} Pods and workloads", pods.len());
        return Err(Place::file(&arguments.pod).error(cause).remedy("give --pod exactly one, and the rest with -f"));
    };
    for request in files.iter().flatten() {
        let response = preview.submit(request);
        if response.is_refusal() {
            console.note(format_args!("left out of the cluster: {}", response.message));
        }
    }
    if !files.iter().flatten().all(Request::is_export) {
        preview.settle()?;
    }
    let capacity = preview.capacity(pod)?;
    match arguments.cluster.output {
        Format::Json => console.output(|out| writeln!(out, "{}", serde_json::json!(capacity)))?,
        Format::Text => console.say(describe(&capacity))?,
    }
    preview.notes().iter().for_each(|note| console.note(note));
    Ok(Answer::Yes)
}

fn describe(capacity: &Capacity) -> String {
    let Capacity { fits, bound_by, quota_room, quota_reason, node_room, node_reason, namespace, requests } = capacity;
    let first = match bound_by {
        Bound::Admission => {
            return format!("0 more fit in {namespace}: {}", quota_reason.as_deref().unwrap_or_default());
        }
        Bound::Quota => "the quota runs out first",
        Bound::Nodes => "the nodes run out first",
        Bound::Both => "the quota and the nodes run out together",
    };
    let room = |room: &Option<u64>, reason: &Option<String>, none: &str| {
        room.zip(reason.as_ref()).map_or(none.into(), |(room, reason)| format!("room for {room} ({reason})"))
    };
    let requests: Vec<String> = requests.iter().map(|(name, amount)| format!("{name}={amount}")).collect();
    format!(
        "{fits} more fit in {namespace}: {first}.\n  each requests  {}\n  quota          {}\n  nodes          {}",
        if requests.is_empty() { "nothing".into() } else { requests.join(", ") },
        room(quota_room, quota_reason, "no quota counts this Pod"),
        room(node_room, node_reason, "none given, so not checked"),
    )
}
