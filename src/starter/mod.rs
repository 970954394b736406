//! Writes a first scenario: an example, one that runs a cluster's exports, or one fitted to a trace.

mod exports;
mod fit;
mod guide;
mod yaml;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::plan::Plan;
use crate::scenario::Scenario;
use crate::{Error, Place, Result};
use exports::Exports;
pub use fit::{Demand, Likeness};

const EXAMPLE: &str = include_str!("starter.yaml");

/// Writes the commented example to a new file.
pub fn write_example(path: &Path) -> Result<()> {
    publish(draft(path, EXAMPLE)?, path)
}

/// Writes a new scenario that runs these files: snapshots, manifests, recordings, and tables of nodes or quotas.
pub fn write_from(path: &Path, files: &[PathBuf]) -> Result<()> {
    let exports = Exports::sort(files, path)?;
    let text = exports.replayed();
    let guide = guide::guide(&check(path, &text)?);
    publish(draft(path, &(text + &guide))?, path)
}

/// As [`write_from`], with synthetic workloads in place of the recordings. Returns how alike the two are, for the
/// whole cluster and then for each team from the largest down.
pub fn write_fitted(path: &Path, files: &[PathBuf]) -> Result<Vec<Likeness>> {
    let exports = Exports::sort(files, path)?;
    let recorded = check(path, &exports.replayed())?;
    let text = exports.fitted(&recorded, &fit::workloads(&recorded)?);
    let likeness = fit::compare(&recorded, &check(path, &text)?);
    publish(draft(path, &text)?, path).map(|()| likeness)
}

/// Loads `text` as if it were at `path`, so that nothing is written that cannot be read.
fn check(path: &Path, text: &str) -> Result<Plan> {
    Scenario::load(draft(path, text)?.path(), &[])?.plan(&[])
}

/// `text` in a temporary file beside `path`, which must be free.
fn draft(path: &Path, text: &str) -> Result<NamedTempFile> {
    let write = || {
        if path.symlink_metadata().is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        std::fs::create_dir_all(folder_of(path))?;
        // Made as any other file is, and not for its owner alone.
        let create = |path: &Path| std::fs::File::create_new(path);
        let mut file = tempfile::Builder::new().prefix(".scenario").make_in(folder_of(path), create)?;
        file.write_all(text.as_bytes()).map(|()| file)
    };
    write().map_err(|error| unwritable(path, &error))
}

fn publish(draft: NamedTempFile, path: &Path) -> Result<()> {
    draft.persist_noclobber(path).map(drop).map_err(|failure| unwritable(path, &failure.error))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.is_empty()).unwrap_or(Path::new("."))
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    let cause = match error.kind() {
        io::ErrorKind::AlreadyExists => "it exists already, and is left as it is".to_owned(),
        _ => format!("cannot be written: {error}"),
    };
    Place::file(path).error(cause).remedy("name another file with --out")
}
