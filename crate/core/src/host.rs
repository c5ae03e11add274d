//! The core's only way out.

use std::future::{Future, ready};
use std::rc::Rc;

use futures::Stream;

use crate::config::Credentials;
use crate::event::Event;
use crate::item::{Part, Usage};
use crate::json::JsonValue;
use crate::name::Name;
use crate::text::Text;
use crate::wire::{Body, DeltaKind, Head};

/// What a session needs from the world: HTTP, tools, time, randomness and storage.
///
/// Nothing here needs to be `Send`. Dropping a future or a stream must cancel the operation behind it.
/// No lock is held during any of these calls, so they may use the [`Session`](crate::Session).
pub trait Host: 'static {
    /// POSTs a request, and yields its head, then its body.
    ///
    /// A host whose bytes come by callback may hand the body straight to `sink`, which saves waking a task
    /// for each chunk.
    fn fetch(&self, request: HttpRequest, sink: ChunkSink) -> impl Stream<Item = HttpEvent>;

    /// Runs a tool. An error becomes the call's output.
    fn tool(&self, call: &ToolCall) -> impl Future<Output = Result<Vec<Part>, String>>;

    /// Resolves after that many milliseconds.
    fn sleep(&self, ms: u64) -> impl Future<Output = ()>;

    /// Milliseconds since the Unix epoch.
    fn now(&self) -> u64;

    /// A random number, asked for once to seed a new session.
    fn random(&self) -> u64;

    /// Says whether a call to a tool marked [`AskHost`](crate::NeedsApproval::AskHost) needs approval.
    fn needs_approval(&self, _call: &ToolCall) -> impl Future<Output = Result<bool, String>> {
        ready(Ok(true))
    }

    /// Asked before each attempt. It may deny it, or give credentials in place of the model's.
    fn admit(&self, _attempt: &Attempt) -> impl Future<Output = Admission> {
        ready(Admission::Allowed(None))
    }

    /// Checks an agent's typed output further, after it has matched its JSON Schema.
    fn check_output(&self, _agent: &str, _output: &JsonValue) -> impl Future<Output = Result<(), String>> {
        ready(Ok(()))
    }

    /// Adds lines to the store of a session that was [restored](crate::Session::restore), and resolves
    /// once they are safe. It must fail unless the store holds exactly `stored` lines.
    fn append(&self, _lines: &[String], _stored: u64) -> impl Future<Output = Result<(), String>> {
        ready(Err("this host does not implement `Host::append`".into()))
    }

    /// Sees each event, in order, once it is stored.
    fn on_event(&self, _event: &Event) {}

    /// Sees each delta of each response, with its writer's path.
    fn on_delta(&self, _agent: &str, _kind: DeltaKind, _text: &str) {}
}

/// One request to a model.
#[derive(Clone)]
pub struct HttpRequest {
    /// Where to POST it.
    pub url: String,
    /// With lower-case names. They may hold a key.
    pub headers: Vec<(String, String)>,
    /// Written out only when the host is ready to send it.
    pub body: Body,
    /// Who it is for.
    pub attempt: Attempt,
}

/// What comes back from [`Host::fetch`]. The stream's end is the body's end.
pub enum HttpEvent {
    /// The status, and the headers named in [`wire::HEAD_FIELDS`](crate::wire::HEAD_FIELDS).
    Head(Head),
    /// The next bytes.
    Chunk(Vec<u8>),
    /// The connection could not be made, or broke.
    Failed(String),
}

/// Takes a response's bytes. It must not be used once its stream has been dropped.
#[derive(Clone)]
pub struct ChunkSink(pub(crate) Rc<Feed>);

/// `None` is the body's end.
type Feed = dyn Fn(Option<&[u8]>) -> bool;

impl ChunkSink {
    /// Reads the next bytes. If it returns false, the stream must yield a chunk, which may be empty.
    #[inline(always)]
    pub fn push(&self, bytes: &[u8]) -> bool {
        (self.0)(Some(bytes))
    }
}

/// One attempt at a request.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// The sender's path.
    pub agent: Name,
    /// The key of the model in [`Config::models`](crate::Config::models), unless it is the session's own.
    pub endpoint: Option<Name>,
    /// The model's name.
    pub model: Name,
    /// How many responses that agent has had before, not counting compactions.
    pub step: u32,
    /// 1, or more for a retry.
    pub number: u32,
    /// Whether it asks for a summary of the transcript.
    pub compaction: bool,
    /// What the whole session has spent so far.
    pub usage: Usage,
}

/// The host's word on an [`Attempt`].
pub enum Admission {
    /// Send it, with these credentials or else the model's own.
    Allowed(Option<Credentials>),
    /// Stop the tree with `budget_exhausted`, for this reason.
    Denied(String),
    /// The host could not decide, which fails the agent's turn.
    Failed(String),
}

/// A call to one of the host's tools.
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// The caller's path.
    pub agent: Name,
    /// The tool's name.
    pub name: Name,
    /// The model's id for the call.
    pub call_id: Text,
    /// An object.
    pub arguments: JsonValue,
    /// The caller has a read-only role, is in plan mode or is reviewing: a tool that can write must not.
    pub read_only: bool,
}
