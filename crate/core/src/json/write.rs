//! Writes `serde` values as JSON, into memory, where nothing can fail. With no error to pass up, derived
//! code shrinks to a list of calls.

use std::fmt;

use serde::ser::{self, Impossible, Serialize, Serializer};

use super::scan::skip_plain;
use crate::strings::hex_digit;

/// Appends one of this crate's types, or plain data made of them, to `out` as JSON. `serde_json` gives the
/// same text for several times the code. Floats and tuple variants, which no type here has, become `null`.
pub fn write_json<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    if value.serialize(Writer(out)).is_err() {
        out.extend_from_slice(b"null");
    }
}

/// `value` as JSON.
pub(crate) fn to_json<T: Serialize + ?Sized>(value: &T) -> String {
    let mut out = Vec::new();
    write_json(&mut out, value);
    into_string(out)
}

/// For bytes that are UTF-8 by construction.
#[inline(never)]
pub(crate) fn into_string(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_default()
}

/// `text` as a JSON string literal.
pub(crate) fn quote(text: &str) -> String {
    let mut out = Vec::with_capacity(text.len() + text.len() / 8 + 2);
    string(&mut out, text);
    into_string(out)
}

#[inline(never)]
fn put(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(bytes);
}

#[inline(never)]
fn string(out: &mut Vec<u8>, text: &str) {
    let (bytes, mut at) = (text.as_bytes(), 0);
    out.push(b'"');
    loop {
        let end = skip_plain(bytes, at);
        put(out, &bytes[at..end]);
        let Some(&byte) = bytes.get(end) else { return out.push(b'"') };
        out.push(b'\\');
        match byte {
            b'\n' => out.push(b'n'),
            b'\r' => out.push(b'r'),
            b'\t' => out.push(b't'),
            0..0x20 => put(out, &[b'u', b'0', b'0', hex_digit(byte >> 4), hex_digit(byte)]),
            _ => out.push(byte),
        }
        at = end + 1;
    }
}

#[inline(never)]
fn number(out: &mut Vec<u8>, mut value: u64) {
    let (mut digits, mut start) = ([0; 20], 20);
    while start == 20 || value > 0 {
        start -= 1;
        digits[start] = b'0' + (value % 10) as u8;
        value /= 10;
    }
    put(out, &digits[start..]);
}

/// A comma, unless this is the first member.
#[inline(never)]
fn separate(out: &mut Vec<u8>) {
    if !matches!(out.last(), Some(b'[' | b'{')) {
        out.push(b',');
    }
}

/// Field names are identifiers, so they need no escaping.
#[inline(never)]
fn key(out: &mut Vec<u8>, name: &str) {
    separate(out);
    out.push(b'"');
    put(out, name.as_bytes());
    out.push(b'"');
    out.push(b':');
}

struct Writer<'a>(&'a mut Vec<u8>);

/// The inside of an object or a list.
struct Members<'a>(&'a mut Vec<u8>);

#[derive(Debug)]
struct Unsupported;

impl fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("this kind of value is not written")
    }
}

impl std::error::Error for Unsupported {}

impl ser::Error for Unsupported {
    fn custom<T: fmt::Display>(_: T) -> Unsupported {
        Unsupported
    }
}

type Written<T = ()> = Result<T, Unsupported>;

macro_rules! methods {
    ($($name:ident($($argument:tt: $kind:ty),*) -> $output:ty = |$out:tt| $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $kind),*) -> Written<$output> {
            let $out = self.0;
            $body
        }
    )*};
}

#[inline(always)]
fn open<'a>(out: &'a mut Vec<u8>, bracket: &[u8]) -> Written<Members<'a>> {
    put(out, bracket);
    Ok(Members(out))
}

#[allow(clippy::unit_arg, reason = "each method is one write that cannot fail")]
impl<'a> Serializer for Writer<'a> {
    type Ok = ();
    type Error = Unsupported;
    type SerializeSeq = Members<'a>;
    type SerializeTuple = Members<'a>;
    type SerializeMap = Members<'a>;
    type SerializeStruct = Members<'a>;
    type SerializeTupleStruct = Impossible<(), Unsupported>;
    type SerializeTupleVariant = Impossible<(), Unsupported>;
    type SerializeStructVariant = Impossible<(), Unsupported>;

    /// Has text and raw values hand over their JSON as bytes, which are copied as they are.
    fn is_human_readable(&self) -> bool {
        false
    }

    methods! {
        serialize_bytes(json: &[u8]) -> () = |out| Ok(put(out, json));
        serialize_str(text: &str) -> () = |out| Ok(string(out, text));
        serialize_bool(value: bool) -> () = |out| Ok(put(out, if value { b"true" } else { b"false" }));
        serialize_u8(value: u8) -> () = |out| Ok(number(out, value.into()));
        serialize_u16(value: u16) -> () = |out| Ok(number(out, value.into()));
        serialize_u32(value: u32) -> () = |out| Ok(number(out, value.into()));
        serialize_u64(value: u64) -> () = |out| Ok(number(out, value));
        serialize_none() -> () = |out| Ok(put(out, b"null"));
        serialize_unit() -> () = |out| Ok(put(out, b"null"));
        serialize_unit_variant(_: &str, _: u32, name: &str) -> () = |out| Ok(string(out, name));
        serialize_seq(_: Option<usize>) -> Members<'a> = |out| open(out, b"[");
        serialize_tuple(_: usize) -> Members<'a> = |out| open(out, b"[");
        serialize_map(_: Option<usize>) -> Members<'a> = |out| open(out, b"{");
        serialize_struct(_: &str, _: usize) -> Members<'a> = |out| open(out, b"{");
        serialize_i8(_: i8) -> () = |_| Err(Unsupported);
        serialize_i16(_: i16) -> () = |_| Err(Unsupported);
        serialize_i32(_: i32) -> () = |_| Err(Unsupported);
        serialize_i64(_: i64) -> () = |_| Err(Unsupported);
        serialize_f32(_: f32) -> () = |_| Err(Unsupported);
        serialize_f64(_: f64) -> () = |_| Err(Unsupported);
        serialize_char(_: char) -> () = |_| Err(Unsupported);
        serialize_unit_struct(_: &str) -> () = |_| Err(Unsupported);
        serialize_tuple_struct(_: &str, _: usize) -> Self::SerializeTupleStruct = |_| Err(Unsupported);
        serialize_tuple_variant(_: &str, _: u32, _: &str, _: usize) -> Self::SerializeTupleVariant = |_| Err(Unsupported);
        serialize_struct_variant(_: &str, _: u32, _: &str, _: usize) -> Self::SerializeStructVariant = |_| Err(Unsupported);
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> Written {
        put(self.0, b"{");
        key(self.0, name);
        write_json(self.0, value);
        Ok(put(self.0, b"}"))
    }
}

macro_rules! members {
    ($members:ident, $bracket:literal, $($method:ident($out:ident, $($name:ident)?) $before:block)*) => {
        impl ser::$members for Members<'_> {
            type Ok = ();
            type Error = Unsupported;

            $(
                #[inline(always)]
                fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Written {
                    let $out = &mut *self.0;
                    $before
                    write_json($out, value);
                    Ok(())
                }
            )*

            #[inline(always)]
            fn end(self) -> Written {
                put(self.0, $bracket);
                Ok(())
            }
        }
    };
}

members!(SerializeSeq, b"]", serialize_element(out,) { separate(out) });
members!(SerializeTuple, b"]", serialize_element(out,) { separate(out) });
members!(SerializeStruct, b"}", serialize_field(out, name) { key(out, name) });
members!(SerializeMap, b"}", serialize_key(out,) { separate(out) } serialize_value(out,) { put(out, b":") });
