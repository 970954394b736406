//! Single files that the user names, such as a JUnit report.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{Place, Result};

/// A path with links and `..` followed as far as it exists, so that two names of one file are equal.
pub fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = path.ancestors().find_map(|above| Some((above.canonicalize().ok()?, path.strip_prefix(above).ok()?)));
    real.map_or_else(|| path.clone(), |(above, rest)| above.components().chain(rest.components()).collect())
}

/// Writes a file wholly or not at all.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let replaced = || -> io::Result<()> {
        // A link or a device, such as /dev/stdout, is written through, since it is not ours to replace.
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return fs::write(path, bytes);
        }
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
        file.write_all(bytes)?;
        file.persist(&path).map(drop).map_err(|error| error.error)
    };
    let unwritable = |error| Place::file(path).error(format!("cannot be written: {error}"));
    replaced().map_err(|error| unwritable(error).remedy("check the path and the free space"))
}
