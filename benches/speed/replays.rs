//! A million recorded Pods, replayed by the product and by the floor.
//!
//! Arrivals are Poisson and durations lognormal. There are thirty shapes of Pod and three of node, and the teams'
//! sizes follow Zipf's law.

use std::io::{Error, Result};
use std::iter::once;

use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::measure::{Bench, at_most, heading};

const PODS: u32 = 1_000_000;
/// Millicores and MiB, and the order in which they repeat across the cluster.
const NODES: [(u32, u32); 3] = [(16_000, 65_536), (32_000, 131_072), (64_000, 196_608)];
const NODE_CYCLE: [usize; 10] = [0, 1, 0, 2, 0, 1, 0, 2, 0, 1];
/// Each with its share of the Pods.
const MILLICORES: [(f64, f64); 6] =
    [(100., 0.1), (250., 0.15), (500., 0.2), (1000., 0.2), (2000., 0.22), (4000., 0.13)];
const MIB_A_CORE: [(f64, f64); 5] = [(640., 0.15), (1024., 0.2), (2048., 0.3), (4096., 0.25), (8192., 0.1)];
const MEAN_SECONDS: f64 = 600.0;
/// How much looser than the cpu quota the others are.
const SLACK: f64 = 1.25;
const SCENARIO: &str =
    "{nodes: {fleet: {file: nodes.csv}}, quotas: {file: quotas.csv}, workloads: {all: {trace: trace.csv}}}";

#[derive(Clone, Copy)]
pub struct Replay {
    name: &'static str,
    nodes: usize,
    teams: u32,
    /// The demand for cpu over the cluster's capacity.
    load: f64,
    /// A team's cpu quota over its mean demand.
    quota: f64,
    /// By what share of its shape a request can vary.
    jitter: f64,
    /// How many times the floor's time the product may take.
    target: f64,
}

const MEDIUM: Replay =
    Replay { name: "medium", nodes: 1000, teams: 50, load: 0.8, quota: 1.0, jitter: 0.0, target: 2.0 };
pub const SMALL: Replay = Replay { name: "small", nodes: 50, teams: 5, quota: 1.05, target: 3.0, ..MEDIUM };
const ALL: [Replay; 5] = [
    SMALL,
    MEDIUM,
    Replay { name: "large", nodes: 5000, teams: 500, ..MEDIUM },
    Replay { name: "overload", load: 1.3, quota: 100.0, ..MEDIUM },
    Replay { name: "diverse", jitter: 0.5, ..MEDIUM },
];

pub fn table(bench: &Bench) -> Result<()> {
    heading(&["Replay", "Nodes", "Teams", "Million Pods a second", "MiB", "Time over the floor's", "Target"]);
    for replay @ Replay { name, nodes, teams, target, .. } in
        ALL.into_iter().filter(|it| bench.wants("replays", it.name))
    {
        replay.write(bench, PODS)?;
        let [ours, floor] = bench.medians([&|| bench.run("replay.yaml"), &|| bench.floor()])?;
        // Where no Pod waits, denials do not depend on placement.
        if let [denied, _, "0", _] = bench.output()?.split(' ').collect::<Vec<_>>()[..]
            && denied != bench.total("pods_denied")?.to_string()
        {
            return Err(Error::other(format!("{name}: the floor denies {denied} Pods, and the product does not")));
        }
        let (rate, ratio) = (f64::from(PODS) / ours.cpu / 1e6, at_most(ours.cpu / floor.cpu, target));
        println!("| {name} | {nodes} | {teams} | {rate:.1} | {:.0} | {ratio} |", ours.mebibytes);
    }
    Ok(())
}

pub fn write_small(bench: &Bench) -> Result<()> {
    SMALL.write(bench, PODS)
}

impl Replay {
    /// Writes `replay.yaml` and its three tables.
    pub fn write(self, bench: &Bench, pods: u32) -> Result<()> {
        let nodes = || NODE_CYCLE.iter().cycle().take(self.nodes).map(|&size| NODES[size]);
        let rows = nodes().enumerate().map(|(index, (cpu, memory))| format!("node-{index},{cpu}m,{memory}Mi,110"));
        bench.write("nodes.csv", once("name,cpu,memory,pods".into()).chain(rows))?;

        // How many Pods would run at once if none were denied or kept waiting.
        let running = self.load * f64::from(nodes().map(|(cpu, _)| cpu).sum::<u32>()) / mean(&MILLICORES);
        let weights: Vec<f64> = (1..=self.teams).map(|rank| 1.0 / f64::from(rank)).collect();
        let rows = weights.iter().enumerate().map(|(team, weight)| {
            let pods = running * self.quota * weight / weights.iter().sum::<f64>();
            let cpu = pods * mean(&MILLICORES);
            let memory = cpu / 1000.0 * mean(&MIB_A_CORE) * SLACK;
            format!("team-{team},{}m,{}Mi,{}", cpu.ceil(), memory.ceil(), (pods * SLACK).ceil())
        });
        bench.write("quotas.csv", once("namespace,requests.cpu,requests.memory,pods".into()).chain(rows))?;

        let rows = self.requests(&weights, running / MEAN_SECONDS, bench.seed).take(pods as usize);
        bench.write("trace.csv", once("time,namespace,name,cpu,memory,duration".into()).chain(rows))?;
        bench.write("replay.yaml", [SCENARIO.into()])
    }

    fn requests(self, teams: &[f64], rate: f64, seed: u64) -> impl Iterator<Item = String> + use<> {
        let weighted = |weights: &[f64]| WeightedIndex::new(weights).expect("the weights are above zero");
        let (teams, cpus) = (weighted(teams), weighted(&MILLICORES.map(|it| it.1)));
        let (ratios, mut random, mut time) =
            (weighted(&MIB_A_CORE.map(|it| it.1)), ChaCha8Rng::seed_from_u64(seed), 0.0);
        (0_u32..).map(move |pod| {
            let (team, cpu) = (random.sample(&teams), MILLICORES[random.sample(&cpus)].0);
            let memory = (cpu * MIB_A_CORE[random.sample(&ratios)].0 / 1000.0).floor();
            let mut unit = || random.sample::<f64, _>(rand::distr::Open01);
            let [cpu, memory] =
                [cpu, memory].map(|amount| (amount * (1.0 + self.jitter * (2.0 * unit() - 1.0))).round());
            time -= libm::log(unit()) / rate;
            let normal = (-2.0 * libm::log(unit())).sqrt() * libm::cos(std::f64::consts::TAU * unit());
            let duration = (MEAN_SECONDS * libm::exp(normal - 0.5)).max(0.001);
            format!("{time:.3},team-{team},pod-{pod},{cpu}m,{memory}Mi,{duration:.3}")
        })
    }
}

fn mean(weighted: &[(f64, f64)]) -> f64 {
    weighted.iter().map(|(value, weight)| value * weight).sum()
}
