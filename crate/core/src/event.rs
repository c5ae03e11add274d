//! The records of a session. The journal is these events in order, and state is their fold.

use std::sync::Arc;

use serde::Serialize;

use crate::config::Limits;
use crate::error::Error;
use crate::item::{Item, Usage};
use crate::json::JsonValue;
use crate::name::Name;
use crate::op::{Decision, Mode, Trace};
use crate::profile::Profile;
use crate::status::{Outcome, Status};
use crate::text::Text;

/// One lasting change.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "StoredEvent"))]
pub struct Event {
    /// Its place in the journal, from 1, with no gaps.
    pub seq: u32,
    /// The journal line that holds it, from 1. The events of one line are stored together or not at all.
    pub line: u32,
    /// Milliseconds since the Unix epoch.
    pub time: u64,
    /// The path of the agent that it concerns.
    pub agent: Name,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// What an [`Event`] records.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "each variant's comment explains its fields")]
pub enum EventKind {
    /// The first event. Ids and nicknames are drawn from `seed`.
    SessionStarted { id: Name, seed: u64 },
    /// The limits in force from here on.
    LimitsSet { limits: Arc<Limits> },
    /// Items that the runtime put straight into the transcript: starting history, or a note.
    ItemsAdded { items: Vec<Arc<Item>> },
    /// A profile's first use. Profiles are numbered from 0 in this order.
    ProfileRecorded { profile: Arc<Profile> },
    /// A quiet tree got input.
    RunStarted {},
    /// The tree is quiet again. `text` is the root's last message in this run.
    RunFinished { text: Text, usage: Usage, error: Option<Error> },
    /// A new sub-agent, whose path is the event's `agent`.
    AgentSpawned(Box<Spawn>),
    /// The agent's spawn was refused.
    SpawnRefused { reason: Refusal, message: Text },
    /// The agent's model or mode changed. `model` is the name that now applies.
    SettingsChanged { settings: Arc<Settings>, model: Name, mode: Mode },
    /// Mail joined the agent's queue.
    MessageQueued(Arc<Mail>),
    /// The mail of event `queued` (a `message_queued` or a `task_finished`) reached the agent's model. A
    /// result has the notification as its `item`, unless it went into the output of a wait.
    MessageDelivered { kind: MailKind, from: Option<Name>, queued: u32, item: Option<Arc<Item>> },
    /// A turn began, taking a slot unless the agent is the root.
    TurnStarted { purpose: Purpose },
    /// A turn ended by itself: well, with the JSON `output` if one was asked for, or with an `error`.
    TurnCompleted { output: Option<JsonValue>, error: Option<Error> },
    /// A turn was cut short.
    TurnAborted { error: Error },
    /// The agent's task ended, and its result is on the way to whoever gave it.
    TaskFinished { outcome: Outcome, error: Option<Error> },
    /// The events before this one changed the agent's status.
    StatusChanged { status: Status },
    /// An attempt was counted and is about to be sent. `estimate` is its input in tokens. A compaction's
    /// request holds a digest of the transcript, of at most `digestBytes`.
    RequestStarted { profile: u32, estimate: u64, digest_bytes: Option<u64> },
    /// An attempt ended, with the response's `items` or with an `error`.
    RequestFinished { usage: Usage, estimated: bool, items: Vec<Arc<Item>>, error: Option<Error> },
    /// The last attempt's deltas are void, and the next follows after `delayMs`. `attempt` counts the
    /// failures so far, among which a restart is not.
    Retrying { attempt: u32, delay_ms: u64, message: Text },
    /// Compaction is due: it was asked for, or the provider reported an `overflow`.
    CompactionRequested { overflow: bool },
    /// `items` replace the agent's whole transcript.
    Compacted { items: Vec<Arc<Item>> },
    /// The last `turns` user turns left the transcript.
    RolledBack { turns: u64 },
    /// Call number `call` of the last response waits for a decision.
    ApprovalRequested { id: Name, call: u32, call_id: Text, tool: Text, arguments: JsonValue },
    /// An approval was answered.
    ApprovalDecided { id: Name, decision: Decision },
    /// Call number `call` of the last response began to run.
    ToolStarted { call: u32, call_id: Text, tool: Text, arguments: JsonValue },
    /// The call has its one output. A call that was refused or denied has no `tool_started`.
    ToolFinished { call: u32, call_id: Text, tool: Text, item: Arc<Item> },
    /// The call waits for `any` or all of `targets`, or of every child, until `deadline` at the latest.
    WaitStarted { call: u32, targets: Option<Vec<Name>>, any: bool, deadline: Option<u64> },
    /// The agent only waits, so it gave up its slot.
    SlotReleased {},
    /// The agent has a slot again.
    SlotTaken {},
    /// The answer did not match the output schema. `item` asks for it once more.
    OutputRejected { item: Arc<Item> },
    /// The agent and its descendants wake again only on user input or a follow-up.
    Stopped { error: Error },
    /// The turn that was due will not start. The agent wakes again only on user input or a follow-up.
    Halted {},
    /// The agent's loop ended.
    AgentClosed {},
    /// A closed agent was opened again.
    AgentResumed {},
    /// A tool kept `data` in the journal. No model sees it.
    ToolState { name: Name, data: JsonValue },
}

/// Who a new sub-agent is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Spawn {
    /// Unique in the session, and usable as a target like the path.
    pub id: Name,
    /// The parent's path.
    pub parent: Name,
    /// Unique in the session.
    pub nickname: Name,
    /// The role's name.
    pub role: Name,
    /// The name of the model that it runs on.
    pub model: Name,
    /// The settings that won.
    pub settings: Arc<Settings>,
    /// How many of the parent's turns it inherits: 0 for none, null for all. Nothing is copied.
    pub fork_turns: Option<u64>,
    /// Whether code spawned it, and so gets its result in place of the parent.
    pub from_code: bool,
    /// The key under which code spawned it.
    pub key: Option<Name>,
}

/// An agent's departures from the session's own model. They name models; the options define them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// A key of `models`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Name>,
    /// Another model's name at that endpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
    /// Replaces the model's reasoning effort.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<Name>,
    /// Replaces the model's service tier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_tier: Option<Name>,
}

/// Something sent to an agent.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Mail {
    /// What it asks of the agent.
    pub kind: MailKind,
    /// What the model will read.
    pub item: Arc<Item>,
    /// The sender's path, unless it is the user or code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Name>,
    /// The submission that carried it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submission_id: Option<Name>,
    /// The client's own id for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_user_message_id: Option<Name>,
    /// The id that `run` was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<Name>,
    /// The trace that it belongs to. Tasks inherit their sender's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Arc<Trace>>,
    /// The JSON Schema that the answer must match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<JsonValue>,
}

words! {
    /// The kinds of mail. All but `message` start a turn.
    pub enum MailKind {
        /// Input from the user.
        User = "user",
        /// A first or a follow-up task.
        Task = "task",
        /// A message from another agent.
        Message = "message",
        /// A request for a review, which gets a turn of its own.
        Review = "review",
        /// A child's result.
        Result = "result",
    }
}

words! {
    /// What a turn is for.
    pub enum Purpose {
        /// Ordinary work.
        Task = "task",
        /// A review: read-only tools, and no mail until it ends.
        Review = "review",
        /// Compaction alone.
        Compaction = "compaction",
    }
}

words! {
    /// The limit that refused a spawn.
    pub enum Refusal {
        /// `maxDepth`.
        Depth = "depth",
        /// `maxThreads`.
        Threads = "threads",
        /// `maxSpawns`.
        Spawns = "spawns",
    }
}
