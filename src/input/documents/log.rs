//! A log of JSON objects, each left as text so that its reader parses only what it needs.

use std::io::{BufRead, BufReader, Read};

use serde::Deserialize;

use crate::input::file::{MOST_HELD, Opened, check_held, unreadable};
use crate::{Error, Place, Result};

/// Objects that each take one line, or are indented as `kubectl` and `jq` print them.
pub(crate) struct Log {
    text: BufReader<Box<dyn Read>>,
    file: Place,
    entry: Vec<u8>,
    /// The first and the last line of the entry.
    lines: (u64, u64),
    is_cut_short: bool,
}

impl Log {
    pub(crate) fn new(opened: Opened) -> Self {
        let (file, text) = opened.into_parts();
        Self {
            text: BufReader::with_capacity(1 << 18, text),
            file,
            entry: Vec::new(),
            lines: (0, 0),
            is_cut_short: false,
        }
    }

    /// Moves to the next entry, if there is one.
    pub(crate) fn advance(&mut self) -> Result<bool> {
        self.entry.clear();
        self.lines.0 = self.lines.1 + 1;
        loop {
            let start = self.entry.len();
            let read = self.text.by_ref().take(MOST_HELD).read_until(b'\n', &mut self.entry);
            if read.map_err(|error| unreadable(&self.file, &error))? == 0 {
                self.is_cut_short |= start > 0;
                return Ok(false);
            }
            check_held(self.entry.len(), &self.place())?;
            self.lines.1 += 1;
            match self.entry[start..].trim_ascii_end() {
                [] if start == 0 => (self.lines.0, self.entry) = (self.lines.1 + 1, Vec::new()),
                [b'{'] if start == 0 => {}
                line if start > 0 && line != b"}" => {}
                _ if self.entry.ends_with(b"\n") => return Ok(true),
                // A log that is copied while it is being written can end in the middle of a line.
                _ if self.parse_as::<serde::de::IgnoredAny>().is_err_and(|error| error.is_eof()) => {}
                _ => return Ok(true),
            }
        }
    }

    /// The text of the entry, if it is UTF-8.
    pub(crate) fn text(&self) -> Option<&str> {
        str::from_utf8(self.entry.trim_ascii_end()).ok()
    }

    pub(crate) fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        self.parse_as().map_err(|error| json_error(&self.file, self.lines.0, &error))
    }

    fn parse_as<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        // Text that is checked once parses faster than bytes, whose errors say more.
        self.text().map_or_else(|| serde_json::from_slice(&self.entry), serde_json::from_str)
    }

    /// Where the entry begins.
    pub(crate) fn place(&self) -> Place {
        self.file.line(self.lines.0)
    }

    /// Whether the log ended in the middle of an entry, which was left out.
    pub(crate) fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }
}

/// An error in JSON that begins at `first_line` of `file`.
pub(super) fn json_error(file: &Place, first_line: u64, error: &serde_json::Error) -> Error {
    if error.is_io() {
        return unreadable(file, error);
    }
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    file.line(first_line + (error.line() as u64).saturating_sub(1))
        .error(format!("invalid JSON at column {}: {cause}", error.column()))
        .remedy("check the commas, quotes and brackets there, and that the file is whole")
}
