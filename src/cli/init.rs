//! `quotasim init`

use std::path::PathBuf;

use comfy_table::{Table, presets};

use super::{Answer, Console};
use crate::report::words::number;
use crate::starter::{self, Demand, Likeness};
use crate::study::WHOLE_CLUSTER;
use crate::{Error, Result};

/// The teams whose fit is shown.
const MOST_TEAMS: usize = 10;
/// A fitted peak under this share of the recorded one is pointed out.
const LOW_PEAK: f64 = 0.9;

/// Write a scenario to start from; an existing file is never replaced
#[derive(clap::Args)]
#[command(after_help = "Examples:
  quotasim init
  quotasim init --from snapshot.yaml audit.jsonl.gz
  quotasim init --from trace.csv nodes.csv quotas.csv --fit")]
pub(super) struct Arguments {
    /// Snapshots, manifests, recordings, tables of nodes or quotas, or a scenario to build on
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// Turn the recordings into synthetic workloads, and show how well they match
    #[arg(long, requires = "from")]
    fit: bool,
    /// The file to write
    #[arg(long, value_name = "FILE", default_value = "scenario.yaml")]
    out: PathBuf,
}

pub(super) fn run(Arguments { from, fit, out }: &Arguments, console: &Console) -> Result<Answer> {
    // The usual remedy for a table's headers is a line in the scenario, and there is no scenario yet.
    let advise = |error: &Error| {
        if error.to_string().contains("`columns:") {
            console.note("a table that needs `columns` is named in a scenario of your own, which --from can take");
        }
    };
    if *fit {
        show(&starter::write_fitted(out, from).inspect_err(advise)?, console)?;
    } else if from.is_empty() {
        starter::write_example(out)?;
    } else {
        starter::write_from(out, from).inspect_err(advise)?;
    }
    console.say(format_args!("Wrote {0}. Next: quotasim run {0}", out.display()))?;
    Ok(Answer::Yes)
}

fn show(teams: &[Likeness], console: &Console) -> Result<()> {
    let figures = |it: &Demand| [it.requests.round(), it.mean_cpu, it.peak_cpu, it.mean_memory, it.mean_storage];
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(["team", "requests", "mean cores", "peak cores", "mean memory GiB", "mean storage GiB"]);
    for Likeness { team, recorded, fitted } in teams.iter().take(1 + MOST_TEAMS) {
        let cells = figures(recorded)
            .into_iter()
            .zip(figures(fitted))
            .map(|(was, is)| format!("{} / {}", number(was), number(is)));
        table.add_row(std::iter::once(team.as_deref().unwrap_or(WHOLE_CLUSTER).to_owned()).chain(cells));
    }
    console.say(format_args!("Demand as recorded / as fitted, for the largest teams:\n{}", table.trim_fmt()))?;
    let low =
        teams.iter().filter(|it| it.team.is_some() && it.fitted.peak_cpu < LOW_PEAK * it.recorded.peak_cpu).count();
    if low > 0 {
        console.note(format_args!(
            "{low} of {} teams peak over 10% lower when fitted, which flatters their quotas; give them `bursts`, or \
             replay the recording with `resample: days`",
            teams.len() - 1
        ));
    }
    Ok(())
}
