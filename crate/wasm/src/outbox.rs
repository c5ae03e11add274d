//! What the module hands to JavaScript. Orders and events go as batches of JSON, in the shapes of
//! `js/core/messages.ts`. Deltas go as one string and its cuts, which costs far less than an object each.

use std::cell::RefCell;

use ripieno::wire::DeltaKind;
use ripieno::{Error, Event};
use serde::Serialize;
use wasm_bindgen::prelude::wasm_bindgen;

/// A larger batch would only raise the memory's high-water mark.
const BATCH_BYTES: usize = 16 << 10;

// These only queue or compute. None runs user code, and none throws.
#[wasm_bindgen(js_namespace = host)]
extern "C" {
    pub fn now() -> f64;
    pub fn matches(pattern: &str, text: &str) -> bool;
    fn batch(json: &str);
    #[wasm_bindgen(js_name = append)]
    fn append_lines(id: u32, stored: f64, lines: &str);
    /// `ends` are in UTF-16 units.
    fn deltas(reasoning: bool, text: &str, ends: &[u32]);
    #[wasm_bindgen(js_name = delta)]
    fn one_delta(reasoning: bool, text: &str);
}

/// At most one of `json` and `ends` has anything in it, which keeps the two in order.
struct Outbox {
    json: Vec<u8>,
    reasoning: bool,
    text: String,
    ends: Vec<u32>,
    is_observed: bool,
    last_unobserved: u32,
}

thread_local! {
    static OUTBOX: RefCell<Outbox> = const {
        RefCell::new(Outbox {
            json: Vec::new(),
            reasoning: false,
            text: String::new(),
            ends: Vec::new(),
            is_observed: false,
            last_unobserved: 0,
        })
    };
}

/// A value that can be written as JSON, behind one function so that each type's code exists once.
pub trait Json {
    fn write(&self, out: &mut Vec<u8>);
}

impl<T: Serialize> Json for T {
    fn write(&self, out: &mut Vec<u8>) {
        ripieno::write_json(out, self);
    }
}

impl Outbox {
    fn flush_json(&mut self) {
        if !self.json.is_empty() {
            self.json.push(b']');
            batch(std::str::from_utf8(&self.json).unwrap_or_default());
            self.json.clear();
            self.json.shrink_to(2 * BATCH_BYTES);
        }
    }

    fn flush_deltas(&mut self) {
        match self.ends.len() {
            0 => return,
            1 => one_delta(self.reasoning, &self.text),
            _ => deltas(self.reasoning, &self.text, &self.ends),
        }
        self.text.clear();
        self.ends.clear();
    }
}

fn push(write: &dyn Fn(&mut Vec<u8>)) {
    OUTBOX.with_borrow_mut(|outbox| {
        outbox.flush_deltas();
        outbox.json.push(if outbox.json.is_empty() { b'[' } else { b',' });
        write(&mut outbox.json);
        if outbox.json.len() > BATCH_BYTES {
            outbox.flush_json();
        }
    });
}

pub fn flush() {
    OUTBOX.with_borrow_mut(|outbox| {
        outbox.flush_json();
        outbox.flush_deltas();
    });
}

pub fn observe(is_observed: bool) -> u32 {
    OUTBOX.with_borrow_mut(|outbox| {
        outbox.is_observed = is_observed;
        outbox.last_unobserved
    })
}

pub fn event(event: &Event) {
    let is_observed = OUTBOX.with_borrow_mut(|outbox| {
        if !outbox.is_observed {
            outbox.last_unobserved = event.seq;
        }
        outbox.is_observed
    });
    if is_observed {
        push(&|out| event.write(out));
    }
}

pub fn delta(kind: DeltaKind, text: &str) {
    OUTBOX.with_borrow_mut(|outbox| {
        if !outbox.is_observed {
            return;
        }
        outbox.flush_json();
        let reasoning = matches!(kind, DeltaKind::Reasoning);
        if outbox.reasoning != reasoning {
            outbox.flush_deltas();
            outbox.reasoning = reasoning;
        }
        // Each character is one unit, counted at its first byte, or two if it has four bytes.
        let units: u32 =
            text.bytes().map(|byte| u32::from(byte & 0xC0 != 0x80) + u32::from(byte >= 0xF0)).sum();
        outbox.ends.push(outbox.ends.last().unwrap_or(&0) + units);
        outbox.text.push_str(text);
    });
}

fn write_fields(out: &mut Vec<u8>, fields: &[(&str, &dyn Json)]) {
    for (name, value) in fields {
        out.extend_from_slice(b",\"");
        out.extend_from_slice(name.as_bytes());
        out.extend_from_slice(b"\":");
        value.write(out);
    }
}

pub fn order(kind: &str, id: u32, fields: &[(&str, &dyn Json)]) {
    push(&|out| {
        out.extend_from_slice(br#"{"order":"#);
        kind.write(out);
        write_fields(out, &[("id", &id)]);
        write_fields(out, fields);
        out.push(b'}');
    });
}

/// Lines go as they are: inside a batch they would be escaped and parsed for nothing.
pub fn append(id: u32, stored: u64, lines: &[String]) {
    flush();
    let mut text = String::new();
    for line in lines {
        text.push('\n');
        text.push_str(line);
    }
    append_lines(id, stored as f64, text.get(1..).unwrap_or_default());
}

pub fn ended() {
    order("ended", 0, &[]);
}

/// `outcome` is what [`outcome`] returns.
pub fn reply(id: u32, outcome: &str) {
    push(&|out| {
        out.extend_from_slice(br#"{"order":"reply","id":"#);
        id.write(out);
        out.push(b',');
        out.extend_from_slice(&outcome.as_bytes()[1..]);
    });
}

/// `{"ok": ...}` or `{"error": ...}`.
pub fn outcome<T: Serialize>(result: &Result<T, Error>) -> String {
    fn wrap(opening: &str, value: &dyn Json) -> String {
        let mut out = opening.as_bytes().to_vec();
        value.write(&mut out);
        out.push(b'}');
        String::from_utf8(out).unwrap_or_default()
    }
    match result {
        Ok(value) => wrap(r#"{"ok":"#, value),
        Err(error) => wrap(r#"{"error":"#, error),
    }
}
