//! Times the built `quotasim` on generated inputs, and prints the tables of docs/performance.md.
//!
//! `cargo bench` runs everything, and `cargo bench -- WORD...` the tables and rows whose names hold one of the words.
//! `QUOTASIM` names another binary to time, `SEED` draws other replays, and `ROUNDS` sets how often each is run.

mod fleet;
mod floor;
mod measure;
mod objects;
mod replays;
mod targets;
mod wide;

use std::io::Result;
use std::path::Path;

use measure::Bench;

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    // The floor is timed as a process of its own, as the product is.
    if let [flag, folder] = words.as_slice()
        && flag == "--floor"
    {
        return floor::run(Path::new(folder));
    }
    let bench = Bench::new(words)?;
    replays::table(&bench)?;
    targets::table(&bench)?;
    wide::table(&bench)
}
