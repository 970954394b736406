//! What all controllers share: asking for Pods, being refused, and counting each replica once.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Identity, Standing};
use crate::admission::quota::{Denial, Usage};
use crate::cluster::{Detail, OwnerId, PodId, TariffId, TeamId, TemplateId};
use crate::manifest::{LabelSelector, Revision};
use crate::metrics::Asked;
use crate::size::Size;
use crate::workload::Life;
use crate::world::{Ask, Backoff, World};
use crate::{Name, Time};

/// Replicas that were first wanted at the same time, and do not exist yet.
#[derive(Clone, Copy, Debug)]
struct Want {
    since: Time,
    count: u32,
    counted: bool,
    was_refused: bool,
    /// Whether a refusal, of them or of their claims, has kept them back.
    is_held: bool,
}

/// The particulars of one Pod.
#[derive(Debug, Default)]
pub(super) struct Order {
    /// The next in line if there is none.
    pub serial: Option<u32>,
    /// How long it runs and whether it then fails, if it ends by itself.
    pub run: Option<(Time, bool)>,
    pub detail: Option<Box<Detail>>,
}

#[derive(Clone, Debug)]
pub(super) struct Maker {
    pub owner: OwnerId,
    pub team: TeamId,
    pub template: TemplateId,
    /// What the controller itself is charged, if another controller made it.
    tariff: Option<TariffId>,
    next_serial: u32,
    /// Oldest first.
    wants: SmallVec<Want, 1>,
    /// Their sum.
    wanted: u32,
    /// The last refusal, for as long as it stands, and what it was of.
    refusal: Option<Box<(Asked, Denial)>>,
}

impl Maker {
    pub fn new(
        world: &mut World,
        identity: &Identity,
        prefix: Name,
        template: TemplateId,
        tariff: Option<TariffId>,
    ) -> Self {
        let owner = world.cluster.add_owner_to(identity.workload, prefix);
        let maker = Self {
            owner,
            team: identity.team,
            template,
            tariff,
            next_serial: 0,
            wants: SmallVec::new(),
            wanted: 0,
            refusal: None,
        };
        maker.set_min_ready(world, identity, 0);
        world.cluster.owners[owner].shutdown = identity.shutdown;
        maker
    }

    /// Starts over under another name, once all its Pods are gone.
    pub fn rename(&mut self, world: &mut World, prefix: Name) {
        (world.cluster.owners[self.owner].prefix, self.next_serial) = (prefix, 0);
    }

    /// A Pod counts as ready here once it has been so for `minReadySeconds`.
    pub fn set_min_ready(&self, world: &mut World, identity: &Identity, seconds: u32) {
        let startup = identity.startup + Time::from_seconds(seconds.into());
        world.cluster.owners[self.owner].startup = if world.is_timeless() { Time::ZERO } else { startup };
    }

    /// Makes later Pods from this template, of which `desired` are wanted.
    pub fn retemplate(
        &mut self,
        world: &mut World,
        template: Option<&Revision>,
        siblings: Option<&Arc<LabelSelector>>,
        desired: u32,
    ) {
        if let Some(Revision { pod, .. }) =
            template.filter(|template| template.pod != world.templates.all[self.template].pod)
        {
            world.templates.all[self.template].desired = 0;
            self.template = world.add_template(self.team, pod.clone(), siblings.cloned());
        }
        world.templates.all[self.template].desired = desired;
    }

    /// The Pods that are neither finished nor shutting down.
    pub fn active<'a>(&self, world: &'a World) -> impl DoubleEndedIterator<Item = PodId> + use<'a> {
        world.cluster.owners[self.owner].pods().filter(|&pod| world.cluster.pods[pod].state.is_active())
    }

    pub fn standing(&self, world: &World, wanted: u32) -> Standing<'_> {
        Standing { wanted, pods: world.cluster.owners[self.owner].tally, refusal: self.refusal(), outdated: 0 }
    }

    pub fn refusal(&self) -> Option<(Asked, &Denial)> {
        self.refusal.as_deref().map(|(what, denial)| (*what, denial))
    }

    /// Sets how many more Pods are wanted now. More than before are new requests; fewer means that some were given up.
    #[inline]
    pub fn want(&mut self, world: &mut World, count: u32) {
        if count != self.wanted {
            self.change_wants(world, count);
        }
        if count == 0 {
            self.refusal = None;
            world.cluster.owners[self.owner].failures = 0;
        }
    }

    fn change_wants(&mut self, world: &mut World, count: u32) {
        let before = std::mem::replace(&mut self.wanted, count);
        if count > before {
            world.meter.submit(self.team, Asked::Pod, count - before);
            let counted = world.meter.is_measuring();
            self.wants.push(Want {
                since: world.now(),
                count: count - before,
                counted,
                was_refused: false,
                is_held: false,
            });
        }
        let mut surplus = before.saturating_sub(count);
        while let Some(last) = self.wants.last_mut().filter(|_| surplus > 0) {
            let dropped = surplus.min(last.count);
            world.meter.hold_back(self.team, -i64::from(dropped * u32::from(last.is_held)));
            (last.count, surplus) = (last.count - dropped, surplus - dropped);
            if last.count == 0 {
                self.wants.pop();
            }
        }
    }

    /// A request by this controller, for the replica that has been wanted longest.
    pub fn ask(&self, world: &World) -> Ask {
        let now = world.ask();
        let (since, counted) = self.wants.first().map_or((now.since, now.counted), |want| (want.since, want.counted));
        Ask { owner: self.owner, serial: self.next_serial, since, counted, ..now }
    }

    /// Asks for one of the wanted Pods.
    pub fn create(&mut self, world: &mut World, template: TemplateId, order: Order) -> Result<PodId, Denial> {
        let (life, fails) =
            order.run.map_or((Life::Until(Time::NEVER), false), |(runs, fails)| (Life::Runs(runs), fails));
        let ask =
            Ask { serial: order.serial.unwrap_or(self.next_serial), life, fails, managed: true, ..self.ask(world) };
        world.budget.spend(2);
        world.cluster.pods.prefetch_vacant();
        let pod = world.create_pod(template, Size::AS_TEMPLATE, &ask, order.detail)?;
        self.next_serial = self.next_serial.wrapping_add(1);
        if let Some(first) = self.wants.first_mut() {
            (first.count, self.wanted) = (first.count - 1, self.wanted - 1);
            if first.is_held {
                world.meter.hold_back(self.team, -1);
            }
            if first.count == 0 {
                self.wants.remove(0);
            }
        }
        Ok(pod)
    }

    /// Makes `count` Pods in batches of 1, 2, 4 and so on, and stops after a batch with a refusal.
    /// Each of the `stirs` would have been a try of its own, and lengthens the backoff as one.
    pub fn create_all(
        &mut self,
        world: &mut World,
        count: u32,
        stirs: u32,
        backoff: Backoff,
        mut order: impl FnMut(u32) -> Order,
    ) -> u32 {
        self.want(world, count);
        for made in 0..count {
            if world.is_overrun() {
                return made;
            }
            if let Err(denial) = self.create(world, self.template, order(made)) {
                let batch_end = count.min((made + 2).next_power_of_two() - 1);
                self.note_refusal(world, denial, batch_end - made + stirs.saturating_sub(1));
                world.back_off(self.owner, stirs.max(1), backoff);
                return made;
            }
        }
        self.want(world, 0);
        count
    }

    /// Counts refused attempts. Every replica that is still wanted is refused with them, but only once.
    pub fn note_refusal(&mut self, world: &mut World, denial: Denial, attempts: u32) {
        let mut newly = 0;
        for want in self.wants.iter_mut().filter(|want| !want.was_refused) {
            (want.was_refused, newly) = (true, newly + want.count);
        }
        world.refuse(self.team, Asked::Pod, &self.ask(world), [newly, attempts], &denial, None);
        self.hold(world, Asked::Pod, denial);
    }

    /// Notes the refusal that keeps back every replica that is still wanted.
    pub fn hold(&mut self, world: &mut World, what: Asked, denial: Denial) {
        for want in self.wants.iter_mut().filter(|want| !want.is_held) {
            want.is_held = true;
            world.meter.hold_back(self.team, want.count.into());
        }
        self.refusal = Some(Box::new((what, denial)));
    }

    pub fn start_counting(&mut self, world: &mut World) {
        let count = self.wants.iter().filter(|want| !want.counted).map(|want| want.count).sum();
        if let Some((what, denial)) = self.refusal.as_deref().filter(|_| count > 0).cloned() {
            let failures = world.cluster.owners[self.owner].failures;
            self.want(world, 0);
            self.want(world, count);
            world.cluster.owners[self.owner].failures = failures;
            if what == Asked::Pod {
                self.note_refusal(world, denial.clone(), 1);
            }
            self.hold(world, what, denial);
        }
    }

    pub fn count_open_waits(&self, world: &mut World) {
        for want in self.wants.iter().filter(|want| want.counted) {
            let wait = world.now() - want.since;
            (0..want.count).for_each(|_| world.meter.note_wait(self.team, Asked::Pod, wait));
        }
    }

    /// Deletes every Pod, and wants no more.
    pub fn dismiss(mut self, world: &mut World) {
        self.want(world, 0);
        world.templates.all[self.template].desired = 0;
        world.cluster.owners[self.owner].displaced.clear();
        let pods: SmallVec<PodId, 8> = world.cluster.owners[self.owner].pods().collect();
        pods.into_iter().for_each(|pod| world.delete_pod(pod));
        self.tariff.into_iter().for_each(|tariff| world.book(tariff, &Size::AS_TEMPLATE, -1));
    }
}

/// Charges the ReplicaSets or Jobs that one controller makes.
#[derive(Clone, Debug)]
pub(super) struct Parent {
    pub owner: OwnerId,
    pub tariff: TariffId,
    pub refusal: Option<Box<Denial>>,
}

impl Parent {
    pub fn new(world: &mut World, identity: &Identity, child_resource: &str) -> Self {
        let owner = world.cluster.add_owner_to(identity.workload, identity.name.clone());
        Self { owner, tariff: world.ledger.tariff(identity.team, Usage::of_count(child_resource)), refusal: None }
    }

    /// Charges a new child, or else counts the refusal and backs off.
    pub fn charge_child(&mut self, world: &mut World, team: TeamId) -> bool {
        let is_first = u32::from(self.refusal.is_none());
        self.refusal = world.charge(self.tariff, &Size::AS_TEMPLATE).err().map(Box::new);
        match &self.refusal {
            Some(denial) => {
                world.meter.submit(team, Asked::Object, is_first);
                world.refuse(
                    team,
                    Asked::Object,
                    &Ask { owner: self.owner, ..world.ask() },
                    [is_first, 1],
                    denial,
                    None,
                );
                world.back_off(self.owner, 1, Backoff::USUAL);
            }
            None => world.cluster.owners[self.owner].failures = 0,
        }
        self.refusal.is_none()
    }
}
