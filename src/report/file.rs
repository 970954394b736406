//! Single files that the user names, such as a JUnit report.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::{Place, Result};

/// A path with links and `..` followed as far as it exists, so that two names of one file are equal.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = path.ancestors().find_map(|above| Some((above.canonicalize().ok()?, path.strip_prefix(above).ok()?)));
    real.map_or_else(|| path.clone(), |(above, rest)| above.components().chain(rest.components()).collect())
}

/// Writes a file wholly or not at all.
pub(crate) fn replace_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = |file: &fs::File| {
        let mut out = BufWriter::new(file);
        fill(&mut out).and_then(|()| out.flush())
    };
    let replaced = || -> io::Result<()> {
        // A link or a device, such as /dev/stdout, is written through, since it is not ours to replace.
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return write(&fs::File::create(path)?);
        }
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
        write(file.as_file())?;
        file.persist(&path).map(drop).map_err(|error| error.error)
    };
    let unwritable = |error| Place::file(path).error(format!("cannot be written: {error}"));
    replaced().map_err(|error| unwritable(error).remedy("check the path and the free space"))
}
