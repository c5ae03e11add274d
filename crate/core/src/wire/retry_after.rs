//! How long a provider asks us to wait, in each of the ways that they say it.

use super::{Head, find_any};

/// The wait that the headers name, in milliseconds. `now_ms` is the Unix time.
pub fn in_head(head: &Head, now_ms: u64) -> Option<u64> {
    let after = head.get("retry-after");
    let until_date = || Some(date_ms(after)?.saturating_sub(now_ms));
    duration_ms(head.get("retry-after-ms"), 1).or_else(|| duration_ms(after, 1000)).or_else(until_date)
}

/// The wait that an error's body names. A page cannot read `Retry-After` unless the server exposes it.
pub fn in_body(body: &str) -> Option<u64> {
    let mut rest =
        body.as_bytes().get(find_any(body, "retryDelay|try again in |retry in |retry after ")?..)?;
    while let [b'"' | b'\\' | b':' | b' ', after @ ..] = rest {
        rest = after;
    }
    duration_ms(body.get(body.len() - rest.len()..)?, 1000)
}

/// Reads the start of `text` as in `2`, `4.5s`, `20ms` or `1m30s`. A bare number counts in `bare_ms`.
fn duration_ms(text: &str, bare_ms: u64) -> Option<u64> {
    let mut rest = text.as_bytes();
    let mut total: Option<u64> = None;
    while rest.first().is_some_and(u8::is_ascii_digit) {
        // The number is `digits / scale`.
        let (mut digits, mut scale, mut is_fraction) = (0u64, 1, false);
        while let [byte @ (b'0'..=b'9' | b'.'), after @ ..] = rest {
            rest = after;
            if *byte == b'.' {
                is_fraction = true;
            } else if scale < 1_000_000 {
                digits = digits.saturating_mul(10).saturating_add(u64::from(byte - b'0'));
                scale *= if is_fraction { 10 } else { 1 };
            }
        }
        let unit_ms;
        (unit_ms, rest) = match rest.trim_ascii_start() {
            [b'm', b's', ..] | [b'm', b'i', b'l', ..] => (1, &[][..]),
            [b'm', after @ ..] => (60_000, after),
            [b'h', after @ ..] => (3_600_000, after),
            _ => (bare_ms, &[][..]),
        };
        total = Some(digits.saturating_mul(unit_ms).div_ceil(scale).saturating_add(total.unwrap_or(0)));
    }
    total
}

/// The Unix time of an HTTP date in any of its three forms. The `httpdate` crate would add 2 KiB to the
/// download.
fn date_ms(text: &str) -> Option<u64> {
    // Years start in March here, so that a leap day comes last.
    let months = ["Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb"];
    let month = months.iter().position(|name| find_any(text, name).is_some())? as u64;
    let (mut numbers, mut count) = ([0; 5], 0);
    for digits in text.as_bytes().split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty()) {
        let digits = Some(digits).filter(|digits| digits.len() <= 4)?;
        *numbers.get_mut(count)? = digits.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
        count += 1;
    }
    let ([day, hour, minute, second, year @ (100..)] | [day, year, hour, minute, second]) = numbers;
    let year = if year < 100 { year + 2000 } else { year } - u64::from(month >= 10);
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;
    const DAYS_TO_1970: u64 = 719_469;
    (count == 5)
        .then_some((((days.saturating_sub(DAYS_TO_1970) * 24 + hour) * 60 + minute) * 60 + second) * 1000)
}
