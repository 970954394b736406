//! A real cluster's audit log replays what was asked for. `truth.json` was counted from the cluster by other means.

use std::collections::{BTreeMap, BTreeSet};

use quotasim::input::read_text;
use quotasim::manifest::Body;
use quotasim::plan::Plan;
use quotasim::workload::Life;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::{Sandbox, project, replay, requests, timetable};

fn log() -> String {
    read_text(&project("scenarios/recorded/audit.jsonl.gz")).unwrap()
}

fn truth<T: DeserializeOwned>(key: &str) -> BTreeMap<String, T> {
    let truth: Value = serde_json::from_str(&read_text(&project("tests/data/exports/truth.json")).unwrap()).unwrap();
    serde_json::from_value(truth[key].clone()).unwrap()
}

fn submitted(plan: &Plan, pods: bool) -> BTreeMap<String, u32> {
    let mut counts = BTreeMap::new();
    for request in requests(plan, 1).iter().filter(|it| it.arrival.counted && it.blueprint.pod.is_some() == pods) {
        *counts.entry(request.blueprint.team.to_string()).or_default() += 1;
    }
    counts
}

fn plus(mut counts: BTreeMap<String, u32>, more: &[(&str, u32)]) -> BTreeMap<String, u32> {
    more.iter().for_each(|&(team, more)| *counts.get_mut(team).unwrap() += more);
    counts
}

#[test]
fn demand_is_what_was_created_and_what_was_denied_for_good() {
    let plan = replay(log(), "").unwrap();
    // too-big; 2 of worker's 10 replicas; train-f and serve-b.
    assert_eq!(submitted(&plan, true), plus(truth("pods_created"), &[("analytics", 1), ("checkout", 2), ("ml", 2)]));
    // exports; data-index-3.
    assert_eq!(submitted(&plan, false), plus(truth("pvcs_created"), &[("analytics", 1), ("search", 1)]));
    assert!(plan.pools.is_empty() && !plan.workloads[0].replay().unwrap().lacks_denials());
    assert!(plan.objects.iter().all(|it| matches!(it.object.body, Body::PriorityClass(_) | Body::StorageClass(_))));
}

#[test]
fn a_pod_runs_for_its_work_or_stays_until_it_is_deleted() {
    let requests = requests(&replay(log(), "").unwrap(), 1);
    let seconds = |name: &str| {
        let arrival = requests.iter().find(|request| request.name == name).unwrap().arrival;
        match arrival.life {
            Life::Runs(span) => ("runs", span.seconds().round()),
            Life::Until(end) => ("until", (end - arrival.time).seconds().round()),
        }
    };
    // From binding to Succeeded; from creation until preemption made it Failed; until its finalizer went.
    assert_eq!(["train-a", "train-c", "scratch"].map(seconds), [("runs", 46.0), ("until", 16.0), ("until", 125.0)]);
    let grown = requests.iter().filter(|request| request.name == "data-index-0");
    let sizes: Vec<_> = grown.map(|it| it.blueprint.claim.as_ref().unwrap().spec.storage().to_string()).collect();
    assert_eq!(sizes, ["100Gi", "150Gi"]);
}

#[test]
fn a_log_from_the_middle_of_a_clusters_life_finds_what_was_there() {
    let log = log();
    let tail: Vec<_> =
        log.lines().skip_while(|line| !line.contains("\"requestReceivedTimestamp\":\"2027-01-02T13:29:1")).collect();
    let plan = replay(tail.join("\n"), "with_cluster: true").unwrap();
    assert!(plan.notes.iter().any(|note| note.ends_with("not their limits: ml/production, search/storage")));
    let checkout: Vec<_> = timetable(&plan, 1).into_iter().filter(|line| line.starts_with("checkout/")).collect();
    let count = |words: &str| checkout.iter().filter(|line| line.contains(words)).count();
    // The 6 old replicas that the rollout deletes, 6 new ones, and worker's growth from 2 to 10.
    assert_eq!([count("api-67f"), count(" 0s .."), count("api-5ff"), count("worker-")], [6, 6, 6, 8]);
    let priority = plan.objects.iter().find(|manifest| manifest.object.metadata.name == "production").unwrap();
    std::assert_matches!(&priority.object.body, Body::PriorityClass(class) if class.value > 0);
}

#[test]
fn the_log_can_supply_its_cluster_and_the_scenario_overrules_its_classes() {
    let sandbox = Sandbox::new();
    sandbox.write("log", log());
    let scenario = "{priorities: {production: 7}, workloads: {past: {trace: log, with_cluster: true}}}";
    let plan = sandbox.load(scenario).unwrap().plan(&[]).unwrap();
    assert_eq!(plan.pools.iter().map(|pool| pool.count).sum::<u32>(), 12);
    assert_eq!(plan.objects.iter().filter(|it| it.object.kind == "ResourceQuota").count(), 10);
    let is_production = |it: &&quotasim::manifest::Manifest| {
        it.object.kind == "PriorityClass" && it.object.metadata.name == "production"
    };
    let values: Vec<_> =
        plan.objects.iter().filter(is_production).map(|it| it.object.to_value()["value"].clone()).collect();
    assert_eq!(values, [7]);
}

#[test]
fn the_quotas_that_deny_in_a_run_are_those_that_did() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.quotasim(&["run", project("scenarios/audit-log.yaml").to_str().unwrap(), "--out", "out"]);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    let denials = sandbox.read("out/denials.csv");
    let rows = denials.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let denying: BTreeSet<_> = rows
        .filter(|row| row[0] == "baseline" && row[3] == "quota")
        .map(|row| format!("{}/{}", row[1], row[4]))
        .collect();
    let mut did = truth::<Value>("quota_denials");
    did.retain(|_, denials| denials["resources"].get("secrets").is_none());
    assert_eq!(denying, did.into_keys().collect());
}

#[test]
fn beside_a_snapshot_no_pod_is_counted_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("log", log());
    let snapshot = json!(project("tests/data/exports/snapshot.json.gz"));
    let plan = sandbox
        .load(&format!("{{manifests: [{snapshot}], workloads: {{past: {{trace: log}}}}}}"))
        .unwrap()
        .plan(&[])
        .unwrap();
    // 85 Pods were created and the snapshot has 69. Of the 5 denied, its ReplicaSet asks for 2 again.
    assert_eq!(submitted(&plan, true).values().sum::<u32>(), 85 - 69 + 5 - 2);
}

#[test]
fn a_log_without_bodies_is_refused_with_the_policy() {
    let without_bodies = |line: &str| {
        let mut event: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        event.retain(|key, _| !key.ends_with("Object"));
        format!("{}\n", Value::from(event))
    };
    let error = replay(log().lines().map(without_bodies).collect::<String>(), "").unwrap_err().to_string();
    assert!(error.contains("has no bodies") && error.contains("level: RequestResponse"), "{error}");
}

#[test]
fn a_log_that_was_copied_while_being_written_loses_only_its_last_line() {
    let log = log();
    let plan = replay(&log[..log.len() - 100], "").unwrap();
    assert_eq!(submitted(&plan, true).values().sum::<u32>(), 90);
    assert!(plan.notes.iter().any(|note| note.contains("middle of an entry")));
    let error = replay(log.replacen("}\n", "\n", 2), "").unwrap_err().to_string();
    assert!(error.contains("trace:1: invalid JSON"), "{error}");
}

fn event(minute: u32, verb: &str, resource: &str, code: u32, object: &Value) -> String {
    let event = json!({
        "auditID": "x", "stage": "ResponseComplete", "verb": verb,
        "objectRef": {"resource": resource, "namespace": "a", "name": object["metadata"]["name"]},
        "responseStatus": {"code": code, "message": "exceeded quota: q"},
        "requestObject": object, "responseObject": object,
        "requestReceivedTimestamp": format!("2027-01-01T00:{minute:02}:00Z"),
    });
    format!("{event:#}\n")
}

#[test]
fn a_controller_stops_asking_when_it_is_scaled_down_or_falls_silent() {
    let set = |replicas| json!({"metadata": {"namespace": "a", "name": "web"}, "spec": {"replicas": replicas}});
    let owners = json!([{"kind": "ReplicaSet", "name": "web", "controller": true}]);
    let pod =
        |name| json!({"metadata": {"namespace": "a", "name": name, "generateName": "web-", "ownerReferences": owners}});
    let log = [
        event(0, "create", "replicasets", 201, &set(3)),
        event(1, "create", "pods", 403, &pod("")),
        event(2, "create", "pods", 201, &pod("web-x")),
        event(3, "update", "replicasets", 200, &set(2)),
        event(9, "create", "pods", 403, &pod("")),
        event(59, "get", "pods", 200, &pod("web-x")),
    ];
    let expected = ["a/web-x 1m ..", "a/web-denied-1 1m ..9m", "a/web-denied-2 1m ..3m"];
    assert_eq!(timetable(&replay(log.concat(), "").unwrap(), 1), expected);
}
