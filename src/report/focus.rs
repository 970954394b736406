//! Which teams, resources and figures deserve a reader's attention first.

use std::collections::BTreeMap;

use crate::Name;
use crate::manifest::{CPU, measured_resource};
use crate::metrics::{FigureKey, Gauge, Metric, Reason};
use crate::study::{Course, Denial, Figure, Results, Runway, Variant};

/// What the findings, the charts and the page all lead with. Teams and resources are the baseline's.
pub(crate) struct Focus<'a> {
    pub results: &'a Results,
    pub baseline: &'a Variant,
    pub cluster: Figures<'a>,
    /// Every team: the most refused first, then the longest waiting, then the largest.
    pub teams: Vec<Standing<'a>>,
    /// What was requested, the most contended first.
    pub resources: Vec<&'a str>,
    /// The few figures that best tell the variants apart.
    pub telling: Vec<FigureKey>,
}

/// How a team fared.
pub(crate) struct Standing<'a> {
    pub name: &'a Name,
    pub figures: Figures<'a>,
    pub course: Option<&'a Course>,
    /// Objects refused at least once.
    pub denied: f64,
    /// Pod-hours spent waiting for a node.
    pub waited: f64,
    /// Its mean request of the most contended resource.
    pub size: f64,
    /// What refused it, the commonest first.
    pub obstacles: Vec<Obstacle<'a>>,
    /// When its quota keys ran out.
    pub runway: Vec<&'a Runway>,
    /// Whether it has bounds on its denial rate, and keeps within them.
    pub is_tolerated: bool,
}

/// A team's refusals for one reason and key, across its workloads.
pub(crate) struct Obstacle<'a> {
    /// The earliest of them.
    pub first: &'a Denial,
    pub objects: f64,
    pub short_by: f64,
}

impl<'a> Focus<'a> {
    pub fn on(results: &'a Results) -> Self {
        let baseline = results.baseline();
        let resources = contended_resources(baseline);
        let main = resources.first().copied().unwrap_or(CPU);
        let mut teams: Vec<_> = baseline.teams().map(|team| Standing::of(baseline, team, main)).collect();
        annotate(&mut teams, results);
        teams.sort_by(|a, b| {
            b.denied.total_cmp(&a.denied).then(b.waited.total_cmp(&a.waited)).then(b.size.total_cmp(&a.size))
        });
        let cluster = Figures(baseline.figures_of_team(None));
        Self { results, baseline, cluster, teams, resources, telling: telling_figures(results, main) }
    }

    /// The most contended resource.
    pub fn main_resource(&self) -> &'a str {
        self.resources.first().copied().unwrap_or(CPU)
    }

    /// The replica-hours short for one cause.
    pub fn replica_hours_short(&self, cause: &str) -> f64 {
        self.cluster.mean(Metric::ReplicaHoursShort, cause).unwrap_or(0.0)
    }

    /// The replica-hours short, less those of replicas that were only starting, which are no trouble.
    pub fn replica_hours_lost(&self) -> f64 {
        ["quota", "capacity", "node_loss"].into_iter().map(|cause| self.replica_hours_short(cause)).sum()
    }

    /// The mean of one of the cluster's figures, or zero.
    pub fn total(&self, metric: Metric) -> f64 {
        self.cluster.sum(&[metric])
    }
}

/// Gives teams, which are in the order of their names, their runways and verdicts.
fn annotate<'a>(teams: &mut [Standing<'a>], results: &'a Results) {
    let baseline = results.baseline();
    let place = |teams: &[Standing], key: &FigureKey| {
        teams.binary_search_by(|team| Some(team.name).cmp(&key.team.as_ref())).ok()
    };
    for runway in &baseline.runway {
        if let Some(team) = place(teams, &runway.key) {
            teams[team].runway.push(runway);
        }
    }
    let bounds = results.verdicts.iter().filter(|it| it.variant == baseline.name && it.max.is_some());
    let mut bounds: Vec<_> = bounds.filter(|it| it.key.metric == Metric::DenialRate).collect();
    // Failures come last, so that one outweighs any bound that holds.
    bounds.sort_by_key(|bound| !bound.holds());
    for bound in bounds {
        if let Some(team) = place(teams, &bound.key) {
            teams[team].is_tolerated = bound.holds();
        }
    }
}

impl<'a> Standing<'a> {
    fn of(variant: &'a Variant, name: &'a Name, main_resource: &str) -> Self {
        let rest = &variant.denials[variant.denials.partition_point(|denial| denial.key.team < *name)..];
        let mut obstacles = BTreeMap::new();
        for denial in rest.iter().take_while(|denial| denial.key.team == *name) {
            let key = (denial.key.reason, &denial.key.quota, &denial.key.key);
            let obstacle = obstacles.entry(key).or_insert(Obstacle { first: denial, objects: 0.0, short_by: 0.0 });
            obstacle.objects += denial.objects;
            obstacle.short_by = obstacle.short_by.max(denial.short_by);
            obstacle.first = std::cmp::min_by_key(obstacle.first, denial, |denial| (denial.first_seed, denial.first));
        }
        let mut obstacles: Vec<_> = obstacles.into_values().collect();
        obstacles.sort_by(|a, b| b.objects.total_cmp(&a.objects));
        let figures = Figures(variant.figures_of_team(Some(name)));
        Self {
            name,
            figures,
            course: variant.course(Some(name)),
            denied: figures.sum(DENIED),
            waited: figures.sum(&[Metric::BlockedByCapacity]),
            size: figures.mean(Metric::RequestedMean, main_resource).unwrap_or(0.0),
            obstacles,
            runway: Vec::new(),
            is_tolerated: false,
        }
    }

    /// The mean seconds from asking for a claim to its binding.
    pub fn claims_waited(&self) -> f64 {
        self.figures.sum(&[Metric::PvcWaitMean])
    }

    /// What held it back most: a quota key, another rule, the nodes, storage, or nothing.
    pub fn cause(&self) -> &'a str {
        match self.obstacles.first() {
            Some(obstacle) => obstacle.name(),
            None if self.waited > 0.0 => "waiting for nodes",
            None if self.claims_waited() > 0.0 => "waiting for storage",
            None => "",
        }
    }
}

impl<'a> Obstacle<'a> {
    /// The quota key, or else the rule.
    pub fn name(&self) -> &'a str {
        match self.first.key.reason {
            Reason::Quota => &self.first.key.key,
            Reason::LimitRange => "a LimitRange",
            Reason::MustSpecify => "missing requests or limits",
            Reason::NoCoveringQuota => "the lack of a covering quota",
            Reason::Invalid => "invalid objects",
        }
    }
}

pub(crate) const SUBMITTED: &[Metric] = &[Metric::PodsSubmitted, Metric::PvcsSubmitted, Metric::ObjectsSubmitted];
pub(crate) const DENIED: &[Metric] = &[Metric::PodsDenied, Metric::PvcsDenied, Metric::ObjectsDenied];

/// The figures of one team or of the cluster, which are quicker to search than a whole variant's.
#[derive(Clone, Copy)]
pub(crate) struct Figures<'a>(pub &'a [Figure]);

impl<'a> Figures<'a> {
    pub fn of(self, metric: Metric) -> &'a [Figure] {
        let rest = &self.0[self.0.partition_point(|figure| figure.key.metric < metric)..];
        &rest[..rest.iter().take_while(|figure| figure.key.metric == metric).count()]
    }

    pub fn get(self, metric: Metric, resource: &str) -> Option<&'a Figure> {
        self.of(metric).iter().find(|figure| figure.key.resource == resource)
    }

    pub fn mean(self, metric: Metric, resource: &str) -> Option<f64> {
        self.get(metric, resource).map(|figure| figure.statistics.mean)
    }

    /// The sum of the means of metrics that have no resource.
    pub fn sum(self, metrics: &[Metric]) -> f64 {
        metrics.iter().filter_map(|&metric| self.mean(metric, "")).fold(0.0, |sum, mean| sum + mean)
    }
}

/// The resources that a course has any requests for.
pub(crate) fn requested(course: &Course) -> impl Iterator<Item = &str> {
    let peaks = course.columns.iter().filter(|(column, _)| column.gauge == Gauge::RequestedPeak);
    peaks.filter(|(_, band)| band.mean.iter().any(|&peak| peak > 0.0)).map(|(column, _)| column.resource.as_str())
}

/// How near the requests for `resource` came to their limit, where 1 is at it; `None` if there never was one.
pub(crate) fn pressure(course: &Course, resource: &str) -> Option<f64> {
    let (peaks, limits) = (course.band(Gauge::RequestedPeak, resource)?, course.band(Gauge::Limit, resource)?);
    let limited = peaks.mean.iter().zip(&limits.mean).filter(|(_, limit)| **limit > 0.0);
    limited.map(|(peak, limit)| peak / limit).reduce(f64::max)
}

/// The resource that came nearest to its limit.
pub(crate) fn tightest(course: &Course) -> Option<&str> {
    let pressures = requested(course).filter_map(|resource| Some((resource, pressure(course, resource)?)));
    pressures.min_by(|a, b| b.1.total_cmp(&a.1)).map(|(resource, _)| resource)
}

/// By how full the cluster got, plus the share of all refusals that were over the resource.
fn contended_resources(variant: &Variant) -> Vec<&str> {
    let Some(cluster) = variant.course(None) else { return Vec::new() };
    let refused: f64 = variant.denials.iter().map(|denial| denial.objects).sum();
    let score = |resource: &str| {
        let over_it = variant.denials.iter().filter(|denial| measured_resource(&denial.key.key) == resource);
        pressure(cluster, resource).unwrap_or(0.0)
            + over_it.map(|denial| denial.objects / refused.max(1e-9)).sum::<f64>()
    };
    let mut scored: Vec<_> = requested(cluster).map(|resource| (resource, score(resource))).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().map(|(resource, _)| resource).collect()
}

/// Of the figures that have expectations and the cluster's main ones, those that differ between variants.
fn telling_figures(results: &Results, resource: &str) -> Vec<FigureKey> {
    const MOST: usize = 4;
    const MOST_EXPECTED: usize = 2;
    let differs = |key: &FigureKey| {
        let mean = |variant: &Variant| variant.mean(key.team.as_deref(), key.metric, &key.resource);
        results.variants.iter().any(|variant| mean(variant) != mean(results.baseline()))
    };
    let (failed, held): (Vec<_>, Vec<_>) = results.verdicts.iter().partition(|verdict| !verdict.holds());
    let mut keys = indexmap::IndexSet::new();
    for key in failed.iter().chain(&held).map(|verdict| &verdict.key) {
        if keys.len() < MOST_EXPECTED && differs(key) {
            keys.insert(key.clone());
        }
    }
    let usual = [
        (Metric::DenialRate, ""),
        (Metric::WaitP95, ""),
        (Metric::PvcWaitMean, ""),
        (Metric::ReplicaHoursShort, ""),
        (Metric::JobsSkipped, ""),
        (Metric::PodsPreempted, ""),
        (Metric::Cost, ""),
        (Metric::Utilisation, resource),
        (Metric::UnservedRate, ""),
        (Metric::HeadroomMin, resource),
        (Metric::RequestedPeak, resource),
    ];
    let usual = usual.map(|(metric, resource)| FigureKey { team: None, metric, resource: resource.into() });
    // Where all that is refused is dropped and nothing waits, the two rates are one.
    let rate = |variant: &Variant, metric| variant.mean(None, metric, "");
    let rates_agree = results.variants.iter().all(|it| rate(it, Metric::UnservedRate) == rate(it, Metric::DenialRate));
    keys.extend(
        usual.iter().filter(|key| differs(key) && !(rates_agree && key.metric == Metric::UnservedRate)).cloned(),
    );
    if keys.is_empty() {
        keys.insert(usual[0].clone());
    }
    keys.into_iter().take(MOST).collect()
}
