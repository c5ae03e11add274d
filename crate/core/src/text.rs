//! Shared text that is kept in its JSON form.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::json::{Json, has_lone_surrogate};

/// A string that is cheap to clone, held as a JSON literal.
///
/// Most text only travels from a model's stream to the journal and to later requests. All three are
/// JSON, so it is escaped once and copied as bytes from then on. It serialises with `serde_json` only.
///
/// ```
/// let text = ripieno::Text::from("say \"hi\"");
/// assert_eq!(text.decode(), "say \"hi\"");
/// assert_eq!(text.literal(), r#""say \"hi\"""#);
/// ```
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "string"))]
pub struct Text(Arc<RawValue>);

impl Text {
    /// Takes the inside of a JSON string literal, such as a stream's deltas joined.
    pub(crate) fn from_escaped(escaped: &str) -> Text {
        match RawValue::from_string(["\"", escaped, "\""].concat()) {
            Ok(literal) => Text::from_literal(literal),
            Err(_) => Text::from(escaped),
        }
    }

    fn from_literal(literal: Box<RawValue>) -> Text {
        let text = Text(literal.into());
        if has_lone_surrogate(text.literal()) { Text::from(&*text.decode()) } else { text }
    }

    /// The text itself. Borrowed unless it holds an escape.
    pub fn decode(&self) -> Cow<'_, str> {
        Json::from(&*self.0).string().unwrap_or_default()
    }

    /// The JSON literal, with its quotes.
    pub fn literal(&self) -> &str {
        self.0.get()
    }

    /// The JSON literal without its quotes.
    pub(crate) fn escaped(&self) -> &str {
        Json::from(&*self.0).escaped().unwrap_or_default()
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.literal().len() == 2
    }
}

impl Default for Text {
    fn default() -> Text {
        Text::from("")
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        // Serialising a string cannot fail.
        Text(to_raw_value(text).unwrap_or_default().into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text::from(text.as_str())
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.literal() == other.literal() || self.decode() == other.decode()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.decode())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.literal())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?;
        if raw.get().starts_with('"') {
            Ok(Text::from_literal(raw.to_owned()))
        } else {
            Err(D::Error::custom("expected a string"))
        }
    }
}
