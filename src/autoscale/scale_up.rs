//! Which pool to grow, and by how many nodes: the waiting Pods are packed onto imagined ones.

use std::cmp::Reverse;

use crate::Name;
use crate::api::ControlPlane;
use crate::cluster::{Cluster, Extras, NodeId, PodId, PoolId, Request, ResourceId};
use crate::fleet::Fleet;
use crate::manifest::ZONE_LABEL;
use crate::plan::Pool;
use crate::scheduler::Wish;
use crate::size::Size;
use crate::world::World;

/// Pods below this priority never cause a node to be added.
const EXPENDABLE_BELOW: i32 = -10;
const MOST_NODES_AT_ONCE: usize = 1000;
const MOST_PODS_OF_A_QUEUE: usize = 20_000;

/// A waiting Pod.
#[derive(Clone, Copy)]
struct Waiting {
    pod: PodId,
    main: [i64; 2],
    /// The index of its wish.
    wish: usize,
    is_solitary: bool,
}

/// An imagined node.
#[derive(Clone)]
struct Bin {
    /// An empty place in the pool that it looks like.
    like: NodeId,
    main: [i64; 2],
    /// Its Pod slots among them.
    extras: Extras,
    /// Which wishes allow it, and have no solitary Pod on it yet.
    allows: Vec<bool>,
}

impl Bin {
    /// A node like this one, with the Pods of its DaemonSets on it.
    fn new(plane: &mut ControlPlane, like: NodeId, wishes: &[Wish]) -> Self {
        let ControlPlane { world, controllers, .. } = plane;
        let mut bin = Self {
            like,
            main: [0; 2],
            extras: Extras::new(),
            allows: wishes.iter().map(|&wish| world.scheduler.would_allow(wish, like)).collect(),
        };
        for (resource, amount) in world.cluster.nodes[like].offers(&mut world.cluster.resources) {
            match resource {
                ResourceId::CPU => bin.main[0] = amount,
                ResourceId::MEMORY => bin.main[1] = amount,
                _ => bin.extras.push((resource, amount)),
            }
        }
        for template in controllers.daemons_for(world, like) {
            if let Ok((profile, size)) = world.vet_pod(template, Size::AS_TEMPLATE) {
                bin.take(&world.cluster.profiles[profile].request(size));
            }
        }
        bin
    }

    fn holds(&self, waiting: &Waiting, cluster: &Cluster) -> bool {
        let has = |&(resource, amount): &(ResourceId, i64)| {
            self.extras.iter().any(|&(own, free)| own == resource && amount <= free)
        };
        waiting.main[0] <= self.main[0].max(0)
            && waiting.main[1] <= self.main[1].max(0)
            && self.allows[waiting.wish]
            && cluster.profile_of(waiting.pod).extras.iter().chain(&[(ResourceId::PODS, 1)]).all(has)
    }

    fn take(&mut self, request: &Request) {
        self.main = [0, 1].map(|i| self.main[i] - request.main[i]);
        request.for_each(|resource, amount| {
            self.extras.iter_mut().filter(|own| own.0 == resource).for_each(|own| own.1 -= amount)
        });
    }
}

/// Puts each Pod on the first bin that holds it, or on one that `open` gives. Returns those that are left over.
fn pack(
    pods: &[Waiting],
    bins: &mut Vec<Bin>,
    cluster: &Cluster,
    mut open: impl FnMut(&Waiting, usize) -> Option<Bin>,
) -> Vec<Waiting> {
    let (mut left, mut last) = (Vec::new(), None);
    for waiting in pods {
        // The bins that turned down the Pod before turn down one just like it.
        let from =
            last.filter(|&(main, wish, _)| (main, wish) == (waiting.main, waiting.wish)).map_or(0, |(.., from)| from);
        let index = (from..bins.len()).find(|&index| bins[index].holds(waiting, cluster)).unwrap_or(bins.len());
        last = Some((waiting.main, waiting.wish, index));
        if index == bins.len() {
            bins.extend(open(waiting, index));
        }
        match bins.get_mut(index) {
            Some(bin) => {
                bin.take(&cluster.request_of(waiting.pod));
                bin.allows[waiting.wish] &= !waiting.is_solitary;
            }
            None => left.push(*waiting),
        }
    }
    left
}

/// Grows one pool, if its new nodes would take a Pod that the nodes on their way will not. False if none would.
pub(super) fn grow(plane: &mut ControlPlane, fleet: &mut Fleet, by_price: bool) -> bool {
    let room = |pool: &Pool, id| {
        Some(pool.autoscaling?.max.saturating_sub(fleet.size(&plane.world, id)) as usize).filter(|&room| room > 0)
    };
    let growable: Vec<_> = fleet.pools().filter_map(|(id, pool)| Some((id, pool, room(pool, id)?))).collect();
    let largest = |resource: ResourceId, name| {
        growable.iter().map(|(_, pool, _)| resource.amount_of(pool.allocatable.get(name).unwrap_or_default())).max()
    };
    let Some(largest) = largest(ResourceId::CPU, "cpu").zip(largest(ResourceId::MEMORY, "memory")) else {
        return false;
    };
    let (wishes, pods) = waiting_pods(&mut plane.world, largest.into());
    let coming: Vec<NodeId> = fleet.pools().flat_map(|(id, _)| fleet.coming(id)).collect();
    let mut coming = coming.into_iter().map(|node| Bin::new(plane, node, &wishes)).collect();
    let pods = pack(&pods, &mut coming, &plane.world.cluster, |_, _| None);

    let mut best: Option<(f64, PoolId, &Pool, Vec<Bin>)> = None;
    for (id, pool, room) in growable.into_iter().filter(|_| !pods.is_empty()) {
        let mut kinds = kinds_of_node(plane, fleet, id, pool, &wishes);
        let (cluster, mut bins) = (&plane.world.cluster, Vec::new());
        let left = pack(&pods, &mut bins, cluster, |waiting, count| {
            let (bin, nodes) =
                kinds.iter_mut().filter(|(bin, _)| bin.holds(waiting, cluster)).min_by_key(|(_, nodes)| *nodes)?;
            (count < room.min(MOST_NODES_AT_ONCE)).then(|| (*nodes += 1, bin.clone()).1)
        });
        let unused = |i: usize| {
            bins.iter().map(|bin| bin.main[i] as f64).sum::<f64>()
                / (bins.len() as f64 * kinds[0].0.main[i].max(1) as f64)
        };
        if !bins.is_empty() {
            let score = if by_price {
                pool.price.unwrap_or(0.0) * bins.len() as f64 / (pods.len() - left.len()) as f64
            } else {
                unused(0) + unused(1)
            };
            best = best.filter(|best| best.0 <= score).or(Some((score, id, pool, bins)));
        }
    }
    let Some((_, id, pool, bins)) = best else { return false };
    for bin in bins {
        let zone = plane.world.cluster.nodes[bin.like].labels.get(ZONE_LABEL).cloned();
        fleet.add(
            &mut plane.world,
            id,
            zone.as_ref(),
            pool.autoscaling.map_or_default(|autoscaling| autoscaling.delay),
        );
    }
    true
}

/// Adds to each pool what reclaims and removals have taken below its minimum.
pub(super) fn restore_minimum(world: &mut World, fleet: &mut Fleet) {
    for (id, autoscaling) in fleet.pools().filter_map(|(id, pool)| Some((id, pool.autoscaling?))) {
        (fleet.size(world, id)..autoscaling.min).for_each(|_| _ = fleet.add(world, id, None, autoscaling.delay));
    }
}

/// The distinct wishes, and the waiting Pods that are no larger than `largest`, the largest first.
fn waiting_pods(world: &mut World, largest: [i64; 2]) -> (Vec<Wish>, Vec<Waiting>) {
    let (mut wishes, mut pods, cluster) = (Vec::new(), Vec::new(), &world.cluster);
    for (wish, queued) in world.scheduler.waiting_within(largest, MOST_PODS_OF_A_QUEUE) {
        if let Some(&first) = queued
            .first()
            .filter(|&&pod| !cluster.pods[pod].is_daemon() && cluster.profile_of(pod).priority >= EXPENDABLE_BELOW)
        {
            let is_solitary = world.scheduler.is_solitary(wish, cluster.pods[first].profile);
            pods.extend(queued.iter().map(|&pod| Waiting {
                pod,
                main: cluster.request_of(pod).main,
                wish: wishes.len(),
                is_solitary,
            }));
            wishes.push(wish);
        }
    }
    pods.sort_by_key(|waiting| (Reverse(waiting.main), waiting.wish));
    (wishes, pods)
}

/// A new node in each of a pool's zones, with how many nodes the pool has there.
fn kinds_of_node(
    plane: &mut ControlPlane,
    fleet: &mut Fleet,
    id: PoolId,
    pool: &Pool,
    wishes: &[Wish],
) -> Vec<(Bin, usize)> {
    let zones: Vec<Option<&Name>> =
        if pool.zones.is_empty() { vec![None] } else { pool.zones.iter().map(Some).collect() };
    let kind = |zone| {
        let like = fleet.vacancy(&mut plane.world, id, zone)?;
        let nodes = &plane.world.cluster.nodes;
        let count = fleet
            .staying(&plane.world, id)
            .chain(fleet.coming(id))
            .filter(|&node| nodes[node].labels.get(ZONE_LABEL) == zone)
            .count();
        Some((Bin::new(plane, like, wishes), count))
    };
    zones.into_iter().filter_map(kind).collect()
}
