use ripieno::{Api, Item, ItemKind, JsonValue, Part, Profile, ToolDefinition};
use serde_json::{Value, json};

use crate::support::*;

fn with_everything(profile: Profile) -> Profile {
    let parameters = JsonValue::parse(r#"{"type":"object"}"#).unwrap();
    Profile {
        max_output_tokens: Some(9000),
        reasoning_effort: Some("high".into()),
        service_tier: Some("auto".into()),
        instructions: "Be \"brief\".".into(),
        tools: vec![ToolDefinition { name: "f".into(), description: "Finds.".into(), parameters }],
        ..profile
    }
}

fn turn() -> Vec<Item> {
    vec![
        user("Hi."),
        Item::new(ItemKind::Task, "Find."),
        Item::new(ItemKind::Commentary, "Looking."),
        call("a", "f", r#"{"x":"é\n"}"#),
        Item { failed: true, ..output("a", "No.") },
        Item::new(ItemKind::Result, "Done."),
    ]
}

#[test]
fn a_responses_request_is_stateless() {
    let expected = json!({
        "model": "gpt-5.5", "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
        "service_tier": "auto", "prompt_cache_key": "key", "max_output_tokens": 9000,
        "reasoning": {"effort": "high"}, "instructions": "Be \"brief\".",
        "tools": [{"type": "function", "name": "f", "description": "Finds.", "parameters": {"type": "object"}, "strict": false}],
        "input": [
            {"role": "user", "content": "Hi."},
            {"role": "user", "content": "Find."},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking.", "annotations": []}]},
            {"type": "function_call", "call_id": "a", "name": "f", "arguments": r#"{"x":"é\n"}"#},
            {"type": "function_call_output", "call_id": "a", "output": "No."},
            {"role": "user", "content": "Done."},
        ],
    });
    assert_eq!(request(&with_everything(profile_at(Api::Responses, "/v1", "gpt-5.5")), &turn()), expected);
}

#[test]
fn a_chat_request_joins_neighbours() {
    let call =
        json!({"type": "function", "id": "a", "function": {"name": "f", "arguments": r#"{"x":"é\n"}"#}});
    let expected = json!({
        "model": "model", "stream": true, "stream_options": {"include_usage": true},
        "service_tier": "auto", "max_tokens": 9000, "reasoning_effort": "high",
        "tools": [{"type": "function", "function": {"name": "f", "description": "Finds.", "parameters": {"type": "object"}}}],
        "messages": [
            {"role": "system", "content": "Be \"brief\"."},
            {"role": "user", "content": "Hi.\n\nFind."},
            {"role": "assistant", "content": "Looking.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "a", "content": "No."},
            {"role": "user", "content": "Done."},
        ],
    });
    assert_eq!(request(&with_everything(profile(Api::Chat)), &turn()), expected);
}

#[test]
fn a_messages_request_marks_the_cache_and_puts_results_first() {
    let text = |text| json!({"type": "text", "text": text});
    let expected = json!({
        "model": "claude-opus-5", "stream": true, "service_tier": "auto", "max_tokens": 9000,
        "thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": "high"},
        "cache_control": {"type": "ephemeral"},
        "system": [{"type": "text", "text": "Be \"brief\".", "cache_control": {"type": "ephemeral"}}],
        "tools": [{"name": "f", "description": "Finds.", "input_schema": {"type": "object"}}],
        "messages": [
            {"role": "user", "content": [text("Hi."), text("Find.")]},
            {"role": "assistant", "content": [text("Looking."), {"type": "tool_use", "id": "a", "name": "f", "input": {"x": "é\n"}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "is_error": true, "content": "No."}, text("Done.")]},
        ],
    });
    assert_eq!(
        request(&with_everything(profile_at(Api::Messages, "/v1", "claude-opus-5")), &turn()),
        expected
    );
}

#[test]
fn each_provider_gets_only_the_fields_that_it_takes() {
    for (api, url, model, fields) in [
        (Api::Chat, "/v1", "m", "max_tokens stream_options"),
        (Api::Chat, "api.mistral.ai", "m", "max_tokens"),
        (Api::Chat, "api.openai.com", "m", "max_completion_tokens prompt_cache_key stream_options"),
        (
            Api::Chat,
            "openrouter.ai",
            "anthropic/claude-opus-5",
            "cache_control max_tokens prompt_cache_key stream_options",
        ),
        (Api::Responses, "api.openai.com", "gpt-4.1", "max_output_tokens prompt_cache_key store"),
        (Api::Responses, "api.groq.com", "m", "max_output_tokens store"),
        (Api::Messages, "/v1", "m", "cache_control max_tokens"),
    ] {
        let request =
            request(&Profile { max_output_tokens: Some(9), ..profile_at(api, url, model) }, &[user("Hi.")]);
        let mut keys: Vec<_> = request.as_object().unwrap().keys().map(String::as_str).collect();
        keys.retain(|key| !["model", "stream", "input", "messages"].contains(key));
        keys.sort();
        assert_eq!(keys.join(" "), fields, "{url} {model}");
    }
}

#[test]
fn an_effort_becomes_what_each_claude_takes() {
    let budget = |tokens| json!({"type": "enabled", "budget_tokens": tokens});
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    for (model, effort, max, thinking, sent_effort) in [
        ("claude-sonnet-4-6", "minimal", None, adaptive.clone(), json!("low")),
        ("claude-opus-5-5", "xhigh", None, adaptive, json!("xhigh")),
        ("claude-opus-5-5", "none", None, Value::Null, json!("low")),
        ("claude-haiku-4-5", "medium", None, budget(8192), Value::Null),
        ("claude-sonnet-4-20250514", "max", None, budget(24_000), Value::Null),
        ("claude-haiku-4-5", "high", Some(1100), budget(1024), Value::Null),
        ("claude-haiku-4-5", "high", Some(1024), Value::Null, Value::Null),
        ("claude-haiku-4-5", "none", None, Value::Null, Value::Null),
    ] {
        let base = profile_at(Api::Messages, "/v1", model);
        let profile = Profile { reasoning_effort: Some(effort.into()), max_output_tokens: max, ..base };
        let request = request(&profile, &[user("Hi.")]);
        assert_eq!(
            (&request["thinking"], &request["output_config"]["effort"]),
            (&thinking, &sent_effort),
            "{model}"
        );
        assert_eq!(request["max_tokens"], max.unwrap_or(32_000));
    }
}

#[test]
fn mistral_gets_its_own_ids_and_no_user_straight_after_a_tool() {
    let items = [user("Hi."), call("toolu_01", "f", "{}"), call("gSIMJiOkT", "f", "{}")];
    let items = [&items[..], &[output("toolu_01", ""), output("gSIMJiOkT", ""), user("More.")]].concat();
    let messages = transcript(&profile_at(Api::Chat, "api.mistral.ai", "m"), &items);
    let roles: Vec<_> = messages.as_array().unwrap().iter().map(|message| message["role"].clone()).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "tool", "assistant", "user"]);
    let id = messages[1]["tool_calls"][0]["id"].as_str().unwrap();
    assert!(id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{id}");
    assert_eq!([&messages[2]["tool_call_id"], &messages[3]["tool_call_id"]], [id, "gSIMJiOkT"]);
    assert_eq!(messages[1]["content"], "");
}

#[test]
fn arguments_that_are_no_object_go_inside_one() {
    for raw in ["{\"x\": \"cut", "", "[1]", "{bad}", "{}}", r#"{"x":"\ud83c"}"#] {
        let items =
            [user("Hi."), call("a", "f", raw), Item { failed: true, ..output("a", "Bad arguments.") }];
        let wrapped = json!({"invalid_arguments": raw});
        let as_text = json!(wrapped.to_string());
        assert_eq!(transcript(&profile(Api::Messages), &items)[1]["content"][0]["input"], wrapped);
        assert_eq!(
            transcript(&profile(Api::Chat), &items)[1]["tool_calls"][0]["function"]["arguments"],
            as_text
        );
        assert_eq!(transcript(&profile(Api::Responses), &items)[1]["arguments"], as_text);
    }
}

#[test]
fn the_user_speaks_first_and_last_and_nothing_is_blank() {
    let items = [answer("Hello."), user(" \n"), answer("\n"), user("Hi."), answer("Yes?")];
    let expected = [
        ("user", "Continue."),
        ("assistant", "Hello."),
        ("user", "(empty)\n\nHi."),
        ("assistant", "Yes?"),
        ("user", "Continue."),
    ];
    let expected: Value =
        expected.iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    assert_eq!(transcript(&profile(Api::Chat), &items), expected);
}

#[test]
fn images_go_where_each_format_can_hold_them() {
    let parts = vec![
        Part::Text { text: "See.".into() },
        Part::Image { data: "QQ==".into(), media_type: "image/png".into() },
    ];
    let shown = Item { call_id: Some("a".into()), ..Item::with_parts(ItemKind::ToolOutput, parts.clone()) };
    let items = [
        Item::with_parts(ItemKind::User, parts),
        call("a", "f", "{}"),
        call("b", "f", "{}"),
        shown,
        output("b", "B"),
    ];
    let url = "data:image/png;base64,QQ==";

    let input = transcript(&profile(Api::Responses), &items);
    let blocks = json!([{"type": "input_text", "text": "See."}, {"type": "input_image", "detail": "auto", "image_url": url}]);
    assert_eq!([&input[0]["content"], &input[3]["output"]], [&blocks; 2]);

    let messages = transcript(&profile(Api::Messages), &items);
    let source = json!({"type": "base64", "media_type": "image/png", "data": "QQ=="});
    let blocks = json!([{"type": "text", "text": "See."}, {"type": "image", "source": source}]);
    assert_eq!([&messages[0]["content"], &messages[2]["content"][0]["content"]], [&blocks; 2]);

    let messages = transcript(&profile(Api::Chat), &items);
    let image = json!({"type": "image_url", "image_url": {"url": url}});
    assert_eq!(
        [&messages[2]["content"], &messages[3]["content"], &messages[4]["role"]],
        ["See.", "B", "user"]
    );
    assert_eq!([&messages[0]["content"][1], &messages[4]["content"][1]], [&image; 2]);
}
