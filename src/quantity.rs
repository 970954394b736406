//! Kubernetes quantities (`500m`, `1.5Gi`, `129e6`), parsed, added and printed exactly.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, Result};

/// The suffixes that a quantity was written with, and is printed with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Family {
    /// `m`, none, `k`, `M`, ...
    #[default]
    Decimal,
    /// `Ki`, `Mi`, ...
    Binary,
    /// `e3`, `e6`, ...
    Exponent,
}

/// An amount in thousandths, to which Kubernetes rounds up whatever it stores.
///
/// `==` tells `1Ki` from `1024`, because they print differently: compare amounts by [`Quantity::milli`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Quantity {
    milli: i128,
    family: Family,
}

const DECIMAL_SUFFIXES: [&str; 8] = ["m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Kubernetes caps binary amounts here.
const LARGEST_BINARY: i128 = i64::MAX as i128 * 1000;
/// A million exa-units, which leaves room to add up billions of amounts.
const LARGEST: i128 = 10_i128.pow(27);

impl Quantity {
    /// Nothing.
    pub const ZERO: Self = Self::whole(0);

    /// So many thousandths, printed with the suffixes of `family`.
    pub const fn new(milli: i128, family: Family) -> Self {
        Self { milli, family }
    }

    /// A count.
    pub const fn whole(units: i64) -> Self {
        Self::new(units as i128 * 1000, Family::Decimal)
    }

    /// The amount in thousandths.
    pub const fn milli(self) -> i128 {
        self.milli
    }

    /// The suffixes that it prints with.
    pub const fn family(self) -> Family {
        self.family
    }

    /// The amount in whole units, rounded up.
    pub const fn ceil(self) -> i128 {
        (self.milli + 999).div_euclid(1000)
    }

    /// The amount in units, approximately.
    pub fn to_f64(self) -> f64 {
        self.milli as f64 / 1000.0
    }

    /// Whether the amount is zero.
    pub const fn is_zero(self) -> bool {
        self.milli == 0
    }

    /// The larger of the two; `self` if they are equal.
    #[must_use]
    pub const fn max(self, other: Self) -> Self {
        if other.milli > self.milli { other } else { self }
    }

    /// Reads a quantity from bytes, rounding up to a thousandth.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Result<Self> {
        Self::parse_short(text).map_or_else(|| Self::parse_any(text), Ok)
    }

    /// A few digits with a common suffix, as nearly all of a trace's millions of amounts are.
    #[inline(always)]
    fn parse_short(text: &[u8]) -> Option<Self> {
        let (digits, count) = leading_digits(text);
        let (milli, family) = match text.get(count..).filter(|_| count > 0)? {
            b"m" => (digits, Family::Decimal),
            b"Mi" => (digits * (1000 << 20), Family::Binary),
            b"Gi" => (digits.checked_mul(1000 << 30)?, Family::Binary),
            b"" => (digits * 1000, Family::Decimal),
            _ => return None,
        };
        Some(Self::new(milli.into(), family))
    }

    #[inline(never)]
    fn parse_any(text: &[u8]) -> Result<Self> {
        let (negative, unsigned) = match text {
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] => (false, rest),
            _ => (false, text),
        };
        let (number, suffix) = Decimal::read(unsigned).ok_or_else(|| malformed(text))?;
        let (family, twos, tens) = scale_of(suffix).ok_or_else(|| malformed(text))?;
        let milli = number.scaled(1 << twos, tens + 3);
        let milli = match family {
            Family::Binary => milli.map_or(LARGEST_BINARY, |milli| milli.min(LARGEST_BINARY)),
            _ => milli.filter(|&milli| milli <= LARGEST).ok_or_else(|| too_large(text))?,
        };
        Ok(Self::new(if negative { -milli } else { milli }, family))
    }
}

/// A suffix's family, and the powers of two and of ten that it stands for.
fn scale_of(suffix: &[u8]) -> Option<(Family, u32, i32)> {
    let step = |letters: &[u8], letter: u8| letters.iter().position(|&known| known == letter);
    match *suffix {
        [] => Some((Family::Decimal, 0, 0)),
        [letter] => Some((Family::Decimal, 0, 3 * step(b"num\0kMGTPE", letter).filter(|_| letter != 0)? as i32 - 9)),
        [letter, b'i'] => Some((Family::Binary, 10 * (step(b"KMGTPE", letter)? as u32 + 1), 0)),
        [b'e' | b'E', ..] => {
            Some((Family::Exponent, 0, str::from_utf8(&suffix[1..]).ok()?.parse::<i16>().ok()?.into()))
        }
        _ => None,
    }
}

#[cold]
fn malformed(text: &[u8]) -> Error {
    Error::new(format!("`{}` is not a quantity", String::from_utf8_lossy(text)))
        .remedy("write a number and a Kubernetes suffix, such as 2, 500m, 512Mi, 1.5Gi or 20G")
}

#[cold]
fn too_large(text: &[u8]) -> Error {
    Error::new(format!("`{}` is too large", String::from_utf8_lossy(text))).remedy("keep amounts at or below 1e24")
}

/// An unsigned decimal number, held exactly: `digits` × 10^`exponent`.
#[derive(Clone, Copy)]
pub(crate) struct Decimal {
    digits: u128,
    exponent: i32,
}

impl Decimal {
    /// Reads `12`, `1.5`, `.5` or `5.` from the front of `text`, and returns what follows too.
    /// Digits past those of the largest quantity round the number up.
    #[inline(always)]
    pub(crate) fn read(text: &[u8]) -> Option<(Self, &[u8])> {
        let (mut digits, first) = leading_digits(text);
        let mut run = |mut text: &[u8]| {
            let length = text.len();
            while let [digit @ b'0'..=b'9', rest @ ..] = text {
                (digits, text) = (digits.wrapping_mul(10).wrapping_add(u64::from(digit - b'0')), rest);
            }
            length - text.len()
        };
        let whole = first + run(&text[first..]);
        let (fraction, rest) = match &text[whole..] {
            [b'.', tail @ ..] => {
                let length = run(tail);
                (length, &tail[length..])
            }
            rest => (0, rest),
        };
        match whole + fraction {
            0 => None,
            1..=19 => Some((Self { digits: digits.into(), exponent: -(fraction as i32) }, rest)),
            _ => Some((Self::read_long(&text[..text.len() - rest.len()], fraction), rest)),
        }
    }

    #[cold]
    fn read_long(number: &[u8], fraction: usize) -> Self {
        let (mut digits, mut exponent, mut dropped) = (0, -(fraction as i32), false);
        for digit in number.iter().filter(|byte| byte.is_ascii_digit()).map(|byte| byte - b'0') {
            if digits < LARGEST as u128 {
                digits = digits * 10 + u128::from(digit);
            } else {
                (dropped, exponent) = (dropped || digit > 0, exponent + 1);
            }
        }
        Self { digits: digits + u128::from(dropped), exponent }
    }

    /// The number × `factor` × 10^`tens`, rounded up, or `None` if that overflows.
    #[inline(always)]
    pub(crate) fn scaled(self, factor: u64, tens: i32) -> Option<i128> {
        const SMALL_POWERS: [u64; 7] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000];
        let power = SMALL_POWERS.get((self.exponent + tens) as usize);
        let small = power.and_then(|&power| u64::try_from(self.digits).ok()?.checked_mul(power)?.checked_mul(factor));
        small.map(i128::from).or_else(|| self.scaled_widely(factor, tens))
    }

    fn scaled_widely(self, factor: u64, tens: i32) -> Option<i128> {
        const POWERS: [u128; 39] = {
            let (mut powers, mut i) = ([1; 39], 1);
            while i < powers.len() {
                powers[i] = powers[i - 1] * 10;
                i += 1;
            }
            powers
        };
        let Some(value) = self.digits.checked_mul(factor.into()) else {
            return Self { digits: self.digits.div_ceil(10), exponent: self.exponent + 1 }.scaled_widely(factor, tens);
        };
        let exponent = self.exponent + tens;
        let power = POWERS.get(exponent.unsigned_abs() as usize);
        let scaled = match power {
            _ if value == 0 => 0,
            _ if exponent >= 0 => value.checked_mul(*power?)?,
            Some(&power) => value.div_ceil(power),
            None => 1,
        };
        scaled.try_into().ok()
    }
}

/// The value and the number of the first eight digits that `text` begins with. They are read at once, since a
/// processor cannot predict where a loop over them would end, and that took a fifth of the time to read a trace.
#[inline(always)]
pub(crate) fn leading_digits(text: &[u8]) -> (u64, usize) {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let word = first_word(text) ^ (EACH * u64::from(b'0'));
    // Adding 6 carries out of the low half of a byte that is above 9.
    let count = ((word | word.wrapping_add(EACH * 6)) & (EACH * 0xf0)).trailing_zeros() / 8;
    let digits = word.unbounded_shl(64 - 8 * count);
    let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff, count as usize)
}

/// Up to eight bytes from the front of `text`, the first lowest, and zeros after them.
#[inline(always)]
pub(crate) fn first_word(text: &[u8]) -> u64 {
    let text = &text[..text.len().min(8)];
    match (text.first_chunk(), text.last_chunk()) {
        (Some(&low), Some(&high)) => {
            u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << (8 * (text.len() - 4))
        }
        _ if text.is_empty() => 0,
        _ => [0, text.len() / 2, text.len() - 1].iter().fold(0, |word, &at| word | u64::from(text[at]) << (8 * at)),
    }
}

/// A sum takes the family of its first term that is not zero.
impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.milli + other.milli, if self.is_zero() { other.family } else { self.family })
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + Self::new(-other.milli, other.family)
    }
}

/// Kubernetes' canonical form: the largest suffix that leaves a whole number.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduce = |mut number: i128, base: i128, most: usize| {
            let mut steps = 0;
            while steps < most && number % base == 0 {
                (number, steps) = (number / base, steps + 1);
            }
            (number, steps)
        };
        match self.family {
            _ if self.is_zero() => f.write_str("0"),
            Family::Binary if self.milli % 1000 == 0 && self.milli.abs() >= 1_024_000 => {
                let (number, steps) = reduce(self.milli / 1000, 1024, BINARY_SUFFIXES.len() - 1);
                write!(f, "{number}{}", BINARY_SUFFIXES[steps])
            }
            Family::Binary | Family::Decimal => {
                let (number, steps) = reduce(self.milli, 1000, DECIMAL_SUFFIXES.len() - 1);
                write!(f, "{number}{}", DECIMAL_SUFFIXES[steps])
            }
            Family::Exponent => match reduce(self.milli, 1000, usize::MAX) {
                (number, 1) => write!(f, "{number}"),
                (number, steps) => write!(f, "{number}e{}", 3 * steps as i32 - 3),
            },
        }
    }
}

impl FromStr for Quantity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text.trim().as_bytes())
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Quantity;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a quantity such as 500m or 2Gi")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
                text.parse().map_err(|error: Error| E::custom(error.cause()))
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
                Ok(Quantity::whole(number))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
                Ok(Quantity::new(i128::from(number) * 1000, Family::Decimal))
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn prints_as_the_api_server_does() {
        let recorded = [
            ("1.5Gi", "1536Mi"),
            ("0.5Ki", "512"),
            ("0.1Gi", "107374182400m"),
            ("1000", "1k"),
            ("129e6", "129e6"),
            ("1.5e0", "1500e-3"),
            ("1001u", "2m"),
            ("1n", "1m"),
            ("1024Pi", "1Ei"),
            ("16Ei", "9223372036854775807"),
            ("20E", "20E"),
            ("1.28148Ei", "1477445849723582262805m"),
            ("1477445849723582262805m", "1477445849723582262805m"),
            ("7.123456789Ei", "8212786519175738867072m"),
            ("1.2345678901234567890123456789Ki", "1264198m"),
        ];
        for (written, printed) in recorded {
            assert_eq!(quantity(written).to_string(), printed);
        }
    }

    #[test]
    fn a_sum_keeps_the_family_of_its_first_term() {
        assert_eq!((quantity("2Gi") + quantity("2G")).to_string(), "4050277Ki");
        assert_eq!((quantity("0Gi") + quantity("4G")).to_string(), "4G");
    }

    #[test]
    fn digits_are_read_whatever_their_number_and_whatever_follows() {
        for length in 1..=19 {
            let digits = &"9081726354099887766"[..length];
            for byte in (0..=u8::MAX).filter(|byte| !byte.is_ascii_digit() && *byte != b'.') {
                let text = [digits.as_bytes(), &[byte, b'1', b'2']].concat();
                let (number, rest) = Decimal::read(&text).unwrap();
                assert_eq!((number.scaled(1, 0), rest.len()), (digits.parse().ok(), 3));
            }
            assert_eq!(quantity(digits).ceil(), digits.parse().unwrap());
        }
        assert_eq!(quantity("1.00000000000000000000001").milli(), 1001);
        assert_eq!(quantity(&format!("1.{}1", "0".repeat(40))).milli(), 1001);
        assert_eq!(quantity(&format!("0.{}Ei", "9".repeat(40))).ceil(), 1 << 60);
    }

    #[test]
    fn refuses_what_is_no_quantity() {
        for text in ["", ".", "Gi", "1GB", "1gi", "1K", "1 Gi", "1e", "1.2.3", "1e30", "1e99999"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }
}
