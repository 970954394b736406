//! Pods that wait for a node, and which of them to try again when something changes.
//!
//! Pods that differ only in cpu and memory share a queue. A change starts a round, in which each queue offers
//! only those of its Pods that could fit the room that has appeared, by priority and then by age.

use smallvec::SmallVec;

use super::census::mark;
use super::{Among, Scheduler, Wish};
use crate::cluster::{Backlog, Cluster, Interner, NodeId, NodeSet, PodId, QueueId, Table, coarse};

/// With at most this many freed nodes, their room is looked at again after each placement.
const FEW_NODES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Key {
    wish: Wish,
    priority: i32,
    preempts: bool,
    /// The marks of the censuses that its filters read.
    watches: u64,
}

/// The sizes that might fit: those within any of these corners.
#[derive(Clone, Debug, Default)]
struct Frontier(SmallVec<[f32; 2], 4>);

impl Frontier {
    fn add(&mut self, corner: [f32; 2]) {
        let covers = |outer: &[f32; 2], inner: &[f32; 2]| outer[0] >= inner[0] && outer[1] >= inner[1];
        if corner[0] >= 0.0 && corner[1] >= 0.0 && !self.0.iter().any(|known| covers(known, &corner)) {
            self.0.retain(|known| !covers(&corner, known));
            self.0.push(corner);
        }
    }

    /// Rules out a size that did not fit, and all larger ones.
    fn exclude(&mut self, [cpu, memory]: [f32; 2]) {
        for corner in std::mem::take(&mut self.0) {
            self.add([corner[0].min(cpu.next_down()), corner[1]]);
            self.add([corner[0], corner[1].min(memory.next_down())]);
        }
    }
}

/// A queue's part in the current round.
#[derive(Clone, Debug)]
struct Turn {
    queue: QueueId,
    priority: i32,
    among: Among,
    frontier: Frontier,
    /// The position in the queue before which all have been tried.
    cursor: usize,
    /// The ticket and id of the next Pod to try.
    head: Option<(u32, PodId)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Queues {
    keys: Interner<QueueId, Key>,
    pods: Table<QueueId, Backlog<PodId>>,
    /// The queues that have Pods.
    occupied: Vec<QueueId>,
    /// The Pods that wait for their victims to go.
    nominees: Vec<PodId>,
    /// The nodes that have gained room since the last round began, and those that the current round is about.
    gained: Vec<NodeId>,
    freed: Vec<NodeId>,
    freed_set: NodeSet,
    /// Whether a node has changed, which can alter the domains of a spread.
    nodes_changed: bool,
    /// Whether the waiting Pods' filters have changed, so that they must all be queued anew.
    pub regroup: bool,
    /// The censuses' clock at the start of the last round.
    seen: u64,
    turns: Vec<Turn>,
    /// The turn whose head was offered last.
    offered: Option<usize>,
}

impl Queues {
    pub fn freed(&self) -> &NodeSet {
        &self.freed_set
    }

    /// The same nodes, named if they are one.
    #[inline(always)]
    pub fn narrowest(&self, among: Among) -> Among {
        if let (Among::Freed, &[node]) = (among, self.freed.as_slice()) { Among::Only(node) } else { among }
    }

    /// The most cpu, and the most memory, that any freed node has left.
    fn most_free(&self, cluster: &Cluster) -> [f32; 2] {
        let most = |i: usize| self.freed.iter().map(|&node| cluster.nodes.rooms[node].free[i].max(0)).max();
        [0, 1].map(|i| most(i).map_or(-1.0, coarse))
    }

    pub fn note_node(&mut self, node: NodeId) {
        self.nodes_changed = true;
        self.note_room(node);
    }

    #[inline]
    fn is_idle(&self) -> bool {
        self.occupied.is_empty() && self.nominees.is_empty()
    }

    #[inline]
    fn note_room(&mut self, node: NodeId) {
        if !self.is_idle() {
            self.gained.push(node);
        }
    }
}

impl Scheduler {
    pub fn enqueue(&mut self, cluster: &Cluster, pod: PodId, wish: Wish) -> QueueId {
        let (profile, queues) = (cluster.profile_of(pod), &mut self.queues);
        if queues.is_idle() {
            (queues.seen, queues.regroup) = (self.censuses.clock, false);
        }
        let filters = &self.filters[wish.filters];
        let watches = filters.rivals().chain(filters.companions()).fold(0, |marks, census| marks | mark(census));
        let queue = queues.keys.intern(&Key { wish, priority: profile.priority, preempts: profile.preempts, watches });
        if queues.pods.entry(queue).is_empty() {
            queues.occupied.push(queue);
        }
        queues.pods[queue].insert(cluster.pods[pod].ticket, pod, cluster.request_of(pod).main.map(coarse));
        // An insertion can move the others.
        queues.turns.iter_mut().filter(|turn| turn.queue == queue).for_each(|turn| turn.cursor = 0);
        queue
    }

    pub fn dequeue(&mut self, queue: QueueId, ticket: u32) {
        self.queues.pods[queue].remove(ticket);
        if self.queues.pods[queue].is_empty() {
            self.queues.occupied.retain(|&other| other != queue);
        }
    }

    pub fn wish_of(&self, queue: QueueId) -> Wish {
        self.queues.keys[queue].wish
    }

    /// Up to `most` Pods of each queue that need no more than this cpu and memory, oldest first, with their wish.
    pub fn waiting_within(&mut self, room: [i64; 2], most: usize) -> Vec<(Wish, Vec<PodId>)> {
        let Queues { occupied, pods, keys, .. } = &mut self.queues;
        let list = |&queue: &QueueId| {
            let mut cursor = 0;
            let found = std::iter::from_fn(|| {
                pods[queue].first_within(cursor, room.map(coarse)).inspect(|found| cursor = found.0 + 1)
            });
            (keys[queue].wish, found.map(|(.., pod)| pod).take(most).collect())
        };
        occupied.iter().map(list).collect()
    }

    pub fn has_queued(&self) -> bool {
        !self.queues.occupied.is_empty()
    }

    pub fn nominees(&mut self) -> &mut Vec<PodId> {
        &mut self.queues.nominees
    }

    /// Notes that a node has gained room.
    #[inline]
    pub fn note_room(&mut self, node: NodeId) {
        self.queues.note_room(node);
    }

    /// Whether anything has changed that could let a waiting Pod in.
    #[inline]
    pub fn has_news(&self) -> bool {
        let queues = &self.queues;
        !queues.is_idle() && (!queues.gained.is_empty() || queues.regroup || queues.seen != self.censuses.clock)
    }

    /// Whether all waiting Pods must be queued anew. Asking clears it.
    pub fn take_regroup(&mut self) -> bool {
        std::mem::take(&mut self.queues.regroup)
    }

    /// Starts a round, and gives the nominees that it may concern, each with where to look.
    pub fn begin_round(&mut self, cluster: &Cluster) -> Vec<(PodId, Among)> {
        let queues = &mut self.queues;
        queues.freed.drain(..).for_each(|node| queues.freed_set.set(node, false));
        for node in queues.gained.drain(..) {
            if !queues.freed_set.contains(node) {
                queues.freed_set.set(node, true);
                queues.freed.push(node);
            }
        }
        let seen = std::mem::replace(&mut queues.seen, self.censuses.clock);
        let nodes_changed = std::mem::take(&mut queues.nodes_changed);
        let changed = std::mem::take(&mut self.censuses.changed) | if nodes_changed { u64::MAX } else { 0 };
        let most_free = queues.most_free(cluster);
        for position in 0..self.queues.occupied.len() {
            let queue = self.queues.occupied[position];
            let Key { wish, priority, preempts, watches } = self.queues.keys[queue];
            let has_opened = watches & changed != 0 && self.may_have_opened(wish, seen, nodes_changed);
            let among = if has_opened { Among::All } else { Among::Freed };
            if !self.has_chance(queue, among, most_free) {
                continue;
            }
            if preempts && priority > self.residents.lowest {
                self.residents.start_listing(cluster);
            }
            let mut turn = Turn { queue, priority, among, frontier: Frontier::default(), cursor: 0, head: None };
            self.survey(&mut turn, cluster);
            if self.advance(&mut turn) {
                turn.head.into_iter().for_each(|(_, pod)| cluster.pods.prefetch(pod));
                self.queues.turns.push(turn);
            }
        }
        let Queues { nominees, freed, freed_set, .. } = &self.queues;
        let concern = |&pod: &PodId| match cluster.pods[pod].node {
            Some(node) if freed_set.contains(node) => Some((pod, Among::Only(node))),
            _ => freed
                .iter()
                .any(|&node| cluster.nodes.fits(node, &cluster.request_of(pod)))
                .then_some((pod, Among::Freed)),
        };
        nominees.iter().filter_map(concern).collect()
    }

    /// The next Pod of the round to try, with its ticket and where to look. `failed` says that the last did not fit.
    pub fn next_in_round(&mut self, cluster: &Cluster, failed: Option<PodId>) -> Option<(PodId, u32, Among)> {
        let mut turns = std::mem::take(&mut self.queues.turns);
        let has_placed = self.queues.offered.is_some() && failed.is_none();
        if let Some(offered) = self.queues.offered.take() {
            let turn = &mut turns[offered];
            match failed.map(|pod| cluster.request_of(pod).main) {
                Some(size) if size.map(|amount| coarse(amount) as i64) == size => {
                    turn.frontier.exclude(size.map(coarse))
                }
                None if turn.among == Among::Freed && self.queues.freed.len() <= FEW_NODES => {
                    self.survey(turn, cluster)
                }
                _ => {}
            }
            if !self.advance(turn) {
                turns.swap_remove(offered);
            }
        }
        if self.queues.seen != self.censuses.clock {
            turns.iter_mut().for_each(|turn| self.widen(turn, cluster));
            turns.retain(|turn| turn.head.is_some());
        }
        if has_placed && !turns.is_empty() && self.queues.freed.len() <= FEW_NODES {
            let most_free = self.queues.most_free(cluster);
            turns.retain(|turn| self.has_chance(turn.queue, turn.among, most_free));
        }
        let first = turns.iter().enumerate().min_by_key(|(_, turn)| (-i64::from(turn.priority), turn.head));
        self.queues.offered = first.map(|(position, _)| position);
        let next = first.and_then(|(_, turn)| turn.head.map(|(ticket, pod)| (pod, ticket, turn.among)));
        self.queues.turns = turns;
        next
    }

    /// Starts a turn over on all nodes, if the round's own placements may have opened some to it.
    fn widen(&mut self, turn: &mut Turn, cluster: &Cluster) {
        let Key { wish, watches, .. } = self.queues.keys[turn.queue];
        let has_changed = watches & self.censuses.changed != 0;
        if has_changed && turn.among != Among::All && self.may_have_opened(wish, self.queues.seen, false) {
            (turn.among, turn.cursor) = (Among::All, 0);
            self.survey(turn, cluster);
            self.advance(turn);
        }
    }

    /// False if a queue can only use the freed nodes as they are, and they are too full for its smallest Pods.
    #[inline]
    fn has_chance(&self, queue: QueueId, among: Among, most_free: [f32; 2]) -> bool {
        let Key { priority, preempts, .. } = self.queues.keys[queue];
        among == Among::All
            || (preempts && priority > self.residents.lowest)
            || self.queues.pods[queue].may_have_within(most_free)
    }

    /// Whether a node may have become allowed that has gained no room itself.
    fn may_have_opened(&self, wish: Wish, seen: u64, nodes_changed: bool) -> bool {
        let (filters, censuses) = (&self.filters[wish.filters], &self.censuses);
        let has_changed =
            |census| nodes_changed || censuses.has_gained_since(census, seen) || censuses.has_lost_since(census, seen);
        filters.depends_on_pods()
            && (filters.companions().any(has_changed)
                || filters
                    .rivals()
                    .any(|census| !censuses.is_per_node(census) && censuses.has_lost_since(census, seen)))
    }

    /// Works out which sizes of a queue's Pods could fit.
    fn survey(&self, turn: &mut Turn, cluster: &Cluster) {
        turn.frontier.0.clear();
        if turn.among == Among::All {
            return turn.frontier.add([f32::MAX; 2]);
        }
        let Key { wish, priority, preempts, .. } = self.queues.keys[turn.queue];
        let filters = &self.filters[wish.filters];
        let tests = [Some(filters.fixed), wish.volumes.map(|volumes| volumes.bound)];
        for &node in self.queues.freed.iter().filter(|&&node| wish.target.is_none_or(|target| target == node)) {
            if tests.iter().flatten().all(|&test| self.tests.nodes(test).contains(node)) {
                let spare = self.residents.spare(cluster, node, &filters.extras, preempts.then_some(priority));
                spare.room().into_iter().for_each(|room| turn.frontier.add(room.map(coarse)));
            }
        }
    }

    /// Moves a turn on to its next Pod, and says whether there is one.
    fn advance(&mut self, turn: &mut Turn) -> bool {
        let pods = &mut self.queues.pods[turn.queue];
        let first = turn.frontier.0.iter().filter_map(|&corner| pods.first_within(turn.cursor, corner)).min();
        turn.head = first.map(|(_, ticket, pod)| (ticket, pod));
        turn.cursor = first.map_or(0, |(position, ..)| position + 1);
        first.is_some()
    }
}
