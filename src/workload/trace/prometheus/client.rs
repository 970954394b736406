//! Range queries against Prometheus' HTTP API, a page at a time.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::BufReader;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use ureq::Agent;
use ureq::tls::TlsConfig;

use super::Prometheus;
use crate::{Error, Name, Result, Time};

/// Far below Prometheus' limit of 11,000 points a series, since it also limits the samples of a whole answer.
const POINTS_IN_A_PAGE: i64 = 240;
const MOST_PAGE_BYTES: u64 = 4 << 30;
const PATIENCE: Duration = Duration::from_secs(300);

/// A stretch of time in which a series had one value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub(super) first: Time,
    pub(super) last: Time,
    pub(super) value: f64,
}

/// The stretches of each series, by the values of the labels that were asked for.
pub(super) type Series<const N: usize> = BTreeMap<[Name; N], Vec<Stretch>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    error: String,
    warnings: Vec<String>,
    data: Option<Matrix>,
}

#[derive(Deserialize)]
struct Matrix {
    result: Vec<Samples>,
}

#[derive(Deserialize)]
struct Samples {
    metric: BTreeMap<Name, Name>,
    values: Vec<(f64, Name)>,
}

pub(super) struct Client<'a> {
    agent: Agent,
    server: &'a Prometheus,
    /// What the server said about its answers, such as that they are partial.
    pub(super) warnings: Vec<String>,
}

impl<'a> Client<'a> {
    pub(super) fn new(server: &'a Prometheus) -> Self {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds in seconds where aws-lc takes minutes"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build();
        let config = Agent::config_builder().tls_config(tls).http_status_as_error(false).max_redirects(0);
        Self { agent: config.timeout_global(Some(PATIENCE)).build().into(), server, warnings: Vec::new() }
    }

    /// The largest value of a metric in each `step`, among the series that agree in `labels`. That joins the series
    /// of a Pod from before and after it had a node. `filter` is more matchers.
    pub(super) fn series<const N: usize>(
        &mut self,
        (metric, filter): (&str, &str),
        labels: [&str; N],
        step: Time,
    ) -> Result<Series<N>> {
        let mut matchers = String::new();
        for (label, value) in &self.server.labels {
            _ = write!(matchers, "{label}={},", serde_json::Value::from(value.as_str()));
        }
        // A range holds both its ends before Prometheus 3, so a whole step would count some samples twice.
        let (by, range) = (labels.join(","), step.micros() / 1000 - 1);
        // Every Pod has a series for every phase, which is zero while it is in another.
        let comparison = if metric == "kube_pod_status_phase" { " > 0" } else { "" };
        let query = format!("max by ({by}) (max_over_time({metric}{{{matchers}{filter}}}[{range}ms])){comparison}");
        let (from, to) = self.server.span();
        let (mut series, mut start) = (Series::new(), to - step * ((to - from).micros() / step.micros()));
        while start <= to {
            let end = (start + step * (POINTS_IN_A_PAGE - 1)).min(to);
            for Samples { metric, values } in self.page(&query, start, end, step)? {
                let key = labels.map(|label| metric.get(label).cloned().unwrap_or_default());
                extend(series.entry(key).or_default(), &values, step);
            }
            start = end + step;
        }
        series.retain(|_, stretches| !stretches.is_empty());
        Ok(series)
    }

    fn page(&mut self, query: &str, start: Time, end: Time, step: Time) -> Result<Vec<Samples>> {
        let mut request = self.agent.get(format!("{}/api/v1/query_range", self.server.url.trim_end_matches('/')));
        for (name, time) in [("start", start), ("end", end), ("step", step)] {
            request = request.query(name, time.seconds().to_string());
        }
        if let Some(token) = &self.server.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.query("query", query).call();
        let response =
            response.map_err(|error| self.failure(&error.to_string(), "check --url, and that it is reachable"))?;
        let status = response.status();
        let body = response.into_body().into_with_config().limit(MOST_PAGE_BYTES).reader();
        let answer = serde_json::from_reader::<_, Answer>(BufReader::new(body)).unwrap_or_default();
        for warning in answer.warnings {
            let warning = format!("Prometheus warns: {}", self.censor(&warning));
            self.warnings.extend((!self.warnings.contains(&warning)).then_some(warning));
        }
        let remedy = match (answer.data, status.as_u16()) {
            (Some(matrix), 200) => return Ok(matrix.result),
            (_, 401 | 403) => "put a bearer token that may run queries in PROMETHEUS_TOKEN",
            (_, 400 | 422 | 503) => "ask for less with a longer --step, or with --label",
            _ => "give the address that /api/v1/query_range is under, such as http://localhost:9090",
        };
        Err(self.failure(format!("it answered {status} without series. {}", answer.error).trim_end(), remedy))
    }

    fn failure(&self, cause: &str, remedy: &str) -> Error {
        Error::new(format!("Prometheus cannot be queried: {}", self.censor(cause))).remedy(remedy)
    }

    /// A server can quote a request, and an address can hold a password.
    fn censor(&self, text: &str) -> String {
        let secrets = self.server.token.iter().chain([&self.server.url]).filter(|secret| !secret.is_empty());
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "...")).replace(char::is_control, " ")
    }
}

/// Adds samples to a series. A missed scrape or a restart of the exporter does not break a stretch.
fn extend(stretches: &mut Vec<Stretch>, samples: &[(f64, Name)], step: Time) {
    let longest_gap = step + Time::MINUTE * 15;
    for (time, value) in samples {
        let Some(value) = value.parse::<f64>().ok().filter(|value| (0.0..1e18).contains(value)) else { continue };
        let time = Time::from_seconds_f64(*time);
        match stretches.last_mut() {
            Some(stretch) if stretch.value == value && time - stretch.last <= longest_gap => stretch.last = time,
            _ => stretches.push(Stretch { first: time, last: time, value }),
        }
    }
}
