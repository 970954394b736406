//! Variants with their intervals, the curve of a sweep, and the heat map of a two-way sweep.

use super::Studio;
use super::axis::Axis;
use super::figure::{Chart, Mark, Panel, Plot, Point, Swatch};
use super::palette::{BLUES, INK, NEUTRAL, ORANGES, PAPER, faint};
use crate::Quantity;
use crate::metrics::{FigureKey, Unit};
use crate::report::titles;
use crate::report::words::amount;
use crate::study::{self, Statistics, Variant};

impl Studio<'_> {
    /// The baseline and the named variants, if there are any.
    pub(super) fn variants(&self) -> Option<Chart> {
        const MOST: usize = 20;
        let named: Vec<_> = self.focus.results.variants.iter().filter(|variant| variant.point.is_empty()).collect();
        let shown = named.get(..named.len().min(MOST)).filter(|shown| shown.len() > 1)?;
        let panels = self.focus.telling.iter().map(|key| self.intervals(key, shown)).collect();
        let subtitle = if named.len() > MOST { format!("The first {MOST} variants.") } else { String::new() };
        Some(self.chart("variants", "How the variants compare", &subtitle, panels))
    }

    fn intervals(&self, key: &FigureKey, variants: &[&Variant]) -> Panel {
        let figures: Vec<_> = variants.iter().map(|variant| statistics(variant, key)).collect();
        let bounds: Vec<_> = variants.iter().map(|variant| self.bounds(key, variant)).collect();
        let ends = figures.iter().flatten().flat_map(|figure| <[f64; 2]>::from(interval(figure)));
        let x = Axis::amounts(key.unit(), ends.chain(bounds.concat()));
        let (end, y) = (x.range.end, Axis::of_rows(variants.iter().map(|variant| variant.name.to_string())));
        let mut plot = Plot::new(titles::of_figure(key), x.with_margin(), y);
        for ((row, figure), bounds) in (0..).map(f64::from).zip(figures).zip(bounds) {
            bounds.into_iter().for_each(|bound| expect(&mut plot, [(bound, row - 0.5), (bound, row + 0.5)]));
            let Some(figure) = figure else {
                plot.marks.push(Mark::Tag((0.0, row), "no observations".into()));
                continue;
            };
            let (low, high) = interval(figure);
            if low < high {
                plot.marks.push(Mark::Block([(low, row - 0.3), (high, row + 0.3)], faint(NEUTRAL)));
                plot.explain(Swatch::Fill(faint(NEUTRAL)), INTERVAL);
            }
            plot.marks.push(Mark::Dot((figure.mean, row), NEUTRAL));
            plot.marks.push(Mark::Tag((end, row), amount(figure.mean, key.unit())));
        }
        plot.into()
    }

    /// The sweep, if there is one. Axes past the second stay at their first value.
    pub(super) fn sweep(&self) -> Option<Chart> {
        let results = self.focus.results;
        let is_shown = |point: &[usize]| !point.is_empty() && point.iter().skip(2).all(|&index| index == 0);
        let points: Vec<_> = results.variants.iter().filter(|variant| is_shown(&variant.point)).collect();
        let keys = self.focus.telling.iter();
        let panels = match results.sweep.as_slice() {
            [] => return None,
            [only] => keys.map(|key| self.curve(key, only, &points)).collect(),
            [across, down, ..] => keys.map(|key| self.grid(key, [across, down], &points)).collect(),
        };
        let held = results.sweep.iter().skip(2).map(|axis| format!("With {} at {}.", axis.path, axis.values[0]));
        let title = format!("The effect of {}", titles::listed(results.sweep.iter().take(2).map(|axis| &axis.path)));
        Some(self.chart("sweep", &title, &held.collect::<Vec<_>>().join(" "), panels))
    }

    fn curve(&self, key: &FigureKey, axis: &study::Axis, points: &[&Variant]) -> Panel {
        let (x, places) = spread(axis);
        let placed = points.iter().filter_map(|variant| Some((places[variant.point[0]], statistics(variant, key)?)));
        let mut placed: Vec<_> = placed.collect();
        if placed.is_empty() {
            return Panel::Message(format!("{}: no observations.", titles::of_figure(key)));
        }
        placed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let along = |value: fn(&Statistics) -> f64| placed.iter().map(|&(x, figure)| (x, value(figure))).collect();
        let means: Vec<Point> = along(|figure| figure.mean);

        let title = titles::of_figure(key) + if key.unit() == Unit::Cores { ", in cores" } else { "" };
        let (left, right) = (x.range.start, x.range.end);
        let mut plot = Plot::new(title, x.captioned(&axis.path), Axis::amounts(key.unit(), []));
        if placed.iter().any(|(_, figure)| figure.min < figure.max) {
            plot.band(along(|figure| interval(figure).0), &along(|figure| interval(figure).1), faint(NEUTRAL));
            plot.explain(Swatch::Fill(faint(NEUTRAL)), INTERVAL);
        }
        for bound in self.bounds(key, points[0]) {
            expect(&mut plot, [(left, bound), (right, bound)]);
        }
        plot.line(&means, NEUTRAL);
        plot.marks.extend(means.iter().map(|&point| Mark::Dot(point, NEUTRAL)));
        plot.fit(key.unit()).into()
    }

    fn grid(&self, key: &FigureKey, [across, down]: [&study::Axis; 2], points: &[&Variant]) -> Panel {
        let cells = points.iter().filter_map(|&variant| Some((variant, statistics(variant, key)?.mean)));
        let (least, most) = cells.clone().fold((f64::NAN, f64::NAN), |(a, b), (_, mean)| (a.min(mean), b.max(mean)));
        if least.is_nan() {
            return Panel::Message(format!("{}: no observations.", titles::of_figure(key)));
        }
        let x = Axis::columns(across.values.clone()).captioned(format!("across: {}; down: {}", across.path, down.path));
        let mut plot = Plot::new(titles::of_figure(key), x, Axis::of_rows(down.values.clone()));
        plot.explain(Swatch::Fill(BLUES[0]), &amount(least, key.unit()));
        plot.explain(Swatch::Fill(BLUES[BLUES.len() - 1]), &amount(most, key.unit()));
        let verdicts = self.focus.results.verdicts.iter();
        let failed: Vec<_> = verdicts.filter(|verdict| verdict.key == *key && !verdict.holds()).collect();
        for (variant, mean) in cells {
            let (column, row) = (variant.point[0] as f64, variant.point[1] as f64);
            let shade = (((mean - least) / (most - least) * BLUES.len() as f64) as usize).min(BLUES.len() - 1);
            let to = |right: f64| [(column - 0.49, row - 0.46), (column + right, row + 0.46)];
            plot.marks.push(Mark::Block(to(0.49), BLUES[shade]));
            if failed.iter().any(|verdict| verdict.variant == variant.name) {
                plot.marks.push(Mark::Block(to(-0.41), ORANGES[1]));
                plot.explain(Swatch::Fill(ORANGES[1]), "fails the expectation");
            }
            let colour = if shade == BLUES.len() - 1 { PAPER } else { INK };
            plot.marks.push(Mark::Label { at: (column, row), room: 0.95, text: amount(mean, key.unit()), colour });
        }
        plot.into()
    }

    /// What the mean of a variant's figure is expected to stay within.
    fn bounds(&self, key: &FigureKey, variant: &Variant) -> Vec<f64> {
        let verdicts = self.focus.results.verdicts.iter().filter(|it| it.variant == variant.name && it.key == *key);
        let on_the_mean = verdicts.filter(|verdict| verdict.statistic == study::Statistic::Mean);
        on_the_mean.flat_map(|verdict| [verdict.min, verdict.max]).flatten().collect()
    }
}

const INTERVAL: &str = "95% interval";

fn expect(plot: &mut Plot, line: [Point; 2]) {
    plot.line(&line, ORANGES[1]);
    plot.explain(Swatch::Stroke(ORANGES[1]), "expectation");
}

fn statistics<'a>(variant: &'a Variant, key: &FigureKey) -> Option<&'a Statistics> {
    variant.figure(key.team.as_deref(), key.metric, &key.resource).map(|figure| &figure.statistics)
}

/// The interval of the mean; with one seed, just the mean.
fn interval(figure: &Statistics) -> (f64, f64) {
    figure.interval.unwrap_or((figure.mean, figure.mean))
}

/// An x axis for a sweep, and where each value is on it: to scale if all are quantities, else evenly.
fn spread(axis: &study::Axis) -> (Axis, Vec<f64>) {
    let read = |value: &String| Quantity::parse(value.as_bytes()).ok().map(Quantity::to_f64);
    let places: Vec<f64> = axis.values.iter().map(read).collect::<Option<_>>().unwrap_or_default();
    let mut ticks: Vec<_> = places.iter().copied().zip(axis.values.iter().cloned()).collect();
    ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
    match ticks.as_slice() {
        [(least, _), .., (most, _)] if least < most => {
            let margin = (most - least) * 0.04;
            (Axis::marked(least - margin..most + margin, ticks), places)
        }
        _ => (Axis::columns(axis.values.clone()), (0..axis.values.len()).map(|index| index as f64).collect()),
    }
}
