//! One line as a quantity, a duration, a rate, a moment, a cron schedule and an override.

#![no_main]

use std::sync::LazyLock;

use quotasim::input::{Moment, Node};
use quotasim::scenario::{Override, Scenario};
use quotasim::study::{Axis, Part};
use quotasim::time::Rate;
use quotasim::{Place, Quantity, Result, Time};
use quotasim_fuzz::{accept, simulate, stays_inside, write};
use serde_json::json;

static BASE: LazyLock<Scenario> =
    LazyLock::new(|| Scenario::load(&write("base.yaml", include_str!("../../base.yaml")), &[]).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(quantity) = text.parse::<Quantity>() {
        assert_eq!(quantity.to_string().parse::<Quantity>().unwrap().milli(), quantity.milli());
    }
    if let Ok(time) = text.parse::<Time>() {
        assert_eq!(time.to_string().parse::<Time>().unwrap(), time);
    }
    if let Ok(rate) = text.parse::<Rate>() {
        assert!(rate.per_second.is_finite() && rate.per_second >= 0.0);
    }
    _ = (text.parse::<Moment>(), text.parse::<Part>(), Axis::parse(text));
    accept(text.strip_prefix("cron ").map_or_else(|| set(text), follow));
});

/// Each line is an override of `base.yaml`.
fn set(text: &str) -> Result<()> {
    let place = Place::file(&BASE.inputs()[0]);
    let changes = text.lines().map(|line| Override::parse(line, place.clone())).collect::<Result<Vec<_>>>()?;
    for (path, value) in text.lines().filter_map(|line| line.split_once('=')) {
        if !stays_inside(&Node::parse(value, place.clone())?) {
            return Ok(());
        }
        _ = BASE.expand(path);
    }
    if changes.is_empty() { Ok(()) } else { simulate(BASE.plan(&changes)?) }
}

/// A CronJob on this schedule, over a change to summer time.
fn follow(schedule: &str) -> Result<()> {
    let pod = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "c"}]}});
    let spec = json!({"schedule": schedule, "timeZone": "Europe/Berlin", "jobTemplate": {"spec": {"template": pod}}});
    let scenario = json!({
        "start": "2027-03-27T23:00:00Z",
        "duration": "4h",
        "manifests": {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "c"}, "spec": spec},
        "controllers": {"c": {"run_time": "1s"}},
    });
    simulate(Scenario::load(&write("cron.yaml", scenario.to_string()), &[])?.plan(&[])?)
}
