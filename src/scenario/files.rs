//! The files that a scenario names, each parsed once however many plans need it.

use std::any::{Any, TypeId};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use indexmap::{IndexMap, IndexSet};

use crate::Result;
use crate::input::Node;

type Parsed = Arc<OnceLock<Result<Arc<dyn Any + Send + Sync>>>>;

/// What has been parsed, by path, type and options.
#[derive(Debug, Default)]
pub(super) struct Files(Mutex<IndexMap<(PathBuf, TypeId, String), Parsed>>);

impl Files {
    /// What `parse` makes of a file. `options` is any text that differs when the file is to be read differently.
    pub(super) fn read<T: Any + Send + Sync>(
        &self,
        path: &Path,
        options: String,
        parse: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<Arc<T>> {
        let key = (path.to_owned(), TypeId::of::<T>(), options);
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let parsed = slot.get_or_init(|| Ok(Arc::new(parse(path)?))).clone()?;
        Ok(parsed.downcast().expect("the type is part of the key"))
    }

    /// Every path asked for so far.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.paths_where(|_| true)
    }

    /// The paths that have been read as a `T`.
    pub(super) fn read_as<T: Any>(&self) -> Vec<PathBuf> {
        self.paths_where(|kind| kind == TypeId::of::<T>())
    }

    fn paths_where(&self, wanted: impl Fn(TypeId) -> bool) -> Vec<PathBuf> {
        let files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let paths = files.keys().filter(|&&(_, kind, _)| wanted(kind)).map(|(path, ..)| path.clone());
        paths.collect::<IndexSet<_>>().into_iter().collect()
    }
}

/// The file that `node` names. A missing one is the fault of that line.
pub(super) fn existing(node: &Node) -> Result<PathBuf> {
    let path = node.path()?;
    if path.exists() { Ok(path) } else { Err(missing(node, &path)) }
}

pub(super) fn missing(node: &Node, path: &Path) -> crate::Error {
    node.error(format!("there is no file `{}`", path.display()))
        .remedy("check the path, which is relative to the file that names it")
}
