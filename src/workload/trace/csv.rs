//! The plain CSV trace: a row for each Pod or claim.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::history::Surroundings;
use super::{ALREADY_THERE, Trace, TraceOptions, brief};
use crate::input::{Column, Opened, Row, Table};
use crate::manifest::{
    ClaimSpec, ClaimTemplate, Metadata, PodSpec, PodTemplate, Requirements, allows_overcommit, is_bytes,
    is_container_resource, is_extended,
};
use crate::size::Size;
use crate::workload::{Arrival, Blueprint, Life};
use crate::{Error, Name, Quantity, Result, Time};

/// The amounts that a request keeps for itself: those of a [`Size`], in its order, then the claim's.
const AMOUNTS: [&str; 5] = ["cpu", "memory", "limits.cpu", "limits.memory", "storage"];
const STORAGE: usize = 4;
/// The columns whose text goes into a blueprint.
const TRAITS: [&str; 9] =
    ["namespace", "kind", "class", "priority_class", "deadline", "node_selector", "tolerations", "spread", "labels"];
const OTHERS: [&str; 4] = ["time", "name", "duration", "end"];

type Amounts = [Option<Quantity>; 5];

fn is_known(name: &str) -> bool {
    AMOUNTS.contains(&name) || TRAITS.contains(&name) || OTHERS.contains(&name) || is_resource(name)
}

/// Whether a column holds the request or the limit of a resource.
fn is_resource(name: &str) -> bool {
    is_container_resource(name.strip_prefix("limits.").unwrap_or(name))
}

pub(super) fn read(opened: Opened, options: &TraceOptions) -> Result<Trace> {
    let file = opened.file.clone();
    let mut table = Table::from_opened(opened, &options.columns, is_known)?;
    let mut reader = Reader::new(&mut table, options)?;
    while let Some(row) = table.next_row()? {
        reader.add(row).map_err(|error| error.at(&row.place()))?;
    }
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
    /// What the current row's blueprint depends on, and the index of each blueprint by that.
    key: Vec<u8>,
    blueprints: FxHashMap<Box<[u8]>, u32>,
    is_dated: Option<bool>,
    ends_ignored: u64,
    trace: Trace,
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
            key: Vec::new(),
            blueprints: FxHashMap::default(),
            is_dated: None,
            ends_ignored: 0,
            trace: Trace::default(),
        })
    }

    #[inline]
    fn add(&mut self, row: Row) -> Result<()> {
        let time = instant(row, &self.time, &mut self.is_dated)?.unwrap_or(ALREADY_THERE);
        let life = self.life(row, time)?;
        let mut milli = [0; 5];
        self.key.clear();
        for (slot, column) in &self.amounts {
            let amount = read_amount(row, *slot, column)?;
            self.key.push(amount.map_or(0, |amount| if amount.is_zero() { 1 } else { 2 + amount.family() as u8 }));
            milli[*slot] = match amount.map(|amount| i64::try_from(amount.milli())) {
                Some(milli) => milli.map_err(|_| too_large(row, column))?,
                None => 0,
            };
        }
        for column in &self.traits {
            self.key.extend_from_slice(row.raw(column));
            self.key.push(0xff);
        }
        let blueprint = match self.blueprints.get(self.key.as_slice()) {
            Some(&blueprint) => blueprint,
            None => self.add_blueprint(row)?,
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
    fn add_blueprint(&mut self, row: Row) -> Result<u32> {
        let mut amounts = Amounts::default();
        for (slot, column) in &self.amounts {
            amounts[*slot] = read_amount(row, *slot, column)?;
        }
        let blueprint = Traits { row, columns: &self.traits }.blueprint(&amounts, self.team)?;
        let index = self.trace.blueprints.len() as u32;
        self.trace.blueprints.push(blueprint);
        self.blueprints.insert(self.key.as_slice().into(), index);
        Ok(index)
    }
}

#[inline(always)]
fn read_amount(row: Row, slot: usize, column: &Column) -> Result<Option<Quantity>> {
    if matches!(slot, Size::CPU | Size::CPU_LIMIT) { row.quantity(column) } else { row.bytes(column) }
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

#[cold]
fn above_limit(resource: &str) -> Error {
    Error::new(format!("the {resource} request is above its limit"))
        .remedy("Kubernetes refuses such a Pod: correct the row, or leave the limit empty")
}

/// The cells of a row that make its blueprint.
struct Traits<'a> {
    row: Row<'a>,
    columns: &'a [Column],
}

impl Traits<'_> {
    fn blueprint(&self, amounts: &Amounts, team: Option<&Name>) -> Result<Blueprint> {
        let team = self.name("namespace")?.or_else(|| team.cloned()).ok_or_else(|| {
            Error::new("this row has no namespace").remedy("fill it in, or give the workload a `team` for such rows")
        })?;
        let resources = self.resources(amounts)?;
        let storage = amounts[STORAGE].filter(|storage| !storage.is_zero());
        let asks_for_compute = resources.requests.iter().any(|(_, amount)| !amount.is_zero());
        let is_pod = match self.name("kind")?.map(|kind| kind.to_lowercase()).as_deref() {
            None => storage.is_none() || asks_for_compute,
            Some("pod") => true,
            Some("pvc" | "persistentvolumeclaim") if storage.is_some() && !asks_for_compute => false,
            Some("pvc" | "persistentvolumeclaim") => {
                return Err(Error::new("a claim needs `storage`, and can ask for nothing else")
                    .remedy("correct the row; a Pod with `storage` has a claim of its own"));
            }
            Some(other) => return Err(Error::unknown("kind", other, ["Pod", "PVC"])),
        };
        let class = self.name("class")?;
        let claim = storage.map(|storage| ClaimTemplate { spec: ClaimSpec::of(storage, class), ..Default::default() });
        let pod = is_pod.then(|| self.pod(resources)).transpose()?;
        Ok(Blueprint { team, pod: pod.map(Arc::new), claim: claim.map(Arc::new), object: None })
    }

    fn pod(&self, resources: Requirements) -> Result<PodTemplate> {
        let labels = self.parse("labels", brief::labels)?;
        let deadline = self.column("deadline").map_or(Ok(None), |column| self.row.span(column))?;
        let spec = PodSpec {
            priority_class_name: self.name("priority_class")?.unwrap_or_default(),
            active_deadline_seconds: deadline.map(|span| span.seconds().ceil() as i64).filter(|&seconds| seconds > 0),
            node_selector: self.parse("node_selector", brief::labels)?,
            tolerations: self.parse("tolerations", brief::tolerations)?,
            topology_spread_constraints: self.parse("spread", |text| brief::spread(text, &labels))?,
            ..PodSpec::of_one_container(resources)
        };
        Ok(PodTemplate { metadata: Metadata { labels, ..Metadata::default() }, spec })
    }

    fn resources(&self, amounts: &Amounts) -> Result<Requirements> {
        let mut given: Vec<_> = AMOUNTS.into_iter().zip(*amounts).take(STORAGE).collect();
        for column in self.columns.iter().filter(|column| is_resource(column.name())) {
            let resource = column.name().trim_start_matches("limits.");
            let amount = if is_bytes(resource) { self.row.bytes(column)? } else { self.row.quantity(column)? };
            if is_extended(resource) && amount.is_some_and(|amount| amount.milli() % 1000 != 0) {
                let remedy = "Kubernetes gives out whole devices; count shares as a resource of their own";
                return Err(self.row.blame(column, Error::new("the amount is not a whole number").remedy(remedy)));
            }
            given.push((column.name(), amount.filter(|amount| !amount.is_zero())));
        }
        let mut resources = Requirements::default();
        for (name, amount) in given.into_iter().filter_map(|(name, amount)| Some((name, amount?))) {
            match name.strip_prefix("limits.") {
                // Exports write 0 for no limit.
                Some(_) if amount.is_zero() => {}
                Some(resource) => resources.limits.set(resource, amount),
                None => resources.requests.set(name, amount),
            }
        }
        resources.requests.fill_from(&resources.limits);
        for (resource, request) in resources.requests.iter() {
            if !allows_overcommit(resource) {
                resources.limits.set(resource, request);
            } else if resources.limits.get(resource).is_some_and(|limit| limit.milli() < request.milli()) {
                return Err(above_limit(resource));
            }
        }
        Ok(resources)
    }

    fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name() == name)
    }

    fn name(&self, column: &str) -> Result<Option<Name>> {
        self.parse(column, |text| Ok((!text.is_empty()).then(|| text.into())))
    }

    fn parse<T: Default>(&self, column: &str, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
        let Some(column) = self.column(column) else { return Ok(T::default()) };
        parse(&self.row.text(column)?).map_err(|error| self.row.blame(column, error))
    }
}
