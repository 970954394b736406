//! A PATH reaches the loaded cluster, whatever its source.

use quotasim::manifest::{Body, Object};
use quotasim::plan::Plan;
use quotasim::scenario::Scenario;

use crate::support::{Sandbox, overrides};

const SCENARIO: &str = "
duration: 1d
manifests: cluster.yaml
quotas: {file: quotas.csv}
nodes:
  general: {count: 4, cpu: 4, memory: 8Gi}
  general.v2: {count: 1, cpu: 8, memory: 8Gi}
  fleet: {file: nodes.csv, price: 2}
teams:
  web: {quota: {requests.cpu: 10, requests.memory: 20Gi}}
workloads:
  builds: {team: web, arrivals: {rate: 30/h}, pod: {cpu: 1}, duration: {lognormal: {median: 10m, p95: 1h}}}
  history: {trace: trace.csv}
";

const CLUSTER: &str = "
{apiVersion: v1, kind: ResourceQuota, metadata: {name: compute, namespace: ml, uid: u1},
 spec: {hard: {cpu: 8, pods: 5}}, status: {used: {pods: 2}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: short, namespace: ml},
 spec: {hard: {pods: 3}, scopes: [Terminating]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: ml}}
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {pool: gpu}}, status: {capacity: {cpu: 32}}}
";

fn load() -> (Sandbox, Scenario) {
    let sandbox = Sandbox::new();
    sandbox.write("cluster.yaml", CLUSTER);
    sandbox.write("quotas.csv", "namespace,requests.cpu,pods\ndata,6,\n");
    sandbox.write("nodes.csv", "name,cpu,memory\na,2,4Gi\nb,4,4Gi\nc,2,4Gi\n");
    sandbox.write("trace.csv", "time,namespace,cpu,duration\n0,batch,1,60\n1,ml,1,60\n");
    let scenario = sandbox.load(SCENARIO).unwrap();
    (sandbox, scenario)
}

fn changed(settings: &[&str]) -> Plan {
    load().1.plan(&overrides(settings)).unwrap_or_else(|error| panic!("{error}"))
}

/// Each of a team's quotas as `name key=amount ...`.
fn quotas(plan: &Plan, team: &str) -> Vec<String> {
    let describe = |object: &Object| {
        let Body::Quota(quota) = &object.body else { return None };
        let keys: String = quota.spec.hard.iter().map(|(key, amount)| format!(" {key}={amount}")).collect();
        (object.metadata.namespace == team).then(|| format!("{}{keys}", object.metadata.name))
    };
    plan.objects.iter().filter_map(|manifest| describe(&manifest.object)).collect()
}

fn pools(plan: &Plan) -> String {
    plan.pools.iter().map(|pool| format!("{}:{}", pool.name, pool.count)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_quota_key_is_found_in_any_source_and_either_spelling() {
    let plan = changed(&["teams.web.quota.cpu=11", "teams.data.quota.requests.cpu=7", "teams.ml.quota.requests.cpu=9"]);
    assert_eq!(quotas(&plan, "web"), ["quota requests.cpu=11 requests.memory=20Gi"]);
    assert_eq!(quotas(&plan, "data"), ["quota requests.cpu=7"]);
    assert_eq!(quotas(&plan, "ml"), ["compute cpu=9 pods=5", "short pods=3"]);
}

#[test]
fn a_changed_quota_keeps_its_uid_status_and_scopes() {
    let plan = changed(&["teams.ml.quotas.compute.pods=6", "teams.ml.quotas.short.pods=4"]);
    let find = |name| plan.objects.iter().find(|it| it.object.metadata.name == name).unwrap().object.to_value();
    assert_eq!(quotas(&plan, "ml"), ["compute cpu=8 pods=6", "short pods=4"]);
    assert_eq!(find("compute")["metadata"]["uid"], "u1");
    assert_eq!(find("compute")["status"]["used"]["pods"], "2");
    assert_eq!(find("short")["spec"]["scopes"][0], "Terminating");
}

#[test]
fn a_key_that_no_quota_has_goes_to_an_unscoped_one() {
    let plan = changed(&["teams.batch.quota.requests.nvidia.com/gpu=2", "teams.ml.quota={cpu: 1, limits.cpu: 2}"]);
    assert_eq!(quotas(&plan, "batch"), ["quota requests.nvidia.com/gpu=2"]);
    assert_eq!(quotas(&plan, "ml"), ["compute cpu=1 pods=5", "short pods=3", "quota limits.cpu=2"]);
}

#[test]
fn pools_are_reached_by_their_longest_name() {
    let plan = changed(&["nodes.general.v2.count=2", "nodes.fleet-2.count=9", "nodes.gpu.nvidia.com/gpu=4"]);
    assert_eq!(pools(&plan), "gpu:1 fleet-1:2 fleet-2:9 general:4 general.v2:2");
    assert_eq!(plan.pools[0].allocatable.milli("nvidia.com/gpu"), 4000);
}

#[test]
fn a_file_s_own_name_stands_for_all_its_pools() {
    let prices: Vec<_> = changed(&["nodes.fleet.price=3"]).pools.iter().filter_map(|pool| pool.price).collect();
    assert_eq!(prices, [3.0, 3.0]);
    assert_eq!(pools(&changed(&["nodes.fleet=null"])), "gpu:1 general:4 general.v2:1");
}

#[test]
fn whole_entries_can_be_added() {
    let plan = changed(&[
        "nodes.spot={count: 2, cpu: 2}",
        "teams.new={quota: {pods: 3}}",
        "workloads.extra={team: new, arrivals: {every: 1h}, pod: {cpu: 1}, duration: 1h}",
    ]);
    assert!(pools(&plan).ends_with("spot:2"));
    assert_eq!(quotas(&plan, "new"), ["quota pods=3"]);
    assert_eq!(plan.workloads[2].blueprints()[0].team, "new");
}

#[test]
fn a_removed_team_takes_its_workloads_objects_and_rows_along() {
    let plan = changed(&["teams.web=null", "teams.ml=null"]);
    assert_eq!(plan.teams.iter().map(|team| team.name.as_str()).collect::<Vec<_>>(), ["batch", "data"]);
    assert_eq!(plan.objects.len(), 1);
    assert_eq!(plan.workloads.len(), 1);
    assert_eq!(plan.workloads[0].arrivals(1, &plan.clock).count(), 1);
}

#[test]
fn null_removes_a_key_or_all_quotas() {
    let plan = changed(&["teams.web.quota.requests.cpu=null", "teams.ml.quota=null"]);
    assert_eq!(quotas(&plan, "web"), ["quota requests.memory=20Gi"]);
    assert!(quotas(&plan, "ml").is_empty());
}

#[test]
fn another_distribution_or_pace_replaces_the_one_written() {
    let plan = changed(&["workloads.builds.arrivals.every=1h", "workloads.builds.duration={constant: 1m}"]);
    assert!(!plan.workloads[0].is_random());
    assert_eq!(plan.workloads[0].arrivals(1, &plan.clock).count(), 24);
}

#[test]
fn another_file_is_imported_and_no_file_is_read_twice() {
    let (sandbox, scenario) = load();
    let other = sandbox.write("other.csv", "name,cpu\nz,1\n");
    ["cluster.yaml", "quotas.csv", "trace.csv"].iter().for_each(|name| _ = sandbox.write(name, "{{{"));
    let settings = [&format!("nodes.fleet.file={}", other.display()), "nodes.fleet.count=5"];
    assert!(pools(&scenario.plan(&overrides(&settings)).unwrap()).contains(" fleet:5 "));
}

#[test]
fn wildcards_stand_for_every_name() {
    let (_sandbox, scenario) = load();
    assert_eq!(scenario.expand("teams.*.quota.requests.cpu").unwrap().len(), 4);
    assert_eq!(scenario.expand("workloads.*.arrivals.rate").unwrap(), ["workloads.builds.arrivals.rate"]);
    assert_eq!(scenario.value("teams.ml.quota.requests.cpu").unwrap().text().unwrap(), "8");
    assert_eq!(pools(&changed(&["nodes.*.count=1"])), "gpu:1 fleet-1:1 fleet-2:1 general:1 general.v2:1");
}

#[test]
fn a_path_that_matches_nothing_is_refused() {
    let (_sandbox, scenario) = load();
    for (setting, message) in [
        ("nodes.genral.count=1", "did you mean `general`?"),
        ("nodes.general.cuont=1", "did you mean `count`?"),
        ("node.general.count=1", "did you mean `nodes`?"),
        ("teams.wbe.quota.pods=1", "did you mean `web`?"),
        ("teams.wbe.quota={pods: 1}", "did you mean `web`?"),
        ("teams.web.quota.request.cpu=1", "did you mean `requests.cpu`?"),
        ("teams.web.quota=5", "expected keys and values"),
        ("teams.web.quota.pods=null", "nothing to remove"),
        ("teams.ml.quota.pods=1", "several quotas: compute, short"),
        ("teams.ml.quotas.compte.pods=1", "did you mean `compute`?"),
        ("nodes.fleet.count=1", "several pools: fleet-1, fleet-2"),
        ("nodes.general.count.x=1", "expected a single value"),
        ("storage.*.capacity=1Ti", "matches nothing"),
        ("nodes..count=1", "is not a path"),
        ("seeds=5", "the same for every variant"),
    ] {
        let error = scenario.plan(&overrides(&[setting])).unwrap_err().to_string();
        assert!(error.starts_with("--set: ") && error.contains(message), "{setting}: {error}");
    }
}

#[test]
fn one_setting_takes_every_team_s_quota_away() {
    let scenario =
        crate::support::Sandbox::new().load("{duration: 1h, teams: {a: {quota: {pods: 1}}, b: {}}}").unwrap();
    let quotas = |settings| {
        let plan = scenario.plan(&crate::support::overrides(settings)).unwrap();
        plan.objects.iter().filter(|manifest| manifest.object.kind == "ResourceQuota").count()
    };
    assert_eq!((quotas(&[]), quotas(&["teams.*.quota=null"])), (1, 0));
}

#[test]
fn a_wildcard_adds_a_key_that_no_entry_has() {
    let scenario = "duration: 1h\nnodes: {a: {count: 1, cpu: 1}, b: {count: 1, cpu: 1}}";
    let prices = |settings: &[&str]| {
        let plan = Sandbox::new().load(scenario).unwrap().plan(&overrides(settings)).unwrap();
        plan.pools.iter().map(|pool| pool.price).collect::<Vec<_>>()
    };
    assert_eq!(prices(&["nodes.*.price=2"]), [Some(2.0); 2]);
    assert_eq!(prices(&["nodes.a.price=1", "nodes.*.price=2"]), [Some(2.0), None]);
}

#[test]
fn a_workload_that_is_added_to_a_trace_runs_as_long_as_the_trace() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", "time,namespace,cpu\n0,web,1\n3h,web,1\n");
    let new = "{team: web, arrivals: {every: 1h}, pod: {cpu: 1}}";
    let scenario = sandbox.load("workloads: {past: {trace: trace.csv}}").unwrap();
    let plan = scenario.plan(&overrides(&[&format!("workloads.new={new}")])).unwrap();
    assert_eq!((plan.workloads.len(), plan.clock.duration.seconds()), (2, 3.0 * 3600.0));
    let written = sandbox.load(&format!("workloads: {{past: {{trace: trace.csv}}, new: {new}}}"));
    assert!(written.unwrap_err().cause().contains("`duration` is missing"));
}
