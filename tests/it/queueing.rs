//! Whole simulations agree with queueing theory, and their demand does not depend on what it meets.

use quotasim::engine::Simulation;
use quotasim::metrics::{Measurements, Metric};
use quotasim::study::Statistics;

use crate::support::{Sandbox, overrides, plan};

fn runs(scenario: &str, seeds: u64) -> Vec<Measurements> {
    let simulation = Simulation::new(plan(scenario)).unwrap();
    (1..=seeds).map(|seed| simulation.run(seed).unwrap()).collect()
}

fn figure(run: &Measurements, metric: Metric) -> f64 {
    run.figures.iter().find(|(key, _)| key.team.is_none() && key.metric == metric).unwrap().1
}

/// The 95% interval of the mean.
fn interval(values: &[f64]) -> (f64, f64) {
    Statistics::of(values).unwrap().interval.unwrap()
}

/// Asserts that the mean is within twice its interval of `truth`, and that the interval is within `precision` of it.
#[track_caller]
fn assert_estimates(values: impl Iterator<Item = f64>, truth: f64, precision: f64) {
    let (low, high) = interval(&values.collect::<Vec<_>>());
    let (mean, half) = ((low + high) / 2.0, (high - low) / 2.0);
    assert!((mean - truth).abs() < 2.0 * half && half < precision * truth, "{mean} ± {half} for {truth}");
}

fn erlang_b(places: u32, erlangs: f64) -> f64 {
    (1..=places).fold(1.0, |blocked, n| erlangs * blocked / (f64::from(n) + erlangs * blocked))
}

/// Eight erlangs on a quota of ten.
fn loss_system(run: &str, duration: &str) -> String {
    format!(
        "{{duration: {run}, warmup: 1h, teams: {{t: {{quota: {{requests.cpu: 10}}}}}}, nodes: {{n: {{count: 1, cpu: 64}}}},
          workloads: {{w: {{team: t, arrivals: {{rate: 48/h}}, pod: {{cpu: 1}}, duration: {duration}}}}}}}"
    )
}

/// The formula holds whatever the distribution of durations.
#[test]
fn a_quota_denies_as_erlang_b_says() {
    assert!((erlang_b(10, 8.0) - 0.1217).abs() < 5e-5);
    for duration in ["{exponential: 10m}", "{lognormal: {mean: 10m, sigma: 1}}"] {
        let runs = runs(&loss_system("4d", duration), 20);
        assert_estimates(runs.iter().map(|run| figure(run, Metric::DenialRate)), erlang_b(10, 8.0), 0.05);
    }
}

#[test]
fn pods_wait_for_slots_as_erlang_c_says() {
    let blocked = erlang_b(16, 14.0);
    let wait = blocked / (1.0 - 14.0 / 16.0 * (1.0 - blocked)) * 600.0 / (16.0 - 14.0);
    assert!((wait - 152.5).abs() < 0.05);
    let scenario = "{duration: 10d, warmup: 6h, teams: {t: }, nodes: {n: {count: 4, cpu: 4}},
        workloads: {w: {team: t, arrivals: {rate: 84/h}, pod: {cpu: 1}, duration: {exponential: 10m}}}}";
    assert_estimates(runs(scenario, 20).iter().map(|run| figure(run, Metric::WaitMean)), wait, 0.12);
}

#[test]
fn claims_of_two_sizes_are_denied_as_kaufman_and_roberts_say() {
    let mut states = vec![1.0];
    for used in 1..=40_usize {
        let term = |size: usize, erlangs: f64| {
            used.checked_sub(size).map_or(0.0, |below| erlangs * size as f64 * states[below])
        };
        states.push((term(1, 15.0) + term(4, 5.0)) / used as f64);
    }
    let denied = |size: usize| states[41 - size..].iter().sum::<f64>() / states.iter().sum::<f64>();
    assert!((denied(1) - 0.0453).abs() < 5e-5 && (denied(4) - 0.1966).abs() < 5e-5);

    let scenario =
        "{duration: 401h, warmup: 1h, storage: {s: {default: true}}, teams: {t: {quota: {requests.storage: 40Gi}}},
        workloads: {small: {team: t, arrivals: {rate: 15/h}, pvc: {storage: 1Gi}, duration: {exponential: 1h}},
                    large: {team: t, arrivals: {rate: 5/h}, pvc: {storage: 4Gi}, duration: {exponential: 1h}}}}";
    let runs = runs(scenario, 20);
    for (workload, size, expected) in [("small", 1, 6000.0), ("large", 4, 2000.0)] {
        let share = |run: &Measurements| {
            run.denials.iter().find(|(key, _)| key.workload == workload).unwrap().1.objects as f64 / expected
        };
        assert_estimates(runs.iter().map(share), denied(size), 0.07);
    }
}

#[test]
fn intervals_cover_the_truth_about_95_times_in_100() {
    let runs = runs(&loss_system("9h", "{exponential: 10m}"), 1000);
    let rates: Vec<f64> = runs.iter().map(|run| figure(run, Metric::PodsDenied) / (8.0 * 48.0)).collect();
    let covered = rates.chunks(5).map(interval).filter(|&(low, high)| (low..high).contains(&erlang_b(10, 8.0))).count();
    assert!((182..=197).contains(&covered), "{covered} of 200");
}

#[test]
fn a_quota_or_another_workload_leaves_arrivals_as_they_were() {
    let sandbox = Sandbox::new();
    let scenario = sandbox.load(&loss_system("6h", "{exponential: 10m}")).unwrap();
    let first_seen = |settings: &[&str]| {
        let mut times = std::collections::BTreeMap::new();
        let simulation = Simulation::new(scenario.plan(&overrides(settings)).unwrap()).unwrap();
        let run = simulation.run_with_events(3, &mut |event| {
            if event.workload == "w" {
                times.entry(event.name).or_insert(event.time);
            }
        });
        (times, figure(&run.unwrap(), Metric::PodsDenied))
    };
    let (times, denied) = first_seen(&[]);
    assert!(times.len() > 200);
    let another = "workloads.a={team: t, arrivals: {rate: 1/m}, pod: {cpu: 1}, duration: 5m}";
    for setting in ["teams.t.quota.requests.cpu=3", another] {
        let changed = first_seen(&[setting]);
        assert!(changed.0 == times && changed.1 > denied, "{setting}");
    }
}
