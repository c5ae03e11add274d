//! The provider's side of the Responses format: it reads requests and writes streams.

use std::collections::VecDeque;
use std::fmt::Write;

use ripieno::wire::Head;
use ripieno::{Attempt, EventKind, HttpEvent, HttpRequest, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use super::World;

/// A request as the provider received it.
pub struct Request {
    pub attempt: Attempt,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub input: Vec<Entry>,
    /// The `request_started` event that counted it.
    pub seq: u32,
    /// When it was sent, in milliseconds since the world began.
    pub at: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    User(String),
    Assistant(String),
    Reasoning(String),
    Call { id: String, name: String, arguments: String },
    Output { id: String, text: String },
}

#[derive(Deserialize)]
struct WireBody {
    input: Vec<WireEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireEntry {
    r#type: String,
    content: Value,
    output: Value,
    call_id: String,
    name: String,
    arguments: String,
    encrypted_content: String,
}

fn text_of(content: Value) -> String {
    let of_part = |part: &Value| part["text"].as_str().or(part["image_url"].as_str()).unwrap().to_owned();
    match content {
        Value::String(text) => text,
        parts => parts.as_array().unwrap().iter().map(of_part).collect::<Vec<_>>().join("\n"),
    }
}

impl From<WireEntry> for Entry {
    fn from(entry: WireEntry) -> Entry {
        let WireEntry { call_id: id, name, arguments, .. } = entry;
        match &*entry.r#type {
            "message" => Entry::Assistant(text_of(entry.content)),
            "reasoning" => Entry::Reasoning(entry.encrypted_content),
            "function_call" => Entry::Call { id, name, arguments },
            "function_call_output" => Entry::Output { id, text: text_of(entry.output) },
            _ => Entry::User(text_of(entry.content)),
        }
    }
}

impl Request {
    pub fn new(request: HttpRequest, world: &World) -> Request {
        let HttpRequest { url, headers, attempt, body: unwritten } = request;
        let mut body = Vec::new();
        unwritten.write_to(&mut body);
        let body = String::from_utf8(body).unwrap();
        let input = serde_json::from_str::<WireBody>(&body).unwrap().input;
        let events = world.events.borrow();
        let mut own = events.iter().rev().filter(|event| event.agent == attempt.agent);
        let started = own.find(|event| matches!(event.kind, EventKind::RequestStarted { .. }));
        let (input, seq) =
            (input.into_iter().map(Entry::from).collect(), started.map_or(0, |event| event.seq));
        Request { attempt, url, headers, body, input, seq, at: world.elapsed() }
    }

    /// Fails where a provider would answer 400.
    pub fn assert_valid_history(&self) {
        let mut open = VecDeque::new();
        let mut is_answering = false;
        for entry in &self.input {
            let is_valid = match entry {
                Entry::Call { id, arguments, .. } => {
                    let is_new = !open.contains(&id);
                    open.push_back(id);
                    is_new && !is_answering && serde_json::from_str::<Value>(arguments).is_ok()
                }
                Entry::Output { id, .. } => {
                    is_answering = open.len() > 1;
                    open.pop_front() == Some(id)
                }
                Entry::User(_) => open.is_empty(),
                Entry::Assistant(_) | Entry::Reasoning(_) => !is_answering,
            };
            assert!(is_valid, "invalid history at {entry:?} in {:#?}", self.input);
        }
        let ends_well = matches!(self.input.last(), Some(Entry::User(_) | Entry::Output { .. }));
        assert!(open.is_empty() && ends_well, "invalid history at the end of {:#?}", self.input);
    }

    pub fn field(&self, name: &str) -> Value {
        serde_json::from_str::<Value>(&self.body).unwrap()[name].take()
    }

    pub fn instructions(&self) -> String {
        self.field("instructions").as_str().unwrap().into()
    }

    pub fn tools(&self) -> Vec<String> {
        let tools = self.field("tools");
        tools.as_array().into_iter().flatten().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    pub fn tool(&self, name: &str) -> Value {
        self.field("tools").as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap().clone()
    }

    pub fn user_texts(&self) -> Vec<&str> {
        self.input
            .iter()
            .filter_map(|entry| if let Entry::User(text) = entry { Some(&**text) } else { None })
            .collect()
    }

    pub fn last_user_text(&self) -> &str {
        self.user_texts().last().unwrap()
    }

    pub fn outputs(&self) -> Vec<&str> {
        self.input
            .iter()
            .filter_map(|entry| if let Entry::Output { text, .. } = entry { Some(&**text) } else { None })
            .collect()
    }

    /// The results that came as user messages.
    pub fn notifications(&self) -> Vec<Value> {
        let inside = |text: &str| {
            let json = text.strip_prefix("<subagent_notification>\n")?;
            Some(serde_json::from_str(json.strip_suffix("\n</subagent_notification>").unwrap()).unwrap())
        };
        self.user_texts().into_iter().filter_map(inside).collect()
    }

    pub fn count(&self, text: &str) -> usize {
        self.body.matches(text).count()
    }
}

/// What a model answers.
#[derive(Clone, Default)]
pub struct Reply {
    pub reasoning: Option<String>,
    pub text: Option<String>,
    /// Names and arguments.
    pub calls: Vec<(String, String)>,
    pub usage: Option<Usage>,
    /// Why the response is incomplete, such as `max_output_tokens`.
    pub incomplete: Option<&'static str>,
}

impl Reply {
    /// The head, then one chunk for each event. Call ids start again in every response, as some servers' do.
    pub fn stream(&self) -> Vec<HttpEvent> {
        let quote = |text: &str| serde_json::to_string(text).unwrap();
        let mut stream = vec![head(200, &[("content-type", "text/event-stream")])];
        let mut emit = |name: &str, fields: String| {
            let event =
                format!("event: response.{name}\ndata: {{\"type\":\"response.{name}\",{fields}}}\n\n");
            stream.push(HttpEvent::Chunk(event.into_bytes()));
        };
        let mut items = Vec::new();
        if let Some(thought) = &self.reasoning {
            let fields = format!(r#""summary":[],"encrypted_content":{}"#, quote(thought));
            items.push((
                r#""type":"reasoning","id":"rs""#.to_owned(),
                "reasoning_summary_text",
                thought,
                fields,
            ));
        }
        if let Some(text) = &self.text {
            let fields = format!(r#""content":[{{"type":"output_text","text":{}}}]"#, quote(text));
            items.push((r#""type":"message","role":"assistant""#.into(), "output_text", text, fields));
        }
        for (number, (name, arguments)) in self.calls.iter().enumerate() {
            let opening =
                format!(r#""type":"function_call","call_id":"call_{number}","name":{}"#, quote(name));
            items.push((
                opening,
                "function_call_arguments",
                arguments,
                format!(r#""arguments":{}"#, quote(arguments)),
            ));
        }
        let count = items.len();
        for (index, (opening, kind, text, fields)) in items.into_iter().enumerate() {
            emit("output_item.added", format!(r#""output_index":{index},"item":{{{opening}}}"#));
            let (first, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
            for delta in [first, rest].into_iter().filter(|delta| !delta.is_empty()) {
                emit(&format!("{kind}.delta"), format!(r#""output_index":{index},"delta":{}"#, quote(delta)));
            }
            if self.incomplete.is_none() || index + 1 < count {
                emit("output_item.done", format!(r#""output_index":{index},"item":{{{opening},{fields}}}"#));
            }
        }
        let status = if self.incomplete.is_some() { "incomplete" } else { "completed" };
        let mut response = format!(r#""status":"{status}""#);
        if let Some(reason) = self.incomplete {
            write!(response, r#","incomplete_details":{{"reason":"{reason}"}}"#).unwrap();
        }
        if let Some(Usage { input, cached_input, output }) = self.usage {
            let details = format!(r#""input_tokens_details":{{"cached_tokens":{cached_input}}}"#);
            write!(response, r#","usage":{{"input_tokens":{input},"output_tokens":{output},{details}}}"#)
                .unwrap();
        }
        emit(status, format!(r#""response":{{{response}}}"#));
        stream
    }

    /// An error status, with an error body.
    pub fn refusal(status: u16, message: &str, headers: &[(&str, &str)]) -> Vec<HttpEvent> {
        let body = json!({"error": {"message": message}}).to_string();
        vec![head(status, headers), HttpEvent::Chunk(body.into_bytes())]
    }
}

fn head(status: u16, headers: &[(&str, &str)]) -> HttpEvent {
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    HttpEvent::Head(Head { status, headers })
}
