//! JSON, read lazily and written without copies.
//!
//! Models and providers send fields of any type or none, so input is read by asking for one field at a
//! time, and text stays escaped from the socket to the next request. `serde_json` would add a sixth to the
//! download for this, and take 1.7 times as long per delta; tests hold these modules to its behaviour.

mod cursor;
pub(crate) mod pick;
mod reader;
mod scan;
mod unescape;
mod write;

use std::borrow::Cow;
use std::fmt;

use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::gather::Gather;
use crate::name::Name;
use crate::strings::has;

pub(crate) use reader::ObjectReader;
pub(crate) use unescape::{Unescaper, has_lone_surrogate, unescape};
pub use write::write_json;
pub(crate) use write::{into_string, quote, to_json};

/// The most levels of nesting in options, ops, schemas and tools' state.
const MAX_INPUT_DEPTH: usize = 256;
/// Leaves room for the journal's own levels around the deepest input.
const MAX_STORED_DEPTH: usize = MAX_INPUT_DEPTH + 16;

/// Why a text is not taken as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonError {
    /// It breaks the grammar.
    Malformed,
    /// It is the start of a value, but ends too soon.
    Unfinished,
    /// It has more than 256 levels of nesting.
    TooDeep,
}

impl JsonError {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            JsonError::Malformed => "not valid JSON",
            JsonError::Unfinished => "JSON that is cut short",
            JsonError::TooDeep => "nested more than 256 levels deep",
        }
    }
}

impl fmt::Display for JsonError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl std::error::Error for JsonError {}

/// One valid JSON value, not yet interpreted. A missing value reads as `null`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub const NULL: Json<'static> = Json("null");

    pub fn parse(text: &'a str) -> Result<Json<'a>, JsonError> {
        scan::walk(text, MAX_INPUT_DEPTH, &mut |_, _| {}).map(|()| Json(text.trim_ascii()))
    }

    /// Takes text that a scanner has found to be one value, with no space around it.
    pub fn scanned(source: &'a str) -> Json<'a> {
        Json(source)
    }

    /// The value as it was written.
    pub fn source(self) -> &'a str {
        self.0
    }

    /// The first byte, which tells the value's type.
    #[inline(always)]
    fn first(self) -> u8 {
        if let [first, ..] = self.0.as_bytes() { *first } else { 0 }
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.first() == b'n'
    }

    pub fn is_object(self) -> bool {
        self.first() == b'{'
    }

    pub fn is_array(self) -> bool {
        self.first() == b'['
    }

    pub fn bool(self) -> Option<bool> {
        match self.0.as_bytes() {
            [b't', ..] => Some(true),
            [b'f', ..] => Some(false),
            _ => None,
        }
    }

    /// Exact for whole numbers below 2^53, and else within a few units of the last place.
    pub fn number(self) -> Option<f64> {
        let (mut mantissa, mut scale, mut exponent) = (0.0, 0_i32, 0_i32);
        let (mut in_fraction, mut exponent_sign) = (false, 0);
        for byte in self.0.bytes() {
            match byte {
                b'0'..=b'9' if exponent_sign != 0 => {
                    exponent = (exponent * 10 + i32::from(byte - b'0')).min(999)
                }
                b'0'..=b'9' if mantissa >= 1e18 => scale += i32::from(!in_fraction),
                b'0'..=b'9' => {
                    mantissa = mantissa * 10.0 + f64::from(byte - b'0');
                    scale -= i32::from(in_fraction);
                }
                b'.' => in_fraction = true,
                b'e' | b'E' => exponent_sign = 1,
                b'-' => exponent_sign = -exponent_sign,
                b'+' => {}
                _ => return None,
            }
        }
        let scale = scale + exponent * exponent_sign;
        let factor = 10_f64.powi(scale.abs());
        let size = if scale < 0 || mantissa == 0.0 { mantissa / factor } else { mantissa * factor };
        Some(if self.first() == b'-' { -size } else { size })
    }

    /// A number that is not negative, rounded down.
    pub fn count(self) -> Option<u64> {
        self.number().filter(|number| *number >= 0.0).map(|number| number as u64)
    }

    /// The inside of a string's literal, escapes and all.
    #[inline(never)]
    pub fn escaped(self) -> Option<&'a str> {
        match self.0.as_bytes() {
            [b'"', .., _] => self.0.get(1..self.0.len() - 1),
            _ => None,
        }
    }

    /// Like `escaped`, but empty for any other value.
    #[inline(never)]
    pub fn word(self) -> &'a str {
        self.escaped().unwrap_or_default()
    }

    /// A string's text. A lone surrogate becomes U+FFFD.
    pub fn string(self) -> Option<Cow<'a, str>> {
        let escaped = self.escaped()?;
        if !has(escaped, b'\\') {
            return Some(Cow::Borrowed(escaped));
        }
        let mut text = String::with_capacity(escaped.len());
        unescape(escaped, &mut text);
        Some(Cow::Owned(text))
    }

    /// An array's elements, or none for any other value.
    pub fn elements(self) -> Vec<Json<'a>> {
        let mut elements = Vec::new();
        if self.is_array() {
            let _ = walk_stored(self.0, &mut |_, value| elements.push(value));
        }
        elements
    }

    /// An object's fields, or none for any other value.
    pub fn fields(self) -> Fields<'a> {
        let mut fields = Vec::with_capacity(8);
        if self.is_object() {
            let _ = walk_stored(self.0, &mut |key, value| fields.push((key, value)));
        }
        Fields(fields)
    }
}

/// Checks stored JSON, and visits its members.
pub(crate) fn walk_stored<'a>(text: &'a str, visit: scan::Visit<'a, '_>) -> Result<(), JsonError> {
    scan::walk(text, MAX_STORED_DEPTH, visit)
}

/// The keys and values of one object, in order.
#[derive(Default)]
pub(crate) struct Fields<'a>(pub Vec<(Json<'a>, Json<'a>)>);

impl<'a> Fields<'a> {
    /// The last value under `key`, or `null`.
    pub fn get(&self, key: &str) -> Json<'a> {
        self.find(key).unwrap_or(Json::NULL)
    }

    /// Like `get`, but tells a missing field from a `null` one.
    pub fn find(&self, key: &str) -> Option<Json<'a>> {
        let is_key = |name: Json<'a>| {
            name.escaped().is_some_and(|escaped| {
                escaped == key || (escaped.len() > key.len() && name.string().is_some_and(|name| name == key))
            })
        };
        self.0.iter().rfind(|(name, _)| is_key(*name)).map(|(_, value)| *value)
    }
}

/// Any JSON value, kept as it was written but on one line. Cheap to clone.
///
/// ```
/// let value = ripieno::JsonValue::parse("{\"a\":\n1}").unwrap();
/// assert_eq!(value.source(), r#"{"a": 1}"#);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "unknown"))]
pub struct JsonValue(Name);

impl JsonValue {
    /// Checks that `text` is one JSON value.
    pub fn parse(text: &str) -> Result<JsonValue, JsonError> {
        Json::parse(text).map(JsonValue::from)
    }

    /// The value's JSON text.
    pub fn source(&self) -> &str {
        &self.0
    }

    pub(crate) fn view(&self) -> Json<'_> {
        Json(&self.0)
    }
}

impl From<Json<'_>> for JsonValue {
    fn from(json: Json<'_>) -> JsonValue {
        // Valid JSON has line breaks only between tokens, and a journal line must have none.
        if !has(json.0, b'\n') && !has(json.0, b'\r') {
            return JsonValue(json.0.into());
        }
        let on_one_line = json.0.bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte });
        JsonValue(into_string(on_one_line.gather()).into())
    }
}

impl Serialize for JsonValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return serializer.serialize_bytes(self.0.as_bytes());
        }
        serde_json::from_str::<&RawValue>(&self.0).map_err(S::Error::custom)?.serialize(serializer)
    }
}
