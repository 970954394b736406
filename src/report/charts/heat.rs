//! Teams by time: how full each was, and when it was refused.

use super::Studio;
use super::axis::Axis;
use super::figure::{Chart, Mark, Panel, Plot, Swatch};
use super::palette::{BLUES, Group, ORANGES, REST};
use super::timeline::Timeline;
use crate::metrics::Gauge;
use crate::report::focus::{Standing, tightest};

const MOST_TEAMS: usize = 15;
const COLUMNS: usize = 48;
/// The shares of requests refused at which the colour darkens.
const REFUSED_STEPS: [f64; 2] = [0.01, 0.1];
const REFUSED: [&str; 3] = ["refused: to 1%", "to 10%", "more"];
const USED: [&str; 5] = ["used: to 20%", "to 40%", "to 60%", "to 80%", "to 100%"];

impl Studio<'_> {
    pub(super) fn heat_map(&self) -> Chart {
        let panel = match self.focus.teams.as_slice() {
            [] => Panel::Message("The scenario has no teams.".into()),
            teams => self.teams_by_time(teams),
        };
        let subtitle = "Blue is a team's use of its tightest quota, or of its own peak if it has none. \
                        Orange is where requests were refused.";
        self.chart("teams", "When each team is under pressure", subtitle, vec![panel])
    }

    fn teams_by_time(&self, teams: &[Standing]) -> Panel {
        let clock = &self.focus.baseline.clock;
        let timeline = Timeline::new(clock, COLUMNS);
        let (few, rest) = teams.split_at(teams.len().min(MOST_TEAMS));
        let few = few.iter().map(|team| Group::alone(team, REST));
        let rows: Vec<_> = few.chain(Group::rest(rest.iter().collect())).collect();

        let mut plot = Plot::new("", Axis::time(clock), Axis::of_rows(rows.iter().map(|row| row.label.clone())));
        let shades = BLUES.into_iter().zip(USED).chain(ORANGES.into_iter().zip(REFUSED));
        shades.for_each(|(colour, words)| plot.explain(Swatch::Fill(colour), words));
        for (row, Group { teams, .. }) in (0..).map(f64::from).zip(&rows) {
            let [denied, submitted] = [Gauge::Denied, Gauge::Submitted].map(|gauge| timeline.total(teams, gauge, ""));
            let shade = |(slice, used): (usize, f64)| match denied[slice] / submitted[slice] {
                refused if refused > 0.0 => ORANGES[REFUSED_STEPS.partition_point(|&step| step <= refused)],
                _ => BLUES[((used * BLUES.len() as f64) as usize).min(BLUES.len() - 1)],
            };
            let shades: Vec<_> = self.fullness(&timeline, teams).into_iter().enumerate().map(shade).collect();
            let runs = timeline.runs(&shades);
            plot.marks.extend(runs.map(|(from, to, shade)| Mark::Block([(from, row - 0.45), (to, row + 0.45)], shade)));
        }
        plot.into()
    }

    /// For each slice, requests over the quota of a single team that has one, or else over their own peak.
    fn fullness(&self, timeline: &Timeline, teams: &[&Standing]) -> Vec<f64> {
        let limited = if let [team] = teams { team.course.and_then(tightest) } else { None };
        let used = timeline.total(teams, Gauge::RequestedMean, limited.unwrap_or(self.focus.main_resource()));
        let peak = used.iter().copied().fold(0.0, f64::max);
        let limits = limited.map(|resource| timeline.total(teams, Gauge::Limit, resource));
        let limit = |slice: usize| limits.as_ref().map(|limits| limits[slice]).filter(|limit| !limit.is_nan());
        used.iter().enumerate().map(|(slice, used)| used / limit(slice).unwrap_or(peak)).collect()
    }
}
