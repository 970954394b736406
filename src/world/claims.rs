//! A claim's admission, its binding and its end.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Alarm, Ask, Subject, World};
use crate::admission::quota::{Denial, Usage};
use crate::admission::{Refusal, limit_range, validation};
use crate::cluster::{ClaimId, Interner, NodeId, PodId, Table, TariffId, TeamId, coarse, ids};
use crate::manifest::{ClaimSpec, ClaimStatus, ClaimTemplate, STORAGE};
use crate::metrics::{Asked, Metric, Unit};
use crate::size::Size;
use crate::storage::{Claim, ClassId};
use crate::workload::Life;
use crate::{Name, Quantity, Time};

const HOURS_A_MONTH: f64 = 730.0;

ids! {
    /// A claim as it is asked for.
    ClaimKindId,
}

/// A claim as admission leaves it.
#[derive(Clone, Debug)]
pub(crate) struct Vetted {
    pub team: TeamId,
    pub manifest: Arc<ClaimTemplate>,
    pub class: ClassId,
    pub tariff: TariffId,
    pub size: Size,
}

#[derive(Clone, Default)]
pub(crate) struct Claims {
    kinds: Interner<ClaimKindId, (TeamId, Arc<ClaimTemplate>)>,
    /// Each with the version of the rules that it was worked out under.
    vetted: Table<ClaimKindId, Option<(u32, Vetted)>>,
    /// The Pods, with their tickets, that mount a claim that does not exist.
    pub(super) awaiting: FxHashMap<(TeamId, Name), Vec<(PodId, u32)>>,
    /// The classes that have gained room or volumes.
    gained: Vec<ClassId>,
}

impl Claims {
    #[inline]
    pub fn has_news(&self) -> bool {
        !self.gained.is_empty()
    }
}

impl World {
    pub fn claim_kind(&mut self, team: TeamId, claim: Arc<ClaimTemplate>) -> ClaimKindId {
        self.claims.kinds.add((team, claim)).0
    }

    pub fn has_claim(&self, claim: ClaimId, ticket: u32) -> bool {
        self.storage.claims.get(claim).is_some_and(|claim| claim.ticket == ticket)
    }

    pub fn claim_name(&self, claim: ClaimId) -> Name {
        let claim = &self.storage.claims[claim];
        claim.name.clone().unwrap_or_else(|| self.cluster.owners[claim.owner].name_of(claim.serial))
    }

    /// Works out the class and the cost of a claim that has its defaults.
    pub fn price_claim(&mut self, team: TeamId, manifest: Arc<ClaimTemplate>, status: &ClaimStatus) -> Vetted {
        if manifest.spec.access_modes.iter().any(|mode| mode == "ReadWriteOncePod") {
            self.notes.insert("ReadWriteOncePod is not enforced: several Pods can mount such a claim.".into());
        }
        let class = self.storage.class_of(&manifest);
        let usage = Usage::of_claim(&self.storage.classes[class].name, &manifest.spec, status);
        Vetted { team, manifest, class, size: usage.size(), tariff: self.ledger.tariff(team, usage) }
    }

    /// Takes a claim through all of admission but quota. `storage` is its own, in thousandths, unless it is zero.
    pub fn vet_claim(&mut self, kind: ClaimKindId, storage: i64) -> Result<Vetted, Refusal> {
        let mut vetted = match self.claims.vetted.entry(kind) {
            Some((version, vetted)) if *version == self.rules.version() => vetted.clone(),
            _ => {
                let (team, mut manifest) = self.claims.kinds[kind].clone();
                self.storage.complete(Arc::make_mut(&mut manifest));
                validation::claim(&manifest.spec)?;
                let vetted = self.price_claim(team, manifest, &ClaimStatus::default());
                self.note_assumed_class(vetted.class);
                self.claims.vetted[kind] = Some((self.rules.version(), vetted.clone()));
                vetted
            }
        };
        if storage > 0 {
            vetted.size.0[Size::STORAGE] = (storage as u64).next_multiple_of(1000).min(i64::MAX as u64) as i64;
        }
        for range in self.rules.limit_ranges(vetted.team) {
            let mut spec = ClaimSpec { resources: vetted.manifest.spec.resources.clone(), ..ClaimSpec::default() };
            if storage > 0 {
                spec.resources.requests.set(STORAGE, Quantity::new(storage.into(), spec.storage().family()));
            }
            limit_range::check_claim(range, &spec)?;
        }
        Ok(vetted)
    }

    /// Where no class is declared or named, storage is plainly not in question, and nothing is said.
    fn note_assumed_class(&mut self, class: ClassId) {
        let (class, mut all) = (&self.storage.classes[class], self.storage.classes.values());
        let which = match class.name.as_str() {
            _ if class.is_declared || !self.storage.assumes_classes => return,
            "" if !all.any(|class| class.is_declared) => return,
            "" => "no class".into(),
            name => format!("the undeclared class `{name}`"),
        };
        self.notes.insert(format!("Claims of {which} are bound at once and use no class's capacity."));
    }

    /// Admits a claim, and binds it unless it must wait.
    pub fn create_claim(
        &mut self,
        kind: ClaimKindId,
        storage: i64,
        name: Option<Name>,
        ask: &Ask,
    ) -> Result<ClaimId, Denial> {
        let vetted = self.vet_claim(kind, storage)?;
        self.charge(vetted.tariff, &vetted.size)?;
        Ok(self.add_claim(vetted, name, ask, false))
    }

    /// Adds a claim that has been charged. One that `is_bound` already is so even if its volume is unknown.
    pub fn add_claim(&mut self, vetted: Vetted, name: Option<Name>, ask: &Ask, is_bound: bool) -> ClaimId {
        let (Vetted { team, manifest, class, tariff, size }, ticket) = (vetted, self.next_ticket());
        let runs = if let Life::Runs(runs) = ask.life { runs } else { Time::NEVER };
        let (&Ask { owner, serial, .. }, asked) = (ask, ask.counted.then_some(ask.since));
        let (binding, users, doomed, is_ephemeral) = Default::default();
        let claim = Claim {
            team,
            name: name.clone(),
            owner,
            serial,
            workload: self.cluster.owners[owner].workload,
            ticket,
            manifest,
            class,
            tariff,
            size,
            binding,
            users,
            doomed,
            is_ephemeral,
            asked,
            runs,
        };
        self.meter.request_storage(team, claim.bytes());
        let id = self.storage.claims.insert(claim);
        if let Life::Until(end) = ask.life {
            self.after((end - self.now).max(Time::ZERO), Alarm::ClaimEnds, ticket, id);
        }
        self.log("admitted", Subject::Claim(id));
        if self.storage.waits_for_consumer(id) && !is_bound {
            self.serve_claim(id);
        } else if !self.bind_claim(id, None) {
            if is_bound {
                self.storage.assume_bound(id);
                self.note_bound(id);
            } else {
                self.watch_class(id);
                self.note_class_out(id);
            }
        }
        if let Some(key) = name.map(|name| (team, name)) {
            self.storage.named.insert(key.clone(), id);
            for (pod, ticket) in self.claims.awaiting.remove(&key).unwrap_or_default() {
                if self.has_pod(pod, ticket) {
                    self.detail(pod).awaited.retain(|awaited| *awaited != key.1);
                    self.mount(pod, id);
                    self.reconsider(pod);
                }
            }
        }
        id
    }

    /// Gives a claim another size or attributes class. The quota has been consulted.
    pub fn change_claim(&mut self, id: ClaimId, vetted: Vetted) {
        let Claim { team, tariff, size, .. } = self.storage.claims[id];
        self.book(tariff, &size, -1);
        self.book(vetted.tariff, &vetted.size, 1);
        let claim = &mut self.storage.claims[id];
        let before = claim.bytes();
        self.storage.classes[claim.class].waiting.remove(claim.ticket);
        (claim.manifest, claim.class, claim.tariff, claim.size) =
            (vetted.manifest, vetted.class, vetted.tariff, vetted.size);
        self.meter.request_storage(team, claim.bytes() - before);
        if !self.serve_from_class(id) {
            self.watch_class(id);
            self.note_class_out(id);
        }
    }

    /// Deletes a claim, which stays for as long as a Pod with a node mounts it.
    pub fn delete_claim(&mut self, id: ClaimId) {
        self.storage.claims[id].doomed = true;
        if self.storage.claims[id].users.iter().any(|&pod| !self.cluster.pods[pod].state.is_waiting()) {
            return;
        }
        self.log("ended", Subject::Claim(id));
        self.spend_on(id, -1.0);
        let claim = self.storage.claims.remove(id);
        self.storage.release(&claim);
        self.note_class(claim.class);
        self.book(claim.tariff, &claim.size, -1);
        self.meter.request_storage(claim.team, -claim.bytes());
        if let Some(since) = claim.asked {
            self.meter.note_wait(claim.team, Asked::Claim, self.now - since);
        }
        if let Some(name) = claim.name {
            self.storage.named.remove(&(claim.team, name.clone()));
            for pod in claim.users {
                self.detail(pod).claims.retain(|other| *other != id);
                self.await_claim(pod, claim.team, name.clone());
                self.reconsider(pod);
            }
        }
    }

    /// Takes note of a class that has changed: its settings, its volumes or its room.
    pub fn note_class(&mut self, id: ClassId) {
        let class = &self.storage.classes[id];
        self.meter.places.note_class(id, class);
        if !class.waiting.is_empty() && !self.claims.gained.contains(&id) {
            self.claims.gained.push(id);
        }
    }

    /// What so many bytes of a class cost an hour.
    pub fn storage_price(&self, class: ClassId, bytes: f64) -> f64 {
        self.storage.classes[class].price.map_or(0.0, |price| price * bytes / Unit::Gibibytes.scale() / HOURS_A_MONTH)
    }

    pub(super) fn retry_waiting_claims(&mut self) {
        while let Some(class) = self.claims.gained.pop() {
            let mut cursor = 0;
            loop {
                let class = &mut self.storage.classes[class];
                let Some((position, _, claim)) =
                    class.waiting.first_within(cursor, [coarse(class.largest_free()), 0.0])
                else {
                    break;
                };
                cursor = position + 1;
                self.serve_from_class(claim);
            }
        }
    }

    /// Gives a claim what it lacks of its class, or lets its Pods try for it. False if it must wait for the class.
    fn serve_from_class(&mut self, id: ClaimId) -> bool {
        if self.storage.claims[id].binding.is_some() {
            self.spend_on(id, -1.0);
            let is_expanded = self.storage.expand(id);
            self.spend_on(id, 1.0);
            let class = self.storage.claims[id].class;
            self.meter.places.note_class(class, &self.storage.classes[class]);
            return is_expanded;
        }
        if !self.storage.waits_for_consumer(id) && !self.bind_claim(id, None) {
            return false;
        }
        self.storage.claims[id].users.clone().into_iter().for_each(|pod| self.reconsider(pod));
        true
    }

    pub(super) fn bind_claim(&mut self, id: ClaimId, node: Option<NodeId>) -> bool {
        let team = &self.cluster.teams[self.storage.claims[id].team].name;
        let is_bound = self.storage.bind(id, team, node.map(|node| &self.cluster.nodes[node]));
        if is_bound {
            self.note_bound(id);
        }
        is_bound
    }

    fn note_bound(&mut self, id: ClaimId) {
        let class = self.storage.claims[id].class;
        self.meter.places.note_class(class, &self.storage.classes[class]);
        self.spend_on(id, 1.0);
        self.serve_claim(id);
        self.log("bound", Subject::Claim(id));
    }

    /// Ends a claim's wait and starts its time.
    fn serve_claim(&mut self, id: ClaimId) {
        let claim = &mut self.storage.claims[id];
        let (runs, ticket) = (std::mem::replace(&mut claim.runs, Time::NEVER), claim.ticket);
        if let Some(since) = claim.asked.take() {
            self.meter.serve(claim.team, Asked::Claim, self.now - since);
        }
        self.after(runs, Alarm::ClaimEnds, ticket, id);
    }

    /// A class with a capacity is paid for in full, and any other by what is bound.
    fn spend_on(&mut self, id: ClaimId, sign: f64) {
        let Claim { team, class, binding: Some(ref binding), .. } = self.storage.claims[id] else { return };
        let price = sign * self.storage_price(class, binding.bytes as f64);
        self.meter.spend(Some(team), 1, price);
        if self.storage.classes[class].capacity().is_none() {
            self.meter.spend(None, 1, price);
        }
    }

    pub(super) fn watch_class(&mut self, id: ClaimId) {
        let claim = &self.storage.claims[id];
        let lacks = claim.bytes() - claim.binding.as_ref().map_or(0, |binding| binding.bytes);
        self.storage.classes[claim.class].waiting.insert(claim.ticket, id, [coarse(lacks), 0.0]);
    }

    pub(super) fn note_class_out(&mut self, id: ClaimId) {
        let class = &self.storage.classes[self.storage.claims[id].class];
        if class.provisions && self.storage.claims[id].manifest.spec.volume_name.is_empty() {
            self.meter.run_out(None, Metric::ClassRunsOut, &class.name);
        }
    }
}
