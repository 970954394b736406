//! Variants and sweeps, compared on the same seeds.

use crate::support::{BUSY, FIXED, Sandbox, number, project};

#[test]
fn a_variant_equal_to_the_baseline_differs_by_exactly_zero() {
    let sandbox = Sandbox::with(&BUSY.replace("general.count: 4", "general.count: 2"));
    assert!(sandbox.ends(0, "run scenario.yaml --out out").stdout.contains("no change"));
    let rows = sandbox.rows("out/comparison.csv");
    assert_eq!(rows.len() * 2, sandbox.rows("out/summary.csv").len());
    for row in rows.iter().filter(|row| row["seeds"] != "1") {
        assert_eq!(["change", "ci_low", "ci_high", "within_noise"].map(|cell| &row[cell]), ["0", "0", "0", "yes"]);
    }
}

#[test]
fn the_paired_interval_is_three_times_narrower_than_an_unpaired_one() {
    let sandbox = Sandbox::with(&std::fs::read_to_string(project("scenarios/new-team.yaml")).unwrap());
    sandbox.ends(0, "run scenario.yaml --seeds 10 --out out");
    let width = |file: &str, variant: &str| {
        let row = sandbox.row(file, &format!("variant={variant} team=data metric=denial_rate"));
        number(&row, "ci_high") - number(&row, "ci_low")
    };
    let unpaired = width("out/summary.csv", "baseline").hypot(width("out/summary.csv", "with-ml-and-a-node"));
    let paired = width("out/comparison.csv", "with-ml-and-a-node");
    assert!(paired > 0.0 && paired * 3.0 <= unpaired, "{paired} against {unpaired}");
    let harm = sandbox.row("out/comparison.csv", "variant=with-ml team=web metric=wait_mean within_noise=no");
    assert!(number(&harm, "ci_low") > 0.0);
}

#[test]
fn sweeps_make_a_grid() {
    let sandbox = Sandbox::with(FIXED);
    sandbox.ends(0, "run scenario.yaml --out out --sweep teams.web.quota.requests.cpu=2,7 --sweep duration=8h,10h");
    let rows = sandbox.rows("out/comparison.csv");
    let denied = rows.iter().filter(|row| row["team"] == "web" && row["metric"] == "pods_denied");
    let denied: Vec<_> = denied
        .map(|row| (&row["variant"]["teams.web.quota.requests.".len()..], number(row, "change"), &*row["ci_low"]))
        .collect();
    let expected = [("cpu=2 duration=8h", 0.0), ("cpu=2 duration=10h", 2.0), ("cpu=7 duration=8h", -5.0)];
    let expected = expected.into_iter().chain([("cpu=7 duration=10h", -3.0)]).map(|(name, change)| (name, change, ""));
    assert_eq!(denied, expected.collect::<Vec<_>>());
    assert!(sandbox.path("out/charts/sweep.svg").exists());
}

#[test]
fn a_random_variant_of_fixed_demand_gets_the_seeds_for_an_interval() {
    let seeds = |variants: &str| Sandbox::new().load(&format!("{FIXED}variants: {variants}")).unwrap().seeds();
    assert_eq!(seeds("{more: {nodes.general.count: 2}}"), 1);
    assert_eq!(seeds("{random: {workloads.api.arrivals.rate: 1/h}}"), 20);
}
