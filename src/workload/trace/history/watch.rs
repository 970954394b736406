//! The output of `kubectl get --watch -o json`, whose events carry no time of their own.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::state::State;
use super::templates::parse;
use super::{History, Kind, time_of};
use crate::input::Log;
use crate::{Name, Result, Time};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default)]
    change: Name,
    /// Without `--output-watch-events`, each entry is the object itself.
    #[serde(borrow)]
    object: Option<&'a RawValue>,
}

/// The watch of one kind; a file can hold one after the other.
#[derive(Clone, Copy, Default)]
struct Watch {
    /// The latest time that any object has shown. Events are in order, so none is earlier.
    clock: Time,
    /// Whether the opening list of what already exists is over.
    is_live: bool,
}

pub(super) fn read(log: &mut Log, history: &mut History) -> Result<()> {
    let mut watches = [Watch::default(); 2];
    loop {
        let event: Event = log.parse()?;
        let object: &RawValue = event.object.map_or_else(|| log.parse(), Ok)?;
        take(history, &mut watches, &event.change, object.get()).map_err(|error| error.at(&log.place()))?;
        if !log.advance()? {
            return Ok(());
        }
    }
}

fn take(history: &mut History, watches: &mut [Watch; 2], change: &str, object: &str) -> Result<()> {
    if matches!(change, "BOOKMARK" | "ERROR") {
        return Ok(());
    }
    let state: State = parse(object)?;
    let Some(kind) = Kind::named(&state.kind) else {
        history.caveat(&format!("{} events in a watch, which are not replayed", state.kind));
        return Ok(());
    };
    let (key, watch) = (state.key(kind), &mut watches[kind as usize]);
    let created = state.created().unwrap_or(watch.clock);
    watch.clock = watch.clock.max(created).max(latest_date(object, &state)?);
    let known = history.find(&key, &state);
    watch.is_live |= known.is_some();
    if known.is_none() {
        if state.is_finished() {
            return Ok(());
        }
        // What the watch saw being created was Pending. It began after anything else was.
        if !watch.is_live && state.status.phase != "Pending" {
            history.trace.begins = history.trace.begins.max(Some(created));
        }
        history.discover(&key, &state, object, created)?;
    } else if history.live(&key).is_some() {
        let blueprint = history.blueprint(&key, object)?;
        history.resize(&key, watch.clock, blueprint);
    }
    history.follow(history.latest[&key], kind, &state, watch.clock);
    if change == "DELETED" {
        history.end(&key, watch.clock);
    }
    Ok(())
}

/// The latest time at which an object says that something happened to it.
fn latest_date(object: &str, state: &State) -> Result<Time> {
    const LISTS: [(&str, &str); 3] = [
        ("/metadata/managedFields", "/time"),
        ("/status/conditions", "/lastTransitionTime"),
        ("/status/containerStatuses", "/state/terminated/finishedAt"),
    ];
    let object: Value = parse(object)?;
    let dates = LISTS.into_iter().flat_map(|(list, date)| {
        let items = object.pointer(list).and_then(Value::as_array).into_iter().flatten();
        items.filter_map(move |item| item.pointer(date)?.as_str()?.parse().ok().map(time_of))
    });
    // A deletion's timestamp is the end of its grace period.
    let grace = Time::from_seconds(state.metadata.deletion_grace_period_seconds.unwrap_or_default().max(0));
    let deleted = state.metadata.deletion_timestamp.map(|date| time_of(date) - grace);
    Ok(dates.chain(deleted).max().unwrap_or_default())
}
