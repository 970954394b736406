//! What refusals and waiting did to services: missing replicas, held-up rollouts, and Jobs that did not run.

use super::{Finding, Tone};
use crate::metrics::{Metric, Unit};
use crate::report::focus::Focus;
use crate::report::titles::{counted, listed};
use crate::report::words::amount;

pub(super) fn all(focus: &Focus) -> Vec<Finding> {
    [replicas, rollouts, jobs].into_iter().filter_map(|find| find(focus)).collect()
}

/// A metric's figures for single workloads, the largest first: the workload with its team, and the mean.
fn by_workload(focus: &Focus, metric: Metric, ending: &str) -> Vec<(String, f64)> {
    let figures = focus.teams.iter().flat_map(|team| team.figures.of(metric)).filter(|it| it.statistics.mean > 0.0);
    let named = figures.filter_map(|figure| {
        let workload = figure.key.resource.strip_suffix(ending).filter(|workload| !workload.is_empty())?;
        Some((format!("{workload} in {}", figure.key.team_name()), figure.statistics.mean))
    });
    let mut named: Vec<_> = named.collect();
    named.sort_by(|a, b| b.1.total_cmp(&a.1));
    named
}

/// `Stalled: a in web and b in db.`, if any workload has some of a metric.
fn naming(focus: &Focus, words: &str, metric: Metric, ending: &str) -> Option<String> {
    let workloads = by_workload(focus, metric, ending);
    (!workloads.is_empty()).then(|| format!("{words}: {}.", listed(workloads.into_iter().map(|(name, _)| name))))
}

fn replicas(focus: &Focus) -> Option<Finding> {
    let hours = Some(focus.replica_hours_lost()).filter(|&hours| hours > 0.0)?;
    let cause = |cause, words: &str| {
        let words = format!("{words} ({})", amount(focus.replica_hours_short(cause) / hours, Unit::Fraction));
        naming(focus, &words, Metric::ReplicaHoursShort, &format!("/{cause}"))
    };
    let finding = Tone::Trouble.says(format!("Workloads ran {} short.", counted(hours, "replica-hour")));
    let causes =
        [("quota", "Refused at admission"), ("capacity", "Waiting for a node"), ("node_loss", "On a failed node")];
    Some(causes.into_iter().fold(finding, |finding, (name, words)| finding.and(cause(name, words))))
}

fn rollouts(focus: &Focus) -> Option<Finding> {
    let [stalled, slow, finished] =
        [Metric::RolloutsStalled, Metric::RolloutsSlow, Metric::RolloutsFinished].map(|metric| focus.total(metric));
    if stalled + slow == 0.0 {
        return (finished > 0.0).then(|| Tone::Fine.says("No rollout was held up."));
    }
    let lacks = focus.teams.iter().flat_map(|team| team.figures.of(Metric::RolloutQuotaShort));
    let lacks = listed(lacks.map(|it| format!("{} ({})", amount(it.statistics.mean, it.key.unit()), it.key.resource)));
    let least = focus.cluster.mean(Metric::RolloutAvailability, "").filter(|&least| least < 1.0);
    let outcomes = [(stalled, "stalled"), (slow, "slowed")].into_iter().filter(|&(count, _)| count > 0.0);
    let finding = Tone::Trouble
        .says(format!("{}.", listed(outcomes.map(|(count, how)| format!("{} {how}", counted(count, "rollout"))))))
        .and(naming(focus, "Stalled", Metric::RolloutsStalled, ""))
        .and(naming(focus, "Slowed", Metric::RolloutsSlow, ""))
        .and((!lacks.is_empty()).then(|| format!("For the next Pod, quota fell short by {lacks}.")))
        .and(least.map(|least| format!("At the worst, {} of the replicas were ready.", amount(least, Unit::Fraction))));
    Some(finding)
}

fn jobs(focus: &Focus) -> Option<Finding> {
    let [failed, skipped] = [Metric::JobsFailed, Metric::JobsSkipped].map(|metric| focus.total(metric));
    (failed + skipped > 0.0).then(|| {
        Tone::Trouble
            .says(format!("{} failed, and schedules skipped {}.", counted(failed, "Job"), counted(skipped, "run")))
            .and(naming(focus, "Failed", Metric::JobsFailed, ""))
            .and(naming(focus, "Skipped", Metric::JobsSkipped, ""))
    })
}
