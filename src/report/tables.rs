//! The CSV files, apart from the events.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::sheet::Rows;
use crate::Quantity;
use crate::metrics::{Column, FigureKey, Gauge, Unit};
use crate::study::{Band, Results, Statistic, Variant, WHOLE_CLUSTER};

/// Writes one file's header and rows.
pub(super) type Table = fn(&Results, &mut Rows, &mut dyn Write) -> io::Result<()>;

/// The files that these results have, the summary first.
pub(super) fn of(results: &Results) -> impl Iterator<Item = (&'static str, Table)> {
    let all: [(_, Table, _); 9] = [
        ("summary.csv", summary, true),
        ("teams.csv", teams, true),
        ("seeds.csv", seeds, true),
        ("timeseries.csv", timeseries, true),
        ("denials.csv", denials, true),
        ("runway.csv", runway, true),
        ("comparison.csv", comparison, results.variants.len() > 1),
        ("expectations.csv", expectations, !results.verdicts.is_empty()),
        ("sizing.csv", sizing, results.sizing.as_ref().is_some_and(|sizing| sizing.found)),
    ];
    all.into_iter().filter_map(|(name, table, applies)| applies.then_some((name, table)))
}

/// Whether all the user's text that reaches these files is ASCII.
pub(super) fn are_ascii(results: &Results) -> bool {
    results.variants.iter().all(|variant| {
        variant.name.is_ascii()
            && variant.figures.iter().all(|figure| figure.key.team_name().is_ascii() && figure.key.resource.is_ascii())
            && variant.denials.iter().all(|denial| denial.key.workload.is_ascii() && denial.message.is_ascii())
    })
}

const KEY: &str = "variant,team,resource,metric,unit";

fn header(rows: &mut Rows, out: &mut dyn Write, lists: &[&str]) -> io::Result<()> {
    rows.texts(lists.iter().flat_map(|list| list.split(','))).end(out)
}

impl Rows {
    fn key(&mut self, variant: &str, key: &FigureKey) -> &mut Self {
        self.texts([variant, key.team_name(), &key.resource, key.metric.name(), key.unit().name()])
    }

    fn yes_or_no(&mut self, answer: Option<bool>) -> &mut Self {
        self.text(answer.map_or("", |yes| if yes { "yes" } else { "no" }))
    }
}

pub(super) fn summary(results: &Results, rows: &mut Rows, out: &mut dyn Write) -> io::Result<()> {
    use Statistic::{CiHigh, CiLow, Mean, P5, P50, P95};
    header(rows, out, &[KEY, "mean,ci_low,ci_high,p5,p50,p95,seeds"])?;
    for variant in &results.variants {
        for figure in &variant.figures {
            let values = [Mean, CiLow, CiHigh, P5, P50, P95].map(|statistic| figure.statistics.get(statistic));
            rows.key(&variant.name, &figure.key).numbers(values).whole(figure.statistics.seeds).end(out)?;
        }
    }
    Ok(())
}

fn teams(results: &Results, rows: &mut Rows, out: &mut dyn Write) -> io::Result<()> {
    let keys = results.variants.iter().flat_map(|variant| &variant.figures).map(|figure| &figure.key);
    // A runway's resource names a team's own quota, which would take a column for each team.
    let keys = keys.filter(|key| key.team.is_some() && !key.metric.is_runway());
    let mut columns = BTreeSet::new();
    columns.extend(keys.map(|key| (key.metric, key.resource.as_str())));
    rows.texts(["variant", "team"]);
    columns
        .iter()
        .fold(&mut *rows, |rows, (metric, resource)| rows.text(&heading(metric.name(), resource)))
        .end(out)?;
    for variant in &results.variants {
        for figures in variant.figures.chunk_by(|a, b| a.key.team == b.key.team) {
            let Some(team) = &figures[0].key.team else { continue };
            let mut figures = figures.iter().filter(|figure| !figure.key.metric.is_runway()).peekable();
            let means = columns.iter().map(|&column| {
                let figure = figures.next_if(|figure| (figure.key.metric, figure.key.resource.as_str()) == column);
                figure.map(|figure| figure.statistics.mean)
            });
            rows.text(&variant.name).text(team).numbers(means).end(out)?;
        }
    }
    Ok(())
}

fn heading(name: &str, resource: &str) -> String {
    if resource.is_empty() { name.to_owned() } else { format!("{name}_{resource}") }
}

fn seeds(results: &Results, rows: &mut Rows, out: &mut dyn Write) -> io::Result<()> {
    header(rows, out, &[KEY, "seed,value"])?;
    for variant in &results.variants {
        for figure in &variant.figures {
            let key = rows.part(|part| part.key(&variant.name, &figure.key));
            for (index, &value) in figure.values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                rows.cells(&key).whole(results.seeds.first + index as u64).number(value).end(out)?;
            }
        }
    }
    Ok(())
}

fn timeseries(results: &Results, rows: &mut Rows, out: &mut dyn Write) -> io::Result<()> {
    let courses = results.variants.iter().flat_map(|variant| &variant.series);
    let mut columns = BTreeSet::new();
    columns.extend(courses.flat_map(|course| &course.columns).map(|(column, _)| column));
    let endings: &[&str] = if results.seeds.count > 1 { &["", "_low", "_high"] } else { &[""] };
    rows.texts(["variant", "team", "time", "date"]);
    for column in &columns {
        let name = heading(gauge_name(column.gauge), &column.resource);
        endings.iter().fold(&mut *rows, |rows, ending| rows.text(&format!("{name}{ending}")));
    }
    rows.end(out)?;
    results.variants.iter().try_for_each(|variant| variant_series(variant, &columns, endings.len(), rows, out))
}

fn variant_series(
    variant: &Variant,
    columns: &BTreeSet<&Column>,
    lines_in_band: usize,
    rows: &mut Rows,
    out: &mut dyn Write,
) -> io::Result<()> {
    let clock = &variant.clock;
    let starts = (0..clock.intervals()).map(|interval| Some(clock.interval * interval as i64));
    let starts: Vec<Rows> = starts.map(|start| rows.part(|part| part.instant(start, clock))).collect();
    let (zeros, none) = (vec![0.0; starts.len()], vec![f64::NAN; starts.len()]);
    for course in &variant.series {
        let who = rows.part(|part| part.text(&variant.name).text(course.team.as_deref().unwrap_or(WHOLE_CLUSTER)));
        let lines = columns.iter().flat_map(|column| {
            let band = match course.band(column.gauge, &column.resource) {
                Some(Band { mean, range: Some((low, high)) }) => [mean, low, high],
                Some(Band { mean, range: None }) => [mean; 3],
                None => [if column.gauge == Gauge::Limit { &none } else { &zeros }; 3],
            };
            band.into_iter().take(lines_in_band).map(Vec::as_slice)
        });
        // A line that stays level, as most limits do, is put into digits once.
        let level = |line: &[f64]| {
            let first = line.first().filter(|first| line.iter().all(|value| value.to_bits() == first.to_bits()))?;
            Some(rows.part(|part| part.number(*first)))
        };
        let lines: Vec<_> = lines.map(|line| (line, level(line))).collect();
        for (interval, start) in starts.iter().enumerate() {
            rows.cells(&who).cells(start);
            for (line, level) in &lines {
                match level {
                    Some(cell) => rows.cells(cell),
                    None => rows.number(line[interval]),
                };
            }
            rows.end(out)?;
        }
    }
    Ok(())
}

fn gauge_name(gauge: Gauge) -> &'static str {
    match gauge {
        Gauge::Submitted => "submitted",
        Gauge::Denied => "denied",
        Gauge::PendingMean => "pending_mean",
        Gauge::PendingPeak => "pending_peak",
        Gauge::RequestedMean => "requested_mean",
        Gauge::RequestedPeak => "requested_peak",
        Gauge::Limit => "limit",
    }
}

fn denials(results: &Results, rows: &mut Rows, out: &mut dyn Write) -> io::Result<()> {
    let counts = "denied,attempts,seeds,short_by,unit";
    header(rows, out, &["variant,team,workload,reason,quota,key", counts, "first_seed,first_time,first_date,message"])?;
    for variant in &results.variants {
        for denial in &variant.denials {
            let key = &denial.key;
            let unit = (!key.key.is_empty()).then(|| Unit::of_resource(&key.key));
            rows.texts([&variant.name, &key.team, &key.workload, key.reason.name(), &key.quota, &key.key]);
            rows.number(denial.objects).number(denial.attempts).whole(denial.seeds);
            rows.numbers([unit.map(|_| denial.short_by)]).text(unit.map_or("", Unit::name));
            rows.whole(denial.first_seed).instant(Some(denial.first), &variant.clock).text(&denial.message).end(out)?;
        }
    }
    Ok(())
}

fn runway(results: &Results, rows: &mut Rows, out: &mut dyn Write) -> io::Result<()> {
    header(rows, out, &[KEY, "p10,p10_date,p50,p50_date,p90,p90_date,never,seeds"])?;
    for variant in &results.variants {
        for runway in &variant.runway {
            rows.key(&variant.name, &runway.key);
            runway.percentiles.iter().fold(&mut *rows, |rows, &time| rows.instant(time, &variant.clock));
            rows.number(runway.never).whole(results.seeds.count).end(out)?;
        }
    }
    Ok(())
}

fn comparison(results: &Results, rows: &mut Rows, out: &mut dyn Write) -> io::Result<()> {
    header(rows, out, &[KEY, "baseline,value,change,ci_low,ci_high,within_noise,seeds"])?;
    for variant in &results.variants {
        for comparison in &variant.comparisons {
            let change = [Statistic::Mean, Statistic::CiLow, Statistic::CiHigh].map(|it| comparison.change.get(it));
            rows.key(&variant.name, &comparison.key).number(comparison.baseline).number(comparison.value);
            rows.numbers(change).yes_or_no(comparison.is_within_noise()).whole(comparison.change.seeds).end(out)?;
        }
    }
    Ok(())
}

fn expectations(results: &Results, rows: &mut Rows, out: &mut dyn Write) -> io::Result<()> {
    header(rows, out, &[KEY, "stat,min,max,got,holds,seeds_outside,seeds"])?;
    for verdict in &results.verdicts {
        rows.key(&verdict.variant, &verdict.key).text(verdict.statistic.name());
        rows.numbers([verdict.min, verdict.max, verdict.got]).yes_or_no(Some(verdict.holds()));
        rows.whole(verdict.seeds_outside).whole(verdict.seeds).end(out)?;
    }
    Ok(())
}

fn sizing(results: &Results, rows: &mut Rows, out: &mut dyn Write) -> io::Result<()> {
    header(rows, out, &["path,value,current,change,unit,low,high,step,raised"])?;
    for advice in results.sizing.iter().flat_map(|sizing| &sizing.recommendations) {
        let unit = advice.unit;
        // A value can be given to `--set` as it stands, so bytes keep their suffix.
        let quantity = |rows: &mut Rows, quantity: Option<Quantity>| match quantity {
            Some(bytes) if unit == Unit::Gibibytes => drop(rows.text(&bytes.to_string())),
            plain => drop(rows.numbers([plain.map(Quantity::to_f64)])),
        };
        rows.text(&advice.path);
        [Some(advice.value), advice.current].into_iter().for_each(|it| quantity(rows, it));
        rows.numbers([advice.current.map(|current| (advice.value - current).to_f64() / unit.scale())])
            .text(unit.name());
        [advice.range.0, advice.range.1, advice.step].into_iter().for_each(|it| quantity(rows, Some(it)));
        rows.yes_or_no(Some(advice.raised)).end(out)?;
    }
    Ok(())
}
