//! The ties between Pods and the claims that they mount.

use std::sync::Arc;

use smol_str::format_smolstr;

use super::{Alarm, Ask, Backoff, World};
use crate::Name;
use crate::cluster::{ClaimId, Detail, NodeId, PodId, PodState, TeamId};
use crate::metrics::Asked;

impl World {
    /// Has a waiting Pod tried again when a class gains room that one of its unbound claims lacks somewhere.
    pub(super) fn watch_classes_of(&mut self, pod: PodId) {
        let is_held = self.cluster.pods[pod].state == PodState::Held;
        for id in self.cluster.pods[pod].claims().to_vec() {
            let claim = &self.storage.claims[id];
            let class = &self.storage.classes[claim.class];
            if claim.binding.is_none()
                && (is_held || !class.provisions || class.zones.iter().any(|(_, space)| space.free() < claim.bytes()))
            {
                self.watch_class(id);
            }
        }
    }

    pub(super) fn bind_claims_of(&mut self, pod: PodId, node: Option<NodeId>) {
        for claim in self.cluster.pods[pod].claims().to_vec() {
            if self.storage.claims[claim].binding.is_none()
                && self.storage.waits_for_consumer(claim)
                && self.bind_claim(claim, node)
            {
                self.storage.claims[claim].users.clone().into_iter().for_each(|other| self.reconsider(other));
            }
        }
    }

    pub(super) fn detail(&mut self, pod: PodId) -> &mut Detail {
        self.cluster.pods[pod].detail.get_or_insert_default()
    }

    pub(super) fn mount(&mut self, pod: PodId, claim: ClaimId) {
        if !self.storage.claims[claim].users.contains(&pod) {
            self.storage.claims[claim].users.push(pod);
            self.detail(pod).claims.push(claim);
        }
    }

    pub(super) fn await_claim(&mut self, pod: PodId, team: TeamId, name: Name) {
        self.detail(pod).awaited.push(name.clone());
        self.claims.awaiting.entry((team, name)).or_default().push((pod, self.cluster.pods[pod].ticket));
    }

    /// Ties a new Pod to the claims that it came with, those that it names, and those that it brings along.
    pub(super) fn attach_claims(&mut self, pod: PodId) {
        std::mem::take(&mut self.detail(pod).claims).into_iter().for_each(|claim| self.mount(pod, claim));
        let (team, manifest) = (self.cluster.profile_of(pod).team, self.cluster.profile_of(pod).pod.clone());
        if !manifest.spec.node_name.is_empty() {
            self.detail(pod).node_name = Some(manifest.spec.node_name.clone());
        }
        for volume in manifest.spec.claim_volumes() {
            let named = volume.persistent_volume_claim.as_ref().map(|reference| reference.claim_name.clone());
            let name = named.unwrap_or_else(|| self.own_claim_name(pod, &volume.name));
            match self.storage.named.get(&(team, name.clone())) {
                Some(&claim) => {
                    self.storage.claims[claim].is_ephemeral |= volume.ephemeral.is_some();
                    self.mount(pod, claim);
                }
                None if name.is_empty() => {}
                None => self.await_claim(pod, team, name),
            }
        }
        if manifest.spec.volumes.iter().any(|volume| volume.ephemeral.is_some()) {
            self.retry_own_claims(pod);
        }
    }

    fn own_claim_name(&self, pod: PodId, volume: &str) -> Name {
        format_smolstr!("{}-{volume}", self.cluster.pod_name(pod))
    }

    /// Asks for the claims of a Pod's ephemeral volumes that do not exist yet. They are charged apart from the Pod.
    pub(super) fn retry_own_claims(&mut self, id: PodId) {
        let (team, manifest) = (self.cluster.profile_of(id).team, self.cluster.profile_of(id).pod.clone());
        let (pod, refusals) = (self.cluster.pods[id].clone(), self.detail(id).refusals);
        let ask = Ask { owner: pod.owner, since: pod.since, counted: pod.counted, ..self.ask() };
        for (volume, ephemeral) in
            manifest.spec.volumes.iter().filter_map(|volume| Some((&volume.name, volume.ephemeral.as_ref()?)))
        {
            let name = self.own_claim_name(id, volume);
            if self.detail(id).awaited.contains(&name) {
                let kind = self.claim_kind(team, Arc::new(ephemeral.volume_claim_template.clone()));
                self.meter.submit(team, Asked::Claim, u32::from(refusals == 0 && ask.counted));
                match self.create_claim(kind, 0, Some(name.clone()), &ask) {
                    Ok(claim) => self.storage.claims[claim].is_ephemeral = true,
                    Err(denial) => {
                        self.refuse(team, Asked::Claim, &ask, [u32::from(refusals == 0), 1], &denial, Some(&name));
                        self.detail(id).refusals = refusals + 1;
                    }
                }
            }
        }
        if self.detail(id).refusals > refusals {
            self.retry_after(Backoff::USUAL.after(refusals + 1), Alarm::RetryClaims, pod.ticket, id);
        }
    }

    /// Unties a Pod that is gone, and removes the claims that were kept only for it.
    pub(super) fn detach_claims(&mut self, pod: PodId, team: TeamId, detail: &Detail) {
        for name in &detail.awaited {
            let mut others = self.claims.awaiting.remove(&(team, name.clone())).unwrap_or_default();
            others.retain(|&(other, _)| other != pod);
            self.claims.awaiting.extend((!others.is_empty()).then(|| ((team, name.clone()), others)));
        }
        for &id in &detail.claims {
            let claim = &mut self.storage.claims[id];
            claim.users.retain(|user| *user != pod);
            // A Pod that is restarted shares its claim with its successor.
            if claim.doomed || (claim.is_ephemeral && claim.users.is_empty()) {
                self.delete_claim(id);
            }
        }
    }

    pub(super) fn why_claim_is_missing(&self, pod: PodId) -> String {
        let name = self.cluster.pods[pod]
            .detail
            .as_ref()
            .and_then(|detail| detail.awaited.first())
            .cloned()
            .unwrap_or_default();
        let mut volumes = self.cluster.profile_of(pod).pod.spec.volumes.iter();
        if volumes.any(|volume| volume.ephemeral.is_some() && self.own_claim_name(pod, &volume.name) == name) {
            format!("waiting for ephemeral volume controller to create the persistentvolumeclaim \"{name}\"")
        } else {
            format!("persistentvolumeclaim \"{name}\" not found")
        }
    }
}
