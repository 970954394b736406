//! Colours that colour-blind readers can tell apart: Okabe and Ito's for teams, and ramps of one hue for amounts.

use plotters::style::RGBAColor;

use crate::report::focus::{Focus, Standing};
use crate::report::titles::counted;

const fn rgb(hex: u32) -> RGBAColor {
    RGBAColor((hex >> 16) as u8, (hex >> 8) as u8, hex as u8, 1.0)
}

pub(super) const INK: RGBAColor = rgb(0x1c2330);
pub(super) const PAPER: RGBAColor = rgb(0xffffff);
pub(super) const MUTED: RGBAColor = rgb(0x566072);
pub(super) const GRID: RGBAColor = rgb(0xe6e9ee);
pub(super) const WARM_UP: RGBAColor = rgb(0xf7f0d8);
/// For what belongs to no team.
pub(super) const NEUTRAL: RGBAColor = rgb(0x566b8f);
/// For the teams that are shown together.
pub(super) const REST: RGBAColor = rgb(0xa9a49c);
pub(super) const BLUES: [RGBAColor; 5] = [rgb(0xeff5fb), rgb(0xcfe1f2), rgb(0x93c4de), rgb(0x4a97c9), rgb(0x1764ab)];
pub(super) const ORANGES: [RGBAColor; 3] = [rgb(0xfdd9a8), rgb(0xf79441), rgb(0xa63603)];
const TEAMS: [RGBAColor; 7] =
    [rgb(0x0072b2), rgb(0xe69f00), rgb(0x009e73), rgb(0xcc79a7), rgb(0x56b4e9), rgb(0xd55e00), rgb(0xd9cb2a)];

/// A colour to put behind a line of the same.
pub(super) fn faint(colour: RGBAColor) -> RGBAColor {
    RGBAColor(colour.0, colour.1, colour.2, 0.25)
}

/// Teams that are drawn as one.
pub(super) struct Group<'a> {
    pub label: String,
    pub colour: RGBAColor,
    pub teams: Vec<&'a Standing<'a>>,
}

impl<'a> Group<'a> {
    pub fn alone(team: &'a Standing<'a>, colour: RGBAColor) -> Self {
        Self { label: team.name.to_string(), colour, teams: vec![team] }
    }

    /// The teams that are not shown alone, if there are any.
    pub fn rest(teams: Vec<&'a Standing<'a>>) -> Option<Self> {
        (!teams.is_empty()).then(|| Self { label: counted(teams.len() as f64, "other team"), colour: REST, teams })
    }
}

/// The worst few teams and the largest, each alone, then the rest together.
///
/// A team's colour follows from its place among the names, not from its rank, so that it stays from run to run.
pub(super) fn groups<'a>(focus: &'a Focus<'a>) -> Vec<Group<'a>> {
    const WORST: usize = 4;
    let mut teams: Vec<_> = focus.teams.iter().collect();
    teams[WORST.min(focus.teams.len())..].sort_by(|a, b| b.size.total_cmp(&a.size));
    let rest = teams.split_off(TEAMS.len().min(teams.len()));
    let mut unused = TEAMS.map(Some);
    let alone = teams.into_iter().map(|team| {
        let place = focus.teams.iter().filter(|other| other.name < team.name).count();
        let colour = (place..place + TEAMS.len()).find_map(|place| unused[place % TEAMS.len()].take());
        Group::alone(team, colour.unwrap_or(REST))
    });
    alone.chain(Group::rest(rest)).collect()
}

/// The colour of a team.
pub(super) fn colour_of(groups: &[Group], team: &str) -> RGBAColor {
    let group = groups.iter().find(|group| matches!(group.teams[..], [only] if only.name == team));
    group.map_or(REST, |group| group.colour)
}
