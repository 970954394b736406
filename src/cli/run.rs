//! `quotasim run`.

use std::path::Path;

use super::flags::{Flags, show};
use super::{Answer, Console};
use crate::Result;
use crate::report::{self, EventLog, Folder, Format};
use crate::study::{Axis, EventSink, Options, Part, Shard, Study, Watch};

/// What the shards of one study must agree on: the format, and whether they hold events.
pub(super) type StoredShard = Shard<(Format, bool)>;

/// Simulate a scenario: what happens, and what do its variants change?
#[derive(clap::Args)]
#[command(after_help = "Examples:
  quotasim run scenario.yaml
  quotasim run scenario.yaml --set teams.web.quota.requests.cpu=12 --seeds 200
  quotasim run scenario.yaml --sweep nodes.general.count=4,6,8")]
pub(super) struct Arguments {
    #[command(flatten)]
    flags: Flags,
    /// Also run with each of these values; several sweeps make a grid
    #[arg(long, value_name = "PATH=A,B,C")]
    sweep: Vec<String>,
    /// Also write events.csv, with all that happens to each object
    #[arg(long)]
    events: bool,
    /// Run only slice I (from 0) of N, for `quotasim merge` to join
    #[arg(long, value_name = "I/N")]
    shard: Option<Part>,
}

pub(super) fn run(arguments: &Arguments, console: &Console) -> Result<Answer> {
    let Arguments { flags, sweep, shard, .. } = arguments;
    let sweep = sweep.iter().map(|text| Axis::parse(text)).collect::<Result<_>>()?;
    let scenario = flags.load()?;
    let study = Study::new(&scenario, &Options { sweep, ..flags.options() })?;
    let suffix = shard.map(|part| format!("-shard-{}-of-{}", part.index, part.count));
    let out = flags.out(&scenario, &suffix.unwrap_or_default())?;
    let log = arguments.events.then(|| EventLog::near(&out, flags.format())).transpose()?;
    let bar = console.progress(Some(shard.map_or(study.runs(), |part| part.of(study.runs()).len())));
    let watch = Watch { progress: Some(&|| bar.inc(1)), events: log.as_ref().map(|log| log as &dyn EventSink) };
    if let Some(part) = *shard {
        let shard = StoredShard::new(&study, part, (flags.format(), arguments.events))?;
        let outcome = run_shard(&shard, &study, watch, log.as_ref(), &out)?;
        bar.finish_and_clear();
        console.say(format_args!("Shard {part} {outcome} {}.", out.display()))?;
    } else {
        let results = study.run(watch)?;
        bar.finish_and_clear();
        report::write_results(&results, &out, flags.format(), log.as_ref())?;
        show(console, &report::studied(&results), &results, &out)?;
        // The process is about to end, and gives its memory back faster all at once.
        std::mem::forget((results, study, scenario));
    }
    Ok(Answer::Yes)
}

fn run_shard(
    shard: &StoredShard,
    study: &Study,
    watch: Watch<'_>,
    log: Option<&EventLog>,
    out: &Path,
) -> Result<&'static str> {
    if shard.is_finished_in(out) {
        return Ok("was already finished in");
    }
    let store = shard.run(study, watch, |file| log.map_or(Ok(()), |log| log.write_rows(file)))?;
    let mut folder = Folder::open(out)?;
    folder.write(StoredShard::FILE, store)?;
    folder.commit().map(|()| "is in")
}
