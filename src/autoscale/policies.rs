//! Runs quota policies: shows each the cluster at its interval, and carries out its decisions after its delay.

use std::collections::BTreeMap;

use crate::api::ControlPlane;
use crate::cluster::{Id, ResourceId, Table, ids};
use crate::fleet::Fleet;
use crate::plan::{Change, ClusterView, KeyView, POLICY_QUOTA, Plan, Policy, PoolView, TeamView};
use crate::quantity::Family;
use crate::world::{Alarm, Timer, World};
use crate::{Error, Name, Quantity, Result, Time};

/// The tickets of a policy's two timers. A decision that is due takes effect before the next is made.
const TAKE_EFFECT: u32 = 0;
const DECIDE: u32 = 1;

ids! {
    PolicyId,
}

/// What is remembered of a team's key.
#[derive(Default)]
struct Past {
    /// What it allowed before any policy acted.
    original: Option<Quantity>,
    /// The most that it has lacked since each policy last looked.
    lacked: Vec<i128>,
}

pub(crate) struct Policies<'a> {
    policies: &'a [Policy],
    /// What each has decided and is waiting to do.
    decided: Table<PolicyId, Vec<Change>>,
    pasts: BTreeMap<(Name, Name), Past>,
}

impl<'a> Policies<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { policies: &plan.policies, decided: Table::default(), pasts: BTreeMap::new() }
    }

    pub fn start(&mut self, plane: &mut ControlPlane, fleet: &mut Fleet) -> Result<()> {
        for index in 0..self.policies.len() {
            for TeamView { name, keys } in self.view(index, plane, fleet).teams {
                for KeyView { key, hard, .. } in keys {
                    self.pasts.entry((name.clone(), key)).or_default().original = Some(hard);
                }
            }
        }
        for (index, policy) in self.policies.iter().enumerate() {
            let changes = policy.rule.start(&self.view(index, plane, fleet));
            carry_out(changes, plane, fleet).map_err(|error| error.at(&policy.place))?;
            plane.world.after(
                policy.interval.max(Time::MILLISECOND),
                Alarm::Policy,
                DECIDE,
                self.decided.push(Vec::new()),
            );
        }
        Ok(())
    }

    pub fn fire(&mut self, timer: Timer, plane: &mut ControlPlane, fleet: &mut Fleet) -> Result<()> {
        let id: PolicyId = timer.id();
        let policy = &self.policies[id.index()];
        if timer.ticket() == TAKE_EFFECT {
            let changes = std::mem::take(&mut self.decided[id]);
            return carry_out(changes, plane, fleet).map_err(|error| error.at(&policy.place));
        }
        if self.decided[id].is_empty() {
            self.decided[id] = policy.rule.decide(&self.view(id.index(), plane, fleet));
            if !self.decided[id].is_empty() {
                plane.world.after(policy.delay, Alarm::Policy, TAKE_EFFECT, id);
            }
        }
        plane.world.after(policy.interval.max(Time::MILLISECOND), Alarm::Policy, DECIDE, id);
        Ok(())
    }

    fn view(&mut self, policy: usize, plane: &mut ControlPlane, fleet: &Fleet) -> ClusterView {
        let world = &mut plane.world;
        let offered = world.cluster.resources.iter().map(|(id, name)| (id, name, world.meter.capacity(id) as i128));
        let capacity = offered.filter(|&(.., amount)| amount > 0).map(|(id, name, amount)| {
            let family = if crate::manifest::is_bytes(name) { Family::Binary } else { Family::Decimal };
            (name, Quantity::new(if id == ResourceId::CPU { amount } else { amount * 1000 }, family))
        });
        let pools = fleet.pools().map(|(id, pool)| PoolView {
            name: pool.name.clone(),
            count: fleet.size(world, id),
            allocatable: pool.allocatable.clone(),
        });
        let (capacity, pools, now) = (capacity.collect(), pools.collect(), world.now());
        let teams = self.policies[policy].teams.iter().map(|team| self.view_team(policy, team, world)).collect();
        ClusterView { capacity, pools, teams, now }
    }

    fn view_team(&mut self, policy: usize, name: &Name, World { cluster, ledger, .. }: &mut World) -> TeamView {
        let quotas = cluster.find_team(name).into_iter().flat_map(|team| ledger.quotas_of(team));
        let own = quotas.filter(|(_, quota)| quota.scopes.is_empty() && !quota.is_shared);
        let lines: Vec<_> = own.flat_map(|(_, quota)| quota.lines.clone()).collect();
        let key = |line| {
            let line = &mut ledger.lines[line];
            let (past, news) =
                (self.pasts.entry((name.clone(), line.key.clone())).or_default(), std::mem::take(&mut line.lacked));
            past.lacked.resize(self.policies.len(), 0);
            past.lacked.iter_mut().for_each(|lacked| *lacked = news.max(*lacked));
            let [used, lacked] = [line.hard.milli() - line.room, std::mem::take(&mut past.lacked[policy])]
                .map(|milli| Quantity::new(milli, line.hard.family()));
            KeyView { key: line.key.clone(), hard: line.hard, original: past.original, used, lacked }
        };
        TeamView { name: name.clone(), keys: lines.into_iter().map(key).collect() }
    }
}

fn carry_out(changes: Vec<Change>, plane: &mut ControlPlane, fleet: &mut Fleet) -> Result<()> {
    for change in changes {
        match change {
            Change::AddNodes { pool, count } => {
                let id = fleet
                    .pool_named(&pool)
                    .ok_or_else(|| Error::unknown("pool", &pool, fleet.pools().map(|(_, pool)| &pool.name)))?;
                (0..count).take_while(|_| fleet.add(&mut plane.world, id, None, Time::ZERO)).for_each(drop);
            }
            Change::Quota { team, key, hard } => {
                let team = plane.open_namespace(&team);
                let mut quotas: Vec<Name> = plane
                    .quotas_with(team, &key)
                    .filter(|quota| quota.scopes.is_empty())
                    .map(|quota| quota.name.clone())
                    .collect();
                if quotas.is_empty() {
                    quotas.push(POLICY_QUOTA.into());
                }
                quotas
                    .iter()
                    .try_for_each(|quota| plane.set_hard(team, quota, &key, hard))
                    .map_err(|rejection| Error::new(rejection.message))?;
            }
        }
    }
    Ok(())
}
