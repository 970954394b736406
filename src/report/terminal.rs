//! What the terminal shows. It stays short however many teams there are: the files have the rest.

use comfy_table::{Table, presets};

use super::focus::{DENIED, Figures, Focus, SUBMITTED};
use super::gate::{Check, score};
use super::titles::{counted, printable};
use super::words::{amount, figure, moment, number, signed, unseen_risk};
use crate::metrics::{Metric, Unit};
use crate::study::{Comparison, Figure, Results, Variant, WHOLE_CLUSTER};

const MOST_TEAMS: usize = 10;
const MOST_LINES: usize = 5;
const MOST_ROWS: usize = 24;

/// Who was blocked and by what, what was left, what runs out, the cost, and what the variants change.
pub fn studied(results: &Results) -> String {
    let focus = Focus::on(results);
    page(
        results,
        vec![
            teams(&focus),
            setbacks(&focus),
            resources(&focus),
            runway(results),
            cost(&focus),
            comparison(&focus),
            checks(results),
        ],
    )
}

/// What was expected against what came out.
pub fn checked(results: &Results) -> String {
    page(results, vec![checks(results)])
}

/// The recommended values beside the current ones, or the expectations that are in the way.
pub fn sized(results: &Results) -> String {
    let Some(sizing) = &results.sizing else { return studied(results) };
    let rows = sizing.recommendations.iter().map(|advice| {
        let remark = match advice.value.milli() {
            _ if advice.raised => "raised",
            value if value == advice.range.1.milli() => "top of the range",
            value if value == advice.range.0.milli() => "bottom of the range",
            _ => "",
        };
        let current = advice.current.map_or_default(|current| current.to_string());
        vec![advice.path.clone(), current, advice.value.to_string(), remark.to_owned()]
    });
    let (column, outcome) = if sizing.found {
        ("recommended", "Found")
    } else {
        ("stopped at", "Nothing in range will do: the failed expectations are in the way. Stopped")
    };
    let values = table(&["path", "current", column, ""], rows, MOST_ROWS, "path");
    let evaluations = counted(sizing.evaluations as f64, "evaluation");
    let guarantee = format!("{outcome} after {evaluations}.\n{}", sizing.guarantee.replace(". ", ".\n"));
    let focus = Focus::on(results);
    page(results, vec![values, checks(results), teams(&focus), cost(&focus), guarantee])
}

fn page(results: &Results, mut parts: Vec<String>) -> String {
    let clock = &results.baseline().clock;
    let length = amount(clock.duration.seconds(), Unit::Seconds);
    parts.insert(0, format!("{}: {length}, {}", printable(&results.name), results.seeds));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// The first `most` rows in columns, and a count of the rest. Columns that are all empty are left out.
fn table(header: &[&str], mut rows: impl Iterator<Item = Vec<String>>, most: usize, noun: &str) -> String {
    let shown: Vec<_> = rows.by_ref().take(most).collect();
    if shown.is_empty() {
        return String::new();
    }
    let used: Vec<_> = (0..header.len()).filter(|&column| shown.iter().any(|row| !row[column].is_empty())).collect();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(used.iter().map(|&column| header[column]));
    table.add_rows(shown.iter().map(|row| used.iter().map(|&column| printable(&row[column]))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    match rows.count() {
        0 => table.trim_fmt(),
        rest => format!("{}\nand {}", table.trim_fmt(), counted(rest as f64, &format!("more {noun}"))),
    }
}

fn shown(figure: Option<&Figure>) -> String {
    figure.map_or_default(|figure| amount(figure.statistics.mean, figure.key.unit()))
}

fn teams(focus: &Focus) -> String {
    let variant = focus.baseline;
    let row = |team: Option<&str>, cause: &str| {
        let rate = variant.figure(team, Metric::DenialRate, "");
        let interval = rate.and_then(|rate| rate.statistics.interval).filter(|(low, high)| low < high);
        let interval = interval.map(|(low, high)| [low, high].map(|end| amount(end, Unit::Fraction)).join(" to "));
        let [submitted, denied] =
            [SUBMITTED, DENIED].map(|metrics| number(Figures(variant.figures_of_team(team)).sum(metrics)));
        let wait = shown(variant.figure(team, Metric::WaitP95, ""));
        let name = team.unwrap_or(WHOLE_CLUSTER).to_owned();
        vec![name, submitted, denied, shown(rate), interval.unwrap_or_default(), wait, cause.to_owned()]
    };
    let each = focus.teams.iter().map(|team| row(Some(team.name), team.cause()));
    let header = ["team", "submitted", "denied", "rate", "95% interval", "wait p95", "blocked by"];
    let mut text = table(&header, std::iter::once(row(None, "")).chain(each), MOST_TEAMS + 1, "team");
    if focus.teams.len() > MOST_TEAMS {
        let blocked = focus.teams[MOST_TEAMS..].iter().filter(|team| !team.cause().is_empty()).count();
        text += &format!(", {blocked} of them blocked");
    }
    let seeds = focus.results.seeds.count;
    if seeds > 1 && variant.denials.is_empty() && variant.submitted(None) > 0.0 {
        let risk = amount(unseen_risk(seeds), Unit::Fraction);
        text += &format!("\nNo denial in {seeds} seeds still allows a risk of up to {risk} that a run has one.");
    }
    text
}

/// What went wrong after admission, of which the teams' table shows nothing.
fn setbacks(focus: &Focus) -> String {
    let counts = [
        (focus.total(Metric::PodsPreempted), "Pod", "preempted"),
        (focus.total(Metric::PodsDisplaced), "Pod", "displaced"),
        (focus.replica_hours_lost(), "replica-hour", "short"),
        (focus.total(Metric::RolloutsStalled), "rollout", "stalled"),
        (focus.total(Metric::RolloutsSlow), "rollout", "slowed"),
        (focus.total(Metric::JobsFailed), "Job", "failed"),
        (focus.total(Metric::JobsSkipped), "scheduled run", "skipped"),
    ];
    let happened = counts.into_iter().filter(|&(count, ..)| count > 0.0);
    let said: Vec<_> = happened.map(|(count, noun, how)| format!("{} {how}", counted(count, noun))).collect();
    if said.is_empty() { String::new() } else { format!("Also: {}.", said.join(", ")) }
}

fn resources(focus: &Focus) -> String {
    let metrics = [Metric::RequestedMean, Metric::RequestedPeak, Metric::HeadroomMin, Metric::Utilisation];
    let rows = focus.resources.iter().map(|&resource| {
        let figures = metrics.iter().map(|&metric| shown(focus.baseline.figure(None, metric, resource)));
        std::iter::once(resource.to_owned()).chain(figures).collect()
    });
    table(&["resource", "mean requested", "peak", "least headroom", "utilisation"], rows, MOST_LINES, "resource")
}

fn runway(results: &Results) -> String {
    let Variant { runway, clock, .. } = results.baseline();
    let is_one = results.seeds.count == 1;
    let rows = runway.iter().map(|runway| {
        let what = match (&runway.key.team, runway.key.metric) {
            (Some(team), _) => format!("{team}:"),
            (None, Metric::PoolRunsOut) => "pool".to_owned(),
            (None, _) => "storage class".to_owned(),
        };
        let [p10, p50, p90] = runway.percentiles.map(|time| time.map_or("never".into(), |time| moment(time, clock)));
        let what = format!("{what} {}", runway.key.resource);
        if is_one { vec![what, p50] } else { vec![what, p10, p50, p90, amount(runway.never, Unit::Fraction)] }
    });
    let header: &[_] =
        if is_one { &["first runs out", "when"] } else { &["first runs out", "p10", "p50", "p90", "never"] };
    table(header, rows, MOST_LINES, "limit")
}

fn cost(focus: &Focus) -> String {
    let Some(cost) = focus.baseline.mean(None, Metric::Cost, "") else { return String::new() };
    let [hours, idle] = [Metric::NodeHours, Metric::IdleCost].map(|metric| number(focus.total(metric)));
    format!("Cost: {} with {hours} node-hours, of which {idle} pays for what stands idle.", number(cost))
}

fn comparison(focus: &Focus) -> String {
    let others = &focus.results.variants[1..];
    // With many variants, every one gets a row before any gets a second.
    let each = (MOST_ROWS / others.len().max(1)).max(1);
    let rows = others.iter().flat_map(|variant| {
        let of_key = |key| variant.comparisons.binary_search_by(|it| it.key.cmp(key)).ok();
        let telling = focus.telling.iter().filter_map(of_key).map(|index| &variant.comparisons[index]);
        let harmed = most_harmed(variant).filter(|harmed| !focus.telling.contains(&harmed.key));
        telling.chain(harmed).take(each).map(|comparison| compared(&variant.name, comparison)).collect::<Vec<_>>()
    });
    table(&["variant", "figure", "baseline", "value", "change", "95% interval", ""], rows, MOST_ROWS, "variant")
}

/// For denials and for waits, the team whose figure rose most, if it rose by more than noise.
fn most_harmed(variant: &Variant) -> impl Iterator<Item = &Comparison> {
    [Metric::DenialRate, Metric::WaitP95].into_iter().filter_map(|metric| {
        let of_teams = variant.comparisons.iter().filter(|it| it.key.team.is_some() && it.key.metric == metric);
        let harmed = of_teams.filter(|it| it.change.mean > 0.0 && it.is_within_noise() != Some(true));
        harmed.max_by(|a, b| a.change.mean.total_cmp(&b.change.mean))
    })
}

fn compared(variant: &str, comparison: &Comparison) -> Vec<String> {
    let (unit, change) = (comparison.key.unit(), &comparison.change);
    let interval = change.interval.map(|(low, high)| format!("{} to {}", signed(low, unit), signed(high, unit)));
    let remark = match comparison.is_within_noise() {
        _ if change.min == 0.0 && change.max == 0.0 => "no change",
        Some(true) => "within noise",
        _ => "",
    };
    let [before, after] = [comparison.baseline, comparison.value].map(|value| amount(value, unit));
    let (what, change) = (figure(&comparison.key), signed(change.mean, unit));
    vec![variant.to_owned(), what, before, after, change, interval.unwrap_or_default(), remark.to_owned()]
}

fn checks(results: &Results) -> String {
    if results.verdicts.is_empty() && results.drifts.is_empty() {
        return String::new();
    }
    let checks = Check::worth_showing(results);
    let most = checks.iter().filter(|check| !check.holds).count().clamp(MOST_TEAMS, MOST_ROWS);
    let names_variant = results.variants.len() > 1 || results.drifts.iter().any(|drift| drift.now.is_none());
    let rows = checks.iter().map(|check| {
        let mut cells = check.cells().map(String::from).to_vec();
        cells[1].retain(|_| names_variant);
        cells
    });
    format!("{}\n{}.", table(&Check::HEADER, rows, most, "check"), score(results)).trim_start_matches('\n').into()
}
