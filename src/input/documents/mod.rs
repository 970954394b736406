//! Splits YAML, JSON and JSON Lines into documents, and Kubernetes Lists into their items. A file of any length is
//! read a piece at a time.

mod json;
mod log;
mod yaml;

use std::path::Path;

pub(crate) use log::Log;
use log::json_error;
use serde_json::Value;
pub(super) use yaml::{yaml_error, yaml_options};

use super::file::Opened;
use crate::{Place, Result};

type Visit<'a> = &'a mut dyn FnMut(Place, Value) -> Result<()>;

/// Calls `visit` with each document of a file, or with each item of a document that is a List.
pub fn for_each_document(path: &Path, mut visit: impl FnMut(Place, Value) -> Result<()>) -> Result<()> {
    let opened = Opened::new(path)?;
    let read = if opened.is_json() { json::read } else { yaml::read };
    let (file, text) = opened.into_parts();
    read(text, &file, &mut visit)
}

/// Whether the `items` of a document of this kind are objects. kubectl writes the kind only after them.
fn is_list(kind: Option<&Value>) -> bool {
    kind.and_then(Value::as_str).is_none_or(|kind| kind.ends_with("List"))
}
