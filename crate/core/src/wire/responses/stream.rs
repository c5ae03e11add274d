//! Reads a Responses stream. Deltas are for show: each item's `done` event has the last word.

use crate::json::Json;
use crate::json::pick::{Paths, fill, paths, pick};
use crate::strings::same_bytes;
use crate::wire::draft::{Block, Draft, Kind, OnDelta, is_nothing, label, tokens};
use crate::wire::reader::Reading;
use crate::wire::{Failure, append};

const DELTAS: [(&str, Kind); 6] = [
    ("response.output_text.delta", Kind::Text),
    ("response.function_call_arguments.delta", Kind::Call),
    ("response.reasoning_summary_text.delta", Kind::Reasoning),
    ("response.reasoning_text.delta", Kind::Reasoning),
    ("response.reasoning.delta", Kind::Reasoning),
    ("response.refusal.delta", Kind::Text),
];

pub struct Stream {
    max_output_tokens: Option<u64>,
    /// How many `response.output_item.done` events have come, of any type.
    done_items: usize,
    /// Whether a reasoning item will go back, which needs the ids of the items after it.
    has_reasoning: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Added,
    Done,
}

impl Stream {
    pub fn new(max_output_tokens: Option<u64>) -> Stream {
        Stream { max_output_tokens, done_items: 0, has_reasoning: false }
    }

    #[inline(never)]
    pub fn read(
        &mut self,
        name: &[u8],
        data: &str,
        draft: &mut Draft,
        on_delta: OnDelta<'_>,
    ) -> Result<Reading, Box<Failure>> {
        const PATHS: &Paths<12> = paths![
            "type",
            "delta",
            "error",
            "response.error",
            "output_index",
            "item_id",
            "item",
            "arguments",
            "response.status",
            "response.incomplete_details.reason",
            "response.usage",
            "response.output",
        ];
        let mut values = [Json::NULL; 12];
        if !fill(data, PATHS, &mut values) {
            return Ok(Reading::NotJson);
        }
        let [kind, delta, error, failure, index, id, ..] = &values;
        Failure::check(*error, data)?;
        Failure::check(*failure, data)?;
        let event = if let [b'"', kind @ .., _] = kind.source().as_bytes() { kind } else { name };
        let Some((_, kind)) = DELTAS.iter().find(|(delta, _)| same_bytes(delta.as_bytes(), event)) else {
            return self.read_other(event, data, &values, draft, on_delta);
        };
        let at = locate(draft, *kind, *index, &[*id]);
        draft.append(at, *delta, on_delta);
        Ok(Reading::Understood)
    }

    #[inline(never)]
    fn read_other(
        &mut self,
        event: &[u8],
        data: &str,
        [.., index, id, item, arguments, status, reason, usage, output]: &[Json<'_>; 12],
        draft: &mut Draft,
        on_delta: OnDelta<'_>,
    ) -> Result<Reading, Box<Failure>> {
        let Ok(Some(event)) = str::from_utf8(event).map(|event| event.strip_prefix("response.")) else {
            return Ok(Reading::Unknown);
        };
        let ending = [*status, *reason, *usage, *output];
        match event {
            "function_call_arguments.done" => {
                let at = locate(draft, Kind::Call, *index, &[*id]);
                draft.replace(at, &[*arguments], on_delta);
            }
            "output_item.added" => self.item(*item, *index, Stage::Added, draft, on_delta),
            "output_item.done" => {
                self.done_items += 1;
                self.item(*item, *index, Stage::Done, draft, on_delta);
            }
            "completed" | "done" => self.end(ending, "stop", draft, on_delta)?,
            "incomplete" => self.end(ending, "incomplete", draft, on_delta)?,
            "failed" | "error" | "cancelled" => return Err(Failure::in_stream(data)),
            _ => {}
        }
        Ok(Reading::Understood)
    }

    /// Reads a response that was not streamed. False if it is none.
    pub fn read_whole(&mut self, response: Json<'_>, draft: &mut Draft) -> Result<bool, Box<Failure>> {
        let fields = pick(response, paths!["status", "incomplete_details.reason", "usage", "output"]);
        self.end(fields, "stop", draft, &mut |_, _| {})?;
        Ok(fields[3].is_array())
    }

    fn end(
        &mut self,
        [status, reason, usage, output]: [Json<'_>; 4],
        implied_reason: &str,
        draft: &mut Draft,
        on_delta: OnDelta<'_>,
    ) -> Result<(), Box<Failure>> {
        draft.stop(implied_reason)?;
        if status.word() != "completed" {
            draft.stop(status.word())?;
        }
        draft.stop(reason.word())?;
        let [input, cached, written] =
            pick(usage, paths!["input_tokens", "input_tokens_details.cached_tokens", "output_tokens"]);
        draft.count(tokens(input), tokens(cached), tokens(written));
        // llama.cpp says `completed` even when the cap has cut the response short.
        if self.max_output_tokens == Some(draft.usage.output) {
            draft.stop("length")?;
        }

        // The final copy of the output may be empty, so it counts only if the stream left something out.
        let items = output.elements();
        let lacks_state =
            draft.blocks.iter().any(|block| block.kind == Kind::Reasoning && block.state.is_empty());
        if items.len() >= draft.blocks.len() && (items.len() > self.done_items || lacks_state) {
            let was_shown =
                draft.blocks.iter().any(|block| block.kind == Kind::Text && !block.text.is_empty());
            let on_delta: OnDelta<'_> = if was_shown || lacks_state { &mut |_, _| {} } else { on_delta };
            draft.clear();
            self.has_reasoning = false;
            for item in items {
                self.item(item, Json::NULL, Stage::Done, draft, on_delta);
            }
        }
        draft.is_done = true;
        Ok(())
    }

    fn item(
        &mut self,
        item: Json<'_>,
        index: Json<'_>,
        stage: Stage,
        draft: &mut Draft,
        on_delta: OnDelta<'_>,
    ) {
        let [kind, id, call_id, name, arguments, content, summary, encrypted, phase] = pick(
            item,
            paths![
                "type",
                "id",
                "call_id",
                "name",
                "arguments",
                "content",
                "summary",
                "encrypted_content",
                "phase",
            ],
        );
        let kind = match kind.word() {
            "message" => Kind::Text,
            "reasoning" => Kind::Reasoning,
            "function_call" => Kind::Call,
            _ => return,
        };
        let at = match stage {
            Stage::Added => {
                let place = label(kind, index);
                let is_same = |at: &usize| draft.blocks[*at].place == place && !draft.blocks[*at].is_closed;
                draft.find(label(kind, call_id)).filter(is_same).unwrap_or_else(|| draft.open(kind, place))
            }
            Stage::Done => locate(draft, kind, index, &[call_id, id]),
        };
        if kind == Kind::Call {
            draft.tag(at, label(kind, id));
            draft.tag(at, label(kind, call_id));
            draft.identify(at, call_id, name);
            draft.replace(at, &[arguments], on_delta);
            draft.blocks[at].is_provisional = true;
        }
        if stage == Stage::Added {
            return;
        }
        draft.blocks[at].is_closed = true;

        let content = texts(content);
        if kind != Kind::Call {
            draft.replace(at, &if content.is_empty() { texts(summary) } else { content.clone() }, on_delta);
        }
        if kind == Kind::Reasoning {
            // With neither, the item is only an id that the server has not stored.
            if !is_nothing(encrypted) || !content.is_empty() {
                self.has_reasoning = true;
                draft.set_state(at, &[item.source()]);
            }
            return;
        }
        let mut fields = String::new();
        if self.has_reasoning && !id.word().is_empty() {
            append(&mut fields, &[r#","id":"#, id.source(), r#","status":"completed""#]);
        }
        if !phase.word().is_empty() {
            append(&mut fields, &[r#","phase":"#, phase.source()]);
        }
        if let Some(fields) = fields.get(1..) {
            draft.set_state(at, &["{", fields, "}"]);
        }
    }
}

/// The block that an event is about, which is opened if there is none.
///
/// No label can be trusted alone: llama.cpp sends no index, Copilot changes ids with every event, and
/// some gateways give every item the same index.
fn locate(draft: &mut Draft, kind: Kind, index: Json<'_>, ids: &[Json<'_>]) -> usize {
    let place = label(kind, index);
    let goes_on = |block: &Block| !block.is_closed && (place == 0 || block.place == place);
    match draft.newest(kind) {
        Some(at) if kind != Kind::Call && goes_on(&draft.blocks[at]) => at,
        _ => search(draft, kind, place, ids),
    }
}

#[inline(never)]
fn search(draft: &mut Draft, kind: Kind, place: u64, ids: &[Json<'_>]) -> usize {
    let is_open = |at: &usize| !draft.blocks[*at].is_closed;
    let newest = draft.newest(kind).filter(is_open);
    let agrees = |at: &usize| place == 0 || draft.blocks[*at].place == 0 || draft.blocks[*at].place == place;
    let by_id = ids.iter().find_map(|id| draft.find(label(kind, *id)).filter(agrees).filter(is_open));
    let found =
        by_id.or(draft.find(place).filter(is_open)).or(newest.filter(|at| kind != Kind::Call || agrees(at)));
    // A call that is announced as done twice must not run twice.
    let repeated = || draft.find(label(kind, *ids.first()?)).filter(agrees);
    found.or_else(repeated).unwrap_or_else(|| draft.open(kind, place))
}

/// The strings in a list of content parts.
fn texts(parts: Json<'_>) -> Vec<Json<'_>> {
    let mut texts = parts.elements();
    for part in &mut texts {
        let [text, refusal] = pick(*part, paths!["text", "refusal"]);
        *part = if text.is_null() { refusal } else { text };
    }
    if !parts.word().is_empty() {
        texts.push(parts);
    }
    texts
}
