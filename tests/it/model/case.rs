//! A small random scenario, as plain numbers for the referee and as text for the simulator.

use quotasim::Time;
use quotasim::random::Stream;
use serde_json::{Map, Value, json};

/// Each resource with its quota key, its suffix in a scenario, and how many of it make a unit of the results.
pub const RESOURCES: [(&str, &str, &str, f64); 5] = [
    ("cpu", "requests.cpu", "m", 1000.0),
    ("memory", "requests.memory", "Mi", 1024.0),
    ("pods", "pods", "", 1.0),
    ("nvidia.com/gpu", "requests.nvidia.com/gpu", "", 1.0),
    ("storage", "requests.storage", "Gi", 1.0),
];
pub const CPU: usize = 0;
pub const MEMORY: usize = 1;
pub const GPU: usize = 3;
pub const STORAGE: usize = 4;
pub type Amounts = [i64; 5];

pub const TEAMS: [&str; 2] = ["a", "b"];
pub const END: Time = Time::from_seconds(3 * 3600);
/// What a GiB of either class costs for an hour.
pub const STORAGE_PRICE: f64 = 0.01;

pub struct Node {
    pub name: String,
    pub zone: usize,
    pub offers: Amounts,
    pub is_tainted: bool,
    pub price: f64,
}

pub struct Quota {
    pub team: usize,
    pub name: &'static str,
    /// The one priority that it counts, if it is scoped.
    pub priority: Option<usize>,
    pub hard: [Option<i64>; 5],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    None,
    /// Not in a node, or a zone, with a Pod of this workload.
    Avoids {
        workload: usize,
        zonal: bool,
    },
    Spreads {
        zonal: bool,
    },
    OneZone,
    HostPort,
}

pub struct Workload {
    pub team: usize,
    pub has_pod: bool,
    /// Its claims' class: 0 binds at once, and 1 waits for a Pod.
    pub class: Option<usize>,
    pub gpus: i64,
    pub tolerates: bool,
    /// 0 to 3, of which 2 does not preempt.
    pub priority: usize,
    pub rule: Rule,
    pub grace: Time,
    /// Its delay, and when it gives up.
    pub retry: Option<(Time, Time)>,
}

#[derive(Default)]
pub struct Case {
    pub text: String,
    pub warmup: Time,
    pub packs: bool,
    pub nodes: Vec<Node>,
    pub classes: [i64; 2],
    pub quotas: Vec<Quota>,
    pub workloads: Vec<Workload>,
}

pub struct Dice(pub Stream);

impl Dice {
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.0.below(options.len() as u32) as usize].clone()
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.0.below(count) == 0
    }
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let dice = &mut Dice(Stream::new(seed, &["case"]));
        // Nothing else happens at the instant that this warm-up ends.
        let warmup = dice.pick(&[Time::ZERO, Time::from_seconds(1201)]);
        let classes = [(); 2].map(|()| dice.pick(&[10, 25, 200]));
        let mut case = Self { warmup, packs: dice.one_in(4), classes, ..Self::default() };
        let class = |capacity: i64, binding| json!({"capacity": format!("{capacity}Gi"), "binding": binding, "price": STORAGE_PRICE * 730.0});
        let (count, priorities) = (dice.pick(&[2, 3, 5]), dice.pick(&[&[0][..], &[0, 1, 2, 3], &[0, 1, 3]]));
        let mut workload = |index| (format!("w{index}"), case.add_workload(dice, count, priorities));
        let workloads: Map<_, _> = (0..count).map(&mut workload).collect();
        let scenario = json!({
            "duration": END.seconds(),
            "warmup": warmup.seconds(),
            "scheduler": {"scoring": if case.packs { "MostAllocated" } else { "LeastAllocated" }},
            "priorities": {"p0": 0, "p1": 10, "p2": {"value": 20, "preempts": false}, "p3": 30},
            "nodes": {"plain": case.add_pool(dice, "plain", 0), "gpu": case.add_pool(dice, "gpu", 2)},
            "storage": {"c0": class(classes[0], "Immediate"), "c1": class(classes[1], "WaitForFirstConsumer")},
            "teams": {"a": case.add_quotas(dice, 0), "b": case.add_quotas(dice, 1)},
            "workloads": workloads,
        });
        Self { text: scenario.to_string(), ..case }
    }

    fn add_pool(&mut self, dice: &mut Dice, name: &str, gpus: i64) -> Value {
        let offers = [dice.pick(&[2000, 3900, 8000]), dice.pick(&[4096, 7000, 16384]), dice.pick(&[3, 110]), gpus, 0];
        let (count, is_tainted, price) = (dice.pick(&[1, 2, 4]), gpus > 0 && dice.one_in(2), dice.pick(&[0.5, 3.0]));
        let node = |index: usize| Node { name: format!("{name}-{index}"), zone: index % 2, offers, is_tainted, price };
        self.nodes.extend((0..count).map(node));
        let taints = Vec::from_iter(is_tainted.then_some("gpu=true:NoSchedule"));
        let mut pool = json!({"count": count, "zones": ["z0", "z1"], "price": price, "taints": taints});
        for ((resource, _, suffix, _), amount) in RESOURCES.into_iter().zip(offers).filter(|&(_, amount)| amount > 0) {
            pool[resource] = json!(format!("{amount}{suffix}"));
        }
        pool
    }

    fn add_quotas(&mut self, dice: &mut Dice, team: usize) -> Value {
        let mut quotas = json!({});
        for (name, priority) in [("all", None), ("urgent", Some(3))] {
            let usual = if priority.is_some() { [3000, 0, 2, 0, 0] } else { [5000, 9000, 6, 1, 15] };
            let hard = usual.map(|usual| (usual > 0 && dice.one_in(3)).then(|| usual * dice.pick(&[1, 2, 3])));
            let keys = RESOURCES.into_iter().zip(hard);
            let keys =
                keys.filter_map(|((_, key, suffix, _), hard)| Some((key.into(), json!(format!("{}{suffix}", hard?)))));
            let mut keys: Map<String, Value> = keys.collect();
            if !keys.is_empty() {
                keys.extend(priority.map(|priority| ("priority".into(), json!(format!("p{priority}")))));
                quotas[name] = keys.into();
                self.quotas.push(Quota { team, name, priority, hard });
            }
        }
        json!({"quotas": quotas})
    }

    fn add_workload(&mut self, dice: &mut Dice, count: usize, priorities: &[usize]) -> Value {
        let (index, has_pod, zonal) = (self.workloads.len(), !dice.one_in(8), dice.one_in(2));
        let avoids = Rule::Avoids { workload: dice.pick(&[index, (index + 1) % count]), zonal };
        let rule = dice.pick(&[
            avoids,
            avoids,
            Rule::Spreads { zonal },
            Rule::Spreads { zonal },
            Rule::OneZone,
            Rule::HostPort,
        ]);
        let workload = Workload {
            team: dice.pick(&[0, 1]),
            has_pod,
            class: if has_pod { dice.pick(&[None, None, None, Some(0), Some(1)]) } else { Some(0) },
            gpus: dice.pick(&[0, 0, 0, 1]),
            tolerates: dice.one_in(2),
            priority: dice.pick(priorities),
            rule: dice.pick(&[Rule::None, rule]),
            grace: Time::from_seconds(dice.pick(&[0, 30, 300])),
            retry: dice.one_in(2).then(|| (Time::MINUTE * dice.pick(&[2, 7]), Time::MINUTE * dice.pick(&[10, 30]))),
        };
        // Whole minutes make things happen at the same instant.
        let mut text = json!({
            "team": TEAMS[workload.team],
            "arrivals": dice.pick(&[json!({"rate": "12/h"}), json!({"every": "5m"}), json!({"every": "20m", "batch": 4})]),
            "duration": dice.pick(&[json!({"exponential": "20m"}), json!({"choice": ["5m", "10m", "40m"]})]),
        });
        if let Some((delay, give_up)) = workload.retry {
            text["on_denied"] = json!({"retry": {"delay": delay.seconds(), "give_up": give_up.seconds()}});
        }
        if let Some(class) = workload.class {
            text["pvc"] = json!({"storage": {"choice": ["1Gi", "4Gi", "9Gi"]}, "class": format!("c{class}")});
        }
        if has_pod {
            text["pod"] = workload.pod(index);
        }
        self.workloads.push(workload);
        text
    }
}

impl Workload {
    fn pod(&self, index: usize) -> Value {
        let mut pod = json!({
            "cpu": {"choice": ["250m", "1", "1900m"]},
            "memory": {"choice": ["300Mi", "1Gi", "3500Mi"]},
            "priority": format!("p{}", self.priority),
            "grace_period": self.grace.seconds(),
            "labels": {"workload": format!("w{index}")},
            "tolerations": Vec::from_iter(self.tolerates.then_some("gpu")),
        });
        if self.gpus > 0 {
            pod[RESOURCES[GPU].0] = json!(self.gpus);
        }
        let over = |zonal| if zonal { "zone" } else { "node" };
        match self.rule {
            Rule::None => {}
            Rule::Avoids { workload, zonal } => {
                pod["anti_affinity"] = json!({"over": over(zonal), "with": {"workload": format!("w{workload}")}});
            }
            Rule::Spreads { zonal } => pod["spread"] = json!(over(zonal)),
            Rule::OneZone => pod["affinity"] = json!("zone"),
            Rule::HostPort => pod["host_port"] = json!(8080),
        }
        pod
    }
}
