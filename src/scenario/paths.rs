//! PATHs such as `teams.ml.quota.requests.cpu`, in which names and keys may themselves hold dots.

use crate::error::nearest;
use crate::input::Node;
use crate::manifest::is_same_quota_key;
use crate::plan::PLAIN_QUOTA;
use crate::{Error, Name, Result};

/// Keys under which the rest of a path is one key, dots and all.
const FLAT: [&str; 4] = ["quota", "labels", "selector", "rename"];
/// Keys that can stand before a resource with dots in its name, such as `nvidia.com/gpu`.
const ABOVE_RESOURCES: [&str; 12] = [
    "labels",
    "selector",
    "limits",
    "reserved",
    "pod",
    "columns",
    "limit_range",
    "default",
    "default_request",
    "min",
    "max",
    "max_ratio",
];

/// What the entries under these keys are, if they are ones that the user names.
fn entry_kind(keys: &[Name]) -> Option<&'static str> {
    let kinds = [
        ("nodes", "pool"),
        ("storage", "storage class"),
        ("priorities", "priority class"),
        ("teams", "team"),
        ("bursts", "burst"),
        ("workloads", "workload"),
        ("variants", "variant"),
    ];
    match keys {
        [section] => kinds.iter().find(|(known, _)| section == known).map(|&(_, kind)| kind),
        [teams, _, quotas] if teams == "teams" && quotas == "quotas" => Some("quota"),
        _ => None,
    }
}

/// The child of a map, or the item of a list, under `key`.
pub(super) fn step<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    if node.is_list() { node.items().get(key.parse::<usize>().ok()?) } else { node.entry(key) }
}

pub(super) fn find<'a>(tree: &'a Node, keys: &[Name]) -> Option<&'a Node> {
    keys.iter().try_fold(tree, |node, key| step(node, key))
}

/// Splits a path into keys. It may end in a name that is not there yet only if it is to get a `whole` entry.
pub(super) fn split(tree: &Node, path: &str, whole: bool) -> Result<Vec<Name>> {
    const MOST_DOTS: usize = 32;
    if path.split('.').any(str::is_empty) || path.matches('.').count() > MOST_DOTS {
        return Err(Error::new(format!("`{path}` is not a path")).remedy("write keys with dots: nodes.general.count"));
    }
    let (mut keys, mut rest) = (Vec::new(), path);
    loop {
        let key = next_key(find(tree, &keys), &keys, rest, whole)?;
        keys.push(key.into());
        let Some(tail) = rest.get(key.len() + 1..) else { return Ok(keys) };
        rest = tail;
    }
}

fn next_key<'a>(node: Option<&Node>, keys: &[Name], rest: &'a str, whole: bool) -> Result<&'a str> {
    let first = rest.split('.').next().unwrap_or(rest);
    let is_flat = match keys {
        [teams, _, quotas, _] if teams == "teams" && quotas == "quotas" => true,
        [_, _, .., last] => FLAT.contains(&last.as_str()),
        _ => false,
    };
    if is_flat {
        return Ok(rest);
    }
    let mut longest_first = std::iter::once(rest).chain(rest.rmatch_indices('.').map(|(dot, _)| &rest[..dot]));
    if let Some(key) = longest_first.find(|key| node.and_then(|node| step(node, key)).is_some()) {
        return Ok(key);
    }
    if let Some(list) = node.filter(|node| node.is_list()) {
        let remedy = format!("it has {} items, which are numbered from 0", list.items().len());
        return Err(Error::new(format!("`{}` has no item `{first}`", list.key())).remedy(remedy));
    }
    let Some(kind) = entry_kind(keys) else {
        let is_resource = rest.contains('/') && !ABOVE_RESOURCES.contains(&first) && first != "quota";
        return Ok(if is_resource && keys.len() >= 2 { rest } else { first });
    };
    let names: Vec<&str> = node.into_iter().flat_map(Node::children).map(|entry| entry.key().as_str()).collect();
    let is_new =
        if first == rest { whole || keys[0] == "priorities" } else { whole && nearest(first, &names).is_none() };
    if is_new { Ok(rest) } else { Err(Error::unknown(kind, first, names)) }
}

/// The keys in the tree: `teams.T.quota.KEY` stands for the quota that has the key, and a key for its other spelling.
pub(super) fn resolve(tree: &Node, mut keys: Vec<Name>) -> Result<Vec<Name>> {
    if let [teams, team, quota, key] = &keys[..]
        && (teams == "teams" && quota == "quota")
    {
        let quotas = find(tree, &[teams.clone(), team.clone(), "quotas".into()]).into_iter().flat_map(Node::children);
        let holders: Vec<&str> =
            quotas.filter(|quota| spelling(quota, key).is_some()).map(|quota| quota.key().as_str()).collect();
        if let [one, _, ..] = holders[..] {
            return Err(Error::new(format!("team `{team}` has `{key}` in several quotas: {}", holders.join(", ")))
                .remedy(format!("pick one, as in teams.{team}.quotas.{one}.{key}")));
        }
        keys.splice(2..3, ["quotas", holders.first().unwrap_or(&PLAIN_QUOTA)].map(Name::from));
    }
    if let [teams, _, quotas, _, key] = &keys[..]
        && (teams == "teams" && quotas == "quotas")
        && let Some(written) = find(tree, &keys[..4]).and_then(|quota| spelling(quota, key))
    {
        keys[4] = written.clone();
    }
    Ok(keys)
}

/// How a quota writes `key`, if it has it.
fn spelling<'a>(quota: &'a Node, key: &str) -> Option<&'a Name> {
    quota.child(key).or_else(|| quota.children().find(|entry| is_same_quota_key(entry.key(), key))).map(Node::key)
}

pub(super) fn value<'a>(tree: &'a Node, path: &str) -> Option<&'a Node> {
    find(tree, &resolve(tree, split(tree, path, false).ok()?).ok()?).filter(|node| !node.is_null())
}

/// A `*` stands for each entry that has the rest of the path, or if none has, all but its last key. In the path
/// of a quota key it stands for every team.
pub(super) fn expand(tree: &Node, path: &str) -> Result<Vec<String>> {
    if !has_wildcard(path) {
        resolve(tree, split(tree, path, false)?)?;
        return Ok(vec![path.to_owned()]);
    }
    let mut paths = candidates(tree, path);
    if path == "teams.*.quota" {
        paths.retain(|path| value(tree, &format!("{path}s.{PLAIN_QUOTA}")).is_some());
    } else if !path.starts_with("teams.*.quota.") {
        let is_new_key = paths.iter().all(|path| value(tree, path).is_none());
        let has_parent = |path: &str| path.rsplit_once('.').and_then(|(parent, _)| value(tree, parent)).is_some();
        paths.retain(|path| if is_new_key { has_parent(path) } else { value(tree, path).is_some() });
    }
    if paths.is_empty() {
        return Err(Error::new(format!("`{path}` matches nothing")).remedy("check the keys on each side of the `*`"));
    }
    Ok(paths)
}

pub(super) fn has_wildcard(path: &str) -> bool {
    path.split('.').skip(1).any(|key| key == "*")
}

fn candidates(tree: &Node, path: &str) -> Vec<String> {
    let Some((head, tail)) = path.split_once(".*.").or_else(|| Some((path.strip_suffix(".*")?, ""))) else {
        return vec![path.to_owned()];
    };
    let names = value(tree, head).into_iter().flat_map(Node::children).map(Node::key);
    let paths = names.filter(|name| !has_wildcard(&format!(".{name}"))).map(|name| format!("{head}.{name}.{tail}"));
    paths.flat_map(|path| candidates(tree, path.trim_end_matches('.'))).collect()
}
