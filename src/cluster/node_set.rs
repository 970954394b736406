//! Sets of nodes as bits, so that a filter deals with 64 nodes at a time.

use super::{Id, NodeId};

#[derive(Debug, Default)]
pub(crate) struct NodeSet(Vec<u64>);

impl Clone for NodeSet {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    fn clone_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }
}

impl NodeSet {
    /// The union of words, each given with its index.
    pub fn from_words(words: impl Iterator<Item = (usize, u64)>) -> Self {
        let mut set = Vec::new();
        for (index, word) in words {
            set.resize(set.len().max(index + 1), 0);
            set[index] |= word;
        }
        Self(set)
    }

    /// Any words after these are empty.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    /// The nodes from 64 × `index` on, lowest bit first.
    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    #[inline]
    pub fn contains(&self, node: NodeId) -> bool {
        self.word(node.index() / 64) >> (node.index() % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, node: NodeId, present: bool) {
        let (index, bit) = (node.index() / 64, node.index() % 64);
        if index >= self.0.len() {
            self.0.resize(index + 1, 0);
        }
        self.0[index] = self.0[index] & !(1 << bit) | u64::from(present) << bit;
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.0.iter().enumerate().flat_map(|(index, &word)| bits_of(index, word))
    }

    pub fn keep(&mut self, other: &Self) {
        self.0.truncate(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    pub fn keep_only(&mut self, node: NodeId) {
        let present = self.contains(node);
        self.clear();
        self.set(node, present);
    }

    pub fn remove_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }

    pub fn retain(&mut self, keep: impl Fn(NodeId) -> bool) {
        for (index, word) in self.0.iter_mut().enumerate() {
            for node in bits_of(index, *word).filter(|&node| !keep(node)) {
                *word &= !(1 << (node.index() % 64));
            }
        }
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(word, other)| word & other != 0)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().enumerate().all(|(index, word)| word & !other.word(index) == 0)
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
