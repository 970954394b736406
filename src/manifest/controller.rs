//! The objects that create Pods.

use std::hash::Hasher;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    ClaimTemplate, Condition, CountOrPercent, LabelSelector, Labels, PodTemplate, Requirements, fields, read_fields,
};
use crate::random::StableHasher;
use crate::{Name, Quantity};

fields! {
    /// A Deployment, ReplicaSet, StatefulSet or DaemonSet, whose fields overlap.
    pub struct Replicated {
        pub spec: ReplicatedSpec,
    }

    pub struct ReplicatedSpec {
        pub replicas: Option<u32>,
        pub selector: LabelSelector,
        pub template: Revision,
        pub min_ready_seconds: u32,
        pub revision_history_limit: Option<u32>,
        pub progress_deadline_seconds: Option<u32>,
        pub paused: bool,
        pub strategy: Strategy,
        pub update_strategy: Strategy,
        pub pod_management_policy: Name,
        pub volume_claim_templates: Vec<ClaimTemplate>,
        pub persistent_volume_claim_retention_policy: Retention,
        pub ordinals: Ordinals,
    }

    pub struct Strategy {
        #[serde(rename = "type")]
        pub kind: Name,
        pub rolling_update: RollingUpdate,
    }

    pub struct RollingUpdate {
        pub max_surge: Option<CountOrPercent>,
        pub max_unavailable: Option<CountOrPercent>,
        pub partition: u32,
    }

    pub struct Retention {
        pub when_deleted: Name,
        pub when_scaled: Name,
    }

    pub struct Ordinals {
        pub start: u32,
    }

    pub struct ReplicationController {
        pub spec: ReplicationSpec,
    }

    pub struct ReplicationSpec {
        pub replicas: Option<u32>,
        pub selector: Labels,
        pub template: Revision,
    }

    pub struct Job {
        pub spec: JobSpec,
        pub status: JobStatus,
    }

    pub struct JobSpec {
        pub template: Revision,
        pub parallelism: Option<u32>,
        pub completions: Option<u32>,
        pub backoff_limit: Option<u32>,
        pub active_deadline_seconds: Option<i64>,
        pub ttl_seconds_after_finished: Option<u32>,
        pub suspend: bool,
        pub backoff_limit_per_index: Option<u32>,
        pub pod_replacement_policy: Name,
        pub pod_failure_policy: Option<Value>,
        pub success_policy: Option<Value>,
    }

    pub struct JobStatus {
        pub succeeded: u32,
        pub failed: u32,
        pub conditions: Vec<Condition>,
        pub start_time: Option<Timestamp>,
        pub completion_time: Option<Timestamp>,
    }

    pub struct CronJob {
        pub spec: CronJobSpec,
    }

    pub struct CronJobSpec {
        pub schedule: Name,
        pub time_zone: Name,
        pub concurrency_policy: Name,
        pub starting_deadline_seconds: Option<i64>,
        pub suspend: bool,
        pub successful_jobs_history_limit: Option<u32>,
        pub failed_jobs_history_limit: Option<u32>,
        pub job_template: JobTemplate,
    }

    pub struct JobTemplate {
        pub spec: JobSpec,
    }

    /// A HorizontalPodAutoscaler.
    pub struct PodAutoscaler {
        pub spec: PodAutoscalerSpec,
    }

    pub struct PodAutoscalerSpec {
        pub scale_target_ref: ScaleTarget,
        pub min_replicas: Option<u32>,
        pub max_replicas: u32,
        #[serde(rename = "targetCPUUtilizationPercentage")]
        pub target_cpu_utilization_percentage: Option<u32>,
        pub metrics: Vec<MetricSpec>,
        pub behavior: Option<ScalingBehavior>,
    }

    pub struct ScaleTarget {
        pub kind: Name,
        pub name: Name,
    }

    pub struct MetricSpec {
        #[serde(alias = "containerResource", alias = "pods", alias = "object", alias = "external")]
        pub resource: MetricSource,
    }

    pub struct MetricSource {
        pub name: Name,
        pub container: Name,
        pub target: MetricTarget,
    }

    pub struct MetricTarget {
        pub average_utilization: Option<u32>,
        pub average_value: Option<Quantity>,
    }

    pub struct ScalingBehavior {
        pub scale_up: ScalingRules,
        pub scale_down: ScalingRules,
    }

    pub struct ScalingRules {
        pub stabilization_window_seconds: Option<u32>,
        pub select_policy: Name,
        pub policies: Vec<ScalingPolicy>,
        pub tolerance: Option<Quantity>,
    }

    pub struct ScalingPolicy {
        #[serde(rename = "type")]
        pub kind: Name,
        pub value: u32,
        pub period_seconds: u32,
    }
}

/// A controller's Pod template. A change to any field of it starts a rollout, also to one that is not read here.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Revision {
    pub pod: Arc<PodTemplate>,
    /// Equal for equal templates, whatever their `pod-template-hash` label.
    pub hash: u64,
    written: Arc<str>,
}

impl Revision {
    /// Another revision of the same Pod, with these amounts written over those of its first container.
    #[must_use]
    pub fn next(&self, amounts: &Requirements) -> Self {
        let mut next = self.clone();
        if let Some(container) =
            (!amounts.is_empty()).then(|| Arc::make_mut(&mut next.pod)).and_then(|pod| pod.spec.containers.first_mut())
        {
            for (own, new) in [
                (&mut container.resources.requests, &amounts.requests),
                (&mut container.resources.limits, &amounts.limits),
            ] {
                new.iter().for_each(|(name, amount)| own.set(name, amount));
            }
        }
        let mut hasher = StableHasher::default();
        hasher.write(&self.hash.to_le_bytes());
        for list in [&amounts.requests, &amounts.limits].into_iter().filter(|_| !amounts.is_empty()) {
            hasher.write(serde_json::json!(list).to_string().as_bytes());
        }
        Self { hash: hasher.finish(), ..next }
    }
}

impl TryFrom<Value> for Revision {
    type Error = String;

    fn try_from(mut written: Value) -> Result<Self, String> {
        let pod: Arc<PodTemplate> = read_fields(&written).map_err(|error| error.cause().to_owned())?;
        if let Some(Value::Object(labels)) = written.pointer_mut("/metadata/labels") {
            labels.remove("pod-template-hash");
        }
        // The API server rewrites amounts, so `0.5` and `500m` are one template.
        for (list, containers) in
            [("/spec/containers", &pod.spec.containers), ("/spec/initContainers", &pod.spec.init_containers)]
        {
            let items = written.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
            for (item, container) in items.filter_map(Value::as_object_mut).zip(containers) {
                item.insert("resources".into(), serde_json::json!(container.resources));
            }
        }
        let (written, mut hasher) = (written.to_string(), StableHasher::default());
        hasher.write(written.as_bytes());
        Ok(Self { pod, hash: hasher.finish(), written: written.into() })
    }
}

impl From<Revision> for Value {
    fn from(revision: Revision) -> Self {
        serde_json::from_str(&revision.written).unwrap_or_default()
    }
}
