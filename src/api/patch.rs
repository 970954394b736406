//! How a new manifest is merged into an existing object.

use serde_json::{Value, json};

use super::Part;
use crate::manifest::{Body, Object};

/// Brings `live` in line with `wanted`, as `kubectl apply` does: what `last` had and `wanted` lacks is removed, and
/// what only the server set is kept. Lists of things that have a key are merged key by key.
pub(super) fn three_way(live: &mut Value, last: Option<&Value>, wanted: &Value) {
    let same = |list: Option<&Value>, like: &Value| {
        list?.as_array()?.iter().find(|item| merge_key(item) == merge_key(like)).cloned()
    };
    match (&mut *live, wanted) {
        (Value::Object(fields), Value::Object(wanted)) => {
            fields.retain(|name, field| {
                wanted.contains_key(name) || !remove_applied(field, last.and_then(|last| last.get(name)))
            });
            for (name, value) in wanted {
                three_way(fields.entry(name).or_insert(Value::Null), last.and_then(|last| last.get(name)), value);
            }
        }
        (Value::Array(_), Value::Array(wanted)) if wanted.iter().all(|item| merge_key(item).is_some()) => {
            let merge = |item: &Value| {
                let mut merged = same(Some(live), item).unwrap_or_default();
                three_way(&mut merged, same(last, item).as_ref(), item);
                merged
            };
            *live = wanted.iter().map(merge).collect();
        }
        _ => live.clone_from(wanted),
    }
}

/// Stands in for the manifest behind an export: the fields that bear on capacity and that no server fills in.
pub(super) fn written_by_hand(export: &Value) -> Value {
    let own = &export["spec"]["template"]["spec"];
    let mut pod = Value::Null;
    for field in ["nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName"] {
        pod[field] = own[field].clone();
    }
    for list in ["containers", "initContainers"] {
        let containers = own[list].as_array().into_iter().flatten();
        pod[list] = containers.map(|it| json!({"name": it["name"], "resources": it["resources"]})).collect();
    }
    json!({"spec": {"hard": export["spec"]["hard"], "template": {"spec": pod}}})
}

/// What tells an item from the others in its list. A name is not always enough: a volume can be mounted twice.
fn merge_key(item: &Value) -> Option<[&Value; 2]> {
    let key = ["containerPort", "mountPath", "name"].into_iter().find_map(|field| item.get(field))?;
    let protocol = &item["protocol"];
    Some([key, if protocol == "TCP" { &Value::Null } else { protocol }])
}

/// Takes out of a field what the last manifest put there, and says whether that was all of it.
fn remove_applied(field: &mut Value, last: Option<&Value>) -> bool {
    if field.is_object() && last.is_some() {
        three_way(field, last, &Value::Object(serde_json::Map::new()));
    }
    last.is_some() && field.as_object().is_none_or(serde_json::Map::is_empty)
}

/// Undoes whatever an update changes outside the part that it is sent to.
pub(super) fn keep_other_parts(new: &mut Object, old: &Object, part: Part) {
    fn keep<S: Clone, T: Clone>(part: Part, spec: (&mut S, &S), status: (&mut T, &T)) {
        if part == Part::Status { spec.0.clone_from(spec.1) } else { status.0.clone_from(status.1) }
    }
    new.metadata.deletion_timestamp = old.metadata.deletion_timestamp;
    match (&mut new.body, &old.body) {
        (Body::Pod(new), Body::Pod(old)) => keep(part, (&mut new.spec, &old.spec), (&mut new.status, &old.status)),
        (Body::Claim(new), Body::Claim(old)) => keep(part, (&mut new.spec, &old.spec), (&mut new.status, &old.status)),
        (Body::Node(new), Body::Node(old)) => keep(part, (&mut new.spec, &old.spec), (&mut new.status, &old.status)),
        (new, old) if part == Part::Status => new.clone_from(old),
        _ => {}
    }
}
