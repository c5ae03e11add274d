//! The core as a wasm module. One instance holds one session, or one replay.
//!
//! JavaScript drives it: each export feeds one thing in, polls the session's future until it rests, and
//! leaves orders and events with the host (`js/core/instance.ts`). No promise, timer or user code is ever
//! touched from here. That keeps a streamed chunk to one synchronous call, lets user code call back in
//! freely, and turns a panic into one exception from one call.

#![cfg(target_arch = "wasm32")]

mod executor;
mod host;
mod memory;
mod operations;
mod outbox;
mod queries;
mod timer;

use std::cell::RefCell;
use std::future::poll_fn;

use futures::FutureExt;
use ripieno::{Config, Error, ErrorCode, JsonValue, Replay, RunRequest, Session, SpawnRequest, Submission};
use serde::Serialize;
use wasm_bindgen::prelude::wasm_bindgen;

use crate::operations::Signal;
pub use crate::queries::query;

thread_local! {
    /// What has been loaded, until a session is opened on it.
    static REPLAY: RefCell<Option<Replay>> = const { RefCell::new(None) };
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

fn with_replay<T>(action: impl FnOnce(&mut Replay) -> T) -> T {
    REPLAY.with_borrow_mut(|replay| action(replay.get_or_insert_default()))
}

/// Folds journal lines in.
#[wasm_bindgen]
pub fn load(lines: &str) -> String {
    memory::grow_ahead();
    outbox::outcome(&with_replay(|replay| replay.load(lines)))
}

/// Folds a live session's next events in.
#[wasm_bindgen]
pub fn extend(events: &str) -> String {
    outbox::outcome(&with_replay(|replay| replay.extend(events)))
}

/// Opens the session on what has been loaded, and gives its `maxSessionBytes`. `stored` is negative if
/// there is no store.
#[wasm_bindgen]
pub fn open(config: &str, stored: f64, random_high: u32, random_low: u32) -> String {
    let opened = Config::from_json(config).and_then(|(mut config, admits)| {
        config.pattern_matches = Some(outbox::matches);
        let random = (u64::from(random_high) << 32) | u64::from(random_low);
        let host =
            host::JsHost { admits, random, max_tool_output_bytes: config.limits.max_tool_output_bytes };
        let max_session_bytes = config.limits.max_session_bytes;
        let (session, future) = Session::open(
            config,
            host,
            REPLAY.take().unwrap_or_default(),
            (stored >= 0.0).then_some(stored as u64),
        )?;
        SESSION.set(Some(session));
        let mut future = Box::pin(future);
        executor::add(Box::pin(poll_fn(move |context| future.poll_unpin(context).map(|()| outbox::ended()))));
        executor::run();
        Ok(max_session_bytes)
    });
    outbox::outcome(&opened)
}

/// Carries out one of the session's methods. A `reply` order with the same `id` follows.
#[wasm_bindgen]
pub fn command(id: u32, verb: &str, agent: &str, input: &str) {
    fn reply<T: Serialize>(id: u32, mut result: impl Future<Output = Result<T, Error>> + Unpin + 'static) {
        let send = move |result| outbox::reply(id, &outbox::outcome(&result));
        executor::add(Box::pin(poll_fn(move |context| result.poll_unpin(context).map(send))));
    }
    fn ended(id: u32, mut end: impl Future<Output = ()> + Unpin + 'static) {
        reply(id, poll_fn(move |context| end.poll_unpin(context).map(Ok)));
    }
    let start = |session: &Session| {
        match verb {
            "run" => reply(id, session.run(RunRequest::from_json(input)?)),
            "spawn" => reply(id, session.spawn(SpawnRequest::from_json(input)?)),
            "submit" => reply(id, session.submit(agent, Submission::from_json(input)?)),
            "result" => reply(id, session.result(agent)),
            "resume" => reply(id, session.resume()),
            "stop" => reply(id, session.stop(agent)),
            "suspend" => ended(id, session.suspend()),
            "close" => ended(id, session.close()),
            _ => {
                let invalid = || Error::new(ErrorCode::InvalidInput, "A tool's state must be a JSON value.");
                let (name, data) =
                    verb.strip_prefix("tool_state:").zip(JsonValue::parse(input).ok()).ok_or_else(invalid)?;
                reply(id, session.record_tool_state(agent, name, data));
            }
        }
        Ok(())
    };
    if let Some(refused @ Err(_)) = SESSION.with_borrow(|session| session.as_ref().map(start)) {
        outbox::reply(id, &outbox::outcome(&refused));
    }
    executor::run();
}

/// Tells how order `id` came out. The numbers are those of [`Signal`].
#[wasm_bindgen]
pub fn signal(id: u32, signal: u8, payload: String) {
    operations::deliver(id, Signal::from_number(signal), payload);
    executor::run();
}

/// The timer that the last `timer` order set has fired.
#[wasm_bindgen]
pub fn wake() {
    timer::fire();
    executor::run();
}

/// The next bytes of the response to order `id`.
#[wasm_bindgen]
pub fn chunk(id: u32, bytes: &[u8]) {
    if operations::feed(id, bytes) {
        outbox::flush();
    } else {
        operations::deliver(id, Signal::ReadEnough, String::new());
        executor::run();
    }
}

/// Whether order `id` has not been cancelled.
#[wasm_bindgen]
pub fn wanted(id: u32) -> bool {
    operations::is_open(id)
}

/// The body of fetch order `id`. It is written only now, so that many requests never lie in memory at once.
#[wasm_bindgen]
pub fn body(id: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(body) = operations::take_body(id) {
        body.write_to(&mut bytes);
    }
    bytes
}

/// Says whether anyone listens, and returns the last event that was passed over because nobody did.
#[wasm_bindgen]
pub fn observe(is_observed: bool) -> u32 {
    outbox::observe(is_observed)
}
