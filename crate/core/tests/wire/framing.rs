//! Server-sent events, ends of streams, and replies that are not streams.

use ripieno::Api;
use ripieno::wire::{DeltaKind, FailureKind, Reader};
use serde_json::json;

use crate::support::*;
use crate::{chat, messages, responses};

const HI: &str = r#"{"choices":[{"delta":{"content":"Hi"}}]}"#;

fn text_stream(api: Api) -> String {
    sse(&match api {
        Api::Chat => [chat::delta(json!({"content": "Hi"})), chat::end("stop")],
        Api::Messages => [messages::delta(0, "text", "Hi"), messages::end("end_turn")],
        Api::Responses => [responses::done(responses::message("Hi")), responses::completed(json!([]))],
    })
}

#[test]
fn every_way_to_frame_an_event_gives_the_same() {
    for stream in [
        format!("data: {HI}\r\n\r\ndata: [DONE]\r\n\r\n"),
        format!("data:{HI}\r\rdata:[DONE]\r\r"),
        format!("\u{FEFF}data: {HI}\n\ndata: [DONE]"),
        format!("\n\n: hello\n\nid: 1\nretry: 5\nevent: message\ndata: {HI}\n: inside\n\n\n\ndata: [DONE] \n"),
        format!("event: ping\ndata: ping\n\ndata:\n\ndata\n\ndata: {HI}\n\ndata: [DONE]\n\n"),
        format!("data: {HI}\ndata: [DONE]\n"),
        format!("data: {HI}\n\ndata: [DONE]\n\ndata: {HI}\n\n"),
        "data: { \"choices\" :\r\ndata: [ { \"delta\" : { \"c\\u006fntent\" : \"H\\u0069\" } } ] }\n\ndata: [DONE]\n\n".into(),
    ] {
        assert_eq!(read(Api::Chat, &stream).lines(), ["Answer: Hi"], "{stream:?}");
    }
}

#[test]
fn a_surrogate_pair_split_over_deltas_comes_out_whole_and_a_lone_half_is_replaced() {
    let event = |text| format!("data: {}\n\n", HI.replace("Hi", text));
    let stream =
        [r"a\ud83c", r"\udf0d", r"\udf0d\ud83cb", r"\ud83c"].map(event).concat() + "data: [DONE]\n\n";
    let outcome = read(Api::Chat, &stream);
    assert_eq!(outcome.shown(DeltaKind::Text), ["a", "🌍", "\u{FFFD}\u{FFFD}b"]);
    assert_eq!(outcome.lines(), ["Answer: a🌍\u{FFFD}\u{FFFD}b\u{FFFD}"]);
}

#[test]
fn bytes_that_are_not_utf8_are_replaced() {
    let stream = b"data: {\"choices\":[{\"delta\":{\"content\":\"a\xFF\"}}]}\n\ndata: [DONE]\n\n";
    assert_eq!(read_reply(&profile(Api::Chat), &head(200, &[]), stream).lines(), ["Answer: a\u{FFFD}"]);
}

#[test]
fn a_stream_cut_anywhere_before_its_end_is_retried() {
    for api in APIS {
        let stream = text_stream(api);
        assert_eq!(read(api, &stream).lines(), ["Answer: Hi"]);
        for length in 0..stream.trim_end().len() {
            let outcome = read_chunks(&profile(api), &head(200, &[]), [&stream.as_bytes()[..length]]);
            assert_eq!(outcome.failure().kind, FailureKind::Transient, "{api:?} {length}");
        }
    }
}

#[test]
fn a_damaged_event_or_an_end_with_nothing_before_it_is_retried() {
    for stream in
        [format!("data: {}\n\ndata: {HI}\n\ndata: [DONE]\n\n", &HI[..30]), "data: [DONE]\n\n".into()]
    {
        assert_eq!(read(Api::Chat, &stream).failure().kind, FailureKind::Transient);
    }
}

#[test]
fn the_reader_is_done_only_once_nothing_more_can_matter() {
    for (api, before, last) in [
        (Api::Chat, text_stream(Api::Chat), "data: [DONE]\n\n".to_owned()),
        (Api::Messages, text_stream(Api::Messages), sse(&[json!({"type": "message_stop"})])),
        (
            Api::Responses,
            sse(&[responses::done(responses::message("Hi"))]),
            sse(&[responses::completed(json!([]))]),
        ),
    ] {
        let mut reader = Reader::new(&profile(api), head(200, &[]), 0);
        reader.push(before.as_bytes(), &mut |_, _| {}).unwrap();
        assert_eq!((reader.is_done(), reader.output_bytes()), (false, 2));
        reader.push(last.as_bytes(), &mut |_, _| {}).unwrap();
        assert_eq!((reader.is_done(), reader.output_bytes()), (true, 2));
    }
}

#[test]
fn a_whole_json_response_is_read_whatever_its_content_type() {
    let call = json!({"id": "a", "function": {"name": "f", "arguments": "{\"x\":1}"}});
    for (api, body) in [
        (Api::Chat, json!({"choices": [{"message": {"content": "Hi", "tool_calls": [call]}}]})),
        (
            Api::Responses,
            json!({"output": [responses::message("Hi"), responses::function_call("a", "{\"x\":1}")]}),
        ),
        (
            Api::Messages,
            json!({"content": [{"type": "text", "text": "Hi"}, messages::tool_use("a", json!({"x": 1}))]}),
        ),
    ] {
        let body = format!("\n \n{body}");
        assert_eq!(read(api, &body).lines(), ["Commentary: Hi", r#"a f {"x":1}"#]);
        assert_eq!(read(api, &body[..body.len() - 1]).failure().kind, FailureKind::Transient);
    }
}

#[test]
fn a_stream_labelled_as_json_is_read() {
    let head = head(200, &[("content-type", "application/json")]);
    assert_eq!(
        read_reply(&profile(Api::Chat), &head, text_stream(Api::Chat).as_bytes()).lines(),
        ["Answer: Hi"]
    );
}

#[test]
fn a_reply_in_another_format_names_that_format() {
    let openings = [
        ("responses", json!({"type": "response.created"})),
        ("chat", json!({"choices": []})),
        ("messages", json!({"type": "message_start"})),
    ];
    for (api, (own, _)) in APIS.into_iter().zip(&openings) {
        for (name, opening) in openings.iter().filter(|opening| opening.0 != *own) {
            let failure = read(api, &format!("data: {opening}\n\n")).result.unwrap_err();
            assert_eq!(failure.kind, FailureKind::Fatal);
            assert!(failure.message.ends_with(&format!("Set api to \"{name}\"")), "{failure}");
        }
    }
}

#[test]
fn a_reply_that_is_no_response_says_what_it_is() {
    for api in APIS {
        for (body, words) in [
            ("<!DOCTYPE html><TITLE> Sign in </TITLE>", "HTTP 200: an HTML page titled \"Sign in\""),
            ("Ollama is running", "not a model's response: Ollama is running"),
            ("{\"data\":[]}", "not a model's response: {\"data\":[]}"),
            ("{\"done\":false}\n{\"done\":true}\n", "not a model's response"),
        ] {
            let failure = read_reply(&profile(api), &head(200, &[]), body.as_bytes()).result.unwrap_err();
            assert_eq!(failure.kind, FailureKind::Fatal);
            assert!(failure.message.contains(words) && failure.message.contains("baseUrl"), "{failure}");
        }
    }
}
