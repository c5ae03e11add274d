use ripieno::wire::{DeltaKind, Finish};
use ripieno::{Api, Profile, Usage};
use serde_json::{Value, json};

use crate::support::*;

pub fn event(kind: &str, mut fields: Value) -> Value {
    fields["type"] = json!(format!("response.{kind}"));
    fields
}

pub fn done(item: Value) -> Value {
    event("output_item.done", json!({"item": item}))
}

pub fn completed(output: Value) -> Value {
    event("completed", json!({"response": {"status": "completed", "error": null, "output": output}}))
}

pub fn message(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

pub fn function_call(call_id: &str, arguments: &str) -> Value {
    json!({"type": "function_call", "call_id": call_id, "name": "f", "arguments": arguments})
}

fn lines(events: &[Value]) -> Vec<String> {
    read(Api::Responses, &(sse(events) + &sse(&[completed(json!([]))]))).lines()
}

#[test]
fn items_are_built_from_their_done_events_although_ids_change_and_the_last_output_is_empty() {
    let usage = json!({"input_tokens": 9, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 2});
    let outcome = read(
        Api::Responses,
        &sse(&[
            event("output_item.added", json!({"output_index": 0, "item": {"type": "message", "id": "1"}})),
            event("output_text.delta", json!({"output_index": 0, "item_id": "2", "delta": "Lo"})),
            event("something.new", json!({"delta": {"text": "?"}})),
            event("output_item.done", json!({"output_index": 0, "item": message("Look.")})),
            event("output_item.added", json!({"output_index": 1, "item": function_call("a", "")})),
            event("function_call_arguments.delta", json!({"output_index": 1, "item_id": "3", "delta": "{"})),
            event("output_item.done", json!({"output_index": 1, "item": function_call("a", "{\"x\":1}")})),
            event("output_item.done", json!({"output_index": 2, "item": {"type": "web_search_call"}})),
            event("completed", json!({"response": {"output": [], "usage": usage}})),
        ]),
    );
    assert_eq!(outcome.lines(), ["Commentary: Look.", r#"a f {"x":1}"#]);
    assert_eq!(outcome.shown(DeltaKind::Text), ["Lo"]);
    assert_eq!(outcome.response().usage, Some(Usage { input: 9, cached_input: 4, output: 2 }));
    assert_eq!(outcome.response().finish, Finish::ToolCalls);
}

#[test]
fn interleaved_calls_are_told_apart_by_id_when_the_index_is_missing_or_always_zero() {
    for index in [Value::Null, json!(0)] {
        let item = |stage, id| event(stage, json!({"output_index": index, "item": function_call(id, "")}));
        let delta = |id, text| {
            event(
                "function_call_arguments.delta",
                json!({"output_index": index, "item_id": id, "delta": text}),
            )
        };
        let events = [
            item("output_item.added", "a"),
            item("output_item.added", "b"),
            delta("a", "{\"x\":1}"),
            delta("b", "{\"x\":2}"),
            item("output_item.done", "a"),
            item("output_item.done", "b"),
        ];
        assert_eq!(lines(&events), [r#"a f {"x":1}"#, r#"b f {"x":2}"#]);
    }
}

#[test]
fn arguments_may_come_in_any_one_event() {
    let added = |arguments| event("output_item.added", json!({"item": function_call("a", arguments)}));
    let whole = r#"{"x":1}"#;
    for events in [
        vec![added(whole)],
        vec![added(""), added(whole)],
        vec![added(""), event("function_call_arguments.done", json!({"arguments": whole}))],
        vec![added("{}"), event("function_call_arguments.delta", json!({"delta": whole}))],
        vec![added(whole), done(function_call("a", ""))],
        vec![done(function_call("a", whole)), done(function_call("a", whole))],
    ] {
        assert_eq!(lines(&events), [format!("a f {whole}")]);
    }
}

#[test]
fn text_that_had_no_deltas_is_shown_once() {
    for events in [
        vec![done(message("Hi")), completed(json!([message("Hi")]))],
        vec![completed(json!([message("Hi")]))],
    ] {
        let outcome = read(Api::Responses, &sse(&events));
        assert_eq!(
            (outcome.lines(), outcome.shown(DeltaKind::Text)),
            (vec!["Answer: Hi".into()], vec!["Hi"])
        );
    }
}

#[test]
fn the_last_event_supplies_what_the_stream_left_out() {
    let events = [
        event("output_text.delta", json!({"delta": "Hi"})),
        completed(json!([message("Hi"), function_call("a", "")])),
    ];
    let outcome = read(Api::Responses, &sse(&events));
    assert_eq!(outcome.lines(), ["Commentary: Hi", "a f {}"]);
    assert_eq!(outcome.shown(DeltaKind::Text), ["Hi"]);
}

#[test]
fn deltas_alone_make_an_answer() {
    let events = ["A", "B"].map(|text| event("output_text.delta", json!({"delta": text})));
    assert_eq!(lines(&events), ["Answer: AB"]);
}

#[test]
fn a_refusal_is_the_answer() {
    let item = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    assert_eq!(lines(&[event("refusal.delta", json!({"delta": "No."})), done(item)]), ["Answer: No."]);
}

#[test]
fn a_cut_call_is_marked_even_if_the_server_says_completed() {
    assert_eq!(lines(&[done(function_call("a", "{\"x\": \"a"))]), [r#"cut a f {"x": "a"#]);
}

#[test]
fn a_response_that_used_up_the_cap_is_cut_even_if_the_server_says_completed() {
    let capped = Profile { max_output_tokens: Some(14), ..profile(Api::Responses) };
    for (tokens, finish) in [(13, Finish::Stop), (14, Finish::Length)] {
        let end = event("completed", json!({"response": {"usage": {"output_tokens": tokens}}}));
        assert_eq!(read_from(&capped, &sse(&[done(message("Ha")), end])).response().finish, finish);
    }
}

#[test]
fn an_incomplete_response_says_why() {
    for (reason, finish) in
        [("max_output_tokens", Finish::Length), ("content_filter", Finish::Filtered), ("", Finish::Length)]
    {
        let end = event("incomplete", json!({"response": {"incomplete_details": {"reason": reason}}}));
        assert_eq!(read(Api::Responses, &sse(&[done(message("Ha")), end])).response().finish, finish);
    }
}

#[test]
fn an_event_with_no_type_goes_by_its_name() {
    let stream = "event: response.output_text.delta\ndata: {\"delta\":\"Hi\"}\n\nevent: response.completed\ndata: {}\n\n";
    assert_eq!(read(Api::Responses, stream).lines(), ["Answer: Hi"]);
}
