//! Writes a Chat Completions request, in the dialect of its provider.

use crate::wire::body::{Blocks, Entry, Writer, alternate, spoken};
use crate::wire::mentions;
use crate::{ItemKind, Text};

const BLOCKS: Blocks = Blocks {
    text: r#"{"type":"text","text":"#,
    image: [r#"{"type":"image_url","image_url":{"url":"data:"#, ";base64,", r#""}},"#],
};

/// What Gemini accepts in place of the signature that a call from another model lacks.
const UNSIGNED: &str =
    r#","extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}}"#;

#[inline(never)]
pub fn write(writer: &mut Writer<'_>, cache_key: &Text, entries: &[Entry<'_>]) {
    let (profile, dialect) = (writer.profile, writer.dialect());
    if dialect != "mistral" {
        writer.put(&[r#","stream_options":{"include_usage":true}"#]);
    }
    let max_key = if dialect == "openai" { r#","max_completion_tokens":"# } else { r#","max_tokens":"# };
    writer.number(max_key, profile.max_output_tokens);
    writer.option(r#","reasoning_effort":"#, &profile.reasoning_effort);
    if matches!(dialect, "openai" | "openrouter") && !cache_key.is_empty() {
        writer.put(&[r#","prompt_cache_key":"#, cache_key.literal()]);
    }
    if dialect == "openrouter" && mentions(profile.model.escaped(), "claude") {
        writer.put(&[r#","cache_control":{"type":"ephemeral"}"#]);
    }
    writer.tools(r#"{"type":"function","function":{"name":"#, r#","parameters":"#, "}},");
    writer.put(&[r#","messages":["#]);
    if !profile.instructions.is_empty() {
        writer.put(&[r#"{"role":"system","content":"#, profile.instructions.literal(), "},"]);
    }
    alternate(writer, entries, assistant, user);
}

fn assistant(writer: &mut Writer<'_>, run: &[Entry<'_>]) {
    let dialect = writer.dialect();
    let of_kind = |kind| run.iter().filter(move |entry| entry.item.kind == kind);
    let is_text = |entry: &Entry<'_>| matches!(entry.item.kind, ItemKind::Answer | ItemKind::Commentary);
    // The state of reasoning is the name of the field that it came in, or else the fields to send.
    let reasoning = of_kind(ItemKind::Reasoning).next();
    let (state, thought) = reasoning.map_or(("", "\"\""), |entry| (entry.state, entry.item.text.literal()));

    writer.put(&[r#"{"role":"assistant","content":"#]);
    if state == r#""thinking""# {
        writer.put(&[r#"[{"type":"thinking","thinking":["#, BLOCKS.text, thought, "}]},"]);
        for entry in run.iter().filter(|entry| is_text(entry)) {
            writer.blocks(entry.item, &BLOCKS);
        }
        writer.close("]");
    } else {
        // Never null: Workers AI rejects that.
        joined(writer, run, is_text);
        match reasoning {
            _ if matches!(dialect, "groq" | "mistral") => {}
            Some(_) if state.starts_with('"') => writer.put(&[",", state, ":", thought]),
            Some(entry) => writer.splice(*entry),
            None if dialect == "deepseek" => writer.put(&[r#","reasoning_content":"""#]),
            None => {}
        }
    }

    let mut is_first = true;
    for &call in of_kind(ItemKind::ToolCall) {
        let start = r#","tool_calls":[{"type":"function","id":"#;
        writer.call_id(if is_first { start } else { r#",{"type":"function","id":"# }, call);
        writer.splice(call);
        // Gemini signs only the first call of a message.
        if is_first && dialect == "gemini" && call.fields().is_empty() {
            writer.put(&[UNSIGNED]);
        }
        writer.call_name(r#","function":{"name":"#, call.item);
        writer.call_arguments(r#","arguments":"#, call);
        writer.put(&["}}"]);
        is_first = false;
    }
    writer.put(&[if is_first { "}," } else { "]}," }]);
}

/// Tool messages, then one user message with all else. A tool message cannot hold an image, so an
/// output that has one is shown again there.
fn user(writer: &mut Writer<'_>, run: &[Entry<'_>]) {
    let is_output = |entry: &Entry<'_>| entry.item.kind == ItemKind::ToolOutput;
    let (mut has_output, mut has_text, mut has_image) = (false, false, false);
    for entry in run {
        has_image |= entry.item.parts.is_some();
        has_text |= !is_output(entry);
        if is_output(entry) {
            has_output = true;
            writer.call_id(r#"{"role":"tool","tool_call_id":"#, *entry);
            writer.put(&[r#","content":"#, entry.item.text.literal(), "},"]);
        }
    }
    if !has_text && !has_image {
        return;
    }
    if has_output && writer.dialect() == "mistral" {
        writer.put(&[r#"{"role":"assistant","content":"I have the tool results."},"#]);
    }
    writer.put(&[r#"{"role":"user","content":"#]);
    if !has_image {
        joined(writer, run, |entry| entry.item.kind != ItemKind::ToolOutput);
        return writer.put(&["},"]);
    }
    writer.put(&["["]);
    for entry in run {
        if !is_output(entry) {
            writer.blocks(entry.item, &BLOCKS);
        } else if let Some(parts) = &entry.item.parts {
            writer.put(&[BLOCKS.text, r#""From the tool results above, not from the user:"},"#]);
            for part in parts {
                writer.image(part, &BLOCKS);
            }
        }
    }
    writer.close("]},");
}

/// The texts of the wanted entries as one string, a paragraph each.
fn joined(writer: &mut Writer<'_>, run: &[Entry<'_>], is_wanted: fn(&Entry<'_>) -> bool) {
    let mut before = "\"";
    for entry in run.iter().filter(|entry| is_wanted(entry)) {
        let literal = spoken(&entry.item.text);
        writer.put(&[before, literal.get(1..literal.len() - 1).unwrap_or("")]);
        before = "\\n\\n";
    }
    writer.put(&[if before == "\"" { "\"\"" } else { "\"" }]);
}
