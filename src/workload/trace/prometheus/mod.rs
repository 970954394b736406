//! History from the metrics of kube-state-metrics in Prometheus.

mod client;
mod requests;

use std::collections::{BTreeMap, BTreeSet};

use client::{Client, Series, Stretch};
use jiff::Timestamp;

use super::Trace;
use crate::input::Moment;
use crate::manifest::{ResourceList, counts_bytes, is_container_resource, requested_resource};
use crate::quantity::Family;
use crate::{Error, Name, Quantity, Result, Time};

const MOST_STEPS: i64 = 2_000_000;

/// A Prometheus server, and what to ask it for. It has no `Debug`, which would print the token.
#[derive(Clone)]
pub struct Prometheus {
    /// The address that `/api/v1` is under.
    pub url: String,
    /// A bearer token.
    pub token: Option<String>,
    /// The start of the history.
    pub from: Timestamp,
    /// The end of the history.
    pub to: Timestamp,
    /// How closely to find the time at which an object was deleted.
    pub step: Time,
    /// Labels that every series must have, such as the name of a cluster.
    pub labels: Vec<(Name, Name)>,
}

/// What a Prometheus server knows of a cluster.
#[derive(Debug)]
pub struct Metrics {
    /// Its Pods and claims.
    pub trace: Trace,
    /// What each node offered at the end.
    pub nodes: BTreeMap<Name, ResourceList>,
    /// Each team's quota at the end.
    pub quotas: BTreeMap<Name, ResourceList>,
}

impl Prometheus {
    /// Runs the queries.
    pub fn fetch(&self) -> Result<Metrics> {
        self.check()?;
        let mut client = Client::new(self);
        let offered = client.series(("kube_node_status_allocatable", ""), ["node", "resource"], self.step)?;
        let labels = ["namespace", "resource", "resourcequota"];
        let hard = client.series(("kube_resourcequota", "type=\"hard\""), labels, self.step)?;
        // Nodes are always there, so where their series stop, so does the history.
        let end = offered.values().map(|stretches| latest(stretches).last).max().unwrap_or(self.span().1);
        let names = Resources(hard.keys().map(|[_, key, _]| requested_resource(key).unwrap_or(key).into()).collect());
        let mut trace = requests::read(&mut client, self, end, &names)?;
        trace.notes.append(&mut client.warnings);
        let mut nodes = BTreeMap::<Name, ResourceList>::new();
        for ([node, label], value) in at_end(&offered, end) {
            let resource = names.of(label);
            if resource == "pods" || is_container_resource(&resource) {
                nodes.entry(node.clone()).or_default().set(&resource, amount(&resource, value));
            }
        }
        let quotas = quotas(&hard, end, &mut trace.notes);
        Ok(Metrics { trace, nodes, quotas })
    }

    fn check(&self) -> Result<()> {
        let (from, to) = self.span();
        if from >= to {
            return Err(Error::new("--from is not before --to").remedy("swap them"));
        }
        if self.step < Time::SECOND || (to - from).micros() / self.step.micros() > MOST_STEPS {
            return Err(Error::new(format!("a step of {} is too short", self.step))
                .remedy(format!("use at least 1s, and at most {MOST_STEPS} steps")));
        }
        let is_name = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') && !name.is_empty();
        self.labels.iter().find(|(label, _)| !is_name(label)).map_or(Ok(()), |(label, _)| {
            Err(Error::new(format!("`{label}` is not the name of a label")).remedy("use letters, digits and `_`"))
        })
    }

    /// The start and the end, in whole seconds since 1970.
    fn span(&self) -> (Time, Time) {
        let seconds = |date| Time::from_seconds(Moment::from(date).time.micros() / Time::SECOND.micros());
        (seconds(self.from), seconds(self.to))
    }
}

fn latest(stretches: &[Stretch]) -> Stretch {
    stretches[stretches.len() - 1]
}

/// The values of the series that last to `end`.
fn at_end<const N: usize>(series: &Series<N>, end: Time) -> impl Iterator<Item = (&[Name; N], f64)> {
    series.iter().filter(move |(_, all)| latest(all).last >= end).map(|(labels, all)| (labels, latest(all).value))
}

/// A table has one limit for each team and key, and the metrics do not show scopes. Of several limits the largest is
/// the likeliest to be the one without a scope.
fn quotas(hard: &Series<3>, end: Time, notes: &mut Vec<String>) -> BTreeMap<Name, ResourceList> {
    let (mut quotas, mut names) = (BTreeMap::<Name, ResourceList>::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for ([team, key, name], value) in at_end(hard, end) {
        quotas.entry(team.clone()).or_default().raise_to(&[(key, amount(key, value))].into_iter().collect());
        names.entry(team.as_str()).or_default().insert(name);
    }
    let several: Vec<&str> = names.into_iter().filter(|(_, names)| names.len() > 1).map(|(team, _)| team).collect();
    if !several.is_empty() {
        let teams = several.join(", ");
        notes.push(format!("the metrics show no scopes; these teams get the largest limits of their quotas: {teams}"));
    }
    quotas
}

/// Bytes print with binary suffixes, as people write them.
fn amount(key: &str, value: f64) -> Quantity {
    let milli = value.trunc() as i128 * 1000 + (value.fract() * 1000.0).round() as i128;
    Quantity::new(milli, if counts_bytes(key) { Family::Binary } else { Family::Decimal })
}

/// The resources that quotas name. Other metrics have `_` for every mark in a name.
struct Resources(BTreeSet<Name>);

impl Resources {
    fn of(&self, label: &str) -> Name {
        const DOMAINS: [&str; 7] = ["com", "io", "ai", "org", "net", "sh", "dev"];
        if let Some(known) = self.0.iter().find(|name| name.replace(['.', '/', '-'], "_") == label) {
            return known.clone();
        }
        let words: Vec<&str> = label.split('_').collect();
        match words[..words.len() - 1].iter().rposition(|word| DOMAINS.contains(word)) {
            Some(last) => format!("{}/{}", words[..=last].join("."), words[last + 1..].join("-")).into(),
            None => words.join("-").into(),
        }
    }
}
