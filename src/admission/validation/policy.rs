//! Which ResourceQuotas and LimitRanges are valid.

use super::names::is_qualified;
use crate::admission::Refusal;
use crate::admission::limit_range::{CLAIM, CONTAINER, POD};
use crate::admission::refusal::Faults;
use crate::manifest::*;
use crate::{Name, Quantity};

const CONFLICTING_SCOPES: [[&str; 2]; 2] = [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]];

pub(crate) fn quota(spec: &QuotaSpec, old: Option<&QuotaSpec>) -> Result<(), Refusal> {
    let mut faults = Faults::default();
    for (key, hard) in spec.hard.iter() {
        let field = format_args!("spec.hard[{key}]");
        if !is_qualified(key) || !(key.contains('/') || is_standard_key(key)) {
            faults.invalid(field, key, "must be a standard resource for quota, or fully qualified");
        } else if hard.milli() < 0 {
            faults.invalid(field, hard, "must be greater than or equal to 0");
        } else if (is_standard_count(key) || is_extended(key)) && hard.milli() % 1000 != 0 {
            faults.invalid(field, hard, "must be an integer");
        }
    }
    let expressions = &spec.scope_selector.match_expressions;
    let selected: Vec<Name> = expressions.iter().map(|expression| expression.scope_name.clone()).collect();
    scopes("spec.scopes", &spec.scopes, &spec.hard, &mut faults);
    scopes("spec.scopeSelector.matchExpressions", &selected, &spec.hard, &mut faults);
    for ScopeRequirement { scope_name, operator, values } in expressions {
        let why = match operator.as_str() {
            "Exists" | "DoesNotExist" if !values.is_empty() => "takes no values",
            "Exists" => continue,
            _ if !scope_name.ends_with("Class") => "must be 'Exists' for this scope",
            "In" | "NotIn" if values.is_empty() => "needs at least one value",
            "In" | "NotIn" | "DoesNotExist" => continue,
            _ => "not a valid selector operator",
        };
        faults.invalid("spec.scopeSelector.matchExpressions.operator", operator, why);
    }
    let covers = |one: &QuotaSpec, other: &QuotaSpec| other.scopes.iter().all(|scope| one.scopes.contains(scope));
    if old.is_some_and(|old| !covers(old, spec) || !covers(spec, old)) {
        faults.forbid("spec.scopes", "field is immutable");
    }
    faults.refuse_as_invalid()
}

fn scopes(field: &str, scopes: &[Name], hard: &ResourceList, faults: &mut Faults) {
    for scope in scopes {
        let allows: fn(&str) -> bool = match scope.as_str() {
            "BestEffort" => |key| key == PODS,
            "NotBestEffort" | "Terminating" | "NotTerminating" | "PriorityClass" | "CrossNamespacePodAffinity" => {
                |key| key == PODS || COMPUTE_KEYS.contains(&key)
            }
            "VolumeAttributesClass" => |key| matches!(key, "persistentvolumeclaims" | "requests.storage"),
            _ => {
                faults.invalid(field, scope, "unsupported scope");
                continue;
            }
        };
        for key in hard.names().filter(|key| is_standard_key(key) && !allows(key)) {
            faults.invalid(field, scope, format_args!("unsupported scope applied to resource {key}"));
        }
    }
    for pair in
        CONFLICTING_SCOPES.iter().filter(|pair| pair.iter().all(|name| scopes.iter().any(|scope| scope == name)))
    {
        faults.invalid(field, pair.join(", "), "conflicting scopes");
    }
}

/// Checks a LimitRange that has completed itself.
pub(crate) fn limit_range(spec: &LimitRangeSpec) -> Result<(), Refusal> {
    let mut faults = Faults::default();
    for (index, item) in spec.limits.iter().enumerate() {
        let (path, kind) = (format!("spec.limits[{index}]"), item.kind.as_str());
        if !(matches!(kind, CONTAINER | POD | CLAIM) || (kind.contains('/') && is_qualified(kind))) {
            faults.invalid(format_args!("{path}.type"), kind, "must be a standard limit type or fully qualified");
        }
        if spec.limits[..index].iter().any(|earlier| earlier.kind == kind) {
            faults.add(format_args!("{path}.type: Duplicate value: \"{kind}\""));
        }
        if kind == POD && !(item.default.is_empty() && item.default_request.is_empty()) {
            faults.forbid(format_args!("{path}.default"), "may not be specified when `type` is 'Pod'");
        }
        if kind == CLAIM && item.min.get(STORAGE).or(item.max.get(STORAGE)).is_none() {
            faults.add(format_args!(
                "{path}.limits: Required value: either minimum or maximum storage value is required"
            ));
        }
        bounds(&path, item, &mut faults);
    }
    faults.refuse_as_invalid()
}

fn bounds(path: &str, item: &LimitRangeItem, faults: &mut Faults) {
    let ascending =
        [("min", &item.min), ("defaultRequest", &item.default_request), ("default", &item.default), ("max", &item.max)];
    for (rank, (field, list)) in ascending.iter().enumerate() {
        for (name, amount) in list.iter() {
            let mut fault =
                |why: &dyn std::fmt::Display| faults.invalid(format_args!("{path}.{field}[{name}]"), amount, why);
            if matches!(item.kind.as_str(), CONTAINER | POD) && !is_container_resource(name) {
                fault(&"must be a standard resource for containers");
            }
            for (higher, most) in
                ascending[rank + 1..].iter().filter_map(|(field, list)| Some((field, list.get(name)?)))
            {
                if amount.milli() > most.milli() {
                    fault(&format_args!("{field} value {amount} is greater than {higher} value {most}"));
                } else if (*field, *higher) == ("defaultRequest", "default")
                    && !allows_overcommit(name)
                    && amount.milli() != most.milli()
                {
                    fault(&format_args!("must equal the default value {most}"));
                }
            }
        }
    }
    for (name, ratio) in item.max_limit_request_ratio.iter() {
        let [min, max] = [&item.min, &item.max].map(|list| list.get(name).map(Quantity::to_f64));
        if ratio.milli() < 1000 || min.zip(max).is_some_and(|(min, max)| ratio.to_f64() > max / min) {
            faults.invalid(format_args!("{path}.maxLimitRequestRatio[{name}]"), ratio, "must be between 1 and max/min");
        }
    }
}
