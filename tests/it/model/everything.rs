//! Every feature at once: controllers, node events, autoscalers, policies, preemption and storage.
//!
//! Each workload's Pods are of one size, so the events alone say what every node and quota holds.

use std::collections::BTreeMap;

use quotasim::metrics::{Event, Metric};
use quotasim::random::Stream;

use super::case::Dice;
use super::for_each_seed;
use crate::objects::{CLAIM_OF_10_GI, EPHEMERAL_VOLUME, Story, cron_job, object, replicated, requesting, scenario};
use crate::support::Sandbox;

const HOURS: f64 = 5.0;
const NODE_CORES: f64 = 6.0;
const CORES: [(&str, f64); 8] = [
    ("Deployment/api", 0.5),
    ("Deployment/web", 0.75),
    ("StatefulSet/db", 1.5),
    ("DaemonSet/agent", 0.25),
    ("CronJob/c", 1.0),
    ("batch", 2.0),
    ("urgent", 2.5),
    ("scratch", 1.25),
];
/// Some teams, and the cores that they may never exceed together: a quota, a shared quota and a policy's ceiling.
const QUOTAS: [(&[&str], f64); 3] = [(&["a"], 9.0), (&["a", "b"], 14.0), (&["b"], 8.0)];

/// With whether nodes go on failing to the end. Otherwise nothing is done to the cluster in its last two hours.
fn case(seed: u64) -> (String, bool) {
    let dice = &mut Dice(Stream::new(seed, &["everything"]));
    let pod = |cpu: &str| format!("priorityClassName: service, {}", requesting(&format!("cpu: {cpu}")));
    let strategy =
        dice.pick(&["{type: Recreate}", "{type: RollingUpdate}", "{rollingUpdate: {maxSurge: 0, maxUnavailable: 2}}"]);
    let (order, binding) =
        (dice.pick(&["Parallel", "OrderedReady"]), dice.pick(&["Immediate", "WaitForFirstConsumer"]));
    let surge = dice.pick(&["maxUnavailable: 2", "maxSurge: 1, maxUnavailable: 0"]);
    let objects = [
        replicated("Deployment", "api", "replicas: 2", &pod("500m")),
        object(
            "HorizontalPodAutoscaler",
            "api",
            "spec: {scaleTargetRef: {kind: Deployment, name: api}, maxReplicas: 8}",
        ),
        replicated("Deployment", "web", &format!("replicas: 5, strategy: {strategy}"), &pod("750m")),
        "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web},
          spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}"
            .into(),
        replicated(
            "StatefulSet",
            "db",
            &format!("replicas: 3, podManagementPolicy: {order}, {CLAIM_OF_10_GI}"),
            &format!("{}, {}", dice.pick(&["volumes: []", EPHEMERAL_VOLUME]), pod("1500m")),
        ),
        replicated(
            "DaemonSet",
            "agent",
            &format!("updateStrategy: {{rollingUpdate: {{{surge}}}}}"),
            &pod("250m").replace("service", "top"),
        ),
        cron_job(&format!("concurrencyPolicy: {}", dice.pick(&["Allow", "Forbid", "Replace"])))
            .replace("* * * * *", "*/10 * * * *"),
    ];
    let actions = [
        "rollout: web",
        "rollout: db",
        "rollout: agent",
        "rollout: api",
        "scale: {target: web, replicas: 9}",
        "scale: {target: db, replicas: 1}",
        "expand: {claim: '*', storage: 12Gi}",
        "add_nodes: {pool: fixed}",
        "drain: {count: 2, for: 15m}",
        "cordon: {count: 1, for: 20m}",
        "fail: {count: 1, for: 12m}",
        "fail: {count: 2, for: 2m}",
        "lose_zone: {zone: x, for: 20m}",
        "upgrade: {pool: fixed, timeout: 10m}",
        "upgrade: {pool: auto, surge: 0, timeout: 5m}",
        "remove_nodes: {pool: auto, count: 1, timeout: 5m}",
    ];
    let steps = (0..6).map(|index| format!("s{index}: {{rate: 1/h, until: 2h, {}}}", dice.pick(&actions)));
    let steps = steps.collect::<Vec<_>>().join(", ");
    let is_rough = dice.one_in(2);
    let (failures, spot) =
        if is_rough { ("failures: {mtbf: 3h, mttr: 15m}", "spot: {lifetime: 2h}") } else { ("", "") };
    let keys = format!(
        "duration: {HOURS}h, priorities: {{service: 10, top: 20}}, scheduler: {{scoring: {}}},
        nodes: {{fixed: {{count: 4, cpu: {NODE_CORES}, zones: [x, y], price: 1, {failures}}},
                 auto: {{cpu: {NODE_CORES}, zones: [x, y], price: 0.5, autoscale: {{min: 0, max: 6}}, {spot}}}}},
        storage: {{ssd: {{default: true, capacity: 90Gi, zones: [x, y], binding: {binding}}}}},
        teams: {{a: {{quota: {{requests.cpu: 9, requests.storage: 40Gi}}}}, b: {{quota: {{requests.cpu: 3}}}}}},
        shared_quotas: {{both: {{teams: [a, b], requests.cpu: 14}}}},
        policies: {{grow: {{elastic: {{teams: [b], ceiling: {{requests.cpu: 8}}}}}}}},
        controllers: {{api: {{demand: {{cpu: 1.5, noise: 0.5}}}}, c: {{run_time: {{exponential: 12m}}, failure_rate: 0.2}}}},
        workloads: {{
            batch: {{team: a, arrivals: {{rate: 10/h}}, pod: {{cpu: 2}}, duration: {{exponential: 20m}}, on_denied: {{retry: 5m}}, on_evicted: restart}},
            scratch: {{team: a, arrivals: {{rate: 5/h}}, pod: {{cpu: 1250m, spread: zone}}, pvc: {{storage: 10Gi}}, duration: 25m, on_evicted: restart}},
            urgent: {{team: b, arrivals: {{rate: 8/h}}, pod: {{cpu: 2500m, priority: service, anti_affinity: node}}, duration: 15m}}}},
        timeline: {{{steps}, web: {{at: 130m, scale: {{target: web, replicas: 4}}}}, db: {{at: 130m, scale: {{target: db, replicas: 2}}}}}}",
        dice.pick(&["LeastAllocated", "MostAllocated"]),
    );
    (scenario(&objects, &keys), is_rough)
}

#[derive(Debug)]
struct Pod<'a> {
    /// The last thing that happened to it.
    last: &'a Event,
    node: Option<&'a str>,
    cores: f64,
}

#[derive(Default)]
struct Books<'a> {
    now: f64,
    pods: Vec<Pod<'a>>,
    /// The nodes that are there, and whether each is cordoned or has failed.
    nodes: BTreeMap<&'a str, [bool; 2]>,
    core_hours: f64,
    node_hours: f64,
}

impl<'a> Books<'a> {
    fn cores(&self, test: impl Fn(&Pod) -> bool) -> f64 {
        self.pods.iter().filter(|pod| test(pod)).map(|pod| pod.cores).sum()
    }

    fn advance(&mut self, to: f64) {
        let hours = (to - self.now) / 3600.0;
        self.core_hours += self.cores(|_| true) * hours;
        self.node_hours += self.nodes.len() as f64 * hours;
        let is_room_kept = self.pods.iter().any(|pod| pod.last.what == "waiting" && !pod.last.node.is_empty());
        for pod in self.pods.iter().filter(|_| hours > 0.0) {
            assert!(
                pod.cores == 0.0 || pod.node.is_none_or(|node| self.nodes.contains_key(node)),
                "at {}, its node is gone: {pod:?}",
                self.now
            );
            let is_plain = ["batch", "Deployment/web", "Deployment/api", "CronJob/c"].contains(&&*pod.last.workload);
            let mut open = self.nodes.iter().filter(|(_, closed)| **closed == [false; 2]).map(|(node, _)| *node);
            let fits = |node: &str| self.cores(|other| other.node == Some(node)) + pod.cores <= NODE_CORES;
            assert!(
                pod.node.is_some() || !is_plain || is_room_kept || !open.any(fits),
                "at {}, it would fit: {pod:?}",
                self.now
            );
        }
        self.now = to;
    }

    fn see_node(&mut self, event: &'a Event) {
        match event.what {
            "added" => assert!(self.nodes.insert(&event.node, [false; 2]).is_none(), "{event:?}"),
            "removed" => assert!(self.nodes.remove(&*event.node).is_some(), "{event:?}"),
            "cordoned" | "uncordoned" => self.nodes.get_mut(&*event.node).unwrap()[0] = event.what == "cordoned",
            "failed" | "repaired" => self.nodes.get_mut(&*event.node).unwrap()[1] = event.what == "failed",
            _ => {}
        }
    }

    fn see_pod(&mut self, event: &'a Event) {
        // A replacement can have the name of a Pod that is still there.
        let find = |node| self.pods.iter().position(|pod| pod.last.name == event.name && pod.node == node);
        let (placed, unplaced) = (find(Some(&event.node)), find(None));
        match event.what {
            "admitted" => {
                let cores = CORES.iter().find(|(workload, _)| event.workload == *workload).unwrap().1;
                self.pods.push(Pod { last: event, node: None, cores });
                for (teams, most) in QUOTAS {
                    assert!(self.cores(|pod| teams.contains(&&*pod.last.team)) <= most, "{event:?}");
                }
            }
            "waiting" => self.pods[unplaced.unwrap()].last = event,
            "scheduled" => {
                let (pod, [is_cordoned, has_failed]) = (&mut self.pods[unplaced.unwrap()], self.nodes[&*event.node]);
                (pod.last, pod.node) = (event, Some(event.node.as_str()));
                assert!(!(is_cordoned || has_failed) || event.workload == "DaemonSet/agent", "{event:?}");
                assert!(self.cores(|pod| pod.node == Some(&event.node)) <= NODE_CORES, "{event:?}");
            }
            "succeeded" | "failed" | "abandoned" => {
                let is_it = |pod: &&mut Pod| pod.last.name == event.name && pod.node == Some(&event.node);
                let pod = self.pods.iter_mut().filter(is_it).find(|pod| pod.cores > 0.0).unwrap();
                (pod.last, pod.cores) = (event, 0.0);
            }
            "ended" | "deleted" => drop(self.pods.remove(placed.or(unplaced).unwrap_or_else(|| panic!("{event:?}")))),
            _ => {}
        }
    }
}

#[test]
fn no_node_or_quota_is_exceeded_the_figures_add_up_and_the_controllers_recover() {
    for_each_seed(30, &[], |seed| {
        let (text, is_rough) = case(seed);
        println!("case {seed}: {}", text.replace('\n', " "));
        let story = Story::of_seed(&text, seed);
        let nodes = ["fixed-0", "fixed-1", "fixed-2", "fixed-3"].map(|node| (node, [false; 2])).into();
        let mut books = Books { nodes, ..Books::default() };
        for event in &story.events {
            books.advance(event.time.seconds());
            match &*event.kind {
                "Node" => books.see_node(event),
                "Pod" => books.see_pod(event),
                _ => {}
            }
        }
        books.advance(HOURS * 3600.0);
        let recounts = [
            ("requested_mean", "cpu", books.core_hours / HOURS),
            ("node_hours", "", books.node_hours),
            ("pods_preempted", "", story.times("preempted").len() as f64),
        ];
        for (metric, resource, expected) in recounts {
            assert!((story.figure(metric, resource) - expected).abs() < 1e-5, "{metric} should be {expected}");
        }
        let mut rates =
            story.run.figures.iter().filter(|(key, _)| matches!(key.metric, Metric::UnservedRate | Metric::DenialRate));
        assert!(rates.all(|(_, rate)| (0.0..=1.0).contains(rate)));
        let count = |workload| books.pods.iter().filter(|pod| pod.last.workload == workload).count();
        let counts = ["Deployment/web", "StatefulSet/db", "DaemonSet/agent"].map(count);
        assert!(is_rough || counts == [4, 2, books.nodes.len()], "{counts:?} on {:?}", books.nodes);
    });
}

#[test]
fn the_results_depend_on_neither_threads_nor_shards() {
    let (text, _) = (0..).map(case).find(|&(_, is_rough)| is_rough).unwrap();
    let sandbox = Sandbox::with(&text);
    let line = "run scenario.yaml --seeds 4 --events --sweep nodes.fixed.count=3";
    for flags in ["--jobs 1 --out one", "--jobs 3 --out three", "--shard 0/2 --out s0", "--shard 1/2 --out s1"] {
        sandbox.ends(0, &format!("{line} {flags}"));
    }
    sandbox.ends(0, "merge s1 s0 --out merged");
    sandbox.assert_same_files("one", "three");
    sandbox.assert_same_files("one", "merged");
}
