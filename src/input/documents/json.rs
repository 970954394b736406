//! JSON documents, with the items of a List handed on as they are read.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{Visit, json_error};
use crate::input::file::unreadable;
use crate::{Error, Place, Result};

/// The API server takes 3 MiB. Parsed, an object can take 90 times its length.
const LONGEST_OBJECT: usize = 16 << 20;

pub(super) fn read(text: Box<dyn Read>, file: &Place, visit: Visit) -> Result<()> {
    let (line, held) = (Cell::new(1), Cell::new(0));
    let mut text = Counted { text: BufReader::with_capacity(1 << 16, text), line: &line, held: &held };
    let mut reader = Reader { file, line: &line, held: &held, visit, refusal: None };
    while text.skip_spaces().map_err(|error| unreadable(file, &error))? {
        let first_line = line.get();
        // An object ends with its brace, so the parser reads nothing of the next document.
        let read = serde_json::Deserializer::from_reader(&mut text).deserialize_map(Document(&mut reader));
        if let Err(error) = read {
            return Err(reader.refusal.unwrap_or_else(|| json_error(file, first_line, &error)));
        }
    }
    Ok(())
}

/// Text that counts its lines as the parser takes it, a byte at a time.
struct Counted<'a> {
    text: BufReader<Box<dyn Read>>,
    line: &'a Cell<u64>,
    /// The bytes taken since an object was last handed on.
    held: &'a Cell<usize>,
}

impl Counted<'_> {
    /// Whether anything follows the spaces.
    fn skip_spaces(&mut self) -> io::Result<bool> {
        while self.text.fill_buf()?.first().is_some_and(u8::is_ascii_whitespace) {
            self.read_exact(&mut [0])?;
        }
        Ok(!self.text.buffer().is_empty())
    }
}

impl Read for Counted<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(&byte), Some(to)) = (self.text.fill_buf()?.first(), buffer.first_mut()) else { return Ok(0) };
        self.text.consume(1);
        self.line.set(self.line.get() + u64::from(byte == b'\n'));
        *to = byte;
        self.held.set(self.held.get() + 1);
        if self.held.get() > LONGEST_OBJECT { Err(too_long()) } else { Ok(1) }
    }
}

#[cold]
fn too_long() -> io::Error {
    io::Error::other(format!("one object in it is over {} MiB", LONGEST_OBJECT >> 20))
}

struct Reader<'a> {
    file: &'a Place,
    line: &'a Cell<u64>,
    held: &'a Cell<usize>,
    visit: Visit<'a>,
    /// Why `visit` stopped the reading, which the parser's own errors have no room for.
    refusal: Option<Error>,
}

impl Reader<'_> {
    fn hand_on<E: de::Error>(&mut self, line: u64, value: Value) -> Result<(), E> {
        self.held.set(0);
        (self.visit)(self.file.line(line), value).map_err(|error| E::custom(self.refusal.insert(error)))
    }
}

struct Document<'a, 'r>(&'a mut Reader<'r>);

impl<'de> Visitor<'de> for Document<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (line, mut fields, mut is_list) = (self.0.line.get(), Map::new(), false);
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" && super::is_list(fields.get("kind")) {
                is_list = true;
                map.next_value_seed(Items(self.0))?;
            } else {
                fields.insert(key, map.next_value()?);
            }
        }
        if is_list { Ok(()) } else { self.0.hand_on(line, fields.into()) }
    }
}

struct Items<'a, 'r>(&'a mut Reader<'r>);

impl<'de> DeserializeSeed<'de> for Items<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Items<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of items")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some((line, item)) = items.next_element_seed(Item(self.0.line))? {
            self.0.hand_on(line, item)?;
        }
        Ok(())
    }
}

/// A value, and the line that it begins on.
struct Item<'a>(&'a Cell<u64>);

impl<'de> DeserializeSeed<'de> for Item<'_> {
    type Value = (u64, Value);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(u64, Value), D::Error> {
        Ok((self.0.get(), Value::deserialize(deserializer)?))
    }
}
