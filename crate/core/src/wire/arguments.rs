//! What a call's arguments turn out to be, once all of them have come.

use super::Failure;
use crate::json::pick::{is_object, parse, paths};
use crate::json::{Json, JsonError};

/// Where the last two fragments of a call's arguments start.
#[derive(Clone, Copy, Default)]
pub struct Seams {
    pub previous: usize,
    pub last: usize,
}

/// The arguments that the fragments in `joined` amount to, and whether they were cut off.
///
/// `was_stopped` says that the provider ended the response while this call was being written.
pub fn settle(joined: &str, seams: Seams, was_stopped: bool) -> Result<(&str, bool), Box<Failure>> {
    if matches!(joined.trim_ascii(), "" | "null") {
        return Ok(if was_stopped { (joined, true) } else { ("{}", false) });
    }
    if parse(joined, paths![]).is_some() {
        return Ok((joined, false));
    }
    if was_stopped {
        return Ok((joined, true));
    }
    match (Json::parse(joined), resent(joined, seams)) {
        (Ok(_) | Err(JsonError::TooDeep), _) => Err(Failure::too_deep()),
        (_, Some(whole)) => Ok((whole, false)),
        (Err(error), None) => Ok((joined, error == JsonError::Unfinished)),
    }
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
