//! The sections that answer a question: expectations, variants, runway, sizing and cost.

use super::Block;
use super::table::{Cell, Column, Table};
use crate::metrics::{Metric, Unit};
use crate::report::focus::Focus;
use crate::report::titles;
use crate::report::words::{self, amount, moment, signed};
use crate::study::{Comparison, Recommendation, Runway, Variant};

/// Longer tables are for a spreadsheet, and would bury the charts.
const FEW_ROWS: usize = 12;
const MANY_ROWS: usize = 50;

/// Failures first, then what has moved since an earlier summary.
pub(super) fn expectations(focus: &Focus) -> Vec<Block> {
    let results = focus.results;
    let variant = |name: &str| Cell::text(if results.variants.len() > 1 { name } else { "" });
    let mut verdicts: Vec<_> = results.verdicts.iter().collect();
    verdicts.sort_by_key(|verdict| verdict.holds());
    let rows = verdicts.into_iter().map(|it| {
        let got = Cell { order: it.got, ..Cell::text(words::got(it)) };
        let (figure, result) = (Cell::text(titles::of_verdict(it)), Cell::verdict(it.holds(), ["holds", "fails"]));
        vec![figure, variant(&it.variant), result, Cell::text(words::expected(it)), got, Cell::text(words::risk(it))]
    });
    let columns = ["Figure", "Variant", "Result", "Expected", "Got", "Seeds outside the bound"];
    let mut blocks = Table::excerpt(columns, rows, MANY_ROWS, "expectations.csv");

    let moved: Vec<_> = results.drifts.iter().filter(|drift| !drift.holds()).collect();
    blocks.extend((!moved.is_empty()).then_some(Block::Heading("Moved since the earlier results")));
    let rows = moved.into_iter().map(|it| {
        let (was, now) = words::was_and_now(it);
        let [figure, was, now] = [titles::of_figure(&it.key), was, now].map(Cell::text);
        vec![figure, variant(&it.variant), was, now, Cell::amount(it.allowed, it.key.unit())]
    });
    blocks.extend(Table::excerpt(["Figure", "Variant", "Was", "Now", "Tolerance"], rows, MANY_ROWS, "summary.csv"));
    blocks
}

pub(super) fn variants(focus: &Focus) -> Vec<Block> {
    let variants = &focus.results.variants;
    if variants.len() == 1 {
        return Vec::new();
    }
    let row = |variant: &Variant| {
        let changes = if variant.point.is_empty() { variant.changes.join(", ") } else { String::new() };
        let figures = focus.telling.iter().map(|key| {
            let change = variant.comparisons.iter().find(|comparison| comparison.key == *key).map(change);
            Cell::mean(variant.figure(key.team.as_deref(), key.metric, &key.resource)).with(change.unwrap_or_default())
        });
        [Cell::text(&variant.name).with(changes)].into_iter().chain(figures).collect()
    };
    let figures =
        focus.telling.iter().map(|key| Column { meaning: key.metric.meaning(), ..titles::of_figure(key).into() });
    let about = "Every variant ran on the same seeds and arrivals. Under each figure is its change from the baseline, \
                 with a paired 95% interval where the seeds differ. comparison.csv has every figure of every team.";
    let columns = ["Variant".into()].into_iter().chain(figures);
    let table = Table::excerpt(columns, variants.iter().map(row), MANY_ROWS, "comparison.csv");
    [Block::Text(about.into())].into_iter().chain(table).collect()
}

fn change(comparison: &Comparison) -> String {
    let (change, unit) = (&comparison.change, comparison.key.unit());
    let text = match change.interval.map(|(_, high)| high - change.mean) {
        _ if change.min == 0.0 && change.max == 0.0 => "no change".to_owned(),
        _ if comparison.is_within_noise() == Some(true) => format!("{}, within noise", signed(change.mean, unit)),
        Some(half) if half > 0.0 => format!("{} ±\u{a0}{}", signed(change.mean, unit), amount(half, unit)),
        _ => signed(change.mean, unit),
    };
    text.replace('%', "\u{a0}points")
}

pub(super) fn runway(focus: &Focus) -> Vec<Block> {
    let (baseline, is_single) = (focus.baseline, focus.results.seeds.count == 1);
    let row = |runway: &Runway| {
        let (team, resource) = (runway.key.team_name(), &runway.key.resource);
        let what = match runway.key.metric {
            Metric::PoolRunsOut => Cell::text(format!("Pool {resource}")),
            Metric::ClassRunsOut => Cell::text(format!("Storage class {resource}")),
            _ => Cell::text(format!("{team}: {}", resource.split_once('/').map_or(resource.as_str(), |(_, key)| key))),
        };
        let [early, median, late] = runway.percentiles.map(|time| match time {
            Some(time) => Cell::number(moment(time, &baseline.clock), time.seconds()),
            None => Cell::number("not in this run", crate::Time::NEVER.seconds()),
        });
        if is_single {
            vec![what, median]
        } else {
            vec![what, early, median, late, Cell::amount(runway.never, Unit::Fraction)]
        }
    };
    let columns: &[_] = match is_single {
        true => &["What", "First runs out"],
        false => &["What", "Early (10% of seeds)", "Median", "Late (90% of seeds)", "Seeds in which it never does"],
    };
    let about = "When each quota first refuses a request, and each pool or storage class first keeps one waiting.";
    introduced(about, Table::excerpt(columns.iter().copied(), baseline.runway.iter().map(row), FEW_ROWS, "runway.csv"))
}

pub(super) fn sizing(focus: &Focus) -> Vec<Block> {
    let Some(sizing) = &focus.results.sizing else { return Vec::new() };
    let row = |it: &Recommendation| {
        let quantity = |quantity: crate::Quantity| Cell::number(quantity, quantity.to_f64());
        let value = quantity(it.value).with(if it.raised { "raised on fresh seeds" } else { "" });
        let range = format!("{} to {}, in steps of {}", it.range.0, it.range.1, it.step);
        vec![Cell::text(&it.path), it.current.map_or_default(quantity), value, Cell::text(range)]
    };
    let columns = ["Setting", "Now", if sizing.found { "Recommended" } else { "Still not enough" }, "Searched"];
    introduced(
        &sizing.guarantee,
        Table::excerpt(columns, sizing.recommendations.iter().map(row), MANY_ROWS, "sizing.csv"),
    )
}

/// Each team's share, the dearest first, and what stands idle.
pub(super) fn cost(focus: &Focus) -> Vec<Block> {
    let total = focus.total(Metric::Cost);
    let share = |team| focus.baseline.mean(Some(team), Metric::Cost, "").unwrap_or(0.0);
    let mut parts: Vec<_> = focus.teams.iter().map(|team| (team.name.as_str(), share(team.name))).collect();
    parts.push(("(idle)", focus.total(Metric::IdleCost)));
    parts.retain(|&(_, cost)| cost > 0.0);
    parts.sort_by(|a, b| b.1.total_cmp(&a.1));
    let rows = parts.into_iter().map(|(who, cost)| {
        vec![Cell::text(who), Cell::amount(cost, Unit::Money), Cell::amount(cost / total, Unit::Fraction)]
    });
    let about = format!(
        "{} in all, in the currency of the scenario's prices. A team's share follows its requests.",
        amount(total, Unit::Money)
    );
    introduced(&about, Table::excerpt(["Team", "Cost", "Share"], rows, FEW_ROWS, "teams.csv"))
}

fn introduced(about: &str, mut blocks: Vec<Block>) -> Vec<Block> {
    if !blocks.is_empty() {
        blocks.insert(0, Block::Text(about.to_owned()));
    }
    blocks
}
