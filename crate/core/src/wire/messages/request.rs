//! Writes a Messages request.

use crate::ItemKind;
use crate::wire::body::{Blocks, Entry, Writer, alternate, is_blank, spoken};
use crate::wire::mentions;

const BLOCKS: Blocks = Blocks {
    text: r#"{"type":"text","text":"#,
    image: [r#"{"type":"image","source":{"type":"base64","media_type":""#, r#"","data":""#, r#""}},"#],
};
const CACHE: &str = r#","cache_control":{"type":"ephemeral"}"#;

#[inline(never)]
pub fn write(writer: &mut Writer<'_>, entries: &[Entry<'_>]) {
    let profile = writer.profile;
    let model = profile.model.escaped();
    let is_claude = mentions(model, "claude");
    // The field is required. These are the most that every model of its kind accepts.
    let default_max = match is_claude {
        true if mentions(model, "claude-3") => 4096,
        true => 32_000,
        false => 8192,
    };
    let max_tokens = profile.max_output_tokens.unwrap_or(default_max);
    writer.number(r#","max_tokens":"#, Some(max_tokens));
    if let Some(effort) = &profile.reasoning_effort {
        let is_adaptive = is_claude && !mentions(model, "claude-3|-4-0|-4-1|-4-2|-4-5|-4.1|-4.5|-4@");
        thinking(writer, effort.escaped(), is_adaptive, max_tokens);
    }
    // At the top level, the mark moves along with the transcript and no earlier byte changes.
    writer.put(&[CACHE]);
    writer.tools(r#"{"name":"#, r#","input_schema":"#, "},");
    if !is_blank(&profile.instructions) {
        // A mark of its own lets agents with the same tools and instructions share that much.
        writer.put(&[r#","system":["#, BLOCKS.text, profile.instructions.literal(), CACHE, "}]"]);
    }
    writer.put(&[r#","messages":["#]);
    alternate(writer, entries, assistant, user);
}

/// Claude takes an effort from 4.6 on. Earlier models and other vendors' take a budget of tokens.
fn thinking(writer: &mut Writer<'_>, effort: &str, is_adaptive: bool, max_tokens: u64) {
    if is_adaptive {
        // Some models cannot have thinking turned off, so "none" asks for as little as can be.
        if effort != "none" {
            writer.put(&[r#","thinking":{"type":"adaptive","display":"summarized"}"#]);
        }
        let effort = if matches!(effort, "none" | "minimal") { "low" } else { effort };
        return writer.put(&[r#","output_config":{"effort":""#, effort, r#""}"#]);
    }
    const LEAST: u64 = 1024;
    let budget = match effort {
        "none" => return,
        "minimal" => LEAST,
        "low" => 2048,
        "medium" => 8192,
        "high" => 16_000,
        _ => 32_000,
    };
    if max_tokens > LEAST {
        let budget = budget.min(max_tokens / 4 * 3).max(LEAST);
        writer.number(r#","thinking":{"type":"enabled","budget_tokens":"#, Some(budget));
        writer.put(&["}"]);
    }
}

fn assistant(writer: &mut Writer<'_>, run: &[Entry<'_>]) {
    writer.put(&[r#"{"role":"assistant","content":["#]);
    for &entry in run {
        let item = entry.item;
        match item.kind {
            // The state is a thinking block's signature, or else a whole block.
            ItemKind::Reasoning if entry.state.starts_with('"') => {
                let start = r#"{"type":"thinking","thinking":"#;
                writer.put(&[start, item.text.literal(), r#","signature":"#, entry.state, "},"]);
            }
            ItemKind::Reasoning => writer.put(&[entry.state, ","]),
            ItemKind::ToolCall => {
                writer.call_id(r#"{"type":"tool_use","id":"#, entry);
                writer.call_name(r#","name":"#, item);
                writer.call_arguments(r#","input":"#, entry);
                writer.put(&["},"]);
            }
            _ => writer.blocks(item, &BLOCKS),
        }
    }
    writer.close("]},");
}

fn user(writer: &mut Writer<'_>, run: &[Entry<'_>]) {
    writer.put(&[r#"{"role":"user","content":["#]);
    for &entry in run {
        let item = entry.item;
        if item.kind != ItemKind::ToolOutput {
            writer.blocks(item, &BLOCKS);
            continue;
        }
        writer.call_id(r#"{"type":"tool_result","tool_use_id":"#, entry);
        let key = if item.failed { r#","is_error":true,"content":"# } else { r#","content":"# };
        if item.parts.is_none() {
            writer.put(&[key, spoken(&item.text), "},"]);
        } else {
            writer.put(&[key, "["]);
            writer.blocks(item, &BLOCKS);
            writer.close("]},");
        }
    }
    writer.close("]},");
}
