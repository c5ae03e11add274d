//! Reads a Chat Completions stream, of which every server has its own idea.

use super::details::Details;
use crate::json::Json;
use crate::json::pick::{Paths, is_object, parse, paths, pick, pick_each};
use crate::wire::draft::{Block, Draft, Kind, OnDelta, is_nothing, label, tokens};
use crate::wire::reader::Reading;
use crate::wire::{Failure, join, mentions};

#[derive(Default)]
pub struct Stream {
    details: Details,
    /// Gemini's thought signature as a call's state, if it came apart from any call.
    loose_signature: String,
}

impl Stream {
    #[inline(never)]
    pub fn read(
        &mut self,
        data: &str,
        draft: &mut Draft,
        on_delta: OnDelta<'_>,
    ) -> Result<Reading, Box<Failure>> {
        const PATHS: &Paths<14> = paths![
            "error",
            "usage",
            "x_groq.usage",
            "choices.usage",
            "choices.error",
            "choices.finish_reason",
            "choices.message",
            "choices.delta.content",
            "choices.delta.refusal",
            "choices.delta.reasoning_content",
            "choices.delta.reasoning",
            "choices.delta.reasoning_details",
            "choices.delta.tool_calls",
            "choices.delta.extra_content",
        ];
        let Some(values) = parse(data, PATHS) else { return Ok(Reading::NotJson) };
        let [error, usage, groq_usage, choice_usage, choice_error, reason, message, delta @ ..] = values;
        Failure::check(error, data)?;
        Failure::check(choice_error, data)?;
        for usage in [groq_usage, choice_usage, usage] {
            if usage.is_object() {
                let [input, cached, hits, output] = pick(
                    usage,
                    paths![
                        "prompt_tokens",
                        "prompt_tokens_details.cached_tokens",
                        "prompt_cache_hit_tokens",
                        "completion_tokens",
                    ],
                );
                draft.count(tokens(input), tokens(cached).max(tokens(hits)), tokens(output));
            }
        }
        draft.stop(reason.word())?;
        if !delta.iter().all(|value| is_nothing(*value)) {
            self.delta(delta, draft, on_delta);
        } else if message.is_object() && draft.blocks.is_empty() {
            // A whole message. Beside deltas, it only repeats them.
            const KEYS: &Paths<7> = paths![
                "content",
                "refusal",
                "reasoning_content",
                "reasoning",
                "reasoning_details",
                "tool_calls",
                "extra_content",
            ];
            self.delta(pick(message, KEYS), draft, on_delta);
        } else if is_nothing(reason) {
            return Ok(Reading::Unknown);
        }
        Ok(Reading::Understood)
    }

    fn delta(&mut self, delta: [Json<'_>; 7], draft: &mut Draft, on_delta: OnDelta<'_>) {
        let [content, refusal, reasoning_content, reasoning, details, calls, extra] = delta;
        // Some servers send the same reasoning in two or three fields.
        if !is_nothing(reasoning_content) {
            think(draft, reasoning_content, "reasoning_content", on_delta);
        } else if !is_nothing(reasoning) {
            think(draft, reasoning, "reasoning", on_delta);
        }
        if details.is_array() {
            for fragment in details.elements() {
                let (text, held) = self.details.add(fragment);
                draft.other_bytes += held;
                let is_shown = !is_nothing(reasoning_content) || !is_nothing(reasoning);
                think(draft, if is_shown { Json::NULL } else { text }, "reasoning", on_delta);
            }
        }
        for [text, thinking] in pick_each(content, paths!["text", "thinking"]) {
            if thinking.escaped().is_some() {
                think(draft, thinking, "thinking", on_delta);
            }
            for [thought] in pick_each(thinking, paths!["text"]) {
                think(draft, thought, "thinking", on_delta);
            }
            say(draft, text, on_delta);
        }
        say(draft, content, on_delta);
        say(draft, refusal, on_delta);
        const CALL: &Paths<5> = paths!["index", "id", "function.name", "function.arguments", "extra_content"];
        for (position, fragment) in pick_each(calls, CALL).enumerate() {
            call(draft, fragment, position > 0);
        }
        if extra.is_object() && mentions(extra.source(), "thought_signature") {
            self.loose_signature = join(&[r#"{"extra_content":"#, extra.source(), "}"]);
        }
    }

    /// Puts the state that was gathered on the side where it belongs.
    #[inline(never)]
    pub fn finish(mut self, draft: &mut Draft) {
        if let Some(at) = draft.newest(Kind::Reasoning) {
            if let Some(state) = self.details.state() {
                draft.blocks[at].state = state;
            }
            // Reasoning goes first, even if it came last.
            for later in (0..at).rev() {
                draft.blocks.swap(later, later + 1);
            }
        }
        if let Some(stray) = draft.blocks.iter_mut().find(|block| block.is_void() && !block.state.is_empty())
        {
            self.loose_signature = std::mem::take(&mut stray.state);
        }
        let first_call = draft.blocks.iter_mut().find(|block| block.kind == Kind::Call && !block.is_void());
        if let Some(call) = first_call.filter(|call| call.state.is_empty()) {
            call.state = self.loose_signature;
        }
    }
}

fn say(draft: &mut Draft, text: Json<'_>, on_delta: OnDelta<'_>) {
    if !text.word().is_empty() {
        let at = draft.newest_or_open(Kind::Text);
        draft.append(at, text, on_delta);
    }
}

/// Adds to the reasoning, and notes the field that it came in: the server wants it back in the same.
fn think(draft: &mut Draft, text: Json<'_>, field: &str, on_delta: OnDelta<'_>) {
    let at = draft.newest_or_open(Kind::Reasoning);
    if draft.blocks[at].state.is_empty() {
        draft.set_state(at, &["\"", field, "\""]);
    }
    draft.append(at, text, on_delta);
}

/// Takes one element of `tool_calls`.
fn call(draft: &mut Draft, fragment: [Json<'_>; 5], has_sibling_before: bool) {
    let [index, id, name, arguments, extra] = fragment;
    let (place, id_label) = (label(Kind::Call, index), label(Kind::Call, id));
    let by_place = if place == 0 { draft.newest(Kind::Call) } else { draft.find(place) };
    // An id may be repeated for a new call, but then it comes with a new index and a name.
    let by_id = draft.find(id_label).filter(|at| match by_place {
        Some(_) => place == 0 || draft.blocks[*at].place == place,
        None => is_nothing(name),
    });
    let is_new_id = id_label != 0 && by_id.is_none();
    let is_next =
        |at: &usize| starts_next_call(&draft.blocks[*at], name, arguments, is_new_id, has_sibling_before);
    let at = by_id.or(by_place).filter(|at| !is_next(at)).unwrap_or_else(|| draft.open(Kind::Call, place));
    if draft.blocks[at].call_id.is_empty() {
        draft.tag(at, id_label);
    }
    draft.identify(at, id, name);
    draft.append(at, arguments, &mut |_, _| {});
    if extra.is_object() && extra.source() != "{}" {
        draft.set_state(at, &[r#"{"extra_content":"#, extra.source(), "}"]);
    }
}

/// Whether a fragment starts another call, although its index or id is that of `current`.
fn starts_next_call(
    current: &Block,
    name: Json<'_>,
    arguments: Json<'_>,
    is_new_id: bool,
    has_sibling_before: bool,
) -> bool {
    let opening = arguments.escaped().unwrap_or(arguments.source()).trim_ascii_start();
    let could_open = is_nothing(arguments) || opening.starts_with('{');
    let is_other_tool = name.word() != current.name;
    if is_nothing(name) || current.name.is_empty() {
        return false;
    }
    if is_new_id && !current.call_id.is_empty() {
        return could_open || is_other_tool;
    }
    // With no id to go by, a call is over once its arguments are. The same arguments again are a repeat.
    if !could_open || !current.text.ends_with('}') {
        return false;
    }
    let differs = || arguments.string().as_deref().unwrap_or(arguments.source()) != current.text;
    let came_whole = || current.seams.last == 0 && current.text != "{}" && is_object(&current.text);
    is_other_tool
        || is_new_id
        || (!is_nothing(arguments) && (has_sibling_before || (differs() && came_whole())))
}
