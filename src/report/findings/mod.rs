//! What the results mean, in plain sentences.

mod answers;
mod capacity;
mod controllers;
mod idle;
mod refusals;

pub(super) use refusals::of_team;

use super::focus::Focus;
use super::words::{amount, moment};
use crate::Time;
use crate::metrics::Unit;
use crate::plan::Clock;
use crate::study::Runway;

/// One thing that a reader should know.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub tone: Tone,
    /// A sentence that can stand alone.
    pub headline: String,
    /// The sentences behind it.
    pub detail: String,
}

/// Whether a finding calls for action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Trouble,
    Fine,
    Neutral,
}

impl Tone {
    pub fn name(self) -> &'static str {
        match self {
            Self::Trouble => "trouble",
            Self::Fine => "fine",
            Self::Neutral => "neutral",
        }
    }

    fn says(self, headline: impl Into<String>) -> Finding {
        Finding { tone: self, headline: headline.into(), detail: String::new() }
    }
}

impl Finding {
    /// With one more sentence, if there is one.
    fn and(mut self, sentence: impl Into<Option<String>>) -> Self {
        if let Some(sentence) = sentence.into() {
            self.detail.extend([if self.detail.is_empty() { "" } else { " " }, &sentence]);
        }
        self
    }
}

/// The answer to the question asked, then who was blocked and by what, what stood idle, and what the variants change.
pub(super) fn all(focus: &Focus) -> Vec<Finding> {
    [answers::all, refusals::all, capacity::all, controllers::all, idle::all, answers::variants]
        .into_iter()
        .flat_map(|find| find(focus))
        .collect()
}

/// When something first ran out: its median across seeds, or else how rare that was.
fn ran_out(runway: &Runway, clock: &Clock, seeds: usize) -> String {
    match runway.percentiles[1] {
        Some(time) if seeds == 1 || runway.percentiles == [Some(time); 3] => when(time, clock),
        Some(time) => format!("{} (the median across seeds)", when(time, clock)),
        None => format!("in only {:.0} of {seeds} seeds", (1.0 - runway.never) * seeds as f64),
    }
}

/// `on 2027-01-04 06:00`, `after 2.5 days`.
fn when(time: Time, clock: &Clock) -> String {
    match clock.start {
        _ if time == Time::ZERO => "at the very start".to_owned(),
        Some(_) => format!("on {}", moment(time, clock)),
        None => format!("after {}", amount(time.seconds(), Unit::Seconds)),
    }
}
