//! What happens to nodes: they are added, cordoned, drained, upgraded, lost and reclaimed.

mod drain;
mod outage;
mod slots;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use drain::evictable;
pub(crate) use slots::node_of;

use crate::cluster::{NodeId, PodId, PoolId, Slab, Table, ids};
use crate::plan::{NodeAction, NodeChoice, Plan};
use crate::random::Stream;
use crate::world::{Alarm, World};
use crate::{Name, Time};
use drain::Drain;
use slots::Slot;
use upgrade::Upgrade;

ids! {
    TaskId,
    UpgradeId,
}

/// Something that is to happen to a node.
#[derive(Clone, Debug)]
enum Task {
    /// It comes, perhaps to replace another in an upgrade.
    Boot(Option<(UpgradeId, Option<NodeId>)>),
    Drain(Drain),
    Uncordon,
    /// Its next failure at random, or the end of that one.
    Fail(Box<Stream>),
    Mend(Box<Stream>),
    /// The end of one of its outages.
    Repair,
    /// A Pod with this ticket has put up with the outage of this number for as long as it will.
    Abandon(PodId, u32, u32),
    Reclaim(Box<Stream>),
}

pub(crate) struct Fleet<'a> {
    plan: &'a Plan,
    seed: u64,
    /// Each pool's nodes by their index in it, the absent ones too.
    pools: Table<PoolId, Vec<NodeId>>,
    /// The indexes of each pool's empty places, by zone. Those that have been filled are dropped when they are met.
    vacant: Table<PoolId, BTreeMap<Option<Name>, BTreeSet<usize>>>,
    slots: Table<NodeId, Slot>,
    /// Each with its node, and the life of that node that it is meant for.
    tasks: Slab<TaskId, (NodeId, u32, Task)>,
    upgrades: Slab<UpgradeId, Upgrade>,
    /// The zones that are lost, each until a time. No node comes in them.
    lost_zones: Vec<(Name, Time)>,
}

impl<'a> Fleet<'a> {
    pub fn new(plan: &'a Plan, seed: u64, world: &mut World) -> Self {
        let (pools, vacant, slots, tasks, upgrades, lost_zones) = Default::default();
        let mut fleet = Self { plan, seed, pools, vacant, slots, tasks, upgrades, lost_zones };
        let can_change =
            |pool: &crate::plan::Pool| pool.autoscaling.is_some() || pool.failures.is_some() || pool.spot.is_some();
        if plan.pools.iter().any(can_change) || !plan.timeline.is_empty() || !plan.policies.is_empty() {
            fleet.take_stock(world);
        }
        fleet
    }

    fn after(&mut self, world: &mut World, delay: Time, node: NodeId, task: Task) {
        if world.now() + delay <= world.calendar.end {
            let life = self.slots.entry(node).life;
            world.after(delay, Alarm::Fleet, 0, self.tasks.insert((node, life, task)));
        }
    }

    pub fn fire(&mut self, id: TaskId, world: &mut World) {
        let (node, life, task) = self.tasks.remove(id);
        let is_same_node = self.slots[node].life == life;
        match task {
            Task::Fail(random) => self.fail_at_random(world, node, random),
            Task::Mend(random) => self.await_failure(world, node, random),
            Task::Reclaim(random) => self.reclaim(world, node, random),
            Task::Drain(drain) if is_same_node => self.go_on_draining(world, node, drain),
            Task::Drain(drain) => self.drained(world, node, drain, false),
            _ if !is_same_node => {}
            Task::Boot(upgrade) => self.boot(world, node, upgrade),
            Task::Uncordon => self.cordon(world, node, world.now() < self.slots[node].cordoned_until),
            Task::Repair => self.repair(world, node),
            Task::Abandon(pod, ticket, outage) => self.abandon(world, node, (pod, ticket), outage),
        }
    }

    /// Does something to the nodes that `choice` picks with `random`. False if it picks none.
    pub fn act(&mut self, world: &mut World, choice: &NodeChoice, action: NodeAction, random: &mut Stream) -> bool {
        let nodes = self.choose(world, choice, random);
        world.budget.spend(self.slots.len() / 8 + nodes.len());
        if let (NodeAction::Fail(span), NodeChoice { zone: Some(zone), pool: None, node: None, count: None }) =
            (action, choice)
        {
            self.lost_zones.retain(|&(_, until)| until > world.now());
            self.lost_zones.push((zone.clone(), world.now() + span));
        }
        // All are closed first, so that no Pod is evicted onto a node that is about to go too.
        if matches!(action, NodeAction::Remove(_) | NodeAction::Cordon(_) | NodeAction::Drain(_)) {
            nodes.iter().for_each(|&node| self.cordon(world, node, true));
        }
        for &node in &nodes {
            match action {
                NodeAction::Remove(timeout) => self.retire(world, node, timeout),
                NodeAction::Cordon(span) => self.uncordon_after(world, span, node),
                NodeAction::Uncordon => {
                    self.slots[node].cordoned_until = Time::ZERO;
                    self.cordon(world, node, false);
                }
                NodeAction::Drain(span) => {
                    self.go_on_draining(world, node, Drain::in_place());
                    self.uncordon_after(world, span, node);
                }
                NodeAction::Fail(span) => self.fail(world, node, span),
                NodeAction::Upgrade { .. } => {}
            }
        }
        if let NodeAction::Upgrade { surge, takes, timeout } = action {
            self.start_upgrade(world, &nodes, surge, takes, timeout);
        }
        !nodes.is_empty()
    }

    fn uncordon_after(&mut self, world: &mut World, span: Time, node: NodeId) {
        self.slots[node].cordoned_until = self.slots[node].cordoned_until.max(world.now() + span);
        self.after(world, span, node, Task::Uncordon);
    }

    fn cordon(&mut self, world: &mut World, node: NodeId, cordoned: bool) {
        if world.cluster.nodes[node].cordoned != cordoned && (cordoned || !self.slots.entry(node).is_leaving) {
            world.change_node(node, |node| node.cordoned = cordoned);
            world.log_node(if cordoned { "cordoned" } else { "uncordoned" }, node);
        }
    }
}
