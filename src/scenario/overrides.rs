//! One change to a scenario's tree. `--set`, variants, sweeps and sizing are all made of these.

use std::fmt;

use super::merge::{drop_rivals, merge};
use super::paths::{expand, find, has_wildcard, resolve, split};
use crate::input::{Node, composed};
use crate::{Error, Name, Place, Result};

/// Sections that hold for a whole study.
const OF_THE_STUDY: [&str; 6] = ["name", "seeds", "seed", "variants", "expect", "tolerance"];
/// Sections whose entries can come from a file, each with the key that names it.
const SOURCES: [(&str, &str); 2] = [("nodes", "file"), ("workloads", "trace")];

/// A new value for a PATH. Keys and values are merged into what is there, and `null` removes it.
#[derive(Clone, Debug)]
pub struct Override {
    path: String,
    value: Node,
}

impl Override {
    /// Gives `path` a value.
    pub fn new(path: &str, value: Node) -> Self {
        Self { path: composed(path.trim()).into(), value }
    }

    /// Reads `PATH=VALUE`, where the value is YAML.
    pub fn parse(text: &str, place: Place) -> Result<Self> {
        match text.split_once('=') {
            Some((path, value)) if !value.trim().is_empty() => Ok(Self::new(path, Node::parse(value, place)?)),
            _ => Err(place
                .error(format!("`{text}` gives no value"))
                .remedy("write PATH=VALUE, such as nodes.general.count=6; the value null removes an entry")),
        }
    }

    fn section(&self) -> &str {
        self.path.split('.').next().unwrap_or_default()
    }

    pub(super) fn check_is_for_one_variant(&self) -> Result<()> {
        if !OF_THE_STUDY.contains(&self.section()) {
            return Ok(());
        }
        let cause = format!("`{}` is the same for every variant", self.section());
        Err(self.value.place().error(cause).remedy("change it in the scenario, or with --set"))
    }

    /// Whether it changes what is imported into `written`, and not what has been.
    pub(super) fn precedes_import(&self, written: &Node) -> bool {
        let Some(&(section, source)) = SOURCES.iter().find(|(section, _)| *section == self.section()) else {
            return matches!(self.section(), "manifests" | "quotas");
        };
        let names_file = |entry: &Node| entry.child(source).is_some();
        let was_file = |name: &Name| find(written, &[section.into(), name.clone()]).is_some_and(names_file);
        match split(written, &self.path, true).as_deref() {
            Ok([_]) => self.value.children().any(|entry| names_file(entry) || was_file(entry.key())),
            Ok([_, name]) => was_file(name) || names_file(&self.value),
            Ok([_, name, key, ..]) => was_file(name) || key == source,
            _ => false,
        }
    }

    pub(super) fn apply(&self, tree: &mut Node) -> Result<()> {
        let mut apply = || {
            if self.section() == "extends" {
                return Err(Error::new("`extends` cannot be overridden").remedy("write another scenario file"));
            }
            let paths = if has_wildcard(&self.path) { expand(tree, &self.path)? } else { vec![self.path.clone()] };
            paths.iter().try_for_each(|path| set(tree, split(tree, path, self.value.is_map())?, &self.value))
        };
        apply().map_err(|error| error.at(self.value.place()))
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.path, self.value)
    }
}

fn set(tree: &mut Node, mut keys: Vec<Name>, value: &Node) -> Result<()> {
    let (is_shorthand, is_above_quota_keys) = match keys.iter().map(Name::as_str).collect::<Vec<_>>()[..] {
        ["teams", _, "quota"] => (true, true),
        ["teams"] | ["teams", _] | ["teams", _, "quotas"] | ["teams", _, "quotas", _] => (false, true),
        _ => (false, false),
    };
    if is_shorthand && !value.is_map() {
        // Only null is left, which takes all the team's quotas away.
        value.entries().map(drop)?;
        keys[2] = "quotas".into();
    }
    if is_above_quota_keys && value.is_map() {
        // Key by key, so that each quota key finds the quota that has it.
        if !is_shorthand {
            reach(tree, &keys, value.place());
        }
        return value.children().try_for_each(|entry| set(tree, [&keys[..], &[entry.key().clone()]].concat(), entry));
    }
    let keys = resolve(tree, keys)?;
    if value.is_null() {
        return remove(tree, &keys, value.place());
    }
    merge(reach(tree, &keys, value.place()), value, keys.len());
    Ok(())
}

fn remove(tree: &mut Node, keys: &[Name], place: &Place) -> Result<()> {
    let Some((last, above)) = keys.split_last() else { return Ok(()) };
    let parent = find(tree, above);
    if parent.and_then(|parent| parent.entry(last)).is_none() {
        let known = parent.into_iter().flat_map(Node::children).map(Node::key);
        return Err(Error::unknown("key", last, known).within("nothing to remove"));
    }
    reach(tree, above, place).remove(last);
    Ok(())
}

/// The node under `keys`, which are made where they are missing.
fn reach<'a>(tree: &'a mut Node, keys: &[Name], place: &Place) -> &'a mut Node {
    keys.iter().enumerate().fold(tree, |node, (depth, key)| {
        match key.parse::<usize>().ok().filter(|&index| node.is_list() && index < node.items().len()) {
            Some(index) => &mut node.items_mut()[index],
            None => {
                drop_rivals(node, key, depth);
                node.entry_mut(key, place)
            }
        }
    })
}
