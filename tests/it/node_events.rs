//! Nodes that are added, drained, upgraded, lost and reclaimed. Each answer is worked out from Kubernetes' timings.

use crate::objects::{CLAIM_OF_10_GI, Story, quota, replicated, requesting, scenario};

const NODES: &str = "cpu: 4, memory: 16Gi";

fn service(kind: &str, spec: &str) -> String {
    replicated(kind, "s", spec, &requesting("cpu: 1"))
}

fn budget(spec: &str) -> String {
    format!(
        "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: b}}, spec: {{selector: {{matchLabels: {{app: s}}}}, {spec}}}}}"
    )
}

fn node_times(story: &Story, what: &str) -> Vec<f64> {
    story.all(what, "Node").map(|event| event.time.seconds()).collect()
}

#[test]
fn adding_nodes_leaves_quotas_and_their_denials_as_they_were() {
    let run = |timeline: &str| {
        Story::of(&format!(
            "{{duration: 2d, nodes: {{p: {{count: 3, {NODES}}}}}, teams: {{t: {{quota: {{cpu: 10}}}}}}, timeline: [{timeline}],
              workloads: {{w: {{team: t, arrivals: {{rate: 10/h}}, pod: {{cpu: 1}}, duration: {{exponential: 1h}}}}}}}}"
        ))
    };
    let (fixed, grown) = (run(""), run("{at: 1d, add_nodes: {pool: p, count: 3}}"));
    assert!(fixed.figure("pods_denied", "") > 50.0);
    assert_eq!(fixed.pods("denied"), grown.pods("denied"));
    assert_eq!((fixed.figure("capacity_mean", "cpu"), grown.figure("capacity_mean", "cpu")), (12.0, 18.0));
}

#[test]
fn pods_on_a_lost_node_go_after_their_toleration_and_hold_quota_until_the_recount() {
    let keys =
        format!("duration: 1h, nodes: {{p: {{count: 2, {NODES}}}}}, timeline: [{{at: 1000, fail: {{node: p-0}}}}]");
    let roomy = Story::of(&scenario(&[service("Deployment", "replicas: 2")], &keys));
    assert_eq!((roomy.times("displaced"), roomy.times("admitted")), (vec![1000.0], vec![0.0, 0.0, 1350.0]));
    assert_eq!(roomy.figure("recovery_max", ""), 360.0);

    // Evicted at 1,350 s, overdue at 1,410 s, and uncounted at the recount at 1,500 s.
    let tight = Story::of(&scenario(&[quota("cpu: 2"), service("Deployment", "replicas: 2")], &keys));
    assert_eq!((tight.times("denied")[0], tight.times("admitted")), (1350.0, vec![0.0, 0.0, 1500.0]));
    assert_eq!(tight.figure("pods_denied", ""), 1.0);
}

#[test]
fn a_short_outage_evicts_nothing() {
    let keys =
        format!("duration: 1h, nodes: {{p: {{count: 1, {NODES}}}}}, timeline: [{{at: 1000, fail: {{for: 100}}}}]");
    let story = Story::of(&scenario(&[service("Deployment", "replicas: 2")], &keys));
    assert_eq!((story.times("admitted"), story.figure("recovery_mean", "")), (vec![0.0, 0.0], 110.0));
}

#[test]
fn a_stateful_pod_waits_for_the_zone_of_its_volume() {
    let keys = format!(
        "duration: 3h, nodes: {{p: {{count: 2, {NODES}, zones: [a, b]}}}}, storage: {{disk: {{default: true, zones: [a]}}}},
         timeline: [{{at: 1000, remove_nodes: {{zone: a}}}}, {{at: 5000, add_nodes: {{pool: p}}}}]"
    );
    let story = Story::of(&scenario(&[service("StatefulSet", CLAIM_OF_10_GI)], &keys));
    assert_eq!((story.times("admitted"), story.times("scheduled")), (vec![0.0, 1030.0], vec![0.0, 5000.0]));
    assert_eq!(story.figure("pod_hours_waiting", "volume_zone"), (3970.0_f64 / 3600.0 * 1e6).round() / 1e6);
}

#[test]
fn a_drain_takes_one_guarded_pod_at_a_time_and_none_below_the_budget() {
    let keys = format!(
        "duration: 1h, nodes: {{p: {{count: 1, {NODES}}}}},
         timeline: [{{at: 50, add_nodes: {{pool: p}}}}, {{at: 100, drain: {{node: p-0}}}}], controllers: {{s: {{startup: 18}}}}"
    );
    let drain =
        |spec| Story::of(&scenario(&[service("Deployment", "replicas: 3"), budget(spec)], &keys)).times("displaced");
    assert_eq!(drain("maxUnavailable: 1"), [100.0, 120.0, 140.0]);
    assert!(drain("minAvailable: 3").is_empty());
}

#[test]
fn an_upgrade_replaces_each_node_within_its_surge() {
    let upgrade = |surge| {
        let keys = format!(
            "duration: 1h, nodes: {{p: {{count: 3, {NODES}}}}}, timeline: [{{at: 0, upgrade: {{surge: {surge}, takes: 100}}}}]"
        );
        Story::of(&scenario(&[], &keys))
    };
    let (two, none) = (upgrade(2), upgrade(0));
    assert_eq!(
        (node_times(&two, "added"), node_times(&two, "removed")),
        (vec![100.0, 100.0, 200.0], vec![100.0, 100.0, 200.0])
    );
    assert_eq!(
        (node_times(&none, "removed"), node_times(&none, "added")),
        (vec![0.0, 100.0, 200.0], vec![100.0, 200.0, 300.0])
    );
    assert_eq!(none.figure("nodes_peak", "p"), 3.0);
}

/// Over 200 nodes and 60 cycles each, the mean's standard error is about 0.15% of it.
#[test]
fn mean_capacity_is_mtbf_over_mtbf_plus_mttr() {
    let story = Story::of("{duration: 600h, nodes: {p: {count: 200, cpu: 1, failures: {mtbf: 9h, mttr: 1h}}}}");
    assert!((story.figure("capacity_mean", "cpu") / 200.0 - 0.9).abs() < 0.005);
}

#[test]
fn variants_meet_the_same_failures() {
    let failures = |count, workloads| {
        let pool = format!("{{count: {count}, {NODES}, failures: {{mtbf: 1d, mttr: 1h}}}}");
        let story = Story::of(&format!(
            "{{duration: 9d, nodes: {{p: {pool}}}, teams: {{t: {{}}}}, workloads: {{{workloads}}}}}"
        ));
        story.all("failed", "Node").filter(|event| event.name == "p-1").map(|event| event.time).collect::<Vec<_>>()
    };
    assert!(!failures(2, "").is_empty());
    assert_eq!(failures(2, ""), failures(5, "w: {team: t, arrivals: {rate: 1/h}, pod: {cpu: 1}, duration: 1h}"));
}

#[test]
fn a_spot_node_is_drained_for_its_notice_and_then_replaced() {
    let story = Story::of(&format!(
        "{{duration: 30d, nodes: {{p: {{count: 1, {NODES}, spot: {{lifetime: 5d, replace: 1m}}}}}}}}"
    ));
    let [reclaimed, removed, added] = ["reclaimed", "removed", "added"].map(|what| node_times(&story, what)[0]);
    assert_eq!([removed - reclaimed, added - removed].map(f64::round), [120.0, 60.0]);
}

#[test]
fn a_workload_that_restarts_begins_its_evicted_pod_again() {
    let run = |on_evicted| {
        Story::of(&format!(
            "{{duration: 2h, nodes: {{p: {{count: 1, {NODES}}}}}, teams: {{t: {{}}}},
              timeline: [{{at: 900, drain: {{for: 100}}}}],
              workloads: {{w: {{team: t, arrivals: {{at: 0}}, pod: {{cpu: 1}}, duration: 1h, on_evicted: {on_evicted}}}}}}}"
        ))
    };
    let (dropped, restarted) = (run("drop"), run("restart"));
    assert_eq!((dropped.times("ended"), restarted.times("ended")), (vec![930.0], vec![930.0, 4600.0]));
    assert_eq!((restarted.figure("pod_hours_lost", ""), restarted.figure("recovery_max", "")), (0.25, 100.0));
}
