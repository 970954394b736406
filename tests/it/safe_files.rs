//! A folder holds the earlier results or the new ones, and what is not ours is left alone.

use std::process::{Command, Stdio};
use std::{fs, io, thread};

use quotasim::report::Folder;

use crate::support::{BUSY, FIXED, Sandbox};

#[test]
fn a_rerun_drops_its_stale_files_and_keeps_everyone_elses() {
    for foreign in [None, Some("notes.txt"), Some("charts/mine.svg")] {
        let sandbox = Sandbox::with(FIXED);
        sandbox.write("busy.yaml", BUSY);
        sandbox.ends(0, "run busy.yaml --events --out out");
        sandbox.ends(0, "run scenario.yaml --out clean");
        for folder in ["out", "clean"] {
            foreign.map(|name| sandbox.write(&format!("{folder}/{name}"), "mine"));
        }
        sandbox.ends(0, "run scenario.yaml --out out");
        sandbox.assert_same_files("out", "clean");
        assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 4, "something was left beside the folder");
    }
}

#[test]
fn a_file_of_someone_elses_or_an_input_is_never_replaced() {
    let sandbox = Sandbox::with(FIXED);
    sandbox.write("out/teams.csv", "mine");
    sandbox.refuses("run scenario.yaml --out out", "`teams.csv` that quotasim did not write");
    assert_eq!(sandbox.read("out/teams.csv"), "mine");
    assert!(!sandbox.path("out/summary.csv").exists());

    sandbox.ends(0, "run scenario.yaml --out .");
    sandbox.write("teams.csv", "namespace,pods\nother,1\n");
    sandbox.refuses("run scenario.yaml --out . --set quotas.file=teams.csv", "is an input of this run");
    assert_eq!(sandbox.read("teams.csv"), "namespace,pods\nother,1\n");
}

#[test]
fn a_failure_or_a_kill_while_writing_leaves_the_earlier_results() {
    let sandbox = Sandbox::with(FIXED);
    sandbox.ends(0, "run scenario.yaml --out out");
    sandbox.ends(0, "run scenario.yaml --out earlier");

    let mut folder = Folder::open(&sandbox.path("out")).unwrap();
    folder.write("summary.csv", |file| file.write_all(b"new")).unwrap();
    let full = folder.write("seeds.csv", |_| Err(io::ErrorKind::StorageFull.into())).unwrap_err();
    assert!(full.to_string().contains("seeds.csv: cannot be written"));
    drop(folder);
    sandbox.assert_same_files("out", "earlier");

    // A limit on the size of files kills the process in the middle of a write.
    if cfg!(unix) {
        let script = r#"ulimit -c 0; ulimit -f 8; exec "$0" run scenario.yaml --set nodes.general.count=2 --out out"#;
        let mut limited = Command::new("sh");
        limited.args(["-c", script, env!("CARGO_BIN_EXE_quotasim")]).current_dir(sandbox.path(""));
        assert!(!limited.output().unwrap().status.success());
        let (now, earlier) = (sandbox.files("out"), sandbox.files("earlier"));
        assert!(earlier.iter().all(|(name, bytes)| now[name] == *bytes));
        sandbox.ends(0, "run scenario.yaml --out out");
        sandbox.assert_same_files("out", "earlier");
    }
}

#[test]
fn writers_at_once_leave_the_whole_set_of_one() {
    let sandbox = Sandbox::new();
    let write = |writer: usize| {
        let mut folder = Folder::open(&sandbox.path("out")).unwrap();
        for name in ["summary.csv", "charts/a.svg", &format!("only-{writer}")] {
            folder.write(name, |file| write!(file, "{writer}")).unwrap();
        }
        folder.commit().unwrap();
    };
    thread::scope(|scope| (0..4).for_each(|writer| drop(scope.spawn(move || (0..10).for_each(|_| write(writer))))));
    let last = sandbox.read("out/summary.csv");
    let names: Vec<_> = sandbox.files("out").into_keys().collect();
    assert_eq!(names, [".quotasim", "charts/a.svg", &format!("only-{last}"), "summary.csv"]);
    assert_eq!(sandbox.read("out/charts/a.svg"), last);
}

#[test]
fn a_scenarios_name_stays_inside_results() {
    for (name, folder) in [("../../up", "up"), ("/tmp/a b", "tmp-a b"), ("..", "scenario")] {
        let sandbox = Sandbox::with(&FIXED.replace("fixed", name));
        sandbox.ends(0, "run scenario.yaml");
        assert!(sandbox.path(&format!("results/{folder}/summary.csv")).exists(), "{name}");
    }
}

#[test]
fn a_closed_pipe_costs_neither_the_results_nor_the_status() {
    let sandbox = Sandbox::with(FIXED);
    let closed = io::pipe().unwrap().1;
    let mut command = Command::new(env!("CARGO_BIN_EXE_quotasim"));
    command.args(["run", "scenario.yaml"]).current_dir(sandbox.path("")).stdout(closed).stderr(Stdio::piped());
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    assert!(sandbox.path("results/fixed/summary.csv").exists());
}
