//! Contention and headroom: requests against capacity and against quotas, over time.

use plotters::style::RGBAColor;

use super::Studio;
use super::figure::{Chart, Panel, Plot, Swatch};
use super::palette::{INK, MUTED, NEUTRAL, colour_of};
use crate::manifest::measured_resource;
use crate::metrics::{Gauge, Metric, Unit};
use crate::report::focus::{pressure, tightest};
use crate::report::words::amount;
use crate::study::Course;

const NOTHING_REQUESTED: &str = "Nothing was admitted, so there are no requests to show.";

impl Studio<'_> {
    /// Demand by team against capacity, and the Pods that waited.
    pub(super) fn contention(&self) -> Chart {
        let mut panels = self.for_the_cluster(|cluster, resource| {
            let mut plot = self.timeline.plot(format!("Requested {}", with_unit(resource)));
            if let Some(total) = cluster.band(Gauge::RequestedMean, resource) {
                self.timeline.range(&mut plot, Gauge::RequestedMean, total, MUTED);
            }
            self.timeline.stack(&mut plot, &self.groups, Gauge::RequestedMean, resource);
            self.under_limit(plot, cluster, resource, "capacity")
        });
        panels.push(self.waiting());
        self.chart(
            "contention",
            "Who uses the cluster",
            "Each team's admitted requests, against what there is.",
            panels,
        )
    }

    /// The peaks of the cluster and of the worst few teams, against their limits.
    pub(super) fn headroom(&self) -> Chart {
        const MOST_TEAMS: usize = 4;
        let mut panels = self.for_the_cluster(|cluster, resource| self.peaks(cluster, resource, NEUTRAL));
        let limited = self.focus.teams.iter().filter_map(|team| {
            let course = team.course?;
            let refused = team.obstacles.first().map(|obstacle| measured_resource(obstacle.name()));
            let resource = refused.filter(|resource| pressure(course, resource).is_some()).or_else(|| tightest(course));
            Some((team.name, course, resource?))
        });
        let teams: Vec<_> = limited.take(MOST_TEAMS).collect();
        if teams.is_empty() {
            panels.push(Panel::Message("No team has a quota on anything that it uses.".into()));
        }
        for (team, course, resource) in teams {
            panels.push(self.peaks(course, resource, colour_of(&self.groups, team)));
        }
        let subtitle = "Peak requests against capacity, and against the tightest quota of the teams worst off.";
        self.chart("headroom", "How much room is left", subtitle, panels)
    }

    /// A panel for the two most contended resources, and for any more that nearly ran out.
    fn for_the_cluster(&self, panel: impl Fn(&Course, &str) -> Panel) -> Vec<Panel> {
        let Some(cluster) = self.focus.baseline.course(None).filter(|_| !self.focus.resources.is_empty()) else {
            return vec![Panel::Message(NOTHING_REQUESTED.into())];
        };
        let resources = self.focus.resources.iter().enumerate().take(4);
        let shown = resources.filter(|&(rank, resource)| rank < 2 || pressure(cluster, resource) >= Some(0.9));
        shown.map(|(_, resource)| panel(cluster, resource)).collect()
    }

    fn peaks(&self, course: &Course, resource: &str, colour: RGBAColor) -> Panel {
        let (team, unit) = (course.team.as_deref(), Unit::of_resource(resource));
        let least = self.focus.baseline.mean(team, Metric::HeadroomMin, resource).map(|least| match least {
            0.0.. => format!(", {} left at the least", amount(least, unit)),
            _ => format!(", {} short at the worst", amount(-least, unit)),
        });
        let title = format!("{}: {}{}", team.unwrap_or("Cluster"), with_unit(resource), least.unwrap_or_default());
        let mut plot = Plot { height: 110, ..self.timeline.plot(title) };
        if let Some(peaks) = course.band(Gauge::RequestedPeak, resource) {
            self.timeline.level(&mut plot, Gauge::RequestedPeak, peaks, colour, "peak requested");
        }
        self.under_limit(plot, course, resource, if team.is_some() { "quota" } else { "capacity" })
    }

    /// Adds the limit, unless it is so far above the requests that it would flatten them.
    fn under_limit(&self, mut plot: Plot, course: &Course, resource: &str, words: &str) -> Panel {
        let unit = Unit::of_resource(resource);
        match course.band(Gauge::Limit, resource).zip(pressure(course, resource)) {
            Some((limit, ..0.1)) => {
                let least = limit.mean.iter().copied().filter(|&limit| limit > 0.0).fold(f64::NAN, f64::min);
                plot.explain(Swatch::Stroke(INK), &format!("{words}: {}, off the scale", amount(least, unit)));
            }
            Some((limit, _)) => {
                plot.explain(Swatch::Stroke(INK), words);
                plot.line(&self.timeline.trace(Gauge::Limit, &limit.mean), INK);
            }
            None => {}
        }
        plot.fit(unit).into()
    }

    fn waiting(&self) -> Panel {
        let pending = self.focus.baseline.course(None).and_then(|cluster| cluster.band(Gauge::PendingPeak, ""));
        let Some(pending) = pending.filter(|band| band.mean.iter().any(|&pods| pods > 0.0)) else {
            return Panel::Message("No admitted Pod had to wait for a node.".into());
        };
        let mut plot = Plot { height: 90, ..self.timeline.plot("Pods waiting for a node".into()) };
        self.timeline.level(&mut plot, Gauge::PendingPeak, pending, NEUTRAL, "the most at once");
        plot.fit(Unit::Count).into()
    }
}

/// `cpu (cores)`. Other units are plain from the axis.
fn with_unit(resource: &str) -> String {
    if Unit::of_resource(resource) == Unit::Cores { format!("{resource} (cores)") } else { resource.to_owned() }
}
