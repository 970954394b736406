//! Follows a Pod or claim through the states that a cluster reports it in.

use jiff::Timestamp;
use serde::Deserialize;

use super::templates::parse;
use super::{Entry, History, Key, Kind, time_of};
use crate::manifest::PodTemplate;
use crate::{Name, Result, Time};

/// The little of an object that tells how far it has come.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct State {
    pub(super) kind: Name,
    pub(super) metadata: Identity,
    spec: Spec,
    pub(super) status: Status,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Identity {
    pub(super) name: Name,
    pub(super) generate_name: Name,
    pub(super) namespace: Name,
    pub(super) uid: Name,
    pub(super) creation_timestamp: Option<Timestamp>,
    pub(super) deletion_timestamp: Option<Timestamp>,
    pub(super) deletion_grace_period_seconds: Option<i64>,
    finalizers: Vec<Name>,
    owner_references: Vec<Owner>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Owner {
    pub(super) kind: Name,
    pub(super) name: Name,
    pub(super) uid: Name,
    controller: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Name,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub(super) phase: Name,
    start_time: Option<Timestamp>,
}

impl State {
    pub(super) fn key(&self, kind: Kind) -> Key {
        Key { kind, namespace: self.metadata.namespace.clone(), name: self.metadata.name.clone() }
    }

    pub(super) fn controller(&self) -> Option<&Owner> {
        self.metadata.owner_references.iter().find(|owner| owner.controller)
    }

    pub(super) fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    pub(super) fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Whether its deletion has nothing left to wait for that holds capacity.
    fn is_gone(&self, kind: Kind) -> bool {
        self.is_terminating()
            && match kind {
                Kind::Pod => self.metadata.deletion_grace_period_seconds.unwrap_or_default() == 0,
                Kind::Claim => self.metadata.finalizers.is_empty(),
            }
    }

    pub(super) fn created(&self) -> Option<Time> {
        self.metadata.creation_timestamp.map(time_of)
    }
}

impl History {
    /// The entry of this very object, ended or not.
    pub(super) fn find(&self, key: &Key, state: &State) -> Option<usize> {
        self.latest.get(key).copied().filter(|&index| self.entries[index].uid == state.metadata.uid)
    }

    /// Adds an object that is known only as the cluster stored it.
    pub(super) fn discover(&mut self, key: &Key, state: &State, object: &str, asked: Time) -> Result<()> {
        let blueprint = match key.kind {
            Kind::Claim => self.blueprint(key, object)?,
            Kind::Pod => {
                let pod: PodTemplate = parse(object)?;
                self.surroundings.see_pod(&pod.spec, true);
                self.templates.of_pod(&key.namespace, pod)
            }
        };
        self.end(key, state.created().unwrap_or(asked));
        let (uid, placed) = (state.metadata.uid.clone(), state.status.start_time.map(time_of));
        self.add(key.clone(), Entry { uid, placed, ..Entry::new(key.name.clone(), blueprint, asked) });
        Ok(())
    }

    /// Takes in the state that the object of an entry has at `time`.
    pub(super) fn follow(&mut self, index: usize, kind: Kind, state: &State, time: Time) {
        let entry = &mut self.entries[index];
        if entry.ended.is_some() {
            return;
        }
        if !state.spec.node_name.is_empty() {
            entry.placed.get_or_insert(time);
        }
        if state.is_finished() || state.is_gone(kind) {
            // A deleted Pod passes through Succeeded or Failed too.
            (entry.ended, entry.completed) = (Some(time), !state.is_terminating());
        }
    }
}
