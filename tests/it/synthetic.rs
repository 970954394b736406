//! Synthetic workloads give the arrivals that probability theory says they should.

use proptest::prelude::*;
use quotasim::Time;
use quotasim::plan::Plan;
use quotasim::size::Size;
use quotasim::workload::{Arrival, Life};

use crate::support::plan;

/// A plan of one workload, `w`, with these keys besides its team.
fn workload(duration: &str, keys: &str) -> Plan {
    let pod = if keys.contains("pod:") { "" } else { ", pod: {cpu: 1}" };
    plan(&format!("duration: {duration}\nteams: {{t: }}\nworkloads: {{w: {{team: t, {keys}{pod}}}}}"))
}

fn arrivals(plan: &Plan, seed: u64) -> Vec<Arrival> {
    plan.workloads[0].arrivals(seed, &plan.clock).collect()
}

fn count_between(arrivals: &[Arrival], from: &str, to: &str) -> f64 {
    let range = from.parse::<Time>().unwrap()..to.parse().unwrap();
    arrivals.iter().filter(|arrival| arrival.counted && range.contains(&arrival.time)).count() as f64
}

fn seconds(arrival: &Arrival) -> f64 {
    let Life::Runs(life) = arrival.life else { panic!("{arrival:?} has no duration") };
    life.seconds()
}

fn populations(plan: &Plan, seeds: u64) -> Vec<Vec<Arrival>> {
    (0..seeds)
        .map(|seed| plan.workloads[0].arrivals(seed, &plan.clock).take_while(|it| !it.counted).collect())
        .collect()
}

fn mean_and_variance(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0))
}

#[track_caller]
fn assert_near(got: f64, expected: f64, share: f64) {
    assert!((got / expected - 1.0).abs() < share, "{got} is not within {share} of {expected}");
}

#[test]
fn poisson_gaps_are_exponential() {
    let all = arrivals(&workload("30d", "arrivals: {rate: 1/m}, duration: 1s, start_empty: true"), 1);
    let (mean, variance) = mean_and_variance(all.array_windows().map(|[one, next]| (next.time - one.time).seconds()));
    assert_near(mean, 60.0, 0.02);
    assert_near(variance, 3600.0, 0.05);
}

#[test]
fn a_fixed_interval_does_not_drift_and_leaves_out_the_last_instant() {
    let all = arrivals(&workload("1h", "arrivals: {every: 0.1s, start: 0}, duration: 1m"), 1);
    assert_eq!(all.len(), 36_000);
    assert!(all.iter().zip(0..).all(|(arrival, index)| arrival.time == Time::MILLISECOND * (100 * index)));
}

#[test]
fn a_batch_arrives_once_at_a_date() {
    let scenario = "{start: 2027-01-04, duration: 9d, teams: {t: }, workloads: {w: {team: t, pod: {cpu: 1},
        arrivals: {at: 2027-01-06T12:00:00+02:00, batch: 3}, duration: forever}}}";
    let all: Vec<_> = arrivals(&plan(scenario), 1).iter().map(|it| (it.time.to_string(), it.life, it.serial)).collect();
    assert_eq!(all, [0, 1, 2].map(|serial| ("2d10h".to_owned(), Life::Until(Time::NEVER), serial)));
}

#[test]
fn cycles_shape_the_week_and_keep_its_mean() {
    let all =
        arrivals(&workload("1w", "arrivals: {rate: 5/m, daily: [1, 3], weekly: {sat: 0, sun: 2}}, duration: 1"), 1);
    assert_near(count_between(&all, "0", "1w"), 50_400.0, 0.02);
    assert_near(count_between(&all, "0", "12h"), 1800.0, 0.08);
    assert_near(count_between(&all, "6.5d", "1w"), 10_800.0, 0.04);
    assert_eq!(count_between(&all, "5d", "6d"), 0.0);
}

#[test]
fn a_daily_wave_peaks_at_the_local_hour() {
    let keys = "arrivals: {rate: 1/s, daily: {peak: '14:30', ratio: 3}, time_zone: America/New_York}, duration: 1";
    let all = arrivals(&workload("1d", keys), 1);
    assert_near(count_between(&all, "19h", "20h"), 5400.0, 0.05);
    assert_near(count_between(&all, "7h", "8h"), 1800.0, 0.08);
}

#[test]
fn growth_compounds_between_the_start_and_the_end() {
    let all = arrivals(&workload("9d", "arrivals: {rate: 1000/d, growth: 100%/d, start: 1d, end: 4d}, duration: 1"), 1);
    assert_near(all.len() as f64, 1000.0 * (16.0 - 2.0) / std::f64::consts::LN_2, 0.025);
    assert_eq!(count_between(&all, "1d", "4d"), all.len() as f64);
}

#[test]
fn a_regular_burst_multiplies_the_rate() {
    let keys = "arrivals: {rate: 10/m, bursts: {every: 1d, at: 9h, duration: 2h, factor: 8}}, duration: 1";
    let all = arrivals(&workload("2d", keys), 1);
    assert_near(count_between(&all, "1d9h", "1d11h"), 9600.0, 0.04);
    assert_near(count_between(&all, "11h", "1d9h"), 13_200.0, 0.04);
}

#[test]
fn teams_that_share_a_burst_peak_together() {
    let plan = plan(
        "duration: 20d
teams: {t: }
bursts: {release: {rate: 1/d, duration: 4h, factor: 20}}
workloads:
  a: &shared {team: t, pod: {cpu: 1}, duration: 1, arrivals: {rate: 10/h, bursts: release}}
  b: *shared
  c: {<<: *shared, arrivals: {rate: 10/h, bursts: {rate: 1/d, duration: 4h, factor: 20}}}",
    );
    let [a, b, c] = [0, 1, 2].map(|index| {
        let mut hours = [0.0; 480];
        plan.workloads[index].arrivals(1, &plan.clock).for_each(|it| hours[it.time.seconds() as usize / 3600] += 1.0);
        let (mean, variance) = mean_and_variance(hours.into_iter());
        hours.map(|count| (count - mean) / variance.sqrt())
    });
    let correlation = |other: [f64; 480]| a.iter().zip(other).map(|(x, y)| x * y).sum::<f64>() / 479.0;
    assert!(a != b && correlation(b) > 0.95 && correlation(c) < 0.3, "{} {}", correlation(b), correlation(c));
}

#[test]
fn durations_have_the_median_and_the_95th_percentile_given() {
    let keys = "arrivals: {every: 1s, start: 0}, duration: {lognormal: {median: 10m, p95: 1h}}";
    let mut lives: Vec<f64> = arrivals(&workload("40000", keys), 1).iter().map(seconds).collect();
    lives.sort_by(f64::total_cmp);
    assert_near(lives[20_000], 600.0, 0.03);
    assert_near(lives[38_000], 3600.0, 0.04);
}

#[test]
fn shapes_come_by_weight_with_whole_sizes_within_their_limits() {
    let keys = "arrivals: {every: 1s, start: 0}, duration: 1m, pod: {cpu: 1}, shapes: [{weight: 3}, {duration: 1h,
        pod: {cpu: {uniform: [1, 3]}, memory: {exponential: 1Gi}, limits: {cpu: 2x, memory: 2G}}}]";
    let drawn: Vec<_> = arrivals(&workload("20000", keys), 1).into_iter().filter(|it| it.blueprint == 1).collect();
    assert_near(drawn.len() as f64, 5000.0, 0.04);
    assert_near(mean_and_variance(drawn.iter().map(|it| it.size.0[Size::CPU] as f64)).0, 2000.0, 0.015);
    for arrival @ Arrival { size: Size([cpu, memory, cpu_limit, _]), .. } in drawn {
        assert_eq!((cpu_limit, seconds(&arrival)), (2 * cpu, 3600.0));
        assert!(memory % (1000 << 20) == 0 || memory == 2_000_000_000_000);
        assert!((1..=2_000_000_000_000).contains(&memory));
    }
}

/// An unlimited system holds a Poisson number with mean λE[S], each with a mean of E[S²]/2E[S] left.
#[test]
fn the_starting_population_is_the_stationary_one() {
    let laws = [
        ("100", 100.0, 50.0),
        ("{exponential: 100}", 100.0, 100.0),
        ("{lognormal: {mean: 100, sigma: 1}}", 100.0, 50.0 * std::f64::consts::E),
        ("{pareto: {min: 80, alpha: 5}}", 100.0, 160.0 / 3.0),
        ("{choice: {10: 99, 9010: 1}}", 100.0, (0.99 * 100.0 + 0.01 * 9010.0 * 9010.0) / 200.0),
    ];
    for (law, mean, left) in laws {
        let seeds = populations(&workload("1", &format!("arrivals: {{rate: 1/2s}}, duration: {law}")), 1000);
        let (count, variance) = mean_and_variance(seeds.iter().map(|population| population.len() as f64));
        assert_near(count, mean / 2.0, 0.02);
        assert_near(variance, mean / 2.0, 0.15);
        assert_near(mean_and_variance(seeds.iter().flatten().map(seconds)).0, left, 0.04);
    }
}

#[test]
fn a_heavy_tail_fills_the_starting_population() {
    let seeds = populations(&workload("1", "arrivals: {rate: 1/s}, duration: {pareto: {min: 20, alpha: 1.25}}"), 300);
    assert_near(mean_and_variance(seeds.iter().map(|population| population.len() as f64)).0, 100.0, 0.02);
}

/// With batches of N and exponential lives, the variance is (N + 1) / 2 times the mean.
#[test]
fn batches_stay_batches_in_the_starting_population() {
    let seeds = populations(&workload("1", "arrivals: {rate: 1/20s, batch: 9}, duration: {exponential: 100}"), 1500);
    let (count, variance) = mean_and_variance(seeds.iter().map(|population| population.len() as f64));
    assert_near(count, 45.0, 0.03);
    assert_near(variance, 225.0, 0.12);
}

#[test]
fn a_fixed_interval_is_continued_into_the_past() {
    let exact = populations(&workload("1", "arrivals: {every: 10, at: 3}, duration: 30"), 1);
    assert_eq!(exact[0].iter().map(seconds).collect::<Vec<_>>(), [3.0, 13.0, 23.0]);
    let seeds = populations(&workload("1", "arrivals: {every: 10}, duration: {exponential: 100}"), 1000);
    assert_near(mean_and_variance(seeds.iter().map(|it| it.len() as f64)).0, 1.0 / libm::expm1(0.1), 0.025);
}

#[test]
fn the_starting_population_follows_cycles_and_bursts() {
    let mean =
        |keys, seeds| mean_and_variance(populations(&workload("1", keys), seeds).iter().map(|it| it.len() as f64)).0;
    // The run starts on a Monday, so what is there came on Sunday.
    assert_near(mean("arrivals: {rate: 700/d, weekly: [1, 1, 1, 1, 1, 1, 8]}, duration: 1d", 10), 2800.0, 0.02);
    let bursty = "arrivals: {rate: 5/d, bursts: {rate: 1/d, duration: 1d, factor: 3}}, duration: 10d";
    assert_near(mean(bursty, 300), 50.0 * (3.0 - 2.0 / std::f64::consts::E), 0.04);
}

#[test]
fn a_change_of_size_leaves_times_and_durations_alone() {
    let of = |pod| {
        let keys = format!("arrivals: {{rate: 1/m}}, duration: {{exponential: 1h}}, pod: {pod}");
        arrivals(&workload("1d", &keys), 7).iter().map(|it| (it.time, it.life)).collect::<Vec<_>>()
    };
    assert_eq!(of("{cpu: 1}"), of("{cpu: {exponential: 2}, memory: {uniform: [1Gi, 2Gi]}}"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn arrivals_are_in_order_and_a_longer_run_only_adds_to_them(
        seed: u64, rate in 0..60, batch in 1..4, hours in 1..48_i64, factor in 0..5, growth in -50..50,
    ) {
        let keys = format!("duration: {{exponential: 1h}}, arrivals: {{rate: {rate}/h, batch: {batch}, daily: [0, 1, 2],
            growth: {growth}%/d, bursts: {{rate: 4/d, duration: 1h, factor: {factor}}}}}");
        let [short, long] = [hours, 48].map(|hours| arrivals(&workload(&format!("{hours}h"), &keys), seed));
        prop_assert!(long.is_sorted_by_key(|arrival| (arrival.time, arrival.counted)));
        prop_assert!(long.iter().zip(0..).all(|(arrival, serial)| arrival.serial == serial));
        prop_assert_eq!(short, long.into_iter().take_while(|it| it.time < Time::HOUR * hours).collect::<Vec<_>>());
    }
}
