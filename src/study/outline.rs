//! What a study is to run, and how its tallies become results. A shard carries this, so merging needs no scenario.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::caveats;
use super::expect::Expectation;
use super::tally::Tally;
use super::{Axis, Input, Results, Seeds, Variant};
use crate::engine::Limits;
use crate::plan::{Clock, Plan};
use crate::scenario::{BASELINE, MOST_VARIANTS, Override, Scenario};
use crate::{Error, Name, Place, Result, Time};

const MOST_SEEDS: usize = crate::scenario::MOST_SEEDS as usize;
/// Leaves room for the seeds that follow it, and for the fresh ones of a sizing.
const LAST_FIRST_SEED: u64 = i64::MAX as u64;
/// Variants × teams × seeds: each takes a few hundred bytes, for its summary figures.
const MOST_TEAM_RUNS: usize = 10_000_000;
/// Variants × teams × intervals: the rows of the time series.
const MOST_SERIES_ROWS: usize = 5_000_000;

/// How to run a scenario, where that differs from what it says itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How many seeds to run.
    pub seeds: Option<usize>,
    /// The first of them.
    pub first_seed: Option<u64>,
    /// How many threads to use; by default, one for each core.
    pub jobs: Option<usize>,
    /// Each combination of these values is a further variant.
    pub sweep: Vec<Axis>,
    /// How large each seed may grow; by default, [`Limits::USUAL`].
    pub limits: Option<Limits>,
}

/// A variant before it has run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sketch {
    pub name: Name,
    pub changes: Vec<String>,
    pub point: Vec<usize>,
    pub clock: Clock,
}

/// All of the results that is known before anything runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Outline {
    pub name: Name,
    pub inputs: Vec<Input>,
    pub overrides: Vec<String>,
    pub seeds: Seeds,
    pub variants: Vec<Sketch>,
    pub sweep: Vec<Axis>,
    pub expectations: Vec<Expectation>,
    pub notes: Vec<String>,
    /// The baseline's teams that have a quota.
    pub with_quota: BTreeSet<Name>,
    /// The teams whose demand comes from a source that shows no denials.
    censored: BTreeSet<Name>,
}

/// A named set of overrides: a variant of the scenario, or a point of the sweep.
pub(super) struct Case {
    pub name: Name,
    pub overrides: Vec<Override>,
    pub point: Vec<usize>,
}

impl Case {
    pub(super) fn baseline(overrides: Vec<Override>) -> Self {
        Self { name: BASELINE.into(), overrides, point: Vec::new() }
    }

    /// The baseline, the scenario's variants, and the grid of the sweep with its last axis changing fastest.
    pub(super) fn all(scenario: &Scenario, sweep: &[Axis]) -> Result<Vec<Self>> {
        let points = sweep.iter().fold(1_usize, |points, axis| points.saturating_mul(axis.values.len()));
        if points.saturating_add(scenario.variants().len()) > MOST_VARIANTS {
            let error = Error::new(format!("the variants and the sweep make more than {MOST_VARIANTS} variants"));
            return Err(error.remedy("sweep fewer values, or let `quotasim size` search the range"));
        }
        if let Some(path) = repeated(sweep.iter().map(|axis| axis.path.as_str())) {
            return Err(Error::new(format!("`{path}` is swept twice")).remedy("list its values in one --sweep"));
        }
        let mut cases = vec![Self::baseline(Vec::new())];
        let named = scenario.variants().iter().cloned();
        cases.extend(named.map(|(name, overrides)| Self { name, overrides, point: Vec::new() }));
        for number in (0..points).filter(|_| !sweep.is_empty()) {
            cases.push(Self::sweep_point(sweep, number)?);
        }
        match repeated(cases.iter().map(|case| case.name.as_str())) {
            Some(name) => Err(Error::new(format!("two variants are named `{name}`")).remedy("rename or remove one")),
            None => Ok(cases),
        }
    }

    fn sweep_point(sweep: &[Axis], mut number: usize) -> Result<Self> {
        let mut point = vec![0; sweep.len()];
        for (index, axis) in point.iter_mut().zip(sweep).rev() {
            (number, *index) = (number / axis.values.len(), number % axis.values.len());
        }
        let settings = sweep.iter().zip(&point).map(|(axis, &index)| format!("{}={}", axis.path, axis.values[index]));
        let settings: Vec<_> = settings.collect();
        let overrides = settings.iter().map(|text| Override::parse(text, Place::named(&format!("--sweep {text}"))));
        Ok(Self { name: settings.join(" ").into(), overrides: overrides.collect::<Result<_>>()?, point })
    }
}

pub(super) fn repeated<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = BTreeSet::new();
    names.find(|name| !seen.insert(*name))
}

impl Axis {
    /// Reads `PATH=A,B,C`. A comma inside brackets or braces belongs to its value.
    pub fn parse(text: &str) -> Result<Self> {
        let (path, list) = text.split_once('=').unwrap_or((text, ""));
        let mut depth = 0;
        let values = list.split(|character| {
            depth += i32::from(matches!(character, '[' | '{')) - i32::from(matches!(character, ']' | '}'));
            character == ',' && depth == 0
        });
        let values: Vec<String> = values.map(|value| value.trim().to_owned()).collect();
        if values.iter().any(String::is_empty) {
            return Err(Place::named(&format!("--sweep {text}"))
                .error("a value is missing")
                .remedy("write PATH=A,B,C, such as nodes.general.count=4,6,8"));
        }
        Ok(Self { path: path.trim().to_owned(), values })
    }
}

impl Outline {
    /// With the plan of each case.
    pub(super) fn new(scenario: &Scenario, options: &Options, cases: Vec<Case>) -> Result<(Self, Vec<Plan>)> {
        let seeds = Seeds::of(scenario, options)?;
        let (mut plans, mut variants, mut load) = (Vec::new(), Vec::new(), Load::default());
        for Case { name, overrides, point } in cases {
            let plan = scenario.plan(&overrides)?;
            load.add(&plan, seeds)?;
            let changes = overrides.iter().map(ToString::to_string).collect();
            variants.push(Sketch { name, changes, point, clock: plan.clock });
            plans.push(plan);
        }
        let notes = plans.iter().flat_map(|plan| plan.notes.iter().cloned()).chain(caveats::of_seeds(&plans, seeds));
        let outline = Self {
            name: scenario.name().clone(),
            inputs: inputs_of(scenario),
            overrides: scenario.overrides().iter().map(ToString::to_string).collect(),
            seeds,
            variants,
            sweep: options.sweep.clone(),
            expectations: Vec::new(),
            notes: notes.collect(),
            with_quota: caveats::teams_with_quota(&plans[0]),
            censored: caveats::recorded_without_denials(&plans[0]),
        };
        Ok((outline, plans))
    }

    pub(super) fn runs(&self) -> usize {
        self.variants.len() * self.seeds.count
    }

    /// Whether an outline that was read from a file is within the limits of one that is made here.
    pub(super) fn is_sound(&self) -> bool {
        let is_sound = |Sketch { clock, point, .. }: &Sketch| {
            let is_on_axes = point.iter().zip(&self.sweep).all(|(&index, axis)| index < axis.values.len());
            clock.interval > Time::ZERO && clock.intervals() <= MOST_SERIES_ROWS && is_on_axes
        };
        (1..=MOST_SEEDS).contains(&self.seeds.count)
            && self.seeds.first <= LAST_FIRST_SEED
            && (1..=MOST_VARIANTS + 1).contains(&self.variants.len())
            && self.variants.iter().all(is_sound)
    }

    /// Given a tally of all seeds for each variant.
    pub(super) fn finish(&self, tallies: Vec<Tally>) -> Results {
        let mut seen = BTreeSet::new();
        let notes = self.notes.iter().chain(tallies.iter().flat_map(Tally::notes));
        let mut notes: Vec<_> = notes.filter(|note| seen.insert(*note)).cloned().collect();
        let finished = tallies.into_iter().zip(&self.variants).map(|(tally, sketch)| tally.finish(sketch));
        let mut variants: Vec<Variant> = finished.collect();
        if let [baseline, others @ ..] = &mut variants[..] {
            notes.extend(caveats::of_teams(baseline, &self.with_quota));
            notes.extend(caveats::of_warmup(baseline));
            notes.extend(caveats::of_censoring(baseline, &self.censored));
            others.iter_mut().for_each(|other| other.comparisons = other.compared_with(baseline, self.seeds.count));
        }
        let verdicts = variants.iter().flat_map(|variant| {
            self.expectations.iter().flat_map(|expectation| expectation.verdicts(variant, self.seeds.count))
        });
        Results {
            name: self.name.clone(),
            inputs: self.inputs.clone(),
            overrides: self.overrides.clone(),
            seeds: self.seeds,
            sweep: self.sweep.clone(),
            verdicts: verdicts.collect(),
            variants,
            drifts: Vec::new(),
            sizing: None,
            notes,
        }
    }
}

impl Seeds {
    fn of(scenario: &Scenario, options: &Options) -> Result<Self> {
        let count = options.seeds.unwrap_or(scenario.seeds() as usize);
        let first = options.first_seed.unwrap_or(scenario.first_seed());
        if !(1..=MOST_SEEDS).contains(&count) {
            return Err(Error::new(format!("{count} seeds cannot be run")).remedy(format!("give 1 to {MOST_SEEDS}")));
        }
        if first > LAST_FIRST_SEED {
            return Err(Error::new(format!("the seed {first} is too large")).remedy("keep it below 2^63"));
        }
        Ok(Self { first, count })
    }
}

/// What the results will have to hold.
#[derive(Default)]
struct Load {
    team_runs: usize,
    series_rows: usize,
}

impl Load {
    fn add(&mut self, plan: &Plan, seeds: Seeds) -> Result<()> {
        self.team_runs += (plan.teams.len() + 1) * seeds.count;
        self.series_rows += (plan.teams.len() + 1) * plan.clock.intervals();
        if self.team_runs > MOST_TEAM_RUNS {
            Err(Error::new(format!("variants × teams × seeds is more than {MOST_TEAM_RUNS}"))
                .remedy("use fewer seeds or variants"))
        } else if self.series_rows > MOST_SERIES_ROWS {
            Err(Error::new(format!("the time series would have more than {MOST_SERIES_ROWS} rows"))
                .remedy("give the scenario a coarser `resolution`, or use fewer variants"))
        } else {
            Ok(())
        }
    }
}

/// Named from the scenario's folder, so that results do not depend on where it is or where the command ran.
fn inputs_of(scenario: &Scenario) -> Vec<Input> {
    let paths = scenario.inputs();
    let folder = paths.first().and_then(|scenario| scenario.parent()).unwrap_or(Path::new(""));
    let input = |path: &Path| {
        let inside = path.strip_prefix(folder).ok().filter(|inside| inside.is_relative());
        let file = inside.or(path.file_name().map(Path::new)).unwrap_or(path).display().to_string();
        Input { file, bytes: path.metadata().map_or(0, |metadata| metadata.len()) }
    };
    paths.iter().map(|path| input(path)).collect()
}
