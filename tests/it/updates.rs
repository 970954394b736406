//! Deployments, StatefulSets and DaemonSets that change over time, with answers worked out by hand.

use crate::objects::{CLAIM_OF_10_GI, Story, replicated, requesting, scenario};

/// Pods of one core start in 20 s and stop in 5 s, on four nodes. The steps follow at 100 s.
fn story(kind: &str, spec: &str, steps: &[&str]) -> Story {
    let steps: Vec<String> = steps.iter().map(|step| format!("{{at: 100, {step}}}")).collect();
    let keys = format!(
        "duration: 1h, nodes: {{n: {{count: 4, cpu: 8}}}}, controllers: {{x: {{startup: 20, shutdown: 5}}}}, timeline: [{}]",
        steps.join(", ")
    );
    let mut story = Story::of(&scenario(&[replicated(kind, "x", spec, &requesting("cpu: 1"))], &keys));
    story.events.retain(|event| event.time.seconds() >= 100.0);
    story
}

const ROLLOUT: &[&str] = &["rollout: x"];

#[test]
fn a_deployment_surges_by_one_and_has_two_on_the_way_at_a_time() {
    let story = story("Deployment", "replicas: 4", ROLLOUT);
    assert_eq!(
        (story.times("admitted"), story.times("terminating")),
        (vec![100.0, 100.0, 120.0, 120.0], vec![100.0, 120.0, 120.0, 140.0])
    );
    let figures = ["rollouts_finished", "rollout_duration", "rollout_availability_min"];
    assert_eq!(figures.map(|metric| story.figure(metric, "")), [1.0, 40.0, 0.75]);
    // Five that count toward the surge, and two that are shutting down.
    assert_eq!(story.figure("requested_peak", "cpu"), 7.0);
}

#[test]
fn min_ready_seconds_lengthens_each_step() {
    let spec = "replicas: 2, minReadySeconds: 30, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}";
    assert_eq!(story("Deployment", spec, ROLLOUT).times("terminating"), [150.0, 200.0]);
}

#[test]
fn recreate_waits_for_the_old_pods_to_be_gone() {
    let story = story("Deployment", "replicas: 3, strategy: {type: Recreate}", ROLLOUT);
    assert_eq!((story.times("admitted"), story.figure("rollout_availability_min", "")), (vec![105.0; 3], 0.0));
    assert_eq!(story.figure("requested_peak", "cpu"), 3.0);
}

#[test]
fn a_rollout_to_pods_that_fit_no_node_stalls_and_keeps_the_old_ones() {
    let story = story("Deployment", "replicas: 4", &["rollout: {target: x, cpu: 9}"]);
    assert_eq!(
        (story.times("terminating").len(), story.figure("pending_peak", ""), story.figure("rollouts_stalled", "")),
        (1, 2.0, 1.0)
    );
}

#[test]
fn a_stateful_set_updates_from_the_top_one_pod_at_a_time_down_to_its_partition() {
    let updated = |strategy: &str| {
        story("StatefulSet", &format!("replicas: 3, updateStrategy: {strategy}"), ROLLOUT).pods("admitted")
    };
    assert_eq!(updated("{type: RollingUpdate}"), "x-2@105 x-1@130 x-0@155");
    assert_eq!(updated("{rollingUpdate: {partition: 2}}"), "x-2@105");
    assert_eq!(updated("{type: OnDelete}"), "");
}

#[test]
fn a_stateful_set_scales_in_from_the_top_and_deletes_claims_only_if_told_to() {
    let scaled = |policy: &str| {
        let spec =
            format!("replicas: 3, {CLAIM_OF_10_GI}, persistentVolumeClaimRetentionPolicy: {{whenScaled: {policy}}}");
        let story = story("StatefulSet", &spec, &["scale: {target: x, replicas: 1}"]);
        assert_eq!(story.pods("ended"), "x-2@105 x-1@110");
        story.all("ended", "PersistentVolumeClaim").map(|event| event.time.seconds()).collect::<Vec<_>>()
    };
    assert_eq!((scaled("Retain"), scaled("Delete")), (vec![], vec![105.0, 110.0]));
}

#[test]
fn a_daemon_set_replaces_so_many_at_a_time_each_after_its_old_pod_is_gone() {
    let admitted = |most| {
        story("DaemonSet", &format!("updateStrategy: {{rollingUpdate: {{maxUnavailable: {most}}}}}"), ROLLOUT)
            .times("admitted")
    };
    assert_eq!((admitted("1"), admitted("50%")), (vec![105.0, 130.0, 155.0, 180.0], vec![105.0, 105.0, 130.0, 130.0]));
}

#[test]
fn a_daemon_set_with_a_surge_starts_the_new_pod_beside_the_old() {
    let story = story("DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}", ROLLOUT);
    assert_eq!(
        (story.times("admitted"), story.times("terminating")),
        (vec![100.0, 100.0, 120.0, 120.0], vec![120.0, 120.0, 140.0, 140.0])
    );
}

#[test]
fn a_daemon_set_follows_nodes_that_come_and_go() {
    let story =
        story("DaemonSet", "minReadySeconds: 0", &["add_nodes: {pool: n, count: 2}", "remove_nodes: {node: n-0}"]);
    assert_eq!((story.times("admitted").len(), story.times("deleted").len()), (2, 1));
}

#[test]
fn a_preempted_replica_is_replaced_at_once_and_waits_for_room() {
    let keys = "duration: 1h, nodes: {n: {count: 1, cpu: 2}}, priorities: {high: 9},
        workloads: {urgent: {team: default, arrivals: {at: 100}, pod: {cpu: 1, priority: high}, duration: 500}}";
    let story = Story::of(&scenario(&[replicated("Deployment", "x", "replicas: 2", &requesting("cpu: 1"))], keys));
    assert_eq!(
        (story.times("admitted"), story.times("scheduled")),
        (vec![0.0, 0.0, 100.0, 100.0], vec![0.0, 0.0, 130.0, 630.0])
    );
}
