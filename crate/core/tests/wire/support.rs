use std::sync::Arc;

use ripieno::wire::{Body, DeltaKind, Endpoint, Failure, Head, Reader, Response};
use ripieno::{Api, Item, ItemKind, Profile};
use serde_json::Value;

pub const APIS: [Api; 3] = [Api::Responses, Api::Chat, Api::Messages];
/// Sat, 02 Jan 2027 00:00:00 GMT.
pub const NOW_MS: u64 = 1_798_848_000_000;

pub fn profile_at(api: Api, base_url: &str, model: &str) -> Profile {
    let endpoint = Endpoint::resolve(api, Some(base_url), model).unwrap();
    Profile {
        api,
        model: model.into(),
        provider: endpoint.provider,
        dialect: endpoint.dialect,
        max_output_tokens: None,
        reasoning_effort: None,
        service_tier: None,
        instructions: "".into(),
        tools: Vec::new(),
    }
}

pub fn profile(api: Api) -> Profile {
    profile_at(api, "http://localhost/v1", "model")
}

pub fn head(status: u16, headers: &[(&str, &str)]) -> Head {
    Head { status, headers: headers.iter().map(|&(name, value)| (name.into(), value.into())).collect() }
}

/// Events as a stream, with no names.
pub fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub deltas: Vec<(DeltaKind, String)>,
    pub result: Result<Response, Failure>,
}

pub fn read_chunks<'a>(
    profile: &Profile,
    head: &Head,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Outcome {
    let mut reader = Reader::new(profile, head.clone(), NOW_MS);
    let mut deltas = Vec::new();
    let pushed = chunks
        .into_iter()
        .try_for_each(|chunk| reader.push(chunk, &mut |kind, text| deltas.push((kind, text.to_owned()))));
    Outcome { deltas, result: pushed.and_then(|()| reader.finish()) }
}

/// Reads a body whole, byte by byte and cut in two at every byte, which must all agree.
pub fn read_reply(profile: &Profile, head: &Head, body: &[u8]) -> Outcome {
    let whole = read_chunks(profile, head, [body]);
    assert_eq!(read_chunks(profile, head, body.chunks(1)), whole, "byte by byte");
    // Cutting a long recording everywhere takes minutes in a debug build.
    let step = if cfg!(debug_assertions) { (body.len() / 2000).pow(2) + 1 } else { 1 };
    for at in (0..body.len()).step_by(step) {
        assert_eq!(read_chunks(profile, head, [&body[..at], &body[at..]]), whole, "cut at {at}");
    }
    whole
}

pub fn read_from(profile: &Profile, stream: &str) -> Outcome {
    read_reply(profile, &head(200, &[("content-type", "text/event-stream")]), stream.as_bytes())
}

pub fn read(api: Api, stream: &str) -> Outcome {
    read_from(&profile(api), stream)
}

impl Outcome {
    #[track_caller]
    pub fn response(&self) -> &Response {
        self.result.as_ref().unwrap()
    }

    #[track_caller]
    pub fn failure(&self) -> &Failure {
        self.result.as_ref().unwrap_err()
    }

    /// The items, a line each.
    #[track_caller]
    pub fn lines(&self) -> Vec<String> {
        let line = |item: &Item| match (&item.call_id, &item.name) {
            (Some(id), Some(name)) if item.failed => format!("cut {id} {name} {}", item.text),
            (Some(id), Some(name)) => format!("{id} {name} {}", item.text),
            _ => format!("{:?}: {}", item.kind, item.text),
        };
        self.response().items.iter().map(line).collect()
    }

    pub fn shown(&self, kind: DeltaKind) -> Vec<&str> {
        self.deltas.iter().filter(|delta| delta.0 == kind).map(|delta| delta.1.as_str()).collect()
    }

    /// The transcript after this response: a question, the response, its calls' outputs or a reply.
    pub fn history(&self) -> Vec<Item> {
        let items = &self.response().items;
        let result = |call: &Item| {
            let failed = call.failed || serde_json::from_str::<Value>(&call.text.decode()).is_err();
            Some(Item { failed, ..output(&call.call_id.as_ref()?.decode(), "ok") })
        };
        let mut after: Vec<Item> = items.iter().filter_map(result).collect();
        if after.is_empty() {
            after.push(user("More."));
        }
        [vec![user("Hi.")], items.clone(), after].concat()
    }
}

pub fn user(text: &str) -> Item {
    Item::new(ItemKind::User, text)
}

pub fn answer(text: &str) -> Item {
    Item::new(ItemKind::Answer, text)
}

pub fn call(id: &str, name: &str, arguments: &str) -> Item {
    Item { call_id: Some(id.into()), name: Some(name.into()), ..Item::new(ItemKind::ToolCall, arguments) }
}

pub fn output(id: &str, text: &str) -> Item {
    Item { call_id: Some(id.into()), ..Item::new(ItemKind::ToolOutput, text) }
}

pub fn write(profile: &Profile, inherited: &[Item], items: &[Item]) -> String {
    let shared = |items: &[Item]| items.iter().cloned().map(Arc::new).collect::<Vec<_>>();
    let body = Body {
        profile: Arc::new(profile.clone()),
        cache_key: "key".into(),
        inherited: shared(inherited).into(),
        items: shared(items),
    };
    let mut out = Vec::new();
    body.write_to(&mut out);
    String::from_utf8(out).unwrap()
}

pub fn request(profile: &Profile, items: &[Item]) -> Value {
    let text = write(profile, &[], items);
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// The transcript in a request.
pub fn transcript(profile: &Profile, items: &[Item]) -> Value {
    request(profile, items)[if profile.api == Api::Responses { "input" } else { "messages" }].take()
}
