//! The cells of one row, as text, amounts and times. An empty cell is `None`.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::records::Record;
use super::{Column, Moment, date, number};
use crate::quantity::Family;
use crate::{Error, Place, Quantity, Result, Time};

/// Text that starts with one of these is written after an apostrophe, or a spreadsheet would take it for a formula.
pub(crate) const GUARDED: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];
/// No container runs in less, so a smaller bare number was meant in another unit.
const FEWEST_BARE_BYTES: i128 = 4 << 20;

/// One row of a table.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a Record<'a>);

impl<'a> Row<'a> {
    pub(super) fn new(record: &'a Record<'a>) -> Self {
        Self(record)
    }

    /// Where the row is.
    pub fn place(self) -> Place {
        self.0.place()
    }

    /// Puts an error at this row, and names the column.
    #[cold]
    pub fn blame(self, column: &Column, error: Error) -> Error {
        error.within(format_args!("column `{}`", column.header())).at(&self.place())
    }

    /// The cell as it was written.
    #[inline(always)]
    pub(crate) fn raw(self, column: &Column) -> &'a [u8] {
        self.0.cell(column.index)
    }

    /// The text of a cell, which may be empty.
    pub fn text(self, column: &Column) -> Result<Cow<'a, str>> {
        let cell = self.raw(column);
        let refuse = |cause: &str, remedy| {
            let shown = String::from_utf8_lossy(cell).escape_debug().to_string();
            self.blame(column, Error::new(format!("`{shown}` {cause}")).remedy(remedy))
        };
        let text = str::from_utf8(cell).map_err(|_| refuse("is in another encoding", "save the file as CSV UTF-8"))?;
        if self.0.is_plain() {
            Ok(text.into())
        } else if text.contains(char::is_control) {
            Err(refuse("holds a control character", "remove it"))
        } else {
            let guarded = text.strip_prefix('\'').filter(|rest| rest.starts_with(GUARDED));
            Ok(guarded.unwrap_or(text).trim().replace("\"\"", "\"").nfc().collect())
        }
    }

    /// The same as [`Row::text`] in UTF-8, without the cost of a second check.
    #[inline]
    pub(crate) fn append_text(self, column: &Column, to: &mut Vec<u8>) -> Result<()> {
        match self.raw(column) {
            cell if self.0.is_plain() => to.extend_from_slice(cell),
            _ => to.extend_from_slice(self.text(column)?.as_bytes()),
        }
        Ok(())
    }

    /// An amount that is not negative, such as cores or a count.
    #[inline]
    pub fn quantity(self, column: &Column) -> Result<Option<Quantity>> {
        self.amount(column, false)
    }

    /// An amount of memory or storage. A bare number that is absurdly few bytes asks for its unit.
    #[inline]
    pub fn bytes(self, column: &Column) -> Result<Option<Quantity>> {
        self.amount(column, true)
    }

    #[inline(always)]
    pub(crate) fn amount(self, column: &Column, is_bytes: bool) -> Result<Option<Quantity>> {
        let cell = self.raw(column);
        if cell.is_empty() {
            return Ok(None);
        }
        let amount = number::quantity(cell, column).map_err(|error| self.blame(column, error))?;
        if amount.milli() < 0 {
            return Err(self.blame(column, negative(cell)));
        }
        let is_tiny = || amount.family() != Family::Binary && (1..FEWEST_BARE_BYTES * 1000).contains(&amount.milli());
        if is_bytes && is_tiny() && column.unit.is_none() {
            self.check_has_unit(column)?;
        }
        Ok(Some(amount))
    }

    #[cold]
    fn check_has_unit(self, column: &Column) -> Result<()> {
        let cell = String::from_utf8_lossy(self.raw(column));
        let cause = match cell.chars().last() {
            Some('m') => format!("`{cell}` is thousandths of a byte"),
            Some('0'..='9' | '.') => format!("`{cell}` has no unit, and would be bytes"),
            _ => return Ok(()),
        };
        let remedy = format!("write a unit, as in 512Mi, or give the column one: {}", column.advice("unit: Mi"));
        Err(self.blame(column, Error::new(cause).remedy(remedy)))
    }

    /// A plain number, or a percentage as a fraction.
    pub fn number(self, column: &Column) -> Result<Option<f64>> {
        match self.raw(column) {
            [] => Ok(None),
            cell => number::real(cell, column).map(Some).map_err(|error| self.blame(column, error)),
        }
    }

    /// A length of time.
    #[inline(always)]
    pub fn span(self, column: &Column) -> Result<Option<Time>> {
        match self.raw(column) {
            [] => Ok(None),
            cell @ [b'-', _, ..] => Err(self.blame(column, negative(cell))),
            cell => number::span(cell, column).map(Some).map_err(|error| self.blame(column, error)),
        }
    }

    /// An instant: seconds from the start, Unix seconds or a date.
    #[inline(always)]
    pub fn moment(self, column: &Column) -> Result<Option<Moment>> {
        match self.raw(column) {
            [] => Ok(None),
            cell => date::moment(cell, column).map(Some).map_err(|error| self.blame(column, error)),
        }
    }
}

#[cold]
fn negative(cell: &[u8]) -> Error {
    Error::new(format!("`{}` is negative", String::from_utf8_lossy(cell))).remedy("correct it, or leave the cell empty")
}
