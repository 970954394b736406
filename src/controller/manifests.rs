//! From manifests to controllers: validation, creation and updates.

use std::sync::Arc;

use smol_str::format_smolstr;

use super::schedule::Schedule;
use super::*;
use crate::admission::{Refusal, validation};
use crate::manifest::{Body, CountOrPercent, JobSpec, LabelSelector, Object, ReplicatedSpec, Revision};

/// The most Pods that one controller may want at once.
pub(crate) const MOST_REPLICAS: u32 = 1_000_000;

pub(crate) fn is_controller(body: &Body) -> bool {
    template_of(body).is_some() || matches!(body, Body::PodAutoscaler(_))
}

/// The Pod template of a controller's manifest.
pub(crate) fn template_of(body: &Body) -> Option<&Revision> {
    match body {
        Body::ReplicationController(controller) => Some(&controller.spec.template),
        _ => replicated(body).map(|spec| &spec.template).or(job_spec(body).map(|spec| &spec.template)),
    }
}

fn replicated(body: &Body) -> Option<&ReplicatedSpec> {
    match body {
        Body::Deployment(own) | Body::ReplicaSet(own) | Body::StatefulSet(own) | Body::DaemonSet(own) => {
            Some(&own.spec)
        }
        _ => None,
    }
}

fn job_spec(body: &Body) -> Option<&JobSpec> {
    match body {
        Body::Job(job) => Some(&job.spec),
        Body::CronJob(cron) => Some(&cron.spec.job_template.spec),
        _ => None,
    }
}

/// A workload is accepted whatever its Pods cost, but its template must be a valid Pod.
pub(crate) fn validate(body: &Body, old: Option<&Body>) -> Result<(), Refusal> {
    if let Body::PodAutoscaler(autoscaler) = body {
        let bounds = autoscaler.spec.min_replicas.unwrap_or(1).max(1)..=MOST_REPLICAS;
        if !bounds.contains(&autoscaler.spec.max_replicas) {
            return Err(Refusal::invalid("spec.maxReplicas: Invalid value: must be between `minReplicas` and 1000000"));
        }
    }
    let Some(template) = template_of(body) else { return Ok(()) };
    validation::pod(&template.pod.spec)?;
    let refuse_if = |is_wrong: bool, fault: &str| if is_wrong { Err(Refusal::invalid(fault)) } else { Ok(()) };
    let wanted = replicated(body).and_then(|spec| spec.replicas).or(job_spec(body).and_then(|spec| spec.parallelism));
    let wanted = if let Body::ReplicationController(controller) = body { controller.spec.replicas } else { wanted };
    refuse_if(wanted > Some(MOST_REPLICAS), "spec: more than 1000000 replicas cannot be simulated")?;
    if let Some(spec) = replicated(body) {
        let selects = spec.selector != LabelSelector::default() && spec.selector.matches(&template.pod.metadata.labels);
        refuse_if(
            !selects,
            "spec.template.metadata.labels: Invalid value: `selector` does not match template `labels`",
        )?;
        refuse_if(
            template.pod.spec.active_deadline_seconds.is_some(),
            "spec.template.spec.activeDeadlineSeconds: Forbidden: not supported here",
        )?;
        let is_zero = |amount: Option<CountOrPercent>| amount.is_some_and(|amount| amount.rounded_up(1) == 0);
        let rolling = &spec.strategy.rolling_update;
        refuse_if(
            is_zero(rolling.max_surge) && is_zero(rolling.max_unavailable),
            "spec.strategy.rollingUpdate.maxUnavailable: may not be 0 when `maxSurge` is 0",
        )?;
        if let Some(old) = old.and_then(replicated) {
            refuse_if(old.selector != spec.selector, "spec.selector: Invalid value: field is immutable")?;
            refuse_if(
                old.volume_claim_templates != spec.volume_claim_templates,
                "spec.volumeClaimTemplates: Forbidden: field is immutable",
            )?;
        }
    }
    match (body, old) {
        (Body::Job(job), Some(Body::Job(old))) => refuse_if(
            job.spec.template.pod != old.spec.template.pod && !old.spec.suspend,
            "spec.template: Invalid value: field is immutable",
        ),
        (Body::CronJob(cron), _) => match Schedule::parse(&cron.spec.schedule, &cron.spec.time_zone) {
            Err(why) => {
                Err(Refusal::invalid(format_args!("spec.schedule: Invalid value: \"{}\": {why}", cron.spec.schedule)))
            }
            Ok(_) => Ok(()),
        },
        _ => Ok(()),
    }
}

impl Controllers {
    /// Creates the controller that a manifest describes, or updates the one of its name.
    pub fn put(&mut self, world: &mut World, team: TeamId, name: &Name, object: &Object) -> OwnerId {
        let id = self.find(team, &object.kind, name).unwrap_or_else(|| self.create(world, team, name, object));
        self.with(id, |controllers, Controller { identity, kind, given, .. }| {
            match (kind, &object.body, replicated(&object.body)) {
                (kind @ (Kind::Deployment(_) | Kind::StatefulSet(_) | Kind::DaemonSet(_)), _, Some(spec)) => {
                    let is_same = std::mem::replace(given, spec.template.hash) == spec.template.hash;
                    let template =
                        kind.spec().filter(|_| is_same).map_or(&spec.template, |current| &current.template).clone();
                    kind.respecify(world, identity, &ReplicatedSpec { template, ..spec.clone() });
                }
                (Kind::Autoscaler(autoscaler), Body::PodAutoscaler(manifest), _) => {
                    let target = &manifest.spec.scale_target_ref;
                    controllers.autoscalers.insert((team, target.kind.clone(), target.name.clone()), id);
                    autoscaler.update(&manifest.spec);
                }
                (Kind::ReplicaSet(set), body, spec) => {
                    set.replicas = if let Body::ReplicationController(own) = body {
                        own.spec.replicas
                    } else {
                        spec.and_then(|spec| spec.replicas)
                    }
                    .unwrap_or(1);
                    set.maker.set_min_ready(world, identity, spec.map_or(0, |spec| spec.min_ready_seconds));
                    set.maker.retemplate(world, template_of(body), Some(&set.selector), set.replicas);
                }
                (Kind::Job(job), Body::Job(manifest), _) => {
                    job.spec = Arc::new(manifest.spec.clone());
                    job.maker.retemplate(world, Some(&manifest.spec.template), None, 0);
                }
                (Kind::CronJob(cron), Body::CronJob(manifest), _) => cron.update(world, identity, &manifest.spec),
                _ => {}
            }
        });
        note_unsimulated(world, &object.body);
        world.stir(id);
        self.stir_autoscaler(world, id);
        id
    }

    fn create(&mut self, world: &mut World, team: TeamId, name: &Name, object: &Object) -> OwnerId {
        let identity = self.identify(world, team, &object.kind, name);
        let pod = template_of(&object.body).map_or_default(|template| template.pod.clone());
        let maker = |world: &mut World, selector| {
            let template = world.add_template(team, pod.clone(), selector);
            Maker::new(world, &identity, name.clone(), template, None)
        };
        let kind = match &object.body {
            Body::Deployment(own) => Kind::Deployment(Deployment::new(world, &identity, &own.spec)),
            Body::StatefulSet(own) => Kind::StatefulSet(StatefulSet::new(world, &identity, &own.spec)),
            Body::DaemonSet(own) => Kind::DaemonSet(DaemonSet::new(world, &identity, &own.spec)),
            Body::CronJob(own) => Kind::CronJob(CronJob::new(world, &identity, &own.spec)),
            Body::PodAutoscaler(own) => Kind::Autoscaler(Autoscaler::new(world, &identity, &own.spec)),
            Body::Job(own) => {
                let mut job = Job::new(maker(world, None), Arc::new(own.spec.clone()), None);
                if object.exists() {
                    job.resume_from(&own.status, world.now());
                }
                Kind::Job(job)
            }
            body => {
                let match_labels = match body {
                    Body::ReplicationController(own) if !own.spec.selector.is_empty() => own.spec.selector.clone(),
                    _ => pod.metadata.labels.clone(),
                };
                let selector = Arc::new(
                    replicated(body).map_or(LabelSelector { match_labels, ..LabelSelector::default() }, |spec| {
                        spec.selector.clone()
                    }),
                );
                Kind::ReplicaSet(ReplicaSet { maker: maker(world, Some(selector.clone())), selector, replicas: 0 })
            }
        };
        let id = kind.owner();
        world.notes.extend(why_idle(world, &kind).filter(|_| !object.exists()).map(String::from));
        match kind {
            Kind::ReplicaSet(_) => self.adopters.entry(team).push(id),
            Kind::DaemonSet(_) => self.daemon_sets.push(id),
            _ => {}
        }
        self.named.insert((team, object.kind.clone(), name.clone()), id);
        self.insert(id, identity, kind);
        id
    }

    fn identify(&self, world: &mut World, team: TeamId, kind: &Name, name: &Name) -> Identity {
        let (label, team_name) = (format_smolstr!("{kind}/{name}"), &world.cluster.teams[team].name);
        let said: Vec<&Behaviour> =
            self.behaviours.iter().rev().filter(|said| said.target.covers(team_name, kind, name)).collect();
        let usual_startup = if kind.ends_with("Job") { Time::ZERO } else { USUAL_STARTUP };
        Identity {
            team,
            kind: kind.clone(),
            name: name.clone(),
            workload: world.cluster.workloads.intern(&label),
            label,
            startup: said.iter().find_map(|said| said.startup).unwrap_or(usual_startup),
            shutdown: said.iter().find_map(|said| said.shutdown).unwrap_or(Time::NEVER),
            run_time: said.iter().find_map(|said| said.run_time.clone()).map(Arc::new),
            load: said.iter().find_map(|said| said.load.clone()),
            failure_rate: said.iter().find_map(|said| said.failure_rate).unwrap_or(0.0),
        }
    }
}

/// Why a controller will not do all that it would on a cluster.
fn why_idle(world: &World, kind: &Kind) -> Option<&'static str> {
    match kind {
        Kind::CronJob(_) if world.is_timeless() => {
            Some("No time passes, so CronJobs start no Jobs; `quotasim capacity --pod` checks a CronJob's Pod.")
        }
        Kind::DaemonSet(_) if world.is_unbounded => Some("With no nodes, DaemonSets make no Pods and use no quota."),
        _ => None,
    }
}

fn note_unsimulated(world: &mut World, body: &Body) {
    if job_spec(body).is_some_and(|job| {
        job.pod_failure_policy.is_some() || job.success_policy.is_some() || job.backoff_limit_per_index.is_some()
    }) {
        world.notes.insert(
            "A Job's podFailurePolicy, successPolicy and backoffLimitPerIndex are not simulated; its backoffLimit is."
                .into(),
        );
    }
    if job_spec(body)
        .is_some_and(|job| job.parallelism > Some(1) && job.template.pod.spec.restart_policy == "OnFailure")
    {
        world.notes.insert(
            "The restarts of a parallel Job's Pods count toward its backoffLimit for each Pod; Kubernetes adds them up."
                .into(),
        );
    }
}
