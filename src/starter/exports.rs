//! Tells what each exported file is, and writes the scenario that names them.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::yaml::{flow, text};
use super::{folder_of, unwritable};
use crate::input::{Mapping, Opened, Table};
use crate::manifest::{CPU, MEMORY};
use crate::plan::Plan;
use crate::workload::{Trace, TraceOptions};
use crate::{Place, Result};

/// A file with one of these at the start of a line is a scenario.
const SCENARIO_KEYS: [&str; 6] = ["workloads:", "extends:", "manifests:", "duration:", "nodes:", "teams:"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Scenario,
    Manifests,
    Nodes,
    Quotas,
    AuditLog,
    Trace,
    TraceWithoutTeams,
}

/// Files by kind, each with a name for its entry and its path from the scenario.
#[derive(Debug)]
pub(super) struct Exports(Vec<(Kind, String, String)>);

impl Exports {
    pub(super) fn sort(files: &[PathBuf], scenario: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder_of(scenario)).map_err(|error| unwritable(scenario, &error))?;
        let (mut names, mut exports) = (BTreeSet::new(), Vec::new());
        for file in files {
            let mut name = file.file_prefix().unwrap_or_default().to_string_lossy().into_owned();
            while !names.insert(name.clone()) {
                name += "-2";
            }
            let path = seen_from(folder_of(scenario), file)?;
            exports.push((if file.is_dir() { Kind::Manifests } else { kind_of(file)? }, name, path));
        }
        Ok(Self(exports))
    }

    fn of(&self, kinds: &[Kind]) -> impl Iterator<Item = &(Kind, String, String)> {
        self.0.iter().filter(move |(kind, ..)| kinds.contains(kind))
    }

    /// The scenario that replays the recordings.
    pub(super) fn replayed(&self) -> String {
        let (mut out, recordings) = (self.cluster(), self.recordings());
        if !recordings.is_empty() {
            out += "\n# The run lasts through the last arrival. Try `scale: 1.5` beside a `trace`.\nworkloads:\n";
            recordings.iter().for_each(|(name, keys)| _ = writeln!(out, "  {}: {}", text(name), flow(keys)));
        } else if self.of(&[Kind::Scenario]).next().is_none() {
            out += "duration: 7d\n";
        }
        out
    }

    /// The scenario that has `workloads` in place of the recordings of the plan.
    pub(super) fn fitted(&self, recorded: &Plan, workloads: &str) -> String {
        let (mut out, recordings) = (self.cluster(), self.recordings());
        recorded.clock.start.iter().for_each(|start| _ = writeln!(out, "start: {start}"));
        _ = writeln!(out, "duration: {}\n\nteams:", recorded.clock.duration);
        recorded.teams.iter().for_each(|team| _ = writeln!(out, "  {}: {{}}", text(&team.name)));
        out += "\n# Fitted to the recordings. To look ahead, lengthen `duration` and add `growth: 5%/30d` beside a rate.\n";
        out += "workloads:\n";
        for workload in &recorded.workloads {
            let (name, own) = (text(&workload.name), recordings.get(workload.name.as_str()));
            match workload.replay() {
                Some(replay) if replay.supplies_objects() => {
                    let mut keys = own.cloned().unwrap_or_default();
                    keys["scale"] = 0.into();
                    _ = writeln!(out, "  {name}: {}    # kept for its classes, quotas or nodes alone", flow(&keys));
                }
                Some(_) if own.is_none() => _ = writeln!(out, "  {name}: null"),
                _ => {}
            }
        }
        out + workloads
    }

    fn cluster(&self) -> String {
        let mut out = String::from("# Written by `quotasim init`. Paths are relative to this file.\n");
        for (key, kind) in [("extends", Kind::Scenario), ("manifests", Kind::Manifests), ("quotas", Kind::Quotas)] {
            let item =
                |(_, _, path): &(_, _, String)| if kind == Kind::Quotas { json!({"file": path}) } else { json!(path) };
            let items: Vec<Value> = self.of(&[kind]).map(item).collect();
            if !items.is_empty() {
                _ = writeln!(out, "{key}: {}", flow(&items.into()));
            }
        }
        for (index, (_, name, path)) in self.of(&[Kind::Nodes]).enumerate() {
            _ = writeln!(out, "{}  {}: {{file: {}}}", if index == 0 { "nodes:\n" } else { "" }, text(name), text(path));
        }
        out
    }

    fn recordings(&self) -> Map<String, Value> {
        let has_cluster = self.of(&[Kind::Scenario, Kind::Manifests, Kind::Nodes, Kind::Quotas]).next().is_some();
        let keys = |(kind, name, path): &(Kind, String, String)| {
            let keys = match kind {
                Kind::AuditLog if !has_cluster => json!({"trace": path, "with_cluster": true}),
                Kind::TraceWithoutTeams => json!({"trace": path, "team": "default"}),
                _ => json!({"trace": path}),
            };
            (name.clone(), keys)
        };
        self.of(&[Kind::AuditLog, Kind::Trace, Kind::TraceWithoutTeams]).map(keys).collect()
    }
}

/// The path of `file` from `folder`: relative if it is inside, and otherwise in full.
fn seen_from(folder: &Path, file: &Path) -> Result<String> {
    let whole = |path: &Path| {
        path.canonicalize()
            .map_err(|error| Place::file(path).error(format!("cannot be read: {error}")).remedy("check the path"))
    };
    let (folder_in_full, in_full) = (whole(folder)?, whole(file)?);
    let path = if folder == "." { file } else { in_full.strip_prefix(folder_in_full).unwrap_or(&in_full) };
    Ok(path.to_string_lossy().into_owned())
}

fn kind_of(file: &Path) -> Result<Kind> {
    let opened = Opened::new(file)?;
    let head = String::from_utf8_lossy(&opened.head);
    let has_key = |key: &str| head.lines().any(|line| line.starts_with(key));
    Ok(match opened.is_json() {
        true if head.contains("\"auditID\"") => Kind::AuditLog,
        true if Trace::read(file, &TraceOptions::default()).is_ok() => Kind::Trace,
        true => Kind::Manifests,
        false if SCENARIO_KEYS.into_iter().any(has_key) => Kind::Scenario,
        false if head.contains("apiVersion:") => Kind::Manifests,
        false => kind_of_table(file),
    })
}

/// Whatever is not clearly a table of nodes or of quotas is left to the reader of traces, to take or to refuse.
fn kind_of_table(file: &Path) -> Kind {
    const TELLING: [&str; 8] = ["time", "duration", "end", "namespace", "team", "name", CPU, MEMORY];
    let Ok(mut table) = Table::open(file, &Mapping::new(), |name| TELLING.contains(&name) || name.contains('.')) else {
        return Kind::Trace;
    };
    let mut has = |names: &[&str]| !table.columns_where(|name| names.contains(&name)).is_empty();
    match (has(&["time", "duration", "end"]), has(&["namespace", "team"]), has(&[CPU, MEMORY])) {
        (true, false, _) => Kind::TraceWithoutTeams,
        (false, true, _) => Kind::Quotas,
        (false, false, true) => Kind::Nodes,
        _ => Kind::Trace,
    }
}
