//! Results as files and as text.

mod charts;
mod events;
mod file;
mod findings;
mod focus;
mod folder;
mod gate;
mod page;
mod pictures;
mod record;
mod recording;
mod sheet;
mod summary;
mod tables;
mod terminal;
mod titles;
pub(crate) mod words;

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use events::EventLog;
pub(crate) use file::{replace_file, resolved};
pub use folder::Folder;
pub use gate::{junit, markdown};
pub(crate) use recording::write_amounts;
pub use recording::write_trace;
pub use summary::{read_summary, summary};
pub use terminal::{checked, sized, studied};

use self::sheet::{BYTE_ORDER_MARK, Rows};
use crate::Result;
use crate::study::Results;

/// How results are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    /// Whether CSV files have semicolons and decimal commas.
    pub decimal_comma: bool,
    /// Whether charts are also written as PNG.
    pub png: bool,
}

/// Replaces the results in the folder at `path`, wholly or not at all.
pub fn write_results(results: &Results, path: &Path, format: Format, events: Option<&EventLog>) -> Result<()> {
    let mut folder = Folder::open(path)?;
    let is_ascii = tables::are_ascii(results);
    for (name, table) in tables::of(results) {
        folder.write(name, |out| write_table(table, results, format, is_ascii, out))?;
    }
    if let Some(events) = events {
        folder.write("events.csv", |out| events.write(out))?;
    }
    if let Some(sizing) = results.sizing.as_ref().filter(|sizing| !sizing.quotas.is_empty()) {
        folder.write("quotas.yaml", |out| out.write_all(sizing.quotas.as_bytes()))?;
    }
    folder.write("run.json", |out| record::write(results, out))?;
    pictures::write_pictures(results, &mut folder, format.png)?;
    folder.commit()
}

fn write_table(
    table: tables::Table,
    results: &Results,
    format: Format,
    is_ascii: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    if !is_ascii {
        out.write_all(BYTE_ORDER_MARK)?;
    }
    let mut rows = Rows::new(format.decimal_comma);
    table(results, &mut rows, out)?;
    rows.flush(out)
}
