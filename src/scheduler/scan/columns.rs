//! The nodes' room in sixteen bits, laid out for vectors.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, mask8x64, u8x64, u16x32};

use crate::cluster::{Id, NodeId, NodeSet, NodeState, Nodes, Request, ResourceId, Room, Table};

/// Percentages are held with seven bits after the point.
pub(super) const POINT: u32 = 7;
pub(super) const HUNDRED: i16 = 100 << POINT;
/// How many bits of an amount its rank keeps, after the first.
const RANK_BITS: u32 = 10;
/// No node offers anything near this much.
pub(super) const MOST_RANKED: i64 = 1 << 62;
/// Millicores and bytes. A node with less is not allowed to coarsen the estimates of all the others.
const LEAST_REGULAR: [i64; 2] = [1 << 8, 1 << 28];

/// A number for each of the sixty-four nodes in one word of a [`NodeSet`]: first the even nodes, then the odd ones.
/// Where there is no node yet it is the highest, so as not to be the least.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Column([[i16; 32]; 2]);

impl Default for Column {
    fn default() -> Self {
        Self([[i16::MAX; 32]; 2])
    }
}

impl Column {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, half: usize) -> i16x32<S> {
        i16x32::load_array_ref(simd, &self.0[half])
    }

    #[inline(always)]
    pub fn get(&self, node: NodeId) -> i16 {
        self.0[node.index() % 2][node.index() / 2 % 32]
    }

    #[inline(never)]
    pub fn least(&self) -> i16 {
        self.0.as_flattened().iter().fold(i16::MAX, |least, &number| least.min(number))
    }

    #[inline(always)]
    fn of(&mut self, node: NodeId) -> &mut i16 {
        &mut self.0[node.index() % 2][node.index() / 2 % 32]
    }
}

/// The high byte of each number in the two halves of a [`Column`], in the order of the nodes.
#[inline(always)]
pub(super) fn high_bytes<S: Simd>(even: i16x32<S>, odd: i16x32<S>) -> u8x64<S> {
    let (even, odd): (u16x32<S>, u16x32<S>) = (even.bitcast(), odd.bitcast());
    let (even, odd) = if cfg!(target_endian = "little") { (even >> 8, odd) } else { (even, odd >> 8) };
    mask8x64::from_bitmask(odd.simd, 0xaaaa_aaaa_aaaa_aaaa).select(odd.bitcast::<u8x64<S>>(), even.bitcast())
}

/// Sixty-four nodes. Each pair is cpu and memory.
#[derive(Clone, Default)]
pub(super) struct Block {
    /// The [`rank`] of what is free. Cpu is below every rank on a node with no Pod slot left.
    pub ranks: [Column; 2],
    /// What is free as a percentage, rounded down.
    pub shares: [Column; 2],
    /// [`Columns::reference`] over allocatable, with fifteen bits after the point and rounded down.
    pub scales: [Column; 2],
}

#[derive(Clone)]
pub(super) struct Columns {
    pub blocks: Vec<Block>,
    /// The shares that are free after padding, kept from the first padded Pod on.
    pub unpadded: Option<Vec<[Column; 2]>>,
    /// The ranks of the other resources, each kept from the first search for it on.
    pub extras: Table<ResourceId, Vec<Column>>,
    followed: Vec<ResourceId>,
    /// The percentage of each node that one unit of cpu, and of memory, is.
    pub units: Table<NodeId, [f64; 2]>,
    /// The exponent of a power of two that no regular node has less than.
    pub reference: [u32; 2],
    /// The nodes that offer little or no cpu or memory, whose scores cannot be estimated.
    pub irregular: NodeSet,
    pub has_irregular: bool,
}

impl Default for Columns {
    fn default() -> Self {
        let (blocks, extras, followed, units, irregular) = Default::default();
        Self { blocks, unpadded: None, extras, followed, units, reference: [62; 2], irregular, has_irregular: false }
    }
}

impl Columns {
    /// [`Columns::refresh`] follows.
    pub fn reshape(&mut self, node: NodeId, nodes: &Nodes) {
        let words = self.blocks.len().max(node.index() / 64 + 1);
        self.blocks.resize_with(words, Block::default);
        self.unpadded.iter_mut().for_each(|unpadded| unpadded.resize_with(words, Default::default));
        self.followed.iter().for_each(|&resource| self.extras[resource].resize_with(words, Column::default));

        let allocatable = nodes.rooms[node].allocatable;
        *self.units.entry(node) = allocatable.map(|amount| f64::from(HUNDRED) / amount.max(1) as f64);
        let is_regular = (0..2).all(|i| allocatable[i] >= LEAST_REGULAR[i]);
        if self.irregular.contains(node) != (!is_regular && nodes[node].state == NodeState::Ready) {
            self.irregular.set(node, !self.irregular.contains(node));
            self.has_irregular = !self.irregular.is_empty();
        }
        if is_regular && (0..2).any(|i| allocatable[i].ilog2() < self.reference[i]) {
            self.reference = [0, 1].map(|i| self.reference[i].min(allocatable[i].ilog2()));
            nodes.rooms.ids().take(words * 64).for_each(|other| self.rescale(other, nodes));
        }
        self.rescale(node, nodes);
    }

    fn rescale(&mut self, node: NodeId, nodes: &Nodes) {
        for (i, scales) in self.blocks[node.index() / 64].scales.iter_mut().enumerate() {
            let scale = (1_i128 << (self.reference[i] + 15)) / i128::from(nodes.rooms[node].allocatable[i].max(1));
            *scales.of(node) = scale.min(i16::MAX.into()) as i16;
        }
    }

    /// Takes in what a node has free, and gives its ranks.
    #[inline(always)]
    pub fn refresh(&mut self, node: NodeId, nodes: &Nodes) -> [i16; 2] {
        let (room, block) = (&nodes.rooms[node], &mut self.blocks[node.index() / 64]);
        let &Room { free, slots, padding, .. } = room;
        let ranks = [if slots > 0 { rank(free[0]) } else { i16::MIN }, rank(free[1])];
        let shares = [0, 1].map(|i| share(free[i], self.units[node][i]));
        for i in 0..2 {
            (*block.ranks[i].of(node), *block.shares[i].of(node)) = (ranks[i], shares[i]);
        }
        if self.unpadded.is_some() | (padding[0] | padding[1] != 0) | !self.followed.is_empty() {
            self.refresh_the_rest(node, nodes);
        }
        ranks
    }

    #[inline(never)]
    fn refresh_the_rest(&mut self, node: NodeId, nodes: &Nodes) {
        let (room, word) = (&nodes.rooms[node], node.index() / 64);
        if self.unpadded.is_some() || room.padding != [0, 0] {
            let unpadded = self.unpadded.get_or_insert_with(|| self.blocks.iter().map(|block| block.shares).collect());
            for (i, shares) in unpadded[word].iter_mut().enumerate() {
                *shares.of(node) = share(room.free[i] - room.padding[i], self.units[node][i]);
            }
        }
        for &resource in &self.followed {
            *self.extras[resource][word].of(node) = rank(nodes.free(node, resource));
        }
    }

    /// The shares of a block's nodes that are free after padding, if any Pod has had padding.
    #[inline(always)]
    pub fn unpadded(&self, block: usize) -> Option<&[Column; 2]> {
        self.unpadded.as_ref()?.get(block)
    }

    /// Keeps the ranks of a request's other resources from now on.
    pub fn follow(&mut self, request: &Request, nodes: &Nodes) {
        for &(resource, _) in request.extras {
            if !self.followed.contains(&resource) {
                self.followed.push(resource);
                let ranks = self.extras.entry(resource);
                ranks.resize_with(self.blocks.len(), Column::default);
                nodes
                    .rooms
                    .ids()
                    .for_each(|node| *ranks[node.index() / 64].of(node) = rank(nodes.free(node, resource)));
            }
        }
    }
}

/// The exponent and leading bits of an amount up to [`MOST_RANKED`]. More never ranks lower, and less than nothing
/// ranks as nothing. The ranks next to nothing's are unused, so that neither a spent resource nor a lack of Pod slots
/// looks like a near miss.
#[inline(always)]
pub(super) fn rank(amount: i64) -> i16 {
    const LEAST: f64 = 0.5;
    let leading = |amount: f64| (amount.to_bits() >> (f64::MANTISSA_DIGITS - 1 - RANK_BITS)) as i16;
    leading(at_least(LEAST, amount)).wrapping_sub(leading(LEAST)).wrapping_add(i16::MIN + 2)
}

/// Whether an amount is the least of its rank, so that all of that rank are as much.
#[inline(always)]
pub(super) fn has_own_rank(amount: i64) -> bool {
    amount.leading_zeros() + amount.trailing_zeros() >= 63 - RANK_BITS
}

#[inline(always)]
fn share(free: i64, unit: f64) -> i16 {
    // The addition leaves twenty bits after the point, and so keeps a whole number from coming out just below itself.
    ((at_least(0.0, free) * unit + (1_u64 << 32) as f64).to_bits() >> 20) as i16
}

/// Unlike `max`, this is one instruction.
#[inline(always)]
fn at_least(least: f64, amount: i64) -> f64 {
    (amount as f64).clamp(least, f64::INFINITY)
}
