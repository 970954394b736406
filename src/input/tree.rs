//! A YAML tree in which every value knows where it was written.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value as Json;
use serde_saphyr::Spanned;
use smol_str::ToSmolStr;
use unicode_normalization::UnicodeNormalization;

use super::{read_text, yaml_error, yaml_options};
use crate::{Error, Name, Place, Result};

/// A value in a YAML file. Copies share their children, so a changed copy of a large tree is cheap.
#[derive(Clone, Debug)]
pub struct Node {
    key: Name,
    place: Place,
    folder: Arc<Path>,
    value: Value,
}

#[derive(Clone, Debug)]
enum Value {
    Null,
    Text(Name),
    /// A number or a boolean.
    Literal(Name),
    List(Arc<Vec<Node>>),
    Map(Arc<IndexMap<Name, Node>>),
}

impl Node {
    /// Reads a YAML or JSON file of one document.
    pub fn read(path: &Path) -> Result<Self> {
        let file = Place::file(path);
        let root = Self { folder: path.parent().unwrap_or(path).into(), ..Self::null(file.clone()) };
        let text = read_text(path)?;
        let written = Written::parse(&text).map_err(|error| yaml_error(&file, 0, &text, &error))?;
        Ok(root.holding(written, &|line| file.line(line)))
    }

    /// Reads YAML from elsewhere, such as the command line. Paths in it are relative to the working folder.
    pub fn parse(text: &str, place: Place) -> Result<Self> {
        let written = Written::parse(text).map_err(|error| place.error(yaml_error(&place, 0, text, &error).cause()))?;
        Ok(Self::null(place.clone()).holding(written, &|_| place.clone()))
    }

    /// Nothing, written at `place`.
    pub(crate) fn null(place: Place) -> Self {
        Self { key: Name::default(), place, folder: Path::new("").into(), value: Value::Null }
    }

    /// Another value at the same place.
    #[must_use]
    pub(crate) fn with(&self, value: &Json) -> Self {
        self.holding(Written::from(value), &|_| self.place.clone())
    }

    fn holding(&self, written: Written, place_of: &dyn Fn(u64) -> Place) -> Self {
        let child = |key: Name, line, written| {
            Self { key, place: place_of(line), folder: self.folder.clone(), value: Value::Null }
                .holding(written, place_of)
        };
        let value = match written {
            Written::Leaf(value) => value,
            Written::List(items) => Value::List(Arc::new(
                items.into_iter().map(|(line, item)| child(self.key.clone(), line, item)).collect(),
            )),
            Written::Map(entries) => Value::Map(Arc::new(
                entries.into_iter().map(|(key, line, entry)| (key.clone(), child(key, line, entry))).collect(),
            )),
        };
        Self { key: self.key.clone(), place: self.place.clone(), folder: self.folder.clone(), value }
    }

    /// The key that it stands under. The items of a list have the list's.
    pub fn key(&self) -> &Name {
        &self.key
    }

    /// Where it was written.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// An error about this value.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        self.blame(Error::new(cause))
    }

    /// Puts this value's key and place on an error.
    pub(crate) fn blame(&self, error: Error) -> Error {
        if self.key.is_empty() { error } else { error.within(&self.key) }.at(&self.place)
    }

    /// Whether nothing was written.
    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether it holds keys and values.
    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// Whether it is a list.
    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// The text of a single value; numbers and booleans have one too.
    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) | Value::Literal(text) => Some(text),
            _ => None,
        }
    }

    /// The text of what must be a single value.
    pub fn text(&self) -> Result<&str> {
        self.as_text().ok_or_else(|| self.expected("a single value"))
    }

    /// A path, relative to the file that wrote it.
    pub fn path(&self) -> Result<PathBuf> {
        Ok(self.folder.join(self.text()?))
    }

    /// The folder of the file that wrote it.
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The items of a list. Any other value is a list of itself, and nothing is an empty one.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The values of a map in the order written, each of which knows its [`key`](Self::key). Nothing is an empty map.
    pub fn entries(&self) -> Result<impl Iterator<Item = &Self>> {
        if self.is_map() || self.is_null() { Ok(self.children()) } else { Err(self.expected("keys and values")) }
    }

    /// The values of a map; none for anything else.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.map().into_iter().flat_map(IndexMap::values)
    }

    /// The value under `key`, unless it is missing or null.
    pub fn child(&self, key: &str) -> Option<&Self> {
        self.entry(key).filter(|child| !child.is_null())
    }

    /// The value under `key`, null or not.
    pub(crate) fn entry(&self, key: &str) -> Option<&Self> {
        self.map()?.get(key)
    }

    /// Checks that this is a map with no keys but the `known` ones.
    pub fn fields(&self, known: &[&str]) -> Result<&Self> {
        self.fields_and(known, |_| false)
    }

    /// As [`fields`](Self::fields), but also takes the keys that `also` accepts.
    pub(crate) fn fields_and(&self, known: &[&str], also: impl Fn(&str) -> bool) -> Result<&Self> {
        match self.entries()?.find(|entry| !known.contains(&entry.key.as_str()) && !also(&entry.key)) {
            Some(stranger) => Err(self.blame(Error::unknown("key", &stranger.key, known).at(&stranger.place))),
            None => Ok(self),
        }
    }

    /// The same value as JSON.
    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Text(text) => text.as_str().into(),
            Value::Literal(text) => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|(key, entry)| (key.as_str(), entry.to_json())).collect(),
        }
    }

    /// The values under some keys as one text, which differs whenever they do.
    pub(crate) fn text_of(&self, keys: &[&str]) -> String {
        keys.iter().map(|key| self.child(key).map(Self::to_json)).collect::<Json>().to_string()
    }

    /// Puts `child` under `key`, making this a map if it is none.
    pub(crate) fn insert(&mut self, key: &str, mut child: Self) {
        child.key = key.into();
        self.map_mut().insert(key.into(), child);
    }

    /// Takes out what is under `key`.
    pub(crate) fn remove(&mut self, key: &str) -> Option<Self> {
        self.entry(key)?;
        self.map_mut().shift_remove(key)
    }

    /// What is under `key`, which starts as nothing, written at `place`, if it is missing.
    pub(crate) fn entry_mut(&mut self, key: &str, place: &Place) -> &mut Self {
        if !self.is_map() {
            self.place = place.clone();
        }
        self.map_mut().entry(key.into()).or_insert_with(|| Self { key: key.into(), ..Self::null(place.clone()) })
    }

    /// The items of a list, to change.
    pub(crate) fn items_mut(&mut self) -> &mut [Self] {
        match &mut self.value {
            Value::List(items) => Arc::make_mut(items).as_mut_slice(),
            _ => &mut [],
        }
    }

    /// Takes the value and the place of `other`, and keeps its own key.
    pub(crate) fn replace(&mut self, other: &Self) {
        *self = Self { key: self.key.clone(), ..other.clone() };
    }

    fn map(&self) -> Option<&IndexMap<Name, Self>> {
        match &self.value {
            Value::Map(entries) => Some(entries),
            _ => None,
        }
    }

    fn map_mut(&mut self) -> &mut IndexMap<Name, Self> {
        if !self.is_map() {
            self.value = Value::Map(Arc::default());
        }
        let Value::Map(entries) = &mut self.value else { unreachable!("it was just made a map") };
        Arc::make_mut(entries)
    }

    fn expected(&self, what: &str) -> Error {
        let found = match &self.value {
            Value::Null => "nothing".into(),
            Value::Text(text) | Value::Literal(text) => format!("`{text}`"),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "keys and values".to_string(),
        };
        self.error(format!("expected {what}, found {found}"))
            .remedy("check the indentation, and that each colon has a space after it")
    }
}

/// A single value as it was written, and anything else on one line.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_text() {
            Some(text) => f.write_str(text),
            None => self.to_json().fmt(f),
        }
    }
}

/// A name with its accents in one form, as tables give it, so that names which look the same are the same.
pub(crate) fn composed(name: &str) -> Name {
    name.nfc().collect()
}

/// What the parser gives: values with the lines of their keys.
enum Written {
    Leaf(Value),
    List(Vec<(u64, Written)>),
    Map(Vec<(Name, u64, Written)>),
}

impl Written {
    fn parse(text: &str) -> Result<Self, serde_saphyr::Error> {
        let mut options = yaml_options(text.len());
        // `010` is ten nodes, and `007` a team's name.
        options.leading_zero_numbers_as_strings = true;
        serde_saphyr::from_str_with_options(text, options)
    }
}

impl From<&Json> for Written {
    fn from(value: &Json) -> Self {
        match value {
            Json::Null => Self::Leaf(Value::Null),
            Json::String(text) => Self::Leaf(Value::Text(text.into())),
            Json::Bool(_) | Json::Number(_) => Self::Leaf(Value::Literal(value.to_smolstr())),
            Json::Array(items) => Self::List(items.iter().map(|item| (0, item.into())).collect()),
            Json::Object(map) => Self::Map(map.iter().map(|(key, entry)| (key.into(), 0, entry.into())).collect()),
        }
    }
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

macro_rules! literals {
    ($($visit:ident $kind:ty,)*) => {$(
        fn $visit<E>(self, value: $kind) -> Result<Written, E> {
            Ok(Written::Leaf(Value::Literal(value.to_smolstr())))
        }
    )*};
}

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Written;

    literals! { visit_bool bool, visit_i64 i64, visit_u64 u64, visit_i128 i128, visit_u128 u128, visit_f64 f64, }

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, a list, or keys and values")
    }

    fn visit_unit<E>(self) -> Result<Written, E> {
        Ok(Written::Leaf(Value::Null))
    }

    fn visit_str<E>(self, text: &str) -> Result<Written, E> {
        Ok(Written::Leaf(Value::Text(text.into())))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Written, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element::<Spanned<Written>>()? {
            items.push((item.referenced.line(), item.value));
        }
        Ok(Written::List(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Written, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<Spanned<Name>, Written>()? {
            entries.push((composed(&key.value), key.defined.line(), value));
        }
        Ok(Written::Map(entries))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node(text: &str) -> Node {
        Node::parse(text, Place::named("test")).unwrap()
    }

    #[test]
    fn values_keep_their_types_and_names_their_spelling() {
        let tree = node("{a: [1, 2.5, true, '3', no], 007: 010, b: ~}");
        assert_eq!(tree.to_json(), json!({"a": [1, 2.5, true, "3", "no"], "007": "010", "b": null}));
    }

    #[test]
    fn a_changed_copy_leaves_the_original() {
        let original = node("{a: {b: 1}}");
        let mut copy = original.clone();
        copy.entry_mut("a", original.place()).insert("b", node("2"));
        assert_eq!((original.to_json(), copy.to_json()), (json!({"a": {"b": 1}}), json!({"a": {"b": 2}})));
    }
}
