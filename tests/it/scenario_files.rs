//! Scenarios, with the files that they name, become the plans that they describe.

use quotasim::Time;
use quotasim::manifest::{Body, ZONE_LABEL};
use quotasim::scenario::Scenario;
use serde_json::json;

use crate::support::{Sandbox, plan};

#[test]
fn extends_merges_and_keeps_paths_relative_to_their_file() {
    let sandbox = Sandbox::new();
    sandbox.write("base/nodes.csv", "name,cpu\na,2\n");
    sandbox.write(
        "base/cluster.yaml",
        "{name: base, duration: 1d, seeds: 7, nodes: {fleet: {file: nodes.csv}, old: {count: 1}, big: {count: 1, cpu: 9}}}",
    );
    let scenario = sandbox.load("{extends: base/cluster.yaml, nodes: {old: null, big: {count: 3}}}").unwrap();
    let pools = scenario.plan(&[]).unwrap().pools;
    let pools: Vec<_> = pools.iter().map(|it| (it.name.as_str(), it.count, it.allocatable.milli("cpu"))).collect();
    assert_eq!(pools, [("fleet", 1, 2000), ("big", 3, 9000)]);
    assert_eq!((scenario.name().as_str(), scenario.seeds(), scenario.inputs().len()), ("scenario", 7, 3));
}

#[test]
fn manifests_come_from_folders_patterns_and_the_scenario_itself_once_each() {
    let sandbox = Sandbox::new();
    let namespace = |name| format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}");
    sandbox.write("[x]/cluster/deep/a.yml", namespace("a"));
    sandbox.write("[x]/cluster/README.md", "not an object");
    sandbox.write("[x]/b.yaml", namespace("b"));
    let text = format!("{{duration: 1d, manifests: [cluster, '*.yaml', b.yaml, {}]}}", namespace("c"));
    let plan = Scenario::load(&sandbox.write("[x]/scenario.yaml", text), &[]).unwrap().plan(&[]).unwrap();
    assert_eq!(plan.objects.iter().map(|it| it.object.metadata.name.as_str()).collect::<String>(), "abc");
    assert_eq!(plan.teams.len(), 3);
}

#[test]
fn imported_nodes_form_pools_by_shape_and_keep_their_order() {
    let node = |name: &str, zone: &str, cpu: u32| {
        let labels = json!({"kubernetes.io/hostname": name, ZONE_LABEL: zone, "eks.amazonaws.com/nodegroup": "web"});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "status": {"allocatable": {"cpu": cpu}}})
    };
    let driver = json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": "y"},
        "spec": {"drivers": [{"allocatable": {"count": 25}}]}});
    let manifests = [node("x", "a", 2), node("y", "a", 4), node("z", "b", 2), driver];
    let pools =
        plan(&json!({"duration": "1d", "manifests": manifests, "nodes": {"web-2": {"price": 1}}}).to_string()).pools;
    let members: Vec<_> = pools[0].members.iter().map(|it| (&*it.name, it.position, &*it.labels[ZONE_LABEL])).collect();
    assert_eq!((&*pools[0].name, members), ("web-1", vec![("x", 0, "a"), ("z", 2, "b")]));
    assert_eq!(pools[0].zones, ["a", "b"]);
    assert_eq!((pools[1].count, pools[1].volumes, pools[1].price), (1, Some(25), Some(1.0)));
}

#[test]
fn nodes_that_differ_by_a_few_kibibytes_are_one_pool() {
    let sandbox = Sandbox::new();
    sandbox.write("nodes.csv", "name,cpu,memory\na,4,15052196Ki\nb,4,15052188Ki\n");
    let pools = sandbox.load("{duration: 1d, nodes: {fleet: {file: nodes.csv}}}").unwrap().plan(&[]).unwrap().pools;
    let differences: Vec<_> = pools[0].members.iter().map(|member| &member.difference).collect();
    assert_eq!((&*pools[0].name, json!(differences)), ("fleet", json!([{}, {"memory": "-8Ki"}])));
}

#[test]
fn tables_take_columns_and_name_those_left_unused() {
    let sandbox = Sandbox::new();
    sandbox.write("nodes.csv", "sn,cores,mib,gpu,model\na,64,1024,2,P100\n");
    sandbox.write("quotas.csv", "Team;requests.cpu;pods\nweb;1,5;\nml;;\n");
    let scenario = sandbox.load(
        "duration: 1d
quotas: {file: quotas.csv}
teams: {web: {quota: {pods: 3}}}
nodes:
  fleet: {file: nodes.csv, columns: {name: sn, cpu: cores, memory: {from: mib, unit: Mi}, nvidia.com/gpu: gpu}}",
    );
    let plan = scenario.unwrap().plan(&[]).unwrap();
    assert_eq!(
        json!(plan.pools[0].allocatable),
        json!({"cpu": "64", "memory": "1Gi", "nvidia.com/gpu": "2", "pods": "110"})
    );
    assert_eq!(plan.objects[0].object.to_value()["spec"]["hard"], json!({"requests.cpu": "1500m", "pods": "3"}));
    assert_eq!((plan.objects.len(), plan.teams.len()), (1, 2));
    assert_eq!(plan.notes, ["columns left unused in nodes.csv: model"]);
}

#[test]
fn a_pool_takes_off_what_is_reserved() {
    let pool = "{count: 1, cpu: 4, memory: 8Gi, reserved: {cpu: 100m, memory: 1Gi}, taints: [gpu=yes:NoSchedule]}";
    let pool = plan(&format!("{{duration: 1d, nodes: {{p: {pool}}}}}")).pools.remove(0);
    assert_eq!(json!(pool.allocatable), json!({"cpu": "3900m", "memory": "7Gi", "pods": "110"}));
    assert_eq!(json!(pool.taints), json!([{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]));
}

#[test]
fn brief_forms_are_the_objects_that_kubernetes_would_be_given() {
    let plan = plan(
        "duration: 1d
priorities: {high: {value: 1000, preempts: false}}
teams:
  t:
    quotas: {urgent: {pods: 2, priority: high}}
    limit_range: {default_request: {cpu: 100m}, max_ratio: {memory: 2}}
    inject: {name: proxy, cpu: 50m, as: sidecar}",
    );
    let [class, limits, quota] = [0, 1, 2].map(|index| plan.objects[index].object.to_value());
    assert_eq!((&class["value"], &class["preemptionPolicy"]), (&json!(1000), &json!("Never")));
    let item = json!({"type": "Container", "defaultRequest": {"cpu": "100m"}, "maxLimitRequestRatio": {"memory": "2"}});
    assert_eq!(limits["spec"]["limits"], json!([item]));
    let scope = json!({"scopeName": "PriorityClass", "operator": "In", "values": ["high"]});
    assert_eq!(quota["spec"], json!({"hard": {"pods": "2"}, "scopeSelector": {"matchExpressions": [scope]}}));
    assert!(plan.teams[0].injected_init[0].is_sidecar());
}

#[test]
fn a_brief_pod_says_where_it_runs() {
    let plan = plan(
        "{duration: 1d, teams: {t: }, workloads: {w: {team: t, arrivals: {at: 0}, duration: 1h, pod: {
          memory: 1Gi, nvidia.com/gpu: 1, limits: {memory: 1.5x}, deadline: 1h, selector: {disk: ssd},
          tolerations: gpu, spread: {over: zone, max_skew: 2}, anti_affinity: node}}}}",
    );
    let pod = json!(plan.workloads[0].blueprints()[0].pod);
    let (own, spec) = (json!({"matchLabels": pod["metadata"]["labels"]}), &pod["spec"]);
    assert_eq!(spec["containers"][0]["resources"]["limits"], json!({"memory": "1536Mi", "nvidia.com/gpu": "1"}));
    assert_eq!((&spec["activeDeadlineSeconds"], &spec["nodeSelector"]), (&json!(3600), &json!({"disk": "ssd"})));
    assert_eq!(spec["tolerations"], json!([{"key": "gpu", "operator": "Exists"}]));
    let spread =
        json!({"maxSkew": 2, "topologyKey": ZONE_LABEL, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own});
    assert_eq!(spec["topologySpreadConstraints"], json!([spread]));
    let apart = &spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    assert_eq!(apart, &json!([{"topologyKey": "kubernetes.io/hostname", "labelSelector": own}]));
}

#[test]
fn a_template_is_a_pod_a_claim_or_any_counted_object() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "pod.yaml",
        "{apiVersion: v1, kind: Pod, metadata: {name: p, uid: u}, spec: {nodeName: n, containers: [{name: a}, {name: b}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {resources: {requests: {storage: 1Gi}}}}",
    );
    let scenario = sandbox.load(
        "{duration: 1d, teams: {t: }, workloads: {w: {team: t, arrivals: {at: 0}, duration: 1h, shapes: [
          {template: pod.yaml}, {template: {apiVersion: v1, kind: Service, spec: {type: LoadBalancer}}}]}}}",
    );
    let plan = scenario.unwrap().plan(&[]).unwrap();
    let [pair, service] = plan.workloads[0].blueprints() else { panic!() };
    assert_eq!(json!(pair.pod), json!({"spec": {"containers": [{"name": "a"}, {"name": "b"}]}}));
    assert_eq!(pair.claim.as_ref().unwrap().spec.storage().to_string(), "1Gi");
    std::assert_matches!(&service.object.as_ref().unwrap().body, Body::Service(it) if it.spec.kind == "LoadBalancer");
}

#[test]
fn traces_alone_set_the_clock() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "time,namespace,cpu\n2027-01-04T00:00:00Z,a,1\n2027-01-05T00:00:00Z,a,1\n");
    let clock = sandbox.load("workloads: {w: {trace: t.csv}}").unwrap().plan(&[]).unwrap().clock;
    assert_eq!((clock.duration, clock.includes_end), (Time::DAY, true));
    assert_eq!((clock.start.unwrap().to_string(), clock.interval), ("2027-01-04T00:00:00Z".into(), Time::MINUTE * 15));
}

#[test]
fn retries_are_fixed_or_back_off() {
    let of = |policy| {
        let workload = format!("{{team: t, arrivals: {{at: 0}}, pod: {{}}, on_denied: {policy}}}");
        let retry = plan(&format!("{{duration: 1d, teams: {{t: }}, workloads: {{w: {workload}}}}}")).workloads[0].retry;
        retry.map(|it| (it.delay.seconds(), it.factor, it.give_up.min(Time::DAY).seconds()))
    };
    assert_eq!(of("drop"), None);
    assert_eq!(of("retry"), Some((1.0, 2.0, 86_400.0)));
    assert_eq!(of("{retry: 1h}"), Some((3600.0, 1.0, 86_400.0)));
    assert_eq!(of("{retry: {delay: 5s, factor: 3, give_up: 1m}}"), Some((5.0, 3.0, 60.0)));
}

#[test]
fn a_name_is_the_same_however_its_accents_are_encoded() {
    let workload = "{team: caf\u{e9}, arrivals: {at: 0}, pod: {}}";
    let plan = plan(&format!("{{duration: 1d, teams: {{cafe\u{301}: }}, workloads: {{w: {workload}}}}}"));
    assert_eq!(plan.teams[0].name, plan.workloads[0].blueprints()[0].team);
}

#[test]
fn a_pool_that_the_cost_leaves_out_is_named() {
    let notes = |price| {
        crate::support::plan(&format!("{{duration: 1h, nodes: {{a: {{count: 1, price: {price}}}, b: {{count: 1}}}}}}"))
            .notes
    };
    assert_eq!(notes("1"), ["the cost leaves out pools that have no `price`: b"]);
    assert!(notes("null").is_empty());
}
