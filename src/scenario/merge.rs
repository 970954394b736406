//! Lays one tree over another, for `extends` and for overrides.

use std::path::Path;

use super::distribution::LAWS;
use super::files::{Files, existing};
use super::sections::KEYS;
use crate::input::Node;
use crate::{Place, Result};

/// The most files that one scenario can build on.
const MOST_EXTENDED: usize = 64;
/// Keys that say the same thing in different ways, so that giving one takes the others away.
const RIVALS: [&[&str]; 4] = [&LAWS, &["rate", "every"], &["median", "mean"], &["p95", "sigma"]];
/// Above this depth keys are sections and users' names, which have no rivals.
const DEPTH_OF_SETTINGS: usize = 2;

/// A scenario file, laid over those that it `extends`.
pub(super) fn read_extended(path: &Path, files: &Files) -> Result<Node> {
    read_counting(path, files, &mut 0)
}

fn read_counting(path: &Path, files: &Files, extended: &mut usize) -> Result<Node> {
    let mut own = Node::clone(&*files.read(path, String::new(), Node::read)?);
    if own.child("apiVersion").is_some() || !own.is_map() {
        return Err(Place::file(path)
            .error("this is not a scenario")
            .remedy("`quotasim init` writes one to start from"));
    }
    own.fields(&KEYS)?;
    let Some(parents) = own.remove("extends") else { return Ok(own) };
    let mut tree = Node::null(own.place().clone());
    for parent in parents.items() {
        *extended += 1;
        if *extended > MOST_EXTENDED {
            return Err(parent
                .error(format!("the scenario builds on more than {MOST_EXTENDED} files"))
                .remedy("check that no file extends itself, directly or through others"));
        }
        merge(&mut tree, &read_counting(&existing(parent)?, files, extended)?, 0);
    }
    // Results go to a folder of the scenario's name, which must not be that of the one it builds on.
    tree.remove("name");
    merge(&mut tree, &own, 0);
    Ok(tree)
}

/// Merges maps key by key, where null takes a key away. Anything else replaces what was there.
pub(super) fn merge(base: &mut Node, over: &Node, depth: usize) {
    if !(base.is_map() && over.is_map()) || (over.key() == "choice" && depth > DEPTH_OF_SETTINGS) {
        return base.replace(over);
    }
    for entry in over.children() {
        if !(entry.is_null() && base.remove(entry.key()).is_some()) {
            drop_rivals(base, entry.key(), depth);
            merge(base.entry_mut(entry.key(), entry.place()), entry, depth + 1);
        }
    }
}

/// Makes way for `key` in a map at `depth` keys from the root.
pub(super) fn drop_rivals(map: &mut Node, key: &str, depth: usize) {
    let rivals = RIVALS.iter().filter(|rivals| depth >= DEPTH_OF_SETTINGS && rivals.contains(&key)).copied().flatten();
    rivals.filter(|&&rival| rival != key).for_each(|rival| drop(map.remove(rival)));
}
