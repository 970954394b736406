//! Amounts of resources, with the slips that would otherwise pass for very small ones.

use crate::input::Node;
use crate::manifest::{CPU, EPHEMERAL_STORAGE, MEMORY, ResourceList, counts_bytes, is_container_resource};
use crate::quantity::Family;
use crate::{Quantity, Result};

/// The resources that a misspelt key is compared with.
const USUAL: [&str; 3] = [CPU, MEMORY, EPHEMERAL_STORAGE];

/// Checks that a map has only resources and the `other` keys, and gives the resources.
pub(super) fn resources_beside<'a>(node: &'a Node, other: &[&str]) -> Result<impl Iterator<Item = &'a Node> + use<'a>> {
    if let Some(gpu) = node.children().find(|entry| matches!(entry.key().as_str(), "gpu" | "gpus")) {
        return Err(gpu.error("a device goes by its vendor's name").remedy("write it in full, as in nvidia.com/gpu"));
    }
    node.fields_and(&[&USUAL, other].concat(), is_container_resource)?;
    Ok(node.children().filter(|entry| is_container_resource(entry.key()) && !entry.is_null()))
}

/// The amounts among a map's keys.
pub(super) fn amounts_beside(node: &Node, other: &[&str]) -> Result<ResourceList> {
    resources_beside(node, other)?.map(|entry| Ok((entry.key(), amount(entry, entry.key())?))).collect()
}

/// The amounts under `key`; none if it is missing.
pub(super) fn amounts_under(node: &Node, key: &str, other: &[&str]) -> Result<ResourceList> {
    node.child(key).map_or_else(|| Ok(ResourceList::default()), |amounts| amounts_beside(amounts, other))
}

/// An amount of a resource, or of a quota key.
pub(super) fn amount(node: &Node, resource: &str) -> Result<Quantity> {
    if counts_bytes(resource) { bytes(node) } else { node.to() }
}

/// Memory or storage. Under a mebibyte with no unit, or in thousandths, is surely not what was meant.
pub(super) fn bytes(node: &Node) -> Result<Quantity> {
    let amount: Quantity = node.to()?;
    let is_tiny = amount.family() != Family::Binary && (1..1000 << 20).contains(&amount.milli());
    let cause = match node.text()?.trim().chars().last() {
        Some('m') if is_tiny => "is thousandths of a byte",
        Some('0'..='9' | '.') if is_tiny => "has no unit, and would be bytes",
        _ => return Ok(amount),
    };
    Err(node.error(format!("`{node}` {cause}")).remedy("write a unit, as in 512Mi or 8Gi"))
}

/// A price, if there is one.
pub(super) fn price(node: &Node) -> Result<Option<f64>> {
    node.get_within("price", 0.0..=1e12)
}
