//! Lays a chart out at a given width, and has plotters paint it.

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Ruler;
use super::figure::{Chart, Mark, Panel, Plot, Swatch};
use super::palette::{GRID, INK, MUTED};
use super::text::Font;

type Painted = Result<(), Box<dyn Error>>;

const MARGIN: i32 = 12;
const SWATCH: i32 = 14;
/// The least room for the labels of a y axis, so that plots above each other line up.
const GUTTER: i32 = 58;
/// Room for half of the last label of an x axis.
const OVERHANG: i32 = 14;
const PNG_ZOOM: i32 = 3;

impl Chart {
    /// The chart as an SVG document, `width` pixels wide.
    pub(crate) fn svg(&self, width: i32) -> crate::Result<String> {
        let layout = Layout::of(self, width);
        let mut svg = String::new();
        let backend = SVGBackend::with_string(&mut svg, layout.size(1));
        Brush { area: backend.into_drawing_area(), zoom: 1 }.paint(&layout).map_err(|error| self.failed(&error))?;
        Ok(svg)
    }

    /// The same picture as a PNG file, fine enough for a slide.
    pub(crate) fn png(&self, width: i32) -> crate::Result<Vec<u8>> {
        let layout = Layout::of(self, width);
        let (width, height) = layout.size(PNG_ZOOM);
        let (mut pixels, mut file) = (vec![0; 3 * width as usize * height as usize], Vec::new());
        let backend = BitMapBackend::with_buffer(&mut pixels, (width, height));
        let painted = Brush { area: backend.into_drawing_area(), zoom: PNG_ZOOM }.paint(&layout);
        painted.map_err(|error| self.failed(&error))?;
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder
            .write_header()
            .and_then(|mut png| png.write_image_data(&pixels))
            .map_err(|error| self.failed(&error))?;
        Ok(file)
    }

    fn failed(&self, error: &dyn std::fmt::Display) -> crate::Error {
        crate::Error::new(format!("cannot draw the {} chart: {error}", self.name))
    }
}

/// Where everything goes, in pixels from the top left corner.
struct Layout<'a> {
    width: i32,
    height: i32,
    items: Vec<((i32, i32), Item<'a>)>,
}

enum Item<'a> {
    Text(String, Font, RGBAColor),
    Swatch(Swatch),
    Plot { plot: &'a Plot, gutter: i32, width: i32, x: Ruler, y: Ruler },
}

impl<'a> Layout<'a> {
    fn of(chart: &'a Chart, width: i32) -> Self {
        let mut layout = Self { width, height: MARGIN, items: Vec::new() };
        layout.paragraph(&chart.title, Font::TITLE, INK);
        layout.paragraph(&chart.subtitle, Font::BODY, MUTED);
        for panel in &chart.panels {
            layout.height += MARGIN;
            match panel {
                Panel::Plot(plot) => layout.plot(plot),
                Panel::Message(message) => layout.paragraph(message, Font::BODY, INK),
            }
        }
        layout.height += MARGIN;
        layout
    }

    fn size(&self, zoom: i32) -> (u32, u32) {
        ((self.width * zoom) as u32, (self.height * zoom) as u32)
    }

    fn paragraph(&mut self, text: &str, font: Font, colour: RGBAColor) {
        for line in font.wrap(text, self.width - 2 * MARGIN) {
            self.items.push(((MARGIN, self.height + font.line() / 2), Item::Text(line, font, colour)));
            self.height += font.line();
        }
    }

    fn legend(&mut self, entries: &[(Swatch, String)]) {
        let (font, mut left) = (Font::BODY, self.width);
        for (swatch, words) in entries {
            let words = font.shorten(words, self.width - 3 * MARGIN - SWATCH);
            let width = SWATCH + 5 + font.width(&words);
            if left + width > self.width - MARGIN {
                (left, self.height) = (MARGIN, self.height + font.line());
            }
            let middle = self.height - font.line() / 2;
            self.items.push(((left, middle), Item::Swatch(*swatch)));
            self.items.push(((left + SWATCH + 5, middle), Item::Text(words, font, INK)));
            left += width + MARGIN;
        }
    }

    fn plot(&mut self, plot: &'a Plot) {
        let font = Font::BODY;
        self.paragraph(&plot.title, Font::HEADING, INK);
        self.legend(&plot.legend);
        let y = plot.y.upright(plot.height, self.width * 2 / 5);
        let gutter = (y.widest_label() + 10).max(GUTTER);
        let width = self.width - 2 * MARGIN - gutter - OVERHANG;
        let x = plot.x.level(width);
        self.items.push(((MARGIN, self.height + 10), Item::Plot { plot, gutter, width, x, y }));
        self.height += 10 + plot.height + font.line() + 6;
        for line in font.wrap(&plot.x.caption, width) {
            let left = MARGIN + gutter + (width - font.width(&line)) / 2;
            self.items.push(((left, self.height + font.line() / 2), Item::Text(line, font, MUTED)));
            self.height += font.line();
        }
    }
}

/// Paints a layout, `zoom` times its size.
struct Brush<Backend: DrawingBackend> {
    area: DrawingArea<Backend, Shift>,
    zoom: i32,
}

impl<Backend: DrawingBackend<ErrorType: 'static>> Brush<Backend> {
    fn paint(self, layout: &Layout) -> Painted {
        self.area.fill(&WHITE)?;
        for ((left, top), item) in &layout.items {
            let at = (left * self.zoom, top * self.zoom);
            match item {
                Item::Text(text, font, colour) => {
                    self.area.draw_text(text, &self.style(*font, *colour, HPos::Left), at)?;
                }
                Item::Swatch(swatch) => self.swatch(*swatch, at)?,
                Item::Plot { plot, gutter, width, x, y } => {
                    let size = ((gutter + width) * self.zoom, (plot.height + Font::BODY.line()) * self.zoom);
                    self.plot(&self.area.clone().shrink(at, size), plot, *gutter, x, y)?;
                }
            }
        }
        Ok(self.area.present()?)
    }

    fn style(&self, font: Font, colour: RGBAColor, side: HPos) -> TextStyle<'static> {
        font.face(self.zoom).color(&colour).pos(Pos::new(side, VPos::Center))
    }

    fn swatch(&self, swatch: Swatch, (left, middle): (i32, i32)) -> Painted {
        let (half, colour) = match swatch {
            Swatch::Fill(colour) => (5 * self.zoom, colour),
            Swatch::Stroke(colour) => (self.zoom, colour),
        };
        let corners = [(left, middle - half), (left + SWATCH * self.zoom, middle + half)];
        Ok(self.area.draw(&Rectangle::new(corners, colour.filled()))?)
    }

    fn plot(&self, area: &DrawingArea<Backend, Shift>, plot: &Plot, gutter: i32, x: &Ruler, y: &Ruler) -> Painted {
        let thin = self.zoom as u32;
        let mut frame = ChartBuilder::on(area)
            .y_label_area_size(gutter * self.zoom)
            .x_label_area_size(Font::BODY.line() * self.zoom)
            .build_cartesian_2d(x.clone(), y.clone())?;
        let mut mesh = frame.configure_mesh();
        if plot.y.rows().is_some() {
            mesh.disable_y_mesh();
        } else {
            mesh.disable_x_mesh();
        }
        mesh.bold_line_style(GRID.stroke_width(thin))
            .axis_style(MUTED.stroke_width(thin))
            .set_all_tick_mark_size(3 * self.zoom)
            .label_style(self.style(Font::BODY, MUTED, HPos::Left))
            .draw()?;

        let canvas = frame.plotting_area();
        let pixels_along = |span: f64| canvas.dim_in_pixel().0 as f64 * span / x.span() / f64::from(self.zoom);
        for mark in &plot.marks {
            match mark {
                Mark::Area(outline, colour) => canvas.draw(&Polygon::new(outline.clone(), colour))?,
                Mark::Line(points, colour) => {
                    canvas.draw(&PathElement::new(points.clone(), colour.stroke_width(2 * thin)))?;
                }
                Mark::Block(corners, colour) => canvas.draw(&Rectangle::new(*corners, colour.filled()))?,
                Mark::Span(along, colour) => {
                    let corners = [(along.start, plot.y.range.end), (along.end, plot.y.range.start)];
                    canvas.draw(&Rectangle::new(corners, colour.filled()))?;
                }
                Mark::Tag(at, text) => {
                    let text = Text::new(text.clone(), (7 * self.zoom, 0), self.style(Font::BODY, INK, HPos::Left));
                    canvas.draw(&(EmptyElement::at(*at) + text))?;
                }
                Mark::Dot(at, colour) => canvas.draw(&Circle::new(*at, 4 * self.zoom, colour.filled()))?,
                Mark::Label { room, text, .. } if f64::from(Font::BODY.width(text)) > pixels_along(*room) => {}
                Mark::Label { at, text, colour, .. } => {
                    canvas.draw(&Text::new(text.as_str(), *at, self.style(Font::BODY, *colour, HPos::Center)))?;
                }
            }
        }
        Ok(())
    }
}
