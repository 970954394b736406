//! What the fuzz targets share: a scratch folder, a run that is kept short, and a mutator.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use quotasim::engine::{Limits, Simulation};
use quotasim::input::Node;
use quotasim::plan::Plan;
use quotasim::{Error, Result};
use tempfile::TempDir;

/// Far below the usual ones, so that a run that takes seconds has found a way round them.
pub const LIMITS: Limits = Limits { objects: 5000, steps: 500 };
const MOST_NODES: u64 = 200;
const MOST_ARRIVALS: usize = 2000;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::with_prefix("quotasim-fuzz").unwrap());

/// Writes a file in the scratch folder.
pub fn write(name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = FOLDER.path().join(name);
    fs::write(&path, content).unwrap();
    path
}

/// Whether no value in a tree could name a file outside the scratch folder.
pub fn stays_inside(node: &Node) -> bool {
    let leaves = |text: &str| text.starts_with('/') || text.split('/').any(|part| part.starts_with('.'));
    match node.as_text() {
        Some(text) => !leaves(text),
        None if node.is_list() => node.items().iter().all(stays_inside),
        None => node.children().all(stays_inside),
    }
}

/// Draws the first arrivals of a plan and, if it is small, runs it.
pub fn simulate(plan: Plan) -> Result<()> {
    let drawn = plan.workloads.iter().map(|workload| {
        let times: Vec<_> = workload.arrivals(1, &plan.clock).take(MOST_ARRIVALS).map(|it| it.time).collect();
        assert!(times.is_sorted(), "arrivals are out of order");
        times.len()
    });
    let nodes: u64 = plan.pools.iter().map(|pool| u64::from(pool.count)).sum();
    if drawn.sum::<usize>() >= MOST_ARRIVALS || nodes > MOST_NODES {
        return Err(Error::new("too large for a quick run"));
    }
    Simulation::new(plan)?.within(LIMITS).run_with_events(1, &mut drop).map(drop)
}

/// A refusal is a right answer, as long as it can be printed.
pub fn accept(outcome: Result<()>) {
    if let Err(error) = outcome {
        assert!(!error.to_string().is_empty());
    }
}

const EXTREMES: &str = "0 1 2 -1 0.0001 100% 0% 1000% 65536 1000000 2147483647 4294967295 9223372036854775807 1e18 1e300 \
    1e-300 1us 1ms 1s 1m 99y 8999y 7Ei 1e24 1n 0/h 1/ms 1e-300/y 0001-01-01T00:00:00Z 9999-12-30T00:00:00Z null";

/// Half of the time, swaps one number for an extreme one: changes of bytes mostly just break the syntax.
fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b".%/-".contains(byte);
    let starts: Vec<_> = (1..size).filter(|&at| data[at].is_ascii_digit() && !is_part(&data[at - 1])).collect();
    let extremes: Vec<_> = EXTREMES.split(' ').collect();
    let (turn, choice) = (seed % 2, seed as usize / 2);
    if turn == 0 || starts.is_empty() {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    let start = starts[choice / extremes.len() % starts.len()];
    let end = start + data[start..size].iter().take_while(|byte| is_part(byte)).count();
    let changed = [&data[..start], extremes[choice % extremes.len()].as_bytes(), &data[end..size]].concat();
    let size = changed.len().min(most);
    data[..size].copy_from_slice(&changed[..size]);
    size
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| { mutate(data, size, most, seed) });
