//! `events.csv`. Runs write their rows to one temporary file as they go, and the pieces are put in order at the end.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Format;
use super::sheet::{BYTE_ORDER_MARK, Rows};

use crate::study::{EventSink, OnEvent, Run};
use crate::{Error, Place, Result};

/// The events of a study, on disk.
#[derive(Debug)]
pub struct EventLog {
    decimal_comma: bool,
    spool: Mutex<Spool>,
}

#[derive(Debug)]
struct Spool {
    file: File,
    length: u64,
    /// The rank, offset and length of each piece.
    pieces: Vec<(usize, u64, u64)>,
    is_ascii: bool,
}

impl EventLog {
    /// An empty log on the disk that the results will go to, since the system's temporary folder may be memory.
    pub fn near(out: &Path, format: Format) -> Result<Self> {
        let folder = out.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
        let file = tempfile::tempfile_in(folder).map_err(|error| unwritable(&error).at(&Place::file(out)))?;
        let spool = Mutex::new(Spool { file, length: 0, pieces: Vec::new(), is_ascii: true });
        Ok(Self { decimal_comma: format.decimal_comma, spool })
    }

    /// Takes finished rows. They come after those of a lower rank, and after earlier ones of the same.
    pub fn rows_at(&self, rank: usize) -> impl Write {
        Piece { log: self, rank }
    }

    /// Writes the rows in order, without a header.
    pub fn write_rows(&self, out: &mut dyn Write) -> io::Result<()> {
        let spool = &mut *self.spool();
        spool.pieces.sort_unstable();
        for &(_, offset, length) in &spool.pieces {
            spool.file.seek(SeekFrom::Start(offset))?;
            io::copy(&mut (&spool.file).take(length), out)?;
        }
        Ok(())
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.spool().is_ascii {
            out.write_all(BYTE_ORDER_MARK)?;
        }
        let mut header = Rows::new(self.decimal_comma);
        header.texts("variant,seed,time,date,event,kind,team,workload,name,node,message".split(',')).end(out)?;
        header.flush(out)?;
        self.write_rows(out)
    }

    fn spool(&self) -> MutexGuard<'_, Spool> {
        self.spool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl EventSink for EventLog {
    fn record(&self, run: &Run<'_>, simulate: &mut dyn FnMut(OnEvent<'_>)) -> Result<()> {
        let mut rows = Rows::new(self.decimal_comma);
        let start = rows.part(|part| part.text(run.variant).whole(run.seed));
        let (mut out, mut written) = (self.rows_at(run.rank), Ok(()));
        simulate(&mut |event| {
            if written.is_ok() {
                rows.cells(&start).instant(Some(event.time), run.clock).text(event.what);
                rows.texts([&event.kind, &event.team, &event.workload, &event.name, &event.node].map(|it| it.as_str()));
                written = rows.text(&event.message).end(&mut out);
            }
        });
        written.and_then(|()| rows.flush(&mut out)).map_err(|error| unwritable(&error))
    }
}

struct Piece<'a> {
    log: &'a EventLog,
    rank: usize,
}

impl Write for Piece<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let spool = &mut *self.log.spool();
        let length = bytes.len() as u64;
        spool.file.seek(SeekFrom::Start(spool.length))?;
        spool.file.write_all(bytes)?;
        match spool.pieces.last_mut() {
            Some(last) if last.0 == self.rank && last.1 + last.2 == spool.length => last.2 += length,
            _ => spool.pieces.push((self.rank, spool.length, length)),
        }
        spool.length += length;
        spool.is_ascii &= bytes.is_ascii();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn unwritable(error: &io::Error) -> Error {
    Error::new(format!("the events cannot be written: {error}"))
        .remedy("free some space, or use --events with --seeds 1")
}
