//! Splits YAML, JSON and JSON Lines into documents, and Kubernetes Lists into their items.

use std::path::Path;

use serde_json::Value;
use serde_saphyr::{Options, Spanned};

use super::read_text;
use crate::{Error, Place, Result};

/// Calls `visit` with each document of a file, or with each item of a document that is a List.
pub fn for_each_document(path: &Path, mut visit: impl FnMut(Place, Value) -> Result<()>) -> Result<()> {
    let (text, file) = (read_text(path)?, Place::file(path));
    let mut unpack = |place: Place, mut document: Value| match document.get_mut("items").map(Value::take) {
        Some(Value::Array(items)) => items.into_iter().try_for_each(|item| visit(place.clone(), item)),
        _ => visit(place, document),
    };
    if text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) {
        let mut documents = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
        let (mut line, mut counted) = (1, 0);
        loop {
            let start = text.len() - text[documents.byte_offset()..].trim_start().len();
            let Some(document) = documents.next() else { return Ok(()) };
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            unpack(file.line(line), document.map_err(|error| file.line(error.line() as u64).error(error))?)?;
        }
    }
    let documents: Vec<Spanned<Value>> = serde_saphyr::from_multiple_with_options(&text, yaml_options(text.len()))
        .map_err(|error| yaml_error(&file, &error))?;
    documents.into_iter().try_for_each(|document| unpack(file.line(document.referenced.line()), document.value))
}

/// How to parse YAML of `length` bytes: the limits grow with the text, so that only aliases can exhaust them.
pub fn yaml_options(length: usize) -> Options {
    let room = 1_000_000 + 2 * length;
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: room,
            max_nodes: room,
            max_documents: room,
            max_aliases: room,
            max_anchors: room,
            max_merge_keys: room,
            max_total_scalar_bytes: 16 * room,
            enforce_alias_anchor_ratio: false,
        },
        legacy_octal_numbers: true,
        strict_booleans: true,
        with_snippet: false,
    }
}

/// A YAML syntax error in `file`, at its line.
pub fn yaml_error(file: &Place, error: &serde_saphyr::Error) -> Error {
    let place = error.location().map_or_else(|| file.clone(), |location| file.line(location.line()));
    place.error(format!("invalid YAML: {error}")).remedy("check the indentation, quotes and brackets there")
}
