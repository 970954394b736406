//! Situations that operators have reported, each run through the binary and held to what Kubernetes does.

use serde_json::json;

use crate::objects::{CLAIM_OF_10_GI, cron_job, job, node, object, pod, quota, replicated, requesting, scenario};
use crate::support::{Sandbox, number};

fn run(objects: &[String], keys: &str) -> Sandbox {
    let sandbox = Sandbox::with(&scenario(objects, keys));
    sandbox.ends(0, "run scenario.yaml --events --out out");
    sandbox
}

#[track_caller]
fn figure(sandbox: &Sandbox, metric: &str, resource: &str) -> f64 {
    number(&sandbox.row("out/summary.csv", &format!("team=default metric={metric} resource={resource}")), "mean")
}

/// The seconds at which this happened to a Pod.
fn times(sandbox: &Sandbox, event: &str) -> Vec<f64> {
    let rows = sandbox.rows("out/events.csv");
    rows.iter().filter(|row| row["event"] == event && row["kind"] == "Pod").map(|row| number(row, "time")).collect()
}

fn api(spec: &str, pod: &str) -> String {
    replicated("Deployment", "api", spec, pod)
}

fn limit_range(fields: &str) -> String {
    object("LimitRange", "defaults", &format!("spec: {{limits: [{{type: Container, {fields}}}]}}"))
}

const ROLLOUT: &str = "duration: 2h, timeline: [{at: 100, rollout: api}]";

#[test]
fn a_surge_pod_is_denied_on_limits_and_size_finds_the_quota_that_it_needs() {
    let limited = |cpu| {
        format!("terminationGracePeriodSeconds: 0, containers: [{{name: app, resources: {{limits: {{cpu: {cpu}}}}}}}]")
    };
    let strategy = "replicas: 4, strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}";
    let objects = [quota("limits.cpu: 24"), pod("others", &limited("9.5")), api(strategy, &limited("3"))];
    let sandbox = run(&objects, &format!("{ROLLOUT}, expect: [{{team: default, metric: pods_denied, max: 0}}]"));
    assert_eq!(number(&sandbox.row("out/denials.csv", "key=limits.cpu"), "short_by"), 0.5);
    assert_eq!(figure(&sandbox, "rollout_quota_short", "Deployment/api/limits.cpu"), 0.5);
    sandbox.ends(0, "size scenario.yaml --vary teams.default.quota.limits.cpu=100m..40 --out sized");
    assert_eq!(sandbox.rows("sized/sizing.csv")[0]["value"], "24.5");
}

#[test]
fn three_replicas_that_fill_their_quota_stall_where_four_are_only_slow() {
    let outcome = |replicas: u32| {
        let objects =
            [quota(&format!("requests.cpu: {replicas}")), api(&format!("replicas: {replicas}"), &requesting("cpu: 1"))];
        let sandbox = run(&objects, ROLLOUT);
        ["rollouts_stalled", "rollouts_slow"].map(|metric| figure(&sandbox, metric, ""))
    };
    assert_eq!((outcome(3), outcome(4)), ([1.0, 0.0], [0.0, 1.0]));
}

#[test]
fn an_old_pod_is_charged_through_its_grace_and_the_new_one_comes_on_its_own_timer() {
    let strategy = "replicas: 1, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}";
    let sandbox = run(
        &[quota("pods: 1"), api(strategy, &format!("terminationGracePeriodSeconds: 90, {}", requesting("")))],
        ROLLOUT,
    );
    // 5 ms doubling comes to 81.915 s after 14 tries, and to 163.835 s after 15.
    assert_eq!((times(&sandbox, "ended"), times(&sandbox, "admitted")), (vec![190.0], vec![0.0, 263.835]));
}

#[test]
fn raising_a_quota_wakes_no_replica_set() {
    let objects = [quota("pods: 0"), replicated("ReplicaSet", "api", "replicas: 1", &requesting(""))];
    let sandbox = run(&objects, "duration: 1h, timeline: [{at: 11m, quota: {team: default, pods: 1}}]");
    assert_eq!((times(&sandbox, "denied").pop(), times(&sandbox, "admitted")), (Some(655.355), vec![1310.715]));
    assert_eq!(figure(&sandbox, "pods_denied", ""), 1.0);
}

#[test]
fn a_finished_pod_frees_all_but_its_count_until_it_is_removed() {
    let probes = "duration: 1h, controllers: {j: {run_time: 100}}, workloads:
        {probe: {team: default, arrivals: {every: 100, start: 50, end: 300}, pod: {cpu: 1}, duration: 1}}";
    let denied = |hard| times(&run(&[quota(hard), job("ttlSecondsAfterFinished: 100")], probes), "denied");
    assert_eq!((denied("pods: 1, cpu: 1"), denied("count/pods: 1")), (vec![50.0], vec![50.0, 150.0]));
}

#[test]
fn cron_jobs_pile_up_in_a_full_namespace_and_burst_unless_they_are_forbidden_to() {
    let peaks = |policy: &str| {
        let keys =
            "duration: 1h, controllers: {c: {run_time: 59}}, timeline: [{at: 1770, quota: {team: default, pods: 99}}]";
        let sandbox = run(&[quota("pods: 0"), cron_job(&format!("concurrencyPolicy: {policy}"))], keys);
        (figure(&sandbox, "jobs_active_peak", ""), figure(&sandbox, "requested_peak", "pods"))
    };
    // Thirty are waiting when room comes, and the next is due before any of them has finished.
    let (piled, burst) = peaks("Allow");
    assert!(piled == 31.0 && burst >= 30.0, "{piled} {burst}");
    assert_eq!(peaks("Forbid"), (1.0, 1.0));
}

#[test]
fn an_unsized_init_container_takes_the_default_and_is_named_for_it() {
    let spec = format!("initContainers: [{{name: migrate}}], {}", requesting("memory: 512Mi"));
    let sandbox =
        Sandbox::holding(&[quota("requests.memory: 4Gi"), limit_range("default: {memory: 1.5Gi}"), pod("a", &spec)]);
    assert_eq!(
        sandbox.ends(0, "apply -f objects.yaml -o json").json()["used"]["default/q"]["requests.memory"],
        "1536Mi"
    );
    sandbox.ends(0, "apply -f objects.yaml --explain").says("init container migrate sets the memory request: 1536Mi");
}

#[test]
fn an_injected_proxy_takes_a_pod_over_its_quota() {
    let objects = [quota("requests.memory: 400Mi"), pod("a", &requesting("memory: 400Mi"))];
    let sandbox = run(&objects, "duration: 1h, teams: {default: {inject: [{name: proxy, memory: 100Mi}]}}");
    assert!(sandbox.row("out/denials.csv", "reason=quota")["message"].contains("requested: requests.memory=500Mi"));
}

/// Four Pods of one core at the start, and one more of these keys after a minute.
fn four_and_one(keys: &str) -> String {
    format!(
        "duration: 1h, priorities: {{high: 1000}}, nodes: {{n: {{count: 1, cpu: 4}}}}, workloads: {{
            four: {{team: default, arrivals: {{at: 0, batch: 4}}, pod: {{cpu: 1}}}},
            one: {{team: default, arrivals: {{at: 60}}, pod: {{cpu: 1, {keys}}}}}}}"
    )
}

#[test]
fn high_priority_preempts_for_a_node_and_never_for_a_quota() {
    let outcome = |hard| {
        let sandbox = run(&[quota(hard)], &four_and_one("priority: high"));
        [figure(&sandbox, "pods_denied", ""), figure(&sandbox, "pods_preempted", "")]
    };
    assert_eq!((outcome("cpu: 4"), outcome("cpu: 5")), ([1.0, 0.0], [0.0, 1.0]));
}

#[test]
fn a_pod_that_fits_no_node_waits_and_holds_its_quota() {
    let sandbox = run(&[quota("cpu: 5")], &four_and_one(""));
    let figures =
        [("pods_denied", ""), ("pending_peak", ""), ("headroom_min", "cpu"), ("pod_hours_blocked_by_quota", "")];
    assert_eq!(figures.map(|(metric, resource)| figure(&sandbox, metric, resource)), [0.0, 1.0, 0.0, 0.0]);
    assert!((figure(&sandbox, "pod_hours_blocked_by_capacity", "") - 59.0 / 60.0).abs() < 1e-8);
}

#[test]
fn the_scoped_quota_that_binds_is_the_one_named() {
    let teams = "teams: {default: {quotas: {short: {scopes: [Terminating], cpu: 500m}}}}";
    let sandbox = run(&[quota("cpu: 100")], &format!("{}, {teams}", four_and_one("deadline: 10m")));
    assert_eq!(sandbox.row("out/denials.csv", "reason=quota")["quota"], "short");
}

#[test]
fn an_autoscaler_asks_for_more_than_the_quota_or_the_pool_holds() {
    let spec = "spec: {scaleTargetRef: {kind: Deployment, name: api}, minReplicas: 4, maxReplicas: 8}";
    let short = |hard, cores, cause| {
        let objects =
            [quota(hard), api("replicas: 4", &requesting("cpu: 1")), object("HorizontalPodAutoscaler", "api", spec)];
        let keys = format!(
            "duration: 3h, warmup: 1h, nodes: {{n: {{count: 1, cpu: {cores}}}}}, controllers: {{api: {{demand: {{cpu: 50}}}}}}"
        );
        figure(&run(&objects, &keys), "replica_hours_short", cause)
    };
    assert_eq!((short("cpu: 5", 64, "quota"), short("cpu: 64", 6, "capacity")), (3.0 * 2.0, 2.0 * 2.0));
}

#[test]
fn a_stateful_set_s_storage_follows_its_high_water_mark() {
    let set = replicated(
        "StatefulSet",
        "db",
        &format!("replicas: 1, podManagementPolicy: Parallel, {CLAIM_OF_10_GI}"),
        &requesting(""),
    );
    let steps = [(1, 4), (2, 1), (3, 3)]
        .map(|(hour, count)| format!("{{at: {hour}h, scale: {{target: db, replicas: {count}}}}}"));
    let sandbox = run(&[set], &format!("duration: 4h, timeline: [{}]", steps.join(", ")));
    let figures = [("pods_submitted", ""), ("pvcs_submitted", ""), ("requested_mean", "storage")];
    assert_eq!(
        figures.map(|(metric, resource)| figure(&sandbox, metric, resource)),
        [6.0, 4.0, (10.0 + 3.0 * 40.0) / 4.0]
    );
}

#[test]
fn a_quota_on_the_limits_of_a_device_is_warned_of_and_not_enforced() {
    let greedy = pod("a", "containers: [{name: app, resources: {limits: {nvidia.com/gpu: 8}}}]");
    let objects = [quota("limits.nvidia.com/gpu: 1"), greedy];
    Sandbox::holding(&objects).ends(0, "apply -f objects.yaml").says("pod/a created").says("never enforces");
    Sandbox::with(&scenario(&objects, "duration: 1h")).ends(0, "run scenario.yaml").says("never enforces");
}

#[test]
fn a_lowered_quota_evicts_nothing_and_refuses_only_what_adds_to_it() {
    let claim = object(
        "PersistentVolumeClaim",
        "d",
        "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}",
    );
    let [big, none, some] =
        [("big", 4), ("none", 0), ("some", 1)].map(|(name, cpu)| pod(name, &requesting(&format!("cpu: {cpu}"))));
    let objects = [quota("cpu: 4, pods: 9"), big, quota("cpu: 2, pods: 9"), claim, none, some];
    let outcome = Sandbox::holding(&objects).ends(1, "apply -f objects.yaml -o json");
    assert_eq!(outcome.stdout.matches("exceeded quota").count(), 1);
    assert_eq!(
        [&outcome.json()["code"], &outcome.json()["used"]["default/q"]],
        [&json!(403), &json!({"cpu": "4", "pods": "2"})]
    );
}

#[test]
fn unsized_pods_fit_at_their_defaults_up_to_the_lesser_of_quota_and_nodes() {
    let capacity = |hard| {
        let sandbox = Sandbox::holding(&[node("n", "cpu: 4"), quota(hard), limit_range("defaultRequest: {cpu: 300m}")]);
        sandbox.write("pod.yaml", pod("a", &requesting("")));
        sandbox.ends(0, "capacity -f objects.yaml --pod pod.yaml")
    };
    capacity("cpu: 2").says("6 more fit in default: the quota runs out first");
    capacity("cpu: 9").says("13 more fit in default: the nodes run out first");
}

#[test]
fn finished_pods_in_a_snapshot_take_no_room() {
    let finished = |index| {
        let fields = format!("spec: {{nodeName: n, {}}}, status: {{phase: Succeeded}}", requesting("cpu: 1"));
        object("Pod", &format!("done-{index}, uid: u{index}"), &fields)
    };
    let sandbox = Sandbox::holding(&(0..300).map(finished).chain([node("n, uid: n", "cpu: 4")]).collect::<Vec<_>>());
    sandbox.write("pod.yaml", pod("a", &requesting("cpu: 1")));
    assert_eq!(sandbox.ends(0, "capacity -f objects.yaml --pod pod.yaml -o json").json()["fits"], 4);
}
