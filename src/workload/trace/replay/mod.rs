//! A trace placed on a run's clock, changed as a what-if question asks.

mod arrivals;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use arrivals::Replayed;
use jiff::Timestamp;
use rustc_hash::FxHashSet;
use smol_str::format_smolstr;
use unicode_normalization::UnicodeNormalization;

use super::Trace;
use crate::input::Moment;
use crate::workload::{Blueprint, Life};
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
        let length = if what_if.to.is_some() { to - from } else { round_up(last + Time::TICK) };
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
        let notes = trace.notes.iter().cloned().chain(lookalikes(&blueprints)).collect();
        let (held, is_cut) = (Vec::new(), what_if.from.is_some());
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

    /// Time zero of the run, on the recording's clock.
    fn origin(&self, start: Option<Timestamp>) -> Time {
        start.filter(|_| self.trace.is_dated).map_or(self.from, |start| Moment::from(start).time)
    }

    /// A recording stops at its last arrival, so a block that it all but fills is whole.
    fn whole_blocks(&self, block: Time) -> u32 {
        let length =
            if self.to < Time::NEVER { (self.to - self.from).min(round_up(self.last + Time::TICK)) } else { self.last };
        let slack = if self.to < Time::NEVER { 0 } else { block.micros() / 20 };
        ((length.micros() + slack) / block.micros()).try_into().unwrap_or(u32::MAX)
    }
}

/// To whole days, so that a repeat keeps the time of day; a shorter span to whole hours, minutes or seconds.
fn round_up(span: Time) -> Time {
    let unit = [Time::DAY, Time::HOUR, Time::MINUTE].into_iter().find(|&unit| span * 2 > unit).unwrap_or(Time::SECOND);
    unit * ((span + unit - Time::TICK).micros() / unit.micros())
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

/// A note on teams that are probably one, typed in two ways.
fn lookalikes(blueprints: &[Blueprint]) -> Option<String> {
    let mut spellings = BTreeMap::<String, Vec<&str>>::new();
    for team in blueprints.iter().map(|blueprint| &blueprint.team).collect::<BTreeSet<_>>() {
        let plain = team.nfkc().collect::<String>().to_lowercase();
        spellings.entry(plain.trim_end_matches(['.', ',']).into()).or_default().push(team);
    }
    let alike: Vec<_> = spellings.values().filter(|teams| teams.len() > 1).map(|teams| teams.join(" and ")).collect();
    (!alike.is_empty()).then(|| format!("these are different teams, unless `rename` joins them: {}", alike.join("; ")))
}
