use ripieno::wire::{DeltaKind, FailureKind, Finish};
use ripieno::{Api, Usage};
use serde_json::{Value, json};

use crate::support::*;

pub fn start(index: usize, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

pub fn delta(index: usize, field: &str, text: &str) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": {field: text}})
}

pub fn end(reason: &str) -> Value {
    json!({"type": "message_delta", "delta": {"stop_reason": reason}})
}

pub fn tool_use(id: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": "f", "input": input})
}

#[test]
fn overlapping_blocks_are_told_apart_by_index() {
    let outcome = read(
        Api::Messages,
        &sse(&[
            json!({"type": "ping"}),
            start(0, json!({"type": "thinking", "thinking": ""})),
            start(1, json!({"type": "text", "text": "Lo"})),
            start(2, tool_use("a", Value::Null)),
            start(3, tool_use("b", json!({}))),
            delta(2, "partial_json", "{\"x\":"),
            delta(0, "thinking", "Hm."),
            delta(3, "partial_json", ""),
            delta(1, "text", "ok."),
            delta(2, "partial_json", "1}"),
            json!({"type": "message_stop"}),
        ]),
    );
    assert_eq!(outcome.lines(), ["Reasoning: Hm.", "Commentary: Look.", r#"a f {"x":1}"#, "b f {}"]);
    assert_eq!(outcome.shown(DeltaKind::Text), ["Lo", "ok."]);
    assert_eq!(outcome.response().finish, Finish::ToolCalls);
}

#[test]
fn input_in_the_opening_event_holds_unless_deltas_follow() {
    let events = [
        start(0, tool_use("a", json!({"x": 1}))),
        delta(0, "partial_json", ""),
        start(1, tool_use("b", json!({"x": 1}))),
        delta(1, "partial_json", "{\"x\":2}"),
        end("tool_use"),
    ];
    assert_eq!(read(Api::Messages, &sse(&events)).lines(), [r#"a f {"x":1}"#, r#"b f {"x":2}"#]);
}

#[test]
fn the_arguments_of_a_servers_own_tool_go_to_no_call() {
    let events = [
        start(0, tool_use("a", json!({}))),
        start(1, json!({"type": "server_tool_use", "id": "s", "name": "web_search"})),
        delta(1, "partial_json", "{\"query\":1}"),
        end("tool_use"),
    ];
    assert_eq!(read(Api::Messages, &sse(&events)).lines(), ["a f {}"]);
}

#[test]
fn input_includes_the_cache_and_later_counts_replace_earlier_ones() {
    let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300, "output_tokens": 1});
    let events = [
        json!({"type": "message_start", "message": {"content": [], "usage": usage}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"},
            "usage": {"input_tokens": 2, "cache_read_input_tokens": null, "output_tokens": 7}}),
    ];
    let expected = Usage { input: 322, cached_input: 20, output: 7 };
    assert_eq!(read(Api::Messages, &sse(&events)).response().usage, Some(expected));
}

#[test]
fn each_stop_reason_has_its_finish() {
    for (reason, finish) in [
        ("end_turn", Finish::Stop),
        ("stop_sequence", Finish::Stop),
        ("max_tokens", Finish::Length),
        ("model_context_window_exceeded", Finish::Length),
        ("refusal", Finish::Filtered),
        ("pause_turn", Finish::Paused),
    ] {
        assert_eq!(
            read(Api::Messages, &sse(&[delta(0, "text", "Hi"), end(reason)])).response().finish,
            finish
        );
    }
}

#[test]
fn a_call_cut_before_its_arguments_is_not_given_empty_ones() {
    let events = [start(0, tool_use("a", json!({}))), end("max_tokens")];
    assert_eq!(read(Api::Messages, &sse(&events)).lines(), ["cut a f "]);
}

#[test]
fn no_call_comes_of_a_response_that_broke_its_schema() {
    let events = [start(0, tool_use("a", json!({"x": 1}))), end("schema_enforcement_failed")];
    assert_eq!(read(Api::Messages, &sse(&events)).failure().kind, FailureKind::Transient);
}
