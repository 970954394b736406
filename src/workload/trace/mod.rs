//! Recorded demand: read once into a [`Trace`], then placed on a run's clock by a [`Replay`].

pub(crate) mod brief;
mod csv;
mod history;
mod prometheus;
mod replay;
mod traits;

use std::collections::BTreeSet;
use std::path::Path;

pub use prometheus::{Metrics, Prometheus};
pub(super) use replay::Replayed;
pub use replay::{Replay, WhatIf};

use super::{Arrival, Blueprint, Life};
use crate::input::{Mapping, Opened};
use crate::manifest::Manifest;
use crate::size::Size;
use crate::{Error, Name, Result, Time};

/// The time of what was already there when the recording began.
const ALREADY_THERE: Time = Time::from_micros(-Time::NEVER.micros());
const RUNS: i64 = 1;
const UNCOUNTED: i64 = 2;
const WIDE: i64 = 4;
const CPU_BITS: u32 = 22;
const MOST_REQUESTS: usize = 500_000_000;

/// How to read a recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceOptions {
    /// Where a CSV file has each column, if its headers are not the product's own.
    pub columns: Mapping,
    /// The team of a request that names none.
    pub team: Option<Name>,
    /// Whether a log also supplies the nodes, quotas and LimitRanges that it shows.
    pub with_cluster: bool,
}

/// The requests of a recording, in time order.
#[derive(Debug, Default)]
pub struct Trace {
    blueprints: Vec<Blueprint>,
    requests: Vec<Request>,
    /// The amounts that do not fit in a request: a size, and then storage.
    wide_amounts: Vec<(Size, i64)>,
    /// Whether a request has been added after a later one.
    is_unsorted: bool,
    /// Every name, one after another, and by serial number where each ends.
    names: Vec<u8>,
    name_ends: Vec<u32>,
    is_dated: bool,
    /// When the recording began, if it says.
    begins: Option<Time>,
    has_denials: bool,
    /// By serial number: the uid of the object or, if it was never created, of its controller. Empty if none has one.
    uids: Vec<Name>,
    manifests: Vec<Manifest>,
    notes: Vec<String>,
}

/// An [`Arrival`] in half the room, since there are millions.
#[derive(Clone, Copy, Debug)]
struct Request {
    time: Time,
    /// Its life in microseconds, above the bits [`RUNS`], [`UNCOUNTED`] and [`WIDE`].
    life: i64,
    /// Its bytes of memory above its millicores or, with the bit [`WIDE`] in its life, an index into the wide amounts.
    amounts: u64,
    blueprint: u32,
    serial: u32,
}

impl Trace {
    /// Reads a recording, whose format is recognised from its content.
    pub fn read(path: &Path, options: &TraceOptions) -> Result<Self> {
        let opened = Opened::new(path)?;
        if opened.head.starts_with(b"apiVersion:") {
            let remedy = "a snapshot goes under `manifests`; a watch needs `-o json`";
            return Err(opened.file.error("these are Kubernetes objects in YAML, not a recording").remedy(remedy));
        }
        let is_table = !opened.is_json() && !history::is_simkube(&opened.head);
        if let Some(source) = options.columns.values().next().filter(|_| !is_table) {
            return Err(source.place.error("only a CSV trace has columns").remedy("take `columns` out"));
        }
        if options.with_cluster && is_table {
            let remedy = "take `with_cluster` out, and give `nodes` and `quotas`";
            return Err(opened.file.error("a CSV trace holds no nodes or quotas").remedy(remedy));
        }
        let read = match opened.is_json() {
            true => history::read_log,
            false if is_table => csv::read,
            false => history::read_simkube,
        };
        let mut trace = read(opened, options)?.sorted();
        if trace.requests.is_empty() {
            trace.notes.push(format!("{} holds no requests", path.file_name().unwrap_or_default().display()));
        }
        Ok(trace)
    }

    fn sorted(mut self) -> Self {
        if self.is_unsorted {
            self.requests.sort_unstable_by_key(|request| (request.time, request.serial));
        }
        self
    }

    /// Each request with its name, on the recording's own clock. What was there when the recording began is at minus
    /// [`Time::NEVER`].
    pub(crate) fn recorded(&self) -> impl Iterator<Item = (&str, Arrival)> {
        let begins = self.beginning();
        self.requests.iter().filter_map(move |request| {
            let mut arrival = self.arrival(request);
            if (ALREADY_THERE + Time::TICK..begins).contains(&arrival.time) {
                arrival.life = match arrival.life {
                    Life::Runs(span) if arrival.time + span > begins => Life::Runs(arrival.time + span - begins),
                    Life::Until(end) if end > begins => Life::Until(end),
                    _ => return None,
                };
                arrival.time = ALREADY_THERE;
            }
            Some((self.name(request.serial as usize), arrival))
        })
    }

    /// What its requests have in common.
    pub fn blueprints(&self) -> &[Blueprint] {
        &self.blueprints
    }

    /// Whether its times count from 1970, and not from the start of the recording.
    pub fn is_dated(&self) -> bool {
        self.is_dated
    }

    /// What cannot be replayed as it was recorded, and columns left unused.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The teams that it has requests of.
    pub fn teams(&self) -> BTreeSet<&Name> {
        self.blueprints.iter().map(|blueprint| &blueprint.team).collect()
    }

    /// The classes that its requests name and, if they were asked for, its nodes, quotas and LimitRanges.
    pub fn manifests(&self) -> &[Manifest] {
        &self.manifests
    }

    /// Adds a request, whose name has just been appended to `names`, and gives it the next serial number.
    #[inline(always)]
    fn push(&mut self, arrival: Arrival) -> Result<()> {
        let Arrival { time, blueprint, size, storage, life, counted, .. } = arrival;
        let serial = self.requests.len();
        let name_end = u32::try_from(self.names.len()).ok().filter(|_| serial < MOST_REQUESTS).ok_or_else(|| {
            Error::new(format!("a trace can hold {MOST_REQUESTS} requests and 4 GiB of names")).remedy("split it")
        })?;
        self.name_ends.push(name_end);
        let [cpu, memory, cpu_limit, memory_limit] = size.0.map(|amount| amount as u64);
        let bytes = memory / 1000;
        let unfit =
            cpu >> CPU_BITS | bytes >> (64 - CPU_BITS) | (memory % 1000) | cpu_limit | memory_limit | storage as u64;
        let (amounts, width) = if unfit == 0 {
            (bytes << CPU_BITS | cpu, 0)
        } else {
            self.wide_amounts.push((size, storage));
            (self.wide_amounts.len() as u64 - 1, WIDE)
        };
        let life = match life {
            Life::Runs(span) => span.micros() << 3 | RUNS,
            Life::Until(end) => end.micros() << 3,
        } | if counted { 0 } else { UNCOUNTED };
        self.is_unsorted |= self.requests.last().is_some_and(|last| last.time > time);
        self.requests.push(Request { time, life: life | width, amounts, blueprint, serial: serial as u32 });
        Ok(())
    }

    /// A request as it was recorded, on the recording's own clock.
    #[inline(always)]
    fn arrival(&self, request: &Request) -> Arrival {
        let &Request { time, life, amounts, blueprint, serial } = request;
        let (size, storage) = if life & WIDE == 0 {
            (Size([amounts % (1 << CPU_BITS), (amounts >> CPU_BITS) * 1000, 0, 0].map(|amount| amount as i64)), 0)
        } else {
            self.wide_amounts[amounts as usize]
        };
        let (span, counted) = (Time::from_micros(life >> 3), life & UNCOUNTED == 0);
        let life = if life & RUNS != 0 { Life::Runs(span) } else { Life::Until(span) };
        Arrival { time, blueprint, serial, size, storage, life, counted }
    }

    fn name(&self, serial: usize) -> &str {
        let start = serial.checked_sub(1).map_or(0, |before| self.name_ends[before]);
        str::from_utf8(&self.names[start as usize..self.name_ends[serial] as usize]).unwrap_or_default()
    }

    /// When the recording begins: at zero or, if it has dates, at the earliest.
    fn beginning(&self) -> Time {
        let first_end = || {
            let lives = self.requests.iter().map(|request| self.arrival(request).life);
            lives.filter_map(|life| if let Life::Until(end) = life { Some(end) } else { None }).min()
        };
        let first = self.requests.get(self.index_at(ALREADY_THERE + Time::TICK)).map(|request| request.time);
        if self.is_dated { self.begins.or(first).or_else(first_end).unwrap_or_default() } else { Time::ZERO }
    }

    /// The index of the first request at or after `time`.
    fn index_at(&self, time: Time) -> usize {
        self.requests.partition_point(|request| request.time < time)
    }
}
