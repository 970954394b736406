//! A HorizontalPodAutoscaler, which follows the demand that the scenario gives.
//!
//! The real one looks every 15 seconds. This one works out when its answer can next change, and sleeps until then.

use std::collections::VecDeque;

use super::{Controllers, Identity};
use crate::Time;
use crate::admission::cost;
use crate::cluster::OwnerId;
use crate::manifest::{CPU, MEMORY, MetricSource, PodAutoscalerSpec, ScalingPolicy, ScalingRules};
use crate::plan::Load;
use crate::processor::prefetch;
use crate::random::Stream;
use crate::size::Size;
use crate::workload::synthetic::normal_quantile;
use crate::world::World;

const PERIOD: Time = Time::from_seconds(15);
const USUAL_TOLERANCE: f64 = 0.1;
const USUAL_CPU_PERCENT: u32 = 80;
const USUAL_DOWN_WINDOW: u32 = 300;
/// The longest period that a scaling policy can have.
const LONGEST_POLICY: Time = Time::from_seconds(1800);

#[derive(Clone, Debug)]
pub(super) struct Autoscaler {
    pub owner: OwnerId,
    pub spec: PodAutoscalerSpec,
    /// What it scaled at its last look.
    pub target: Option<OwnerId>,
    /// What it has recommended, each until a time, and what it recommends now.
    past: VecDeque<(Time, u32)>,
    standing: Option<u32>,
    /// When it scaled, and by how many.
    moves: VecDeque<(Time, i64)>,
    /// What one replica can take of the demand, for the template that this was worked out from.
    capacity: Option<(crate::cluster::TemplateId, Option<f64>)>,
    random: Option<Box<Stream>>,
}

impl Autoscaler {
    pub fn new(world: &mut World, identity: &Identity, spec: &PodAutoscalerSpec) -> Self {
        let (owner, (target, past, standing, moves, capacity, random)) =
            (world.cluster.add_owner_to(identity.workload, identity.name.clone()), Default::default());
        Self { owner, spec: spec.clone(), target, past, standing, moves, capacity, random }
    }

    pub fn update(&mut self, spec: &PodAutoscalerSpec) {
        (self.spec, self.target, self.capacity) = (spec.clone(), None, None);
    }

    pub fn prefetch(&self) {
        self.past.front().into_iter().for_each(prefetch);
    }

    pub fn sync(&mut self, controllers: &mut Controllers, world: &mut World, identity: &Identity) {
        // The id of a controller that can be scaled is never used again.
        self.target = self.target.filter(|&target| controllers.get(target).is_some()).or_else(|| {
            let named = &self.spec.scale_target_ref;
            controllers.find(identity.team, &named.kind, &named.name).filter(|&id| controllers.replicas(id).is_some())
        });
        let Some(target) = self.target else { return };
        // A workload that has been scaled to zero is left alone.
        let Some(current) = controllers.replicas(target).filter(|&replicas| replicas > 0) else { return };
        // A workload that has just changed acts first, so that its template is the current one.
        if world.cluster.owners[target].stirs > 0 {
            return world.stir(self.owner);
        }
        let load = controllers.get(target).and_then(|controller| controller.identity.load.as_deref());
        let capacity = load.and_then(|load| self.capacity(controllers, world, target, load));
        let desired = match load.zip(capacity) {
            Some((load, capacity)) => {
                if load.noise > 0.0 && self.random.is_none() {
                    let purpose =
                        ["demand", &world.cluster.teams[identity.team].name, &self.spec.scale_target_ref.name];
                    self.random = Some(Box::new(Stream::new(controllers.seed, &purpose)));
                }
                self.follow(world, load, capacity, current)
            }
            None => {
                if !world.is_timeless() {
                    world.notes.insert("A HorizontalPodAutoscaler with no `demand` under `controllers` in a metric that it goes by only keeps its workload within its bounds.".into());
                }
                self.bounded(current)
            }
        };
        if desired != current {
            controllers.scale(world, target, desired);
        }
    }

    /// Decides on the replicas, and sets the next look.
    fn follow(&mut self, world: &mut World, load: &Load, capacity: f64, current: u32) -> u32 {
        let (now, recommend) = (world.now(), self.recommender());
        let (demand, mut until) = self.demand_at(load, now);
        let recommended = recommend(demand / capacity, current);
        self.past.push_back((now, self.standing.unwrap_or(current)));
        let (up, down) = (self.window(true), self.window(false));
        self.past.retain(|&(until, _)| until + up.max(down) > now);
        let within = |window: Time| {
            self.past
                .iter()
                .filter(move |&&(until, _)| until + window > now)
                .map(|&(_, replicas)| replicas)
                .chain([recommended])
        };
        let stable = current.max(within(up).min().unwrap_or(current)).min(within(down).max().unwrap_or(current));
        let desired = self.bounded(self.paced(now, current, stable));
        if desired != current && self.spec.behavior.is_some() {
            self.moves.retain(|&(time, _)| time + LONGEST_POLICY > now);
            self.moves.push_back((now, i64::from(desired) - i64::from(current)));
        }
        let standing = recommend(demand / capacity, desired);
        self.standing = Some(standing);
        if standing == desired {
            while until <= world.calendar.end
                && let (demand, next) = self.demand_at(load, until)
                && recommend(demand / capacity, desired) == desired
            {
                until = next;
            }
        } else if desired == stable {
            let expiries = self.past.iter().map(|&(time, _)| time + if standing > desired { up } else { down });
            until = until.min(expiries.filter(|&expiry| expiry > now).min().unwrap_or(now + PERIOD));
        } else {
            until = now + PERIOD;
        }
        world.wake_at(self.owner, until.max(now + PERIOD));
        desired
    }

    /// The demand at a time, and until when it stays so.
    #[inline(always)]
    fn demand_at(&mut self, load: &Load, time: Time) -> (f64, Time) {
        let (demand, until) = load.curve.at(time);
        let Some(random) = &mut self.random else { return (demand, until) };
        let (factor, end) = noise_at(random, load, time);
        (demand * factor, until.min(end))
    }

    /// Gives the replicas for a demand that `needed` of them would just meet the target with.
    fn recommender(&self) -> impl Fn(f64, u32) -> u32 + use<> {
        let tolerance = |is_up| self.rules(is_up).and_then(|rules| rules.tolerance);
        let [down, up] = [false, true].map(|is_up| tolerance(is_up).map_or(USUAL_TOLERANCE, crate::Quantity::to_f64));
        let (least, most) = (self.bounded(0), self.bounded(u32::MAX));
        move |needed, current| {
            // Thousandths, as Kubernetes counts, so that a demand of exactly so many replicas asks for no more.
            let milli = (needed * 1000.0 + 0.5).clamp(0.0, (1000_u64 << 31) as f64) as i64;
            let tolerance = if needed > f64::from(current) { up } else { down };
            let is_near = (milli as f64 / 1000.0 - f64::from(current)).abs() <= tolerance * f64::from(current);
            if is_near { current } else { (milli as u64).div_ceil(1000) as u32 }.clamp(least, most)
        }
    }

    /// As far toward `wanted` as the scaling policies allow now.
    fn paced(&self, now: Time, current: u32, wanted: u32) -> u32 {
        let (is_up, sign) = (wanted > current, if wanted > current { 1.0 } else { -1.0 });
        let Some(rules) = self.rules(is_up) else { return wanted.min((2 * current).max(4)) };
        let usual = [("Pods", 4), ("Percent", 100)].map(|(kind, value)| ScalingPolicy {
            kind: kind.into(),
            value,
            period_seconds: 15,
        });
        let reach = |policy: &ScalingPolicy| {
            let since = now - Time::from_seconds(policy.period_seconds.into());
            let start = f64::from(current)
                - self.moves.iter().filter(|&&(time, _)| time > since).map(|&(_, change)| change as f64).sum::<f64>();
            let step = f64::from(policy.value) * if policy.kind == "Percent" { start / 100.0 } else { 1.0 };
            (step.ceil() + sign * (start - f64::from(current))).max(0.0) as u32
        };
        let reaches = if rules.policies.is_empty() { &usual[..] } else { &rules.policies }.iter().map(reach);
        let most = match rules.select_policy.as_str() {
            "Disabled" => None,
            "Min" => reaches.min(),
            _ => reaches.max(),
        };
        wanted.clamp(current.saturating_sub(most.unwrap_or(0)), current.saturating_add(most.unwrap_or(0)))
    }

    fn bounded(&self, replicas: u32) -> u32 {
        replicas.max(self.spec.min_replicas.unwrap_or(1).max(1)).min(self.spec.max_replicas)
    }

    fn rules(&self, is_up: bool) -> Option<&ScalingRules> {
        self.spec.behavior.as_ref().map(|behavior| if is_up { &behavior.scale_up } else { &behavior.scale_down })
    }

    fn window(&self, is_up: bool) -> Time {
        let seconds = self.rules(is_up).and_then(|rules| rules.stabilization_window_seconds);
        Time::from_seconds(seconds.unwrap_or(if is_up { 0 } else { USUAL_DOWN_WINDOW }).into())
    }

    /// How much of the demand one replica takes at the target, if the autoscaler goes by that measure.
    fn capacity(&mut self, controllers: &Controllers, world: &mut World, target: OwnerId, load: &Load) -> Option<f64> {
        if load.measure == "replicas" {
            return Some(1.0);
        }
        let template = controllers.template(target)?;
        if self.capacity.is_none_or(|(known, _)| known != template) {
            let usual = self.spec.metrics.is_empty().then(|| {
                let mut source = MetricSource { name: CPU.into(), ..MetricSource::default() };
                source.target.average_utilization =
                    self.spec.target_cpu_utilization_percentage.or(Some(USUAL_CPU_PERCENT));
                source
            });
            let measure = |source: &&MetricSource| {
                load.measure == if matches!(source.name.as_str(), CPU | MEMORY) { &source.name } else { "value" }
            };
            let source = self.spec.metrics.iter().map(|metric| &metric.resource).chain(&usual).find(measure);
            let profile = world
                .vet_pod(template, Size::AS_TEMPLATE)
                .ok()
                .map(|(profile, _)| &world.cluster.profiles[profile].pod.spec);
            let capacity = source.and_then(|MetricSource { name, container, target }| {
                let spec = profile?;
                let own = spec
                    .all_containers()
                    .find(|own| own.name == *container)
                    .map(|own| own.resources.requests.get(name));
                let request = || own.unwrap_or_else(|| cost::before_overhead(spec).requests.get(name));
                target
                    .average_value
                    .map(crate::Quantity::to_f64)
                    .or_else(|| Some(request()?.to_f64() * f64::from(target.average_utilization?) / 100.0))
            });
            self.capacity = Some((template, capacity.filter(|&capacity| capacity > 0.0)));
        }
        self.capacity?.1
    }
}

/// The random factor on demand at a time, and until when it lasts.
#[inline(never)]
fn noise_at(random: &mut Stream, load: &Load, time: Time) -> (f64, Time) {
    let step = time.micros() / load.step.micros();
    random.seek(step as u64);
    (libm::exp(load.noise * normal_quantile(random.unit()) - load.noise * load.noise / 2.0), load.step * (step + 1))
}
