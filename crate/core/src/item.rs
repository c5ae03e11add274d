//! What a transcript is made of, whichever provider reads it.

use std::sync::Arc;

use serde::Serialize;

use crate::gather::Gather;
use crate::json::{JsonValue, ObjectReader};
use crate::strings::separated;
use crate::text::Text;

words! {
    /// What an [`Item`] is, and so where it came from.
    pub enum ItemKind {
        /// Input from the user.
        User = "user",
        /// A task from another agent or from code.
        Task = "task",
        /// A message that another agent chose to send.
        Message = "message",
        /// A sub-agent's result, as a notification.
        Result = "result",
        /// A remark from the runtime, such as what is left of the budget.
        Note = "note",
        /// What compaction left of earlier items.
        Summary = "summary",
        /// The model's text in a response that made no tool call.
        Answer = "answer",
        /// The model's text beside its tool calls.
        Commentary = "commentary",
        /// The model's reasoning. Its text may be empty.
        Reasoning = "reasoning",
        /// A tool call. Its text is the arguments, as the model wrote them.
        ToolCall = "tool_call",
        /// A tool call's one output.
        ToolOutput = "tool_output",
    }
}

impl ItemKind {
    /// Whether the model wrote it. Of the rest, all but tool outputs are sent as user messages.
    pub fn is_from_model(self) -> bool {
        matches!(self, ItemKind::Answer | ItemKind::Commentary | ItemKind::Reasoning | ItemKind::ToolCall)
    }
}

/// One entry of a transcript.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    #[serde(skip_serializing_if = "std::ops::Not::not")]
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
        let texts: Vec<&Text> = parts.iter().filter_map(Part::text).gather();
        let text = match texts[..] {
            [text] => text.clone(),
            _ => Text::from_escaped(&separated(&texts.iter().map(|text| text.escaped()).gather(), "\\n")),
        };
        let has_image = texts.len() < parts.len();
        Item { parts: has_image.then_some(parts), ..Item::new(kind, text) }
    }

    /// All that the model said in one response, if it said anything.
    pub fn message_in(response: &[Arc<Item>]) -> Option<Text> {
        let said =
            response.iter().filter(|item| matches!(item.kind, ItemKind::Answer | ItemKind::Commentary));
        let parts: Vec<Part> = said
            .filter(|item| !item.text.is_empty())
            .map(|item| Part::Text { text: item.text.clone() })
            .gather();
        (!parts.is_empty()).then(|| Item::with_parts(ItemKind::Answer, parts).text)
    }

    pub(crate) fn starts_turn(&self) -> bool {
        matches!(self.kind, ItemKind::User | ItemKind::Task)
    }

    fn images(&self) -> impl Iterator<Item = &Text> {
        self.parts.iter().flatten().filter_map(|part| match part {
            Part::Image { data, .. } => Some(data),
            Part::Text { .. } => None,
        })
    }

    /// What it counts toward `max_session_bytes`.
    pub(crate) fn bytes(&self) -> u64 {
        let images: usize = self.images().map(|data| data.literal().len()).sum();
        let opaque = self.opaque.as_ref().map_or(0, |opaque| opaque.value.source().len());
        (self.text.literal().len() + images + opaque) as u64
    }

    pub(crate) fn estimated_tokens(&self) -> u64 {
        tokens_in(self.text.literal().len() as u64) + TOKENS_PER_IMAGE * self.images().count() as u64
    }
}

const TOKENS_PER_IMAGE: u64 = 1500;

/// The estimate that stands in where a provider has not counted.
pub(crate) fn tokens_in(bytes: u64) -> u64 {
    bytes.div_ceil(4)
}

/// A piece of a message or of a tool's output.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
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

    pub(crate) fn read(part: &mut ObjectReader<'_>) -> Part {
        match part.require("type").choice("type", &["text", "image"]) {
            Some(1) => Part::Image {
                data: part.need("data", ObjectReader::text),
                media_type: part.need("mediaType", ObjectReader::text),
            },
            _ => Part::Text { text: part.need("text", ObjectReader::text) },
        }
    }

    /// Reads `{items}`, a list of parts.
    pub fn list_from_json(json: &str) -> Result<Vec<Part>, String> {
        let mut object = ObjectReader::parse(json)?;
        let parts = crate::op::read_parts(&mut object);
        object.finish().map(|()| parts)
    }
}

/// Signatures, encrypted reasoning and the like. They go back only to the provider that made them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Opaque {
    /// Stands for the endpoint and model that made it.
    pub provider: Text,
    /// Whatever the wire format needs to send it back.
    pub value: JsonValue,
}

/// Tokens spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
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
