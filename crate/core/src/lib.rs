//! An agent loop and sub-agent system that runs on any executor.

mod item;
mod json;
mod profile;
mod text;
pub mod wire;

pub use item::{Item, ItemKind, Opaque, Part, Usage};
pub use json::JsonValue;
pub use profile::{Api, Profile, ToolDefinition};
pub use text::Text;
