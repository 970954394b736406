//! A Job: Pods that run to an end, so many at a time, until enough have succeeded or too many have failed.

use std::sync::Arc;

use smallvec::SmallVec;

use super::maker::{Maker, Order};
use super::replica_set::shed;
use super::{Controllers, Identity};
use crate::Time;
use crate::cluster::{OwnerId, Tally};
use crate::manifest::{Condition, JobSpec, JobStatus};
use crate::metrics::{Fold, Metric};
use crate::random::Stream;
use crate::world::{Alarm, Backoff, World};

const AFTER_REFUSAL: Backoff = Backoff { first: Time::SECOND, most: Time::MINUTE };
const AFTER_FAILED_POD: Backoff = Backoff { first: Time::from_seconds(10), most: Time::from_seconds(600) };
const AFTER_FAILED_CONTAINER: Backoff = Backoff { first: Time::from_seconds(10), most: Time::from_seconds(300) };
/// A Pod that restarts in place fails for good after this many tries, whatever its backoff limit.
const MOST_RESTARTS: u32 = 1000;

#[derive(Clone, Debug)]
pub(super) struct Job {
    pub maker: Maker,
    pub spec: Arc<JobSpec>,
    /// The CronJob that made it.
    pub parent: Option<OwnerId>,
    /// How many Pods it wants at work.
    pub wanted: u32,
    /// When it finished, and whether it succeeded.
    pub outcome: Option<(Time, bool)>,
    succeeded: u32,
    failed: u32,
    /// The failures since the last success, and when it may replace the last.
    streak: (u32, Time),
    /// `None` while it is suspended.
    started: Option<Time>,
    /// Its Pods at the end of the last look; `None` before the first.
    seen: Option<Tally>,
    random: Option<Box<Stream>>,
    /// The runs of the next Pods, which stay the same however often those are refused.
    next_runs: SmallVec<(Time, bool), 1>,
}

impl Job {
    pub fn new(maker: Maker, spec: Arc<JobSpec>, parent: Option<OwnerId>) -> Self {
        let (outcome, streak, started, seen, random, next_runs) = Default::default();
        Self {
            maker,
            spec,
            parent,
            wanted: 0,
            outcome,
            succeeded: 0,
            failed: 0,
            streak,
            started,
            seen,
            random,
            next_runs,
        }
    }

    /// Carries on from where an export left off.
    pub fn resume_from(&mut self, status: &JobStatus, now: Time) {
        (self.succeeded, self.failed) = (status.succeeded, status.failed);
        let ended = ["Complete", "Failed"].into_iter().find(|kind| Condition::holds(&status.conditions, kind));
        self.outcome = ended.map(|kind| (now, kind == "Complete"));
    }

    pub fn sync(&mut self, controllers: &mut Controllers, world: &mut World, identity: &Identity) {
        if self.outcome.is_none() {
            self.count_results(world, identity, controllers.seed);
            self.outcome = self.verdict(world).map(|has_succeeded| (world.now(), has_succeeded));
            self.staff(world, identity, controllers.seed);
            self.seen = Some(world.cluster.owners[self.maker.owner].tally);
            if let Some((_, has_succeeded)) = self.outcome {
                identity.observe(world, Metric::JobsSucceeded, Fold::Sum, has_succeeded.into());
                identity.observe(world, Metric::JobsFailed, Fold::Sum, (!has_succeeded).into());
                self.parent
                    .into_iter()
                    .for_each(|parent| controllers.report_to_cron_job(world, parent, self.maker.owner, has_succeeded));
            }
        }
        if let Some(((ended, _), seconds)) = self.outcome.zip(self.spec.ttl_seconds_after_finished) {
            match ended + Time::from_seconds(seconds.into()) {
                expiry if expiry <= world.now() => {
                    controllers.expired.push((self.maker.owner, identity.team, identity.name.clone()))
                }
                expiry => world.wake_at(self.maker.owner, expiry),
            }
        }
    }

    /// Counts the Pods that have ended since the last look. One that was taken away has failed.
    fn count_results(&mut self, world: &mut World, identity: &Identity, seed: u64) {
        let pods = world.cluster.owners[self.maker.owner].tally;
        let Some(seen) = self.seen else { return self.time_inherited_pods(world, identity, seed) };
        let succeeded = pods.succeeded.saturating_sub(seen.succeeded);
        let failed = seen.active().saturating_sub(pods.active() + succeeded);
        (self.succeeded, self.failed) = (self.succeeded + succeeded, self.failed + failed);
        if pods.failed > seen.failed && self.restarts_in_place() {
            self.failed = u32::MAX / 2;
        }
        if failed > 0 {
            self.streak = (self.streak.0 + failed, world.now() + AFTER_FAILED_POD.after(self.streak.0 + failed));
        } else if succeeded > 0 {
            self.streak = Default::default();
        }
    }

    /// Gives the Pods that came with an export their whole run time, since it does not say how far they are.
    fn time_inherited_pods(&mut self, world: &mut World, identity: &Identity, seed: u64) {
        for id in self.maker.active(world).collect::<Vec<_>>() {
            let Some((runs, fails)) = self.draw(world, identity, seed) else { return };
            let pod = &mut world.cluster.pods[id];
            (pod.life, pod.is_service, pod.fails) = (runs, false, fails);
            if let (true, ticket) = (pod.state.is_placed(), pod.ticket) {
                world.after(runs, Alarm::PodEnds, ticket, id);
            }
        }
    }

    /// Whether the Job has now succeeded or failed.
    fn verdict(&mut self, world: &mut World) -> Option<bool> {
        self.started = (!self.spec.suspend).then(|| self.started.unwrap_or(world.now()));
        let deadline = self
            .started
            .zip(self.spec.active_deadline_seconds)
            .map(|(started, seconds)| started + Time::from_seconds(seconds.max(0)));
        if self.failed > self.backoff_limit() || deadline.is_some_and(|deadline| deadline <= world.now()) {
            return Some(false);
        }
        deadline.into_iter().for_each(|deadline| world.wake_at(self.maker.owner, deadline));
        let is_idle = world.cluster.owners[self.maker.owner].tally.active() == 0;
        (is_idle && self.succeeded >= self.completions().unwrap_or(1)).then_some(true)
    }

    fn staff(&mut self, world: &mut World, identity: &Identity, seed: u64) {
        let (active, parallelism) =
            (world.cluster.owners[self.maker.owner].tally.active(), self.spec.parallelism.unwrap_or(1));
        self.wanted = match self.completions() {
            _ if self.spec.suspend || self.outcome.is_some() => 0,
            Some(completions) => parallelism.min(completions.saturating_sub(self.succeeded)),
            None if self.succeeded > 0 => active,
            None => parallelism,
        };
        if active > self.wanted {
            shed(&self.maker, world, active - self.wanted);
        }
        let terminating = world.cluster.owners[self.maker.owner].tally.terminating;
        let awaited = if self.spec.pod_replacement_policy == "Failed" { terminating } else { 0 };
        let missing = self.wanted.saturating_sub(active + awaited);
        if missing > 0 && self.streak.1 > world.now() && !world.is_timeless() {
            return world.wake_at(self.maker.owner, self.streak.1);
        }
        while self.next_runs.len() < missing as usize
            && let Some(run) = self.draw(world, identity, seed)
        {
            self.next_runs.push(run);
        }
        let order = |made: u32| Order { run: self.next_runs.get(made as usize).copied(), ..Order::default() };
        let made = self.maker.create_all(world, missing, 1, AFTER_REFUSAL, order);
        self.next_runs.drain(..self.next_runs.len().min(made as usize));
    }

    /// How long a Pod runs and whether it then fails, if the scenario says.
    fn draw(&mut self, world: &World, identity: &Identity, seed: u64) -> Option<(Time, bool)> {
        let run_time = identity.run_time.as_ref()?;
        let in_place = self.restarts_in_place();
        // The Job fails as the restart begins that reaches its limit.
        let tries = if in_place { self.backoff_limit().clamp(1, MOST_RESTARTS) } else { 1 };
        if run_time.is_constant() && identity.failure_rate == 0.0 {
            return Some((Time::from_seconds_f64(run_time.exceeded_by(0.5)).max(Time::MILLISECOND), false));
        }
        let random = self.random.get_or_insert_with(|| {
            Box::new(Stream::new(seed, &["job", &world.cluster.teams[identity.team].name, &identity.name]))
        });
        let mut total = Time::ZERO;
        for attempt in 1..=tries {
            total = (total + Time::from_seconds_f64(run_time.draw(random)).max(Time::MILLISECOND)).min(Time::NEVER);
            if random.unit() >= identity.failure_rate {
                return Some((total, false));
            }
            total += if in_place { AFTER_FAILED_CONTAINER.after(attempt) } else { Time::ZERO };
        }
        Some((total, true))
    }

    /// With a parallelism and no completions, the Pods work off a queue, and the first success means it is empty.
    fn completions(&self) -> Option<u32> {
        self.spec.completions.or(self.spec.parallelism.is_none().then_some(1))
    }

    fn backoff_limit(&self) -> u32 {
        self.spec.backoff_limit.unwrap_or(6).min(u32::MAX / 4)
    }

    fn restarts_in_place(&self) -> bool {
        self.spec.template.pod.spec.restart_policy == "OnFailure"
    }
}
