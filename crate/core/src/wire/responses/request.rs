//! Writes a stateless Responses request: nothing is stored, so reasoning travels in the transcript.

use crate::wire::body::{Blocks, Entry, GO_ON, Writer, spoken};
use crate::{Item, ItemKind, Text};

const BLOCKS: Blocks = Blocks {
    text: r#"{"type":"input_text","text":"#,
    image: [r#"{"type":"input_image","detail":"auto","image_url":"data:"#, ";base64,", r#""},"#],
};

pub fn write(writer: &mut Writer<'_>, cache_key: &Text, entries: &[Entry<'_>]) {
    let profile = writer.profile;
    writer.put(&[r#","store":false"#]);
    if writer.dialect() != "groq" {
        // OpenAI's models that do not reason reject this.
        if !matches!(profile.model.escaped().as_bytes(), [b'g', b'p', b't', b'-', b'3' | b'4', ..]) {
            writer.put(&[r#","include":["reasoning.encrypted_content"]"#]);
        }
        if !cache_key.is_empty() {
            writer.put(&[r#","prompt_cache_key":"#, cache_key.literal()]);
        }
    }
    writer.number(r#","max_output_tokens":"#, profile.max_output_tokens);
    if let Some(effort) = &profile.reasoning_effort {
        writer.put(&[r#","reasoning":{"effort":"#, effort.literal(), "}"]);
    }
    if !profile.instructions.is_empty() {
        writer.put(&[r#","instructions":"#, profile.instructions.literal()]);
    }
    // Strict mode is the default here, and would make every optional argument required.
    writer.tools(r#"{"type":"function","name":"#, r#","parameters":"#, r#","strict":false},"#);

    writer.put(&[r#","input":["#]);
    if entries.is_empty() {
        writer.put(&[GO_ON]);
    }
    let mut follows_reasoning = false;
    for &entry in entries {
        let item = entry.item;
        follows_reasoning &= item.kind.is_from_model();
        match item.kind {
            ItemKind::Reasoning => {
                follows_reasoning = true;
                writer.put(&[entry.state, ","]);
                continue;
            }
            ItemKind::Answer | ItemKind::Commentary => {
                let start =
                    r#"{"type":"message","role":"assistant","content":[{"type":"output_text","text":"#;
                writer.put(&[start, item.text.literal(), r#","annotations":[]}]"#]);
            }
            ItemKind::ToolCall => {
                writer.call_id(r#"{"type":"function_call","call_id":"#, entry);
                writer.call_name(r#","name":"#, item);
                writer.call_arguments(r#","arguments":"#, entry);
            }
            ItemKind::ToolOutput => {
                writer.call_id(r#"{"type":"function_call_output","call_id":"#, entry);
                content(writer, r#","output":"#, item, item.text.literal());
            }
            _ => content(writer, r#"{"role":"user","content":"#, item, spoken(&item.text)),
        }
        // An item's id ties it to the reasoning before it, and is rejected without that.
        if !entry.state.is_empty() && (follows_reasoning || !entry.state.starts_with(r#"{"id""#)) {
            writer.splice(entry);
        }
        writer.put(&["},"]);
    }
}

fn content(writer: &mut Writer<'_>, key: &str, item: &Item, literal: &str) {
    if item.parts.is_none() {
        return writer.put(&[key, literal]);
    }
    writer.put(&[key, "["]);
    writer.blocks(item, &BLOCKS);
    writer.close("]");
}
