//! The core's `Host`, as orders to JavaScript.

use std::cell::Cell;
use std::task::{Poll, ready};

use futures::Stream;
use futures::stream::poll_fn;
use ripieno::wire::{DeltaKind, HEAD_FIELDS, Head};
use ripieno::{
    Admission, Attempt, ChunkSink, Credentials, Event, Host, HttpEvent, HttpRequest, JsonValue, Part,
    ToolCall,
};

use crate::operations::{Operation, Signal, Task};
use crate::outbox::{self, Json};
use crate::timer::Sleep;

pub struct JsHost {
    /// Whether any option is a function to ask before each attempt.
    pub admits: bool,
    pub random: u64,
    pub max_tool_output_bytes: u64,
}

fn order(kind: &str, fields: &[(&str, &dyn Json)]) -> Operation {
    let operation = Operation::open(Task::Other);
    outbox::order(kind, operation.id, fields);
    operation
}

/// Says whether the outcome was the other good one, and gives its text.
async fn settled(operation: Operation) -> Result<(bool, String), String> {
    match operation.outcome().await {
        (Signal::Failed, why) => Err(why),
        (signal, text) => Ok((signal == Signal::Other, text)),
    }
}

/// The status, then the value of each of `HEAD_FIELDS`, a line each.
#[inline(never)]
fn read_head(text: &str) -> Head {
    let mut lines = text.as_bytes().split(|byte| *byte == b'\n');
    let add_digit = |status: u16, digit: &u8| status.wrapping_mul(10).wrapping_add(u16::from(digit & 15));
    let status = lines.next().unwrap_or_default().iter().fold(0, add_digit);
    let mut headers = Vec::new();
    for (name, value) in HEAD_FIELDS.iter().zip(lines).filter(|(_, value)| !value.is_empty()) {
        headers.push((String::from(*name), String::from_utf8_lossy(value).into()));
    }
    Head { status, headers }
}

impl JsHost {
    fn order_call(&self, kind: &str, call: &ToolCall) -> Operation {
        let fields: [(&str, &dyn Json); 6] = [
            ("agent", &call.agent),
            ("name", &call.name),
            ("callId", &call.call_id),
            ("arguments", &call.arguments),
            ("readOnly", &call.read_only),
            ("maxBytes", &self.max_tool_output_bytes),
        ];
        order(kind, &fields)
    }
}

impl Host for JsHost {
    #[inline(never)]
    fn fetch(&self, request: HttpRequest, sink: ChunkSink) -> impl Stream<Item = HttpEvent> {
        let HttpRequest { url, headers, body, attempt } = request;
        let mut operation = Operation::open(Task::Fetch { body: Cell::new(Some(Box::new(body))), sink });
        let fields: [(&str, &dyn Json); 7] = [
            ("endpoint", &attempt.endpoint),
            ("url", &url),
            ("headers", &headers),
            ("agent", &attempt.agent),
            ("step", &attempt.step),
            ("attempt", &attempt.number),
            ("compaction", &attempt.compaction),
        ];
        outbox::order("fetch", operation.id, &fields);
        poll_fn(move |context| {
            let (signal, payload) = ready!(operation.poll(context));
            operation.is_over = matches!(signal, Signal::Done | Signal::Failed);
            Poll::Ready(match signal {
                Signal::ReadEnough => Some(HttpEvent::Chunk(Vec::new())),
                Signal::Other => Some(HttpEvent::Head(read_head(&payload))),
                Signal::Failed => Some(HttpEvent::Failed(payload)),
                Signal::Done => None,
            })
        })
    }

    async fn tool(&self, call: &ToolCall) -> Result<Vec<Part>, String> {
        match settled(self.order_call("tool", call)).await? {
            (true, parts) => Part::list_from_json(&parts)
                .map_err(|why| String::from("The tool's content is invalid: ") + &why + "."),
            (false, text) => Ok(vec![Part::Text { text: text.into() }]),
        }
    }

    async fn needs_approval(&self, call: &ToolCall) -> Result<bool, String> {
        Ok(settled(self.order_call("screen", call)).await?.0)
    }

    fn sleep(&self, ms: u64) -> impl Future<Output = ()> {
        Sleep::new(ms)
    }

    fn now(&self) -> u64 {
        outbox::now() as u64
    }

    fn random(&self) -> u64 {
        self.random
    }

    async fn admit(&self, attempt: &Attempt) -> Admission {
        if !self.admits {
            return Admission::Allowed(None);
        }
        let Attempt { agent, endpoint, model, usage, .. } = attempt;
        let operation =
            order("admit", &[("agent", agent), ("endpoint", endpoint), ("model", model), ("usage", usage)]);
        match settled(operation).await {
            Ok((true, reason)) => Admission::Denied(reason),
            Ok((false, json)) => {
                Credentials::from_json(&json).map(Some).map_or_else(Admission::Failed, Admission::Allowed)
            }
            Err(why) => Admission::Failed(why),
        }
    }

    async fn check_output(&self, agent: &str, output: &JsonValue) -> Result<(), String> {
        let operation = order("check", &[("agent", &agent), ("output", output)]);
        settled(operation).await.map(drop)
    }

    async fn append(&self, lines: &[String], stored: u64) -> Result<(), String> {
        let operation = Operation::open(Task::Other);
        outbox::append(operation.id, stored, lines);
        settled(operation).await.map(drop)
    }

    fn on_event(&self, event: &Event) {
        outbox::event(event);
    }

    // JavaScript knows the writer: it is the agent whose chunk it has just fed in.
    fn on_delta(&self, _agent: &str, kind: DeltaKind, text: &str) {
        outbox::delta(kind, text);
    }
}
