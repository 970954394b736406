//! Files as people save them, turned into text, documents and tables.

mod documents;
mod file;
mod folder;
mod table;
mod tree;
mod values;

pub(crate) use documents::Log;
pub use documents::for_each_document;
use documents::{yaml_error, yaml_options};
pub(crate) use file::{Opened, Unpacked};
pub use file::{open, read_text};
pub(crate) use folder::{documents_at, files_matching};
pub(crate) use table::GUARDED;
pub use table::{Column, Mapping, Moment, Row, Source, Table};
pub use tree::Node;
pub(crate) use tree::composed;
pub use values::FromNode;
