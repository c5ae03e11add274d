//! What a call's arguments turn out to be, once all of them have come.

use super::{Failure, MAX_ARGUMENT_DEPTH};
use crate::json::Json;

/// Where the last two fragments of a call's arguments start.
#[derive(Clone, Copy, Default)]
pub struct Seams {
    pub previous: usize,
    pub last: usize,
}

/// The arguments that the fragments in `joined` amount to, and whether they were cut off.
///
/// `was_stopped` says that the provider ended the response while this call was being written.
pub fn settle(joined: &str, seams: Seams, was_stopped: bool) -> Result<(&str, bool), Failure> {
    if matches!(joined.trim_ascii(), "" | "null") {
        return Ok(if was_stopped { (joined, true) } else { ("{}", false) });
    }
    let arguments = match Json::parse(joined) {
        Ok(_) => joined,
        Err(error) => match resent(joined, seams) {
            Some(whole) if !was_stopped => whole,
            _ => return Ok((joined, was_stopped || error.is_eof())),
        },
    };
    if is_too_deep(arguments) {
        return Err(Failure::past_limit("128 levels of nesting in a tool call's arguments"));
    }
    Ok((arguments, false))
}

/// The last fragment, if it is whole and only says again what came before it.
fn resent(joined: &str, seams: Seams) -> Option<&str> {
    let (before, last) = joined.split_at_checked(seams.last)?;
    let repeats = last.starts_with(before) || last.starts_with(before.get(seams.previous..)?);
    if repeats && is_object(last) {
        return Some(last);
    }
    // Some servers open a call with `{}` and then stream its real arguments.
    joined.strip_prefix("{}").filter(|rest| is_object(rest))
}

pub fn is_object(text: &str) -> bool {
    Json::parse(text).is_ok_and(Json::is_object)
}

fn is_too_deep(json: &str) -> bool {
    let (mut depth, mut in_string) = (0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string && depth == MAX_ARGUMENT_DEPTH => return true,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
    }
    false
}
