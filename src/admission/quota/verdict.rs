//! Whether quotas let an object in, and what they say if they do not.

use smallvec::SmallVec;

use super::Usage;
use super::ledger::{Ledger, LineId, Quota, QuotaId, Tariff};
use crate::admission::{Reason, Refusal};
use crate::cluster::{TariffId, TeamId};
use crate::manifest::{Kind, LimitedResource, ScopeRequirement, counted_resource};
use crate::size::Size;
use crate::{Name, Quantity};

/// A refusal at admission. One for lack of room is a few numbers, and gets its words only when someone asks.
#[derive(Clone, Debug)]
pub(crate) enum Denial {
    /// The keys of one quota that lack room, each with what was asked of it in thousandths.
    Exceeded(TariffId, SmallVec<(LineId, i128), 2>),
    Other(Refusal),
}

impl From<Refusal> for Denial {
    fn from(refusal: Refusal) -> Self {
        Self::Other(refusal)
    }
}

impl Ledger {
    /// Charges a new object, if every quota allows it.
    #[inline(always)]
    pub fn admit(&mut self, id: TariffId, size: &Size) -> Result<(), Denial> {
        if self.post(id, size, 1) { self.admit_with_care(id, size) } else { Ok(()) }
    }

    /// Takes note of a charge that was made in haste, or takes it back to be judged if it may have been too much.
    #[inline(never)]
    fn admit_with_care(&mut self, id: TariffId, size: &Size) -> Result<(), Denial> {
        let Tariff { charges, objection, .. } = &self.tariffs[id];
        if objection.is_none() && charges.iter().all(|charge| self.lines[charge.line].room >= 0) {
            self.note_rooms(id);
            return Ok(());
        }
        self.post(id, size, -1);
        self.judge(id, size, None).inspect(|()| self.book(id, size, 1))
    }

    /// Judges a new object, or a change to an `old` one, of which only the increase must fit. Charges nothing.
    pub fn judge(&mut self, id: TariffId, size: &Size, old: Option<(TariffId, Size)>) -> Result<(), Denial> {
        let tariff = &self.tariffs[id];
        if let Some(objection) = &tariff.objection
            && (objection.reason == Reason::MustSpecify || old.is_none_or(|(old, _)| self.grows(old, id)))
        {
            return Err(Denial::Other(Refusal::clone(objection)));
        }
        let mut exceeded = SmallVec::<(LineId, i128), 2>::new();
        for charge in &tariff.charges {
            let paid = old.and_then(|(old, size)| {
                self.tariffs[old].charges.iter().find(|paid| paid.line == charge.line).map(|paid| paid.amount(&size))
            });
            let (line, increase) = (&self.lines[charge.line], charge.amount(size) - paid.unwrap_or(0));
            if increase > line.room.max(0)
                && exceeded.first().is_none_or(|&(first, _)| self.lines[first].quota == line.quota)
            {
                exceeded.push((charge.line, increase));
            }
        }
        exceeded.iter().for_each(|&(line, amount)| self.note_refusal(line, amount));
        if exceeded.is_empty() { Ok(()) } else { Err(Denial::Exceeded(id, exceeded)) }
    }

    /// Each key that an object is charged to, with the amount in thousandths.
    pub fn charges(&self, id: TariffId, size: &Size) -> impl Iterator<Item = (LineId, i128)> {
        self.tariffs[id].charges.iter().map(|charge| (charge.line, charge.amount(size)))
    }

    /// The denial in the API server's words. Call this before the books change.
    pub fn word(&self, denial: &Denial) -> Refusal {
        let (tariff, keys) = match denial {
            Denial::Exceeded(tariff, keys) => (*tariff, keys),
            Denial::Other(refusal) => return refusal.clone(),
        };
        let list = |amount_of: &dyn Fn(LineId, i128) -> Quantity| {
            let items =
                keys.iter().map(|&(line, asked)| format!("{}={}", self.lines[line].key, amount_of(line, asked)));
            items.collect::<Vec<_>>().join(",")
        };
        let family = |line| self.usage(tariff).amounts.get(&self.lines[line].key).unwrap_or_default().family();
        let requested = list(&|line, asked| Quantity::new(asked, family(line)));
        let (used, limited) = (list(&|line, _| self.booked(line)), list(&|line, _| self.lines[line].hard));
        let quota = &self.quotas[self.lines[keys[0].0].quota].name;
        let text = format_args!("exceeded quota: {quota}, requested: {requested}, used: {used}, limited: {limited}");
        Refusal::new(403, Reason::Quota, text).by(quota)
    }

    /// The team's quotas that count this kind of object, and whose scopes take this one in.
    pub(super) fn matching(&self, team: TeamId, usage: &Usage) -> impl Iterator<Item = (QuotaId, &Quota)> {
        self.quotas_of(team).filter(|(_, quota)| {
            quota.scopes.iter().all(|scope| usage.traits.matches(scope))
                && self.keys_of(quota).any(|key| counted_resource(key) == Some(&usage.resource))
        })
    }

    fn keys_of(&self, quota: &Quota) -> impl Iterator<Item = &Name> {
        quota.lines.iter().map(|&line| &self.lines[line].key)
    }

    /// Whether a change adds to any amount, or brings the object under another quota.
    fn grows(&self, old: TariffId, new: TariffId) -> bool {
        let (team, old, new) = (self.team_of(new), self.usage(old), self.usage(new));
        new.amounts.iter().any(|(key, amount)| amount.milli() > old.amounts.milli(key))
            || self.matching(team, new).any(|(id, _)| self.matching(team, old).all(|(before, _)| before != id))
    }

    /// A refusal that no amount of room would lift.
    pub(super) fn objection(&self, team: TeamId, usage: &Usage) -> Option<Refusal> {
        self.must_specify(team, usage)
            .or_else(|| self.uncovered_keys(team, usage))
            .or_else(|| self.uncovered_scopes(team, usage))
    }

    fn must_specify(&self, team: TeamId, usage: &Usage) -> Option<Refusal> {
        self.matching(team, usage).find_map(|(_, quota)| {
            let missing = usage.unspecified.iter().filter(|(key, _)| self.keys_of(quota).any(|known| known == key));
            let missing: Vec<String> = missing.map(|(key, containers)| format!("{key} for: {containers}")).collect();
            (!missing.is_empty()).then(|| {
                let text = format!("failed quota: {}: must specify {}", quota.name, missing.join("; "));
                Refusal::new(403, Reason::MustSpecify, text).by(&quota.name)
            })
        })
    }

    fn limits_on(&self, usage: &Usage) -> impl Iterator<Item = &LimitedResource> {
        self.limited
            .iter()
            .filter(|limited| Kind::new(&limited.resource, &limited.api_group, true).resource == usage.resource)
    }

    fn uncovered_keys(&self, team: TeamId, usage: &Usage) -> Option<Refusal> {
        let is_limited = |key: &Name| {
            self.limits_on(usage).flat_map(|limited| &limited.match_contains).any(|part| key.contains(part.as_str()))
        };
        let is_covered =
            |key: &Name| self.matching(team, usage).any(|(_, quota)| self.keys_of(quota).any(|known| known == key));
        let consumed = usage.amounts.iter().filter(|(_, amount)| amount.milli() > 0).map(|(key, _)| key);
        let keys: Vec<&str> = consumed.filter(|key| is_limited(key) && !is_covered(key)).map(Name::as_str).collect();
        (!keys.is_empty()).then(|| {
            Refusal::new(403, Reason::NoCoveringQuota, format!("insufficient quota to consume: {}", keys.join(",")))
        })
    }

    /// Any matching expression of the same scope name covers a limited scope, whatever the rest of its quota says.
    fn uncovered_scopes(&self, team: TeamId, usage: &Usage) -> Option<Refusal> {
        let is_covered = |name: &Name| {
            let mut scopes = self.quotas_of(team).flat_map(|(_, quota)| &quota.scopes);
            scopes.any(|scope| scope.scope_name == *name && usage.traits.matches(scope))
        };
        let limited = self.limits_on(usage).flat_map(|limited| &limited.match_scopes);
        let scopes: Vec<String> = limited
            .filter(|scope| usage.traits.matches(scope) && !is_covered(&scope.scope_name))
            .map(|ScopeRequirement { scope_name, operator, values }| {
                format!("{{{scope_name} {operator} [{}]}}", values.join(" "))
            })
            .collect();
        (!scopes.is_empty()).then(|| {
            Refusal::new(
                500,
                Reason::NoCoveringQuota,
                format!("insufficient quota to match these scopes: [{}]", scopes.join(" ")),
            )
        })
    }
}
