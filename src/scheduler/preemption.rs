//! Which Pods must go to make room for one of higher priority.

use std::cmp::Reverse;

use super::{Among, Scheduler, Wish};
use crate::Time;
use crate::admission::Templates;
use crate::cluster::{Cluster, Extras, NodeId, Pod, PodId, PodState, Profile, ProfileId, Request, ResourceId, Table};

/// A node, and the Pods to take off it.
#[derive(Clone, Debug)]
pub(crate) struct Preemption {
    pub node: NodeId,
    pub victims: Vec<PodId>,
}

#[derive(Clone, Copy, Debug)]
struct Resident {
    priority: i32,
    since: Time,
    main: [i64; 2],
    pod: PodId,
    profile: ProfileId,
}

impl Resident {
    /// Its priority, made positive.
    fn weight(&self) -> i64 {
        i64::from(self.priority) + (1 << 31)
    }
}

/// Each node's Pods, the most important first. They are listed only from the first time that someone needs them.
#[derive(Clone, Debug)]
pub(super) struct Residents {
    lists: Option<Table<NodeId, Vec<Resident>>>,
    /// The lowest priority that has ever been placed.
    pub lowest: i32,
}

impl Default for Residents {
    fn default() -> Self {
        Self { lists: None, lowest: i32::MAX }
    }
}

/// A node's free room, in the resources that one Pod asks for.
pub(super) struct Spare<'a> {
    main: [i64; 2],
    slots: i64,
    wanted: &'a [(ResourceId, i64)],
    extras: Extras,
}

impl Spare<'_> {
    /// The cpu and memory that are free, if there is enough of all else.
    #[inline]
    pub fn room(&self) -> Option<[i64; 2]> {
        let has_extras = self.wanted.iter().zip(&self.extras).all(|(wanted, free)| wanted.1 <= free.1);
        (self.slots > 0 && has_extras).then(|| self.main.map(|free| free.max(0)))
    }

    fn holds(&self, request: &Request) -> bool {
        self.room().is_some_and(|room| request.main[0] <= room[0] && request.main[1] <= room[1])
    }

    #[inline]
    fn release(&mut self, resident: &Resident, cluster: &Cluster, sign: i64) {
        self.main = [0, 1].map(|i| self.main[i] + sign * resident.main[i]);
        self.slots += sign;
        for (resource, free) in &mut self.extras {
            *free += sign
                * cluster.profiles[resident.profile]
                    .extras
                    .iter()
                    .find(|held| held.0 == *resource)
                    .map_or(0, |held| held.1);
        }
    }
}

impl Residents {
    #[inline(always)]
    pub fn update(&mut self, (id, pod, profile): (PodId, &Pod, &Profile), node: NodeId, sign: i64) {
        if sign > 0 {
            self.lowest = self.lowest.min(profile.priority);
        }
        match &mut self.lists {
            Some(lists) if sign > 0 => Self::list(lists.entry(node), id, pod, profile),
            Some(lists) => Self::unlist(lists.entry(node), id),
            None => {}
        }
    }

    #[inline(never)]
    fn list(list: &mut Vec<Resident>, id: PodId, pod: &Pod, profile: &Profile) {
        let (priority, since, main) = (profile.priority, pod.since, profile.request(pod.size).main);
        let position =
            list.partition_point(|other| (Reverse(other.priority), other.since) <= (Reverse(priority), since));
        list.insert(position, Resident { priority, since, main, pod: id, profile: pod.profile });
    }

    #[inline(never)]
    fn unlist(list: &mut Vec<Resident>, id: PodId) {
        if let Some(position) = list.iter().position(|resident| resident.pod == id) {
            list.remove(position);
        }
    }

    pub fn start_listing(&mut self, cluster: &Cluster) {
        self.lists.get_or_insert_with(|| {
            let mut lists = Table::default();
            for (id, pod) in cluster.pods.iter().filter(|(_, pod)| pod.state.takes_room()) {
                pod.node.into_iter().for_each(|node| Self::list(lists.entry(node), id, pod, cluster.profile_of(id)));
            }
            lists
        });
    }

    fn on(&self, node: NodeId) -> &[Resident] {
        self.lists.as_ref().and_then(|lists| lists.get(node)).map_or(&[], Vec::as_slice)
    }

    #[inline]
    fn below(&self, node: NodeId, priority: i32) -> &[Resident] {
        let all = if priority > self.lowest { self.on(node) } else { &[] };
        &all[all.partition_point(|resident| resident.priority >= priority)..]
    }

    /// A harm that no preemption on a node stays below, or `None` if its lower Pods would not make enough room.
    #[inline]
    fn least_harm(&self, cluster: &Cluster, node: NodeId, request: &Request, priority: i32) -> Option<Harm> {
        let (mut spare, residents) = (self.spare(cluster, node, request.extras, None), self.on(node));
        let mut lower = residents.iter().rev().take_while(|resident| resident.priority < priority);
        let makes_room = lower.any(|resident| {
            spare.release(resident, cluster, 1);
            spare.holds(request)
        });
        let least = residents.last().filter(|_| makes_room)?;
        Some((0, least.priority, least.weight(), 1, Reverse(least.since)))
    }

    /// What a node would have free without its Pods below a priority.
    #[inline]
    pub fn spare<'a>(
        &self,
        cluster: &Cluster,
        node: NodeId,
        wanted: &'a [(ResourceId, i64)],
        below: Option<i32>,
    ) -> Spare<'a> {
        let room = &cluster.nodes.rooms[node];
        let mut spare = Spare { main: room.free, slots: room.slots.into(), wanted, extras: Extras::new() };
        wanted.iter().for_each(|&(resource, _)| spare.extras.push((resource, cluster.nodes.free(node, resource))));
        for resident in below.map_or(&[][..], |priority| self.below(node, priority)) {
            spare.release(resident, cluster, 1);
        }
        spare
    }
}

/// How much a preemption harms, in the order that the scheduler compares: budgets broken, the highest victim's
/// priority, the sum of the priorities made positive, their number, and how long the highest has run.
type Harm = (usize, i32, i64, usize, Reverse<Time>);

impl Scheduler {
    /// The Pods that take room on a node.
    pub fn pods_on(&mut self, cluster: &Cluster, node: NodeId) -> Vec<PodId> {
        self.residents.start_listing(cluster);
        self.residents.on(node).iter().map(|resident| resident.pod).collect()
    }

    /// Whether a Pod is allowed to preempt, and anything of lower priority has ever run.
    #[inline]
    pub fn may_preempt(&mut self, cluster: &Cluster, pod: PodId) -> bool {
        let profile = cluster.profile_of(pod);
        profile.preempts && profile.priority > self.residents.lowest
    }

    /// The least harmful way to make room for a Pod, among as many candidates as the scheduler would look at.
    pub fn preempt(
        &mut self,
        cluster: &Cluster,
        templates: &Templates,
        pod: PodId,
        wish: Wish,
        among: Among,
    ) -> Option<Preemption> {
        self.residents.start_listing(cluster);
        self.budgets.catch_up(cluster, templates);
        let mut potential = self.suitable_nodes(wish).clone();
        if among == Among::Freed {
            potential.keep(self.queues.freed());
        }
        wish.target.into_iter().for_each(|target| potential.keep_only(target));
        let (mut wanted, offset) = ((potential.len() / 10).max(100), self.random.below(potential.len().max(1) as u32));
        self.narrow_among(wish, among);
        let allowed = self.allowed.clone();
        let (request, priority) = (cluster.request_of(pod), cluster.profile_of(pod).priority);
        let filters = &self.filters[wish.filters];
        let victims_count = filters
            .rivals()
            .chain(filters.companions())
            .any(|census| self.censuses.has_counted_below(census, priority));
        let (mut best, mut victims): (Option<(Harm, Preemption)>, _) = (None, Vec::new());
        for node in potential.iter().skip(offset as usize).chain(potential.iter().take(offset as usize)) {
            let is_allowed = allowed.contains(node);
            if !(is_allowed || victims_count) {
                continue;
            }
            let Some(bound) = self.residents.least_harm(cluster, node, &request, priority) else { continue };
            // Unless victims can change what the filters say, this is a candidate, and may need no closer look.
            if victims_count || best.as_ref().is_none_or(|(least, _)| bound < *least) {
                let Some(harm) = self.select_victims(cluster, templates, (pod, wish), (node, is_allowed), &mut victims)
                else {
                    continue;
                };
                if best.as_ref().is_none_or(|(least, _)| harm < *least) {
                    best =
                        Some((harm, Preemption { node, victims: victims.iter().map(|victim| victim.pod).collect() }));
                }
            }
            wanted = wanted.saturating_sub(1);
            if wanted == 0 && best.as_ref().is_some_and(|(harm, _)| harm.0 == 0) {
                break;
            }
        }
        best.map(|(_, preemption)| preemption)
    }

    /// Takes every lower Pod off a node, then puts back each that still leaves room, the guarded ones first.
    fn select_victims(
        &mut self,
        cluster: &Cluster,
        templates: &Templates,
        (pod, wish): (PodId, Wish),
        (node, is_allowed): (NodeId, bool),
        victims: &mut Vec<Resident>,
    ) -> Option<Harm> {
        let (request, priority) = (cluster.request_of(pod), cluster.profile_of(pod).priority);
        let mut spare = self.residents.spare(cluster, node, request.extras, Some(priority));
        let lower = self.residents.below(node, priority);
        let breaches = self.budgets.breaches(lower.iter().map(|resident| resident.profile), cluster, templates);
        let mut lower: Vec<_> = lower
            .iter()
            .zip(breaches)
            .map(|(&resident, breach)| (resident, breach, self.bears_on(wish, resident.profile)))
            .collect();
        lower.sort_by_key(|&(_, breach, _)| !breach);

        let counted: Vec<Resident> =
            lower.iter().filter(|(.., matters)| *matters).map(|&(resident, ..)| resident).collect();
        counted.iter().for_each(|resident| self.recount_resident(cluster, resident, node, -1));
        if !(if counted.is_empty() { is_allowed } else { self.allows(wish, node) }) {
            counted.iter().for_each(|resident| self.recount_resident(cluster, resident, node, 1));
            return None;
        }
        let (mut broken, mut uncounted) = (0, Vec::new());
        victims.clear();
        for (resident, breach, matters) in lower {
            spare.release(&resident, cluster, -1);
            if matters {
                self.recount_resident(cluster, &resident, node, 1);
            }
            if !spare.holds(&request) || (matters && !self.allows(wish, node)) {
                spare.release(&resident, cluster, 1);
                if matters {
                    self.recount_resident(cluster, &resident, node, -1);
                    uncounted.push(resident);
                }
                broken += usize::from(breach);
                victims.push(resident);
            }
        }
        uncounted.iter().for_each(|resident| self.recount_resident(cluster, resident, node, 1));
        let highest = victims.iter().min_by_key(|victim| (Reverse(victim.priority), victim.since))?;
        let sum = victims.iter().map(Resident::weight).sum();
        Some((broken, highest.priority, sum, victims.len(), Reverse(highest.since)))
    }

    /// Whether Pods of a profile are counted by any of a wish's filters.
    fn bears_on(&self, wish: Wish, profile: ProfileId) -> bool {
        let filters = &self.filters[wish.filters];
        filters.depends_on_pods()
            && self
                .groups
                .censuses_of(profile)
                .any(|census| filters.rivals().chain(filters.companions()).any(|known| known == census))
    }

    fn allows(&mut self, wish: Wish, node: NodeId) -> bool {
        self.narrow_among(wish, Among::Only(node));
        self.allowed.contains(node)
    }

    /// Counts a Pod in or out for a trial, which is no news to the waiting Pods.
    fn recount_resident(&mut self, cluster: &Cluster, resident: &Resident, node: NodeId, sign: i64) {
        let is_live = cluster.pods[resident.pod].state != PodState::Terminating;
        self.censuses.is_trial = true;
        self.count(resident.profile, node, sign, |live_only| is_live || !live_only);
        self.censuses.is_trial = false;
    }
}
