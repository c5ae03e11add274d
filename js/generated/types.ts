// Generated from the Rust types by crate/core/examples/typescript.rs. Do not edit.

/**
 * What an [`Item`] is, and so where it came from.
 */
export type ItemKind = "user" | "task" | "message" | "result" | "note" | "summary" | "answer" | "commentary" | "reasoning" | "tool_call" | "tool_output";

/**
 * One entry of a transcript.
 */
export type Item = { 
/**
 * What it is.
 */
type: ItemKind, 
/**
 * All of its text.
 */
text: Text, 
/**
 * Its text and images in order. Present only if it has an image.
 */
parts?: Array<Part>, 
/**
 * The call that it is or answers.
 */
callId?: Text, 
/**
 * The tool that it calls.
 */
name?: Text, 
/**
 * For a call: its arguments were cut off. For an output: the call went wrong.
 */
failed?: boolean, 
/**
 * State that its provider wants back.
 */
opaque?: Opaque, };

/**
 * A piece of a message or of a tool's output.
 */
export type Part = { "type": "text", 
/**
 * The text.
 */
text: Text, } | { "type": "image", 
/**
 * The image's bytes in base64.
 */
data: Text, 
/**
 * Such as `image/png`.
 */
mediaType: Text, };

/**
 * Signatures, encrypted reasoning and the like. They go back only to the provider that made them.
 */
export type Opaque = { 
/**
 * Stands for the endpoint and model that made it.
 */
provider: Text, 
/**
 * Whatever the wire format needs to send it back.
 */
value: JsonValue, };

/**
 * Tokens spent.
 */
export type Usage = { 
/**
 * Tokens read, cached ones included.
 */
input: number, 
/**
 * The part of `input` that came from the provider's cache.
 */
cachedInput: number, 
/**
 * Tokens written, reasoning included.
 */
output: number, };

/**
 * A wire format.
 */
export type Api = "responses" | "chat" | "messages";

/**
 * The model, instructions and tools of a request. Agents that have the same ones share a profile.
 *
 * Profiles are recorded, so that a journal alone gives the exact request at any step. They hold no
 * URL, key or header.
 */
export type Profile = { 
/**
 * The wire format.
 */
api: Api, 
/**
 * The model's name.
 */
model: Text, 
/**
 * Stands for the endpoint and model, to match with [`Opaque::provider`](crate::Opaque::provider).
 */
provider: Text, 
/**
 * Names the provider's known deviations from the format. Empty if it has none.
 */
dialect: Text, 
/**
 * The cap on one response.
 */
maxOutputTokens: number | null, 
/**
 * How hard the model should think.
 */
reasoningEffort: Text | null, 
/**
 * The provider's service tier.
 */
serviceTier: Text | null, 
/**
 * The system prompt.
 */
instructions: Text, 
/**
 * The tools on offer.
 */
tools: Array<ToolDefinition>, };

/**
 * A tool as the model sees it.
 */
export type ToolDefinition = { 
/**
 * Its name.
 */
name: Text, 
/**
 * What it does and when to use it.
 */
description: Text, 
/**
 * The JSON Schema of its arguments.
 */
parameters: JsonValue, };

/**
 * Bounds on the whole tree.
 */
export type Limits = { 
/**
 * How deep sub-agents may nest. The root is at 0. Default 1.
 */
maxDepth: number, 
/**
 * Sub-agents at work at once. Default 6.
 */
maxThreads: number, 
/**
 * What a spawn past `maxThreads` does. Default `refuse`.
 */
onFull: OnFull, 
/**
 * Spawns and follow-up tasks per run. Default 256.
 */
maxSpawns: number, 
/**
 * Model requests per run, retries and compaction included. Default 1,000.
 */
maxRequests: number, 
/**
 * Tokens per session, not counting cached input. No limit by default.
 */
maxTokens?: number, 
/**
 * Characters of one result that reach a parent. Default 8,000.
 */
maxResultChars: number, 
/**
 * Characters of all the results in one delivery. Default 64,000.
 */
maxDeliveryChars: number, 
/**
 * Bytes of one tool output's text. Default 262,144.
 */
maxToolOutputBytes: number, 
/**
 * Bytes of content that the session may hold. Default 32,000,000.
 */
maxSessionBytes: number, };

/**
 * What `spawn_agent` does when every slot is taken.
 */
export type OnFull = "refuse" | "queue";

/**
 * How failed requests are repeated.
 */
export type Retry = { 
/**
 * Attempts at one request, the first included. Default 5.
 */
maxAttempts: number, 
/**
 * The first delay, which doubles with each attempt. Default 200.
 */
baseDelayMs: number, 
/**
 * How long a stream may be silent. Default 300,000.
 */
idleTimeoutMs: number, };

/**
 * One lasting change.
 */
export type StoredEvent = { 
/**
 * Its place in the journal, from 1, with no gaps.
 */
seq: number, 
/**
 * The journal line that holds it, from 1. The events of one line are stored together or not at all.
 */
line: number, 
/**
 * Milliseconds since the Unix epoch.
 */
time: number, 
/**
 * The path of the agent that it concerns.
 */
agent: Name, } & ({ "type": "session_started", id: Name, seed: number, } | { "type": "limits_set", limits: Limits, } | { "type": "items_added", items: Array<Item>, } | { "type": "profile_recorded", profile: Profile, } | { "type": "run_started", } | { "type": "run_finished", text: Text, usage: Usage, error: Failure | null, } | { "type": "agent_spawned" } & Spawn | { "type": "spawn_refused", reason: Refusal, message: Text, } | { "type": "settings_changed", settings: Settings, model: Name, mode: Mode, } | { "type": "message_queued" } & Mail | { "type": "message_delivered", kind: MailKind, from: Name | null, queued: number, item: Item | null, } | { "type": "turn_started", purpose: Purpose, } | { "type": "turn_completed", output: JsonValue | null, error: Failure | null, } | { "type": "turn_aborted", error: Failure, } | { "type": "task_finished", outcome: Outcome, error: Failure | null, } | { "type": "status_changed", status: Status, } | { "type": "request_started", profile: number, estimate: number, digestBytes: number | null, } | { "type": "request_finished", usage: Usage, estimated: boolean, items: Array<Item>, error: Failure | null, } | { "type": "retrying", attempt: number, delayMs: number, message: Text, } | { "type": "compaction_requested", overflow: boolean, } | { "type": "compacted", items: Array<Item>, } | { "type": "rolled_back", turns: number, } | { "type": "approval_requested", id: Name, call: number, callId: Text, tool: Text, arguments: JsonValue, } | { "type": "approval_decided", id: Name, decision: Decision, } | { "type": "tool_started", call: number, callId: Text, tool: Text, arguments: JsonValue, } | { "type": "tool_finished", call: number, callId: Text, tool: Text, item: Item, } | { "type": "wait_started", call: number, targets: Array<Name> | null, any: boolean, deadline: number | null, } | { "type": "slot_released", } | { "type": "slot_taken", } | { "type": "output_rejected", item: Item, } | { "type": "stopped", error: Failure, } | { "type": "halted", } | { "type": "agent_closed", } | { "type": "agent_resumed", } | { "type": "tool_state", name: Name, data: JsonValue, });

/**
 * What an [`Event`] records.
 */
export type EventKind = { "type": "session_started", id: Name, seed: number, } | { "type": "limits_set", limits: Limits, } | { "type": "items_added", items: Array<Item>, } | { "type": "profile_recorded", profile: Profile, } | { "type": "run_started", } | { "type": "run_finished", text: Text, usage: Usage, error: Failure | null, } | { "type": "agent_spawned" } & Spawn | { "type": "spawn_refused", reason: Refusal, message: Text, } | { "type": "settings_changed", settings: Settings, model: Name, mode: Mode, } | { "type": "message_queued" } & Mail | { "type": "message_delivered", kind: MailKind, from: Name | null, queued: number, item: Item | null, } | { "type": "turn_started", purpose: Purpose, } | { "type": "turn_completed", output: JsonValue | null, error: Failure | null, } | { "type": "turn_aborted", error: Failure, } | { "type": "task_finished", outcome: Outcome, error: Failure | null, } | { "type": "status_changed", status: Status, } | { "type": "request_started", profile: number, estimate: number, digestBytes: number | null, } | { "type": "request_finished", usage: Usage, estimated: boolean, items: Array<Item>, error: Failure | null, } | { "type": "retrying", attempt: number, delayMs: number, message: Text, } | { "type": "compaction_requested", overflow: boolean, } | { "type": "compacted", items: Array<Item>, } | { "type": "rolled_back", turns: number, } | { "type": "approval_requested", id: Name, call: number, callId: Text, tool: Text, arguments: JsonValue, } | { "type": "approval_decided", id: Name, decision: Decision, } | { "type": "tool_started", call: number, callId: Text, tool: Text, arguments: JsonValue, } | { "type": "tool_finished", call: number, callId: Text, tool: Text, item: Item, } | { "type": "wait_started", call: number, targets: Array<Name> | null, any: boolean, deadline: number | null, } | { "type": "slot_released", } | { "type": "slot_taken", } | { "type": "output_rejected", item: Item, } | { "type": "stopped", error: Failure, } | { "type": "halted", } | { "type": "agent_closed", } | { "type": "agent_resumed", } | { "type": "tool_state", name: Name, data: JsonValue, };

/**
 * Who a new sub-agent is.
 */
export type Spawn = { 
/**
 * Unique in the session, and usable as a target like the path.
 */
id: Name, 
/**
 * The parent's path.
 */
parent: Name, 
/**
 * Unique in the session.
 */
nickname: Name, 
/**
 * The role's name.
 */
role: Name, 
/**
 * The name of the model that it runs on.
 */
model: Name, 
/**
 * The settings that won.
 */
settings: Settings, 
/**
 * How many of the parent's turns it inherits: 0 for none, null for all. Nothing is copied.
 */
forkTurns: number | null, 
/**
 * Whether code spawned it, and so gets its result in place of the parent.
 */
fromCode: boolean, 
/**
 * The key under which code spawned it.
 */
key: Name | null, };

/**
 * An agent's departures from the session's own model. They name models; the options define them.
 */
export type Settings = { 
/**
 * A key of `models`.
 */
endpoint?: Name, 
/**
 * Another model's name at that endpoint.
 */
model?: Name, 
/**
 * Replaces the model's reasoning effort.
 */
reasoningEffort?: Name, 
/**
 * Replaces the model's service tier.
 */
serviceTier?: Name, };

/**
 * Something sent to an agent.
 */
export type Mail = { 
/**
 * What it asks of the agent.
 */
kind: MailKind, 
/**
 * What the model will read.
 */
item: Item, 
/**
 * The sender's path, unless it is the user or code.
 */
from?: Name, 
/**
 * The submission that carried it.
 */
submissionId?: Name, 
/**
 * The client's own id for it.
 */
clientUserMessageId?: Name, 
/**
 * The id that `run` was given.
 */
runId?: Name, 
/**
 * The trace that it belongs to. Tasks inherit their sender's.
 */
trace?: Trace, 
/**
 * The JSON Schema that the answer must match.
 */
output?: JsonValue, };

/**
 * The kinds of mail. All but `message` start a turn.
 */
export type MailKind = "user" | "task" | "message" | "review" | "result";

/**
 * What a turn is for.
 */
export type Purpose = "task" | "review" | "compaction";

/**
 * The limit that refused a spawn.
 */
export type Refusal = "depth" | "threads" | "spawns";

/**
 * Where an agent stands with its task. The JSON shapes are Codex's.
 */
export type Status = "pending_init" | "running" | "interrupted" | { "completed": Text | null } | { "errored": Text } | "shutdown" | "not_found";

/**
 * How a task ended.
 */
export type Outcome = "completed" | "errored" | "interrupted" | "shutdown";

/**
 * An instruction to one agent.
 */
export type Op = { type: "user_input", ifIdle?: boolean } & ({ text: string } | { items: Part[] }) | { "type": "thread_settings", 
/**
 * A key of `models`, or else a model's name at the agent's endpoint.
 */
model?: Name, 
/**
 * How hard the model should think.
 */
reasoningEffort?: Name, 
/**
 * The provider's service tier.
 */
serviceTier?: Name, 
/**
 * Applies to the agent and its descendants.
 */
mode?: Mode, } | { "type": "inter_agent_communication", 
/**
 * The sender's path or id.
 */
author: Name, 
/**
 * The message.
 */
content: Text, 
/**
 * Whether it is a task, which starts a turn.
 */
triggerTurn?: boolean, } | { "type": "exec_approval", 
/**
 * The approval's id.
 */
id: Name, 
/**
 * The answer.
 */
decision: Decision, 
/**
 * Told to the model after a denial.
 */
reason?: Text, } | { "type": "interrupt" } | { "type": "compact" } | { "type": "review", 
/**
 * What to look at.
 */
text?: Text, } | { "type": "thread_rollback", 
/**
 * How many.
 */
numTurns: number, } | { "type": "shutdown" };

/**
 * What an agent may do.
 */
export type Mode = "default" | "plan";

/**
 * An answer to an approval.
 */
export type Decision = "approved" | "approved_for_session" | "denied" | "abort";

/**
 * A W3C trace context.
 */
export type Trace = { 
/**
 * The `traceparent` header's value.
 */
traceparent: Name, 
/**
 * The `tracestate` header's value.
 */
tracestate?: Name, };

/**
 * Proof that a submission was handled.
 */
export type Receipt = { 
/**
 * The submission's id.
 */
id: Name, 
/**
 * Why input marked `ifIdle` started no turn.
 */
declined?: NotIdle, 
/**
 * The declined input.
 */
items?: Array<Part>, };

/**
 * Why an agent is not free to start a turn.
 */
export type NotIdle = "busy" | "reviewing" | "plan_mode" | "turn_queued";

/**
 * What kind of failure an [`Error`] is. The names are stable.
 */
export type ErrorCode = "invalid_config" | "invalid_input" | "not_found" | "model_error" | "context_overflow" | "budget_exhausted" | "invalid_output" | "interrupted" | "internal_agent_died" | "store_error" | "invalid_journal";

/**
 * A failure, with a message that says what is wrong and what to do. It never holds a key.
 */
export type Failure = { 
/**
 * The kind of failure.
 */
code: ErrorCode, 
/**
 * For people.
 */
message: Text, };

/**
 * A session at one moment.
 */
export type SessionState = { 
/**
 * The last event that it reflects.
 */
seq: number, 
/**
 * The run in progress, or else the last one.
 */
run: RunInfo | null, 
/**
 * Every agent in spawn order, the root first.
 */
agents: Array<AgentInfo>, 
/**
 * The calls that wait for a decision, oldest first.
 */
approvals: Array<Approval>, 
/**
 * The limits in force.
 */
limits: Limits, };

/**
 * One run.
 */
export type RunInfo = { 
/**
 * The first id that `run` gave it.
 */
id: Name | null, 
/**
 * Whether it has ended.
 */
finished: boolean, 
/**
 * The root's last message, once it has ended.
 */
text: Text | null, 
/**
 * The validated answer, if a schema was given.
 */
output: JsonValue | null, 
/**
 * Why it failed.
 */
error: Failure | null, 
/**
 * What the whole tree spent on it.
 */
usage: Usage, 
/**
 * Attempts, counted toward `maxRequests`.
 */
requests: number, 
/**
 * Spawns and follow-ups, counted toward `maxSpawns`.
 */
spawns: number, };

/**
 * One agent.
 */
export type AgentInfo = { 
/**
 * Unique in the session.
 */
id: Name, 
/**
 * Such as `/root/security`.
 */
path: Name, 
/**
 * The parent's path.
 */
parent: Name | null, 
/**
 * 0 for the root.
 */
depth: number, 
/**
 * The root has none.
 */
nickname: Name | null, 
/**
 * The root has none.
 */
role: Name | null, 
/**
 * The name of its model.
 */
model: Name, 
/**
 * Its own mode. An ancestor's plan mode binds it too.
 */
mode: Mode, 
/**
 * Its latest task.
 */
task: Text | null, 
/**
 * Where it stands with that task.
 */
status: Status, 
/**
 * What it is doing right now.
 */
activity: Activity, 
/**
 * Whether it counts toward `maxThreads`.
 */
holdsSlot: boolean, 
/**
 * How much mail waits for it.
 */
queued: number, 
/**
 * What it spent itself.
 */
usage: Usage, 
/**
 * What it and its descendants spent.
 */
treeUsage: Usage, 
/**
 * Whether any of `usage` is an estimate.
 */
usageEstimated: boolean, 
/**
 * The size of its context: the provider's last count, plus an estimate for what came since.
 */
contextTokens: number, };

/**
 * What an agent is doing.
 */
export type Activity = "idle" | "queued" | "thinking" | "retrying" | "compacting" | "tool" | "approval" | "waiting";

/**
 * A call that waits for a decision.
 */
export type Approval = { 
/**
 * Goes into the `exec_approval` op.
 */
id: Name, 
/**
 * The caller's path.
 */
agent: Name, 
/**
 * The model's id for the call.
 */
callId: Text, 
/**
 * The tool's name.
 */
tool: Text, 
/**
 * The call's arguments.
 */
arguments: JsonValue, };

/**
 * Mail that waits in an agent's queue.
 */
export type QueuedMail = { 
/**
 * The event that queued it.
 */
seq: number, 
/**
 * What it is.
 */
kind: MailKind, 
/**
 * The sender's path, unless it is the user or code.
 */
from: Name | null, 
/**
 * What it says.
 */
text: Text, };

/**
 * The answer of a run, or of an agent that code spawned.
 */
export type Answer = { 
/**
 * The last message, never cut.
 */
text: Text, 
/**
 * The validated JSON, if a schema was given.
 */
output?: JsonValue, 
/**
 * What it cost, sub-agents included.
 */
usage: Usage, };

/**
 * A request exactly as it was sent, and what it was made of.
 */
export type RecordedRequest = { 
/**
 * Its `request_started` event.
 */
seq: number, 
/**
 * The sender's path.
 */
agent: Name, 
/**
 * The model, instructions and tools.
 */
profile: Profile, 
/**
 * The transcript that it carried.
 */
items: Array<Item>, 
/**
 * How many of the first `items` came from the parent.
 */
inherited: number, 
/**
 * The HTTP body.
 */
body: JsonValue, };

export type Name = string;

export type Text = string;

export type JsonValue = unknown;
