//! An account of the stored events that shares no code with the engine's own fold, and fails at the first
//! one that breaks a rule.

use std::collections::{BTreeMap, HashSet};

use ripieno::{Decision, Event, EventKind, Limits, MailKind, Name, OnFull, Outcome, Purpose, Refusal};
use ripieno::{ErrorCode, Item, SessionState, Usage};

use super::Tally;
use super::canaries::{is_at_or_below, marks_in, parent_of};

pub const MUST_HAPPEN: &[&str] = &[
    "agents at depth 3",
    "approvals",
    "closes",
    "compactions",
    "crashes",
    "full slots",
    "interrupted tasks",
    "failed tasks",
    "messages",
    "refused outputs",
    "results in a notification",
    "results in a wait",
    "resumed agents",
    "retries",
    "reviews",
    "rollbacks",
    "slots taken again",
    "spawns from code",
    "steering",
    "stops",
    "torn lines",
];

#[derive(Default)]
pub struct Account {
    from_code: bool,
    pub in_turn: bool,
    holds_slot: bool,
    /// The `request_started` that has not finished.
    pub request: Option<(u32, bool)>,
    pub responses: u32,
    pub has_task: bool,
    reports: bool,
    pub halted: bool,
    pub closed: bool,
    last_message: Option<usize>,
    is_reviewing: bool,
    /// Its task has had a response outside a review, which no review replaces.
    has_worked: bool,
    /// Mail and results by the event that queued them, each with its mark.
    pub queued: BTreeMap<u32, (MailKind, Option<usize>)>,
    /// The marks delivered since its transcript was last cut.
    pub delivered: Vec<usize>,
    usage: Usage,
}

#[derive(Default)]
pub struct Ledger {
    pub seq: u32,
    pub accounts: BTreeMap<Name, Account>,
    pub run_is_open: bool,
    pub tally: Tally,
    /// The marks of all the mail that was ever queued.
    pub accepted: HashSet<usize>,
    /// The arguments of the calls whose start is stored, and of those that were approved.
    pub started: HashSet<String>,
    pub approved: HashSet<String>,
    pub approved_tools: HashSet<String>,
    /// The agents for which the host was made to panic. Any other death is a panic in the engine.
    pub doomed: HashSet<Name>,
    approvals: BTreeMap<Name, (String, String)>,
    limits: Limits,
    nicknames: HashSet<Name>,
    requests: u64,
    spawns: u64,
    tokens: u64,
}

impl Ledger {
    pub fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn account(&mut self, agent: &str) -> &mut Account {
        self.accounts.get_mut(agent).unwrap()
    }

    fn slots_held(&self) -> u64 {
        self.accounts.values().filter(|account| account.holds_slot).count() as u64
    }

    pub fn record(&mut self, event: &Event) {
        self.seq += 1;
        assert_eq!(event.seq, self.seq, "events have a gap");
        self.count("events");
        self.accounts.entry(event.agent.clone()).or_default();
        if let EventKind::TurnAborted { error } = &event.kind {
            assert!(
                error.code != ErrorCode::InternalAgentDied || self.doomed.contains(&event.agent),
                "{event:?}"
            );
        }
        self.follow_tree(event);
        self.follow_turn(event);
        assert!(self.slots_held() <= self.limits.max_threads, "limits: too many slots after {event:?}");
    }

    fn follow_tree(&mut self, event: &Event) {
        let agent = &*event.agent;
        let account = self.accounts.get_mut(agent).unwrap();
        match &event.kind {
            EventKind::LimitsSet { limits } => self.limits = (**limits).clone(),
            EventKind::RunStarted {} => (self.run_is_open, self.requests, self.spawns) = (true, 0, 0),
            EventKind::RunFinished { .. } => {
                self.run_is_open = false;
                for (path, account) in &self.accounts {
                    assert!(!account.in_turn && !account.has_task, "{path} is still at work at {event:?}");
                    let is_unread = account.queued.values().any(|(kind, _)| *kind != MailKind::Message);
                    assert!(
                        !is_unread || account.halted || account.closed,
                        "{path} was never woken: {event:?}"
                    );
                }
            }
            EventKind::AgentSpawned(spawn) => {
                account.from_code = spawn.from_code;
                let depth = agent.matches('/').count() as u64 - 1;
                assert!(depth <= self.limits.max_depth, "limits: too deep at {event:?}");
                assert!(self.spawns < self.limits.max_spawns, "limits: too many spawns at {event:?}");
                let may_queue = spawn.from_code || self.limits.on_full == OnFull::Queue;
                assert!(
                    may_queue || self.slots_held() < self.limits.max_threads,
                    "limits: no slot for {event:?}"
                );
                assert!(self.nicknames.insert(spawn.nickname.clone()), "a nickname repeats at {event:?}");
                self.count(if spawn.from_code { "spawns from code" } else { "spawns" });
                if depth == 3 {
                    self.count("agents at depth 3");
                }
            }
            EventKind::SpawnRefused { reason: Refusal::Threads, .. } => self.count("full slots"),
            EventKind::MessageQueued(mail) => {
                assert!(!account.closed, "mail for a closed agent: {event:?}");
                let mark = marks_in(&mail.item.text.decode()).next();
                account.queued.insert(event.seq, (mail.kind, mark));
                assert!(self.accepted.insert(mark.unwrap()), "mail was queued twice: {event:?}");
                self.spawns += u64::from(mail.kind == MailKind::Task);
                if mail.kind == MailKind::Message {
                    return self.count("messages");
                }
                account.open_task();
                account.reports |= mail.from.is_some();
                if account.in_turn {
                    self.count("steering");
                }
            }
            EventKind::MessageDelivered { kind, queued, item, .. } => {
                let letter = account.queued.remove(queued);
                assert_eq!(
                    letter.map(|(kind, _)| kind),
                    Some(*kind),
                    "exactly once: {event:?} was not queued"
                );
                account.delivered.extend(letter.and_then(|(_, mark)| mark));
                if *kind == MailKind::Result {
                    self.count(if item.is_some() {
                        "results in a notification"
                    } else {
                        "results in a wait"
                    });
                }
            }
            EventKind::TaskFinished { outcome, .. } => self.finish_task(event, *outcome),
            EventKind::Stopped { .. } => {
                for (_, below) in self.accounts.iter_mut().filter(|(path, _)| is_at_or_below(path, agent)) {
                    below.halted = true;
                }
                self.count("stops");
            }
            EventKind::Halted {} => account.halted = true,
            EventKind::AgentClosed {} => {
                assert!(!account.in_turn && !account.has_task, "still at work at {event:?}");
                account.closed = true;
                self.count("closes");
            }
            EventKind::AgentResumed {} => {
                account.closed = false;
                self.count("resumed agents");
            }
            EventKind::RolledBack { .. } => {
                account.delivered.clear();
                self.count("rollbacks");
            }
            _ => {}
        }
    }

    fn finish_task(&mut self, event: &Event, outcome: Outcome) {
        let agent = &*event.agent;
        if matches!(outcome, Outcome::Completed | Outcome::Errored) {
            for (path, below) in self.accounts.iter().filter(|(path, _)| is_at_or_below(path, agent)) {
                assert!(!below.in_turn, "the result is early, as {path} is at work: {event:?}");
            }
        }
        let account = self.account(agent);
        assert!(std::mem::take(&mut account.has_task), "exactly once: a second result at {event:?}");
        account.halted |= outcome != Outcome::Completed;
        let mark = account.last_message.filter(|_| outcome == Outcome::Completed);
        if account.reports && agent != "/root" {
            self.account(parent_of(agent)).queued.insert(event.seq, (MailKind::Result, mark));
        }
        self.count(match outcome {
            Outcome::Completed => "completed tasks",
            Outcome::Errored => "failed tasks",
            Outcome::Interrupted | Outcome::Shutdown => "interrupted tasks",
        });
    }

    fn follow_turn(&mut self, event: &Event) {
        let is_root = &*event.agent == "/root";
        let account = self.accounts.get_mut(&event.agent).unwrap();
        match &event.kind {
            EventKind::TurnStarted { purpose } => {
                assert!(self.run_is_open && !account.in_turn && !account.closed, "out of place: {event:?}");
                (account.in_turn, account.holds_slot) = (true, !is_root);
                account.is_reviewing = *purpose == Purpose::Review;
                if *purpose != Purpose::Compaction {
                    assert!(!account.halted, "stop means stop, but {event:?}");
                    account.open_task();
                }
                if *purpose == Purpose::Review {
                    self.count("reviews");
                }
            }
            EventKind::TurnCompleted { .. } | EventKind::TurnAborted { .. } => {
                assert!(account.in_turn && account.request.is_none(), "out of place: {event:?}");
                (account.in_turn, account.holds_slot) = (false, false);
                account.halted |= !matches!(event.kind, EventKind::TurnCompleted { error: None, .. });
            }
            EventKind::SlotReleased {} => account.holds_slot = false,
            EventKind::SlotTaken {} => {
                account.holds_slot = true;
                self.count("slots taken again");
            }
            EventKind::RequestStarted { digest_bytes, .. } => {
                assert!(is_root || account.holds_slot, "limits: no slot for {event:?}");
                assert!(self.requests < self.limits.max_requests, "limits: too many requests at {event:?}");
                let is_affordable = self.limits.max_tokens.is_none_or(|max| self.tokens < max);
                assert!(is_affordable, "limits: no tokens are left for {event:?}");
                account.request = Some((event.seq, digest_bytes.is_some()));
                self.requests += 1;
                self.count("requests");
            }
            EventKind::RequestFinished { usage, items, error, .. } => {
                let (_, is_compaction) = account.request.take().unwrap();
                account.usage.input += usage.input;
                account.usage.cached_input += usage.cached_input;
                account.usage.output += usage.output;
                self.tokens += usage.input - usage.cached_input + usage.output;
                if error.is_none() && !is_compaction {
                    account.responses += 1;
                    account.has_worked |= !account.is_reviewing;
                    let counts = !account.is_reviewing || !account.has_worked;
                    if let Some(message) = Item::message_in(items).filter(|_| counts) {
                        account.last_message = marks_in(&message.decode()).next();
                    }
                }
            }
            EventKind::Compacted { .. } => {
                account.delivered.clear();
                self.count("compactions");
            }
            EventKind::ToolStarted { arguments, .. } => {
                assert!(is_root || account.holds_slot, "limits: no slot for {event:?}");
                self.started.insert(arguments.source().into());
            }
            EventKind::ApprovalRequested { id, tool, arguments, .. } => {
                self.approvals.insert(id.clone(), (tool.to_string(), arguments.source().into()));
                self.count("approvals");
            }
            EventKind::ApprovalDecided { id, decision } => {
                let (tool, arguments) = self.approvals.remove(id).unwrap();
                self.approved.extend((*decision == Decision::Approved).then_some(arguments));
                self.approved_tools.extend((*decision == Decision::ApprovedForSession).then_some(tool));
            }
            EventKind::Retrying { .. } => self.count("retries"),
            EventKind::OutputRejected { .. } => self.count("refused outputs"),
            _ => {}
        }
    }

    /// Compares the two accounts of the same events.
    pub fn assert_agrees_with(&self, state: &SessionState) {
        assert_eq!(state.approvals.len(), self.approvals.len());
        assert_eq!(state.agents[0].tree_usage.charged(), self.tokens, "usage is counted once");
        for agent in &state.agents {
            let account = &self.accounts[&agent.path];
            let own = (account.holds_slot, account.queued.len() as u32, account.usage);
            assert_eq!((agent.holds_slot, agent.queued, agent.usage), own, "{agent:?}");
        }
    }
}

impl Account {
    fn open_task(&mut self) {
        self.halted = false;
        if !std::mem::replace(&mut self.has_task, true) {
            (self.reports, self.last_message, self.has_worked) = (!self.from_code, None, false);
        }
    }
}
