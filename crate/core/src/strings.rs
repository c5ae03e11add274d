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

/// The number that `digits` spell, if they are only digits and it fits.
#[inline(never)]
pub(crate) fn whole_number(digits: &str) -> Option<u64> {
    let mut number = (!digits.is_empty() && digits.len() < 20).then_some(0)?;
    for byte in digits.bytes() {
        number = number * 10 + u64::from(byte.is_ascii_digit().then(|| byte - b'0')?);
    }
    Some(number)
}

/// `a == b` for a few bytes, without the call to `memcmp`.
#[inline(always)]
pub(crate) fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    let mut at = 0;
    while a.len() == b.len() && at < a.len() && a[at] == b[at] {
        at += 1;
    }
    at == a.len() && at == b.len()
}
