//! Random scenarios, held against a brute-force model that shares no code with the simulator.

mod case;
mod everything;
mod recount;
mod referee;
mod state;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use quotasim::engine::Simulation;

use crate::support::{plan, requests};
use case::Case;
use referee::Referee;

/// Checks the first seeds, and those known to meet something `rare`. `QUOTASIM_CASES=100..5000` tries others than the usual ones.
fn for_each_seed(usual: u64, rare: &[u64], mut check: impl FnMut(u64)) {
    let range = std::env::var("QUOTASIM_CASES").unwrap_or_else(|_| format!("0..{usual}"));
    let (first, end) = range.split_once("..").unwrap();
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let failed: Vec<u64> = seeds
        .chain(rare.iter().copied())
        .filter(|&seed| catch_unwind(AssertUnwindSafe(|| check(seed))).is_err())
        .collect();
    assert!(failed.is_empty(), "these cases fail: {failed:?}");
}

#[test]
fn every_event_follows_the_rules_and_every_figure_equals_a_recount() {
    let mut seen = BTreeSet::new();
    for_each_seed(40, &[79, 394, 824, 1080], |seed| {
        let case = Case::new(seed);
        println!("case {seed}: {}", case.text);
        let simulation = Simulation::new(plan(&case.text)).unwrap();
        let mut referee = Referee::new(&case, &requests(simulation.plan(), seed));
        let run = simulation.run_with_events(seed, &mut |event| {
            referee.see(&event);
            seen.insert(event.what);
        });
        let run = run.unwrap();
        referee.finish().assert_equals(&run);
        assert_eq!(run.figures, simulation.run(seed).unwrap().figures, "the journal changes the run");
    });
    assert_eq!(seen.len(), 10, "the cases should meet every kind of event: {seen:?}");
}
