//! The three quota policies that scenarios can name.

use std::collections::BTreeMap;

use crate::manifest::{ResourceList, requested_resource};
use crate::metrics::Unit;
use crate::plan::{Change, ClusterView, KeyView, QuotaPolicy, TeamView};
use crate::{Name, Quantity};

/// The step that a key moves in, in thousandths: a millicore, a mebibyte or a whole object.
fn step_of(key: &str) -> i128 {
    match Unit::of_resource(key) {
        Unit::Cores => 1,
        Unit::Gibibytes => 1000 << 20,
        _ => 1000,
    }
}

/// The change that gives a team so much of a key, unless it has that already.
fn set(team: &TeamView, key: &Name, hard: Quantity) -> Option<Change> {
    let is_new = team.key(key).is_none_or(|own| own.hard.milli() != hard.milli());
    is_new.then(|| Change::Quota { team: team.name.clone(), key: key.clone(), hard })
}

/// Divides what the cluster has now among the teams, by weight.
#[derive(Debug)]
pub(crate) struct Proportional {
    pub weights: BTreeMap<Name, f64>,
    /// Quota keys on requests.
    pub keys: Vec<Name>,
    /// The share of the capacity that is kept back.
    pub reserve: f64,
    pub oversubscription: f64,
}

impl QuotaPolicy for Proportional {
    fn decide(&self, cluster: &ClusterView) -> Vec<Change> {
        let total: f64 = self.weights.values().sum();
        let mut changes = Vec::new();
        for key in &self.keys {
            let (capacity, step) =
                (requested_resource(key).and_then(|name| cluster.capacity.get(name)).unwrap_or_default(), step_of(key));
            let shared = capacity.milli() as f64 * (1.0 - self.reserve) * self.oversubscription;
            for (team, weight) in cluster.teams.iter().filter_map(|team| Some((team, self.weights.get(&team.name)?))) {
                // The nudge keeps a share that is exactly so many steps from being rounded down.
                let steps = (shared * weight / total / step as f64 + 1e-6) as i128;
                changes.extend(set(team, key, Quantity::new(steps * step, capacity.family())));
            }
        }
        changes
    }

    fn start(&self, cluster: &ClusterView) -> Vec<Change> {
        self.decide(cluster)
    }
}

/// Keeps each team's quota a margin above its need, between a floor and a ceiling.
#[derive(Debug)]
pub(crate) struct Elastic {
    /// Its keys are the ones that the policy moves.
    pub ceiling: ResourceList,
    /// A key that is not here stays at or above what the team began with.
    pub floor: ResourceList,
    /// The share above a team's need that it is given.
    pub headroom: f64,
    /// A quota is cut back once less than this share of it is used.
    pub idle_below: f64,
}

impl Elastic {
    /// What a key should be, given its use and its refusals.
    fn wanted(&self, key: &Name, own: &KeyView) -> Quantity {
        let need = if own.lacked.is_zero() { own.used } else { own.hard + own.lacked };
        let ample = (need.milli() as f64 * (1.0 + self.headroom) / step_of(key) as f64).ceil() as i128 * step_of(key);
        let is_idle = own.lacked.is_zero() && own.used.to_f64() < own.hard.to_f64() * self.idle_below;
        let wanted = if is_idle { ample } else { ample.max(own.hard.milli()) };
        let ceiling = self.ceiling.get(key).unwrap_or_default();
        let floor = self.floor.get(key).or(own.original).unwrap_or_default();
        Quantity::new(wanted.max(floor.milli()).min(ceiling.milli()), ceiling.family())
    }

    /// Each team's keys, with what they should be.
    fn wishes<'a>(
        &'a self,
        cluster: &'a ClusterView,
    ) -> impl Iterator<Item = (&'a TeamView, &'a Name, &'a KeyView, Quantity)> {
        let keys = cluster
            .teams
            .iter()
            .flat_map(|team| self.ceiling.names().filter_map(move |key| Some((team, key, team.key(key)?))));
        keys.map(|(team, key, own)| (team, key, own, self.wanted(key, own)))
    }
}

impl QuotaPolicy for Elastic {
    fn decide(&self, cluster: &ClusterView) -> Vec<Change> {
        self.wishes(cluster).filter_map(|(team, key, _, wanted)| set(team, key, wanted)).collect()
    }

    /// A team starts with the quota that it has, within the bounds, or else with the floor, or else the ceiling.
    fn start(&self, cluster: &ClusterView) -> Vec<Change> {
        let mut changes = Vec::new();
        for (team, (key, ceiling)) in
            cluster.teams.iter().flat_map(|team| self.ceiling.iter().map(move |bound| (team, bound)))
        {
            let own = team.key(key).map(|own| own.hard).or(self.floor.get(key)).unwrap_or(ceiling);
            changes.extend(set(
                team,
                key,
                Quantity::new(own.milli().max(self.floor.milli(key)).min(ceiling.milli()), ceiling.family()),
            ));
        }
        changes
    }
}

/// Raises a team's quota as [`Elastic`] would, but first adds the nodes that cover all the teams' quotas.
#[derive(Debug)]
pub(crate) struct Provisioning {
    /// It never finds a quota idle.
    pub growth: Elastic,
    pub pool: Name,
    pub max_nodes: u32,
}

impl QuotaPolicy for Provisioning {
    fn decide(&self, cluster: &ClusterView) -> Vec<Change> {
        let Some(pool) = cluster.pools.iter().find(|pool| pool.name == self.pool) else { return Vec::new() };
        let (mut promised, mut raises, mut added) = (BTreeMap::<&Name, i128>::new(), Vec::new(), 0);
        self.growth.wishes(cluster).for_each(|(_, key, own, _)| *promised.entry(key).or_default() += own.hard.milli());
        let most_added = i128::from(self.max_nodes.saturating_sub(pool.count));
        for (team, key, own, wanted) in self.growth.wishes(cluster) {
            let mut raise = wanted.milli() - own.hard.milli();
            let resource = requested_resource(key).unwrap_or(key);
            if let (each @ 1.., Some(promised)) = (pool.allocatable.milli(resource), promised.get_mut(key)) {
                let spare = cluster.capacity.milli(resource) - *promised;
                raise = raise.min(spare + most_added * each).max(0) / step_of(key) * step_of(key);
                *promised += raise;
                if raise > 0 {
                    added = added.max((raise - spare + each - 1).div_euclid(each));
                }
            }
            raises.extend(set(team, key, Quantity::new(own.hard.milli() + raise, wanted.family())));
        }
        (added > 0)
            .then(|| Change::AddNodes { pool: pool.name.clone(), count: added as u32 })
            .into_iter()
            .chain(raises)
            .collect()
    }

    fn start(&self, cluster: &ClusterView) -> Vec<Change> {
        self.growth.start(cluster)
    }
}
