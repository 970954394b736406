//! The table of teams, and the view of each that the page's script shows.

use indexmap::IndexSet;
use serde::Serialize;

use super::Block;
use super::table::{Cell, Column, Look, Table};
use crate::Time;
use crate::metrics::{Gauge, Metric, Unit};
use crate::report::charts::Timeline;
use crate::report::findings;
use crate::report::focus::{Focus, Standing, requested};
use crate::report::titles::{self, printable};
use crate::report::words::{amount, moment};
use crate::study::Course;

/// The most steps in a team's small charts.
const SLICES: usize = 96;
/// The letters for the bottom and the top of such a chart, as the script reads them. A space is no value.
const FLOOR: u8 = b'?';
const CEILING: u8 = b'~';

pub(super) fn table(focus: &Focus) -> Vec<Block> {
    let main = focus.main_resource();
    let mut figures = vec![
        (Metric::PodsSubmitted, ""),
        (Metric::PvcsSubmitted, ""),
        (Metric::DenialRate, ""),
        (Metric::WaitP95, ""),
        (Metric::RequestedPeak, main),
        (Metric::HeadroomMin, main),
        (Metric::Utilisation, main),
        (Metric::Cost, ""),
    ];
    figures.retain(|&(metric, resource)| {
        let is_there = |team: &Standing| team.figures.mean(metric, resource).is_some_and(|it| it != 0.0);
        matches!(metric, Metric::DenialRate | Metric::HeadroomMin) || focus.teams.iter().any(is_there)
    });
    let row = |(view, team): (usize, &Standing)| {
        let name = Cell { look: Look::Opens(view), ..Cell::text(printable(team.name)) };
        let means = figures.iter().map(|&(metric, resource)| Cell::mean(team.figures.get(metric, resource)));
        [name, Cell::text(team.cause())].into_iter().chain(means).collect()
    };
    let column = |&(metric, resource): &(Metric, &str)| Column {
        meaning: metric.meaning(),
        ..if metric == Metric::Utilisation {
            format!("Mean use of quota ({resource})")
        } else {
            titles::of_metric(metric, resource)
        }
        .into()
    };
    let columns = ["Team".into(), "Blocked by".into()].into_iter().chain(figures.iter().map(column));
    let table = Table::new(columns, focus.teams.iter().enumerate().map(row).collect());
    if table.rows.is_empty() { Vec::new() } else { vec![Block::Filter, Block::Table(table)] }
}

/// What the script needs for the view of each team.
#[derive(Serialize)]
struct Views<'a> {
    /// The start and the end of the run.
    ends: [String; 2],
    /// The title and the meaning of each figure that any team has.
    figures: Vec<(String, &'static str)>,
    teams: Vec<View<'a>>,
}

#[derive(Serialize)]
struct View<'a> {
    name: String,
    findings: Vec<String>,
    courses: Vec<Sketch<'a>>,
    /// An index into [`Views::figures`], and the value.
    figures: Vec<(usize, String)>,
}

/// The peaks of one resource and its quota, with a letter for each slice, which keeps a page of many teams small.
#[derive(Serialize)]
struct Sketch<'a> {
    title: &'a str,
    caption: String,
    used: String,
    limit: String,
}

/// As JSON that is safe inside a `script` element.
pub(super) fn views(focus: &Focus) -> serde_json::Result<String> {
    let clock = &focus.baseline.clock;
    let (timeline, mut keys) = (Timeline::new(clock, SLICES), IndexSet::<_, rustc_hash::FxBuildHasher>::default());
    let mut teams = Vec::new();
    for team in &focus.teams {
        let figures = team.figures.0.iter().filter(|it| super::says_something(it));
        let figures = figures.map(|figure| {
            let (index, _) = keys.insert_full((figure.key.metric, &figure.key.resource));
            (index, amount(figure.statistics.mean, figure.key.unit()))
        });
        let findings = findings::of_team(focus, team).into_iter().map(|it| format!("{} {}", it.headline, it.detail));
        let courses = team.course.into_iter().flat_map(|course| requested(course).map(move |it| (course, it)));
        teams.push(View {
            name: printable(team.name),
            findings: findings.collect(),
            courses: courses.filter_map(|(course, resource)| sketch(&timeline, course, resource)).collect(),
            figures: figures.collect(),
        });
    }
    let figures = keys.into_iter().map(|(metric, resource)| (titles::of_metric(metric, resource), metric.meaning()));
    let ends = [Time::ZERO, clock.duration].map(|time| moment(time, clock));
    let views = Views { ends, figures: figures.collect(), teams };
    Ok(serde_json::to_string(&views)?.replace('<', "\\u003c"))
}

fn sketch<'a>(timeline: &Timeline, course: &Course, resource: &'a str) -> Option<Sketch<'a>> {
    let peaks = |gauge| course.band(gauge, resource).map(|band| timeline.peaks(&band.mean).collect::<Vec<_>>());
    let (used, limit) = (peaks(Gauge::RequestedPeak)?, peaks(Gauge::Limit).unwrap_or_default());
    let [peak, quota] = [&used, &limit].map(|values| values.iter().copied().fold(f64::NAN, f64::max));
    let height = |value: f64| FLOOR + (f64::from(CEILING - FLOOR) * value / peak.max(quota) + 0.5) as u8;
    let letter = |&value: &f64| if value.is_nan() { ' ' } else { char::from(height(value)) };
    let say = |value| amount(value, Unit::of_resource(resource));
    let line = if quota.is_nan() {
        "No quota.".to_owned()
    } else {
        format!("The line is the quota, {} at its highest.", say(quota))
    };
    let caption = format!("Peak requests, up to {}. {line}", say(peak));
    Some(Sketch {
        title: resource,
        caption,
        used: used.iter().map(letter).collect(),
        limit: limit.iter().map(letter).collect(),
    })
}
