use ripieno::wire::{DeltaKind, FailureKind, Finish};
use ripieno::{Api, Usage};
use serde_json::{Value, json};

use crate::support::*;

pub fn delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

pub fn end(reason: &str) -> Value {
    json!({"choices": [{"finish_reason": reason}]})
}

/// A fragment of a call. A null is left out by some servers and sent by others.
fn part(index: impl Into<Value>, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    let function = json!({"name": name, "arguments": arguments.into()});
    delta(json!({"tool_calls": [{"index": index.into(), "id": id, "function": function}]}))
}

fn calls(parts: &[Value]) -> Vec<String> {
    read(Api::Chat, &(sse(parts) + "data: [DONE]\n\n")).lines()
}

/// The calls without their ids, which must differ.
fn nameless_calls(parts: &[Value]) -> Vec<String> {
    let lines = calls(parts);
    let (mut ids, calls): (Vec<_>, Vec<_>) = lines.iter().map(|line| line.split_once(' ').unwrap()).unzip();
    ids.sort();
    assert!(!ids[0].is_empty() && ids.windows(2).all(|pair| pair[0] != pair[1]), "{ids:?}");
    calls.into_iter().map(str::to_owned).collect()
}

#[test]
fn text_comes_delta_by_delta_and_usage_after_the_finish_reason() {
    let usage =
        json!({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}});
    let outcome = read(
        Api::Chat,
        &sse(&[
            json!({"choices": [], "prompt_filter_results": [{}]}),
            delta(json!({"role": "assistant", "content": ""})),
            delta(json!({"content": "Grüße, "})),
            json!({"choices": [{"index": 0}], "usage": null, "error": null}),
            json!({"choices": [{"delta": null}]}),
            delta(json!({"content": "\"世界\"\n", "tool_calls": null})),
            end("stop"),
            json!({"choices": [], "usage": usage}),
        ]),
    );
    assert_eq!(outcome.shown(DeltaKind::Text), ["Grüße, ", "\"世界\"\n"]);
    assert_eq!(outcome.lines(), ["Answer: Grüße, \"世界\"\n"]);
    assert_eq!(outcome.response().usage, Some(Usage { input: 9, cached_input: 4, output: 2 }));
    assert_eq!(outcome.response().finish, Finish::Stop);
}

#[test]
fn usage_is_found_where_groq_and_moonshot_put_it() {
    let usage = json!({"usage": {"prompt_tokens": 9, "completion_tokens": 2}});
    for event in [json!({"x_groq": usage}), json!({"choices": [usage]})] {
        let outcome = read(Api::Chat, &sse(&[end("stop"), event]));
        assert_eq!(outcome.response().usage, Some(Usage { input: 9, cached_input: 0, output: 2 }));
    }
}

#[test]
fn usage_of_nothing_but_zeros_counts_as_missing() {
    let zeros = json!({"choices": [], "usage": {"prompt_tokens": 0, "completion_tokens": 0}});
    assert_eq!(read(Api::Chat, &sse(&[end("stop"), zeros])).response().usage, None);
}

#[test]
fn interleaved_calls_are_told_apart_by_index_whatever_it_starts_at() {
    let parts = [
        part(1, "a", "f", ""),
        part(2, "b", "g", "{\"y\""),
        part(1, "", "", "{\"x\":1}"),
        part(2, "", "", ":2}"),
    ];
    assert_eq!(calls(&parts), [r#"a f {"x":1}"#, r#"b g {"y":2}"#]);
}

#[test]
fn a_new_id_with_a_name_starts_a_call_when_the_index_is_missing_or_always_zero() {
    for index in [Value::Null, json!(0)] {
        let at = || index.clone();
        let parts = [
            part(at(), "a", "f", ""),
            part(at(), "b", "f", "{\"x\":"),
            part(at(), "c", "f", "{\"y\":"),
            part(at(), "", "", "2}"),
            part(at(), "b", "", "1}"),
        ];
        assert_eq!(calls(&parts), ["a f {}", r#"b f {"x":1}"#, r#"c f {"y":2}"#]);
    }
}

#[test]
fn the_first_id_and_name_stay_when_later_fragments_repeat_or_change_them() {
    let parts = [
        part(0, "", "", ""),
        part(0, "a", "f", "{\"x\":"),
        part(0, "a", "f", "{\"y\":1}"),
        part(0, "b", "", ",\"z\""),
        part(0, "c", "f", ":2}"),
        part(0, "a", "f", ""),
    ];
    assert_eq!(calls(&parts), [r#"a f {"x":{"y":1},"z":2}"#]);
}

#[test]
fn whole_calls_with_one_index_and_no_distinct_ids_stay_apart() {
    for id in ["", "same"] {
        let parts = [part(0, id, "f", r#"{"x":1}"#), part(0, id, "f", r#"{"x":2}"#), part(0, id, "g", "{}")];
        assert_eq!(nameless_calls(&parts), [r#"f {"x":1}"#, r#"f {"x":2}"#, "g {}"]);
    }
}

#[test]
fn equal_calls_get_distinct_ids() {
    for id in ["", "same"] {
        let parts = [0, 1, 2].map(|index| part(index, id, "f", "{}"));
        assert_eq!(nameless_calls(&parts), ["f {}"; 3]);
    }
    let twin = json!({"function": {"name": "f", "arguments": "{}"}});
    assert_eq!(nameless_calls(&[delta(json!({"tool_calls": [twin, twin]}))]), ["f {}"; 2]);
}

#[test]
fn arguments_may_be_empty_null_or_an_object() {
    let parts =
        [part(0, "a", "f", " "), part(1, "b", "f", Value::Null), part(2, "c", "f", json!({"x": [1]}))];
    assert_eq!(calls(&parts), ["a f {}", "b f {}", r#"c f {"x":[1]}"#]);
}

#[test]
fn arguments_that_are_sent_again_are_repaired() {
    let whole = r#"{"x":{"y":1}}"#;
    for fragments in [
        &["{\"x", "{\"x\":{\"y", whole][..],
        &[whole, whole, whole],
        &["{\"x\":", "{\"y\":1}}", whole],
        &["{}", "{\"x\":", "{\"y\":1}}"],
    ] {
        for (id, name) in [("a", "f"), ("", "")] {
            let mut parts = vec![part(0, "a", "f", "")];
            parts.extend(fragments.iter().map(|&fragment| part(0, id, name, fragment)));
            assert_eq!(calls(&parts), [format!("a f {whole}")], "{fragments:?}");
        }
    }
}

#[test]
fn a_repair_never_takes_a_piece_of_the_arguments_for_the_whole() {
    assert_eq!(
        calls(&[part(0, "a", "f", "{\"x\":"), part(0, "", "", "{\"y\":1}")]),
        [r#"cut a f {"x":{"y":1}"#]
    );
    assert_eq!(
        calls(&[part(0, "a", "f", "{\"x\":1}"), part(0, "", "", "{\"y\":2}")]),
        [r#"a f {"x":1}{"y":2}"#]
    );
}

#[test]
fn a_call_cut_by_the_token_limit_is_marked_even_if_it_has_no_arguments_yet() {
    for cut in ["", "{\"x\":\"a"] {
        let outcome = read(
            Api::Chat,
            &sse(&[part(0, "a", "f", ""), part(1, "b", "f", cut), end("length"), end("stop")]),
        );
        assert_eq!(outcome.lines(), ["a f {}".to_owned(), format!("cut b f {cut}")]);
        assert_eq!(outcome.response().finish, Finish::Length);
    }
}

#[test]
fn calls_decide_the_finish_when_every_chunk_says_stop() {
    let mut events = [delta(json!({"content": "Look."})), part(0, "a", "f", "{"), part(0, "", "", "}")];
    events.iter_mut().for_each(|event| event["choices"][0]["finish_reason"] = json!("stop"));
    let outcome = read(Api::Chat, &sse(&events));
    assert_eq!(outcome.lines(), ["Commentary: Look.", "a f {}"]);
    assert_eq!(outcome.response().finish, Finish::ToolCalls);
    assert_eq!(read(Api::Chat, &sse(&[end("tool_calls")])).response().finish, Finish::Stop);
}

#[test]
fn a_filtered_response_runs_no_call() {
    let outcome = read(Api::Chat, &sse(&[part(0, "a", "f", "{}"), end("content_filter")]));
    assert_eq!((outcome.lines(), outcome.response().finish), (vec!["cut a f {}".into()], Finish::Filtered));
}

#[test]
fn a_finish_reason_that_is_a_failure_is_retried() {
    for reason in ["error", "insufficient_system_resource", "function_call_filter: MALFORMED_FUNCTION_CALL"] {
        let outcome = read(Api::Chat, &sse(&[delta(json!({"content": "Half"})), end(reason)]));
        assert_eq!(outcome.failure().kind, FailureKind::Transient);
        assert!(outcome.failure().message.contains(reason));
    }
}

#[test]
fn reasoning_is_read_once_from_whichever_fields_carry_it() {
    let details = json!([{"type": "reasoning.text", "text": "Hm."}]);
    for thought in [
        json!({"reasoning_content": "Hm."}),
        json!({"reasoning": "Hm.", "reasoning_content": "Hm."}),
        json!({"reasoning": "Hm.", "reasoning_details": details}),
        json!({"reasoning_details": details}),
        json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]}),
    ] {
        let text = json!({"content": [{"type": "text", "text": "4"}]});
        let outcome = read(Api::Chat, &sse(&[delta(thought), delta(text), end("stop")]));
        assert_eq!(outcome.lines(), ["Reasoning: Hm.", "Answer: 4"]);
        assert_eq!(outcome.shown(DeltaKind::Reasoning), ["Hm."]);
    }
}

#[test]
fn a_call_left_in_the_text_stays_text() {
    let text = r#"<think>x</think><tool_call>{"name":"f"}</tool_call>"#;
    assert_eq!(calls(&[delta(json!({"content": text}))]), [format!("Answer: {text}")]);
}

#[test]
fn a_message_beside_the_deltas_is_not_read_twice() {
    let last = json!({"choices": [{"delta": {"content": ""}, "message": {"content": "Hi"}, "finish_reason": "stop"}]});
    assert_eq!(calls(&[delta(json!({"content": "Hi"})), last]), ["Answer: Hi"]);
}
