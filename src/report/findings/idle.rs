//! What stood idle: capacity, quota and money.

use super::{Finding, Tone};
use crate::metrics::{Metric, Unit};
use crate::report::focus::{Focus, tightest};
use crate::report::titles::{amount_of, listed};
use crate::report::words::{amount, number};

/// A quota whose peak use stays under this share is worth naming.
const LITTLE_USED: f64 = 0.5;

pub(super) fn all(focus: &Focus) -> Vec<Finding> {
    [capacity, quotas, cost].into_iter().filter_map(|find| find(focus)).collect()
}

/// Of the resource that the cluster has least to spare of, since that decides how many nodes it needs.
fn capacity(focus: &Focus) -> Option<Finding> {
    let baseline = focus.baseline;
    let resource = tightest(baseline.course(None)?)?;
    let idle = amount((1.0 - baseline.mean(None, Metric::Utilisation, resource)?).max(0.0), Unit::Fraction);
    let spare = baseline.mean(None, Metric::HeadroomMin, resource).filter(|&spare| spare > 0.0);
    let spare = spare.map(|spare| amount_of(spare, resource));
    let pools = baseline.figures_of(None, Metric::PoolUtilisation).iter();
    let pools = pools.filter_map(|it| Some((it.key.resource.strip_suffix(resource)?.strip_suffix('/')?, it)));
    let emptiest = pools.clone().min_by(|a, b| a.1.statistics.mean.total_cmp(&b.1.statistics.mean));
    let finding = Tone::Neutral
        .says(format!("On average, {idle} of the cluster's {resource} stood idle."))
        .and("That is its scarcest resource.".to_owned())
        .and(spare.map(|spare| format!("Even at the peak, {spare} went unrequested.")))
        .and(emptiest.filter(|_| pools.count() > 1).map(|(pool, figure)| {
            format!("The emptiest pool was {pool}, {} used.", amount(figure.statistics.mean, Unit::Fraction))
        }));
    Some(finding)
}

/// Teams that were never refused, and that left most of even their tightest quota unused.
fn quotas(focus: &Focus) -> Option<Finding> {
    let unused = focus.teams.iter().filter(|team| team.obstacles.is_empty()).filter_map(|team| {
        let resource = team.course.and_then(tightest).unwrap_or(focus.main_resource());
        let mean = |metric| team.figures.mean(metric, resource);
        let (peak, left) = (mean(Metric::RequestedPeak).unwrap_or(0.0), mean(Metric::HeadroomMin)?);
        (peak < LITTLE_USED * (peak + left)).then_some((team.name, resource, peak, left))
    });
    let mut unused: Vec<_> = unused.collect();
    unused.sort_by(|a, b| a.1.cmp(b.1).then(b.3.total_cmp(&a.3)));
    let peaks = listed(unused.iter().map(|&(team, resource, peak, left)| {
        let unit = Unit::of_resource(resource);
        format!("{team} ({resource}: {} of {})", amount(peak, unit), amount(peak + left, unit))
    }));
    let finding = Tone::Neutral.says("Some quota stands idle.");
    (!unused.is_empty()).then(|| finding.and(format!("Peak use stayed under half of the quota for {peaks}.")))
}

fn cost(focus: &Focus) -> Option<Finding> {
    let (cost, idle) = (Some(focus.total(Metric::Cost)).filter(|&cost| cost > 0.0)?, focus.total(Metric::IdleCost));
    let share = amount(idle / cost, Unit::Fraction);
    let finding = Tone::Neutral.says(format!("The cluster costs {} over the period measured.", number(cost)));
    Some(finding.and(format!("Of that, {} ({share}) pays for room that no team requested.", number(idle))))
}
