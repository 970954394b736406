//! `quotasim completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Answer, Console};
use crate::Result;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  quotasim completions bash > ~/.local/share/bash-completion/completions/quotasim")]
pub(super) struct Arguments {
    /// The shell
    shell: Shell,
}

pub(super) fn run(arguments: &Arguments, console: &Console) -> Result<Answer> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "quotasim", &mut script);
    console.output(|out| out.write_all(&script))?;
    Ok(Answer::Yes)
}
