//! The brief form of a Pod, which has one container.

use super::placement;
use crate::input::Node;
use crate::manifest::{
    CPU, ContainerPort, MEMORY, Metadata, PodSpec, PodTemplate, Requirements, allows_overcommit, is_bytes,
};
use crate::quantity::Family;
use crate::scenario::amounts::{amount, resources_beside};
use crate::scenario::clock::LONGEST_RUN;
use crate::scenario::distribution;
use crate::workload::Distribution;
use crate::workload::synthetic::{Drawn, Shape};
use crate::{Name, Quantity, Result, Time};

const KEYS: [&str; 7] = ["limits", "priority", "deadline", "grace_period", "runtime_class", "host_port", "labels"];

/// The template of the Pods of `workload`. The amounts that are drawn for each Pod go into `shape`.
pub(super) fn read(node: &Node, workload: &Name, shape: &mut Shape) -> Result<PodTemplate> {
    let get_seconds = |key, least| {
        let time = node.get_within(key, least..=LONGEST_RUN)?;
        Result::<_>::Ok(time.map(|time| time.seconds().ceil() as i64))
    };
    let mut spec = PodSpec::of_one_container(read_resources(node, shape)?);
    spec.priority_class_name = node.get("priority")?.unwrap_or_default();
    spec.runtime_class_name = node.get("runtime_class")?.unwrap_or_default();
    spec.active_deadline_seconds = get_seconds("deadline", Time::SECOND)?;
    spec.termination_grace_period_seconds = get_seconds("grace_period", Time::ZERO)?;
    if let Some(port) = node.get_within("host_port", 1..=u32::from(u16::MAX))?.map(|port| port as u16) {
        spec.containers[0].ports = vec![ContainerPort { container_port: port, host_port: port, ..Default::default() }];
    }
    let metadata = Metadata { labels: node.get("labels")?.unwrap_or_default(), ..Metadata::default() };
    let mut pod = PodTemplate { metadata, spec };
    placement::read(node, workload, &mut pod)?;
    Ok(pod)
}

fn read_resources(node: &Node, shape: &mut Shape) -> Result<Requirements> {
    let mut resources = Requirements::default();
    for entry in resources_beside(node, &[&KEYS[..], &placement::KEYS].concat())? {
        let (request, drawn) = read_request(entry)?;
        resources.requests.set(entry.key(), request);
        if !allows_overcommit(entry.key()) {
            resources.limits.set(entry.key(), request);
        }
        match (drawn, drawn_slot(shape, entry.key())) {
            (Some(request), Some(slot)) => *slot = Some(Drawn { request, limit_ratio: None }),
            (Some(_), None) => {
                return Err(entry
                    .error("only cpu and memory can have a distribution")
                    .remedy("list `shapes`, each with its own amount and a weight"));
            }
            (None, _) => {}
        }
    }
    for entry in node.child("limits").map(|limits| resources_beside(limits, &[])).transpose()?.into_iter().flatten() {
        add_limit(entry, &mut resources, drawn_slot(shape, entry.key()).and_then(Option::as_mut))?;
    }
    Ok(resources)
}

fn drawn_slot<'a>(shape: &'a mut Shape, resource: &str) -> Option<&'a mut Option<Drawn>> {
    match resource {
        CPU => Some(&mut shape.cpu),
        MEMORY => Some(&mut shape.memory),
        _ => None,
    }
}

/// The amount for the template, and its distribution if it is drawn. Then the template has the smallest draw possible.
pub(super) fn read_request(node: &Node) -> Result<(Quantity, Option<Distribution>)> {
    if !node.is_map() {
        return Ok((amount(node, node.key())?, None));
    }
    let drawn = distribution::read(node, &|value| Ok(amount(value, node.key())?.to_f64()))?;
    let least = if is_bytes(node.key()) {
        Quantity::new(1000 << 20, Family::Binary)
    } else {
        Quantity::new(1, Family::Decimal)
    };
    Ok((least, Some(drawn)))
}

/// A limit is an amount, which also caps a drawn request, or a multiple of the request: `2x`.
fn add_limit(node: &Node, resources: &mut Requirements, drawn: Option<&mut Drawn>) -> Result<()> {
    let (resource, request) = (node.key(), resources.requests.get(node.key()));
    let limit = match (node.text()?.strip_suffix('x'), request) {
        (Some(_), None) => return Err(node.error("there is no request to multiply").remedy("add one, or an amount")),
        (Some(ratio), Some(request)) => {
            let ratio = node.with(&ratio.into()).within(1.0..=1000.0)?;
            drawn.into_iter().for_each(|drawn| drawn.limit_ratio = Some(ratio));
            let step = if is_bytes(resource) { 1000 } else { 1 };
            let steps = ((request.milli() / step) as f64 * ratio).round() as i128;
            request.max(Quantity::new(steps * step, request.family()))
        }
        (None, _) => {
            let limit = amount(node, resource)?;
            drawn.into_iter().for_each(|drawn| drawn.request.max = drawn.request.max.min(limit.to_f64()));
            limit
        }
    };
    match request {
        Some(request) if limit.milli() < request.milli() => {
            Err(node.error(format!("the limit is below the request, {request}")).remedy("raise it"))
        }
        Some(request) if limit.milli() > request.milli() && !allows_overcommit(resource) => {
            Err(node.error("this resource's limit must equal its request").remedy("leave the limit out"))
        }
        _ => {
            resources.limits.set(resource, limit);
            Ok(())
        }
    }
}
