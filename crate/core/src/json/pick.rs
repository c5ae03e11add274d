//! The JSON scanner. It takes a few nested values out in one pass with no allocation, which is how every
//! delta is read, or it visits each member.

use super::{Json, JsonError, has_lone_surrogate, unescape};
use crate::wire::MAX_DEPTH;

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
        const { &$crate::json::pick::Paths::new(&[$($path),*]) }
    };
}
pub(crate) use paths;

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

/// Is told a member's depth (from 1), its key (`null` in an array) and its value, once that has ended.
pub type Visit<'a, 'v> = &'v mut dyn FnMut(usize, Json<'a>, Json<'a>);

/// Checks that `text` is JSON, and visits its members down to `visit_depth`.
pub fn walk<'a>(
    text: &'a str,
    max_depth: usize,
    visit_depth: usize,
    visit: Visit<'a, '_>,
) -> Result<(), JsonError> {
    let mut scan =
        Scan { max_depth, visit_depth, visit: Some(visit), ..Scan::new(text, &paths!().0, &mut []) };
    if scan.whole() {
        return Ok(());
    }
    if scan.depth > max_depth {
        return Err(JsonError::TooDeep);
    }
    // A second pass finds where the scan failed, so that the usual one need not keep track.
    let mut good = 0;
    let mut note = |_, _, value: Json<'a>| {
        good = value.source().as_bytes().as_ptr_range().end.addr() - text.as_ptr().addr()
    };
    Scan {
        max_depth,
        visit_depth: max_depth,
        visit: Some(&mut note),
        ..Scan::new(text, &paths!().0, &mut [])
    }
    .whole();
    let is_cut = (scan.depth > 0 || matches!(text.as_bytes(), [] | [b'"', ..]))
        && ends_no_member(&text.as_bytes()[good..]);
    Err(if is_cut { JsonError::Unfinished } else { JsonError::Malformed })
}

/// Whether `rest`, which follows the last whole member, only begins another.
fn ends_no_member(rest: &[u8]) -> bool {
    let (mut in_string, mut is_escaped) = (false, false);
    let rest = skip_space(rest);
    rest.strip_prefix(b",").unwrap_or(rest).iter().all(|byte| {
        if !std::mem::take(&mut is_escaped) {
            is_escaped = *byte == b'\\';
            in_string ^= *byte == b'"';
        }
        in_string || !matches!(byte, b',' | b'}' | b']')
    })
}

/// Each method takes the end of `text` from some point, and gives what is left after it has read.
struct Scan<'a, 'p> {
    text: &'a str,
    table: &'p Table,
    values: &'p mut [Json<'a>],
    depth: usize,
    max_depth: usize,
    visit_depth: usize,
    visit: Option<Visit<'a, 'p>>,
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
        Scan {
            text,
            table,
            values,
            depth: 0,
            max_depth: MAX_DEPTH,
            visit_depth: 0,
            visit: None,
            saw_code: false,
        }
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
        self.depth += 1;
        if self.depth > self.max_depth {
            return None;
        }
        while *rest.first()? != end {
            let mut under = place;
            let (member, mut after_key) = (rest, rest);
            if end == b'}' {
                let [b'"', key @ ..] = rest else { return None };
                let saw_code = std::mem::take(&mut self.saw_code);
                rest = self.string(key)?;
                after_key = rest;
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
            if self.depth <= self.visit_depth {
                let key =
                    if end == b'}' { Json::scanned(self.between(member, after_key)) } else { Json::NULL };
                let value = Json::scanned(self.between(rest, after));
                (self.visit.as_mut()?)(self.depth, key, value);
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
pub(super) fn skip_plain(mut rest: &[u8]) -> &[u8] {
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
