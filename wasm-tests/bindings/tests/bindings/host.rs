//! Plays JavaScript's part by hand.

use ripieno_wasm as module;
use serde_json::{Value, json};
use wasm_bindgen::prelude::wasm_bindgen;

pub const DONE: u8 = 0;
pub const FAILED: u8 = 1;
pub const OTHER: u8 = 2;
pub const NO_STORE: f64 = -1.0;
/// The id of the command that [`run`] gives.
pub const RUN: u32 = 7;

#[wasm_bindgen]
extern "C" {
    fn eval(source: &str);
    #[wasm_bindgen(js_namespace = host)]
    fn take() -> String;
    /// What the last `timer` order asked for.
    #[wasm_bindgen(js_namespace = host, js_name = timerMs)]
    pub fn timer_ms() -> u32;
}

/// What the module has handed over since the last look.
#[derive(Debug)]
pub struct Heard(pub Vec<Value>);

pub fn heard() -> Heard {
    Heard(parse(&take()).as_array().unwrap().clone())
}

impl Heard {
    pub fn all(&self, order: &str) -> Vec<&Value> {
        self.0.iter().filter(|output| output["order"] == order).collect()
    }

    pub fn one(&self, order: &str) -> &Value {
        let found = self.all(order);
        assert_eq!(found.len(), 1, "`{order}` orders in {self:?}");
        found[0]
    }

    pub fn id(&self, order: &str) -> u32 {
        self.one(order)["id"].as_u64().unwrap() as u32
    }

    pub fn cancels(&self, id: u32) -> bool {
        self.all("cancel").iter().any(|order| order["id"] == id)
    }
}

pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

/// Opens a session with a model and `options`. All tests share one instance, so this replaces the last one's.
pub fn open(mut options: Value, stored: f64) -> Value {
    eval(include_str!("host.js"));
    module::command(0, "close", "/root", "{}");
    options["model"] = json!({ "api": "chat", "name": "m", "baseUrl": "/v1", "apiKey": "key" });
    module::observe(false);
    let outcome = parse(&module::open(&options.to_string(), stored, 1, 2));
    heard();
    outcome
}

pub fn command(id: u32, verb: &str, input: Value) -> Heard {
    module::command(id, verb, "/root", &input.to_string());
    heard()
}

pub fn signal(id: u32, signal: u8, text: &str) -> Heard {
    module::signal(id, signal, text.into());
    heard()
}

pub fn chunk(id: u32, bytes: impl AsRef<[u8]>) -> Heard {
    module::chunk(id, bytes.as_ref());
    heard()
}

pub fn wake() -> Heard {
    module::wake();
    heard()
}

pub fn run() -> Heard {
    command(RUN, "run", json!({ "text": "Grüße" }))
}

/// Answers the fetch in `ordered` with a stream's head, and gives its id.
pub fn accept(ordered: &Heard) -> u32 {
    let id = ordered.id("fetch");
    signal(id, OTHER, &head(200, "content-type", "text/event-stream"));
    id
}

/// A response's head with one header.
pub fn head(status: u16, name: &str, value: &str) -> String {
    let fields: Vec<String> =
        serde_json::from_value(parse(&module::query("head_fields", 0, "", 0))["ok"].take()).unwrap();
    let values: Vec<&str> = fields.iter().map(|field| if field == name { value } else { "" }).collect();
    format!("{status}\n{}", values.join("\n"))
}

pub fn event(delta: Value) -> String {
    format!("data: {}\n\n", json!({ "choices": [{ "index": 0, "delta": delta }] }))
}

/// Sends a last delta and the end of the response.
pub fn finish(id: u32, delta: Value) -> Heard {
    let end = json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": "stop" }] });
    module::chunk(id, format!("{}data: {end}\n\ndata: [DONE]\n\n", event(delta)).as_bytes());
    signal(id, DONE, "")
}
