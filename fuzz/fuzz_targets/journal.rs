//! No journal panics, and one that opens is JSON, and opens the same once it has been written out again.
//! Start from the first lines of crate/core/tests/engine/sample-v1.jsonl.
#![no_main]

use ripieno::Replay;
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut replay = Replay::default();
    for line in text.split('\n') {
        let before = replay.last_seq();
        if replay.load(line).is_err() {
            return;
        }
        if replay.last_seq() > before {
            let bare = line.trim_start_matches('\u{feff}').trim_ascii().trim_end_matches('\0');
            serde_json::from_str::<IgnoredAny>(bare).unwrap();
        }
    }
    let mut again = Replay::default();
    replay.lines().for_each(|line| again.load(&line).unwrap());
    assert_eq!(again.events(), replay.events());
});
