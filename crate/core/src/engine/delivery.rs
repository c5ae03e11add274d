//! Mail and results: into an agent's queue, and from there into its transcript.

use std::sync::Arc;

use super::Engine;
use crate::config::AgentTool;
use crate::cut::{abridge, count_chars, fair_cap, first_chars};
use crate::event::{EventKind, Mail, MailKind, Purpose};
use crate::gather::Gather;
use crate::item::{Item, ItemKind};
use crate::json::quote;
use crate::name::Name;
use crate::state::{Letter, State};
use crate::status::Status;

pub(crate) fn mail(kind: MailKind, item: Item) -> Mail {
    let item = Arc::new(item);
    Mail {
        kind,
        item,
        from: None,
        submission_id: None,
        client_user_message_id: None,
        run_id: None,
        trace: None,
        output: None,
    }
}

/// Mail from one agent to another. Only a task from above reads as plain input; the rest is wrapped.
pub(crate) fn mail_from(state: &State, from: usize, to: usize, kind: MailKind, content: Item) -> Mail {
    let sender = &state.agents[from];
    let item_kind = if kind == MailKind::Task { ItemKind::Task } else { ItemKind::Message };
    let item = if kind == MailKind::Task && state.is_below(to, from) {
        Item { kind: item_kind, ..content }
    } else {
        let json =
            fill!(r#"{"from":{},"{}":{}}"#, quote(&sender.path), kind.as_str(), content.text.literal());
        Item::new(item_kind, tagged("agent_message", &json))
    };
    let trace = sender.task.trace.clone().filter(|_| kind == MailKind::Task);
    Mail { from: Some(sender.path.clone()), trace, ..mail(kind, item) }
}

/// JSON inside a tag that nothing in it can close.
fn tagged(tag: &str, json: &str) -> String {
    fill!("<{}>\n{}\n</{}>", tag, crate::strings::replace(json, "<", "\\u003c"), tag)
}

pub(super) fn status_json(status: &Status) -> String {
    crate::json::to_json(status)
}

/// A child's result, ready for its parent's model.
pub(super) struct Report {
    /// The event that queued it.
    pub queued: u32,
    pub child: usize,
    /// JSON.
    pub status: String,
}

impl Report {
    pub fn to_json(&self, engine: &Engine) -> String {
        fill!(r#"{"agent_path":{},"status":{}}"#, quote(engine.address(self.child)), self.status)
    }
}

impl Engine {
    /// Queues mail, and starts the turn that it calls for if a slot is free.
    pub fn post(&mut self, index: usize, mail: Mail) {
        if mail.kind != MailKind::Message {
            self.open_run();
        }
        self.record(index, EventKind::MessageQueued(Arc::new(mail)));
        self.start_turn(index);
        self.announce_status(index);
        self.touch(index);
    }

    pub(super) fn add_note(&mut self, index: usize, note: &str) {
        self.record(index, EventKind::ItemsAdded { items: vec![Arc::new(Item::new(ItemKind::Note, note))] });
    }

    /// What models call the agent: its path, or in version 1 its id.
    pub fn address(&self, index: usize) -> &Name {
        let agent = self.agent(index);
        if self.config.is_v1() { &agent.id } else { &agent.path }
    }

    /// Moves into the transcript the mail that the running turn should read.
    #[inline(never)]
    pub(super) fn deliver_mail(&mut self, index: usize) {
        let agent = self.agent(index);
        let Some(turn) = &agent.turn else { return };
        let letters = agent.mailbox.letters().iter();
        let is_review = |(_, letter): &&(u32, Letter)| letter.kind() == MailKind::Review;
        let letters: Vec<(u32, Letter)> = match turn.purpose {
            Purpose::Review if turn.has_read_mail => Vec::new(),
            Purpose::Review => letters.filter(is_review).take(1).cloned().gather(),
            _ => letters.filter(|letter| !is_review(letter)).cloned().gather(),
        };
        let mut reports = self.reports(&letters).into_iter();
        for (queued, letter) in letters {
            match letter {
                Letter::Mail(mail) => {
                    if let Some(schema) = &mail.output {
                        self.add_note(index, &super::output::instruction(schema));
                    }
                    let (kind, from) = (mail.kind, mail.from.clone());
                    self.record(index, EventKind::MessageDelivered { kind, from, queued, item: None });
                }
                Letter::Result { .. } => {
                    let Some(report) = reports.next() else { continue };
                    let text = tagged("subagent_notification", &report.to_json(self));
                    self.mark_delivered(index, &report, Some(Arc::new(Item::new(ItemKind::Result, text))));
                }
            }
        }
    }

    pub(super) fn mark_delivered(&mut self, index: usize, report: &Report, item: Option<Arc<Item>>) {
        let from = Some(self.agent(report.child).path.clone());
        self.record(
            index,
            EventKind::MessageDelivered { kind: MailKind::Result, from, queued: report.queued, item },
        );
    }

    /// The results among `letters`, each cut to its share of one delivery.
    pub(super) fn reports(&self, letters: &[(u32, Letter)]) -> Vec<Report> {
        let results = || {
            letters.iter().filter_map(|(queued, letter)| match letter {
                Letter::Result { child, status } => Some((*queued, *child, status)),
                Letter::Mail(_) => None,
            })
        };
        let chars = |status: &Status| status.text().map_or(0, |text| count_chars(&text.decode()));
        let lengths: Vec<u64> = results().map(|(.., status)| chars(status)).gather();
        let limits = &self.config.limits;
        let cap = fair_cap(&lengths, limits.max_result_chars, limits.max_delivery_chars);
        let report = |((queued, child, status), length): ((u32, usize, &Status), &u64)| {
            let status = match (status, status.text().filter(|_| *length > cap)) {
                (Status::Errored(_), Some(text)) => {
                    &Status::Errored(self.page(child, &text.decode(), 0, cap).into())
                }
                (_, Some(text)) => &Status::Completed(Some(self.page(child, &text.decode(), 0, cap).into())),
                (whole, None) => whole,
            };
            Report { queued, child, status: status_json(status) }
        };
        results().zip(&lengths).map(report).gather()
    }

    /// `chars` characters of a child's result from `offset`, and word of any that follow.
    pub fn page(&self, child: usize, result: &str, offset: u64, chars: u64) -> String {
        let rest = &result[first_chars(result, offset).len()..];
        let page = first_chars(rest, chars);
        if page.len() == rest.len() {
            return page.into();
        }
        let (end, total) = (offset + chars, count_chars(result));
        let hint = if self.config.agent_tools.has(AgentTool::ReadResult) {
            fill!(" For more, call read_result with target {} and offset {}.", self.agent(child).path, end)
        } else {
            String::new()
        };
        fill!("{}\n[The result was cut at character {} of {}.{}]", page, end, total, hint)
    }

    /// The status without its text, which reaches the parent once, as the result.
    pub fn bare_status(&self, index: usize) -> String {
        match &self.agent(index).status {
            Status::Completed(_) => status_json(&Status::Completed(None)),
            Status::Errored(_) => status_json(&Status::Errored("see its result".into())),
            status => status_json(status),
        }
    }

    /// One row of a roster, as JSON.
    pub fn describe_agent(&self, index: usize) -> String {
        let agent = self.agent(index);
        let mut row = fill!(
            r#"{"agent_name":{},"agent_status":{}"#,
            quote(self.address(index)),
            self.bare_status(index)
        );
        if let (Some(nickname), Some(role), Some(task)) = (&agent.nickname, &agent.role, &agent.task.text) {
            let task = abridge(&task.decode(), 200);
            row +=
                &fill!(r#","nickname":{},"role":{},"task":{}"#, quote(nickname), quote(role), quote(&task));
        }
        row + "}"
    }
}
