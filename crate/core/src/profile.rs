//! Everything in a request but its transcript.

use serde::Serialize;

use crate::json::JsonValue;
use crate::text::Text;

words! {
    /// A wire format.
    pub enum Api {
        /// OpenAI's Responses.
        Responses = "responses",
        /// OpenAI-compatible Chat Completions.
        Chat = "chat",
        /// Anthropic's Messages.
        Messages = "messages",
    }
}

/// The model, instructions and tools of a request. Agents that have the same ones share a profile.
///
/// Profiles are recorded, so that a journal alone gives the exact request at any step. They hold no
/// URL, key or header.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    /// The wire format.
    pub api: Api,
    /// The model's name.
    pub model: Text,
    /// Stands for the endpoint and model, to match with [`Opaque::provider`](crate::Opaque::provider).
    pub provider: Text,
    /// Names the provider's known deviations from the format. Empty if it has none.
    pub dialect: Text,
    /// The cap on one response.
    pub max_output_tokens: Option<u64>,
    /// How hard the model should think.
    pub reasoning_effort: Option<Text>,
    /// The provider's service tier.
    pub service_tier: Option<Text>,
    /// The system prompt.
    pub instructions: Text,
    /// The tools on offer.
    pub tools: Vec<ToolDefinition>,
}

/// A tool as the model sees it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ToolDefinition {
    /// Its name.
    pub name: Text,
    /// What it does and when to use it.
    pub description: Text,
    /// The JSON Schema of its arguments.
    pub parameters: JsonValue,
}
