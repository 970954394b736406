//! What the tests share: a scratch folder in which to write files, load scenarios and run the binary.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use quotasim::plan::Plan;
use quotasim::scenario::{Override, Scenario};
use quotasim::workload::{Arrival, Blueprint, Life, Workload};
use quotasim::{Place, Time};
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
        self.outcome_of(Command::new(env!("CARGO_BIN_EXE_quotasim")).args(arguments))
    }

    /// Runs a shell script in this folder, in which `$0` is the binary.
    #[cfg(target_os = "linux")]
    pub fn in_shell(&self, script: &str) -> Outcome {
        self.outcome_of(Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_quotasim")]))
    }

    pub fn outcome_of(&self, command: &mut Command) -> Outcome {
        let output = command.current_dir(&self.0).output().unwrap();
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

/// A row of a CSV file, by header.
pub type Row = BTreeMap<String, String>;

impl Sandbox {
    /// A folder that holds `scenario.yaml`.
    pub fn with(scenario: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("scenario.yaml", scenario);
        sandbox
    }

    /// Runs a command line, split at spaces, that must end with `status`.
    #[track_caller]
    pub fn ends(&self, status: i32, line: &str) -> Outcome {
        let outcome = self.quotasim(&line.split_whitespace().collect::<Vec<_>>());
        assert_eq!(outcome.status, status, "{line}\n{}{}", outcome.stdout, outcome.stderr);
        outcome
    }

    /// Runs a command line that must be refused for `cause`.
    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) {
        let stderr = self.ends(2, line).stderr;
        assert!(stderr.contains(cause), "{line}\nshould name `{cause}`, but says: {stderr}");
    }

    pub fn rows(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_reader(self.read(name).as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// The one row of a CSV file that has these cells, written as `team=web metric=wait_p95`.
    #[track_caller]
    pub fn row(&self, name: &str, cells: &str) -> Row {
        let cells: Vec<_> = cells.split(' ').map(|cell| cell.split_once('=').unwrap()).collect();
        let mut rows = self.rows(name);
        rows.retain(|row| cells.iter().all(|&(header, value)| row[header] == value));
        assert_eq!(rows.len(), 1, "{cells:?} in {name}: {rows:?}");
        rows.remove(0)
    }

    /// Every file under a folder, hidden ones too.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let paths = glob::glob(&format!("{}/**/*", root.display())).unwrap().map(Result::unwrap);
        let file = |path: PathBuf| (path.strip_prefix(&root).unwrap().display().to_string(), fs::read(&path).unwrap());
        paths.filter(|path| path.is_file()).map(file).collect()
    }

    #[track_caller]
    pub fn assert_same_files(&self, one: &str, other: &str) {
        let (one, other) = (self.files(one), self.files(other));
        assert!(one.contains_key("summary.csv"));
        assert_eq!(one.keys().collect::<Vec<_>>(), other.keys().collect::<Vec<_>>());
        one.iter().for_each(|(name, bytes)| assert!(*bytes == other[name], "{name} differs"));
    }
}

#[track_caller]
pub fn number(row: &Row, header: &str) -> f64 {
    row[header].parse().unwrap_or_else(|_| panic!("{header} in {row:?}"))
}

/// Random demand that meets a quota and the nodes' capacity, with a variant.
pub const BUSY: &str = "
name: busy
start: 2027-01-04
duration: 12h
seeds: 6
nodes:
  general: {count: 2, cpu: 4, memory: 16Gi, price: 0.5}
teams:
  web: {quota: {requests.cpu: 4}}
  ml: {quota: {requests.cpu: 8}}
workloads:
  builds: {team: web, arrivals: {rate: 20/h}, pod: {cpu: 700m, memory: 1Gi}, duration: {exponential: 15m}}
  jobs: {team: ml, arrivals: {rate: 4/h}, pod: {cpu: 2, memory: 1Gi}, duration: {exponential: 30m}}
variants:
  roomy: {nodes.general.count: 4}
";

/// One Pod an hour for ten hours, each of which stays: the quota takes four, and the last six are dropped.
pub const FIXED: &str = "
name: fixed
start: 2027-01-04
duration: 10h
resolution: 5h
nodes:
  general: {count: 1, cpu: 8, memory: 16Gi, price: 2}
teams:
  web: {quota: {requests.cpu: 4}}
  idle: {quota: {pods: 1}}
workloads:
  api: {team: web, arrivals: {every: 1h, start: 0}, pod: {cpu: 1, memory: 1Gi}, duration: 1d}
";
/// A request of a workload, as a test looks at it.
#[derive(Clone, Debug)]
pub struct Request {
    pub name: String,
    pub arrival: Arrival,
    pub blueprint: Blueprint,
}

/// What a plan's workloads ask for in one seed, one workload after another.
pub fn requests(plan: &Plan, seed: u64) -> Vec<Request> {
    let of_workload = |workload: &Workload| {
        let request = |arrival: Arrival| Request {
            name: workload.name_of(arrival.serial).into(),
            arrival,
            blueprint: workload.blueprints()[arrival.blueprint as usize].clone(),
        };
        workload.arrivals(seed, &plan.clock).map(request).collect::<Vec<_>>()
    };
    plan.workloads.iter().flat_map(of_workload).collect()
}

/// The plan of a scenario whose one workload replays `trace`, with more `keys` in flow style.
pub fn replay(trace: impl AsRef<[u8]>, keys: &str) -> quotasim::Result<Plan> {
    let sandbox = Sandbox::new();
    sandbox.write("trace", trace);
    sandbox.load(&format!("workloads: {{past: {{trace: trace, {keys}}}}}"))?.plan(&[])
}

/// Each request as `team/name time life`, where a life is `+span`, `..end` or `..`.
pub fn timetable(plan: &Plan, seed: u64) -> Vec<String> {
    let line = |Request { name, arrival, blueprint }| {
        let life = match arrival.life {
            Life::Runs(span) => format!("+{span}"),
            Life::Until(Time::NEVER) => "..".into(),
            Life::Until(end) => format!("..{end}"),
        };
        format!("{}/{name} {} {life}", blueprint.team, arrival.time)
    };
    requests(plan, seed).into_iter().map(line).collect()
}

/// The manifest of a workload called `w`, whose Pods ask for nothing.
pub fn workload(kind: &str, spec: &str) -> String {
    let template = "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c}]}}";
    let (group, spec) = match kind {
        "Job" => ("batch", format!("{spec}, {template}")),
        "CronJob" => ("batch", format!("{spec}, jobTemplate: {{spec: {{{template}}}}}")),
        _ => ("apps", format!("{spec}, selector: {{matchLabels: {{a: b}}}}, {template}")),
    };
    format!("{{apiVersion: {group}/v1, kind: {kind}, metadata: {{name: w, namespace: idle}}, spec: {{{spec}}}}}")
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::best());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}
