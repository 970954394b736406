//! What a chart shows, apart from its size and its file format.

use std::ops::Range;

use plotters::style::RGBAColor;

use super::axis::Axis;
use crate::metrics::Unit;

/// A place in a plot, in the units of its axes.
pub(super) type Point = (f64, f64);

/// Panels, one above the other, under one title.
pub(crate) struct Chart {
    /// The stem of its file's name.
    pub name: &'static str,
    pub title: String,
    pub(super) subtitle: String,
    pub(super) panels: Vec<Panel>,
}

/// A part of a chart.
pub(super) enum Panel {
    Plot(Box<Plot>),
    /// Stands where a plot would have been empty, and says why.
    Message(String),
}

/// Marks between two axes.
pub(super) struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    /// Of the area between the axes, in pixels.
    pub height: i32,
    /// In the order of painting.
    pub marks: Vec<Mark>,
    /// Drawn above the plot, never on it.
    pub legend: Vec<(Swatch, String)>,
}

/// Something painted in a plot.
pub(super) enum Mark {
    /// A filled outline.
    Area(Vec<Point>, RGBAColor),
    Line(Vec<Point>, RGBAColor),
    /// A rectangle between two corners.
    Block([Point; 2], RGBAColor),
    /// A stretch of the x axis, from bottom to top.
    Span(Range<f64>, RGBAColor),
    Dot(Point, RGBAColor),
    /// Text to the right of a point.
    Tag(Point, String),
    /// Text centred on a point, left out if it is wider than `room` along the x axis.
    Label {
        at: Point,
        room: f64,
        text: String,
        colour: RGBAColor,
    },
}

/// The sample beside a legend's words.
#[derive(Clone, Copy)]
pub(super) enum Swatch {
    Fill(RGBAColor),
    Stroke(RGBAColor),
}

impl Plot {
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        let height = y.rows().map_or(150, |rows| 22 * rows as i32);
        Self { title: title.into(), x, y, height, marks: Vec::new(), legend: Vec::new() }
    }

    /// Makes the y axis take in every area, line and dot.
    pub fn fit(self, unit: Unit) -> Self {
        let points = self.marks.iter().flat_map(|mark| match mark {
            Mark::Area(points, _) | Mark::Line(points, _) => points.as_slice(),
            Mark::Dot(point, _) => std::slice::from_ref(point),
            _ => &[],
        });
        Self { y: Axis::amounts(unit, points.map(|point| point.1)), ..self }
    }

    /// Adds to the legend, unless the words are there already.
    pub fn explain(&mut self, swatch: Swatch, words: &str) {
        if self.legend.iter().all(|(_, known)| known != words) {
            self.legend.push((swatch, words.to_owned()));
        }
    }

    /// Fills what lies between two lines.
    pub fn band(&mut self, mut lower: Vec<Point>, upper: &[Point], colour: RGBAColor) {
        lower.extend(upper.iter().rev());
        self.marks.push(Mark::Area(lower, colour));
    }

    /// Draws a line, broken wherever it has no value.
    pub fn line(&mut self, points: &[Point], colour: RGBAColor) {
        let pieces = points.split(|point| point.1.is_nan()).filter(|piece| piece.len() > 1);
        self.marks.extend(pieces.map(|piece| Mark::Line(piece.to_vec(), colour)));
    }
}

impl From<Plot> for Panel {
    fn from(plot: Plot) -> Self {
        Self::Plot(Box::new(plot))
    }
}
