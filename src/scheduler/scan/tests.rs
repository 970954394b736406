//! The scan against a plain loop, at each level of vector instructions that the machine has.

use fearless_simd::{Level, dispatch};

use super::best::lifted;
use super::{Bonus, Formula, Scan, Word};
use crate::Quantity;
use crate::cluster::{Cluster, Id, Node, NodeId, NodeSet, NodeState, Nodes, Request};
use crate::manifest::ResourceList;
use crate::processor::nth_bit;
use crate::quantity::Family;
use crate::random::Stream;
use crate::scheduler::score;

const GIB: i64 = 1 << 30;
/// Millicores and bytes: round, odd, far apart, huge, tiny and missing.
const SIZES: [[i64; 2]; 9] = [
    [16_000, 64 * GIB],
    [32_000, 128 * GIB],
    [7910, 29_123_456_789],
    [940, 2 * GIB],
    [192_000, 2048 * GIB],
    [256, GIB / 4],
    [1 << 40, 1 << 52],
    [100, 1000],
    [4000, 0],
];

fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [best.as_avx2().map(Level::Avx2), best.as_sse4_2().map(Level::Sse4_2)];
    #[cfg(not(target_arch = "x86_64"))]
    let lower = [None];
    lower.into_iter().flatten().chain([best, Level::baseline()]).collect()
}

fn add_node(cluster: &mut Cluster, [cpu, memory]: [i64; 2], slots: u32, random: &mut Stream) -> NodeId {
    let mut allocatable = ResourceList::default();
    allocatable.set("cpu", Quantity::new(cpu.into(), Family::Decimal));
    for (name, amount) in [("memory", memory), ("pods", slots.into()), ("x/gpu", random.below(5000).into())] {
        allocatable.set(name, Quantity::whole(amount));
    }
    let (name, pool) = (cluster.nodes.count().to_string().into(), cluster.nodes.pools.intern(&"pool".into()));
    let (labels, taints) = Default::default();
    let node =
        Node { name, pool, labels, taints, allocatable, volumes: None, cordoned: false, state: NodeState::Ready };
    cluster.nodes.put(node, &mut cluster.resources)
}

/// Nothing, a round or an odd part of a node, or just about what it has left.
fn some_amounts(nodes: &Nodes, random: &mut Stream) -> [i64; 2] {
    let room = &nodes.rooms[NodeId::from_index(random.below(nodes.count() as u32) as usize)];
    [0, 1].map(|i| match random.below(8) {
        0 => 0,
        1 => (room.free[i] + i64::from(random.below(3)) - 1).max(0),
        2..5 => room.allocatable[i] / 100 * i64::from(random.below(30)),
        _ => (room.allocatable[i] as f64 * random.unit() / 4.0) as i64,
    })
}

/// Places and ends Pods on a random cluster, checks each step, and returns the nodes chosen.
fn place_pods(seed: u64, simd: Level) -> Vec<NodeId> {
    let (random, ties) = (&mut Stream::new(seed, &["cluster"]), &mut Stream::new(seed, &["ties"]));
    let [packs, pads, awards] = [1, 2, 4].map(|bit| seed & bit != 0);
    let (mut cluster, mut scan) = (Cluster::default(), Scan { simd, ..Scan::new(packs) });
    let (gpu, mut chosen) = (cluster.resources.intern(&"x/gpu".into()), Vec::new());
    let mut running = Vec::new();
    for step in 0..120 {
        let new_nodes = if step == 0 { [1, 64, 65, 127, 300][seed as usize % 5] } else { step % 20 / 19 };
        for _ in 0..new_nodes {
            let size = SIZES[random.below(1 + seed as u32 % SIZES.len() as u32) as usize];
            // With slots to spare, whole blocks have room for a Pod.
            let slots = random.below(12) + if seed % 7 < 3 { 3 } else { 0 };
            let node = add_node(&mut cluster, size, slots, random);
            scan.reshape(node, &cluster.nodes);
        }
        let nodes = &mut cluster.nodes;
        if step % 5 == 4 && !running.is_empty() {
            let (node, main, padding) = running.swap_remove(random.below(running.len() as u32) as usize);
            nodes.take(node, &Request { main, padding, extras: &[] }, -1);
            scan.refresh(node, nodes);
        }
        let (main, extras) = (some_amounts(nodes, random), [(gpu, i64::from(random.below(3000)) + 1)]);
        let padding = if pads && step % 3 == 2 { [100, 200 << 20] } else { [0, 0] };
        let request = Request { main, padding, extras: &extras[..usize::from(step % 7 == 6)] };
        let mut allowed = NodeSet::default();
        nodes.rooms.ids().for_each(|node| allowed.set(node, random.below(10) > 0));

        let mut order: Vec<NodeId> = nodes.rooms.ids().collect();
        order.rotate_left(scan.sample.cursor % nodes.count());
        order.retain(|&node| allowed.contains(node) && nodes.fits(node, &request));
        order.truncate((nodes.count() * (50 - nodes.count() / 125) / 100).max(100));
        let (mark, weight) = [(0, 2), (1, 2), (4, 2), (60, 2), (100, 7)][step as usize % 5];
        let favoured = NodeSet::from_words(
            order
                .iter()
                .map(|node| node.index())
                .filter(|index| awards && index % 3 == 0)
                .map(|index| (index / 64, 1 << (index % 64))),
        );
        let bonus = |node: NodeId| if favoured.contains(node) { 2 * mark * weight } else { 0 };
        let mut prefer = |(level, sample): (Level, &[Word]), bonus: &mut Bonus| {
            dispatch!(level, simd => for _ in 0..2 {
                bonus.mark(simd, 0, favoured.chunk(0), mark as u8);
                bonus.count_marks(simd, sample, weight as u16);
            });
        };
        let best = scan.choose(&allowed, &request, nodes, awards.then_some(&mut prefer), ties);
        assert_eq!(scan.sampled().collect::<Vec<_>>(), order, "seed {seed}, step {step}");
        let Some(best) = best else {
            // As a Pod that names its node does, which can overcommit it.
            let node = NodeId::from_index(random.below(nodes.count() as u32) as usize);
            nodes.take(node, &request, 1);
            scan.refresh(node, nodes);
            continue;
        };
        let exact = |node: NodeId| bonus(node) + score::exact(&nodes.rooms[node], &request, packs);
        assert_eq!(Some(exact(best)), order.iter().map(|&node| exact(node)).max(), "seed {seed}, step {step}");
        let formula = Formula::new(&request, &scan.columns, packs);
        for word in scan.sample.words().iter().filter(|_| order.len() > 1) {
            for node in word.nodes() {
                let estimate = word.scores[node.index() % 64];
                let exact = scan.bonus.lowered(lifted(&nodes.rooms[node], &request, packs), node);
                let is_sure = formula.is_sure_of(node, &scan.columns);
                assert!(estimate >= exact && (estimate == exact || !is_sure), "seed {seed}, step {step}");
            }
        }
        nodes.take(best, &request, 1);
        scan.refresh(best, nodes);
        running.push((best, main, padding));
        chosen.push(best);
    }
    chosen
}

#[test]
fn every_level_finds_what_a_plain_loop_finds_and_breaks_ties_alike() {
    for seed in 0..72 {
        let chosen: Vec<_> = levels().into_iter().map(|level| place_pods(seed, level)).collect();
        assert!(chosen.iter().all(|nodes| *nodes == chosen[0]), "seed {seed}");
    }
}

#[test]
fn ties_are_broken_evenly() {
    let (mut cluster, mut scan, random) = (Cluster::default(), Scan::new(false), &mut Stream::new(1, &["ties"]));
    let mut allowed = NodeSet::default();
    for _ in 0..90 {
        let node = add_node(&mut cluster, SIZES[0], random.below(12), random);
        scan.reshape(node, &cluster.nodes);
        allowed.set(node, true);
    }
    let (request, mut wins) = (Request { main: [500, GIB], padding: [0, 0], extras: &[] }, [0; 90]);
    let mut choose = |scan: &mut Scan| scan.choose(&allowed, &request, &cluster.nodes, None, random).unwrap();
    choose(&mut scan);
    (0..scan.sampled().count() * 100).for_each(|_| wins[choose(&mut scan).index()] += 1);
    // Each count is binomial, with a mean of 100 and a deviation of 10.
    assert!(scan.sampled().all(|node| (60..140).contains(&wins[node.index()])), "{wins:?}");
}

#[test]
fn the_nth_bit_is_found() {
    for bits in [1, 1 << 63, u64::MAX, 0x8000_00f0_0101_0a03] {
        let positions = (0..64).filter(|position| bits >> position & 1 == 1);
        assert!(
            positions
                .zip(0..)
                .all(|(position, before)| levels().into_iter().all(|level| nth_bit(level, bits, before) == position))
        );
    }
}
