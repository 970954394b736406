//! A team's quotas, which are short for ResourceQuota objects.

use std::sync::Arc;

use super::amounts::amount;
use crate::input::Node;
use crate::manifest::{
    Body, Manifest, Object, QuotaSpec, ResourceList, ScopeRequirement, is_standard_key, read_fields,
};
use crate::{Name, Quantity, Result};

/// The keys that a misspelt one is compared with.
const STANDARD: [&str; 19] = [
    "requests.cpu",
    "requests.memory",
    "limits.cpu",
    "limits.memory",
    "pods",
    "requests.storage",
    "persistentvolumeclaims",
    "cpu",
    "memory",
    "ephemeral-storage",
    "requests.ephemeral-storage",
    "limits.ephemeral-storage",
    "services",
    "services.loadbalancers",
    "services.nodeports",
    "secrets",
    "configmaps",
    "replicationcontrollers",
    "resourcequotas",
];
const SCOPING: [&str; 4] = ["scopes", "priority", "attributes_class", "scope_selector"];

/// Whether this can be a key of a quota's `hard`.
pub(super) fn is_key(key: &str) -> bool {
    key.contains('/') || is_standard_key(key)
}

/// The quota that `node` describes. One that was `imported` keeps all else that it had, such as its uid and status.
pub(super) fn read(team: &str, node: &Node, imported: Option<&Manifest>) -> Result<Manifest> {
    let mut object = match imported {
        Some(manifest) => Object::clone(&manifest.object),
        None => Object::new("v1", "ResourceQuota", team, node.key(), Body::Quota(Box::default())),
    };
    object.metadata.namespace = team.into();
    if let Body::Quota(quota) = &mut object.body {
        quota.spec = read_spec(node, &quota.spec.hard)?;
    }
    Ok(Manifest { place: node.place().clone(), object: Arc::new(object) })
}

/// Amounts that are `imported` are taken as they are, however small.
pub(super) fn read_spec(node: &Node, imported: &ResourceList) -> Result<QuotaSpec> {
    let mut spec = QuotaSpec::default();
    node.fields_and(&[&STANDARD[..], &SCOPING].concat(), is_key)?;
    for entry in node.children().filter(|entry| !entry.is_null()) {
        let selector = &mut spec.scope_selector.match_expressions;
        match entry.key().as_str() {
            "scopes" => spec.scopes = entry.to()?,
            "priority" => selector.push(is_among("PriorityClass", entry.to()?)),
            "attributes_class" => selector.push(is_among("VolumeAttributesClass", entry.to()?)),
            "scope_selector" => {
                for item in entry.items() {
                    let written = item.fields(&["scopeName", "operator", "values"])?.to_json();
                    selector.push(read_fields(&written).map_err(|error| item.blame(error))?);
                }
            }
            key => {
                let is_new = imported.milli(key) != entry.to::<Quantity>()?.milli();
                spec.hard.set(key, if is_new { amount(entry, key)? } else { entry.to()? });
            }
        }
    }
    Ok(spec)
}

/// The quota keys of a map that also has some `other` keys.
pub(super) fn amounts(node: &Node, other: &[&str]) -> Result<ResourceList> {
    let keys = node.fields_and(&[other, &STANDARD].concat(), is_key)?.children();
    let keys = keys.filter(|entry| !other.contains(&entry.key().as_str()));
    keys.map(|entry| Ok((entry.key(), amount(entry, entry.key())?))).collect()
}

fn is_among(scope: &str, values: Vec<Name>) -> ScopeRequirement {
    ScopeRequirement { scope_name: scope.into(), operator: "In".into(), values }
}
