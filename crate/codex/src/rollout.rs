//! Reads one rollout file: who its thread is, and what the thread itself did.

use std::collections::BTreeSet;
use std::time::UNIX_EPOCH;

use ripieno::{Item, ItemKind, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::items::{self, Heard, elements, text};

/// One Codex agent.
#[derive(Default)]
pub struct Thread {
    pub id: String,
    pub parent_id: Option<String>,
    /// The root's id. Older releases leave it out.
    pub session_id: Option<String>,
    /// V2 threads have one.
    pub path: Option<String>,
    pub nickname: Option<String>,
    pub role: Option<String>,
    pub instructions: String,
    pub started: u64,
    /// The items that a fork copied from its source.
    pub copied: Option<Vec<Item>>,
    /// Releases that mark the copy's end take a number of turns to mean all of them.
    pub forks_whole: bool,
    /// With their times, which never go back.
    pub records: Vec<(u64, Record)>,
}

pub enum Record {
    TurnStarted,
    TurnCompleted {
        error: Option<String>,
    },
    TurnAborted {
        reason: String,
    },
    Model {
        name: String,
        effort: Option<String>,
    },
    /// Anything that the model read, other than a tool's output.
    Input(Heard),
    Response {
        items: Vec<Item>,
        usage: Option<Usage>,
    },
    Output(Item),
    Compacted(Vec<Item>),
    RolledBack(u64),
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(default)]
    timestamp: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    ordinal: Option<u64>,
    #[serde(borrow)]
    payload: &'a RawValue,
}

impl Line<'_> {
    fn payload(&self) -> Value {
        serde_json::from_str(self.payload.get()).unwrap_or_default()
    }

    fn time(&self) -> Option<u64> {
        let time = humantime::parse_rfc3339(self.timestamp).ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
    }
}

/// `file` names the text in warnings. `None` if it is no rollout.
pub fn read(content: &str, file: &str, warnings: &mut Vec<String>) -> Option<Thread> {
    let mut lines = Vec::new();
    let mut broken = Vec::new();
    let mut is_torn = false;
    for (index, line) in content.trim_start_matches('\u{feff}').lines().enumerate() {
        if line.trim().is_empty() {
            continue;
        }
        let parsed = serde_json::from_str::<Line>(line);
        is_torn = parsed.is_err();
        match parsed {
            Ok(line) => lines.push(line),
            Err(_) => broken.push(index + 1),
        }
    }
    let meta =
        lines.first().filter(|line| line.kind == "session_meta").map(Line::payload).unwrap_or_default();
    if text(&meta["id"]).is_empty() {
        warnings.push(format!(
            "{file} is left out: a Codex rollout begins with a session_meta line, and it does not."
        ));
        return None;
    }

    let mut reader =
        Reader { thread: identity(&meta, lines[0].time().unwrap_or_default()), ..Reader::default() };
    let (copy, own) = lines[1..].split_at(copy_length(&meta, &lines[1..]));
    copy.iter().for_each(|line| reader.copied(line));
    own.iter().for_each(|line| reader.own(line));
    reader.flush_usage();

    let file = format!("{file} (thread {})", reader.thread.id);
    if is_torn && broken.pop().is_some() {
        warnings.push(format!("{file}: its last line is cut off, and is left out."));
    }
    if let Some(first) = broken.first() {
        warnings
            .push(format!("{file}: {} damaged line(s) left out, the first at line {first}.", broken.len()));
    }
    if lines.iter().any(|line| line.time().is_none()) {
        warnings.push(format!(
            "{file}: lines whose timestamp is not RFC 3339 in UTC take the time of the line before."
        ));
    }
    if !reader.unknown.is_empty() {
        let types = Vec::from_iter(reader.unknown).join(", ");
        warnings.push(format!("{file}: items of these types are left out: {types}."));
    }
    Some(reader.thread)
}

fn identity(meta: &Value, started: u64) -> Thread {
    let subagent = &meta["source"]["subagent"];
    let field = |key: &str| meta[key].as_str().or(subagent["thread_spawn"][key].as_str()).map(String::from);
    Thread {
        id: text(&meta["id"]).into(),
        parent_id: field("parent_thread_id"),
        session_id: field("session_id"),
        path: field("agent_path"),
        nickname: field("agent_nickname"),
        // Codex's own helpers, such as a review, name their kind in `source`.
        role: field("agent_role").or(subagent.as_str().map(String::from)),
        instructions: text(&meta["base_instructions"]["text"]).into(),
        started,
        copied: meta["forked_from_id"].is_string().then(Vec::new),
        forks_whole: meta["subagent_history_start_ordinal"].is_u64(),
        records: Vec::new(),
    }
}

/// How many of the first lines a fork copied from its source.
fn copy_length(meta: &Value, lines: &[Line]) -> usize {
    if let Some(start) = meta["subagent_history_start_ordinal"].as_u64() {
        return lines.iter().take_while(|line| line.ordinal.is_some_and(|ordinal| ordinal < start)).count();
    }
    let Some(forked) = meta["forked_from_id"].as_str().and(minted(&meta["id"])) else { return 0 };
    // Nothing marks the end, but ids tell their age: the fork's own turns are younger than the fork.
    let mut has_turns = false;
    let own_turn = lines.iter().position(|line| {
        let turn = (line.kind == "event_msg")
            .then(|| line.payload())
            .filter(|event| event["type"] == "task_started");
        let started = turn.and_then(|turn| minted(&turn["turn_id"]));
        has_turns |= started.is_some();
        started.is_some_and(|started| started >= forked)
    });
    own_turn.unwrap_or(if has_turns { lines.len() } else { 0 })
}

/// The milliseconds at the head of a UUIDv7.
fn minted(id: &Value) -> Option<u64> {
    let id = id.as_str().filter(|id| id.get(13..15) == Some("-7"))?;
    u64::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()
}

#[derive(Default)]
struct Reader {
    thread: Thread,
    time: u64,
    /// Whether the last record is a response that may get more items.
    is_streaming: bool,
    /// The record of a response whose tokens are still to come.
    uncounted: Option<usize>,
    /// Tokens that came before their response.
    early_usage: Option<Usage>,
    /// The running total at the last count. Codex repeats a count, and 0.177 writes each in two forms.
    total: Value,
    copied_total: Value,
    unknown: BTreeSet<String>,
}

impl Reader {
    fn copied(&mut self, line: &Line) {
        let payload = line.payload();
        let copied = self.thread.copied.get_or_insert_default();
        match line.kind {
            "response_item" => copied.extend(items::convert(&payload).map(|heard| heard.item)),
            "compacted" => *copied = replacement(&payload),
            "event_msg" if payload["info"].is_object() => {
                self.copied_total = payload["info"]["total_token_usage"].clone()
            }
            _ => {}
        }
    }

    fn own(&mut self, line: &Line) {
        self.time = self.time.max(self.thread.started).max(line.time().unwrap_or_default());
        match line.kind {
            "response_item" => self.item(&line.payload()),
            "event_msg" => self.event(&line.payload()),
            "token_usage_record" => {
                let record = line.payload();
                self.count(&record["usage"], &record["thread_token_usage"]);
            }
            "turn_context" => {
                let context = line.payload();
                let effort = context["effort"].as_str().map(String::from);
                self.push(Record::Model { name: text(&context["model"]).into(), effort });
            }
            "compacted" => self.boundary(Record::Compacted(replacement(&line.payload()))),
            _ => {}
        }
    }

    fn push(&mut self, record: Record) {
        self.is_streaming = false;
        self.thread.records.push((self.time, record));
    }

    /// Adds a record that no token count reaches across.
    fn boundary(&mut self, record: Record) {
        self.flush_usage();
        self.uncounted = None;
        self.push(record);
    }

    /// Keeps the tokens of a request that left no item, such as a compaction.
    fn flush_usage(&mut self) {
        if let usage @ Some(_) = self.early_usage.take() {
            self.push(Record::Response { items: Vec::new(), usage });
        }
    }

    fn event(&mut self, event: &Value) {
        match text(&event["type"]) {
            "task_started" | "turn_started" => self.boundary(Record::TurnStarted),
            "task_complete" | "turn_complete" => {
                self.boundary(Record::TurnCompleted {
                    error: event["error"]["message"].as_str().map(String::from),
                });
            }
            "turn_aborted" => self.boundary(Record::TurnAborted { reason: text(&event["reason"]).into() }),
            "thread_rolled_back" => {
                self.boundary(Record::RolledBack(event["num_turns"].as_u64().unwrap_or_default()))
            }
            "token_count" => {
                self.count(&event["info"]["last_token_usage"], &event["info"]["total_token_usage"])
            }
            _ => {}
        }
    }

    fn item(&mut self, payload: &Value) {
        let Some(heard) = items::convert(payload) else {
            self.unknown.insert(text(&payload["type"]).into());
            return;
        };
        match self.thread.records.last_mut() {
            _ if heard.item.kind == ItemKind::ToolOutput => self.push(Record::Output(heard.item)),
            _ if !heard.item.kind.is_from_model() => self.push(Record::Input(heard)),
            Some((time, Record::Response { items, .. })) if self.is_streaming => {
                *time = self.time;
                items.push(heard.item);
            }
            _ => {
                let usage = self.early_usage.take();
                self.uncounted = usage.is_none().then_some(self.thread.records.len());
                self.push(Record::Response { items: vec![heard.item], usage });
                self.is_streaming = true;
            }
        }
    }

    fn count(&mut self, last: &Value, total: &Value) {
        let repeats = |earlier: &Value| !total.is_null() && tokens(total) == tokens(earlier);
        if !last.is_object()
            || repeats(&self.total)
            || (self.uncounted.is_none() && repeats(&self.copied_total))
        {
            return;
        }
        self.total = total.clone();
        self.is_streaming = false;
        match self.uncounted.take().and_then(|index| self.thread.records.get_mut(index)) {
            Some((_, Record::Response { usage, .. })) => *usage = Some(tokens(last)),
            _ => {
                self.flush_usage();
                self.early_usage = Some(tokens(last));
            }
        }
    }
}

fn tokens(counts: &Value) -> Usage {
    let count = |key: &str| counts[key].as_u64().unwrap_or_default();
    Usage {
        input: count("input_tokens"),
        cached_input: count("cached_input_tokens"),
        output: count("output_tokens"),
    }
}

/// The history after a compaction.
fn replacement(compacted: &Value) -> Vec<Item> {
    let summary = Item::new(ItemKind::Summary, text(&compacted["message"]));
    let history = elements(&compacted["replacement_history"]).iter().filter_map(items::convert);
    let kept: Vec<Item> = history
        .map(|Heard { item, .. }| if item.text == summary.text { summary.clone() } else { item })
        .collect();
    if kept.is_empty() { vec![summary] } else { kept }
}
