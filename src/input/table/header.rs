//! Finds the separator and the header row, and gives each column its name.

use super::column::{Column, Mapping, Source};
use super::date::day_first;
use super::number::decimal_mark;
use super::records::Records;
use crate::error::nearest;
use crate::{Error, Name, Place, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header can be.
const MOST_TITLE_ROWS: usize = 100;

pub(super) struct Header {
    pub(super) separator: u8,
    pub(super) line: u64,
    pub(super) place: Place,
    pub(super) file_name: String,
    /// The number of cells.
    pub(super) width: usize,
    /// The number of cells up to the last that is not empty.
    pub(super) named_width: usize,
    /// The known columns that nobody has taken yet.
    pub(super) columns: Vec<Column>,
    /// The headers of the other columns.
    pub(super) ignored: Vec<Name>,
    headings: Vec<Heading>,
}

/// One cell of the header row.
struct Heading {
    written: Name,
    name: Name,
    /// From a heading such as `memory (GiB)`.
    unit: Option<Name>,
}

impl Heading {
    fn new(written: &str) -> Self {
        let bracketed = written.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '[']));
        let (name, unit) = bracketed.map_or((written, None), |(name, unit)| (name, Some(unit.trim().into())));
        let mut name = name.split_whitespace().collect::<Vec<_>>().join("_").to_lowercase();
        if name.contains("hugepages-") && name.ends_with('i') && name.is_ascii() {
            let suffix = name.len() - 2;
            name[suffix..=suffix].make_ascii_uppercase();
        }
        Self { written: written.trim().into(), name: name.into(), unit }
    }

    fn is(&self, source: &Source) -> bool {
        source.header.as_ref().map(|header| Self::new(header)).is_some_and(|wanted| {
            wanted.name == self.name && (wanted.unit.is_none() || wanted.written.eq_ignore_ascii_case(&self.written))
        })
    }
}

impl Header {
    /// Finds the header in `head`, the first part of a file.
    pub(super) fn find(head: &[u8], file: &Place, mapping: &Mapping, known: &dyn Fn(&str) -> bool) -> Result<Self> {
        check_is_text(head, file)?;
        let is_wanted = |heading: &&Heading| known(&heading.name) || mapping.values().any(|source| heading.is(source));
        let mut best = None;
        for separator in SEPARATORS {
            let mut records = Records::new(head, separator, file.clone());
            // A wrong separator can make quotes look broken; with the right one, reading the rows reports it.
            let mut rows = 0;
            _ = records.visit_while(|record| {
                if record.cells().all(<[u8]>::is_empty) {
                    return Ok(true);
                }
                let headings: Vec<_> =
                    record.cells().map(|cell| Heading::new(&String::from_utf8_lossy(cell))).collect();
                let mut wanted: Vec<_> = headings.iter().filter(is_wanted).map(|heading| &heading.name).collect();
                wanted.dedup();
                // Among rows with nothing known, the widest is the likeliest header to name in an error.
                let score = (wanted.len(), if wanted.is_empty() { headings.len() } else { 0 });
                if best.as_ref().is_none_or(|(most, _)| score > *most) {
                    best = Some((score, Self::new(separator, record.line(), file, headings)));
                }
                rows += 1;
                Ok(rows < MOST_TITLE_ROWS)
            });
        }
        let (_, mut header) = best.ok_or_else(|| file.error("the file has no rows").remedy("export it again"))?;
        header.name_columns(mapping, known)?;
        header.learn_spellings(head, file);
        Ok(header)
    }

    fn new(separator: u8, line: u64, file: &Place, headings: Vec<Heading>) -> Self {
        let path = file.to_string();
        Self {
            separator,
            line,
            place: file.line(line),
            // Notes reach the results, which must not depend on where the file is.
            file_name: path.rsplit(std::path::is_separator).next().unwrap_or_default().into(),
            width: headings.len(),
            named_width: headings.iter().rposition(|heading| !heading.name.is_empty()).map_or(0, |last| last + 1),
            columns: Vec::new(),
            ignored: Vec::new(),
            headings,
        }
    }

    fn name_columns(&mut self, mapping: &Mapping, known: &dyn Fn(&str) -> bool) -> Result<()> {
        for (name, source) in mapping {
            if !known(name) {
                let remedy = "write `columns` as the product's name, then the file's header: `time: created_at`";
                return Err(source
                    .place
                    .error(format!("`{name}` is not a column that this table can have"))
                    .remedy(remedy));
            }
            if let Some(header) = source.header.as_ref().filter(|_| !self.headings.iter().any(|it| it.is(source))) {
                let error = Error::unknown("column", header, self.written());
                return Err(error.within(&self.file_name).at(&source.place));
            }
        }
        for (index, heading) in self.headings.iter().enumerate().filter(|(_, heading)| !heading.name.is_empty()) {
            let own = Source::new(&heading.written, self.place.clone());
            let mut names: Vec<_> = mapping.iter().filter(|(_, source)| heading.is(source)).collect();
            if names.is_empty() && known(&heading.name) && !mapping.contains_key(&heading.name) {
                names.push((&heading.name, &own));
            } else if names.is_empty() {
                self.ignored.push(heading.written.clone());
            }
            for (name, source) in names {
                if self.columns.iter().any(|column| column.name() == name) {
                    return Err(self
                        .place
                        .error(format!("two columns are named `{name}`"))
                        .remedy("rename or delete one"));
                }
                self.columns.push(Column::new(index, name, &heading.written, heading.unit.as_ref(), source));
            }
        }
        Ok(())
    }

    /// Sees from the first rows whether `1.234` is about one, and whether `01/02/2027` is in February.
    fn learn_spellings(&mut self, head: &[u8], file: &Place) {
        let mut records = Records::new(head, self.separator, file.clone());
        let (mut marks, mut orders) = (Vec::new(), Vec::new());
        _ = records.visit_while(|record| {
            let columns = self.columns.iter().filter(|_| record.line() > self.line);
            for cell in columns.map(|column| record.cell(column.index)) {
                if cell.iter().any(|mark| b".,".contains(mark) && !marks.contains(mark)) {
                    marks.extend(decimal_mark(cell).filter(|mark| !marks.contains(mark)));
                }
                orders.extend(day_first(cell).filter(|order| !orders.contains(order)));
            }
            Ok(true)
        });
        for column in &mut self.columns {
            column.decimal = column.decimal.or(only(&marks));
            // Semicolons are what spreadsheets with a decimal comma write.
            column.point_is_decimal =
                column.decimal.map_or(marks.is_empty() && self.separator != b';', |it| it == b'.');
            column.day_first = only(&orders);
        }
    }

    fn written(&self) -> Vec<&str> {
        self.headings.iter().map(|heading| heading.written.as_str()).filter(|header| !header.is_empty()).collect()
    }

    pub(super) fn missing(&self, name: &str) -> Error {
        let headers = self.written();
        let example = nearest(name, &headers).unwrap_or("HEADER");
        self.place
            .error(format!("there is no `{name}` column among: {}", headers[..headers.len().min(40)].join(", ")))
            .remedy(format!("add one, or say which it is with `columns: {{{name}: {example}}}`"))
    }
}

fn only<T: Copy>(found: &[T]) -> Option<T> {
    found.first().copied().filter(|_| found.len() == 1)
}

fn check_is_text(head: &[u8], file: &Place) -> Result<()> {
    let cause = match head {
        [b'P', b'K', 3, 4, ..] => "this is a workbook or a zip archive, not CSV",
        [0, ..] | [_, 0, ..] => "this is not UTF-8 text; it may be UTF-16 without a byte-order mark",
        _ => return Ok(()),
    };
    Err(file.error(cause).remedy("save it as CSV UTF-8"))
}
