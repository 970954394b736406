//! The steps of a timeline.

use crate::objects::{CLAIM_OF_10_GI, Story, job, pod, quota, replicated, requesting, scenario};
use crate::support::{FIXED, Sandbox, plan};

#[test]
fn a_lowered_quota_evicts_nothing_and_refuses_only_what_adds_to_it() {
    let steps = format!(
        "timeline: [{{at: 100, quota: {{team: default, cpu: 1}}}}, {{at: 200, apply: {}}}]",
        pod("late", &requesting("cpu: 1"))
    );
    let objects = [quota("cpu: 3"), replicated("Deployment", "s", "replicas: 3", &requesting("cpu: 1"))];
    let story = Story::of(&scenario(&objects, &format!("duration: 1h, {steps}")));
    assert_eq!((story.pods("denied"), story.figure("requested_mean", "cpu")), ("late@200".into(), 3.0));
}

#[test]
fn steps_repeat_until_their_end_or_come_at_random() {
    let applied = |when| {
        let steps = format!("timeline: [{{{when}, apply: {}}}]", job("ttlSecondsAfterFinished: 0"));
        Story::of(&scenario(&[], &format!("duration: 1000h, controllers: {{j: {{run_time: 1ms}}}}, {steps}")))
            .times("admitted")
    };
    assert_eq!(applied("at: 5, every: 100, until: 205"), [5.0, 105.0, 205.0]);
    assert!((applied("rate: 1/h").len() as f64 - 1000.0).abs() < 3.0 * 1000_f64.sqrt());
}

#[test]
fn a_rollout_can_change_amounts_and_a_delete_takes_the_pods_along() {
    let service = replicated("Deployment", "s", "replicas: 2", &requesting("cpu: 1"));
    let steps = format!("timeline: [{{at: 1000, rollout: {{target: s, cpu: 3}}}}, {{at: 2000, delete: {service}}}]");
    let story =
        Story::of(&scenario(&[service], &format!("duration: 1h, controllers: {{s: {{shutdown: 0}}}}, {steps}")));
    assert_eq!(
        (story.times("admitted"), story.times("ended")),
        (vec![0.0, 0.0, 1000.0, 1010.0], vec![1010.0, 1020.0, 2000.0, 2000.0])
    );
    assert_eq!([story.figure("requested_peak", "cpu"), story.figure("rollout_duration", "")], [7.0, 20.0]);
}

#[test]
fn an_expansion_is_charged_its_difference_or_refused() {
    let objects = [
        quota("requests.storage: 35Gi"),
        replicated("StatefulSet", "s", &format!("replicas: 2, {CLAIM_OF_10_GI}"), &requesting("")),
    ];
    let story = Story::of(&scenario(
        &objects,
        "duration: 1h, timeline: [{at: 100, expand: {claim: 'data-s-*', storage: 20Gi}}]",
    ));
    assert_eq!((story.figure("requested_peak", "storage"), story.figure("denied_attempts", "")), (30.0, 1.0));
}

#[test]
fn a_step_or_a_behaviour_for_no_workload_is_an_error() {
    let objects = [replicated("Deployment", "shop", "", &requesting(""))];
    for keys in [
        "timeline: [{at: 0, rollout: default/Deployment/shpo}]",
        "controllers: {default/Deployment/shpo: {startup: 1}}",
    ] {
        Sandbox::with(&scenario(&objects, &format!("duration: 1h, {keys}")))
            .refuses("run scenario.yaml", "did you mean `default/Deployment/shop`");
    }
    Sandbox::with(&scenario(&[job("")], "duration: 1h"))
        .refuses("run scenario.yaml", "how long the Pods of Job `j` run");
}

#[test]
fn a_step_that_the_run_does_not_reach_is_named() {
    let steps = "late: {at: 10h, fail: {}}, last: {at: 9h, fail: {}}, cut: {every: 2h, until: 1h, fail: {}}";
    assert_eq!(
        plan(&format!("{FIXED}timeline: {{{steps}}}")).notes,
        [
            "the timeline's step `late` never happens: the run is over before 10h",
            "the timeline's step `cut` never happens: its `until` is over before 2h"
        ]
    );
}

/// The history holds ten ReplicaSets beside the current one, and a rollout adds one more while it lasts.
#[test]
fn old_revisions_count_toward_a_quota_and_going_back_to_one_adds_none() {
    let service = replicated("Deployment", "s", "replicas: 2", &requesting("cpu: 1"));
    let run = |most, steps: &str| {
        let objects = [quota(&format!("count/replicasets.apps: {most}")), service.clone()];
        let story = Story::of(&scenario(&objects, &format!("duration: 30h, timeline: [{steps}]")));
        [story.figure("rollouts_finished", ""), story.figure("pods_submitted", "")]
    };
    let hourly = "{at: 30m, every: 1h, rollout: s}";
    assert_eq!((run(12, hourly), run(11, hourly)), ([30.0, 62.0], [10.0, 22.0]));

    let other = service.replace("image: v1", "image: v2");
    assert_ne!(other, service);
    let there_and_back = format!(
        "{{at: 1h, every: 1h, until: 3h, rollout: s}}, {{at: 4h, apply: {other}}}, {{at: 5h, apply: {service}}}"
    );
    assert_eq!(run(5, &there_and_back), [5.0, 12.0]);
}

#[test]
fn rollouts_from_one_template_to_other_amounts_are_other_revisions() {
    let service = replicated("Deployment", "s", "replicas: 1", &requesting("cpu: 1"));
    let other = service.replace("image: v1", "image: v2");
    let steps = format!(
        "{{at: 1h, rollout: {{target: s, cpu: 2}}}}, {{at: 2h, apply: {other}}}, {{at: 3h, apply: {service}}},
         {{at: 4h, rollout: {{target: s, cpu: 7}}}}"
    );
    let story = Story::of(&scenario(&[service], &format!("duration: 5h, timeline: [{steps}]")));
    assert_eq!(story.figure("requested_peak", "cpu"), 1.0 + 7.0);
}
