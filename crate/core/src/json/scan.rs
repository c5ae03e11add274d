//! The JSON scanner. In one pass with no allocation, it checks a text and gives out some of its members.

use wide::u8x16;

use super::pick::{Place, Table};
use super::{Json, JsonError, MAX_STORED_DEPTH};

/// Is told each of the outermost members: its key (`null` in an array) and its value.
pub type Visit<'a, 'v> = &'v mut dyn FnMut(Json<'a>, Json<'a>);

/// A position past any text. There is no byte there, so every step after a failure fails too.
pub const FAILED: usize = usize::MAX / 2;

/// Each method takes a position in `text`, and gives the one after what it has read. Slices would be
/// neater, but wasm returns them through memory.
pub struct Scan<'a, 'p> {
    text: &'a str,
    table: &'p Table,
    /// The value at each of the table's paths.
    values: &'p mut [Json<'a>],
    depth: usize,
    max_depth: usize,
    visit: Option<Visit<'a, 'p>>,
    /// Where the last `\u` escape is, or 0.
    pub last_code: usize,
    failed_at: usize,
}

/// Where the value at `at` ends, and whether it has a `\u` escape.
#[inline(always)]
pub fn value_end(text: &str, at: usize) -> (usize, bool) {
    let mut scan = Scan::new(text, MAX_STORED_DEPTH, Table::EMPTY, &mut []);
    (scan.value(text.as_bytes(), at, Place::TOP), scan.last_code > 0)
}

/// Visits the fields of an object from its `{` or from a `,`, and says where it ends.
pub fn fields_end<'a>(text: &'a str, at: usize, visit: Visit<'a, '_>) -> usize {
    let mut scan = Scan { visit: Some(visit), ..Scan::new(text, MAX_STORED_DEPTH, Table::EMPTY, &mut []) };
    scan.members(at, b'}', Place::TOP)
}

/// Checks that `text` is JSON, and visits its members.
pub fn walk<'a>(text: &'a str, max_depth: usize, visit: Visit<'a, '_>) -> Result<(), JsonError> {
    let mut scan = Scan { visit: Some(visit), ..Scan::new(text, max_depth, Table::EMPTY, &mut []) };
    match scan.whole() {
        true => Ok(()),
        false if scan.depth > max_depth => Err(JsonError::TooDeep),
        false if scan.failed_at == text.len() => Err(JsonError::Unfinished),
        false => Err(JsonError::Malformed),
    }
}

impl<'a, 'p> Scan<'a, 'p> {
    #[inline(always)]
    pub fn new(text: &'a str, max_depth: usize, table: &'p Table, values: &'p mut [Json<'a>]) -> Self {
        Scan { text, table, values, depth: 0, max_depth, visit: None, last_code: 0, failed_at: FAILED }
    }

    /// Whether the text is one value.
    #[inline(always)]
    pub fn whole(&mut self) -> bool {
        self.padded_value(0) == self.text.len()
    }

    /// One value and the space around it. After a failure, the position is past the text's end.
    #[inline(never)]
    pub fn padded_value(&mut self, at: usize) -> usize {
        let bytes = self.text.as_bytes();
        skip_space(bytes, self.value(bytes, skip_space(bytes, at), Place::TOP))
    }

    #[inline(always)]
    fn value(&mut self, bytes: &[u8], at: usize, place: Place) -> usize {
        match byte(bytes, at) {
            b'"' => self.string(bytes, at),
            opening @ (b'{' | b'[') => self.members(at, opening + 2, place),
            _ => self.scalar(at),
        }
    }

    /// An object or an array, which ends with the bracket `closing`.
    fn members(&mut self, mut at: usize, closing: u8, mut place: Place) -> usize {
        let bytes = self.text.as_bytes();
        self.depth += 1;
        if self.depth > self.max_depth {
            return FAILED;
        }
        at = skip_space(bytes, at + 1);
        let mut has_more = byte(bytes, at) != closing;
        while has_more {
            let (mut under, key_start, mut key_end) = (place, at, at);
            if closing == b']' {
                place.live = 0;
            } else {
                key_end = if byte(bytes, at) == b'"' { self.string(bytes, at) } else { self.fail(at) };
                at = skip_space(bytes, key_end);
                let (b':', Some(key)) = (byte(bytes, at), bytes.get(key_start + 1..key_end - 1)) else {
                    return self.fail(at);
                };
                under = match self.last_code > key_start {
                    false => self.table.follow(place, key),
                    true => self.table.follow_escaped(place, self.between(key_start, key_end)),
                };
                at = skip_space(bytes, at + 1);
            }
            let end = self.value(bytes, at, under);
            let path = self.table.path_ending_at(under).filter(|_| closing == b'}');
            if path.is_some() || (self.depth == 1 && self.visit.is_some()) {
                if end == FAILED {
                    return FAILED;
                }
                let value = self.between(at, end);
                if let Some(path) = path {
                    self.values[path] = value;
                } else {
                    let key = if closing == b'}' { self.between(key_start, key_end) } else { Json::NULL };
                    if let Some(visit) = &mut self.visit {
                        visit(key, value);
                    }
                }
            }
            at = skip_space(bytes, end);
            has_more = byte(bytes, at) == b',';
            if has_more {
                at = skip_space(bytes, at + 1);
            } else if byte(bytes, at) != closing {
                return self.fail(at);
            }
        }
        self.depth -= 1;
        at + 1
    }

    #[inline(always)]
    fn string(&mut self, bytes: &[u8], at: usize) -> usize {
        let at = skip_blocks(bytes, at + 1);
        if byte(bytes, at) == b'"' { at + 1 } else { self.rest_of_string(at) }
    }

    #[inline(never)]
    fn rest_of_string(&mut self, mut at: usize) -> usize {
        let bytes = self.text.as_bytes();
        loop {
            at = skip_plain(bytes, at);
            match (byte(bytes, at), byte(bytes, at + 1)) {
                (b'"', _) => return at + 1,
                (b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => at += 2,
                (b'\\', b'u') => {
                    self.last_code = at;
                    at += 2;
                    while at < self.last_code + 6 {
                        if !byte(bytes, at).is_ascii_hexdigit() {
                            return self.fail(at);
                        }
                        at += 1;
                    }
                }
                (b'\\', _) => return self.fail(at + 1),
                _ => return self.fail(at),
            }
        }
    }

    /// A number, `true`, `false` or `null`.
    #[inline(never)]
    fn scalar(&mut self, mut at: usize) -> usize {
        let bytes = self.text.as_bytes();
        let word: &[u8] = match byte(bytes, at) {
            b'n' => b"null",
            b't' => b"true",
            b'f' => b"false",
            first => {
                at += usize::from(first == b'-');
                at = if byte(bytes, at) == b'0' { at + 1 } else { self.digits(bytes, at) };
                if byte(bytes, at) == b'.' {
                    at = self.digits(bytes, at + 1);
                }
                if matches!(byte(bytes, at), b'e' | b'E') {
                    at = self.digits(bytes, at + 1 + usize::from(matches!(byte(bytes, at + 1), b'+' | b'-')));
                }
                return at;
            }
        };
        for expected in word {
            if byte(bytes, at) != *expected {
                return self.fail(at);
            }
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn digits(&mut self, bytes: &[u8], start: usize) -> usize {
        let mut at = start;
        while byte(bytes, at).is_ascii_digit() {
            at += 1;
        }
        if at > start { at } else { self.fail(at) }
    }

    #[inline(always)]
    fn fail(&mut self, at: usize) -> usize {
        self.failed_at = self.failed_at.min(at);
        FAILED
    }

    #[inline(always)]
    fn between(&self, start: usize, end: usize) -> Json<'a> {
        Json::scanned(self.text.get(start..end).unwrap_or_default())
    }
}

/// 0 past the end. JSON allows that byte nowhere, so the end needs no check of its own.
#[inline(always)]
pub fn byte(bytes: &[u8], at: usize) -> u8 {
    if at < bytes.len() { bytes[at] } else { 0 }
}

#[inline(always)]
pub fn skip_space(bytes: &[u8], at: usize) -> usize {
    #[inline(never)]
    fn skip(bytes: &[u8], mut at: usize) -> usize {
        while matches!(byte(bytes, at), b' ' | b'\t' | b'\r' | b'\n') {
            at += 1;
        }
        at
    }
    if byte(bytes, at) > b' ' { at } else { skip(bytes, at) }
}

/// Skips to a quote, a backslash, a control character or the end.
#[inline(never)]
pub fn skip_plain(bytes: &[u8], at: usize) -> usize {
    let mut at = skip_blocks(bytes, at);
    while !matches!(byte(bytes, at), b'"' | b'\\' | 0..0x20) {
        at += 1;
    }
    at
}

/// Like `skip_plain`, 16 bytes at a time, but it may stop that far before the end.
#[inline(always)]
fn skip_blocks(bytes: &[u8], mut at: usize) -> usize {
    while let Some(block) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let block = u8x16::from_array(*block);
        let is = |byte| block.simd_eq(u8x16::splat(byte));
        let found = (is(b'"') | is(b'\\') | block.min(u8x16::splat(0x1F)).simd_eq(block)).to_bitmask();
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += 16;
    }
    at
}
