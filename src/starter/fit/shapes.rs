//! Groups a team's requests into a few shapes, each with a distribution of durations.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::end_of;
use crate::manifest::{CPU, ClaimSpec, ClaimTemplate, PodSpec, PodTemplate, ResourceList, STORAGE, allows_overcommit};
use crate::plan::Clock;
use crate::quantity::Family;
use crate::size::Size;
use crate::starter::yaml::rounded;
use crate::workload::{Arrival, Blueprint};
use crate::{Quantity, Time};

/// Wider than this, a lognormal has most of its mean in lives longer than any recording.
const WIDEST_SIGMA: f64 = 2.0;

/// A [`Size`], then the claim's storage.
type Amounts = [i64; 5];

/// Requests by blueprint, and by the power of two below each of their cpu, memory and storage.
#[derive(Debug, Default)]
pub(super) struct Shapes(BTreeMap<(u32, [Option<u32>; 3]), Tally>);

#[derive(Debug, Default)]
struct Tally {
    count: u64,
    /// Those that were not there at the start.
    arrived: u64,
    /// Seconds that all of them were seen to last, and each amount times those seconds.
    held: f64,
    amounts_held: [f64; 5],
    /// The amounts, while all have had the same.
    only: Option<Amounts>,
    /// For the lives whose end was seen: their number, and the sums of their logarithms and of the squares of those.
    ended: f64,
    logs: f64,
    squares: f64,
}

/// One of a workload's `shapes`.
pub(super) struct Fitted {
    pub count: u64,
    pub arrived: u64,
    pub keys: Value,
}

impl Shapes {
    pub(super) fn add(&mut self, arrival: &Arrival, clock: &Clock) {
        let Size([cpu, memory, cpu_limit, memory_limit]) = arrival.size;
        let amounts = [cpu, memory, cpu_limit, memory_limit, arrival.storage];
        // Scaled so that one core, like one gibibyte, begins a class.
        let class = [cpu.saturating_mul(1024) / 1000, memory / 1000, arrival.storage / 1000].map(i64::checked_ilog2);
        let tally =
            self.0.entry((arrival.blueprint, class)).or_insert(Tally { only: Some(amounts), ..Tally::default() });
        let has_ended = end_of(arrival) < Time::NEVER;
        let held = (if has_ended { end_of(arrival) } else { clock.duration } - arrival.time).seconds().max(1e-3);
        tally.count += 1;
        tally.arrived += u64::from(arrival.time > Time::ZERO);
        tally.held += held;
        tally.amounts_held.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount as f64 * held);
        tally.only = tally.only.filter(|only| *only == amounts);
        if has_ended {
            let log = libm::log(held);
            (tally.ended, tally.logs, tally.squares) = (tally.ended + 1.0, tally.logs + log, tally.squares + log * log);
        }
    }

    /// The most frequent first.
    pub(super) fn fitted(&self, blueprints: &[Blueprint]) -> Vec<Fitted> {
        let fit = |(&(blueprint, _), tally): (&(u32, _), &Tally)| {
            let mut keys = describe(&blueprints[blueprint as usize], tally.amounts());
            keys["duration"] = tally.duration();
            Fitted { count: tally.count, arrived: tally.arrived, keys }
        };
        let mut shapes: Vec<Fitted> = self.0.iter().map(fit).collect();
        shapes.sort_by_key(|shape| std::cmp::Reverse(shape.count));
        shapes
    }
}

impl Tally {
    /// Means weighted by time, so that the shape holds as much as its requests did. Bytes are whole mebibytes.
    fn amounts(&self) -> Amounts {
        const STEPS: Amounts = [1, 1000 << 20, 1, 1000 << 20, 1000 << 20];
        let mean = |slot: usize| (self.amounts_held[slot] / self.held / STEPS[slot] as f64).ceil() as i64 * STEPS[slot];
        self.only.unwrap_or_else(|| std::array::from_fn(mean))
    }

    /// The mean comes from Little's law, which also holds for lives that the recording cuts off at either end.
    fn duration(&self) -> Value {
        if self.ended == 0.0 {
            return "forever".into();
        }
        let mean = self.held / if self.arrived > 0 { self.arrived } else { self.count } as f64;
        let (unit, span) = [("d", Time::DAY), ("h", Time::HOUR), ("m", Time::MINUTE)]
            .into_iter()
            .find(|(_, span)| mean >= 2.0 * span.seconds())
            .unwrap_or(("s", Time::SECOND));
        let mean = format!("{}{unit}", rounded(mean / span.seconds()));
        let variance = self.squares / self.ended - (self.logs / self.ended).powi(2);
        match (variance.max(0.0).sqrt().min(WIDEST_SIGMA) * 100.0).round() / 100.0 {
            0.0 => mean.into(),
            sigma => json!({"lognormal": {"mean": mean, "sigma": sigma}}),
        }
    }
}

/// The keys that create what a blueprint does with these amounts: brief where that loses nothing.
fn describe(blueprint: &Blueprint, amounts: Amounts) -> Value {
    let (mut keys, mut templates) = (json!({}), Vec::new());
    let mut add = |key: &str, kind: &str, brief: Option<Value>, mut whole: Value| match brief {
        Some(brief) => keys[key] = brief,
        None => {
            (whole["apiVersion"], whole["kind"]) = ("v1".into(), kind.into());
            templates.push(whole);
        }
    };
    if let Some(mut pod) = blueprint.pod.as_deref().cloned() {
        if let Some(container) = pod.spec.containers.first_mut() {
            for (resource, request, limit) in Size::RESOURCES {
                resize(&mut container.resources.requests, resource, amounts[request]);
                resize(&mut container.resources.limits, resource, amounts[limit]);
            }
        }
        add("pod", "Pod", brief_pod(&pod), json!(pod));
    }
    if let Some(mut claim) = blueprint.claim.as_deref().cloned() {
        resize(&mut claim.spec.resources.requests, STORAGE, amounts[4]);
        add("pvc", "PersistentVolumeClaim", brief_claim(&claim), json!(claim));
    }
    templates.extend(blueprint.object.as_ref().map(|object| object.to_value()));
    if !templates.is_empty() {
        keys["template"] = templates.into();
    }
    keys
}

fn resize(list: &mut ResourceList, resource: &str, milli: i64) {
    let is_binary = resource != CPU && milli % (1000 << 10) == 0;
    if milli > 0 {
        list.set(resource, Quantity::new(milli.into(), if is_binary { Family::Binary } else { Family::Decimal }));
    }
}

fn brief_pod(PodTemplate { metadata, spec }: &PodTemplate) -> Option<Value> {
    let mut resources = spec.containers.first()?.resources.clone();
    let plain = PodSpec { node_selector: spec.node_selector.clone(), ..PodSpec::of_one_container(resources.clone()) };
    resources.limits.retain(allows_overcommit);
    let mut keys = unquoted(&resources.requests);
    let others = [
        ("limits", unquoted(&resources.limits)),
        ("labels", json!(metadata.labels)),
        ("selector", json!(spec.node_selector)),
    ];
    others.into_iter().filter(|(_, value)| *value != json!({})).for_each(|(key, value)| keys[key] = value);
    (plain == *spec).then_some(keys)
}

/// Amounts with the whole ones as numbers, which need no quotes.
fn unquoted(amounts: &ResourceList) -> Value {
    let value = |text: String| text.parse::<u64>().map_or(json!(text), Value::from);
    amounts.iter().map(|(resource, amount)| (resource.as_str(), value(amount.to_string()))).collect()
}

fn brief_claim(ClaimTemplate { metadata, spec }: &ClaimTemplate) -> Option<Value> {
    let mut keys = json!({STORAGE: spec.storage()});
    spec.storage_class_name.iter().for_each(|class| keys["class"] = json!(class));
    let plain = ClaimSpec::of(spec.storage(), spec.storage_class_name.clone().filter(|class| !class.is_empty()));
    (plain == *spec && metadata.annotations.storage_class.is_none()).then_some(keys)
}
