//! One agent's part of the state.

use std::sync::Arc;

use super::mailbox::Mailbox;
use super::transcript::Transcript;
use crate::error::Error;
use crate::event::{MailKind, Purpose, Settings};
use crate::item::{Item, Usage};
use crate::json::JsonValue;
use crate::name::Name;
use crate::op::{Mode, Trace};
use crate::status::Status;
use crate::text::Text;
use crate::view::{Activity, Answer};

pub(crate) struct Agent {
    pub id: Name,
    pub path: Name,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub depth: u32,
    pub nickname: Option<Name>,
    pub role: Option<Name>,
    pub model: Name,
    pub settings: Arc<Settings>,
    pub mode: Mode,
    pub from_code: bool,

    pub status: Status,
    pub task: Task,
    pub last_result: Status,
    /// What `spawn` gives its caller.
    pub first_answer: Option<Box<Result<Answer, Error>>>,
    pub turn: Option<Turn>,
    pub transcript: Transcript,
    pub mailbox: Mailbox,
    /// Compaction is due, and whether that is because of an overflow.
    pub compaction: Option<bool>,
    /// Stopped, interrupted or failed: only input or a follow-up wakes it.
    pub halted: bool,
    /// The line that closed it, which its descendants closed with it share.
    pub closed: Option<u32>,

    pub usage: Usage,
    pub tree_usage: Usage,
    pub usage_estimated: bool,
    pub responses: u32,
    /// The last event that changed what callers see of it.
    pub changed: u32,

    /// What it adds to its ancestors' and the session's counts.
    pub tally: Tally,
    pub active_descendants: u32,
    /// Children whose open task will report here.
    pub awaited_children: u32,
    /// Its results that wait in the parent's mailbox.
    pub undelivered: u32,
}

/// The latest task.
#[derive(Default)]
pub(crate) struct Task {
    pub text: Option<Text>,
    pub open: bool,
    pub reports_to_parent: bool,
    /// Whether any response was for more than a review.
    pub has_work: bool,
    pub last_message: Option<Text>,
    pub schema: Option<JsonValue>,
    pub output: Option<JsonValue>,
    pub output_rejected: bool,
    pub trace: Option<Arc<Trace>>,
}

pub(crate) struct Turn {
    pub purpose: Purpose,
    pub has_slot: bool,
    pub request: Option<Attempt>,
    /// Failed attempts at the next request, and when to try again.
    pub failures: u32,
    pub retry_at: u64,
    /// Compacted since the last response, so a further overflow is final.
    pub compacted: bool,
    pub has_read_mail: bool,
    /// The model has answered everything in the transcript.
    pub answered: bool,
    /// The last response's calls, until all have outputs.
    pub calls: Vec<Call>,
    pub open_calls: u32,
    pub open_approvals: u32,
    pub wait: Option<Wait>,
}

#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub estimate: u64,
    pub digest_bytes: Option<u64>,
}

pub(crate) struct Call {
    pub item: Arc<Item>,
    pub stage: Stage,
    pub output: Option<Arc<Item>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    New,
    AwaitingApproval,
    Approved,
    Started,
}

pub(crate) struct Wait {
    pub call: u32,
    /// Unset: every child.
    pub targets: Option<Vec<usize>>,
    pub any: bool,
    pub deadline: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub active: bool,
    pub awaited: bool,
    pub holds_slot: bool,
    pub tokens_in_flight: u64,
}

impl Turn {
    pub fn new(purpose: Purpose) -> Turn {
        Turn {
            purpose,
            has_slot: true,
            request: None,
            failures: 0,
            retry_at: 0,
            compacted: false,
            has_read_mail: false,
            answered: false,
            calls: Vec::new(),
            open_calls: 0,
            open_approvals: 0,
            wait: None,
        }
    }
}

impl Agent {
    pub fn new(path: Name, settings: Arc<Settings>) -> Agent {
        Agent {
            id: Name::default(),
            path,
            parent: None,
            children: Vec::new(),
            depth: 0,
            nickname: None,
            role: None,
            model: Name::default(),
            settings,
            mode: Mode::Default,
            from_code: false,
            status: Status::PendingInit,
            task: Task::default(),
            last_result: Status::Interrupted,
            first_answer: None,
            turn: None,
            transcript: Transcript::default(),
            mailbox: Mailbox::default(),
            compaction: None,
            halted: false,
            closed: None,
            usage: Usage::default(),
            tree_usage: Usage::default(),
            usage_estimated: false,
            responses: 0,
            changed: 0,
            tally: Tally::default(),
            active_descendants: 0,
            awaited_children: 0,
            undelivered: 0,
        }
    }

    /// The turn that it should start next.
    pub fn due(&self) -> Option<Purpose> {
        if self.turn.is_some() || self.closed.is_some() {
            None
        } else if !self.halted && self.mailbox.needs_reply() {
            Some(Purpose::Task)
        } else if !self.halted && self.mailbox.has(MailKind::Review) {
            Some(Purpose::Review)
        } else {
            self.compaction.map(|_| Purpose::Compaction)
        }
    }

    /// No turn is running, queued or due, here or below.
    pub fn is_quiet(&self) -> bool {
        !self.tally.active && self.active_descendants == 0
    }

    pub fn current_tally(&self) -> Tally {
        let turn = self.turn.as_ref();
        Tally {
            active: turn.is_some() || self.due().is_some(),
            awaited: self.task.open && self.task.reports_to_parent,
            holds_slot: self.parent.is_some() && turn.is_some_and(|turn| turn.has_slot),
            tokens_in_flight: turn.and_then(|turn| turn.request).map_or(0, |attempt| attempt.estimate),
        }
    }

    pub fn activity(&self) -> Activity {
        match &self.turn {
            None if self.tally.active => Activity::Queued,
            None if self.task.open => Activity::Waiting,
            None => Activity::Idle,
            Some(Turn { request: Some(Attempt { digest_bytes: Some(_), .. }), .. }) => Activity::Compacting,
            Some(Turn { request: Some(_), .. }) => Activity::Thinking,
            Some(turn) if turn.open_approvals > 0 => Activity::Approval,
            Some(turn) if turn.wait.is_some() => Activity::Waiting,
            Some(turn) if turn.failures > 0 => Activity::Retrying,
            Some(turn) if !turn.has_slot => Activity::Queued,
            Some(turn) if turn.open_calls > 0 => Activity::Tool,
            Some(_) => Activity::Thinking,
        }
    }
}
