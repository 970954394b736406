//! The tables of the page.

use super::Block;
use crate::metrics::Unit;
use crate::report::words::{amount, number};
use crate::study::Figure;

pub(super) struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

pub(super) struct Column {
    pub title: String,
    pub meaning: &'static str,
    pub is_number: bool,
}

#[derive(Default)]
pub(super) struct Cell {
    pub text: String,
    /// Small print under the text.
    pub aside: String,
    /// What it sorts by, if not its text.
    pub order: Option<f64>,
    pub look: Look,
}

#[derive(Default)]
pub(super) enum Look {
    #[default]
    Plain,
    Good,
    Bad,
    /// A button that opens a team's view.
    Opens(usize),
}

impl Table {
    /// A table in which a column is one of numbers if any of its cells is, and is left out if all are empty.
    pub fn new(columns: impl IntoIterator<Item = impl Into<Column>>, mut rows: Vec<Vec<Cell>>) -> Self {
        let mut columns: Vec<Column> = columns.into_iter().map(Into::into).collect();
        for index in (0..columns.len()).rev() {
            columns[index].is_number = rows.iter().any(|row| row[index].order.is_some());
            if rows.iter().all(|row| row[index].text.is_empty()) {
                columns.remove(index);
                rows.iter_mut().for_each(|row| drop(row.remove(index)));
            }
        }
        Self { columns, rows }
    }

    /// The first `most` rows, and a line that says which `file` has the rest; nothing if there are no rows.
    pub fn excerpt(
        columns: impl IntoIterator<Item = impl Into<Column>>,
        mut rows: impl ExactSizeIterator<Item = Vec<Cell>>,
        most: usize,
        file: &str,
    ) -> Vec<Block> {
        let table = Self::new(columns, rows.by_ref().take(most).collect());
        let more = (rows.len() > 0).then(|| Block::Text(format!("{} more: see {file}.", number(rows.len() as f64))));
        (!table.rows.is_empty()).then_some(Block::Table(table)).into_iter().chain(more).collect()
    }
}

impl<Title: Into<String>> From<Title> for Column {
    fn from(title: Title) -> Self {
        Self { title: title.into(), meaning: "", is_number: false }
    }
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn amount(value: f64, unit: Unit) -> Self {
        Self::number(amount(value, unit), value)
    }

    pub fn number(text: impl ToString, order: f64) -> Self {
        Self { order: Some(order), ..Self::text(text) }
    }

    /// The mean of a figure; empty if there is no such figure.
    pub fn mean(figure: Option<&Figure>) -> Self {
        figure.map_or_default(|figure| Self::amount(figure.statistics.mean, figure.key.unit()))
    }

    pub fn verdict(holds: bool, [good, bad]: [&str; 2]) -> Self {
        if holds { Self { look: Look::Good, ..Self::text(good) } } else { Self { look: Look::Bad, ..Self::text(bad) } }
    }

    pub fn with(self, aside: impl Into<String>) -> Self {
        Self { aside: aside.into(), ..self }
    }
}
