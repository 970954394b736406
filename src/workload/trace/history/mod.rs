//! Recordings of Kubernetes objects. Each reader tells a [`History`] what happened to them, and that makes the trace.

mod audit;
mod declared;
mod denials;
mod event;
mod operations;
mod simkube;
mod state;
mod surroundings;
mod templates;
mod watch;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

pub(super) use simkube::{is_simkube, read as read_simkube};
pub(super) use surroundings::Surroundings;
use templates::Templates;

use super::{ALREADY_THERE, Trace, TraceOptions};
use crate::input::{Log, Moment, Opened};
use crate::size::Size;
use crate::workload::{Arrival, Life};
use crate::{Name, Place, Result, Time};

/// Reads a log of JSON objects, whose first entry tells its format.
pub(super) fn read_log(opened: Opened, options: &TraceOptions) -> Result<Trace> {
    #[derive(Deserialize)]
    struct First {
        #[serde(rename = "auditID")]
        audit_id: Option<IgnoredAny>,
        verb: Option<IgnoredAny>,
        object: Option<IgnoredAny>,
        #[serde(default)]
        kind: Name,
    }

    let mut history = History::new(options, &opened.file);
    let mut log = Log::new(opened);
    if !log.advance()? {
        return Err(history.file.error("the file ends inside its first entry").remedy("export it again"));
    }
    let first: First = log.parse()?;
    match (first.audit_id, first.verb, first.object) {
        (Some(_), ..) => audit::read(&mut log, &mut history)?,
        (None, Some(_), Some(_)) => operations::read(&mut log, &mut history)?,
        (None, None, Some(_)) => watch::read(&mut log, &mut history)?,
        _ if Kind::named(&first.kind).is_some() => watch::read(&mut log, &mut history)?,
        _ => {
            return Err(log.place().error("this JSON is not an audit log, a watch or an operation log").remedy(
                "a snapshot goes under `manifests`; take a log out of any wrapper, so that each line is one event",
            ));
        }
    }
    if log.is_cut_short() {
        history.trace.notes.push("a recording ends in the middle of an entry, which is left out".into());
    }
    history.finish()
}

/// What a trace can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Pod,
    Claim,
}

impl Kind {
    /// From a kind, or from a resource as in a URL.
    fn named(name: &str) -> Option<Self> {
        match name {
            "Pod" | "pods" => Some(Self::Pod),
            "PersistentVolumeClaim" | "persistentvolumeclaims" => Some(Self::Claim),
            _ => None,
        }
    }
}

/// What identifies an object at any one time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Key {
    kind: Kind,
    namespace: Name,
    name: Name,
}

/// One request, and what became of it.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) name: Name,
    /// Its own uid or, if it was never created, its controller's.
    pub(super) uid: Name,
    pub(super) blueprint: u32,
    pub(super) asked: Time,
    pub(super) placed: Option<Time>,
    pub(super) ended: Option<Time>,
    /// Whether it ended because its work was done, so that a later start would mean a later end.
    pub(super) completed: bool,
    /// False for what only continues an earlier entry at another size.
    pub(super) counted: bool,
}

impl Entry {
    pub(super) fn new(name: Name, blueprint: u32, asked: Time) -> Self {
        let uid = Name::default();
        Self { name, uid, blueprint, asked, placed: None, ended: None, completed: false, counted: true }
    }

    fn life(&self) -> Life {
        match (self.placed, self.ended) {
            (Some(placed), Some(ended)) if self.completed && self.asked != ALREADY_THERE => {
                Life::Runs((ended - placed).max(Time::ZERO))
            }
            (_, ended) => Life::Until(ended.unwrap_or(Time::NEVER).max(self.asked)),
        }
    }
}

/// The Pods and claims of a recording.
pub(super) struct History {
    pub(super) entries: Vec<Entry>,
    /// The latest entry under each name.
    latest: FxHashMap<Key, usize>,
    pub(super) templates: Templates,
    surroundings: Surroundings,
    with_cluster: bool,
    file: Place,
    /// How often each thing that cannot be replayed as it happened was met.
    caveats: BTreeMap<String, u64>,
    trace: Trace,
}

impl History {
    pub(super) fn new(options: &TraceOptions, file: &Place) -> Self {
        Self {
            entries: Vec::new(),
            latest: FxHashMap::default(),
            templates: Templates::new(options),
            surroundings: Surroundings::default(),
            with_cluster: options.with_cluster,
            file: file.clone(),
            caveats: BTreeMap::new(),
            trace: Trace { is_dated: true, ..Trace::default() },
        }
    }

    fn add(&mut self, key: Key, entry: Entry) -> usize {
        self.entries.push(entry);
        self.latest.insert(key, self.entries.len() - 1);
        self.entries.len() - 1
    }

    /// The entry of the object that has this name now.
    fn live(&self, key: &Key) -> Option<usize> {
        self.latest.get(key).copied().filter(|&index| self.entries[index].ended.is_none())
    }

    fn end(&mut self, key: &Key, time: Time) {
        if let Some(index) = self.live(key) {
            self.entries[index].ended = Some(time);
        }
    }

    /// The blueprint of a Pod or claim.
    fn blueprint(&mut self, key: &Key, object: &str) -> Result<u32> {
        self.templates.of_object(key.kind, &key.namespace, object)
    }

    /// An arrival has one size, so an object that changes its size is followed by an uncounted one of the new size.
    fn resize(&mut self, key: &Key, time: Time, blueprint: u32) {
        let Some(index) = self.live(key) else { return };
        let old = self.entries[index].clone();
        if !self.templates.have_same_size(old.blueprint, blueprint) {
            self.entries[index].ended = Some(time);
            self.add(key.clone(), Entry { blueprint, asked: time, placed: None, counted: false, ..old });
            self.caveat("changes of size in a recording, each replayed as an end and a new request");
        }
    }

    /// Takes in the deletion of something that is no request.
    fn other_deleted(&mut self, kind: &str) {
        if Surroundings::wants(kind, self.with_cluster) {
            self.caveat(&format!("{kind} deletions in a recording, which are not replayed"));
        }
    }

    fn caveat(&mut self, what: &str) {
        *self.caveats.entry(what.into()).or_default() += 1;
    }

    pub(super) fn finish(self) -> Result<Trace> {
        let Self { entries, templates, surroundings, file, caveats, mut trace, .. } = self;
        for entry in entries {
            trace.names.extend_from_slice(entry.name.as_bytes());
            let (time, blueprint, life, counted) = (entry.asked, entry.blueprint, entry.life(), entry.counted);
            trace.push(Arrival { time, blueprint, serial: 0, size: Size::AS_TEMPLATE, storage: 0, life, counted })?;
            trace.uids.push(entry.uid);
        }
        trace.notes.extend(caveats.into_iter().map(|(what, count)| format!("{what}: {count}")));
        templates.move_into(&mut trace);
        trace.manifests = surroundings.into_manifests(&file, &trace.blueprints, &mut trace.notes);
        Ok(trace)
    }
}

fn time_of(date: jiff::Timestamp) -> Time {
    Moment::from(date).time
}
