//! Replaces a transcript that nears the context window with a summary.

use std::sync::Arc;

use super::Engine;
use crate::cut::abridge;
use crate::event::EventKind;
use crate::item::{Item, ItemKind};
use crate::text::Text;

const MIN_DIGEST_BYTES: u64 = 2000;
const MAX_KEPT_INPUT_BYTES: u64 = 80_000;
const MAX_LISTED_CHILDREN: usize = 100;

impl Engine {
    /// If the next request must be a compaction, the size of the digest that it may send.
    #[inline(never)]
    pub(super) fn compaction_due(&self, index: usize) -> Option<u64> {
        let agent = self.agent(index);
        let transcript = &agent.transcript;
        let window = self.config.model_at(agent.settings.endpoint.as_deref())?.context_window;
        let is_full = transcript.tokens >= window - window / 10 && !self.turn(index)?.compacted;
        let overflowed = agent.compaction.or(is_full.then_some(false))?;

        // A token is seldom less than 3 bytes, so this leaves room for the summary.
        let mut bytes = (window / 2).saturating_mul(5);
        if overflowed {
            // The real window is unknown, so go by what was refused and by what was last accepted.
            let refused: u64 = transcript.all().map(|item| item.text.escaped().len() as u64).sum();
            bytes = bytes.min(refused / 2).min(transcript.accepted_tokens.saturating_mul(3).max(refused / 8));
        }
        Some(bytes.max(MIN_DIGEST_BYTES))
    }

    #[inline(never)]
    pub(super) fn compact(&mut self, index: usize, digest_bytes: u64, summary: &Text) {
        let mut room = MAX_KEPT_INPUT_BYTES.min(digest_bytes / 4);
        let mut items: Vec<Arc<Item>> = Vec::new();
        for item in self.agent(index).transcript.items.iter().rev().filter(|item| item.starts_turn()) {
            // The latest input stays whole: an answer to part of it would be wrong.
            if item.bytes() > room && !items.is_empty() {
                break;
            }
            room = room.saturating_sub(item.bytes());
            items.push(item.clone());
        }
        items.reverse();
        items.push(Arc::new(Item::new(ItemKind::Summary, self.restate(index, summary))));
        self.record(index, EventKind::Compacted { items });
    }

    /// The summary, with what the model must not lose whatever the summary says.
    fn restate(&self, index: usize, summary: &Text) -> String {
        let agent = self.agent(index);
        let brief = |text: &Option<Text>, chars| abridge(&text.clone().unwrap_or_default().decode(), chars);
        let mut text =
            fill!("Your earlier work was replaced by this summary. Go on from it.\n\n{}\n", summary);
        if agent.task.open {
            text += &fill!("\nYour task: {}\n", brief(&agent.task.text, 1000));
            text.extend(agent.task.schema.as_ref().map(super::output::instruction));
        }
        let unlisted = agent.children.len().saturating_sub(MAX_LISTED_CHILDREN);
        if !agent.children.is_empty() {
            text.push_str(if unlisted > 0 { "\nYour latest sub-agents:\n" } else { "\nYour sub-agents:\n" });
        }
        for &child in &agent.children[unlisted..] {
            text.push_str(&self.describe_agent(child));
            text.push('\n');
        }
        text
    }
}
