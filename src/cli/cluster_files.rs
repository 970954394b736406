//! The flags with which `apply` and `capacity` are given a cluster.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use crate::engine::{Preview, Request};
use crate::input::documents_at;
use crate::manifest::read_limited_resources;
use crate::{Place, Result};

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
    ///
    /// The process ends with the answer, and freeing each object first would take a sixth of its time.
    pub fn open(&self) -> Result<ManuallyDrop<(Preview, Vec<Vec<Request>>)>> {
        let paths = self.files.iter().map(|path| documents_at(path, &[".yaml", ".yml", ".json", ".jsonl"]));
        let paths = paths.collect::<Result<Vec<_>>>()?.concat();
        let files = paths.iter().map(|path| Request::read_all(path, &self.namespace)).collect::<Result<Vec<_>>>()?;
        if files.iter().all(Vec::is_empty) {
            return Err(Place::file(&self.files[0])
                .error("there are no objects to apply")
                .remedy("give Kubernetes manifests in YAML or JSON"));
        }
        let limited = self.admission_control_config_file.as_deref().map(read_limited_resources).transpose()?;
        Ok(ManuallyDrop::new((Preview::new(files.iter().flatten(), limited.unwrap_or_default())?, files)))
    }
}
