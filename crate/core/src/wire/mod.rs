//! The wire formats: OpenAI's Responses, Chat Completions and Anthropic's Messages.
//!
//! Nothing here does I/O. An [`Endpoint`] and [`headers`] say where a request goes, a [`Body`] writes
//! it, and a [`Reader`] turns the reply's bytes into a [`Response`] or a [`Failure`].
//!
//! ```
//! use ripieno::wire::{Endpoint, Head, Reader};
//! use ripieno::{Api, Profile};
//!
//! let endpoint = Endpoint::resolve(Api::Chat, Some("localhost:8080/v1/"), "granite").unwrap();
//! assert_eq!(endpoint.url, "http://localhost:8080/v1/chat/completions");
//! let profile = Profile {
//!     api: Api::Chat,
//!     model: "granite".into(),
//!     provider: endpoint.provider,
//!     dialect: endpoint.dialect,
//!     max_output_tokens: None,
//!     reasoning_effort: None,
//!     service_tier: None,
//!     instructions: "Be brief.".into(),
//!     tools: Vec::new(),
//! };
//!
//! let mut reader = Reader::new(&profile, Head { status: 200, headers: Vec::new() }, 0);
//! let stream = b"data: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\ndata: [DONE]\n\n";
//! reader.push(stream, &mut |_, text| assert_eq!(text, "Hi")).unwrap();
//! assert_eq!(reader.finish().unwrap().items[0].text.decode(), "Hi");
//! ```

mod arguments;
mod body;
mod chat;
mod draft;
mod endpoint;
mod failure;
mod messages;
mod reader;
mod responses;
mod retry_after;
mod sse;

use crate::strings::{append, join, split_before};

pub use body::Body;
pub use endpoint::{Endpoint, headers};
pub use failure::{Failure, FailureKind};
pub use reader::{DeltaKind, Finish, HEAD_FIELDS, Head, Reader, Response};

/// The most bytes in one event of a stream, or in a reply that is not a stream.
pub const MAX_EVENT_BYTES: usize = 16 << 20;
/// The most bytes in one stream, framing included.
pub const MAX_STREAM_BYTES: usize = 1 << 30;
/// The most bytes of text, arguments and reasoning state in one response.
pub const MAX_OUTPUT_BYTES: usize = 32 << 20;
/// The most messages, reasoning blocks and calls in one response.
pub const MAX_OUTPUT_ITEMS: usize = 200_000;
/// The most levels of nesting in an event, or in a call's arguments.
pub const MAX_DEPTH: usize = 128;
/// The most bytes that are read of a reply with an error status.
pub const MAX_ERROR_BYTES: usize = 64 << 10;

/// Where the first of `phrases` (separated by `|`) that `text` holds ends, in any letter case.
fn find_any(text: &str, phrases: &str) -> Option<usize> {
    phrases.as_bytes().split(|byte| *byte == b'|').find_map(|phrase| {
        let start = text.as_bytes().windows(phrase.len()).position(|part| part.eq_ignore_ascii_case(phrase));
        Some(start? + phrase.len())
    })
}

/// Whether `text` holds one of `phrases`, which are separated by `|`.
#[inline(never)]
fn mentions(text: &str, phrases: &str) -> bool {
    find_any(text, phrases).is_some()
}
