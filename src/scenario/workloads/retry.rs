//! `on_denied`: what follows a refusal.

use crate::input::Node;
use crate::workload::Retry;
use crate::{Result, Time};

/// As the Job controller retries.
const USUAL: Retry = Retry { delay: Time::SECOND, factor: 2.0, max_delay: Time::MINUTE, give_up: Time::NEVER };
/// Where other controllers stop backing off.
const USUAL_CEILING: Time = Time::from_seconds(1000);

/// `drop`, `retry`, `{retry: DELAY}`, or `{retry: {delay, factor, max_delay, give_up}}`.
pub(super) fn read(node: &Node) -> Result<Option<Retry>> {
    if !node.is_map() {
        return node.one_of(&[("drop", None), ("retry", Some(USUAL))]);
    }
    let retry = node.fields(&["retry"])?.required("retry")?;
    let read_delay = |node: &Node| node.within(Time::MILLISECOND..=Time::DAY * 365);
    let fixed = |delay: Time| Retry { delay, factor: 1.0, max_delay: delay.max(USUAL_CEILING), ..USUAL };
    if !retry.is_map() {
        return read_delay(retry).map(fixed).map(Some);
    }
    let delay = retry.fields(&["delay", "factor", "max_delay", "give_up"])?.child("delay");
    let base = delay.map_or(Ok(USUAL), |delay| read_delay(delay).map(fixed))?;
    Ok(Some(Retry {
        delay: base.delay,
        factor: retry.get_within("factor", 1.0..=1000.0)?.unwrap_or(base.factor),
        max_delay: retry.get_within("max_delay", base.delay..=Time::DAY * 365)?.unwrap_or(base.max_delay),
        give_up: retry.get("give_up")?.unwrap_or(base.give_up),
    }))
}
