//! CSV that spreadsheets open as it is meant, written without allocating for each cell.

use std::io::{self, Write};

use csv::{QuoteStyle, Terminator};

use crate::Time;
use crate::input::GUARDED;
use crate::plan::Clock;

/// Tells a spreadsheet that a file is UTF-8. It trips some scripts, so a file that is all ASCII goes without.
pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const SIGNIFICANT_DIGITS: usize = 9;
const MOST_DECIMALS: usize = 12;
const SCALES: [f64; MOST_DECIMALS + 1] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12];

/// Rows being written into memory. Each cell is followed by the delimiter, until the row ends.
#[derive(Clone)]
pub(super) struct Rows {
    bytes: Vec<u8>,
    delimiter: u8,
    point: u8,
}

impl Rows {
    pub(super) fn new(decimal_comma: bool) -> Self {
        let (delimiter, point) = if decimal_comma { (b';', b',') } else { (b',', b'.') };
        Self { bytes: Vec::new(), delimiter, point }
    }

    /// A start for cells that many rows repeat, to be added to each by [`Rows::cells`].
    pub(super) fn part(&self, fill: impl FnOnce(&mut Self) -> &mut Self) -> Self {
        let mut part = Self { bytes: Vec::new(), ..*self };
        fill(&mut part);
        part
    }

    pub(super) fn cells(&mut self, part: &Self) -> &mut Self {
        self.bytes.extend_from_slice(&part.bytes);
        self
    }

    pub(super) fn empty(&mut self) -> &mut Self {
        self.bytes.push(self.delimiter);
        self
    }

    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        let guard = if text.starts_with(GUARDED) { "'" } else { "" };
        // Spreadsheets often split on commas, semicolons and tabs alike.
        if text.bytes().any(|byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\n' | b'\r')) {
            let mut builder = csv::WriterBuilder::new();
            builder.quote_style(QuoteStyle::Always).terminator(Terminator::Any(self.delimiter)).buffer_capacity(256);
            // Writing to memory cannot fail.
            drop(builder.from_writer(&mut self.bytes).write_record([[guard, text].concat()]));
            return self;
        }
        self.bytes.extend_from_slice(guard.as_bytes());
        self.bytes.extend_from_slice(text.as_bytes());
        self.empty()
    }

    pub(super) fn texts<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> &mut Self {
        texts.into_iter().fold(self, Self::text)
    }

    pub(super) fn whole(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.bytes.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        self.empty()
    }

    /// Nine significant digits or all whole ones, never with an exponent. NaN is an empty cell.
    #[inline]
    pub(super) fn number(&mut self, value: f64) -> &mut Self {
        match value as i64 {
            digit @ 0..=9 if digit as f64 == value => {
                self.bytes.extend_from_slice(&[b'0' + digit as u8, self.delimiter]);
                self
            }
            _ if !value.is_finite() => self.empty(),
            _ if value.abs() >= 1e18 => self.whole(value as i128),
            whole if whole as f64 == value => self.whole(whole),
            _ => {
                let least = 10_u64.pow(SIGNIFICANT_DIGITS as u32 - 1) as f64;
                // Counting, where a search would stop at a place that no processor could guess.
                let decimals = SCALES[..MOST_DECIMALS].iter().filter(|&scale| value.abs() * scale < least).count();
                self.decimal((value * SCALES[decimals] + 0.5_f64.copysign(value)) as i64, decimals)
            }
        }
    }

    pub(super) fn numbers(&mut self, values: impl IntoIterator<Item = Option<f64>>) -> &mut Self {
        values.into_iter().fold(self, |rows, value| rows.number(value.unwrap_or(f64::NAN)))
    }

    /// Two cells: exact seconds from the start of the run, and the date in UTC if the run has one.
    pub(super) fn instant(&mut self, time: Option<Time>, clock: &Clock) -> &mut Self {
        let Some(time) = time else { return self.empty().empty() };
        self.decimal(time.micros(), 6);
        if let Some(start) = clock.start {
            // LibreOffice takes a date for text if it has a `Z`, and by default if it lacks the `T`.
            drop(write!(self.bytes, "{}", time.after(start).strftime("%Y-%m-%dT%H:%M:%S")));
        }
        self.empty()
    }

    /// Writes `scaled` / 10^`decimals`, without trailing zeros.
    fn decimal(&mut self, mut scaled: i64, mut decimals: usize) -> &mut Self {
        while decimals > 0 && scaled % 10 == 0 {
            (scaled, decimals) = (scaled / 10, decimals - 1);
        }
        if decimals == 0 {
            return self.whole(scaled);
        }
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(scaled.unsigned_abs()).as_bytes();
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
        self.bytes.extend((scaled < 0).then_some(b'-'));
        self.bytes.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        self.bytes.push(self.point);
        self.bytes.resize(self.bytes.len() + decimals - fraction.len(), b'0');
        self.bytes.extend_from_slice(fraction);
        self.empty()
    }

    /// Ends the row, and hands the rows to `out` if enough have gathered.
    pub(super) fn end(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.bytes.pop();
        self.bytes.push(b'\n');
        if self.bytes.len() >= 1 << 16 { self.flush(out) } else { Ok(()) }
    }

    pub(super) fn flush(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let written = out.write_all(&self.bytes);
        self.bytes.clear();
        written
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn row(decimal_comma: bool, fill: impl FnOnce(&mut Rows) -> &mut Rows) -> String {
        let mut rows = Rows::new(decimal_comma).part(fill);
        rows.end(&mut io::sink()).unwrap();
        String::from_utf8(rows.bytes).unwrap()
    }

    #[test]
    fn numbers_are_plain() {
        let values = [0.0, -0.0, 417_488.0, -2.5, 1.0 / 3.0, 1.5e-7, -1e-20, 0.999_999_999_9, 1e20, f64::NAN].map(Some);
        let plain = "0,0,417488,-2.5,0.333333333,0.00000015,0,1,100000000000000000000,\n";
        assert_eq!(row(false, |rows| rows.numbers(values)), plain);
        assert_eq!(row(true, |rows| rows.text("a,b").number(-0.25)), "\"a,b\";-0,25\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_number_reads_back_to_nine_digits(digits in -10.0..10.0, exponent in -14..22) {
            let value: f64 = digits * 10_f64.powi(exponent);
            let read: f64 = row(false, |rows| rows.number(value)).trim_end().parse().unwrap();
            prop_assert!((read - value).abs() <= value.abs() * 5.1e-9 + 5.1e-13, "{read}");
        }

        #[test]
        fn text_is_never_a_formula_and_reads_back(text in "[-=+@'\",;\n a1é]{0,6}") {
            let written = row(false, |rows| rows.text(&text).whole(1));
            let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(written.as_bytes());
            let record = reader.records().next().unwrap().unwrap();
            prop_assert!(!record[0].starts_with(['=', '+', '-', '@']));
            prop_assert_eq!(record[0].trim_prefix('\''), text);
        }
    }
}
