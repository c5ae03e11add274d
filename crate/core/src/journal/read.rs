//! Reads journal lines back into events.

use std::sync::Arc;

use super::{JOURNAL_VERSION, Replay, invalid};
use crate::config::Limits;
use crate::error::{Error, ErrorCode};
use crate::event::{Event, EventKind, Mail, MailKind, Name, Purpose, Refusal, Settings, Spawn};
use crate::item::{Item, ItemKind, Opaque, Part, Usage};
use crate::json::ObjectReader;
use crate::json::{Fields, Json, JsonError, JsonValue, rows};
use crate::op::{Decision, Mode, Trace};
use crate::profile::{Api, Profile, ToolDefinition};
use crate::status::{Outcome, Status};
use crate::text::Text;

impl Replay {
    /// Adds one or more whole lines. Blank lines, a BOM and CRLF are ignored.
    ///
    /// A line that a crash cut short is dropped. It was never confirmed, so nothing acted on it, and a
    /// later session carries on from the line before.
    pub fn load(&mut self, lines: &str) -> Result<(), Error> {
        let mut start = 0;
        let unterminated = (!lines.is_empty() && !lines.ends_with('\n')).then_some(lines.len());
        for end in memchr::memchr_iter(b'\n', lines.as_bytes()).chain(unterminated) {
            self.lines_read += 1;
            let line = lines[start..end].trim_start_matches('\u{feff}').trim_ascii();
            start = end + 1;
            if let Err(why) = self.load_line(line) {
                let (number, why) =
                    self.torn_line.map_or((self.lines_read, &*why), |torn| (torn, "it is cut short"));
                return Err(invalid(&format!("The journal cannot be opened at line {number}: {why}.")));
            }
        }
        Ok(())
    }

    fn load_line(&mut self, text: &str) -> Result<(), String> {
        if text.is_empty() {
            return Ok(());
        }
        let (line, events) = match rows(text.trim_end_matches('\0'), 2) {
            Ok(read) => read,
            // After a power cut, some file systems leave zeros where the unsynced bytes would be.
            Err(JsonError::Unfinished) if self.could_start(text.trim_end_matches('\0')) => {
                self.torn_line.get_or_insert(self.lines_read);
                return Ok(());
            }
            Err(_) => return Err("it is not a journal's line of JSON".into()),
        };
        match line.find("version").map(Json::count) {
            Some(Some(JOURNAL_VERSION)) => {}
            Some(Some(version)) if version > JOURNAL_VERSION => {
                return Err(format!(
                    "its format, version {version}, is newer than this release. Upgrade Ripieno"
                ));
            }
            None if !self.events.is_empty() => {}
            _ => return Err("it has no format version, so this is not the start of a Ripieno journal".into()),
        }
        if events.is_empty() {
            return Err("it has no events".into());
        }
        for fields in events {
            let event = self.read_event(fields)?;
            self.try_push(event)?;
        }
        self.torn_line = None;
        Ok(())
    }

    fn could_start(&self, torn: &str) -> bool {
        let opening = if self.events.is_empty() { r#"{"version":"# } else { "{" };
        torn.starts_with(opening) || opening.starts_with(torn)
    }

    /// Adds a JSON list of events, as a live session gave them. Those already here are skipped.
    pub fn extend(&mut self, events: &str) -> Result<(), Error> {
        let (_, events) = rows(events, 1).map_err(|_| invalid("Expected a list of events."))?;
        for fields in events {
            let event =
                self.read_event(fields).map_err(|why| invalid(&format!("An event is damaged: {why}.")))?;
            if event.seq > self.last_seq() {
                self.push(event)?;
            }
        }
        Ok(())
    }

    fn read_event(&self, fields: Fields<'_>) -> Result<Event, String> {
        let mut object = ObjectReader::new(fields);
        let path = object.require("agent").string("agent").unwrap_or_default();
        let known = self.state.find(&path).map(|index| self.state.agents[index].path.clone());
        let event = Event {
            seq: object.index("seq"),
            line: object.index("line"),
            time: object.need("time", ObjectReader::count),
            agent: known.unwrap_or_else(|| Name::from(&*path)),
            kind: read_kind(&mut object),
        };
        object.finish().map(|()| event)
    }
}

fn read_kind(object: &mut ObjectReader<'_>) -> EventKind {
    let o = object;
    match &*o.string("type").unwrap_or_default() {
        "session_started" => {
            EventKind::SessionStarted { id: o.label("id"), seed: o.need("seed", ObjectReader::count) }
        }
        "limits_set" => EventKind::LimitsSet { limits: Arc::new(o.part("limits", Limits::read)) },
        "items_added" => EventKind::ItemsAdded { items: o.items() },
        "profile_recorded" => {
            EventKind::ProfileRecorded { profile: Arc::new(o.part("profile", read_profile)) }
        }
        "run_started" => EventKind::RunStarted {},
        "run_finished" => {
            EventKind::RunFinished { text: o.words("text"), usage: o.usage(), error: o.error() }
        }
        "agent_spawned" => EventKind::AgentSpawned(Box::new(read_spawn(o))),
        "spawn_refused" => EventKind::SpawnRefused {
            reason: o.one_of("reason", Refusal::Depth),
            message: o.words("message"),
        },
        "settings_changed" => EventKind::SettingsChanged {
            settings: o.part("settings", read_settings),
            model: o.label("model"),
            mode: o.one_of("mode", Mode::Default),
        },
        "message_queued" => EventKind::MessageQueued(Arc::new(read_mail(o))),
        "message_delivered" => EventKind::MessageDelivered {
            kind: o.one_of("kind", MailKind::User),
            from: o.name("from"),
            queued: o.index("queued"),
            item: o.object("item", read_item),
        },
        "turn_started" => EventKind::TurnStarted { purpose: o.one_of("purpose", Purpose::Task) },
        "turn_completed" => EventKind::TurnCompleted { output: o.value("output"), error: o.error() },
        "turn_aborted" => EventKind::TurnAborted { error: o.part("error", read_error) },
        "task_finished" => {
            EventKind::TaskFinished { outcome: o.one_of("outcome", Outcome::Errored), error: o.error() }
        }
        "status_changed" => EventKind::StatusChanged { status: read_status(o) },
        "request_started" => EventKind::RequestStarted {
            profile: o.index("profile"),
            estimate: o.need("estimate", ObjectReader::count),
            digest_bytes: o.count("digestBytes"),
        },
        "request_finished" => EventKind::RequestFinished {
            usage: o.usage(),
            estimated: o.flag("estimated"),
            items: o.items(),
            error: o.error(),
        },
        "retrying" => EventKind::Retrying {
            attempt: o.index("attempt"),
            delay_ms: o.need("delayMs", ObjectReader::count),
            message: o.words("message"),
        },
        "compaction_requested" => EventKind::CompactionRequested { overflow: o.flag("overflow") },
        "compacted" => EventKind::Compacted { items: o.items() },
        "rolled_back" => EventKind::RolledBack { turns: o.need("turns", ObjectReader::count) },
        "approval_requested" => EventKind::ApprovalRequested {
            id: o.label("id"),
            call: o.index("call"),
            call_id: o.words("callId"),
            tool: o.words("tool"),
            arguments: o.json("arguments"),
        },
        "approval_decided" => {
            EventKind::ApprovalDecided { id: o.label("id"), decision: o.one_of("decision", Decision::Denied) }
        }
        "tool_started" => EventKind::ToolStarted {
            call: o.index("call"),
            call_id: o.words("callId"),
            tool: o.words("tool"),
            arguments: o.json("arguments"),
        },
        "tool_finished" => EventKind::ToolFinished {
            call: o.index("call"),
            call_id: o.words("callId"),
            tool: o.words("tool"),
            item: o.part("item", read_item),
        },
        "wait_started" => EventKind::WaitStarted {
            call: o.index("call"),
            targets: o.names("targets"),
            any: o.flag("any"),
            deadline: o.count("deadline"),
        },
        "slot_released" => EventKind::SlotReleased {},
        "slot_taken" => EventKind::SlotTaken {},
        "output_rejected" => EventKind::OutputRejected { item: o.part("item", read_item) },
        "stopped" => EventKind::Stopped { error: o.part("error", read_error) },
        "halted" => EventKind::Halted {},
        "agent_closed" => EventKind::AgentClosed {},
        "agent_resumed" => EventKind::AgentResumed {},
        "tool_state" => EventKind::ToolState { name: o.label("name"), data: o.json("data") },
        _ => {
            o.take_rest();
            o.reject("type", "is not an event that this release knows");
            EventKind::RunStarted {}
        }
    }
}

/// Getters for the fields that an event must have.
impl<'a> ObjectReader<'a> {
    fn index(&mut self, key: &str) -> u32 {
        self.need(key, Self::count).try_into().unwrap_or(u32::MAX - 1)
    }

    fn label(&mut self, key: &str) -> Name {
        self.need(key, Self::name)
    }

    fn words(&mut self, key: &str) -> Text {
        self.need(key, Self::text)
    }

    fn json(&mut self, key: &str) -> JsonValue {
        self.take(key).unwrap_or(Json::NULL).into()
    }

    fn part<T>(&mut self, key: &str, read: fn(&mut ObjectReader<'a>) -> T) -> T {
        let value = self.take(key).unwrap_or(Json::NULL);
        self.nested(key, value, read)
    }

    fn items(&mut self) -> Vec<Arc<Item>> {
        self.need("items", Self::list).into_iter().map(|item| self.nested("items", item, read_item)).collect()
    }

    fn usage(&mut self) -> Usage {
        self.part("usage", |usage| Usage {
            input: usage.need("input", Self::count),
            cached_input: usage.need("cachedInput", Self::count),
            output: usage.need("output", Self::count),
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
    let parts = o.list("parts").map(|parts| Part::read_all(o, "parts", parts));
    Arc::new(Item {
        kind: o.one_of("type", ItemKind::Note),
        text: o.words("text"),
        parts,
        call_id: o.text("callId"),
        name: o.text("name"),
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
        tools: o
            .need("tools", ObjectReader::list)
            .into_iter()
            .map(|tool| o.nested("tools", tool, read_tool))
            .collect(),
    }
}
