//! Small stand-ins for the standard library's generic string code, which is compiled anew for each use.

/// Appends each of `parts`.
#[inline(never)]
pub(crate) fn append(out: &mut String, parts: &[&str]) {
    for part in parts {
        out.push_str(part);
    }
}

/// `parts` as one string.
#[inline(never)]
pub(crate) fn join(parts: &[&str]) -> String {
    let mut text = String::new();
    append(&mut text, parts);
    text
}

/// `parts` with `separator` between them.
#[inline(never)]
pub(crate) fn separated(parts: &[impl AsRef<str>], separator: &str) -> String {
    let mut text = String::new();
    for (at, part) in parts.iter().enumerate() {
        append(&mut text, &[if at > 0 { separator } else { "" }, part.as_ref()]);
    }
    text
}

/// Splits `text` before the first `mark`, which is ASCII, or at its end.
#[inline(never)]
pub(crate) fn split_before(text: &str, mark: u8) -> (&str, &str) {
    text.split_at(memchr::memchr(mark, text.as_bytes()).unwrap_or(text.len()))
}

pub(crate) fn has(text: &str, mark: u8) -> bool {
    memchr::memchr(mark, text.as_bytes()).is_some()
}

/// The pieces of `text` between each `mark`, which is ASCII.
#[inline(never)]
pub(crate) fn split(mut text: &str, mark: u8) -> Vec<&str> {
    let mut pieces = Vec::new();
    loop {
        let (piece, rest) = split_before(text, mark);
        pieces.push(piece);
        let Some(rest) = rest.get(1..) else { return pieces };
        text = rest;
    }
}

/// `text` with each `from`, which is not empty, made `to`. The standard search is a kilobyte larger.
pub(crate) fn replace(mut text: &str, from: &str, to: &str) -> String {
    let mut replaced = String::new();
    let first = from.as_bytes()[0];
    while let Some(at) =
        text.as_bytes().windows(from.len()).position(|part| part[0] == first && part == from.as_bytes())
    {
        append(&mut replaced, &[&text[..at], to]);
        text = &text[at + from.len()..];
    }
    replaced + text
}

/// `text` without a BOM, or the space around it.
#[inline(never)]
pub(crate) fn trimmed(mut text: &str) -> &str {
    while let [0xEF, 0xBB, 0xBF, ..] = text.as_bytes() {
        text = &text[3..];
    }
    text.trim_ascii()
}

/// The hexadecimal digit for the low four bits of `value`.
#[inline(always)]
pub(crate) fn hex_digit(value: u8) -> u8 {
    let low = value & 15;
    low + if low < 10 { b'0' } else { b'a' - 10 }
}

/// The value of a hexadecimal digit.
pub(crate) fn hex_value(digit: u8) -> u8 {
    (digit & 15) + if digit.is_ascii_digit() { 0 } else { 9 }
}

/// The number that `digits` spell, if they are only digits and it fits.
#[inline(never)]
pub(crate) fn whole_number(digits: &str) -> Option<u64> {
    let mut number = (!digits.is_empty() && digits.len() < 20).then_some(0)?;
    for byte in digits.bytes() {
        number = number * 10 + u64::from(byte.is_ascii_digit().then(|| byte - b'0')?);
    }
    Some(number)
}

/// `a == b`. In wasm `memcmp` takes bytes one by one.
#[inline(always)]
pub(crate) fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    #[inline(never)]
    fn compare(a: &[u8], b: &[u8]) -> bool {
        is_start_of(a, b)
    }
    a.len() == b.len() && compare(a, b)
}

/// `b.starts_with(a)`, four bytes at a time.
#[inline(always)]
pub(crate) fn is_start_of(mut a: &[u8], mut b: &[u8]) -> bool {
    while let ([a0, a1, a2, a3, rest_a @ ..], [b0, b1, b2, b3, rest_b @ ..]) = (a, b) {
        if u32::from_le_bytes([*a0, *a1, *a2, *a3]) != u32::from_le_bytes([*b0, *b1, *b2, *b3]) {
            return false;
        }
        (a, b) = (rest_a, rest_b);
    }
    while let ([first_a, rest_a @ ..], [first_b, rest_b @ ..]) = (a, b)
        && first_a == first_b
    {
        (a, b) = (rest_a, rest_b);
    }
    a.is_empty()
}
