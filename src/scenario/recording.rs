//! A workload that replays a `trace`, and the `columns` of any table.

use std::collections::BTreeSet;

use super::files::{Files, existing};
use crate::input::{Mapping, Node, Source};
use crate::workload::{Replay, Trace, TraceOptions, WhatIf};
use crate::{Name, Result};

const KEYS: [&str; 4] = ["trace", "columns", "team", "on_denied"];

pub(super) fn is_recorded(workload: &Node) -> bool {
    workload.child("trace").is_some()
}

/// The replay that a workload describes, without the rows of the `removed` teams.
pub(super) fn read(node: &Node, removed: &BTreeSet<Name>, files: &Files) -> Result<Replay> {
    let options = TraceOptions { columns: columns(node.fields(&KEYS)?)?, team: node.get("team")? };
    let path = existing(node.required("trace")?)?;
    let trace = files.read(&path, node.text_of(&["columns", "team"]), |path| Trace::read(path, &options))?;
    let replay = |what_if| Replay::new(node.key().clone(), trace.clone(), &what_if).map_err(|error| node.blame(error));
    let whole = replay(WhatIf::default())?;
    let teams: BTreeSet<&Name> = whole.blueprints().iter().map(|blueprint| &blueprint.team).collect();
    let except: Vec<Name> = removed.iter().filter(|team| teams.contains(team)).cloned().collect();
    if except.is_empty() { Ok(whole) } else { replay(WhatIf { except, ..WhatIf::default() }) }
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
        decimal: node.child("decimal").map(|mark| mark.one_of(&[(".", b'.'), (",", b',')])).transpose()?,
        format: node.get("format")?,
        zone: node.get("time_zone")?,
        ..plain(from.map_or(Ok(node.key().as_str()), Node::text)?)
    })
}
