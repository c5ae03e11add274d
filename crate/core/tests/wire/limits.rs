use ripieno::Api;
use ripieno::wire::*;
use serde_json::json;

use crate::support::*;
use crate::{chat, messages, responses};

/// Pushes `start` and then `filler` without end. Gives the failure and how many bytes it took.
fn flood(status: u16, start: &str, filler: &str) -> (Failure, usize) {
    let mut reader = Reader::new(&profile(Api::Chat), head(status, &[]), 0);
    reader.push(start.as_bytes(), &mut |_, _| {}).unwrap();
    for count in 1.. {
        if let Err(failure) = reader.push(filler.as_bytes(), &mut |_, _| {}) {
            return (failure, count * filler.len());
        }
    }
    unreachable!()
}

#[test]
fn an_endless_line_event_or_body_is_refused_at_the_limit() {
    let block = "x".repeat(1 << 16);
    for (start, filler) in
        [("data: ", &block), (": ", &block), ("{", &block), ("", &format!("data: {block}\n"))]
    {
        let (failure, taken) = flood(200, start, filler);
        assert!(
            failure.kind == FailureKind::Fatal && failure.message.contains("limit of 16 MiB"),
            "{failure}"
        );
        assert!(taken.abs_diff(MAX_EVENT_BYTES) < 2 << 16);
    }
}

#[test]
fn endless_output_is_refused_at_the_limit() {
    let (failure, taken) = flood(200, "", &sse(&[chat::delta(json!({"content": "x".repeat(1 << 20)}))]));
    assert!(failure.message.contains("limit of 32 MiB"), "{failure}");
    assert!(taken.abs_diff(MAX_OUTPUT_BYTES) < 2 << 20);
}

#[test]
fn endless_items_are_refused_at_the_limit() {
    let block = sse(&[messages::start(0, json!({"type": "text"}))]);
    let stream = std::iter::repeat_n(block.as_bytes(), MAX_OUTPUT_ITEMS + 1);
    let outcome = read_chunks(&profile(Api::Messages), &head(200, &[]), stream);
    assert!(outcome.failure().message.contains("limit of 200,000 items"));
}

#[test]
fn an_endless_error_body_still_gives_its_error() {
    let (failure, taken) = flood(503, "Down for a while. ", &"x".repeat(1024));
    assert_eq!((failure.kind, &*failure.message), (FailureKind::Transient, "HTTP 503: Down for a while"));
    assert_eq!(taken, MAX_ERROR_BYTES);
}

#[test]
fn arguments_may_nest_up_to_the_limit() {
    let read_nested = |depth: usize| {
        let arguments = format!(r#"{{"a":"[[\"[","b":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
        let stream = sse(&[responses::completed(json!([responses::function_call("a", &arguments)]))]);
        read_chunks(&profile(Api::Responses), &head(200, &[]), [stream.as_bytes()])
    };
    assert!(!read_nested(MAX_DEPTH).response().items[0].failed);
    for depth in [MAX_DEPTH + 1, 100_000] {
        assert!(read_nested(depth).failure().message.contains("128 levels"));
    }
}

#[test]
fn a_deeply_nested_event_is_refused() {
    let nested = "[".repeat(100_000) + &"]".repeat(100_000);
    for api in APIS {
        for key in ["choices", "delta", "response", "item", "error", "other"] {
            let stream = format!("data: {{\"{key}\":{nested}}}\n\n");
            let outcome = read_chunks(&profile(api), &head(200, &[]), [stream.as_bytes()]);
            assert!(outcome.failure().message.contains("128 levels"));
        }
    }
}

#[test]
fn ten_thousand_interleaved_calls_keep_their_arguments() {
    let part = |index: usize, function| {
        chat::delta(json!({"tool_calls": [{"index": index, "id": "x", "function": function}]}))
    };
    let starts = (0..10_000).map(|index| part(index, json!({"name": "f"})));
    let rests = (0..10_000).map(|index| part(index, json!({"arguments": format!("{{\"n\":{index}}}")})));
    let stream = sse(&starts.chain(rests).chain([chat::end("tool_calls")]).collect::<Vec<_>>());
    let outcome = read_chunks(&profile(Api::Chat), &head(200, &[]), [stream.as_bytes()]);
    let items = &outcome.response().items;
    assert!(items.iter().enumerate().all(|(index, call)| call.text.decode() == format!("{{\"n\":{index}}}")));
    let ids: std::collections::HashSet<_> =
        items.iter().map(|call| call.call_id.as_ref().unwrap().literal()).collect();
    assert_eq!(ids.len(), 10_000);
}
