//! Short shared strings.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use arcstr::ArcStr;
use serde::{Serialize, Serializer};

/// A shared string, such as a path, an id, a nickname or the name of a role or a model.
///
/// It is one word where `Arc<str>` is two, so wasm passes it in a register and every record is smaller.
///
/// ```
/// let path = ripieno::Name::from("/root");
/// assert_eq!(&*path, "/root");
/// ```
#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "string"))]
pub struct Name(ArcStr);

impl Clone for Name {
    #[inline(never)]
    fn clone(&self) -> Name {
        Name(self.0.clone())
    }
}

impl Deref for Name {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl From<&str> for Name {
    #[inline(never)]
    fn from(text: &str) -> Name {
        Name(text.into())
    }
}

impl From<String> for Name {
    #[inline(never)]
    fn from(text: String) -> Name {
        text.as_str().into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, formatter)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}
