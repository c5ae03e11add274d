//! What the crate costs on one thread, with a scripted model that answers at once: `cargo bench -p ripieno`

use std::cell::Cell;
use std::future::{pending, ready};
use std::hint::black_box;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use futures::future::join;
use futures::{Stream, StreamExt, stream};
use ripieno::wire::{DeltaKind, Head};
use ripieno::{Api, Attempt, ChunkSink, Config, Host, HttpEvent, HttpRequest, Model, Part, Replay};
use ripieno::{ROOT_PATH, Session, Tool, ToolCall};
use serde_json::{Value, json};

type Response = Rc<[Vec<u8>]>;

struct Scripted {
    script: Box<dyn Fn(&Attempt) -> Response>,
    deltas: Rc<Cell<usize>>,
}

impl Host for Scripted {
    fn fetch(&self, request: HttpRequest, _: ChunkSink) -> impl Stream<Item = HttpEvent> {
        let mut body = Vec::new();
        request.body.write_to(&mut body);
        black_box(body);
        let chunks = (self.script)(&request.attempt);
        let head = HttpEvent::Head(Head { status: 200, headers: Vec::new() });
        let body = (0..chunks.len()).map(move |index| HttpEvent::Chunk(chunks[index].clone()));
        stream::once(ready(head)).chain(stream::iter(body))
    }

    async fn tool(&self, _: &ToolCall) -> Result<Vec<Part>, String> {
        Ok(vec![Part::Text { text: "let café = \"naïve\";\n".repeat(90).into() }])
    }

    fn sleep(&self, _: u64) -> impl Future<Output = ()> {
        pending()
    }

    fn now(&self) -> u64 {
        0
    }

    fn random(&self) -> u64 {
        0
    }

    fn on_delta(&self, _: &str, _: DeltaKind, _: &str) {
        self.deltas.set(self.deltas.get() + 1);
    }
}

/// A Chat Completions stream, with an event to a chunk.
fn response(deltas: impl Iterator<Item = Value>) -> Response {
    let event = |choice| format!("data: {}\n\n", json!({ "id": "c", "model": "m", "choices": [choice] }));
    let events = deltas.map(|delta| event(json!({ "index": 0, "delta": delta })));
    let ending = [event(json!({ "index": 0, "finish_reason": "stop" })), "data: [DONE]\n\n".into()];
    events.chain(ending).map(String::into_bytes).collect()
}

fn words(count: usize) -> Response {
    response((0..count).map(|index| json!({ "content": format!(" wörd{index}") })))
}

fn calls(calls: impl Iterator<Item = (&'static str, Value)>) -> Response {
    response(calls.enumerate().map(|(index, (name, arguments))| {
        let function = json!({ "name": name, "arguments": arguments.to_string() });
        json!({ "tool_calls": [{ "index": index, "id": format!("c{index}"), "function": function }] })
    }))
}

/// Times one run, which must stream `deltas`, and gives its journal.
fn run(deltas: usize, script: impl Fn(&Attempt) -> Response + 'static) -> (Duration, String) {
    let mut config = Config::new(Model { context_window: 1 << 40, ..Model::new(Api::Chat, "scripted") });
    config.tools.push(Tool::new("lookup", "Looks it up."));
    let limits = &mut config.limits;
    (limits.max_threads, limits.max_spawns, limits.max_requests) = (1 << 20, 1 << 20, 1 << 20);
    limits.max_session_bytes = 1 << 30;
    let host = Scripted { script: Box::new(script), deltas: Rc::default() };
    let seen = host.deltas.clone();

    let start = Instant::now();
    let (session, driver) = Session::new(config, host).unwrap();
    let conversation = async {
        session.run("Go.".into()).await.unwrap();
        session.close().await;
    };
    block_on(join(conversation, driver));
    let time = start.elapsed();
    assert_eq!(seen.get(), deltas);
    (time, session.read(|journal, _| journal.lines().map(|line| line + "\n").collect()))
}

fn stream(deltas: usize) -> Duration {
    let answer = words(deltas);
    run(deltas, move |_| answer.clone()).0
}

fn fan_out(agents: usize) -> (Duration, String) {
    let spawn = |index| ("spawn_agent", json!({ "task_name": format!("a{index}"), "message": "Check it." }));
    let delegate = calls((0..agents).map(spawn).chain([("wait_agent", json!({}))]));
    let (lookup, answer, done) = (calls([("lookup", json!({}))].into_iter()), words(200), words(0));
    run(agents * 200, move |attempt| {
        match (&*attempt.agent == ROOT_PATH, attempt.step) {
            (true, 0) => &delegate,
            (true, _) => &done,
            (false, 0 | 1) => &lookup,
            (false, _) => &answer,
        }
        .clone()
    })
}

fn long_run(turns: usize) -> Duration {
    let (lookup, answer) = (calls([("lookup", json!({}))].into_iter()), words(1));
    run(1, move |attempt| if (attempt.step as usize) < turns { &lookup } else { &answer }.clone()).0
}

fn restore(megabytes: usize) -> Duration {
    let journal = fan_out(megabytes * 100).1;
    let end = journal.as_bytes()[..megabytes * 1_000_000].iter().rposition(|byte| *byte == b'\n').unwrap();
    let (start, mut replay) = (Instant::now(), Replay::default());
    replay.load(&journal[..end]).unwrap();
    start.elapsed()
}

fn main() {
    type Case = (&'static str, usize, fn(usize) -> Duration);
    let cases: [Case; 4] = [
        ("Deltas, one per chunk", 20_000, stream),
        ("Sub-agents, each with 2 calls and 200 deltas", 1_000, |agents| fan_out(agents).0),
        ("Tool turns in a row, with 2 KB results", 100, long_run),
        ("Restoring a journal, in MB", 1, restore),
    ];
    println!("| Milliseconds, median of 5 | N | At N | At 10 N |\n|---|--:|--:|--:|");
    for (name, size, case) in cases {
        let [small, large] = [size, size * 10].map(|size| {
            let mut times = [(); 5].map(|()| case(size));
            times.sort();
            times[2].as_secs_f64() * 1000.0
        });
        println!("| {name} | {size} | {small:.1} | {large:.1} |");
    }
}
