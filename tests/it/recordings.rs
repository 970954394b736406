//! `quotasim apply` gives the answers that were recorded from a real control plane.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use quotasim::Quantity;
use serde_json::{Value, json};

use crate::support::{Sandbox, project};

/// Amounts by quota and key, or counts by owner and phase, in thousandths.
type State = BTreeMap<String, BTreeMap<String, i128>>;

fn amounts(object: &Value) -> BTreeMap<String, i128> {
    let amount = |value: &Value| serde_json::from_value::<Quantity>(value.clone()).unwrap().milli();
    object.as_object().unwrap().iter().map(|(key, value)| (key.clone(), amount(value))).collect()
}

/// A recording lists only what changed, with null for what is gone.
fn update(state: &mut State, changes: &Value) {
    for (name, value) in changes.as_object().into_iter().flatten() {
        match value {
            Value::Null => state.remove(name),
            _ => state.insert(name.clone(), amounts(value)),
        };
    }
}

fn phases_by_owner(pods: &[Value]) -> State {
    let mut state = State::new();
    for pod in pods {
        let text = |field: &str| pod[field].as_str().unwrap_or_default();
        let owner = pod["owner"].as_str().map_or_else(|| format!("Pod/{}", text("name")), String::from);
        *state.entry(format!("{}/{owner}", text("namespace"))).or_default().entry(text("phase").into()).or_default() +=
            1000;
    }
    state
}

fn replay(case: &Path) {
    let operations: Vec<Value> =
        fs::read_to_string(case).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let sandbox = Sandbox::new();
    let calls = operations
        .iter()
        .map(|line| json!({"verb": line["verb"], "subresource": line["subresource"], "object": line["object"]}));
    sandbox.write("operations.jsonl", calls.map(|call| format!("{call}\n")).collect::<String>());
    let mut arguments = vec!["apply", "-f", "operations.jsonl", "-o", "json"];
    let configuration = case.with_extension("admission.yaml");
    if configuration.exists() {
        arguments.extend(["--admission-control-config-file", configuration.to_str().unwrap()]);
    }
    let outcome = sandbox.quotasim(&arguments);
    assert_eq!(outcome.stdout.lines().count(), operations.len(), "{}: {}", case.display(), outcome.stderr);

    let (mut used, mut phases) = (State::new(), State::new());
    for (index, (operation, answer)) in operations.iter().zip(outcome.stdout.lines()).enumerate() {
        let (expect, answer) = (&operation["expect"], serde_json::from_str::<Value>(answer).unwrap());
        let at = format!("{}:{}: {}", case.display(), index + 1, answer["message"]);
        assert_eq!(answer["code"], expect["code"], "{at}");
        if expect["code"] == 403 || expect["code"] == 500 {
            let is_listed = expect["messages"].as_array().is_some_and(|messages| messages.contains(&answer["message"]));
            assert!(is_listed || answer["message"] == expect["message"], "{at}, not {}", expect["message"]);
        }
        update(&mut used, &expect["used"]);
        update(&mut phases, &expect["phases"]);
        let (mut answered, pods) = (State::new(), answer["pods"].as_array().unwrap());
        update(&mut answered, &answer["used"]);
        assert_eq!(answered, used, "{at}");
        assert_eq!(phases_by_owner(pods), phases, "{at}");

        let metadata = &operation["object"]["metadata"];
        let pod = pods.iter().find(|pod| pod["name"] == metadata["name"] && pod["namespace"] == metadata["namespace"]);
        if let Some(best) = expect["best_nodes"].as_array() {
            assert!(best.contains(&pod.unwrap()["node"]), "{at}: {pod:?} is on none of {best:?}");
        }
        if let Some(recorded) = expect["unschedulable"].as_str() {
            // What follows the first sentence is about devices and preemption.
            let sentence = recorded.split(" no new claims").next().unwrap().split(" preemption:").next().unwrap();
            let sentence = sentence.strip_suffix(". not found").map_or(sentence.into(), |rest| format!("{rest}."));
            assert_eq!(pod.unwrap()["message"], sentence, "{at}");
        }
    }
}

fn replay_all(folders: &[&str]) {
    for folder in folders {
        let entries = fs::read_dir(project("tests/kubernetes/cases").join(folder)).unwrap();
        let cases: Vec<_> =
            entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "jsonl").collect();
        assert!(!cases.is_empty(), "{folder}");
        cases.iter().for_each(|case| replay(case));
    }
}

#[test]
fn admission_agrees() {
    replay_all(&["admission", "admission-random", "fresh-admission"]);
}

#[test]
fn scheduling_agrees() {
    replay_all(&["scheduling", "scheduling-random", "scheduling-resources", "fresh-scheduling", "fresh-preemption"]);
}

#[test]
fn controllers_agree() {
    replay_all(&["controllers", "fresh-controllers"]);
}

#[test]
fn capacity_is_what_the_control_plane_admitted_and_placed() {
    for (setup, bound_by) in [("quota", "quota"), ("cpu", "nodes"), ("anti-affinity", "nodes")] {
        let [cluster, pod, fits] = ["cluster.yaml", "pod.yaml", "fits.txt"]
            .map(|file| project("tests/kubernetes/capacity").join(setup).join(file));
        let outcome = Sandbox::new().quotasim(&[
            "capacity",
            "-f",
            cluster.to_str().unwrap(),
            "--pod",
            pod.to_str().unwrap(),
            "-o",
            "json",
        ]);
        let answer: Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert_eq!(answer["fits"].to_string(), fs::read_to_string(fits).unwrap().trim(), "{setup}");
        assert_eq!(answer["bound_by"], bound_by, "{setup}");
    }
}
