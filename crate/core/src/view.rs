//! What callers see of a session's state.

use std::sync::Arc;

use serde::Serialize;

use crate::config::Limits;
use crate::error::Error;
use crate::event::{Event, MailKind};
use crate::item::{Item, Usage};
use crate::json::JsonValue;
use crate::name::Name;
use crate::op::Mode;
use crate::profile::Profile;
use crate::status::Status;
use crate::text::Text;
use crate::wire::DeltaKind;

/// A session at one moment.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct SessionState {
    /// The last event that it reflects.
    pub seq: u32,
    /// The run in progress, or else the last one.
    pub run: Option<RunInfo>,
    /// Every agent in spawn order, the root first.
    pub agents: Vec<AgentInfo>,
    /// The calls that wait for a decision, oldest first.
    pub approvals: Vec<Approval>,
    /// The limits in force.
    pub limits: Arc<Limits>,
}

/// One run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct RunInfo {
    /// The first id that `run` gave it.
    pub id: Option<Name>,
    /// Whether it has ended.
    pub finished: bool,
    /// The root's last message, once it has ended.
    pub text: Option<Text>,
    /// The validated answer, if a schema was given.
    pub output: Option<JsonValue>,
    /// Why it failed.
    pub error: Option<Error>,
    /// What the whole tree spent on it.
    pub usage: Usage,
    /// Attempts, counted toward `maxRequests`.
    pub requests: u64,
    /// Spawns and follow-ups, counted toward `maxSpawns`.
    pub spawns: u64,
}

/// One agent.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct AgentInfo {
    /// Unique in the session.
    pub id: Name,
    /// Such as `/root/security`.
    pub path: Name,
    /// The parent's path.
    pub parent: Option<Name>,
    /// 0 for the root.
    pub depth: u32,
    /// The root has none.
    pub nickname: Option<Name>,
    /// The root has none.
    pub role: Option<Name>,
    /// The name of its model.
    pub model: Name,
    /// Its own mode. An ancestor's plan mode binds it too.
    pub mode: Mode,
    /// Its latest task.
    pub task: Option<Text>,
    /// Where it stands with that task.
    pub status: Status,
    /// What it is doing right now.
    pub activity: Activity,
    /// Whether it counts toward `maxThreads`.
    pub holds_slot: bool,
    /// How much mail waits for it.
    pub queued: u32,
    /// What it spent itself.
    pub usage: Usage,
    /// What it and its descendants spent.
    pub tree_usage: Usage,
    /// Whether any of `usage` is an estimate.
    pub usage_estimated: bool,
    /// The size of its context: the provider's last count, plus an estimate for what came since.
    pub context_tokens: u64,
}

words! {
    /// What an agent is doing.
    pub enum Activity {
        /// Nothing.
        Idle = "idle",
        /// It has work, and waits for a slot.
        Queued = "queued",
        /// A model request is under way.
        Thinking = "thinking",
        /// It waits to repeat a failed request.
        Retrying = "retrying",
        /// Its transcript is being summarised.
        Compacting = "compacting",
        /// A tool is running.
        Tool = "tool",
        /// A call waits for a decision.
        Approval = "approval",
        /// It waits for its sub-agents.
        Waiting = "waiting",
    }
}

/// A call that waits for a decision.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    /// Goes into the `exec_approval` op.
    pub id: Name,
    /// The caller's path.
    pub agent: Name,
    /// The model's id for the call.
    pub call_id: Text,
    /// The tool's name.
    pub tool: Text,
    /// The call's arguments.
    pub arguments: JsonValue,
}

/// Mail that waits in an agent's queue.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct QueuedMail {
    /// The event that queued it.
    pub seq: u32,
    /// What it is.
    pub kind: MailKind,
    /// The sender's path, unless it is the user or code.
    pub from: Option<Name>,
    /// What it says.
    pub text: Text,
}

/// The answer of a run, or of an agent that code spawned.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
pub struct Answer {
    /// The last message, never cut.
    pub text: Text,
    /// The validated JSON, if a schema was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<JsonValue>,
    /// What it cost, sub-agents included.
    pub usage: Usage,
}

/// A request exactly as it was sent, and what it was made of.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct RecordedRequest {
    /// Its `request_started` event.
    pub seq: u32,
    /// The sender's path.
    pub agent: Name,
    /// The model, instructions and tools.
    pub profile: Arc<Profile>,
    /// The transcript that it carried.
    pub items: Vec<Arc<Item>>,
    /// How many of the first `items` came from the parent.
    pub inherited: u32,
    /// The HTTP body.
    pub body: JsonValue,
}

/// What [`Session::events`](crate::Session::events) yields.
#[derive(Clone, Debug)]
pub enum SessionEvent {
    /// An event of the journal.
    Stored(Arc<Event>),
    /// One delta of a response that is still streaming. Deltas are not stored.
    Delta {
        /// The writer's path.
        agent: Name,
        /// Visible text or reasoning.
        kind: DeltaKind,
        /// The new text.
        text: String,
    },
}
