//! `daily`, `weekly`, `growth` and `time_zone`: how demand changes over time.

use jiff::civil;
use jiff::tz::TimeZone;

use super::distribution::{total_weight, weight};
use crate::input::Node;
use crate::plan::Clock;
use crate::time::Rate;
use crate::workload::Cycle;
use crate::{Result, Time};

pub(super) const KEYS: [&str; 4] = ["daily", "weekly", "growth", "time_zone"];
const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// The cycle that a map's [`KEYS`] describe.
pub(super) fn read(node: &Node, clock: &Clock) -> Result<Cycle> {
    let mut cycle = Cycle::flat(clock.anchor(), node.get("time_zone")?.unwrap_or(TimeZone::UTC));
    match node.child("daily") {
        Some(wave) if wave.is_map() => {
            let peak = time_of_day(wave.fields(&["peak", "ratio"])?.required("peak")?)?;
            cycle.set_daily_wave(peak, wave.required("ratio")?.within(1.0..=1e6)?);
        }
        Some(parts) => cycle.set_daily(&read_parts_of_day(parts)?),
        None => {}
    }
    if let Some(days) = node.child("weekly") {
        cycle.set_weekly(read_week(days)?);
    }
    if let Some(growth) = node.child("growth") {
        let (share, period) = read_growth(growth)?;
        cycle.set_growth(share, period);
    }
    Ok(cycle)
}

/// `14:30`, or the time since midnight: `14h`.
fn time_of_day(node: &Node) -> Result<Time> {
    let text = node.text()?;
    let on_clock = civil::Time::strptime("%H:%M", text).ok();
    let on_clock = on_clock.map(|time| Time::HOUR * time.hour().into() + Time::MINUTE * time.minute().into());
    let since_midnight = || text.parse().ok().filter(|&time| time <= Time::DAY && text.contains('h'));
    on_clock.or_else(since_midnight).ok_or_else(|| {
        node.error(format!("`{text}` is not a time of day")).remedy("write it as 14:30 or 14h, on a 24-hour clock")
    })
}

fn read_parts_of_day(node: &Node) -> Result<Vec<f64>> {
    if !node.is_list() || !96_usize.is_multiple_of(node.items().len()) {
        return Err(node
            .error("this does not cut the day into equal parts of whole quarter hours")
            .remedy("list 24 weights, one for each hour from midnight, or write {peak: \"14:00\", ratio: 3}"));
    }
    let weights = node.items().iter().map(weight).collect::<Result<Vec<_>>>()?;
    total_weight(node, weights.iter().copied())?;
    Ok(weights)
}

/// Seven weights from Monday, or weights by name, where a day left out has 1.
fn read_week(node: &Node) -> Result<[f64; 7]> {
    let days = match node.items() {
        _ if node.is_map() => node.fields(&DAYS).map(|week| DAYS.map(|day| week.child(day)))?,
        days if days.len() == DAYS.len() => std::array::from_fn(|day| days.get(day)),
        _ => {
            let remedy = "list seven weights from Monday, or name days, as in {sat: 0.2, sun: 0.2}";
            return Err(node.error("this does not give the seven days").remedy(remedy));
        }
    };
    let mut weights = [1.0; 7];
    for (slot, day) in weights.iter_mut().zip(days) {
        *slot = day.map_or(Ok(1.0), weight)?;
    }
    total_weight(node, weights.into_iter())?;
    Ok(weights)
}

/// `5%/30d`, as a share and a period.
fn read_growth(node: &Node) -> Result<(f64, Time)> {
    let read = |text: &str| {
        let (percent, period) = text.split_once('/')?;
        let share = percent.trim().strip_suffix('%')?.trim().parse::<f64>().ok()? / 100.0;
        let period = Time::from_seconds_f64(1.0 / format!("1/{period}").parse::<Rate>().ok()?.per_second);
        (share > -1.0 && share.is_finite()).then_some((share, period))
    };
    read(node.text()?).ok_or_else(|| {
        node.error(format!("`{node}` is not a rate of growth"))
            .remedy("write a percentage above -100% over a time, such as 5%/30d or 40%/y")
    })
}
