//! The charts. Each is first described as marks in the units of its data, then laid out and painted by plotters.

mod axis;
mod blocked;
mod draw;
mod figure;
mod heat;
mod palette;
mod text;
mod timeline;
mod usage;
mod whatif;

pub(super) use figure::Chart;
use figure::Panel;
use palette::Group;
pub(super) use timeline::Timeline;

use super::focus::Focus;

/// The most points along a line: about one for every three pixels.
const SLICES: usize = 240;

/// Every chart that applies, the most telling first.
pub(super) fn all(focus: &Focus) -> Vec<Chart> {
    let studio =
        Studio { focus, groups: palette::groups(focus), timeline: Timeline::new(&focus.baseline.clock, SLICES) };
    let baseline = [studio.contention(), studio.denials(), studio.headroom(), studio.heat_map(), studio.waits()];
    studio.sweep().into_iter().chain(studio.variants()).chain(baseline).collect()
}

/// What all charts are made from.
struct Studio<'a> {
    focus: &'a Focus<'a>,
    groups: Vec<Group<'a>>,
    timeline: Timeline<'a>,
}

impl Studio<'_> {
    /// A chart that names its scenario and seeds, since it may be shown far from them.
    fn chart(&self, name: &'static str, title: &str, about: &str, panels: Vec<Panel>) -> Chart {
        let results = self.focus.results;
        let variant =
            if results.variants.len() > 1 && !matches!(name, "sweep" | "variants") { ", baseline" } else { "" };
        let seeds = match results.seeds.count {
            1 => "one seed".to_owned(),
            count => format!("mean of {count} seeds"),
        };
        let subtitle = format!("{about} Scenario {}{variant}, {seeds}.", results.name);
        Chart { name, title: title.to_owned(), subtitle, panels }
    }
}
