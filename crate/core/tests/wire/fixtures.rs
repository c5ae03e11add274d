//! Recordings of real providers, if `RIPIENO_STREAMS` names a folder of them with an `expected.json`.

use std::fs;
use std::path::PathBuf;

use ripieno::wire::{DeltaKind, FailureKind, Finish};
use ripieno::{Api, ItemKind};
use serde_json::{Map, Value, json};

use crate::support::*;

#[test]
fn every_recording_gives_its_expected_result() {
    let Some(folder) = std::env::var_os("RIPIENO_STREAMS").map(PathBuf::from) else {
        return eprintln!("skipped: RIPIENO_STREAMS is not set");
    };
    let cases: Map<String, Value> =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    assert!(!cases.is_empty());
    for (name, expected) in &cases {
        println!("{name}");
        let api = APIS
            [["responses", "chat", "messages"].iter().position(|name| expected["wire"] == *name).unwrap()];
        let head = head(expected["http_status"].as_u64().unwrap() as u16, &[]);
        let outcome = read_reply(&profile(api), &head, &fs::read(folder.join(name)).unwrap());
        match expected.get("error") {
            Some(error) => check_failure(&outcome, error),
            None => check_response(api, &outcome, expected),
        }
    }
}

fn check_failure(outcome: &Outcome, expected: &Value) {
    let failure = outcome.failure();
    for field in ["code", "message"] {
        let text = expected[field].as_str().map_or_else(|| expected[field].to_string(), str::to_owned);
        assert!(failure.message.contains(text.trim_end_matches('.')), "{failure}");
    }
    assert_eq!(failure.kind == FailureKind::Overflow, expected["kind"] == "context_overflow");
    if let Some(retryable) = expected["retryable"].as_bool() {
        assert_eq!(matches!(failure.kind, FailureKind::Transient | FailureKind::RateLimited), retryable);
    }
}

fn check_response(api: Api, outcome: &Outcome, expected: &Value) {
    let response = outcome.response();
    for (field, delta, kinds) in [
        ("text", DeltaKind::Text, &[ItemKind::Answer, ItemKind::Commentary][..]),
        ("reasoning", DeltaKind::Reasoning, &[ItemKind::Reasoning]),
    ] {
        let items = response.items.iter().filter(|item| kinds.contains(&item.kind));
        let text = expected[field].as_str().unwrap_or("");
        assert_eq!(items.map(|item| item.text.decode()).collect::<String>(), text);
        assert_eq!(outcome.shown(delta).concat(), text);
    }
    let calls = response.items.iter().filter(|item| item.kind == ItemKind::ToolCall).map(|call| {
        let mut json = json!({"id": call.call_id, "name": call.name, "arguments": null});
        match call.failed {
            true => json["raw_arguments"] = json!(call.text),
            false => json["arguments"] = serde_json::from_str(&call.text.decode()).unwrap(),
        }
        json
    });
    assert_eq!(calls.collect::<Value>(), expected["tool_calls"]);
    if let Some(finish) = expected["finish"].as_str() {
        let names = [("stop", Finish::Stop), ("tool_calls", Finish::ToolCalls), ("length", Finish::Length)];
        assert!(names.contains(&(finish, response.finish)), "{:?}", response.finish);
    }
    let usage = response.usage.map(|usage| json!({"input": usage.input, "output": usage.output}));
    assert_eq!(usage.as_ref(), expected.get("usage"));

    let next = request(&profile(api), &outcome.history()).to_string();
    for (index, state) in expected["must_echo"].as_array().into_iter().flatten().enumerate() {
        let copies = [state, &expected["may_echo_instead"][index]];
        assert!(copies.iter().filter_map(|copy| copy.as_str()).any(|copy| next.contains(copy)), "{next}");
    }
}
