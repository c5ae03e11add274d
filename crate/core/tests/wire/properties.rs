//! Seeded random streams and transcripts.

use std::collections::HashSet;

use fastrand::Rng;
use ripieno::wire::DeltaKind;
use ripieno::{Api, Item, ItemKind, JsonError, JsonValue, write_json};
use serde_json::{Value, json};

use crate::support::*;
use crate::{chat, messages, responses};

fn text(rng: &mut Rng) -> String {
    let pieces =
        ["a", "é", "世", "🌍", " ", "\n", "\r", "\"", "\\", "\\u", "\0", "{", "}", "data: ", "\u{2028}"];
    (0..rng.usize(0..8)).map(|_| rng.choice(pieces).unwrap()).collect()
}

fn fragments(rng: &mut Rng, text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters.chunks(rng.usize(1..6)).map(String::from_iter).collect()
}

fn random_chunks<'a>(rng: &mut Rng, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
    let mut chunks = Vec::new();
    while !bytes.is_empty() {
        let (chunk, rest) = bytes.split_at(rng.usize(0..200).min(bytes.len()));
        chunks.push(chunk);
        bytes = rest;
    }
    chunks
}

/// JSON with its keys shuffled, and with spaces and escapes here and there.
fn spell(rng: &mut Rng, value: &Value) -> String {
    let space = rng.choice(["", "", " ", "\t"]).unwrap();
    match value {
        Value::Object(object) => {
            let mut fields: Vec<_> =
                object.iter().map(|(key, value)| format!("\"{key}\"{space}:{}", spell(rng, value))).collect();
            rng.shuffle(&mut fields);
            format!("{space}{{{}}}", fields.join(","))
        }
        Value::Array(list) => {
            format!("[{}{space}]", list.iter().map(|value| spell(rng, value)).collect::<Vec<_>>().join(","))
        }
        Value::String(text) if !text.is_ascii() && rng.bool() => {
            format!("\"{}\"", text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<String>())
        }
        _ => format!("{space}{value}{space}"),
    }
}

/// A stream of some text and calls, and the lines that it should give.
fn stream(rng: &mut Rng, api: Api) -> (Vec<u8>, Vec<String>, Vec<String>) {
    let said = text(rng) + ".";
    let deltas = fragments(rng, &said);
    let calls: Vec<String> =
        (0..rng.usize(0..4)).map(|_| json!({"x": text(rng), "y": {}}).to_string()).collect();
    let mut lines = vec![format!("{}: {said}", if calls.is_empty() { "Answer" } else { "Commentary" })];
    let mut events: Vec<Value> = (deltas.iter())
        .map(|delta| match api {
            Api::Chat => chat::delta(json!({"content": delta})),
            Api::Messages => messages::delta(0, "text", delta),
            Api::Responses => responses::event("output_text.delta", json!({"delta": delta})),
        })
        .collect();
    for (index, arguments) in (1..).zip(&calls) {
        let id = format!("c{index}");
        lines.push(format!("{id} f {arguments}"));
        events.push(match api {
            Api::Chat => {
                chat::delta(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": "f"}}]}))
            }
            Api::Messages => messages::start(index, messages::tool_use(&id, json!({}))),
            Api::Responses => {
                responses::event("output_item.added", json!({"item": responses::function_call(&id, "")}))
            }
        });
        events.extend(fragments(rng, arguments).iter().map(|part| match api {
            Api::Chat => {
                chat::delta(json!({"tool_calls": [{"index": index, "function": {"arguments": part}}]}))
            }
            Api::Messages => messages::delta(index, "partial_json", part),
            Api::Responses => {
                responses::event("function_call_arguments.delta", json!({"item_id": id, "delta": part}))
            }
        }));
    }
    events.push(match api {
        Api::Chat => chat::end("stop"),
        Api::Messages => messages::end("end_turn"),
        Api::Responses => responses::completed(json!([])),
    });
    let mut stream = String::new();
    for event in &events {
        let end = rng.choice(["\n", "\r\n", "\r"]).unwrap();
        let before = rng.choice(["", "", ": note", "id: 7", "event: x"]).unwrap();
        stream += &format!("{before}{end}data:{}{end}{end}", spell(rng, event));
    }
    (stream.into_bytes(), lines, deltas)
}

#[test]
fn spelling_framing_and_chunking_change_nothing() {
    for seed in 0..600 {
        let (rng, api) = (&mut Rng::with_seed(seed), APIS[seed as usize % 3]);
        let (stream, lines, deltas) = stream(rng, api);
        let outcome = read_chunks(&profile(api), &head(200, &[]), random_chunks(rng, &stream));
        assert_eq!(outcome.lines(), lines, "seed {seed}");
        assert_eq!(outcome.shown(DeltaKind::Text), deltas, "seed {seed}");
    }
}

#[test]
fn a_damaged_stream_fails_or_gives_a_history_that_every_provider_accepts() {
    let mut survivors = 0;
    for seed in 0..1500 {
        let (rng, api) = (&mut Rng::with_seed(seed), APIS[seed as usize % 3]);
        let mut stream = stream(rng, api).0;
        let (from, to) = (rng.usize(..stream.len()), rng.usize(..stream.len()));
        match rng.u8(0..3) {
            0 => stream[from] = rng.u8(..),
            1 => drop(stream.drain(from.min(to)..from.max(to))),
            _ => drop(stream.splice(to..to, stream[from.min(to)..to].to_vec())),
        }
        let outcome = read_chunks(&profile(api), &head(200, &[]), [&stream[..]]);
        assert_eq!(
            read_chunks(&profile(api), &head(200, &[]), random_chunks(rng, &stream)),
            outcome,
            "seed {seed}"
        );
        if outcome.result.is_ok() {
            survivors += 1;
            check_messages(&transcript(&profile(Api::Messages), &outcome.history()));
            check_chat(&transcript(&profile(Api::Chat), &outcome.history()), false);
        }
    }
    assert!(survivors > 100);
}

#[test]
fn our_scanner_and_serde_json_agree_on_what_is_an_object() {
    let tokens = [
        "{", "}", "[", "]", ",", ":", "\"a\":", "\"", " ", "\n", "0", "-", "1", ".", "e", "+", "true",
        "null", "nul", "\\", "\\u00e9", "\\u00g9", "\\n", "é", "\u{1}", "\u{c}", "12345678", "#", "!",
    ];
    let (profile, mut objects) = (profile(Api::Messages), 0);
    for seed in 0..20_000 {
        let rng = &mut Rng::with_seed(seed);
        let middle: String = (0..rng.usize(0..5)).map(|_| rng.choice(tokens).unwrap()).collect();
        let frames = [
            ("{", "}"),
            ("{\"a\":", "}"),
            ("{\"a\":[", "]}"),
            ("{\"a\":\"", "\",\"padding\":1}"),
            ("{}", ""),
        ];
        let (start, end) = rng.choice(frames).unwrap();
        let text = [start, &middle, end].concat();
        let is_object = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        let request = write(&profile, &[], &[call("a", "f", &text), output("a", "")]);
        assert_eq!(!request.contains("invalid_arguments"), is_object, "{text}");
        assert_eq!(JsonValue::parse(&text).is_ok(), is_object, "{text}");
        objects += usize::from(is_object);
    }
    assert!(objects > 2000);
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(0..if depth == 0 { 5 } else { 7 }) {
        0 => Value::Null,
        1 => json!(rng.bool()),
        2 => json!(rng.u64(..) >> rng.u32(0..64)),
        3 | 4 => json!(text(rng)),
        5 => (0..rng.usize(0..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(0..4)).map(|_| (text(rng), value(rng, depth - 1))).collect(),
    }
}

#[test]
fn serde_json_reads_back_what_we_write() {
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let json = value(rng, 3);
        let plain = vec![
            Some(text(rng)),
            None,
            Some(rng.char(..).to_string()),
            Some(rng.char('\0'..'0').to_string()),
        ];
        let mut out = Vec::new();
        write_json(&mut out, &plain);
        assert_eq!(serde_json::from_slice::<Value>(&out).unwrap(), json!(plain));
        out.clear();
        write_json(&mut out, &JsonValue::parse(&format!("{json:#}")).unwrap());
        assert_eq!(serde_json::from_slice::<Value>(&out).unwrap(), json);
        assert!(!out.contains(&b'\n'));
    }
}

#[test]
fn json_that_is_cut_anywhere_is_unfinished_rather_than_malformed() {
    for seed in 0..200 {
        let json =
            format!(r#"{{"a": [-1.5e+3, "\ud83c\udf0d"], "b": {}}}"#, value(&mut Rng::with_seed(seed), 3));
        for (at, _) in json.char_indices() {
            assert_eq!(JsonValue::parse(&json[..at]), Err(JsonError::Unfinished), "{}", &json[..at]);
        }
    }
}

/// A response and what follows it, as awkward as the engine allows.
fn turn(rng: &mut Rng) -> Vec<Item> {
    let mut ids = vec![
        "call_0",
        "call_1",
        "functions.f:0",
        "abcdefghi",
        "é\"",
        "a-very-long-id-0123456789-0123456789-0123456789",
    ];
    rng.shuffle(&mut ids);
    ids.truncate(rng.usize(0..4));
    let mut items = vec![Item::new(ItemKind::Reasoning, text(rng)), answer(&text(rng))];
    let mut is_bad = Vec::new();
    for id in &ids {
        let arguments = if rng.bool() { text(rng) } else { json!({"x": text(rng)}).to_string() };
        is_bad.push(serde_json::from_str::<Value>(&arguments).is_err());
        items.push(call(id, rng.choice(["f", "", "a.b c"]).unwrap(), &arguments));
    }
    items.extend(ids.iter().zip(is_bad).map(|(id, failed)| Item { failed, ..output(id, &text(rng)) }));
    items.extend((0..rng.usize(usize::from(ids.is_empty())..3)).map(|_| user(&text(rng))));
    items
}

#[test]
fn any_transcript_gives_valid_requests_that_only_grow() {
    let mistral = profile_at(Api::Chat, "api.mistral.ai", "m");
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let mut items = turn(rng);
        for _ in 0..4 {
            let longer = [items.clone(), turn(rng)].concat();
            for profile in APIS.map(profile).iter().chain([&mistral]) {
                let (before, after) = (write(profile, &[], &items), write(profile, &[], &longer));
                assert!(after.starts_with(before.trim_end_matches(['"', '}', ']'])), "{before}\n{after}");
                assert_eq!(write(profile, &items, &longer[items.len()..]), after);
            }
            items = longer;
        }
        check_messages(&transcript(&profile(Api::Messages), &items));
        check_chat(&transcript(&profile(Api::Chat), &items), false);
        check_chat(&transcript(&mistral, &items), true);
        assert!(transcript(&profile(Api::Responses), &items).is_array());
    }
}

fn is_identifier(value: &Value) -> bool {
    let text = value.as_str().unwrap();
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn check_messages(messages: &Value) {
    let (mut ids, mut open) = (HashSet::new(), Vec::new());
    let messages = messages.as_array().unwrap();
    assert_eq!(messages.len() % 2, 1);
    for (index, message) in messages.iter().enumerate() {
        assert_eq!(message["role"], ["user", "assistant"][index % 2]);
        assert_ne!(message["content"], json!([]));
        let mut blocks = message["content"].as_array().into_iter().flatten();
        for id in open.drain(..) {
            assert_eq!(&blocks.next().unwrap()["tool_use_id"], id);
        }
        for block in blocks {
            if block["type"] == "tool_use" {
                assert!(
                    is_identifier(&block["id"])
                        && is_identifier(&block["name"])
                        && block["input"].is_object()
                );
                assert!(ids.insert(block["id"].as_str()));
                open.push(&block["id"]);
            } else {
                assert!(!block["text"].as_str().unwrap().trim().is_empty(), "{block}");
            }
        }
    }
}

fn check_chat(messages: &Value, is_mistral: bool) {
    let (mut open, mut previous) = (Vec::new(), "assistant");
    for message in messages.as_array().unwrap() {
        let role = message["role"].as_str().unwrap();
        match role {
            "tool" => assert_eq!(&message["tool_call_id"], open.remove(0)),
            _ => assert!(open.is_empty() && role != previous),
        }
        assert!(!(is_mistral && (previous, role) == ("tool", "user")));
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let arguments: Value =
                serde_json::from_str(call["function"]["arguments"].as_str().unwrap()).unwrap();
            assert!(arguments.is_object() && is_identifier(&call["function"]["name"]));
            assert!(!is_mistral || (is_identifier(&call["id"]) && call["id"].as_str().unwrap().len() == 9));
            open.push(&call["id"]);
        }
        previous = role;
    }
    assert!(open.is_empty() && previous != "assistant");
}
