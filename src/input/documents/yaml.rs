//! YAML documents. The parser holds a whole document at once, so a long List is cut between its items.

use std::io::{BufRead, BufReader, Read};

use serde_json::Value;
use serde_saphyr::{Options, Spanned};

use super::{Visit, is_list};
use crate::input::file::{MOST_HELD, check_held, unreadable};
use crate::{Error, Place, Result};

/// How much text to parse at once, where there is a choice.
const PIECE_BYTES: usize = 1 << 16;
/// The most values that are parsed at once, which take up to a gigabyte.
const MOST_VALUES: usize = 5_000_000;
const ITEMS: &str = "items:\n";

pub(super) fn read(text: Box<dyn Read>, file: &Place, visit: Visit) -> Result<()> {
    let (mut text, mut line, mut number) = (BufReader::new(text), String::new(), 0);
    let (mut outline, mut piece) = (Outline::default(), Piece::default());
    while text.by_ref().take(MOST_HELD).read_line(&mut line).map_err(|error| unreadable(file, &error))? > 0 {
        let start = outline.follow(&line);
        if piece.text.len() >= PIECE_BYTES && start.is_some() && !outline.has_anchor {
            piece.parse(file, visit)?;
            piece = match start {
                Some(Start::Item) => Piece { text: ITEMS.into(), lines_before: number - 1, items: Vec::new() },
                _ => Piece { lines_before: number, ..Piece::default() },
            };
        }
        number += 1;
        piece.items.extend((start == Some(Start::Item)).then_some(number));
        piece.text.push_str(&line);
        check_held(piece.text.len(), &file.line(piece.lines_before + 1))?;
        line.clear();
    }
    piece.parse(file, visit)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Document,
    Item,
}

/// Where documents and the items of Lists start, which indentation alone tells.
#[derive(Default)]
struct Outline {
    is_in_items: bool,
    item_indent: Option<usize>,
    /// An alias could refer to it from any later item of the document.
    has_anchor: bool,
}

impl Outline {
    fn follow(&mut self, line: &str) -> Option<Start> {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        let begins_with = |mark| content.strip_prefix(mark).is_some_and(|rest| rest.starts_with(char::is_whitespace));
        if indent == 0 && begins_with("---") {
            *self = Self::default();
            return Some(Start::Document);
        }
        self.has_anchor |=
            line.match_indices('&').any(|(at, _)| line[..at].ends_with(": ") || line[..at].ends_with("- "));
        if content.trim_end().is_empty() || content.starts_with('#') {
            return None;
        }
        if self.is_in_items && begins_with("-") && *self.item_indent.get_or_insert(indent) == indent {
            return Some(Start::Item);
        }
        if indent == 0 || self.item_indent.is_none() {
            (self.is_in_items, self.item_indent) = (line.trim_end() == ITEMS.trim_end(), None);
        }
        None
    }
}

/// Whole documents, of which the first and the last can be parts of a List.
#[derive(Default)]
struct Piece {
    text: String,
    lines_before: u64,
    /// The lines of the file on which items start.
    items: Vec<u64>,
}

impl Piece {
    fn parse(&self, file: &Place, visit: Visit) -> Result<()> {
        let documents: Vec<Spanned<Value>> =
            serde_saphyr::from_multiple_with_options(&self.text, yaml_options(self.text.len()))
                .map_err(|error| yaml_error(file, self.lines_before, &self.text, &error))?;
        let line_of = |document: &Spanned<Value>| self.lines_before + document.referenced.line();
        let mut documents = documents.into_iter().peekable();
        while let Some(mut document) = documents.next() {
            let (line, next) = (line_of(&document), documents.peek().map_or(u64::MAX, line_of));
            let is_list = is_list(document.value.get("kind"));
            let items = match document.value.get_mut("items").filter(|_| is_list) {
                Some(Value::Array(items)) => std::mem::take(items),
                Some(Value::Null) => continue,
                _ => {
                    visit(file.line(line), document.value)?;
                    continue;
                }
            };
            let lines = &self.items[self.items.partition_point(|&item| item < line)..];
            for (index, item) in items.into_iter().enumerate() {
                visit(file.line(lines.get(index).copied().filter(|&item| item < next).unwrap_or(line)), item)?;
            }
        }
        Ok(())
    }
}

/// How to parse YAML of `length` bytes: the limits grow with the text, so that aliases are what exhausts them.
pub(in crate::input) fn yaml_options(length: usize) -> Options {
    let room = 1_000_000 + 2 * length;
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: room,
            max_nodes: room.min(MOST_VALUES),
            max_documents: room,
            max_aliases: room,
            max_anchors: room,
            max_merge_keys: room,
            max_total_scalar_bytes: 16 * room,
            enforce_alias_anchor_ratio: false,
        },
        legacy_octal_numbers: true,
        strict_booleans: true,
        with_snippet: false,
    }
}

/// A syntax error in `yaml`, which begins after so many lines of `file`.
pub(in crate::input) fn yaml_error(file: &Place, lines_before: u64, yaml: &str, error: &serde_saphyr::Error) -> Error {
    let place = error.location().map_or_else(|| file.clone(), |location| file.line(lines_before + location.line()));
    // The parser's own line counts from the start of the piece.
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    // Its advice on keys that are written twice is for programmers.
    let cause = cause.split_once(", set DuplicateKeyPolicy").map_or(cause, |(cause, _)| cause);
    // One that was pasted from a page looks like a space, and upsets the parser only on the line after.
    let last = error.location().map_or(0, |location| location.line());
    let odd_space = (1..=last).zip(yaml.lines()).find(|(line, text)| line + 1 >= last && text.contains('\u{a0}'));
    place.error(format!("invalid YAML: {cause}")).remedy(match odd_space {
        Some((line, _)) => format!("make the no-break space on line {} a plain one", lines_before + line),
        None => "check the indentation, quotes and brackets there".to_owned(),
    })
}
