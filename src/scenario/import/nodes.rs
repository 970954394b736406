//! Groups the nodes of tables and manifests into pools.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde_json::json;
use smol_str::format_smolstr;

use super::Imported;
use crate::input::{Column, Mapping, Node, Row, Table};
use crate::manifest::{
    Body, CPU, EPHEMERAL_STORAGE, HOSTNAME_LABEL, Labels, MEMORY, Manifest, PODS, ResourceList, Taint, ZONE_LABEL,
    is_bytes, is_container_resource,
};
use crate::plan::Member;
use crate::scenario::files::{Files, existing};
use crate::scenario::merge::merge;
use crate::scenario::{pools, recording};
use crate::workload::brief;
use crate::{Error, Name, Place, Result};

/// Labels whose value is a good name for a pool, the best first.
const POOL_LABELS: [&str; 9] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "karpenter.sh/nodepool",
    "kops.k8s.io/instancegroup",
    "agentpool",
    "nodepool",
    "pool",
    "node.kubernetes.io/instance-type",
];
/// Resources in which the nodes of one pool may differ, by up to 1%.
const UNEVEN: [&str; 2] = [MEMORY, EPHEMERAL_STORAGE];
/// A node is compared with no more sizes than this, so that time stays linear in the nodes.
const MOST_SIZES: usize = 256;
/// The columns of a table of nodes, besides resources.
const COLUMNS: [&str; 7] = ["name", "pool", "zone", "labels", "taints", "price", PODS];

/// What the nodes of a pool have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Shape {
    /// What the nodes themselves call their pool.
    pool: Option<Name>,
    resources: ResourceList,
    labels: Labels,
    taints: Vec<Taint>,
    volumes: Option<u32>,
    price: Option<String>,
}

/// Nodes by shape, in the order first met, each shape with the place of its first node.
#[derive(Debug, Default)]
struct Fleet {
    pools: IndexMap<Shape, (Place, Vec<Member>), FxBuildHasher>,
    /// For each shape without its memory and disk, the resources of its pools.
    sizes: IndexMap<Shape, Vec<ResourceList>, FxBuildHasher>,
    count: usize,
    note: Option<String>,
}

pub(super) fn import(tree: &mut Node, manifests: &[Manifest], files: &Files, imported: &mut Imported) -> Result<()> {
    let written = tree.remove("nodes");
    let (tables, inline): (Vec<&Node>, Vec<&Node>) =
        written.iter().flat_map(Node::children).partition(|pool| pool.child("file").is_some());
    Fleet::of_manifests(manifests).add_to(tree, None, imported)?;
    for entry in tables {
        let (mapping, options) = (recording::columns(entry)?, entry.text_of(&["columns"]));
        let fleet = files.read(&existing(entry.required("file")?)?, options, |path| Fleet::of_table(path, &mapping))?;
        fleet.add_to(tree, Some(entry), imported)?;
    }
    for pool in inline {
        merge(tree.entry_mut("nodes", pool.place()).entry_mut(pool.key(), pool.place()), pool, 2);
    }
    Ok(())
}

impl Fleet {
    fn add(&mut self, place: &Place, mut shape: Shape, name: Name, unschedulable: bool) {
        let is_own = |key: &Name, value: &Name| key == HOSTNAME_LABEL || key.ends_with("/zone") || *value == name;
        let labels = shape.labels.extract_if(.., |key, value| is_own(key, value)).collect();
        let difference = self.take_nearest_size(&mut shape);
        let member = Member { name, labels, difference, unschedulable, position: self.count };
        self.pools.entry(shape).or_insert_with(|| (place.clone(), Vec::new())).1.push(member);
        self.count += 1;
    }

    /// Gives a node the resources of an earlier one that is all but the same, and returns the difference.
    fn take_nearest_size(&mut self, shape: &mut Shape) -> ResourceList {
        if self.pools.contains_key(shape) {
            return ResourceList::default();
        }
        let (own, mut exact_part) = (shape.resources.clone(), shape.clone());
        exact_part.resources.retain(|resource| !UNEVEN.contains(&resource));
        let sizes = self.sizes.entry(exact_part).or_default();
        let is_near = |size: &&ResourceList| {
            UNEVEN.iter().all(|it| (size.milli(it) - own.milli(it)).abs() * 100 <= size.milli(it))
        };
        match sizes.iter().take(MOST_SIZES).find(is_near) {
            Some(size) => shape.resources = size.clone(),
            None => sizes.push(own.clone()),
        }
        let differences = shape.resources.iter().map(|(it, amount)| (it, own.get(it).unwrap_or_default() - amount));
        differences.filter(|(_, amount)| !amount.is_zero()).collect()
    }

    fn of_manifests(manifests: &[Manifest]) -> Self {
        let (mut nodes, mut volumes) = (IndexMap::new(), BTreeMap::new());
        for Manifest { place, object } in manifests {
            match &object.body {
                Body::Node(node) => _ = nodes.insert(&object.metadata.name, (place, &object.metadata.labels, node)),
                Body::CsiNode(node) => _ = volumes.insert(&object.metadata.name, node.volume_limit()),
                _ => {}
            }
        }
        let mut fleet = Self::default();
        for (name, (place, labels, node)) in nodes {
            // A cordon shows as a taint too, but is one node's state and not a shape.
            let taints = node
                .spec
                .taints
                .iter()
                .filter(|taint| !(node.spec.unschedulable && taint.key == "node.kubernetes.io/unschedulable"));
            let shape = Shape {
                pool: POOL_LABELS.iter().find_map(|&key| labels.get(key)).filter(|name| !name.is_empty()).cloned(),
                resources: node.status.offered().clone(),
                labels: labels.clone(),
                taints: taints.cloned().collect(),
                volumes: volumes.get(name).copied().flatten(),
                price: None,
            };
            fleet.add(place, shape, name.clone(), node.spec.unschedulable);
        }
        fleet
    }

    fn of_table(path: &Path, mapping: &Mapping) -> Result<Self> {
        let mut table = Table::open(path, mapping, |name| COLUMNS.contains(&name) || is_container_resource(name))?;
        let columns = table.columns_where(|name| COLUMNS.contains(&name) || is_container_resource(name));
        if !columns.iter().any(|column| is_container_resource(column.name())) {
            return Err(table.missing("cpu"));
        }
        let (mut fleet, mut names) = (Self { note: table.unused(), ..Self::default() }, BTreeSet::new());
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        table.for_each_row(|row| {
            let (mut shape, mut name) = (Shape::default(), format_smolstr!("{stem}-{}", fleet.count));
            columns.iter().try_for_each(|column| read_cell(row, column, &mut shape, &mut name))?;
            if !names.insert(name.clone()) {
                return Err(row.place().error(format!("node `{name}` is listed twice")).remedy("keep one row a node"));
            }
            pools::check_count(names.len() as u64)?;
            fleet.add(&row.place(), shape, name, false);
            Ok(())
        })?;
        if names.is_empty() {
            return Err(table.place().error("the table has no nodes").remedy("add a row for each node"));
        }
        Ok(fleet)
    }

    /// Adds the pools. The keys that the scenario's `entry` has beside its `file` hold for each of them.
    fn add_to(&self, tree: &mut Node, entry: Option<&Node>, imported: &mut Imported) -> Result<()> {
        let names = self.names(entry.map_or("imported", |entry| entry.key()));
        if let (Some(count), [_, _, ..]) = (entry.and_then(|entry| entry.child("count")), &names[..]) {
            return Err(count
                .error(format!("the file's nodes form several pools: {}", names.join(", ")))
                .remedy(format!("give the count of one, as in nodes.{}.count", names[0])));
        }
        let earlier: usize = imported.members.values().map(Vec::len).sum();
        for (name, (shape, (place, members))) in names.iter().zip(&self.pools) {
            let mut pool = Node::null(place.clone()).with(&shape.to_json(members));
            if let Some(entry) = entry {
                merge(&mut pool, entry, 2);
                ["file", "columns"].iter().for_each(|key| drop(pool.remove(key)));
            }
            let placed = members.iter().map(|member| Member { position: earlier + member.position, ..member.clone() });
            if imported.members.insert(name.clone(), placed.collect()).is_some() {
                return Err(place.error(format!("two files give a pool named `{name}`")).remedy("rename one"));
            }
            tree.entry_mut("nodes", place).insert(name, pool);
        }
        imported.notes.extend(self.note.clone());
        Ok(())
    }

    /// A name for each pool. Those that would share one are numbered from 1.
    fn names(&self, fallback: &str) -> Vec<Name> {
        let stems = self.pools.keys().map(|shape| shape.pool.as_deref().unwrap_or(fallback));
        let mut shared = BTreeMap::<&str, usize>::new();
        stems.clone().for_each(|stem| *shared.entry(stem).or_default() += 1);
        let mut numbers = BTreeMap::<&str, usize>::new();
        let name = |stem| {
            let number = numbers.entry(stem).or_default();
            let mut name = Name::from(stem);
            while shared.get(name.as_str()).is_some_and(|&users| users > 1 || name != stem) {
                *number += 1;
                name = format_smolstr!("{stem}-{number}");
            }
            name
        };
        stems.map(name).collect()
    }
}

impl Shape {
    /// The pool as a scenario would write it.
    fn to_json(&self, members: &[Member]) -> serde_json::Value {
        let zones: BTreeSet<&Name> = members.iter().filter_map(|member| member.labels.get(ZONE_LABEL)).collect();
        let mut pool = json!({
            "count": members.len(), "labels": self.labels, "taints": self.taints, "zones": zones,
            "volumes": self.volumes, "price": self.price,
        });
        self.resources.iter().for_each(|(resource, amount)| pool[resource.as_str()] = amount.to_string().into());
        pool
    }
}

fn read_cell(row: Row<'_>, column: &Column, shape: &mut Shape, name: &mut Name) -> Result<()> {
    let (text, blame) = (row.text(column)?, |error: Error| row.blame(column, error));
    match column.name() {
        CPU | MEMORY if text.is_empty() => return Err(blame(Error::new("the cell is empty").remedy("fill it in"))),
        _ if text.is_empty() => {}
        "name" => *name = text.into(),
        "pool" => shape.pool = Some(text.into()),
        "zone" => _ = shape.labels.insert(ZONE_LABEL.into(), text.into()),
        "labels" => shape.labels.extend(brief::labels(&text).map_err(blame)?),
        "taints" => shape.taints = pools::taints(&text).map_err(blame)?,
        "price" => shape.price = row.number(column)?.map(|price| price.to_string()),
        resource => {
            let amount = if is_bytes(resource) { row.bytes(column)? } else { row.quantity(column)? };
            shape.resources.set(resource, amount.unwrap_or_default());
        }
    }
    Ok(())
}
