//! An agent loop and sub-agent system that runs on any executor.

#[macro_use]
mod names;

mod config;
mod error;
mod event;
mod item;
mod json;
mod op;
mod profile;
mod reader;
mod status;
mod text;
mod view;
pub mod wire;

pub use config::{Limits, OnFull, Retry};
pub use error::{Error, ErrorCode};
pub use event::{Event, EventKind, Mail, MailKind, Name, Purpose, Refusal, Settings, Spawn};
pub use item::{Item, ItemKind, Opaque, Part, Usage};
pub use json::JsonValue;
pub use op::{Decision, Mode, NotIdle, Op, Receipt, RunRequest, SpawnRequest, Submission, Trace};
pub use profile::{Api, Profile, ToolDefinition};
pub use status::{Outcome, Status};
pub use text::Text;
pub use view::{Activity, AgentInfo, Answer, Approval, Delta, QueuedMail, RecordedRequest, RunInfo, SessionState};
