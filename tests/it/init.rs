//! `quotasim init` writes scenarios that load, and never replaces a file.

use std::fmt::Write;

use quotasim::Time;
use quotasim::plan::Plan;
use quotasim::scenario::Scenario;
use quotasim::workload::Life;

use crate::support::{Sandbox, plan};

fn written(sandbox: &Sandbox, name: &str) -> Plan {
    Scenario::load(&sandbox.path(name), &[]).unwrap().plan(&[]).unwrap()
}

#[test]
fn the_example_runs_as_it_is_and_meets_its_expectations() {
    let sandbox = Sandbox::new();
    sandbox.ends(0, "init");
    assert!(sandbox.ends(0, "validate scenario.yaml").stdout.contains("general: 4 of cpu 8, memory 32Gi, pods 110"));
    sandbox.ends(0, "check scenario.yaml --seeds 2");
}

#[test]
fn an_existing_file_is_left_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("scenario.yaml", "mine");
    let outcome = sandbox.quotasim(&["init"]);
    assert!(outcome.status == 2 && outcome.stderr.contains("exists already"), "{outcome:?}");
    assert_eq!(sandbox.read("scenario.yaml"), "mine");
}

#[test]
fn each_export_is_recognised_by_its_content() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "apiVersion: v1\nkind: Namespace\nmetadata: {name: tools}\n");
    sandbox.write("b.csv", "name;cpu;memory\nn1;4;8Gi\n");
    sandbox.write("c: #1.csv", "namespace,requests.cpu\nweb,2\n");
    sandbox.write("d.csv", "time,cpu,duration\n0,1,60\n90,1,60\n");
    sandbox.write("out/.keep", "");
    let outcome = sandbox.quotasim(&["init", "--from", "a", "b.csv", "c: #1.csv", "d.csv", "--out", "out/s.yaml"]);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    let plan = written(&sandbox, "out/s.yaml");
    assert_eq!(plan.teams.iter().map(|team| team.name.as_str()).collect::<Vec<_>>(), ["default", "tools", "web"]);
    assert_eq!((plan.pools[0].count, plan.clock.duration), (1, Time::SECOND * 90));
}

#[test]
fn the_comments_work_when_they_are_taken_in() {
    let sandbox = Sandbox::new();
    sandbox.write("quotas.csv", "namespace,requests.cpu\nweb: a.b,2\n");
    sandbox.quotasim(&["init", "--from", "quotas.csv"]);
    let is_prose = |line: &str| line.starts_with(|first: char| first.is_uppercase());
    let text = sandbox.read("scenario.yaml");
    let lines: Vec<_> = text.lines().map(|line| line.trim_prefix("# ")).filter(|it| !is_prose(it)).collect();
    let scenario = sandbox.load(&lines.join("\n")).unwrap();
    let plan = scenario.plan(&scenario.variants()[0].1).unwrap();
    assert_eq!((plan.pools.len(), plan.objects.len(), plan.workloads.len()), (1, 1, 1));
}

#[test]
fn a_file_that_cannot_be_read_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", "created,app,cpu_request\n0,web,1\n");
    let outcome = sandbox.quotasim(&["init", "--from", "trace.csv"]);
    assert!(outcome.status == 2 && outcome.stderr.contains("trace.csv:1"), "{outcome:?}");
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn a_fit_recovers_the_workload_that_made_the_trace() {
    let source = plan(
        "{duration: 6d, teams: {t: }, workloads: {w: {team: t, arrivals: {rate: 30/h, batch: 2, daily: [1, 3], start: 0},
          shapes: [{weight: 3, pod: {}, duration: {lognormal: {mean: 10m, sigma: 0.8}}}, {pod: {}, duration: 1h}]}}}",
    );
    let mut trace = String::from("time,namespace,cpu,memory,duration\n,web,16,1Gi,\n");
    for arrival in source.workloads[0].arrivals(1, &source.clock) {
        let (Life::Runs(life), cpu) = (arrival.life, ["500m", "2"][arrival.blueprint as usize]) else { panic!() };
        writeln!(trace, "{},web,{cpu},1Gi,{}", arrival.time.seconds(), life.seconds()).unwrap();
    }
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", trace);
    let outcome = sandbox.quotasim(&["init", "--from", "trace.csv", "--fit"]);
    assert!(outcome.stdout.contains("as recorded / as fitted"), "{outcome:?}");

    let scenario = Scenario::load(&sandbox.path("scenario.yaml"), &[]).unwrap();
    let value = |path: &str| scenario.value(&format!("workloads.trace-web{path}")).unwrap_or_else(|| panic!("{path}"));
    let number = |path| value(path).to::<f64>().unwrap();
    let estimates = [
        (value(".arrivals.rate").to::<quotasim::time::Rate>().unwrap().per_second * 3600.0, 30.0),
        (number(".arrivals.batch"), 2.0),
        (value(".arrivals.daily").to::<Vec<f64>>().unwrap()[12..].iter().sum(), 18.0),
        (number(".shapes.0.weight") / number(".shapes.1.weight"), 3.0),
        (number(".shapes.0.duration.lognormal.sigma"), 0.8),
        (value(".shapes.0.duration.lognormal.mean").to::<Time>().unwrap().seconds(), 600.0),
        (value(".shapes.1.duration").to::<Time>().unwrap().seconds(), 3600.0),
        (number(".shapes.1.pod.cpu"), 2.0),
        (number("-standing-1.pod.cpu"), 16.0),
    ];
    assert!(estimates.iter().all(|(got, truth)| (got / truth - 1.0).abs() < 0.08), "{estimates:?}");
}

#[test]
fn a_scenario_of_nodes_alone_is_built_on_from_a_new_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("cluster.yaml", "nodes:\n  own: {count: 3, cpu: 2, memory: 1Gi}\n");
    sandbox.write("trace.csv", "time,namespace,cpu\n0,web,1\n60,web,1\n");
    sandbox.ends(0, "init --from cluster.yaml trace.csv --out plans/next.yaml");
    assert_eq!(written(&sandbox, "plans/next.yaml").pools[0].count, 3);
    sandbox.ends(0, "init --out other/example.yaml");
}
