//! Measuring and fitting text in the bundled font, so that no system font reaches a result.

use std::sync::{Once, OnceLock};

use plotters::style::{FontDesc, FontFamily, FontStyle, register_font};
use unicode_width::UnicodeWidthChar;

use crate::report::titles::printable;

/// An SVG viewer takes the first of these that it has. Verdana is as wide as DejaVu, and most others are narrower.
const FAMILY: &str = "DejaVu Sans,Verdana,sans-serif";
/// Plotters divides a font's size by this to get pixels.
const SIZE_OF_A_PIXEL: f64 = 1.24;
/// The size at which letters are measured.
const EM: i32 = 1000;

/// A size and a weight.
#[derive(Clone, Copy)]
pub(super) struct Font {
    pixels: i32,
    style: FontStyle,
}

impl Font {
    pub const TITLE: Self = Self { pixels: 16, style: FontStyle::Bold };
    pub const HEADING: Self = Self { pixels: 12, style: FontStyle::Bold };
    pub const BODY: Self = Self { pixels: 12, style: FontStyle::Normal };

    /// The font as plotters knows it, `zoom` times its size.
    pub fn face(self, zoom: i32) -> FontDesc<'static> {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| {
            let faces = [(FontStyle::Normal, dejavu::sans::regular()), (FontStyle::Bold, dejavu::sans::bold())];
            for (style, bytes) in faces {
                assert!(register_font(FAMILY, style, bytes).is_ok(), "the bundled fonts are valid");
            }
        });
        FontDesc::new(FontFamily::Name(FAMILY), f64::from(self.pixels * zoom) * SIZE_OF_A_PIXEL, self.style)
    }

    /// The height of a line.
    pub fn line(self) -> i32 {
        self.pixels * 3 / 2
    }

    /// A little more than the width of `text`, since kerning is left out.
    pub fn width(self, text: &str) -> i32 {
        // Plotters' measuring would take a third of a chart's time, so each ASCII letter is measured once.
        static ASCII: [[OnceLock<i32>; 128]; 2] = [const { [const { OnceLock::new() }; 128] }; 2];
        let known = &ASCII[usize::from(matches!(self.style, FontStyle::Bold))];
        let advance = |letter: char| match known.get(letter as usize) {
            Some(advance) => *advance.get_or_init(|| self.advance(letter)),
            // DejaVu has no Chinese, and its box for a missing glyph is narrower than a viewer's own glyph.
            None if letter.width() == Some(2) => EM,
            None => self.advance(letter),
        };
        (text.chars().map(|letter| i64::from(advance(letter) * self.pixels)).sum::<i64>() / i64::from(EM)) as i32
    }

    /// The width of a letter, where the font's size is [`EM`].
    fn advance(self, letter: char) -> i32 {
        let size = Self { pixels: EM, ..self }.face(1).box_size(letter.encode_utf8(&mut [0; 4]));
        size.map_or(EM, |(width, _)| width as i32)
    }

    /// `text` within `room`. The middle gives way, since long names tend to differ at their ends.
    pub fn shorten(self, text: &str, room: i32) -> String {
        let mut shown = printable(text);
        let letters: Vec<char> = shown.chars().collect();
        let mut kept = letters.len();
        while let width = self.width(&shown)
            && width > room
            && kept > 0
        {
            kept = (kept * room.max(0) as usize / width as usize).min(kept - 1);
            let (head, tail) = (&letters[..kept.div_ceil(2)], &letters[letters.len() - kept / 2..]);
            shown = head.iter().chain(&['…']).chain(tail).collect();
        }
        shown
    }

    /// `text` as lines within `room`.
    pub fn wrap(self, text: &str, room: i32) -> Vec<String> {
        let (mut lines, mut used, space) = (Vec::<String>::new(), 0, self.width(" ") + 1);
        for word in text.split_whitespace().map(|word| self.shorten(word, room)) {
            let width = space + self.width(&word);
            match lines.last_mut() {
                Some(line) if used + width <= room => {
                    line.extend([" ", &word]);
                    used += width;
                }
                _ => {
                    lines.push(word);
                    used = width - space;
                }
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(48) })]

        #[test]
        fn any_text_is_made_to_fit(text in "(?s).{0,60}", room in 30..200) {
            let shown = Font::BODY.shorten(&text, room);
            prop_assert!(Font::BODY.width(&shown) <= room && !shown.contains(char::is_control));
        }
    }

    #[test]
    fn a_long_name_keeps_both_ends() {
        let shown = Font::BODY.shorten("payments-and-billing-production-eu1", 120);
        assert!(shown.starts_with("paym") && shown.ends_with("eu1") && shown.contains('…'), "{shown}");
    }
}
