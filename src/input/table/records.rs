//! Splits text into records and cells, and keeps count of the lines.

use std::io::{self, Read};
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2};
use simd_csv::{ZeroCopyReader, ZeroCopyReaderBuilder};

use crate::input::file::{MOST_HELD, unreadable};
use crate::{Place, Result};

/// A reader that stands at one record.
pub(super) struct Records<R> {
    reader: ZeroCopyReader<LineFeeds<io::Chain<R, &'static [u8]>>>,
    record: Record,
    /// The bytes and line ends before the next record.
    passed: (u64, u64),
}

/// The cells of a record, without the spaces and quotes around them.
pub(super) struct Record {
    text: Vec<u8>,
    cells: Vec<Range<usize>>,
    is_plain: bool,
    file: Place,
    line: u64,
}

impl<R: Read> Records<R> {
    pub(super) fn new(text: R, separator: u8, file: Place) -> Self {
        let reader = ZeroCopyReaderBuilder::with_capacity(1 << 16)
            .delimiter(separator)
            .flexible(true)
            .has_headers(false)
            .from_reader(LineFeeds { text: text.chain(&b"\n"[..]), after_return: false, unbroken: 0 });
        Self {
            reader,
            record: Record { text: Vec::new(), cells: Vec::new(), is_plain: true, file, line: 0 },
            passed: (0, 0),
        }
    }

    /// Moves to the next record, if there is one.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> Result<bool> {
        let record = &mut self.record;
        let read = self.reader.read_byte_record().map_err(|error| unreadable(&record.file, &error))?;
        let Some(read) = read else { return Ok(false) };
        record.text.clear();
        record.text.extend_from_slice(read.as_slice());
        record.is_plain = is_plain(read.as_slice());
        record.cells.resize(read.len(), 0..0);
        let mut start = 0;
        for (index, range) in record.cells.iter_mut().enumerate() {
            *range = start..start + read.get(index).map_or(0, <[u8]>::len);
            start = range.end + 1;
        }
        // What the reader passed beyond the record's own text is the blank lines before it, and its line end.
        let (bytes, lines) = self.passed;
        record.line = lines + self.reader.position() - bytes - record.text.len() as u64;
        self.passed = (self.reader.position(), record.line);
        if !record.is_plain {
            self.passed.1 += memchr_iter(b'\n', &record.text).count() as u64;
            record.unwrap_cells()?;
        }
        Ok(true)
    }
}

impl<R> std::ops::Deref for Records<R> {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

impl Record {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub(super) fn cell(&self, index: usize) -> &[u8] {
        self.cells.get(index).map_or(&[], |range| &self.text[range.clone()])
    }

    #[inline]
    pub(super) fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().map(|range| &self.text[range.clone()])
    }

    /// Whether it is all printable ASCII, with no space, quote or apostrophe.
    #[inline]
    pub(super) fn is_plain(&self) -> bool {
        self.is_plain
    }

    pub(super) fn line(&self) -> u64 {
        self.line
    }

    pub(super) fn place(&self) -> Place {
        self.file.line(self.line)
    }

    #[inline(never)]
    fn unwrap_cells(&mut self) -> Result<()> {
        for range in &mut self.cells {
            let cell = trim(&self.text, range);
            if matches!(cell, [b'"', .., b'"']) {
                *range = range.start + 1..range.end - 1;
                trim(&self.text, range);
            } else if cell.contains(&b'\n') || memchr_iter(b'"', cell).count() % 2 == 1 {
                let remedy = "put quotes around the whole value, and double each quote inside it";
                return Err(self.place().error("a quote in this row is not closed").remedy(remedy));
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn is_plain(text: &[u8]) -> bool {
    let all = |bytes: &[u8]| bytes.iter().fold(true, |all, byte| all & matches!(byte, b'('..=b'~'));
    // Whole blocks, of which the last overlaps, take no branch for each byte.
    match text.last_chunk::<16>() {
        Some(last) => all(last) && text.as_chunks::<16>().0.iter().all(|block| all(block)),
        None => all(text),
    }
}

/// Narrows `range` to leave out spaces at either end, and returns what is left.
fn trim<'a>(text: &'a [u8], range: &mut Range<usize>) -> &'a [u8] {
    let rest = text[range.clone()].trim_ascii_start();
    let (start, cell) = (range.end - rest.len(), rest.trim_ascii_end());
    *range = start..start + cell.len();
    cell
}

/// Text in which every line ends with one line feed: the only line end that the splitter knows.
struct LineFeeds<R> {
    text: R,
    after_return: bool,
    /// The bytes since the last read that had a line end.
    unbroken: u64,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.text.read(buffer)?;
            self.unbroken = memchr2(b'\n', b'\r', &buffer[..length]).map_or(self.unbroken + length as u64, |_| 0);
            if self.unbroken > MOST_HELD {
                return Err(io::Error::other(format!("a line is over {} MiB", MOST_HELD >> 20)));
            }
            if length == 0 || !self.after_return && memchr(b'\r', &buffer[..length]).is_none() {
                return Ok(length);
            }
            let mut kept = 0;
            for index in 0..length {
                let byte = buffer[index];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(byte != b'\n' || !self.after_return);
                self.after_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
