//! Reads an event back from its JSON.

use std::sync::Arc;

use crate::config::Limits;
use crate::error::{Error, ErrorCode};
use crate::event::{Event, EventKind, Mail, MailKind, Purpose, Refusal, Settings, Spawn};
use crate::item::{Item, ItemKind, Opaque, Part, Usage};
use crate::json::{Json, JsonValue, ObjectReader};
use crate::name::Name;
use crate::op::{Decision, Mode, Trace};
use crate::profile::{Api, Profile, ToolDefinition};
use crate::state::State;
use crate::status::{Outcome, Status};
use crate::strings::same_bytes;
use crate::text::Text;

/// An event, and its agent's place in the state if that was known when it was read.
pub(super) type Read = (Arc<Event>, Option<usize>);

/// Gives nothing for an event of an unknown type. `recent` is the agent of the one before, and most often
/// of this one too.
#[inline(always)]
pub(super) fn read_event(object: &mut ObjectReader<'_>, state: &State, recent: &mut usize) -> Option<Read> {
    let (seq, line, time) = (object.index("seq"), object.index("line"), object.amount("time"));
    let path = object.take_word("agent");
    let (agents, written) = (state.agents.as_slice(), path.unwrap_or_default());
    let is_recent = same_bytes(agents[*recent].path.as_bytes(), written);
    let index = if is_recent { Some(*recent) } else { state.by_target.get_bytes(written) };
    *recent = index.unwrap_or(*recent);
    let agent = match index {
        Some(index) => agents[index].path.clone(),
        None => new_agent(object, path.is_some()),
    };
    let name = object.take_word("type").unwrap_or_default();
    for (known, read_kind) in KINDS {
        if same_bytes(known.as_bytes(), name) {
            return Some((Arc::new(Event { seq, line, time, agent, kind: read_kind(object) }), index));
        }
    }
    reject_type(object);
    None
}

#[cold]
#[inline(never)]
fn new_agent(object: &mut ObjectReader<'_>, was_taken: bool) -> Name {
    let path = was_taken.then(|| object.last_taken().string()).flatten();
    if path.is_none() {
        object.reject("agent", "must be a string");
    }
    Name::from(&*path.unwrap_or_default())
}

#[cold]
#[inline(never)]
fn reject_type(object: &mut ObjectReader<'_>) {
    object.reject("type", "is not an event that this release knows");
    object.take_rest();
}

type ReadKind = fn(&mut ObjectReader<'_>) -> EventKind;

/// A function each, as hosts compile a function whole, and a journal is mostly the first four kinds.
const KINDS: &[(&str, ReadKind)] = &[
    ("request_started", |o| EventKind::RequestStarted {
        profile: o.index("profile"),
        estimate: o.amount("estimate"),
        digest_bytes: o.count("digestBytes"),
    }),
    ("request_finished", |o| EventKind::RequestFinished {
        usage: o.usage(),
        estimated: o.flag("estimated"),
        items: o.items(),
        error: o.error(),
    }),
    ("tool_started", |o| EventKind::ToolStarted {
        call: o.index("call"),
        call_id: o.words("callId"),
        tool: o.words("tool"),
        arguments: o.json("arguments"),
    }),
    ("tool_finished", |o| EventKind::ToolFinished {
        call: o.index("call"),
        call_id: o.words("callId"),
        tool: o.words("tool"),
        item: o.part("item", read_item),
    }),
    ("session_started", |o| EventKind::SessionStarted { id: o.label("id"), seed: o.amount("seed") }),
    ("limits_set", |o| EventKind::LimitsSet { limits: Arc::new(o.part("limits", Limits::read)) }),
    ("items_added", |o| EventKind::ItemsAdded { items: o.items() }),
    ("profile_recorded", |o| EventKind::ProfileRecorded {
        profile: Arc::new(o.part("profile", read_profile)),
    }),
    ("run_started", |_| EventKind::RunStarted {}),
    ("run_finished", |o| EventKind::RunFinished {
        text: o.words("text"),
        usage: o.usage(),
        error: o.error(),
    }),
    ("agent_spawned", |o| EventKind::AgentSpawned(Box::new(read_spawn(o)))),
    ("spawn_refused", |o| EventKind::SpawnRefused {
        reason: o.one_of("reason", Refusal::Depth),
        message: o.words("message"),
    }),
    ("settings_changed", |o| EventKind::SettingsChanged {
        settings: o.part("settings", read_settings),
        model: o.label("model"),
        mode: o.one_of("mode", Mode::Default),
    }),
    ("message_queued", |o| EventKind::MessageQueued(Arc::new(read_mail(o)))),
    ("message_delivered", |o| EventKind::MessageDelivered {
        kind: o.one_of("kind", MailKind::User),
        from: o.name("from"),
        queued: o.index("queued"),
        item: o.object("item", read_item),
    }),
    ("turn_started", |o| EventKind::TurnStarted { purpose: o.one_of("purpose", Purpose::Task) }),
    ("turn_completed", |o| EventKind::TurnCompleted { output: o.value("output"), error: o.error() }),
    ("turn_aborted", |o| EventKind::TurnAborted { error: o.part("error", read_error) }),
    ("task_finished", |o| EventKind::TaskFinished {
        outcome: o.one_of("outcome", Outcome::Errored),
        error: o.error(),
    }),
    ("status_changed", |o| EventKind::StatusChanged { status: read_status(o) }),
    ("retrying", |o| EventKind::Retrying {
        attempt: o.index("attempt"),
        delay_ms: o.amount("delayMs"),
        message: o.words("message"),
    }),
    ("compaction_requested", |o| EventKind::CompactionRequested { overflow: o.flag("overflow") }),
    ("compacted", |o| EventKind::Compacted { items: o.items() }),
    ("rolled_back", |o| EventKind::RolledBack { turns: o.amount("turns") }),
    ("approval_requested", |o| EventKind::ApprovalRequested {
        id: o.label("id"),
        call: o.index("call"),
        call_id: o.words("callId"),
        tool: o.words("tool"),
        arguments: o.json("arguments"),
    }),
    ("approval_decided", |o| EventKind::ApprovalDecided {
        id: o.label("id"),
        decision: o.one_of("decision", Decision::Denied),
    }),
    ("wait_started", |o| EventKind::WaitStarted {
        call: o.index("call"),
        targets: o.names("targets"),
        any: o.flag("any"),
        deadline: o.count("deadline"),
    }),
    ("slot_released", |_| EventKind::SlotReleased {}),
    ("slot_taken", |_| EventKind::SlotTaken {}),
    ("output_rejected", |o| EventKind::OutputRejected { item: o.part("item", read_item) }),
    ("stopped", |o| EventKind::Stopped { error: o.part("error", read_error) }),
    ("halted", |_| EventKind::Halted {}),
    ("agent_closed", |_| EventKind::AgentClosed {}),
    ("agent_resumed", |_| EventKind::AgentResumed {}),
    ("tool_state", |o| EventKind::ToolState { name: o.label("name"), data: o.json("data") }),
];

/// Getters for the fields that an event must have.
impl ObjectReader<'_> {
    #[inline(always)]
    fn index(&mut self, key: &str) -> u32 {
        self.amount(key).min(u64::from(u32::MAX - 1)) as u32
    }

    fn label(&mut self, key: &str) -> Name {
        self.need(key, Self::name)
    }

    #[inline(never)]
    fn words(&mut self, key: &str) -> Text {
        self.need(key, Self::text)
    }

    fn json(&mut self, key: &str) -> JsonValue {
        self.take(key).unwrap_or(Json::NULL).into()
    }

    fn items(&mut self) -> Vec<Arc<Item>> {
        // Most lists are of one.
        let mut items = Vec::with_capacity(1);
        if !self.each("items", &mut |item| items.push(read_item(item))) {
            self.require("items");
        }
        items
    }

    fn usage(&mut self) -> Usage {
        self.part("usage", |usage| Usage {
            input: usage.amount("input"),
            cached_input: usage.amount("cachedInput"),
            output: usage.amount("output"),
        })
    }

    fn error(&mut self) -> Option<Error> {
        self.object("error", read_error)
    }
}

fn read_error(o: &mut ObjectReader<'_>) -> Error {
    Error { code: o.one_of("code", ErrorCode::ModelError), message: o.words("message") }
}

fn read_status(o: &mut ObjectReader<'_>) -> Status {
    let value = o.take("status").unwrap_or(Json::NULL);
    let fields = value.fields();
    let text = |value: Json<'_>| value.escaped().map(Text::from_escaped);
    match (value.escaped(), fields.find("completed"), text(fields.get("errored"))) {
        (Some("pending_init"), ..) => Status::PendingInit,
        (Some("running"), ..) => Status::Running,
        (Some("interrupted"), ..) => Status::Interrupted,
        (Some("shutdown"), ..) => Status::Shutdown,
        (_, Some(message), _) => Status::Completed(text(message)),
        (.., Some(message)) => Status::Errored(message),
        _ => {
            o.reject("status", "is not a status");
            Status::NotFound
        }
    }
}

fn read_item(o: &mut ObjectReader<'_>) -> Arc<Item> {
    Arc::new(Item {
        kind: o.one_of("type", ItemKind::Note),
        text: o.words("text"),
        call_id: o.text("callId"),
        name: o.text("name"),
        parts: o.objects("parts", Part::read),
        failed: o.flag("failed"),
        opaque: o
            .object("opaque", |o| Box::new(Opaque { provider: o.words("provider"), value: o.json("value") })),
    })
}

fn read_mail(o: &mut ObjectReader<'_>) -> Mail {
    Mail {
        kind: o.one_of("kind", MailKind::User),
        item: o.part("item", read_item),
        from: o.name("from"),
        submission_id: o.name("submissionId"),
        client_user_message_id: o.name("clientUserMessageId"),
        run_id: o.name("runId"),
        trace: Trace::read(o).map(Arc::new),
        output: o.value("output"),
    }
}

fn read_spawn(o: &mut ObjectReader<'_>) -> Spawn {
    Spawn {
        id: o.label("id"),
        parent: o.label("parent"),
        nickname: o.label("nickname"),
        role: o.label("role"),
        model: o.label("model"),
        settings: o.part("settings", read_settings),
        fork_turns: o.count("forkTurns"),
        from_code: o.flag("fromCode"),
        key: o.name("key"),
    }
}

fn read_settings(o: &mut ObjectReader<'_>) -> Arc<Settings> {
    Arc::new(Settings {
        endpoint: o.name("endpoint"),
        model: o.name("model"),
        reasoning_effort: o.name("reasoningEffort"),
        service_tier: o.name("serviceTier"),
    })
}

fn read_profile(o: &mut ObjectReader<'_>) -> Profile {
    let read_tool = |o: &mut ObjectReader<'_>| ToolDefinition {
        name: o.words("name"),
        description: o.words("description"),
        parameters: o.json("parameters"),
    };
    Profile {
        api: o.one_of("api", Api::Chat),
        model: o.words("model"),
        provider: o.words("provider"),
        dialect: o.words("dialect"),
        max_output_tokens: o.count("maxOutputTokens"),
        reasoning_effort: o.text("reasoningEffort"),
        service_tier: o.text("serviceTier"),
        instructions: o.words("instructions"),
        tools: o.require("tools").objects("tools", read_tool).unwrap_or_default(),
    }
}
