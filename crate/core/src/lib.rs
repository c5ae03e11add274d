//! An agent loop and sub-agent system that runs on any executor.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[macro_use]
mod fill;
#[macro_use]
mod words;

mod agent_tools;
mod config;
mod cut;
mod digest;
mod driver;
mod engine;
mod error;
mod event;
mod exchange;
mod gather;
mod host;
mod item;
mod journal;
mod json;
mod lookup;
mod name;
mod op;
mod profile;
#[cfg(feature = "roles")]
pub mod role_files;
mod schema;
mod session;
mod state;
mod status;
mod strings;
mod text;
mod view;
pub mod wire;

pub use config::{AgentTool, AgentTools, Config, Credentials, ForkTurns, Limits, Model, NeedsApproval};
pub use config::{OnFull, Prompts, Retry, Role, Tool};
pub use engine::built_in_nicknames;
pub use error::{Error, ErrorCode};
pub use event::{Event, EventKind, Mail, MailKind, Purpose, Refusal, Settings, Spawn};
pub use host::{Admission, Attempt, ChunkSink, Host, HttpEvent, HttpRequest, ToolCall};
pub use item::{Item, ItemKind, Opaque, Part, Usage};
pub use journal::{JOURNAL_VERSION, Replay};
pub use json::{JsonError, JsonValue, write_json};
pub use name::Name;
pub use op::{Decision, Mode, NotIdle, Op, Receipt, RunRequest, SpawnRequest, Submission, Trace};
pub use profile::{Api, Profile, ToolDefinition};
pub use session::Session;
pub use state::{Changes, Moment, ROOT_PATH};
pub use status::{Outcome, Status};
pub use text::Text;
pub use view::{Activity, AgentInfo, Answer, Approval, QueuedMail, RecordedRequest, RunInfo};
pub use view::{SessionEvent, SessionState};
