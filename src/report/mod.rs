//! Results as files and as text.

mod folder;
pub mod words;

pub use folder::Folder;
