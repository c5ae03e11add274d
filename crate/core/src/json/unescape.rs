//! Turns the inside of a JSON string literal into its text.

use super::scan::skip_plain;
use crate::strings::hex_value;

/// Decodes string literals that arrive in pieces, which `serde_json` cannot: a piece may end in the
/// middle of a surrogate pair.
#[derive(Default)]
pub(crate) struct Unescaper {
    /// The first half of a surrogate pair, or 0.
    high: u16,
    /// Whether a lone surrogate became U+FFFD.
    is_lossy: bool,
}

impl Unescaper {
    /// Appends the text that `escaped`, the inside of a valid literal, stands for.
    pub fn push(&mut self, escaped: &str, out: &mut String) {
        let (bytes, mut at) = (escaped.as_bytes(), 0);
        while at < bytes.len() {
            let end = skip_plain(bytes, at);
            if end > at {
                self.flush(out);
                let is_all = end - at == bytes.len();
                out.push_str(if is_all { escaped } else { &escaped[at..end] });
            }
            at = if end < bytes.len() { end + self.push_escape(&bytes[end..], out) } else { end };
        }
    }

    /// Takes the escape that `bytes` start with, and returns its length.
    #[inline(never)]
    fn push_escape(&mut self, bytes: &[u8], out: &mut String) -> usize {
        let (unit, length) = match *bytes {
            [b'\\', b'u', a, b, c, d, ..] => {
                ([a, b, c, d].iter().fold(0, |unit, digit| unit << 4 | u16::from(hex_value(*digit))), 6)
            }
            [b'\\', b'n', ..] => (0x0A, 2),
            [b'\\', b't', ..] => (0x09, 2),
            [b'\\', b'r', ..] => (0x0D, 2),
            [b'\\', b'b', ..] => (0x08, 2),
            [b'\\', b'f', ..] => (0x0C, 2),
            [b'\\', itself @ 0..0x80, ..] => (u16::from(itself), 2),
            // In whole JSON, a quote or a line break.
            _ => (u16::from(bytes[0]), 1),
        };
        self.push_unit(unit, out);
        length
    }

    fn push_unit(&mut self, unit: u16, out: &mut String) {
        let mut code = u32::from(unit);
        if self.high != 0 && (0xDC00..0xE000).contains(&unit) {
            code = 0x10000 + (u32::from(std::mem::take(&mut self.high) - 0xD800) << 10) + (code - 0xDC00);
        }
        self.flush(out);
        if (0xD800..0xDC00).contains(&unit) {
            self.high = unit;
        } else {
            self.is_lossy |= char::from_u32(code).is_none();
            out.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
        }
    }

    /// Gives up on a pair whose second half has not come.
    #[inline(always)]
    pub fn flush(&mut self, out: &mut String) {
        if self.high != 0 {
            (self.high, self.is_lossy) = (0, true);
            out.push(char::REPLACEMENT_CHARACTER);
        }
    }
}

/// Appends the text that `escaped` stands for. False if a lone surrogate became U+FFFD.
pub(crate) fn unescape(escaped: &str, out: &mut String) -> bool {
    let mut unescaper = Unescaper::default();
    unescaper.push(escaped, out);
    unescaper.flush(out);
    !unescaper.is_lossy
}

/// Whether valid JSON spells half of a surrogate pair, which providers reject.
pub(crate) fn has_lone_surrogate(json: &str) -> bool {
    let bytes = json.as_bytes();
    let is_surrogate = |at: usize| matches!(bytes.get(at + 1..at + 3), Some(b"ud" | b"uD"));
    memchr::memchr_iter(b'\\', bytes).any(is_surrogate) && !unescape(json, &mut String::new())
}
