//! Our JSON scanner, decoder and writer agree with `serde_json`.
#![no_main]

mod common;

use common::{APIS, profile, request};
use ripieno::wire::{Head, Reader};
use ripieno::{Item, ItemKind, JsonError, JsonValue, write_json};
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match (JsonValue::parse(text), serde_json::from_str::<IgnoredAny>(text)) {
        (Err(JsonError::TooDeep), _) => assert!(text.matches(['[', '{']).count() > 256),
        (ours, theirs) => assert_eq!(ours.is_ok(), theirs.is_ok()),
    }
    if text.starts_with('{') && JsonValue::parse(text).is_ok() {
        let cut = text.bytes().map(usize::from).sum::<usize>() % text.trim_ascii_end().len();
        assert_eq!(JsonValue::parse(&text[..text.floor_char_boundary(cut)]), Err(JsonError::Unfinished));
    }
    let mut written = Vec::new();
    write_json(&mut written, text);
    assert_eq!(serde_json::from_slice::<String>(&written).unwrap(), text);

    if let Ok(decoded) = serde_json::from_str::<String>(text) {
        let mut reader = Reader::new(&profile(APIS[2], ""), Head { status: 200, headers: Vec::new() }, 0);
        let reply = format!(r#"{{"content":[{{"type":"text","text":{text}}}]}}"#);
        reader.push(reply.as_bytes(), &mut |_, _| {}).unwrap();
        let items = reader.finish().unwrap().items;
        assert_eq!(items.iter().map(|item| item.text.decode()).collect::<String>(), decoded);
    }
    // Arguments that the scanner takes for an object go into a Messages request as they are.
    let call = Item { failed: true, ..Item::new(ItemKind::ToolCall, text) };
    let was_taken = !request(profile(APIS[2], ""), &[call]).contains(r#""input":{"invalid_arguments":""#);
    if was_taken {
        serde_json::from_str::<IgnoredAny>(text).unwrap();
    } else if !text.contains("invalid_arguments") {
        assert!(!serde_json::from_str::<serde_json::Value>(text).is_ok_and(|value| value.is_object()));
    }
});
