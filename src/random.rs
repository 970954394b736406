//! Random streams, one for each purpose, so that a change to one thing leaves the others' draws alone.

use std::hash::Hasher;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The draws of one seed for one purpose. They are the same on every platform.
#[derive(Clone, Debug)]
pub struct Stream(ChaCha8Rng);

impl Stream {
    /// The stream that `seed` gives to a purpose, such as `["workload", "builds", "arrivals"]`.
    pub fn new(seed: u64, purpose: &[&str]) -> Self {
        let mut name = StableHasher::default();
        for part in purpose {
            name.write(part.as_bytes());
            name.write(&[0xff]);
        }
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(name.finish());
        Self(generator)
    }

    /// Moves to where [`Stream::unit`] gives its draw of this number, counted from zero.
    pub fn seek(&mut self, draw: u64) {
        if self.0.get_word_pos() != 2 * u128::from(draw) {
            self.0.set_word_pos(2 * u128::from(draw));
        }
    }

    /// Uniform between 0 and 1, and never either.
    #[inline]
    pub fn unit(&mut self) -> f64 {
        self.0.sample(rand::distr::Open01)
    }

    /// Uniform among the whole numbers below `bound`, which is not zero.
    #[inline]
    pub fn below(&mut self, bound: u32) -> u32 {
        self.0.random_range(..bound)
    }

    /// Exponential with a mean of 1.
    #[inline]
    pub fn exponential(&mut self) -> f64 {
        -libm::log(self.unit())
    }
}

/// FNV-1a, for hashes that reach a result and so must not change between platforms or releases.
#[derive(Clone, Copy, Debug)]
pub struct StableHasher(u64);

impl Default for StableHasher {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Hasher for StableHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
