//! The `storage` section.

use super::amounts::{bytes, price};
use super::import::Draft;
use crate::input::Node;
use crate::plan::StoragePool;
use crate::{Name, Quantity, Result};

const KEYS: [&str; 6] = ["capacity", "zones", "binding", "default", "expandable", "price"];

pub(super) fn read(draft: &Draft) -> Result<Vec<StoragePool>> {
    let was_written = |name: &str| draft.sources.child("storage").is_some_and(|section| section.entry(name).is_some());
    draft.entries("storage")?.filter(|class| !class.is_null() || was_written(class.key())).map(read_class).collect()
}

fn read_class(node: &Node) -> Result<StoragePool> {
    let binding = node.fields(&KEYS)?.child("binding");
    Ok(StoragePool {
        name: node.key().clone(),
        capacity: node.child("capacity").map(bytes).transpose()?,
        zones: node.child("zones").map_or(Ok(Vec::new()), read_zones)?,
        waits_for_consumer: binding
            .map(|mode| mode.one_of(&[("Immediate", false), ("WaitForFirstConsumer", true)]))
            .transpose()?,
        is_default: node.get("default")?,
        expandable: node.get("expandable")?,
        price: price(node)?,
    })
}

/// A list of zones, or a capacity for each.
fn read_zones(node: &Node) -> Result<Vec<(Name, Option<Quantity>)>> {
    if !node.is_map() {
        return node.items().iter().map(|zone| Ok((zone.to()?, None))).collect();
    }
    let zone = |zone: &Node| Ok((zone.key().clone(), (!zone.is_null()).then(|| bytes(zone)).transpose()?));
    node.children().map(zone).collect()
}
