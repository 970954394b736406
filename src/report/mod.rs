//! Results as files and as text.

mod charts;
mod findings;
mod focus;
mod folder;
mod page;
mod pictures;
mod titles;
pub mod words;

pub use folder::Folder;
pub use pictures::write_pictures;
