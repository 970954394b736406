//! The flags with which `apply` and `capacity` are given a cluster.

use std::path::{Path, PathBuf};

use crate::engine::{Preview, Request};
use crate::manifest::read_limited_resources;
use crate::{Error, Place, Result};

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonl"];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub(super) struct ClusterFiles {
    /// Manifests, exports or operation logs, in order: files, folders, or - for standard input
    #[arg(short, long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default")]
    pub namespace: String,
    /// How to print the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
    /// kube-apiserver's AdmissionConfiguration, for its limitedResources
    #[arg(long, value_name = "FILE")]
    admission_control_config_file: Option<PathBuf>,
}

impl ClusterFiles {
    /// The cluster as the exports show it, and the requests of each file. Bad input is refused before any is answered.
    pub fn open(&self) -> Result<(Preview, Vec<Vec<Request>>)> {
        let mut paths = Vec::new();
        self.files.iter().try_for_each(|path| collect(path, &mut paths))?;
        let files = paths.iter().map(|path| Request::read_all(path, &self.namespace)).collect::<Result<Vec<_>>>()?;
        if files.iter().all(Vec::is_empty) {
            return Err(Place::file(&self.files[0])
                .error("there are no objects to apply")
                .remedy("give Kubernetes manifests in YAML or JSON"));
        }
        let limited = self.admission_control_config_file.as_deref().map(read_limited_resources).transpose()?;
        Ok((Preview::new(files.iter().flatten(), limited.unwrap_or_default())?, files))
    }
}

/// Adds a file, or the manifests in a folder and below it in the order of their names.
fn collect(path: &Path, paths: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        paths.push(path.into());
        return Ok(());
    }
    let pattern = format!("{}/**/*", glob::Pattern::escape(&path.to_string_lossy()));
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    for found in glob::glob_with(&pattern, options).map_err(Error::new)? {
        let found = found.map_err(|error| Place::file(error.path()).error(error.error()))?;
        let name = found.to_string_lossy().to_lowercase();
        if found.is_file() && EXTENSIONS.iter().any(|extension| name.trim_end_matches(".gz").ends_with(extension)) {
            paths.push(found);
        }
    }
    Ok(())
}
