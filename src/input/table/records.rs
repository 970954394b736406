//! Splits text into records and cells, and keeps count of the lines.

use std::io::{self, Read};

use memchr::{memchr, memchr_iter, memchr2, memchr2_iter, memmem};
use simd_csv::{ZeroCopyByteRecord, ZeroCopyReader, ZeroCopyReaderBuilder};

use crate::input::file::{MOST_HELD, unreadable};
use crate::{Place, Result};

/// Stands for a blank line, which the splitter would pass over uncounted. It is trimmed like a space.
const BLANK_LINE: u8 = b'\x0c';

pub(super) struct Records<R> {
    reader: ZeroCopyReader<LineFeeds<io::Chain<R, &'static [u8]>>>,
    file: Place,
    /// The lines before the next record.
    lines: u64,
}

/// The cells of a record, without the spaces and quotes around them.
pub(super) struct Record<'a> {
    cells: &'a ZeroCopyByteRecord<'a>,
    is_plain: bool,
    file: &'a Place,
    line: u64,
}

impl<R: Read> Records<R> {
    pub(super) fn new(text: R, separator: u8, file: Place) -> Self {
        let reader = ZeroCopyReaderBuilder::with_capacity(1 << 16)
            .delimiter(separator)
            .flexible(true)
            .has_headers(false)
            .from_reader(LineFeeds { text: text.chain(&b"\n"[..]), last: b'\n', unbroken: 0 });
        Self { reader, file, lines: 0 }
    }

    /// Shows each record to `visit`, for as long as that returns true.
    #[inline(always)]
    pub(super) fn visit_while(&mut self, mut visit: impl FnMut(&Record) -> Result<bool>) -> Result<()> {
        loop {
            let read = self.reader.read_byte_record();
            let Some(cells) = read.as_ref().map_err(|error| unreadable(&self.file, error))? else { return Ok(()) };
            self.lines += 1;
            let mut record = Record { is_plain: is_plain(cells.as_slice()), cells, file: &self.file, line: self.lines };
            if !record.is_plain {
                record.line += cells.as_slice().iter().take_while(|&&byte| byte == BLANK_LINE).count() as u64;
                self.lines += memchr2_iter(b'\n', BLANK_LINE, cells.as_slice()).count() as u64;
                record.check_quotes()?;
            }
            if !visit(&record)? {
                return Ok(());
            }
        }
    }
}

impl Record<'_> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    #[inline(always)]
    pub(super) fn cell(&self, index: usize) -> &[u8] {
        match self.cells.get(index) {
            Some(cell) if self.is_plain => cell,
            cell => unwrapped(cell),
        }
    }

    /// The first cell that is not empty.
    #[inline(always)]
    pub(super) fn first_filled(&self) -> Option<&[u8]> {
        match self.cell(0) {
            [] => self.cells().find(|cell| !cell.is_empty()),
            cell => Some(cell),
        }
    }

    #[inline]
    pub(super) fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.cell(index))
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
    fn check_quotes(&self) -> Result<()> {
        let is_open = |cell: &[u8]| cell.contains(&b'\n') || memchr_iter(b'"', cell).count() % 2 == 1;
        if self.cells.iter().map(<[u8]>::trim_ascii).any(|cell| !matches!(cell, [b'"', .., b'"']) && is_open(cell)) {
            let remedy = "put quotes around the whole value, and double each quote inside it";
            return Err(self.place().error("a quote in this row is not closed").remedy(remedy));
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

#[inline(never)]
fn unwrapped(cell: Option<&[u8]>) -> &[u8] {
    match cell.unwrap_or_default().trim_ascii() {
        [b'"', inside @ .., b'"'] => inside.trim_ascii(),
        bare => bare,
    }
}

/// Text in which every line ends with one line feed, the only line end that the splitter knows, or is a [`BLANK_LINE`].
struct LineFeeds<R> {
    text: R,
    /// The last byte read.
    last: u8,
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
            let (text, mut kept) = (&mut buffer[..length], 0);
            let is_clean = |text: &[u8]| memchr(b'\r', text).is_none() && memmem::find(text, b"\n\n").is_none();
            if !matches!((self.last, text.first()), (b'\n' | b'\r', Some(b'\n'))) && is_clean(text) {
                self.last = text.last().copied().unwrap_or(self.last);
                return Ok(length);
            }
            for index in 0..length {
                let (byte, last) = (text[index], std::mem::replace(&mut self.last, text[index]));
                text[kept] = match (last, byte) {
                    (b'\n' | b'\r', b'\n' | b'\r') => BLANK_LINE,
                    (_, b'\r') => b'\n',
                    _ => byte,
                };
                kept += usize::from((last, byte) != (b'\r', b'\n'));
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
