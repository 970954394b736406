//! The points that preferences give to the sampled nodes.

use fearless_simd::prelude::*;
use fearless_simd::{mask16x32, u8x64, u16x32};

use super::Word;
use crate::cluster::{Id, NodeId};

/// Points run into the hundreds, and scores are bytes. So a node's score is lowered by how far it is behind the best
/// liked node, and one that is too far behind to win stops at zero.
#[derive(Clone, Default)]
pub(super) struct Bonus {
    /// For each word of the sample. It is empty if no node has any.
    points: Vec<[[u16; 32]; 2]>,
    most: u16,
}

impl Bonus {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.points.clear();
    }

    /// Gives `points` to the sampled nodes that `marked` picks, given each word's position in the sample and its index.
    #[inline(always)]
    pub fn award<S: Simd>(&mut self, simd: S, words: &[Word], marked: impl Fn(usize, usize) -> u64, points: u16) {
        self.points.resize(words.len(), [[0; 32]; 2]);
        for (position, (halves, word)) in self.points.iter_mut().zip(words).enumerate() {
            let bits = marked(position, word.index) & word.bits;
            for (half, bits) in halves.iter_mut().zip([bits & u64::from(u32::MAX), bits >> 32]) {
                let before = u16x32::load_array_ref(simd, half);
                mask16x32::from_bitmask(simd, bits).select(before + points, before).store_array(half);
            }
        }
    }

    /// Follows the last award.
    #[inline(always)]
    pub fn find_most<S: Simd>(&mut self, simd: S) {
        let mut most = u16x32::splat(simd, 0);
        for half in self.points.as_flattened() {
            most = most.max(u16x32::load_array_ref(simd, half));
        }
        self.most = most.reduce_max();
    }

    /// The scores of the word at a position, with the points counted.
    #[inline(always)]
    pub fn adjust<S: Simd>(&self, scores: u8x64<S>, position: usize) -> u8x64<S> {
        let Some([low, high]) = self.points.get(position) else { return scores };
        let (low, high) = (u16x32::load_array_ref(scores.simd, low), u16x32::load_array_ref(scores.simd, high));
        scores.saturating_sub((self.most - low).saturating_narrow(self.most - high))
    }

    /// The same for one node.
    #[inline(always)]
    pub fn adjust_one(&self, score: u16, position: usize, node: NodeId) -> u8 {
        let behind = self.points.get(position).map_or(0, |points| self.most - points.as_flattened()[node.index() % 64]);
        score.saturating_sub(behind) as u8
    }
}
