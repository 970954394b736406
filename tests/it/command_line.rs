//! What holds for every command.

use std::process::Command;

use crate::support::{FIXED, Sandbox, project, workload};

#[test]
fn every_command_has_an_example_a_completion_and_a_place_in_the_docs() {
    let sandbox = Sandbox::new();
    let (help, script) = (sandbox.ends(0, "--help").stdout, sandbox.ends(0, "completions bash").stdout);
    let page = std::fs::read_to_string(project("docs/commands.md")).unwrap();
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|it| it.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"run"));
    for command in commands {
        let help = sandbox.ends(0, &format!("{command} --help")).stdout;
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("quotasim {command}")), "{command} has no example");
        assert!(
            script.contains(command) && page.contains(&format!("`quotasim {command}")),
            "{command} is not documented"
        );
    }
}

#[test]
fn quiet_prints_only_errors_and_nothing_is_coloured() {
    let sandbox = Sandbox::with(FIXED);
    let quiet = sandbox.ends(0, "run scenario.yaml --quiet");
    assert_eq!(quiet.stdout + &quiet.stderr, "");
    sandbox.refuses("run missing.yaml --quiet", "missing.yaml");
    sandbox.write("scenario.yaml", FIXED.replace("web", r#""\e[31mweb""#));
    let loud = sandbox.quotasim(&["run", "scenario.yaml"]);
    assert!((loud.stdout.clone() + &loud.stderr).contains("web") && !(loud.stdout + &loud.stderr).contains('\x1b'));
}

/// Runs each command that has something to say, as `run` has it.
fn for_each_command(run: impl Fn(&Sandbox, &mut Command)) {
    let sandbox = Sandbox::with(&format!("{FIXED}expect: [{{metric: wait_p95, max: 1h}}]"));
    let quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: idle}, spec: {hard: {pods: 3}}}";
    sandbox.write("quota.yaml", quota);
    sandbox.write("web.yaml", workload("Deployment", "replicas: 2"));
    sandbox.write("trace.csv", "time,namespace,cpu,duration\n0,a,1,1\n");
    for line in [
        "init --out new.yaml",
        "validate scenario.yaml",
        "run scenario.yaml --shard 0/1 --out shard",
        "merge shard --out merged",
        "check scenario.yaml",
        "size scenario.yaml --vary nodes.general.count=1..2",
        "apply -f quota.yaml web.yaml",
        "capacity -f quota.yaml --pod web.yaml",
        "import trace.csv --out plain.csv",
    ] {
        run(&sandbox, Command::new(env!("CARGO_BIN_EXE_quotasim")).args(line.split(' ')));
    }
}

#[test]
fn every_command_can_be_quiet() {
    for_each_command(|sandbox, command| {
        let outcome = sandbox.outcome_of(command.arg("--quiet"));
        assert_eq!((outcome.status, outcome.stdout + &outcome.stderr), (0, String::new()), "{command:?}");
    });
}

#[test]
fn no_command_minds_a_closed_pipe() {
    let run = |sandbox: &Sandbox, command: &mut Command| {
        let closed = std::io::pipe().unwrap().1;
        let outcome = sandbox.outcome_of(command.stdout(closed.try_clone().unwrap()).stderr(closed));
        assert_eq!(outcome.status, 0, "{command:?}");
    };
    for_each_command(run);
    for arguments in [["completions", "bash"], ["run", "--help"]] {
        run(&Sandbox::new(), Command::new(env!("CARGO_BIN_EXE_quotasim")).args(arguments));
    }
}

#[test]
fn bad_flags_are_refused_and_leave_earlier_results_whole() {
    let sandbox = Sandbox::with(FIXED);
    sandbox.ends(0, "run scenario.yaml");
    let earlier = sandbox.files("results");
    let many = (1..=60).map(|count| count.to_string()).collect::<Vec<_>>().join(",");
    let grid = format!("--sweep nodes.general.count={many} --sweep nodes.general.cpu={many}");
    for (flags, cause) in [
        ("--seeds 0", "0 seeds cannot be run"),
        ("--seeds 1000001", "give 1 to 1000000"),
        ("--seeds 1000000 --sweep nodes.general.count=1,2,3", "variants × teams × seeds"),
        ("--seed 18446744073709551615", "too large"),
        ("--jobs 0", "--jobs"),
        ("--jobs 100000", "smaller --jobs"),
        ("--shard 2/2", "not a shard"),
        ("--out scenario.yaml", "not a folder"),
        ("--sweep nodes.general.count", "a value is missing"),
        ("--sweep nodes.generl.count=1,2", "did you mean `general`"),
        ("--sweep nodes.general.count=2,2", "two variants are named"),
        ("--sweep nodes.general.count=1 --sweep nodes.general.count=2", "swept twice"),
        (&grid, "more than 2500 variants"),
    ] {
        sandbox.refuses(&format!("run scenario.yaml {flags}"), cause);
    }
    assert_eq!(sandbox.files("results"), earlier);
}
