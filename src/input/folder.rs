//! Finds files in folders and by patterns, in the order of their names. Hidden ones are passed over.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::{Error, Place, Result};

/// The files that a pattern matches, from a folder whose own name is no pattern.
pub(crate) fn files_matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let pattern = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let matches = glob::glob_with(&pattern.to_string_lossy(), options).map_err(Error::new)?;
    let files = matches.filter(|found| found.as_ref().map_or(true, |path| path.is_file()));
    files.map(|found| found.map_err(|error| Place::file(error.path()).error(error.error()))).collect()
}

/// A file itself, or the files in a folder and below it that have one of these endings, gzipped or not.
pub(crate) fn documents_at(path: &Path, endings: &[&str]) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = files_matching(path, "**/*")?;
    files.retain(|file| {
        let name = file.to_string_lossy().to_lowercase();
        endings.iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
    });
    Ok(files)
}
