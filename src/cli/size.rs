//! `quotasim size`.

use super::flags::{Flags, show};
use super::{Answer, Console};
use crate::study::{self, Vary};
use crate::{Result, report};

/// Find the least quota, nodes or storage that meets the scenario's expectations
#[derive(clap::Args)]
#[command(after_help = "Examples:
  quotasim size scenario.yaml --vary 'teams.*.quota.requests.cpu=1..200'
  quotasim size scenario.yaml --vary nodes.small.count=0..40 --vary nodes.large.count=0..10")]
pub(super) struct Arguments {
    #[command(flatten)]
    flags: Flags,
    /// A value to search for, and its range; may be repeated, and `*` stands for every name
    #[arg(long, required = true, value_name = "PATH=LOW..HIGH")]
    vary: Vec<String>,
    /// Further ranges, as in `--vary A=1..9 B=1..9`. `--vary` takes one itself, so the scenario may follow it.
    #[arg(hide = true)]
    more: Vec<String>,
}

pub(super) fn run(Arguments { flags, vary, more }: &Arguments, console: &Console) -> Result<Answer> {
    let ranges = vary.iter().chain(more).map(|text| Vary::parse(text)).collect::<Result<Vec<_>>>()?;
    let scenario = flags.load()?;
    let out = flags.out(&scenario, "")?;
    let bar = console.progress(None);
    let results = study::size(&scenario, &ranges, &flags.options(), &|| bar.inc(1))?;
    bar.finish_and_clear();
    report::write_results(&results, &out, flags.format(), None)?;
    show(console, &report::sized(&results), &results, &out)?;
    Ok(Answer::yes_if(results.sizing.is_some_and(|sizing| sizing.found)))
}
