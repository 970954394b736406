//! Times the built `quotasim` on generated inputs, and prints the tables of docs/performance.md.
//!
//! `cargo bench` runs everything, and `cargo bench -- WORD...` the tables and rows whose names hold one of the words.
//! `QUOTASIM` names another binary to time, `SEED` draws other replays, and `ROUNDS` sets how often each is run.

mod fleet;
mod floor;
mod library;
mod measure;
mod objects;
mod prometheus;
mod replays;
mod targets;
mod wide;

use std::io::{Error, Result};
use std::path::Path;

use measure::Bench;

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    // The floor and the library are timed as processes of their own, as the product is.
    match words.as_slice() {
        [flag, folder] if flag == "--floor" => return floor::run(Path::new(folder)),
        [flag, command @ ..] if flag == "--library" => {
            return library::run(command).map_err(|error| Error::other(error.to_string()));
        }
        _ => {}
    }
    let bench = Bench::new(words)?;
    replays::table(&bench)?;
    targets::table(&bench)?;
    wide::table(&bench)
}
