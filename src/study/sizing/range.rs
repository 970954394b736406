//! `PATH=LOW..HIGH`, and the values in it that a search may choose.

use crate::quantity::Family;
use crate::{Error, Place, Quantity, Result};

/// A range of round values has at least about this many, so that the answer is not too coarse.
const FEWEST_STEPS: i128 = 16;
/// And at most about this many, since each doubling costs an evaluation.
const MOST_STEPS: i128 = 2048;

/// A path, which may hold wildcards, and the range to search it in.
#[derive(Clone, Debug)]
pub struct Vary {
    pub(super) path: String,
    pub(super) grid: Grid,
    pub(super) place: Place,
}

impl Vary {
    /// Reads `PATH=LOW..HIGH`.
    pub fn parse(text: &str) -> Result<Self> {
        let place = Place::named(&format!("--vary {text}"));
        let parts = text.rsplit_once('=').and_then(|(path, range)| Some((path, range.split_once("..")?)));
        let (path, (low, high)) = parts.ok_or_else(|| {
            place.error("there is no range").remedy("write PATH=LOW..HIGH, such as nodes.general.count=1..50")
        })?;
        let grid = Grid::parse(low.trim(), high.trim()).map_err(|error| error.at(&place))?;
        Ok(Self { path: path.trim().to_owned(), grid, place })
    }
}

/// Both ends of a range, and the multiples of a step between them, numbered from 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub low: Quantity,
    pub high: Quantity,
    pub step: Quantity,
    /// Whether the bounds are plain whole numbers.
    pub is_whole: bool,
}

impl Grid {
    fn parse(low: &str, high: &str) -> Result<Self> {
        let is_whole = [low, high].iter().all(|bound| bound.bytes().all(|byte| byte.is_ascii_digit()));
        let (low, high): (Quantity, Quantity) = (low.parse()?, high.parse()?);
        if low.milli() < 0 || low.milli() > high.milli() {
            return Err(Error::new("the range is empty or negative").remedy("give the lower bound first, from 0 up"));
        }
        let is_binary = low.family() == Family::Binary || high.family() == Family::Binary;
        let family = if is_binary { Family::Binary } else { Family::Decimal };
        let step = if is_whole { 1000 } else { round_step(low.milli(), high.milli(), is_binary) };
        Ok(Self { low, high, step: Quantity::new(step, family), is_whole })
    }

    /// The number of the highest value.
    pub(super) fn top(&self) -> i128 {
        let step = self.step.milli();
        if self.low.milli() == self.high.milli() {
            0
        } else {
            (self.high.milli() + step - 1) / step - self.low.milli() / step
        }
    }

    pub(super) fn value(&self, number: i128) -> Quantity {
        match number {
            0 => self.low,
            _ if number >= self.top() => self.high,
            _ => Quantity::new((self.low.milli() / self.step.milli() + number) * self.step.milli(), self.step.family()),
        }
    }
}

/// The unit that the bounds are written in (1Gi, 100m), made finer or coarser if the range needs it.
fn round_step(low: i128, high: i128, is_binary: bool) -> i128 {
    let (least, factor) = if is_binary { (1000, 2) } else { (1, 10) };
    let unit_at_most = if is_binary { 1000 << 30 } else { 10_i128.pow(12) };
    let mut step = least;
    while step < unit_at_most && low % (step * factor) == 0 && high % (step * factor) == 0 {
        step *= factor;
    }
    while step > least && (high - low) / step < FEWEST_STEPS {
        step /= factor;
    }
    while (high - low) / step > MOST_STEPS {
        step *= factor;
    }
    step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_bounds_step_by_one_and_quantities_by_a_round_amount() {
        let steps = [("1", "100000", "1"), ("1Gi", "512Gi", "1Gi"), ("0", "4Gi", "256Mi"), ("100m", "8", "100m")];
        for (low, high, step) in steps.into_iter().chain([("1Mi", "64Gi", "32Mi"), ("10G", "1T", "1G")]) {
            assert_eq!(Grid::parse(low, high).unwrap().step.to_string(), step, "{low}..{high}");
        }
    }

    #[test]
    fn the_ends_are_kept_and_the_values_between_are_round() {
        let grid = Grid::parse("1Mi", "64Gi").unwrap();
        let values = [0, 1, grid.top() - 1, grid.top()].map(|number| grid.value(number).to_string());
        assert_eq!(values, ["1Mi", "32Mi", "65504Mi", "64Gi"]);
        assert_eq!(Grid::parse("3", "3").unwrap().top(), 0);
    }
}
