//! A Pod's admission, its changes and its end.

use std::sync::Arc;

use super::{Alarm, Ask, Subject, World};
use crate::Time;
use crate::admission::quota::Denial;
use crate::cluster::{Detail, NodeId, Pod, PodId, PodState, ProfileId, TeamId, TemplateId};
use crate::manifest::{LabelSelector, Phase, PodSpec, PodTemplate};
use crate::metrics::Asked;
use crate::scheduler::Among;
use crate::size::Size;
use crate::workload::Life;

impl World {
    pub fn add_template(
        &mut self,
        team: TeamId,
        pod: Arc<PodTemplate>,
        siblings: Option<Arc<LabelSelector>>,
    ) -> TemplateId {
        self.note_unsimulated(&pod.spec);
        self.note_named_node(&pod.spec);
        self.templates.add(team, pod, siblings)
    }

    /// Tells the reader of the results what a Pod asks for that is not simulated.
    pub fn note_unsimulated(&mut self, spec: &PodSpec) {
        if !matches!(spec.scheduler_name.as_str(), "" | "default-scheduler") {
            self.notes.insert(format!(
                "Pods for the scheduler `{}` are placed as the default scheduler would place them.",
                spec.scheduler_name
            ));
        }
        if !spec.resource_claims.is_empty() {
            self.notes.insert(
                "The devices that Pods ask for in `resourceClaims` are not allocated, and limit no placement.".into(),
            );
        }
    }

    /// The same for a new Pod that goes around the scheduler.
    pub fn note_named_node(&mut self, spec: &PodSpec) {
        if !spec.node_name.is_empty() {
            self.notes
                .insert("A Pod with a `nodeName` runs there even if it does not fit; a kubelet would fail it.".into());
        }
    }

    /// Takes a Pod through all of admission but quota.
    #[inline(always)]
    pub fn vet_pod(&mut self, template: TemplateId, size: Size) -> Result<(ProfileId, Size), Denial> {
        let (profile, Size([a, b, c, d])) = match self.templates.recall(template, size, &self.rules) {
            Some(known) => known,
            None => self.templates.admit(template, size, &self.rules, &mut self.ledger, &mut self.cluster)?,
        };
        // Taken apart, the amounts stay in registers. Copied whole, they would wait for the stores that made them.
        Ok((profile, Size([a, b, c, d])))
    }

    /// Admits a Pod and looks for its node.
    #[inline(always)]
    pub fn create_pod(
        &mut self,
        template: TemplateId,
        size: Size,
        ask: &Ask,
        detail: Option<Box<Detail>>,
    ) -> Result<PodId, Denial> {
        let (profile, size) = self.vet_pod(template, size)?;
        self.charge(self.cluster.profiles[profile].tariff, &size)?;
        let pod = self.add_pod(profile, size, ask, detail);
        self.launch(pod);
        Ok(pod)
    }

    /// Adds a Pod that has been charged. It waits until it is launched.
    #[inline(always)]
    pub fn add_pod(&mut self, profile: ProfileId, size: Size, ask: &Ask, detail: Option<Box<Detail>>) -> PodId {
        let (&Ask { owner, serial, since, life, counted, managed, fails }, ticket) = (ask, self.next_ticket());
        let (Life::Runs(span) | Life::Until(span), is_service) = (life, matches!(life, Life::Until(_)));
        let (node, state, cause) = (None, PodState::Held, None);
        let pod = Pod {
            size,
            since,
            life: span,
            is_service,
            is_cut_off: false,
            profile,
            ticket,
            owner,
            serial,
            node,
            state,
            cause,
            counted,
            managed: false,
            fails,
            detail,
        };
        let id = self.cluster.pods.insert(pod);
        let profile = &self.cluster.profiles[profile];
        self.meter.request(profile.team, &profile.request(size), 1);
        if managed {
            self.adopt(id, owner);
        }
        if let Life::Until(end) = life {
            self.after((end - self.now).max(Time::ZERO), Alarm::PodEnds, ticket, id);
        }
        self.log("admitted", Subject::Pod(id));
        id
    }

    /// Gives a new Pod its claims, and its node if one can be found.
    #[inline(always)]
    pub fn launch(&mut self, pod: PodId) {
        let Pod { profile, ref detail, .. } = self.cluster.pods[pod];
        if self.cluster.profiles[profile].has_conditions {
            self.attach_claims(pod);
        } else if detail.is_none() {
            return self.schedule_plain(pod, profile);
        }
        // The making of its own claims may have placed it already.
        self.reconsider(pod);
    }

    #[inline(always)]
    pub fn set_state(&mut self, id: PodId, state: PodState) {
        let pod = &mut self.cluster.pods[id];
        let before = std::mem::replace(&mut pod.state, state);
        let ready = &mut self.cluster.profiles[pod.profile].ready;
        *ready = *ready + u32::from(state == PodState::Ready) - u32::from(before == PodState::Ready);
        if pod.managed && !(before.is_waiting() && state.is_waiting()) {
            let (owner, controller) = (pod.owner, &mut self.cluster.owners[pod.owner]);
            *controller.tally.of(before) -= 1;
            *controller.tally.of(state) += 1;
            controller.mention(id, pod);
            self.stir(owner);
            if state == PodState::Ready {
                self.note_recovery(owner);
            }
            // Placement and readiness are two pieces of news, even when they come at once.
            if before.is_waiting() && state == PodState::Ready {
                self.stir(owner);
            }
        }
    }

    /// Deletes a Pod. One that has a node keeps its room and its quota while it shuts down.
    pub fn delete_pod(&mut self, id: PodId) {
        let pod = &self.cluster.pods[id];
        match pod.state {
            PodState::Terminating | PodState::STUCK => {}
            PodState::Starting | PodState::Ready => {
                let takes = self.cluster.profiles[pod.profile].grace.min(self.cluster.owners[pod.owner].shutdown);
                self.terminate(id, if self.is_timeless() { Time::ZERO } else { takes });
            }
            _ => self.remove_pod(id, "deleted"),
        }
    }

    /// Starts the shutdown of a placed Pod, which `takes` so long.
    pub fn terminate(&mut self, id: PodId, takes: Time) {
        let Pod { profile, node, ticket, .. } = self.cluster.pods[id];
        node.into_iter().for_each(|node| self.scheduler.note_terminating(profile, node));
        self.count_cut_off(id, -1);
        self.set_state(id, PodState::Terminating);
        self.count_cut_off(id, 1);
        let takes = if self.cluster.pods[id].is_cut_off { self.until_uncounted(profile) } else { takes };
        self.after(takes, Alarm::PodGone, ticket, id);
        self.log("terminating", Subject::Pod(id));
    }

    /// Ends a Pod's run. It stays as an object.
    pub fn finish_pod(&mut self, id: PodId, phase: Phase) {
        if !matches!(self.cluster.pods[id].state, PodState::Finished(_)) {
            self.log(
                match phase {
                    Phase::Succeeded => "succeeded",
                    Phase::Failed => "failed",
                    _ => "abandoned",
                },
                Subject::Pod(id),
            );
            self.give_up_waiting(id);
            self.count_cut_off(id, -1);
            self.unload(id);
            self.set_state(id, PodState::Finished(phase));
            self.count_cut_off(id, 1);
            self.book_finished(id, 1);
        }
    }

    /// Removes a Pod at once.
    pub fn remove_pod(&mut self, id: PodId, what: &'static str) {
        self.log(what, Subject::Pod(id));
        let Pod { state, is_cut_off, .. } = self.cluster.pods[id];
        if is_cut_off | state.is_waiting() {
            self.give_up_waiting(id);
            self.count_cut_off(id, -1);
        }
        self.unload(id);
        let pod = self.cluster.pods.remove(id);
        self.cluster.profiles[pod.profile].ready -= u32::from(pod.state == PodState::Ready);
        if pod.managed {
            let owner = &mut self.cluster.owners[pod.owner];
            owner.unlist(id, &pod);
            if !(owner.is_content && pod.state == PodState::Terminating) {
                self.stir(pod.owner);
            }
        }
        if let Some(detail) = pod.detail {
            self.detach_claims(id, self.cluster.profiles[pod.profile].team, &detail);
        }
    }

    /// Gives a Pod another profile, as a resize or an update does. The quota has been consulted.
    pub fn reprofile(&mut self, id: PodId, profile: ProfileId) {
        let Pod { state, node, .. } = self.cluster.pods[id];
        if matches!(state, PodState::Finished(_)) {
            return;
        }
        self.unload(id);
        let (pod, profiles) = (&mut self.cluster.pods[id], &mut self.cluster.profiles);
        profiles[pod.profile].ready -= u32::from(state == PodState::Ready);
        profiles[profile].ready += u32::from(state == PodState::Ready);
        (pod.profile, pod.size) = (profile, profiles[profile].size);
        let (team, tariff, size) = (profiles[profile].team, profiles[profile].tariff, pod.size);
        self.book(tariff, &size, 1);
        self.meter.request(team, &self.cluster.request_of(id), 1);
        match node.filter(|_| state.is_placed()) {
            Some(node) => self.occupy(id, node, 1),
            None if state.is_waiting() => drop(self.schedule(id, Among::All)),
            None => {}
        }
    }

    /// The node that a Pod runs on or ran on.
    pub fn node_of(&self, id: PodId) -> Option<NodeId> {
        self.cluster.pods[id].node.filter(|_| !self.cluster.pods[id].state.is_waiting())
    }

    #[inline(always)]
    fn give_up_waiting(&mut self, id: PodId) {
        let pod = &self.cluster.pods[id];
        if pod.counted && pod.state.is_waiting() {
            self.meter.note_wait(self.cluster.profiles[pod.profile].team, Asked::Pod, self.now - pod.since);
        }
    }

    /// Counts as asked for now the waiting Pods and claims of manifests and controllers. A workload goes on asking,
    /// but these may never be asked for again, and would then be in no figure however long they wait.
    pub fn count_standing_waits(&mut self) {
        let is_given = |pod: &Pod| pod.managed || pod.detail.as_ref().is_some_and(|detail| detail.name.is_some());
        let pods = self.cluster.pods.iter().filter(|(_, pod)| pod.state.is_waiting() && is_given(pod));
        for id in pods.map(|(id, _)| id).collect::<Vec<_>>() {
            self.meter.submit(self.cluster.profile_of(id).team, Asked::Pod, 1);
            (self.cluster.pods[id].counted, self.cluster.pods[id].since) = (true, self.now);
        }
        let unbound = self.storage.claims.iter().filter(|(_, claim)| claim.name.is_some() && claim.binding.is_none());
        for id in unbound.map(|(id, _)| id).filter(|&id| !self.storage.waits_for_consumer(id)).collect::<Vec<_>>() {
            self.meter.submit(self.storage.claims[id].team, Asked::Claim, 1);
            self.storage.claims[id].asked = Some(self.now);
        }
    }

    /// Counts the waits of the Pods and claims that the run ends before, and gives the number of those Pods.
    pub fn count_open_waits(&mut self) -> usize {
        let waiting: Vec<PodId> =
            self.cluster.pods.iter().filter(|(_, pod)| pod.state.is_waiting()).map(|(id, _)| id).collect();
        waiting.iter().for_each(|&pod| self.give_up_waiting(pod));
        for (team, since) in self.storage.claims.iter().filter_map(|(_, claim)| Some((claim.team, claim.asked?))) {
            self.meter.note_wait(team, Asked::Claim, self.now - since);
        }
        waiting.len()
    }

    /// Frees all that a Pod holds: its place in a queue or on a node, and its quota.
    #[inline(always)]
    fn unload(&mut self, id: PodId) {
        let Pod { state, node, size, profile, .. } = self.cluster.pods[id];
        match (state, node) {
            (PodState::Finished(_), _) => return self.book_finished(id, -1),
            (_, Some(node)) if state.is_placed() => self.occupy(id, node, -1),
            _ if state.is_waiting() => self.stop_waiting(id),
            _ => {}
        }
        let profile = &self.cluster.profiles[profile];
        self.meter.request(profile.team, &profile.request(size), -1);
        self.book(profile.tariff, &size, -1);
    }

    fn book_finished(&mut self, id: PodId, sign: i64) {
        let profile = &mut self.cluster.profiles[self.cluster.pods[id].profile];
        let finished = || self.ledger.tariff(profile.team, self.ledger.usage(profile.tariff).finished());
        let tariff = *profile.finished_tariff.get_or_insert_with(finished);
        self.book(tariff, &Size::AS_TEMPLATE, sign);
    }
}
