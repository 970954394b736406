//! Manifests on one line each, and the story of a run, for tests whose answers are worked out by hand.

use quotasim::engine::Simulation;
use quotasim::metrics::{Event, Measurements};
use serde_json::Value;

use crate::support::{Outcome, Sandbox, plan};

/// The field of a Pod that gives it one container with these requests.
pub fn requesting(requests: &str) -> String {
    format!("containers: [{{name: app, image: v1, resources: {{requests: {{{requests}}}}}}}]")
}

pub fn object(kind: &str, name: &str, fields: &str) -> String {
    let version = match kind {
        "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet" => "apps/v1",
        "Job" | "CronJob" => "batch/v1",
        "HorizontalPodAutoscaler" => "autoscaling/v2",
        _ => "v1",
    };
    format!("{{apiVersion: {version}, kind: {kind}, metadata: {{name: {name}}}, {fields}}}")
}

pub fn pod(name: &str, spec: &str) -> String {
    object("Pod", name, &format!("spec: {{{spec}}}"))
}

pub fn quota(hard: &str) -> String {
    object("ResourceQuota", "q", &format!("spec: {{hard: {{{hard}}}}}"))
}

pub fn node(name: &str, allocatable: &str) -> String {
    object("Node", name, &format!("status: {{allocatable: {{pods: 110, {allocatable}}}}}"))
}

/// A Deployment, ReplicaSet, StatefulSet or DaemonSet.
pub fn replicated(kind: &str, name: &str, spec: &str, pod: &str) -> String {
    let template = format!("template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{{pod}}}}}");
    object(kind, name, &format!("spec: {{selector: {{matchLabels: {{app: {name}}}}}, {template}, {spec}}}"))
}

const ONE_CORE_ONCE: &str =
    "template: {spec: {restartPolicy: Never, containers: [{name: app, resources: {requests: {cpu: 1}}}]}}";

/// The Job `j`, whose Pods request one core.
pub fn job(spec: &str) -> String {
    object("Job", "j", &format!("spec: {{{ONE_CORE_ONCE}, {spec}}}"))
}

/// The CronJob `c`, which fires every minute and whose Pods request one core.
pub fn cron_job(spec: &str) -> String {
    object(
        "CronJob",
        "c",
        &format!("spec: {{schedule: '* * * * *', jobTemplate: {{spec: {{{ONE_CORE_ONCE}}}}}, {spec}}}"),
    )
}

/// The field of a StatefulSet that gives each Pod a claim.
pub const CLAIM_OF_10_GI: &str = "volumeClaimTemplates:
    [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}}]";

/// The field of a Pod that gives it a claim of its own.
pub const EPHEMERAL_VOLUME: &str = "volumes: [{name: v, ephemeral: {volumeClaimTemplate:
    {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]";

/// A scenario of these objects and further keys.
pub fn scenario(objects: &[String], keys: &str) -> String {
    format!("{{manifests: [{}], {keys}}}", objects.join(", "))
}

impl Sandbox {
    /// A folder that holds these objects in `objects.yaml`.
    pub fn holding(objects: &[String]) -> Self {
        let sandbox = Self::new();
        sandbox.write("objects.yaml", objects.join("\n---\n"));
        sandbox
    }
}

impl Outcome {
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// The last line of `-o json`.
    pub fn json(&self) -> Value {
        serde_json::from_str(self.stdout.lines().last().unwrap()).unwrap()
    }
}

/// All that happened in one seed.
pub struct Story {
    pub events: Vec<Event>,
    pub run: Measurements,
}

impl Story {
    pub fn of(scenario: &str) -> Self {
        Self::of_seed(scenario, 1)
    }

    pub fn of_seed(scenario: &str, seed: u64) -> Self {
        let (simulation, mut events) = (Simulation::new(plan(scenario)).unwrap(), Vec::new());
        let run = simulation.run_with_events(seed, &mut |event| events.push(event)).unwrap();
        Self { events, run }
    }

    pub fn all(&self, what: &str, kind: &str) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.what == what && event.kind == kind)
    }

    /// The seconds at which this happened to a Pod.
    pub fn times(&self, what: &str) -> Vec<f64> {
        self.all(what, "Pod").map(|event| event.time.seconds()).collect()
    }

    /// The Pods that this happened to, as `name@seconds`.
    pub fn pods(&self, what: &str) -> String {
        self.all(what, "Pod")
            .map(|event| format!("{}@{}", event.name, event.time.seconds()))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// One of the cluster's figures, to six decimals.
    #[track_caller]
    pub fn figure(&self, metric: &str, resource: &str) -> f64 {
        let mut figures = self.run.figures.iter();
        let figure =
            figures.find(|(key, _)| key.team.is_none() && key.metric.name() == metric && key.resource == resource);
        (figure.unwrap_or_else(|| panic!("no {metric} of `{resource}`")).1 * 1e6).round() / 1e6
    }
}
