//! A folder of results that changes from one whole set to the next.
//!
//! New files are written aside, and take their place only when all are complete. A hidden list names the files that
//! quotasim wrote, so that no other is ever replaced or removed; a lock on that list keeps two runs apart.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Component, Path, PathBuf};

use crate::{Error, Place, Result};

const LIST: &str = ".quotasim";
const STAGE: &str = ".quotasim-new";

/// A locked folder, with the files written so far. Dropped without [`Folder::commit`], it is left as it was.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    place: Place,
    list: File,
    old: Vec<String>,
    new: Vec<String>,
}

impl Folder {
    /// Refuses a folder in which new results would replace one of the `inputs`.
    pub fn check(path: &Path, inputs: &[PathBuf]) -> Result<()> {
        if path.exists() && !path.is_dir() {
            return Err(Place::file(path).error("is a file, not a folder").remedy("give --out a folder"));
        }
        let listed = own_names(&fs::read_to_string(path.join(LIST)).unwrap_or_default());
        let own: BTreeSet<_> = listed.iter().filter_map(|name| path.join(name).canonicalize().ok()).collect();
        match inputs.iter().find(|input| input.canonicalize().is_ok_and(|input| own.contains(&input))) {
            Some(input) => Err(Place::file(input)
                .error("is an input of this run, and its results would replace it")
                .remedy("copy the file elsewhere, or give another --out")),
            None => Ok(()),
        }
    }

    /// Makes the folder if need be, and waits until no other run is writing to it.
    pub fn open(path: &Path) -> Result<Self> {
        let place = Place::file(path);
        let opened = || {
            fs::create_dir_all(path)?;
            let list = File::options().read(true).write(true).create(true).truncate(false).open(path.join(LIST))?;
            // Some cluster file systems have no locks, and must still take results.
            list.lock()
                .or_else(|error| if error.kind() == io::ErrorKind::Unsupported { Ok(()) } else { Err(error) })?;
            let old = own_names(&io::read_to_string(&list)?);
            let folder = Self { path: path.canonicalize()?, place: place.clone(), list, old, new: Vec::new() };
            folder.clear_leftovers();
            fs::create_dir(folder.stage())?;
            Ok(folder)
        };
        opened().map_err(|error| unwritable(&place, &error))
    }

    /// Writes a file, such as `summary.csv` or `charts/denials.svg`. The first is the last to take its place.
    pub fn write(&mut self, name: &str, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.check_free(name)?;
        let path = self.stage().join(name);
        let written = || {
            make_parent(&path)?;
            let mut file = BufWriter::with_capacity(1 << 16, File::create_new(&path)?);
            fill(&mut file)?;
            file.flush()
        };
        written().map_err(|error| unwritable(&self.place, &error).within(name))?;
        self.new.push(name.to_owned());
        Ok(())
    }

    /// Puts the new files in the place of the earlier ones.
    pub fn commit(self) -> Result<()> {
        let committed = || {
            // Until the change is over, a file of either set may be what a killed run leaves behind.
            self.list_names(self.old.iter().chain(&self.new))?;
            if self.exchange().is_err() {
                self.move_in()?;
            }
            self.list_names(self.new.iter())
        };
        committed().map_err(|error| unwritable(&self.place, &error))
    }

    fn stage(&self) -> PathBuf {
        self.path.join(STAGE)
    }

    /// Where a whole set stands just before and after an exchange.
    fn twin(&self) -> PathBuf {
        self.path.with_file_name(format!(".{}{STAGE}", self.path.file_name().unwrap_or_default().display()))
    }

    fn check_free(&self, name: &str) -> Result<()> {
        let kind = |path: &Path| self.path.join(path).symlink_metadata().ok().map(|metadata| metadata.file_type());
        let is_own = self.old.iter().any(|old| old == name);
        let file = kind(name.as_ref()).is_some_and(|kind| !is_own || !kind.is_file()).then_some(Path::new(name));
        let parent = Path::new(name).parent().filter(|parent| kind(parent).is_some_and(|kind| !kind.is_dir()));
        file.or(parent).map_or(Ok(()), |taken| {
            Err(self.place.error(format!("already holds a `{}` that quotasim did not write", taken.display())))
                .map_err(|error| error.remedy("move it away, or give another --out"))
        })
    }

    fn list_names<'a>(&self, names: impl Iterator<Item = &'a String>) -> io::Result<()> {
        let text: String = names.flat_map(|name| [name, "\n"]).collect();
        let mut list = &self.list;
        list.rewind()?;
        list.write_all(text.as_bytes())?;
        list.set_len(text.len() as u64)
    }

    /// Swaps the whole folder for the new one in one step, if nothing else lives in it.
    fn exchange(&self) -> io::Result<()> {
        if std::env::current_dir()?.starts_with(&self.path) || !self.holds_only_results(Path::new(""))? {
            return Err(io::ErrorKind::DirectoryNotEmpty.into());
        }
        fs::set_permissions(self.stage(), self.path.metadata()?.permissions())?;
        fs::hard_link(self.path.join(LIST), self.stage().join(LIST))?;
        fs::rename(self.stage(), self.twin())?;
        swap(&self.twin(), &self.path).inspect_err(|_| drop(fs::rename(self.twin(), self.stage())))
    }

    fn holds_only_results(&self, within: &Path) -> io::Result<bool> {
        for entry in fs::read_dir(self.path.join(within))? {
            let entry = entry?;
            let name = within.join(entry.file_name());
            let is_own = name == Path::new(LIST)
                || name == Path::new(STAGE)
                || self.old.iter().any(|old| Path::new(old).starts_with(&name))
                    && (!entry.file_type()?.is_dir() || self.holds_only_results(&name)?);
            if !is_own {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes all the old files out before any new one goes in, so that the two sets are never mixed.
    fn move_in(&self) -> io::Result<()> {
        let retired = self.stage().join(STAGE);
        fs::create_dir(&retired)?;
        self.new.iter().try_for_each(|name| make_parent(&self.path.join(name)))?;
        let old = self.old.iter().enumerate().filter(|(_, name)| is_plain_file(&self.path, name));
        let out = old.map(|(index, name)| (self.path.join(name), retired.join(index.to_string())));
        let moves: Vec<_> =
            out.chain(self.new.iter().rev().map(|name| (self.stage().join(name), self.path.join(name)))).collect();
        for (done, (from, to)) in moves.iter().enumerate() {
            if let Err(error) = fs::rename(from, to) {
                moves[..done].iter().rev().for_each(|(from, to)| drop(fs::rename(to, from)));
                return Err(error);
            }
        }
        remove_empty_parents(&self.path, &self.old);
        Ok(())
    }

    /// Removes what this run, or one that was killed, set aside.
    fn clear_leftovers(&self) {
        drop(fs::remove_dir_all(self.stage()));
        let twin = self.twin();
        if twin.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            let names = [&self.old[..], &self.new, &[LIST.to_owned()]].concat();
            names.iter().for_each(|name| drop(fs::remove_file(twin.join(name))));
            remove_empty_parents(&twin, &names);
            drop(fs::remove_dir(twin));
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.clear_leftovers();
    }
}

/// The names in a list, each once, and none that leads out of the folder.
fn own_names(list: &str) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let stays_inside = |name: &str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    list.lines().filter(|name| !name.is_empty() && stays_inside(name) && seen.insert(*name)).map(Into::into).collect()
}

/// Whether `name` is a file in `folder` itself, and not reached through a link.
fn is_plain_file(folder: &Path, name: &str) -> bool {
    let path = folder.join(name);
    path.is_file() && path.canonicalize().is_ok_and(|real| real == path)
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn remove_empty_parents(folder: &Path, names: &[String]) {
    let parents: BTreeSet<_> = names.iter().filter_map(|name| Some(name.rsplit_once('/')?.0)).collect();
    parents.into_iter().rev().for_each(|parent| drop(fs::remove_dir(folder.join(parent))));
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn swap(a: &Path, b: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn swap(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

fn unwritable(place: &Place, error: &io::Error) -> Error {
    place.error(format!("cannot be written: {error}")).remedy("free some space, or give another --out")
}
