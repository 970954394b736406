//! Recordings as the plain tables that a scenario reads: a trace, a node list and a quota table.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use jiff::Timestamp;

use super::sheet::Rows;
use crate::admission::cost;
use crate::manifest::{
    Affinity, CPU, MEMORY, PodTemplate, Requirements, ResourceList, allows_overcommit, counts_bytes,
};
use crate::size::Size;
use crate::workload::{Arrival, Blueprint, Life, Trace, brief};
use crate::{Name, Quantity, Time};

const FIRST_COLUMNS: [&str; 10] =
    ["time", "namespace", "name", "kind", CPU, MEMORY, "storage", "class", "duration", "end"];

/// The cells that all the rows of one blueprint share.
type Cells = BTreeMap<String, String>;

/// Writes a CSV trace. Returns notes on what it has no room for.
pub fn write_trace(trace: &Trace, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let totals: Vec<_> =
        trace.blueprints().iter().map(|it| it.pod.as_ref().map(|pod| cost::total(&pod.spec))).collect();
    let shared: Vec<_> = trace.blueprints().iter().zip(&totals).map(|(it, total)| cells(it, total.as_ref())).collect();
    let others: BTreeSet<&str> = shared.iter().flat_map(Cells::keys).map(String::as_str).collect();
    let others = others.into_iter().filter(|column| !FIRST_COLUMNS.contains(column));
    let (columns, mut rows) = (FIRST_COLUMNS.into_iter().chain(others).collect::<Vec<_>>(), Rows::new(false));
    rows.texts(columns.iter().copied()).end(out)?;
    for (name, arrival) in trace.recorded() {
        let index = arrival.blueprint as usize;
        for &column in &columns {
            let own = own_cell(column, &arrival, trace, &trace.blueprints()[index], totals[index].as_ref());
            let text = own.as_deref().or(shared[index].get(column).map(String::as_str));
            rows.text(if column == "name" { name } else { text.unwrap_or_default() });
        }
        rows.end(out)?;
    }
    rows.flush(out)?;
    Ok(losses(trace))
}

/// Writes a row for each name, and a column for each key that any of them has.
pub(crate) fn write_amounts(first: &str, table: &BTreeMap<Name, ResourceList>, out: &mut dyn Write) -> io::Result<()> {
    let keys: BTreeSet<&str> = table.values().flat_map(ResourceList::names).map(Name::as_str).collect();
    let mut rows = Rows::new(false);
    rows.text(first).texts(keys.iter().copied()).end(out)?;
    for (name, amounts) in table {
        rows.text(name);
        keys.iter().for_each(|key| _ = rows.text(&amounts.get(key).map_or_default(|it| spell(key, it))));
        rows.end(out)?;
    }
    rows.flush(out)
}

/// A few bytes get their unit, since a bare number of them is refused.
fn spell(key: &str, amount: Quantity) -> String {
    let is_bare = amount.to_string().ends_with(|last: char| last.is_ascii_digit() || last == 'm');
    if counts_bytes(key) && is_bare && (1..1 << 30).contains(&amount.ceil()) {
        format!("{}B", amount.ceil())
    } else {
        amount.to_string()
    }
}

fn own_cell(
    column: &str,
    arrival: &Arrival,
    trace: &Trace,
    blueprint: &Blueprint,
    total: Option<&Requirements>,
) -> Option<String> {
    let instant = |time: Time| match trace.is_dated() {
        _ if time.micros().abs() >= Time::NEVER.micros() => None,
        true => Some(time.after(Timestamp::UNIX_EPOCH).to_string()),
        false => Some(time.seconds().to_string()),
    };
    let amount = |milli: i64, like: Option<Quantity>| {
        like.filter(|_| milli > 0).map(|like| spell(column, Quantity::new(milli.into(), like.family())))
    };
    match (column, arrival.life) {
        ("time", _) => instant(arrival.time),
        ("duration", Life::Runs(span)) => Some(span.seconds().to_string()),
        ("end", Life::Until(end)) => instant(end),
        ("storage", _) => amount(arrival.storage, blueprint.claim.as_ref().map(|claim| claim.spec.storage())),
        _ => {
            Size::RESOURCES.into_iter().find_map(|(resource, request, limit)| match column.strip_suffix(resource)? {
                "" => amount(arrival.size.0[request], total?.requests.get(resource)),
                "limits." => amount(arrival.size.0[limit], total?.limits.get(resource)),
                _ => None,
            })
        }
    }
}

fn cells(blueprint: &Blueprint, total: Option<&Requirements>) -> Cells {
    let kind = if blueprint.pod.is_some() { "Pod" } else { "PVC" };
    let mut cells = Cells::from([("namespace".into(), blueprint.team.to_string()), ("kind".into(), kind.into())]);
    if let Some(claim) = &blueprint.claim {
        cells.insert("storage".into(), spell("storage", claim.spec.storage()));
        cells.insert("class".into(), claim.spec.storage_class_name.clone().unwrap_or_default().into());
    }
    if let Some((pod, Requirements { requests, limits })) = blueprint.pod.as_ref().zip(total) {
        let mut requests = requests.clone();
        requests.fill_from(limits);
        cells.extend(requests.iter().map(|(resource, amount)| (resource.to_string(), spell(resource, amount))));
        // Where only some containers have a limit, their sum can be below the requests.
        let limits =
            limits.iter().filter(|(name, limit)| allows_overcommit(name) && limit.milli() >= requests.milli(name));
        cells.extend(limits.map(|(resource, amount)| (format!("limits.{resource}"), spell(resource, amount))));
        cells.extend(traits(pod).map(|(column, text)| (column.into(), text)));
    }
    cells.retain(|_, text| !text.is_empty());
    cells
}

fn traits(PodTemplate { metadata, spec }: &PodTemplate) -> [(&'static str, String); 6] {
    let spread = brief::spread_text(&spec.topology_spread_constraints);
    [
        ("priority_class", spec.priority_class_name.to_string()),
        ("deadline", spec.active_deadline_seconds.map_or_default(|seconds| seconds.to_string())),
        ("node_selector", brief::labels_text(&spec.node_selector)),
        ("tolerations", brief::tolerations_text(&spec.tolerations)),
        ("labels", if spread.is_empty() { String::new() } else { brief::labels_text(&metadata.labels) }),
        ("spread", spread),
    ]
}

fn losses(trace: &Trace) -> Vec<String> {
    let specs = || trace.blueprints().iter().filter_map(|blueprint| Some(&blueprint.pod.as_ref()?.spec));
    let lost = [
        ("affinity", specs().any(|spec| spec.affinity != Affinity::default())),
        ("host ports", specs().flat_map(|spec| &spec.containers).flat_map(|it| &it.ports).any(|it| it.host_port > 0)),
        ("preferred spread", specs().flat_map(|it| &it.topology_spread_constraints).any(|it| !brief::is_required(it))),
        ("a Pod's separate containers", specs().any(|spec| spec.all_containers().count() > 1)),
        ("the values of priority classes", specs().any(|spec| !spec.priority_class_name.is_empty())),
        ("a change of size, which becomes a second row", trace.recorded().any(|(_, arrival)| !arrival.counted)),
    ];
    let lost: Vec<&str> = lost.into_iter().filter(|&(_, is_lost)| is_lost).map(|(what, _)| what).collect();
    let loss = (!lost.is_empty()).then(|| format!("a CSV trace has no column for: {}", lost.join("; ")));
    trace.notes().iter().cloned().chain(loss).collect()
}
