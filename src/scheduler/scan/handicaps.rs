//! What preferences do to the scores of the sampled nodes.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};

use super::Word;
use crate::cluster::{Chunk, Id, NodeId};

/// Points run into the hundreds, and scores are bytes. So a node's score is lowered by how far it is behind the best
/// liked node, and one that is too far behind to win stops at zero.
#[derive(Clone, Default)]
pub(in crate::scheduler) struct Handicaps {
    /// For each word of nodes, in whole chunks. Only those of the sample mean anything.
    behind: Vec<[u8; 64]>,
    /// Whether the Pod at hand has preferences.
    pub(super) apply: bool,
}

impl Handicaps {
    pub(super) fn make_room(&mut self, words: usize) {
        self.behind.resize(words.next_multiple_of(8), [0; 64]);
    }

    #[inline(always)]
    pub(super) fn clear(&mut self, sample: &[Word]) {
        sample.iter().for_each(|word| self.behind[word.index] = [0; 64]);
    }

    /// Sets back some nodes of the chunk with this index.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, simd: S, chunk: usize, nodes: &Chunk, points: i64) {
        let points = u8x64::splat(simd, points.min(u8::MAX.into()) as u8);
        for (behind, &bits) in self.behind.as_chunks_mut::<8>().0[chunk].iter_mut().zip(nodes) {
            mask8x64::from_bitmask(simd, bits).select(points, u8x64::load_array_ref(simd, behind)).store_array(behind);
        }
    }

    /// Lowers the scores of a word, and gives what it then holds.
    #[inline(always)]
    pub(super) fn lower<S: Simd>(&self, simd: S, word: &mut Word) -> u8x64<S> {
        let scores = word.scores(simd).saturating_sub(u8x64::load_array_ref(simd, &self.behind[word.index]));
        scores.store_array(&mut word.scores);
        scores
    }

    /// What is left of one node's score.
    #[inline(always)]
    pub(super) fn lowered(&self, score: u8, node: NodeId) -> u8 {
        if self.apply { score.saturating_sub(self.behind.as_flattened()[node.index()]) } else { score }
    }
}
