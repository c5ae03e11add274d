//! A transcript as one bounded text, which is what a compaction asks the model to summarise.
//!
//! The transcript itself may be too long to send, and some providers refuse tool calls in a request
//! that offers no tools.

use std::sync::Arc;

use crate::cut::{fair_cap, first_bytes};
use crate::gather::Gather;
use crate::item::{Item, ItemKind};
use crate::state::Transcript;
use crate::strings::append;

/// A generous allowance for each item's label.
const LABEL_BYTES: u64 = 24;

/// The inherited and the own items of a request.
pub(crate) fn request_items(
    transcript: &Transcript,
    digest_bytes: Option<u64>,
) -> (Arc<[Arc<Item>]>, Vec<Arc<Item>>) {
    match digest_bytes {
        None => (transcript.inherited.clone(), transcript.items.clone()),
        Some(bytes) => (Arc::default(), vec![Arc::new(Item::new(ItemKind::Note, digest(transcript, bytes)))]),
    }
}

#[inline(never)]
fn digest(transcript: &Transcript, bytes: u64) -> String {
    let items: Vec<&Arc<Item>> = transcript.all().filter(|item| item.kind != ItemKind::Reasoning).gather();
    // With too many items for each to say anything, the first and the latest matter most.
    let dropped = items.len().saturating_sub(1 + (bytes / (4 * LABEL_BYTES)) as usize);
    let kept = || items.iter().enumerate().filter(|(at, _)| *at == 0 || *at > dropped).map(|(_, item)| item);
    let lengths: Vec<u64> = kept().map(|item| item.text.escaped().len() as u64).gather();
    let cap = fair_cap(&lengths, bytes, bytes.saturating_sub(LABEL_BYTES * lengths.len() as u64));

    let mut digest = String::new();
    for item in kept() {
        let text = item.text.decode();
        let shown = first_bytes(&text, cap);
        let name = item.name.as_ref().map_or("", |name| name.escaped());
        let space = if name.is_empty() { "" } else { " " };
        let mark = if shown.len() < text.len() { "… (cut)" } else { "" };
        append(&mut digest, &["[", item.kind.as_str(), space, name, "]\n", shown, mark, "\n\n"]);
    }
    digest + "Summarise the record above."
}
