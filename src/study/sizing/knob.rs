//! A path that a search turns up or down, and which expectations more of it can meet.

use super::range::{Grid, Vary};
use crate::manifest::{CLAIMS, CPU, Metadata, PODS, QuotaSpec, counted_resource, is_same_quota_key};
use crate::metrics::{Metric, Unit};
use crate::plan::Plan;
use crate::scenario::{Override, Scenario};
use crate::study::Verdict;
use crate::study::expect::{Expectation, Whose};
use crate::{Name, Place, Result};

#[derive(Clone, Debug)]
pub(super) struct Knob {
    pub path: String,
    pub grid: Grid,
    pub kind: Kind,
    pub unit: Unit,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// A key of a team's quota, with the quota's name if the path gives one.
    Quota {
        team: Name,
        quota: Option<Name>,
        key: String,
    },
    /// A pool's count, with the price of a node-hour if it has one, or the shape of its nodes.
    Nodes {
        price: Option<f64>,
    },
    Storage,
}

impl Knob {
    /// One for each path that `vary` matches.
    pub(super) fn all(vary: &Vary, scenario: &Scenario, plan: &Plan) -> Result<Vec<Self>> {
        let paths = scenario.expand(&vary.path).map_err(|error| error.at(&vary.place))?;
        let knob = |path: String| {
            let kind = Kind::of(&path, plan).ok_or_else(|| {
                let remedy = "vary a key of a team's quota, the count of a pool, or the capacity of a storage class";
                vary.place.error(format!("`{path}` cannot be sized")).remedy(remedy)
            })?;
            if matches!(&kind, Kind::Quota { team, .. } if plan.policies.iter().any(|it| it.teams.contains(team))) {
                let remedy = "take the team out of the policy, or compare the policy's settings with --sweep";
                return Err(vary.place.error(format!("a policy sets the quota of `{path}`")).remedy(remedy));
            }
            let unit = match &kind {
                Kind::Quota { key, .. } => Unit::of_resource(key),
                Kind::Nodes { .. } => Unit::of_resource(path.rsplit('.').next().unwrap_or_default()),
                Kind::Storage => Unit::Gibibytes,
            };
            if unit == Unit::Gibibytes && vary.grid.is_whole && vary.grid.high.ceil() < 1_000_000 {
                return Err(vary.place.error("the range needs its unit").remedy("write it as 1Gi..512Gi"));
            }
            if unit == Unit::Count && !vary.grid.is_whole {
                return Err(vary.place.error(format!("`{path}` is a count")).remedy("give whole numbers, as in 1..50"));
            }
            Ok(Self { path, grid: vary.grid, kind, unit, place: vary.place.clone() })
        };
        paths.into_iter().map(knob).collect()
    }

    pub(super) fn set_to(&self, number: i128) -> Result<Override> {
        let value = self.grid.value(number);
        // A count of nodes cannot be written `1k`.
        let value = if self.grid.is_whole { value.ceil().to_string() } else { value.to_string() };
        Override::parse(&format!("{}={value}", self.path), self.place.clone())
    }

    pub(super) fn team(&self) -> Option<&Name> {
        if let Kind::Quota { team, .. } = &self.kind { Some(team) } else { None }
    }

    /// Whether this knob is the quota key `key`, however either is spelt.
    pub(super) fn is_key(&self, key: &str) -> bool {
        matches!(&self.kind, Kind::Quota { key: own, .. } if is_same_quota_key(own, key))
    }

    /// Whether this knob is a key of this quota.
    pub(super) fn is_in(&self, metadata: &Metadata, spec: &QuotaSpec) -> bool {
        let Kind::Quota { team, quota, .. } = &self.kind else { return false };
        *team == metadata.namespace
            && quota.as_ref().is_none_or(|name| *name == metadata.name)
            && spec.hard.names().any(|key| self.is_key(key))
    }

    /// Whether `metric` would show it if this knob were turned too low.
    pub(super) fn shows_in(&self, metric: Metric) -> bool {
        use Metric::*;
        match &self.kind {
            Kind::Quota { key, .. } => {
                let [of_pods, of_claims] = [PODS, CLAIMS].map(|resource| counted_resource(key) == Some(resource));
                match metric {
                    DeniedAttempts | QuotaRunsOut => true,
                    DenialRate | UnservedRate => of_pods || of_claims,
                    PvcsDenied => of_claims,
                    ObjectsDenied => !of_pods && !of_claims,
                    PodsDenied | BlockedByQuota => of_pods,
                    _ => false,
                }
            }
            Kind::Nodes { .. } => matches!(
                metric,
                WaitMean
                    | WaitP95
                    | PendingPeak
                    | BlockedByCapacity
                    | WaitingByCause
                    | UnservedRate
                    | PoolRunsOut
                    | HeadroomMin
                    | PoolHeadroomMin
                    | ZoneHeadroomMin
                    | Utilisation
                    | PoolUtilisation
            ),
            Kind::Storage => matches!(
                metric,
                PvcWaitMean | UnservedRate | ClassRunsOut | HeadroomMin | ClassHeadroomMin | ClassUtilisation
            ),
        }
    }

    /// Whether `expectation` keeps the search from starving what this knob serves.
    fn is_guarded_by(&self, expectation: &Expectation) -> bool {
        let Expectation { metric, min, max, whose, resource, .. } = expectation;
        let is_bounded = if more_is_better(*metric) {
            min.is_some()
        } else {
            max.is_some_and(|max| !metric.is_share() || max < 1.0)
        };
        let is_in_scope = match (&self.kind, metric) {
            (Kind::Quota { team, .. }, _) => expectation.is_about(team),
            // A team's headroom is in its quota.
            (kind, Metric::HeadroomMin | Metric::Utilisation) => {
                *whose == Whose::Cluster && (*kind == Kind::Storage) == (resource.as_deref() == Some("storage"))
            }
            _ => true,
        };
        self.shows_in(*metric) && is_bounded && is_in_scope
    }

    /// The bounds that must be added to the `stated` ones, if any, so that this knob starves nobody.
    pub(super) fn guards(&self, stated: &[Expectation]) -> Result<Vec<Expectation>> {
        if stated.iter().any(|expectation| self.is_guarded_by(expectation)) {
            return Ok(Vec::new());
        }
        let implied = stated.iter().filter_map(|stated| match (&self.kind, &stated.whose, stated.metric) {
            // A small team can lose everything while the cluster's rate stays low.
            (Kind::Quota { team, .. }, Whose::Cluster, _) => {
                Some(Expectation { whose: Whose::Team(team.clone()), min: None, ..stated.clone() })
            }
            (Kind::Storage, _, Metric::WaitMean | Metric::WaitP95) => {
                Some(Expectation { metric: Metric::PvcWaitMean, min: None, ..stated.clone() })
            }
            _ => None,
        });
        let implied: Vec<_> = implied.filter(|expectation| self.is_guarded_by(expectation)).collect();
        if !implied.is_empty() {
            return Ok(implied);
        }
        let (unbounded, example) = match &self.kind {
            Kind::Quota { team, .. } if !self.shows_in(Metric::DenialRate) => {
                (format!("the denials of `{team}`'s other objects"), "{team: \"*\", metric: objects_denied, max: 0}")
            }
            Kind::Quota { team, .. } => {
                (format!("the denials or `unserved_rate` of `{team}`"), "{team: \"*\", metric: denial_rate, max: 1%}")
            }
            Kind::Nodes { .. } => ("waiting or headroom".into(), "{metric: wait_p95, max: 1m}"),
            Kind::Storage => ("the waiting of claims or storage headroom".into(), "{metric: pvc_wait_mean, max: 1m}"),
        };
        Err(self
            .place
            .error(format!("no expectation bounds {unbounded}, so starving `{}` would pass", self.path))
            .remedy(format!("add one under `expect`, such as {example}")))
    }
}

impl Kind {
    fn of(path: &str, plan: &Plan) -> Option<Self> {
        let (section, rest) = path.split_once('.')?;
        match section {
            "teams" => {
                let (team, rest) = after_name(rest, plan.teams.iter().map(|team| &team.name))?;
                let (quota, key) = match rest.split_once('.')? {
                    ("quota", key) => (None, key),
                    ("quotas", rest) => {
                        let own = plan.quotas().filter(|(metadata, _)| metadata.namespace == *team);
                        let (quota, key) = after_name(rest, own.map(|(metadata, _)| &metadata.name))?;
                        (Some(quota.clone()), key)
                    }
                    _ => return None,
                };
                Some(Self::Quota { team: team.clone(), quota, key: key.to_owned() })
            }
            "nodes" if !rest.ends_with(".price") => {
                let pool = plan.pools.iter().find(|pool| rest.strip_suffix(".count") == Some(&pool.name));
                Some(Self::Nodes { price: pool.and_then(|pool| pool.price) })
            }
            "storage" if !rest.ends_with(".price") => Some(Self::Storage),
            _ => None,
        }
    }
}

/// The longest of the names that a path begins with, and the keys after it.
fn after_name<'a, 'n>(path: &'a str, names: impl Iterator<Item = &'n Name>) -> Option<(&'n Name, &'a str)> {
    let split = names.filter_map(|name| Some((name, path.strip_prefix(name.as_str())?.strip_prefix('.')?)));
    split.max_by_key(|(name, _)| name.len())
}

fn more_is_better(metric: Metric) -> bool {
    use Metric::*;
    metric.is_headroom()
        || metric.is_runway()
        || matches!(
            metric,
            PodsScheduled | RolloutsFinished | RolloutAvailability | JobsSucceeded | ServedShare | Fairness
        )
}

/// Whether a verdict fails for want of quota or capacity. One that fails on cost or idleness wants less instead.
pub(super) fn wants_more(verdict: &Verdict) -> bool {
    use Metric::*;
    let metric = verdict.key.metric;
    let grows_with_supply = metric.unit(CPU) == Unit::Money
        || matches!(
            metric,
            NodeHours
                | NodesPeak
                | CapacityMean
                | RequestedMean
                | RequestedPeak
                | PoolStranded
                | ZoneStranded
                | Oversubscription
        );
    !verdict.holds()
        && !grows_with_supply
        && verdict.got.is_none_or(|got| more_is_better(metric) == verdict.min.is_some_and(|min| got < min))
}
