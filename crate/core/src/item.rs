//! What a transcript is made of, whichever provider reads it.

use serde::{Deserialize, Serialize};

use crate::json::JsonValue;
use crate::text::Text;

/// What an [`Item`] is, and so where it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    /// Input from the user.
    User,
    /// A task from another agent or from code.
    Task,
    /// A message that another agent chose to send.
    Message,
    /// A sub-agent's result, as a notification.
    Result,
    /// A remark from the runtime, such as what is left of the budget.
    Note,
    /// What compaction left of earlier items.
    Summary,
    /// The model's text in a response that made no tool call.
    Answer,
    /// The model's text beside its tool calls.
    Commentary,
    /// The model's reasoning. Its text may be empty.
    Reasoning,
    /// A tool call. Its text is the arguments, as the model wrote them.
    ToolCall,
    /// A tool call's one output.
    ToolOutput,
}

impl ItemKind {
    /// Whether the model wrote it. Of the rest, all but tool outputs are sent as user messages.
    pub fn is_from_model(self) -> bool {
        matches!(self, ItemKind::Answer | ItemKind::Commentary | ItemKind::Reasoning | ItemKind::ToolCall)
    }
}

/// One entry of a transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// What it is.
    #[serde(rename = "type")]
    pub kind: ItemKind,
    /// All of its text.
    pub text: Text,
    /// Its text and images in order. Present only if it has an image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<Vec<Part>>,
    /// The call that it is or answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<Text>,
    /// The tool that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    /// For a call: its arguments were cut off. For an output: the call went wrong.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<bool>", optional))]
    pub failed: bool,
    /// State that its provider wants back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Box<Opaque>>,
}

impl Item {
    /// An item that is only text.
    pub fn new(kind: ItemKind, text: impl Into<Text>) -> Item {
        Item { kind, text: text.into(), parts: None, call_id: None, name: None, failed: false, opaque: None }
    }

    /// An item of text and images.
    pub fn with_parts(kind: ItemKind, parts: Vec<Part>) -> Item {
        let texts: Vec<&Text> = parts.iter().filter_map(Part::text).collect();
        let text = match texts[..] {
            [text] => text.clone(),
            _ => Text::from_escaped(&texts.iter().map(|text| text.escaped()).collect::<Vec<_>>().join("\\n")),
        };
        let has_image = texts.len() < parts.len();
        Item { parts: has_image.then_some(parts), ..Item::new(kind, text) }
    }
}

/// A piece of a message or of a tool's output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase", try_from = "JsonValue")]
pub enum Part {
    /// Text.
    Text {
        /// The text.
        text: Text,
    },
    /// An image.
    Image {
        /// The image's bytes in base64.
        data: Text,
        /// Such as `image/png`.
        media_type: Text,
    },
}

impl Part {
    fn text(&self) -> Option<&Text> {
        match self {
            Part::Text { text } => Some(text),
            Part::Image { .. } => None,
        }
    }
}

impl TryFrom<JsonValue> for Part {
    type Error = &'static str;

    fn try_from(value: JsonValue) -> Result<Part, &'static str> {
        const EXPECTED: &str = r#"a part is {type: "text", text} or {type: "image", data, mediaType}, all strings"#;
        let fields = value.view().fields();
        let text = |key| fields.get(key).escaped().map(Text::from_escaped).ok_or(EXPECTED);
        match fields.get("type").escaped() {
            Some("text") => Ok(Part::Text { text: text("text")? }),
            Some("image") => Ok(Part::Image { data: text("data")?, media_type: text("mediaType")? }),
            _ => Err(EXPECTED),
        }
    }
}

/// Signatures, encrypted reasoning and the like. They go back only to the provider that made them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Opaque {
    /// Stands for the endpoint and model that made it.
    pub provider: Text,
    /// Whatever the wire format needs to send it back.
    pub value: JsonValue,
}

/// Tokens spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input: u64,
    /// The part of `input` that came from the provider's cache.
    pub cached_input: u64,
    /// Tokens written, reasoning included.
    pub output: u64,
}

impl Usage {
    /// What counts against `max_tokens`: everything but cached input.
    pub fn charged(self) -> u64 {
        self.input.saturating_sub(self.cached_input).saturating_add(self.output)
    }

    pub(crate) fn add(&mut self, other: Usage) {
        self.input = self.input.saturating_add(other.input);
        self.cached_input = self.cached_input.saturating_add(other.cached_input);
        self.output = self.output.saturating_add(other.output);
    }
}
