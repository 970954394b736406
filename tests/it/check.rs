//! `quotasim check`, and the expectations that it holds results to.

use crate::support::{BUSY, FIXED, Sandbox};

fn expecting(expectation: &str) -> Sandbox {
    Sandbox::with(&format!("{FIXED}expect: [{{{expectation}}}]"))
}

#[test]
fn bounds_are_read_in_the_units_that_people_write() {
    for (status, expectation, shown) in [
        (0, "team: web, metric: denial_rate, max: 60%", "at most 60%"),
        (1, "team: web, metric: denial_rate, max: 0.599999", "60% (+0.0001 points)"),
        (1, "team: '*', metric: denial_rate, max: 1%", "1 of 1 expectation failed"),
        (0, "metric: requested_peak, resource: memory, min: 4096Mi, max: 4Gi", "4 GiB"),
        (1, "metric: headroom_min, resource: cpu, stat: p5, min: 4001m", "4 cores"),
        (0, "team: web, metric: quota_runs_out, min: 4h", "4 h"),
        (1, "metric: quota_runs_out, min: 4h1s", "FAILED"),
        (0, "metric: pool_runs_out, resource: general, min: 10h", "10 h"),
        (0, "metric: pods_preempted, max: 0", "0 of 1 expectation failed"),
        (0, "metric: pod_hours_waiting, resource: taints, max: 0", "0 h"),
        (0, "metric: replica_hours_short, resource: quota, max: 0", "0 h"),
        (1, "team: idle, metric: denial_rate, max: 1%", "no observations"),
        (1, "team: idle, metric: wait_p95, max: 5m", "no observations"),
        (1, "metric: wait_mean, stat: ci_high, max: 5m", "no observations"),
    ] {
        let stdout = expecting(expectation).ends(status, "check scenario.yaml").stdout;
        assert!(stdout.contains(shown), "{expectation}\n{stdout}");
    }
}

#[test]
fn a_check_that_cannot_fail_is_an_error() {
    Sandbox::with(FIXED).refuses("check scenario.yaml", "nothing to check");
    for (expectation, cause) in [
        ("metric: denial_rat, max: 1%", "did you mean `denial_rate`"),
        ("team: wbe, metric: denial_rate, max: 1%", "scenario.yaml:13"),
        ("variant: other, metric: denial_rate, max: 1%", "unknown variant"),
        ("metric: denial_rate", "no bound"),
        ("metric: denial_rate, max: 5", "5%"),
        ("metric: denial_rate, max: 1", "5%"),
        ("metric: utilisation, resource: cpu, max: 80", "5%"),
        ("metric: headroom_min, min: 1", "needs a resource"),
        ("metric: headroom_min, resource: cpus, min: 1", "did you mean `cpu`"),
        ("metric: headroom_min, resource: memory, min: 20", "needs its unit"),
        ("metric: pods_denied, resource: cpu, max: 0", "unknown resource"),
        ("metric: pool_runs_out, resource: genral, min: 1h", "did you mean `general`"),
        ("team: web, metric: pool_runs_out, min: 1h", "matches nothing"),
        ("metric: pool_runs_out, min: 1y", "lengthen `duration`"),
    ] {
        expecting(expectation).refuses("check scenario.yaml", cause);
    }
}

#[test]
fn every_variant_is_checked_and_reported_with_its_risk() {
    let sandbox = Sandbox::with(&format!("{BUSY}expect: [{{metric: pending_peak, max: 0}}]").replace("roomy", "a|<b>"));
    sandbox.ends(1, "check scenario.yaml --junit reports/junit.xml --markdown summary.md");
    let (junit, markdown) = (sandbox.read("reports/junit.xml"), sandbox.read("summary.md"));
    assert!(junit.contains(r#"tests="2""#) && junit.contains(r#"failures="1""#) && junit.contains("a|&lt;b&gt;"));
    // 1 - 0.05^(1/6)
    let held = r"| ok | a\|\<b\> | (all) pending_peak | at most 0 | 0 | 0 of 6 (risk up to 39.3%) |";
    assert!(markdown.contains("| FAILED | baseline |") && markdown.contains(held), "{markdown}");
}

#[test]
fn a_baseline_fails_when_a_row_moves_beyond_its_tolerance_or_goes() {
    let sandbox = Sandbox::with(FIXED);
    let check = "check scenario.yaml --baseline accepted.csv";
    sandbox.refuses(check, "accepted.csv");
    sandbox.ends(0, &format!("{check} --update-baseline"));
    let accepted = sandbox.read("accepted.csv");
    assert_eq!(accepted, sandbox.read("results/fixed/summary.csv"));
    for (status, flags, shown) in [
        (0, "", "0 of"),
        (0, "--set nodes.general.price=2.01", "0 of"),
        (1, "--set nodes.general.price=2.1", "21 (+1)"),
        (0, "--set nodes.general.price=2.1 --tolerance 6%", "0 of"),
        (0, "--set nodes.general.price=2.1 --set tolerance.cost=1 --set tolerance.cost_idle=5%", "0 of"),
        (1, "--set teams.idle=null --tolerance 1000%", "gone"),
    ] {
        let stdout = sandbox.ends(status, &format!("{check} {flags}")).stdout;
        assert!(stdout.contains(shown), "{flags}\n{stdout}");
    }
    assert_eq!(sandbox.read("accepted.csv"), accepted);
}

#[test]
fn a_check_never_replaces_its_baseline() {
    let sandbox = Sandbox::with(FIXED);
    sandbox.ends(0, "run scenario.yaml");
    let earlier = sandbox.files("");
    let check = "check scenario.yaml --set nodes.general.count=2 --baseline results/../results/fixed/summary.csv";
    sandbox.refuses(check, "would replace it");
    sandbox.refuses(&format!("{check} --out other --junit results/fixed/summary.csv"), "both --junit and --baseline");
    sandbox.refuses(&format!("{check} --out other --markdown scenario.yaml"), "an input of the scenario");
    assert_eq!(sandbox.files(""), earlier);
    sandbox.write("empty.csv", "variant,team,resource,metric,mean\n");
    sandbox.refuses("check scenario.yaml --baseline empty.csv", "no rows");
}

/// One Pod of a core comes each hour from time zero and stays, so three cores refuse the one at three hours.
#[test]
fn a_quota_that_is_shared_or_comes_later_is_a_quota() {
    let free = FIXED.replace("{quota: {requests.cpu: 4}}", "{}");
    for (keys, resource) in [
        ("shared_quotas: {all: {teams: web, cpu: 3}}", "all/cpu"),
        ("timeline: [{at: 1m, quota: {team: web, cpu: 3}}]", "quota/cpu"),
        ("policies: {p: {elastic: {teams: web, floor: {cpu: 3}, ceiling: {cpu: 3}}}}", "policy/cpu"),
    ] {
        let expect = format!("{{team: web, metric: quota_runs_out, resource: {resource}, min: 3h, max: 3h}}");
        let shown = Sandbox::with(&format!("{free}{keys}\nexpect: {expect}")).ends(0, "check scenario.yaml").stdout;
        assert!(!shown.contains("no quota"), "{shown}");
    }
}

#[test]
fn the_row_that_moved_furthest_is_shown_first() {
    let sandbox = Sandbox::with(FIXED);
    let rows = "baseline,web,,pods_submitted,9\nbaseline,web,,pods_scheduled,2\nbaseline,web,,pods_denied,0\n";
    sandbox.write("accepted.csv", format!("variant,team,resource,metric,mean\n{rows}"));
    let shown = sandbox.ends(1, "check scenario.yaml --baseline accepted.csv").stdout;
    let order: Vec<_> = shown.split_whitespace().filter(|word| word.starts_with("pods_")).collect();
    assert_eq!(order, ["pods_denied", "pods_scheduled", "pods_submitted"]);
}
