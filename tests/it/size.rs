//! `quotasim size`.

use crate::support::{FIXED, Sandbox, number};

fn values(sandbox: &Sandbox) -> Vec<String> {
    sandbox.rows("out/sizing.csv").iter().map(|row| row["value"].clone()).collect()
}

fn evaluations(sandbox: &Sandbox) -> u64 {
    serde_json::from_str::<serde_json::Value>(&sandbox.read("out/run.json")).unwrap()["sizing"]["evaluations"]
        .as_u64()
        .unwrap()
}

/// Teams whose Pods of 1 core and 3Gi arrive all at once, so that each needs room for exactly its number.
fn batches(sizes: &[usize], rest: &str) -> Sandbox {
    let mut teams = String::from("duration: 1h\nteams:\n");
    let mut workloads = String::from("workloads:\n");
    for (team, size) in sizes.iter().enumerate() {
        teams += &format!("  t{team:02}: {{quota: {{requests.cpu: 999, requests.memory: 9Ti}}}}\n");
        let pods = "pod: {cpu: 1, memory: 3Gi}, duration: 1d";
        workloads += &format!("  w{team}: {{team: t{team:02}, arrivals: {{at: 1m, batch: {size}}}, {pods}}}\n");
    }
    Sandbox::with(&format!("{teams}{workloads}{rest}"))
}

/// Erlang B at 100 erlangs is 1.16% for 116 servers, 0.98% for 117 and 0.82% for 118.
#[test]
fn a_quota_for_100_erlangs_is_that_of_erlang_b() {
    let sandbox = Sandbox::with(
        "{duration: 100h, warmup: 2h, seeds: 8, teams: {web: {quota: {requests.cpu: 50}}},
          workloads: {calls: {team: web, arrivals: {rate: 100/h}, pod: {cpu: 1}, duration: {exponential: 1h}}},
          expect: [{team: web, metric: denial_rate, max: 1%}]}",
    );
    sandbox.ends(0, "size scenario.yaml --vary teams.web.quota.requests.cpu=1..1000 --out out");
    assert!(sandbox.read("out/sizing.csv").starts_with("path,value,current,"));
    let value = number(&sandbox.row("out/sizing.csv", "path=teams.web.quota.requests.cpu current=50"), "value");
    assert!((117.0..=118.0).contains(&value) && evaluations(&sandbox) <= 25, "{value}");
    for seeds in ["--seed 1", "--seed 9"] {
        sandbox.ends(0, &format!("check scenario.yaml --set teams.web.quota.requests.cpu={value} {seeds}"));
    }
}

#[test]
fn one_search_serves_fifty_teams() {
    let sizes: Vec<_> = (0..50).map(|team| 1 + team * 7 % 23).collect();
    let sandbox = batches(&sizes, "expect: [{team: '*', metric: denial_rate, max: 0}]");
    sandbox.ends(0, "size scenario.yaml --vary teams.*.quota.requests.cpu=0..200 --out out");
    assert_eq!(values(&sandbox), sizes.iter().map(usize::to_string).collect::<Vec<_>>());
    assert!(evaluations(&sandbox) <= 12);
}

/// With no denial allowed, a team needs its peak, which a run without quotas shows for each seed.
#[test]
fn an_answer_that_fails_on_fresh_seeds_is_raised() {
    let sandbox = batches(&[1; 8], "expect: [{team: '*', metric: denial_rate, max: 0}]");
    let random = sandbox.read("scenario.yaml").replace("at: 1m", "rate: 20/h, start: 0");
    sandbox.write("scenario.yaml", random);
    sandbox.ends(0, "run scenario.yaml --seeds 2 --out free");
    sandbox.ends(0, "size scenario.yaml --seeds 1 --vary teams.*.quota.requests.cpu=1..99 --out out");
    let rows = sandbox.rows("out/sizing.csv");
    assert!(rows.iter().any(|row| row["raised"] == "yes") && rows.iter().any(|row| row["raised"] == "no"));
    for (team, row) in rows.iter().enumerate() {
        let cells = |seed| format!("team=t{team:02} metric=requested_peak resource=cpu seed={seed}");
        let [own, fresh] = [1, 2].map(|seed| number(&sandbox.row("free/seeds.csv", &cells(seed)), "value"));
        let (least, overshoot) = (own.max(fresh), (fresh - own).max(0.0));
        assert!((least..=least + overshoot).contains(&number(row, "value")), "{row:?}: {own} and {fresh}");
        assert_eq!(row["raised"] == "yes", fresh > own);
    }
}

#[test]
fn several_keys_are_sized_and_written_as_quotas() {
    let sandbox = batches(&[3, 5], "expect: [{team: '*', metric: unserved_rate, max: 0}]");
    let ranges = "teams.*.quota.requests.cpu=100m..8 teams.*.quota.requests.memory=1Gi..64Gi";
    sandbox.ends(0, &format!("size scenario.yaml --out out --vary {ranges}"));
    assert_eq!(values(&sandbox), ["3", "5", "9Gi", "15Gi"]);
    let written = quotasim::manifest::Manifest::read_all(&sandbox.path("out/quotas.yaml")).unwrap();
    let last = written[1].object.to_value();
    assert_eq!((written.len(), &last["metadata"]["namespace"]), (2, &"t01".into()));
    assert_eq!(last["spec"]["hard"], serde_json::json!({"requests.cpu": "5", "requests.memory": "15Gi"}));
}

#[test]
fn the_quota_is_written_however_its_key_is_spelt_and_no_other_is() {
    let sandbox = batches(&[3], "expect: [{team: '*', metric: denial_rate, max: 0}]");
    let sized = |flags: &str| {
        sandbox.ends(0, &format!("size scenario.yaml --out out {flags}"));
        let written = quotasim::manifest::Manifest::read_all(&sandbox.path("out/quotas.yaml")).unwrap();
        written.iter().map(|it| it.object.metadata.name.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(sized("--vary teams.t00.quota.cpu=1..9"), ["quota"]);
    sandbox.write("scenario.yaml", sandbox.read("scenario.yaml").replace("9Ti}", "9Ti}, quotas: {v1.2: {cpu: 50}}"));
    assert_eq!(sized("--vary teams.t00.quotas.v1.2.cpu=1..9"), ["v1.2"]);
    assert_eq!(values(&sandbox), ["3"]);
}

#[test]
fn a_bound_on_the_whole_cluster_does_not_starve_a_small_team() {
    let sandbox = batches(&[200, 1], "expect: [{metric: denial_rate, max: 1%}]");
    sandbox.ends(0, "size scenario.yaml --vary teams.*.quota.requests.cpu=0..300 --out out");
    assert_eq!(values(&sandbox), ["198", "1"]);
}

#[test]
fn the_mix_of_nodes_is_the_cheapest_of_all() {
    for (pods, large_price) in [(37, 3.0), (37, 4.5), (45, 3.5), (16, 3.9)] {
        let nodes = format!(
            "nodes: {{small: {{count: 1, cpu: 4, memory: 1Ti, price: 1}}, \
                      large: {{count: 1, cpu: 16, memory: 1Ti, price: {large_price}}}}}"
        );
        let sandbox = batches(&[pods], &format!("{nodes}\nexpect: [{{metric: wait_mean, max: 1s}}]"));
        sandbox.ends(0, "size scenario.yaml --vary nodes.*.count=0..20 --out out");
        let mixes = (0..=20_u32).flat_map(|small| (0..=20_u32).map(move |large| (small, large)));
        let enough = mixes.filter(|(small, large)| small * 4 + large * 16 >= pods as u32);
        let least = enough.map(|(small, large)| f64::from(small) + f64::from(large) * large_price).reduce(f64::min);
        let cost = number(&sandbox.row("out/summary.csv", "team=(all) metric=cost resource="), "mean");
        assert_eq!(Some(cost), least, "{pods} Pods: {:?}", values(&sandbox));
    }
}

#[test]
fn storage_is_sized_so_that_no_claim_waits() {
    let sandbox = Sandbox::with(
        "{duration: 1h, storage: {gold: {capacity: 1Ti}}, teams: {db: {}}, expect: [{metric: pvc_wait_mean, max: 0}],
          workloads: {data: {team: db, arrivals: {at: 1m, batch: 7}, pvc: {storage: 30Gi, class: gold}, duration: 1d}}}",
    );
    sandbox.ends(0, "size scenario.yaml --vary storage.gold.capacity=10Gi..1Ti --out out");
    assert_eq!(values(&sandbox), ["210Gi"]);
}

#[test]
fn with_nothing_in_range_it_names_the_expectation_in_the_way() {
    for (range, other, blocker) in [
        ("1..9", "", "web denial_rate"),
        ("1..20", ", {metric: requested_peak, resource: cpu, max: 5}", "requested_peak"),
    ] {
        let sandbox = Sandbox::with(&format!("{FIXED}expect: [{{team: web, metric: denial_rate, max: 0}}{other}]"));
        let shown =
            sandbox.ends(1, &format!("size scenario.yaml --vary teams.web.quota.requests.cpu={range} --out out"));
        assert!(shown.stdout.lines().any(|line| line.starts_with("FAILED") && line.contains(blocker)), "{shown:?}");
        assert!(!sandbox.path("out/sizing.csv").exists() && !sandbox.path("out/quotas.yaml").exists());
    }
}

#[test]
fn quotas_are_not_raised_for_a_wait_that_only_nodes_can_cure() {
    let nodes = "nodes: {only: {count: 1, cpu: 4, memory: 1Ti}}";
    let expect = "expect: [{team: '*', metric: denial_rate, max: 50%}, {metric: pending_peak, max: 0}]";
    let sandbox = batches(&[6, 6], &format!("{nodes}\n{expect}"));
    let quotas = "size scenario.yaml --out out --vary teams.*.quota.requests.cpu=0..50";
    assert!(sandbox.ends(1, quotas).stdout.contains("FAILED  (all) pending_peak"));
    assert_eq!(sandbox.row("out/summary.csv", "team=(all) metric=pending_peak")["mean"], "2");
    sandbox.ends(0, &format!("{quotas} --vary nodes.only.count=0..9"));
    assert_eq!(values(&sandbox), ["3", "3", "2"]);
}

#[test]
fn a_search_that_starving_would_satisfy_is_refused() {
    let quota = "teams.web.quota.requests.cpu=1..9";
    for (expectation, range, cause) in [
        ("metric: wait_p95, max: 1m", quota, "denials or `unserved_rate` of `web`"),
        ("team: idle, metric: denial_rate, max: 1%", quota, "starving"),
        ("metric: denial_rate, min: 1%, max: 100%", quota, "starving"),
        ("metric: pvcs_denied, max: 0", quota, "starving"),
        ("metric: denial_rate, max: 1%", "teams.web.quota.services=0..9", "objects_denied"),
        ("metric: denial_rate, max: 1%", "nodes.general.count=0..9", "waiting or headroom"),
        ("team: web, metric: headroom_min, resource: cpu, min: 0", "nodes.general.count=0..9", "starving"),
        ("metric: denial_rate, max: 1%", "teams.web.quota.requests.cpu=9..1", "lower bound first"),
        ("metric: denial_rate, max: 1%", "teams.web.quota.requests.memory=1..64", "needs its unit"),
        ("metric: denial_rate, max: 1%", "teams.wbe.quota.requests.cpu=1..9", "did you mean `web`"),
        ("metric: denial_rate, max: 1%", "duration=1..9", "cannot be sized"),
    ] {
        let sandbox = Sandbox::with(&format!("{FIXED}expect: [{{{expectation}}}]"));
        sandbox.refuses(&format!("size scenario.yaml --vary {range}"), cause);
    }
}
