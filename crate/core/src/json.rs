//! Lenient, borrowing views of JSON, on `serde_json`'s scanner.
//!
//! Models and providers send fields of any type or none, so most input is read by asking for one
//! field at a time. These few functions also stand in for dozens of derived deserialisers, which the
//! download has no room for.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// One valid JSON value, not yet interpreted. A missing value reads as `null`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub const NULL: Json<'static> = Json("null");

    pub fn parse(text: &'a str) -> Result<Json<'a>, serde_json::Error> {
        serde_json::from_str(text)
    }

    /// Takes text that a scanner has found to be one value, with no space around it.
    pub fn scanned(source: &'a str) -> Json<'a> {
        Json(source)
    }

    /// The value as it was written.
    pub fn source(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0.starts_with('n')
    }

    pub fn is_object(self) -> bool {
        self.source().starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.source().starts_with('[')
    }

    pub fn bool(self) -> Option<bool> {
        self.source().parse().ok()
    }

    pub fn number(self) -> Option<f64> {
        self.source().starts_with(|c: char| c == '-' || c.is_ascii_digit()).then_some(())?;
        serde_json::from_str(self.source()).ok()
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
        if memchr::memchr(b'\\', escaped.as_bytes()).is_none() {
            return Some(Cow::Borrowed(escaped));
        }
        let mut text = String::with_capacity(escaped.len());
        unescape(escaped, &mut text);
        Some(Cow::Owned(text))
    }

    /// An array's elements, or none for any other value.
    pub fn elements(self) -> Vec<Json<'a>> {
        if self.is_array() { serde_json::from_str(self.source()).unwrap_or_default() } else { Vec::new() }
    }

    /// An object's fields, or none for any other value.
    pub fn fields(self) -> Fields<'a> {
        if self.is_object() { Fields::parse(self.source()).unwrap_or_default() } else { Fields::default() }
    }
}

impl<'a> From<&'a RawValue> for Json<'a> {
    fn from(raw: &'a RawValue) -> Json<'a> {
        Json(raw.get())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json<'a>, D::Error> {
        <&RawValue>::deserialize(deserializer).map(Json::from)
    }
}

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

/// The keys and values of one object, in order.
#[derive(Default)]
pub(crate) struct Fields<'a>(pub Vec<(Json<'a>, Json<'a>)>);

impl<'a> Fields<'a> {
    pub fn parse(text: &'a str) -> Result<Fields<'a>, serde_json::Error> {
        serde_json::from_str(text)
    }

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

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Fields<'de>, D::Error> {
        deserializer.deserialize_map(Fields::default())
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Fields<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Fields<'de>, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}

/// Any JSON value, kept as it was written but on one line. Cheap to clone.
///
/// ```
/// let value = ripieno::JsonValue::parse("{\"a\":\n1}").unwrap();
/// assert_eq!(value.source(), r#"{"a": 1}"#);
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "unknown"))]
pub struct JsonValue(Arc<RawValue>);

impl JsonValue {
    /// Checks that `text` is one JSON value.
    pub fn parse(text: &str) -> Result<JsonValue, serde_json::Error> {
        Json::parse(text).map(JsonValue::from)
    }

    /// The value's JSON text.
    pub fn source(&self) -> &str {
        self.0.get()
    }

    pub(crate) fn view(&self) -> Json<'_> {
        Json(self.0.get())
    }
}

impl From<Json<'_>> for JsonValue {
    fn from(json: Json<'_>) -> JsonValue {
        // Valid JSON has line breaks only between tokens, and a journal line must have none.
        let line = match memchr::memchr2(b'\n', b'\r', json.source().as_bytes()) {
            None => json.source().to_owned(),
            Some(_) => json.source().replace(['\n', '\r'], " "),
        };
        JsonValue(RawValue::from_string(line).unwrap_or_default().into())
    }
}

impl PartialEq for JsonValue {
    fn eq(&self, other: &JsonValue) -> bool {
        self.source() == other.source()
    }
}

impl<'de> Deserialize<'de> for JsonValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<JsonValue, D::Error> {
        Json::deserialize(deserializer).map(JsonValue::from)
    }
}

/// `text` as a JSON string literal.
pub(crate) fn quote(text: &str) -> String {
    // Serialising a string cannot fail.
    serde_json::to_string(text).unwrap_or_default()
}
