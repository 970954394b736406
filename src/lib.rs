//! A discrete-event Kubernetes capacity simulator.
//!
//! It replays synthetic or recorded Pods and claims against ResourceQuotas and finite nodes, with the rules of
//! kube-apiserver, kube-scheduler and the workload controllers. The `quotasim` command is a thin layer over this
//! library.
//!
//! # Run a scenario
//!
//! A [`scenario::Scenario`] is a file with all that it names. It gives a [`plan::Plan`], from which an
//! [`engine::Simulation`] builds the cluster once and then runs any number of seeds, on any number of threads.
//!
//! ```
//! use quotasim::engine::Simulation;
//! use quotasim::metrics::Metric;
//! use quotasim::scenario::{Override, Scenario};
//! use quotasim::Place;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("scenario.yaml");
//! std::fs::write(&path, "
//! duration: 10h
//! nodes: {general: {count: 2, cpu: 4, memory: 16Gi}}
//! teams: {web: {quota: {requests.cpu: 2}}}
//! workloads:
//!   builds: {team: web, arrivals: {every: 1h, batch: 3}, pod: {cpu: 1}, duration: 30m}
//! ")?;
//! let scenario = Scenario::load(&path, &[])?;
//! let denied = |overrides: &[Override]| -> quotasim::Result<Option<f64>> {
//!     let figures = Simulation::new(scenario.plan(overrides)?)?.run(1)?.figures;
//!     let figure = figures.iter().find(|(key, _)| key.team.is_none() && key.metric == Metric::PodsDenied);
//!     Ok(figure.map(|&(_, value)| value))
//! };
//!
//! // Of each hour's three Pods, the quota lets two in.
//! assert_eq!(denied(&[])?, Some(10.0));
//!
//! // An override asks what would happen otherwise, to the very same arrivals.
//! let more = Override::parse("teams.web.quota.requests.cpu=3", Place::named("what-if"))?;
//! assert_eq!(denied(&[more])?, Some(0.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Ask about one instant
//!
//! An [`engine::Preview`] says what Kubernetes would answer to manifests now.
//!
//! ```
//! use quotasim::engine::{Preview, Request};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("objects.yaml");
//! std::fs::write(&path, "
//! {apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {cpu: 1}}}
//! ---
//! {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}
//! ")?;
//! let requests = Request::read_all(&path, "web")?;
//! let mut cluster = Preview::new(requests.iter(), Vec::new())?;
//! let answers: Vec<_> = requests.iter().map(|request| cluster.submit(request)).collect();
//! assert_eq!(
//!     answers[1].message,
//!     r#"pods "p" is forbidden: exceeded quota: q, requested: cpu=2, used: cpu=0, limited: cpu=1"#
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Go further
//!
//! - [`study`] runs seeds and variants in parallel, with intervals, checks and sizing; [`report`] writes the files.
//! - [`plan::QuotaPolicy`] is a rule of your own that moves quotas during a run.
//! - [`engine::Simulation::run_with_events`] tells what happens to each object.

mod admission;
mod api;
mod autoscale;
pub mod cli;
mod cluster;
mod controller;
pub mod engine;
mod error;
mod fleet;
pub mod input;
pub mod manifest;
pub mod metrics;
pub mod plan;
mod processor;
pub mod quantity;
pub mod random;
pub mod report;
pub mod scenario;
mod scheduler;
pub mod size;
mod starter;
mod storage;
pub mod study;
pub mod time;
pub mod workload;
mod world;

pub use error::{Error, Place, Result};
pub use quantity::Quantity;
pub use time::Time;

/// The name of anything: short text that is cheap to copy.
pub type Name = smol_str::SmolStr;
