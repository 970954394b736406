//! The `expect` section: bounds on figures, and how they are held against results.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use smol_str::format_smolstr;

use super::figures::statistics_of;
use super::{Statistic, Variant, Verdict, WHOLE_CLUSTER};
use crate::cluster::Cause;
use crate::controller::SHORTFALL_CAUSES;
use crate::input::Node;
use crate::manifest::counted_resource;
use crate::metrics::{FigureKey, Metric, Unit};
use crate::plan::{POLICY_QUOTA, Plan};
use crate::scenario::Scenario;
use crate::{Error, Name, Place, Quantity, Result, Time};

const EVERY: &str = "*";

/// Whose figures an expectation is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Whose {
    Cluster,
    Team(Name),
    EveryTeam,
}

#[derive(Clone, Debug, Serialize, Deserialize, PartialEq)]
pub(super) struct Expectation {
    /// Not kept in shards, which may have been run from different folders.
    #[serde(skip)]
    pub place: Option<Place>,
    /// `None` is every variant.
    pub variant: Option<Name>,
    pub whose: Whose,
    pub metric: Metric,
    /// `None` is the figure that has no resource, or if there is no such figure, each resource.
    pub resource: Option<Name>,
    pub statistic: Statistic,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Metric {
    pub(crate) fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().copied().find(|metric| metric.name() == name);
        found.ok_or_else(|| Error::unknown("metric", name, Self::ALL.iter().map(|metric| metric.name())))
    }
}

impl Expectation {
    /// The scenario's expectations, with the names in them checked against the plans of the variants.
    pub(super) fn all(scenario: &Scenario, plans: &[(&str, &Plan)]) -> Result<Vec<Self>> {
        let nodes = scenario.section("expect").map_or(&[][..], Node::items);
        let read = |node: &Node| {
            let expectation = Self::read(node)?;
            expectation.check_bounds().and_then(|()| expectation.check_names(plans)).map_err(|it| node.blame(it))?;
            Ok(expectation)
        };
        nodes.iter().map(read).collect()
    }

    fn read(node: &Node) -> Result<Self> {
        node.fields(&["variant", "team", "metric", "resource", "stat", "min", "max"])?;
        let name = node.required("metric")?;
        let metric = Metric::named(name.text()?).map_err(|error| error.at(name.place()))?;
        let resource = node.get::<Name>("resource")?.filter(|resource| resource != EVERY);
        if metric.is_amount() && resource.is_none() {
            let error = node.error(format!("`{}` needs a resource, which gives the bound its unit", metric.name()));
            return Err(error.remedy("add one, such as `resource: cpu`"));
        }
        let whose = match node.get::<Name>("team")?.filter(|team| team != WHOLE_CLUSTER) {
            None if metric == Metric::QuotaRunsOut => Whose::EveryTeam,
            None => Whose::Cluster,
            Some(team) if team == EVERY => Whose::EveryTeam,
            Some(team) => Whose::Team(team),
        };
        let statistic = node.child("stat").map(|stat| stat.one_of(&Statistic::ALL.map(|it| (it.name(), it))));
        let unit = metric.unit(resource.as_deref().unwrap_or_default());
        let bound = |key| node.child(key).map(|bound| amount_in(unit, bound)).transpose();
        Ok(Self {
            place: Some(node.place().clone()),
            variant: node.get("variant")?,
            whose,
            metric,
            resource,
            statistic: statistic.unwrap_or(Ok(Statistic::Mean))?,
            min: bound("min")?,
            max: bound("max")?,
        })
    }

    fn check_bounds(&self) -> Result<()> {
        let (cause, remedy) = match (self.min, self.max) {
            (None, None) => ("there is no bound, so this cannot fail", "add `min:` or `max:`"),
            (Some(min), Some(max)) if min > max => ("`min` is above `max`", "swap them"),
            (min, Some(max)) if self.metric.is_share() && (max > 1.0 || max == 1.0 && min.is_none()) => {
                ("this bound is 100% or more, so it cannot fail", "for a percentage write the sign, as in `max: 5%`")
            }
            _ => return Ok(()),
        };
        Err(Error::new(cause).remedy(remedy))
    }

    fn check_names(&self, plans: &[(&str, &Plan)]) -> Result<()> {
        if let Some(variant) = &self.variant {
            known("variant", variant, plans.iter().map(|&(name, _)| name.into()))?;
        }
        let plans = || plans.iter().filter(|(name, _)| self.covers(name)).map(|&(_, plan)| plan);
        let teams = || plans().flat_map(|plan| &plan.teams).map(|team| team.name.clone());
        match &self.whose {
            Whose::Team(team) => known("team", team, teams())?,
            Whose::EveryTeam if teams().next().is_none() => known("team", EVERY, teams())?,
            _ => {}
        }
        if !self.metric.is_runway() {
            return Ok(());
        }
        plans().try_for_each(|plan| self.check_length(plan))?;
        // What never runs out has no figure, so a misspelt name would pass.
        let exhaustible: Vec<Name> = plans().flat_map(|plan| self.exhaustible(plan)).collect();
        match &self.resource {
            Some(resource) => known("resource", resource, exhaustible.into_iter()),
            None if exhaustible.is_empty() => Err(Error::new(format!("`{}` matches nothing", self.metric.name()))
                .remedy("quotas belong to a team; pools and storage classes to the cluster, so give those no `team`")),
            None => Ok(()),
        }
    }

    fn check_length(&self, plan: &Plan) -> Result<()> {
        if self.min.is_some_and(|min| min > plan.clock.duration.seconds()) {
            let error = Error::new(format!("a run of {} cannot show that anything lasts longer", plan.clock.duration));
            return Err(error.remedy("lengthen `duration`"));
        }
        Ok(())
    }

    /// The resources that a runway metric can have.
    fn exhaustible(&self, plan: &Plan) -> Vec<Name> {
        match (self.metric, &self.whose) {
            (Metric::PoolRunsOut, Whose::Cluster) => plan.pools.iter().map(|pool| pool.name.clone()).collect(),
            (Metric::ClassRunsOut, Whose::Cluster) => plan.storage.iter().map(|class| class.name.clone()).collect(),
            (Metric::QuotaRunsOut, _) => {
                let quotas = plan.quotas_ever().into_iter().filter(|(team, ..)| self.is_about(team));
                let keys =
                    quotas.flat_map(|(_, name, hard)| hard.names().map(move |key| format_smolstr!("{name}/{key}")));
                keys.chain(self.made_by_policy(plan)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Only a run shows which keys a policy sets, so any valid one is taken.
    fn made_by_policy(&self, plan: &Plan) -> Option<Name> {
        plan.policies.iter().flat_map(|policy| &policy.teams).find(|team| self.is_about(team))?;
        let resource = self.resource.as_deref().and_then(|resource| resource.split_once('/'));
        let key = resource.map(|(_, key)| key).filter(|key| counted_resource(key).is_some());
        Some(format_smolstr!("{POLICY_QUOTA}/{}", key.unwrap_or("KEY")))
    }

    fn covers(&self, variant: &str) -> bool {
        self.variant.as_ref().is_none_or(|only| only == variant)
    }

    pub(super) fn applies_to(&self, variant: &str, plan: &Plan) -> bool {
        self.covers(variant) && (self.whose == Whose::Cluster || plan.teams.iter().any(|it| self.is_about(&it.name)))
    }

    pub(super) fn is_about(&self, team: &str) -> bool {
        matches!(&self.whose, Whose::Team(name) if name == team) || self.whose == Whose::EveryTeam
    }

    pub(super) fn verdicts(&self, variant: &Variant, seeds: usize) -> Vec<Verdict> {
        let of_team = |team: &Name| self.verdicts_of(Some(team), variant, seeds);
        match &self.whose {
            _ if !self.covers(&variant.name) => Vec::new(),
            Whose::Cluster => self.verdicts_of(None, variant, seeds),
            // A variant may remove the team, or be the only one to add it.
            Whose::Team(team) if variant.figures_of(Some(team), Metric::PodsSubmitted).is_empty() => Vec::new(),
            Whose::Team(team) => of_team(team),
            Whose::EveryTeam => {
                let mut all: Vec<_> = variant.teams().flat_map(of_team).collect();
                if all.iter().any(|verdict| verdict.got.is_some()) {
                    all.retain(|verdict| verdict.seeds > 0 || was_starved(&verdict.key, variant));
                }
                all
            }
        }
    }

    fn verdicts_of(&self, team: Option<&Name>, variant: &Variant, seeds: usize) -> Vec<Verdict> {
        let figures = variant.figures_of(team.map(Name::as_str), self.metric);
        let resources: Vec<Name> = match (&self.resource, figures.first()) {
            (None, Some(first)) if !first.key.resource.is_empty() => {
                figures.iter().map(|figure| figure.key.resource.clone()).collect()
            }
            (resource, _) => vec![resource.clone().unwrap_or_default()],
        };
        let keys =
            resources.into_iter().map(|resource| FigureKey { team: team.cloned(), metric: self.metric, resource });
        keys.map(|key| self.verdict(key, variant, seeds)).collect()
    }

    fn verdict(&self, key: FigureKey, variant: &Variant, seeds: usize) -> Verdict {
        let mut values = variant.observations(&key, seeds);
        let is_rate_of_nothing = self.metric.is_rate() && variant.submitted(key.team.as_deref()) == 0.0;
        values.retain(|value| !value.is_nan() && !is_rate_of_nothing);
        let Self { statistic, min, max, .. } = *self;
        let got = statistics_of(self.metric, &values).and_then(|statistics| statistics.get(statistic));
        let variant = variant.name.clone();
        let verdict = Verdict { variant, key, statistic, min, max, got, seeds: values.len(), seeds_outside: 0 };
        Verdict { seeds_outside: values.iter().filter(|&&value| !verdict.allows(value)).count(), ..verdict }
    }
}

/// Whether a team lacks a wait because all that it asked for was dropped, and not because it asked for nothing.
fn was_starved(key: &FigureKey, variant: &Variant) -> bool {
    let asked = match key.metric {
        Metric::WaitMean | Metric::WaitP95 => Metric::PodsSubmitted,
        Metric::PvcWaitMean => Metric::PvcsSubmitted,
        _ => return false,
    };
    variant.mean(key.team.as_deref(), asked, "").is_some_and(|submitted| submitted > 0.0)
}

/// Refuses an expectation whose resource no figure of its metric has. Only a run shows which there are.
pub(super) fn check_resources(expectations: &[Expectation], variants: &[Variant]) -> Result<()> {
    for expectation in expectations.iter().filter(|expectation| !expectation.metric.is_runway()) {
        let Some(resource) = &expectation.resource else { continue };
        let keys = variants.iter().flat_map(|variant| &variant.figures).map(|figure| &figure.key);
        // What never happened has no figure, and is no misspelling.
        let (sibling, causes): (_, &[&str]) = match expectation.metric {
            Metric::WaitingByCause => (None, &Cause::NAMES),
            Metric::ReplicaHoursShort => (None, &SHORTFALL_CAUSES),
            Metric::JobsSkipped | Metric::JobsSucceeded | Metric::JobsFailed => (Some(Metric::JobsActivePeak), &[]),
            _ => (None, &[]),
        };
        let keys = keys.filter(|key| key.metric == expectation.metric || Some(key.metric) == sibling);
        let (keys, causes) = (keys.filter(|key| !key.resource.is_empty()), causes.iter().copied().map(Name::from));
        known("resource", resource, keys.map(|key| key.resource.clone()).chain(causes))
            .map_err(|error| expectation.place.iter().fold(error.within(expectation.metric.name()), Error::at))?;
    }
    Ok(())
}

fn known(what: &str, name: &str, names: impl Iterator<Item = Name> + Clone) -> Result<()> {
    if names.clone().any(|known| known == name) {
        return Ok(());
    }
    Err(Error::unknown(what, name, names.collect::<BTreeSet<_>>()))
}

/// A value as people write it (`1%`, `5m`, `20Gi`), in the unit of results.
pub(super) fn amount_in(unit: Unit, node: &Node) -> Result<f64> {
    let text = node.text()?.trim();
    let plain = text.parse::<f64>().ok().filter(|number| number.is_finite());
    let quantity = || text.parse::<Quantity>().map(|it| it.to_f64() / unit.scale()).map_err(|it| node.blame(it));
    match (unit, plain) {
        (Unit::Fraction, _) => node.to(),
        (Unit::Gibibytes, Some(bytes)) if bytes != 0.0 && bytes.abs() < 1e6 => {
            Err(node.error(format!("`{text}` needs its unit")).remedy(format!("write {text}Gi or {text}Mi")))
        }
        (Unit::Gibibytes, _) | (Unit::Count | Unit::Cores | Unit::Money, None) => quantity(),
        (_, Some(number)) => Ok(number),
        (Unit::Seconds, None) => node.to().map(Time::seconds),
        (Unit::Hours, None) => node.to().map(|time: Time| time.seconds() / 3600.0),
    }
}
