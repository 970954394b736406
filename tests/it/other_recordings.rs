//! Watches, operation logs and SimKube traces replay as traces.

use std::collections::BTreeMap;
use std::fs;

use quotasim::workload::Life;
use serde_json::{Value, json};

use crate::support::{project, replay, requests, timetable};

#[test]
fn a_watch_agrees_to_the_second_with_the_audit_log_of_the_same_cluster() {
    let lives = |file: &str| {
        let plan = replay(fs::read(project(file)).unwrap(), "").unwrap();
        let start = plan.clock.start.unwrap().as_millisecond() as f64 / 1e3;
        let life = |life| match life {
            Life::Runs(span) => (true, span.seconds()),
            Life::Until(end) => (false, (start + end.seconds()).min(2e9)),
        };
        let counted = requests(&plan, 1).into_iter().filter(|request| request.arrival.counted);
        counted.map(|it| (it.name, life(it.arrival.life))).collect::<BTreeMap<_, _>>()
    };
    let logged = lives("scenarios/recorded/audit.jsonl.gz");
    for (file, created, slack) in [("pods-watch.json.gz", 85, 2.0), ("pvcs-watch.json.gz", 6, 5.0)] {
        let watched = lives(&format!("tests/data/exports/{file}"));
        assert_eq!(watched.len(), created);
        for (name, (runs, seconds)) in watched {
            assert!(
                logged[&name].0 == runs && (logged[&name].1 - seconds).abs() < slack,
                "{name}: {seconds} {:?}",
                logged[&name]
            );
        }
    }
}

fn object(kind: &str, name: &str, rest: Value) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": "a", "name": name}});
    json_patch::merge(&mut object, &rest);
    object
}

fn pod_spec() -> Value {
    json!({"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "1"}}}]}})
}

fn deployment(replicas: u32) -> Value {
    object("Deployment", "web", json!({"spec": {"replicas": replicas, "template": pod_spec()}}))
}

#[test]
fn an_operation_log_needs_times() {
    let operations = [
        (0, "create", object("Pod", "job", pod_spec())),
        (10, "create", deployment(2)),
        (20, "patch", object("Deployment", "web", json!({"spec": {"replicas": 1}}))),
        (30, "patch", object("Pod", "job", json!({"status": {"phase": "Succeeded"}}))),
        (40, "delete", object("Pod", "job", json!({}))),
        (45, "create", object("PersistentVolumeClaim", "disk", json!({}))),
        (50, "delete", deployment(1)),
    ];
    let log =
        operations.map(|(time, verb, object)| format!("{}\n", json!({"time": time, "verb": verb, "object": object})));
    let plan = replay(log.concat(), "").unwrap();
    assert_eq!(timetable(&plan, 1), ["a/job 0s +30s", "a/web-0 10s ..50s", "a/web-1 10s ..20s", "a/disk 45s .."]);
    assert!(plan.workloads[0].replay().unwrap().lacks_denials());
    let error = replay(log.concat().replace("\"time\"", "\"settle\""), "").unwrap_err().to_string();
    assert!(error.contains("has no times"), "{error}");
}

#[test]
fn a_simkube_trace_gives_replicas_and_recorded_runs() {
    #[derive(serde::Serialize)]
    struct File {
        version: u32,
        config: Value,
        events: Value,
        pod_lifecycles: BTreeMap<[&'static str; 2], BTreeMap<u64, Value>>,
    }
    const START: u64 = 1_700_000_000;
    let cron = object("CronJob", "cron", json!({"spec": {"jobTemplate": {"spec": {"template": pod_spec()}}}}));
    let runs = json!([{"Finished": [START + 5, START + 35]}, {"Running": START + 40}, "Empty"]);
    let file = File {
        version: 2,
        config: json!({"trackedObjects": {}}),
        events: json!([
            {"ts": START, "applied_objs": [deployment(1), cron], "deleted_objs": []},
            {"ts": START + 50, "applied_objs": [deployment(2)], "deleted_objs": [cron]},
        ]),
        pod_lifecycles: [(["v1.CronJob", "a/cron"], [(u64::MAX, runs)].into())].into(),
    };
    let bytes = rmp_serde::to_vec_named(&file).unwrap();
    let expected = ["a/web-0 0s ..", "a/cron-0 5s +30s", "a/cron-1 40s ..50s", "a/web-1 50s .."];
    assert_eq!(timetable(&replay(&bytes, "").unwrap(), 1), expected);
    assert!(replay(&bytes[..99], "").unwrap_err().to_string().contains("SimKube trace cannot be read"));
}

#[test]
fn a_snapshot_is_not_taken_for_a_trace() {
    for file in ["snapshot.json.gz", "snapshot.yaml.gz"] {
        let error = replay(fs::read(project(&format!("tests/data/exports/{file}"))).unwrap(), "").unwrap_err();
        assert!(error.to_string().contains("goes under `manifests`"), "{error}");
    }
}
