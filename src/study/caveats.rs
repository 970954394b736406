//! Notes on what the seeds cannot say, on the warm-up, on demand that a recording hides, and on teams that look misspelt.

use std::collections::BTreeSet;

use super::{Figure, Seeds, Variant};
use crate::Name;
use crate::error::nearest;
use crate::metrics::Metric;
use crate::plan::Plan;
use crate::workload::Workload;

const MOST_NAMED: usize = 8;
/// A team that leaves no more than this share of a quota has probably been refused by it.
const NEARLY_NONE: f64 = 0.05;

pub(super) fn of_seeds(plans: &[Plan], seeds: Seeds) -> Option<String> {
    let is_random = plans.iter().any(|plan| plan.is_random());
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

/// The teams that are under any quota at any time: their own, a shared one, or one that a policy or the timeline sets.
pub(super) fn teams_with_quota(plan: &Plan) -> BTreeSet<Name> {
    let under_policy = plan.policies.iter().flat_map(|policy| policy.teams.iter().cloned());
    plan.quotas_ever().into_iter().map(|(team, ..)| team.into()).chain(under_policy).collect()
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

/// The teams that a trace or a snapshot speaks for, unless a log also shows what they were denied.
pub(super) fn recorded_without_denials(plan: &Plan) -> BTreeSet<Name> {
    let teams = |lacks_denials| {
        let replays = plan.workloads.iter().filter_map(Workload::replay);
        let chosen = replays.filter(|replay| replay.lacks_denials() == lacks_denials);
        chosen.flat_map(|replay| replay.blueprints()).map(|blueprint| blueprint.team.clone()).collect::<BTreeSet<_>>()
    };
    let exported: BTreeSet<Name> = plan.exported_pods().map(|pod| pod.namespace.clone()).collect();
    &(&exported - &teams(false)) | &teams(true)
}

/// The `censored` teams whose use sat at a quota, and so says little of what they wanted.
pub(super) fn of_censoring(variant: &Variant, censored: &BTreeSet<Name>) -> Option<String> {
    let sat_at_quota = |&team: &&str| {
        let mean = |metric, resource: &str| variant.mean(Some(team), metric, resource).unwrap_or(0.0);
        let mut rooms = variant.figures_of(Some(team), Metric::HeadroomMin).iter();
        mean(Metric::TimeAtQuota, "") > 0.0
            || rooms.any(|room| {
                let (left, peak) = (room.statistics.mean, mean(Metric::RequestedPeak, &room.key.resource));
                peak > 0.0 && left <= NEARLY_NONE * (left + peak)
            })
    };
    let teams: Vec<&str> = censored.iter().map(Name::as_str).filter(sat_at_quota).collect();
    let what =
        "the recording shows no denials, so it may understate the demand of these teams, which reach their quota";
    list(what, &teams, &str::to_owned)
}

/// What ran out in the warm-up, and so may show in no other figure.
pub(super) fn of_warmup(variant: &Variant) -> Option<String> {
    let early = variant
        .figures
        .iter()
        .filter(|figure| figure.key.metric.is_runway() && figure.statistics.min < variant.clock.warmup.seconds());
    let names = early.map(|Figure { key, .. }| match &key.team {
        Some(team) => format!("{team}'s {}", key.resource),
        None => key.resource.to_string(),
    });
    let names: Vec<String> = names.collect();
    let what = "these ran out during the warm-up, which runway counts and all other figures leave out";
    list(what, &names.iter().map(String::as_str).collect::<Vec<_>>(), &str::to_owned)
}

fn list(what: &str, teams: &[&str], describe: &dyn Fn(&str) -> String) -> Option<String> {
    let named: Vec<_> = teams.iter().take(MOST_NAMED).map(|team| describe(team)).collect();
    let rest = if teams.len() > MOST_NAMED { format!(" and {} more", teams.len() - MOST_NAMED) } else { "".into() };
    (!teams.is_empty()).then(|| format!("{what}: {}{rest}", named.join(", ")))
}
