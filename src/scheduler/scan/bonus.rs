//! The points that preferences give to the sampled nodes.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64, u16x32};

use super::Word;
use crate::cluster::{Chunk, Id, NodeId};

/// Points run into the hundreds, and scores are bytes. So a node's score is lowered by how far it is behind the best
/// liked node, and one that is too far behind to win stops at zero.
#[derive(Clone, Default)]
pub(in crate::scheduler) struct Bonus {
    /// For each word of nodes: the marks for the preference at hand, and the points for those before it.
    marks: Vec<[u8; 64]>,
    points: Vec<[[u16; 32]; 2]>,
    /// The most points of any sampled node; zero for a Pod with no preferences.
    pub(super) most: u16,
}

impl Bonus {
    pub(super) fn make_room(&mut self, words: usize) {
        self.marks.resize(words.next_multiple_of(8), [0; 64]);
        self.points.resize(words, [[0; 32]; 2]);
    }

    #[inline(always)]
    pub(super) fn clear(&mut self, sample: &[Word]) {
        sample.iter().for_each(|word| self.points[word.index] = [[0; 32]; 2]);
    }

    /// Gives a mark to some sampled nodes of the chunk with this index.
    #[inline(always)]
    pub fn mark<S: Simd>(&mut self, simd: S, chunk: usize, nodes: &Chunk, mark: u8) {
        let mark = u8x64::splat(simd, mark);
        for (marks, &bits) in self.marks.as_chunks_mut::<8>().0[chunk].iter_mut().zip(nodes) {
            mask8x64::from_bitmask(simd, bits).select(mark, u8x64::load_array_ref(simd, marks)).store_array(marks);
        }
    }

    /// Ends a preference: turns its marks into points, each worth `weight`.
    #[inline(always)]
    pub fn count_marks<S: Simd>(&mut self, simd: S, sample: &[Word], weight: u16) {
        let mut most = u16x32::splat(simd, 0);
        for word in sample {
            let (low, high) = u8x64::load_array(simd, std::mem::replace(&mut self.marks[word.index], [0; 64])).widen();
            for (points, marks) in self.points[word.index].iter_mut().zip([low, high]) {
                let sum = u16x32::load_array_ref(simd, points) + marks * weight;
                sum.store_array(points);
                most = most.max(sum);
            }
        }
        self.most = most.reduce_max();
    }

    /// Lowers the scores of a word, and gives what it then holds.
    #[inline(always)]
    pub(super) fn lower<S: Simd>(&self, simd: S, word: &mut Word) -> u8x64<S> {
        let [low, high] = &self.points[word.index];
        let (low, high) = (u16x32::load_array_ref(simd, low), u16x32::load_array_ref(simd, high));
        let scores = word.scores(simd).saturating_sub((self.most - low).saturating_narrow(self.most - high));
        scores.store_array(&mut word.scores);
        scores
    }

    /// What is left of one node's score.
    #[inline(always)]
    pub(super) fn lowered(&self, score: u8, node: NodeId) -> u8 {
        let behind = || self.most - self.points.as_flattened().as_flattened()[node.index()];
        if self.most == 0 { score } else { u16::from(score).saturating_sub(behind()) as u8 }
    }
}
