//! `report.html`: one page, needing no network, for a reader who never ran the tool.

mod answers;
mod table;
mod teams;

use askama::Template;
use table::{Cell, Look, Table};

use super::charts::Chart;
use super::findings::{self, Finding};
use super::focus::Focus;
use super::titles::{self, counted};
use super::words::{amount, moment, number};
use crate::metrics::{Metric, Unit};
use crate::study::Figure;
use crate::{Error, Result, Time};

/// The width that charts are laid out at for a phone, where shrinking the wide ones would make their text too small.
const NARROW: i32 = 380;
const MOST_FIGURES: usize = 300;

/// The template escapes all that it is given, apart from the charts and the views, which are escaped already.
#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    title: &'a str,
    subtitle: String,
    sections: Vec<Section>,
    views: String,
}

struct Section {
    id: String,
    title: &'static str,
    /// Whether it is for look-up, and starts closed.
    is_folded: bool,
    blocks: Vec<Block>,
}

enum Block {
    Findings(Vec<Finding>),
    Heading(&'static str),
    Text(String),
    List(Vec<String>),
    Table(Table),
    /// The search box of the table of teams.
    Filter,
    Chart {
        title: String,
        wide: String,
        narrow: String,
    },
    Glossary(Vec<Metric>),
}

/// The page, given each chart with its SVG.
pub(super) fn render(focus: &Focus, charts: Vec<(Chart, String)>) -> Result<String> {
    let charts = charts
        .into_iter()
        .map(|(chart, wide)| Ok(Block::Chart { narrow: chart.svg(NARROW)?, wide, title: chart.title }));
    let sections = [
        ("Findings", vec![Block::Findings(findings::all(focus))]),
        ("Expectations", answers::expectations(focus)),
        ("Variants", answers::variants(focus)),
        ("Runway", answers::runway(focus)),
        ("Sizing", answers::sizing(focus)),
        ("Cost", answers::cost(focus)),
        ("Charts", charts.collect::<Result<_>>()?),
        ("Teams", teams::table(focus)),
        ("Cluster", cluster(focus)),
        ("Inputs", inputs(focus)),
    ];
    let sections = sections.into_iter().filter(|(_, blocks)| !blocks.is_empty());
    let page = Page {
        title: &focus.results.name,
        subtitle: subtitle(focus),
        sections: sections
            .map(|(title, blocks)| Section { id: title.to_lowercase(), title, is_folded: title == "Cluster", blocks })
            .collect(),
        views: teams::views(focus).map_err(Error::new)?,
    };
    page.render().map_err(Error::new)
}

fn subtitle(focus: &Focus) -> String {
    let (clock, results) = (&focus.baseline.clock, focus.results);
    let span = |time: Time| amount(time.seconds(), Unit::Seconds);
    let teams = counted(focus.teams.len() as f64, "team");
    let mut text = format!("A simulation of {teams} on a Kubernetes cluster, over {}", span(clock.duration));
    text.extend(clock.start.map(|_| format!(" from {} UTC", moment(Time::ZERO, clock))));
    text.extend((clock.warmup > Time::ZERO).then(|| format!(", not counting a warm-up of {}", span(clock.warmup))));
    text += &match results.seeds.count {
        1 => ". Figures are from one run (seed).".to_owned(),
        seeds => format!(". Figures are means of {} runs (seeds) with different random draws.", number(seeds as f64)),
    };
    text.extend((results.variants.len() > 1).then_some(" They are the baseline's unless a variant is named."));
    text
}

/// Whether a figure is worth a row: zero is news only of a headroom or of denials.
fn says_something(figure: &Figure) -> bool {
    let is_always = matches!(figure.key.metric, Metric::DenialRate | Metric::HeadroomMin | Metric::PoolHeadroomMin);
    (is_always || figure.statistics.mean != 0.0) && !figure.key.metric.is_runway()
}

fn cluster(focus: &Focus) -> Vec<Block> {
    let figures: Vec<_> = focus.cluster.0.iter().filter(|it| says_something(it)).collect();
    let rows = figures.into_iter().map(|figure| {
        let (statistics, unit) = (&figure.statistics, figure.key.unit());
        let range = |ends: Option<(f64, f64)>| match ends.map(|(low, high)| (amount(low, unit), amount(high, unit))) {
            Some((low, high)) if low != high => Cell::number(format!("{low} to {high}"), statistics.mean),
            _ => Cell::default(),
        };
        let ranges = [statistics.interval, Some((statistics.p5, statistics.p95))].map(range);
        [Cell::text(titles::of_figure(&figure.key)), Cell::mean(Some(figure))].into_iter().chain(ranges).collect()
    });
    let mut blocks = Table::excerpt(
        [
            "Figure",
            if focus.results.seeds.count > 1 { "Mean" } else { "Value" },
            "95% interval",
            "5th to 95th percentile",
        ],
        rows,
        MOST_FIGURES,
        "summary.csv",
    );
    let is_used = |metric: &Metric| focus.baseline.figures.iter().any(|figure| figure.key.metric == *metric);
    blocks.push(Block::Glossary(Metric::ALL.iter().copied().filter(is_used).collect()));
    blocks
}

fn inputs(focus: &Focus) -> Vec<Block> {
    let (results, seeds) = (focus.results, focus.results.seeds);
    let seeds = format!("{}, starting at {}", counted(seeds.count as f64, "seed"), seeds.first);
    let files = results.inputs.iter().map(|input| format!("{} ({})", input.file, counted(input.bytes as f64, "byte")));
    let overrides = results.overrides.iter().map(|set| format!("--set {set}"));
    let always = "Quotas and the scheduler go by what Pods request, so what they really use is not simulated.";
    vec![
        Block::Text(format!("Made by quotasim {} on {seeds}, from:", env!("CARGO_PKG_VERSION"))),
        Block::List(files.chain(overrides).collect()),
        Block::Heading("Caveats, and what was not simulated"),
        Block::List(results.notes.iter().cloned().chain([always.to_owned()]).collect()),
    ]
}
