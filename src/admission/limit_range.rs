//! LimitRanges: the defaults that they give and the bounds that they set.

use super::refusal::Faults;
use super::{Refusal, cost};
use crate::Quantity;
use crate::admission::Reason;
use crate::manifest::{ClaimSpec, LimitRangeItem, LimitRangeSpec, PodSpec, Requirements};

pub(crate) const CONTAINER: &str = "Container";
pub(crate) const POD: &str = "Pod";
pub(crate) const CLAIM: &str = "PersistentVolumeClaim";

/// Fills in the defaults that a LimitRange derives from its own bounds.
pub(crate) fn complete(range: &mut LimitRangeSpec) {
    for item in range.limits.iter_mut().filter(|item| item.kind == CONTAINER) {
        item.default.fill_from(&item.max);
        item.default_request.fill_from(&item.default);
        item.default_request.fill_from(&item.min);
    }
}

pub(crate) fn apply_defaults(range: &LimitRangeSpec, spec: &mut PodSpec) {
    for item in range.limits.iter().filter(|item| item.kind == CONTAINER) {
        for container in spec.all_containers_mut() {
            container.resources.limits.fill_from(&item.default);
            container.resources.requests.fill_from(&item.default_request);
        }
    }
}

pub(crate) fn check_pod(range: &LimitRangeSpec, spec: &PodSpec) -> Result<(), Refusal> {
    let mut faults = Faults::default();
    for item in &range.limits {
        match item.kind.as_str() {
            CONTAINER => spec.all_containers().for_each(|container| check(item, &container.resources, &mut faults)),
            POD => check(item, &cost::before_overhead(spec), &mut faults),
            _ => {}
        }
    }
    faults.refuse_with(403, Reason::LimitRange)
}

pub(crate) fn check_claim(range: &LimitRangeSpec, spec: &ClaimSpec) -> Result<(), Refusal> {
    let mut faults = Faults::default();
    let requested = Requirements { requests: spec.resources.requests.clone(), ..Requirements::default() };
    range.limits.iter().filter(|item| item.kind == CLAIM).for_each(|item| check(item, &requested, &mut faults));
    faults.refuse_with(403, Reason::LimitRange)
}

fn check(item: &LimitRangeItem, amounts: &Requirements, faults: &mut Faults) {
    let kind = &item.kind;
    let (request, limit) = (("request", &amounts.requests), ("limit", &amounts.limits));
    // A minimum needs a request and a maximum a limit, and each also holds for the other. A claim has no limit.
    let for_maximum = if kind == CLAIM { [request, limit] } else { [limit, request] };
    for (word, bounds, sign, sides) in
        [("minimum", &item.min, -1, [request, limit]), ("maximum", &item.max, 1, for_maximum)]
    {
        for (name, bound) in bounds.iter() {
            let beyond = |amount: &Quantity| sign * (amount.milli() - bound.milli()) > 0;
            let mut passed = sides.iter().filter_map(|(side, list)| Some((side, list.get(name).filter(beyond)?)));
            if let (side, None) = (sides[0].0, sides[0].1.get(name)) {
                faults.add(format_args!("{word} {name} usage per {kind} is {bound}.  No {side} is specified"));
            } else if let Some((side, amount)) = passed.next() {
                faults.add(format_args!("{word} {name} usage per {kind} is {bound}, but {side} is {amount}"));
            }
        }
    }
    for (name, most) in item.max_limit_request_ratio.iter().filter(|_| kind != CLAIM) {
        let rule = format_args!("{name} max limit to request ratio per {kind} is {most}");
        let ratio = amounts.limits.milli(name) as f64 / amounts.requests.milli(name) as f64;
        if let Some((side, _)) = [request, limit].iter().find(|(_, list)| list.milli(name) == 0) {
            faults.add(format_args!("{rule}, but no {side} is specified or {side} is 0"));
        } else if ratio * 1000.0 > most.milli() as f64 {
            faults.add(format_args!("{rule}, but provided ratio is {ratio:.6}"));
        }
    }
}
