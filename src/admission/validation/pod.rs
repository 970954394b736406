//! Which Pods are valid, and how a Pod may change.

use std::fmt::Display;

use crate::Quantity;
use crate::admission::refusal::Faults;
use crate::admission::{Refusal, cost};
use crate::manifest::*;

pub(crate) fn pod(spec: &PodSpec) -> Result<(), Refusal> {
    let mut faults = Faults::default();
    if spec.containers.is_empty() {
        faults.add("spec.containers: Required value");
    }
    for (field, containers) in [("containers", &spec.containers), ("initContainers", &spec.init_containers)] {
        for (index, container) in containers.iter().enumerate() {
            let path = format_args!("spec.{field}[{index}].resources");
            amounts(&path, &container.resources, is_container_resource, &mut faults);
        }
    }
    if !spec.resources.is_empty() {
        pod_level(spec, &mut faults);
    }
    if let Some(seconds) = spec.active_deadline_seconds.filter(|&seconds| !(1..=i32::MAX.into()).contains(&seconds)) {
        faults.invalid("spec.activeDeadlineSeconds", seconds, "must be between 1 and 2147483647, inclusive");
    }
    for constraint in &spec.topology_spread_constraints {
        if constraint.max_skew == 0 || constraint.topology_key.is_empty() {
            faults.add("spec.topologySpreadConstraints: Required value: a topologyKey, and a maxSkew above zero");
        }
        if !matches!(constraint.when_unsatisfiable.as_str(), "DoNotSchedule" | "ScheduleAnyway") {
            let field = "spec.topologySpreadConstraints.whenUnsatisfiable";
            faults.invalid(field, &constraint.when_unsatisfiable, "must be DoNotSchedule or ScheduleAnyway");
        }
    }
    faults.refuse_as_invalid()
}

fn amounts(path: &dyn Display, resources: &Requirements, is_allowed: fn(&str) -> bool, faults: &mut Faults) {
    let Requirements { requests, limits } = resources;
    for (side, list) in [("limits", limits), ("requests", requests)] {
        for (name, amount) in list.iter() {
            let page = || name.strip_prefix("hugepages-")?.parse().ok().map(Quantity::milli).filter(|&size| size > 0);
            let why = match amount.milli() {
                _ if !is_allowed(name) => "is not a resource that can be asked for here",
                ..0 => "must be greater than or equal to 0",
                milli if is_extended(name) && milli % 1000 != 0 => "must be an integer",
                milli if is_hugepages(name) && page().is_none_or(|size| milli % size != 0) => "must be whole pages",
                _ => continue,
            };
            faults.invalid(format_args!("{path}.{side}[{name}]"), amount, why);
        }
    }
    for (name, request) in requests.iter() {
        let mut fault = |why: &dyn Display| faults.invalid(format_args!("{path}.requests"), request, why);
        match limits.get(name) {
            Some(limit) if request.milli() != limit.milli() && !allows_overcommit(name) => {
                fault(&format_args!("must be equal to {name} limit of {limit}"));
            }
            Some(limit) if request.milli() > limit.milli() => {
                fault(&format_args!("must be less than or equal to {name} limit of {limit}"));
            }
            None if !allows_overcommit(name) => {
                faults.add(format_args!(
                    "{path}.limits: Required value: Limit must be set for non overcommitable resources"
                ));
            }
            _ => {}
        }
    }
    let has = |is_kind: fn(&str) -> bool| requests.names().chain(limits.names()).any(|name| is_kind(name));
    if has(is_hugepages) && !has(|name| matches!(name, CPU | MEMORY)) {
        faults.forbid(path, "HugePages require cpu or memory");
    }
}

fn pod_level(spec: &PodSpec, faults: &mut Faults) {
    amounts(&"spec.resources", &spec.resources, cost::is_pod_level, faults);
    let mut page_limits = cost::container_limits(spec);
    page_limits.retain(is_hugepages);
    let sums = [
        ("requests", &spec.resources.requests, cost::container_requests(spec)),
        ("limits", &spec.resources.limits, page_limits),
    ];
    for (side, own, containers) in sums {
        for (name, sum) in containers.iter() {
            if let Some(amount) = own.get(name).filter(|amount| amount.milli() < sum.milli()) {
                let why = format_args!("must be greater than or equal to aggregate container {side} of {sum}");
                faults.invalid(format_args!("spec.resources.{side}[{name}]"), amount, why);
            }
        }
    }
    for (index, container) in spec.containers.iter().enumerate() {
        for (name, limit) in container.resources.limits.iter() {
            if let Some(most) = spec.resources.limits.get(name).filter(|most| most.milli() < limit.milli()) {
                let why = format_args!("must be less than or equal to pod limits of {most}");
                faults.invalid(format_args!("spec.resources.containers[{index}][{name}].limits"), limit, why);
            }
        }
    }
}

/// Copies over the amounts that are only spelt differently, so that the two can be compared with `==`.
fn respell(spec: &mut PodSpec, like: &PodSpec) {
    for (own, other) in spec.all_containers_mut().zip(like.all_containers()) {
        let (own, other) = (&mut own.resources, &other.resources);
        if own.requests.same_amounts(&other.requests) && own.limits.same_amounts(&other.limits) {
            own.clone_from(other);
        }
    }
}

/// An update that is no resize.
pub(crate) fn pod_update(old: &PodSpec, new: &PodSpec) -> Result<(), Refusal> {
    let mut faults = Faults::default();
    if let Some(before) = old.active_deadline_seconds
        && new.active_deadline_seconds.is_none_or(|seconds| seconds > before)
    {
        faults.forbid("spec.activeDeadlineSeconds", "can only be lowered once it is set");
    }
    if new.scheduling_gates.iter().any(|gate| !old.scheduling_gates.contains(gate)) {
        faults.forbid("spec.schedulingGates", "only deletion is allowed");
    }
    let mut fixed = PodSpec {
        active_deadline_seconds: old.active_deadline_seconds,
        scheduling_gates: old.scheduling_gates.clone(),
        ..new.clone()
    };
    if old.tolerations.iter().all(|toleration| new.tolerations.contains(toleration)) {
        fixed.tolerations.clone_from(&old.tolerations);
    }
    if !old.scheduling_gates.is_empty()
        && old.node_selector.iter().all(|(key, value)| new.node_selector.get(key) == Some(value))
    {
        fixed.node_selector.clone_from(&old.node_selector);
        fixed.affinity.node_affinity.clone_from(&old.affinity.node_affinity);
    }
    respell(&mut fixed, old);
    if fixed != *old {
        let why = "pod updates may not change fields other than images, `spec.activeDeadlineSeconds` and additions to `spec.tolerations`";
        faults.forbid("spec", why);
    }
    faults.refuse_as_invalid().and_then(|()| pod(new))
}

pub(crate) fn pod_resize(old: &Pod, new: &PodSpec) -> Result<(), Refusal> {
    let mut faults = Faults::default();
    if !old.spec.resources.is_empty() || !new.resources.is_empty() {
        faults.forbid("spec", "pods with pod-level resources cannot be resized");
    }
    let running = old.status.container_statuses.iter().find(|status| status.state.running.is_some());
    if running.is_some_and(|status| status.resources.is_none()) {
        faults.forbid("spec", "Pod running on node without support for resize");
    }
    if cost::quality(&old.spec) != cost::quality(new) {
        let quality = format_args!("{:?}", cost::quality(&old.spec));
        faults.invalid("spec", quality, "Pod QOS Class may not change as a result of resizing");
    }
    for (index, (before, after)) in old.spec.all_containers().zip(new.all_containers()).enumerate() {
        let is_fixed = index >= new.containers.len() && !before.is_sidecar();
        let (before, after) = (&before.resources, &after.resources);
        for (side, before, after) in
            [("requests", &before.requests, &after.requests), ("limits", &before.limits, &after.limits)]
        {
            for name in before.names().chain(after.names()) {
                match (before.get(name).map(Quantity::milli), after.get(name).map(Quantity::milli)) {
                    (was, is) if was == is => {}
                    _ if is_fixed => faults.forbid("spec", "resources for non-sidecar init containers are immutable"),
                    _ if !matches!(name.as_str(), CPU | MEMORY) => {
                        faults.forbid("spec", "only cpu and memory resources are mutable")
                    }
                    (_, None) => faults.forbid("spec", format_args!("resource {side} cannot be removed")),
                    _ => {}
                }
            }
        }
    }
    faults.refuse_as_invalid()
}
