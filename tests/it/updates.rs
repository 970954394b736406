//! Deployments, StatefulSets and DaemonSets that change over time, with answers worked out by hand.

use crate::objects::{CLAIM_OF_10_GI, Story, quota, replicated, requesting, scenario};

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
fn a_pod_can_be_deleted_by_the_name_that_events_give_it() {
    for (kind, spec) in
        [("Deployment", "replicas: 2"), ("StatefulSet", "replicas: 2"), ("DaemonSet", "minReadySeconds: 0")]
    {
        let name = story(kind, spec, ROLLOUT).all("terminating", "Pod").next().unwrap().name.clone();
        let step = format!("delete: {{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}}}");
        assert_eq!(story(kind, spec, &[&step]).pods("terminating"), format!("{name}@100"), "{kind}");
    }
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

/// The same Pods on one node, with steps at their own times.
fn story_on_one_node(manifest: &str, steps: &[String]) -> Story {
    let keys = format!(
        "duration: 2h, nodes: {{n: {{count: 1, cpu: 8}}}}, controllers: {{x: {{startup: 20, shutdown: 5}}}}, timeline: [{}]",
        steps.join(", ")
    );
    Story::of(&scenario(&[manifest.into()], &keys))
}

fn deployment(spec: &str, cpu: u32) -> String {
    replicated("Deployment", "x", spec, &requesting(&format!("cpu: {cpu}")))
}

fn apply_at(seconds: u32, manifest: &str) -> String {
    format!("{{at: {seconds}, apply: [{manifest}]}}")
}

fn roll_out_at(seconds: u32) -> String {
    format!("{{at: {seconds}, rollout: x}}")
}

#[test]
fn a_paused_deployment_scales_the_old_replica_set_that_it_has_gone_back_to() {
    // By the third rollout, the first ReplicaSet's template has been reused.
    let steps = [
        roll_out_at(100),
        roll_out_at(200),
        apply_at(300, &deployment("replicas: 0", 2)),
        apply_at(400, &deployment("replicas: 3, paused: true", 1)),
    ];
    assert_eq!(story_on_one_node(&deployment("replicas: 0", 1), &steps).figure("requested_peak", "cpu"), 3.0);
}

#[test]
fn a_pause_makes_a_rollout_neither_slow_nor_stalled() {
    let paused = |cpu| deployment("replicas: 1, paused: true", cpu);
    let steps = [apply_at(100, &paused(2)), apply_at(2000, &deployment("replicas: 1", 2)), apply_at(3000, &paused(3))];
    let story = story_on_one_node(&deployment("replicas: 1", 1), &steps);
    let outcomes = ["rollouts_finished", "rollouts_slow", "rollouts_stalled"];
    assert_eq!(outcomes.map(|metric| story.figure(metric, "")), [1.0, 0.0, 0.0]);
}

#[test]
fn a_new_min_ready_seconds_holds_for_the_current_replica_set() {
    let steps = [apply_at(100, &deployment("replicas: 1, minReadySeconds: 340", 1))];
    let story = story_on_one_node(&deployment("replicas: 0", 1), &steps);
    assert_eq!(story.figure("replica_hours_short", "starting"), 0.1);
}

#[test]
fn a_new_replica_set_makes_up_for_the_pod_that_an_old_one_lost() {
    let steps = ["{at: 100, drain: {for: 100}}".into(), roll_out_at(150)];
    let story = story_on_one_node(&deployment("replicas: 1, strategy: {type: Recreate}", 1), &steps);
    assert_eq!(story.figure("recovery_max", ""), 120.0);
}

#[test]
fn a_deleted_stateful_set_waits_for_no_recovery() {
    let set = replicated("StatefulSet", "x", "replicas: 1", &requesting("cpu: 1"));
    let steps = ["{at: 100, drain: {}}".into(), format!("{{at: 150, delete: [{set}]}}")];
    let story = story_on_one_node(&set, &steps);
    assert_eq!(story.times("displaced"), [100.0]);
    assert!(story.run.figures.iter().all(|(key, _)| key.metric.name() != "recovery_max"));
}

#[test]
fn a_rollout_that_overtakes_a_surge_keeps_the_ready_pod_until_the_newest_is() {
    let surge = "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}";
    let set = replicated("DaemonSet", "x", surge, &requesting("cpu: 1"));
    let story = story_on_one_node(&set, &[roll_out_at(100), roll_out_at(110)]);
    let names: Vec<_> = story.all("admitted", "Pod").map(|event| &event.name).collect();
    assert_eq!(story.pods("terminating"), format!("{}@110 {}@130", names[1], names[0]));
    assert!(names[0] != names[1] && names[1] != names[2], "{names:?}");
}

#[test]
fn a_rollout_after_a_return_to_an_earlier_template_needs_a_new_replica_set() {
    let [first, second] = [1, 2].map(|cpu| deployment("replicas: 1", cpu));
    let steps = [roll_out_at(100), apply_at(200, &second), apply_at(300, &first), roll_out_at(400)];
    let story = story_on_one_node(&format!("{}, {first}", quota("count/replicasets.apps: 3")), &steps);
    assert_eq!(story.times("admitted"), [0.0, 100.0, 200.0, 300.0]);
    assert_eq!(story.figure("objects_denied", ""), 1.0);
}
