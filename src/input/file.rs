//! Opens a file, or standard input, as UTF-8 text.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Place, Result};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Opens `path` (`-` is standard input), unpacking gzip and following a byte-order mark.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    let opened = || -> io::Result<Box<dyn Read>> {
        let raw: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut raw = BufReader::new(raw);
        let packed = raw.fill_buf()?.starts_with(&GZIP_MAGIC);
        let bytes: Box<dyn Read> = if packed { Box::new(MultiGzDecoder::new(raw)) } else { Box::new(raw) };
        Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
    };
    opened().map_err(|error| Place::file(path).error(format!("cannot be read: {error}")).remedy("check the path"))
}

/// The whole text of a file.
pub fn read_text(path: &Path) -> Result<String> {
    io::read_to_string(open(path)?).map_err(|error| unreadable(&Place::file(path), &error))
}

/// The error for a file that opened and then failed.
pub(crate) fn unreadable(file: &Place, error: &dyn Display) -> Error {
    file.error(format!("cannot be read: {error}")).remedy("save it whole as UTF-8 text, gzipped or not")
}
