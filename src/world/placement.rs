//! How an admitted Pod gets a node: at once, after waiting, or by preempting others.

use std::cmp::Reverse;

use super::{Alarm, Subject, World};
use crate::Time;
use crate::cluster::{Cause, NodeId, NodeState, Pod, PodId, PodState, ProfileId};
use crate::metrics::{Asked, Metric, stranded};
use crate::scheduler::{Among, Preemption, Wish};
use crate::storage::Obstacle;

/// Why a Pod cannot be given to the scheduler.
#[derive(Clone, Copy, Debug)]
pub(super) enum Hindrance {
    Gates,
    MissingClaim,
    Storage(Obstacle),
}

impl World {
    /// Tries to place a waiting Pod. False if it stays in the queue that it was in.
    pub(super) fn schedule(&mut self, pod: PodId, among: Among) -> bool {
        if let Some(name) = self.cluster.pods[pod].detail.as_ref().and_then(|detail| detail.node_name.as_ref()) {
            let node = self.cluster.nodes.find(name).and_then(|node| self.unless_beyond_counting(pod, node));
            self.place_rarely(pod, node);
            return true;
        }
        match self.wish(pod) {
            Ok(wish) => self.seek_node(pod, wish, among),
            Err(hindrance) => {
                self.hold(pod, hindrance);
                true
            }
        }
    }

    /// The same for a new Pod with no details and no conditions, as most are.
    #[inline(never)]
    pub(super) fn schedule_plain(&mut self, pod: PodId, profile: ProfileId) {
        let wish = self.scheduler.plain_wish(&self.cluster, profile);
        self.seek_node(pod, wish, Among::All);
    }

    #[inline(always)]
    fn seek_node(&mut self, pod: PodId, wish: Wish, among: Among) -> bool {
        match self.scheduler.choose(&self.cluster, pod, wish, among) {
            None if !self.is_unbounded => return self.preempt_or_wait(pod, wish, among),
            node => self.place(pod, node),
        }
        true
    }

    #[inline(never)]
    fn place_rarely(&mut self, pod: PodId, node: Option<NodeId>) {
        self.place(pod, node);
    }

    #[cold]
    fn unless_beyond_counting(&mut self, pod: PodId, node: NodeId) -> Option<NodeId> {
        if self.cluster.nodes.can_overfill(node, &self.cluster.request_of(pod)) {
            return Some(node);
        }
        self.notes.insert("A Pod with a `nodeName` asks for more than can be counted, and takes no room there.".into());
        None
    }

    /// Gives a waiting Pod a fresh try, after a change to its claims.
    pub(super) fn reconsider(&mut self, pod: PodId) {
        if matches!(self.cluster.pods[pod].state, PodState::Held | PodState::Queued(_)) {
            self.schedule(pod, Among::All);
        }
    }

    #[inline(always)]
    pub(super) fn wish(&mut self, id: PodId) -> Result<Wish, Hindrance> {
        if !self.cluster.profile_of(id).has_conditions {
            return Ok(self.scheduler.wish(&self.cluster, id, None));
        }
        self.wish_with_conditions(id)
    }

    fn wish_with_conditions(&mut self, id: PodId) -> Result<Wish, Hindrance> {
        let (pod, profile) = (&self.cluster.pods[id], self.cluster.profile_of(id));
        if !profile.pod.spec.scheduling_gates.is_empty() {
            return Err(Hindrance::Gates);
        }
        if pod.detail.as_ref().is_some_and(|detail| !detail.awaited.is_empty()) {
            return Err(Hindrance::MissingClaim);
        }
        let needs =
            self.storage.needs(pod.claims(), &self.cluster.teams[profile.team].name).map_err(Hindrance::Storage)?;
        Ok(self.scheduler.wish(&self.cluster, id, Some((&needs, &self.storage))))
    }

    #[inline(always)]
    fn place(&mut self, id: PodId, node: Option<NodeId>) {
        self.stop_waiting(id);
        let pod = &mut self.cluster.pods[id];
        let (wait, profile) = (self.now - pod.since, &self.cluster.profiles[pod.profile]);
        (pod.node, pod.since) = (node, self.now);
        let (runs, is_replacement) = (pod.runs(), pod.detail.as_ref().is_some_and(|detail| detail.is_replacement));
        let (&mut Pod { ticket, managed, owner, .. }, deadline, has_claims) =
            (&mut *pod, profile.deadline, profile.has_conditions);
        if pod.counted {
            self.meter.serve(profile.team, Asked::Pod, wait);
        }
        // This needs no node, and so is done while the processor is still working out which that is.
        self.after(runs, Alarm::PodEnds, ticket, id);
        if let Some(node) = node {
            self.occupy(id, node, 1);
        }
        let startup = if managed { self.cluster.owners[owner].startup } else { Time::ZERO };
        self.set_state(id, if startup == Time::ZERO { PodState::Ready } else { PodState::Starting });
        self.log("scheduled", Subject::Pod(id));
        if startup > Time::ZERO {
            self.after(startup, Alarm::PodReady, ticket, id);
        }
        if deadline < Time::NEVER {
            self.after(deadline, Alarm::PodExpires, ticket, id);
        }
        if is_replacement {
            self.note_recovery(owner);
        }
        if has_claims {
            self.bind_claims_of(id, node);
        }
    }

    /// Takes a placed Pod's room on its node if `sign` is 1, and frees it if it is -1.
    #[inline(always)]
    pub(super) fn occupy(&mut self, pod: PodId, node: NodeId, sign: i64) {
        self.take_room(pod, node, sign, true);
        if sign < 0 {
            self.scheduler.note_room(node);
        }
    }

    /// The same for a Pod that does not run there, and so is neither measured nor billed.
    pub(super) fn reserve(&mut self, pod: PodId, node: NodeId, sign: i64) {
        self.take_room(pod, node, sign, false);
    }

    #[inline(always)]
    fn take_room(&mut self, id: PodId, node: NodeId, sign: i64, runs: bool) {
        if sign > 0 {
            self.scheduler.catch_up(&self.cluster);
        }
        let (pod, nodes) = (&self.cluster.pods[id], &mut self.cluster.nodes);
        let profile = &self.cluster.profiles[pod.profile];
        let request = profile.request(pod.size);
        if nodes.has_extras() {
            self.meter.places.strand_extras(nodes, node, -1);
        }
        let before = stranded(&nodes.rooms[node]);
        nodes.take(node, &request, sign);
        self.scheduler.note_pod((id, pod, profile), node, nodes, sign);
        if nodes.has_extras() {
            self.meter.places.strand_extras(nodes, node, 1);
        }
        let room = &nodes.rooms[node];
        self.meter.places.restrand(room, before);
        if runs {
            self.meter.places.place(room, &request, sign);
            if let Some(Some(price)) = self.prices.get(room.pool) {
                self.meter.spend(Some(profile.team), 0, sign as f64 * price.of(&request));
            }
        }
    }

    #[inline(never)]
    fn preempt_or_wait(&mut self, pod: PodId, wish: Wish, among: Among) -> bool {
        if self.scheduler.may_preempt(&self.cluster, pod)
            && let Some(preemption) = self.scheduler.preempt(&self.cluster, &self.templates, pod, wish, among)
        {
            self.preempt(pod, preemption);
            return true;
        }
        if matches!(self.cluster.pods[pod].state, PodState::Queued(queue) if self.scheduler.wish_of(queue) == wish) {
            return false;
        }
        self.stop_waiting(pod);
        let queue = self.scheduler.enqueue(&self.cluster, pod, wish);
        let cause = self.scheduler.cause(&self.cluster, pod, wish);
        self.start_waiting(pod, PodState::Queued(queue), cause);
        self.watch_classes_of(pod);
        if matches!(cause, Cause::Resources | Cause::Cordon | Cause::Taints | Cause::Selector) {
            self.note_pools_out(wish);
        }
        true
    }

    fn note_pools_out(&mut self, wish: Wish) {
        let nodes = &self.cluster.nodes;
        for node in self.scheduler.first_shortage(wish).into_iter().flat_map(|suitable| suitable.iter()) {
            self.meter.run_out(None, Metric::PoolRunsOut, &nodes.pools[nodes.rooms[node].pool]);
        }
    }

    fn hold(&mut self, pod: PodId, hindrance: Hindrance) {
        self.stop_waiting(pod);
        self.start_waiting(
            pod,
            PodState::Held,
            if let Hindrance::Gates = hindrance { Cause::Gates } else { Cause::Storage },
        );
        self.watch_classes_of(pod);
        if let Hindrance::Storage(Obstacle::ClassIsFull(claim)) = hindrance {
            self.note_class_out(claim);
        }
    }

    fn preempt(&mut self, pod: PodId, Preemption { node, victims }: Preemption) {
        self.stop_waiting(pod);
        let displaced: Vec<PodId> =
            victims.iter().copied().filter(|&victim| self.cluster.pods[victim].state == PodState::Nominated).collect();
        for victim in victims {
            match self.cluster.pods[victim].state {
                PodState::Terminating => {}
                PodState::Nominated => self.stop_waiting(victim),
                _ => {
                    self.count_loss(victim, "preempted", Metric::PodsPreempted);
                    self.evict(victim);
                }
            }
        }
        self.cluster.pods[pod].node = Some(node);
        self.reserve(pod, node, 1);
        self.scheduler.nominees().push(pod);
        self.start_waiting(pod, PodState::Nominated, Cause::Preemption);
        if !displaced.is_empty() {
            self.scheduler.note_room(node);
            displaced.into_iter().for_each(|pod| self.reconsider(pod));
        }
    }

    fn start_waiting(&mut self, id: PodId, state: PodState, cause: Cause) {
        self.set_state(id, state);
        self.cluster.pods[id].cause = Some(cause);
        self.meter.wait(self.cluster.profile_of(id).team, cause, &self.cluster.request_of(id), 1);
        self.log("waiting", Subject::Pod(id));
    }

    /// Takes a Pod out of whatever it waits in.
    #[inline(always)]
    pub(super) fn stop_waiting(&mut self, id: PodId) {
        if let Some(cause) = self.cluster.pods[id].cause.take() {
            self.end_wait(id, cause);
        }
    }

    #[inline(never)]
    fn end_wait(&mut self, id: PodId, cause: Cause) {
        let pod = &mut self.cluster.pods[id];
        match (std::mem::replace(&mut pod.state, PodState::Held), pod.node.take()) {
            (PodState::Queued(queue), _) => self.scheduler.dequeue(queue, pod.ticket),
            (PodState::Nominated, Some(node)) => {
                self.reserve(id, node, -1);
                self.scheduler.nominees().retain(|&other| other != id);
                self.scheduler.note_room(node);
            }
            _ => {}
        }
        self.meter.wait(self.cluster.profile_of(id).team, cause, &self.cluster.request_of(id), -1);
    }

    #[inline(never)]
    pub(super) fn retry_waiting_pods(&mut self) {
        if self.scheduler.take_regroup() {
            let queued = self.cluster.pods.iter().filter(|(_, pod)| matches!(pod.state, PodState::Queued(_)));
            let mut queued: Vec<_> =
                queued.map(|(id, pod)| (Reverse(self.cluster.profile_of(id).priority), pod.ticket, id)).collect();
            queued.sort_unstable();
            queued.into_iter().for_each(|(.., pod)| self.reconsider(pod));
        }
        for (pod, among) in self.scheduler.begin_round(&self.cluster) {
            self.retry_nominee(pod, among);
        }
        let mut failed = None;
        while let Some((pod, ticket, among)) = self.scheduler.next_in_round(&self.cluster, failed) {
            let is_queued = self.has_pod(pod, ticket) && matches!(self.cluster.pods[pod].state, PodState::Queued(_));
            failed = (is_queued && !self.schedule(pod, among)).then_some(pod);
        }
    }

    /// A Pod that has preempted takes whatever room comes first, and starts over once it has nothing left to wait for.
    fn retry_nominee(&mut self, id: PodId, among: Among) {
        let Pod { state: PodState::Nominated, node: Some(kept), .. } = self.cluster.pods[id] else { return };
        self.reserve(id, kept, -1);
        let wish = self.wish(id).ok();
        let node =
            [among, Among::All].into_iter().find_map(|among| self.scheduler.choose(&self.cluster, id, wish?, among));
        self.reserve(id, kept, 1);
        if node.is_some() {
            return self.place_rarely(id, node);
        }
        let others = self.scheduler.pods_on(&self.cluster, kept);
        let (node, spec) = (&self.cluster.nodes[kept], &self.cluster.profile_of(id).pod.spec);
        let is_closed = node.state != NodeState::Ready || (node.cordoned && !spec.tolerates_cordon());
        if is_closed || others.iter().all(|&other| self.cluster.pods[other].state != PodState::Terminating) {
            self.stop_waiting(id);
            self.schedule(id, Among::All);
        }
    }

    /// What the scheduler would say of a Pod that it has not placed.
    pub fn why_waiting(&mut self, pod: PodId) -> String {
        let nodes = self.cluster.nodes.count();
        let reasons = match self.wish(pod) {
            Err(Hindrance::Gates) => return "Scheduling is blocked due to non-empty scheduling gates".into(),
            _ if nodes == 0 && !self.is_unbounded => return "no nodes available to schedule pods".into(),
            _ if self.cluster.pods[pod].state == PodState::Nominated => {
                return "waiting for preempted Pods to shut down".into();
            }
            Ok(wish) => self.scheduler.reasons(&self.cluster, pod, wish),
            Err(Hindrance::MissingClaim) => self.why_claim_is_missing(pod),
            Err(Hindrance::Storage(Obstacle::UnboundImmediate)) => {
                "pod has unbound immediate PersistentVolumeClaims".into()
            }
            Err(Hindrance::Storage(Obstacle::Deleted(claim))) => {
                format!("persistentvolumeclaim \"{}\" is being deleted", self.claim_name(claim))
            }
            Err(Hindrance::Storage(Obstacle::ClassIsFull(_))) => {
                format!("{nodes} node(s) did not have enough free storage")
            }
            Err(Hindrance::Storage(Obstacle::NoVolume)) => {
                format!("{nodes} node(s) didn't find available persistent volumes to bind")
            }
        };
        format!("0/{nodes} nodes are available: {reasons}.")
    }
}
