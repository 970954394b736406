//! A faulty scenario is refused at its line, with the cause and a remedy.

use quotasim::Place;
use quotasim::input::Node;
use quotasim::scenario::Override;

use crate::support::Sandbox;

/// Asserts that the last line of `scenario` is refused with `message`.
#[track_caller]
fn assert_refused(scenario: &str, message: &str) {
    let error = Sandbox::new().load(scenario).err().unwrap_or_else(|| panic!("accepted: {scenario}")).to_string();
    let place = format!("scenario.yaml:{}: ", scenario.lines().count());
    assert!(error.contains(&place) && error.contains(message) && error.contains("help: "), "{scenario}\n{error}");
}

#[test]
fn faults_in_the_cluster() {
    for (line, message) in [
        ("durration: 1d", "did you mean `duration`?"),
        ("duration: 2d", "duplicate"),
        ("warmup: 1d", "leaves nothing"),
        ("resolution: 1s", "more than 10000 intervals"),
        ("seeds: 0", "from 1 to 1000000"),
        ("start: 04/01/2027", "is not a date"),
        ("extends: scenario.yaml", "extends itself"),
        ("manifests: [cluster/*.yaml]", "there is no file"),
        ("manifests: {apiVersion: v1, kind: Resourcequota}", "did you mean `ResourceQuota`?"),
        ("nodes: [a, b]", "expected keys and values, found a list"),
        ("nodes: {a: {cpu: 4}}", "`count` is missing"),
        ("nodes: {a: {count: 1.5}}", "not a whole number"),
        ("nodes: {a: {count: 1000000}}", "more than 100000 nodes"),
        ("nodes: {a: {count: 1, cpu: -1}}", "is negative"),
        ("nodes: {a: {count: 1, memory: 8GB}}", "is not a quantity"),
        ("nodes: {a: {count: 1, memory: 512}}", "would be bytes"),
        ("nodes: {a: {count: 1, memory: 512m}}", "thousandths of a byte"),
        ("nodes: {a: {count: 1, gpu: 4}}", "nvidia.com/gpu"),
        ("nodes: {a: {count: 1, cpu: 1, reserved: {cpu: 2}}}", "more than the node's"),
        ("nodes: {a: {count: 1, taints: [gpu]}}", "is not a taint"),
        ("storage: {gold: {capacity: 100}}", "would be bytes"),
        ("scheduler: {scoring: MostAlocated}", "did you mean `MostAllocated`?"),
        ("teams: {a: {quota: {request.cpu: 1}}}", "did you mean `requests.cpu`?"),
        ("teams: {a: {quota: {requests.memory: 20}}}", "would be bytes"),
        ("teams: {a: {qouta: {pods: 1}}}", "did you mean `quota`?"),
        ("teams: {(all): }", "cannot be called"),
        ("variants: {baseline: {duration: 2d}}", "choose another name"),
        ("variants: {more: {nodes.a.count: 2}}", "variant `more`: unknown pool `a`"),
    ] {
        assert_refused(&format!("duration: 1d\n{line}"), message);
    }
}

#[test]
fn faults_in_a_workload() {
    let usual = [("team", "web"), ("arrivals", "{rate: 1/h}"), ("pod", "{cpu: 1}"), ("duration", "1h")];
    for (line, message) in [
        ("team: wbe", "did you mean `web`?"),
        ("arivals: {}", "did you mean `arrivals`?"),
        ("arrivals: {rate: 30}", "is not a rate"),
        ("arrivals: {rate: 1/h, every: 1h}", "one way to say when"),
        ("arrivals: {every: 0}", "out of range"),
        ("arrivals: {every: 1h, growth: 5%/d}", "only a `rate` can vary"),
        ("arrivals: {rate: 1/h, growth: 5%}", "not a rate of growth"),
        ("arrivals: {rate: 1/h, daily: [1, 2, 3, 4, 5]}", "equal parts"),
        ("arrivals: {rate: 1/h, daily: []}", "equal parts"),
        ("arrivals: {rate: 1/h, weekly: [0, 0, 0, 0, 0, 0, 0]}", "any weight"),
        ("arrivals: {rate: 1/h, bursts: relase}", "unknown burst"),
        ("arrivals: {rate: 1/h, start: 2h, end: 1h}", "not after the start"),
        ("arrivals: {at: 2027-01-04}", "needs the scenario's `start`"),
        ("duration: {pareto: {min: 1m, alpha: 1}}", "has no mean"),
        ("duration: {lognormal: {median: 1h, p95: 1m}}", "no lognormal"),
        ("duration: {uniform: [2h, 1h]}", "above the high one"),
        ("duration: {exponental: 1h}", "did you mean `exponential`?"),
        ("pod: {cpu: 2, limits: {cpu: 1}}", "below the request"),
        ("pod: {nvidia.com/gpu: {uniform: [1, 2]}}", "only cpu and memory"),
        ("pod: {priority: high}", "unknown priority class"),
        ("pvc: {storage: 1Gi, class: glod}", "did you mean `gold`?"),
        ("template: {apiVersion: v1, kind: Secret}", "one object too many"),
        ("on_denied: {retry: 0s}", "out of range"),
        ("shapes: []", "any weight"),
    ] {
        let others = usual.iter().filter(|(key, _)| !line.starts_with(key));
        let others: String = others.map(|(key, value)| format!("    {key}: {value}\n")).collect();
        let head = "duration: 1d\nteams: {web: }\nstorage: {gold: }\nworkloads:\n  w:\n";
        assert_refused(&format!("{head}{others}    {line}"), message);
    }
}

#[test]
fn demand_past_the_limits_is_refused_before_it_is_drawn() {
    for (keys, message) in [
        ("arrivals: {rate: 1e9/s}, duration: 1s", "requests in each seed"),
        ("arrivals: {rate: 1/h, growth: 1000%/m}, duration: 1s", "requests in each seed"),
        ("arrivals: {rate: 100/s}, duration: 1w", "objects at once"),
        ("arrivals: {rate: 100/s, end: 1s}, duration: 1w", "objects at once"),
        ("arrivals: {rate: 1/s, batch: 1000}", "objects at once"),
    ] {
        assert_refused(
            &format!("duration: 1d\nteams: {{t: }}\nworkloads: {{w: {{team: t, pod: {{}}, {keys}}}}}"),
            message,
        );
    }
}

#[test]
fn validate_also_checks_objects_and_expectations_and_writes_nothing() {
    for (line, cause) in [
        ("teams: {a: {quota: {scopes: [BestEffort], requests.cpu: 1}}}", "scenario.yaml:2: "),
        ("expect: [{metric: denial_rat, max: 1%}]", "did you mean `denial_rate`?"),
        ("tolerance: {denial_rat: 1%}", "did you mean `denial_rate`?"),
    ] {
        let sandbox = Sandbox::with(&format!("duration: 1d\n{line}"));
        sandbox.refuses("validate scenario.yaml", cause);
        assert_eq!(sandbox.files("").len(), 1);
    }
}

#[test]
fn an_empty_export_is_refused() {
    let sandbox = Sandbox::with("{duration: 1d, manifests: snapshot.yaml}");
    sandbox.write("snapshot.yaml", "");
    sandbox.refuses("validate scenario.yaml", "snapshot.yaml: there are no objects in it");
}

#[test]
fn faults_in_tables() {
    for (section, table, cause) in [
        ("nodes: {a: {file: t.csv}}", "name,cpu,memory\na,,1Gi\n", "t.csv:2: column `cpu`: the cell is empty"),
        ("nodes: {a: {file: t.csv}}", "name,cpu\na,1\na,2\n", "t.csv:3: node `a` is listed twice"),
        ("nodes: {a: {file: t.csv}}", "name,cpu\n", "the table has no nodes"),
        ("quotas: {file: t.csv}", "namespace,pods\na,1\na,2\n", "t.csv:3: team `a` is listed twice"),
        ("quotas: {file: t.csv}", "namespace,requests.memory\na,20\n", "would be bytes"),
    ] {
        let sandbox = Sandbox::with(&format!("duration: 1d\n{section}"));
        sandbox.write("t.csv", table);
        sandbox.refuses("validate scenario.yaml", cause);
    }
}

#[test]
fn runaway_yaml_is_refused() {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    for text in [format!("a0: &a0 x\n{laughs}"), format!("nodes: {}", "[".repeat(100_000))] {
        assert!(Sandbox::new().load(&text).unwrap_err().to_string().contains("invalid YAML"));
    }
}

/// The PATH of each value under `node`.
fn paths(node: &Node, path: &str, found: &mut Vec<String>) {
    found.push(path.to_owned());
    node.children().for_each(|child| paths(child, &format!("{path}.{}", child.key()), found));
}

#[test]
fn no_value_anywhere_causes_a_panic() {
    let values = [
        "0",
        "-1",
        "1e300",
        "1e-300",
        ".nan",
        "''",
        "null",
        "[]",
        "{}",
        "[[0]]",
        "{a: {b: 0}}",
        "1us",
        "8999y",
        "7Ei",
        "1e24",
        "4294967295",
        "0/h",
        "1e-300/y",
        "1e300/us",
        "-99.999%/us",
        "1%/8999y",
        "1000x",
        "9999-12-30",
    ];
    let sandbox = Sandbox::new();
    let scenario = sandbox.load(
        "start: 2027-01-04
duration: 2h
warmup: 0
nodes: {a: {count: 1, cpu: 2, reserved: {cpu: 1}, taints: a:NoSchedule, zones: [a]}}
teams: {t: {quota: {cpu: 1}, limit_range: {max_ratio: {cpu: 2}}, inject: {cpu: 1}}}
bursts: {b: {every: 1h, at: 0, duration: 1m, factor: 2}}
workloads:
  a:
    team: t
    arrivals: {rate: 9/h, batch: 2, end: 1h, growth: 1%/d, daily: {peak: 9h, ratio: 2}, weekly: {mon: 1}, bursts: b}
    pod: {cpu: {pareto: {min: 1, alpha: 2}, max: 9}, memory: {uniform: {min: 0, max: 1Gi}}, limits: {memory: 2x}}
    duration: {lognormal: {median: 1m, sigma: 1}, min: 0}
    on_denied: {retry: {delay: 1, factor: 2}}
  b: {team: t, arrivals: {every: 1h, at: 0}, pvc: {storage: {exponential: 1Gi}}, duration: {choice: {1h: 1}}}
  c:
    team: t
    arrivals: {rate: 1/h, bursts: {rate: 1/h, duration: 1m, factor: 0}}
    pod: {memory: 1Gi, limits: {memory: 2x}, deadline: 1}
    duration: 1h",
    );
    let (scenario, mut found, mut accepted) = (scenario.unwrap(), Vec::new(), 0);
    for section in ["start", "duration", "warmup", "nodes", "teams", "bursts", "workloads"] {
        paths(scenario.section(section).unwrap(), section, &mut found);
    }
    for setting in found.iter().flat_map(|path| values.map(|value| format!("{path}={value}"))) {
        let change = Override::parse(&setting, Place::named("--set"));
        let Ok(plan) = change.and_then(|change| scenario.plan(&[change])) else { continue };
        for workload in &plan.workloads {
            assert!(workload.arrivals(1, &plan.clock).take(100).is_sorted_by_key(|it| it.time), "{setting}");
        }
        accepted += 1;
    }
    assert!(accepted > 200, "{accepted}");
}
