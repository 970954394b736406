//! The targets that compare one run with another.

use std::io::Result;

use serde_json::{Value, json};

use crate::fleet::Fleet;
use crate::measure::{Bench, at_least, at_most, heading};
use crate::{objects, replays};

/// What is measured, and a function that gives it beside its target.
type Target = (&'static str, fn(&Bench) -> Result<String>);

const TARGETS: &[Target] = &[
    ("Time of a tiny run with all its outputs, over the floor's on `small`", |bench| {
        replays::write_small(bench)?;
        tiny().write(bench, "tiny.json")?;
        let [tiny, floor] = bench.medians([&|| bench.run("tiny.json"), &|| bench.floor()])?;
        Ok(at_most(tiny.cpu / floor.cpu, 0.5))
    }),
    ("Time of `small` through the library, over the command's", |bench| {
        replays::write_small(bench)?;
        library_over_command(bench, "replay.yaml")
    }),
    ("Time of a synthetic run on 5,000 nodes through the library, over the command's", |bench| {
        Fleet::new(5000).write(bench, "fleet.json")?;
        library_over_command(bench, "fleet.json")
    }),
    ("Memory for ten times the duration", |bench| {
        Fleet::new(50).write(bench, "fleet.json")?;
        let run = |hours| bench.run(&format!("fleet.json --set duration={hours}h"));
        let [short, long] = bench.medians([&|| run(20), &|| run(200)])?;
        Ok(at_most(long.mebibytes / short.mebibytes, 1.1))
    }),
    ("Bytes that a further seed holds, for each row of its summary", |bench| {
        tiny().write(bench, "tiny.json")?;
        let run = |seeds| bench.run(&format!("tiny.json --seeds {seeds}"));
        let [few, many] = bench.medians([&|| run(1000), &|| run(10_000)])?;
        Ok(at_most((many.mebibytes - few.mebibytes) * f64::from(1 << 20) / 9000.0 / bench.summary_rows()?, 24.0))
    }),
    ("Speed of 10,000 seeds on two threads, over one", |bench| {
        Fleet::new(10).write(bench, "fleet.json")?;
        let run = |jobs| bench.product(&format!("run fleet.json --seeds 10000 --jobs {jobs} --out out"), 0);
        let [one, two] = bench.medians([&|| run(1), &|| run(2)])?;
        Ok(at_least(one.wall / two.wall, 1.9))
    }),
    ("Time of `apply` on 10,000 objects, over parsing them: YAML", |bench| apply_over_parse(bench, objects::yaml)),
    ("Time of `apply` on 10,000 objects, over parsing them: JSON", |bench| {
        apply_over_parse(bench, |it| it.to_string())
    }),
    ("Rate with constraints and preemption on 5,000 nodes, over that without", |bench| {
        Ok(at_least(rate_over(bench, &Fleet::new(5000).constrained(), &Fleet::new(5000))?, 0.1))
    }),
    ("Rate with 2,000 Deployments and 500 CronJobs, over that of bare Pods", |bench| {
        Ok(at_least(
            rate_over(bench, &Fleet::of_controllers(bench, 2000)?, &Fleet::new(500).with(json!({"duration": "20h"})))?,
            0.2,
        ))
    }),
    ("Rate with autoscaling and failures on 5,000 nodes, over that without", |bench| {
        Ok(at_least(rate_over(bench, &Fleet::new(5000).daily().elastic(), &Fleet::new(5000).daily())?, 0.5))
    }),
];

pub fn table(bench: &Bench) -> Result<()> {
    heading(&["Figure", "Measured", "Target"]);
    for (name, measure) in TARGETS.iter().filter(|target| bench.wants("targets", target.0)) {
        println!("| {name} | {} |", measure(bench)?);
    }
    Ok(())
}

fn tiny() -> Fleet {
    Fleet::new(20).workloads(|_| json!({"arrivals": {"rate": "30/h"}}))
}

fn library_over_command(bench: &Bench, scenario: &str) -> Result<String> {
    let [library, command] = bench.medians([&|| bench.library(&format!("run {scenario}")), &|| bench.run(scenario)])?;
    Ok(at_most(library.cpu / command.cpu, 1.1))
}

fn apply_over_parse(bench: &Bench, text: fn(Value) -> String) -> Result<String> {
    bench.write("cluster", objects::cluster(10_000).map(text))?;
    // Every file is parsed before any object is applied, so a missing last one stops the command just there.
    let apply = |more, status| bench.product(&format!("apply -f cluster{more}"), status);
    let [whole, parse] = bench.medians([&|| apply("", 0), &|| apply(" -f missing", 2)])?;
    Ok(at_most(whole.cpu / parse.cpu, 2.0))
}

/// The Pods that one scenario simulates in a second, over those of another.
fn rate_over(bench: &Bench, one: &Fleet, other: &Fleet) -> Result<f64> {
    let files = [(one, "one.json"), (other, "other.json")];
    let [one, other] = files.map(|(fleet, file)| -> Result<f64> {
        fleet.write(bench, file)?;
        bench.run(file)?;
        bench.total("pods_submitted")
    });
    let [slow, quick] = bench.medians([&|| bench.run("one.json"), &|| bench.run("other.json")])?;
    Ok((one? / slow.cpu) / (other? / quick.cpu))
}
