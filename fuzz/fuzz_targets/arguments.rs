//! Our JSON scanner and string decoder agree with `serde_json`.
#![no_main]

mod common;

use common::{APIS, profile, request};
use ripieno::{Item, ItemKind, Text};
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(decoded) = serde_json::from_str::<String>(text) {
        assert_eq!(serde_json::from_str::<Text>(text).unwrap().decode(), decoded);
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
