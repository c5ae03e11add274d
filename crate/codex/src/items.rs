//! Codex's history items, as Ripieno's.

use ripieno::{Item, ItemKind, Part, Status, Text};
use serde_json::Value;

/// How the context that Codex itself sends as user messages begins.
const INJECTED: [&str; 9] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<turn_aborted>",
    "<skill>",
    "<user_shell_command>",
    "<user_action>",
    "<recommended_plugins>",
    "<goal_context>",
];

/// An item, and what its text says of where it came from.
pub struct Heard {
    pub item: Item,
    /// The sender's path or thread id.
    pub from: Option<String>,
    /// For a result: how the sender's task ended.
    pub status: Option<Status>,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// `None` for a type that has no counterpart.
pub fn convert(payload: &Value) -> Option<Heard> {
    let kind = text(&payload["type"]);
    let item = match kind {
        "message" => return Some(message(payload)),
        "agent_message" => return Some(mail(payload)),
        "reasoning" => {
            let paragraphs = [&payload["summary"], &payload["content"]].into_iter().flat_map(elements);
            Item::new(
                ItemKind::Reasoning,
                paragraphs.map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n\n"),
            )
        }
        "compaction" | "compaction_summary" => {
            Item::new(ItemKind::Summary, "[A summary that only the provider can read]")
        }
        _ if kind.ends_with("_output") => {
            let output = first_of(payload, &["output", "tools"]);
            let item = match output {
                Value::Array(content) if content.iter().all(|entry| part(entry).is_some()) => {
                    with_content(ItemKind::ToolOutput, output)
                }
                _ => Item::new(ItemKind::ToolOutput, as_written(output)),
            };
            Item { call_id: Some(text(&payload["call_id"]).into()), ..item }
        }
        _ => {
            let built_in = kind.strip_suffix("_call")?;
            Item {
                call_id: Some(text(first_of(payload, &["call_id", "id"])).into()),
                name: Some(payload["name"].as_str().unwrap_or(built_in).into()),
                ..Item::new(
                    ItemKind::ToolCall,
                    as_written(first_of(payload, &["arguments", "input", "action"])),
                )
            }
        }
    };
    Some(Heard { item, from: None, status: None })
}

pub fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn first_of<'a>(payload: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|key| &payload[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

fn as_written(value: &Value) -> Text {
    match value {
        Value::Null => Text::default(),
        Value::String(text) => text.as_str().into(),
        _ => value.to_string().into(),
    }
}

fn part(content: &Value) -> Option<Part> {
    let Some(url) = content["image_url"].as_str() else {
        return Some(Part::Text { text: content["text"].as_str()?.into() });
    };
    Some(match url.strip_prefix("data:").and_then(|data| data.split_once(";base64,")) {
        Some((media_type, data)) => Part::Image { data: data.into(), media_type: media_type.into() },
        None => Part::Text { text: format!("[Image: {url}]").into() },
    })
}

fn with_content(kind: ItemKind, content: &Value) -> Item {
    Item::with_parts(kind, elements(content).iter().filter_map(part).collect())
}

fn message(payload: &Value) -> Heard {
    let opening = text(&payload["content"][0]["text"]).trim();
    let notification = (opening.strip_prefix("<subagent_notification>"))
        .and_then(|rest| serde_json::from_str::<Value>(rest.strip_suffix("</subagent_notification>")?).ok());
    let kind = match text(&payload["role"]) {
        "assistant" if payload["phase"] == "commentary" => ItemKind::Commentary,
        "assistant" => ItemKind::Answer,
        "user" if notification.is_some() => ItemKind::Result,
        "user" if !INJECTED.iter().any(|start| opening.starts_with(start)) => ItemKind::User,
        _ => ItemKind::Note,
    };
    let notification = notification.unwrap_or_default();
    Heard {
        item: with_content(kind, &payload["content"]),
        from: first_of(&notification, &["agent_path", "agent_id"]).as_str().map(String::from),
        status: final_status(&notification["status"]),
    }
}

/// V2's mail: a few lines of header, and then the payload.
fn mail(payload: &Value) -> Heard {
    let content = elements(&payload["content"]).iter();
    let whole: String = content.map(|part| text(first_of(part, &["text", "encrypted_content"]))).collect();
    let (header, body) = whole.split_once("Payload:\n").unwrap_or(("", &whole));
    let (kind, status) = match header.lines().next().and_then(|line| line.strip_prefix("Message Type: ")) {
        Some("NEW_TASK") => (ItemKind::Task, None),
        Some("FINAL_ANSWER") => {
            let failure = body.strip_prefix("Agent errored: ").map(|reason| Status::Errored(reason.into()));
            (ItemKind::Result, failure.or(Some(Status::Completed(Some(body.into())))))
        }
        _ => (ItemKind::Message, None),
    };
    Heard { item: Item::new(kind, body), from: payload["author"].as_str().map(String::from), status }
}

/// The status that ends a task, in Codex's JSON.
pub fn final_status(status: &Value) -> Option<Status> {
    if let Some(message) = status.get("completed") {
        return Some(Status::Completed(message.as_str().map(Text::from)));
    }
    status["errored"].as_str().map(|reason| Status::Errored(reason.into()))
}

/// A call's arguments or a tool's output as JSON, or null.
pub fn json_in(item: &Item) -> Value {
    serde_json::from_str(&item.text.decode()).unwrap_or_default()
}

/// The final statuses in the output of V1's `wait_agent`, by thread id.
pub fn waited_for(output: &Item) -> Vec<(String, Status)> {
    let output = json_in(output);
    let statuses = output["status"].as_object().into_iter().flatten();
    statuses.filter_map(|(id, status)| Some((id.clone(), final_status(status)?))).collect()
}

/// The tool that a call names. `wait_agent` was once called `wait`.
pub fn tool_of(call: &Item) -> String {
    let name = call.name.as_ref().map(Text::to_string).unwrap_or_default();
    if name == "wait" && json_in(call)["ids"].is_array() { "wait_agent".into() } else { name }
}
