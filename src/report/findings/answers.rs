//! The answers to what was asked: sizes, expectations, a baseline, variants.

use super::{Finding, Tone};
use crate::metrics::Metric;
use crate::report::focus::Focus;
use crate::report::titles::{self, counted, listed};
use crate::report::words::{amount, expected, got, was_and_now};
use crate::study::{Comparison, Recommendation, Variant, Verdict};

/// The most named variants that get a finding of their own.
const MOST_VARIANTS: usize = 4;

pub(super) fn all(focus: &Focus) -> Vec<Finding> {
    [sizing, expectations, drift, sweep].into_iter().filter_map(|find| find(focus)).collect()
}

pub(super) fn variants(focus: &Focus) -> Vec<Finding> {
    let named = focus.results.variants[1..].iter().filter(|variant| variant.point.is_empty());
    named.take(MOST_VARIANTS).map(|variant| changes(focus, variant)).collect()
}

fn sizing(focus: &Focus) -> Option<Finding> {
    let sizing = focus.results.sizing.as_ref()?;
    if !sizing.found {
        let finding = Tone::Trouble.says("No values in the ranges searched meet the expectations.");
        return Some(finding.and("This report shows the values at which the search stopped.".to_owned()));
    }
    let advice = |it: &Recommendation| match it.current {
        Some(current) => format!("{} to {} (now {current})", it.path, it.value),
        None => format!("{} to {}", it.path, it.value),
    };
    let advice = listed(sizing.recommendations.iter().map(advice));
    let finding = Tone::Fine.says(format!("To meet the expectations, set {advice}."));
    Some(finding.and("This report shows the scenario with the recommended values.".to_owned()))
}

fn expectations(focus: &Focus) -> Option<Finding> {
    let results = focus.results;
    let (own, others): (Vec<_>, Vec<_>) = results.verdicts.iter().partition(|it| it.variant == focus.baseline.name);
    let failed: Vec<_> = own.iter().filter(|verdict| !verdict.holds()).collect();
    let subject = if results.variants.len() > 1 { "The baseline" } else { "The scenario" };
    let finding = match failed.len() {
        0 if own.is_empty() => return of_variants(&others).map(|sentence| Tone::Neutral.says(sentence)),
        0 => Tone::Fine.says(format!("{subject} meets its expectations.")),
        count => {
            Tone::Trouble.says(format!("{subject} fails {count} of {}.", counted(own.len() as f64, "expectation")))
        }
    };
    let how = |it: &&&Verdict| format!("{} is {}, and should be {}.", titles::of_verdict(it), got(it), expected(it));
    Some(failed.iter().take(3).map(how).fold(finding, Finding::and).and(of_variants(&others)))
}

/// Which variants meet the expectations that cover them.
fn of_variants(verdicts: &[&Verdict]) -> Option<String> {
    let (passing, failing): (Vec<_>, Vec<_>) =
        verdicts.chunk_by(|a, b| a.variant == b.variant).partition(|all| all.iter().all(|verdict| verdict.holds()));
    let names = listed(passing.iter().map(|all| all[0].variant.as_str()));
    match (passing.len(), failing.len()) {
        (0, 0) => None,
        (_, 0) => Some("No variant fails an expectation.".to_owned()),
        (0, _) => Some("No variant that has expectations meets them.".to_owned()),
        (_, failing) => {
            Some(format!("Expectations fail in {}, and hold in {names}.", counted(failing as f64, "variant")))
        }
    }
}

fn drift(focus: &Focus) -> Option<Finding> {
    let drifts = &focus.results.drifts;
    let moved: Vec<_> = drifts.iter().filter(|drift| !drift.holds()).collect();
    let all = counted(drifts.len() as f64, "figure");
    let Some(first) = moved.first() else {
        return (!drifts.is_empty())
            .then(|| Tone::Fine.says(format!("None of {all} moved since the earlier results.")));
    };
    let (was, now) = was_and_now(first);
    let finding = Tone::Trouble.says(format!("{} of {all} moved since the earlier results.", moved.len()));
    let variant = if first.variant == focus.baseline.name { String::new() } else { format!(" in {}", first.variant) };
    Some(finding.and(format!("{}{variant} was {was}, and is now {now}.", titles::of_figure(&first.key))))
}

/// The two ends of each telling figure.
fn sweep(focus: &Focus) -> Option<Finding> {
    let points = focus.results.variants.iter().filter(|variant| !variant.point.is_empty());
    let paths = listed(focus.results.sweep.iter().map(|axis| &axis.path));
    let spans = focus.telling.iter().take(2).map(|key| {
        let means =
            points.clone().filter_map(|it| Some((it.mean(key.team.as_deref(), key.metric, &key.resource)?, it)));
        let least = means.clone().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let most = means.min_by(|a, b| b.0.total_cmp(&a.0))?;
        let [from, to] = [least, most].map(|(mean, variant)| {
            let values = focus.results.sweep.iter().zip(&variant.point).map(|(axis, &at)| &axis.values[at]);
            format!("{} (at {})", amount(mean, key.unit()), listed(values))
        });
        Some(match titles::of_figure(key) {
            title if least.0 < most.0 => format!("{title} ranges from {from} to {to}."),
            title => format!("{title} stays at {}.", amount(least.0, key.unit())),
        })
    });
    let tried = counted(points.clone().count() as f64, "setting");
    let finding = Tone::Neutral.says(format!("The sweep tried {tried} of {paths}."));
    (!focus.results.sweep.is_empty()).then(|| spans.fold(finding, Finding::and))
}

/// What a variant does to the telling figures, and which teams pay for it.
fn changes(focus: &Focus, variant: &Variant) -> Finding {
    let is_real = |it: &&Comparison| it.change.mean != 0.0 && it.is_within_noise() != Some(true);
    let real = variant.comparisons.iter().filter(is_real);
    let from_to =
        |it: &Comparison| format!("from {} to {}", amount(it.baseline, it.key.unit()), amount(it.value, it.key.unit()));
    let telling: Vec<_> = focus.telling.iter().filter_map(|key| real.clone().find(|it| it.key == *key)).collect();
    let harms = [Metric::DenialRate, Metric::WaitMean];
    let harmed = real.clone().filter(|it| harms.contains(&it.key.metric) && it.change.mean > 0.0);
    let mut harmed: Vec<_> = harmed.filter_map(|it| it.key.team.as_deref()).collect();
    harmed.dedup();
    let verb = if telling.is_empty() { "makes no clear difference to the main figures" } else { "changes the outcome" };
    let moves = telling.iter().map(|it| format!("{} goes {}.", titles::of_figure(&it.key), from_to(it)));
    let harmed = match harmed.as_slice() {
        [] => "No existing team is clearly refused more or waits longer.".to_owned(),
        teams => format!("It means more refusals or longer waits for {}.", listed(teams.iter().copied())),
    };
    moves.fold(Tone::Neutral.says(format!("Variant {} {verb}.", variant.name)), Finding::and).and(harmed)
}
