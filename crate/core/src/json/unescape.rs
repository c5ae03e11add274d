//! Turns the inside of a JSON string literal into its text.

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
    pub fn push(&mut self, mut escaped: &str, out: &mut String) {
        while !escaped.is_empty() {
            let plain = escaped.bytes().position(|byte| byte == b'\\').unwrap_or(escaped.len());
            let (text, rest) = escaped.split_at(plain);
            if plain > 0 {
                self.flush(out);
                out.push_str(text);
            }
            let (unit, length) = match rest.as_bytes().get(1) {
                None => return,
                Some(b'u') => {
                    let unit = rest.get(2..6).and_then(|hex| u16::from_str_radix(hex, 16).ok());
                    (unit.unwrap_or(0xFFFD), 6)
                }
                Some(b'n') => (0x0A, 2),
                Some(b't') => (0x09, 2),
                Some(b'r') => (0x0D, 2),
                Some(b'b') => (0x08, 2),
                Some(b'f') => (0x0C, 2),
                Some(itself) => (u16::from(*itself), 2),
            };
            self.push_unit(unit, out);
            escaped = rest.get(length..).unwrap_or_default();
        }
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
    pub fn flush(&mut self, out: &mut String) {
        if std::mem::take(&mut self.high) != 0 {
            self.is_lossy = true;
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
