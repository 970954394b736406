//! Jobs and CronJobs over time. Each answer is worked out from the rules of Kubernetes' controllers.

use crate::objects::{Story, cron_job, job, quota, scenario};
use crate::support::Sandbox;

fn story(objects: &[String], duration: &str, behaviour: &str) -> Story {
    Story::of(&scenario(objects, &format!("duration: {duration}, controllers: {{'*': {{{behaviour}}}}}")))
}

#[test]
fn a_job_works_through_its_completions_so_many_at_a_time() {
    let story = story(&[job("parallelism: 2, completions: 5")], "1000", "run_time: 100");
    assert_eq!(story.times("admitted"), [0.0, 0.0, 100.0, 100.0, 200.0]);
    assert_eq!((story.figure("jobs_succeeded", ""), story.figure("requested_mean", "cpu")), (1.0, 0.5));
}

#[test]
fn a_job_with_no_completions_ends_with_its_first_round() {
    let story = story(&[job("parallelism: 3")], "1000", "run_time: 100");
    assert_eq!((story.times("admitted"), story.figure("jobs_succeeded", "")), (vec![0.0; 3], 1.0));
}

#[test]
fn failed_pods_are_replaced_after_10_20_and_40_seconds_up_to_the_backoff_limit() {
    let story = story(&[job("backoffLimit: 3")], "1h", "run_time: 100, failure_rate: 1");
    assert_eq!(story.times("admitted"), [0.0, 110.0, 230.0, 370.0]);
    assert_eq!((story.figure("jobs_failed", ""), story.figure("jobs_succeeded", "")), (1.0, 0.0));
}

#[test]
fn a_pod_that_restarts_on_failure_holds_its_room_between_tries() {
    let story = story(&[job("backoffLimit: 2").replace("Never", "OnFailure")], "1h", "run_time: 100, failure_rate: 1");
    assert_eq!((story.times("admitted"), story.times("failed")), (vec![0.0], vec![230.0]));
    assert_eq!(story.figure("jobs_failed", ""), 1.0);
}

/// Each success takes a geometric number of tries, with a mean of 4/3 and a variance of 4/9.
#[test]
fn a_failure_rate_costs_as_many_more_pods_as_it_should() {
    let story = story(&[job("completions: 900, backoffLimit: 9999")], "30d", "run_time: 1, failure_rate: 0.25");
    assert_eq!(story.times("succeeded").len(), 900);
    assert!((story.figure("pods_submitted", "") - 1200.0).abs() < 3.0 * 20.0);
}

#[test]
fn a_deadline_fails_a_job_and_its_pods_keep_their_room_through_their_grace() {
    let story = story(&[job("parallelism: 2, completions: 9, activeDeadlineSeconds: 150")], "1000", "run_time: 100");
    assert_eq!((story.times("terminating"), story.times("ended")), (vec![150.0; 2], vec![180.0; 2]));
    assert_eq!((story.figure("jobs_failed", ""), story.figure("requested_mean", "cpu")), (1.0, 0.36));
}

#[test]
fn a_time_to_live_removes_a_finished_job_with_its_pods() {
    let story = story(&[job("completions: 2, ttlSecondsAfterFinished: 50")], "1h", "run_time: 100");
    assert_eq!(story.times("deleted"), [250.0; 2]);
}

#[test]
fn a_refused_job_tries_after_1_2_4_seconds_and_then_every_minute() {
    let story = story(&[quota("pods: 0"), job("completions: 1")], "200", "run_time: 100");
    assert_eq!(story.times("denied"), [0.0, 1.0, 3.0, 7.0, 15.0, 31.0, 63.0, 123.0, 183.0]);
    assert_eq!(
        [story.figure("pods_submitted", ""), story.figure("pods_denied", ""), story.figure("wait_mean", "")],
        [1.0, 1.0, 200.0]
    );
}

#[test]
fn a_preempted_pod_is_replaced_after_10_seconds_or_once_it_is_gone() {
    let keys = "duration: 1h, nodes: {n: {count: 1, cpu: 1}}, priorities: {high: 9}, controllers: {j: {run_time: 500}},
        workloads: {urgent: {team: default, arrivals: {at: 100}, pod: {cpu: 1, priority: high}, duration: 1}}";
    let replaced =
        |policy| Story::of(&scenario(&[job(&format!("podReplacementPolicy: {policy}"))], keys)).times("admitted")[2];
    assert_eq!((replaced("TerminatingOrFailed"), replaced("Failed")), (110.0, 130.0));
}

#[test]
fn a_suspended_job_or_cron_job_makes_nothing() {
    assert_eq!(story(&[job("suspend: true"), cron_job("suspend: true")], "1h", "run_time: 1").events, []);
}

/// Jobs of 150 s, due every minute for 400 s.
fn overlapping(spec: &str) -> Story {
    story(&[cron_job(spec)], "400", "run_time: 150")
}

#[test]
fn allow_lets_jobs_overlap() {
    let story = overlapping("concurrencyPolicy: Allow");
    assert_eq!(story.times("admitted"), [0.0, 60.0, 120.0, 180.0, 240.0, 300.0, 360.0]);
    assert_eq!(story.figure("jobs_active_peak", ""), 3.0);
}

#[test]
fn forbid_makes_up_for_the_last_missed_time_unless_its_deadline_has_passed() {
    assert_eq!(overlapping("concurrencyPolicy: Forbid").times("admitted"), [0.0, 150.0, 300.0]);
    let strict = overlapping("concurrencyPolicy: Forbid, startingDeadlineSeconds: 10");
    assert_eq!((strict.times("admitted"), strict.figure("jobs_skipped", "")), (vec![0.0, 180.0, 360.0], 4.0));
}

#[test]
fn replace_ends_the_running_job_whose_pod_overlaps_for_its_grace() {
    let story = overlapping("concurrencyPolicy: Replace");
    assert_eq!(story.times("ended"), [90.0, 150.0, 210.0, 270.0, 330.0, 390.0]);
    assert_eq!((story.times("succeeded"), story.figure("requested_peak", "cpu")), (vec![], 2.0));
}

#[test]
fn kept_jobs_fill_a_quota_on_their_count() {
    let admitted = |kept: u32| {
        let objects = [quota("count/jobs.batch: 3"), cron_job(&format!("successfulJobsHistoryLimit: {kept}"))];
        story(&objects, "10m", "run_time: 10").times("admitted").len()
    };
    assert_eq!((admitted(2), admitted(3)), (10, 3));
}

#[test]
fn a_job_with_no_run_time_is_refused() {
    Sandbox::with(&scenario(&[job("completions: 1")], "duration: 1h")).refuses("run scenario.yaml", "run_time");
}

#[test]
fn init_guesses_a_run_time_and_a_listed_file_can_be_given_its_namespace() {
    let sandbox = crate::support::Sandbox::holding(&[job("completions: 1")]);
    sandbox.ends(0, "init --from objects.yaml --out guessed.yaml");
    assert!(sandbox.read("guessed.yaml").contains("default/Job/j: {run_time: 10m}    # a guess"));
    let manifests = "manifests: [{file: objects.yaml, namespace: web}]";
    sandbox.write("web.yaml", format!("{{{manifests}, duration: 1h, controllers: {{web/Job/j: {{run_time: 1m}}}}}}"));
    sandbox.ends(0, "run web.yaml --out out");
    assert_eq!(crate::support::number(&sandbox.row("out/summary.csv", "team=web metric=pods_scheduled"), "mean"), 1.0);
}
