//! Sets of nodes as bits, so that a filter deals with 64 nodes at a time.

use smallvec::SmallVec;

use super::{Id, NodeId};

/// The words of 512 nodes.
pub(crate) type Chunk = [u64; 8];

#[derive(Debug, Default)]
pub(crate) struct NodeSet(SmallVec<Chunk, 1>);

impl Clone for NodeSet {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    fn clone_from(&mut self, other: &Self) {
        self.0.clear();
        self.0.extend_from_slice_copy(&other.0);
    }
}

impl NodeSet {
    /// The union of words, each given with its index.
    pub fn from_words(words: impl Iterator<Item = (usize, u64)>) -> Self {
        let mut set = Self::default();
        words.for_each(|(index, word)| *set.word_mut(index) |= word);
        set
    }

    /// Any words after these are empty.
    #[inline]
    pub fn words(&self) -> &[u64] {
        self.0.as_flattened()
    }

    fn words_mut(&mut self) -> &mut [u64] {
        self.0.as_flattened_mut()
    }

    /// The nodes from 512 × `index` on.
    #[inline]
    pub fn chunk(&self, index: usize) -> &Chunk {
        self.0.get(index).unwrap_or(&[0; 8])
    }

    /// The nodes from 64 × `index` on, lowest bit first.
    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        self.words().get(index).copied().unwrap_or(0)
    }

    #[inline]
    fn word_mut(&mut self, index: usize) -> &mut u64 {
        while index / 8 >= self.0.len() {
            self.0.push([0; 8]);
        }
        &mut self.0[index / 8][index % 8]
    }

    #[inline]
    pub fn contains(&self, node: NodeId) -> bool {
        self.word(node.index() / 64) >> (node.index() % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, node: NodeId, present: bool) {
        let (word, bit) = (self.word_mut(node.index() / 64), node.index() % 64);
        *word = *word & !(1 << bit) | u64::from(present) << bit;
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|chunk| chunk.iter().fold(0, |any, word| any | word) == 0)
    }

    pub fn len(&self) -> usize {
        self.words().iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.words().iter().enumerate().flat_map(|(index, &word)| bits_of(index, word))
    }

    pub fn keep(&mut self, other: &Self) {
        self.0.truncate(other.0.len());
        self.words_mut().iter_mut().zip(other.words()).for_each(|(word, other)| *word &= other);
    }

    pub fn keep_only(&mut self, node: NodeId) {
        let present = self.contains(node);
        self.clear();
        self.set(node, present);
    }

    pub fn remove_all(&mut self, other: &Self) {
        self.words_mut().iter_mut().zip(other.words()).for_each(|(word, other)| *word &= !other);
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.remove_all(other);
        rest
    }

    pub fn retain(&mut self, keep: impl Fn(NodeId) -> bool) {
        for (index, word) in self.words_mut().iter_mut().enumerate() {
            for node in bits_of(index, *word).filter(|&node| !keep(node)) {
                *word &= !(1 << (node.index() % 64));
            }
        }
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.words().iter().zip(other.words()).any(|(word, other)| word & other != 0)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.words().iter().enumerate().all(|(index, word)| word & !other.word(index) == 0)
    }
}

/// The nodes in the word at `index` of a set.
#[inline]
pub(crate) fn bits_of(index: usize, mut word: u64) -> impl Iterator<Item = NodeId> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(NodeId::from_index(index * 64 + lowest))
    })
}
