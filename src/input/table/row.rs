//! The cells of one row, as text, amounts and times. An empty cell is `None`.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::records::Record;
use super::{Column, Moment, date, number};
use crate::quantity::Family;
use crate::{Error, Place, Quantity, Result, Time};

/// No container runs in less, so a smaller bare number was meant in another unit.
const FEWEST_BARE_BYTES: i128 = 4 << 20;

/// One row of a table.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a Record);

impl<'a> Row<'a> {
    pub(super) fn new(record: &'a Record) -> Self {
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
    #[inline]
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
        if is_plain_text(cell) {
            Ok(text.into())
        } else if text.contains(char::is_control) {
            Err(refuse("holds a control character", "remove it"))
        } else {
            Ok(text.trim().replace("\"\"", "\"").nfc().collect())
        }
    }

    /// The same as [`Row::text`] in UTF-8, without the cost of a second check.
    #[inline]
    pub(crate) fn append_text(self, column: &Column, to: &mut Vec<u8>) -> Result<()> {
        match self.raw(column) {
            cell if is_plain_text(cell) => to.extend_from_slice(cell),
            _ => to.extend_from_slice(self.text(column)?.as_bytes()),
        }
        Ok(())
    }

    /// An amount that is not negative, such as cores or a count.
    #[inline]
    pub fn quantity(self, column: &Column) -> Result<Option<Quantity>> {
        self.read(column, |cell, column| {
            let amount = number::quantity(cell, column)?;
            if amount.milli() < 0 { Err(negative(cell)) } else { Ok(amount) }
        })
    }

    /// An amount of memory or storage. A bare number that is absurdly few bytes asks for its unit.
    #[inline]
    pub fn bytes(self, column: &Column) -> Result<Option<Quantity>> {
        let amount = self.quantity(column)?;
        let is_tiny =
            |it: Quantity| it.family() != Family::Binary && (1..FEWEST_BARE_BYTES * 1000).contains(&it.milli());
        if amount.is_some_and(is_tiny) && column.unit.is_none() {
            self.check_has_unit(column)?;
        }
        Ok(amount)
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
        self.read(column, number::real)
    }

    /// A length of time.
    #[inline]
    pub fn span(self, column: &Column) -> Result<Option<Time>> {
        self.read(column, |cell, column| {
            let span = number::span(cell, column)?;
            if span < Time::ZERO { Err(negative(cell)) } else { Ok(span) }
        })
    }

    /// An instant: seconds from the start, Unix seconds or a date.
    #[inline]
    pub fn moment(self, column: &Column) -> Result<Option<Moment>> {
        self.read(column, date::moment)
    }

    #[inline(always)]
    fn read<T>(self, column: &Column, parse: impl Fn(&[u8], &Column) -> Result<T>) -> Result<Option<T>> {
        match self.raw(column) {
            [] => Ok(None),
            cell => parse(cell, column).map(Some).map_err(|error| self.blame(column, error)),
        }
    }
}

#[inline]
fn is_plain_text(cell: &[u8]) -> bool {
    cell.iter().all(|&byte| matches!(byte, b' '..=b'~') && byte != b'"')
}

#[cold]
fn negative(cell: &[u8]) -> Error {
    Error::new(format!("`{}` is negative", String::from_utf8_lossy(cell))).remedy("correct it, or leave the cell empty")
}
