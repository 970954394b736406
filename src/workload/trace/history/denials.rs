//! Folds retries into requests. A controller asks again and again, under new names, for the Pods that it is short of.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;
use smol_str::format_smolstr;

use super::declared::MOST_REPLICAS;
use super::state::{Identity, Owner, State};
use super::{Entry, History, Key, Kind};
use crate::{Name, Time};

/// Controllers back off to 1,000 seconds at most. Whoever is silent for longer has stopped asking.
const LONGEST_BACKOFF: Time = Time::from_seconds(1200);

/// A namespace, a kind and a name.
type OwnerKey = (Name, Name, Name);

/// What a controller says about how many Pods it wants, and has.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Wish {
    metadata: Identity,
    spec: Counts,
    status: Counts,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    #[serde(alias = "parallelism", alias = "active", alias = "currentNumberScheduled")]
    replicas: Option<u32>,
    completions: Option<u32>,
    succeeded: u32,
    desired_number_scheduled: u32,
    suspend: bool,
}

/// A controller, or the name of an object that is asked for without one.
#[derive(Default)]
struct Asker {
    wanted: Option<u32>,
    completions: Option<u32>,
    succeeded: u32,
    /// Its Pods that are neither finished nor being deleted: those seen, and those that only its status counts.
    active: u32,
    unseen: Option<u32>,
    /// The entries that were denied and have not been created since, oldest first.
    waiting: VecDeque<usize>,
    last_denied: Time,
    attempts: u32,
    /// The entry of its latest Pod that ran to completion.
    example: Option<usize>,
}

impl Asker {
    fn shortfall(&self) -> Option<u32> {
        let left = self.completions.map_or(u32::MAX, |completions| completions.saturating_sub(self.succeeded));
        Some(self.wanted?.min(left).saturating_sub(self.active).saturating_sub(self.unseen.unwrap_or_default()))
    }

    /// Stops waiting for all but the oldest `kept` requests.
    fn withdraw(&mut self, history: &mut History, kept: usize, time: Time) {
        for index in self.waiting.drain(kept.min(self.waiting.len())..) {
            history.entries[index].ended = Some(time);
        }
    }

    fn withdraw_if_silent(&mut self, history: &mut History, now: Time) {
        if now > self.last_denied + LONGEST_BACKOFF && self.attempts > 1 {
            self.withdraw(history, 0, self.last_denied);
        } else if now > self.last_denied + LONGEST_BACKOFF {
            self.give_up(history);
        }
    }

    /// The log cannot say how long something would have stayed that was never created, unless others like it ran.
    fn give_up(&mut self, history: &mut History) {
        let example = self.example.map(|index| history.entries[index].clone()).filter(|example| example.completed);
        for index in self.waiting.drain(..) {
            if let Some(Entry { placed, ended, .. }) = example {
                let entry = &mut history.entries[index];
                (entry.placed, entry.ended, entry.completed) = (placed, ended, true);
            } else {
                history.caveat("denied requests that were never created, which stay to the end if they are admitted");
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Denials {
    askers: IndexMap<OwnerKey, Asker, FxBuildHasher>,
    /// For each Pod that counts as active: its controller, and its entry if the log saw it created.
    active: FxHashMap<Key, (usize, Option<usize>)>,
}

impl Denials {
    pub(super) fn follows(kind: &str) -> bool {
        matches!(kind, "ReplicaSet" | "ReplicationController" | "StatefulSet" | "DaemonSet" | "Job")
    }

    /// The controller whose requests stand in for each other. Others that name their Pods ask for each by name.
    fn owner(key: &Key, controller: Option<&Owner>, is_named: bool) -> Option<OwnerKey> {
        let owner = controller.filter(|owner| key.kind == Kind::Pod && (Self::follows(&owner.kind) || !is_named))?;
        Some((key.namespace.clone(), owner.kind.clone(), owner.name.clone()))
    }

    fn by_name(key: &Key) -> OwnerKey {
        (key.namespace.clone(), if key.kind == Kind::Pod { "pods" } else { "claims" }.into(), key.name.clone())
    }

    pub(super) fn denied(&mut self, history: &mut History, key: &Key, request: &State, blueprint: u32, time: Time) {
        let owner = Self::owner(key, request.controller(), !key.name.is_empty());
        let mut alone = Asker::default();
        let asker = match owner.clone().or_else(|| (!key.name.is_empty()).then(|| Self::by_name(key))) {
            Some(asker) => self.askers.entry(asker).or_default(),
            None => &mut alone,
        };
        asker.withdraw_if_silent(history, time);
        asker.attempts = if asker.waiting.is_empty() { 1 } else { asker.attempts.saturating_add(1) };
        asker.last_denied = time;
        if asker.attempts == 1 && asker.wanted.is_none() && owner.is_some() {
            history.caveat("denied controllers whose size an audit log does not show, each taken to lack one Pod");
        }
        while asker.waiting.len() < asker.shortfall().unwrap_or(1).clamp(1, MOST_REPLICAS) as usize {
            let name = match &owner {
                None if !key.name.is_empty() => key.name.clone(),
                None => format_smolstr!("{}denied-{}", request.metadata.generate_name, history.entries.len()),
                Some((.., owner)) => format_smolstr!("{owner}-denied-{}", history.entries.len()),
            };
            let uid = request.controller().map_or_default(|owner| owner.uid.clone());
            asker.waiting.push_back(history.entries.len());
            history.entries.push(Entry { uid, ..Entry::new(name, blueprint, time) });
        }
        alone.give_up(history);
    }

    /// The entry for an object that was created: the oldest that was waiting for it, or else a new one.
    pub(super) fn created(&mut self, history: &mut History, key: &Key, state: &State, entry: Entry) -> usize {
        let owner = Self::owner(key, state.controller(), state.metadata.generate_name.is_empty());
        let asker = self.askers.get_mut(&owner.clone().unwrap_or_else(|| Self::by_name(key)));
        let waiting = asker.and_then(|asker| {
            asker.withdraw_if_silent(history, entry.asked);
            asker.waiting.pop_front()
        });
        history.end(key, entry.asked);
        let index = match waiting {
            None => history.add(key.clone(), entry),
            Some(index) => {
                history.entries[index] = Entry { asked: entry.asked.min(history.entries[index].asked), ..entry };
                history.latest.insert(key.clone(), index);
                index
            }
        };
        self.joins(key, owner, Some(index));
        index
    }

    /// Counts a Pod whose creation is not in the log.
    pub(super) fn discovered(&mut self, key: &Key, state: &State) {
        if let Some(asker) = self.joins(key, Self::owner(key, state.controller(), true), None) {
            asker.unseen = asker.unseen.map(|unseen| unseen.saturating_sub(1));
        }
    }

    fn joins(&mut self, key: &Key, owner: Option<OwnerKey>, entry: Option<usize>) -> Option<&mut Asker> {
        self.leaves(key, false);
        let owner = self.askers.entry(owner?);
        self.active.insert(key.clone(), (owner.index(), entry));
        let asker = owner.or_default();
        asker.active += 1;
        Some(asker)
    }

    /// Stops counting a Pod towards its controller.
    pub(super) fn leaves(&mut self, key: &Key, has_succeeded: bool) {
        if let Some((owner, entry)) = self.active.remove(key) {
            let asker = &mut self.askers[owner];
            asker.active -= 1;
            if has_succeeded {
                (asker.succeeded, asker.example) = (asker.succeeded.saturating_add(1), entry.or(asker.example));
            }
        }
    }

    pub(super) fn owner_seen(&mut self, history: &mut History, kind: &str, wish: &Wish, time: Time) {
        let Wish { metadata, spec, status } = wish;
        let asker = self.askers.entry((metadata.namespace.clone(), kind.into(), metadata.name.clone())).or_default();
        asker.wanted = match kind {
            _ if spec.suspend || metadata.deletion_timestamp.is_some() => Some(0),
            "DaemonSet" => Some(status.desired_number_scheduled).filter(|&nodes| nodes > 0),
            _ => Some(spec.replicas.unwrap_or_default()),
        };
        (asker.completions, asker.succeeded) = (spec.completions, asker.succeeded.max(status.succeeded));
        // A status lags behind, but Pods that the log has never shown can only become fewer.
        let unseen = status.replicas.unwrap_or_default().saturating_sub(asker.active);
        asker.unseen = Some(asker.unseen.map_or(unseen, |before| before.min(unseen)));
        asker.withdraw(history, asker.shortfall().unwrap_or(u32::MAX) as usize, time);
    }

    pub(super) fn owner_deleted(&mut self, history: &mut History, owner: &OwnerKey, time: Time) {
        if let Some(asker) = self.askers.get_mut(owner) {
            asker.withdraw(history, 0, time);
            *asker = Asker { active: asker.active, ..Asker::default() };
        }
    }

    pub(super) fn finish(self, history: &mut History, end: Time) {
        for mut asker in self.askers.into_values() {
            asker.withdraw_if_silent(history, end);
            asker.give_up(history);
        }
    }
}
