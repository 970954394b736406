//! What follows the files in a new scenario.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::yaml::text;
use crate::engine::{path_of, untimed_jobs};
use crate::plan::Plan;

/// So many pools and quotas are listed in the comments.
const MOST_LISTED: usize = 40;

/// Run times for Jobs, and comments that list what was loaded by the PATHs that change it and show what to add.
pub(super) fn guide(plan: &Plan) -> String {
    let pools = plan.pools.iter().map(|pool| (format!("nodes.{}.count", pool.name), pool.count.to_string()));
    let keys = plan.quotas().flat_map(|(quota, spec)| {
        let path = |key| format!("teams.{}.quotas.{}.{key}", quota.namespace, quota.name);
        spec.hard.iter().map(move |(key, amount)| (path(key), amount.to_string()))
    });
    let settings: Vec<_> = pools.take(MOST_LISTED).chain(keys.take(MOST_LISTED)).collect();
    let mut out = String::new();
    for (index, job) in untimed_jobs(plan).map(path_of).collect::<BTreeSet<_>>().iter().enumerate() {
        out += if index == 0 { "\n# Manifests do not say how long a Job runs.\ncontrollers:\n" } else { "" };
        _ = writeln!(out, "  {}: {{run_time: 10m}}    # a guess: put in the real figure", text(job));
    }
    if plan.pools.is_empty() {
        out += "\n# There are no nodes, so only quotas can hold a Pod back. To add some:\n";
        out += "# nodes:\n#   general: {count: 10, cpu: 16, memory: 64Gi}\n";
    }
    if !settings.is_empty() {
        out +=
            "\n# What was loaded. Keep the lines that you want to change, or give one to --set, --sweep or --vary.\n";
        out += "# variants:\n#   what-if:\n";
        settings.iter().for_each(|(path, value)| _ = writeln!(out, "#     {}: {value}", text(path)));
    }
    let is_users = |name: &&str| *name != "default" && !name.starts_with("kube-");
    if let Some(team) =
        plan.teams.iter().map(|team| team.name.as_str()).find(is_users).filter(|_| plan.workloads.is_empty())
    {
        out += "\n# New demand, on top of what is there:\n# workloads:\n#   new:\n";
        _ = writeln!(out, "#     team: {}\n#     arrivals: {{rate: 10/h}}", text(team));
        out += "#     pod: {cpu: 500m, memory: 1Gi}\n#     duration: {exponential: 1h}\n";
    }
    out + "\n# For `quotasim check` and `quotasim size`:\n# expect:\n#   - {team: \"*\", metric: unserved_rate, max: 1%}\n"
}
