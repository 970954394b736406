//! Writes the charts and the page.

use super::focus::Focus;
use super::{Folder, charts, page};
use crate::Result;
use crate::study::Results;

/// The width of a chart, in pixels.
const WIDE: i32 = 860;

/// Writes `charts/*.svg`, on request `charts/*.png`, and `report.html`.
pub(super) fn write_pictures(results: &Results, folder: &mut Folder, with_png: bool) -> Result<()> {
    let focus = Focus::on(results);
    let mut drawn = Vec::new();
    for chart in charts::all(&focus) {
        let svg = chart.svg(WIDE)?;
        folder.write(&format!("charts/{}.svg", chart.name), |file| file.write_all(svg.as_bytes()))?;
        if with_png {
            let png = chart.png(WIDE)?;
            folder.write(&format!("charts/{}.png", chart.name), |file| file.write_all(&png))?;
        }
        drawn.push((chart, svg));
    }
    let page = page::render(&focus, drawn)?;
    folder.write("report.html", |file| file.write_all(page.as_bytes()))
}
