//! The nodes that the scheduler scores: the next so many that are allowed and have room.

use fearless_simd::prelude::*;
use fearless_simd::{i8x64, i16x32, mask8x64, u8x64, u16x32};

use super::columns::{Block, Column, Columns, MOST_RANKED, has_own_rank, high_bytes, rank};
use crate::cluster::{Id, NodeId, NodeSet, Nodes, Request, bits_of};
use crate::processor::nth_bit;

/// The sampled nodes of one word of a [`NodeSet`].
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(in crate::scheduler) struct Word {
    /// Zero for a node that is not sampled.
    pub(super) scores: [u8; 64],
    pub index: usize,
    pub bits: u64,
    /// The nodes that have the highest score, and how many do in the words before.
    pub(super) ties: u64,
    pub(super) ties_before: u32,
}

impl Word {
    pub fn new(index: usize, bits: u64) -> Self {
        Self { scores: [0; 64], index, bits, ties: 0, ties_before: 0 }
    }

    #[inline(always)]
    pub(super) fn scores<S: Simd>(&self, simd: S) -> u8x64<S> {
        u8x64::load_array_ref(simd, &self.scores)
    }

    /// Keeps the scores of the nodes that are `sampled`, and gives what it then holds.
    #[inline(always)]
    pub(super) fn score<S: Simd>(&mut self, scores: u8x64<S>, sampled: mask8x64<S>) -> u8x64<S> {
        let scores = sampled.select(scores, u8x64::splat(scores.simd, 0));
        scores.store_array(&mut self.scores);
        scores
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        bits_of(self.index, self.bits)
    }
}

#[derive(Clone, Default)]
pub(super) struct Sample {
    /// Where the next one starts.
    pub cursor: usize,
    /// The first `length` are the sample's.
    words: Vec<Word>,
    length: usize,
    /// For each block, ranks that none of its nodes is below. Where load is spread, most Pods fit all of them.
    floors: Vec<[i16; 2]>,
}

impl Sample {
    pub fn make_room(&mut self, blocks: usize) {
        // The word that the cursor is in can be sampled twice.
        self.words.resize(blocks + 1, Word::new(0, 0));
        self.floors.resize(blocks, [i16::MAX; 2]);
    }

    /// Takes in a node's new ranks. A floor is raised only when a search finds it too low.
    #[inline(always)]
    pub fn note_ranks(&mut self, node: NodeId, ranks: [i16; 2]) {
        let floor = &mut self.floors[node.index() / 64];
        *floor = [0, 1].map(|i| floor[i].min(ranks[i]));
    }

    #[inline(always)]
    pub fn words(&self) -> &[Word] {
        &self.words[..self.length]
    }

    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [Word] {
        &mut self.words[..self.length]
    }

    /// Goes round from the cursor until it has `wanted` nodes, and says how many it found. Each word is shown to `visit`
    /// with its block, and with its bits as a mask.
    #[inline(always)]
    pub fn take<S: Simd>(
        &mut self,
        simd: S,
        (columns, nodes): (&Columns, &Nodes),
        (allowed, request, wanted): (&NodeSet, &Request, usize),
        mut visit: impl FnMut(&mut Word, &Block, mask8x64<S>),
    ) -> usize {
        let words = columns.blocks.len().min(allowed.words().len());
        let (blocks, floors, allowed) =
            (&columns.blocks[..words], &mut self.floors[..words], &allowed.words()[..words]);
        let cursor = if self.cursor < 64 * words { self.cursor } else { 0 };
        let (before_cursor, need) = (!(u64::MAX << (cursor % 64)), Need::new(simd, request));
        let (mut index, mut part, mut left, mut length) = (cursor / 64, !before_cursor, wanted, 0);
        let places = &mut self.words[..];
        // Each word has its turn, and then the first has another for the nodes before the cursor.
        let mut turns = words + 1;
        while index < words {
            let block = &blocks[index];
            let (mut mask, roomy, doubtful) = if need.is_below(floors[index]) {
                (mask8x64::splat(simd, true), u64::MAX, 0)
            } else {
                let (mask, doubtful) = need.test(block, columns, index);
                let roomy = mask.to_bitmask();
                if roomy == u64::MAX && request.extras.is_empty() {
                    floors[index] = block.ranks.each_ref().map(Column::least);
                }
                (mask, roomy, doubtful)
            };
            let eligible = allowed[index] & std::mem::replace(&mut part, u64::MAX);
            let mut bits = roomy & eligible;
            if doubtful != 0 {
                bits |= those_fitting(index, doubtful & eligible, *request, nodes);
            }
            if bits != 0 {
                let count = bits.count_ones() as usize;
                if count < left {
                    left -= count;
                } else {
                    let last = nth_bit(simd.level(), bits, (left - 1) as u32);
                    (bits, self.cursor) = (bits & u64::MAX >> (63 - last), index * 64 + last as usize + 1);
                    (left, turns) = (0, 1);
                }
                // The way from a vector to bits and back is long, and most words need not take it.
                if bits != roomy {
                    mask = mask8x64::from_bitmask(simd, bits);
                }
                let word = &mut places[length];
                (word.index, word.bits, length) = (index, bits, length + 1);
                visit(word, block, mask);
            }
            (index, turns) = (if index + 1 == words { 0 } else { index + 1 }, turns - 1);
            if turns <= 1 {
                std::hint::cold_path();
                if turns == 0 {
                    break;
                }
                part = before_cursor;
            }
        }
        self.length = length;
        wanted - left
    }
}

/// A request as the highest ranks that do not make sure of room for it.
struct Need<'a, S: Simd> {
    simd: S,
    main: [i16; 2],
    request: &'a Request<'a>,
    /// Whether a node of just such a rank may have room all the same.
    has_doubt: bool,
}

impl<'a, S: Simd> Need<'a, S> {
    #[inline(always)]
    fn new(simd: S, request: &'a Request) -> Self {
        let [cpu, memory] = request.main;
        let has_doubt = !(has_own_rank(cpu) & has_own_rank(memory) & request.extras.is_empty());
        Self { simd, main: [Self::bound(cpu), Self::bound(memory)], request, has_doubt }
    }

    #[inline(always)]
    fn bound(amount: i64) -> i16 {
        rank(amount.min(MOST_RANKED)) - i16::from(has_own_rank(amount))
    }

    /// Whether nodes with at least these ranks surely have room.
    #[inline(always)]
    fn is_below(&self, [cpu, memory]: [i16; 2]) -> bool {
        self.request.extras.is_empty() && self.main[0] < cpu && self.main[1] < memory
    }

    /// The nodes of a block that surely have room, and those that may.
    #[inline(always)]
    fn test(&self, block: &Block, columns: &Columns, index: usize) -> (mask8x64<S>, u64) {
        let (even, odd) = (self.lack(block, columns, index, 0), self.lack(block, columns, index, 1));
        let sure = high_bytes(even, odd).bitcast::<i8x64<S>>().simd_lt(0);
        if self.has_doubt && even.bitcast::<u16x32<S>>().min(odd.bitcast::<u16x32<S>>()).simd_eq(0).any_true() {
            let (even, odd) = (even.simd_eq(0).to_vector(), odd.simd_eq(0).to_vector());
            return (sure, high_bytes(even, odd).simd_ne(0).to_bitmask());
        }
        (sure, 0)
    }

    /// How many ranks each node in one half of a block is below the bound, in the resource for which that is most.
    #[inline(always)]
    fn lack(&self, Block { ranks, .. }: &Block, columns: &Columns, index: usize, half: usize) -> i16x32<S> {
        let mut lack = self.lack_of(self.main[0], &ranks[0], half).max(self.lack_of(self.main[1], &ranks[1], half));
        for &(resource, amount) in self.request.extras {
            lack = lack.max(self.lack_of(Self::bound(amount), &columns.extras[resource][index], half));
        }
        lack
    }

    #[inline(always)]
    fn lack_of(&self, bound: i16, ranks: &Column, half: usize) -> i16x32<S> {
        i16x32::splat(self.simd, bound).saturating_sub(ranks.load(self.simd, half))
    }
}

#[cold]
#[inline(never)]
fn those_fitting(index: usize, bits: u64, request: Request, nodes: &Nodes) -> u64 {
    bits_of(index, bits).fold(0, |kept, node| kept | u64::from(nodes.fits(node, &request)) << (node.index() % 64))
}
