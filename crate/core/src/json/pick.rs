//! Takes a few nested values out of JSON by their paths, which is how every delta is read.

use super::scan::Scan;
use super::{Json, has_lone_surrogate};
use crate::strings::same_bytes;
use crate::wire::MAX_DEPTH;

/// Up to 16 paths, of which none leads through the end of another. A path is keys joined by dots, and
/// an array on the way stands for its first element.
pub struct Paths<const N: usize>(Table);

pub(super) struct Table {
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
    fill(text, paths, &mut values).then_some(values)
}

/// Like [`parse`], for a value that has been scanned before.
#[inline(always)]
pub fn pick<'a, const N: usize>(json: Json<'a>, paths: &Paths<N>) -> [Json<'a>; N] {
    let mut values = [Json::NULL; N];
    fill(json.source(), paths, &mut values);
    values
}

/// Picks from each element of an array in turn. Any other value has no elements.
#[inline(always)]
pub fn pick_each<'a, const N: usize>(
    list: Json<'a>,
    paths: &Paths<N>,
) -> impl Iterator<Item = [Json<'a>; N]> {
    let (text, mut at) = (list.source(), 0);
    std::iter::from_fn(move || {
        text.as_bytes().get(at).filter(|before| matches!(before, b'[' | b','))?;
        let mut values = [Json::NULL; N];
        at = Scan::new(text, MAX_DEPTH, &paths.0, &mut values).padded_value(at + 1);
        (at < text.len()).then_some(values)
    })
}

/// Like [`parse`], without a copy of the values. Those that `text` lacks stay as they are.
#[inline(always)]
pub fn fill<'a, const N: usize>(text: &'a str, paths: &Paths<N>, values: &mut [Json<'a>; N]) -> bool {
    #[inline(never)]
    fn scan<'a>(text: &'a str, table: &Table, values: &mut [Json<'a>]) -> bool {
        Scan::new(text, MAX_DEPTH, table, values).whole()
    }
    scan(text, &paths.0, values)
}

/// Whether `text` is a JSON object that any provider can parse.
pub fn is_object(text: &str) -> bool {
    let mut scan = Scan::new(text, MAX_DEPTH, Table::EMPTY, &mut []);
    text.trim_ascii_start().starts_with('{')
        && scan.whole()
        && !(scan.last_code > 0 && has_lone_surrogate(text))
}

/// How far a scan has come along the paths.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// A bit for each path that leads here.
    pub live: u16,
    /// How many bytes of those paths are behind us.
    offset: usize,
}

impl Place {
    pub const TOP: Place = Place { live: u16::MAX, offset: 0 };
}

impl Table {
    pub const EMPTY: &Table = &Paths::new(&[]).0;

    /// The place under `key`.
    #[inline(always)]
    pub fn follow(&self, place: Place, key: &[u8]) -> Place {
        let end = place.offset + key.len();
        let mut live = place.live & self.key_ends.get(end).unwrap_or(&0);
        let mut unchecked = live;
        while unchecked != 0 {
            let index = unchecked.trailing_zeros();
            unchecked &= unchecked - 1;
            if !same_bytes(&self.paths[index as usize].as_bytes()[place.offset..end], key) {
                live &= !(1 << index);
            }
        }
        Place { live, offset: end + 1 }
    }

    #[cold]
    pub fn follow_escaped(&self, place: Place, key: Json<'_>) -> Place {
        self.follow(place, key.string().unwrap_or_default().as_bytes())
    }

    #[inline(always)]
    pub fn path_ending_at(&self, place: Place) -> Option<usize> {
        let index = place.live.trailing_zeros() as usize;
        (self.paths.get(index)?.len() < place.offset).then_some(index)
    }
}
