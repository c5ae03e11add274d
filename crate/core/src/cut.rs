//! Shortening text to fit a limit.

use crate::strings::join;

fn starts_char(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

#[inline(never)]
pub(crate) fn count_chars(text: &str) -> u64 {
    text.bytes().filter(|byte| starts_char(*byte)).count() as u64
}

/// The first `chars` characters.
pub(crate) fn first_chars(text: &str, chars: u64) -> &str {
    let mut seen = 0;
    let is_past = |byte| {
        seen += u64::from(starts_char(byte));
        seen > chars
    };
    text.bytes().position(is_past).map_or(text, |end| &text[..end])
}

/// The whole characters within the first `bytes` bytes.
pub(crate) fn first_bytes(text: &str, bytes: u64) -> &str {
    let mut end = usize::try_from(bytes).unwrap_or(usize::MAX).min(text.len());
    while !text.is_char_boundary(end) {
        end -= 1;
    }
    &text[..end]
}

/// At most `chars` characters, with an ellipsis if there were more.
pub(crate) fn abridge(text: &str, chars: u64) -> String {
    let kept = first_chars(text, chars);
    join(&[kept, if kept.len() < text.len() { "…" } else { "" }])
}

/// The largest cap, up to `most`, under which the lengths add up to no more than `total`. Short texts
/// stay whole, and long ones share what is left equally.
pub(crate) fn fair_cap(lengths: &[u64], most: u64, total: u64) -> u64 {
    let (mut fits, mut limit) = (0, most.min(total));
    while fits < limit {
        let cap = limit - (limit - fits) / 2;
        if lengths.iter().map(|length| cap.min(*length)).sum::<u64>() <= total {
            fits = cap;
        } else {
            limit = cap - 1;
        }
    }
    fits
}
