//! `quotasim merge`.

use std::io;
use std::path::PathBuf;

use super::flags::show;
use super::run::StoredShard;
use super::{Answer, Console};
use crate::Result;
use crate::report::{self, EventLog, Folder};

/// Join the shards of a study into the results that one machine would have given
#[derive(clap::Args)]
#[command(after_help = "Example:
  quotasim run scenario.yaml --shard 0/2 --out shards/0
  quotasim run scenario.yaml --shard 1/2 --out shards/1
  quotasim merge shards/* --out results/study")]
pub(super) struct Arguments {
    /// The folder of each shard, in any order
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(super) fn run(Arguments { shards, out }: &Arguments, console: &Console) -> Result<Answer> {
    Folder::check(out, &shards.iter().map(|shard| shard.join(StoredShard::FILE)).collect::<Vec<_>>())?;
    let (format, has_events) = StoredShard::settings_in(&shards[0])?;
    let log = has_events.then(|| EventLog::near(out, format)).transpose()?;
    let results = match &log {
        Some(log) => StoredShard::merge(shards, &mut log.rows_at(0)),
        None => StoredShard::merge(shards, &mut io::sink()),
    }?;
    report::write_results(&results, out, format, log.as_ref())?;
    show(console, &report::studied(&results), &results, out)?;
    Ok(Answer::Yes)
}
