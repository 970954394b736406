//! Puts every quota, wherever it was written, under `teams.TEAM.quotas.NAME`.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::json;

use super::{Imported, team_of};
use crate::input::{Mapping, Node, Table};
use crate::manifest::{Body, Manifest, ResourceList, counts_bytes, is_same_quota_key};
use crate::plan::PLAIN_QUOTA;
use crate::scenario::files::{Files, existing};
use crate::scenario::quotas::is_key;
use crate::scenario::recording;
use crate::{Name, Place, Result};

/// A table with a row for each team.
#[derive(Debug)]
struct Limits {
    teams: IndexMap<Name, (Place, ResourceList)>,
    note: Option<String>,
}

pub(super) fn import(tree: &mut Node, manifests: &[Manifest], files: &Files, imported: &mut Imported) -> Result<()> {
    let written = tree.clone();
    for team in written.child("teams").into_iter().flat_map(Node::children) {
        team.entries().map(drop)?;
        let team = tree.entry_mut("teams", team.place()).entry_mut(team.key(), team.place());
        ["quota", "quotas"].iter().for_each(|key| drop(team.remove(key)));
    }
    for manifest @ Manifest { place, object } in manifests {
        if let (Body::Quota(quota), Some(team)) = (&object.body, team_of(manifest)) {
            let mut keys = json!(quota.spec.hard);
            if !quota.spec.scopes.is_empty() {
                keys["scopes"] = json!(quota.spec.scopes);
            }
            if !quota.spec.scope_selector.match_expressions.is_empty() {
                keys["scope_selector"] = json!(quota.spec.scope_selector.match_expressions);
            }
            quotas_of(tree, team, place).insert(&object.metadata.name, Node::null(place.clone()).with(&keys));
            imported.quotas.insert((team.into(), object.metadata.name.clone()), manifest.clone());
        }
    }
    for entry in written.child("quotas").map_or(&[][..], Node::items) {
        let file = entry.fields(&["file", "columns"])?.required("file")?;
        let (mapping, options) = (recording::columns(entry)?, entry.text_of(&["columns"]));
        let limits = files.read(&existing(file)?, options, |path| read_table(path, &mapping))?;
        for (team, (place, hard)) in &limits.teams {
            tree.entry_mut("teams", place).entry_mut(team, place);
            if !hard.is_empty() {
                add(tree, team, PLAIN_QUOTA, &Node::null(place.clone()).with(&json!(hard)))?;
            }
        }
        imported.notes.extend(limits.note.clone());
    }
    for team in written.child("teams").into_iter().flat_map(Node::children) {
        let named = team.child("quotas").map(Node::entries).transpose()?.into_iter().flatten();
        team.child("quota").into_iter().chain(named).try_for_each(|quota| add(tree, team.key(), quota.key(), quota))?;
    }
    Ok(())
}

fn quotas_of<'a>(tree: &'a mut Node, team: &str, place: &Place) -> &'a mut Node {
    tree.entry_mut("teams", place).entry_mut(team, place).entry_mut("quotas", place)
}

/// Adds a quota or, if the team has one of that name, lays these keys over its own.
fn add(tree: &mut Node, team: &str, name: &str, keys: &Node) -> Result<()> {
    let quota = quotas_of(tree, team, keys.place()).entry_mut(name, keys.place());
    for earlier in quota.clone().children() {
        if keys.children().any(|entry| is_same_quota_key(entry.key(), earlier.key())) {
            quota.remove(earlier.key());
        }
    }
    keys.entries()?.for_each(|entry| quota.insert(entry.key(), entry.clone()));
    Ok(())
}

/// An empty cell sets no limit.
fn read_table(path: &Path, mapping: &Mapping) -> Result<Limits> {
    let mut table = Table::open(path, mapping, |name| name == "namespace" || name == "team" || is_key(name))?;
    let team_column = table.column("namespace").or_else(|| table.column("team"));
    let (team_column, columns) = (team_column.ok_or_else(|| table.missing("namespace"))?, table.columns_where(is_key));
    if columns.is_empty() {
        return Err(table.missing("requests.cpu"));
    }
    let mut limits = Limits { teams: IndexMap::new(), note: table.unused() };
    table.for_each_row(|row| {
        let (team, mut hard) = (Name::from(row.text(&team_column)?), ResourceList::default());
        for column in &columns {
            let amount = if counts_bytes(column.name()) { row.bytes(column)? } else { row.quantity(column)? };
            amount.into_iter().for_each(|amount| hard.set(column.name(), amount));
        }
        if team.is_empty() {
            return Err(row.place().error("this row names no team").remedy("fill in its namespace"));
        }
        if limits.teams.insert(team.clone(), (row.place(), hard)).is_some() {
            return Err(row.place().error(format!("team `{team}` is listed twice")).remedy("keep one row a team"));
        }
        Ok(())
    })?;
    if limits.teams.is_empty() {
        limits.note =
            Some(format!("{} has no rows, so it sets no quota", path.file_name().unwrap_or_default().display()));
    }
    Ok(limits)
}
