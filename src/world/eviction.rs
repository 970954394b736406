//! Pods that lose their node against their will, and what takes their place.

use super::{Alarm, Ask, Backoff, Subject, World};
use crate::Time;
use crate::cluster::{Detail, NodeId, OwnerId, Pod, PodId, PodState, ProfileId, ids};
use crate::metrics::{Asked, Fold, Metric};
use crate::scheduler::Among;
use crate::size::Size;
use crate::workload::Life;

/// How often the quota controller counts a namespace afresh.
const RECOUNT: Time = Time::from_seconds(300);

ids! {
    RestartId,
}

/// A workload's Pod that is to be asked for again.
#[derive(Clone, Debug)]
pub(super) struct Restart {
    profile: ProfileId,
    size: Size,
    ask: Ask,
    detail: Detail,
    refusals: u32,
}

impl World {
    /// Counts a running Pod as taken away under `metric`, with the work that it loses.
    pub(super) fn count_loss(&mut self, id: PodId, what: &'static str, metric: Metric) {
        let team = self.cluster.profile_of(id).team;
        self.log(what, Subject::Pod(id));
        self.meter.add(team, metric, 1.0);
        self.meter.add(team, Metric::LostWork, (self.now - self.cluster.pods[id].since).seconds() / 3600.0);
    }

    /// Counts a running Pod as having lost its node, and starts the clock on its owner's recovery.
    pub fn displace(&mut self, id: PodId) {
        self.count_loss(id, "displaced", Metric::PodsDisplaced);
        if self.is_replaced(id) {
            let team = self.cluster.profile_of(id).team;
            self.cluster.owners[self.cluster.pods[id].owner].displaced.push_back((team, self.now));
        }
    }

    /// Whether something would ask for another Pod if this one went.
    pub fn is_replaced(&self, id: PodId) -> bool {
        self.cluster.pods[id].managed || self.cluster.owners[self.cluster.pods[id].owner].restarts
    }

    /// Whether the disruption budgets let a Pod go.
    pub fn may_evict(&mut self, id: PodId) -> bool {
        self.scheduler.budgets.catch_up(&self.cluster, &self.templates);
        let Pod { state, profile, .. } = self.cluster.pods[id];
        self.scheduler.budgets.allow(state == PodState::Ready, profile, &self.cluster, &self.templates)
    }

    /// Deletes a running Pod against its owner's will. A workload that restarts its Pods asks for it again.
    pub fn evict(&mut self, id: PodId) {
        let pod @ &Pod { profile, size, owner, serial, life, is_service, .. } = &self.cluster.pods[id];
        if self.cluster.owners[owner].restarts {
            let own_claims = pod.claims().iter().copied().filter(|&claim| self.storage.claims[claim].name.is_none());
            let detail = Detail { claims: own_claims.collect(), is_replacement: true, ..Detail::default() };
            detail.claims.iter().for_each(|&claim| self.storage.claims[claim].is_ephemeral = false);
            let ask = Ask {
                owner,
                serial,
                life: if is_service { Life::Until(life) } else { Life::Runs(life) },
                ..self.ask()
            };
            self.meter.submit(self.cluster.profiles[profile].team, Asked::Pod, 1);
            let restart = self.restarts.insert(Restart { profile, size, ask, detail, refusals: 0 });
            self.after(Time::ZERO, Alarm::Restart, self.tickets, restart);
        } else if !pod.managed && matches!(pod.state, PodState::Starting | PodState::Ready) {
            let end = if is_service { life } else { pod.since + life }.min(self.calendar.end);
            self.meter.cut_short(self.cluster.profiles[profile].team, (end - self.now).max(Time::ZERO), pod.counted);
        }
        self.delete_pod(id);
    }

    pub(super) fn restart(&mut self, id: RestartId) {
        let Restart { profile, size, ask, detail, refusals } = self.restarts.remove(id);
        let (team, tariff) = (self.cluster.profiles[profile].team, self.cluster.profiles[profile].tariff);
        self.meter.hold_back(team, -i64::from(refusals > 0));
        if matches!(ask.life, Life::Until(end) if end <= self.now) {
            self.note_recovery(ask.owner);
            return detail.claims.into_iter().for_each(|claim| self.delete_claim(claim));
        }
        if let Err(denial) = self.charge(tariff, &size) {
            self.refuse(team, Asked::Pod, &ask, [u32::from(refusals == 0), 1], &denial, None);
            self.meter.hold_back(team, 1);
            let id = self.restarts.insert(Restart { profile, size, ask, detail, refusals: refusals + 1 });
            return self.after(Backoff::USUAL.after(refusals + 1), Alarm::Restart, self.tickets, id);
        }
        let claims = detail.claims.clone();
        let pod = self.add_pod(profile, size, &ask, Some(Box::new(detail)));
        self.launch(pod);
        claims.into_iter().for_each(|claim| self.storage.claims[claim].is_ephemeral = true);
    }

    /// Notes that an owner has a ready Pod again, if it had lost one.
    #[inline]
    pub(super) fn note_recovery(&mut self, owner: OwnerId) {
        if let Some((team, since)) = self.cluster.owners[owner].displaced.pop_front() {
            for (metric, fold) in [(Metric::RecoveryMean, Fold::Mean), (Metric::RecoveryMax, Fold::Max)] {
                self.meter.observe(Some(team), metric, &crate::Name::default(), fold, (self.now - since).seconds());
            }
        }
    }

    /// Counts the recoveries, and the waits of restarts, that the run ends before.
    pub fn count_open_recoveries(&mut self) {
        let open: Vec<OwnerId> =
            self.cluster.owners.iter().flat_map(|(id, owner)| std::iter::repeat_n(id, owner.displaced.len())).collect();
        open.into_iter().for_each(|owner| self.note_recovery(owner));
        for (_, Restart { profile, ask, .. }) in self.restarts.iter().filter(|(_, restart)| restart.ask.counted) {
            self.meter.note_wait(self.cluster.profiles[*profile].team, Asked::Pod, self.now - ask.since);
        }
    }

    /// Notes that a placed Pod's node is lost. The Pod is not ready, and keeps its quota.
    pub fn cut_off(&mut self, id: PodId) {
        if self.cluster.pods[id].state == PodState::Ready {
            self.set_state(id, PodState::Starting);
        }
        self.cluster.pods[id].is_cut_off = true;
        self.count_cut_off(id, 1);
    }

    /// Counts a Pod in or out of those on lost nodes, if it is one.
    #[inline(always)]
    pub(super) fn count_cut_off(&mut self, id: PodId, change: i32) {
        if let Pod { is_cut_off: true, state, profile, owner, managed, .. } = self.cluster.pods[id] {
            self.meter.cut_off(self.cluster.profiles[profile].team, change * i32::from(state.is_active()));
            if managed {
                let tally = &mut self.cluster.owners[owner].tally;
                let count = if state.is_active() { &mut tally.cut_off } else { &mut tally.abandoned };
                *count = count.wrapping_add_signed(change);
                self.stir(owner);
            }
        }
    }

    /// Notes that a Pod's node is back. One that was deleted meanwhile goes, and any other starts over.
    pub fn reconnect(&mut self, id: PodId) {
        if !self.cluster.pods[id].state.is_active() {
            return self.remove_pod(id, "deleted");
        }
        self.count_cut_off(id, -1);
        let pod = &mut self.cluster.pods[id];
        (pod.is_cut_off, pod.since) = (false, self.now);
        let (runs, ticket, owner, managed) = (pod.runs(), pod.ticket, pod.owner, pod.managed);
        self.after(runs, Alarm::PodEnds, ticket, id);
        self.after(self.cluster.owners[owner].startup, Alarm::PodReady, ticket, id);
        if !managed {
            self.note_recovery(owner);
        }
    }

    /// How long a deleted Pod on a lost node stays charged: to the first recount after twice its grace period.
    pub(super) fn until_uncounted(&self, profile: ProfileId) -> Time {
        let overdue = (self.now + self.cluster.profiles[profile].grace * 2).micros() as u64;
        Time::from_micros(overdue.next_multiple_of(RECOUNT.micros() as u64) as i64) - self.now
    }

    /// Whether all these Pods would find other nodes, if theirs were cordoned.
    pub fn could_move(&mut self, pods: &[PodId], from: NodeId) -> bool {
        pods.iter().for_each(|&pod| self.reserve(pod, from, -1));
        let mut moved = Vec::new();
        for &pod in pods {
            let node = self
                .wish(pod)
                .ok()
                .and_then(|wish| self.scheduler.choose(&self.cluster, pod, wish, Among::Except(from)));
            let Some(node) = node else { break };
            self.reserve(pod, node, 1);
            moved.push((pod, node));
        }
        moved.iter().for_each(|&(pod, node)| self.reserve(pod, node, -1));
        pods.iter().for_each(|&pod| self.reserve(pod, from, 1));
        moved.len() == pods.len()
    }
}
