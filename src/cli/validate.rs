//! `quotasim validate`.

use super::flags::Source;
use super::{Answer, Console};
use crate::Result;
use crate::plan::{Plan, Pool};
use crate::study::{Options, Study, Tolerance};

/// So many pools are listed.
const MOST_POOLS: usize = 30;

/// Check a scenario and its files without running it, and say what was loaded
#[derive(clap::Args)]
#[command(after_help = "Examples:
  quotasim validate scenario.yaml
  quotasim validate scenario.yaml --set nodes.general.count=6")]
pub(super) struct Arguments {
    #[command(flatten)]
    source: Source,
}

pub(super) fn run(arguments: &Arguments, console: &Console) -> Result<Answer> {
    let scenario = arguments.source.load()?;
    let study = Study::new(&scenario, &Options::default())?;
    Tolerance::read(scenario.section("tolerance"))?;
    let plan = scenario.plan(&[])?;
    console.say(format_args!(
        "{} is valid.\n  runs       {} of {}",
        scenario.name(),
        study.runs(),
        plan.clock.duration
    ))?;
    console.say(contents(&plan))?;
    plan.notes.iter().for_each(|note| console.note(note));
    Ok(Answer::Yes)
}

fn contents(plan: &Plan) -> String {
    let nodes = plan.pools.iter().map(|pool| pool.count as usize).sum();
    let counts = [
        ("teams", plan.teams.len()),
        ("workloads", plan.workloads.len()),
        ("objects", plan.objects.len()),
        ("nodes", nodes),
    ];
    let mut lines = counts.map(|(what, count)| format!("  {what:<11}{count}")).to_vec();
    lines.extend(plan.pools.iter().take(MOST_POOLS).map(describe));
    if plan.pools.len() > MOST_POOLS {
        lines.push(format!("    and {} more pools", plan.pools.len() - MOST_POOLS));
    }
    lines.join("\n")
}

fn describe(pool: &Pool) -> String {
    let offered = pool.allocatable.iter().filter(|(_, amount)| !amount.is_zero());
    let offered: Vec<_> = offered.map(|(resource, amount)| format!("{resource} {amount}")).collect();
    format!("    {}: {} of {}", pool.name, pool.count, offered.join(", "))
}
