//! The `manifests` section: files, folders, patterns and objects written in place.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::input::{Node, documents_at, files_matching};
use crate::manifest::{DEFAULT_NAMESPACE, Manifest};
use crate::scenario::files::{Files, missing};
use crate::{Name, Place, Result};

pub(in crate::scenario) fn read(items: &[Node], files: &Files) -> Result<Vec<Manifest>> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    // A pattern may well match the scenario itself, and two patterns the same file.
    let mut seen: BTreeSet<_> = files.read_as::<Node>().iter().map(|path| (real(path), None)).collect();
    let mut manifests = Vec::new();
    for item in items {
        let (item, namespace) = match item.child("file") {
            Some(file) => (file, item.fields(&["file", "namespace"])?.get::<Name>("namespace")?),
            None if item.is_map() => {
                manifests.push(Manifest::from_value(item.place().clone(), item.to_json())?);
                continue;
            }
            None => (item, None),
        };
        for path in paths(item)?.iter().filter(|path| seen.insert((real(path), namespace.clone()))) {
            let objects = files.read(path, String::new(), Manifest::read_all)?;
            // Among a folder's files an empty one is usual, as Helm writes them.
            if objects.is_empty() && *path == item.path()? {
                return Err(Place::file(path).error("there are no objects in it").remedy("export it again"));
            }
            manifests.extend(objects.iter().map(|manifest| within(manifest, namespace.as_ref())));
        }
    }
    Ok(manifests)
}

/// As `kubectl apply -n` would place it, except that an object which names its namespace keeps it.
fn within(manifest: &Manifest, namespace: Option<&Name>) -> Manifest {
    let lacks_one =
        |_: &_| manifest.object.metadata.namespace.is_empty() && super::team_of(manifest) == Some(DEFAULT_NAMESPACE);
    let (namespace, mut manifest) = (namespace.filter(lacks_one), manifest.clone());
    if let Some(namespace) = namespace {
        Arc::make_mut(&mut manifest.object).metadata.namespace.clone_from(namespace);
    }
    manifest
}

/// The files that an item names, in the order of their names.
fn paths(item: &Node) -> Result<Vec<PathBuf>> {
    let path = item.path()?;
    let paths = if path.exists() {
        documents_at(&path, &[".yaml", ".yml", ".json"])?
    } else {
        files_matching(item.folder(), item.text()?).map_err(|error| error.at(item.place()))?
    };
    if paths.is_empty() { Err(missing(item, &path)) } else { Ok(paths) }
}
