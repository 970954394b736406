//! `quotasim check`.

use std::path::{Path, PathBuf};

use super::flags::{Flags, show};
use super::{Answer, Console};
use crate::input::Node;
use crate::report::{self, Folder, replace_file, resolved};
use crate::study::{Study, Tolerance, Watch};
use crate::{Error, Place, Result};

/// Gate a pipeline: do the expectations hold, and did any outcome move?
#[derive(clap::Args)]
#[command(after_help = "Examples:
  quotasim check scenario.yaml --junit junit.xml
  quotasim check scenario.yaml --baseline accepted.csv --update-baseline
  quotasim check scenario.yaml --baseline accepted.csv --tolerance 5%")]
pub(super) struct Arguments {
    #[command(flatten)]
    flags: Flags,
    /// Also fail if a row of this earlier summary has moved or gone
    #[arg(long, value_name = "SUMMARY.csv")]
    baseline: Option<PathBuf>,
    /// How far a row may move [default: the scenario's `tolerance`, or 1%]
    #[arg(long, value_name = "PERCENT", requires = "baseline")]
    tolerance: Option<String>,
    /// Write this run's summary to the baseline instead of comparing them
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a Markdown summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments, console: &Console) -> Result<Answer> {
    let Arguments { flags, baseline, tolerance, update_baseline, junit, markdown } = arguments;
    let scenario = flags.load()?;
    let study = Study::new(&scenario, &flags.options())?;
    if !study.has_expectations() && baseline.is_none() {
        return Err(Error::new("there is nothing to check").remedy("add `expect:` to the scenario, or give --baseline"));
    }
    let out = flags.out(&scenario, "")?;
    arguments.check_files(&out, &scenario.inputs())?;
    let tolerance = tolerance.as_ref().map(|text| Node::parse(text, Place::named("--tolerance"))).transpose()?;
    let tolerance = Tolerance::read(tolerance.as_ref().or(scenario.section("tolerance")))?;
    let earlier = baseline.as_deref().filter(|_| !update_baseline).map(report::read_summary).transpose()?;

    let bar = console.progress(Some(study.runs()));
    let mut results = study.check(Watch { progress: Some(&|| bar.inc(1)), events: None })?;
    bar.finish_and_clear();
    results.drifts = tolerance.drifts(earlier.unwrap_or_default(), &results);

    report::write_results(&results, &out, flags.format(), None)?;
    let save = |path: &Path, bytes: &[u8]| replace_file(path, |file| file.write_all(bytes));
    junit.iter().try_for_each(|path| save(path, report::junit(&results)?.as_bytes()))?;
    markdown.iter().try_for_each(|path| save(path, report::markdown(&results).as_bytes()))?;
    show(console, &report::checked(&results), &results, &out)?;
    if let Some(path) = baseline.as_ref().filter(|_| *update_baseline) {
        save(path, &report::summary(&results, flags.format()))?;
        console.say(format_args!("The baseline {} is now this run's summary.", path.display()))?;
    }
    Ok(Answer::yes_if(results.all_holds()))
}

impl Arguments {
    /// No file may be two things: a check whose output replaces its baseline would pass the next time.
    fn check_files(&self, out: &Path, inputs: &[PathBuf]) -> Result<()> {
        let named = [("--baseline", &self.baseline), ("--junit", &self.junit), ("--markdown", &self.markdown)];
        let mut taken: Vec<_> = inputs.iter().map(|input| (resolved(input), "an input of the scenario")).collect();
        taken.push((resolved(&out.join("summary.csv")), "the summary that this run writes, which would replace it"));
        for (flag, path) in named.into_iter().filter_map(|(flag, path)| Some((flag, path.as_ref()?))) {
            let real = resolved(path);
            if let Some((_, other)) = taken.iter().find(|(taken, _)| *taken == real) {
                let error = Place::file(path).error(format!("is both {flag} and {other}"));
                return Err(error.remedy(format!("give {flag} a file of its own, outside the folder of the results")));
            }
            taken.push((real, flag));
        }
        Folder::check(out, self.baseline.as_slice())
    }
}
