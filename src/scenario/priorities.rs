//! The `priorities` section, which is short for PriorityClass objects.

use std::sync::Arc;

use super::import::Draft;
use crate::Result;
use crate::input::Node;
use crate::manifest::{Body, Manifest, Object, PriorityClass};

pub(super) fn read(draft: &Draft) -> Result<Vec<Manifest>> {
    let manifest = |node: &Node| {
        let class = Body::PriorityClass(Box::new(read_class(node)?));
        let object = Object::new("scheduling.k8s.io/v1", "PriorityClass", "", node.key(), class);
        Ok(Manifest { place: node.place().clone(), object: Arc::new(object) })
    };
    draft.entries("priorities")?.map(manifest).collect()
}

fn read_class(node: &Node) -> Result<PriorityClass> {
    if !node.is_map() {
        return Ok(PriorityClass { value: node.to()?, ..PriorityClass::default() });
    }
    Ok(PriorityClass {
        value: node.fields(&["value", "default", "preempts"])?.require("value")?,
        global_default: node.get("default")?.unwrap_or(false),
        preemption_policy: (node.get("preempts")? == Some(false)).then(|| "Never".into()),
    })
}
