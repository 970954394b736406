//! A real cluster's snapshot: as it stands, left to run, and changed. `truth.json` is what that cluster reported.

use std::collections::BTreeMap;
use std::fs;

use quotasim::input::for_each_document;
use serde_json::Value;

use crate::objects::Story;
use crate::support::{Sandbox, number, project};

fn truth() -> Value {
    serde_json::from_slice(&fs::read(project("tests/data/exports/truth.json")).unwrap()).unwrap()
}

fn sum_over_nodes(field: &str) -> f64 {
    truth()["node_requests"].as_object().unwrap().values().map(|node| node[field].as_f64().unwrap()).sum()
}

fn exported() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["snapshot.yaml.gz", "snapshot.json.gz"] {
        fs::copy(project("tests/data/exports").join(name), sandbox.path(name)).unwrap();
    }
    sandbox
}

fn story(keys: &str) -> Story {
    Story::of(&format!("{{manifests: [{:?}], {keys}}}", project("tests/data/exports/snapshot.json.gz")))
}

#[test]
fn apply_reports_the_cluster_s_own_usage_and_pods() {
    let (sandbox, truth) = (exported(), truth());
    let state = sandbox.ends(0, "apply -f snapshot.yaml.gz -o json").json();
    assert_eq!(state, sandbox.ends(0, "apply -f snapshot.json.gz -o json").json());
    assert_eq!(state["used"], truth["used"]);
    let pods = state["pods"].as_array().unwrap();
    assert_eq!(pods.len(), 69);
    for (name, node) in truth["node_requests"].as_object().unwrap() {
        assert_eq!(
            pods.iter().filter(|pod| pod["node"] == *name && pod["phase"] == "Running").count(),
            node["pods"],
            "{name}"
        );
    }
}

#[test]
fn usage_is_computed_and_not_copied_whatever_the_order() {
    let (sandbox, mut lines) = (Sandbox::new(), Vec::new());
    let keep = |_, object: Value| {
        lines.extend((object["metadata"]["name"] != "index-2").then(|| object.to_string()));
        Ok(())
    };
    for_each_document(&project("tests/data/exports/snapshot.json.gz"), keep).unwrap();
    lines.reverse();
    sandbox.write("less.jsonl", lines.join("\n"));
    let outcome = sandbox.ends(0, "apply -f less.jsonl");
    outcome.says("search/compute: the objects add up to requests.cpu=7750m, but the quota records 9750m");
    assert_eq!(outcome.stdout.matches("the objects add up").count(), 3);
}

#[test]
fn left_to_run_it_stays_as_it_is() {
    let story = story("duration: 1d");
    let mut happenings = BTreeMap::<&str, Vec<&str>>::new();
    story.events.iter().for_each(|event| happenings.entry(event.what).or_default().push(&event.workload));
    happenings.values_mut().for_each(|workloads| {
        workloads.retain(|&workload| workload != "CronJob/rollup");
        workloads.sort_unstable();
        workloads.dedup();
    });
    // The cluster was refusing these two, and could not place three bare Pods.
    assert_eq!(happenings.remove("denied").unwrap(), ["Deployment/worker", "StatefulSet/index"]);
    assert_eq!((happenings.remove("waiting").unwrap().len(), story.figure("pending_peak", "")), (1, 3.0));
    assert!(happenings.values().all(Vec::is_empty), "{happenings:?}");
    assert_eq!(story.figure("requested_peak", "pods"), sum_over_nodes("pods") + 3.0 + 1.0);
    assert!(
        story
            .run
            .figures
            .iter()
            .all(|(key, _)| !key.metric.name().starts_with("rollout") && !key.resource.ends_with("starting"))
    );
    // Two replicas of the one and one of the other.
    assert_eq!(
        [story.figure("replica_hours_short", ""), story.figure("pod_hours_blocked_by_quota", "")],
        [3.0 * 24.0; 2]
    );
}

#[test]
fn export_init_and_run_give_a_first_answer_that_names_what_the_export_hides() {
    let sandbox = exported();
    sandbox.ends(0, "init --from snapshot.yaml.gz");
    let outcome = sandbox.ends(0, "run scenario.yaml --set duration=1h --out out");
    outcome.says("may understate the demand of these teams, which reach their quota: checkout, ml, platform, search");
    assert_eq!(sandbox.row("out/denials.csv", "workload=Deployment/worker")["key"], "requests.cpu");
}

#[test]
fn set_variants_and_size_change_its_quotas() {
    let sandbox = exported();
    sandbox.write(
        "scenario.yaml",
        "{manifests: [snapshot.json.gz], duration: 10m, variants: {more: {teams.checkout.quota.requests.cpu: 9}},
          expect: [{team: checkout, metric: pods_denied, max: 0}]}",
    );
    sandbox.ends(0, "run scenario.yaml --set teams.checkout.quota.requests.cpu=8250m --out out");
    let denied = |variant| {
        number(&sandbox.row("out/summary.csv", &format!("variant={variant} team=checkout metric=pods_denied")), "mean")
    };
    assert_eq!((denied("baseline"), denied("more")), (1.0, 0.0));
    // Two more replicas of 250m, on top of 8 cores.
    sandbox.ends(0, "size scenario.yaml --vary teams.checkout.quota.requests.cpu=100m..16 --out sized");
    assert_eq!(sandbox.rows("sized/sizing.csv")[0]["value"], "8.5");
}

#[test]
fn more_nodes_take_the_waiting_pods_and_get_their_daemons() {
    let story = story("duration: 1, nodes: {gpu: {count: 4}}");
    let on_new = story.all("scheduled", "Pod").filter(|event| event.node == "gpu-3");
    assert_eq!(on_new.map(|event| event.name.split('-').next().unwrap()).collect::<Vec<_>>(), ["train", "log"]);
}

#[test]
fn the_pods_of_removed_or_shrunken_nodes_need_room_elsewhere() {
    // The daemons of the three nodes go with them, and those of the other Pods that fit nowhere wait.
    let fewer = story("duration: 1, nodes: {general: {count: 3}}");
    assert!(fewer.events.iter().all(|event| event.workload != "DaemonSet/log-agent"));
    assert!(fewer.figure("pending_peak", "") > 3.0 && fewer.times("scheduled").len() > 1);
    let smaller = story("duration: 1, nodes: {general: {cpu: 1}}");
    assert!(smaller.figure("pool_headroom_min", "general/cpu") >= 0.0 && smaller.figure("pending_peak", "") > 3.0);
}

#[test]
fn size_finds_the_nodes_that_its_pods_need() {
    let sandbox = exported();
    let scenario =
        "{manifests: [snapshot.json.gz], duration: 10m, expect: [{team: search, metric: pending_peak, max: 0}]}";
    sandbox.write("scenario.yaml", scenario);
    // Three Pods of 24Gi, which may differ by one between the three zones, on nodes of 60Gi.
    sandbox.ends(0, "size scenario.yaml --vary nodes.highmem.count=0..9 --out out");
    assert_eq!(sandbox.rows("out/sizing.csv")[0]["value"], "3");
}

#[test]
fn a_trace_that_reaches_its_quota_is_said_to_hide_demand() {
    let sandbox = Sandbox::with(
        "{teams: {full: {quota: {cpu: 4.1}}, roomy: {quota: {cpu: 9}}}, workloads: {past: {trace: t.csv}}}",
    );
    sandbox.write("t.csv", "time,namespace,cpu,duration\n0,full,4,60\n0,roomy,4,60\n100,full,1,60\n");
    sandbox.ends(0, "run scenario.yaml").says("which reach their quota: full\n");
}
