//! Each feature and command at its usual size and at ten times that, to find what grows faster than its job.

use std::io::Result;

use serde_json::json;

use crate::fleet::Fleet;
use crate::measure::{Bench, heading};
use crate::{objects, prometheus, replays};

/// A command whose inputs have been written.
struct Job {
    arguments: String,
    /// How many things it deals with, unless that is the Pods in its results.
    count: Option<u32>,
}

/// A name, what grows, and a function that writes the inputs at 1 or 10 times the usual size.
type Case = (&'static str, &'static str, fn(&Bench, u32) -> Result<Job>);

const CLUSTER: &str = "500 nodes, 50 teams";
const CASES: &[Case] = &[
    ("synthetic", CLUSTER, |bench, times| run(bench, Fleet::new(500 * times), "")),
    ("long run", "20 hours", |bench, times| run(bench, Fleet::new(50).with(json!({"duration": 72_000 * times})), "")),
    ("drawn sizes", CLUSTER, |bench, times| run(bench, Fleet::new(500 * times).drawn(), "")),
    ("packing", CLUSTER, |bench, times| {
        run(bench, Fleet::new(500 * times).with(json!({"scheduler": {"scoring": "MostAllocated"}})), "")
    }),
    ("retries", CLUSTER, |bench, times| {
        let fleet = Fleet::new(500 * times).teams(json!({"quota": {"requests.cpu": 250}}));
        run(bench, fleet.workloads(|_| json!({"on_denied": "retry"})), "")
    }),
    ("scoped quotas", CLUSTER, |bench, times| {
        let scoped = |scope| json!({"scopes": [scope], "pods": 330, "requests.cpu": 275});
        let quotas = json!({"a": scoped("NotTerminating"), "b": scoped("NotBestEffort"), "c": scoped("Terminating")});
        run(bench, Fleet::new(500 * times).teams(json!({"quotas": quotas})), "")
    }),
    ("LimitRanges, drawn sizes", CLUSTER, |bench, times| {
        let range = json!({"default": {"cpu": 2, "memory": "8Gi"}, "min": {"cpu": "50m"}, "max": {"cpu": 4}});
        run(bench, Fleet::new(500 * times).drawn().teams(json!({"limit_range": range})), "")
    }),
    ("sidecars, drawn sizes", CLUSTER, |bench, times| {
        let proxy = json!({"name": "proxy", "cpu": "50m", "memory": "64Mi", "as": "sidecar"});
        run(bench, Fleet::new(500 * times).drawn().teams(json!({"inject": [proxy]})), "")
    }),
    ("GPUs", CLUSTER, |bench, times| {
        let fleet = Fleet::new(500 * times).with(json!({"nodes": {"general": {"nvidia.com/gpu": 8}}}));
        run(bench, fleet.workloads(|team| json!({"pod": {"nvidia.com/gpu": (team % 5 == 0).then_some(1)}})), "")
    }),
    ("claims", CLUSTER, |bench, times| {
        let class = json!({"zones": ["a", "b", "c"], "binding": "WaitForFirstConsumer", "default": true});
        let fleet = Fleet::new(500 * times).with(json!({"storage": {"disk": class}}));
        run(bench, fleet.workloads(|_| json!({"pvc": {"storage": "10Gi"}})), "")
    }),
    ("backlog", "40,000 waiting Pods", |bench, times| {
        let fleet = Fleet::new(500).drawn().teams(json!({"quota": null}));
        run(bench, fleet.with(json!({"duration": 7200 * times, "nodes": {"general": {"cpu": 20}}})), "")
    }),
    ("constraints, preemption", CLUSTER, |bench, times| run(bench, Fleet::new(500 * times).constrained(), "")),
    ("controllers", "200 Deployments, 50 CronJobs", |bench, times| {
        run(bench, Fleet::of_controllers(bench, 200 * times)?, "")
    }),
    ("StatefulSet, daily rollouts", "500 replicas", |bench, times| {
        run(bench, Fleet::of_set("StatefulSet", 500 * times), "")
    }),
    ("DaemonSet, daily rollouts", "500 nodes", |bench, times| run(bench, Fleet::of_set("DaemonSet", 500 * times), "")),
    ("autoscaling, failures", CLUSTER, |bench, times| run(bench, Fleet::new(500 * times).daily().elastic(), "")),
    ("--events", CLUSTER, |bench, times| run(bench, Fleet::new(500 * times), " --events")),
    ("seeds", "100 seeds", |bench, times| run(bench, Fleet::new(20), &format!(" --seeds {}", 100 * times))),
    ("--sweep", "10 values", |bench, times| {
        let values: Vec<String> = (0..10 * times).map(|step| (16 + step).to_string()).collect();
        run(bench, Fleet::new(20), &format!(" --seeds 10 --sweep nodes.general.count={}", values.join(",")))
    }),
    ("size", "2 teams' quotas", |bench, times| {
        let expect: Vec<_> = (0..2 * times)
            .map(|team| json!({"team": format!("team-{team}"), "metric": "denial_rate", "max": "1%"}))
            .collect();
        Fleet::new(20 * times).with(json!({"seeds": 10, "expect": expect})).write(bench, "fleet.json")?;
        job("size fleet.json --jobs 1 --out out --vary teams.*.quota.requests.cpu=100..400", 2 * times)
    }),
    ("apply, YAML", "10,000 objects", |bench, times| {
        bench.write("cluster.yaml", objects::cluster(10_000 * times).map(objects::yaml))?;
        job("apply -f cluster.yaml", 10_000 * times)
    }),
    ("apply, JSON", "10,000 objects", |bench, times| {
        bench.write("cluster.json", objects::cluster(10_000 * times).map(|object| object.to_string()))?;
        job("apply -f cluster.json -o json", 10_000 * times)
    }),
    ("capacity", "10,000 objects", |bench, times| {
        bench.write("cluster.json", objects::cluster(10_000 * times).map(|object| object.to_string()))?;
        bench.write("pod.json", [objects::pod(0).to_string()])?;
        job("capacity -f cluster.json --pod pod.json", 10_000 * times)
    }),
    ("import, CSV", "200,000 Pods", |bench, times| {
        replays::SMALL.write(bench, 200_000 * times)?;
        job("import trace.csv", 200_000 * times)
    }),
    ("import, audit log", "10,000 Pods", |bench, times| {
        bench.write("audit.log", objects::audit_log(10_000 * times))?;
        job("import audit.log", 10_000 * times)
    }),
    ("import, watch", "10,000 Pods", |bench, times| {
        bench.write("watch.json", objects::watch(10_000 * times))?;
        job("import watch.json", 10_000 * times)
    }),
    ("import, SimKube", "10,000 Pods", |bench, times| {
        bench.write_bytes("pods.sktrace", objects::simkube(10_000 * times))?;
        job("import pods.sktrace", 10_000 * times)
    }),
    ("import, Prometheus", "10,000 Pods", |_, times| {
        job(&format!("import {}", prometheus::serve(10_000 * times)?), 10_000 * times)
    }),
    // Last, since writing it raises this process's peak memory, which children inherit.
    ("report", "200 teams", |bench, times| {
        let job = run(bench, Fleet::new(2000 * times).workloads(|_| json!({"arrivals": {"rate": "20/h"}})), "")?;
        Ok(Job { count: Some(200 * times), ..job })
    }),
];

fn job(arguments: &str, count: u32) -> Result<Job> {
    Ok(Job { arguments: arguments.into(), count: Some(count) })
}

fn run(bench: &Bench, fleet: Fleet, flags: &str) -> Result<Job> {
    fleet.write(bench, "fleet.json")?;
    Ok(Job { arguments: format!("run fleet.json --jobs 1 --out out{flags}"), count: None })
}

pub fn table(bench: &Bench) -> Result<()> {
    heading(&[
        "Case",
        "Usual size",
        "Seconds",
        "At ten times",
        "Growth",
        "A second, at ten times",
        "MiB",
        "At ten times",
        "Library",
        "At ten times",
    ]);
    for (name, size, write) in CASES.iter().filter(|case| bench.wants("wide", case.0)) {
        let measure = |times| -> Result<_> {
            let Job { arguments, count } = write(bench, times)?;
            let [library, cost] = bench.medians([&|| bench.library(&arguments), &|| bench.product(&arguments, 0)])?;
            let count = count.map_or_else(|| bench.total("pods_submitted"), |count| Ok(count.into()))?;
            Ok((library.cpu / cost.cpu, cost, count))
        };
        let ((usual_library, usual, _), (large_library, large, count)) = (measure(1)?, measure(10)?);
        let (growth, rate) = (large.cpu / usual.cpu, count / large.cpu);
        let rate = if rate < 1e4 { format!("{rate:.0}") } else { format!("{:.0}k", rate / 1e3) };
        let memory = format!("{:.0} | {:.0}", usual.mebibytes, large.mebibytes);
        let seconds = format!("{:.2} | {:.2}", usual.cpu, large.cpu);
        let library = format!("{usual_library:.2} | {large_library:.2}");
        println!("| {name} | {size} | {seconds} | {growth:.1} | {rate} | {memory} | {library} |");
    }
    Ok(())
}
