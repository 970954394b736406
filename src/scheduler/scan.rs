//! The search over nodes, sixteen at a time.
//!
//! The scan works in `f32`, and errs on one side only: it gives each node a score that is never below the
//! exact one. The winner alone is scored exactly, and if the scan overrated it, the draw is made again.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i32x16, mask32x16};

use super::score;
use crate::cluster::{Id, NodeId, NodeSet, Nodes, Request, Room, bits_of, coarse};
use crate::random::Stream;

const LANES: usize = 16;
/// The nodes in one word of a [`NodeSet`], as vectors.
type Column<T> = [[T; LANES]; 4];

/// Percentages are held with twelve bits after the point. The scan's own error stays under half of the last.
const POINT: u32 = 12;
const HUNDRED: i32 = 100 << POINT;
/// Adding this to a percentage leaves it in the low bits of the sum, rounded to the nearest.
const TO_FIXED: f32 = (1 << (f32::MANTISSA_DIGITS - 1 - POINT)) as f32;

/// Sixty-four nodes. Each pair is cpu and memory.
#[derive(Clone)]
#[repr(align(64))]
struct Block {
    /// Never negative, except that cpu is on a node with no Pod slot left.
    free: [Column<f32>; 2],
    /// 100 over allocatable.
    scale: [Column<f32>; 2],
}

/// The sampled nodes of one word.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word {
    pub index: usize,
    pub bits: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Scores(Column<i32>);

/// Which parts of the general rule a scan needs.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Variant {
    padded: bool,
    balanced: bool,
    packs: bool,
    has_bonus: bool,
}

const PLAIN: Variant = Variant { padded: false, balanced: true, packs: false, has_bonus: false };

#[derive(Clone)]
pub(super) struct Scan {
    simd: Level,
    packs: bool,
    blocks: Vec<Block>,
    /// What is free after padding, kept from the first padded Pod on.
    unpadded: Option<Vec<[Column<f32>; 2]>>,
    /// The nodes that offer no cpu or no memory, whose scores follow another formula.
    irregular: Vec<NodeId>,
    /// Where the next search starts.
    cursor: usize,
    sample: Vec<Word>,
    /// These three run parallel to the sample. The bonus is empty if no node has any.
    scores: Vec<Scores>,
    bonus: Vec<Scores>,
    ties: Vec<u64>,
}

impl Scan {
    pub fn new(packs: bool) -> Self {
        let (blocks, irregular, sample, scores, bonus, ties) = Default::default();
        Self { simd: Level::new(), packs, blocks, unpadded: None, irregular, cursor: 0, sample, scores, bonus, ties }
    }

    /// Takes in a node that is new, or offers other amounts.
    pub fn reshape(&mut self, node: NodeId, room: &Room) {
        let words = self.blocks.len().max(node.index() / 64 + 1);
        self.blocks.resize(words, Block { free: Default::default(), scale: Default::default() });
        self.scores.resize(words + 1, Scores::default());
        self.ties.resize(words + 1, 0);
        self.unpadded.iter_mut().for_each(|unpadded| unpadded.resize(words, Default::default()));
        for (scale, allocatable) in self.blocks[node.index() / 64].scale.iter_mut().zip(room.allocatable) {
            *lane(scale, node) = (100.0 / allocatable.max(1) as f64) as f32;
        }
        self.irregular.retain(|&other| other != node);
        self.irregular.extend((room.allocatable.contains(&0) && room.slots + i32::from(room.open) > 0).then_some(node));
        self.refresh(node, room);
    }

    /// Takes in a change to a node's Pods.
    #[inline]
    pub fn refresh(&mut self, node: NodeId, room: &Room) {
        let [cpu, memory] = &mut self.blocks[node.index() / 64].free;
        *lane(cpu, node) = if room.slots > 0 { coarse(room.free[0].max(0)) } else { -1.0 };
        *lane(memory, node) = coarse(room.free[1].max(0));
        if self.unpadded.is_some() || room.padding != [0, 0] {
            self.refresh_unpadded(node, room);
        }
    }

    fn refresh_unpadded(&mut self, node: NodeId, room: &Room) {
        let unpadded = self.unpadded.get_or_insert_with(|| self.blocks.iter().map(|block| block.free).collect());
        for (i, column) in unpadded[node.index() / 64].iter_mut().enumerate() {
            *lane(column, node) = coarse(room.free[i] - room.padding[i]);
        }
    }

    /// Samples allowed nodes that have room, as many as the scheduler would, going on from the last search.
    #[inline]
    pub fn sample(&mut self, allowed: &NodeSet, request: &Request, nodes: &Nodes) -> usize {
        let share = 50_usize.saturating_sub(nodes.count() / 125).max(5);
        self.search(allowed, request, nodes, (nodes.count() * share / 100).max(100))
    }

    pub fn all_with_room(&mut self, allowed: &NodeSet, request: &Request, nodes: &Nodes) -> NodeSet {
        self.search(allowed, request, nodes, usize::MAX);
        NodeSet::from_words(self.sample.iter().map(|word| (word.index, word.bits)))
    }

    pub fn words(&self) -> &[Word] {
        &self.sample
    }

    pub fn sampled(&self) -> impl Iterator<Item = NodeId> {
        self.sample.iter().flat_map(|word| bits_of(word.index, word.bits))
    }

    #[inline]
    fn search(&mut self, allowed: &NodeSet, request: &Request, nodes: &Nodes, wanted: usize) -> usize {
        self.sample.clear();
        self.bonus.clear();
        dispatch!(self.simd, simd => self.search_with(simd, allowed, request, nodes, wanted))
    }

    #[inline(always)]
    fn search_with<S: Simd>(
        &mut self,
        simd: S,
        allowed: &NodeSet,
        request: &Request,
        nodes: &Nodes,
        wanted: usize,
    ) -> usize {
        let needs = request.main.map(coarse);
        // Free amounts are cut down, so comparing them with a request that lost nothing to the cut is exact.
        let is_exact = request.extras.is_empty() && needs.map(|amount| amount as i64) == request.main;
        let [cpu, memory] = needs.map(|amount| f32x16::splat(simd, amount));
        let (mut index, mut found, words) = (self.cursor / 64, 0, self.blocks.len());
        let from_cursor = u64::MAX << (self.cursor % 64);
        for step in 0..=words {
            index = if index < words { index } else { 0 };
            let mut bits = allowed.word(index)
                & if step == 0 {
                    from_cursor
                } else if step == words {
                    !from_cursor
                } else {
                    u64::MAX
                };
            if bits != 0 {
                let [free_cpu, free_memory] = &self.blocks[index].free;
                let mut roomy = 0;
                for part in 0..4 {
                    let fits =
                        load(simd, &free_cpu[part]).simd_ge(cpu) & load(simd, &free_memory[part]).simd_ge(memory);
                    roomy |= fits.to_bitmask() << (part * LANES);
                }
                bits &= roomy;
                if !is_exact {
                    bits = keep_fitting(index, bits, request, nodes);
                }
                let count = bits.count_ones() as usize;
                if found + count >= wanted {
                    let last = nth_bit(bits, (wanted - found - 1) as u32);
                    self.sample.push(Word { index, bits: bits & u64::MAX >> (63 - last) });
                    self.cursor = index * 64 + last as usize + 1;
                    return wanted;
                }
                if count > 0 {
                    self.sample.push(Word { index, bits });
                    found += count;
                }
            }
            index += 1;
        }
        found
    }

    /// Gives `points` to some of the sampled nodes, which `bits` marks word by word.
    pub fn award(&mut self, bits: &[u64], points: i32) {
        self.bonus.resize(self.sample.len(), Scores::default());
        dispatch!(self.simd, simd => {
            for (Scores(bonus), &bits) in self.bonus.iter_mut().zip(bits) {
                for (part, lanes) in bonus.iter_mut().enumerate() {
                    let before = i32x16::load_array_ref(simd, lanes);
                    mask(simd, bits, part).select(before + points, before).store_array(lanes);
                }
            }
        });
    }

    /// One of the sampled nodes with the highest score, each as likely as the others.
    #[inline]
    pub fn best(&mut self, request: &Request, nodes: &Nodes, random: &mut Stream) -> NodeId {
        let padded = self.unpadded.is_some() || request.padding != [0, 0];
        let variant =
            Variant { padded, balanced: request.main != [0, 0], packs: self.packs, has_bonus: !self.bonus.is_empty() };
        dispatch!(self.simd, simd => {
            // The constant lets the compiler drop from the common case all that it does not need.
            let top = if variant == PLAIN { self.estimate(simd, request, PLAIN) } else { self.estimate(simd, request, variant) };
            self.draw(simd, top, request, nodes, random)
        })
    }

    /// Scores the sample from above, and returns the highest score.
    #[inline(always)]
    fn estimate<S: Simd>(&mut self, simd: S, request: &Request, variant: Variant) -> i32 {
        let needs = request.main.map(|amount| f32x16::splat(simd, coarse(amount)));
        let padded_needs = [0, 1].map(|i| f32x16::splat(simd, coarse(request.main[i] + request.padding[i])));
        let (none, mut top) = (i32x16::splat(simd, -1), i32x16::splat(simd, -1));
        for (position, (word, Scores(scores))) in self.sample.iter().zip(&mut self.scores).enumerate() {
            let Block { free, scale } = &self.blocks[word.index];
            let unpadded =
                self.unpadded.as_ref().filter(|_| variant.padded).map_or(free, |unpadded| &unpadded[word.index]);
            for part in 0..4 {
                let [mut left, mut counted] = [[none; 2]; 2];
                for i in 0..2 {
                    let scale = load(simd, &scale[i][part]);
                    left[i] = fixed((load(simd, &free[i][part]) - needs[i]) * scale);
                    counted[i] = if variant.padded {
                        fixed((load(simd, &unpadded[i][part]) - padded_needs[i]).max(0.0) * scale)
                    } else {
                        left[i]
                    };
                    if variant.packs {
                        counted[i] = HUNDRED - counted[i];
                    }
                }
                let mut score = ((counted[0] >> POINT) + (counted[1] >> POINT)) >> 1;
                if variant.balanced {
                    score += (2 * HUNDRED + 1 - (left[0] - left[1]).abs()) >> (POINT + 1);
                }
                if variant.has_bonus {
                    score += i32x16::load_array_ref(simd, &self.bonus[position].0[part]);
                }
                let score = mask(simd, word.bits, part).select(score, none);
                score.store_array(&mut scores[part]);
                top = top.max(score);
            }
        }
        top.reduce_max()
    }

    #[inline(always)]
    fn draw<S: Simd>(
        &mut self,
        simd: S,
        mut top: i32,
        request: &Request,
        nodes: &Nodes,
        random: &mut Stream,
    ) -> NodeId {
        if !self.irregular.is_empty() {
            top = self.score_irregular(request, nodes);
        }
        loop {
            let mut tied = 0;
            for (Scores(scores), ties) in self.scores.iter().zip(&mut self.ties[..self.sample.len()]) {
                *ties = 0;
                for (part, lanes) in scores.iter().enumerate() {
                    *ties |= i32x16::load_array_ref(simd, lanes).simd_eq(top).to_bitmask() << (part * LANES);
                }
                tied += ties.count_ones();
            }
            // Counting the words that come before the chosen node avoids a branch that could not be predicted.
            let (chosen, mut seen, mut position, mut skipped) = (random.below(tied), 0, 0, 0);
            for ties in &self.ties[..self.sample.len()] {
                seen += ties.count_ones();
                position += usize::from(seen <= chosen);
                skipped = if seen <= chosen { seen } else { skipped };
            }
            let node = NodeId::from_index(
                self.sample[position].index * 64 + nth_bit(self.ties[position], chosen - skipped) as usize,
            );
            if self.score_exactly(position, node, request, nodes) == top {
                return node;
            }
            top = self.highest();
        }
    }

    #[inline(always)]
    fn score_exactly(&mut self, position: usize, node: NodeId, request: &Request, nodes: &Nodes) -> i32 {
        let bonus = self.bonus.get_mut(position).map_or(0, |bonus| *lane(&mut bonus.0, node));
        let exact = bonus + score::exact(&nodes.rooms[node], request, self.packs);
        *lane(&mut self.scores[position].0, node) = exact;
        exact
    }

    fn score_irregular(&mut self, request: &Request, nodes: &Nodes) -> i32 {
        for position in 0..self.sample.len() {
            let Word { index, bits } = self.sample[position];
            for node in bits_of(index, bits).filter(|&node| nodes.rooms[node].allocatable.contains(&0)) {
                self.score_exactly(position, node, request, nodes);
            }
        }
        self.highest()
    }

    #[inline(always)]
    fn highest(&self) -> i32 {
        self.scores[..self.sample.len()]
            .iter()
            .flat_map(|scores| scores.0.as_flattened())
            .fold(-1, |top, &score| top.max(score))
    }
}

#[inline(always)]
fn lane<T>(column: &mut Column<T>, node: NodeId) -> &mut T {
    &mut column.as_flattened_mut()[node.index() % 64]
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &[f32; LANES]) -> f32x16<S> {
    f32x16::load_array_ref(simd, lanes)
}

#[inline(always)]
fn mask<S: Simd>(simd: S, bits: u64, part: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, bits >> (part * LANES) & 0xffff)
}

#[inline(always)]
fn fixed<S: Simd>(percent: f32x16<S>) -> i32x16<S> {
    (percent + TO_FIXED).bitcast::<i32x16<S>>() - TO_FIXED.to_bits() as i32
}

/// The position of the set bit that has `before` set bits below it.
#[inline(always)]
fn nth_bit(bits: u64, before: u32) -> u32 {
    [32, 16, 8, 4, 2, 1].into_iter().fold(0, |position, step| {
        let below = (bits & !(u64::MAX << (position + step))).count_ones();
        position + if below <= before { step } else { 0 }
    })
}

fn keep_fitting(index: usize, bits: u64, request: &Request, nodes: &Nodes) -> u64 {
    bits_of(index, bits).fold(0, |kept, node| kept | u64::from(nodes.fits(node, request)) << (node.index() % 64))
}
