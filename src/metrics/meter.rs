//! Takes the measurements as a run goes: who asked for what, who waited, and how full everything was.

use super::Histogram;
use super::denials::Denials;
use super::level::Level;
use super::levels::Levels;
use super::observed::Observed;
use super::places::Places;
use crate::Time;
use crate::cluster::{Cause, NodeId, Nodes, Request, ResourceId, Table, TeamId};

/// The kinds of object that are counted apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Asked {
    Pod,
    Claim,
    Object,
}

impl Asked {
    pub fn kind(self) -> &'static str {
        ["Pod", "PersistentVolumeClaim", "Object"][self as usize]
    }
}

/// What is measured alike for each team and for the cluster. What every Pod changes comes first.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Account {
    pub requested: Levels,
    /// Requests and first refusals in the current interval.
    pub flow: [f64; 2],
    /// By [`Asked`], of the requests that are in the statistics.
    pub submitted: [u64; 3],
    pub served: [u64; 3],
    pub waits: Histogram,
    pub denied: [u64; 3],
    pub denied_attempts: u64,
    /// The Pods that were evicted and not asked for again, and the microseconds that they had left to run.
    pub cut_short: u64,
    pub cut_short_by: f64,
    pub claim_waits: Histogram,
    /// The flow of each earlier interval.
    pub flows: Vec<[f64; 2]>,
    pub pending: Level,
    /// By [`Cause`].
    pub waiting: Vec<Level>,
    /// The Pods that wait for resources, on the clock of [`Meter::scattered`].
    pub fragmented: Level,
    /// The Pods that were refused and still want in.
    pub refused: Level,
    /// The Pods that should be running, and whose node is lost.
    pub cut_off: Level,
    /// The replicas that cannot be asked for again until their lost node is back or removed.
    pub stuck: Level,
    /// How many of its quotas' keys are full, and 1 while any is.
    pub full_keys: i32,
    pub at_quota: Level,
    /// What its share of nodes, and of storage, costs an hour.
    pub spending: [Level; 2],
}

impl Account {
    #[inline(always)]
    fn note_wait(&mut self, what: Asked, wait: Time) {
        match what {
            Asked::Pod => self.waits.record(wait),
            Asked::Claim => self.claim_waits.record(wait),
            Asked::Object => {}
        }
    }

    fn levels(&mut self, now: f64) -> impl Iterator<Item = &mut Level> {
        let single = [&mut self.pending, &mut self.refused, &mut self.cut_off, &mut self.stuck, &mut self.at_quota];
        self.requested.all(now).values_mut().chain(&mut self.waiting).chain(&mut self.spending).chain(single)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Meter {
    /// In microseconds.
    pub(super) now: f64,
    /// When the statistics began; `None` during the warm-up.
    pub(super) measured_from: Option<f64>,
    cut_at: f64,
    pub(super) intervals: usize,
    pub(super) teams: Table<TeamId, Account>,
    pub(super) cluster: Account,
    pub places: Places,
    pub(super) denials: Denials,
    /// What all waiting Pods request, and what those request that wait for resources.
    unplaced: Table<ResourceId, [f64; 2]>,
    /// A clock that runs as fast as the share of the Pods waiting for resources that all free room would hold.
    scattered: f64,
    pub(super) observed: Observed,
}

impl Meter {
    #[inline(always)]
    pub fn advance(&mut self, now: Time) {
        let now = now.micros() as f64;
        let crowd = self.cluster.fragmented.value();
        if crowd > 0.0 {
            self.scattered += (now - self.now) * self.pooled_fit(crowd) / crowd;
        }
        (self.now, self.places.now) = (now, now);
    }

    /// How many of the Pods that wait for resources, at their mean size, the cluster's free room would hold.
    #[inline(never)]
    fn pooled_fit(&self, crowd: f64) -> f64 {
        let mut fit = crowd;
        let mut bound = |resource: ResourceId, [unplaced, wanted]: [f64; 2]| {
            let most = (self.cluster.requested.room(resource) + unplaced) * crowd / wanted;
            fit = if wanted > 0.0 && most < fit { most } else { fit };
        };
        for resource in [ResourceId::CPU, ResourceId::MEMORY, ResourceId::PODS] {
            bound(resource, self.unplaced[resource]);
        }
        let others = self.unplaced.iter().skip(3).filter(|&(resource, _)| resource != ResourceId::VOLUMES);
        others.for_each(|(resource, &amounts)| bound(resource, amounts));
        f64::from(fit as u32)
    }

    /// Whether the warm-up is over.
    #[inline]
    pub fn is_measuring(&self) -> bool {
        self.measured_from.is_some()
    }

    /// Ends the warm-up.
    pub fn start_measuring(&mut self) {
        self.measured_from = Some(self.now);
        self.for_each_level(Level::restart);
    }

    /// Ends an interval of the time series.
    pub fn cut(&mut self) {
        let (now, index, span) = (self.now, self.intervals, self.now - self.cut_at);
        for account in self.teams.values_mut().chain([&mut self.cluster]) {
            account
                .requested
                .all(now)
                .values_mut()
                .chain([&mut account.pending])
                .for_each(|level| level.cut(now, index, span));
            account.flows.resize(index, [0.0; 2]);
            account.flows.push(std::mem::take(&mut account.flow));
        }
        (self.cut_at, self.intervals) = (now, index + 1);
    }

    pub(super) fn for_each_level(&mut self, visit: impl Fn(&mut Level, f64)) {
        for account in self.teams.values_mut().chain([&mut self.cluster]) {
            account.levels(self.now).for_each(|level| visit(level, self.now));
            visit(&mut account.fragmented, self.scattered);
        }
        self.places.levels().for_each(|level| visit(level, self.now));
    }

    /// Starts to bring into the processor's cache the part of a team's account that every Pod changes.
    #[inline(always)]
    pub fn prefetch(&self, team: TeamId) {
        self.teams.prefetch(team, 4);
    }

    /// Counts new requests. Those made in the warm-up are charted, and are in no statistic.
    #[inline(always)]
    pub fn submit(&mut self, team: TeamId, what: Asked, count: u32) {
        let (is_measuring, account) = (self.is_measuring(), self.teams.entry(team));
        account.flow[0] += f64::from(count);
        account.submitted[what as usize] += u64::from(count) * u64::from(is_measuring);
    }

    /// Counts a Pod that is placed or a claim that is bound, with its wait.
    #[inline(always)]
    pub fn serve(&mut self, team: TeamId, what: Asked, wait: Time) {
        let account = self.teams.entry(team);
        account.served[what as usize] += 1;
        account.note_wait(what, wait);
    }

    /// Counts a wait that has not ended in placement.
    #[inline(always)]
    pub fn note_wait(&mut self, team: TeamId, what: Asked, wait: Time) {
        self.teams.entry(team).note_wait(what, wait);
    }

    /// Adds an admitted Pod's requests if `sign` is 1, and takes them off if it is -1.
    #[inline(always)]
    pub fn request(&mut self, team: TeamId, request: &Request, sign: i64) {
        let (now, accounts) = (self.now, [self.teams.entry(team), &mut self.cluster]);
        let [own, cluster] = accounts.map(|account| &mut account.requested);
        own.add(now, request.common(), &[], sign);
        cluster.add(now, request.common(), &[], sign);
        if !request.extras.is_empty() {
            [own, cluster].into_iter().for_each(|levels| levels.add_extras(now, request.extras.iter().copied(), sign));
        }
    }

    pub fn request_storage(&mut self, team: TeamId, bytes: i64) {
        for account in [self.teams.entry(team), &mut self.cluster] {
            account.requested.add_extras(self.now, [(ResourceId::STORAGE, bytes)].into_iter(), 1);
        }
    }

    /// Counts a Pod as waiting if `sign` is 1, and as done waiting if it is -1.
    pub fn wait(&mut self, team: TeamId, cause: Cause, request: &Request, sign: i64) {
        let (sign, for_resources) = (sign as f64, f64::from(cause == Cause::Resources));
        for account in [self.teams.entry(team), &mut self.cluster] {
            account.pending.add(self.now, sign);
            account.fragmented.add(self.scattered, sign * for_resources);
            if account.waiting.len() <= cause as usize {
                account.waiting.resize_with(cause as usize + 1, Level::default);
            }
            account.waiting[cause as usize].add(self.now, sign);
        }
        request.for_each(|resource, amount| {
            let [unplaced, wanted] = self.unplaced.entry(resource);
            *unplaced += sign * amount as f64;
            *wanted += sign * amount as f64 * for_resources;
        });
    }

    /// Changes the number of a team's Pods that were refused and still want in.
    pub fn hold_back(&mut self, team: TeamId, change: i64) {
        self.teams.entry(team).refused.add(self.now, change as f64);
    }

    /// Changes the number of a team's replicas that a lost node keeps from being asked for again.
    pub fn leave_stuck(&mut self, team: TeamId, change: i64) {
        for account in [self.teams.entry(team), &mut self.cluster] {
            account.stuck.add(self.now, change as f64);
        }
    }

    /// Counts the time that a Pod would have run, had it not been refused and dropped.
    pub fn lose_to_quota(&mut self, team: TeamId, span: Time) {
        self.teams.entry(team).refused.run.area += span.micros() as f64;
    }

    /// Counts a Pod that was evicted for good with `span` left to run.
    pub fn cut_short(&mut self, team: TeamId, span: Time, counted: bool) {
        let span = if self.is_measuring() { span.micros() as f64 } else { 0.0 };
        for account in [self.teams.entry(team), &mut self.cluster] {
            account.cut_short += u64::from(counted);
            account.cut_short_by += span;
        }
    }

    /// Changes the number of a team's Pods that a lost node keeps from running.
    pub fn cut_off(&mut self, team: TeamId, change: i32) {
        for account in [self.teams.entry(team), &mut self.cluster] {
            account.cut_off.add(self.now, change.into());
        }
    }

    /// Whether a resource has been requested, and no node has offered it.
    pub fn lacks_entirely(&self, resource: ResourceId) -> bool {
        self.cluster
            .requested
            .get(resource)
            .is_some_and(|level| level.run.peak > 0.0 && level.run.limit_area + level.limit() == 0.0)
    }

    /// Notes that one more of a team's quota keys is full, or one fewer.
    pub fn turn_key(&mut self, team: TeamId, change: i32) {
        let account = self.teams.entry(team);
        account.full_keys += change;
        account.at_quota.add(self.now, f64::from(account.full_keys > 0) - account.at_quota.value());
    }

    /// Changes what a team's nodes (0) or storage (1) cost an hour.
    pub fn spend(&mut self, team: Option<TeamId>, part: usize, change: f64) {
        team.map_or(&mut self.cluster, |team| self.teams.entry(team)).spending[part].add(self.now, change);
    }

    /// Sets what a team's quotas allow of each resource.
    pub fn set_quota(&mut self, team: TeamId, limits: &[(ResourceId, f64)]) {
        let requested = self.teams.entry(team).requested.all(self.now);
        requested.values_mut().for_each(|level| level.set_limit(self.now, None));
        limits.iter().for_each(|&(resource, limit)| requested.entry(resource).set_limit(self.now, Some(limit)));
    }

    /// Takes note of what a node offers, given what it `offered` until now.
    pub fn change_capacity(&mut self, nodes: &Nodes, node: NodeId, offered: &[(ResourceId, i64)]) {
        let amount =
            |list: &[(ResourceId, i64)], resource| list.iter().find(|offer| offer.0 == resource).map(|offer| offer.1);
        let added =
            nodes.offers(node).iter().map(|&(resource, now)| (resource, now - amount(offered, resource).unwrap_or(0)));
        let dropped = offered
            .iter()
            .filter(|offer| amount(nodes.offers(node), offer.0).is_none())
            .map(|offer| (offer.0, -offer.1));
        for (resource, change) in
            added.chain(dropped).filter(|&(resource, change)| change != 0 && resource != ResourceId::VOLUMES)
        {
            self.cluster.requested.all(self.now).entry(resource).raise_limit(self.now, change as f64);
            self.places.add_capacity(&nodes.rooms[node], resource, change as f64);
        }
    }

    /// What the cluster offers of a resource now.
    pub fn capacity(&self, resource: ResourceId) -> f64 {
        self.cluster.requested.get(resource).map_or(0.0, Level::limit)
    }

    pub fn set_storage_capacity(&mut self, bytes: Option<f64>) {
        self.cluster.requested.all(self.now).entry(ResourceId::STORAGE).set_limit(self.now, bytes);
    }
}
