//! Runs whole processes in a scratch folder, and takes their time and memory.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Error, Result, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use tempfile::TempDir;
use wait4::Wait4;

/// What one run took.
#[derive(Clone, Copy)]
pub struct Cost {
    /// Seconds of processor time, the system's included.
    pub cpu: f64,
    /// Seconds on the clock.
    pub wall: f64,
    pub mebibytes: f64,
}

pub struct Bench {
    words: Vec<String>,
    product: PathBuf,
    folder: TempDir,
    rounds: u64,
    pub seed: u64,
}

impl Bench {
    pub fn new(words: Vec<String>) -> Result<Self> {
        let product = std::env::var_os("QUOTASIM").unwrap_or(env!("CARGO_BIN_EXE_quotasim").into());
        let number = |name, usual| std::env::var(name).map_or(Ok(usual), |text| text.parse().map_err(Error::other));
        let (rounds, seed) = (number("ROUNDS", 5)?.max(1), number("SEED", 1)?);
        Ok(Self { words, product: fs::canonicalize(product)?, folder: TempDir::new()?, rounds, seed })
    }

    pub fn wants(&self, table: &str, row: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| word == table || row.contains(word))
    }

    /// Writes an input line by line. A child's peak memory starts at its parent's, which must therefore stay small.
    pub fn write(&self, name: &str, lines: impl IntoIterator<Item = String>) -> Result<()> {
        self.write_bytes(name, lines.into_iter().map(|line| (line + "\n").into_bytes()))
    }

    pub fn write_bytes(&self, name: &str, mut pieces: impl Iterator<Item = Vec<u8>>) -> Result<()> {
        let mut file = BufWriter::new(File::create(self.folder.path().join(name))?);
        pieces.try_for_each(|piece| file.write_all(&piece))?;
        file.flush()
    }

    /// Runs `quotasim` with these arguments, which must end with this exit status.
    pub fn product(&self, arguments: &str, status: i32) -> Result<Cost> {
        self.time(Command::new(&self.product).args(arguments.split(' ')), status)
    }

    /// Runs a scenario on one thread, with its results in `out`.
    pub fn run(&self, scenario: &str) -> Result<Cost> {
        self.product(&format!("run {scenario} --jobs 1 --out out"), 0)
    }

    pub fn floor(&self) -> Result<Cost> {
        self.time(Command::new(std::env::current_exe()?).args(["--floor", "."]), 0)
    }

    /// Does through the library what `quotasim` does with these arguments.
    pub fn library(&self, arguments: &str) -> Result<Cost> {
        self.time(Command::new(std::env::current_exe()?).arg("--library").args(arguments.split(' ')), 0)
    }

    /// The medians of runs that take turns, so that all meet the same noise.
    pub fn medians<const N: usize>(&self, runs: [&dyn Fn() -> Result<Cost>; N]) -> Result<[Cost; N]> {
        let mut costs = runs.map(|_| Vec::new());
        for _ in 0..self.rounds {
            for (run, costs) in runs.iter().zip(&mut costs) {
                costs.push(run()?);
            }
        }
        Ok(costs.map(|costs| {
            let median = |part: fn(&Cost) -> f64| {
                let mut values: Vec<f64> = costs.iter().map(part).collect();
                values.sort_by(f64::total_cmp);
                values[values.len() / 2]
            };
            Cost { cpu: median(|it| it.cpu), wall: median(|it| it.wall), mebibytes: median(|it| it.mebibytes) }
        }))
    }

    /// What the last run printed.
    pub fn output(&self) -> Result<String> {
        fs::read_to_string(self.folder.path().join("stdout"))
    }

    /// A metric of the whole cluster in the last results, summed over their variants and seeds.
    pub fn total(&self, metric: &str) -> Result<f64> {
        let mut total = 0.0;
        for row in self.summary()?.lines() {
            if let [_, "(all)", "", name, _, mean, .., seeds] = row?.split(',').collect::<Vec<_>>()[..]
                && name == metric
            {
                total += mean.parse::<f64>().map_err(Error::other)? * seeds.parse::<f64>().map_err(Error::other)?;
            }
        }
        Ok(total)
    }

    /// How many rows the last results' summary has.
    pub fn summary_rows(&self) -> Result<f64> {
        Ok((self.summary()?.lines().count() - 1) as f64)
    }

    fn summary(&self) -> Result<impl BufRead> {
        File::open(self.folder.path().join("out/summary.csv")).map(BufReader::new)
    }

    fn time(&self, command: &mut Command, status: i32) -> Result<Cost> {
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.folder.path().join(name));
        command.current_dir(&self.folder).stdout(File::create(stdout)?).stderr(File::create(&stderr)?);
        let start = Instant::now();
        let ended = command.spawn()?.wait4()?;
        if ended.status.code() != Some(status) {
            return Err(Error::other(format!("{command:?}: {}\n{}", ended.status, fs::read_to_string(stderr)?)));
        }
        Ok(Cost {
            cpu: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
            wall: start.elapsed().as_secs_f64(),
            mebibytes: ended.rusage.maxrss as f64 / f64::from(1 << 20),
        })
    }
}

/// Starts a Markdown table.
pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

/// A figure beside the most that it may be.
pub fn at_most(figure: f64, most: f64) -> String {
    format!("{figure:.2} | at most {most}{}", if figure <= most { "" } else { ": **missed**" })
}

/// A figure beside the least that it may be.
pub fn at_least(figure: f64, least: f64) -> String {
    format!("{figure:.2} | at least {least}{}", if figure >= least { "" } else { ": **missed**" })
}
