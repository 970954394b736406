//! Nodes that are added, drained, upgraded, lost and reclaimed. Each answer is worked out from Kubernetes' timings.

use crate::objects::{CLAIM_OF_10_GI, EPHEMERAL_VOLUME, Story, pod, quota, replicated, requesting, scenario};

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

fn on_nodes(objects: &[String], count: u32, more: &str, timeline: &str) -> Story {
    let nodes = format!("nodes: {{p: {{count: {count}, {NODES}, {more}}}}}");
    Story::of(&scenario(objects, &format!("duration: 10h, {nodes}, timeline: [{timeline}]")))
}

#[test]
fn time_on_a_failed_node_is_short_and_unserved() {
    let story = on_nodes(&[service("Deployment", "replicas: 1")], 1, "", "{at: 1h, fail: {for: 3m}}");
    assert_eq!((story.figure("replica_hours_short", "node_loss"), story.figure("served_share", "")), (0.05, 0.995));
}

#[test]
fn a_replica_that_is_stuck_on_a_lost_node_is_unserved() {
    // Deleted 350 s after the failure, at the instant of a recount, and back with its node.
    let spec = format!("terminationGracePeriodSeconds: 0, {}", requesting("cpu: 1"));
    let set = replicated("StatefulSet", "x", "replicas: 1", &spec);
    assert_eq!(on_nodes(&[set], 1, "", "{at: 3250, fail: {for: 4h}}").figure("served_share", ""), 0.6);
}

#[test]
fn a_bare_pod_that_is_evicted_is_unserved_for_the_rest_of_its_life() {
    let bare = pod("a", &format!("terminationGracePeriodSeconds: 0, {}", requesting("cpu: 1")));
    let story = on_nodes(&[bare], 1, "", "{at: 4h, drain: {}}");
    assert_eq!((story.figure("unserved_rate", ""), story.figure("served_share", "")), (1.0, 0.4));
}

#[test]
fn upgrades_that_overlap_each_other_or_reclaims_keep_the_pool_s_size() {
    let spot = "spot: {lifetime: 1h, notice: 0, replace: 0}";
    for (more, timeline) in [("", "{at: 10m, upgrade: {}}, {at: 11m, upgrade: {}}"), (spot, "{at: 1h, upgrade: {}}")] {
        let story = on_nodes(&[service("Deployment", "replicas: 1")], 30, more, timeline);
        assert_eq!(node_times(&story, "added").len(), node_times(&story, "removed").len(), "{timeline}");
    }
}

#[test]
fn no_node_comes_in_a_lost_zone() {
    let more = "zones: [a], spot: {lifetime: 1h}";
    let story = on_nodes(&[service("Deployment", "replicas: 1")], 1, more, "{at: 1, lose_zone: {zone: a, for: 9h}}");
    assert_eq!(node_times(&story, "added")[0], 32_401.0);
}

#[test]
fn a_deleted_node_frees_its_pods_and_is_not_repaired() {
    let gone = "{at: 30m, delete: [{apiVersion: v1, kind: Node, metadata: {name: p-0}}]}";
    let timeline = format!("{{at: 10m, fail: {{node: p-0, for: 1h}}}}, {gone}");
    let story = on_nodes(&[service("StatefulSet", "replicas: 2")], 2, "", &timeline);
    assert_eq!((node_times(&story, "repaired"), story.times("scheduled").pop()), (vec![], Some(1800.0)));
}

#[test]
fn the_last_of_two_cordons_decides() {
    let timeline = "{at: 10m, cordon: {for: 1h}}, {at: 1h, drain: {for: 1h}}";
    let story = on_nodes(&[service("Deployment", "replicas: 1")], 1, "", timeline);
    assert_eq!(node_times(&story, "uncordoned"), [7200.0]);
}

#[test]
fn a_budget_that_is_not_met_guards_pods_that_are_still_starting() {
    let objects = [service("Deployment", "replicas: 2, minReadySeconds: 600"), budget("minAvailable: 2")];
    assert_eq!(on_nodes(&objects, 1, "", "{at: 5m, drain: {}}").times("displaced"), [0.0; 0]);
}

#[test]
fn a_daemon_preempts_on_a_cordoned_node_and_waits_for_its_last_victim() {
    let bare = |name, grace| pod(name, &format!("terminationGracePeriodSeconds: {grace}, {}", requesting("cpu: 2")));
    let urgent = format!("priorityClassName: system-node-critical, {}", requesting("cpu: 3"));
    let daemons = replicated("DaemonSet", "d", "minReadySeconds: 0", &urgent);
    let timeline = format!("{{at: 5m, cordon: {{}}}}, {{at: 10m, apply: [{daemons}]}}");
    let story = on_nodes(&[bare("a", 30), bare("b", 600), bare("c", 30)], 1, "", &timeline);
    assert_eq!(story.times("scheduled"), [0.0, 0.0, 1200.0]);
}

#[test]
fn a_pod_with_an_ephemeral_volume_takes_its_room_once_and_its_claim_goes_with_it() {
    let set = replicated("Deployment", "s", "replicas: 2", &format!("{EPHEMERAL_VOLUME}, {}", requesting("cpu: 2")));
    let story = on_nodes(&[set], 1, "", "{at: 1h, drain: {for: 1h}}");
    assert_eq!(story.times("scheduled"), [0.0, 0.0, 7200.0, 7200.0]);
    assert_eq!(story.all("ended", "PersistentVolumeClaim").count(), 2);
}

#[test]
fn a_deleted_namespace_takes_its_stateful_sets_claims() {
    let gone = "{at: 1h, delete: [{apiVersion: v1, kind: Namespace, metadata: {name: default}}]}";
    let story = on_nodes(&[service("StatefulSet", &format!("replicas: 2, {CLAIM_OF_10_GI}"))], 1, "", gone);
    assert_eq!(story.all("ended", "PersistentVolumeClaim").count(), 2);
}

/// As in the API server's eviction: `AlwaysAllow` comes first, and two budgets over one Pod are an error.
#[test]
fn a_budget_can_let_unready_pods_go_and_two_budgets_let_none() {
    let displaced = |startup, budgets: &[String]| {
        let objects = [&[service("Deployment", "replicas: 2")], budgets].concat();
        let nodes =
            format!("duration: 1h, nodes: {{p: {{count: 2, {NODES}}}}}, controllers: {{s: {{startup: {startup}}}}}");
        Story::of(&scenario(&objects, &format!("{nodes}, timeline: [{{at: 100, drain: {{node: p-0}}}}]")))
            .times("displaced")
    };
    assert_eq!(displaced("2h", &[budget("minAvailable: 2, unhealthyPodEvictionPolicy: AlwaysAllow")]), [100.0]);
    assert_eq!(displaced("2h", &[budget("minAvailable: 0")]), [0.0; 0]);
    let lenient = budget("minAvailable: 1");
    assert_eq!(displaced("1s", std::slice::from_ref(&lenient)), [100.0]);
    assert_eq!(displaced("1s", &[lenient.replace("name: b", "name: c"), lenient]), [0.0; 0]);
}

/// Each place that is made for the zone that is left comes with an empty one in the lost zone, which none should search.
#[test]
fn a_large_pool_grows_and_surges_while_a_zone_is_lost() {
    let steps = "{at: 1, lose_zone: {zone: a, for: 1y}}, {at: 2, add_nodes: {pool: p, count: 5000}},
        {at: 1h, upgrade: {pool: p, surge: 5001, takes: 1m}}";
    let pool = "p: {count: 2, cpu: 1, memory: 1Gi, zones: [a, b]}";
    let story = Story::of(&format!("{{duration: 2h, nodes: {{{pool}}}, teams: {{t: {{}}}}, timeline: [{steps}]}}"));
    assert_eq!(node_times(&story, "added").len(), 5000 + 5001);
}
