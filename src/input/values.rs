//! Typed values from a YAML tree.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::{Node, composed};
use crate::time::Rate;
use crate::{Error, Name, Quantity, Result, Time};

/// A value that can be written in YAML.
pub trait FromNode: Sized {
    /// Reads it, or says what is wrong and where.
    fn from_node(node: &Node) -> Result<Self>;
}

impl Node {
    /// This value as a `T`.
    pub fn to<T: FromNode>(&self) -> Result<T> {
        T::from_node(self)
    }

    /// The value under `key`, if there is one.
    pub fn get<T: FromNode>(&self, key: &str) -> Result<Option<T>> {
        self.child(key).map(Self::to).transpose()
    }

    /// The value under `key`, which must be there.
    pub fn require<T: FromNode>(&self, key: &str) -> Result<T> {
        self.required(key)?.to()
    }

    /// The node under `key`, which must be there.
    pub fn required(&self, key: &str) -> Result<&Self> {
        self.child(key).ok_or_else(|| self.error(format!("`{key}` is missing")).remedy(format!("add `{key}:` to it")))
    }

    /// The value under `key`, if there is one, which must lie in `range`.
    pub fn get_within<T: FromNode + PartialOrd + Display>(
        &self,
        key: &str,
        range: RangeInclusive<T>,
    ) -> Result<Option<T>> {
        self.child(key).map(|child| child.within(range)).transpose()
    }

    /// This value, which must lie in `range`.
    pub fn within<T: FromNode + PartialOrd + Display>(&self, range: RangeInclusive<T>) -> Result<T> {
        match self.to()? {
            value if range.contains(&value) => Ok(value),
            _ => Err(self.error(format!("`{self}` is out of range")).remedy(format!(
                "give a value from {} to {}",
                range.start(),
                range.end()
            ))),
        }
    }

    /// What this word stands for among `choices`.
    pub fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let word = self.text()?;
        let found = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|&(_, meaning)| meaning);
        found.ok_or_else(|| self.blame(Error::unknown("value", word, choices.iter().map(|&(known, _)| known))))
    }

    /// This name, which must be one of the `known` names of a `what`.
    pub(crate) fn among<'a>(&self, what: &str, known: impl IntoIterator<Item = &'a Name>) -> Result<Name> {
        let (name, known): (Name, Vec<_>) = (self.to()?, known.into_iter().collect());
        if known.contains(&&name) { Ok(name) } else { Err(Error::unknown(what, &name, known).at(self.place())) }
    }

    fn parsed<T>(&self, what: &str, remedy: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let text = self.text()?;
        parse(text.trim()).ok_or_else(|| self.error(format!("`{text}` is not {what}")).remedy(remedy))
    }
}

impl FromNode for Node {
    fn from_node(node: &Node) -> Result<Self> {
        Ok(node.clone())
    }
}

impl FromNode for Name {
    fn from_node(node: &Node) -> Result<Self> {
        node.text().map(composed)
    }
}

impl FromNode for bool {
    fn from_node(node: &Node) -> Result<Self> {
        node.one_of(&[("true", true), ("false", false), ("yes", true), ("no", false)])
    }
}

/// A finite number, or a percentage: `5%` is 0.05.
impl FromNode for f64 {
    fn from_node(node: &Node) -> Result<Self> {
        node.parsed("a number", "write it with a point and no unit, such as 12.5 or 5%", |text| {
            let (digits, divisor) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits.trim_end(), 100.0));
            digits.parse::<Self>().ok().filter(|number| number.is_finite()).map(|number| number / divisor)
        })
    }
}

macro_rules! whole_numbers {
    ($($kind:ty),*) => {$(
        impl FromNode for $kind {
            fn from_node(node: &Node) -> Result<Self> {
                let remedy = "write digits alone, such as 4";
                let number: i128 = node.parsed("a whole number", remedy, |text| text.parse().ok())?;
                number.try_into().map_err(|_| {
                    node.error(format!("{number} is too {}", if number < 0 { "small" } else { "large" }))
                        .remedy(format!("give a whole number from {} to {}", Self::MIN, Self::MAX))
                })
            }
        }
    )*};
}
whole_numbers!(i32, u32, u64);

macro_rules! from_text {
    ($($kind:ty),*) => {$(
        impl FromNode for $kind {
            fn from_node(node: &Node) -> Result<Self> {
                node.text()?.parse().map_err(|error| node.blame(error))
            }
        }
    )*};
}
from_text!(Time, Rate);

/// No amount in a scenario is negative.
impl FromNode for Quantity {
    fn from_node(node: &Node) -> Result<Self> {
        match node.text()?.parse::<Self>().map_err(|error| node.blame(error))? {
            amount if amount.milli() < 0 => Err(node.error(format!("`{node}` is negative")).remedy("give 0 or more")),
            amount => Ok(amount),
        }
    }
}

/// RFC 3339. With no offset it is UTC, and with no time of day midnight.
impl FromNode for Timestamp {
    fn from_node(node: &Node) -> Result<Self> {
        node.parsed("a date", "write it as 2027-01-04 or 2027-01-04T09:00:00Z", |text| {
            text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
        })
    }
}

impl FromNode for TimeZone {
    fn from_node(node: &Node) -> Result<Self> {
        node.parsed("a time zone", "use an IANA name, such as Europe/Berlin", |text| Self::get(text).ok())
    }
}

/// A single value is a list of one.
impl<T: FromNode> FromNode for Vec<T> {
    fn from_node(node: &Node) -> Result<Self> {
        node.items().iter().map(Node::to).collect()
    }
}

impl<T: FromNode> FromNode for BTreeMap<Name, T> {
    fn from_node(node: &Node) -> Result<Self> {
        node.entries()?.map(|entry| Ok((entry.key().clone(), entry.to()?))).collect()
    }
}
