//! Bad input ends the binary with status 2 and its cause, in 2 GiB, and leaves the earlier results whole.

#![cfg(target_os = "linux")]

use crate::support::{FIXED, Sandbox, gzip, workload};

/// Holds the results of a good run, which each refusal must leave as they are.
struct Trial(Sandbox);

impl Trial {
    fn new() -> Self {
        let sandbox = Sandbox::with(FIXED);
        sandbox.ends(0, "run scenario.yaml --out out");
        Self(sandbox)
    }

    /// Runs `bad.yaml`, which is the good scenario with `keys` laid over it.
    #[track_caller]
    fn refuses(&self, keys: &str, cause: &str) {
        let earlier = self.0.files("out");
        self.0.write("bad.yaml", format!("extends: scenario.yaml\n{keys}\n"));
        let outcome = self.0.in_shell("ulimit -v 2097152; exec \"$0\" run bad.yaml --seeds 8 --jobs 8 --out out");
        assert!(
            outcome.status == 2 && outcome.stderr.contains(cause),
            "{keys:.300}\nshould name `{cause}`: {outcome:?}"
        );
        assert!(self.0.files("out") == earlier, "{keys:.300}");
    }

    #[track_caller]
    fn refuses_all(cases: &[(&str, &str)]) {
        let trial = Self::new();
        cases.iter().for_each(|(keys, cause)| trial.refuses(keys, cause));
    }
}

#[test]
fn extreme_counts_and_amounts() {
    Trial::refuses_all(&[
        ("seeds: 99999999999", "too large"),
        ("duration: 101y", "out of range"),
        ("duration: 1e30", "too long a time"),
        ("nodes: {general: {count: 100001}}", "more than 100000 nodes"),
        ("nodes: {general: {count: -1}}", "too small"),
        ("nodes: {general: {cpu: 1e40}}", "too large"),
        ("nodes: {general: {price: inf}}", "not a number"),
        ("nodes: {general: {autoscale: {max: 4000000000}}}", "out of range"),
        ("teams: {web: {quota: {requests.cpu: -4}}}", "is negative"),
        ("workloads: {api: {arrivals: {rate: 1e12/s}}}", "requests in each seed"),
        ("workloads: {api: {arrivals: {rate: 1000/s}}}", "objects at once"),
        ("workloads: {api: {arrivals: {batch: 4000000000}}}", "out of range"),
        ("workloads: {api: {duration: 10000y}}", "too long a time"),
        ("workloads: {api: {pod: {memory: 1e26}}}", "too large"),
        ("timeline: [{at: 1h, add_nodes: {pool: general, count: 1000000}}]", "out of range"),
        ("timeline: [{rate: 1e9/s, fail: {count: 1}}]", "more than 10000000 times"),
        ("timeline: [{at: 1h, scale: {target: w, replicas: 2000000}}]", "out of range"),
    ]);
}

#[test]
fn intervals_and_delays_of_nothing() {
    Trial::refuses_all(&[
        ("duration: 0", "out of range"),
        ("resolution: 0s", "out of range"),
        ("resolution: 1ms", "more than 10000 intervals"),
        ("workloads: {api: {arrivals: {every: 0s}}}", "out of range"),
        ("workloads: {api: {arrivals: {rate: 1/0s}}}", "is not a rate"),
        ("workloads: {api: {on_denied: {retry: 0s}}}", "out of range"),
        ("workloads: {api: {on_denied: {retry: {delay: 1s, factor: 0}}}}", "out of range"),
        ("workloads: {api: {on_denied: {retry: {max_delay: 0s}}}}", "out of range"),
        ("bursts: {b: {every: 0s, duration: 1m, factor: 2}}", "out of range"),
        ("nodes: {general: {failures: {mtbf: 0s, mttr: 0s}}}", "out of range"),
        ("nodes: {general: {spot: {lifetime: 0s}}}", "out of range"),
        ("timeline: [{every: 0s, fail: {count: 1}}]", "out of range"),
        ("policies: {p: {interval: 0s, proportional: {weights: {web: 1}}}}", "out of range"),
    ]);
}

#[test]
fn workload_manifests() {
    let trial = Trial::new();
    for (kind, spec, cause) in [
        ("Deployment", "replicas: 2000000000", "more than 1000000 replicas"),
        ("Deployment", "replicas: -1", "replicas"),
        ("Deployment", "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0}}", "may not be 0"),
        ("StatefulSet", "replicas: 1000001", "more than 1000000 replicas"),
        ("Job", "parallelism: 2000000000", "more than 1000000 replicas"),
        ("Job", "completions: 99999999999", "completions"),
        ("CronJob", "schedule: '*/0 * * * *'", "spec.schedule"),
        ("CronJob", "schedule: '@every -1s'", "spec.schedule"),
        ("CronJob", "schedule: '@daily', timeZone: Mars/Olympus", "unknown time zone"),
    ] {
        let run_time = if kind.ends_with("Job") { "controllers: {w: {run_time: 1m}}" } else { "" };
        trial.refuses(&format!("manifests: {}\n{run_time}", workload(kind, spec)), cause);
    }
}

const AS_TRACE: &str = "workloads: {past: {trace: data, team: web}}";
const AS_MANIFESTS: &str = "manifests: data";

#[test]
fn damaged_and_runaway_files() {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let (laughs, deep) = (format!("a0: &a0 x\n{laughs}"), format!("a: {}", "[".repeat(100_000)));
    let trial = Trial::new();
    trial.refuses(&laughs, "invalid YAML");
    trial.refuses(&deep, "invalid YAML");
    for (keys, content, cause) in [
        (AS_MANIFESTS, laughs.into_bytes(), "invalid YAML"),
        (AS_MANIFESTS, deep.into_bytes(), "invalid YAML"),
        (AS_MANIFESTS, "{\"a\":".repeat(100_000).into_bytes(), "invalid JSON"),
        (AS_MANIFESTS, vec![0xc3; 100], "cannot be read"),
        (AS_TRACE, gzip(b"time,cpu,duration\n0,1,1\n")[..20].to_vec(), "cannot be read"),
        (AS_TRACE, b"time,cpu,duration\n0,1e30,1\n".to_vec(), "data:2: column `cpu`"),
        (AS_TRACE, b"time,cpu,duration\n1e30,1,1\n".to_vec(), "data:2: column `time`"),
        (AS_TRACE, b"time,cpu,duration\n0,1,-1\n".to_vec(), "data:2: column `duration`"),
        (AS_TRACE, b"\x82\xa7version\x02\xa6events\xdd\xff\xff\xff\xff".to_vec(), "SimKube trace cannot be read"),
    ] {
        trial.0.write("data", content);
        trial.refuses(keys, cause);
    }
}

#[test]
fn gzip_bombs() {
    let trial = Trial::new();
    for (keys, head, filler, cause) in [
        (AS_TRACE, "time,cpu,duration\n", "0", "times its size"),
        (AS_TRACE, "time,cpu,duration\n", "\n", "times its size"),
        (AS_TRACE, "time,cpu,duration\n", "0,1,1\n", "times its size"),
        (AS_MANIFESTS, "a: ", "0", "times its size"),
        (AS_MANIFESTS, "a: [", "0,", "times its size"),
        (AS_MANIFESTS, "{\"a\": [", "0,", "MiB"),
        ("admission: data", "a: [", "0,", "times its size"),
    ] {
        let members = gzip(filler.repeat((1 << 20) / filler.len()).as_bytes()).repeat(4000);
        trial.0.write("data", [gzip(head.as_bytes()), members].concat());
        trial.refuses(keys, cause);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "a minute without optimisation, which `.ci/run` spends")]
fn huge_documents() {
    let trial = Trial::new();
    let wide = format!("a: [{}0]", "0,".repeat(50_000_000));
    trial.0.write("data", &wide);
    for keys in [AS_MANIFESTS, "admission: data", &wide] {
        trial.refuses(keys, "invalid YAML");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "minutes without optimisation; `limits.rs` runs the same with small limits")]
fn runs_that_explode() {
    let trial = Trial::new();
    for (keys, cause) in crate::limits::explosions() {
        trial.refuses(&keys, cause);
    }
}
