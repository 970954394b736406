//! Turns what a profile says about placement into node tests and censuses, once for all its Pods.

use super::census::{Effect, Subject};
use super::filter::{Filters, Spread, VolumeTests};
use super::groups::Matcher;
use super::node_tests::Test;
use super::preferences::Preferences;
use super::{CensusId, FiltersId, GroupId, Scheduler, TestId};
use crate::Name;
use crate::cluster::{Cluster, Nodes, PodState, Profile, ProfileId};
use crate::manifest::*;
use crate::storage::{Needs, PinId, Storage};

/// The topology keys and skews by which the Pods of a Service or a controller are spread if they do not say.
const DEFAULT_SPREAD: [(&str, u32); 2] = [(HOSTNAME_LABEL, 3), (ZONE_LABEL, 5)];
const ANY_ADDRESS: &str = "0.0.0.0";

#[derive(Clone, Debug)]
pub(super) struct Route {
    pub filters: FiltersId,
    pub preferences: Option<Box<Preferences>>,
}

impl Scheduler {
    /// Takes in the profiles that admission has made since the last call.
    #[inline]
    pub fn catch_up(&mut self, cluster: &Cluster) {
        while self.groups.presences.len() < cluster.profiles.len() {
            self.add_profile(cluster);
        }
    }

    pub(super) fn volume_tests(&mut self, needs: &Needs, storage: &Storage, nodes: &Nodes) -> VolumeTests {
        if let Some(&known) = self.volume_tests.get(needs) {
            return known;
        }
        let mut all = |pins: &[PinId]| {
            let selected = |&pin: &PinId| Test::Selected(Labels::new(), Some(storage.pins[pin].clone()));
            let tests = pins.iter().map(|pin| self.tests.id(selected(pin), nodes)).collect();
            self.tests.id(Test::All(tests), nodes)
        };
        let tests = VolumeTests { bound: all(&needs.bound), unbound: all(&needs.unbound) };
        *self.volume_tests.entry(needs.clone()).or_insert(tests)
    }

    #[cold]
    fn add_profile(&mut self, cluster: &Cluster) {
        let id = self.groups.add_profile(cluster);
        let profile = &cluster.profiles[id];
        let Affinity { pod_affinity, pod_anti_affinity, .. } = &profile.pod.spec.affinity;
        let attracts = pod_affinity.required.iter().map(|term| (term, Effect::Weighs(1)));
        let repels = pod_anti_affinity.required.iter().map(|term| (term, Effect::Repels));
        let weighs = weighted_terms(&profile.pod.spec).map(|(term, weight)| (term, Effect::Weighs(weight)));
        let mut carried = Vec::new();
        for (term, effect) in attracts.chain(repels).chain(weighs) {
            let group = self.groups.id(vec![matcher(term, profile, cluster)], cluster);
            carried.push(self.census(Subject::Carriers(group, effect), &term.topology_key, cluster));
        }
        for (protocol, port, address) in host_ports(&profile.pod.spec) {
            for address in [None, Some(address)] {
                carried.push(self.census(Subject::Port(protocol.clone(), port, address), &Name::default(), cluster));
            }
        }
        carried.into_iter().for_each(|census| self.groups.carry(id, census));
    }

    fn census(&mut self, subject: Subject, key: &Name, cluster: &Cluster) -> CensusId {
        let (id, is_new) = self.censuses.id(subject.clone(), key, &mut self.tests, &cluster.nodes);
        match subject {
            Subject::Members(group) | Subject::LiveMembers(group, _) if is_new => {
                self.groups.add_census(group, id);
                self.count_members(group, id, cluster);
            }
            Subject::Carriers(group, effect) if is_new => {
                self.groups.all[group].terms.push((id, effect));
                for &member in &self.groups.all[group].members {
                    self.queues.regroup |= self.routes.entry(member).take().is_some() && effect == Effect::Repels;
                }
            }
            _ => {}
        }
        id
    }

    fn count_members(&mut self, group: GroupId, census: CensusId, cluster: &Cluster) {
        let presences = &self.groups.presences;
        if self.groups.all[group].members.iter().all(|&member| presences[member].placed == 0) {
            return;
        }
        for (_, pod) in cluster.pods.iter().filter(|(_, pod)| pod.state.takes_room()) {
            if let Some(node) = pod.node.filter(|_| presences[pod.profile].groups.contains(&group))
                && (pod.state != PodState::Terminating || !self.censuses.is_live_only(census))
            {
                self.censuses.add(census, node, presences[pod.profile].priority, 1, &self.tests);
            }
        }
    }

    fn members(&mut self, terms: &[PodTerm], key: &Name, profile: &Profile, cluster: &Cluster) -> CensusId {
        let group = self.groups.id(terms.iter().map(|term| matcher(term, profile, cluster)).collect(), cluster);
        self.census(Subject::Members(group), key, cluster)
    }

    #[cold]
    pub(super) fn add_route(&mut self, cluster: &Cluster, id: ProfileId) -> FiltersId {
        let groups = self.groups.presences[id].groups.iter();
        let terms: Vec<_> = groups.flat_map(|&group| &self.groups.all[group].terms).copied().collect();
        let filters = self.plan_filters(cluster, id, &terms);
        let preferences = self.plan_preferences(cluster, id, &filters, &terms);
        let preferences = (preferences != Preferences::default()).then(|| preferences.into());
        self.routes.entry(id).insert(Route { filters: self.filters.add(filters).0, preferences }).filters
    }

    fn plan_filters(&mut self, cluster: &Cluster, id: ProfileId, terms: &[(CensusId, Effect)]) -> Filters {
        let profile = &cluster.profiles[id];
        let (spec, everywhere) = (&profile.pod.spec, || Test::All(Vec::new()));
        let Affinity { node_affinity, pod_affinity, pod_anti_affinity } = &spec.affinity;
        let [named, uncordoned, tolerated, selected] = [
            node_affinity.required.as_ref().and_then(named_nodes).map_or_else(everywhere, Test::Named),
            if spec.tolerates_cordon() { everywhere() } else { Test::Uncordoned },
            Test::Tolerated(spec.tolerations.clone()),
            Test::Selected(spec.node_selector.clone(), node_affinity.required.clone()),
        ]
        .map(|test| self.tests.id(test, &cluster.nodes));
        let mut filters = Filters {
            named,
            uncordoned,
            tolerated,
            selected,
            fixed: self
                .tests
                .id(Test::All(vec![self.tests.reachable, uncordoned, tolerated, selected]), &cluster.nodes),
            extras: profile.extras.iter().copied().collect(),
            ports: Vec::new(),
            spread: Vec::new(),
            affinity: Vec::new(),
            attracts_itself: pod_affinity
                .required
                .iter()
                .all(|term| matcher(term, profile, cluster).matches(cluster, id)),
            anti_affinity: Vec::new(),
            repelled_by: terms
                .iter()
                .filter(|(_, effect)| *effect == Effect::Repels)
                .map(|&(census, _)| census)
                .collect(),
        };
        for (protocol, port, address) in host_ports(spec) {
            let rivals =
                if address == ANY_ADDRESS { vec![None] } else { vec![Some(address), Some(ANY_ADDRESS.into())] };
            for address in rivals {
                filters.ports.push(self.census(
                    Subject::Port(protocol.clone(), port, address),
                    &Name::default(),
                    cluster,
                ));
            }
        }
        for term in &pod_affinity.required {
            filters.affinity.push(self.members(&pod_affinity.required, &term.topology_key, profile, cluster));
        }
        for term in &pod_anti_affinity.required {
            filters.anti_affinity.push(self.members(std::slice::from_ref(term), &term.topology_key, profile, cluster));
        }
        let hard = constraints(spec, "DoNotSchedule");
        let labelled = self.has_keys(&hard, cluster);
        filters.spread =
            hard.iter().map(|constraint| self.spread(constraint, labelled, &filters, id, cluster)).collect();
        filters
    }

    fn plan_preferences(
        &mut self,
        cluster: &Cluster,
        id: ProfileId,
        filters: &Filters,
        terms: &[(CensusId, Effect)],
    ) -> Preferences {
        let (profile, mut preferences) = (&cluster.profiles[id], Preferences::default());
        let spec = &profile.pod.spec;
        for taint in self
            .soft_taints
            .iter()
            .filter(|taint| !spec.tolerations.iter().any(|toleration| toleration.tolerates(taint)))
        {
            preferences.taints.push(self.tests.id(Test::Tainted(taint.clone()), &cluster.nodes));
        }
        for WeightedNodeTerm { weight, preference } in &spec.affinity.node_affinity.preferred {
            preferences.node_terms.push((self.tests.id(Test::Term(preference.clone()), &cluster.nodes), *weight));
        }
        for (term, weight) in weighted_terms(spec) {
            preferences
                .pod_terms
                .push((self.members(std::slice::from_ref(term), &term.topology_key, profile, cluster), weight));
        }
        preferences.pod_terms.extend(terms.iter().filter_map(|&(census, effect)| match effect {
            Effect::Weighs(weight) => Some((census, weight)),
            Effect::Repels => None,
        }));
        // A node that lacks a key scores nothing under the Pod's own constraints, but still does under the defaults.
        let mut soft = constraints(spec, "ScheduleAnyway");
        let labelled = self.has_keys(&soft, cluster);
        if spec.topology_spread_constraints.is_empty() {
            soft = self.default_constraints(profile);
        }
        if !soft.is_empty() {
            let spread =
                soft.iter().map(|constraint| self.spread(constraint, labelled, filters, id, cluster)).collect();
            preferences.spread = Some((labelled, spread));
        }
        preferences
    }

    fn default_constraints(&self, profile: &Profile) -> Vec<SpreadConstraint> {
        let mut selector = profile.siblings.as_deref().cloned().unwrap_or_default();
        for service in self.services.get(profile.team).into_iter().flat_map(|services| services.values()) {
            if service.iter().all(|(key, value)| profile.pod.metadata.labels.get(key) == Some(value)) {
                selector.match_labels.extend(service.clone());
            }
        }
        let constraint = |&(key, max_skew): &(&str, u32)| SpreadConstraint {
            max_skew,
            topology_key: key.into(),
            label_selector: Some(selector.clone()),
            ..SpreadConstraint::default()
        };
        DEFAULT_SPREAD.iter().filter(|_| selector != LabelSelector::default()).map(constraint).collect()
    }

    fn has_keys(&mut self, constraints: &[SpreadConstraint], cluster: &Cluster) -> TestId {
        let labelled = |constraint: &SpreadConstraint| {
            self.tests.id(Test::Labelled(constraint.topology_key.clone()), &cluster.nodes)
        };
        let tests = constraints.iter().map(labelled).collect();
        self.tests.id(Test::All(tests), &cluster.nodes)
    }

    fn spread(
        &mut self,
        constraint: &SpreadConstraint,
        labelled: TestId,
        filters: &Filters,
        id: ProfileId,
        cluster: &Cluster,
    ) -> Spread {
        let profile = &cluster.profiles[id];
        let mut counted_on = vec![labelled];
        counted_on.extend((constraint.node_affinity_policy != "Ignore").then_some(filters.selected));
        counted_on.extend((constraint.node_taints_policy == "Honor").then_some(filters.tolerated));
        let counted_on = self.tests.id(Test::All(counted_on), &cluster.nodes);
        let term = PodTerm {
            label_selector: constraint.label_selector.clone(),
            match_label_keys: constraint.match_label_keys.clone(),
            ..PodTerm::default()
        };
        let mut matcher = matcher(&term, profile, cluster);
        let matches_itself = matcher.matches(cluster, id);
        // An empty selector matches the incoming Pod, yet counts no other.
        matcher.selector.take_if(|selector| *selector == LabelSelector::default());
        let group = self.groups.id(vec![matcher], cluster);
        Spread {
            census: self.census(Subject::LiveMembers(group, counted_on), &constraint.topology_key, cluster),
            eligible: self.tests.id(Test::All(vec![self.tests.present, counted_on]), &cluster.nodes),
            max_skew: constraint.max_skew,
            min_domains: constraint.min_domains.unwrap_or(1),
            matches_itself,
        }
    }
}

fn constraints(spec: &PodSpec, when_unsatisfiable: &str) -> Vec<SpreadConstraint> {
    spec.topology_spread_constraints
        .iter()
        .filter(|constraint| constraint.when_unsatisfiable == when_unsatisfiable)
        .cloned()
        .collect()
}

/// The preferred terms, with a negative weight for anti-affinity.
fn weighted_terms(spec: &PodSpec) -> impl Iterator<Item = (&PodTerm, i32)> {
    [(&spec.affinity.pod_affinity, 1), (&spec.affinity.pod_anti_affinity, -1)].into_iter().flat_map(
        |(affinity, sign)| {
            affinity
                .preferred
                .iter()
                .map(move |weighted| (&weighted.pod_affinity_term, sign * i32::from(weighted.weight)))
        },
    )
}

fn matcher(term: &PodTerm, profile: &Profile, cluster: &Cluster) -> Matcher {
    let mut selector = term.label_selector.clone();
    for (keys, operator) in [(&term.match_label_keys, "In"), (&term.mismatch_label_keys, "NotIn")] {
        for (key, value) in keys.iter().filter_map(|key| profile.pod.metadata.labels.get_key_value(key)) {
            let requirement = Requirement { key: key.clone(), operator: operator.into(), values: vec![value.clone()] };
            selector.iter_mut().for_each(|selector| selector.match_expressions.push(requirement.clone()));
        }
    }
    let mut teams = term.namespaces.clone();
    if teams.is_empty() && term.namespace_selector.is_none() {
        teams.push(cluster.teams[profile.team].name.clone());
    }
    Matcher { teams, team_selector: term.namespace_selector.clone(), selector }
}

/// The protocol, number and address of each host port.
fn host_ports(spec: &PodSpec) -> impl Iterator<Item = (Name, u16, Name)> {
    let running = spec.containers.iter().chain(spec.init_containers.iter().filter(|init| init.is_sidecar()));
    running.flat_map(|container| &container.ports).filter_map(|port| {
        let number = if spec.host_network && port.host_port == 0 { port.container_port } else { port.host_port };
        let or = |text: &Name, default: &str| if text.is_empty() { default.into() } else { text.clone() };
        (number > 0).then(|| (or(&port.protocol, "TCP"), number, or(&port.host_ip, ANY_ADDRESS)))
    })
}

/// The nodes that an affinity names, if each of its terms names some.
fn named_nodes(selector: &NodeSelector) -> Option<Vec<Name>> {
    let mut all = Vec::new();
    for term in &selector.node_selector_terms {
        all.extend(term.match_fields.iter().find(|field| field.operator == "In")?.values.iter().cloned());
    }
    Some(all).filter(|names| !names.is_empty())
}
