//! A trace placed on a run's clock, changed as a what-if question asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashSet;
use smol_str::format_smolstr;

use super::{ALREADY_THERE, Request, TICK, Trace};
use crate::input::Moment;
use crate::plan::Clock;
use crate::random::Stream;
use crate::workload::{Arrival, Blueprint, Life};
use crate::{Error, Name, Result, Time};

/// The most requests in one seed.
const MOST_ARRIVALS: f64 = 2e9;

/// Changes to a recording. The default changes nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct WhatIf {
    /// How many times each request is made, on average.
    pub scale: f64,
    /// How many times the window is played.
    pub repeat: u32,
    /// The time from one playing to the next; by default the window's length, rounded up.
    pub every: Option<Time>,
    /// The start of the window: a date, or the time since the recording began.
    pub from: Option<Moment>,
    /// The end of the window.
    pub to: Option<Moment>,
    /// The only teams to replay, if not all.
    pub only: Option<Vec<Name>>,
    /// Teams to leave out.
    pub except: Vec<Name>,
    /// New names for teams.
    pub rename: BTreeMap<Name, Name>,
    /// The length of the blocks, such as days, that each seed draws from the window in place of the window itself.
    pub resample: Option<Time>,
}

impl Default for WhatIf {
    fn default() -> Self {
        let (except, rename) = Default::default();
        Self { scale: 1.0, repeat: 1, every: None, from: None, to: None, only: None, except, rename, resample: None }
    }
}

impl WhatIf {
    /// What a recorded team is called in the replay, unless it is left out.
    pub fn new_name<'a>(&'a self, team: &'a Name) -> Option<&'a Name> {
        let is_kept = self.only.as_ref().is_none_or(|only| only.contains(team)) && !self.except.contains(team);
        is_kept.then(|| self.rename.get(team).unwrap_or(team))
    }
}

/// A recorded workload.
#[derive(Clone, Debug)]
pub struct Replay {
    name: Name,
    trace: Arc<Trace>,
    blueprints: Vec<Blueprint>,
    /// For each of the trace's blueprints, its index here, unless its team is left out.
    kept: Vec<Option<u32>>,
    /// By serial number, whether a request is left out. Empty if none is.
    held: Vec<bool>,
    notes: Vec<String>,
    scale: f64,
    /// Whether nothing is replayed before the window.
    is_cut: bool,
    /// The start of the window on the recording's clock, and the instant after its end.
    from: Time,
    to: Time,
    /// The time from the start of the window to its last arrival.
    last: Time,
    period: Time,
    laps: u32,
    block: Option<Time>,
}

impl Replay {
    /// The workload called `name`, which replays `trace`.
    pub fn new(name: Name, trace: Arc<Trace>, what_if: &WhatIf) -> Result<Self> {
        let (blueprints, kept) = choose_teams(&trace, what_if)?;
        let (from, to) = window(&trace, what_if)?;
        let last = trace.requests[..trace.index_at(to)].last().map_or(from, |last| last.time.max(from)) - from;
        let length = if what_if.to.is_some() { to - from } else { round_up(last + TICK) };
        let period = what_if.every.unwrap_or(length);
        if period <= last && what_if.repeat > 1 {
            return Err(Error::new(format!("the recording takes {last}, so it cannot be repeated every {period}"))
                .remedy("repeat it less often, or cut a shorter `window`"));
        }
        let (scale, laps, block) = (what_if.scale, what_if.repeat, what_if.resample);
        let arrivals = trace.index_at(to) as f64 * scale * f64::from(laps);
        if arrivals > MOST_ARRIVALS {
            return Err(Error::new(format!("the replay would make {arrivals:.1e} requests in each seed"))
                .remedy(format!("the limit is {MOST_ARRIVALS:e}: scale or repeat it less")));
        }
        let (held, notes, is_cut) = (Vec::new(), trace.notes.clone(), what_if.from.is_some());
        let replay =
            Self { name, trace, blueprints, kept, held, notes, is_cut, scale, from, to, last, period, laps, block };
        if let Some(block) = block.filter(|&block| replay.whole_blocks(block) < 2) {
            return Err(Error::new(format!("the recording takes {last}, which is not two whole blocks of {block}"))
                .remedy("resample shorter blocks, or use a longer recording"));
        }
        Ok(replay)
    }

    /// Leaves out the objects that a snapshot holds, and the denied requests that its controllers make again.
    pub fn leave_out<'a>(&mut self, uids: impl Iterator<Item = &'a Name>) {
        if self.trace.uids.is_empty() {
            return;
        }
        let uids: FxHashSet<&Name> = uids.filter(|uid| !uid.is_empty()).collect();
        self.held = self.trace.uids.iter().map(|uid| uids.contains(uid)).collect();
        let held = self.trace.requests.iter().map(|request| self.trace.arrival(request));
        let held: Vec<_> = held.filter(|arrival| arrival.counted && self.held[arrival.serial as usize]).collect();
        if !held.is_empty() {
            let ending = held.iter().filter(|arrival| arrival.life != Life::Until(Time::NEVER)).count();
            self.notes.push(format!(
                "{} requests of `{}` are left to the snapshot, which holds them or their controllers; \
                 the recorded ends of {ending} of them are not replayed",
                held.len(),
                self.name
            ));
        }
    }

    /// The date at which the replay begins, if the recording has dates.
    pub fn first_date(&self) -> Option<Timestamp> {
        self.trace.is_dated.then(|| self.from.after(Timestamp::UNIX_EPOCH))
    }

    /// When the last request can be made, in a run that begins at `start`.
    pub fn last_arrival(&self, start: Option<Timestamp>) -> Time {
        let last = self.period * (i64::from(self.laps) - 1) + self.last;
        (last + self.from - self.origin(start)).clamp(Time::ZERO, Time::NEVER)
    }

    /// What its arrivals have in common.
    pub fn blueprints(&self) -> &[Blueprint] {
        &self.blueprints
    }

    /// Whether seeds differ in demand.
    pub fn is_random(&self) -> bool {
        self.block.is_some()
    }

    /// Whether the recording holds only what was admitted, and so hides the demand that quotas turned away.
    pub fn lacks_denials(&self) -> bool {
        !self.trace.has_denials
    }

    /// Whether the recording supplies classes, quotas or nodes as well as requests.
    pub fn supplies_objects(&self) -> bool {
        !self.trace.manifests().is_empty()
    }

    /// What the reader of the results should know about the recording.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The name of an arrival: the recorded one, with a number if it is a copy.
    pub fn name_of(&self, serial: u32) -> Name {
        let count = self.trace.requests.len();
        match (self.trace.name(serial as usize % count), serial as usize / count) {
            ("", _) => format_smolstr!("{}-{serial}", self.name),
            (name, 0) => name.into(),
            (name, copy) => format_smolstr!("{name}-copy{copy}"),
        }
    }

    /// The arrivals inside a run, in time order.
    pub fn arrivals(&self, seed: u64, clock: &Clock) -> Replayed<'_> {
        let origin = self.origin(clock.start);
        let end = if clock.includes_end { clock.duration + TICK } else { clock.duration };
        Replayed {
            replay: self,
            requests: self.trace.requests[..self.trace.index_at(self.from)].iter(),
            shift: Time::ZERO - origin,
            recording_begins: self.trace.beginning().min(self.from) - origin,
            opening: self.from - origin,
            earliest: if self.is_cut { (self.from - origin).max(Time::ZERO) } else { Time::ZERO },
            end: end.min(self.last_arrival(clock.start) + TICK),
            makes_copies: self.scale != 1.0 || self.laps > 1 || self.is_random(),
            replaced_after: None,
            parts: 0,
            copying: None,
            stream: Stream::new(seed, &["workload", &self.name, "resample"]),
        }
    }

    /// Time zero of the run, on the recording's clock.
    fn origin(&self, start: Option<Timestamp>) -> Time {
        start.filter(|_| self.trace.is_dated).map_or(self.from, |start| Moment::from(start).time)
    }

    /// A recording stops at its last arrival, so a block that it all but fills is whole.
    fn whole_blocks(&self, block: Time) -> u32 {
        let length =
            if self.to < Time::NEVER { (self.to - self.from).min(round_up(self.last + TICK)) } else { self.last };
        let slack = if self.to < Time::NEVER { 0 } else { block.micros() / 20 };
        ((length.micros() + slack) / block.micros()).try_into().unwrap_or(u32::MAX)
    }

    /// How many times a request is made. The golden ratio spreads the odd copies evenly over any pattern of rows,
    /// and a larger scale keeps those of a smaller.
    fn copies(&self, serial: u32) -> u32 {
        let rank = f64::from(serial.wrapping_add(1).wrapping_mul(0x9e37_79b9)) / 4_294_967_296.0;
        (self.scale + rank) as u32
    }
}

/// To whole days, so that a repeat keeps the time of day; a shorter span to whole hours, minutes or seconds.
fn round_up(span: Time) -> Time {
    let unit = [Time::DAY, Time::HOUR, Time::MINUTE].into_iter().find(|&unit| span * 2 > unit).unwrap_or(Time::SECOND);
    unit * ((span + unit - TICK).micros() / unit.micros())
}

fn window(trace: &Trace, what_if: &WhatIf) -> Result<(Time, Time)> {
    let first = trace.beginning();
    let place = |moment: Moment| match (moment.is_date, trace.is_dated) {
        (true, false) => Err(Error::new("the window has a date, and the recording has none")
            .remedy("give the time since the recording began, such as 7d")),
        (true, true) => Ok(moment.time),
        (false, _) => Ok(first + moment.time),
    };
    let (from, to) = (what_if.from.map_or(Ok(first), place)?, what_if.to.map_or(Ok(Time::NEVER), place)?);
    let is_cut = what_if.from.is_some() || what_if.to.is_some();
    if is_cut && trace.index_at(from) >= trace.index_at(to) {
        let length = trace.requests.last().map_or(first, |request| request.time.max(first)) - first;
        let date = if trace.is_dated { format!(" from {}", first.after(Timestamp::UNIX_EPOCH)) } else { String::new() };
        return Err(Error::new("no request is made inside the window")
            .remedy(format!("choose a part of the recording, which takes {length}{date}")));
    }
    Ok((from, to))
}

fn choose_teams(trace: &Trace, what_if: &WhatIf) -> Result<(Vec<Blueprint>, Vec<Option<u32>>)> {
    let teams = trace.teams();
    let mut named = what_if.only.iter().flatten().chain(&what_if.except).chain(what_if.rename.keys());
    if let Some(unknown) = named.find(|team| !teams.contains(team)) {
        return Err(Error::unknown("team of the recording", unknown, teams));
    }
    let mut blueprints = Vec::new();
    let keep = |blueprint: &Blueprint| {
        blueprints.push(Blueprint { team: what_if.new_name(&blueprint.team)?.clone(), ..blueprint.clone() });
        Some(blueprints.len() as u32 - 1)
    };
    let kept = trace.blueprints.iter().map(keep).collect();
    Ok((blueprints, kept))
}

/// The arrivals of a [`Replay`]. It plays what came before the window, then one part after another: a lap of the
/// whole window, or a block drawn from it.
#[derive(Clone, Debug)]
pub struct Replayed<'a> {
    replay: &'a Replay,
    /// What is left of the current part, and what to add to its times.
    requests: std::slice::Iter<'a, Request>,
    shift: Time,
    /// On the run's clock: when the recording and the window begin, the earliest arrival, and the instant after the last.
    recording_begins: Time,
    opening: Time,
    earliest: Time,
    end: Time,
    /// How long a request with no recorded end stays, if a later lap will make it again.
    replaced_after: Option<Time>,
    parts: u32,
    makes_copies: bool,
    /// An arrival, and how many more copies of it to make.
    copying: Option<(Arrival, u32)>,
    stream: Stream,
}

impl Replayed<'_> {
    #[cold]
    fn begin_part(&mut self) -> Option<()> {
        let Replay { trace, from, to, last, period, laps, block, .. } = self.replay;
        let start = block.unwrap_or(*period) * self.parts.into();
        let last_lap = *period * (i64::from(*laps) - 1);
        if start > last_lap + *last || self.opening + start >= self.end {
            return None;
        }
        let (from, to) = block.map_or((*from, *to), |block| {
            let from = *from + block * self.stream.below(self.replay.whole_blocks(block)).into();
            (from, (from + block).min(*to))
        });
        self.requests = trace.requests[trace.index_at(from)..trace.index_at(to)].iter();
        self.shift = self.opening + start - from;
        self.replaced_after = (start < last_lap).then_some(*period);
        self.parts = self.parts.checked_add(1)?;
        Some(())
    }

    /// The request on the run's clock, unless it is over before the replay begins.
    #[inline]
    fn place(&self, recorded: Arrival) -> Option<Arrival> {
        let asked = recorded.time + self.shift;
        let time = asked.max(self.earliest);
        let late = if recorded.time == ALREADY_THERE { time - self.recording_begins.min(time) } else { time - asked };
        let (life, left) = match recorded.life {
            Life::Runs(span) => (Life::Runs(span - late), span - late),
            Life::Until(Time::NEVER) => {
                let end = self.replaced_after.map_or(Time::NEVER, |period| asked + period);
                (Life::Until(end), end - time)
            }
            Life::Until(end) => (Life::Until(end + self.shift), end + self.shift - time),
        };
        let is_there = left > Time::ZERO || left == Time::ZERO && late == Time::ZERO;
        is_there.then_some(Arrival { time, life, ..recorded })
    }

    /// The next request that is replayed, with the serial number that it was recorded with.
    #[inline]
    fn next_request(&mut self) -> Option<Arrival> {
        loop {
            let Some(request) = self.requests.next() else {
                self.begin_part()?;
                continue;
            };
            let Some(blueprint) = self.replay.kept[request.blueprint as usize] else { continue };
            if self.replay.held.get(request.serial as usize) == Some(&true) {
                continue;
            }
            if let Some(arrival) = self.place(self.replay.trace.arrival(request)) {
                return (arrival.time < self.end).then_some(Arrival { blueprint, ..arrival });
            }
        }
    }

    fn next_copy(&mut self) -> Option<Arrival> {
        loop {
            match &mut self.copying {
                Some((arrival, left @ 1..)) => {
                    *left -= 1;
                    let count = self.replay.trace.requests.len() as u64;
                    let per_part = self.replay.scale.ceil() as u64;
                    let nth = self.replay.copies(arrival.serial) - 1 - *left;
                    let copy = u64::from(self.parts.saturating_sub(1)) * per_part + u64::from(nth);
                    // Serial numbers only give names, which begin again when the numbers run out.
                    let serial = arrival.serial + (copy % ((1 << 32) / count) * count) as u32;
                    return Some(Arrival { serial, ..*arrival });
                }
                _ => {
                    let arrival = self.next_request()?;
                    self.copying = Some((arrival, self.replay.copies(arrival.serial)));
                }
            }
        }
    }
}

impl Iterator for Replayed<'_> {
    type Item = Arrival;

    #[inline]
    fn next(&mut self) -> Option<Arrival> {
        if self.makes_copies { self.next_copy() } else { self.next_request() }
    }
}
