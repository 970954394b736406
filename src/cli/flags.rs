//! What `run`, `check` and `size` share: their flags, and how they end.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use super::Console;
use crate::report::{Folder, Format};
use crate::scenario::{Override, Scenario};
use crate::study::{Options, Results};
use crate::{Place, Result};

/// Leaves room, in a file name of 255 bytes, for a shard's number and the marks of a folder being replaced.
const LONGEST_FOLDER_NAME: usize = 50;

// Which scenario, with which changes. Clap would show a doc comment as the command's own.
#[derive(clap::Args)]
pub(super) struct Source {
    /// The scenario file
    scenario: PathBuf,
    /// Change a value of the scenario; may be repeated
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,
}

impl Source {
    pub(super) fn load(&self) -> Result<Scenario> {
        let overrides = self.set.iter().map(|text| Override::parse(text, Place::named(&format!("--set {text}"))));
        Scenario::load(&self.scenario, &overrides.collect::<Result<Vec<_>>>()?)
    }
}

#[derive(clap::Args)]
pub(super) struct Flags {
    #[command(flatten)]
    source: Source,
    /// The folder for the results [default: results/<scenario name>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many seeds to run [default: the scenario's]
    #[arg(long, value_name = "N")]
    seeds: Option<usize>,
    /// The first seed [default: the scenario's, or 1]
    #[arg(long, value_name = "FIRST")]
    seed: Option<u64>,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Write CSV files with semicolons and decimal commas
    #[arg(long)]
    decimal_comma: bool,
    /// Also write the charts as PNG
    #[arg(long)]
    png: bool,
}

impl Flags {
    pub(super) fn load(&self) -> Result<Scenario> {
        self.source.load()
    }

    pub(super) fn options(&self) -> Options {
        Options { seeds: self.seeds, first_seed: self.seed, jobs: self.jobs.map(NonZero::get), ..Options::default() }
    }

    pub(super) fn format(&self) -> Format {
        Format { decimal_comma: self.decimal_comma, png: self.png }
    }

    /// The folder for the results, which must not cost the scenario any input. `suffix` ends its default name.
    pub(super) fn out(&self, scenario: &Scenario, suffix: &str) -> Result<PathBuf> {
        let out = self.out.clone().unwrap_or_else(|| Path::new("results").join(folder_name(scenario.name()) + suffix));
        Folder::check(&out, &scenario.inputs())?;
        Ok(out)
    }
}

/// A scenario's name is free text, and must not lead anywhere but to one folder.
fn folder_name(name: &str) -> String {
    let safe = |letter: char| if letter.is_control() || r#"/\:*?"<>|"#.contains(letter) { '-' } else { letter };
    let name: String = name.chars().take(LONGEST_FOLDER_NAME).map(safe).collect();
    match name.trim_matches(['.', '-', ' ']) {
        "" => "scenario".to_owned(),
        name => name.to_owned(),
    }
}

/// Shows results that have been written to `out`.
pub(super) fn show(console: &Console, text: &str, results: &Results, out: &Path) -> Result<()> {
    let notes: String = results.notes.iter().map(|note| format!("note: {note}\n")).collect();
    console.say(format_args!("{text}\n\n{notes}Results are in {}; open report.html.", out.display()))
}
