//! What admission adds to a Pod: injected containers, default amounts, a priority and an overhead.

use std::collections::BTreeMap;

use super::{Refusal, cost, limit_range, validation};
use crate::Name;
use crate::cluster::{Table, TeamId};
use crate::manifest::{
    Container, LimitRangeSpec, PodSpec, PriorityClass, RuntimeClass, SYSTEM_PRIORITIES, is_hugepages,
};

const DEFAULT_PREEMPTION: &str = "PreemptLowerPriority";

/// What a team's Pods and claims are held to, apart from quotas.
#[derive(Clone, Debug, Default)]
pub(crate) struct TeamRules {
    pub limit_ranges: BTreeMap<Name, LimitRangeSpec>,
    pub injected: Vec<Container>,
    pub injected_init: Vec<Container>,
}

/// The objects that admission consults, apart from quotas.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    teams: Table<TeamId, TeamRules>,
    priorities: BTreeMap<Name, PriorityClass>,
    runtimes: BTreeMap<Name, RuntimeClass>,
    /// Goes up with every change, so that what was worked out from the rules can tell that it is out of date.
    version: u32,
}

impl Rules {
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Notes a change to something else that admission consults, such as the default storage class.
    pub fn touch(&mut self) {
        self.version += 1;
    }

    pub fn team_mut(&mut self, team: TeamId) -> &mut TeamRules {
        self.version += 1;
        self.teams.entry(team)
    }

    pub fn priorities_mut(&mut self) -> &mut BTreeMap<Name, PriorityClass> {
        self.version += 1;
        &mut self.priorities
    }

    pub fn runtimes_mut(&mut self) -> &mut BTreeMap<Name, RuntimeClass> {
        self.version += 1;
        &mut self.runtimes
    }

    pub fn limit_ranges(&self, team: TeamId) -> impl Iterator<Item = &LimitRangeSpec> {
        self.teams.get(team).into_iter().flat_map(|rules| rules.limit_ranges.values())
    }

    pub fn default_priority(&self) -> Option<(&Name, &PriorityClass)> {
        self.priorities.iter().find(|(_, class)| class.global_default)
    }

    /// Gives a new Pod all that it lacks. None of this depends on its amounts, unless it has pod-level ones.
    pub fn complete(&self, team: TeamId, spec: &mut PodSpec) -> Result<(), Refusal> {
        if let Some(rules) = self.teams.get(team) {
            inject(&mut spec.containers, &rules.injected);
            inject(&mut spec.init_containers, &rules.injected_init);
        }
        self.complete_amounts(team, spec);
        self.resolve_priority(spec)?;
        self.resolve_runtime(spec)
    }

    /// The part of [`Rules::complete`] that a resize goes through again.
    pub fn complete_amounts(&self, team: TeamId, spec: &mut PodSpec) {
        for Container { resources, .. } in spec.all_containers_mut() {
            resources.requests.fill_from(&resources.limits);
        }
        complete_pod_level(spec);
        self.limit_ranges(team).for_each(|range| limit_range::apply_defaults(range, spec));
    }

    /// Judges a completed Pod by everything but quota.
    pub fn check(&self, team: TeamId, spec: &PodSpec) -> Result<(), Refusal> {
        validation::pod(spec)?;
        self.limit_ranges(team).try_for_each(|range| limit_range::check_pod(range, spec))?;
        let class_has_overhead =
            || self.runtimes.get(&spec.runtime_class_name).is_some_and(|class| !class.overhead.pod_fixed.is_empty());
        if !spec.overhead.is_empty() && !class_has_overhead() {
            return Err(rejected("Pod Overhead set without corresponding RuntimeClass defined Overhead"));
        }
        Ok(())
    }

    fn resolve_priority(&self, spec: &mut PodSpec) -> Result<(), Refusal> {
        if let (true, Some((name, _))) = (spec.priority_class_name.is_empty(), self.default_priority()) {
            spec.priority_class_name = name.clone();
        }
        let name = &spec.priority_class_name;
        let system = SYSTEM_PRIORITIES.iter().find(|(known, _)| known == name);
        let (value, policy) = match (self.priorities.get(name), system) {
            (Some(class), _) => (class.value, class.preemption_policy.as_deref().unwrap_or(DEFAULT_PREEMPTION)),
            (None, Some(&(_, value))) => (value, DEFAULT_PREEMPTION),
            (None, None) if name.is_empty() => (0, DEFAULT_PREEMPTION),
            (None, None) => {
                return Err(Refusal::forbidden(format_args!("no PriorityClass with name {name} was found")));
            }
        };
        let contradicts = |field: &str, given: &dyn std::fmt::Display, computed: &dyn std::fmt::Display| {
            Err(Refusal::forbidden(format_args!(
                "the {field} ({given}) must not be provided in pod spec; \
                 priority admission controller computed {computed} from the given PriorityClass name"
            )))
        };
        if let Some(given) = spec.priority.filter(|&given| given != value) {
            return contradicts("integer value of priority", &given, &value);
        }
        if let Some(given) = spec.preemption_policy.as_ref().filter(|&given| given != policy) {
            return contradicts("string value of PreemptionPolicy", given, &policy);
        }
        (spec.priority, spec.preemption_policy) = (Some(value), Some(policy.into()));
        Ok(())
    }

    fn resolve_runtime(&self, spec: &mut PodSpec) -> Result<(), Refusal> {
        let name = &spec.runtime_class_name;
        if name.is_empty() {
            return Ok(());
        }
        let class =
            self.runtimes.get(name).ok_or_else(|| rejected(format_args!("RuntimeClass \"{name}\" not found")))?;
        let overhead = &class.overhead.pod_fixed;
        if !overhead.is_empty() {
            if !spec.overhead.is_empty() && !spec.overhead.same_amounts(overhead) {
                return Err(rejected("Pod's Overhead doesn't match RuntimeClass's defined Overhead"));
            }
            spec.overhead = overhead.clone();
        }
        for (key, value) in &class.scheduling.node_selector {
            if let Some(own) = spec.node_selector.insert(key.clone(), value.clone()).filter(|own| own != value) {
                return Err(Refusal::forbidden(format_args!(
                    "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {value}; pod.spec.nodeSelector[{key}] = {own}"
                )));
            }
        }
        spec.tolerations.extend(class.scheduling.tolerations.iter().cloned());
        Ok(())
    }
}

fn rejected(why: impl std::fmt::Display) -> Refusal {
    Refusal::forbidden(format_args!("pod rejected: {why}"))
}

fn inject(containers: &mut Vec<Container>, injected: &[Container]) {
    for container in injected {
        if containers.iter().all(|own| own.name != container.name) {
            containers.push(container.clone());
        }
    }
}

/// A missing pod-level request is the containers' sum if they have one, and else the pod-level limit.
fn complete_pod_level(spec: &mut PodSpec) {
    if spec.resources.is_empty() {
        return;
    }
    let mut pages = cost::container_limits(spec);
    pages.retain(|name| is_hugepages(name) && spec.resources.requests.get(name).is_none());
    spec.resources.limits.fill_from(&pages);
    if !spec.resources.limits.is_empty() {
        let mut defaults = cost::container_requests(spec);
        defaults.retain(|name| !is_hugepages(name));
        defaults.fill_from(&spec.resources.limits);
        defaults.retain(cost::is_pod_level);
        spec.resources.requests.fill_from(&defaults);
    }
}
