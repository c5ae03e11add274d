//! Finds an object's fields by name, and checks its grammar on the way.
//!
//! While fields are asked for in the order that they were written, each is read where it stands. At the
//! first that is not, the rest are listed. Keys are compared as they are written: no known one has an escape.

use std::num::NonZeroUsize;

use super::Json;
use super::scan::{self, FAILED, byte, skip_plain, skip_space};
use crate::strings::is_start_of;

pub struct Cursor<'a> {
    pub text: &'a str,
    /// The `{` or `,` before the next field, or else the closing `}`.
    at: usize,
    listed: Option<Box<Listed<'a>>>,
    /// Of the value that was found last.
    pub start: usize,
    end: usize,
    pub count: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Taken {
    /// The field is missing, `null` or not JSON.
    Nothing,
    /// Digits alone, which spell `count`.
    Count,
    /// A value with a `\u` escape.
    WithCodes,
    Other,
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
        let at = if byte(text.as_bytes(), at) == b'{' { at } else { FAILED };
        Cursor { text, at, listed: None, start: 0, end: 0, count: 0 }
    }

    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        byte(self.text.as_bytes(), at)
    }

    /// Where the object ends, once every field has been passed or listed. Past the text if it is not JSON.
    #[inline(always)]
    pub fn object_end(&self) -> usize {
        self.at + 1
    }

    /// Whether every field has been passed, in order.
    #[inline(always)]
    pub fn is_spent(&self) -> bool {
        self.byte(self.at) == b'}' && self.listed.is_none()
    }

    /// Whether `key` has a value other than `null`, which is then at `start`.
    #[inline(always)]
    pub fn find(&mut self, key: &str) -> bool {
        self.seek(key, false) != Taken::Nothing
    }

    /// Finds the value of `key`, and moves on from it.
    #[inline(always)]
    pub fn take(&mut self, key: &str) -> Taken {
        self.seek(key, true)
    }

    /// A journal has a field for every 15 bytes, so the usual ones take no further call, and no slice:
    /// wasm returns those through memory.
    #[inline(never)]
    fn seek(&mut self, key: &str, takes: bool) -> Taken {
        if self.is_spent() {
            return Taken::Nothing;
        }
        let bytes = self.text.as_bytes();
        let mut start = self.at + key.len() + 4;
        if !(byte(bytes, start) > b' ' && is_key(&bytes[self.at..start], key.as_bytes())) {
            let Some(listed) = self.search(key) else { return Taken::Nothing };
            start = listed.get();
        }
        self.start = start;
        let (mut end, mut taken) = (start, Taken::Other);
        match byte(bytes, start) {
            b'n' if matches!(bytes.get(start..start + 4), Some(b"null")) => {
                (end, taken) = (start + 4, Taken::Nothing);
            }
            _ if !takes => return Taken::Other,
            b'"' => {
                end = skip_plain(bytes, start + 1) + 1;
                if byte(bytes, end - 1) != b'"' {
                    return self.take_any();
                }
            }
            first @ b'0'..=b'9' => {
                let mut count = 0_u64;
                while let digit @ b'0'..=b'9' = byte(bytes, end) {
                    count = count.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
                    end += 1;
                }
                let most_digits = if first == b'0' { 1 } else { 19 };
                if end - start > most_digits || matches!(byte(bytes, end), b'.' | b'e' | b'E') {
                    return self.take_any();
                }
                (self.count, taken) = (count, Taken::Count);
            }
            _ => return self.take_any(),
        }
        self.end = end;
        match self.listed.is_none() && matches!(byte(bytes, end), b',' | b'}') {
            true => self.at = end,
            false => self.pass(end),
        }
        taken
    }

    #[inline(never)]
    fn take_any(&mut self) -> Taken {
        let (end, has_codes) = scan::value_end(self.text, self.start);
        self.end = end;
        self.pass(end);
        match (end, has_codes) {
            (FAILED, _) => Taken::Nothing,
            (_, true) => Taken::WithCodes,
            (_, false) => Taken::Other,
        }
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

    /// The value that has just been taken.
    #[inline(always)]
    pub fn value(&self) -> Json<'a> {
        Json::scanned(self.text.get(self.start..self.end).unwrap_or_default())
    }

    /// Like [`Json::word`] of that value.
    #[inline(always)]
    pub fn word(&self) -> &'a [u8] {
        if let [b'"', word @ .., _] = &self.text.as_bytes()[self.start..self.end] { word } else { &[] }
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

/// Whether `written` is a separator, `key` in quotes, and a colon.
#[inline(always)]
fn is_key(written: &[u8], key: &[u8]) -> bool {
    matches!(written, [b'{' | b',', b'"', name @ .., b'"', b':'] if is_start_of(key, name))
}
