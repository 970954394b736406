//! Recorded demand: read once into a [`Trace`], then placed on a run's clock by a [`Replay`].

pub(crate) mod brief;
mod csv;
mod replay;

use std::path::Path;

pub use replay::{Replay, Replayed, WhatIf};

use super::{Arrival, Blueprint, Life};
use crate::input::{Mapping, open};
use crate::size::Size;
use crate::{Error, Name, Place, Result, Time};

/// The time of what was already there when the recording began.
const ALREADY_THERE: Time = Time::from_micros(-Time::NEVER.micros());
const TICK: Time = Time::from_micros(1);
const MOST_REQUESTS: usize = 500_000_000;

/// How to read a recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceOptions {
    /// Where a CSV file has each column, if its headers are not the product's own.
    pub columns: Mapping,
    /// The team of a request that names none.
    pub team: Option<Name>,
}

/// The requests of a recording, in time order.
#[derive(Debug, Default)]
pub struct Trace {
    blueprints: Vec<Blueprint>,
    requests: Vec<Request>,
    /// By serial number: the cpu limit, memory limit and storage. Empty if no request has any.
    rare_amounts: Vec<[i64; 3]>,
    /// Every name, one after another, and by serial number where each ends.
    names: Vec<u8>,
    name_ends: Vec<u32>,
    /// Whether times count from 1970, and not from the start of the recording.
    is_dated: bool,
    has_denials: bool,
    notes: Vec<String>,
}

/// An [`Arrival`] in half the room, since there are millions.
#[derive(Clone, Copy, Debug)]
struct Request {
    time: Time,
    /// Twice the microseconds of its life, and one more if it runs so long from placement.
    life: i64,
    cpu: i64,
    memory: i64,
    blueprint: u32,
    serial: u32,
}

impl Trace {
    /// Reads a recording, whose format is recognised from its content.
    pub fn read(path: &Path, options: &TraceOptions) -> Result<Self> {
        let mut trace = csv::read(open(path)?, Place::file(path), options)?;
        if !trace.requests.is_sorted_by_key(|request| request.time) {
            trace.requests.sort_unstable_by_key(|request| (request.time, request.serial));
        }
        Ok(trace)
    }

    /// Adds a request, whose name has just been appended to `names`.
    #[inline]
    fn push(&mut self, time: Time, life: Life, blueprint: u32, size: Size, storage: i64) -> Result<()> {
        let serial = self.requests.len();
        let name_end = u32::try_from(self.names.len()).ok().filter(|_| serial < MOST_REQUESTS).ok_or_else(|| {
            Error::new(format!("a trace can hold {MOST_REQUESTS} requests and 4 GiB of names")).remedy("split it")
        })?;
        self.name_ends.push(name_end);
        let rare = [size.0[Size::CPU_LIMIT], size.0[Size::MEMORY_LIMIT], storage];
        if rare != [0; 3] {
            self.rare_amounts.resize(serial, [0; 3]);
            self.rare_amounts.push(rare);
        }
        let life = match life {
            Life::Runs(span) => span.micros() * 2 + 1,
            Life::Until(end) => end.micros() * 2,
        };
        let (cpu, memory) = (size.0[Size::CPU], size.0[Size::MEMORY]);
        self.requests.push(Request { time, life, cpu, memory, blueprint, serial: serial as u32 });
        Ok(())
    }

    /// A request as it was recorded, on the recording's own clock.
    #[inline]
    fn arrival(&self, request: &Request) -> Arrival {
        let &Request { time, life, cpu, memory, blueprint, serial } = request;
        let [cpu_limit, memory_limit, storage] = self.rare_amounts.get(serial as usize).copied().unwrap_or_default();
        let span = Time::from_micros(life >> 1);
        let life = if life & 1 == 1 { Life::Runs(span) } else { Life::Until(span) };
        let size = Size([cpu, memory, cpu_limit, memory_limit]);
        Arrival { time, blueprint, serial, size, storage, life, counted: true }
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
        let first = self.requests.get(self.index_at(ALREADY_THERE + TICK)).map(|request| request.time);
        if self.is_dated { first.or_else(first_end).unwrap_or_default() } else { Time::ZERO }
    }

    /// The index of the first request at or after `time`.
    fn index_at(&self, time: Time) -> usize {
        self.requests.partition_point(|request| request.time < time)
    }
}
