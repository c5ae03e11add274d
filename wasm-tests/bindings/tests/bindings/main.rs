//! The boundary between crate/wasm and JavaScript: what each export takes, and what the host then hears.

#![cfg(target_arch = "wasm32")]

mod host;

use host::*;
use ripieno_wasm as module;
use serde_json::{Value, json};
use wasm_bindgen_test::wasm_bindgen_test;

fn started(options: Value) -> Heard {
    assert_eq!(open(options, NO_STORE), json!({ "ok": 32_000_000 }));
    run()
}

fn last_message(fetch: u32) -> Value {
    let body: Value = serde_json::from_slice(&module::body(fetch)).unwrap();
    body["messages"].as_array().unwrap().last().unwrap()["content"].clone()
}

fn tool_called(tool: Value) -> Heard {
    let fetch = accept(&started(json!({ "tools": { "act": tool } })));
    let function = json!({ "name": "act", "arguments": r#"{"é":1}"# });
    finish(fetch, json!({ "tool_calls": [{ "index": 0, "id": "c1", "function": function }] }))
}

#[wasm_bindgen_test]
fn bad_options_and_bad_commands_are_outcomes_and_not_traps() {
    assert_eq!(open(json!({ "colour": 1 }), NO_STORE)["error"]["code"], "invalid_config");
    open(json!({}), NO_STORE);
    for (verb, input) in [("run", json!([])), ("submit", json!({})), ("dance", json!({}))] {
        let heard = command(3, verb, input);
        assert_eq!((heard.id("reply"), &heard.one("reply")["error"]["code"]), (3, &json!("invalid_input")));
    }
}

#[wasm_bindgen_test]
fn a_run_orders_a_fetch_whose_body_is_given_once() {
    let heard = started(json!({}));
    let fetch = heard.one("fetch");
    assert_eq!(fetch["url"], "/v1/chat/completions");
    assert!(fetch["headers"].as_array().unwrap().contains(&json!(["authorization", "Bearer key"])));
    assert_eq!((&fetch["agent"], &fetch["step"], &fetch["attempt"]), (&json!("/root"), &json!(0), &json!(1)));
    assert_eq!(last_message(heard.id("fetch")), "Grüße");
    assert!(module::body(heard.id("fetch")).is_empty());
}

#[wasm_bindgen_test]
fn a_finished_stream_replies_to_the_command_and_leaves_no_order_open() {
    let fetch = accept(&started(json!({})));
    let heard = finish(fetch, json!({ "content": "Hello" }));
    assert_eq!((heard.id("reply"), &heard.one("reply")["ok"]["text"]), (RUN, &json!("Hello")));
    assert!(!(0..fetch + 10).any(module::wanted));
}

#[wasm_bindgen_test]
fn a_chunks_deltas_are_cut_in_utf16_units_and_grouped_by_kind() {
    let fetch = accept(&started(json!({})));
    module::observe(true);
    let texts = ["\u{feff}a", "é", "評論", "🎻🎺", "z"];
    let mut bytes = event(json!({ "reasoning_content": "🤔" }));
    bytes.extend(texts.map(|text| event(json!({ "content": text }))));
    let expected =
        [json!({ "reasoning": true, "deltas": ["🤔"] }), json!({ "reasoning": false, "deltas": texts })];
    assert_eq!(chunk(fetch, bytes).0, expected);
}

#[wasm_bindgen_test]
fn a_character_split_between_chunks_arrives_whole() {
    let fetch = accept(&started(json!({})));
    module::observe(true);
    let heard: Vec<Value> =
        event(json!({ "content": "🎻" })).bytes().flat_map(|byte| chunk(fetch, [byte]).0).collect();
    assert_eq!(heard, [json!({ "reasoning": false, "deltas": ["🎻"] })]);
}

#[wasm_bindgen_test]
fn events_cross_only_while_observed_and_carry_the_hosts_time() {
    let unobserved = started(json!({}));
    assert!(unobserved.0.iter().all(|output| output["order"].is_string()));
    let fetch = accept(&unobserved);
    assert!(chunk(fetch, event(json!({ "content": "Unseen" }))).0.is_empty());
    let passed_over = module::observe(true);
    let heard = command(8, "stop", json!({}));
    let first = heard.0.iter().find(|output| output["seq"].is_number()).unwrap();
    assert_eq!((&first["seq"], &first["time"]), (&json!(passed_over + 1), &json!(1234)));
}

#[wasm_bindgen_test]
fn a_stop_cancels_the_fetch_and_late_word_of_it_is_dropped() {
    let fetch = accept(&started(json!({})));
    assert!(module::wanted(fetch));
    let heard = command(8, "stop", json!({}));
    assert!(heard.cancels(fetch) && !module::wanted(fetch));
    let reply = heard.all("reply").into_iter().find(|reply| reply["id"] == RUN).unwrap();
    assert_eq!(reply["error"]["code"], "interrupted");
    module::observe(true);
    assert!(finish(fetch, json!({ "content": "Late" })).0.is_empty());
}

#[wasm_bindgen_test]
fn a_heads_retry_after_sets_the_timer_and_then_a_second_attempt() {
    let fetch = started(json!({})).id("fetch");
    signal(fetch, OTHER, &head(429, "retry-after", "3"));
    assert_eq!(signal(fetch, DONE, "").one("timer")["ms"], 3000);
    assert_eq!(wake().one("fetch")["attempt"], 2);
}

#[wasm_bindgen_test]
fn the_timer_is_set_once_for_a_request_and_cleared_when_the_session_is_idle() {
    let heard = started(json!({}));
    assert!(heard.one("timer")["ms"].is_number());
    let fetch = accept(&heard);
    assert!(chunk(fetch, event(json!({ "content": "Hel" }))).all("timer").is_empty());
    let heard = finish(fetch, json!({ "content": "lo" }));
    assert_eq!(heard.all("timer").last().unwrap()["ms"], Value::Null);
    assert!(wake().0.is_empty());
}

#[wasm_bindgen_test]
fn time_outs_add_up_on_a_clock_that_stands_still() {
    let tool = tool_called(json!({ "execute": true, "timeoutMs": 3_600_000 })).id("tool");
    let mut waited = 0;
    while module::wanted(tool) {
        waited += timer_ms();
        wake();
    }
    assert_eq!(waited, 3_600_000);
}

#[wasm_bindgen_test]
fn a_failed_fetch_gives_its_reason_and_needs_no_cancel() {
    let fetch = started(json!({ "retry": { "maxAttempts": 1 } })).id("fetch");
    let heard = signal(fetch, FAILED, "ECONNREFUSED");
    assert!(heard.one("reply")["error"]["message"].as_str().unwrap().contains("ECONNREFUSED"));
    assert!(!heard.cancels(fetch));
}

#[wasm_bindgen_test]
fn each_outcome_of_a_tool_becomes_its_output() {
    let parts = r#"{"items":[{"type":"text","text":"A part"}]}"#;
    for (outcome, text, output) in
        [(DONE, "Größe", "Größe"), (FAILED, "Broke", "Broke"), (OTHER, parts, "A part")]
    {
        let heard = tool_called(json!({ "execute": true }));
        let order = heard.one("tool");
        assert_eq!((&order["callId"], &order["arguments"]), (&json!("c1"), &json!({ "é": 1 })));
        assert_eq!(last_message(signal(heard.id("tool"), outcome, text).id("fetch")), output);
    }
}

#[wasm_bindgen_test]
fn screening_lets_a_call_run_or_holds_it_for_approval() {
    for (outcome, runs) in [(DONE, 1), (OTHER, 0)] {
        let screen = tool_called(json!({ "execute": true, "screens": true })).id("screen");
        assert_eq!(signal(screen, outcome, "").all("tool").len(), runs);
    }
}

#[wasm_bindgen_test]
fn admission_gives_the_key_or_denies_the_request() {
    let admit = || started(json!({ "beforeRequest": true })).id("admit");
    let heard = signal(admit(), DONE, r#"{"apiKey":"fresh"}"#);
    assert!(heard.one("fetch")["headers"].to_string().contains("Bearer fresh"));
    assert_eq!(signal(admit(), OTHER, "No credit").one("reply")["error"]["code"], "budget_exhausted");
}

#[wasm_bindgen_test]
fn a_fetch_waits_for_its_append_whose_lines_can_be_loaded_again() {
    open(json!({}), 0.0);
    let heard = run();
    assert!(heard.all("fetch").is_empty());
    assert_eq!(heard.one("append")["stored"], 0);
    let lines: Vec<String> = serde_json::from_value(heard.one("append")["lines"].clone()).unwrap();
    signal(heard.id("append"), DONE, "").one("fetch");

    assert_eq!(parse(&module::load(&lines.join("\n"))), json!({ "ok": null }));
    open(json!({}), lines.len() as f64);
    assert_eq!(command(8, "resume", json!({})).one("append")["stored"], lines.len());
}

#[wasm_bindgen_test]
fn close_cancels_what_is_open_and_says_that_the_session_ended() {
    let tool = tool_called(json!({ "execute": true })).id("tool");
    let heard = command(8, "close", json!({}));
    assert!(heard.cancels(tool));
    heard.one("ended");
    assert!(heard.all("reply").contains(&&json!({ "order": "reply", "id": 8, "ok": null })));
}
