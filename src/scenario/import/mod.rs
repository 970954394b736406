//! Writes what tables, manifests and traces hold into a scenario's tree, where overrides can reach it.

pub(super) mod manifests;
mod nodes;
mod quotas;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::files::Files;
use super::{Override, recording};
use crate::input::Node;
use crate::manifest::{Body, Kind, Manifest};
use crate::plan::Member;
use crate::{Name, Result};

/// A scenario's tree, with everything imported and some overrides applied.
#[derive(Clone, Debug)]
pub(super) struct Draft {
    pub tree: Node,
    /// The tree before the import, which still names the files.
    pub sources: Node,
    pub imported: Arc<Imported>,
    /// The teams that overrides took away.
    pub removed: BTreeSet<Name>,
}

/// What was imported and has no place in the tree.
#[derive(Debug, Default)]
pub(super) struct Imported {
    /// Every object but the Nodes and ResourceQuotas.
    pub objects: Vec<Manifest>,
    /// The ResourceQuotas as they were given, by team and name.
    pub quotas: BTreeMap<(Name, Name), Manifest>,
    /// The named nodes of each pool.
    pub members: BTreeMap<Name, Vec<Member>>,
    pub notes: Vec<String>,
}

impl Draft {
    pub(super) fn new<'a>(
        written: &Node,
        overrides: impl Iterator<Item = &'a Override>,
        files: &Files,
    ) -> Result<Self> {
        let (mut sources, mut later) = (written.clone(), Vec::new());
        for change in overrides {
            if change.precedes_import(&sources) { change.apply(&mut sources)? } else { later.push(change.clone()) }
        }
        let (mut tree, mut imported) = (sources.clone(), Imported::default());
        for section in ["nodes", "storage", "teams", "workloads"].iter().filter_map(|key| sources.child(key)) {
            section.entries().map(drop)?;
        }
        let mut manifests = manifests::read(sources.child("manifests").map_or(&[], Node::items), files)?;
        imported.notes.extend(recording::supply(&sources, &mut manifests, files)?);
        nodes::import(&mut tree, &manifests, files, &mut imported)?;
        quotas::import(&mut tree, &manifests, files, &mut imported)?;
        add_names(&mut tree, &manifests, files)?;
        imported.objects = manifests;
        imported.objects.retain(|manifest| !matches!(manifest.object.body, Body::Node(_) | Body::Quota(_)));
        Self { tree, sources, imported: Arc::new(imported), removed: BTreeSet::new() }.changed(&later)
    }

    pub(super) fn changed(mut self, overrides: &[Override]) -> Result<Self> {
        let before = self.tree.clone();
        overrides.iter().try_for_each(|change| change.apply(&mut self.tree))?;
        let teams = before.child("teams").into_iter().flat_map(Node::children);
        self.removed.extend(teams.map(|team| team.key().clone()));
        self.removed.retain(|name| self.tree.child("teams").and_then(|teams| teams.entry(name)).is_none());
        Ok(self)
    }

    /// The entries of a section.
    pub(super) fn entries(&self, section: &str) -> Result<impl Iterator<Item = &Node>> {
        Ok(self.tree.child(section).map(Node::entries).transpose()?.into_iter().flatten())
    }
}

/// Gives an empty entry to each team and storage class that only a manifest or a trace names.
fn add_names(tree: &mut Node, manifests: &[Manifest], files: &Files) -> Result<()> {
    for workload in tree.clone().child("workloads").into_iter().flat_map(Node::children) {
        if recording::is_recorded(workload) {
            let teams = tree.entry_mut("teams", workload.place());
            recording::teams(workload, files)?.iter().for_each(|team| _ = teams.entry_mut(team, workload.place()));
        }
    }
    for manifest @ Manifest { place, object } in manifests {
        if let Body::StorageClass(_) = object.body {
            tree.entry_mut("storage", place).entry_mut(&object.metadata.name, place);
        } else if let Some(team) = team_of(manifest) {
            tree.entry_mut("teams", place).entry_mut(team, place);
        }
    }
    Ok(())
}

/// The team that an object is, or belongs to.
pub(super) fn team_of(Manifest { object, .. }: &Manifest) -> Option<&str> {
    let is_cluster_wide = || Kind::built_in(object.group(), &object.kind).is_some_and(|kind| !kind.namespaced);
    match object.metadata.namespace.as_str() {
        _ if matches!(object.body, Body::Namespace(_)) => Some(&object.metadata.name),
        "" if is_cluster_wide() => None,
        _ => Some(object.metadata.home()),
    }
}
