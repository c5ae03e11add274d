//! Our JSON scanner and string decoder agree with `serde_json`.
#![no_main]

mod common;

use common::{APIS, profile, request};
use ripieno::wire::{Head, Reader};
use ripieno::{Item, ItemKind};
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|text: &str| {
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
