//! The plain CSV trace: a row for each Pod or claim.

use std::hash::Hasher;

use hashbrown::HashTable;
use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::history::Surroundings;
use super::traits::{AMOUNTS, Amounts, TRAITS, Traits, above_limit, is_resource};
use super::{ALREADY_THERE, Trace, TraceOptions};
use crate::input::{Column, Opened, Row, Table};
use crate::quantity::first_word;
use crate::size::Size;
use crate::workload::{Arrival, Life};
use crate::{Error, Name, Quantity, Result, Time};

const OTHERS: [&str; 4] = ["time", "name", "duration", "end"];

fn is_known(name: &str) -> bool {
    AMOUNTS.contains(&name) || TRAITS.contains(&name) || OTHERS.contains(&name) || is_resource(name)
}

pub(super) fn read(opened: Opened, options: &TraceOptions) -> Result<Trace> {
    let file = opened.file.clone();
    let mut table = Table::from_opened(opened, &options.columns, is_known)?;
    let mut reader = Reader::new(&mut table, options)?;
    table.for_each_row(|row| reader.add(row))?;
    let mut trace = reader.trace;
    trace.is_dated = reader.is_dated == Some(true);
    trace.manifests = Surroundings::default().into_manifests(&file, &trace.blueprints, &mut trace.notes);
    trace.notes.extend(table.unused());
    if reader.ends_ignored > 0 {
        let rows = reader.ends_ignored;
        trace.notes.push(format!("{rows} rows of a trace have both a duration and an end; the duration is used"));
    }
    if reader.duration.is_none() && reader.end.is_none() {
        trace.notes.push("a trace has no `duration` or `end` column, so nothing in it ever ends".into());
    }
    Ok(trace)
}

struct Reader<'a> {
    time: Column,
    name: Option<Column>,
    duration: Option<Column>,
    end: Option<Column>,
    /// Each with its index in [`AMOUNTS`].
    amounts: Vec<(usize, Column)>,
    /// The columns of [`TRAITS`] and of other resources.
    traits: Vec<Column>,
    team: Option<&'a Name>,
    blueprints: HashTable<Known>,
    /// That of the latest row.
    key: Vec<u128>,
    is_dated: Option<bool>,
    ends_ignored: u64,
    trace: Trace,
}

/// A blueprint, and what it was made from.
struct Known {
    hash: u64,
    /// For each amount: whether it is missing or zero, or else the family of its suffix.
    forms: u16,
    /// Its cells, as [`spell`] writes them.
    key: SmallVec<u128, 1>,
    blueprint: u32,
}

/// Adds a cell to a key as numbers, of which a short cell makes one. Bytes would take longer to hash and to compare.
#[inline(always)]
fn spell(mut cell: &[u8], key: &mut Vec<u128>) {
    while let Some((&front, rest)) = cell.split_first_chunk::<15>() {
        key.push(front.iter().fold(u8::MAX.into(), |number: u128, &byte| number << 8 | u128::from(byte)));
        cell = rest;
    }
    let (low, high) = cell.split_at(cell.len().min(8));
    key.push(u128::from(first_word(low)) | u128::from(first_word(high) | (cell.len() as u64) << 56) << 64);
}

impl<'a> Reader<'a> {
    fn new(table: &mut Table, options: &'a TraceOptions) -> Result<Self> {
        let time = table.require("time")?;
        let amounts: Vec<_> = (0..).zip(AMOUNTS).filter_map(|(slot, name)| Some((slot, table.column(name)?))).collect();
        let traits = table.columns_where(|name| TRAITS.contains(&name) || is_resource(name));
        if options.team.is_none() && !traits.iter().any(|column| column.name() == "namespace") {
            let remedy = "say which it is with `columns: {namespace: HEADER}`, or give the workload a `team`";
            return Err(table.missing("namespace").remedy(remedy));
        }
        Ok(Self {
            time,
            name: table.column("name"),
            duration: table.column("duration"),
            end: table.column("end"),
            amounts,
            traits,
            team: options.team.as_ref(),
            blueprints: HashTable::new(),
            key: Vec::new(),
            is_dated: None,
            ends_ignored: 0,
            trace: Trace::default(),
        })
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        let time = instant(row, &self.time, &mut self.is_dated)?.unwrap_or(ALREADY_THERE);
        let life = self.life(row, time)?;
        let (mut milli, mut forms) = ([0; 5], 0);
        for (slot, column) in &self.amounts {
            let amount = read_amount(row, *slot, column)?;
            forms =
                forms << 3 | amount.map_or(0, |amount| if amount.is_zero() { 1 } else { 2 + amount.family() as u16 });
            milli[*slot] = match amount.map(|amount| i64::try_from(amount.milli())) {
                Some(milli) => milli.map_err(|_| too_large(row, column))?,
                None => 0,
            };
        }
        self.key.clear();
        self.traits.iter().for_each(|column| spell(row.raw(column), &mut self.key));
        let mut hasher = FxHasher::with_seed(forms.into());
        self.key.iter().for_each(|number| hasher.write(&number.to_le_bytes()));
        let hash = hasher.finish();
        let is_same = |known: &Known| {
            known.forms == forms
                && known.key.len() == self.key.len()
                && known.key.iter().zip(&self.key).all(|(one, other)| one == other)
        };
        let blueprint = match self.blueprints.find(hash, is_same) {
            Some(known) => known.blueprint,
            None => self.add_blueprint(row, forms, hash)?,
        };
        let [cpu, memory, cpu_limit, memory_limit, storage] = milli;
        let mut size = Size([cpu, memory, cpu_limit, memory_limit]);
        if cpu_limit > 0 || memory_limit > 0 {
            self.settle_limits(row, &mut size)?;
        }
        if let Some(name) = &self.name {
            row.append_text(name, &mut self.trace.names)?;
        }
        self.trace.push(Arrival { time, blueprint, serial: 0, size, storage, life, counted: true })
    }

    #[inline]
    fn life(&mut self, row: Row, time: Time) -> Result<Life> {
        let end = self.end.as_ref().map_or(Ok(None), |end| instant(row, end, &mut self.is_dated))?;
        match (self.duration.as_ref().map_or(Ok(None), |duration| row.span(duration))?, end) {
            (Some(span), _) => {
                self.ends_ignored += u64::from(end.is_some());
                Ok(Life::Runs(span))
            }
            (None, Some(end)) if end < time => Err(Error::new("this row ends before it begins")
                .remedy("correct it; a length of time belongs in the `duration` column")),
            (None, end) => Ok(Life::Until(end.unwrap_or(Time::NEVER))),
        }
    }

    /// As in Kubernetes, a limit stands in for a missing request, and cannot be below it.
    fn settle_limits(&self, row: Row, size: &mut Size) -> Result<()> {
        for (resource, request, limit) in Size::RESOURCES {
            if !self.amounts.iter().any(|(slot, column)| *slot == request && !row.raw(column).is_empty()) {
                size.0[request] = size.0[limit];
            } else if (1..size.0[request]).contains(&size.0[limit]) {
                return Err(above_limit(resource));
            }
        }
        Ok(())
    }

    #[cold]
    fn add_blueprint(&mut self, row: Row, forms: u16, hash: u64) -> Result<u32> {
        let mut amounts = Amounts::default();
        for (slot, column) in &self.amounts {
            amounts[*slot] = read_amount(row, *slot, column)?;
        }
        let blueprint = Traits { row, columns: &self.traits }.blueprint(&amounts, self.team)?;
        let index = self.trace.blueprints.len() as u32;
        self.trace.blueprints.push(blueprint);
        let key = self.key.as_slice().into();
        self.blueprints.insert_unique(hash, Known { hash, forms, key, blueprint: index }, |known| known.hash);
        Ok(index)
    }
}

#[inline(always)]
fn read_amount(row: Row, slot: usize, column: &Column) -> Result<Option<Quantity>> {
    row.amount(column, !matches!(slot, Size::CPU | Size::CPU_LIMIT))
}

/// Reads a time, of the same kind as those before it.
#[inline(always)]
fn instant(row: Row, column: &Column, is_dated: &mut Option<bool>) -> Result<Option<Time>> {
    let Some(moment) = row.moment(column)? else { return Ok(None) };
    if *is_dated.get_or_insert(moment.is_date) != moment.is_date {
        let error = Error::new("dates and seconds from the start are mixed").remedy("write all times in one way");
        return Err(row.blame(column, error));
    }
    Ok(Some(moment.time))
}

#[cold]
fn too_large(row: Row, column: &Column) -> Error {
    row.blame(column, Error::new("the amount is too large for one request").remedy("keep it under 8Pi; check the unit"))
}
