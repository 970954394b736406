//! One seed, from start to end.
//!
//! At one instant, first things end; then waiting Pods get the room that this frees; then the other timers fire;
//! and last come the arrivals, in the order of their workloads and rows.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::demand::Demand;
use super::timeline::{Timeline, apply};
use super::{Simulation, setup};
use crate::api::ControlPlane;
use crate::autoscale::{NodeAutoscaler, Policies};
use crate::cluster::{OwnerId, ResourceId};
use crate::fleet::Fleet;
use crate::metrics::{Event, Measurements};
use crate::plan::Plan;
use crate::random::Stream;
use crate::workload::Arrival;
use crate::world::{Alarm, Timer};
use crate::{Result, Time};

const CUT_WHILE_WAITING: &str = "The run ends with the last arrival, while Pods still wait. They count as unserved, \
    and their waits stop there; set a longer `duration` to see them through.";

pub(super) struct Run<'a, 'b> {
    plan: &'a Plan,
    seed: u64,
    plane: ControlPlane,
    demand: Demand<'a>,
    timeline: Timeline<'a>,
    fleet: Fleet<'a>,
    autoscaler: NodeAutoscaler,
    policies: Policies<'a>,
    on_event: Option<&'b mut dyn FnMut(Event)>,
}

impl<'a, 'b> Run<'a, 'b> {
    pub fn new(simulation: &'a Simulation, seed: u64, on_event: Option<&'b mut dyn FnMut(Event)>) -> Self {
        let mut plane = simulation.start.clone();
        plane.world.scheduler.random = Stream::new(seed, &["scheduler"]);
        plane.controllers.seed = seed;
        plane.world.renew_budget();
        plane.world.journal = on_event.is_some().then(Vec::new);
        let (plan, world) = (&simulation.plan, &mut plane.world);
        let (timeline, fleet) = (Timeline::new(plan, seed, world), Fleet::new(plan, seed, world));
        let (autoscaler, policies) = (NodeAutoscaler::new(plan, world), Policies::new(plan));
        Self {
            plan,
            seed,
            plane,
            demand: Demand::new(&simulation.orders),
            timeline,
            fleet,
            autoscaler,
            policies,
            on_event,
        }
    }

    pub fn finish(mut self) -> Result<Measurements> {
        let clock = &self.plan.clock;
        self.plane.world.locate_books();
        self.begin()?;
        self.replay()?;
        self.run_until(clock.last_instant())?;
        let world = &mut self.plane.world;
        world.check_budget()?;
        world.advance(clock.duration);
        if world.count_open_waits() > 0 && clock.includes_end {
            world.notes.insert(CUT_WHILE_WAITING.into());
        }
        self.demand.count_open_waits(world);
        self.plane.controllers.finish(world);
        world.count_open_recoveries();
        self.note_missing_resources();
        self.tell();
        let unenforced = self.plane.unenforced_keys();
        let world = self.plane.world;
        let measurements = world.meter.finish(&world.cluster, &world.ledger, &world.storage);
        Ok(Measurements { notes: world.notes.into_iter().chain(unenforced).collect(), ..measurements })
    }

    /// Sets the clock's own timers, and makes the requests that the scenario's manifests are.
    fn begin(&mut self) -> Result<()> {
        self.policies.start(&mut self.plane, &mut self.fleet)?;
        match self.plan.clock.warmup {
            Time::ZERO => self.end_warmup(),
            warmup => self.plane.world.after(warmup, Alarm::WarmupEnds, 0, OwnerId::NOBODY),
        }
        self.await_interval();
        self.plane.place_restored();
        for manifest in self.plan.objects.iter().filter(|manifest| !setup::is_given(manifest)) {
            apply(&mut self.plane, manifest)?;
        }
        self.conclude()
    }

    /// Takes the workloads' arrivals in order of time. They never enter the calendar.
    fn replay(&mut self) -> Result<()> {
        let mut feeds: Vec<_> =
            self.plan.workloads.iter().map(|workload| workload.arrivals(self.seed, &self.plan.clock)).collect();
        // One number compares without a branch, where a pair would not.
        let turn_of = |order: usize, head: &Arrival| Reverse((head.time.micros() as u128) << 64 | order as u128);
        let firsts = feeds.iter().enumerate().filter_map(|(order, feed)| Some(turn_of(order, feed.head()?)));
        let mut turns: BinaryHeap<_> = firsts.collect();
        while let Some(Reverse(turn)) = turns.peek().copied() {
            let (order, is_alone) = (turn as usize, turns.len() == 1);
            let feed = &mut feeds[order];
            while let Some(arrival) = feed.head() {
                self.run_until(arrival.time)?;
                self.plane.world.advance(arrival.time);
                self.demand.arrive(&mut self.plane.world, order, arrival);
                self.conclude()?;
                if let Some(drawn) = feed.advance() {
                    self.demand.expect(&self.plane.world, order, drawn);
                }
                if !is_alone {
                    break;
                }
            }
            match feed.head() {
                Some(next) => turns.peek_mut().into_iter().for_each(|mut turn| *turn = turn_of(order, next)),
                None => _ = turns.pop(),
            }
        }
        Ok(())
    }

    /// Fires every timer up to and including `limit`.
    #[inline(always)]
    fn run_until(&mut self, limit: Time) -> Result<()> {
        while let Some(timer) = self.plane.world.next_timer(limit) {
            self.plane.world.advance(timer.time());
            if let Some(timer) = self.plane.world.fire(timer) {
                self.fire(timer)?;
            }
            self.conclude()?;
        }
        Ok(())
    }

    /// Acts on a timer that is not the world's own.
    #[inline(never)]
    fn fire(&mut self, timer: Timer) -> Result<()> {
        match timer.alarm() {
            Alarm::WarmupEnds => self.end_warmup(),
            Alarm::IntervalEnds => {
                self.plane.world.meter.cut();
                self.await_interval();
            }
            Alarm::Step => self.timeline.fire(timer.id(), &mut self.plane, &mut self.fleet)?,
            Alarm::Fleet => self.fleet.fire(timer.id(), &mut self.plane.world),
            Alarm::Policy => self.policies.fire(timer, &mut self.plane, &mut self.fleet)?,
            Alarm::Autoscale => self.autoscaler.scan(&mut self.plane, &mut self.fleet),
            _ => self.demand.retry(&mut self.plane.world, timer.id()),
        }
        Ok(())
    }

    /// What follows every timer and every arrival.
    #[inline(always)]
    fn conclude(&mut self) -> Result<()> {
        self.plane.react();
        // What happens after a limit is passed is not what would have happened, and so is not told.
        self.plane.world.count_event()?;
        self.tell();
        Ok(())
    }

    #[inline]
    fn tell(&mut self) {
        if let Some(on_event) = &mut self.on_event
            && let Some(journal) = &mut self.plane.world.journal
        {
            journal.drain(..).for_each(on_event);
        }
    }

    fn end_warmup(&mut self) {
        self.plane.world.meter.start_measuring();
        self.plane.world.ledger.forget_lows();
        self.plane.world.count_standing_waits();
        self.plane.controllers.start_measuring(&mut self.plane.world);
    }

    fn await_interval(&mut self) {
        let (world, clock) = (&mut self.plane.world, &self.plan.clock);
        if world.now() + clock.interval < clock.duration {
            world.after(clock.interval, Alarm::IntervalEnds, 0, OwnerId::NOBODY);
        }
    }

    fn note_missing_resources(&mut self) {
        let world = &mut self.plane.world;
        for (resource, name) in
            world.cluster.resources.iter().filter(|&(id, _)| id != ResourceId::STORAGE && id != ResourceId::VOLUMES)
        {
            if !world.is_unbounded && world.meter.lacks_entirely(resource) {
                world.notes.insert(format!("Pods request `{name}`, which no node offers, so they are never placed."));
            }
        }
    }
}
