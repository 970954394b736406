//! PodDisruptionBudgets, and how many more Pods each lets go.

use std::collections::BTreeMap;

use crate::Name;
use crate::admission::Templates;
use crate::cluster::{Cluster, Id, ProfileId, Table, TeamId, TemplateId};
use crate::manifest::{BudgetSpec, CountOrPercent, PodTemplate};

#[derive(Clone, Debug)]
struct Budget {
    spec: BudgetSpec,
    profiles: Vec<ProfileId>,
    templates: Vec<TemplateId>,
}

impl Budget {
    fn covers(&self, pod: &PodTemplate) -> bool {
        self.spec.selector.as_ref().is_some_and(|selector| selector.matches(&pod.metadata.labels))
    }

    /// How many of its Pods are ready, and how many must be. A share, or a most that may be unavailable, is of what
    /// controllers want; without one there is no answer, and nothing may go.
    fn health(&self, cluster: &Cluster, templates: &Templates) -> Option<(u32, u32)> {
        let healthy = self.profiles.iter().map(|&profile| cluster.profiles[profile].ready).sum();
        let expected: u32 = self.templates.iter().map(|&template| templates.all[template].desired).sum();
        let needed = match (self.spec.max_unavailable, self.spec.min_available) {
            (None, Some(CountOrPercent::Count(least))) => least,
            _ if expected == 0 => return None,
            (Some(most), _) => expected.saturating_sub(most.rounded_up(expected)),
            (None, least) => least?.rounded_up(expected),
        };
        Some((healthy, needed))
    }

    fn allowance(&self, cluster: &Cluster, templates: &Templates) -> i64 {
        self.health(cluster, templates).map_or(0, |(healthy, needed)| i64::from(healthy) - i64::from(needed))
    }

    /// A Pod that is not ready may also go while the budget is just met.
    fn lets_go(&self, is_ready: bool, cluster: &Cluster, templates: &Templates) -> bool {
        let has_room = |(healthy, needed)| healthy > needed || (!is_ready && healthy == needed && needed > 0);
        (!is_ready && self.spec.unhealthy_pod_eviction_policy == "AlwaysAllow")
            || self.health(cluster, templates).is_some_and(has_room)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Budgets {
    teams: Table<TeamId, BTreeMap<Name, Budget>>,
    /// How many profiles and templates the budgets have been matched against.
    seen: (usize, usize),
}

impl Budgets {
    pub fn set(&mut self, team: TeamId, name: &Name, spec: Option<&BudgetSpec>) {
        match spec {
            Some(spec) => self
                .teams
                .entry(team)
                .insert(name.clone(), Budget { spec: spec.clone(), profiles: Vec::new(), templates: Vec::new() }),
            None => self.teams.entry(team).remove(name),
        };
        self.seen = (0, 0);
    }

    /// Matches the budgets against the profiles and templates that are new to them.
    pub fn catch_up(&mut self, cluster: &Cluster, templates: &Templates) {
        if self.seen == (0, 0) {
            for budget in self.teams.values_mut().flat_map(BTreeMap::values_mut) {
                (budget.profiles, budget.templates) = Default::default();
            }
        }
        for id in (self.seen.0..cluster.profiles.len()).map(ProfileId::from_index) {
            let profile = &cluster.profiles[id];
            let budgets = self.teams.entry(profile.team).values_mut();
            budgets.filter(|budget| budget.covers(&profile.pod)).for_each(|budget| budget.profiles.push(id));
        }
        for id in (self.seen.1..templates.all.len()).map(TemplateId::from_index) {
            let template = &templates.all[id];
            let budgets = self.teams.entry(template.team).values_mut();
            budgets.filter(|budget| budget.covers(&template.pod)).for_each(|budget| budget.templates.push(id));
        }
        self.seen = (cluster.profiles.len(), templates.all.len());
    }

    pub fn is_empty(&self) -> bool {
        self.teams.values().all(BTreeMap::is_empty)
    }

    /// Whether the API server would evict a Pod of this profile. It never does one that is under two budgets.
    pub fn allow(&self, is_ready: bool, profile: ProfileId, cluster: &Cluster, templates: &Templates) -> bool {
        let mut budgets = self.over(profile, cluster);
        budgets.next().is_none_or(|budget| budget.lets_go(is_ready, cluster, templates)) && budgets.next().is_none()
    }

    fn over<'a>(&'a self, profile: ProfileId, cluster: &Cluster) -> impl Iterator<Item = &'a Budget> + use<'a> {
        let budgets = self.teams.get(cluster.profiles[profile].team).into_iter().flat_map(BTreeMap::values);
        budgets.filter(move |budget| budget.profiles.binary_search(&profile).is_ok())
    }

    /// For Pods of these profiles, whether taking each away, after those before it, would break a budget.
    pub fn breaches(
        &self,
        profiles: impl Iterator<Item = ProfileId>,
        cluster: &Cluster,
        templates: &Templates,
    ) -> impl Iterator<Item = bool> {
        let mut left: Vec<(&Budget, i64)> = Vec::new();
        profiles.map(move |profile| {
            self.over(profile, cluster).fold(false, |breached, budget| {
                let position = left.iter().position(|&(known, _)| std::ptr::eq(known, budget)).unwrap_or_else(|| {
                    left.push((budget, budget.allowance(cluster, templates)));
                    left.len() - 1
                });
                left[position].1 -= 1;
                breached || left[position].1 < 0
            })
        })
    }
}
