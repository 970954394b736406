//! What `run` writes and prints.

use crate::support::{BUSY, FIXED, Sandbox, number, project};

#[test]
fn a_fixed_scenario_gives_the_figures_worked_out_by_hand() {
    let sandbox = Sandbox::with(FIXED);
    let shown = sandbox.ends(0, "run scenario.yaml").stdout;
    let summary = sandbox.read("results/fixed/summary.csv");
    assert!(summary.starts_with("variant,team,resource,metric,unit,mean,ci_low,ci_high,p5,p50,p95,seeds\n"));
    for row in [
        "baseline,web,,denial_rate,fraction,0.6,,,0.6,0.6,0.6,1\n",
        "baseline,idle,,denial_rate,fraction,0,,,0,0,0,1\n",
        "baseline,(all),cpu,requested_mean,cores,3.4,,,3.4,3.4,3.4,1\n",
        "baseline,(all),,cost,money,20,,,20,20,20,1\n",
    ] {
        assert!(summary.contains(row), "{row} is not in\n{summary}");
    }
    let file = |name: &str, cells| sandbox.row(&format!("results/fixed/{name}.csv"), cells);
    let first_half = file("timeseries", "team=web time=0");
    assert_eq!(["requested_mean_cpu", "limit_cpu", "denied"].map(|it| number(&first_half, it)), [2.8, 4.0, 1.0]);
    assert_eq!(file("timeseries", "team=idle time=18000")["date"], "2027-01-04T05:00:00");
    let denial = file("denials", "team=web workload=api key=requests.cpu denied=6 short_by=1 first_time=14400");
    assert!(denial["message"].contains("exceeded quota"));
    assert_eq!(file("runway", "team=web never=0")["p50_date"], "2027-01-04T04:00:00");
    assert_eq!(file("teams", "team=web")["requested_peak_memory"], "4");
    assert!(
        shown.lines().any(|line| line.starts_with("web") && line.contains("60%") && line.ends_with("requests.cpu"))
    );
    assert!(shown.contains("teams with a quota and no demand: idle"), "{shown}");
}

#[test]
fn the_summary_is_the_statistics_of_single_runs() {
    let sandbox = Sandbox::with(BUSY);
    let cells = "variant=baseline team=web metric=pods_denied";
    let alone = [7, 8, 9].map(|seed| {
        sandbox.ends(0, &format!("run scenario.yaml --seed {seed} --seeds 1 --out one"));
        number(&sandbox.row("one/summary.csv", cells), "mean")
    });
    sandbox.ends(0, "run scenario.yaml --seed 7 --seeds 3 --out all");
    let mean = alone.iter().sum::<f64>() / 3.0;
    let deviation = (alone.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 2.0).sqrt();
    let row = sandbox.row("all/summary.csv", cells);
    assert!(deviation > 0.0 && (number(&row, "mean") - mean).abs() < 1e-6);
    assert!((number(&row, "ci_high") - (mean + 4.302_653 * deviation / 3_f64.sqrt())).abs() < 1e-4);
    assert_eq!(number(&sandbox.row("all/seeds.csv", &format!("{cells} seed=8")), "value"), alone[1]);
}

#[test]
fn threads_and_folders_change_no_byte() {
    let sandbox = Sandbox::with(BUSY);
    sandbox.write("elsewhere/scenario.yaml", BUSY);
    sandbox.ends(0, "run scenario.yaml --events --seeds 9 --jobs 1 --out one");
    sandbox.ends(0, "run elsewhere/scenario.yaml --events --seeds 9 --jobs 2 --out two");
    sandbox.assert_same_files("one", "two");
    let events = sandbox.rows("one/events.csv");
    assert!(events.is_sorted_by_key(|row| (row["variant"].clone(), number(row, "seed"), number(row, "time"))));
    let denied =
        events.iter().filter(|row| row["variant"] == "roomy" && row["event"] == "denied" && row["time"] != "0").count();
    let mean = number(&sandbox.row("one/summary.csv", "variant=roomy team=(all) metric=denied_attempts"), "mean");
    assert_eq!(denied as f64, (mean * 9.0).round());
}

#[test]
fn names_stay_text_and_match_themselves_as_a_baseline() {
    let sandbox = Sandbox::with(&FIXED.replace("web", "'=1+1'").replace("idle", "'équipe; 北京'"));
    for (flag, row) in
        [("", ",'=1+1,,denial_rate,fraction,0.6,"), ("--decimal-comma", ";'=1+1;;denial_rate;fraction;0,6;")]
    {
        sandbox.ends(0, &format!("run scenario.yaml --out first {flag}"));
        let summary = sandbox.read("first/summary.csv");
        assert!(summary.starts_with('\u{feff}') && summary.contains(row) && summary.contains("\"équipe; 北京\""));
        sandbox.ends(0, "check scenario.yaml --baseline first/summary.csv --tolerance 0");
    }
}

#[test]
fn the_terminal_stays_short_with_many_teams() {
    let rows: String = (0..500).map(|team| format!("0,team-{team},2,1h\n")).collect();
    let quotas: String = (0..500).step_by(2).map(|team| format!("team-{team},1\n")).collect();
    let sandbox = Sandbox::with("{duration: 2h, seeds: 2, quotas: {file: q.csv}, workloads: {all: {trace: t.csv}}}");
    sandbox.write("t.csv", format!("time,namespace,cpu,duration\n{rows}"));
    sandbox.write("q.csv", format!("namespace,requests.cpu\n{quotas}"));
    let shown = sandbox.ends(0, "run scenario.yaml").stdout;
    assert!(shown.lines().count() < 40 && shown.contains("490 more teams, 240 of them blocked"), "{shown}");
    assert!(shown.contains("teams with demand and no quota: team-1,") && shown.contains("seeds vary only"), "{shown}");
}

#[test]
fn every_metric_is_documented() {
    let page = std::fs::read_to_string(project("docs/results.md")).unwrap();
    for metric in quotasim::metrics::Metric::ALL {
        assert!(page.contains(&format!("| `{}` |", metric.name())), "docs/results.md lacks {}", metric.name());
    }
}

#[test]
fn a_unit_follows_from_the_resource_and_not_from_the_name_of_its_pool() {
    let sandbox = Sandbox::with(&FIXED.replace("general", "discount"));
    sandbox.ends(0, "run scenario.yaml --out out");
    let row = sandbox.row("out/summary.csv", "metric=pool_headroom_min resource=discount/memory");
    assert_eq!((&*row["mean"], &*row["unit"]), ("12", "GiB"));
}

/// The quota is full from the fourth Pod, at three hours, and first refuses at four.
#[test]
fn what_runs_out_in_the_warm_up_is_named() {
    let sandbox = Sandbox::with(FIXED);
    let shown = |warmup| sandbox.ends(0, &format!("run scenario.yaml --set warmup={warmup}")).stdout;
    assert!(shown("5h").contains("all other figures leave out: web's quota/requests.cpu"));
    assert!(!shown("4h").contains("warm-up"));
}
