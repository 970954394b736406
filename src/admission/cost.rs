//! What a Pod's containers come to together. Quotas, LimitRanges and the scheduler all count this way.

use std::borrow::Cow;

use crate::Quantity;
use crate::manifest::{CPU, Container, MEMORY, PodSpec, PodStatus, Requirements, ResourceList, is_hugepages};
use crate::quantity::Family;

/// What the scheduler scores a container at when it requests no cpu or no memory.
const ASSUMED: [(&str, Quantity); 2] =
    [(CPU, Quantity::new(100, Family::Decimal)), (MEMORY, Quantity::new(1000 * (200 << 20), Family::Binary))];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quality {
    BestEffort,
    Burstable,
    Guaranteed,
}

/// The larger of: the containers with all sidecars; and each init container with the sidecars before it.
pub(crate) fn of_containers<'a>(
    spec: &'a PodSpec,
    part: impl Fn(&'a Container) -> Cow<'a, ResourceList>,
) -> ResourceList {
    let (mut running, mut sidecars, mut starting) = <(ResourceList, ResourceList, ResourceList)>::default();
    spec.containers.iter().for_each(|container| running.add_all(&part(container)));
    for container in &spec.init_containers {
        let own = part(container);
        if container.is_sidecar() {
            running.add_all(&own);
            sidecars.add_all(&own);
            starting.raise_to(&sidecars);
        } else {
            let mut with_sidecars = own.into_owned();
            with_sidecars.add_all(&sidecars);
            starting.raise_to(&with_sidecars);
        }
    }
    running.raise_to(&starting);
    running
}

pub(crate) fn container_requests(spec: &PodSpec) -> ResourceList {
    of_containers(spec, |container| Cow::Borrowed(&container.resources.requests))
}

pub(crate) fn container_limits(spec: &PodSpec) -> ResourceList {
    of_containers(spec, |container| Cow::Borrowed(&container.resources.limits))
}

/// Whether a Pod can state this resource for all its containers at once.
pub(crate) fn is_pod_level(resource: &str) -> bool {
    matches!(resource, CPU | MEMORY) || is_hugepages(resource)
}

fn replaced(mut total: ResourceList, pod_level: &ResourceList) -> ResourceList {
    pod_level.iter().filter(|(name, _)| is_pod_level(name)).for_each(|(name, amount)| total.set(name, amount));
    total
}

/// The Pod's requests and limits without its overhead.
pub(crate) fn before_overhead(spec: &PodSpec) -> Requirements {
    Requirements {
        requests: replaced(container_requests(spec), &spec.resources.requests),
        limits: replaced(container_limits(spec), &spec.resources.limits),
    }
}

/// The Pod's requests and limits. Overhead does not turn no limit into a limit.
pub(crate) fn total(spec: &PodSpec) -> Requirements {
    let mut total = before_overhead(spec);
    total.requests.add_all(&spec.overhead);
    for (name, amount) in spec.overhead.iter() {
        if total.limits.milli(name) != 0 {
            total.limits.add(name, amount);
        }
    }
    total
}

/// The requests that the scheduler's load score takes the Pod to have.
pub(crate) fn scored_requests(spec: &PodSpec) -> ResourceList {
    let assumed: ResourceList = ASSUMED.into_iter().collect();
    let containers = of_containers(spec, |container| {
        let mut requests = container.resources.requests.clone();
        requests.fill_from(&assumed);
        Cow::Owned(requests)
    });
    // With pod-level requests, a default is assumed only for what nothing in the Pod requests.
    let mut requests =
        if spec.resources.requests.is_empty() { containers.clone() } else { before_overhead(spec).requests };
    requests.fill_from(&containers);
    requests.add_all(&spec.overhead);
    requests
}

/// The Pod with the amounts that count while a resize is under way: the larger of the wanted and the actual,
/// or the actual alone if the node cannot give the wanted.
pub(crate) fn during_resize<'a>(spec: &'a PodSpec, status: &PodStatus) -> Cow<'a, PodSpec> {
    let infeasible =
        status.conditions.iter().any(|held| held.kind == "PodResizePending" && held.reason == "Infeasible");
    let mut counted = Cow::Borrowed(spec);
    for reported in status.container_statuses.iter().chain(&status.init_container_statuses) {
        let Some(actual) = &reported.resources else { continue };
        let PodSpec { containers, init_containers, .. } = counted.to_mut();
        let mut resizable = containers.iter_mut().chain(init_containers.iter_mut().filter(|init| init.is_sidecar()));
        if let Some(Container { resources, .. }) = resizable.find(|container| container.name == reported.name) {
            if infeasible {
                *resources = Requirements::default();
            }
            resources.requests.raise_to(&actual.requests);
            resources.requests.raise_to(&reported.allocated_resources);
            resources.limits.raise_to(&actual.limits);
        }
    }
    counted
}

/// The Pod's quality of service, which only cpu and memory bear on.
pub(crate) fn quality(spec: &PodSpec) -> Quality {
    let parts: Vec<&Requirements> = if spec.resources.is_empty() {
        spec.all_containers().map(|container| &container.resources).collect()
    } else {
        vec![&spec.resources]
    };
    let amounts =
        || parts.iter().flat_map(|part| [CPU, MEMORY].map(|name| (part.requests.milli(name), part.limits.milli(name))));
    if amounts().all(|(request, limit)| request == 0 && limit == 0) {
        Quality::BestEffort
    } else if amounts().all(|(request, limit)| limit > 0 && request == limit) {
        Quality::Guaranteed
    } else {
        Quality::Burstable
    }
}
