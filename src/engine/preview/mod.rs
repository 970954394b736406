//! What Kubernetes would say to objects now: the same model as a run, with no time passing.

mod explain;
mod request;
mod state;

pub(super) use explain::pod_of;
pub use request::{Request, Response};
pub use state::{PodReport, QuotaReport, Shortage};

use std::collections::BTreeSet;

use crate::api::{ControlPlane, Outcome, Rejection};
use crate::manifest::{Body, LimitedResource, Manifest};
use crate::world::{Limits, World};
use crate::{Result, Time};

/// A cluster that settles at once: Pods are ready when placed and gone when deleted, and retries need no wait.
pub struct Preview {
    pub(super) plane: ControlPlane,
}

impl Preview {
    /// A cluster made of the exported objects among `requests`, ready to be given each request in turn.
    ///
    /// If there are only manifests and no Node, every admitted Pod is taken to run, so that quotas alone decide.
    pub fn new<'a>(requests: impl Iterator<Item = &'a Request> + Clone, limited: Vec<LimitedResource>) -> Result<Self> {
        let manifests = || requests.clone().filter_map(Request::manifest);
        let has = |test: fn(&Body) -> bool| manifests().any(|manifest| test(&manifest.object.body));
        let mut world = World::new(limited, false);
        (world.deferred, world.calendar.end) = (Some(Vec::new()), Time::ZERO);
        world.is_unbounded =
            manifests().count() == requests.clone().count() && !has(|body| matches!(body, Body::Node(_)));
        world.storage.assumes_classes = world.is_unbounded && !has(|body| matches!(body, Body::StorageClass(_)));
        let mut plane = ControlPlane::new(world);
        plane.restore(manifests().filter(|manifest| manifest.object.exists()))?;
        plane.world.renew_budget();
        plane.place_restored();
        Ok(Self { plane })
    }

    /// The same, with other limits than [`Limits::USUAL`].
    pub fn within(mut self, limits: Limits) -> Self {
        self.plane.world.budget.limits = limits;
        self
    }

    /// Answers one request. Controllers and the scheduler act on it, but what was refused before is not tried again.
    pub fn submit(&mut self, request: &Request) -> Response {
        if let Some(Manifest { object, .. }) = request.manifest().filter(|manifest| manifest.object.exists()) {
            return request::line(200, &object.api_version, &object.kind, &object.metadata.name, "exists");
        }
        let world = &mut self.plane.world;
        world.advance(world.now() + Time::TICK);
        world.calendar.end = world.now();
        world.renew_budget();
        let outcome = request.perform(&mut self.plane);
        self.plane.catch_up();
        outcome.unwrap_or_else(|Rejection { code, message }| Response { code, message })
    }

    /// Gives all that was refused its turn again, until nothing more gets in.
    ///
    /// It fails if this, or an earlier request, has taken the cluster past its [`Limits`].
    pub fn settle(&mut self) -> Result<()> {
        self.plane.catch_up();
        loop {
            let world = &mut self.plane.world;
            let (admissions, now) = (world.admissions(), world.now());
            for timer in world.deferred.replace(Vec::new()).unwrap_or_default() {
                world.calendar.set(timer.at(now));
            }
            self.plane.catch_up();
            self.plane.world.check_budget()?;
            if self.plane.world.admissions() == admissions {
                return Ok(());
            }
        }
    }

    /// Whether Pods are placed on nodes, and not just taken to run.
    pub fn has_nodes(&self) -> bool {
        !self.plane.world.is_unbounded
    }

    /// What was given and is not simulated.
    pub fn notes(&self) -> Vec<String> {
        let world = &self.plane.world;
        let no_nodes = (world.is_unbounded && world.cluster.pods.len() > 0)
            .then(|| "No Node was given, so only admission was checked, and not whether the Pods fit.".into());
        let unbound = world.storage.claims.iter().filter(|(_, claim)| claim.binding.is_none());
        let missing = unbound.map(|(_, claim)| &world.storage.classes[claim.class]).filter(|class| !class.is_declared);
        let missing = missing.map(|class| match class.name.as_str() {
            "" => "No default StorageClass was given, so claims that name no class stay unbound.".into(),
            name => format!("No StorageClass `{name}` was given, so its claims stay unbound."),
        });
        world
            .notes
            .iter()
            .cloned()
            .chain(no_nodes)
            .chain(missing.collect::<BTreeSet<_>>())
            .chain(self.plane.unenforced_keys())
            .collect()
    }
}

impl Outcome {
    fn answer(self) -> (u16, &'static str) {
        match self {
            Self::Created => (201, "created"),
            Self::Configured => (200, "configured"),
            Self::Unchanged => (200, "unchanged"),
        }
    }
}
