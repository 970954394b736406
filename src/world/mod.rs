//! A cluster in motion: the life of each Pod, claim and node, from admission to its end.
//!
//! Everything that changes a cluster goes through here, whether it comes from a workload, a controller or a
//! manifest. So the quotas, the scheduler and the meter never disagree, and `run` and `apply` share one model.

mod budget;
mod calendar;
mod claims;
mod eviction;
mod journal;
mod look_ahead;
mod mounts;
mod nodes;
mod owners;
mod placement;
mod pods;
mod quotas;

use std::collections::VecDeque;

use indexmap::IndexSet;

pub use budget::Limits;
pub(crate) use calendar::{Alarm, Calendar, Timer};
pub(crate) use claims::ClaimKindId;
pub(crate) use journal::Subject;
pub(crate) use owners::{Backoff, Ranking};

use crate::Time;
use crate::admission::quota::Ledger;
use crate::admission::{Rules, Templates};
use crate::cluster::{Cluster, Id, NodeId, OwnerId, PodId, PodState, PoolId, ProfileId, Slab, Table};
use crate::manifest::{LimitedResource, Phase};
use crate::metrics::{Event, Meter};
use crate::scheduler::Scheduler;
use crate::size::Size;
use crate::storage::Storage;
use crate::workload::Life;
use budget::Budget;
use claims::Claims;
use eviction::{Restart, RestartId};
use look_ahead::Books;
use nodes::Price;

/// Who asks for an object, since when, and for how long.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ask {
    pub owner: OwnerId,
    pub serial: u32,
    pub since: Time,
    pub life: Life,
    /// Whether the object is in the statistics.
    pub counted: bool,
    /// Whether the owner is a controller, which is told what becomes of it.
    pub managed: bool,
    /// Whether a Pod's run ends in failure.
    pub fails: bool,
}

#[derive(Clone)]
pub(crate) struct World {
    now: Time,
    pub cluster: Cluster,
    pub rules: Rules,
    pub templates: Templates,
    pub ledger: Ledger,
    pub storage: Storage,
    pub scheduler: Scheduler,
    pub meter: Meter,
    pub calendar: Calendar,
    pub budget: Budget,
    claims: Claims,
    restarts: Slab<RestartId, Restart>,
    prices: Table<PoolId, Option<Price>>,
    /// The next number in the order of admission.
    tickets: u32,
    /// Tells when to ask for the next batch of memory.
    timers_taken: usize,
    books: Table<ProfileId, Books>,
    /// The controllers whose Pods have changed.
    pub stirred: VecDeque<OwnerId>,
    /// The nodes that have come, changed or gone, once a controller has asked to be told.
    pub changed_nodes: Option<Vec<NodeId>>,
    pub ranking: Ranking,
    /// Whether Pods start without a node, as they do when none is given.
    pub is_unbounded: bool,
    /// Set when time does not pass: Pods then stop at once, and retries are put here until they are called for.
    pub deferred: Option<Vec<Timer>>,
    /// What has happened to each object, if anyone wants to know.
    pub journal: Option<Vec<Event>>,
    /// What the reader of the results should know.
    pub notes: IndexSet<String>,
}

impl World {
    pub fn new(limited: Vec<LimitedResource>, packs: bool) -> Self {
        Self {
            now: Time::ZERO,
            cluster: Cluster::default(),
            rules: Rules::default(),
            templates: Templates::default(),
            ledger: Ledger::new(limited),
            storage: Storage::default(),
            scheduler: Scheduler::new(packs),
            meter: Meter::default(),
            calendar: Calendar::default(),
            budget: Budget::default(),
            claims: Claims::default(),
            restarts: Slab::default(),
            prices: Table::default(),
            tickets: 0,
            timers_taken: 0,
            books: Table::default(),
            stirred: VecDeque::new(),
            changed_nodes: None,
            ranking: Ranking::default(),
            is_unbounded: false,
            deferred: None,
            journal: None,
            notes: IndexSet::new(),
        }
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    #[inline(always)]
    pub fn advance(&mut self, now: Time) {
        self.now = now;
        self.meter.advance(now);
    }

    /// A request for an object that stays, made now by no controller.
    pub fn ask(&self) -> Ask {
        let (life, counted) = (Life::Until(Time::NEVER), self.meter.is_measuring());
        Ask { owner: OwnerId::NOBODY, serial: 0, since: self.now, life, counted, managed: false, fails: false }
    }

    /// How many objects have been admitted so far.
    pub fn admissions(&self) -> u32 {
        self.tickets
    }

    fn next_ticket(&mut self) -> u32 {
        self.tickets = self.tickets.wrapping_add(1);
        self.tickets
    }

    #[inline(always)]
    pub fn after(&mut self, delay: Time, alarm: Alarm, ticket: u32, id: impl Id) {
        self.calendar.set(Timer::new(self.now + delay, alarm, ticket, id));
    }

    /// Sets a timer for trying again something that was refused.
    pub fn retry_after(&mut self, delay: Time, alarm: Alarm, ticket: u32, id: impl Id) {
        match &mut self.deferred {
            Some(deferred) => deferred.push(Timer::new(self.now, alarm, ticket, id)),
            None => self.after(delay, alarm, ticket, id),
        }
    }

    /// Takes out the first timer, if it is not after `limit`.
    #[inline(always)]
    pub fn next_timer(&mut self, limit: Time) -> Option<Timer> {
        let timer = self.calendar.pop_until(limit)?;
        self.look_past_timer();
        Some(timer)
    }

    /// Whether the Pod that had this id and ticket is still there.
    #[inline]
    pub fn has_pod(&self, pod: PodId, ticket: u32) -> bool {
        self.cluster.pods.get(pod).is_some_and(|pod| pod.ticket == ticket)
    }

    /// Acts on a timer if it is about a Pod, a claim or a counted object, and else hands it back.
    #[inline(always)]
    pub fn fire(&mut self, timer: Timer) -> Option<Timer> {
        let (alarm, pod) = (timer.alarm(), timer.id());
        self.budget.spend(1);
        match alarm {
            Alarm::PodEnds | Alarm::PodExpires | Alarm::PodGone | Alarm::PodReady | Alarm::RetryClaims => {
                if self.has_pod(pod, timer.ticket()) {
                    self.fire_for_pod(alarm, pod);
                }
            }
            Alarm::ClaimEnds => {
                if self.has_claim(timer.id(), timer.ticket()) {
                    self.delete_claim(timer.id());
                }
            }
            Alarm::ObjectEnds => self.book(timer.id(), &Size::AS_TEMPLATE, -1),
            Alarm::Restart => self.restart(timer.id()),
            Alarm::Wake => self.wake(timer.id()),
            _ => return Some(timer),
        }
        None
    }

    #[inline(always)]
    fn fire_for_pod(&mut self, alarm: Alarm, id: PodId) {
        let pod = &self.cluster.pods[id];
        match alarm {
            Alarm::PodGone if pod.is_cut_off => self.finish_pod(id, Phase::Unknown),
            // Work on a lost node does not get done, and starts over if the node comes back.
            Alarm::PodEnds if !pod.is_service && (pod.is_cut_off || self.now < pod.since + pod.life) => {}
            Alarm::PodReady | Alarm::PodExpires if pod.is_cut_off => {}
            Alarm::PodReady if pod.state == PodState::Starting => self.set_state(id, PodState::Ready),
            Alarm::PodReady => {}
            Alarm::RetryClaims => self.retry_own_claims(id),
            _ if alarm == Alarm::PodGone || !pod.managed || pod.state == PodState::Terminating => {
                self.remove_pod(id, "ended")
            }
            _ => self
                .finish_pod(id, if alarm == Alarm::PodExpires || pod.fails { Phase::Failed } else { Phase::Succeeded }),
        }
    }

    /// Whether a waiting Pod or claim may have a chance.
    #[inline]
    pub fn has_news(&self) -> bool {
        self.scheduler.has_news() || self.claims.has_news()
    }

    /// Gives the waiting Pods and claims their chance.
    #[inline]
    pub fn settle(&mut self) {
        while self.has_news() {
            self.retry_waiting_pods();
            self.retry_waiting_claims();
        }
    }
}
