//! Containers that are indexed by typed ids.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Id;
use crate::processor::prefetch_lines;

/// A list that only grows.
#[derive(Clone, Debug)]
pub(crate) struct Table<I, T>(Vec<T>, PhantomData<I>);

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Id, T> Table<I, T> {
    pub fn push(&mut self, value: T) -> I {
        self.0.push(value);
        I::from_index(self.0.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    /// Starts to bring the first `lines` cache lines of an entry into the processor's cache. It need not exist.
    #[inline(always)]
    pub fn prefetch(&self, id: I, lines: usize) {
        prefetch_lines(self.0.as_ptr().wrapping_add(id.index()), lines);
    }

    /// The entry for an id that another table handed out, which starts as the default.
    #[inline]
    pub fn entry(&mut self, id: I) -> &mut T
    where
        T: Default,
    {
        if id.index() >= self.0.len() {
            self.grow_to(id);
        }
        &mut self.0[id.index()]
    }

    /// The entries for the first `N` ids, which start as the default.
    #[inline(always)]
    pub fn first_entries<const N: usize>(&mut self) -> &mut [T; N]
    where
        T: Default,
    {
        self.entry(I::from_index(N - 1));
        self.0.first_chunk_mut().expect("the last of them has an entry")
    }

    #[cold]
    fn grow_to(&mut self, id: I)
    where
        T: Default,
    {
        self.0.resize_with(id.index() + 1, T::default);
    }

    pub fn ids(&self) -> impl Iterator<Item = I> + use<I, T> {
        (0..self.0.len()).map(I::from_index)
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.ids().zip(&self.0)
    }

    pub fn values(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    pub fn values_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.0.iter_mut()
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// A table whose entries come and go. An id is used again, so memory follows what is there at once.
#[derive(Clone, Debug)]
pub(crate) struct Slab<I, T> {
    slots: Table<I, Option<T>>,
    vacant: Vec<I>,
}

impl<I, T> Default for Slab<I, T> {
    fn default() -> Self {
        Self { slots: Table::default(), vacant: Vec::new() }
    }
}

impl<I: Id, T> Slab<I, T> {
    #[inline(always)]
    pub fn insert(&mut self, value: T) -> I {
        let id = self.vacant.pop().unwrap_or_else(|| self.add_slot());
        self.slots[id] = Some(value);
        id
    }

    /// To grow is to copy every entry into fresh memory, so a small slab grows in long strides.
    #[inline(never)]
    fn add_slot(&mut self) -> I {
        let slots = &mut self.slots.0;
        if slots.len() == slots.capacity() && slots.len() < 1 << 15 {
            slots.reserve(7 * slots.len());
        }
        self.slots.push(None)
    }

    #[inline(always)]
    pub fn remove(&mut self, id: I) -> T {
        self.vacant.push(id);
        self.slots[id].take().expect("an id is removed once")
    }

    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        self.slots.get(id)?.as_ref()
    }

    /// Starts to bring an entry into the processor's cache, and does not wait for it.
    #[inline(always)]
    pub fn prefetch(&self, id: I) {
        self.slots.prefetch(id, 2);
    }

    /// The same for where the next two entries will go.
    #[inline(always)]
    pub fn prefetch_vacant(&self) {
        self.vacant.iter().rev().take(2).for_each(|&id| self.prefetch(id));
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.vacant.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.slots.iter().filter_map(|(id, slot)| Some((id, slot.as_ref()?)))
    }
}

impl<I: Id, T> Index<I> for Slab<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        self.slots[id].as_ref().expect("an id is not used after its removal")
    }
}

impl<I: Id, T> IndexMut<I> for Slab<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        self.slots[id].as_mut().expect("an id is not used after its removal")
    }
}

/// Gives equal values one id, in the order that they are first seen.
#[derive(Clone, Debug)]
pub(crate) struct Interner<I, T>(IndexSet<T, FxBuildHasher>, PhantomData<I>);

impl<I, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self(IndexSet::default(), PhantomData)
    }
}

impl<I: Id, T: Clone + Eq + Hash> Interner<I, T> {
    pub fn intern(&mut self, value: &T) -> I {
        self.find(value).unwrap_or_else(|| self.add(value.clone()).0)
    }

    /// The id of `value`, and whether it is new.
    pub fn add(&mut self, value: T) -> (I, bool) {
        let (index, is_new) = self.0.insert_full(value);
        (I::from_index(index), is_new)
    }

    pub fn find(&self, value: &T) -> Option<I> {
        self.0.get_index_of(value).map(I::from_index)
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        (0..).map(I::from_index).zip(&self.0)
    }
}

impl<I: Id, T> Index<I> for Interner<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I, T: Eq + Hash> FromIterator<T> for Interner<I, T> {
    fn from_iter<V: IntoIterator<Item = T>>(values: V) -> Self {
        Self(values.into_iter().collect(), PhantomData)
    }
}
