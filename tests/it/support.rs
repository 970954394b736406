//! What the tests share: a scratch folder in which to write files, load scenarios and run the binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use quotasim::Place;
use quotasim::plan::Plan;
use quotasim::scenario::{Override, Scenario};
use tempfile::TempDir;

/// A file of the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A folder that goes when the test ends.
pub struct Sandbox(TempDir);

/// How the binary ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Writes `scenario.yaml` and loads it.
    pub fn load(&self, scenario: &str) -> quotasim::Result<Scenario> {
        Scenario::load(&self.write("scenario.yaml", scenario), &[])
    }

    /// Runs the binary in this folder.
    pub fn quotasim(&self, arguments: &[&str]) -> Outcome {
        let output =
            Command::new(env!("CARGO_BIN_EXE_quotasim")).args(arguments).current_dir(&self.0).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap_or_else(|| panic!("killed: {stderr}")), stdout, stderr }
    }
}

/// Overrides, each written as `PATH=VALUE`.
pub fn overrides(settings: &[&str]) -> Vec<Override> {
    settings.iter().map(|text| Override::parse(text, Place::named("--set")).unwrap()).collect()
}

/// The plan of a scenario that names no files.
pub fn plan(scenario: &str) -> Plan {
    Sandbox::new().load(scenario).and_then(|scenario| scenario.plan(&[])).unwrap_or_else(|error| panic!("{error}"))
}
