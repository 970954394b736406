//! The books: every quota's keys, and what stands charged to them.
//!
//! Objects that quotas cannot tell apart, but for their [`Size`], share a tariff. Which keys a tariff is charged
//! to is worked out when it or a quota appears, so that charging an object is a few additions.

use smallvec::SmallVec;

use super::keys::slot_of;
use super::{Usage, scope};
use crate::admission::Refusal;
use crate::cluster::{Id, Interner, Table, TariffId, TeamId, ids};
use crate::manifest::{LimitedResource, QuotaSpec, ScopeRequirement};
use crate::size::Size;
use crate::{Name, Quantity};

ids! {
    QuotaId,
    /// One key of one quota.
    LineId,
}

#[derive(Clone, Debug)]
pub(crate) struct Quota {
    pub name: Name,
    pub teams: Vec<TeamId>,
    /// Whether it is one of `shared_quotas`, and so no team's own ResourceQuota.
    pub is_shared: bool,
    pub scopes: Vec<ScopeRequirement>,
    /// In the order of their keys.
    pub lines: Vec<LineId>,
}

/// One key of one quota. Amounts are in thousandths. What every charge touches comes first, in one cache line.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(crate) struct Line {
    /// `hard` less what is used; negative once a quota is lowered below its use.
    pub room: i128,
    /// With this much room left, a charge is allowed and nothing to take note of.
    ample: i128,
    is_full: bool,
    /// The key is full with less room than this: the last request that it refused, or else anything at all.
    wanted: i128,
    /// The least room since [`Ledger::forget_lows`].
    pub least_room: i128,
    /// The most that it has lacked for one request, until a quota policy takes note.
    pub lacked: i128,
    /// False once the key or its quota is gone.
    pub in_force: bool,
    pub quota: QuotaId,
    pub key: Name,
    pub hard: Quantity,
    /// What objects use that the simulation was never given.
    unseen: Quantity,
}

impl Line {
    /// A key that allows nothing is a ban, and is never said to be full.
    fn least_request(&self) -> i128 {
        if self.hard.is_zero() { i128::MIN } else { 1 }
    }
}

/// Packed, so that the three of a usual quota leave their [`Tariff`] small.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
pub(super) struct Charge {
    pub line: LineId,
    /// Where the amount is in an object's size; past its end if it is the same for all.
    slot: u8,
    fixed: i128,
}

impl Charge {
    #[inline]
    pub fn amount(&self, size: &Size) -> i128 {
        size.0.get(usize::from(self.slot)).map_or(self.fixed, |&amount| amount.into())
    }
}

/// Aligned, so that it lies in three cache lines.
#[derive(Clone, Debug, Default)]
#[repr(align(32))]
pub(super) struct Tariff {
    /// By quota, then by key. Keys that the objects add nothing to are left out, and so are never checked.
    pub charges: SmallVec<Charge, 3>,
    pub objection: Option<Box<Refusal>>,
    /// How many objects are on this tariff, and the sum of their sizes, from which a new key is counted.
    live: i64,
    sizes: [i128; 4],
}

impl Tariff {
    fn total(&self, charge: &Charge) -> i128 {
        self.sizes.get(usize::from(charge.slot)).copied().unwrap_or(charge.fixed * i128::from(self.live))
    }
}

#[derive(Clone, Debug, Default)]
struct Books {
    /// In the order of their names.
    quotas: Vec<QuotaId>,
    tariffs: Vec<TariffId>,
    /// The keys that are in force or ever were.
    lines: Vec<LineId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Ledger {
    pub quotas: Table<QuotaId, Quota>,
    pub lines: Table<LineId, Line>,
    pub(super) tariffs: Table<TariffId, Tariff>,
    usages: Interner<TariffId, (TeamId, std::sync::Arc<Usage>)>,
    teams: Table<TeamId, Books>,
    pub(super) limited: Vec<LimitedResource>,
    /// The quotas in which a key has become full (1) or has room again (-1), until someone takes them.
    pub turns: Vec<(QuotaId, i32)>,
}

impl Ledger {
    pub fn new(limited: Vec<LimitedResource>) -> Self {
        Self { limited, ..Self::default() }
    }

    pub fn usage(&self, tariff: TariffId) -> &Usage {
        &self.usages[tariff].1
    }

    pub fn team_of(&self, tariff: TariffId) -> TeamId {
        self.usages[tariff].0
    }

    pub fn quotas_of(&self, team: TeamId) -> impl Iterator<Item = (QuotaId, &Quota)> {
        self.teams.get(team).into_iter().flat_map(|books| &books.quotas).map(|&id| (id, &self.quotas[id]))
    }

    pub fn all_lines_of(&self, team: TeamId) -> impl Iterator<Item = &Line> {
        self.teams.get(team).into_iter().flat_map(|books| &books.lines).map(|&line| &self.lines[line])
    }

    /// The tariff for a team's objects with this usage.
    pub fn tariff(&mut self, team: TeamId, usage: Usage) -> TariffId {
        let (tariff, is_new) = self.usages.add((team, usage.into()));
        if is_new {
            self.tariffs.push(Tariff::default());
            self.teams.entry(team).tariffs.push(tariff);
            self.price(tariff);
        }
        tariff
    }

    /// Starts to bring into the processor's cache a tariff, and the keys of a usual quota from its `first` on.
    #[inline(always)]
    pub fn prefetch(&self, tariff: TariffId, first: Option<LineId>) {
        self.tariffs.prefetch(tariff, 3);
        if let Some(first) = first {
            (0..3).for_each(|later| self.lines.prefetch(LineId::from_index(first.index() + later), 1));
        }
    }

    /// Charges an object if `sign` is 1, whether or not there is room, and releases it if `sign` is -1.
    #[inline(always)]
    pub fn book(&mut self, tariff: TariffId, size: &Size, sign: i64) {
        if self.post(tariff, size, sign) {
            self.note_rooms(tariff);
        }
    }

    /// The sums of [`Ledger::book`] alone. True if a key may be overdrawn, or have anything else to take note of.
    #[inline(always)]
    pub(super) fn post(&mut self, tariff: TariffId, size: &Size, sign: i64) -> bool {
        let (tariff, lines) = (&mut self.tariffs[tariff], self.lines.values_mut().into_slice());
        tariff.live += sign;
        for (sum, amount) in tariff.sizes.iter_mut().zip(size.0) {
            let amount = i128::from(amount as u64);
            *sum += if sign > 0 { amount } else { -amount };
        }
        let mut is_notable = sign > 0 && tariff.objection.is_some();
        for charge in &tariff.charges {
            let line = &mut lines[charge.line.index()];
            if sign > 0 {
                line.room -= charge.amount(size);
                is_notable |= line.room < line.ample;
            } else {
                line.room += charge.amount(size);
                is_notable |= line.is_full;
            }
        }
        is_notable
    }

    #[inline(never)]
    pub(super) fn note_rooms(&mut self, tariff: TariffId) {
        self.tariffs[tariff].charges.iter().for_each(|charge| note_room(&mut self.lines[charge.line], &mut self.turns));
    }

    /// Notes that a key had no room for `amount`.
    pub(super) fn note_refusal(&mut self, line: LineId, amount: i128) {
        let line = &mut self.lines[line];
        line.lacked = line.lacked.max(amount - line.room);
        if amount <= line.hard.milli() {
            line.wanted = amount;
            note_room(line, &mut self.turns);
        }
    }

    /// Adds a quota with no keys yet.
    pub fn add_quota(&mut self, name: Name, teams: Vec<TeamId>, is_shared: bool) -> QuotaId {
        let id =
            self.quotas.push(Quota { name, teams: teams.clone(), is_shared, scopes: Vec::new(), lines: Vec::new() });
        for team in teams {
            let quotas = &mut self.teams.entry(team).quotas;
            quotas.insert(quotas.partition_point(|&other| self.quotas[other].name <= self.quotas[id].name), id);
        }
        id
    }

    pub fn remove_quota(&mut self, id: QuotaId) {
        for &team in &self.quotas[id].teams {
            self.teams[team].quotas.retain(|&other| other != id);
        }
        self.set_quota(id, &QuotaSpec::default());
    }

    /// Gives a quota new keys and scopes, and counts what exists against them. Nothing is evicted.
    pub fn set_quota(&mut self, id: QuotaId, spec: &QuotaSpec) {
        let old = std::mem::take(&mut self.quotas[id].lines);
        old.iter().for_each(|&line| self.lines[line].in_force = false);
        for (key, hard) in spec.hard.iter() {
            let kept = old.iter().copied().find(|&line| self.lines[line].key == *key);
            let line = kept.unwrap_or_else(|| {
                let (key, unseen) = (key.clone(), Quantity::ZERO);
                let line = self.lines.push(Line {
                    room: 0,
                    ample: i128::MAX,
                    least_room: i128::MAX,
                    wanted: 1,
                    is_full: false,
                    lacked: 0,
                    in_force: true,
                    quota: id,
                    key,
                    hard,
                    unseen,
                });
                self.quotas[id].teams.iter().for_each(|&team| self.teams[team].lines.push(line));
                line
            });
            (self.lines[line].hard, self.lines[line].in_force) = (hard, true);
            self.quotas[id].lines.push(line);
        }
        self.quotas[id].scopes = scope::requirements(spec);
        for tariff in self.tariffs_under(id).collect::<Vec<_>>() {
            self.price(tariff);
        }
        for line in old.into_iter().chain(self.quotas[id].lines.clone()) {
            self.recount(line);
        }
    }

    /// Counts toward a key what objects that the simulation never saw use of it.
    pub fn set_unseen(&mut self, line: LineId, amount: Quantity) {
        self.lines[line].unseen = amount;
        self.recount(line);
    }

    /// What is used of a key, counted afresh, in the family of its first term.
    pub fn used(&self, line: LineId) -> Quantity {
        self.terms(line).fold(self.lines[line].unseen, |sum, term| sum + term)
    }

    /// The same as [`Ledger::used`], from the running total.
    pub fn booked(&self, id: LineId) -> Quantity {
        let line = &self.lines[id];
        let first = std::iter::once(line.unseen).chain(self.terms(id)).find(|term| !term.is_zero());
        Quantity::new(line.hard.milli() - line.room, first.unwrap_or_default().family())
    }

    /// Starts the record of each key's least room anew.
    pub fn forget_lows(&mut self) {
        for line in self.lines.values_mut() {
            line.least_room = i128::MAX;
            note_room(line, &mut self.turns);
        }
    }

    fn tariffs_under(&self, quota: QuotaId) -> impl Iterator<Item = TariffId> {
        self.quotas[quota].teams.iter().flat_map(|&team| &self.teams[team].tariffs).copied()
    }

    fn terms(&self, line: LineId) -> impl Iterator<Item = Quantity> {
        self.tariffs_under(self.lines[line].quota).filter_map(move |id| {
            let tariff = &self.tariffs[id];
            let charge = tariff.charges.iter().find(|charge| charge.line == line && tariff.live > 0)?;
            Some(Quantity::new(tariff.total(charge), self.usage(id).amounts.get(&self.lines[line].key)?.family()))
        })
    }

    fn recount(&mut self, id: LineId) {
        let used = self.used(id).milli();
        let line = &mut self.lines[id];
        line.room = if line.in_force { line.hard.milli() - used } else { i128::MAX };
        line.wanted = line.least_request();
        note_room(line, &mut self.turns);
    }

    /// Works out which keys a tariff is charged to, and whether quotas refuse it whatever room they have.
    fn price(&mut self, id: TariffId) {
        let (team, usage) = (self.team_of(id), self.usage(id));
        let mut charges = SmallVec::new();
        for &line in self.matching(team, usage).flat_map(|(_, quota)| &quota.lines) {
            let key = &self.lines[line].key;
            let fixed = usage.amounts.milli(key);
            if fixed > 0 {
                let slot = slot_of(key).filter(|_| fixed < i64::MAX.into()).map_or(u8::MAX, |slot| slot as u8);
                charges.push(Charge { line, slot, fixed });
            }
        }
        let objection = self.objection(team, usage).map(Box::new);
        (self.tariffs[id].charges, self.tariffs[id].objection) = (charges, objection);
    }
}

/// Takes note of a key that has less room than ever, is newly full, or has room again.
#[inline]
fn note_room(line: &mut Line, turns: &mut Vec<(QuotaId, i32)>) {
    line.least_room = line.least_room.min(line.room);
    if line.is_full != (line.room < line.wanted) {
        line.is_full = !line.is_full;
        if !line.is_full {
            line.wanted = line.least_request();
        }
        turns.push((line.quota, if line.is_full { 1 } else { -1 }));
    }
    line.ample = line.least_room.max(line.wanted).max(0);
}
