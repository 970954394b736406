//! Which profiles each label selector matches, and so which censuses a Pod is counted in.
//!
//! Profiles and selectors are both indexed by label, so that a new one of either meets few of the other.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::census::Effect;
use super::{CensusId, GroupId};
use crate::Name;
use crate::cluster::{Cluster, Interner, ProfileId, Table};
use crate::manifest::{LabelSelector, Labels};

type Label = (Name, Name);

/// Selects Pods by their team and their labels.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Matcher {
    pub teams: Vec<Name>,
    pub team_selector: Option<LabelSelector>,
    /// `None` matches nothing.
    pub selector: Option<LabelSelector>,
}

impl Matcher {
    pub fn matches(&self, cluster: &Cluster, profile: ProfileId) -> bool {
        let profile = &cluster.profiles[profile];
        let team = &cluster.teams[profile.team];
        (self.teams.contains(&team.name)
            || self.team_selector.as_ref().is_some_and(|selector| selector.matches(&team.labels)))
            && self.selector.as_ref().is_some_and(|selector| selector.matches(&profile.pod.metadata.labels))
    }

    /// The labels that every match has.
    fn required(&self) -> impl Iterator<Item = Label> {
        self.selector.iter().flat_map(|selector| {
            let single =
                selector.match_expressions.iter().filter(|rule| rule.operator == "In" && rule.values.len() == 1);
            let labels = selector.match_labels.iter().chain(single.map(|rule| (&rule.key, &rule.values[0])));
            labels.map(|(key, value)| (key.clone(), value.clone()))
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Group {
    pub members: Vec<ProfileId>,
    /// The censuses of its members.
    censuses: Vec<CensusId>,
    /// The censuses of Pods that have a term about its members.
    pub terms: Vec<(CensusId, Effect)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Presence {
    pub groups: Vec<GroupId>,
    /// The censuses that its own terms and ports put it in, of which there are so many, and then those of its groups.
    censuses: SmallVec<CensusId, 4>,
    carried: u32,
    /// How many of its Pods take room on nodes.
    pub placed: i64,
    pub priority: i32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Groups {
    matchers: Interner<GroupId, Vec<Matcher>>,
    pub all: Table<GroupId, Group>,
    pub presences: Table<ProfileId, Presence>,
    profiles_by_label: FxHashMap<Label, Vec<ProfileId>>,
    /// Each group under one label that it requires, or under `None`.
    groups_by_label: FxHashMap<Option<Label>, Vec<GroupId>>,
}

impl Groups {
    /// The group of the Pods that all these match.
    pub fn id(&mut self, matchers: Vec<Matcher>, cluster: &Cluster) -> GroupId {
        let (id, is_new) = self.matchers.add(matchers);
        if is_new {
            self.all.push(Group::default());
            self.gather(id, cluster);
        }
        id
    }

    /// Takes in the next profile.
    pub fn add_profile(&mut self, cluster: &Cluster) -> ProfileId {
        let profile = self.presences.push(Presence::default());
        self.presences[profile].priority = cluster.profiles[profile].priority;
        let labels =
            cluster.profiles[profile].pod.metadata.labels.iter().map(|(key, value)| (key.clone(), value.clone()));
        for label in labels.map(Some).chain([None]) {
            for group in self.groups_by_label.get(&label).cloned().unwrap_or_default() {
                self.join_if_matched(group, profile, cluster);
            }
            if let Some(label) = label {
                self.profiles_by_label.entry(label).or_default().push(profile);
            }
        }
        profile
    }

    /// Works out every group's members afresh.
    pub fn regroup(&mut self, cluster: &Cluster) {
        self.groups_by_label.clear();
        for presence in self.presences.values_mut() {
            presence.groups.clear();
            presence.censuses.truncate(presence.carried as usize);
        }
        self.all.values_mut().for_each(|group| group.members.clear());
        self.all.ids().for_each(|group| self.gather(group, cluster));
    }

    /// At least the profiles that have all these labels, if there are any labels.
    pub fn perhaps_selected(&self, labels: &Labels) -> &[ProfileId] {
        let lists = labels.iter().map(|(key, value)| self.labelled(&(key.clone(), value.clone())));
        lists.min_by_key(|profiles| profiles.len()).unwrap_or_default()
    }

    /// Counts a Pod as placed or removed, and says whether any census cares.
    #[inline]
    pub fn note_placed(&mut self, profile: ProfileId, sign: i64) -> bool {
        let presence = &mut self.presences[profile];
        presence.placed += sign;
        !presence.censuses.is_empty()
    }

    /// Every census that a Pod of this profile is counted in.
    pub fn censuses_of(&self, profile: ProfileId) -> impl Iterator<Item = CensusId> {
        self.presences[profile].censuses.iter().copied()
    }

    /// Has a group's members, present and future, counted in a census.
    pub fn add_census(&mut self, group: GroupId, census: CensusId) {
        self.all[group].censuses.push(census);
        self.all[group].members.iter().for_each(|&member| self.presences[member].censuses.push(census));
    }

    /// Has a profile's Pods counted in a census, because of a term or a port of their own.
    pub fn carry(&mut self, profile: ProfileId, census: CensusId) {
        let presence = &mut self.presences[profile];
        presence.censuses.insert(presence.carried as usize, census);
        presence.carried += 1;
    }

    fn labelled(&self, label: &Label) -> &[ProfileId] {
        self.profiles_by_label.get(label).map_or(&[], Vec::as_slice)
    }

    fn gather(&mut self, group: GroupId, cluster: &Cluster) {
        let rarest =
            self.matchers[group].iter().flat_map(Matcher::required).min_by_key(|label| self.labelled(label).len());
        let candidates =
            rarest.as_ref().map_or_else(|| self.presences.ids().collect(), |label| self.labelled(label).to_vec());
        candidates.into_iter().for_each(|profile| self.join_if_matched(group, profile, cluster));
        self.groups_by_label.entry(rarest).or_default().push(group);
    }

    fn join_if_matched(&mut self, group: GroupId, profile: ProfileId, cluster: &Cluster) {
        if self.matchers[group].iter().all(|matcher| matcher.matches(cluster, profile)) {
            self.all[group].members.push(profile);
            self.presences[profile].groups.push(group);
            self.presences[profile].censuses.extend(&self.all[group].censuses);
        }
    }
}
