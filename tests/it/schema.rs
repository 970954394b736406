//! The JSON Schema has the keys that the reader takes, and no others.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Sandbox, project};

/// A scenario with an object for each one that the schema describes.
const EVERYTHING: &str = "
duration: 1d
scheduler: {}
nodes:
  a:
    count: 1
    cpu: 1
    memory: 1Gi
    zones: z
    reserved: {}
    taints: {key: k, effect: NoSchedule}
    autoscale: {max: 1}
    failures: {mtbf: 1d, mttr: 1h}
    spot: {lifetime: 1d}
storage: {a: {}}
priorities: {a: {value: 1}}
quotas: {file: quotas.csv}
teams: {a: {quota: {scope_selector: {}}, limit_range: {}, inject: {}}}
bursts: {a: {at: 0, duration: 1h, factor: 2}}
workloads:
  drawn:
    team: a
    arrivals: {rate: 1/h, daily: {peak: 9h, ratio: 2}, weekly: {}}
    pod:
      cpu: {uniform: {min: 1, max: 2}}
      memory: {exponential: {mean: 1Gi}}
      tolerations: {}
      spread: {over: zone}
      affinity: {over: zone}
    pvc: {storage: {pareto: {min: 1Gi, alpha: 2}}}
    duration: {lognormal: {median: 1, p95: 2}}
    shapes: {}
    on_denied: {retry: {}}
  recorded: {trace: trace.csv, columns: {cpu: {}}, window: {}, repeat: {times: 1}}
controllers: {a: {demand: {cpu: 1}}}
timeline:
  a: {at: 0, scale: {target: a, replicas: 1}}
  b: {at: 0, expand: {claim: a, storage: 1Gi}}
  c: {at: 0, add_nodes: {pool: a}}
  d: {at: 0, remove_nodes: {}}
  e: {at: 0, cordon: {}}
  f: {at: 0, uncordon: {}}
  g: {at: 0, drain: {}}
  h: {at: 0, upgrade: {}}
  i: {at: 0, fail: {}}
  j: {at: 0, lose_zone: {zone: z}}
policies:
  a: {proportional: {weights: {a: 1}}}
  b: {elastic: {ceiling: {pods: 1}}}
  c: {provisioning: {ceiling: {pods: 1}, pool: a}}
expect: {metric: denial_rate, max: 1%}
";
const STRANGER: &str = "zzzzzzzzzzzzzzzz";

/// The schemas that `schema` stands for, through references and alternatives.
fn alternatives<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        return alternatives(root.pointer(&reference[1..]).unwrap(), root);
    }
    match schema["anyOf"].as_array().or(schema["allOf"].as_array()) {
        Some(parts) => parts.iter().flat_map(|part| alternatives(part, root)).collect(),
        None => vec![schema],
    }
}

/// The pointer of each object in `value` whose keys the schema fixes, with those keys.
fn fixed_objects(
    value: &Value,
    pointer: &str,
    schema: &Value,
    root: &Value,
    found: &mut Vec<(String, BTreeSet<String>)>,
) {
    let Some(object) = value.as_object() else { return };
    let of_key =
        |schema: &Value, key: &str| schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]).clone();
    let fits = |schema: &&Value| schema["type"][0] == "object" && object.keys().all(|key| of_key(schema, key) != false);
    let schema =
        alternatives(schema, root).into_iter().find(fits).unwrap_or_else(|| panic!("the schema refuses {pointer}"));
    found.extend(schema["properties"].as_object().map(|keys| (pointer.to_owned(), keys.keys().cloned().collect())));
    for (key, child) in object {
        fixed_objects(child, &format!("{pointer}/{key}"), &of_key(schema, key), root, found);
    }
}

#[test]
fn the_schema_and_the_reader_know_the_same_keys() {
    let root: Value =
        serde_json::from_str(&std::fs::read_to_string(project("docs/scenario.schema.json")).unwrap()).unwrap();
    let everything: Value = serde_saphyr::from_str(EVERYTHING).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("quotas.csv", "namespace,pods\nb,1\n");
    sandbox.write("trace.csv", "time,namespace,cpu\n0,a,1\n");
    let mut objects = Vec::new();
    fixed_objects(&everything, "", &root, &root, &mut objects);
    for (pointer, in_schema) in objects {
        let mut scenario = everything.clone();
        scenario.pointer_mut(&pointer).unwrap()[STRANGER] = json!(1);
        sandbox.write("scenario.json", scenario.to_string());
        let refusal = sandbox.quotasim(&["validate", "scenario.json"]).stderr;
        let listed = refusal.split_once("use one of: ").unwrap_or_else(|| panic!("{pointer}: {refusal}")).1;
        let in_reader: BTreeSet<String> = listed.trim().split(", ").map(str::to_owned).collect();
        assert_eq!(in_schema, in_reader, "at {pointer}");
    }
}
