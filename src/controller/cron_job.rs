//! A CronJob: a Job at each time of a schedule.

use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smol_str::format_smolstr;

use super::job::Job;
use super::maker::{Maker, Parent};
use super::schedule::Schedule;
use super::{Controllers, Identity, Kind};
use crate::cluster::{OwnerId, TemplateId};
use crate::manifest::{CronJobSpec, JobSpec};
use crate::metrics::{Fold, Metric};
use crate::world::World;
use crate::{Name, Time};

#[derive(Clone, Debug)]
pub(super) struct CronJob {
    pub parent: Parent,
    spec: Box<CronJobSpec>,
    /// The spec of its Jobs, which they share.
    job: Arc<JobSpec>,
    schedule: Option<Schedule>,
    template: TemplateId,
    /// The next time of the schedule, once that is worked out, and the last one that has no Job yet.
    next: Option<Time>,
    due: Option<Time>,
    active: IndexSet<OwnerId, FxBuildHasher>,
    /// The Jobs that have failed, and those that have succeeded; oldest first.
    history: [VecDeque<OwnerId>; 2],
}

impl CronJob {
    pub fn new(world: &mut World, identity: &Identity, spec: &CronJobSpec) -> Self {
        let parent = Parent::new(world, identity, "jobs.batch");
        let template = world.add_template(identity.team, spec.job_template.spec.template.pod.clone(), None);
        let (schedule, next, due, active, history) = Default::default();
        Self {
            parent,
            spec: Box::new(spec.clone()),
            job: Arc::new(spec.job_template.spec.clone()),
            schedule,
            template,
            next,
            due,
            active,
            history,
        }
    }

    pub fn update(&mut self, world: &mut World, identity: &Identity, spec: &CronJobSpec) {
        if spec.job_template != self.spec.job_template {
            self.job = Arc::new(spec.job_template.spec.clone());
            self.template = world.add_template(identity.team, spec.job_template.spec.template.pod.clone(), None);
        }
        if self.schedule.is_none() || (&spec.schedule, &spec.time_zone) != (&self.spec.schedule, &self.spec.time_zone) {
            (self.schedule, self.next) = (Schedule::parse(&spec.schedule, &spec.time_zone).ok(), None);
        }
        *self.spec = spec.clone();
    }

    pub fn jobs(self) -> impl Iterator<Item = OwnerId> {
        self.active.into_iter().chain(self.history.into_iter().flatten())
    }

    /// Adds a Job that has been charged, with a spec of its own or else that of the template.
    pub fn add_job(
        &mut self,
        world: &mut World,
        identity: &Identity,
        name: &Name,
        spec: Option<&JobSpec>,
    ) -> (Identity, Job) {
        let identity = Identity { kind: "Job".into(), name: name.clone(), ..identity.clone() };
        let maker = Maker::new(world, &identity, name.clone(), self.template, Some(self.parent.tariff));
        self.active.insert(maker.owner);
        world.stir(maker.owner);
        (
            identity,
            Job::new(
                maker,
                spec.map_or_else(|| self.job.clone(), |spec| Arc::new(spec.clone())),
                Some(self.parent.owner),
            ),
        )
    }

    pub fn note_finished(&mut self, job: OwnerId, has_succeeded: bool) {
        self.active.swap_remove(&job);
        self.history[usize::from(has_succeeded)].push_back(job);
    }

    pub fn sync(&mut self, controllers: &mut Controllers, world: &mut World, identity: &Identity) {
        let limits =
            [self.spec.failed_jobs_history_limit.unwrap_or(1), self.spec.successful_jobs_history_limit.unwrap_or(3)];
        for (history, limit) in self.history.iter_mut().zip(limits) {
            history
                .drain(..history.len().saturating_sub(limit as usize))
                .for_each(|job| controllers.delete(world, job));
        }
        if identity.run_time.is_none() {
            return;
        }
        self.follow_schedule(controllers, world, identity);
        let Some(due) = self.due.filter(|_| !self.spec.suspend) else { return };
        if self.spec.starting_deadline_seconds.is_some_and(|seconds| world.now() - due > Time::from_seconds(seconds)) {
            return self.skip(world, identity);
        }
        match self.spec.concurrency_policy.as_str() {
            "Forbid" if !self.active.is_empty() => return,
            "Replace" => self.active.drain(..).for_each(|job| controllers.delete(world, job)),
            _ => {}
        }
        if self.parent.charge_child(world, identity.team) {
            self.due = None;
            let name = format_smolstr!("{}-{}", identity.name, due.after(controllers.anchor).as_second() / 60);
            let (own, job) = self.add_job(world, identity, &name, None);
            controllers.insert(job.maker.owner, own, Kind::Job(job));
            identity.observe(world, Metric::JobsActivePeak, Fold::Max, self.active.len() as f64);
        }
    }

    /// Only the latest time that has no Job is made up for.
    fn follow_schedule(&mut self, controllers: &Controllers, world: &mut World, identity: &Identity) {
        let (now, anchor) = (world.now(), controllers.anchor);
        let after = |time: Time, schedule: &Option<Schedule>| {
            schedule
                .as_ref()
                .and_then(|schedule| schedule.next(time.after(anchor)))
                .map_or(Time::NEVER, |next| Time::between(anchor, next))
        };
        let mut next = self.next.unwrap_or_else(|| after(now - Time::TICK, &self.schedule));
        if next <= now {
            self.skip(world, identity);
            (self.due, next) = (Some(next), after(now, &self.schedule));
        }
        self.next = Some(next);
        world.wake_at(self.parent.owner, next);
    }

    fn skip(&mut self, world: &mut World, identity: &Identity) {
        if self.due.take().is_some() && !self.spec.suspend {
            identity.observe(world, Metric::JobsSkipped, Fold::Sum, 1.0);
        }
    }
}

impl Controllers {
    pub(super) fn report_to_cron_job(&mut self, world: &mut World, parent: OwnerId, job: OwnerId, has_succeeded: bool) {
        self.with_cron_job(parent, |cron| cron.note_finished(job, has_succeeded));
        world.stir(parent);
    }

    /// Takes a deleted Job off its CronJob's lists, unless the CronJob is what deletes it.
    pub(super) fn forget_job(&mut self, parent: OwnerId, job: OwnerId) {
        self.with_cron_job(parent, |cron| {
            cron.active.swap_remove(&job);
            cron.history.iter_mut().for_each(|history| history.retain(|&other| other != job));
        });
    }

    fn with_cron_job(&mut self, id: OwnerId, act: impl FnOnce(&mut CronJob)) {
        self.with(id, |_, controller| {
            if let Kind::CronJob(cron) = &mut controller.kind {
                act(cron);
            }
        });
    }
}
