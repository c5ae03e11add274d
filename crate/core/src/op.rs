//! What can be submitted to an agent.

use serde::Serialize;

use crate::error::{Error, ErrorCode};
use crate::gather::Gather;
use crate::item::Part;
use crate::json::JsonValue;
use crate::json::ObjectReader;
use crate::name::Name;
use crate::text::Text;

/// One entry of an agent's queue.
#[derive(Clone, Debug)]
pub struct Submission {
    /// Made up if it is missing.
    pub id: Option<Name>,
    /// What to do.
    pub op: Op,
    /// The client's own id for a message. A message with an id already seen is not queued again.
    pub client_user_message_id: Option<Name>,
    /// The trace that the work belongs to. Sub-agents inherit it.
    pub trace: Option<Trace>,
}

impl From<Op> for Submission {
    fn from(op: Op) -> Submission {
        Submission { id: None, op, client_user_message_id: None, trace: None }
    }
}

/// A W3C trace context.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
pub struct Trace {
    /// The `traceparent` header's value.
    pub traceparent: Name,
    /// The `tracestate` header's value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracestate: Option<Name>,
}

/// An instruction to one agent.
#[derive(Clone, Debug)]
#[cfg_attr(
    feature = "typescript",
    derive(ts_rs::TS),
    ts(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")
)]
pub enum Op {
    /// Starts a turn, or steers the one that is running.
    #[cfg_attr(
        feature = "typescript",
        ts(type = "{ type: \"user_input\", ifIdle?: boolean } & ({ text: string } | { items: Part[] })")
    )]
    UserInput {
        /// Text and images.
        items: Vec<Part>,
        /// Only start a turn: if the agent is not idle, hand the input back in the receipt.
        if_idle: bool,
    },
    /// Changes settings, from the next request on. What is unset stays.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    ThreadSettings {
        /// A key of `models`, or else a model's name at the agent's endpoint.
        model: Option<Name>,
        /// How hard the model should think.
        reasoning_effort: Option<Name>,
        /// The provider's service tier.
        service_tier: Option<Name>,
        /// Applies to the agent and its descendants.
        mode: Option<Mode>,
    },
    /// Mail in another agent's name.
    InterAgentCommunication {
        /// The sender's path or id.
        author: Name,
        /// The message.
        content: Text,
        /// Whether it is a task, which starts a turn.
        #[cfg_attr(feature = "typescript", ts(as = "Option<bool>", optional))]
        trigger_turn: bool,
    },
    /// Answers an approval, whichever agent asked for it.
    ExecApproval {
        /// The approval's id.
        id: Name,
        /// The answer.
        decision: Decision,
        /// Told to the model after a denial.
        #[cfg_attr(feature = "typescript", ts(optional))]
        reason: Option<Text>,
    },
    /// Ends this agent's turn and task. Its descendants go on; `stop` ends them all.
    Interrupt,
    /// Replaces the transcript with a summary, before the next request.
    Compact,
    /// Has the agent review the work so far with read-only tools, in a turn of its own.
    Review {
        /// What to look at.
        #[cfg_attr(feature = "typescript", ts(optional))]
        text: Option<Text>,
    },
    /// Drops an idle agent's last user turns from its transcript. It undoes no tool.
    ThreadRollback {
        /// How many.
        num_turns: u64,
    },
    /// Closes the agent and its descendants. For the root, that is the session.
    Shutdown,
}

words! {
    /// What an agent may do.
    pub enum Mode {
        /// Anything that its role allows.
        Default = "default",
        /// Only use read-only tools.
        Plan = "plan",
    }
}

words! {
    /// An answer to an approval.
    pub enum Decision {
        /// Run this call.
        Approved = "approved",
        /// Run this call and every other call of this tool.
        ApprovedForSession = "approved_for_session",
        /// Tell the model that it may not, and go on.
        Denied = "denied",
        /// Interrupt the agent.
        Abort = "abort",
    }
}

/// Proof that a submission was handled.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
pub struct Receipt {
    /// The submission's id.
    pub id: Name,
    /// Why input marked `ifIdle` started no turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declined: Option<NotIdle>,
    /// The declined input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Vec<Part>>,
}

words! {
    /// Why an agent is not free to start a turn.
    pub enum NotIdle {
        /// A turn is running.
        Busy = "busy",
        /// A review is running.
        Reviewing = "reviewing",
        /// It is in plan mode.
        PlanMode = "plan_mode",
        /// A turn is about to start.
        TurnQueued = "turn_queued",
    }
}

/// Input for [`Session::run`](crate::Session::run).
#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    /// Text and images.
    pub items: Vec<Part>,
    /// A request with an id already seen joins that run or gets its result.
    pub id: Option<Name>,
    /// The JSON Schema that the answer must match.
    pub output: Option<JsonValue>,
    /// The trace that the work belongs to.
    pub trace: Option<Trace>,
}

impl From<&str> for RunRequest {
    fn from(text: &str) -> RunRequest {
        RunRequest { items: vec![Part::Text { text: text.into() }], ..RunRequest::default() }
    }
}

/// Input for [`Session::spawn`](crate::Session::spawn).
#[derive(Clone, Debug, Default)]
pub struct SpawnRequest {
    /// The task.
    pub message: Text,
    /// The same key again, also after a restore, gives the same agent.
    pub key: Option<Name>,
    /// The role's name.
    pub role: Option<Name>,
    /// The JSON Schema that the answer must match.
    pub output: Option<JsonValue>,
    /// The trace that the work belongs to.
    pub trace: Option<Trace>,
}

fn read_input<T>(json: &str, read: impl FnOnce(&mut ObjectReader<'_>) -> T) -> Result<T, Error> {
    let invalid = |problem: String| Error::new(ErrorCode::InvalidInput, &problem);
    let mut object = ObjectReader::parse(json).map_err(invalid)?;
    let value = read(&mut object);
    object.finish().map_err(invalid)?;
    Ok(value)
}

/// Reads `text`, or else the parts under `items`.
pub(crate) fn read_parts(object: &mut ObjectReader<'_>) -> Vec<Part> {
    let mut parts: Vec<Part> = object.text("text").map(|text| Part::Text { text }).into_iter().gather();
    object.each("items", &mut |part| parts.push(Part::read(part)));
    parts
}

impl Trace {
    pub(crate) fn read(object: &mut ObjectReader<'_>) -> Option<Trace> {
        object.object("trace", |trace| Trace {
            traceparent: trace.need("traceparent", ObjectReader::name),
            tracestate: trace.name("tracestate"),
        })
    }
}

impl Submission {
    /// Reads `{op, id?, clientUserMessageId?, trace?}`.
    #[inline(never)]
    pub fn from_json(json: &str) -> Result<Submission, Error> {
        read_input(json, |object| Submission {
            id: object.name("id"),
            op: object.require("op").object("op", Op::read).unwrap_or(Op::UNREAD),
            client_user_message_id: object.name("clientUserMessageId"),
            trace: Trace::read(object),
        })
    }
}

impl Op {
    /// Stands in for an op that could not be read. The reader has noted why, so it is never submitted.
    const UNREAD: Op = Op::Compact;

    fn read(op: &mut ObjectReader<'_>) -> Op {
        const TYPES: [&str; 9] = [
            "user_input",
            "thread_settings",
            "inter_agent_communication",
            "exec_approval",
            "interrupt",
            "compact",
            "review",
            "thread_rollback",
            "shutdown",
        ];
        match op.require("type").choice("type", &TYPES).map(|index| TYPES[index]) {
            Some("user_input") => Op::UserInput { items: read_parts(op), if_idle: op.flag("ifIdle") },
            Some("thread_settings") => Op::ThreadSettings {
                model: op.name("model"),
                reasoning_effort: op.name("reasoningEffort"),
                service_tier: op.name("serviceTier"),
                mode: op.word("mode"),
            },
            Some("inter_agent_communication") => Op::InterAgentCommunication {
                author: op.need("author", ObjectReader::name),
                content: op.need("content", ObjectReader::text),
                trigger_turn: op.flag("triggerTurn"),
            },
            Some("exec_approval") => Op::ExecApproval {
                id: op.need("id", ObjectReader::name),
                decision: op.one_of("decision", Decision::Denied),
                reason: op.text("reason"),
            },
            Some("interrupt") => Op::Interrupt,
            Some("review") => Op::Review { text: op.text("text") },
            Some("thread_rollback") => Op::ThreadRollback { num_turns: op.amount("numTurns") },
            Some("shutdown") => Op::Shutdown,
            Some("compact") => Op::Compact,
            _ => {
                // The wrong type is the problem to report, not the fields that go with it.
                op.take_rest();
                Op::UNREAD
            }
        }
    }
}

impl RunRequest {
    /// Reads `{text | items, id?, output?, trace?}`.
    #[inline(never)]
    pub fn from_json(json: &str) -> Result<RunRequest, Error> {
        read_input(json, |object| RunRequest {
            items: read_parts(object),
            id: object.name("id"),
            output: object.value("output"),
            trace: Trace::read(object),
        })
    }
}

impl SpawnRequest {
    /// Reads `{message, key?, role?, output?, trace?}`.
    #[inline(never)]
    pub fn from_json(json: &str) -> Result<SpawnRequest, Error> {
        read_input(json, |object| SpawnRequest {
            message: object.need("message", ObjectReader::text),
            key: object.name("key"),
            role: object.name("role"),
            output: object.value("output"),
            trace: Trace::read(object),
        })
    }
}
