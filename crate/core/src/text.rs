//! Shared text that is kept in its JSON form.

use std::borrow::Cow;
use std::fmt;

use serde::{Serialize, Serializer};

use crate::json::{Json, has_lone_surrogate, quote};
use crate::name::Name;

/// A string that is cheap to clone, held as a JSON literal.
///
/// Most text only travels from a model's stream to the journal and to later requests. All three are
/// JSON, so it is escaped once and copied as bytes from then on.
///
/// ```
/// let text = ripieno::Text::from("say \"hi\"");
/// assert_eq!(text.decode(), "say \"hi\"");
/// assert_eq!(text.literal(), r#""say \"hi\"""#);
/// ```
#[derive(Clone)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "string"))]
pub struct Text(Name);

impl Text {
    /// Takes the inside of a JSON string literal, such as a stream's deltas joined.
    pub(crate) fn from_escaped(escaped: &str) -> Text {
        Text::from_literal(&crate::strings::join(&["\"", escaped, "\""]), true)
    }

    /// Takes a string literal that has been scanned, and that `may_have_codes`, which are `\u` escapes.
    #[inline(always)]
    pub(crate) fn from_literal(literal: &str, may_have_codes: bool) -> Text {
        debug_assert!(Json::parse(literal).is_ok_and(|json| json.escaped().is_some()), "{literal}");
        let text = Text(literal.into());
        if may_have_codes { text.mended() } else { text }
    }

    /// Providers reject a lone surrogate, which only an escape can spell.
    #[inline(never)]
    fn mended(self) -> Text {
        if has_lone_surrogate(&self.0) { Text::from(&*self.decode()) } else { self }
    }

    /// The text itself. Borrowed unless it holds an escape.
    pub fn decode(&self) -> Cow<'_, str> {
        Json::scanned(&self.0).string().unwrap_or_default()
    }

    /// The JSON literal, with its quotes.
    pub fn literal(&self) -> &str {
        &self.0
    }

    /// The JSON literal without its quotes.
    pub(crate) fn escaped(&self) -> &str {
        Json::scanned(&self.0).escaped().unwrap_or_default()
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
        Text(quote(text).as_str().into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text::from(text.as_str())
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        std::ptr::eq(self.literal(), other.literal())
            || self.literal() == other.literal()
            || self.decode() == other.decode()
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

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.serialize_str(&self.decode()),
            false => serializer.serialize_bytes(self.0.as_bytes()),
        }
    }
}
