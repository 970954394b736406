//! Quotas that move, and quotas that are shared.

use quotasim::metrics::Gauge;

use crate::objects::Story;

/// A team's cpu quota at the end of each interval.
fn cpu_quota(story: &Story, team: &str) -> Vec<f64> {
    let series = story.run.series.iter().find(|series| series.team.as_deref() == Some(team)).unwrap();
    series
        .columns
        .iter()
        .find(|(column, _)| column.resource == "cpu" && column.gauge == Gauge::Limit)
        .unwrap()
        .1
        .clone()
}

const NODES: &str = "nodes: {p: {count: 3, cpu: 12, memory: 48Gi}}";

fn demand(team: &str, pods: u32, duration: &str) -> String {
    format!(
        "{team}: {{team: {team}, arrivals: {{at: 0, batch: {pods}}}, pod: {{cpu: 1}}, duration: {duration}, on_denied: {{retry: {{delay: 1m, factor: 1}}}}}}"
    )
}

#[test]
fn weights_of_two_to_one_hold_before_and_after_a_node_is_lost() {
    let run = |more| {
        Story::of(&format!(
            "{{duration: 2h, resolution: 1h, {NODES}, teams: {{a: {{}}, b: {{}}}}, timeline: [{{at: 90m, fail: {{node: p-0}}}}],
              policies: {{p: {{proportional: {{weights: {{a: 2, b: 1}}, {more}}}}}}}}}"
        ))
    };
    let (plain, scaled) = (run(""), run("reserve: 25%, oversubscription: 2"));
    assert_eq!((cpu_quota(&plain, "a"), cpu_quota(&plain, "b")), (vec![24.0, 16.0], vec![12.0, 8.0]));
    assert_eq!(cpu_quota(&scaled, "a"), [36.0, 24.0]);
}

#[test]
fn an_elastic_quota_grows_to_its_ceiling_and_no_further_and_shrinks_when_idle() {
    let story = Story::of(&format!(
        "{{duration: 12h, resolution: 1m, {NODES}, teams: {{a: {{quota: {{cpu: 4}}}}}}, workloads: {{{}}},
          policies: {{p: {{elastic: {{floor: {{requests.cpu: 2}}, ceiling: {{requests.cpu: 20}}}}}}}}}}",
        demand("a", 30, "3h")
    ));
    let quota = cpu_quota(&story, "a");
    // At 5 min it lacked one core: (4 + 1) x 1.25, a minute later.
    assert_eq!((quota[5], quota[6]), (4.0, 6.25));
    assert_eq!((quota.iter().copied().fold(0.0, f64::max), quota[719]), (20.0, 2.0));
    assert_eq!((story.figure("requested_peak", "cpu"), story.figure("pods_scheduled", "")), (20.0, 30.0));
}

#[test]
fn provisioning_adds_nodes_before_it_raises_a_quota() {
    let run = |max_nodes| {
        Story::of(&format!(
            "{{duration: 2h, {NODES}, teams: {{a: {{quota: {{cpu: 36}}}}}}, workloads: {{{}}},
              policies: {{p: {{provisioning: {{pool: p, max_nodes: {max_nodes}, ceiling: {{cpu: 60}}}}}}}}}}",
            demand("a", 70, "1d")
        ))
    };
    let (free, capped) = (run(99), run(4));
    assert_eq!(
        [free.figure("requested_peak", "cpu"), free.figure("nodes_peak", "p"), free.figure("pending_peak", "")],
        [60.0, 5.0, 0.0]
    );
    assert_eq!([capped.figure("requested_peak", "cpu"), capped.figure("pending_peak", "")], [48.0, 0.0]);
}

#[test]
fn a_shared_quota_holds_its_teams_together_and_each_keeps_its_own() {
    let story = Story::of(&format!(
        "{{duration: 1h, {NODES}, teams: {{a: {{quota: {{cpu: 6}}}}, b: {{}}, c: {{}}}}, workloads: {{{}, {}, {}}},
          shared_quotas: {{department: {{teams: [a, b], requests.cpu: 10}}}}}}",
        demand("a", 8, "1d"),
        demand("b", 8, "1d"),
        demand("c", 8, "1d")
    ));
    let admitted = |team| story.all("admitted", "Pod").filter(|event| event.team == team).count();
    assert_eq!(["a", "b", "c"].map(admitted), [6, 4, 8]);
    assert!(story.run.denials.iter().any(|(key, _)| key.team == "b" && key.quota == "department"));
    // The shares are 3/4, 1/2 and 1.
    assert_eq!((story.figure("served_share", ""), story.figure("fairness", "")), (0.75, 0.931034));
}

#[test]
fn with_no_floor_an_idle_team_keeps_what_it_began_with_and_a_second_policy_hides_no_refusal() {
    let story = Story::of(&format!(
        "{{duration: 6h, resolution: 1h, {NODES}, teams: {{a: {{quota: {{cpu: 500m, memory: 1Ti}}}}}},
          workloads: {{a: {{team: a, arrivals: {{at: 0}}, pod: {{cpu: 1, memory: 1Gi}}, duration: 2h, on_denied: retry}}}},
          policies: {{m: {{elastic: {{ceiling: {{memory: 1Ti}}}}}}, p: {{elastic: {{ceiling: {{cpu: 20}}}}}}}}}}"
    ));
    let quota = cpu_quota(&story, "a");
    assert_eq!((quota[0], quota[5]), (1.25, 0.5));
}

#[test]
fn a_manifest_undoes_a_raise_each_time_that_it_is_applied() {
    let low = crate::objects::quota("cpu: 2");
    let story = Story::of(&format!(
        "{{duration: 4h, resolution: 1h, manifests: [{low}], timeline:
          [{{at: 30m, every: 2h, quota: {{team: default, cpu: 9}}}}, {{at: 90m, every: 2h, apply: [{low}]}}]}}"
    ));
    assert_eq!(cpu_quota(&story, "default"), [9.0, 2.0, 9.0, 2.0]);
}
