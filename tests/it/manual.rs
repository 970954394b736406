//! The commands and examples in the README and the docs work, and print what the pages say.

#![cfg(target_os = "linux")]

use std::fs;

use crate::support::{Sandbox, number, project, workload};

/// The language and the text of each fenced block of a page.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(project(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(language, text)| (language.to_owned(), text.to_owned())).collect()
}

fn pages() -> impl Iterator<Item = String> {
    let names = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".md")).map(|name| format!("docs/{name}")).chain(["README.md".into()])
}

/// A folder with the shipped scenarios, and the files that the pages leave to their reader.
fn checkout() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(project("scenarios"), sandbox.path("scenarios")).unwrap();
    fs::copy(project("tests/data/exports/snapshot.json.gz"), sandbox.path("snapshot.json.gz")).unwrap();
    sandbox.write("deployment.yaml", workload("Deployment", "replicas: 1").replace(", namespace: idle", ""));
    sandbox
}

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Runs a page's `quotasim` commands in order. A block of text right after one holds lines that it prints.
fn follow(page: &str) -> (Sandbox, usize) {
    let (sandbox, mut printed, mut commands) = (checkout(), None, 0);
    for (language, text) in blocks(page) {
        let earlier: Option<String> = printed.take();
        match (language.as_str(), earlier) {
            ("sh", _) => {
                let text = text.replace("cargo run --release --", "quotasim");
                let text = text.replace("helm template shop ./chart |", "<deployment.yaml");
                let is_ours = |line: &&str| line.trim_start_matches("<deployment.yaml ").starts_with("quotasim ");
                // The import from Prometheus needs a server, and has a test of its own.
                for line in text.lines().filter(is_ours).filter(|line| !line.contains("--url")) {
                    let outcome = sandbox.in_shell(&line.replacen("quotasim ", "\"$0\" ", 1));
                    assert_eq!(outcome.status, 0, "{page}: {line}\n{}{}", outcome.stdout, outcome.stderr);
                    (printed, commands) = (line.contains("scenarios/").then_some(outcome.stdout), commands + 1);
                }
            }
            ("text", Some(shown)) => {
                let lines: Vec<_> = shown.lines().map(squeezed).collect();
                for line in text.lines() {
                    assert!(lines.contains(&squeezed(line)), "{page} has\n{line}\nbut the command prints\n{shown}");
                }
            }
            _ => {}
        }
    }
    (sandbox, commands)
}

const HOW_TO: &str = "docs/how-to.md";

#[test]
fn the_how_to_page_shows_what_its_commands_give() {
    let (sandbox, commands) = follow(HOW_TO);
    assert!(commands >= 5);
    let page = fs::read_to_string(project(HOW_TO)).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Each quota")).skip(2);
    let rows: Vec<Vec<_>> = table.map_while(|row| Some(row.strip_prefix("| ")?.split(" | ").collect())).collect();
    assert!(rows.len() >= 4);
    for row in rows {
        let summary = sandbox.rows("results/how-far-to-oversubscribe/summary.csv");
        let swept = summary.iter().map(|it| &*it["variant"]).find(|name| name.ends_with(&format!("={}", row[0])));
        let cells = format!("variant={} team=(all) metric=denial_rate", swept.unwrap_or("baseline"));
        let rate = number(&sandbox.row("results/how-far-to-oversubscribe/summary.csv", &cells), "mean");
        assert_eq!(format!("{:.2}%", rate * 100.0), row[2]);
    }
}

#[test]
fn the_commands_of_the_other_pages_run() {
    assert!(pages().filter(|page| page != HOW_TO).map(|page| follow(&page).1).sum::<usize>() >= 15);
}

/// What the pages' parts of scenarios refer to.
const SURROUNDINGS: &str = "
duration: 100d
nodes: {general: {count: 2, cpu: 8, memory: 32Gi}}
teams: {web: {}, batch: {}}
manifests: [scenarios/manifests/shop.yaml, scenarios/manifests/export-job.yaml]
controllers: {backfill: {run_time: 1m}, export: {run_time: 1m}}
timeline: {backfill: {rate: 1/w, apply: backfill-job.yaml}}
variants: {six-nodes: {nodes.general.count: 6}}
";

#[test]
fn every_scenario_and_part_of_one_is_valid() {
    let sandbox = checkout();
    sandbox.write("surroundings.yaml", SURROUNDINGS);
    sandbox.write("backfill-job.yaml", workload("Job", "completions: 1").replace("name: w", "name: backfill"));
    sandbox.write("history/nodes.csv", "name,cpu,memory\nn,4,8Gi\n");
    sandbox.write("history/quotas.csv", "namespace,pods\nweb,5\n");
    sandbox.write("mapped.csv", "created,app_name,memory_request,kind\n04/01/27 09:00,web,2,other\n");
    let recordings = blocks("docs/recordings.md");
    let example = |wanted| &recordings.iter().find(|(language, _)| language == wanted).unwrap().1;
    sandbox.write("history/trace.csv", example("csv"));
    sandbox.write("audit.log", example("json"));

    let examples = pages().flat_map(|page| blocks(&page)).filter(|(language, _)| language == "yaml");
    // The jobs of CI systems are YAML too.
    let scenarios: Vec<_> = examples.map(|(_, text)| text).filter(|text| !text.contains("cargo install")).collect();
    assert!(scenarios.len() >= 15);
    for text in scenarios {
        let whole = match text.strip_prefix("columns:") {
            Some(_) => format!("workloads:\n w:\n  trace: mapped.csv\n  {}", text.replace('\n', "\n  ")),
            None if text.lines().any(|line| line.starts_with("duration:")) => text.clone(),
            None => format!("extends: surroundings.yaml\n{text}"),
        };
        sandbox.write("example.yaml", whole);
        let outcome = sandbox.quotasim(&["validate", "example.yaml"]);
        assert_eq!(outcome.status, 0, "{text}\n{}", outcome.stderr);
    }
}
