//! Labels, tolerations and spread in the room of one cell, as kubectl writes them.

use crate::Name;
use crate::manifest::{HOSTNAME_LABEL, LabelSelector, Labels, SpreadConstraint, Toleration, ZONE_LABEL};
use crate::{Error, Result};

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ';', ' ']).filter(|item| !item.is_empty())
}

/// `disk=ssd;tier=web`
pub(crate) fn labels(text: &str) -> Result<Labels> {
    let pair = |item: &str| match item.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((Name::from(key), Name::from(value))),
        _ => Err(Error::new(format!("`{item}` is not a label")).remedy("write key=value, with `;` between labels")),
    };
    items(text).map(pair).collect()
}

/// `gpu=true:NoSchedule;spot`, or `*` for every taint.
pub(crate) fn tolerations(text: &str) -> Result<Vec<Toleration>> {
    const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
    let toleration = |item: &str| {
        let (taint, effect) = item.split_once(':').unwrap_or((item, ""));
        if !effect.is_empty() && !EFFECTS.contains(&effect) {
            return Err(Error::unknown("effect", effect, EFFECTS));
        }
        let (key, operator, value) = taint.split_once('=').map_or((taint, "Exists", ""), |(k, v)| (k, "Equal", v));
        let key = if key == "*" { "" } else { key };
        let (key, operator, value, effect) = (key.into(), operator.into(), value.into(), effect.into());
        Ok(Toleration { key, operator, value, effect, toleration_seconds: None })
    };
    items(text).map(toleration).collect()
}

/// `zone;node:2`: topology keys, each with the most skew allowed among the Pods that have `labels`.
pub(crate) fn spread(text: &str, labels: &Labels) -> Result<Vec<SpreadConstraint>> {
    let constraint = |item: &str| {
        let (key, skew) = item.split_once(':').unwrap_or((item, "1"));
        let max_skew = skew.parse().ok().filter(|&skew| skew > 0).ok_or_else(|| {
            Error::new(format!("`{item}` is not a spread"))
                .remedy("write zone, node or a label key, then `:2` for a skew of 2")
        })?;
        Ok(SpreadConstraint {
            max_skew,
            topology_key: topology_key(key).into(),
            when_unsatisfiable: "DoNotSchedule".into(),
            label_selector: Some(LabelSelector { match_labels: labels.clone(), ..LabelSelector::default() }),
            ..SpreadConstraint::default()
        })
    };
    items(text).map(constraint).collect()
}

/// The label that `zone` or `node` is short for.
pub(crate) fn topology_key(word: &str) -> &str {
    match word {
        "zone" => ZONE_LABEL,
        "node" | "hostname" => HOSTNAME_LABEL,
        key => key,
    }
}

/// Labels as [`labels`] reads them.
pub(crate) fn labels_text(labels: &Labels) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(";")
}

/// Tolerations as [`tolerations`] reads them, without the timed ones that every Pod is given.
pub(crate) fn tolerations_text(tolerations: &[Toleration]) -> String {
    let text = |Toleration { key, operator, value, effect, .. }: &Toleration| {
        let taint = if operator == "Exists" { key.to_string() } else { format!("{key}={value}") };
        format!("{}:{effect}", if taint.is_empty() { "*" } else { &taint }).trim_end_matches(':').to_owned()
    };
    let is_given = |it: &&Toleration| it.toleration_seconds.is_some() && it.key.starts_with("node.kubernetes.io/");
    tolerations.iter().filter(|it| !is_given(it)).map(text).collect::<Vec<_>>().join(";")
}

/// The required constraints as [`spread`] reads them.
pub(crate) fn spread_text(constraints: &[SpreadConstraint]) -> String {
    let required = constraints.iter().filter(|constraint| is_required(constraint));
    required.map(|it| format!("{}:{}", it.topology_key, it.max_skew)).collect::<Vec<_>>().join(";")
}

pub(crate) fn is_required(constraint: &SpreadConstraint) -> bool {
    constraint.when_unsatisfiable == "DoNotSchedule"
}
