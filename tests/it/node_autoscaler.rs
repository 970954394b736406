//! The node autoscaler, against the rules in Cluster Autoscaler's FAQ.

use crate::objects::{Story, replicated, requesting, scenario};

const POOL: &str = "p: {cpu: 4, memory: 16Gi, price: 1, autoscale: {max: 10, delay: 100}}";

fn batch(pods: u32, pod: &str, more: &str) -> String {
    format!(
        "teams: {{t: {{{more}}}}}, workloads: {{w: {{team: t, arrivals: {{at: 5, batch: {pods}}}, pod: {{{pod}}}, duration: 1000}}}}"
    )
}

fn nodes(story: &Story, what: &str) -> String {
    story
        .all(what, "Node")
        .map(|event| format!("{}@{}", event.name, event.time.seconds()))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn it_scales_from_zero_by_what_the_waiting_pods_need_and_back_when_idle() {
    let story = Story::of(&format!("{{duration: 1h, nodes: {{{POOL}}}, {}}}", batch(5, "cpu: 2", "")));
    assert_eq!(nodes(&story, "added"), "p-0@110 p-1@110 p-2@110");
    // The Pods end at 1,110 s. The next look is at 1,140 s, and ten minutes follow.
    assert_eq!(nodes(&story, "removed"), "p-0@1740 p-1@1740 p-2@1740");
    assert!((story.figure("cost", "") - 3.0 * 1630.0 / 3600.0).abs() < 1e-6);
}

#[test]
fn it_never_reacts_to_a_quota_denial() {
    let story = Story::of(&format!("{{duration: 1h, nodes: {{{POOL}}}, {}}}", batch(9, "cpu: 2", "quota: {cpu: 4}")));
    assert_eq!((story.figure("pods_denied", ""), story.figure("nodes_peak", "p")), (7.0, 1.0));
}

#[test]
fn it_keeps_to_its_maximum_and_adds_no_node_that_would_not_take_the_pod() {
    let peak = |pods, pod| {
        Story::of(&format!("{{duration: 10m, nodes: {{{POOL}}}, {}}}", batch(pods, pod, "")))
            .all("added", "Node")
            .count()
    };
    assert_eq!([peak(99, "cpu: 2"), peak(1, "cpu: 5"), peak(1, "cpu: 1, selector: {disk: fast}")], [10, 0, 0]);
}

#[test]
fn daemon_sets_take_their_part_of_each_new_node() {
    let agent = replicated("DaemonSet", "agent", "", &requesting("cpu: 1"));
    let added = |pods, pod| {
        let keys = format!("duration: 10m, nodes: {{{POOL}}}, {}", batch(pods, pod, ""));
        Story::of(&scenario(std::slice::from_ref(&agent), &keys)).all("added", "Node").count()
    };
    assert_eq!([added(4, "cpu: 2"), added(1, "cpu: 4")], [4, 0]);
}

#[test]
fn pods_that_repel_each_other_get_a_node_each() {
    let story =
        Story::of(&format!("{{duration: 10m, nodes: {{{POOL}}}, {}}}", batch(3, "cpu: 100m, anti_affinity: node", "")));
    assert_eq!(story.times("scheduled"), [110.0; 3]);
}

#[test]
fn it_chooses_the_pool_by_least_waste_or_by_price() {
    let pools = format!("{POOL}, big: {{cpu: 16, memory: 64Gi, price: 0.5, autoscale: {{max: 10, delay: 100}}}}");
    let added = |expander| {
        let story = Story::of(&format!(
            "{{duration: 10m, expander: {expander}, nodes: {{{pools}}}, {}}}",
            batch(1, "cpu: 3", "")
        ));
        nodes(&story, "added")
    };
    assert_eq!([added("least-waste"), added("price")], ["p-0@110", "big-0@110"]);
}

#[test]
fn it_gathers_pods_that_can_move_and_leaves_those_that_nothing_would_replace() {
    let pool = "nodes: {p: {count: 4, cpu: 4, memory: 16Gi, autoscale: {min: 1, max: 4}}}, duration: 2h";
    let service = Story::of(&scenario(&[replicated("Deployment", "s", "replicas: 4", &requesting("cpu: 1"))], pool));
    assert_eq!(service.all("removed", "Node").count(), 2);
    assert_eq!(service.figure("pending_peak", ""), 0.0);

    let bare = "workloads: {w: {team: t, arrivals: {at: 0, batch: 4}, pod: {cpu: 1}, duration: 1d}}, teams: {t: {}}";
    let story = Story::of(&format!("{{{pool}, {bare}}}"));
    assert_eq!(story.all("removed", "Node").count(), 0);
    assert!(story.run.notes.iter().any(|note| note.contains("on_evicted: restart")));
}
