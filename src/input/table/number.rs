//! Numbers as spreadsheets write them: with a decimal comma, with thousands apart, or with a unit spelt out.

use super::Column;
use crate::quantity::Decimal;
use crate::{Error, Quantity, Result, Time};

/// What can stand between thousands, and is never a decimal mark.
const GAPS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The decimal mark that a cell can only have been written with.
pub(super) fn decimal_mark(cell: &[u8]) -> Option<u8> {
    let (digits, unit) = split(str::from_utf8(cell).ok()?);
    match (read_with(digits, '.'), read_with(digits, ',')) {
        // A Kubernetes quantity is text to a spreadsheet, and keeps its point in any language.
        (Some(_), None) if unit.is_empty() => Some(b'.'),
        (None, Some(_)) if unit.is_empty() => Some(b','),
        _ => None,
    }
}

/// The digits and marks at the front of a cell, and what follows them.
fn split(text: &str) -> (&str, &str) {
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit() || ".,".contains(it) || GAPS.contains(&it));
    (text[..text.len() - rest.len()].trim(), rest.trim())
}

/// The number in plain form, if it can be read with this decimal mark.
fn read_with(digits: &str, mark: char) -> Option<String> {
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups: Vec<&str> = whole.split(|it: char| !it.is_ascii_digit()).collect();
    let is_grouped =
        || (1..=3).contains(&groups[0].len()) && !whole.starts_with('0') && groups[1..].iter().all(|it| it.len() == 3);
    let is_valid = fraction.bytes().all(|byte| byte.is_ascii_digit()) && (groups.len() == 1 || is_grouped());
    let point = if fraction.is_empty() { "" } else { "." };
    (is_valid && whole.len() + fraction.len() > 0).then(|| format!("{}{point}{fraction}", groups.concat()))
}

/// A cell's number in plain form, sign and exponent included, and the unit that follows it.
fn spell_out(cell: &[u8], column: &Column) -> Result<(String, String)> {
    let text = String::from_utf8_lossy(cell);
    let (sign, unsigned) = text.strip_prefix('-').map_or(("", text.trim_start_matches('+')), |rest| ("-", rest));
    let (digits, rest) = split(unsigned);
    let number = match (read_with(digits, '.'), read_with(digits, ',')) {
        (Some(point), Some(comma)) if point != comma => match column.decimal {
            Some(b'.') => point,
            _ if digits.contains('.') && (column.point_is_decimal || !rest.is_empty()) => point,
            Some(_) => comma,
            None => {
                let advice = column.advice("decimal: point");
                return Err(Error::new(format!("`{text}` is ambiguous: it could be {point} or {comma}"))
                    .remedy(format!("leave out thousands separators, or say {advice} (or `comma`)")));
            }
        },
        (Some(number), _) | (_, Some(number)) => number,
        (None, None) => {
            return Err(Error::new(format!("`{text}` is not a number")).remedy("write one, or leave the cell empty"));
        }
    };
    let (number, unit) = match rest.strip_prefix(['e', 'E']).and_then(|power| power.parse::<i8>().ok()) {
        Some(power) => (shift_point(&number, power.into()), ""),
        None => (number, rest),
    };
    Ok((format!("{sign}{number}"), unit.into()))
}

/// `number` × 10^`power`, written out, so that a unit can follow it.
fn shift_point(number: &str, power: isize) -> String {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let zeros = "0".repeat(power.unsigned_abs());
    let digits = format!("{zeros}{whole}{fraction}{zeros}");
    let (before, after) = digits.split_at((zeros.len() + whole.len()).saturating_add_signed(power));
    format!("{before}.{after}")
}

/// Whether a cell can be parsed just as it stands, which nearly all can.
#[inline]
fn is_plain(cell: &[u8], column: &Column) -> bool {
    column.unit.is_none() && (column.point_is_decimal || !cell.contains(&b'.'))
}

#[inline(always)]
pub(super) fn quantity(cell: &[u8], column: &Column) -> Result<Quantity> {
    if is_plain(cell, column)
        && let Ok(amount) = Quantity::parse(cell)
    {
        return Ok(amount);
    }
    spelt_quantity(cell, column)
}

#[inline(never)]
fn spelt_quantity(cell: &[u8], column: &Column) -> Result<Quantity> {
    let with_unit = |number: &[u8], unit: &str| {
        let mut text = smallvec::SmallVec::<u8, 32>::from(number);
        text.extend_from_slice_copy(suffix_for(unit)?.as_bytes());
        Quantity::parse(&text)
    };
    let own_unit = column.unit.as_deref().unwrap_or_default();
    if column.point_is_decimal && matches!(Decimal::read(cell), Some((_, []))) {
        return with_unit(cell, own_unit);
    }
    let (number, unit) = spell_out(cell, column)?;
    with_unit(number.as_bytes(), if unit.is_empty() { own_unit } else { &unit })
}

/// The Kubernetes suffix for a unit as people write it.
fn suffix_for(unit: &str) -> Result<&str> {
    Ok(match unit {
        "B" | "byte" | "bytes" | "core" | "cores" | "vCPU" | "vCPUs" | "count" => "",
        "milli" | "millicores" => "m",
        "KiB" | "MiB" | "GiB" | "TiB" | "PiB" => &unit[..2],
        "kB" | "KB" | "MB" | "GB" | "TB" | "PB" => {
            let letter = unit[..1].to_uppercase();
            return Err(Error::new(format!("the unit `{unit}` is ambiguous: it could be a power of 1000 or of 1024"))
                .remedy(format!(
                    "write {letter}i for a power of 1024, or {} for one of 1000",
                    letter.replace('K', "k")
                )));
        }
        suffix => suffix,
    })
}

/// A span of time, which may be negative.
#[inline(always)]
pub(super) fn span(cell: &[u8], column: &Column) -> Result<Time> {
    if is_plain(cell, column)
        && let Ok(span) = Time::parse(cell)
    {
        return Ok(span);
    }
    spelt_span(cell, column)
}

#[inline(never)]
fn spelt_span(cell: &[u8], column: &Column) -> Result<Time> {
    let text = String::from_utf8_lossy(cell);
    if let [hours, minutes, seconds] = text.split(':').collect::<Vec<_>>()[..]
        && let Ok(span) = format!("{hours}h{minutes}m{}s", seconds.replace(',', ".")).parse()
    {
        return Ok(span);
    }
    let (number, unit) = spell_out(cell, column)?;
    let unit = if unit.is_empty() { column.unit.as_deref().unwrap_or_default() } else { &unit };
    let length: Time = match (number.trim_start_matches('-'), unit) {
        (number, "ns") => format!("{}us", shift_point(number, -3)).parse()?,
        (number, unit) => format!("{number}{unit}").parse()?,
    };
    Ok(if number.starts_with('-') { Time::ZERO - length } else { length })
}

/// A plain number, or a percentage.
pub(super) fn real(cell: &[u8], column: &Column) -> Result<f64> {
    let (number, unit) = spell_out(cell, column)?;
    let text = match unit.as_str() {
        "" => number,
        "%" => format!("{number}e-2"),
        _ => String::new(),
    };
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
        Error::new(format!("`{}` is not a number", String::from_utf8_lossy(cell))).remedy("write it without a unit")
    })
}
