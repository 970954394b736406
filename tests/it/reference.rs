//! The shipped scenarios meet their expectations, and `results/reference/` holds what they give.

use std::collections::BTreeSet;
use std::{fs, thread};

use crate::support::{Sandbox, project};

const REFRESH: &str = "UPDATE_REFERENCE=1 cargo test --test it reference";

fn names(pattern: &str) -> BTreeSet<String> {
    let paths = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(env!("CARGO_MANIFEST_DIR")))).unwrap();
    paths.map(|path| path.unwrap().file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

fn check(name: &str) {
    let sandbox = Sandbox::new();
    let [scenario, reference] = [format!("scenarios/{name}.yaml"), format!("results/reference/{name}/summary.csv")]
        .map(|path| project(&path).display().to_string());
    let mut arguments = vec!["check", &scenario, "--out", "out", "--tolerance", "0", "--baseline", &reference];
    arguments.extend(std::env::var_os("UPDATE_REFERENCE").map(|_| "--update-baseline"));
    let outcome = sandbox.quotasim(&arguments);
    assert_eq!(outcome.status, 0, "{}{}If the change is meant: {REFRESH}", outcome.stdout, outcome.stderr);
    assert!(sandbox.read("out/summary.csv") == fs::read_to_string(&reference).unwrap(), "{name} differs: {REFRESH}");
}

#[test]
fn the_reference_results_are_current() {
    let shipped = names("scenarios/*.yaml");
    thread::scope(|scope| shipped.iter().for_each(|name| drop(scope.spawn(|| check(name)))));
    assert!(shipped.contains("new-team"));
    assert_eq!(names("results/reference/*"), shipped);
}
