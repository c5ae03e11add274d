//! A response while it is being read, in terms that all formats share.

use super::arguments::{self, Seams};
use super::{DeltaKind, Failure, FailureKind, Finish, Response, body, join, mentions};
use crate::json::{Json, Unescaper};
use crate::lookup::{Lookup, hash, token};
use crate::{Item, ItemKind, JsonValue, Opaque, Text, Usage};

pub type OnDelta<'f> = &'f mut dyn FnMut(DeltaKind, &str);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Text,
    Reasoning,
    Call,
}

/// One item to be.
#[derive(Default)]
pub struct Block {
    pub kind: Kind,
    /// The text or arguments so far, decoded.
    pub text: String,
    pub call_id: String,
    pub name: String,
    /// The JSON that its provider wants back, if any.
    pub state: String,
    /// The key of its place in the provider's output, or 0.
    pub place: u64,
    /// Whether the provider has said that it is complete.
    pub is_closed: bool,
    /// Whether `text` came with the opening event, and gives way to deltas.
    pub is_provisional: bool,
    pub seams: Seams,
    unescaper: Unescaper,
}

#[derive(Default)]
pub struct Draft {
    pub blocks: Vec<Block>,
    /// Finds a block (counted from 1) by the labels that the provider gave it.
    labels: Lookup,
    /// The newest block of each kind, counted from 1.
    newest: [usize; 3],
    pub usage: Usage,
    /// Set once the provider has said why it stopped.
    pub finish: Option<Finish>,
    /// Whether the terminal event has come.
    pub is_done: bool,
    /// Bytes of text and arguments.
    pub output_bytes: usize,
    /// Bytes of all else that is kept.
    pub other_bytes: usize,
}

/// The key for an index or id among blocks of one kind, or 0 if the provider gave none.
#[inline(never)]
pub fn label(kind: Kind, label: Json<'_>) -> u64 {
    if is_nothing(label) { 0 } else { hash(kind as u64, label.source()) }
}

impl Kind {
    /// Gives `text` as a delta, if this is a kind that is shown.
    #[inline(always)]
    pub fn show(self, text: &str, on_delta: OnDelta<'_>) {
        match self {
            Kind::Text if !text.is_empty() => on_delta(DeltaKind::Text, text),
            Kind::Reasoning if !text.is_empty() => on_delta(DeltaKind::Reasoning, text),
            _ => {}
        }
    }
}

impl Draft {
    /// Adds a block and gives its position.
    pub fn open(&mut self, kind: Kind, place: u64) -> usize {
        let at = self.blocks.len();
        // Most responses are one block, and thousands of them may be in flight.
        if at == 0 {
            self.blocks.reserve_exact(1);
        }
        self.blocks.push(Block { kind, place, ..Block::default() });
        self.newest[kind as usize] = at + 1;
        self.tag(at, place);
        at
    }

    /// Lets `find` give the block for this label from now on.
    #[inline(never)]
    pub fn tag(&mut self, at: usize, label: u64) {
        if label != 0 {
            self.labels.set(label, at + 1);
        }
    }

    #[inline(never)]
    pub fn find(&self, label: u64) -> Option<usize> {
        self.labels.get(label).checked_sub(1)
    }

    pub fn newest(&self, kind: Kind) -> Option<usize> {
        self.newest[kind as usize].checked_sub(1)
    }

    #[inline(never)]
    pub fn newest_or_open(&mut self, kind: Kind) -> usize {
        self.newest(kind).unwrap_or_else(|| self.open(kind, 0))
    }

    /// Forgets all blocks.
    pub fn clear(&mut self) {
        *self = Draft { usage: self.usage, finish: self.finish, ..Draft::default() };
    }

    /// Adds a string's text to a block, or an object as a call's arguments.
    pub fn append(&mut self, at: usize, fragment: Json<'_>, on_delta: OnDelta<'_>) {
        let (block, escaped) = (&mut self.blocks.as_mut_slice()[at], fragment.escaped());
        if is_nothing(fragment) || (block.kind != Kind::Call && escaped.is_none()) {
            return;
        }
        if std::mem::take(&mut block.is_provisional) {
            self.output_bytes -= block.text.len();
            block.text.clear();
        }
        let start = block.text.len();
        block.seams = Seams { previous: block.seams.last, last: start };
        match escaped {
            Some(escaped) => block.unescaper.push(escaped, &mut block.text),
            None => block.text.push_str(fragment.source()),
        }
        let added = block.text.get(start..).unwrap_or_default();
        self.output_bytes += added.len();
        block.kind.show(added, on_delta);
    }

    /// Puts `fragments` in the place of a block's text, unless they are all empty. They count as
    /// deltas if the block had none.
    pub fn replace(&mut self, at: usize, fragments: &[Json<'_>], on_delta: OnDelta<'_>) {
        let block = &mut self.blocks[at];
        let on_delta: OnDelta<'_> = if block.text.is_empty() { on_delta } else { &mut |_, _| {} };
        if fragments.iter().any(|fragment| !is_nothing(*fragment)) {
            block.is_provisional = true;
            block.unescaper = Unescaper::default();
        }
        for fragment in fragments {
            self.append(at, *fragment, on_delta);
        }
    }

    /// Gives a call its id and name. The first that is not empty stays.
    pub fn identify(&mut self, at: usize, id: Json<'_>, name: Json<'_>) {
        let block = &mut self.blocks[at];
        for (field, value) in [(&mut block.call_id, id), (&mut block.name, name)] {
            if field.is_empty() {
                crate::json::unescape(value.word(), field);
                self.other_bytes += field.len();
            }
        }
    }

    #[inline(never)]
    pub fn set_state(&mut self, at: usize, parts: &[&str]) {
        self.blocks[at].state = join(parts);
        self.other_bytes += self.blocks[at].state.len();
    }

    /// Notes why the provider stopped, in any format's words.
    pub fn stop(&mut self, reason: &str) -> Result<(), Box<Failure>> {
        if reason.is_empty() {
            return Ok(());
        }
        let finish = if matches!(reason, "stop" | "tool_calls" | "end_turn" | "tool_use") {
            Finish::Stop
        } else if mentions(reason, "error|malformed|failed|insufficient|abort|cancel") {
            let words = ["the provider gave up on the response (", super::failure::excerpt(reason), ")"];
            return Err(Failure::new(FailureKind::Transient, &words));
        } else if mentions(reason, "length|max_|context_window|incomplete") {
            Finish::Length
        } else if mentions(reason, "filter|refusal|safety|sensitive|recitation|prohibited") {
            Finish::Filtered
        } else if reason == "pause_turn" {
            Finish::Paused
        } else {
            Finish::Stop
        };
        // Some proxies say `stop` on every chunk, the one after the real reason too.
        if finish != Finish::Stop || self.finish.is_none() {
            self.finish = Some(finish);
        }
        Ok(())
    }

    /// Takes the provider's counts. Later ones replace earlier ones, and 0 stands for "not given".
    pub fn count(&mut self, input: u64, cached_input: u64, output: u64) {
        if input > 0 {
            (self.usage.input, self.usage.cached_input) = (input, cached_input.min(input));
        }
        if output > 0 {
            self.usage.output = output;
        }
    }

    pub fn into_response(mut self, provider: &Text) -> Result<Response, Box<Failure>> {
        let mut finish = self.finish.unwrap_or(Finish::Stop);
        let has_calls = self.blocks.iter().any(|block| block.kind == Kind::Call && !block.is_void());
        let last = self.blocks.len().saturating_sub(1);
        let mut items = Vec::with_capacity(self.blocks.len());
        let mut ids = Lookup::default();
        for (at, block) in self.blocks.iter_mut().enumerate() {
            block.unescaper.flush(&mut block.text);
            let mut item = match block.kind {
                _ if block.is_void() => continue,
                Kind::Reasoning => Item::new(ItemKind::Reasoning, &*block.text),
                Kind::Text if has_calls => Item::new(ItemKind::Commentary, &*block.text),
                Kind::Text => Item::new(ItemKind::Answer, &*block.text),
                Kind::Call => {
                    let mut call = block.call(finish == Finish::Length && at == last, &mut ids)?;
                    call.failed |= finish == Finish::Filtered;
                    call
                }
            };
            if !block.state.is_empty() {
                let value = JsonValue::parse(&block.state).ok();
                item.opaque = value.map(|value| Box::new(Opaque { provider: provider.clone(), value }));
            }
            items.push(item);
        }
        if has_calls && finish == Finish::Stop {
            finish = Finish::ToolCalls;
        }
        Ok(Response { items, usage: (self.usage != Usage::default()).then_some(self.usage), finish })
    }
}

impl Block {
    /// Whether it would make an item that says nothing.
    #[inline(never)]
    pub fn is_void(&self) -> bool {
        self.text.is_empty()
            && self.name.is_empty()
            && (self.kind != Kind::Reasoning || self.state.is_empty())
    }

    fn call(&mut self, was_stopped: bool, ids: &mut Lookup) -> Result<Item, Box<Failure>> {
        let (arguments, failed) = arguments::settle(&self.text, self.seams, was_stopped)?;
        if self.call_id.is_empty() {
            self.call_id = token(hash(hash(0, &self.name), arguments));
        }
        let key = hash(0, &self.call_id);
        let mut uses = ids.get(key);
        while ids.get(hash(0, &self.call_id)) != 0 {
            self.call_id = token(hash(key ^ uses as u64, "again"));
            uses += 1;
        }
        ids.set(hash(0, &self.call_id), 1);
        ids.set(key, uses.max(1));
        // An odd id may mean something to its provider. Any state marks the call as that provider's.
        if self.state.is_empty() && !body::is_portable_id(&self.call_id) {
            self.state.push_str("{}");
        }
        let (call_id, name) = (Some(Text::from(&*self.call_id)), Some(Text::from(&*self.name)));
        Ok(Item { call_id, name, failed, ..Item::new(ItemKind::ToolCall, arguments) })
    }
}

/// Whether a field is missing, `null` or an empty string.
pub fn is_nothing(value: Json<'_>) -> bool {
    matches!(value.source().as_bytes(), [b'n', ..] | [b'"', b'"'])
}

/// A count of tokens, or 0.
#[inline(never)]
pub fn tokens(count: Json<'_>) -> u64 {
    count.count().unwrap_or(0)
}
