//! `format!` with only `{}`. The standard one's padding and alignment are 2 KB of a page's download.

use crate::json::JsonError;
use crate::name::Name;
use crate::strings::hex_digit;
use crate::text::Text;

/// Puts the pieces in place of the template's `{}`. Other braces stand for themselves.
macro_rules! fill {
    ($template:literal, $($piece:expr),+ $(,)?) => {{
        const { assert!($crate::fill::count_gaps($template) == [$(stringify!($piece)),+].len()) };
        $crate::fill::filled($template, &[$(&$piece),+])
    }};
}

pub(crate) const fn count_gaps(template: &str) -> usize {
    let (mut rest, mut gaps) = (template.as_bytes(), 0);
    while let [first, after @ ..] = rest {
        gaps += matches!((first, after), (b'{', [b'}', ..])) as usize;
        rest = after;
    }
    gaps
}

#[inline(never)]
pub(crate) fn filled(mut template: &str, pieces: &[&dyn Piece]) -> String {
    let mut text = String::with_capacity(template.len() * 2);
    for piece in pieces {
        let gap = template.as_bytes().windows(2).position(|pair| matches!(pair, b"{}")).unwrap_or(0);
        text.push_str(&template[..gap]);
        piece.append_to(&mut text);
        template = &template[gap + 2..];
    }
    text + template
}

pub(crate) trait Piece {
    fn append_to(&self, text: &mut String);
}

impl<T: Piece + ?Sized> Piece for &T {
    fn append_to(&self, text: &mut String) {
        T::append_to(self, text);
    }
}

macro_rules! pieces {
    ($($($kind:ty),+ => |$piece:ident| $text:expr;)*) => {$($(
        impl Piece for $kind {
            fn append_to(&self, text: &mut String) {
                let $piece = self;
                text.push_str(&$text);
            }
        }
    )+)*};
}

pieces! {
    str, String, Name, std::borrow::Cow<'_, str> => |text| text[..];
    Text => |text| text.decode();
    JsonError => |error| error.as_str();
    bool, u64 => |value| crate::json::to_json(value);
    u32, usize => |number| crate::json::to_json(&(*number as u64));
}

/// The last `digits` hexadecimal digits of `number`.
pub(crate) fn hex(number: u64, digits: u32) -> String {
    let mut text = String::new();
    for place in (0..digits).rev() {
        text.push(char::from(hex_digit((number >> (4 * place)) as u8)));
    }
    text
}
