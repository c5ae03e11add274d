//! The words in which tests script a model.

use ripieno::{Status, Usage};
use serde_json::{Value, json};

use super::Reply;

/// One response of a scripted model. In its text, `{agent}` stands for the agent's path.
#[derive(Clone, Default)]
pub struct Step {
    pub reply: Reply,
    /// The response waits until the test opens this gate.
    pub gate: Option<&'static str>,
    pub delay_ms: u64,
    /// One for each attempt before the one that succeeds.
    pub faults: Vec<Fault>,
}

#[derive(Clone)]
pub enum Fault {
    Status(u16, &'static str),
    /// A 429 with a `Retry-After` of that many seconds.
    RateLimit(u64),
    Overflow,
    /// The whole stream but for its last event.
    Cut,
    /// The same, and then silence.
    Stall,
    Unreachable(&'static str),
}

pub type Call = (String, String);

pub const USAGE: Usage = Usage { input: 100, cached_input: 0, output: 10 };

pub fn say(text: &str) -> Step {
    calls([]).saying(text)
}

pub fn calls(calls: impl IntoIterator<Item = Call>) -> Step {
    let reply = Reply { calls: calls.into_iter().collect(), usage: Some(USAGE), ..Reply::default() };
    Step { reply, ..Step::default() }
}

/// A response that never comes.
pub fn hang() -> Step {
    say("Too late.").after("never")
}

/// A request that is refused for good.
pub fn refuse() -> Step {
    say("Unreachable.").failing([Fault::Status(400, "Refused by the provider")])
}

impl Step {
    pub fn saying(mut self, text: &str) -> Step {
        self.reply.text = Some(text.into());
        self
    }

    pub fn thinking(mut self, thought: &str) -> Step {
        self.reply.reasoning = Some(thought.into());
        self
    }

    pub fn after(self, gate: &'static str) -> Step {
        Step { gate: Some(gate), ..self }
    }

    pub fn taking(self, delay_ms: u64) -> Step {
        Step { delay_ms, ..self }
    }

    pub fn failing(self, faults: impl IntoIterator<Item = Fault>) -> Step {
        Step { faults: faults.into_iter().collect(), ..self }
    }

    pub fn costing(mut self, input: u64, cached_input: u64, output: u64) -> Step {
        self.reply.usage = Some(Usage { input, cached_input, output });
        self
    }

    pub fn without_usage(mut self) -> Step {
        self.reply.usage = None;
        self
    }

    pub fn incomplete(mut self, reason: &'static str) -> Step {
        self.reply.incomplete = Some(reason);
        self
    }
}

pub fn call(name: &str, arguments: Value) -> Call {
    (name.into(), arguments.to_string())
}

pub fn spawn(name: &str) -> Call {
    spawn_with(name, json!({}))
}

pub fn spawn_with(name: &str, mut arguments: Value) -> Call {
    (arguments["task_name"], arguments["message"]) = (name.into(), format!("Task for {name}.").into());
    call("spawn_agent", arguments)
}

pub fn wait() -> Call {
    call("wait_agent", json!({}))
}

pub fn message(target: &str, text: &str) -> Call {
    call("send_message", json!({"target": target, "message": text}))
}

pub fn follow_up(target: &str, text: &str) -> Call {
    call("followup_task", json!({"target": target, "message": text}))
}

/// A call whose only argument is its target.
pub fn aim(tool: &str, target: &str) -> Call {
    call(tool, json!({"target": target}))
}

/// A call to one of the host's tools, which returns `reply`.
pub fn tool(name: &str, reply: &str) -> Call {
    call(name, json!({"reply": reply}))
}

/// A call to one of the host's tools, which returns the gate's name once it is open.
pub fn gated(name: &str, gate: &str) -> Call {
    call(name, json!({"reply": gate, "gate": gate}))
}

pub fn input(text: &str) -> Value {
    json!({"type": "user_input", "text": text})
}

/// An op that has no fields.
pub fn op(name: &str) -> Value {
    json!({"type": name})
}

pub fn completed(text: &str) -> Status {
    Status::Completed(Some(text.into()))
}

pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}
