//! Columns, and what a scenario can say about them.

use indexmap::IndexMap;
use jiff::tz::TimeZone;

use crate::{Name, Place};

/// The `columns:` of a scenario: for each of the product's names, where a file has it.
pub type Mapping = IndexMap<Name, Source>;

/// Where a column is in a file, and how its values are written.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// Where this was said.
    pub place: Place,
    /// The file's header; `None` leaves a column of the product's name unread.
    pub header: Option<Name>,
    /// The unit of a bare number, such as `Gi`, `m` or `ms`.
    pub unit: Option<Name>,
    /// The decimal mark, `.` or `,`, for a file that does not show it.
    pub decimal: Option<u8>,
    /// The layout of a date, as for `strptime`.
    pub format: Option<Name>,
    /// The time zone of a date that has no offset; UTC by default.
    pub zone: Option<TimeZone>,
}

impl Source {
    /// The column under `header`, with nothing more said.
    pub fn new(header: &str, place: Place) -> Self {
        Self { place, header: Some(header.into()), unit: None, decimal: None, format: None, zone: None }
    }
}

/// A column of a table, with which to read its cell in a row.
#[derive(Clone, Debug)]
pub struct Column {
    name: Name,
    header: Name,
    pub(super) index: usize,
    pub(super) unit: Option<Name>,
    pub(super) decimal: Option<u8>,
    /// Whether `1.234` is about one, which can be assumed where the decimal mark is not known.
    pub(super) point_is_decimal: bool,
    pub(super) day_first: Option<bool>,
    pub(super) format: Option<Name>,
    pub(super) zone: TimeZone,
}

impl Column {
    pub(super) fn new(index: usize, name: &Name, header: &Name, unit: Option<&Name>, source: &Source) -> Self {
        Self {
            name: name.clone(),
            header: header.clone(),
            index,
            unit: source.unit.as_ref().or(unit).cloned(),
            decimal: source.decimal,
            point_is_decimal: true,
            day_first: None,
            format: source.format.clone(),
            zone: source.zone.clone().unwrap_or(TimeZone::UTC),
        }
    }

    /// The product's name for it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its header in the file.
    pub fn header(&self) -> &str {
        &self.header
    }

    /// What a scenario would say to give this column a `setting`.
    pub(super) fn advice(&self, setting: &str) -> String {
        format!("`columns: {{{}: {{from: {}, {setting}}}}}`", self.name, self.header)
    }
}
