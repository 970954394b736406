//! Where the nodes or the storage fell short, whatever the quotas.

use super::{Finding, Tone, ran_out};
use crate::metrics::{Metric, Unit};
use crate::report::focus::Focus;
use crate::report::titles::{amount_of, counted, listed};
use crate::report::words::{amount, number};

pub(super) fn all(focus: &Focus) -> Vec<Finding> {
    [waiting, storage, preemption, displacement, fairness, oversubscription]
        .into_iter()
        .filter_map(|find| find(focus))
        .collect()
}

fn waiting(focus: &Focus) -> Option<Finding> {
    let (baseline, hours) = (focus.baseline, focus.total(Metric::BlockedByCapacity));
    if hours == 0.0 {
        let had_nodes = baseline.figure(None, Metric::HeadroomMin, "pods").is_some();
        return (had_nodes && focus.total(Metric::PodsScheduled) > 0.0)
            .then(|| Tone::Fine.says("No Pod waited for a node."));
    }
    let share = |part: f64| amount(part / hours, Unit::Fraction);
    let mut teams: Vec<_> = focus.teams.iter().filter(|team| team.waited > 0.0).collect();
    teams.sort_by(|a, b| b.waited.total_cmp(&a.waited));
    let causes = baseline.figures_of(None, Metric::WaitingByCause).iter();
    let cause = causes.max_by(|a, b| a.statistics.mean.total_cmp(&b.statistics.mean));
    let short = baseline.figures_of(None, Metric::HeadroomMin).iter().filter(|figure| figure.statistics.mean < 0.0);
    let short = listed(short.map(|it| amount_of(-it.statistics.mean, &it.key.resource)));
    let scattered = focus.total(Metric::Fragmentation);
    let teams = listed(teams.iter().map(|team| format!("{} ({})", team.name, share(team.waited))));
    let finding =
        Tone::Trouble
            .says(format!("Admitted Pods spent {} waiting for a node.", counted(hours, "Pod-hour")))
            .and(format!("Up to {} waited at once.", number(focus.total(Metric::PendingPeak))))
            .and((!teams.is_empty()).then(|| format!("The waiting fell on {teams}.")))
            .and(cause.map(|it| {
                format!("The main cause was {} ({}).", in_words(&it.key.resource), share(it.statistics.mean))
            }))
            .and(first_out(focus, Metric::PoolRunsOut).map(|(pool, when)| format!("Pool {pool} first ran out {when}.")))
            .and((!short.is_empty()).then(|| format!("At the worst, the cluster lacked {short}.")))
            .and((scattered > 0.05 * hours).then(|| {
                format!("{} of the waiting would go if the free room of all nodes were in one place.", share(scattered))
            }));
    Some(finding.and("More quota would not help these Pods.".to_owned()))
}

fn in_words(cause: &str) -> &str {
    match cause {
        "resources" => "that no node had room",
        "cordon" => "cordoned nodes",
        "selector" => "node selectors",
        "ports" => "host ports in use",
        "volume_zone" => "volumes tied to a zone",
        "spread" => "topology spread",
        "storage" => "unbound claims",
        "gates" => "scheduling gates",
        other => other,
    }
}

fn storage(focus: &Focus) -> Option<Finding> {
    let (class, when) = first_out(focus, Metric::ClassRunsOut)?;
    let wait = amount(focus.total(Metric::PvcWaitMean), Unit::Seconds);
    let finding = Tone::Trouble.says(format!("Storage class {class} ran out of room."));
    Some(finding.and(format!("It first did so {when}. Claims waited {wait} on average. More quota would not help.")))
}

/// The first pool or class to run out, and when it did.
fn first_out<'a>(focus: &Focus<'a>, metric: Metric) -> Option<(&'a str, String)> {
    let runway = focus.baseline.runway.iter().find(|runway| runway.key.metric == metric)?;
    Some((&runway.key.resource, ran_out(runway, &focus.baseline.clock, focus.results.seeds.count)))
}

fn preemption(focus: &Focus) -> Option<Finding> {
    let pods = Some(focus.total(Metric::PodsPreempted)).filter(|&pods| pods > 0.0)?;
    let lost = counted(focus.total(Metric::LostWork), "Pod-hour");
    let finding = Tone::Trouble.says(format!("Higher priorities preempted {}.", counted(pods, "Pod")));
    Some(finding.and(format!("Pods that were evicted had already run for {lost}.")))
}

fn displacement(focus: &Focus) -> Option<Finding> {
    let pods = Some(focus.total(Metric::PodsDisplaced)).filter(|&pods| pods > 0.0)?;
    let time = |metric| focus.cluster.mean(metric, "").map(|seconds| amount(seconds, Unit::Seconds));
    let recovery = time(Metric::RecoveryMean).zip(time(Metric::RecoveryMax));
    let finding = Tone::Trouble.says(format!("Nodes that went away displaced {}.", counted(pods, "Pod")));
    Some(finding.and(recovery.map(|(mean, max)| format!("Recovery took {mean} on average, and {max} at the most."))))
}

fn fairness(focus: &Focus) -> Option<Finding> {
    const UNEVEN: f64 = 0.95;
    let index = focus.cluster.mean(Metric::Fairness, "").filter(|&index| index < UNEVEN)?;
    let finding = Tone::Neutral.says("The teams were served unevenly.");
    Some(finding.and(format!("Jain's fairness index is {}, where 1 is even.", number(index))))
}

fn oversubscription(focus: &Focus) -> Option<Finding> {
    let over = focus.baseline.figures_of(None, Metric::Oversubscription).iter().filter(|it| it.statistics.mean > 1.0);
    let over =
        listed(over.map(|it| format!("{} of its {}", amount(it.statistics.mean, Unit::Fraction), it.key.resource)));
    (!over.is_empty()).then(|| {
        let finding = Tone::Neutral.says("The quotas promise more than the cluster has.");
        finding.and(format!("They add up to {over}, so being within quota does not guarantee a node."))
    })
}
