//! A SimKube `.sktrace` file: MessagePack, with the objects that were applied and how long their Pods ran.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use smol_str::format_smolstr;

use super::declared::{Declared, identity};
use super::{Entry, History, Key, Kind};
use crate::input::Opened;
use crate::manifest::{drop_nulls, read_fields};
use crate::workload::trace::{Trace, TraceOptions};
use crate::{Error, Name, Place, Result, Time};

#[derive(Deserialize)]
struct File {
    version: u32,
    config: Config,
    events: Vec<Event>,
    /// By the owner's `group/version.Kind` and `namespace/name`, then by a hash of the Pod.
    pod_lifecycles: BTreeMap<(Name, Name), BTreeMap<u64, Vec<Lifecycle>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    tracked_objects: BTreeMap<Name, Tracked>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tracked {
    pod_spec_template_paths: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Event {
    ts: u32,
    applied_objs: Vec<Packed>,
    deleted_objs: Vec<Packed>,
}

/// An object as JSON, which takes a tenth of the room of a tree while the rest of the file is read.
#[derive(Deserialize)]
#[serde(from = "Value")]
struct Packed(Box<str>);

impl From<Value> for Packed {
    fn from(mut object: Value) -> Self {
        drop_nulls(&mut object);
        Self(object.to_string().into())
    }
}

#[derive(Clone, Copy, Deserialize)]
enum Lifecycle {
    Empty,
    Running(u32),
    Finished(u32, u32),
}

/// Whether a file begins as a MessagePack map with a key that a SimKube trace has.
pub(crate) fn is_simkube(head: &[u8]) -> bool {
    matches!(head, [0x80..=0x8f, rest @ ..] if rest.starts_with(b"\xa7version") || rest.starts_with(b"\xa6config"))
}

pub(crate) fn read(opened: Opened, options: &TraceOptions) -> Result<Trace> {
    let (place, bytes) = opened.into_parts();
    let refuse = |cause: String| {
        place
            .error(format!("this SimKube trace cannot be read: {cause}"))
            .remedy("export it whole, in format version 2")
    };
    let mut decoder = rmp_serde::Deserializer::new(std::io::BufReader::new(bytes));
    decoder.set_max_depth(128);
    let mut file = File::deserialize(&mut decoder).map_err(|error| refuse(error.to_string()))?;
    if file.version != 2 {
        return Err(refuse(format!("its format is version {}", file.version)));
    }
    let (mut history, mut declared) = (History::new(options, &place), Declared::default());
    history.trace.begins = file.events.first().map(|event| seconds(event.ts));
    for Event { ts, applied_objs, deleted_objs } in std::mem::take(&mut file.events) {
        let unpack = |object: Packed| serde_json::from_str(&object.0).map_err(|error| refuse(error.to_string()));
        for object in applied_objs {
            let object = unpack(object)?;
            file.apply(&mut history, &mut declared, &place, &object, seconds(ts)).map_err(|error| error.at(&place))?;
        }
        for object in deleted_objs {
            declared.delete(&mut history, &unpack(object)?, seconds(ts));
        }
    }
    history.finish()
}

impl File {
    fn apply(
        &mut self,
        history: &mut History,
        declared: &mut Declared,
        place: &Place,
        object: &Value,
        time: Time,
    ) -> Result<()> {
        let (kind, namespace, name) = identity(object);
        let version_and_kind = format_smolstr!("{}.{kind}", object["apiVersion"].as_str().unwrap_or_default());
        let is_replicated = object["spec"].get("replicas").is_some();
        let key = (version_and_kind, format_smolstr!("{namespace}/{name}"));
        let Some(lifecycles) = self.pod_lifecycles.get_mut(&key).filter(|_| !is_replicated) else {
            return declared.apply(history, place, object, time);
        };
        // Its Pods are all added when it is first applied.
        let mut lifecycles: Vec<_> = std::mem::take(lifecycles).into_values().flatten().filter_map(span).collect();
        lifecycles.sort();
        let blueprint = history.templates.of_pod(&namespace, read_fields(self.config.template_of(&key.0, object)?)?);
        for (ordinal, (started, ended)) in lifecycles.into_iter().enumerate() {
            let (pod, asked) =
                if kind == "Pod" { (name.clone(), time) } else { (format_smolstr!("{name}-{ordinal}"), started) };
            let entry = Entry {
                placed: Some(started),
                ended,
                completed: ended.is_some(),
                ..Entry::new(pod.clone(), blueprint, asked)
            };
            let index = history.add(Key { kind: Kind::Pod, namespace: namespace.clone(), name: pod }, entry);
            if ended.is_none() {
                declared.adopt(identity(object), index);
            }
        }
        Ok(())
    }
}

impl Config {
    fn template_of<'a>(&self, version_and_kind: &str, object: &'a Value) -> Result<&'a Value> {
        let given = self.tracked_objects.get(version_and_kind).and_then(|it| it.pod_spec_template_paths.as_ref());
        let usual = ["/spec/jobTemplate/spec/template", "/spec/template", ""];
        let mut paths = given.into_iter().flatten().map(|path| path.replace('*', "0")).chain(usual.map(String::from));
        paths.find_map(|path| object.pointer(&path).filter(|pod| pod["spec"]["containers"].is_array())).ok_or_else(
            || {
                Error::new(format!("a {version_and_kind} has no Pod template"))
                    .remedy("set its podSpecTemplatePaths, and record again")
            },
        )
    }
}

fn span(lifecycle: Lifecycle) -> Option<(Time, Option<Time>)> {
    match lifecycle {
        Lifecycle::Empty => None,
        Lifecycle::Running(started) => Some((seconds(started), None)),
        Lifecycle::Finished(started, ended) => Some((seconds(started), Some(seconds(ended)))),
    }
}

fn seconds(unix: u32) -> Time {
    Time::from_seconds(unix.into())
}
