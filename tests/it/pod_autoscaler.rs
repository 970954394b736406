//! HorizontalPodAutoscalers over time. Each answer follows from the algorithm in Kubernetes' documentation.

use quotasim::engine::Simulation;

use crate::objects::{Story, object, replicated, requesting, scenario};
use crate::support::Sandbox;

/// A Deployment of two Pods of one core, held at 50%, under a demand in cores that is given as rows of a table.
fn story(spec: &str, demand: &str) -> Story {
    let target = "scaleTargetRef: {kind: Deployment, name: s}, metrics: [{resource: {name: cpu, target: {averageUtilization: 50}}}]";
    let objects = [
        object("HorizontalPodAutoscaler", "s", &format!("spec: {{{target}, {spec}}}")),
        replicated("Deployment", "s", "replicas: 2", &requesting("cpu: 1")),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("demand.csv", format!("time,cpu\n{}\n", demand.replace(' ', "\n")));
    let scenario =
        sandbox.load(&scenario(&objects, "duration: 2h, controllers: {s: {demand: {file: demand.csv}}}")).unwrap();
    let mut events = Vec::new();
    let run = Simulation::new(scenario.plan(&[]).unwrap())
        .unwrap()
        .run_with_events(1, &mut |event| events.push(event))
        .unwrap();
    Story { events, run }
}

#[test]
fn it_ignores_a_change_within_its_tolerance() {
    assert_eq!(story("maxReplicas: 9", "0,1 600,1.09 1200,1.2").times("admitted"), [0.0, 0.0, 1200.0]);
}

#[test]
fn it_at_most_doubles_every_fifteen_seconds_and_stops_at_its_maximum() {
    let admitted = story("maxReplicas: 10", "0,1 600,50").times("admitted");
    assert_eq!(admitted[2..], [600.0, 600.0, 615.0, 615.0, 615.0, 615.0, 630.0, 630.0]);
}

#[test]
fn it_scales_down_only_after_five_minutes_of_lower_demand_and_not_below_its_minimum() {
    let story = story("minReplicas: 2, maxReplicas: 9", "0,2 600,0.1 800,2 1000,1.5 2000,0");
    assert_eq!(story.times("terminating"), [1300.0, 2300.0]);
}

#[test]
fn its_behavior_sets_the_window_and_the_pace() {
    let behavior = "behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 120}]}}";
    assert_eq!(story(&format!("maxReplicas: 9, {behavior}"), "0,2 600,0").times("terminating"), [660.0, 780.0, 900.0]);
}
