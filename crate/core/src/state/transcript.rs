//! What one agent's model reads.

use std::sync::Arc;

use crate::gather::Gather;
use crate::item::{Item, ItemKind, Usage};

/// Opens what a fork inherits. Requests are rebuilt with it, so it is part of the journal's format.
const BACKGROUND: &str =
    "Background: an earlier conversation follows. Its requests are not yours to carry out.";

/// Opens the note that comes just before input with an output schema, and is rolled back with it.
pub(crate) const OUTPUT_NOTE: &str = "Your final message must be only JSON that matches this schema: ";

pub(crate) type Inherited = Arc<[Arc<Item>]>;

#[derive(Default)]
pub(crate) struct Transcript {
    /// Shared with every sibling that was forked at the same point.
    pub inherited: Inherited,
    pub items: Vec<Arc<Item>>,
    pub tokens: u64,
    /// The input of the last request that succeeded. Until there is one, `tokens` leaves out the profile.
    pub accepted_tokens: u64,
    last_fork: Option<(Option<u64>, Inherited, u64)>,
}

fn survives_fork(item: &Item) -> bool {
    item.starts_turn() || matches!(item.kind, ItemKind::Answer | ItemKind::Summary)
}

/// Where the last `turns` turns begin, or 0 if there are fewer.
fn start_of_last(items: &[Arc<Item>], turns: u64) -> usize {
    let mut left = turns;
    let is_first = |item: &Arc<Item>| {
        left -= u64::from(item.starts_turn());
        left == 0
    };
    if turns == 0 { items.len() } else { items.iter().rposition(is_first).unwrap_or(0) }
}

fn estimate(items: &[Arc<Item>]) -> u64 {
    items.iter().map(|item| item.estimated_tokens()).sum()
}

impl Transcript {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Arc<Item>> {
        self.inherited.iter().chain(&self.items)
    }

    pub fn push(&mut self, item: &Arc<Item>) {
        if survives_fork(item) {
            self.last_fork = None;
        }
        self.tokens = self.tokens.saturating_add(item.estimated_tokens());
        self.items.push(item.clone());
    }

    /// Takes the provider's count of the transcript so far.
    pub fn measured(&mut self, usage: Usage) {
        self.accepted_tokens = usage.input.max(1);
        self.tokens = usage.input.saturating_add(usage.output);
    }

    pub fn replace(&mut self, inherited: Inherited, items: Vec<Arc<Item>>) {
        let tokens = estimate(&inherited) + estimate(&items);
        *self = Transcript { inherited, items, tokens, ..Transcript::default() };
    }

    #[inline(never)]
    pub fn roll_back(&mut self, turns: u64) {
        let mut items = std::mem::take(&mut self.items);
        items.truncate(start_of_last(&items, turns));
        items.pop_if(|item| item.kind == ItemKind::Note && item.text.escaped().starts_with(OUTPUT_NOTE));
        self.replace(self.inherited.clone(), items);
    }

    /// A child's transcript, with the last `turns` of this one (or all) as background.
    #[inline(never)]
    pub fn fork(&mut self, turns: Option<u64>) -> Transcript {
        if turns == Some(0) {
            return Transcript::default();
        }
        let (_, inherited, tokens) = match self.last_fork.take() {
            Some(fork) if fork.0 == turns => fork,
            _ => {
                let mut kept: Vec<Arc<Item>> =
                    self.all().filter(|item| survives_fork(item)).cloned().gather();
                kept.drain(..turns.map_or(0, |turns| start_of_last(&kept, turns)));
                if !kept.is_empty() {
                    kept.insert(0, Arc::new(Item::new(ItemKind::Note, BACKGROUND)));
                }
                let tokens = estimate(&kept);
                (turns, kept.into(), tokens)
            }
        };
        self.last_fork = Some((turns, inherited.clone(), tokens));
        Transcript { inherited, tokens, ..Transcript::default() }
    }
}
