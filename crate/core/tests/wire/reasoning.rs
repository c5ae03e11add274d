//! State that a provider sends, and gets back in the next request.

use ripieno::{Api, Profile};
use serde_json::{Value, json};

use crate::responses::{completed, done, function_call, message};
use crate::support::*;
use crate::{chat, messages};

/// The transcript of the request that follows these events.
fn echo(profile: &Profile, events: &[Value]) -> Value {
    transcript(profile, &read_from(profile, &sse(events)).history())
}

fn with(mut item: Value, key: &str, value: &str) -> Value {
    item[key] = json!(value);
    item
}

fn encrypted() -> Value {
    json!({"id": "rs_1", "type": "reasoning", "summary": [], "encrypted_content": "SECRET"})
}

fn chat_call(id: &str) -> Value {
    chat::delta(
        json!({"tool_calls": [{"index": usize::from(id == "b"), "id": id, "function": {"name": "f", "arguments": "{}"}}]}),
    )
}

fn signed_stream(api: Api) -> Vec<Value> {
    match api {
        Api::Responses => vec![
            done(encrypted()),
            done(with(function_call("a", "{}"), "id", "SECRET")),
            completed(json!([])),
        ],
        Api::Chat => {
            vec![chat::delta(json!({"reasoning_content": "SECRET"})), chat_call("a"), chat::end("stop")]
        }
        Api::Messages => vec![
            messages::start(0, json!({"type": "thinking", "signature": "SECRET"})),
            messages::start(1, messages::tool_use("a", json!({}))),
            messages::end("tool_use"),
        ],
    }
}

#[test]
fn state_goes_only_to_its_maker_and_never_into_a_fork() {
    for api in APIS {
        let history = read(api, &sse(&signed_stream(api))).history();
        assert!(write(&profile(api), &[], &history).contains("SECRET"));
        assert!(!write(&profile(api), &history, &[user("Task.")]).contains("SECRET"));
        for other in APIS {
            assert!(
                !write(&profile_at(other, "http://localhost/v1", "other"), &[], &history).contains("SECRET")
            );
        }
    }
}

#[test]
fn reasoning_that_led_to_nothing_is_not_sent() {
    for api in APIS {
        let mut events = signed_stream(api);
        events.remove(1);
        assert!(!echo(&profile(api), &events).to_string().contains("SECRET"));
    }
}

#[test]
fn responses_get_whole_reasoning_items_with_the_ids_and_phase_of_what_follows() {
    let text = with(with(message("Look."), "id", "msg_1"), "phase", "commentary");
    let events = [
        done(encrypted()),
        done(text),
        done(with(function_call("a", "{}"), "id", "fc_1")),
        completed(json!([])),
    ];
    let input = echo(&profile(Api::Responses), &events);
    assert_eq!(input[1], encrypted());
    assert_eq!([&input[2]["id"], &input[2]["phase"], &input[3]["id"]], ["msg_1", "commentary", "fc_1"]);
}

#[test]
fn responses_get_no_id_that_the_server_has_not_stored() {
    let text = with(with(message("Hi."), "id", "msg_1"), "phase", "final_answer");
    let bare = with(encrypted(), "encrypted_content", "");
    let input = echo(&profile(Api::Responses), &[done(bare), done(text), completed(json!([]))]);
    assert_eq!([&input[1]["id"], &input[1]["phase"]], [&Value::Null, &json!("final_answer")]);
}

#[test]
fn encrypted_reasoning_may_come_only_in_the_last_event() {
    let bare = with(encrypted(), "encrypted_content", "");
    let events = [done(bare), done(message("Hi.")), completed(json!([encrypted(), message("Hi.")]))];
    assert_eq!(echo(&profile(Api::Responses), &events)[1], encrypted());
}

#[test]
fn messages_get_thinking_blocks_unchanged_and_in_order() {
    let redacted = json!({"type": "redacted_thinking", "data": "R"});
    let events = [
        messages::start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        messages::delta(0, "signature", "S0"),
        messages::start(1, redacted.clone()),
        messages::start(2, json!({"type": "thinking", "thinking": ""})),
        messages::delta(2, "thinking", "Hm.\n"),
        messages::start(3, json!({"type": "text", "text": "Hi."})),
        messages::delta(2, "signature", "S2"),
        messages::end("end_turn"),
    ];
    let thinking = |text, signature| json!({"type": "thinking", "thinking": text, "signature": signature});
    let expected =
        json!([thinking("", "S0"), redacted, thinking("Hm.\n", "S2"), {"type": "text", "text": "Hi."}]);
    assert_eq!(echo(&profile(Api::Messages), &events)[1]["content"], expected);
}

#[test]
fn chat_reasoning_goes_back_in_the_field_that_it_came_in_unless_the_provider_rejects_it() {
    for field in ["reasoning_content", "reasoning"] {
        let events =
            [chat::delta(json!({"content": "Hi."})), chat::delta(json!({field: "Hm."})), chat::end("stop")];
        assert_eq!(
            echo(&profile(Api::Chat), &events)[1],
            json!({"role": "assistant", "content": "Hi.", field: "Hm."})
        );
        for host in ["api.groq.com", "api.mistral.ai"] {
            let message = echo(&profile_at(Api::Chat, host, "m"), &events)[1].take();
            assert_eq!(message, json!({"role": "assistant", "content": "Hi."}));
        }
    }
}

#[test]
fn mistral_gets_its_thinking_back_as_content() {
    let content = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Hi."}]);
    let events = [chat::delta(json!({"content": content})), chat::end("stop")];
    assert_eq!(echo(&profile_at(Api::Chat, "api.mistral.ai", "m"), &events)[1]["content"], content);
}

#[test]
fn deepseek_gets_empty_reasoning_on_turns_that_have_none() {
    let items = [user("Hi."), call("a", "f", "{}"), output("a", "")];
    assert_eq!(
        transcript(&profile_at(Api::Chat, "api.deepseek.com", "m"), &items)[1]["reasoning_content"],
        ""
    );
}

#[test]
fn openrouter_gets_its_details_merged_and_in_order() {
    let text = |index, text, signature| json!({"type": "reasoning.text", "index": index, "text": text, "signature": signature});
    let sealed =
        |data| json!({"type": "reasoning.encrypted", "index": 1, "id": "a", "format": "x", "data": data});
    let signature = json!({"type": "reasoning.text", "index": 0, "signature": "S"});
    let fragments = [
        text(0, "", ""),
        text(0, "A\"", ""),
        text(0, "B", ""),
        signature,
        text(0, "C", "T"),
        sealed("D"),
        sealed("E"),
    ];
    let mut events = fragments.map(|fragment| chat::delta(json!({"reasoning_details": [fragment]}))).to_vec();
    events.extend([chat_call("a"), chat::end("tool_calls")]);
    let expected = json!([text(0, "A\"B", "S"), text(0, "C", "T"), sealed("D"), sealed("E")]);
    assert_eq!(echo(&profile(Api::Chat), &events)[1]["reasoning_details"], expected);
}

#[test]
fn geminis_signature_goes_back_on_its_call_wherever_it_came() {
    let extra = json!({"google": {"thought_signature": "S"}});
    let gemini = profile_at(Api::Chat, "/v1", "gemini-3-pro");
    for own_delta in [
        json!({"tool_calls": [{"extra_content": extra}]}),
        json!({"tool_calls": [{"index": 7, "extra_content": extra}]}),
        json!({"extra_content": extra}),
    ] {
        for position in [0, 1] {
            let mut events = vec![chat_call("a"), chat_call("b"), chat::end("stop")];
            events.insert(position, chat::delta(own_delta.clone()));
            let calls = echo(&gemini, &events)[1]["tool_calls"].take();
            let extras: Vec<_> =
                calls.as_array().unwrap().iter().map(|call| &call["extra_content"]).collect();
            assert_eq!(extras, [&extra, &Value::Null], "{own_delta} at {position}");
        }
    }
}

#[test]
fn gemini_is_told_to_skip_the_check_for_another_models_call() {
    let items = [user("Hi."), call("a", "f", "{}"), output("a", "")];
    let call = transcript(&profile_at(Api::Chat, "/v1", "gemini-3-pro"), &items)[1]["tool_calls"][0].take();
    assert_eq!(call["extra_content"]["google"]["thought_signature"], "skip_thought_signature_validator");
}

#[test]
fn an_odd_call_id_is_kept_for_its_maker_and_replaced_for_others() {
    let history = read(Api::Chat, &sse(&[chat_call("functions.f:0"), chat::end("stop")])).history();
    assert_eq!(write(&profile(Api::Chat), &[], &history).matches("functions.f:0").count(), 2);
    assert!(!write(&profile(Api::Messages), &[], &history).contains("functions.f:0"));
}
