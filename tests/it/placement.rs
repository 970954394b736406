//! Where and when Pods are placed over time, in cases small enough to work out by hand.

use crate::objects::{CLAIM_OF_10_GI, Story, replicated, requesting, scenario};

fn nodes(story: &Story) -> Vec<&str> {
    story.all("scheduled", "Pod").map(|event| event.node.as_str()).collect()
}

/// A full node of four cores, for which a Pod of two asks at 100 s.
fn preemption(high: &str) -> Story {
    Story::of(&format!(
        "{{duration: 1000, nodes: {{n: {{count: 1, cpu: 4}}}}, teams: {{t: {{}}}}, priorities: {{high: {high}}}, workloads: {{
            low: {{team: t, arrivals: {{every: 10, start: 0, end: 35}}, pod: {{cpu: 1, grace_period: 45}}, duration: 600}},
            high: {{team: t, arrivals: {{at: 100}}, pod: {{cpu: 2, priority: high}}, duration: 200}},
            late: {{team: t, arrivals: {{at: 110}}, pod: {{cpu: 1}}, duration: 600}}}}}}"
    ))
}

#[test]
fn the_youngest_victims_go_and_their_room_is_kept_through_their_grace() {
    let story = preemption("10");
    assert_eq!(story.pods("preempted"), "low-2@100 low-3@100");
    assert!(story.pods("scheduled").ends_with("high-0@145 late-0@345"), "{}", story.pods("scheduled"));
    assert!((story.figure("pod_hours_lost", "") * 3600.0 - (80.0 + 70.0)).abs() < 0.01);
}

#[test]
fn a_class_that_does_not_preempt_waits_and_blocks_no_smaller_pod() {
    let story = preemption("{value: 10, preempts: false}");
    assert_eq!(story.pods("preempted"), "");
    assert!(story.pods("scheduled").ends_with("late-0@600 high-0@620"), "{}", story.pods("scheduled"));
}

#[test]
fn packing_leaves_room_for_a_large_pod_that_spreading_does_not() {
    let story = |scoring: &str| {
        Story::of(&format!(
            "{{duration: 1h, nodes: {{n: {{count: 2, cpu: 4, memory: 4Gi}}}}, scheduler: {{scoring: {scoring}}}, teams: {{t: {{}}}},
              workloads: {{small: {{team: t, arrivals: {{at: 0, batch: 4}}, pod: {{cpu: 1, memory: 1Gi}}, duration: 30m}},
                           large: {{team: t, arrivals: {{at: 0}}, pod: {{cpu: 4, memory: 4Gi}}, duration: 1m}}}}}}"
        ))
    };
    let (packed, spread) = (story("MostAllocated"), story("LeastAllocated"));
    assert_eq!((packed.times("scheduled")[4], spread.times("scheduled")[4]), (0.0, 1800.0));
    assert_eq!(
        (packed.figure("pod_hours_fragmentation", ""), spread.figure("pod_hours_fragmentation", "")),
        (0.0, 0.5)
    );
}

/// Three Pods a minute apart, each with a claim of 10Gi and a life of ten minutes.
fn with_claims(nodes: &str, class: &str) -> Story {
    Story::of(&format!(
        "{{duration: 1h, nodes: {{{nodes}}}, storage: {{ssd: {class}}}, teams: {{t: {{}}}}, workloads: {{w: {{team: t,
            arrivals: {{every: 60, start: 0, end: 150}}, pod: {{cpu: 1}}, pvc: {{storage: 10Gi, class: ssd}}, duration: 600}}}}}}"
    ))
}

const LARGE_A_SMALL_B: &str = "a: {count: 1, cpu: 64, zones: [a]}, b: {count: 1, cpu: 1, zones: [b]}";

#[test]
fn a_volume_that_is_bound_at_once_pins_its_pod_to_a_full_zone() {
    let story = with_claims(LARGE_A_SMALL_B, "{zones: [b]}");
    assert_eq!((nodes(&story), story.times("scheduled")), (vec!["b-0"; 3], vec![0.0, 600.0, 1200.0]));
}

#[test]
fn a_volume_that_waits_for_its_pod_goes_where_both_have_room() {
    let story = with_claims(LARGE_A_SMALL_B, "{zones: {a: 10Gi, b: 1Ti}, binding: WaitForFirstConsumer}");
    assert_eq!((nodes(&story), story.times("scheduled")), (vec!["a-0", "b-0", "a-0"], vec![0.0, 60.0, 600.0]));
}

#[test]
fn a_node_attaches_no_more_volumes_than_its_limit() {
    assert_eq!(with_claims("n: {count: 1, cpu: 64, volumes: 2}", "{}").times("scheduled"), [0.0, 60.0, 600.0]);
}

#[test]
fn a_full_class_holds_claim_and_pod_until_a_volume_goes() {
    let story = with_claims("n: {count: 1, cpu: 64}", "{capacity: 25Gi}");
    assert_eq!(story.times("scheduled"), [0.0, 60.0, 600.0]);
    assert_eq!((story.figure("pvc_wait_mean", ""), story.figure("class_runs_out", "ssd")), (160.0, 120.0));
}

#[test]
fn a_warm_up_hides_no_replica_or_claim_that_waits_for_good() {
    let spec = format!("replicas: 3, podManagementPolicy: Parallel, {CLAIM_OF_10_GI}");
    let keys =
        "duration: 3h, warmup: 1h, nodes: {n: {count: 1, cpu: 1}}, storage: {s: {default: true, capacity: 20Gi}}";
    let story = Story::of(&scenario(&[replicated("StatefulSet", "db", &spec, &requesting("cpu: 1"))], keys));
    let figures = ["pods_submitted", "pvcs_submitted", "unserved_rate", "wait_mean", "pvc_wait_mean"];
    assert_eq!(figures.map(|metric| story.figure(metric, "")), [2.0, 1.0, 1.0, 7200.0, 7200.0]);
}

#[test]
fn a_stateful_set_starts_one_pod_at_a_time_unless_it_is_parallel() {
    let admitted = |policy: &str| {
        let spec = format!("replicas: 3, podManagementPolicy: {policy}, {CLAIM_OF_10_GI}");
        let set = replicated("StatefulSet", "db", &spec, &requesting("cpu: 1"));
        Story::of(&scenario(&[set], "duration: 1h, controllers: {db: {startup: 40}}")).pods("admitted")
    };
    assert_eq!([admitted("OrderedReady"), admitted("Parallel")], ["db-0@0 db-1@40 db-2@80", "db-0@0 db-1@0 db-2@0"]);
}

#[test]
fn a_daemon_set_covers_the_nodes_that_it_tolerates_and_waits_for_a_full_one() {
    let set = replicated("DaemonSet", "agent", "minReadySeconds: 0", &requesting("cpu: 2"));
    let pools = "a: {count: 2, cpu: 8}, small: {count: 1, cpu: 1}, gpu: {count: 1, cpu: 8, taints: [gpu=1:NoSchedule]}";
    let story = Story::of(&scenario(&[set], &format!("duration: 1h, nodes: {{{pools}}}")));
    assert_eq!((nodes(&story), story.times("waiting")), (vec!["a-0", "a-1"], vec![0.0]));
    assert_eq!(story.figure("replica_hours_short", "capacity"), 1.0);
}
