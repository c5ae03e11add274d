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
pub(crate) struct Json<'a>(&'a RawValue);

impl<'a> Json<'a> {
    pub const NULL: Json<'static> = Json(RawValue::NULL);

    pub fn parse(text: &'a str) -> Result<Json<'a>, serde_json::Error> {
        serde_json::from_str(text).map(Json)
    }

    /// The value as it was written.
    pub fn source(self) -> &'a str {
        self.0.get()
    }

    pub fn is_null(self) -> bool {
        self.source() == "null"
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
    pub fn escaped(self) -> Option<&'a str> {
        self.source().strip_prefix('"')?.strip_suffix('"')
    }

    /// A string's text. A lone surrogate becomes U+FFFD.
    pub fn string(self) -> Option<Cow<'a, str>> {
        let escaped = self.escaped()?;
        if memchr::memchr(b'\\', escaped.as_bytes()).is_none() {
            return Some(Cow::Borrowed(escaped));
        }
        let mut deserializer = serde_json::Deserializer::from_str(self.source());
        deserializer.deserialize_bytes(LossyString).ok().map(Cow::Owned)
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
        Json(raw)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json<'a>, D::Error> {
        <&RawValue>::deserialize(deserializer).map(Json)
    }
}

struct LossyString;

impl Visitor<'_> for LossyString {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            // A surrogate is three invalid bytes, of which this is the first.
            if chunk.invalid() == [0xED] {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(text)
    }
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
        Json(&self.0)
    }
}

impl From<Json<'_>> for JsonValue {
    fn from(json: Json<'_>) -> JsonValue {
        // Valid JSON has line breaks only between tokens, and a journal line must have none.
        let raw = match memchr::memchr2(b'\n', b'\r', json.source().as_bytes()) {
            None => json.0.to_owned(),
            Some(_) => RawValue::from_string(json.source().replace(['\n', '\r'], " ")).unwrap_or_default(),
        };
        JsonValue(raw.into())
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
