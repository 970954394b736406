//! A StatefulSet: numbered Pods, each with claims that outlive it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use smol_str::format_smolstr;

use super::maker::{Maker, Order};
use super::roster::{self, Roster};
use super::{Identity, Standing};
use crate::Name;
use crate::cluster::{ClaimId, Detail, Pod, PodState, TemplateId};
use crate::manifest::{ClaimReference, PodTemplate, ReplicatedSpec, Volume};
use crate::metrics::Asked;
use crate::world::{Backoff, ClaimKindId, World};

#[derive(Clone, Debug)]
pub(super) struct StatefulSet {
    pub maker: Maker,
    pub spec: Box<ReplicatedSpec>,
    /// The hash and the template that the Pods below the partition keep.
    settled: (u64, TemplateId),
    /// The start of each claim's name, and what is asked for.
    claims: Vec<(Name, ClaimKindId)>,
    /// The ordinals that may have claims.
    ordinals: BTreeSet<u32>,
    /// The claims that have been refused and are still wanted, and whether each is in the statistics.
    refused: BTreeMap<Name, bool>,
    roster: Roster,
    /// The wanted ordinals as of the last look, and of those the ones with no Pod and the ones with no ready Pod.
    seen: Range<u32>,
    missing: BTreeSet<u32>,
    unready: BTreeSet<u32>,
    /// The ordinals whose Pod is yet to be replaced.
    outdated: BTreeSet<u32>,
    /// The wanted ordinals whose Pod is uncounted on a lost node, and so can have no successor.
    stuck: BTreeSet<u32>,
}

impl StatefulSet {
    pub fn new(world: &mut World, identity: &Identity, spec: &ReplicatedSpec) -> Self {
        let template = add_template(world, identity, spec);
        let claim = |claim: &crate::manifest::ClaimTemplate| {
            (
                format_smolstr!("{}-{}", claim.metadata.name, identity.name),
                world.claim_kind(identity.team, Arc::new(claim.clone())),
            )
        };
        let claims = spec.volume_claim_templates.iter().map(claim).collect();
        let maker = Maker::new(world, identity, identity.name.clone(), template, None);
        let (roster, settled, spec) =
            (Roster::new(world, maker.owner), (spec.template.hash, template), Box::new(spec.clone()));
        let (ordinals, refused, seen, missing, unready, outdated, stuck) = Default::default();
        Self { maker, spec, settled, claims, ordinals, refused, roster, seen, missing, unready, outdated, stuck }
    }

    pub fn update(&mut self, world: &mut World, identity: &Identity, spec: &ReplicatedSpec) {
        if spec.template.pod != self.spec.template.pod {
            world.templates.all[self.maker.template].desired = 0;
            self.maker.template = add_template(world, identity, spec);
        }
        self.maker.set_min_ready(world, identity, spec.min_ready_seconds);
        *self.spec = spec.clone();
        self.roster.revisit_all();
    }

    pub fn delete(self, world: &mut World) {
        let is_retained = self.spec.persistent_volume_claim_retention_policy.when_deleted != "Delete";
        let claims: Vec<ClaimId> =
            self.ordinals.iter().filter(|_| !is_retained).flat_map(|&ordinal| self.claims_of(world, ordinal)).collect();
        world.meter.leave_stuck(self.maker.team, -(self.stuck.len() as i64));
        self.maker.dismiss(world);
        claims.into_iter().for_each(|claim| world.delete_claim(claim));
    }

    pub fn standing(&self, world: &World) -> Standing<'_> {
        Standing { outdated: self.outdated.len() as u32, ..self.maker.standing(world, self.range().len() as u32) }
    }

    pub fn sync(&mut self, world: &mut World, stirs: u32) {
        let range = self.range();
        world.templates.all[self.maker.template].desired = range.len() as u32;
        self.catch_up(world);
        let is_ordered = self.spec.pod_management_policy != "Parallel";
        let missing: Vec<u32> = match self.unready.first() {
            Some(first) if is_ordered => self.missing.get(first).into_iter().copied().collect(),
            _ => self.missing.iter().copied().collect(),
        };
        if !self.create_missing(world, &missing, stirs) || (is_ordered && !self.unready.is_empty()) {
            return;
        }
        for pod in self.roster.within(..range.start).chain(self.roster.within(range.end..)).rev() {
            roster::delete(world, pod);
            if self.spec.persistent_volume_claim_retention_policy.when_scaled == "Delete" {
                self.claims_of(world, pod.serial).into_iter().for_each(|claim| world.delete_claim(claim));
            }
            if is_ordered {
                return;
            }
        }
        // An update goes from the top, one Pod at a time, and deletes before it creates.
        let updated = self.partition().clamp(range.start, range.end)..range.end;
        let [outdated, unready] = [&self.outdated, &self.unready].map(|set| set.range(updated.clone()).next_back());
        match outdated {
            Some(&top) if outdated >= unready => {
                self.roster.at(top).into_iter().for_each(|pod| roster::delete(world, pod))
            }
            None if unready.is_none() && self.partition() <= range.start => {
                self.settled = (self.spec.template.hash, self.maker.template);
            }
            _ => {}
        }
    }

    /// Looks at the ordinals whose Pods have changed, and those that have become wanted or unwanted.
    fn catch_up(&mut self, world: &mut World) {
        let range = self.range();
        let seen = std::mem::replace(&mut self.seen, range.clone());
        for (one, other) in [(&seen, &range), (&range, &seen)] {
            self.roster.revisit((one.start..one.end.min(other.start)).chain(one.start.max(other.end)..one.end));
        }
        let was_stuck = self.stuck.len();
        while let Some(ordinal) = self.roster.next_changed(world) {
            let pod = self.roster.at(ordinal).last().map(|pod| (pod.id, &world.cluster.pods[pod.id]));
            let (is_wanted, state) = (range.contains(&ordinal), pod.map(|(_, pod)| pod.state));
            let is_outdated = pod.is_some_and(|(_, pod)| pod.state.is_active() && self.is_outdated(pod));
            for (set, belongs) in [
                (&mut self.missing, is_wanted && state.is_none()),
                (&mut self.unready, is_wanted && state != Some(PodState::Ready)),
                (&mut self.outdated, is_outdated),
                (&mut self.stuck, is_wanted && state == Some(PodState::STUCK)),
            ] {
                _ = if belongs { set.insert(ordinal) } else { set.remove(&ordinal) };
            }
            self.ordinals.extend(pod.map(|_| ordinal));
            // A finished Pod is deleted, and then made again.
            if let Some((id, _)) = pod.filter(|(_, pod)| pod.state.has_ended()) {
                world.delete_pod(id);
            }
        }
        if self.stuck.len() != was_stuck {
            world.meter.leave_stuck(self.maker.team, self.stuck.len() as i64 - was_stuck as i64);
        }
    }

    /// Goes through the ordinals in batches of 1, 2, 4 and so on, and stops after a batch with a refusal.
    fn create_missing(&mut self, world: &mut World, missing: &[u32], stirs: u32) -> bool {
        self.maker.want(world, missing.len() as u32);
        world.budget.spend(missing.len() / 8);
        let start = self.range().start;
        for batch in missing.chunk_by(|one, other| (one - start + 1).ilog2() == (other - start + 1).ilog2()) {
            if !batch.iter().fold(true, |all_made, &ordinal| self.create(world, ordinal) & all_made) {
                world.back_off(self.maker.owner, stirs.max(1), Backoff::USUAL);
                return false;
            }
        }
        self.maker.want(world, 0);
        self.refused.clear();
        true
    }

    /// Makes the claims that an ordinal lacks, all of them even if one is refused, and then its Pod.
    fn create(&mut self, world: &mut World, ordinal: u32) -> bool {
        world.budget.spend(4 * self.claims.len());
        if world.is_overrun() {
            return false;
        }
        self.ordinals.insert(ordinal);
        for (prefix, kind) in &self.claims {
            let (team, name) = (self.maker.team, format_smolstr!("{prefix}-{ordinal}"));
            if !world.storage.named.contains_key(&(team, name.clone())) {
                let ask = self.maker.ask(world);
                let is_first = u32::from(self.refused.get(&name) != Some(&ask.counted));
                world.meter.submit(team, Asked::Claim, is_first);
                if let Err(denial) = world.create_claim(*kind, 0, Some(name.clone()), &ask) {
                    world.refuse(team, Asked::Claim, &ask, [is_first, 1], &denial, Some(&name));
                    self.refused.insert(name, ask.counted);
                    self.maker.hold(world, Asked::Claim, denial);
                }
            }
        }
        let claims = self.claims_of(world, ordinal);
        if claims.len() < self.claims.len() || claims.iter().any(|&claim| world.storage.claims[claim].doomed) {
            return false;
        }
        let is_held_back = ordinal < self.partition() && self.spec.update_strategy.kind != "OnDelete";
        let (revision, template) =
            if is_held_back { self.settled } else { (self.spec.template.hash, self.maker.template) };
        let detail = Some(Box::new(Detail { claims: claims.into(), revision, ..Detail::default() }));
        let made = self.maker.create(world, template, Order { serial: Some(ordinal), run: None, detail });
        made.map_err(|denial| self.maker.note_refusal(world, denial, 1)).is_ok()
    }

    fn claims_of(&self, world: &World, ordinal: u32) -> Vec<ClaimId> {
        let find = |(prefix, _): &(Name, _)| {
            world.storage.named.get(&(self.maker.team, format_smolstr!("{prefix}-{ordinal}"))).copied()
        };
        self.claims.iter().filter_map(find).collect()
    }

    fn is_outdated(&self, pod: &Pod) -> bool {
        pod.serial >= self.partition()
            && pod.detail.as_ref().is_some_and(|detail| detail.revision != self.spec.template.hash)
    }

    fn range(&self) -> Range<u32> {
        self.spec.ordinals.start..self.spec.ordinals.start.saturating_add(self.spec.replicas.unwrap_or(1))
    }

    /// The lowest ordinal that an update replaces.
    fn partition(&self) -> u32 {
        let strategy = &self.spec.update_strategy;
        if strategy.kind == "OnDelete" {
            u32::MAX
        } else {
            self.spec.ordinals.start.saturating_add(strategy.rolling_update.partition)
        }
    }
}

/// The template, with a volume for each claim. Which claim that is, each Pod is told.
fn add_template(world: &mut World, identity: &Identity, spec: &ReplicatedSpec) -> TemplateId {
    let mut pod = PodTemplate::clone(&spec.template.pod);
    for name in spec.volume_claim_templates.iter().map(|claim| &claim.metadata.name) {
        pod.spec.volumes.retain(|volume| volume.name != *name);
        pod.spec.volumes.push(Volume {
            name: name.clone(),
            persistent_volume_claim: Some(ClaimReference::default()),
            ephemeral: None,
        });
    }
    world.add_template(identity.team, Arc::new(pod), Some(Arc::new(spec.selector.clone())))
}
