//! Takes a few nested values out of JSON in one scan, with no allocation.
//!
//! Every delta passes through here. In wasm, `serde_json`'s visitors and its four-byte string search
//! take 1.7 times as long. Tests and a fuzz target hold this scanner to `serde_json`'s idea of JSON.

use super::MAX_DEPTH;
use crate::json::{Json, has_lone_surrogate, unescape};

/// Up to 16 paths, of which none leads through the end of another. A path is keys joined by dots, and
/// an array on the way stands for its first element.
pub struct Paths<const N: usize>(Table);

struct Table {
    paths: &'static [&'static str],
    /// For each length, a bit for each path in which a key ends there.
    key_ends: [u16; 36],
}

impl<const N: usize> Paths<N> {
    pub const fn new(paths: &'static [&'static str; N]) -> Paths<N> {
        let (mut key_ends, mut index) = ([0; 36], 0);
        while index < N {
            let (path, mut end) = (paths[index].as_bytes(), 0);
            while end <= path.len() {
                if end == path.len() || path[end] == b'.' {
                    key_ends[end] |= 1 << index;
                }
                end += 1;
            }
            index += 1;
        }
        Paths(Table { paths, key_ends })
    }
}

/// [`Paths`], worked out at compile time.
macro_rules! paths {
    ($($path:literal),* $(,)?) => {
        const { &$crate::wire::pick::Paths::new(&[$($path),*]) }
    };
}
pub(super) use paths;

/// The value at each path, or `null`. `None` if `text` is not JSON, or is nested past the limit.
#[inline(always)]
pub fn parse<'a, const N: usize>(text: &'a str, paths: &Paths<N>) -> Option<[Json<'a>; N]> {
    let mut values = [Json::NULL; N];
    fill(text, &paths.0, &mut values).then_some(values)
}

/// Like [`parse`], for a value that has been scanned before.
#[inline(always)]
pub fn pick<'a, const N: usize>(json: Json<'a>, paths: &Paths<N>) -> [Json<'a>; N] {
    let mut values = [Json::NULL; N];
    fill(json.source(), &paths.0, &mut values);
    values
}

/// Picks from each element of an array in turn. Any other value has no elements.
#[inline(always)]
pub fn pick_each<'a, const N: usize>(
    list: Json<'a>,
    paths: &Paths<N>,
) -> impl Iterator<Item = [Json<'a>; N]> {
    let mut rest = list.source().as_bytes();
    std::iter::from_fn(move || {
        let [b'[' | b',', element @ ..] = rest else { return None };
        let mut values = [Json::NULL; N];
        rest = Scan::new(list.source(), &paths.0, &mut values).first(element)?;
        Some(values)
    })
}

#[inline(never)]
fn fill<'a>(text: &'a str, table: &Table, values: &mut [Json<'a>]) -> bool {
    Scan::new(text, table, values).whole()
}

/// Whether `text` is a JSON object that any provider can parse.
pub fn is_object(text: &str) -> bool {
    let mut scan = Scan::new(text, &paths!().0, &mut []);
    text.trim_ascii_start().starts_with('{') && scan.whole() && !(scan.saw_code && has_lone_surrogate(text))
}

/// Each method takes the end of `text` from some point, and gives what is left after it has read.
struct Scan<'a, 'p> {
    text: &'a str,
    table: &'p Table,
    values: &'p mut [Json<'a>],
    depth: usize,
    /// Whether there has been a `\u` escape.
    saw_code: bool,
}

/// How far the scan has come along the paths.
#[derive(Clone, Copy)]
struct Place {
    /// A bit for each path that leads here.
    live: u16,
    /// How many bytes of those paths are behind us.
    offset: usize,
}

impl<'a, 'p> Scan<'a, 'p> {
    #[inline(always)]
    fn new(text: &'a str, table: &'p Table, values: &'p mut [Json<'a>]) -> Self {
        Scan { text, table, values, depth: 0, saw_code: false }
    }

    fn whole(&mut self) -> bool {
        self.first(self.text.as_bytes()).is_some_and(<[u8]>::is_empty)
    }

    /// One value, and the space around it.
    #[inline(never)]
    fn first(&mut self, rest: &'a [u8]) -> Option<&'a [u8]> {
        self.value(skip_space(rest), Place { live: u16::MAX, offset: 0 }).map(skip_space)
    }

    #[inline(always)]
    fn value(&mut self, rest: &'a [u8], place: Place) -> Option<&'a [u8]> {
        match rest {
            [b'"', rest @ ..] => self.string(rest),
            [b'{', rest @ ..] => self.members(rest, b'}', place),
            [b'[', rest @ ..] => self.members(rest, b']', place),
            [b'n', b'u', b'l', b'l', rest @ ..]
            | [b't', b'r', b'u', b'e', rest @ ..]
            | [b'f', b'a', b'l', b's', b'e', rest @ ..] => Some(rest),
            _ => number(rest),
        }
    }

    /// The inside of an object or array, and its closing bracket `end`.
    fn members(&mut self, rest: &'a [u8], end: u8, mut place: Place) -> Option<&'a [u8]> {
        let mut rest = skip_space(rest);
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        while *rest.first()? != end {
            let mut under = place;
            if end == b'}' {
                let [b'"', key @ ..] = rest else { return None };
                let saw_code = std::mem::take(&mut self.saw_code);
                rest = self.string(key)?;
                under = match self.saw_code {
                    false => self.table.follow(place, &key[..key.len() - rest.len() - 1]),
                    true => self.follow_escaped(place, key, rest),
                };
                self.saw_code |= saw_code;
                let [b':', after @ ..] = skip_space(rest) else { return None };
                rest = skip_space(after);
            } else {
                place.live = 0;
            }
            let after = self.value(rest, under)?;
            let index = under.live.trailing_zeros() as usize;
            if end == b'}' && self.table.paths.get(index).is_some_and(|path| path.len() < under.offset) {
                self.values[index] = Json::scanned(self.between(rest, after));
            }
            rest = skip_space(after);
            match rest {
                [b',', after @ ..] => {
                    rest = Some(skip_space(after)).filter(|next| next.first() != Some(&end))?
                }
                _ if rest.first() == Some(&end) => {}
                _ => return None,
            }
        }
        self.depth -= 1;
        rest.get(1..)
    }

    /// The inside of a string, and its closing quote.
    #[inline(always)]
    fn string(&mut self, rest: &'a [u8]) -> Option<&'a [u8]> {
        match skip_plain(rest) {
            [b'"', rest @ ..] => Some(rest),
            rest => self.string_with_escapes(rest),
        }
    }

    fn string_with_escapes(&mut self, mut rest: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            rest = skip_plain(match rest {
                [b'"', rest @ ..] => return Some(rest),
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => rest,
                [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => {
                    self.saw_code = true;
                    rest
                }
                [] | [b'\\' | 0..0x20, ..] => return None,
                [_, rest @ ..] => rest,
            });
        }
    }

    #[cold]
    fn follow_escaped(&self, place: Place, key: &[u8], after_quote: &[u8]) -> Place {
        let mut decoded = String::new();
        unescape(self.between(key, after_quote), &mut decoded);
        self.table.follow(place, &decoded.as_bytes()[..decoded.len() - 1])
    }

    #[inline(always)]
    fn between(&self, from: &[u8], to: &[u8]) -> &'a str {
        self.text.get(self.text.len() - from.len()..self.text.len() - to.len()).unwrap_or("null")
    }
}

impl Table {
    /// The place under `key`.
    #[inline(always)]
    fn follow(&self, place: Place, key: &[u8]) -> Place {
        let end = place.offset + key.len();
        let mut live = place.live & self.key_ends.get(end).unwrap_or(&0);
        let mut unchecked = live;
        while unchecked != 0 {
            let index = unchecked.trailing_zeros();
            unchecked &= unchecked - 1;
            let path = self.paths[index as usize].bytes().skip(place.offset);
            if !path.zip(key).all(|(expected, byte)| expected == *byte) {
                live &= !(1 << index);
            }
        }
        Place { live, offset: end + 1 }
    }
}

/// Skips eight bytes at a time, up to a quote, a backslash or a control character, or near the end.
#[inline(always)]
fn skip_plain(mut rest: &[u8]) -> &[u8] {
    const ONES: u64 = u64::MAX / 255;
    while let Some((word, after)) = rest.split_first_chunk() {
        let word = u64::from_le_bytes(*word);
        // Flipping bit 1 makes a quote a space, and leaves control characters below that.
        let is_low = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
        let is_backslash = (word ^ (ONES * 0x5C)).wrapping_sub(ONES);
        let found = (is_low | is_backslash) & !word & (ONES << 7);
        if found != 0 {
            return &rest[found.trailing_zeros() as usize / 8..];
        }
        rest = after;
    }
    rest
}

#[inline(always)]
fn skip_space(mut rest: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\r' | b'\n', after @ ..] = rest {
        rest = after;
    }
    rest
}

fn number(rest: &[u8]) -> Option<&[u8]> {
    let mut rest = match rest {
        [b'-', b'0', rest @ ..] | [b'0', rest @ ..] => rest,
        [b'-', rest @ ..] | rest => digits(rest)?,
    };
    if let [b'.', fraction @ ..] = rest {
        rest = digits(fraction)?;
    }
    match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => digits(exponent),
        _ => Some(rest),
    }
}

#[inline(always)]
fn digits(rest: &[u8]) -> Option<&[u8]> {
    let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    rest.get(count..).filter(|_| count > 0)
}
