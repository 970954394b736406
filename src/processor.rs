//! Hints for the processor, and instructions that only some have, each with what the others do instead.

use fearless_simd::Level;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch, _pdep_u64};

    fearless_simd::kernel!(
        #[inline(always)]
        pub(super) fn prefetch(_level: Sse2, address: *const i8) {
            _mm_prefetch::<_MM_HINT_T0>(address);
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub(super) fn deposit(_level: Avx2, value: u64, mask: u64) -> u64 {
            _pdep_u64(value, mask)
        }
    );
}

/// Starts to bring so many cache lines from an address into the cache, and does not wait for them.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn prefetch_lines<T>(address: *const T, lines: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(level) = Level::baseline().as_sse2() {
        (0..lines).for_each(|line| x86::prefetch(level, address.cast::<i8>().wrapping_add(64 * line)));
    }
}

/// The same for as many lines as a value is long.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    prefetch_lines(value, size_of::<T>().div_ceil(64));
}

/// The position of the set bit that has `before` set bits below it.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn nth_bit(level: Level, bits: u64, before: u32) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if let Some(level) = level.as_avx2() {
        return x86::deposit(level, 1 << before, bits).trailing_zeros();
    }
    [32, 16, 8, 4, 2, 1].into_iter().fold(0, |position, step| {
        let below = (bits << (64 - position - step)).count_ones();
        position + if below <= before { step } else { 0 }
    })
}
