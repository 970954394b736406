//! Opens a file, or standard input, as UTF-8 text.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Take};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Place, Result};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// The most text that is held at once: a scenario, one document, or one line of a log.
pub(super) const MOST_HELD: u64 = 256 << 20;
/// What gzip may unpack to, however small it is.
const ALWAYS_UNPACKED: u64 = 32 << 20;
/// Past that, how many times its size a file can unpack to. Logs reach about 30, and gzip itself 1,030.
const MOST_RATIO: u64 = 500;
/// How much of a file is looked at to see what it is.
const HEAD_BYTES: u64 = 1 << 16;

/// Opens `path` (`-` is standard input), unpacking gzip and following a byte-order mark.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    let opened = || -> io::Result<Box<dyn Read>> {
        let raw: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut raw = BufReader::new(raw);
        let packed = raw.fill_buf()?.starts_with(&GZIP_MAGIC);
        let bytes: Box<dyn Read> = if packed { Box::new(Unpacked::new(raw)) } else { Box::new(raw) };
        Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
    };
    opened().map_err(|error| Place::file(path).error(format!("cannot be read: {error}")).remedy("check the path"))
}

/// The whole text of a file.
pub fn read_text(path: &Path) -> Result<String> {
    let file = Place::file(path);
    let text = io::read_to_string(open(path)?.take(MOST_HELD)).map_err(|error| unreadable(&file, &error))?;
    check_held(text.len(), &file).map(|()| text)
}

/// An open file whose first bytes can be looked at before it is read.
pub(crate) struct Opened {
    pub(crate) file: Place,
    pub(crate) head: Vec<u8>,
    rest: Box<dyn Read>,
}

impl Opened {
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let (file, mut head, mut rest) = (Place::file(path), Vec::new(), open(path)?);
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|error| unreadable(&file, &error))?;
        Ok(Self { file, head, rest })
    }

    /// Whether it begins with a JSON object.
    pub(crate) fn is_json(&self) -> bool {
        self.head.trim_ascii_start().strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""))
    }

    /// The file, and all its bytes from the first.
    pub(crate) fn into_parts(self) -> (Place, Box<dyn Read>) {
        (self.file, Box::new(Cursor::new(self.head).chain(self.rest)))
    }
}

/// The error for a file that opened and then failed.
pub(crate) fn unreadable(file: &Place, error: &dyn Display) -> Error {
    file.error(format!("cannot be read: {error}")).remedy("save it whole as UTF-8 text, gzipped or not")
}

pub(super) fn check_held(length: usize, place: &Place) -> Result<()> {
    if (length as u64) < MOST_HELD {
        return Ok(());
    }
    Err(place
        .error(format!("one document here is over {} MiB", MOST_HELD >> 20))
        .remedy("check that this is the right file; a Kubernetes List or a log can be of any length"))
}

/// What gzip holds, up to a limit that only a file made to exhaust the reader reaches.
pub(crate) struct Unpacked<R> {
    decoder: MultiGzDecoder<Take<R>>,
    length: u64,
    /// What it may unpack to beyond the limit.
    allowed: u64,
}

impl<R: BufRead> Unpacked<R> {
    pub(crate) fn new(packed: R) -> Self {
        Self { decoder: MultiGzDecoder::new(packed.take(u64::MAX)), length: 0, allowed: 0 }
    }

    /// Leaves so many bytes out of the limit, since the caller has one of its own for them.
    pub(crate) fn allow(&mut self, length: u64) {
        self.allowed += length;
    }
}

impl<R: BufRead> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer)?;
        self.length += length as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.length.saturating_sub(self.allowed) > ALWAYS_UNPACKED.max(packed.saturating_mul(MOST_RATIO)) {
            return Err(io::Error::other(format!("it unpacks to over {MOST_RATIO} times its size")));
        }
        Ok(length)
    }
}
