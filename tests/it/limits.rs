//! A run whose memory or work explodes is stopped, and time moves on whatever is zero.

use quotasim::engine::{Limits, Preview, Request};
use quotasim::report::{EventLog, Format, write_results};
use quotasim::study::{Options, Study, Watch};

use crate::support::{BUSY, FIXED, Sandbox, number, workload};

const SMALL: Limits = Limits { objects: 10_000, steps: 200_000 };
const OBJECTS: &str = "more objects at once";
const STEPS: &str = "steps at a stretch";

/// Keys to lay over [`FIXED`] that take it past even the usual limits, each with the limit.
pub fn explosions() -> Vec<(String, &'static str)> {
    let with =
        |kind, spec, keys| format!("teams: {{idle: {{quota: null}}}}\nmanifests: {}\n{keys}", workload(kind, spec));
    let many: Vec<_> =
        (0..50).map(|n| workload("Deployment", "replicas: 1000000").replace(": w,", &format!(": w{n},"))).collect();
    let claim = |name| {
        format!(
            "{{metadata: {{name: {name}}}, spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}}}"
        )
    };
    let claims = format!(
        "replicas: 100000, podManagementPolicy: Parallel, volumeClaimTemplates: [{}]",
        ('a'..='z').map(claim).collect::<Vec<_>>().join(",")
    );
    let flood = "workloads: {api: {arrivals: {rate: 1000/s}, duration: 10m";
    vec![
        (format!("teams: {{web: {{quota: null}}}}\n{flood}}}}}"), OBJECTS),
        (format!("teams: {{web: {{quota: null}}}}\n{flood}, pvc: {{storage: 1Gi}}}}}}"), OBJECTS),
        (format!("{flood}, on_denied: {{retry: 1h}}}}}}"), OBJECTS),
        (format!("teams: {{idle: {{quota: null}}}}\nmanifests: [{}]", many.join(",")), OBJECTS),
        (with("StatefulSet", &claims, ""), OBJECTS),
        (
            with("CronJob", "schedule: '@every 0s'", "duration: 1y\nresolution: 1w\ncontrollers: {w: {run_time: 1y}}"),
            OBJECTS,
        ),
        ("duration: 10y\nresolution: 1y\nworkloads: {api: {on_denied: {retry: 1ms}}}".into(), STEPS),
        (
            with("Job", "completions: 2000000000", "duration: 10y\nresolution: 1y\ncontrollers: {w: {run_time: 0s}}"),
            OBJECTS,
        ),
    ]
}

fn over_fixed(keys: &str) -> Sandbox {
    let sandbox = Sandbox::with(&format!("extends: fixed.yaml\n{keys}\n"));
    sandbox.write("fixed.yaml", FIXED);
    sandbox
}

fn run_within_small_limits(keys: &str) -> quotasim::Result<()> {
    let sandbox = over_fixed(keys);
    let options = Options { seeds: Some(2), jobs: Some(2), limits: Some(SMALL), ..Options::default() };
    Study::new(&sandbox.load(&sandbox.read("scenario.yaml"))?, &options)?.run(Watch::default()).map(drop)
}

#[test]
fn a_run_that_explodes_is_stopped() {
    for (keys, cause) in explosions() {
        let error = run_within_small_limits(&keys).expect_err(&keys);
        assert!(error.cause().contains(cause), "{keys}\n{error}");
    }
}

#[test]
fn work_that_is_spread_over_the_run_or_follows_from_arrivals_is_not() {
    // Six Pods retry four times a second for 21 hours in all, which is 302,400 steps.
    run_within_small_limits("workloads: {api: {on_denied: {retry: 250ms}}}").unwrap();
    // 240,000 Pods end within 24 seconds.
    run_within_small_limits("workloads: {api: {arrivals: {every: 100us, end: 24s}, duration: 50us}}").unwrap();
}

#[test]
fn rollouts_take_no_more_room_as_they_go_on_and_steps_in_proportion_to_their_pods() {
    let with = |kind, spec, keys: &str| {
        let manifest = workload(kind, spec);
        run_within_small_limits(&format!("teams: {{idle: {{quota: null}}}}\nmanifests: {manifest}\n{keys}")).unwrap();
    };
    // Each of 3,600 revisions would count as eight objects.
    for (kind, spec) in
        [("Deployment", "replicas: 1"), ("StatefulSet", "replicas: 1"), ("DaemonSet", "minReadySeconds: 0")]
    {
        with(kind, spec, "controllers: {w: {startup: 1s, shutdown: 1s}}\ntimeline: [{at: 0, every: 10s, rollout: w}]");
    }
    // A look at every Pod for each that changes would be millions of steps.
    let at_once = "controllers: {w: {startup: 0s, shutdown: 0s}}\ntimeline: [{at: 1h, rollout: w}]";
    with("StatefulSet", "replicas: 3000", &format!("nodes: null\n{at_once}"));
    with("DaemonSet", "minReadySeconds: 0", &format!("nodes: {{general: {{count: 3000}}}}\n{at_once}"));
}

/// The quotas admit at most 9 Pods, and the workloads alone count as more than the 5 of a thread's share.
#[test]
fn seeds_that_need_more_than_a_threads_share_give_the_same_bytes() {
    let sandbox = Sandbox::new();
    let scenario = sandbox.load(BUSY).unwrap();
    let run = |jobs, objects, out| {
        let options = Options { jobs: Some(jobs), limits: Some(Limits { objects, ..SMALL }), ..Options::default() };
        let (out, format) = (sandbox.path(out), Format::default());
        let log = EventLog::near(&out, format)?;
        let results = Study::new(&scenario, &options)?.run(Watch { progress: None, events: Some(&log) })?;
        write_results(&results, &out, format, Some(&log))
    };
    run(1, 40, "one").unwrap();
    run(8, 40, "eight").unwrap();
    sandbox.assert_same_files("one", "eight");
    assert!(run(8, 4, "none").unwrap_err().cause().contains("than the 4 Pods allowed"));
}

#[test]
fn a_preview_that_explodes_is_stopped() {
    let sandbox = Sandbox::new();
    for (kind, cause) in [("Deployment", OBJECTS), ("StatefulSet", STEPS)] {
        let file = sandbox.write("objects.yaml", workload(kind, "replicas: 1000000"));
        let requests = Request::read_all(&file, "default").unwrap();
        let mut preview = Preview::new(requests.iter(), Vec::new()).unwrap().within(SMALL);
        preview.submit(&requests[0]);
        assert!(preview.settle().unwrap_err().cause().contains(cause), "{kind}");
    }
}

/// Kubernetes too rounds `@every` up to a second.
#[test]
fn a_schedule_of_no_time_starts_a_job_each_second() {
    let manifest = workload("CronJob", "schedule: '@every 0s'");
    let keys = "duration: 100s\nteams: {idle: {quota: null}}\ncontrollers: {w: {run_time: 0s}}";
    let sandbox = over_fixed(&format!("{keys}\nmanifests: {manifest}"));
    sandbox.ends(0, "run scenario.yaml --out out");
    let started = number(&sandbox.row("out/summary.csv", "team=idle metric=pods_submitted"), "mean");
    assert!((99.0..=100.0).contains(&started), "{started}");
}

#[test]
fn pods_that_name_their_node_cannot_overflow_its_room() {
    let node = "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 4, pods: 9}}}";
    let pod = |name, cpu| {
        let spec = format!("{{nodeName: n1, containers: [{{name: c, resources: {{requests: {{cpu: {cpu}}}}}}}]}}");
        format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {spec}}}")
    };
    let sandbox = Sandbox::new();
    sandbox.write("objects.yaml", [node.into(), pod("a", "7Ei"), pod("b", "7Ei")].join("\n---\n"));
    assert!(sandbox.ends(0, "apply -f objects.yaml").stderr.contains("more than can be counted"));
}
