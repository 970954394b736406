//! A workload that replays a `trace`, and the `columns` of any table.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::clock::LONGEST_RUN;
use super::files::{Files, existing};
use super::import::Draft;
use crate::input::{Mapping, Moment, Node, Source};
use crate::manifest::{Body, Manifest, Object};
use crate::workload::{Replay, Trace, TraceOptions, WhatIf};
use crate::{Name, Result, Time};

/// The keys that say how the file is read, and the others.
const READING: [&str; 3] = ["columns", "team", "with_cluster"];
const PLAYING: [&str; 10] =
    ["trace", "on_denied", "on_evicted", "scale", "repeat", "window", "only", "except", "rename", "resample"];

pub(super) fn is_recorded(workload: &Node) -> bool {
    workload.child("trace").is_some()
}

fn trace(node: &Node, files: &Files) -> Result<Arc<Trace>> {
    let options = TraceOptions {
        columns: columns(node.fields(&[&READING[..], &PLAYING].concat())?)?,
        team: node.get("team")?,
        with_cluster: node.get("with_cluster")?.unwrap_or(false),
    };
    files.read(&existing(node.required("trace")?)?, node.text_of(&READING), |path| Trace::read(path, &options))
}

/// The teams that a workload makes requests for.
pub(super) fn teams(node: &Node, files: &Files) -> Result<BTreeSet<Name>> {
    let what_if = what_if(node)?;
    Ok(trace(node, files)?.teams().into_iter().filter_map(|team| what_if.new_name(team).cloned()).collect())
}

/// The replay that a workload describes, without the teams that overrides removed and the objects of a snapshot.
pub(super) fn read(node: &Node, draft: &Draft, files: &Files) -> Result<Replay> {
    let (trace, mut what_if) = (trace(node, files)?, what_if(node)?);
    let is_removed = |team: &&Name| what_if.new_name(team).is_some_and(|team| draft.removed.contains(team));
    let removed: Vec<Name> = trace.teams().into_iter().filter(is_removed).cloned().collect();
    what_if.except.extend(removed);
    let mut replay = Replay::new(node.key().clone(), trace, &what_if).map_err(|error| node.blame(error))?;
    replay.leave_out(draft.imported.objects.iter().map(|manifest| &manifest.object.metadata.uid));
    Ok(replay)
}

fn what_if(node: &Node) -> Result<WhatIf> {
    let mut what_if = WhatIf {
        scale: node.get_within("scale", 0.0..=1000.0)?.unwrap_or(1.0),
        only: node.get("only")?,
        except: node.get("except")?.unwrap_or_default(),
        rename: node.get("rename")?.unwrap_or_default(),
        resample: node.child("resample").map(block).transpose()?,
        ..WhatIf::default()
    };
    if let Some(window) = node.child("window") {
        let moment = |node: &Node| node.text()?.parse::<Moment>().map_err(|error| node.blame(error));
        what_if.from = window.fields(&["from", "to"])?.child("from").map(moment).transpose()?;
        what_if.to = window.child("to").map(moment).transpose()?;
    }
    if let Some(repeat) = node.child("repeat") {
        let times = if repeat.is_map() { repeat.fields(&["times", "every"])?.required("times")? } else { repeat };
        what_if.repeat = times.within(1..=100_000)?;
        what_if.every = repeat.get_within("every", Time::SECOND..=LONGEST_RUN)?;
    }
    Ok(what_if)
}

fn block(node: &Node) -> Result<Time> {
    if node.text()?.starts_with(|first: char| first.is_ascii_digit()) {
        return node.within(Time::MINUTE..=LONGEST_RUN);
    }
    node.one_of(&[("days", Time::DAY), ("weeks", Time::WEEK)])
}

/// Adds to `manifests` what the recordings of a scenario supply and it lacks. Returns a note that names the classes.
pub(super) fn supply(scenario: &Node, manifests: &mut Vec<Manifest>, files: &Files) -> Result<Option<String>> {
    let key = |object: &Object| (object.kind.clone(), object.metadata.namespace.clone(), object.metadata.name.clone());
    let mut classes = Vec::new();
    for node in scenario.child("workloads").into_iter().flat_map(Node::children).filter(|node| is_recorded(node)) {
        let (trace, what_if) = (trace(node, files)?, what_if(node)?);
        let given: BTreeSet<_> = manifests.iter().map(|manifest| key(&manifest.object)).collect();
        let mut defaults: BTreeSet<Name> =
            manifests.iter().filter(|it| is_default(&it.object)).map(|it| it.object.kind.clone()).collect();
        for mut manifest in trace.manifests().iter().cloned() {
            let object = Arc::make_mut(&mut manifest.object);
            if !object.metadata.namespace.is_empty() {
                let Some(team) = what_if.new_name(&object.metadata.namespace) else { continue };
                object.metadata.namespace = team.clone();
            }
            let section = section_of(object).and_then(|section| scenario.child(section));
            let is_written = section.is_some_and(|section| section.entry(&object.metadata.name).is_some());
            let has_default =
                section.into_iter().flat_map(Node::children).any(|class| class.child("default").is_some());
            if is_default(object) && (has_default || !defaults.insert(object.kind.clone())) {
                unset_default(object);
            }
            // The `storage` section adds to a StorageClass, and `priorities` stands in for a PriorityClass.
            if given.contains(&key(object)) || is_written && object.kind == "PriorityClass" {
                continue;
            }
            classes.extend(describe(object).filter(|_| !is_written));
            manifests.push(manifest);
        }
    }
    Ok((!classes.is_empty()).then(|| format!("classes that only a recording gives: {}", classes.join(", "))))
}

fn section_of(class: &Object) -> Option<&'static str> {
    match class.body {
        Body::PriorityClass(_) => Some("priorities"),
        Body::StorageClass(_) => Some("storage"),
        _ => None,
    }
}

fn describe(object: &Object) -> Option<String> {
    let name = &object.metadata.name;
    match &object.body {
        Body::PriorityClass(class) => Some(format!("{name} (priority {})", class.value)),
        Body::StorageClass(_) => Some(format!("{name} (unlimited storage)")),
        Body::RuntimeClass(_) => Some(format!("{name} (runtime)")),
        _ => None,
    }
}

fn is_default(object: &Object) -> bool {
    object.metadata.annotations.is_default_class == "true"
        || matches!(&object.body, Body::PriorityClass(class) if class.global_default)
}

fn unset_default(object: &mut Object) {
    object.metadata.annotations.is_default_class = Name::default();
    if let Body::PriorityClass(class) = &mut object.body {
        class.global_default = false;
    }
}

/// The `columns` beside a `trace` or a `file`.
pub(super) fn columns(entry: &Node) -> Result<Mapping> {
    let columns = entry.child("columns").map(Node::entries).transpose()?.into_iter().flatten();
    columns.map(|column| Ok((column.key().clone(), read_source(column)?))).collect()
}

fn read_source(node: &Node) -> Result<Source> {
    let plain = |header: &str| Source::new(header, node.place().clone());
    if node.is_null() {
        return Ok(Source { header: None, ..plain("") });
    }
    if !node.is_map() {
        return node.text().map(plain);
    }
    let from = node.fields(&["from", "unit", "decimal", "format", "time_zone"])?.child("from");
    Ok(Source {
        unit: node.get("unit")?,
        decimal: node.child("decimal").map(|mark| mark.one_of(&[("point", b'.'), ("comma", b',')])).transpose()?,
        format: node.get("format")?,
        zone: node.get("time_zone")?,
        ..plain(from.map_or(Ok(node.key().as_str()), Node::text)?)
    })
}
