//! Kubernetes objects and logs, as a cluster writes them.

use jiff::Timestamp;
use serde_json::{Value, json};

const TEAMS: u32 = 50;

fn object(version: &str, kind: &str, name: String, team: u32, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": format!("team-{}", team % TEAMS), "labels": {"app": name}});
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn pod_spec(index: u32) -> Value {
    let requests = json!({"cpu": format!("{}m", 100 + index % 7 * 100), "memory": format!("{}Mi", 256 << (index % 3))});
    let (ports, env) = (json!([{"containerPort": 8080}]), json!([{"name": "MODE", "value": "production"}]));
    let resources = json!({"requests": requests, "limits": {"memory": "2Gi"}});
    json!({"containers": [{"name": "app", "image": "app:1.2", "ports": ports, "env": env, "resources": resources}]})
}

pub fn pod(index: u32) -> Value {
    object("v1", "Pod", format!("pod-{index}"), index, pod_spec(index))
}

pub fn deployment(index: u32, replicas: u32) -> Value {
    let (name, labels) = (format!("app-{index}"), json!({"app": format!("app-{index}")}));
    let template = json!({"metadata": {"labels": labels}, "spec": pod_spec(index)});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    object("apps/v1", "Deployment", name, index, spec)
}

/// A StatefulSet or a DaemonSet, which ignores its replicas.
pub fn set(kind: &str, replicas: u32) -> Value {
    let mut set = deployment(0, replicas);
    set["kind"] = json!(kind);
    set
}

pub fn autoscaler(index: u32) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": format!("app-{index}")});
    let spec = json!({"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 30});
    object("autoscaling/v2", "HorizontalPodAutoscaler", format!("app-{index}"), index, spec)
}

pub fn cron_job(index: u32) -> Value {
    let mut pod = pod_spec(index);
    pod["restartPolicy"] = json!("Never");
    let job = json!({"spec": {"template": {"spec": pod}}});
    let spec = json!({"schedule": format!("{} * * * *", index % 60), "jobTemplate": job});
    object("batch/v1", "CronJob", format!("cron-{index}"), index, spec)
}

/// About so many objects: quotas, nodes, and a mix of Pods, Deployments, Services and ConfigMaps.
pub fn cluster(count: u32) -> impl Iterator<Item = Value> {
    let hard = json!({"hard": {"requests.cpu": "1M", "limits.memory": "1Pi", "pods": "1M", "services": "1M"}});
    let quotas = (0..TEAMS).map(move |team| object("v1", "ResourceQuota", "quota".into(), team, hard.clone()));
    let nodes = (0..count / 50).map(|index| {
        let status = json!({"allocatable": {"cpu": "32", "memory": "128Gi", "pods": "110"}});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("node-{index}")}, "status": status})
    });
    let others = (0..count - TEAMS - count / 50).map(|index| match index % 10 {
        0 => deployment(index, 3),
        1 => {
            let spec = json!({"selector": {"app": format!("app-{}", index - 1)}, "ports": [{"port": 80}]});
            object("v1", "Service", format!("service-{index}"), index - 1, spec)
        }
        2 => object("v1", "ConfigMap", format!("settings-{index}"), index, Value::Null),
        _ => pod(index),
    });
    quotas.chain(nodes).chain(others)
}

pub fn yaml(object: Value) -> String {
    format!("---\n{}", serde_saphyr::to_string(&object).expect("JSON is YAML"))
}

/// Each Pod as it is stored when it is created, and ten minutes later when it is deleted, with the time of that.
fn history(pods: u32) -> impl Iterator<Item = (bool, Value, String)> {
    let date = |second: u32| Timestamp::from_second(1_800_000_000 + i64::from(second)).expect("a date").to_string();
    (0..pods).flat_map(move |now| {
        let changes = [Some((true, now)), now.checked_sub(600).map(|index| (false, index))];
        changes.into_iter().flatten().map(move |(is_new, index)| {
            let mut stored = pod(index);
            let metadata = json!({"uid": format!("{index:036}"), "creationTimestamp": date(index)});
            json_patch::merge(&mut stored, &json!({"metadata": metadata, "status": {"phase": "Pending"}}));
            if !is_new {
                stored["metadata"]["deletionTimestamp"] = json!(date(now));
            }
            (is_new, stored, date(now))
        })
    })
}

pub fn watch(pods: u32) -> impl Iterator<Item = String> {
    let event = |(is_new, pod, _)| json!({"type": if is_new { "ADDED" } else { "DELETED" }, "object": pod});
    history(pods).map(move |change| event(change).to_string())
}

pub fn audit_log(pods: u32) -> impl Iterator<Item = String> {
    history(pods).map(|(is_new, pod, date)| {
        let (verb, code) = if is_new { ("create", 201) } else { ("delete", 200) };
        let target =
            json!({"resource": "pods", "namespace": pod["metadata"]["namespace"], "name": pod["metadata"]["name"]});
        let event = json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "RequestResponse", "stage": "ResponseComplete",
            "auditID": date, "verb": verb, "objectRef": target, "responseStatus": {"code": code},
            "requestObject": is_new.then_some(&pod), "responseObject": pod, "requestReceivedTimestamp": date,
        });
        event.to_string()
    })
}

/// A SimKube trace, in pieces so that it is never held whole.
pub fn simkube(pods: u32) -> impl Iterator<Item = Vec<u8>> {
    let pack = |value: Value| rmp_serde::to_vec(&value).expect("JSON is MessagePack");
    let fields = [json!("version"), json!(2), json!("config"), json!({"trackedObjects": {}})];
    let fields = fields.into_iter().chain([json!("pod_lifecycles"), json!({}), json!("events")]).map(pack);
    // MessagePack's marks for a map of four, and for a list with its length.
    let (map, list) = (vec![0x84], [&[0xdd][..], &pods.to_be_bytes()].concat());
    let events = (0..pods).map(move |now| {
        let deleted = Vec::from_iter(now.checked_sub(600).map(pod));
        pack(json!({"ts": 1_800_000_000 + now, "applied_objs": [pod(now)], "deleted_objs": deleted}))
    });
    [map].into_iter().chain(fields).chain([list]).chain(events)
}
