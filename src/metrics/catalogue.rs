//! Every metric, with its name, its unit and its meaning.

use serde::{Deserialize, Serialize};

use crate::manifest::{CPU, is_bytes, measured_resource};

/// What a figure is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Objects, attempts or devices.
    Count,
    /// A share, where 1 is all.
    Fraction,
    /// Seconds.
    Seconds,
    /// Pod-hours, replica-hours or node-hours.
    Hours,
    /// Cores.
    Cores,
    /// GiB.
    Gibibytes,
    /// The currency of the scenario's prices.
    Money,
}

impl Unit {
    /// The unit of a resource or quota key, alone or after its subject: `cpu`, `limits.memory`, `general/cpu`.
    pub fn of_resource(resource: &str) -> Self {
        match resource.rsplit('/').next().map(measured_resource) {
            Some(CPU) => Self::Cores,
            Some(last) if is_bytes(last) => Self::Gibibytes,
            _ => Self::Count,
        }
    }

    /// How many of a quantity's own units make one of this unit.
    pub fn scale(self) -> f64 {
        if self == Self::Gibibytes { f64::from(1 << 30) } else { 1.0 }
    }

    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Fraction => "fraction",
            Self::Seconds => "seconds",
            Self::Hours => "hours",
            Self::Cores => "cores",
            Self::Gibibytes => "GiB",
            Self::Money => "money",
        }
    }
}

/// Declares [`Metric`]. A metric with no unit here has that of its resource.
macro_rules! metrics {
    ($($variant:ident $name:literal $($unit:ident)?: $meaning:literal,)*) => {
        /// Something measured about the cluster or a team, in the order that results list them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Metric {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
        }

        impl Metric {
            /// Every metric.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in results and expectations.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it means, in a sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }

            /// The unit of its figure for `resource`.
            pub fn unit(self, resource: &str) -> Unit {
                let fixed = match self { $(Self::$variant => None$(.or(Some(Unit::$unit)))?,)* };
                fixed.unwrap_or_else(|| Unit::of_resource(resource))
            }
        }
    };
}

metrics! {
    PodsSubmitted "pods_submitted" Count: "Distinct Pods asked for. A retry is not a new one.",
    PodsDenied "pods_denied" Count: "Pods refused at admission at least once.",
    PodsScheduled "pods_scheduled" Count: "Pods placed.",
    PvcsSubmitted "pvcs_submitted" Count: "Distinct claims asked for.",
    PvcsDenied "pvcs_denied" Count: "Claims refused at admission at least once.",
    ObjectsSubmitted "objects_submitted" Count: "Distinct objects of other kinds asked for, if there were any.",
    ObjectsDenied "objects_denied" Count: "Objects of other kinds refused at admission at least once.",
    DeniedAttempts "denied_attempts" Count: "Every refusal, retries included.",
    DenialRate "denial_rate" Fraction: "Denied over submitted, Pods and claims together. For both rates, a seed with nothing submitted is left out.",
    UnservedRate "unserved_rate" Fraction: "Pods and claims dropped, given up, evicted with no replacement or still waiting at the end, over submitted.",
    PendingPeak "pending_peak" Count: "The most Pods admitted and waiting at once.",
    WaitMean "wait_mean" Seconds: "A Pod's mean time from first asking to placement. One still waiting counts with its wait so far; one dropped does not count.",
    WaitP95 "wait_p95" Seconds: "The wait that 95% of Pods stay within, at most 0.8% too high.",
    PvcWaitMean "pvc_wait_mean" Seconds: "A claim's mean time from first asking to binding.",
    TimeAtQuota "time_at_quota" Fraction: "The share of the time in which a quota key was used up, or still lacked the room for the request that it last refused.",
    BlockedByQuota "pod_hours_blocked_by_quota" Hours: "Time that Pods spent refused: until admission if they retry, or the time that they would have run if dropped.",
    BlockedByCapacity "pod_hours_blocked_by_capacity" Hours: "Time that admitted Pods spent waiting for a node.",
    Fragmentation "pod_hours_fragmentation" Hours: "The part of the time blocked by capacity that would go if the free room of all nodes were in one place.",
    WaitingByCause "pod_hours_waiting" Hours: "The time blocked by capacity, split by its cause, which is given as the resource.",
    PodsPreempted "pods_preempted" Count: "Pods evicted to make room for one of higher priority.",
    PodsDisplaced "pods_displaced" Count: "Running Pods that lost their node to a drain, a failure, a reclaim or a scale-down.",
    RecoveryMean "recovery_mean" Seconds: "The mean time from a Pod's displacement until its owner had a ready one again. One not made up for by the end counts with its time so far.",
    RecoveryMax "recovery_max" Seconds: "The longest such time.",
    LostWork "pod_hours_lost" Hours: "Time that preempted and displaced Pods had already run.",
    ReplicaHoursShort "replica_hours_short" Hours: "Replicas that controllers wanted and did not have ready, over time. The resource is empty for the total, a cause (`quota`, `capacity`, `node_loss` or `starting`), or WORKLOAD/CAUSE.",
    RolloutsFinished "rollouts_finished" Count: "Rollouts of Deployments that nothing held up. The resource is empty for the total, or the workload.",
    RolloutsSlow "rollouts_slow" Count: "Rollouts that finished after a refusal, a wait for a node, or no progress for longer than their progress deadline.",
    RolloutsStalled "rollouts_stalled" Count: "Rollouts that were past their progress deadline when the run ended or another replaced them.",
    RolloutDuration "rollout_duration" Seconds: "The mean length of the rollouts, a stalled one counting with its time so far.",
    RolloutAvailability "rollout_availability_min" Fraction: "The least share of the wanted replicas that was ready during a rollout.",
    RolloutQuotaShort "rollout_quota_short": "The most that a quota key lacked for a rollout's next Pod. The resource is WORKLOAD/KEY.",
    JobsSucceeded "jobs_succeeded" Count: "Jobs that completed. The resource is empty for the total, or the workload.",
    JobsFailed "jobs_failed" Count: "Jobs that passed their backoff limit or their deadline.",
    JobsSkipped "jobs_skipped" Count: "Times in a CronJob's schedule for which no Job was started.",
    JobsActivePeak "jobs_active_peak" Count: "The most unfinished Jobs that one CronJob had at once.",
    ServedShare "served_share" Fraction: "The share of what was asked for that was given: Pod-hours on a working node, over those plus the Pod-hours lost to quota, capacity, node failure and eviction.",
    Fairness "fairness" Fraction: "Jain's index of the teams' served shares: 1 if all are served alike, and 1/N if one of N gets everything.",
    RequestedMean "requested_mean": "What admitted, unfinished objects request, as a mean over time.",
    RequestedPeak "requested_peak": "The most that admitted, unfinished objects requested at once.",
    HeadroomMin "headroom_min": "The least that was left: of a team's tightest quota, or of the cluster's allocatable after all admitted requests.",
    Utilisation "utilisation" Fraction: "For the cluster, what placed objects request over allocatable; for a team, what it uses over its tightest quota. Means over time.",
    CapacityMean "capacity_mean": "The mean over time of what the ready nodes, or the storage classes, offer.",
    Oversubscription "quota_over_capacity" Fraction: "The sum of the teams' quotas over the cluster's allocatable.",
    PoolUtilisation "pool_utilisation" Fraction: "Mean requests over allocatable in a pool. The resource is POOL/RESOURCE.",
    PoolHeadroomMin "pool_headroom_min": "The least that was free in a pool.",
    PoolStranded "pool_stranded": "The mean amount free on a pool's nodes that are cordoned, or have under 2% of their cpu or memory or no Pod slot left.",
    ZoneUtilisation "zone_utilisation" Fraction: "Mean requests over allocatable in a zone. The resource is ZONE/RESOURCE.",
    ZoneHeadroomMin "zone_headroom_min": "The least that was free in a zone.",
    ZoneStranded "zone_stranded": "The mean amount stranded in a zone.",
    ClassUtilisation "class_utilisation" Fraction: "Mean bound storage over the capacity of a class. The resource is CLASS/storage.",
    ClassHeadroomMin "class_headroom_min": "The least that was free in a storage class.",
    QuotaRunsOut "quota_runs_out" Seconds: "When a quota key first refused a request, from the start of the run. The resource is QUOTA/KEY. A seed in which it never did has no figure.",
    PoolRunsOut "pool_runs_out" Seconds: "When a Pod that a pool could take first had to wait for room. The resource is the pool.",
    ClassRunsOut "class_runs_out" Seconds: "When a claim first had to wait for room in a storage class. The resource is the class.",
    NodeHours "node_hours" Hours: "Node-hours in all, and with a pool as the resource.",
    NodesPeak "nodes_peak" Count: "The most nodes that a pool had at once. The resource is the pool.",
    Cost "cost" Money: "For the cluster, the price of all nodes and storage; for a team, its share by its requests. With `nodes` or `storage` as the resource, that part.",
    IdleCost "cost_idle" Money: "The part of the cluster's cost that no team's requests account for.",
}

impl Metric {
    /// Whether the metric is the time of something that may never happen, so that a missing figure means never.
    pub fn is_runway(self) -> bool {
        matches!(self, Self::QuotaRunsOut | Self::PoolRunsOut | Self::ClassRunsOut)
    }
}
