//! Finds the least quotas, nodes and storage that meet the expectations.

mod knob;
mod range;
mod search;

use rayon::ThreadPool;
use serde_json::json;

use self::knob::Knob;
pub use self::range::Vary;
use self::search::{Answer, Outcome, Point, Sample, Search};
use super::expect::{Expectation, check_resources};
use super::outline::{Case, Outline, repeated};
use super::ration::Rationed;
use super::runner::{fold, pool, ration};
use super::tally::Tally;
use super::{Options, Recommendation, Results, Seeds, Sizing};
use crate::admission::validation::object_name;
use crate::manifest::Metadata;
use crate::plan::Plan;
use crate::scenario::{BASELINE, Override, Scenario};
use crate::{Error, Result};

/// Searches the ranges, and calls `progress` after each run.
///
/// The results are those of the scenario with the values found, and hold the [`Sizing`].
pub fn size(scenario: &Scenario, ranges: &[Vary], options: &Options, progress: &(dyn Fn() + Sync)) -> Result<Results> {
    let sizer = Sizer::new(scenario, ranges, options, progress)?;
    let answer = Search::run(&sizer.knobs, &|point, sample| sizer.evaluate(point, sample))?;
    let (mut results, simulation) = sizer.simulate(&answer.point, answer.fails_on.unwrap_or(Sample::Own), true)?;
    let recommendation = |(index, knob): (usize, &Knob)| Recommendation {
        path: knob.path.clone(),
        value: knob.grid.value(answer.point[index]),
        current: scenario.value(&knob.path).and_then(|node| node.to().ok()),
        range: (knob.grid.low, knob.grid.high),
        step: knob.grid.step,
        unit: knob.unit,
        raised: answer.point[index] > answer.unconfirmed[index],
    };
    let found = answer.fails_on.is_none();
    results.sizing = Some(Sizing {
        found,
        recommendations: sizer.knobs.iter().enumerate().map(recommendation).collect(),
        evaluations: answer.evaluations,
        guarantee: sizer.guarantee(&answer),
        quotas: if found { quota_manifests(simulation.plan(), &sizer.knobs)? } else { String::new() },
    });
    if !scenario.variants().is_empty() {
        results.notes.push("sizing is of the baseline; the scenario's variants were not run".to_owned());
    }
    Ok(results)
}

struct Sizer<'a> {
    scenario: &'a Scenario,
    options: &'a Options,
    progress: &'a (dyn Fn() + Sync),
    pool: ThreadPool,
    seeds: Seeds,
    knobs: Vec<Knob>,
    /// The stated ones, then those that they imply.
    expectations: Vec<Expectation>,
    stated: usize,
}

impl<'a> Sizer<'a> {
    fn new(
        scenario: &'a Scenario,
        ranges: &[Vary],
        options: &'a Options,
        progress: &'a (dyn Fn() + Sync),
    ) -> Result<Self> {
        let (outline, plans) = Outline::new(scenario, options, Case::all(scenario, &[])?)?;
        let named: Vec<_> = outline.variants.iter().map(|sketch| sketch.name.as_str()).zip(&plans).collect();
        let mut expectations = Expectation::all(scenario, &named)?;
        expectations.retain(|expectation| expectation.applies_to(BASELINE, &plans[0]));
        let knobs =
            ranges.iter().map(|vary| Knob::all(vary, scenario, &plans[0])).collect::<Result<Vec<_>>>()?.concat();
        if let Some(path) = repeated(knobs.iter().map(|knob| knob.path.as_str())) {
            return Err(Error::new(format!("`{path}` is varied twice")).remedy("give each path one range"));
        }
        let stated = expectations.len();
        for knob in &knobs {
            expectations.extend(knob.guards(&expectations)?);
        }
        Ok(Self {
            scenario,
            options,
            progress,
            pool: pool(options)?,
            seeds: outline.seeds,
            knobs,
            expectations,
            stated,
        })
    }

    fn evaluate(&self, point: &Point, sample: Sample) -> Result<Outcome> {
        let results = self.simulate(point, sample, false)?.0;
        if point.iter().zip(&self.knobs).all(|(&number, knob)| number == knob.grid.top()) {
            check_resources(&self.expectations, &results.variants)?;
        }
        let refusals = results.baseline().denials.iter().map(|it| (it.key.team.clone(), it.key.key.clone())).collect();
        Ok(Outcome { refusals, failures: results.verdicts.into_iter().filter(|verdict| !verdict.holds()).collect() })
    }

    fn simulate(&self, point: &Point, sample: Sample, with_series: bool) -> Result<(Results, Rationed)> {
        let overrides = self.knobs.iter().zip(point).map(|(knob, &number)| knob.set_to(number));
        let case = Case::baseline(overrides.collect::<Result<Vec<Override>>>()?);
        let (mut outline, mut plans) = Outline::new(self.scenario, self.options, vec![case])?;
        let seeds = self.seeds_of(sample);
        (outline.seeds, outline.expectations) = (seeds, self.expectations.clone());
        let simulation = ration(self.options, &self.pool, seeds.count).simulation(plans.swap_remove(0))?;
        let tally = |index: usize| {
            let seed = seeds.first + index as u64;
            let mut measured = simulation.run(seed)?;
            measured.series.retain(|_| with_series);
            (self.progress)();
            Ok(Tally::of(seed, measured))
        };
        let mut results = outline.finish(vec![self.pool.install(|| fold(0..seeds.count, tally))?]);
        // A team that asks for nothing cannot be starved, so a bound that was only implied does not fail for it.
        let stated =
            self.expectations[..self.stated].iter().flat_map(|it| it.verdicts(results.baseline(), seeds.count));
        let implied = results.verdicts.split_off(stated.count());
        results.verdicts.extend(implied.into_iter().filter(|verdict| verdict.got.is_some()));
        Ok((results, simulation))
    }

    fn seeds_of(&self, sample: Sample) -> Seeds {
        let skipped = if sample == Sample::Fresh { self.seeds.count as u64 } else { 0 };
        Seeds { first: self.seeds.first + skipped, ..self.seeds }
    }

    fn guarantee(&self, answer: &Answer) -> String {
        let [own, fresh] = [Sample::Own, Sample::Fresh].map(|sample| self.seeds_of(sample));
        let priced = self.knobs.iter().filter(|knob| matches!(knob.kind, knob::Kind::Nodes { price: Some(_) })).count();
        let found = answer.fails_on.is_none();
        let held = format!(
            "These values meet the expectations on {own}, which the search used, and on {fresh}, which it did not."
        );
        let sentences = [
            (found, held.as_str()),
            (!found, "No values that the search tried meet the expectations; these are where it stopped."),
            (
                answer.point != answer.unconfirmed,
                "Values marked as raised failed on the fresh seeds, and went up until they passed.",
            ),
            (true, "The search assumes that more quota or capacity never makes denials, waits or headroom worse."),
            (
                self.knobs.len() > 1,
                "Paths are lowered in turn, quotas first, so another balance between them may do as well.",
            ),
            (
                priced > 1 && !answer.was_cut_short,
                "No trade of nodes between two pools that was tried gives a cheaper mix.",
            ),
            (answer.was_cut_short, "The trading of nodes between pools reached its limit, so a cheaper mix may exist."),
            (
                self.expectations.len() > self.stated,
                "So that nobody is starved, a bound on the whole cluster's denials was also held for each varied team, and one on waiting also for claims.",
            ),
            (found, "There is no margin: a figure close to its bound may cross it on other seeds or other demand."),
        ];
        sentences.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect::<Vec<_>>().join(" ")
    }
}

/// The quotas that hold a varied key, whole, since applying one replaces it.
fn quota_manifests(plan: &Plan, knobs: &[Knob]) -> Result<String> {
    let mut documents = Vec::new();
    for (metadata, spec) in plan.quotas().filter(|(metadata, spec)| knobs.iter().any(|it| it.is_in(metadata, spec))) {
        let (name, namespace, labels) = (metadata.name.clone(), metadata.namespace.clone(), metadata.labels.clone());
        let names = Metadata { name, namespace, labels, ..Metadata::default() };
        let manifest = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": names, "spec": spec});
        let yaml = serde_saphyr::to_string(&manifest).map_err(Error::new)?;
        documents.push(if object_name("", "Namespace", &metadata.namespace).is_ok() {
            yaml
        } else {
            let lines = yaml.lines().map(|line| format!("# {line}\n"));
            format!("# This team's name cannot be a namespace's.\n{}", lines.collect::<String>())
        });
    }
    Ok(documents.join("---\n"))
}
