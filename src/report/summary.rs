//! A `summary.csv` on its own: the baseline that `check` holds later results against.

use std::path::Path;

use super::{Format, tables, write_table};
use crate::input::{Mapping, Table};
use crate::metrics::{FigureKey, Metric};
use crate::study::{Earlier, Results, WHOLE_CLUSTER};
use crate::{Name, Place, Result};

/// The bytes of the results' `summary.csv`.
pub fn summary(results: &Results, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    drop(write_table(tables::summary, results, format, tables::are_ascii(results), &mut bytes));
    bytes
}

/// The rows of a summary, as it was written or as a spreadsheet saved it again.
pub fn read_summary(path: &Path) -> Result<Vec<Earlier>> {
    const NAMES: [&str; 5] = ["variant", "team", "resource", "metric", "mean"];
    let mut table = Table::open(path, &Mapping::new(), |name| NAMES.contains(&name))?;
    let [variant, team, resource, metric, mean] =
        NAMES.map(|name| table.require(name).map_err(|error| error.remedy("give a summary.csv that quotasim wrote")));
    let (variant, team, resource, metric, mean) = (variant?, team?, resource?, metric?, mean?);
    let mut rows = Vec::new();
    table.for_each_row(|row| {
        let name = |column| row.text(column).map(Name::from);
        let metric = Metric::named(&row.text(&metric)?)?;
        let team = Some(name(&team)?).filter(|team| team != WHOLE_CLUSTER);
        let empty = || row.place().error("the mean is empty").remedy("delete the row, or give it a number");
        let key = FigureKey { team, metric, resource: name(&resource)? };
        rows.push(Earlier { variant: name(&variant)?, key, mean: row.number(&mean)?.ok_or_else(empty)? });
        Ok(())
    })?;
    if rows.is_empty() {
        return Err(Place::file(path).error("has no rows to check").remedy("write it with --update-baseline"));
    }
    Ok(rows)
}
