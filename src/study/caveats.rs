//! Notes on what the seeds cannot say, and on teams that look misspelt.

use std::collections::BTreeSet;

use super::{Seeds, Variant};
use crate::Name;
use crate::error::nearest;
use crate::metrics::Metric;
use crate::plan::Plan;

const MOST_NAMED: usize = 8;

pub(super) fn of_seeds(plans: &[Plan], seeds: Seeds) -> Option<String> {
    let is_random = plans.iter().flat_map(|plan| &plan.workloads).any(|workload| workload.is_random());
    let note = match (is_random, seeds.count) {
        (true, 1) => {
            "one seed is one possible history, and gives no interval; use --seeds 30 or more to see the spread"
        }
        (false, 2..) => {
            "the demand is fixed, so seeds vary only the scheduler's ties; the intervals say nothing of other demand"
        }
        _ => return None,
    };
    Some(note.to_owned())
}

/// Teams with demand and no quota, and quotas with no demand: a misspelling causes both.
pub(super) fn of_teams(variant: &Variant, with_quota: &BTreeSet<Name>) -> impl Iterator<Item = String> {
    let has_demand = |team: &&Name| {
        let metrics = [Metric::PodsSubmitted, Metric::PvcsSubmitted, Metric::ObjectsSubmitted, Metric::RequestedPeak];
        metrics.iter().flat_map(|&metric| variant.figures_of(Some(team), metric)).any(|it| it.statistics.max > 0.0)
    };
    let unlimited = variant.teams().filter(|team| !with_quota.contains(*team)).filter(has_demand);
    let unlimited: Vec<&str> = unlimited.map(Name::as_str).collect();
    let idle: Vec<&str> = with_quota.iter().filter(|team| !has_demand(team)).map(Name::as_str).collect();
    let with_suggestion = |team: &str| match nearest(team, &unlimited) {
        Some(near) => format!("{team} (is it `{near}`?)"),
        None => team.to_owned(),
    };
    let notes = [
        list("teams with demand and no quota", &unlimited, &str::to_owned),
        list("teams with a quota and no demand", &idle, &with_suggestion),
    ];
    notes.into_iter().flatten()
}

fn list(what: &str, teams: &[&str], describe: &dyn Fn(&str) -> String) -> Option<String> {
    let named: Vec<_> = teams.iter().take(MOST_NAMED).map(|team| describe(team)).collect();
    let rest = if teams.len() > MOST_NAMED { format!(" and {} more", teams.len() - MOST_NAMED) } else { "".into() };
    (!teams.is_empty()).then(|| format!("{what}: {}{rest}", named.join(", ")))
}
