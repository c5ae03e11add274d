//! What the core needs from the world: HTTP, tools, time and randomness.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::thread;
use std::time::{Duration, SystemTime};

use futures::channel::mpsc::{Sender, channel};
use futures::executor::block_on;
use futures::{SinkExt, Stream};
use futures_timer::Delay;
use ripieno::wire::{HEAD_FIELDS, Head};
use ripieno::{ChunkSink, Event, EventKind, Host, HttpEvent, HttpRequest, Part, ToolCall};

pub struct NativeHost {
    client: ureq::Agent,
}

impl NativeHost {
    pub fn new() -> NativeHost {
        // The core reads error bodies itself, and a redirect could carry the key to another host.
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        NativeHost { client: config.build().into() }
    }
}

/// Passes a reply on as it arrives, until it ends or the session drops the stream.
fn post(
    client: &ureq::Agent,
    request: HttpRequest,
    events: &mut Sender<HttpEvent>,
) -> Result<(), Box<dyn Error>> {
    let mut body = Vec::new();
    request.body.write_to(&mut body);
    let with_headers = request
        .headers
        .iter()
        .fold(client.post(&request.url), |post, (name, value)| post.header(name, value));
    let response = with_headers.send(body)?;

    let field = |name: &&str| Some((name.to_string(), response.headers().get(*name)?.to_str().ok()?.into()));
    let head =
        Head { status: response.status().as_u16(), headers: HEAD_FIELDS.iter().filter_map(field).collect() };
    block_on(events.send(HttpEvent::Head(head)))?;

    let (mut reader, mut buffer) = (response.into_body().into_reader(), [0; 16 * 1024]);
    while let length @ 1.. = reader.read(&mut buffer)? {
        block_on(events.send(HttpEvent::Chunk(buffer[..length].to_vec())))?;
    }
    Ok(())
}

impl Host for NativeHost {
    fn fetch(&self, request: HttpRequest, _: ChunkSink) -> impl Stream<Item = HttpEvent> {
        let (client, (mut events, stream)) = (self.client.clone(), channel(4));
        thread::spawn(move || {
            if let Err(error) = post(&client, request, &mut events) {
                let _ = block_on(events.send(HttpEvent::Failed(error.to_string())));
            }
        });
        stream
    }

    /// The core has already checked the tool's name, and the arguments against its schema.
    async fn tool(&self, call: &ToolCall) -> Result<Vec<Part>, String> {
        let arguments: serde_json::Value =
            serde_json::from_str(call.arguments.source()).map_err(|error| error.to_string())?;
        let count = arguments["text"].as_str().unwrap_or_default().split_whitespace().count();
        Ok(vec![Part::Text { text: format!("{count} words").into() }])
    }

    async fn sleep(&self, ms: u64) {
        Delay::new(Duration::from_millis(ms)).await;
    }

    fn now(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
    }

    fn random(&self) -> u64 {
        RandomState::new().hash_one(())
    }

    fn on_event(&self, event: &Event) {
        let agent = &event.agent;
        match &event.kind {
            EventKind::AgentSpawned(spawn) => eprintln!("{agent} starts, as {}", spawn.nickname),
            EventKind::ToolStarted { tool, .. } => eprintln!("{agent} calls {tool}"),
            EventKind::Retrying { message, .. } => eprintln!("{agent} will try again: {message}"),
            EventKind::TaskFinished { outcome, .. } => eprintln!("{agent} is {}", outcome.as_str()),
            _ => {}
        }
    }
}
