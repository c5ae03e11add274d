//! Reads a reply: a stream, a whole JSON response, or an error.

use super::draft::{Draft, OnDelta};
use super::failure::{Failure, FailureKind, Status, excerpt};
use super::{MAX_ERROR_BYTES, MAX_EVENT_BYTES, MAX_OUTPUT_BYTES, MAX_OUTPUT_ITEMS, MAX_STREAM_BYTES};
use super::{chat, mentions, messages, responses, sse};
use crate::json::pick::{parse, paths};
use crate::json::{Json, JsonError};
use crate::strings::{has, split};
use crate::{Api, Item, Profile, Text, Usage};

/// The headers that a [`Head`] needs.
pub const HEAD_FIELDS: &[&str] = &["content-type", "retry-after", "retry-after-ms", "x-should-retry"];

/// What a reply says before its body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    /// The HTTP status.
    pub status: u16,
    /// Those of [`HEAD_FIELDS`] that it has, with lower-case names.
    pub headers: Vec<(String, String)>,
}

impl Head {
    /// A header's value, or an empty one.
    pub(super) fn get(&self, name: &str) -> &str {
        self.headers.iter().find(|header| header.0 == name).map_or("", |header| header.1.trim_ascii())
    }
}

/// What a delta adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeltaKind {
    /// The model's visible text.
    Text,
    /// Its reasoning, or a summary of that.
    Reasoning,
}

/// A response that came to its proper end.
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    /// Reasoning, text and calls. Text is commentary if there are calls, and else an answer. Call ids
    /// are distinct. A call that is `failed` keeps its raw arguments and must not run.
    pub items: Vec<Item>,
    /// The provider's counts, if it gave any.
    pub usage: Option<Usage>,
    /// Why it ended.
    pub finish: Finish,
}

/// Why a response ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// The model has answered.
    Stop,
    /// The model waits for its calls' outputs.
    ToolCalls,
    /// A token limit cut it short.
    Length,
    /// The provider refused or withheld it.
    Filtered,
    /// The provider paused it, and goes on if asked again.
    Paused,
}

/// Reads one reply. Call [`push`](Reader::push) with each chunk of the body until it ends or the
/// reader [`is_done`](Reader::is_done), and then [`finish`](Reader::finish).
pub struct Reader {
    status: Status,
    framing: Framing,
    events: Events,
    provider: Text,
    received: usize,
}

/// Servers mislabel their replies, so the first byte has more say than the content type.
enum Framing {
    Unknown { claims_stream: bool },
    Stream(sse::Decoder),
    Whole(Vec<u8>),
}

struct Events {
    format: Format,
    draft: Draft,
    /// Whether any event was in the expected format.
    is_understood: bool,
}

enum Format {
    Responses(responses::Stream),
    Chat(chat::Stream),
    Messages(messages::Stream),
}

/// What a format made of an event.
pub(super) enum Reading {
    Understood,
    Unknown,
    NotJson,
}

impl Reader {
    /// `now_ms` is the Unix time, for a `Retry-After` that is a date.
    pub fn new(profile: &Profile, head: Head, now_ms: u64) -> Reader {
        let status = Status::new(&head, now_ms);
        let framing = match status.is_success() {
            true => Framing::Unknown { claims_stream: mentions(head.get("content-type"), "event-stream") },
            false => Framing::Whole(Vec::new()),
        };
        let format = match profile.api {
            Api::Responses => Format::Responses(responses::Stream::new(profile.max_output_tokens)),
            Api::Chat => Format::Chat(Default::default()),
            Api::Messages => Format::Messages(Default::default()),
        };
        let events = Events { format, draft: Draft::default(), is_understood: false };
        Reader { status, framing, events, provider: profile.provider.clone(), received: 0 }
    }

    /// Takes the next bytes of the body, and calls `on_delta` once for each delta that they complete.
    /// After a failure, drop the reader.
    pub fn push(&mut self, chunk: &[u8], on_delta: &mut dyn FnMut(DeltaKind, &str)) -> Result<(), Failure> {
        self.take(chunk, on_delta).map_err(|failure| *failure)
    }

    fn take(&mut self, chunk: &[u8], on_delta: OnDelta<'_>) -> Result<(), Box<Failure>> {
        self.received = self.received.saturating_add(chunk.len());
        if self.received > MAX_STREAM_BYTES {
            return Err(Failure::past_limit("1 GiB in one stream"));
        }
        let Framing::Stream(decoder) = &mut self.framing else { return self.take_unframed(chunk, on_delta) };
        decoder.push(chunk, &mut |name, data| self.events.read_bytes(name, data, on_delta))
    }

    /// Takes the first bytes of any reply, and all those of one that is not a stream.
    #[inline(never)]
    fn take_unframed(&mut self, mut chunk: &[u8], on_delta: OnDelta<'_>) -> Result<(), Box<Failure>> {
        if let Framing::Unknown { claims_stream } = self.framing {
            // Blank lines keep a connection alive, and the other three bytes are a byte order mark.
            while let [b' ' | b'\t' | b'\r' | b'\n' | 0xEF | 0xBB | 0xBF, rest @ ..] = chunk {
                chunk = rest;
            }
            self.framing = match chunk.first() {
                None => return Ok(()),
                Some(b'{' | b'[' | b'<') => Framing::Whole(Vec::new()),
                Some(first) if claims_stream || b":deir".contains(first) => {
                    Framing::Stream(Default::default())
                }
                Some(_) => Framing::Whole(Vec::new()),
            };
        }
        let Framing::Whole(body) = &mut self.framing else {
            // It is about to be counted again.
            self.received -= chunk.len();
            return self.take(chunk, on_delta);
        };
        let limit = if self.status.is_success() { MAX_EVENT_BYTES } else { MAX_ERROR_BYTES };
        let room = limit - body.len();
        body.extend_from_slice(&chunk[..chunk.len().min(room)]);
        match chunk.len() > room {
            false => Ok(()),
            true if self.status.is_success() => Err(Failure::past_limit("16 MiB in one reply")),
            true => Err(self.status.failure(&String::from_utf8_lossy(body))),
        }
    }

    /// Whether the terminal event has come, so that the rest of the body does not matter.
    pub fn is_done(&self) -> bool {
        self.events.draft.is_done
    }

    /// The bytes of text, reasoning and arguments so far, from which to estimate usage.
    pub fn output_bytes(&self) -> usize {
        self.events.draft.output_bytes
    }

    /// Gives the outcome. A stream with no proper end is a [`FailureKind::Transient`] failure.
    pub fn finish(self) -> Result<Response, Failure> {
        self.conclude().map_err(|failure| *failure)
    }

    /// Reads what only the body's end completes: a last event, or a reply that is not a stream, whose
    /// messages then count as one delta each. For a caller that wants those deltas before `finish`.
    pub fn end(&mut self, on_delta: &mut dyn FnMut(DeltaKind, &str)) -> Result<(), Failure> {
        self.take_end(on_delta).map_err(|failure| *failure)
    }

    #[inline(never)]
    fn take_end(&mut self, on_delta: OnDelta<'_>) -> Result<(), Box<Failure>> {
        match &self.framing {
            _ if self.is_done() => {}
            Framing::Whole(body) => {
                self.events.read_whole(&String::from_utf8_lossy(body), &self.status)?;
                for block in &self.events.draft.blocks {
                    block.kind.show(&block.text, on_delta);
                }
            }
            // Some servers leave out the blank line after the last event.
            _ => self.take(b"\n\n", on_delta)?,
        }
        Ok(())
    }

    fn conclude(mut self) -> Result<Response, Box<Failure>> {
        self.take_end(&mut |_, _| {})?;
        let Events { format, mut draft, is_understood } = self.events;
        if !is_understood || !(draft.is_done || draft.finish.is_some()) {
            return Err(Failure::cut_off());
        }
        if let Format::Chat(stream) = format {
            stream.finish(&mut draft);
        }
        draft.into_response(&self.provider)
    }
}

impl Events {
    fn read_bytes(&mut self, name: &[u8], data: &[u8], on_delta: OnDelta<'_>) -> Result<(), Box<Failure>> {
        match str::from_utf8(data) {
            Ok(data) => self.read(name, data, on_delta),
            Err(_) => self.read(name, &String::from_utf8_lossy(data), on_delta),
        }
    }

    fn read(&mut self, name: &[u8], data: &str, on_delta: OnDelta<'_>) -> Result<(), Box<Failure>> {
        if self.draft.is_done {
            return Ok(());
        }
        if name == b"error" {
            return Err(Failure::in_stream(data));
        }
        let draft = &mut self.draft;
        let reading = match &mut self.format {
            Format::Responses(stream) => stream.read(name, data, draft, on_delta),
            Format::Chat(stream) => stream.read(data, draft, on_delta),
            Format::Messages(stream) => stream.read(name, data, draft, on_delta),
        };
        match reading? {
            Reading::Understood => self.is_understood = true,
            Reading::Unknown => self.examine(data)?,
            Reading::NotJson => self.read_other(name, data, on_delta)?,
        }
        self.check_limits()
    }

    /// Reads an event whose data is not one JSON value.
    #[inline(never)]
    fn read_other(&mut self, name: &[u8], data: &str, on_delta: OnDelta<'_>) -> Result<(), Box<Failure>> {
        if data.trim_ascii() == "[DONE]" {
            self.draft.is_done = true;
        } else if matches!(Json::parse(data), Ok(_) | Err(JsonError::TooDeep)) {
            return Err(Failure::too_deep());
        } else if has(data, b'\n') {
            // Some gateways leave out the blank line between events.
            for line in split(data, b'\n') {
                self.read(name, line, on_delta)?;
            }
        } else if data.trim_ascii_start().starts_with('{') {
            // To skip a damaged event would be to lose part of the answer unnoticed.
            return Err(Failure::cut_off());
        }
        Ok(())
    }

    fn check_limits(&self) -> Result<(), Box<Failure>> {
        if self.draft.output_bytes + self.draft.other_bytes > MAX_OUTPUT_BYTES {
            return Err(Failure::past_limit("32 MiB of output in one response"));
        }
        if self.draft.blocks.len() > MAX_OUTPUT_ITEMS {
            return Err(Failure::past_limit("200,000 items in one response"));
        }
        Ok(())
    }

    /// Looks for an error, or for another format, in JSON that meant nothing to this format.
    #[inline(never)]
    fn examine(&mut self, json: &str) -> Result<(), Box<Failure>> {
        let [kind, object, error, choices] =
            parse(json, paths!["type", "object", "error", "choices"]).unwrap_or([Json::NULL; 4]);
        let (kind, object) = (kind.word(), object.word());
        if kind == "error" || object == "error" {
            return Err(Failure::in_stream(json));
        }
        Failure::check(error, json)?;
        let api = match self.format {
            _ if self.is_understood => return Ok(()),
            Format::Chat(_) if choices.is_array() => {
                self.is_understood = true;
                return Ok(());
            }
            _ if choices.is_array() => "chat",
            Format::Chat(_) | Format::Messages(_) if kind == "response.created" || object == "response" => {
                "responses"
            }
            Format::Chat(_) | Format::Responses(_) if matches!(kind, "message_start" | "message") => {
                "messages"
            }
            _ => return Ok(()),
        };
        Err(Failure::new(FailureKind::Fatal, &["the reply is in another format. Set api to \"", api, "\""]))
    }

    /// Reads a body that is not a stream: an error, or the answer of a server that cannot stream.
    #[inline(never)]
    fn read_whole(&mut self, body: &str, status: &Status) -> Result<(), Box<Failure>> {
        if !status.is_success() {
            return Err(status.failure(body));
        }
        match Json::parse(body) {
            Ok(json) => {
                self.examine(body)?;
                self.is_understood = match &mut self.format {
                    Format::Responses(stream) => stream.read_whole(json, &mut self.draft)?,
                    Format::Chat(stream) => {
                        matches!(stream.read(body, &mut self.draft, &mut |_, _| {})?, Reading::Understood)
                    }
                    Format::Messages(stream) => stream.read_whole(json, &mut self.draft)?,
                };
            }
            Err(JsonError::Unfinished) => return Err(Failure::cut_off()),
            Err(_) if body.starts_with('<') => return Err(status.failure(body)),
            Err(_) => {}
        }
        if !self.is_understood {
            let words = ["the reply is not a model's response: ", excerpt(body), ". Check baseUrl and api"];
            return Err(Failure::new(FailureKind::Fatal, &words));
        }
        self.draft.is_done = true;
        self.check_limits()
    }
}
