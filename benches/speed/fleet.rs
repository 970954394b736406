//! Synthetic scenarios: a cluster with thirty Pods a node, to which each case adds one feature.

use std::io::Result;

use serde_json::{Value, json};

use crate::measure::Bench;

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

    pub fn write(&self, bench: &Bench, name: &str) -> Result<()> {
        bench.write(name, [self.scenario.to_string()])
    }
}
