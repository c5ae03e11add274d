//! Takes a few nested values out of JSON in one scan, with no allocation.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::json::Json;

/// The value at each of `paths`, or `null`. `None` if `text` is not JSON.
///
/// A path is keys joined by dots, and an array on the way stands for its first element. There are at
/// most 32 paths, and none leads through the end of another.
#[inline]
pub fn parse<'a, const N: usize>(text: &'a str, paths: &[&str; N]) -> Option<[Json<'a>; N]> {
    let mut values = [Json::NULL; N];
    fill(text, paths, &mut values).then_some(values)
}

/// Like [`parse`], for a value that has been scanned before.
#[inline]
pub fn pick<'a, const N: usize>(json: Json<'a>, paths: &[&str; N]) -> [Json<'a>; N] {
    let mut values = [Json::NULL; N];
    fill(json.source(), paths, &mut values);
    values
}

#[inline(never)]
fn fill<'a>(text: &'a str, paths: &[&str], values: &mut [Json<'a>]) -> bool {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let place = Place { paths, live: u32::MAX >> (32 - paths.len()), offset: 0 };
    Picker { place, values }.deserialize(&mut deserializer).is_ok() && deserializer.end().is_ok()
}

/// How far the scan has come along the paths.
#[derive(Clone, Copy)]
struct Place<'p> {
    paths: &'p [&'p str],
    /// A bit for each path that leads here.
    live: u32,
    /// How many bytes of those paths are behind us.
    offset: usize,
}

impl<'de, 'p> DeserializeSeed<'de> for Place<'p> {
    type Value = Place<'p>;

    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<Place<'p>, D::Error> {
        key.deserialize_str(self)
    }
}

impl<'p> Visitor<'_> for Place<'p> {
    type Value = Place<'p>;

    fn expecting(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    /// The place under `key`.
    fn visit_str<E>(self, key: &str) -> Result<Place<'p>, E> {
        let end = self.offset + key.len();
        let (mut unseen, mut live) = (self.live, 0);
        while unseen != 0 {
            let index = unseen.trailing_zeros();
            unseen &= unseen - 1;
            let path = self.paths[index as usize].as_bytes();
            let fits = path.len() == end || path.get(end) == Some(&b'.');
            if fits && path.get(self.offset..end) == Some(key.as_bytes()) {
                live |= 1 << index;
            }
        }
        Ok(Place { paths: self.paths, live, offset: end + 1 })
    }
}

struct Picker<'p, 'a> {
    place: Place<'p>,
    values: &'p mut [Json<'a>],
}

impl<'a> DeserializeSeed<'a> for Picker<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

/// A path that meets a scalar on its way finds nothing.
macro_rules! skip_scalars {
    ($($method:ident($($type:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $type)?) -> Result<(), E> {
            Ok(())
        })*
    };
}

impl<'a> Visitor<'a> for Picker<'_, 'a> {
    type Value = ();

    fn expecting(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(place) = map.next_key_seed(self.place)? {
            let index = place.live.trailing_zeros() as usize;
            match place.paths.get(index) {
                None => drop(map.next_value::<IgnoredAny>()?),
                Some(path) if path.len() < place.offset => self.values[index] = map.next_value()?,
                Some(_) => map.next_value_seed(Picker { place, values: self.values })?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut elements: A) -> Result<(), A::Error> {
        if elements.next_element_seed(self)?.is_some() {
            while elements.next_element::<IgnoredAny>()?.is_some() {}
        }
        Ok(())
    }

    skip_scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_str(&str),
        visit_u64(u64),
        visit_i64(i64),
        visit_f64(f64)
    );
}
