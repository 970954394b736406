//! The API server's audit log: the only record of what was denied.

use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::denials::Denials;
use super::event::{Event, Target};
use super::state::State;
use super::templates::parse;
use super::{Entry, History, Key, Kind, Surroundings, time_of};
use crate::input::Log;
use crate::manifest::{ClaimTemplate, PodTemplate};
use crate::workload::trace::ALREADY_THERE;
use crate::{Place, Result, Time};

/// What the refusals of quotas and LimitRanges say. Any other refusal would not be cured by capacity.
const CAPACITY_REFUSALS: [&str; 6] = [
    "exceeded quota",
    "failed quota",
    "insufficient quota",
    "unknown for quota",
    " usage per ",
    "limit to request ratio",
];
const POLICY: &str = "log with this rule first in the audit policy: {level: RequestResponse, omitStages: \
    [RequestReceived], verbs: [create, update, patch, delete, deletecollection], resources: [{group: \"\", resources: \
    [pods, pods/*, persistentvolumeclaims]}, {group: apps}, {group: batch}]}";

pub(super) fn read(log: &mut Log, history: &mut History) -> Result<()> {
    let start = time_of(log.parse::<Event>()?.request_received_timestamp);
    let mut reader = Reader {
        history,
        denials: Denials::default(),
        admitted: FxHashSet::default(),
        start,
        now: start,
        without_bodies: None,
    };
    let (mut end, mut envelope) = (start, String::new());
    loop {
        let event = Event::read(log, &mut envelope)?;
        reader.now = time_of(event.request_received_timestamp);
        end = end.max(reader.now);
        reader.take(&event, log).map_err(|error| error.at(&log.place()))?;
        if !log.advance()? {
            break;
        }
    }
    if let Some(place) = reader.without_bodies.filter(|_| reader.admitted.is_empty()) {
        return Err(place.error("this audit log has no bodies, so it does not say what was asked for").remedy(POLICY));
    }
    reader.denials.finish(history, end);
    history.trace.has_denials = true;
    history.trace.begins = Some(
        history.entries.iter().map(|entry| entry.asked).filter(|&asked| asked > ALREADY_THERE).fold(start, Time::min),
    );
    Ok(())
}

struct Reader<'a> {
    history: &'a mut History,
    denials: Denials,
    /// The blueprints that have been seen as the cluster stored them.
    admitted: FxHashSet<u32>,
    start: Time,
    now: Time,
    /// The first creation that was logged without its bodies.
    without_bodies: Option<Place>,
}

impl Reader<'_> {
    fn take(&mut self, event: &Event, log: &Log) -> Result<()> {
        let changes = matches!(event.verb.as_str(), "create" | "update" | "patch" | "delete" | "deletecollection");
        if !changes || event.stage != "ResponseComplete" || event.uri.contains("dryRun=All") {
            return Ok(());
        }
        let target = &event.object_ref;
        let kind = Kind::named(&target.resource).filter(|_| target.api_group.is_empty());
        match (event.response_status.code, kind) {
            (403, _) => self.take_refusal(event, kind, log),
            (200..300, Some(kind)) => self.take_change(event, kind, log),
            (200..300, None) => self.take_other(event, log),
            _ => Ok(()),
        }
    }

    fn take_refusal(&mut self, event: &Event, kind: Option<Kind>, log: &Log) -> Result<()> {
        let (target, message) = (&event.object_ref, &event.response_status.message);
        let is_for_capacity = CAPACITY_REFUSALS.iter().any(|words| message.contains(words));
        if self.history.with_cluster {
            self.history.surroundings.see_denial(&target.namespace, message);
        }
        // Server-side apply creates with a patch.
        let creates = |&kind: &Kind| {
            target.subresource.is_empty() && (event.verb == "create" || self.history.live(&target.key(kind)).is_none())
        };
        match (kind.filter(creates), event.request_object) {
            (Some(kind), Some(request)) if is_for_capacity && (event.verb == "create" || is_whole(request)) => {
                let state: State = parse(request)?;
                let key = Key { namespace: target.namespace.clone(), ..state.key(kind) };
                let blueprint = self.history.blueprint(&key, request)?;
                self.denials.denied(self.history, &key, &state, blueprint, self.now);
            }
            (Some(_), None) if is_for_capacity => self.lacks_bodies(log),
            _ if is_for_capacity => {
                self.history.caveat("denied changes and denied objects of other kinds, not replayed")
            }
            (Some(_), Some(_)) => {
                self.history.caveat("Pods and claims refused for other causes than capacity, not replayed")
            }
            _ => {}
        }
        Ok(())
    }

    fn take_change(&mut self, event: &Event, kind: Kind, log: &Log) -> Result<()> {
        let key = event.object_ref.key(kind);
        match (event.object_ref.subresource.as_str(), event.request_object, event.response_object) {
            ("binding", ..) => {
                if let Some(index) = self.history.live(&key) {
                    self.history.entries[index].placed = Some(self.now);
                }
            }
            ("eviction", ..) => {
                self.denials.leaves(&key, false);
                // With no kubelet to wait for, it goes at once.
                if self.history.live(&key).is_some_and(|index| self.history.entries[index].placed.is_none()) {
                    self.history.end(&key, self.now);
                }
            }
            ("", Some(request), Some(stored)) if event.response_status.code == 201 => {
                self.create(kind, request, stored)?
            }
            ("", ..) if event.response_status.code == 201 => self.lacks_bodies(log),
            ("", _, Some(list)) if event.verb == "deletecollection" => {
                #[derive(Deserialize)]
                struct List {
                    items: Option<Vec<Box<RawValue>>>,
                }
                let items = parse::<List>(list)?.items.unwrap_or_default();
                items.iter().try_for_each(|stored| self.observe(event, kind, stored.get()))?;
            }
            ("" | "status", Some(request), _) if self.is_routine(event, &key, request) => {}
            ("" | "status" | "resize", _, Some(stored)) if !is_status(stored) => self.observe(event, kind, stored)?,
            ("", ..) if event.verb == "delete" => self.history.end(&key, self.now),
            _ => {}
        }
        Ok(())
    }

    /// Whether this is one of the many changes to a known Pod that cannot end it, whose answer need not be parsed.
    fn is_routine(&self, event: &Event, key: &Key, request: &str) -> bool {
        let ends_it = || ["\"Succeeded\"", "\"Failed\""].iter().any(|phase| request.contains(phase));
        key.kind == Kind::Pod
            && !event.verb.starts_with("delete")
            && self.history.latest.contains_key(key)
            && !ends_it()
    }

    fn lacks_bodies(&mut self, log: &Log) {
        self.without_bodies.get_or_insert_with(|| log.place());
        self.history.caveat("requests that an audit log has no bodies for, not replayed");
    }

    fn create(&mut self, kind: Kind, request: &str, stored: &str) -> Result<()> {
        let state: State = parse(stored)?;
        let key = state.key(kind);
        let blueprint = self.history.blueprint(&key, request)?;
        if self.admitted.insert(blueprint) {
            self.compare(kind, request, stored)?;
        }
        let entry = Entry { uid: state.metadata.uid.clone(), ..Entry::new(key.name.clone(), blueprint, self.now) };
        let index = match self.history.find(&key, &state) {
            // Lines are in order of completion, so a change can come before the creation.
            Some(index) => {
                (self.history.entries[index].blueprint, self.history.entries[index].asked) = (blueprint, self.now);
                index
            }
            None => self.denials.created(self.history, &key, &state, entry),
        };
        self.history.follow(index, kind, &state, self.now);
        Ok(())
    }

    /// Learns what admission added to a request.
    fn compare(&mut self, kind: Kind, request: &str, stored: &str) -> Result<()> {
        if kind == Kind::Pod {
            let (asked, stored): (PodTemplate, PodTemplate) = (parse(request)?, parse(stored)?);
            self.history.surroundings.see_pod(&stored.spec, !asked.spec.priority_class_name.is_empty());
            if stored.spec.all_containers().count() > asked.spec.all_containers().count() {
                self.history.caveat("kinds of recorded Pod that a webhook added containers to, replayed without them");
            }
        } else if parse::<ClaimTemplate>(request)?.spec.storage_class_name.is_none()
            && let Some(class) = parse::<ClaimTemplate>(stored)?.spec.storage_class_name
        {
            self.history.surroundings.see_default_storage(&class);
        }
        Ok(())
    }

    /// Takes in a Pod or claim as a change left it.
    fn observe(&mut self, event: &Event, kind: Kind, stored: &str) -> Result<()> {
        let state: State = parse(stored)?;
        let (key, subresource) = (state.key(kind), &event.object_ref.subresource);
        if self.history.find(&key, &state).is_none() {
            // Only a change of status finishes a Pod; any other change finds one that was over before the log began.
            if state.is_finished() && subresource != "status" {
                return Ok(());
            }
            let asked = state.created().filter(|&created| created >= self.start).unwrap_or(ALREADY_THERE);
            self.history.discover(&key, &state, stored, asked)?;
            self.denials.discovered(&key, &state);
        } else if subresource == "resize" || kind == Kind::Claim {
            let blueprint = self.history.blueprint(&key, stored)?;
            self.history.resize(&key, self.now, blueprint);
        }
        self.history.follow(self.history.latest[&key], kind, &state, self.now);
        let is_deleted = event.verb.starts_with("delete");
        if is_deleted && !state.is_terminating() {
            self.history.end(&key, self.now);
        }
        if is_deleted || state.is_finished() || state.is_terminating() {
            self.denials.leaves(&key, state.status.phase == "Succeeded" && !state.is_terminating());
        }
        Ok(())
    }

    fn take_other(&mut self, event: &Event, log: &Log) -> Result<()> {
        let Target { resource, namespace, name, .. } = &event.object_ref;
        let Some(kind) = kind_of(resource) else { return Ok(()) };
        if event.verb.starts_with("delete") {
            self.history.other_deleted(kind);
            self.denials.owner_deleted(self.history, &(namespace.clone(), kind.into(), name.clone()), self.now);
        } else if let Some(stored) = event.response_object {
            if Surroundings::wants(kind, self.history.with_cluster) {
                self.history.surroundings.see(log.place(), parse(stored)?)?;
            } else if Denials::follows(kind) {
                self.denials.owner_seen(self.history, kind, &parse(stored)?, self.now);
            }
        }
        Ok(())
    }
}

/// Whether a response only says that the request succeeded. The server writes `kind` first.
fn is_status(response: &str) -> bool {
    response.split('"').nth(3) == Some("Status")
}

/// Whether a patch is a whole object, as in server-side apply.
fn is_whole(request: &str) -> bool {
    parse::<State>(request).is_ok_and(|state| !state.kind.is_empty())
}

fn kind_of(resource: &str) -> Option<&'static str> {
    Some(match resource {
        "nodes" => "Node",
        "resourcequotas" => "ResourceQuota",
        "limitranges" => "LimitRange",
        "priorityclasses" => "PriorityClass",
        "runtimeclasses" => "RuntimeClass",
        "storageclasses" => "StorageClass",
        "replicasets" => "ReplicaSet",
        "replicationcontrollers" => "ReplicationController",
        "statefulsets" => "StatefulSet",
        "daemonsets" => "DaemonSet",
        "jobs" => "Job",
        _ => return None,
    })
}
