//! What holds for every command.

use crate::support::{FIXED, Sandbox, project};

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
