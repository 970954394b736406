//! A score in one byte that is never below the exact one, and nearly always equal to it.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, u8x64};

use super::columns::{Block, Column, Columns, HUNDRED, POINT, high_bytes};
use crate::cluster::{Id, NodeId, Request};

/// Scores run from 0 to 200, and are held with this added. Zero then stands for a node that cannot win.
pub(super) const LIFT: i16 = 8;
/// Past this [`Variant::shift`], an estimate would say too little to be worth making.
const MOST_SHIFT: u32 = 9;

/// Which parts of the general rule an estimate needs.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Variant {
    padded: bool,
    balanced: bool,
    packs: bool,
    /// How many low bits the request loses to fit a lane, if it is larger than the smallest node.
    shift: u32,
}

const PLAIN: Variant = Variant { padded: false, balanced: true, packs: false, shift: 0 };

/// The estimate for one request. Its pairs are written out, since the compiler does not unroll a loop around [`taken`].
#[derive(Clone, Copy)]
pub(super) struct Formula {
    needs: [i16; 2],
    padded_needs: [i16; 2],
    variant: Variant,
    /// Whether the request is too large for any estimate.
    pub is_vague: bool,
}

impl Formula {
    #[inline(always)]
    pub fn new(&Request { main, padding, .. }: &Request, columns: &Columns, packs: bool) -> Self {
        let (needs, has_padding) = (needs_of(main, columns), padding[0] | padding[1] != 0);
        let padded_needs = needs_of([main[0] + padding[0], main[1] + padding[1]], columns);
        let shift = ((needs[0] | needs[1] | padded_needs[0] | padded_needs[1]) >> 15).bit_width();
        let variant = Variant {
            padded: columns.unpadded.is_some() | has_padding,
            balanced: main[0] | main[1] != 0,
            packs,
            shift: shift.min(MOST_SHIFT),
        };
        let [needs, padded_needs] = [needs, padded_needs].map(|pair| pair.map(|need| (need >> variant.shift) as i16));
        Self { needs, padded_needs, variant, is_vague: shift > MOST_SHIFT }
    }

    /// What [`Formula::new`] gives for a request with these [`plain_needs`], when load is spread.
    #[inline(always)]
    pub fn plain(needs: [i16; 2]) -> Self {
        Self { needs, padded_needs: needs, variant: PLAIN, is_vague: false }
    }

    /// The estimates for a block's nodes. Those of nodes without room mean nothing.
    #[inline(always)]
    pub fn rate<S: Simd>(&self, simd: S, block: &Block, unpadded: Option<&[Column; 2]>) -> u8x64<S> {
        let unpadded = unpadded.unwrap_or(&block.shares);
        high_bytes(self.score(simd, block, unpadded, 0), self.score(simd, block, unpadded, 1))
    }

    /// Whether a node's estimate must be exact, since nothing that it rounds down is within its error of a whole point.
    #[inline(always)]
    pub fn is_sure_of(&self, node: NodeId, columns: &Columns) -> bool {
        let block = &columns.blocks[node.index() / 64];
        let left = |i: usize| block.shares[i].get(node) - product(self.needs[i], block.scales[i].get(node));
        let is_clear = |value: i16, bits: u32, error: i16| value & ((1 << bits) - 1) > error;
        self.variant == PLAIN
            && is_clear(left(0), POINT, 2)
                & is_clear(left(1), POINT, 2)
                & is_clear(self.slack() - (left(0) - left(1)).abs(), POINT + 1, 2 * self.slack())
    }

    /// The estimates for one half of a block, each in the high byte of its lane.
    #[inline(always)]
    fn score<S: Simd>(&self, simd: S, block: &Block, unpadded: &[Column; 2], half: usize) -> i16x32<S> {
        let (cpu_left, cpu_load) = self.resource(simd, block, unpadded, half, 0);
        let (memory_left, memory_load) = self.resource(simd, block, unpadded, half, 1);
        // To read a sum with one more bit after the point is to halve it. One share's fraction alone cannot carry.
        let load = ((cpu_load & (-1 << POINT)) + memory_load) & (-2 << POINT);
        let balance = 2 * HUNDRED + self.slack() - (cpu_left - memory_left).abs();
        (if self.variant.balanced { load + balance } else { load }) + (LIFT << (POINT + 1))
    }

    /// The share of a resource that the request would leave, and the share that counts toward the score for load.
    #[inline(always)]
    fn resource<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        unpadded: &[Column; 2],
        half: usize,
        i: usize,
    ) -> (i16x32<S>, i16x32<S>) {
        let Variant { padded, packs, shift, .. } = self.variant;
        let scale = block.scales[i].load(simd, half);
        let left = block.shares[i].load(simd, half) - taken(self.needs[i], scale, shift);
        let counted = if padded {
            (unpadded[i].load(simd, half) - taken(self.padded_needs[i], scale, shift)).max(0)
        } else {
            left
        };
        (left, if packs { HUNDRED + self.slack() - counted } else { counted })
    }

    /// A share is less than 1 too low, and what is taken off it less than 2 steps.
    #[inline(always)]
    fn slack(&self) -> i16 {
        1 + (2 << self.variant.shift)
    }
}

/// What a request needs, if it is something, fits a lane as it is, and has no padding to reckon with.
#[inline(always)]
pub(super) fn plain_needs(&Request { main, padding, .. }: &Request, columns: &Columns) -> Option<[i16; 2]> {
    let ([cpu, memory], is_padded) = (needs_of(main, columns), columns.unpadded.is_some() || padding != [0, 0]);
    (!is_padded && main[0] | main[1] != 0 && cpu | memory < 1 << 15).then_some([cpu as i16, memory as i16])
}

/// Twice the percentage of the reference, since a scale has fifteen bits and a product drops sixteen.
#[inline(always)]
fn needs_of(amounts: [i64; 2], columns: &Columns) -> [u64; 2] {
    let need = |i: usize| ((u128::from(amounts[i] as u64) * 2 * HUNDRED as u128) >> (columns.reference[i] % 64)) as u64;
    [need(0), need(1)]
}

/// The percentage of each node that a need comes to, rounded down.
#[inline(always)]
fn taken<S: Simd>(need: i16, scale: i16x32<S>, shift: u32) -> i16x32<S> {
    // Written lane by lane, since the compiler turns just this into the one instruction that does it.
    let need = i16x32::splat(scale.simd, need);
    let high = i16x32::from_fn(scale.simd, |lane| product(need[lane], scale[lane]));
    if shift == 0 { high } else { high.min((HUNDRED >> shift) + 1) << shift }
}

#[inline(always)]
fn product(need: i16, scale: i16) -> i16 {
    ((i32::from(need) * i32::from(scale)) >> 16) as i16
}
