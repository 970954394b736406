//! `quotasim apply` and `quotasim capacity`, as they are typed.

use std::fs::File;
use std::process::Command;

use serde_json::json;

use crate::objects::{CLAIM_OF_10_GI, cron_job, node, object, pod, quota, replicated, requesting};
use crate::support::Sandbox;

fn api(replicas: u32, cpu: &str) -> String {
    replicated("Deployment", "api", &format!("replicas: {replicas}"), &requesting(&format!("cpu: {cpu}")))
}

#[test]
fn standard_input_follows_the_files_before_it() {
    let sandbox = Sandbox::holding(&[quota("pods: 1")]);
    let input =
        File::open(sandbox.write("input", [pod("a", &requesting("")), pod("b", &requesting(""))].join("\n---\n")))
            .unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_quotasim"));
    let output = command
        .args(["apply", "-f", "objects.yaml", "-f", "-"])
        .current_dir(sandbox.path(""))
        .stdin(input)
        .output()
        .unwrap();
    let expected = "resourcequota/q created\npod/a created\nError from server (Forbidden): pods \"b\" is forbidden: \
                    exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1\n";
    assert!(output.status.code() == Some(1) && output.stdout.starts_with(expected.as_bytes()), "{output:?}");
}

#[test]
fn a_folder_is_read_in_order_at_any_depth_and_a_list_item_by_item() {
    let sandbox = Sandbox::new();
    sandbox.write("chart/1.yaml", format!("# Source: empty.yaml\n---\n{}\n---\n", quota("requests.cpu: 4")));
    sandbox.write(
        "chart/2/pods.yml",
        format!("{{apiVersion: v1, kind: List, items: [{}, {}]}}", api(2, "1"), pod("a", &requesting("cpu: 1"))),
    );
    sandbox.write("chart/README.md", "# not: [yaml");
    let outcome = sandbox.ends(0, "apply -f chart -o json");
    assert_eq!(
        (outcome.stdout.lines().count(), &outcome.json()["used"]),
        (3, &json!({"default/q": {"requests.cpu": "3"}}))
    );
}

#[test]
fn the_namespace_flag_holds_only_for_objects_that_name_none() {
    let elsewhere = pod("'b', namespace: other", &requesting(""));
    let outcome = Sandbox::holding(&[quota("pods: 5"), pod("a", &requesting("")), elsewhere])
        .ends(0, "apply -n web -f objects.yaml -o json");
    assert_eq!(outcome.json()["used"], json!({"web/q": {"pods": "1"}}));
}

#[test]
fn a_changed_manifest_rolls_out_and_the_same_one_does_not() {
    let sandbox = Sandbox::holding(&[quota("requests.cpu: 10, count/replicasets.apps: 9"), api(4, "500m")]);
    let used = |cpu: &str| {
        sandbox.write("next.yaml", api(4, cpu));
        sandbox.ends(0, "apply -f objects.yaml next.yaml -o json").json()["used"]["default/q"].clone()
    };
    assert_eq!(used("0.5"), json!({"requests.cpu": "2", "count/replicasets.apps": "1"}));
    assert_eq!(used("2"), json!({"requests.cpu": "8", "count/replicasets.apps": "2"}));
    sandbox.ends(0, "apply -f objects.yaml next.yaml").says("deployment.apps/api configured");
    sandbox.ends(0, "apply -f next.yaml next.yaml").says("deployment.apps/api unchanged");
}

#[test]
fn a_manifest_as_written_equals_its_export_with_the_server_s_defaults() {
    let with = |container: &str| {
        replicated("Deployment", "api", "replicas: 1", &format!("containers: [{{name: app, {container}}}]"))
    };
    let export =
        with("imagePullPolicy: Always, ports: [{containerPort: 80, protocol: TCP}], resources: {limits: {cpu: '1'}}");
    let sandbox =
        Sandbox::holding(&[quota("count/replicasets.apps: 9"), export.replacen("name: api", "name: api, uid: u", 1)]);
    sandbox.write("mine.yaml", with("ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}"));
    let outcome = sandbox.ends(0, "apply -f objects.yaml mine.yaml -o json");
    assert_eq!(outcome.json()["used"]["default/q"]["count/replicasets.apps"], "1");
}

#[test]
fn what_a_manifest_no_longer_has_is_taken_from_its_export() {
    let exported = |object: String| object.replacen("metadata: {", "metadata: {uid: u, ", 1);
    let before = format!(
        "nodeSelector: {{pool: gone}}, initContainers: [{{name: i, resources: {{requests: {{cpu: 3}}}}}}], {}",
        requesting("cpu: 1, memory: 1Gi")
    );
    let export =
        [node("n", "cpu: 4"), quota("cpu: 9, pods: 9"), replicated("Deployment", "api", "replicas: 1", &before)];
    let sandbox = Sandbox::holding(&export.map(exported));
    sandbox.write("mine.yaml", [quota("cpu: 9"), api(1, "1")].join("\n---\n"));
    let state = sandbox.ends(0, "apply -f objects.yaml mine.yaml -o json").json();
    assert_eq!([&state["used"], &state["pods"][0]["node"]], [&json!({"default/q": {"cpu": "1"}}), &json!("n")]);
}

#[test]
fn a_workload_that_falls_short_exits_1_and_says_by_how_much() {
    let sandbox = Sandbox::holding(&[quota("requests.cpu: 4"), api(5, "1500m")]);
    let outcome = sandbox.ends(1, "apply -f objects.yaml");
    outcome
        .says("default/Deployment/api is 3 short: 2 of 5 Pods run")
        .says("its next Pod needs 500m more requests.cpu");
    let short = sandbox.ends(1, "apply -f objects.yaml -o json").json()["short"][0].clone();
    assert_eq!(
        [&short["wanted"], &short["running"], &short["lacks"]],
        [&json!(5), &json!(2), &json!([["requests.cpu", "500m"]])]
    );
    let on_nodes = Sandbox::holding(&[node("n", "cpu: 4"), api(5, "1500m")]).ends(1, "apply -f objects.yaml");
    on_nodes.says("is 3 short").says("0/1 nodes are available: 1 Insufficient cpu");
}

#[test]
fn an_explanation_adds_up_sidecars_and_names_defaults() {
    let spec = "containers: [{name: app, resources: {limits: {cpu: 1}}}],
                initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {cpu: 100m}}}]";
    let outcome = Sandbox::holding(&[pod("a", spec)]).ends(0, "apply -f objects.yaml --explain");
    outcome
        .says("container app: requests cpu=1 (from the limit)")
        .says("sidecar proxy: requests cpu=100m")
        .says("charged: requests cpu=1100m");
}

#[test]
fn what_is_not_simulated_is_named() {
    let custom = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}}".to_owned();
    let webhook =
        "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: m}}"
            .to_owned();
    let gang = pod("a", &format!("schedulerName: volcano, nodeName: n, {}", requesting("")));
    let claim = object(
        "PersistentVolumeClaim",
        "d",
        "spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}",
    );
    let objects = [quota("count/widgets.example.com: 1"), custom, webhook, gang, claim, cron_job("suspend: false")];
    let outcome = Sandbox::holding(&objects).ends(0, "apply -f objects.yaml");
    for text in [
        "count/widgets.example.com",
        "Rollout",
        "Webhooks",
        "volcano",
        "nodeName",
        "ReadWriteOncePod",
        "CronJobs",
        "No Node",
    ] {
        assert!(outcome.stderr.contains(text), "no `{text}` in {}", outcome.stderr);
    }
}

#[test]
fn a_secret_s_data_is_never_echoed() {
    let secret = |fields: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\n{fields}\n");
    let sound = secret("stringData: {password: hunter2}");
    let operation = |verb: &str| {
        let object = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"a": "hunter2"}});
        format!("{}\n", json!({"verb": verb, "object": object}))
    };
    let files = [
        format!("{sound}---\n{}", secret("data: hunter2")),
        format!("{}\n---\n{sound}", quota("secrets: 0")),
        sound.replace("name: s", "name: Not_Valid"),
        sound.replace("kind: Secret\n", ""),
        secret("stringData:\n  password: hunter2: x"),
        secret("data: {a: hunter2, a: hunter2}"),
        secret("data: {a: !!int hunter2}"),
        secret("data: {a: *hunter2}"),
        secret("data: {a: \"hunter2}"),
        ["create", "create", "patch"].map(operation).concat(),
        operation("create").replace("\"hunter2\"", "hunter2"),
    ];
    let sandbox = Sandbox::with("{duration: 1h, manifests: [secret.yaml]}");
    for file in &files {
        sandbox.write("secret.yaml", file);
        for line in ["apply -f secret.yaml --explain", "apply -f secret.yaml -o json", "validate scenario.yaml"] {
            let outcome = sandbox.quotasim(&line.split(' ').collect::<Vec<_>>());
            assert!(!format!("{outcome:?}").contains("hunter2"), "{file}\n{outcome:?}");
        }
    }
    sandbox.write("secret.yaml", &files[1]);
    sandbox.ends(0, "run scenario.yaml --events --out out");
    assert!(sandbox.read("out/events.csv").contains("exceeded quota"));
    assert!(sandbox.files("out").values().all(|bytes| !String::from_utf8_lossy(bytes).contains("hunter2")));
}

#[test]
fn a_bad_file_is_refused_before_anything_is_answered() {
    let sandbox = Sandbox::holding(&[quota("pods: 1"), pod("a", &requesting("cpu: lots"))]);
    assert_eq!(sandbox.ends(2, "apply -f objects.yaml").says("objects.yaml:3").says("lots").stdout, "");
}

#[test]
fn capacity_counts_node_by_node_and_names_what_runs_out() {
    let sandbox =
        Sandbox::holding(&[node("a", "cpu: 4"), node("b", "cpu: 5"), quota("requests.cpu: 20"), api(1, "3500m")]);
    sandbox.write("pod.yaml", pod("x", &requesting("cpu: 2")));
    // The Deployment's Pod takes the larger node and leaves 1.5 cores of it.
    let line = "capacity -f objects.yaml --pod pod.yaml";
    let outcome = sandbox.ends(0, line);
    outcome
        .says("2 more fit in default: the nodes run out first.")
        .says("room for 8 (q/requests.cpu)")
        .says("2 Insufficient cpu");
    let answer = sandbox.ends(0, &format!("{line} -o json")).json();
    assert_eq!([&answer["fits"], &answer["bound_by"], &answer["quota_room"]], [&json!(2), &json!("nodes"), &json!(8)]);
}

#[test]
fn capacity_charges_each_replica_of_a_stateful_set_its_claim() {
    let sandbox = Sandbox::holding(&[quota("requests.cpu: 20, requests.storage: 35Gi")]);
    sandbox.write("set.yaml", replicated("StatefulSet", "db", CLAIM_OF_10_GI, &requesting("cpu: 1")));
    sandbox.ends(0, "capacity -f objects.yaml --pod set.yaml").says("3 more fit").says("q/requests.storage");
    sandbox.write("unsized.yaml", pod("x", &requesting("")));
    sandbox.ends(0, "capacity -f objects.yaml --pod unsized.yaml").says("0 more fit").says("must specify requests.cpu");
}

#[test]
fn a_built_in_kind_that_is_misspelt_does_not_pass_for_a_custom_one() {
    let with = |old, new| Sandbox::holding(&[api(1, "1").replace(old, new)]);
    with("Deployment", "Deploymnet").refuses("apply -f objects.yaml", "did you mean `Deployment`");
    with("apps/v1", "extensions/v1beta1").refuses("apply -f objects.yaml", "write apps/v1");
    with("apps/v1", "example.com/v1").ends(0, "apply -f objects.yaml");
}
