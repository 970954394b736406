//! `quotasim import`.

use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{Answer, Console};
use crate::input::Moment;
use crate::report::{replace_file, write_amounts, write_trace};
use crate::workload::{Prometheus, Trace, TraceOptions};
use crate::{Error, Name, Place, Result, Time};

const TOKEN_VARIABLE: &str = "PROMETHEUS_TOKEN";
const EXAMPLES: &str = "Examples:
  quotasim import audit.log --out trace.csv
  quotasim import prometheus --url http://localhost:9090 --from 2027-01-01 --to 2027-02-01 --out history

A bearer token for Prometheus is read from PROMETHEUS_TOKEN.";

/// Turn a cluster's history into a plain CSV trace
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// An audit log, watch output, operation log or SimKube trace (`-` is standard input), or the word `prometheus`
    source: PathBuf,
    /// The file to write [default: standard output]; for Prometheus, the folder for trace.csv, nodes.csv and
    /// quotas.csv [default: .]
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// The team of requests that name none
    #[arg(long, conflicts_with = "url")]
    team: Option<Name>,
    /// The server's address
    #[arg(long, help_heading = "Prometheus", required_if_eq("source", "prometheus"), requires = "from")]
    url: Option<String>,
    /// The start: a date, Unix seconds, or how long before the end, such as 30d
    #[arg(long, help_heading = "Prometheus", value_name = "TIME", requires = "url")]
    from: Option<Moment>,
    /// The end: a date, Unix seconds, or how long ago [default: now]
    #[arg(long, help_heading = "Prometheus", value_name = "TIME", requires = "url")]
    to: Option<Moment>,
    /// How closely to time a deletion; no less than the scrape interval
    #[arg(long, help_heading = "Prometheus", default_value = "1m", value_name = "TIME", requires = "url")]
    step: Time,
    /// Only series with this label, such as cluster=prod
    #[arg(long, help_heading = "Prometheus", value_name = "NAME=VALUE", value_parser = label, requires = "url")]
    label: Vec<(Name, Name)>,
}

fn label(text: &str) -> Result<(Name, Name), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write NAME=VALUE")
}

pub(super) fn run(arguments: &Arguments, console: &Console) -> Result<Answer> {
    let notes = match (&arguments.url, arguments.from) {
        (Some(_), _) if arguments.source != *"prometheus" => {
            return Err(Error::new("--url is for Prometheus").remedy("write `quotasim import prometheus --url ...`"));
        }
        (Some(url), Some(from)) => from_prometheus(arguments, url, from, console)?,
        _ => from_file(arguments, console)?,
    };
    notes.iter().for_each(|note| console.note(note));
    Ok(Answer::Yes)
}

fn from_file(arguments: &Arguments, console: &Console) -> Result<Vec<String>> {
    arguments.out.iter().try_for_each(|path| arguments.check_is_free(path))?;
    let trace = Trace::read(&arguments.source, &TraceOptions { team: arguments.team.clone(), ..Default::default() })?;
    let mut notes = Vec::new();
    let write = |out: &mut dyn Write| write_trace(&trace, out).map(|written| notes = written);
    match &arguments.out {
        Some(path) => {
            replace_file(path, write)?;
            console.say(format_args!("{}: {} requests", path.display(), trace.recorded().count()))?;
        }
        None => console.output(write)?,
    }
    Ok(notes)
}

fn from_prometheus(arguments: &Arguments, url: &str, from: Moment, console: &Console) -> Result<Vec<String>> {
    let folder = arguments.out.clone().unwrap_or_default();
    let [trace, nodes, quotas] = ["trace.csv", "nodes.csv", "quotas.csv"].map(|name| folder.join(name));
    [&trace, &nodes, &quotas].into_iter().try_for_each(|path| arguments.check_is_free(path))?;
    let to = arguments.to.map_or_else(Timestamp::now, |to| date(to, Timestamp::now()));
    let token = std::env::var(TOKEN_VARIABLE).ok().map(|token| token.trim().to_owned()).filter(|it| !it.is_empty());
    let (step, labels) = (arguments.step, arguments.label.clone());
    let metrics = Prometheus { url: url.into(), token, from: date(from, to), to, step, labels }.fetch()?;
    let mut notes = Vec::new();
    replace_file(&trace, |out| write_trace(&metrics.trace, out).map(|written| notes = written))?;
    console.say(format_args!("{}: {} requests", trace.display(), metrics.trace.recorded().count()))?;
    for (path, first, what, table) in
        [(nodes, "name", "nodes", &metrics.nodes), (quotas, "namespace", "teams", &metrics.quotas)]
    {
        replace_file(&path, |out| write_amounts(first, table, out))?;
        console.say(format_args!("{}: {} {what}", path.display(), table.len()))?;
    }
    Ok(notes)
}

/// A date as it is, or a length of time before `now`.
fn date(moment: Moment, now: Timestamp) -> Timestamp {
    if moment.is_date { moment.time.after(Timestamp::UNIX_EPOCH) } else { (Time::ZERO - moment.time).after(now) }
}

impl Arguments {
    fn check_is_free(&self, path: &Path) -> Result<()> {
        if path.exists() && !self.force {
            return Err(Place::file(path).error("already exists").remedy("choose another --out, or add --force"));
        }
        Ok(())
    }
}
