//! A slice of a study's runs, stored so that the slices can be joined into what one machine would have found.
//!
//! A shard's file is a line that gives the format and the version, then a gzip stream, whose checksum shows any
//! damage. In the stream are the heading and the tallies, each after its length, and then any rows of events.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use flate2::write::GzEncoder;
use flate2::{Compression, CrcReader};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::outline::Outline;
use super::tally::Tally;
use super::{Results, Study, Watch};
use crate::input::Unpacked;
use crate::{Error, Place, Result};

const SIGNATURE: &str = concat!("quotasim shard, format 1, version ", env!("CARGO_PKG_VERSION"), "\n");
const MOST_SHARDS: usize = 100_000;
/// The most that a shard's measurements unpack to. A variant of 500 teams takes about 30 MB.
const MOST_BYTES: u64 = 2 << 30;
const RUN_AGAIN: &str = "run this shard again";

type Stream = Unpacked<BufReader<File>>;

/// Which shard of how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// From 0.
    pub index: usize,
    /// How many shards there are.
    pub count: usize,
}

impl Part {
    /// The ranks of its runs, out of so many.
    pub fn of(self, runs: usize) -> Range<usize> {
        self.index * runs / self.count..(self.index + 1) * runs / self.count
    }

    fn is_valid(self) -> bool {
        self.index < self.count && self.count <= MOST_SHARDS
    }
}

impl FromStr for Part {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = |(index, count): (&str, &str)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? });
        text.split_once('/').and_then(read).filter(|part| part.is_valid()).ok_or_else(|| {
            Error::new(format!("`{text}` is not a shard"))
                .remedy(format!("write I/N, with I from 0 to N-1 and N up to {MOST_SHARDS}, such as 0/8"))
        })
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Says which study a shard is of. `S` is the settings of whoever writes the results, on which shards must agree too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard<S> {
    part: Part,
    outline: Outline,
    checksums: Vec<u32>,
    settings: S,
}

impl<S: Serialize + DeserializeOwned + PartialEq> Shard<S> {
    /// The name of a shard's file in its folder.
    pub const FILE: &str = "shard.bin";

    /// One part of `study`. This reads the inputs once more, for their checksums.
    pub fn new(study: &Study, part: Part, settings: S) -> Result<Self> {
        let checksum = |path: &PathBuf| {
            let summed = File::open(path).map(CrcReader::new).and_then(|mut file| {
                io::copy(&mut file, &mut io::sink())?;
                Ok(file.crc().sum())
            });
            summed.map_err(|error| Place::file(path).error(format!("cannot be read: {error}")))
        };
        let checksums = study.inputs.iter().map(checksum).collect::<Result<_>>()?;
        let mut outline = study.outline.clone();
        outline.expectations.iter_mut().for_each(|expectation| expectation.place = None);
        Ok(Self { part, outline, checksums, settings })
    }

    /// Whether `folder` holds this very shard, whole.
    pub fn is_finished_in(&self, folder: &Path) -> bool {
        Self::open(folder).is_ok_and(|(found, mut rest)| {
            found.part == self.part && self.difference(&found).is_none() && io::copy(&mut rest, &mut io::sink()).is_ok()
        })
    }

    /// Runs the shard, and gives what writes its file, given what writes its events.
    pub fn run<E: FnOnce(&mut dyn Write) -> io::Result<()>>(
        &self,
        study: &Study,
        watch: Watch<'_>,
        events: E,
    ) -> Result<impl FnOnce(&mut dyn Write) -> io::Result<()>> {
        let tallies = study.tally(self.part.of(study.runs()), watch)?;
        Ok(move |out: &mut dyn Write| {
            out.write_all(SIGNATURE.as_bytes())?;
            let mut packed = GzEncoder::new(out, Compression::fast());
            write_value(&mut packed, self)?;
            write_value(&mut packed, &tallies)?;
            events(&mut packed)?;
            packed.finish().map(drop)
        })
    }

    /// The settings of the shard in `folder`.
    pub fn settings_in(folder: &Path) -> Result<S> {
        Ok(Self::open(folder)?.0.settings)
    }

    /// Joins every shard of a study, given in any order. Their rows of events go to `events`, in order.
    pub fn merge(folders: &[PathBuf], events: &mut dyn Write) -> Result<Results> {
        let (first, ordered) = Self::in_order(folders)?;
        let outline = first.outline;
        let mut all: Vec<_> = outline.variants.iter().map(|_| Tally::default()).collect();
        for folder in ordered {
            let (shard, mut rest) = Self::open(folder)?;
            let tallies: Vec<Tally> = read_value(&mut rest).map_err(|error| damaged(folder, &error))?;
            if !shard.is_filled_by(&tallies) {
                return Err(damaged(folder, &"it does not hold the runs that it should"));
            }
            io::copy(&mut rest, events).map_err(|error| damaged(folder, &error))?;
            all = all.into_iter().zip(tallies).map(|(earlier, later)| earlier.then(later)).collect();
        }
        Ok(outline.finish(all))
    }

    /// The first shard, and the folder of each, once all are known to be there and of one study.
    fn in_order(folders: &[PathBuf]) -> Result<(Self, Vec<&PathBuf>)> {
        let first_folder = folders.first().ok_or_else(|| Error::new("there are no shards to merge"))?;
        let first = Self::open(first_folder)?.0;
        let mut slots: Vec<Option<&PathBuf>> = vec![None; first.part.count];
        for folder in folders {
            let (shard, place) = (Self::open(folder)?.0, Place::file(folder));
            if let Some(what) = first.difference(&shard) {
                let error = place.error(format!("was run with {what} than {}", first_folder.display()));
                return Err(error.remedy("merge the shards of one study, all run with the same files and flags"));
            }
            if let Some(other) = slots[shard.part.index].replace(folder) {
                let error = place.error(format!("shard {} is repeated: it is also {}", shard.part, other.display()));
                return Err(error.remedy("give each shard once"));
            }
        }
        let missing: Vec<_> = (0..slots.len()).filter(|&index| slots[index].is_none()).collect();
        if let Some(&index) = missing.first() {
            let others = if missing.len() > 1 { format!(", and so are {} more", missing.len() - 1) } else { "".into() };
            let part = Part { index, ..first.part };
            return Err(Error::new(format!("shard {part} is missing{others}"))
                .remedy(format!("run it with --shard {part}, and give its folder too")));
        }
        Ok((first, slots.into_iter().flatten().collect()))
    }

    fn difference(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            (self.checksums != other.checksums || self.outline.inputs != other.outline.inputs, "other inputs"),
            (self.part.count != other.part.count, "another number of shards"),
            (self.outline.seeds != other.outline.seeds, "other seeds"),
            (self.outline != other.outline, "other overrides or variants"),
            (self.settings != other.settings, "other flags for its output"),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }

    fn is_filled_by(&self, tallies: &[Tally]) -> bool {
        let (ranks, seeds) = (self.part.of(self.outline.runs()), self.outline.seeds.count);
        let due = |variant: usize| (ranks.start.max(variant * seeds)..ranks.end.min((variant + 1) * seeds)).len();
        let mut pairs = tallies.iter().zip(&self.outline.variants).enumerate();
        tallies.len() == self.outline.variants.len()
            && pairs.all(|(index, (tally, sketch))| tally.seeds() == due(index) && tally.fits(sketch))
    }

    /// The heading, and the rest of the stream.
    fn open(folder: &Path) -> Result<(Self, Stream)> {
        let place = Place::file(folder);
        let mut file = File::open(folder.join(Self::FILE)).map(BufReader::new).map_err(|error| {
            let remedy = "give the --out folder of a `quotasim run --shard` that has finished";
            place.error(format!("holds no shard: {error}")).remedy(remedy)
        })?;
        let mut line = String::new();
        (&mut file).take(200).read_line(&mut line).map_err(|error| damaged(folder, &error))?;
        if line != SIGNATURE && line.starts_with("quotasim shard") && line.ends_with('\n') {
            let cause = format!("is from another version: `{}`, not `{}`", line.trim_end(), SIGNATURE.trim_end());
            return Err(place.error(cause).remedy(RUN_AGAIN));
        }
        let mut rest = Unpacked::new(file);
        let shard: Self = read_value(&mut rest).map_err(|error| damaged(folder, &error))?;
        if line != SIGNATURE || !shard.part.is_valid() || !shard.outline.is_sound() {
            return Err(damaged(folder, &"its heading makes no sense"));
        }
        Ok((shard, rest))
    }
}

fn write_value(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = rmp_serde::to_vec(value).map_err(io::Error::other)?;
    check_length(bytes.len() as u64)?;
    out.write_all(&(bytes.len() as u64).to_le_bytes())?;
    out.write_all(&bytes)
}

fn read_value<T: DeserializeOwned>(from: &mut Stream) -> io::Result<T> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    check_length(length)?;
    // The time series of idle teams pack as tightly as anything can.
    from.allow(length);
    rmp_serde::from_read(BufReader::new(from.take(length))).map_err(io::Error::other)
}

fn check_length(length: u64) -> io::Result<()> {
    if length > MOST_BYTES {
        let most = MOST_BYTES >> 30;
        return Err(io::Error::other(format!("it holds over {most} GiB; use more shards or a coarser `resolution`")));
    }
    Ok(())
}

fn damaged(folder: &Path, cause: &dyn fmt::Display) -> Error {
    Place::file(folder).error(format!("the shard is cut short or damaged: {cause}")).remedy(RUN_AGAIN)
}
