//! The command line: one file for each command.

mod apply;
mod capacity;
mod check;
mod cluster_files;
mod completions;
mod console;
mod flags;
mod import;
mod init;
mod merge;
mod run;
mod size;
mod validate;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::console::Console;
use crate::Result;

/// Simulates Kubernetes quotas, nodes and storage, to answer capacity questions.
#[derive(Parser)]
#[command(name = "quotasim", version, after_help = "Exit status: 0 done, 1 the answer is no, 2 bad input or usage.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print only errors, and output that was asked for by name
    #[arg(short, long, global = true)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Apply(apply::Arguments),
    Capacity(capacity::Arguments),
    Init(init::Arguments),
    Import(import::Arguments),
    Validate(validate::Arguments),
    Run(run::Arguments),
    Check(check::Arguments),
    Size(size::Arguments),
    Merge(merge::Arguments),
    Completions(completions::Arguments),
}

/// How a command that was given good input ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Answer {
    /// Done: exit status 0.
    Yes,
    /// A failed expectation, a refusal or no size in range: exit status 1.
    No,
}

impl Answer {
    fn yes_if(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let console = Console::new(arguments.quiet);
    match run(arguments.command, &console) {
        Ok(Answer::Yes) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(error) => {
            console.error(&error);
            ExitCode::from(2)
        }
    }
}

fn run(command: Command, console: &Console) -> Result<Answer> {
    match command {
        Command::Import(arguments) => import::run(&arguments, console),
        Command::Apply(arguments) => apply::run(&arguments, console),
        Command::Capacity(arguments) => capacity::run(&arguments, console),
        Command::Init(arguments) => init::run(&arguments, console),
        Command::Validate(arguments) => validate::run(&arguments, console),
        Command::Run(arguments) => run::run(&arguments, console),
        Command::Check(arguments) => check::run(&arguments, console),
        Command::Size(arguments) => size::run(&arguments, console),
        Command::Merge(arguments) => merge::run(&arguments, console),
        Command::Completions(arguments) => completions::run(&arguments, console),
    }
}
