//! The event decoder gives the same for any chunking, and the same data as the `sse-core` crate.
#![no_main]

use ripieno::wire::MAX_EVENT_BYTES;
use sse_core::{SseDecoder, SseEvent};

#[path = "../../crate/core/src/wire/sse.rs"]
mod sse;

#[derive(Debug)]
pub struct Failure;

impl Failure {
    fn past_limit(_: &str) -> Box<Failure> {
        Box::new(Failure)
    }
}

fn decode(stream: &[u8], chunk_size: usize) -> Vec<(Vec<u8>, Vec<u8>)> {
    let (mut decoder, mut events) = (sse::Decoder::default(), Vec::new());
    for chunk in stream.chunks(chunk_size) {
        let pushed = decoder.push(chunk, &mut |name, data| {
            events.push((name.to_vec(), data.to_vec()));
            Ok(())
        });
        pushed.unwrap();
    }
    events
}

/// Each event's lines. Empty ones mean nothing in JSON, and we drop some.
fn lines(events: impl Iterator<Item = String>) -> Vec<Vec<String>> {
    let split = |data: String| data.split('\n').filter(|line| !line.is_empty()).map(String::from).collect();
    events.map(split).filter(|lines: &Vec<String>| !lines.is_empty()).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [chunk_size, stream @ ..] = input else { return };
    let events = decode(stream, usize::MAX);
    assert_eq!(decode(stream, usize::from(*chunk_size) + 1), events);

    // The reader strips a byte order mark itself, and the `error` field is not in the standard.
    if stream.starts_with(b"\xEF") || memchr::memmem::find(stream, b"error:").is_some() {
        return;
    }
    let (mut oracle, mut rest) = (SseDecoder::new(), stream);
    let expected = std::iter::from_fn(|| oracle.next(&mut rest)).filter_map(|event| match event.unwrap() {
        SseEvent::Message(message) => Some(message.data),
        SseEvent::Retry(_) => None,
    });
    assert_eq!(lines(events.iter().map(|event| String::from_utf8_lossy(&event.1).into())), lines(expected));
});
