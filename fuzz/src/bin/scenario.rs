//! A whole scenario, through a short run of its baseline and its first variant.

#![no_main]

use quotasim::Result;
use quotasim::input::Node;
use quotasim::scenario::Scenario;
use quotasim_fuzz::{accept, simulate, stays_inside, write};

libfuzzer_sys::fuzz_target!(|data: &[u8]| accept(run(data)));

fn run(data: &[u8]) -> Result<()> {
    let path = write("scenario.yaml", data);
    if !stays_inside(&Node::read(&path)?) {
        return Ok(());
    }
    let scenario = Scenario::load(&path, &[])?;
    simulate(scenario.plan(&[])?)?;
    scenario.variants().iter().take(1).try_for_each(|(_, changes)| simulate(scenario.plan(changes)?))
}
