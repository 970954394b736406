//! How a Pod's charge comes about, container by container.

use super::Preview;
use crate::admission::cost;
use crate::controller::template_of;
use crate::manifest::{Body, Container, Manifest, Object, PodSpec, PodTemplate, Requirements, ResourceList};

/// The Pod that an object is, or that it makes.
pub(in crate::engine) fn pod_of(object: &Object) -> Option<PodTemplate> {
    match &object.body {
        Body::Pod(pod) => Some(PodTemplate { metadata: object.metadata.clone(), spec: pod.spec.clone() }),
        body => template_of(body).map(|template| PodTemplate::clone(&template.pod)),
    }
}

impl Preview {
    /// Lines that say what each container of a Pod, or of a workload's Pod, adds to its charge. Empty for other kinds.
    pub fn explain(&mut self, manifest: &Manifest) -> Vec<String> {
        let team = self.plane.key_of(&manifest.object).ok().and_then(|key| key.team);
        let Some((team, PodTemplate { spec: written, .. })) = team.zip(pod_of(&manifest.object)) else {
            return Vec::new();
        };
        let mut spec = written.clone();
        // A class that is missing has been reported, and the amounts are complete all the same.
        _ = self.plane.world.rules.complete(team, &mut spec);
        let mut lines = Vec::new();
        for (index, container) in spec.all_containers().enumerate() {
            let own = written.all_containers().find(|own| own.name == container.name).map(|own| &own.resources);
            let role = if index < spec.containers.len() {
                "container"
            } else if container.is_sidecar() {
                "sidecar"
            } else {
                "init container"
            };
            lines.push(format!("{role} {}: {}", container.name, amounts(&container.resources, own)));
        }
        if !spec.resources.is_empty() {
            lines.push(format!("pod level, in place of the containers' sum: {}", amounts(&spec.resources, None)));
        }
        if !spec.overhead.is_empty() {
            lines.push(format!(
                "overhead of RuntimeClass {}: {}",
                spec.runtime_class_name,
                list(&spec.overhead, |_| "")
            ));
        }
        lines.push(format!("charged: {}", amounts(&cost::total(&spec), None)));
        lines.extend(decisive_init_containers(&spec));
        lines
    }
}

/// Requests and limits, marking those that were not `written`.
fn amounts(final_amounts: &Requirements, written: Option<&Requirements>) -> String {
    let source = |name: &str, is_request: bool| match written {
        Some(own) if is_request && own.requests.get(name).is_some() => "",
        Some(own) if own.limits.get(name).is_some() && is_request => " (from the limit)",
        Some(own) if own.limits.get(name).is_none() => " (LimitRange default)",
        _ => "",
    };
    let Requirements { requests, limits } = final_amounts;
    format!(
        "requests {}; limits {}",
        list(requests, |name| source(name, true)),
        list(limits, |name| source(name, false))
    )
}

fn list(amounts: &ResourceList, remark: impl Fn(&str) -> &'static str) -> String {
    let items: Vec<String> = amounts.iter().map(|(name, amount)| format!("{name}={amount}{}", remark(name))).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// A line for each request that an init container sets, by needing more than all that runs after it.
fn decisive_init_containers(spec: &PodSpec) -> Vec<String> {
    let (mut running, total) = (spec.clone(), cost::container_requests(spec));
    running.init_containers.retain(Container::is_sidecar);
    let running = cost::container_requests(&running);
    let raised = total
        .iter()
        .filter(|(name, amount)| amount.milli() > running.milli(name) && spec.resources.requests.get(name).is_none());
    let line = |(name, amount): (&crate::Name, _)| {
        let init = spec
            .init_containers
            .iter()
            .filter(|init| !init.is_sidecar())
            .max_by_key(|init| init.resources.requests.milli(name))?;
        Some(format!(
            "init container {} sets the {name} request: {amount}, where the running Pod needs {}",
            init.name,
            running.get(name).unwrap_or_default()
        ))
    };
    raised.filter_map(line).collect()
}
