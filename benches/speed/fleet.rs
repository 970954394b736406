//! Synthetic scenarios: a cluster with thirty Pods a node, to which each case adds one feature.

use std::io::Result;

use serde_json::{Value, json};

use crate::measure::Bench;
use crate::objects;

/// A scenario of one seed with a team for every ten nodes, whose cpu is 80% requested.
pub struct Fleet {
    scenario: Value,
    nodes: u32,
}

impl Fleet {
    pub fn new(nodes: u32) -> Self {
        let pool = json!({"count": nodes, "cpu": 32, "memory": "128Gi", "zones": ["a", "b", "c"]});
        let fleet = Self { scenario: json!({"duration": "2h", "seeds": 1, "nodes": {"general": pool}}), nodes };
        let shape = |weight, cpu, memory| json!({"weight": weight, "pod": {"cpu": cpu, "memory": memory}});
        let shapes = [shape(4, "250m", "1Gi"), shape(4, "1", "2Gi"), shape(2, "1750m", "8Gi")];
        fleet.teams(json!({"quota": {"requests.cpu": 280, "requests.memory": "1Ti", "pods": 400}})).workloads(|team| {
            let (team, duration) = (format!("team-{team}"), json!({"exponential": "10m"}));
            json!({"team": team, "arrivals": {"rate": "1800/h"}, "duration": duration, "shapes": shapes})
        })
    }

    /// Merges `change` into the scenario; a null removes.
    pub fn with(mut self, change: Value) -> Self {
        json_patch::merge(&mut self.scenario, &change);
        self
    }

    /// Merges `change` into each team.
    pub fn teams(self, change: Value) -> Self {
        (0..self.nodes / 10).fold(self, |fleet, team| fleet.with(json!({"teams": {format!("team-{team}"): change}})))
    }

    /// Merges a change into each team's workload.
    pub fn workloads(self, change: impl Fn(u32) -> Value) -> Self {
        let changed = |fleet: Self, team| fleet.with(json!({"workloads": {format!("work-{team}"): change(team)}}));
        (0..self.nodes / 10).fold(self, changed)
    }

    /// Each Pod draws its own size.
    pub fn drawn(self) -> Self {
        let pod = json!({"cpu": {"uniform": ["100m", "1600m"]}, "memory": {"uniform": ["256Mi", "5Gi"]}});
        self.workloads(|_| json!({"shapes": null, "pod": pod}))
    }

    /// A third of the Pods have spread or anti-affinity. Demand is just over capacity, and a quarter of it preempts.
    pub fn constrained(self) -> Self {
        let fleet = self.with(json!({"priorities": {"high": 1000}, "nodes": {"general": {"cpu": 25}}}));
        fleet.workloads(|team| {
            let mut pod = match team % 6 {
                0 => json!({"spread": "zone"}),
                3 => json!({"anti_affinity": "node"}),
                _ => json!({}),
            };
            if team % 4 == 0 {
                pod["priority"] = json!("high");
            }
            json!({"pod": pod})
        })
    }

    /// Demand follows the day, so that the pool grows and shrinks if it may.
    pub fn daily(self) -> Self {
        let arrivals = json!({"arrivals": {"rate": "150/h", "daily": {"peak": "14:00", "ratio": 1.5}}});
        let workload = |_| json!({"duration": {"exponential": "2h"}, "on_evicted": "restart"});
        self.with(json!({"duration": "2d"}))
            .teams(json!({"quota": null}))
            .workloads(workload)
            .workloads(|_| arrivals.clone())
    }

    /// The pool is autoscaled, and each node fails once a month.
    pub fn elastic(self) -> Self {
        let (autoscale, failures) = (json!({"max": 2 * self.nodes}), json!({"mtbf": "30d", "mttr": "1h"}));
        self.with(json!({"nodes": {"general": {"autoscale": autoscale, "failures": failures}}}))
    }

    /// Thirty days of Deployments with HPAs and daily rollouts, and a quarter as many hourly CronJobs.
    pub fn of_controllers(bench: &Bench, deployments: u32) -> Result<Self> {
        let scaled = (0..deployments).flat_map(|index| [objects::deployment(index, 10), objects::autoscaler(index)]);
        let manifests = scaled.chain((0..deployments / 4).map(objects::cron_job));
        bench.write("controllers.json", manifests.map(|object| object.to_string()))?;
        let demand = json!({"replicas": 10, "daily": {"peak": "14:00", "ratio": 3}});
        let controllers = json!({"app-*": {"startup": "20s", "demand": demand}, "cron-*": {"run_time": "5m"}});
        Ok(Self::new(deployments / 4).with(json!({
            "duration": "30d", "teams": null, "workloads": null, "manifests": "controllers.json",
            "controllers": controllers, "timeline": [{"at": "10h", "every": "1d", "rollout": "app-*"}],
        })))
    }

    /// Thirty days of one StatefulSet or DaemonSet with a Pod for each node, which it replaces one at a time each day.
    pub fn of_set(kind: &str, nodes: u32) -> Self {
        Self::new(nodes).with(json!({
            "duration": "30d", "teams": null, "workloads": null, "manifests": [objects::set(kind, nodes)],
            "controllers": {"app-*": {"startup": "5s", "shutdown": "5s"}},
            "timeline": [{"at": "20h", "every": "1d", "rollout": "app-*"}],
        }))
    }

    pub fn write(&self, bench: &Bench, name: &str) -> Result<()> {
        bench.write(name, [self.scenario.to_string()])
    }
}
