//! Charges to quotas, refusals by them, and changes to them, with the meter kept in step.

use super::{Ask, Subject, World};
use crate::Name;
use crate::admission::quota::{Denial, Ledger, QuotaId};
use crate::cluster::{ResourceId, TariffId, TeamId};
use crate::manifest::{QuotaSpec, requested_resource};
use crate::metrics::{Asked, Refused};
use crate::size::Size;

impl World {
    /// Charges a new object, if every quota allows it.
    #[inline(always)]
    pub fn charge(&mut self, tariff: TariffId, size: &Size) -> Result<(), Denial> {
        let verdict = self.ledger.admit(tariff, size);
        self.note_turns();
        verdict
    }

    /// Judges a new object, or a change to an `old` one, and charges nothing.
    pub fn judge(&mut self, tariff: TariffId, size: &Size, old: Option<(TariffId, Size)>) -> Result<(), Denial> {
        let verdict = self.ledger.judge(tariff, size, old);
        self.note_turns();
        verdict
    }

    /// Charges an object if `sign` is 1, whether or not there is room, and releases it if `sign` is -1.
    #[inline(always)]
    pub fn book(&mut self, tariff: TariffId, size: &Size, sign: i64) {
        self.ledger.book(tariff, size, sign);
        self.note_turns();
    }

    /// Counts `[objects, attempts]` as refused: so many for the first time, and so many in all.
    pub fn refuse(
        &mut self,
        team: TeamId,
        what: Asked,
        ask: &Ask,
        [objects, attempts]: [u32; 2],
        denial: &Denial,
        name: Option<&Name>,
    ) {
        let owner = &self.cluster.owners[ask.owner];
        let refused = Refused { team, workload: owner.workload, what, objects, attempts, counted: ask.counted };
        let name = || name.cloned().unwrap_or_else(|| owner.name_of(ask.serial));
        let message = || word(&self.ledger, what, denial, &name());
        self.meter.deny(refused, denial, &self.ledger, message);
        if self.journal.is_some() {
            self.log(
                "denied",
                Subject::Request { team, owner: ask.owner, kind: what.kind(), name: name(), message: message() },
            );
        }
    }

    /// The API server's message for the refusal of the object `name`.
    pub fn word(&self, what: Asked, denial: &Denial, name: &str) -> String {
        word(&self.ledger, what, denial, name)
    }

    /// Gives a quota new keys and scopes, or removes it. Nothing is evicted.
    pub fn set_quota(&mut self, quota: QuotaId, spec: Option<&QuotaSpec>) {
        match spec {
            Some(spec) => self.ledger.set_quota(quota, spec),
            None => self.ledger.remove_quota(quota),
        }
        self.note_turns();
        for team in self.ledger.quotas[quota].teams.clone() {
            let limits = self.allowances(team);
            self.meter.set_quota(team, &limits);
        }
    }

    /// What a team may request of each resource by its own quotas: the tightest unscoped, or else the scoped ones together.
    fn allowances(&mut self, team: TeamId) -> Vec<(ResourceId, f64)> {
        let mut limits = std::collections::BTreeMap::<ResourceId, (Option<f64>, f64)>::new();
        for (_, quota) in self.ledger.quotas_of(team).filter(|(_, quota)| !quota.is_shared) {
            for line in quota.lines.iter().map(|&line| &self.ledger.lines[line]) {
                let Some(resource) =
                    requested_resource(&line.key).map(|name| self.cluster.resources.intern(&name.into()))
                else {
                    continue;
                };
                let hard = line.hard.milli() as f64 / if resource == ResourceId::CPU { 1.0 } else { 1000.0 };
                let (unscoped, scoped) = limits.entry(resource).or_default();
                if quota.scopes.is_empty() {
                    *unscoped = Some(unscoped.map_or(hard, |other| other.min(hard)));
                } else {
                    *scoped += hard;
                }
            }
        }
        limits.into_iter().map(|(resource, (unscoped, scoped))| (resource, unscoped.unwrap_or(scoped))).collect()
    }

    #[inline(always)]
    pub fn note_turns(&mut self) {
        if !self.ledger.turns.is_empty() {
            self.take_turns();
        }
    }

    #[cold]
    fn take_turns(&mut self) {
        while let Some((quota, change)) = self.ledger.turns.pop() {
            self.ledger.quotas[quota].teams.iter().for_each(|&team| self.meter.turn_key(team, change));
        }
    }
}

fn word(ledger: &Ledger, what: Asked, denial: &Denial, name: &str) -> String {
    let resource = match (what, denial) {
        (_, Denial::Exceeded(tariff, _)) => &ledger.usage(*tariff).resource,
        (Asked::Pod, _) => "pods",
        (Asked::Claim, _) => "persistentvolumeclaims",
        (Asked::Object, _) => "objects",
    };
    ledger.word(denial).message(what.kind(), resource, name)
}
