//! Reads a Messages stream.

use crate::json::Json;
use crate::json::pick::{Paths, parse, paths, pick};
use crate::wire::Failure;
use crate::wire::draft::{Draft, Kind, OnDelta, is_nothing, label, tokens};
use crate::wire::reader::Reading;

#[derive(Default)]
pub struct Stream {
    /// Tokens that were read afresh, read from the cache and written to it. Each may be sent again.
    input: [u64; 3],
    /// The place of the last block of a type that we do not know, such as a server's own tool call.
    skipped: u64,
}

impl Stream {
    #[inline(never)]
    pub fn read(
        &mut self,
        name: &[u8],
        data: &str,
        draft: &mut Draft,
        on_delta: OnDelta<'_>,
    ) -> Result<Reading, Box<Failure>> {
        const PATHS: &Paths<11> = paths![
            "type",
            "index",
            "delta.text",
            "delta.thinking",
            "delta.partial_json",
            "delta.signature",
            "delta.stop_reason",
            "content_block",
            "message",
            "usage",
            "error",
        ];
        let Some([kind, index, text, thinking, arguments, signature, reason, block, message, usage, error]) =
            parse(data, PATHS)
        else {
            return Ok(Reading::NotJson);
        };
        Failure::check(error, data)?;
        match kind.escaped().map_or(name, str::as_bytes) {
            b"content_block_delta" => {
                for (kind, fragment) in
                    [(Kind::Text, text), (Kind::Reasoning, thinking), (Kind::Call, arguments)]
                {
                    if !is_nothing(fragment) && (self.skipped == 0 || self.skipped != label(kind, index)) {
                        let at = locate(draft, kind, index);
                        draft.append(at, fragment, on_delta);
                    }
                }
                if !is_nothing(signature) {
                    let at = locate(draft, Kind::Reasoning, index);
                    sign(draft, at, signature);
                }
            }
            b"content_block_start" => self.block(block, index, draft, on_delta),
            b"message_start" => drop(self.message(message, draft, on_delta)),
            b"message_delta" => {
                self.count(usage, draft);
                draft.stop(reason.word())?;
            }
            b"message_stop" => draft.is_done = true,
            b"content_block_stop" => {}
            _ => return Ok(Reading::Unknown),
        }
        Ok(Reading::Understood)
    }

    /// Reads a message that was not streamed. False if it is none.
    pub fn read_whole(&mut self, message: Json<'_>, draft: &mut Draft) -> Result<bool, Box<Failure>> {
        let [reason] = pick(message, paths!["stop_reason"]);
        draft.stop(reason.word())?;
        Ok(self.message(message, draft, &mut |_, _| {}))
    }

    /// Reads a message's usage and blocks. False if it has no list of blocks.
    fn message(&mut self, message: Json<'_>, draft: &mut Draft, on_delta: OnDelta<'_>) -> bool {
        let [content, usage] = pick(message, paths!["content", "usage"]);
        self.count(usage, draft);
        for block in content.elements() {
            self.block(block, Json::NULL, draft, on_delta);
        }
        content.is_array()
    }

    fn block(&mut self, block: Json<'_>, index: Json<'_>, draft: &mut Draft, on_delta: OnDelta<'_>) {
        let [block_type, text, thinking, signature, id, name, input] =
            pick(block, paths!["type", "text", "thinking", "signature", "id", "name", "input"]);
        let (kind, opening) = match block_type.word() {
            "text" => (Kind::Text, text),
            "thinking" | "redacted_thinking" => (Kind::Reasoning, thinking),
            // An empty object here says nothing about the arguments, which may yet be cut off.
            "tool_use" => (Kind::Call, if input.source() == "{}" { Json::NULL } else { input }),
            _ => return self.skipped = label(Kind::Call, index),
        };
        self.skipped = 0;
        let at = draft.open(kind, label(kind, index));
        draft.append(at, opening, on_delta);
        match block_type.word() {
            "thinking" => sign(draft, at, signature),
            "redacted_thinking" => draft.set_state(at, &[block.source()]),
            "tool_use" => {
                draft.identify(at, id, name);
                draft.blocks[at].is_provisional = true;
            }
            _ => {}
        }
    }

    fn count(&mut self, usage: Json<'_>, draft: &mut Draft) {
        let [input @ .., output] = pick(
            usage,
            paths!["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"],
        );
        let mut total = 0u64;
        for (known, count) in self.input.iter_mut().zip(input) {
            *known = count.count().unwrap_or(*known);
            total = total.saturating_add(*known);
        }
        draft.count(total, self.input[1], tokens(output));
    }
}

/// The block that a delta is for. Blocks may overlap, and some servers start none.
fn locate(draft: &mut Draft, kind: Kind, index: Json<'_>) -> usize {
    draft.find(label(kind, index)).unwrap_or_else(|| draft.newest_or_open(kind))
}

/// A thinking block's state is its signature: the last one sent, or an empty one.
fn sign(draft: &mut Draft, at: usize, signature: Json<'_>) {
    draft.set_state(at, &["\"", signature.word(), "\""]);
}
