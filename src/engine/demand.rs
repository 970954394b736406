//! Makes each workload's requests, and makes them again or drops them when they are refused.

use std::sync::Arc;

use crate::admission::quota::{Denial, Usage};
use crate::api::ControlPlane;
use crate::cluster::{ClaimId, Detail, OwnerId, Slab, TariffId, TeamId, TemplateId, ids};
use crate::manifest::{ClaimReference, PodTemplate, Volume};
use crate::metrics::Asked;
use crate::size::Size;
use crate::workload::{Arrival, Blueprint, Life, Retry, Workload};
use crate::world::{Alarm, Ask, ClaimKindId, Subject, World};
use crate::{Error, Result, Time};

ids! {
    RequestId,
}

/// A blueprint, as the world knows it.
#[derive(Clone, Copy, Debug)]
struct Item {
    team: TeamId,
    pod: Option<TemplateId>,
    claim: Option<ClaimKindId>,
    object: Option<TariffId>,
}

/// A workload, as the world knows it.
pub(super) struct Order {
    owner: OwnerId,
    items: Vec<Item>,
    retry: Option<Retry>,
}

impl Order {
    pub fn new(workload: &Workload, plane: &mut ControlPlane) -> Result<Self> {
        let owner = plane.world.cluster.add_owner(&workload.name, &workload.name);
        plane.world.cluster.owners[owner].restarts = workload.restarts;
        let names = workload.clone();
        plane.world.cluster.owners[owner].names = Some(Arc::new(move |serial| names.name_of(serial)));
        let item = |blueprint| {
            item(blueprint, plane)
                .map_err(|error| error.within(format_args!("workload `{}`", workload.name)).at(&workload.place))
        };
        Ok(Self { owner, items: workload.blueprints().iter().map(item).collect::<Result<_>>()?, retry: workload.retry })
    }
}

fn item(blueprint: &Blueprint, plane: &mut ControlPlane) -> Result<Item> {
    let team = plane.open_namespace(&blueprint.team);
    let mut item = Item { team, pod: None, claim: None, object: None };
    if let Some(object) = &blueprint.object {
        let key = plane
            .key(object.group(), &object.kind, &blueprint.team, &object.metadata.name)
            .map_err(|rejection| Error::new(rejection.message))?;
        item.object = Some(plane.world.ledger.tariff(team, Usage::of_object(&key.resource, &object.body)));
    }
    let world = &mut plane.world;
    if let Some(claim) = &blueprint.claim {
        item.claim = Some(world.claim_kind(team, claim.clone()));
        let mut completed = crate::manifest::ClaimTemplate::clone(claim);
        world.storage.complete(&mut completed);
        let class = world.storage.class_of(&completed);
        if !world.storage.classes[class].is_declared && world.storage.classes.values().any(|class| class.is_declared) {
            world.meter.set_storage_capacity(None);
        }
    }
    if let Some(pod) = &blueprint.pod {
        let mut pod = pod.clone();
        if item.claim.is_some() {
            let volume = Volume { persistent_volume_claim: Some(ClaimReference::default()), ..Volume::default() };
            Arc::<PodTemplate>::make_mut(&mut pod).spec.volumes.push(volume);
        }
        world.rules.complete(team, &mut pod.spec.clone()).map_err(|refusal| {
            Error::new(refusal.message("Pod", "pods", "*")).remedy("add that class to the scenario, or correct the Pod")
        })?;
        let template = world.add_template(team, pod, None);
        // Resolving it now spares each seed the work. A refusal is a result, and is met again then.
        _ = world.vet_pod(template, Size::AS_TEMPLATE);
        item.pod = Some(template);
    }
    Ok(item)
}

/// A request, and how far it has come.
#[derive(Clone, Copy, Debug)]
struct Request {
    order: u32,
    arrival: Arrival,
    counted: bool,
    /// The Pod's own claim, once that is admitted.
    claim: Option<ClaimId>,
    /// Whether each kind of object has been refused before, by [`Asked`].
    was_denied: [bool; 3],
    /// The last delay before a retry.
    delay: Time,
}

/// The requests of all workloads in one run.
pub(super) struct Demand<'a> {
    orders: &'a [Order],
    retrying: Slab<RequestId, Request>,
}

impl<'a> Demand<'a> {
    pub fn new(orders: &'a [Order]) -> Self {
        Self { orders, retrying: Slab::default() }
    }

    /// Prepares for a workload's next arrivals, unless they are all of a few kinds.
    #[inline(never)]
    pub fn expect(&self, world: &World, order: usize, arrivals: &[Arrival]) {
        let items = &self.orders[order].items;
        if items.len() > arrivals.len() {
            world.prefetch_admissions(arrivals.iter().filter_map(|arrival| items[arrival.blueprint as usize].pod));
        }
    }

    #[inline(always)]
    pub fn arrive(&mut self, world: &mut World, order: usize, arrival: &Arrival) {
        let (owner, item) = (self.orders[order].owner, &self.orders[order].items[arrival.blueprint as usize]);
        world.budget.grant_for_request();
        if arrival.counted {
            let parts = [
                (item.pod.is_some(), Asked::Pod),
                (item.claim.is_some(), Asked::Claim),
                (item.object.is_some(), Asked::Object),
            ];
            parts
                .into_iter()
                .filter(|&(is_asked, _)| is_asked)
                .for_each(|(_, what)| world.meter.submit(item.team, what, 1));
        }
        let (counted, mut claim) = (arrival.counted && world.meter.is_measuring(), None);
        if let Err((what, denial)) = attempt(world, item, arrival, &ask(owner, arrival, counted), &mut claim) {
            let (order, arrival, was_denied) = (order as u32, *arrival, [false; 3]);
            self.refused(
                world,
                Request { order, arrival, counted, claim, was_denied, delay: Time::ZERO },
                what,
                &denial,
            );
        }
    }

    /// Makes a refused request again, unless its time is up.
    pub fn retry(&mut self, world: &mut World, id: RequestId) {
        world.calendar.upcoming().nth(2).into_iter().for_each(|timer| self.retrying.prefetch(timer.id()));
        let mut request = self.retrying.remove(id);
        world.budget.retrying -= 1;
        let item = self.item(&request);
        world.meter.hold_back(item.team, -i64::from(item.pod.is_some()));
        if world.now() >= self.last_chance(&request) {
            self.drop(world, &request, "gave_up");
        } else if let Err((what, denial)) =
            attempt(world, item, &request.arrival, &self.ask(&request), &mut request.claim)
        {
            self.refused(world, request, what, &denial);
        }
    }

    /// Counts the waits of the requests that are still being refused when the run ends.
    pub fn count_open_waits(&self, world: &mut World) {
        for (_, request) in self.retrying.iter().filter(|(_, request)| request.counted) {
            let (item, wait) = (self.item(request), world.now() - request.arrival.time);
            let parts =
                [(item.pod.is_some(), Asked::Pod), (item.claim.is_some() && request.claim.is_none(), Asked::Claim)];
            parts
                .into_iter()
                .filter(|&(waits, _)| waits)
                .for_each(|(_, what)| world.meter.note_wait(item.team, what, wait));
        }
    }

    #[inline]
    fn item(&self, request: &Request) -> &'a Item {
        &self.orders[request.order as usize].items[request.arrival.blueprint as usize]
    }

    #[inline]
    fn ask(&self, request: &Request) -> Ask {
        ask(self.orders[request.order as usize].owner, &request.arrival, request.counted)
    }

    #[inline(never)]
    fn refused(&mut self, world: &mut World, mut request: Request, what: Asked, denial: &Denial) {
        let (item, now) = (self.item(&request), world.now());
        let is_first = !std::mem::replace(&mut request.was_denied[what as usize], true);
        world.refuse(item.team, what, &self.ask(&request), [is_first.into(), 1], denial, None);
        let Some(retry) = self.orders[request.order as usize].retry else {
            if item.pod.is_some() && request.counted {
                let lost = stay(request.arrival.life, now).min(world.calendar.end - now);
                world.meter.lose_to_quota(item.team, lost);
            }
            return self.drop(world, &request, "dropped");
        };
        request.delay =
            Time::from_seconds_f64(request.delay.seconds() * retry.factor).min(retry.max_delay).max(retry.delay);
        world.meter.hold_back(item.team, item.pod.is_some().into());
        let delay = request.delay.min(self.last_chance(&request) - now).max(Time::ZERO);
        world.budget.retrying += 1;
        world.after(delay, Alarm::RetryRequest, request.arrival.serial, self.retrying.insert(request));
    }

    /// When a request is no longer made: its asker has given up, or the service that it is for has ended.
    fn last_chance(&self, request: &Request) -> Time {
        let patience = self.orders[request.order as usize].retry.map_or(Time::ZERO, |retry| retry.give_up);
        let end = if let Life::Until(end) = request.arrival.life { end } else { Time::NEVER };
        end.min(request.arrival.time + patience)
    }

    fn drop(&self, world: &mut World, request: &Request, what: &'static str) {
        request.claim.into_iter().for_each(|claim| world.delete_claim(claim));
        if world.journal.is_some() {
            let (Item { team, pod, claim, .. }, Ask { owner, serial, .. }) = (*self.item(request), self.ask(request));
            let kind = pod.map(|_| Asked::Pod).or(claim.map(|_| Asked::Claim)).unwrap_or(Asked::Object).kind();
            world.log(
                what,
                Subject::Request {
                    team,
                    owner,
                    kind,
                    name: world.cluster.owners[owner].name_of(serial),
                    message: String::new(),
                },
            );
        }
    }
}

#[inline(always)]
fn ask(owner: OwnerId, &Arrival { serial, time, life, .. }: &Arrival, counted: bool) -> Ask {
    Ask { owner, serial, since: time, life, counted, managed: false, fails: false }
}

/// Asks for each part of a request, but not again for the Pod's own `claim` once that is admitted.
#[inline(always)]
fn attempt(
    world: &mut World,
    item: &Item,
    arrival: &Arrival,
    ask: &Ask,
    claim: &mut Option<ClaimId>,
) -> Result<(), (Asked, Denial)> {
    if let (Some(kind), None) = (item.claim, *claim) {
        let life = if item.pod.is_some() { Life::Until(Time::NEVER) } else { ask.life };
        let made = world
            .create_claim(kind, arrival.storage, None, &Ask { life, ..*ask })
            .map_err(|denial| (Asked::Claim, denial))?;
        world.storage.claims[made].is_ephemeral = item.pod.is_some();
        *claim = Some(made);
    }
    if let Some(template) = item.pod {
        let detail = claim.map(|claim| Box::new(Detail { claims: [claim].into_iter().collect(), ..Detail::default() }));
        world.create_pod(template, arrival.size, ask, detail).map_err(|denial| (Asked::Pod, denial))?;
    }
    if let Some(tariff) = item.object {
        world.charge(tariff, &Size::AS_TEMPLATE).map_err(|denial| (Asked::Object, denial))?;
        world.after(stay(ask.life, world.now()), Alarm::ObjectEnds, 0, tariff);
    }
    Ok(())
}

/// How long an object would stay if it were served `now`.
fn stay(life: Life, now: Time) -> Time {
    match life {
        Life::Runs(runs) => runs,
        Life::Until(end) => (end - now).max(Time::ZERO),
    }
}
