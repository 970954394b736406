//! All that is printed goes through here, so that `--quiet` and closed pipes are respected everywhere.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{Error, Result};

/// Standard output and standard error. Nothing written to them is coloured.
pub(super) struct Console {
    quiet: bool,
}

impl Console {
    pub(super) fn new(quiet: bool) -> Self {
        Self { quiet }
    }

    /// Writes what a program may read, even under `--quiet`. A reader that has gone away is no error.
    pub(super) fn output(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut out = io::BufWriter::new(io::stdout().lock());
        match write(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::new(format!("standard output cannot be written: {error}")))
            }
            _ => Ok(()),
        }
    }

    /// Prints lines for a person, unless `--quiet`.
    pub(super) fn say(&self, text: impl Display) -> Result<()> {
        if self.quiet { Ok(()) } else { self.output(|out| writeln!(out, "{}", printable(&text))) }
    }

    /// Prints a caveat on standard error, unless `--quiet`.
    pub(super) fn note(&self, text: impl Display) {
        if !self.quiet {
            drop(writeln!(io::stderr(), "note: {}", printable(&text)));
        }
    }

    /// Counts runs on standard error, if that is a terminal. It is cleared when it is dropped.
    pub(super) fn progress(&self, runs: Option<usize>) -> ProgressBar {
        let (bar, template) = match runs {
            _ if self.quiet => return ProgressBar::hidden(),
            Some(runs) => (ProgressBar::new(runs as u64), "{wide_bar} {pos} of {len} runs, {eta} left"),
            None => (ProgressBar::no_length(), "searching: {pos} runs in {elapsed}"),
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        bar.with_style(style).with_finish(ProgressFinish::AndClear)
    }

    pub(super) fn error(&self, error: &Error) {
        drop(writeln!(io::stderr(), "error: {}", printable(error)));
    }
}

/// Names come from files, and must not be able to steer the terminal.
fn printable(text: &dyn Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
