//! Finds an object's fields by name, and checks its grammar on the way.
//!
//! While fields are asked for in the order that they were written, each is read where it stands. At the
//! first that is not, the rest are listed. Keys are compared as they are written: no known one has an escape.

use std::num::NonZeroUsize;

use super::Json;
use super::scan::{self, FAILED, byte, skip_space};
use crate::strings::same_bytes;

pub struct Cursor<'a> {
    pub text: &'a str,
    /// The `{` or `,` before the next field, or else the closing `}`.
    at: usize,
    listed: Option<Box<Listed<'a>>>,
}

#[derive(Default)]
struct Listed<'a> {
    /// A field that has been passed is left as `null`.
    fields: Vec<(Json<'a>, Json<'a>)>,
    last_found: usize,
}

impl<'a> Cursor<'a> {
    /// Anything but an object has no fields, and no end.
    #[inline(always)]
    pub fn new(text: &'a str, at: usize) -> Cursor<'a> {
        Cursor { text, at: if byte(text.as_bytes(), at) == b'{' { at } else { FAILED }, listed: None }
    }

    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        byte(self.text.as_bytes(), at)
    }

    /// Where the object ends, once every field has been passed or listed. Past the text if it is not JSON.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.at + 1
    }

    /// Whether every field has been passed, in order.
    #[inline(always)]
    pub fn is_spent(&self) -> bool {
        self.byte(self.at) == b'}' && self.listed.is_none()
    }

    /// Where the value of `key` starts, unless it is missing or `null`.
    #[inline(never)]
    pub fn find(&mut self, key: &str) -> Option<NonZeroUsize> {
        if self.is_spent() {
            return None;
        }
        let (bytes, start) = (self.text.as_bytes(), self.at + key.len() + 4);
        if start < bytes.len()
            && let [b'{' | b',', b'"', name @ .., b'"', b':'] = &bytes[self.at..start]
            && same_bytes(name, key.as_bytes())
        {
            match bytes[start..] {
                [b'n', b'u', b'l', b'l', ..] => {
                    self.pass(start + 4);
                    return None;
                }
                [b'!'..=u8::MAX, ..] => return NonZeroUsize::new(start),
                _ => {}
            }
        }
        self.search(key)
    }

    #[inline(never)]
    fn search(&mut self, key: &str) -> Option<NonZeroUsize> {
        let is_it = |(name, value): &(Json<'_>, Json<'_>)| !value.is_null() && name.word() == key;
        let text = self.text;
        let listed = self.listed();
        listed.last_found = listed.fields.iter().position(is_it)?;
        NonZeroUsize::new(listed.fields[listed.last_found].1.source().as_ptr().addr() - text.as_ptr().addr())
    }

    /// Moves on from the value that was found last, which ends at `end`.
    #[inline(never)]
    pub fn pass(&mut self, end: usize) {
        if let Some(listed) = &mut self.listed {
            if let Some((_, value)) = listed.fields.get_mut(listed.last_found) {
                *value = Json::NULL;
            }
            return;
        }
        let at = skip_space(self.text.as_bytes(), end);
        self.at = if matches!(self.byte(at), b',' | b'}') { at } else { FAILED };
    }

    /// Passes the value that was found last, and says whether it has a `\u` escape.
    #[inline(always)]
    pub fn take(&mut self, start: usize) -> (Json<'a>, bool) {
        let (end, has_code) = scan::value_end(self.text, start);
        self.pass(end);
        (self.text.get(start..end).map_or(Json::NULL, Json::scanned), has_code)
    }

    /// The fields that have not been passed.
    pub fn rest(&mut self) -> &mut Vec<(Json<'a>, Json<'a>)> {
        &mut self.listed().fields
    }

    #[inline(never)]
    fn listed(&mut self) -> &mut Listed<'a> {
        let next = self.byte(self.at);
        let Listed { fields, .. } = &mut **self.listed.get_or_insert_default();
        if matches!(next, b'{' | b',') {
            let end = scan::fields_end(self.text, self.at, &mut |key, value| fields.push((key, value)));
            self.at = if end == FAILED || (next == b',' && fields.is_empty()) { FAILED } else { end - 1 };
        }
        self.listed.get_or_insert_default()
    }
}
