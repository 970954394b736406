//! CSV as people save it: any common separator, title rows above the header, and numbers and dates as spreadsheets
//! write them. What could be read in two ways is refused.

mod column;
mod date;
mod header;
mod number;
mod records;
mod row;

use std::io::Read;
use std::path::Path;

pub use column::{Column, Mapping, Source};
pub use date::Moment;
use header::Header;
use records::{Record, Records};
pub(crate) use row::GUARDED;
pub use row::Row;

use super::file::Opened;
use crate::{Error, Place, Result};

/// A CSV file, read one row at a time.
pub struct Table {
    records: Records<Box<dyn Read>>,
    header: Header,
}

impl Table {
    /// Opens a file whose header is the row with the most `known` names. A header is offered to `known` in lower
    /// case, with `_` for spaces. `mapping` gives other headers for known names.
    pub fn open(path: &Path, mapping: &Mapping, known: impl Fn(&str) -> bool) -> Result<Self> {
        Self::from_opened(Opened::new(path)?, mapping, known)
    }

    pub(crate) fn from_opened(opened: Opened, mapping: &Mapping, known: impl Fn(&str) -> bool) -> Result<Self> {
        let header = Header::find(&opened.head, &opened.file, mapping, &known)?;
        let (file, text) = opened.into_parts();
        let mut records = Records::new(text, header.separator, file);
        records.visit_while(|record| Ok(record.line() < header.line))?;
        Ok(Self { records, header })
    }

    /// Where the header is.
    pub fn place(&self) -> &Place {
        &self.header.place
    }

    /// Takes the column of this name, if there is one.
    pub fn column(&mut self, name: &str) -> Option<Column> {
        self.columns_where(|known| known == name).pop()
    }

    /// Takes a column that the file must have.
    pub fn require(&mut self, name: &str) -> Result<Column> {
        self.column(name).ok_or_else(|| self.missing(name))
    }

    /// The error for a column that the file lacks.
    pub fn missing(&self, name: &str) -> Error {
        self.header.missing(name)
    }

    /// Takes every column not taken yet whose name `wanted` accepts.
    pub fn columns_where(&mut self, wanted: impl Fn(&str) -> bool) -> Vec<Column> {
        self.header.columns.extract_if(.., |column| wanted(column.name())).collect()
    }

    /// A note that names the columns which nobody took, if there are any.
    pub fn unused(&self) -> Option<String> {
        let left = self.header.columns.iter().map(Column::header);
        let unused: Vec<&str> = left.chain(self.header.ignored.iter().map(|header| header.as_str())).collect();
        (!unused.is_empty()).then(|| format!("columns left unused in {}: {}", self.header.file_name, unused.join(", ")))
    }

    /// Calls `visit` with each row that is not blank. An error that has no place yet gets the row's.
    #[inline(always)]
    pub fn for_each_row(&mut self, mut visit: impl FnMut(Row<'_>) -> Result<()>) -> Result<()> {
        // The line of the latest row if it looked like a row of totals, and what was wrong with it as any other row.
        let mut totals: Option<(u64, Result<()>)> = None;
        self.records.visit_while(
            #[inline(always)]
            |record| {
                let Some(first) = record.first_filled() else { return Ok(true) };
                if record.len() != self.header.width {
                    if record.len() == 1 && (first.starts_with(b"#") || first.starts_with(b"```")) {
                        return Ok(true);
                    }
                    check_width(record, &self.header)?;
                }
                if totals.is_some() {
                    totals.take().map_or(Ok(()), |(_, outcome)| outcome)?;
                }
                let outcome = visit(Row::new(record)).map_err(|error| error.at(&record.place()));
                if is_total(first) {
                    totals = Some((record.line(), outcome));
                } else {
                    outcome?;
                }
                Ok(true)
            },
        )?;
        totals.map_or(Ok(()), |(line, _)| {
            let cause = "the last row holds totals, which would be counted as one more entry";
            Err(self.header.place.line(line).error(cause).remedy("delete it"))
        })
    }
}

/// Cells may be missing or extra only where nothing is lost by it.
#[cold]
fn check_width(record: &Record, header: &Header) -> Result<()> {
    let (cells, width) = (record.len(), header.width);
    let remedy = if cells < header.named_width {
        "give every column a cell, even an empty one, and check that the file was not cut short"
    } else if record.cells().skip(width).any(|cell| !cell.is_empty()) {
        "put quotes around a value that holds the separator, such as a number with a comma"
    } else {
        return Ok(());
    };
    Err(record.place().error(format!("this row has {cells} cells and the header {width}")).remedy(remedy))
}

#[inline(always)]
fn is_total(cell: &[u8]) -> bool {
    let is = |word: &&str| cell.trim_suffix(b":").eq_ignore_ascii_case(word.as_bytes());
    cell.first().is_some_and(u8::is_ascii_alphabetic) && ["total", "totals", "grand total", "sum"].iter().any(is)
}
