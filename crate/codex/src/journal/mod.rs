//! Tells a tree of threads as one sequence of events. This file has the tree; `turn` has what happens in a turn.

mod turn;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use ripieno::{Error, ErrorCode, Event, EventKind, Item, ItemKind, Limits, Mail, MailKind, Mode, Name};
use ripieno::{Outcome, Purpose, Spawn, Status, Text, Usage};

use crate::items::Heard;
use crate::rollout::Record;
use crate::tree::Node;
use turn::Turn;

struct Agent {
    node: Node,
    /// What is still to be told, last first.
    records: Vec<(u64, Record)>,
    children: Vec<usize>,
    is_spawned: bool,
    is_closed: bool,
    model: String,
    effort: Option<String>,
    /// The number of the profile for that model and effort.
    profile: Option<u32>,
    /// Codex marked a turn's start, and so will mark its end. Older releases mark neither.
    expects_turn_end: bool,
    turn: Option<Turn>,
    /// The size of its context, for responses that have no count.
    tokens: u64,
    /// Its results that the parent has not read: each one's event, and whether Codex would send it.
    unread: VecDeque<(u32, bool)>,
}

#[derive(Default)]
struct Run {
    text: Text,
    usage: Usage,
    error: Option<Error>,
}

#[derive(Default)]
struct Teller {
    agents: Vec<Agent>,
    /// Agents by Codex's ids and paths.
    by_target: BTreeMap<String, usize>,
    profiles: BTreeMap<(String, Option<String>, String), u32>,
    events: Vec<Event>,
    time: u64,
    run: Option<Run>,
    turns_running: u64,
    most_children_running: u64,
    stray_outputs: u64,
}

/// `nodes` has the root first, and each agent after its parent.
pub fn tell(nodes: Vec<Node>, warnings: &mut Vec<String>) -> Vec<Event> {
    let mut teller = Teller::default();
    nodes.into_iter().for_each(|node| teller.add(node));

    // Each agent's next moment. At equal times a parent goes first, since its calls cause its children.
    let mut due: BTreeSet<(u64, usize)> =
        teller.agents.iter().map(|agent| agent.node.thread.started).zip(0..).collect();
    while let Some((time, index)) = due.pop_first() {
        teller.time = teller.time.max(time);
        if !teller.agents[index].is_spawned {
            teller.spawn(index);
        } else if teller.agents[index].records.last().is_some_and(|(next, _)| *next <= time) {
            teller.step(index);
        }
        due.extend(teller.agents[index].records.last().map(|(next, _)| (time.max(*next), index)));
    }
    teller.finish(warnings)
}

fn interrupted(message: &str) -> Error {
    Error::new(ErrorCode::Interrupted, message)
}

impl Teller {
    fn add(&mut self, mut node: Node) {
        let index = self.agents.len();
        for target in [Some(&node.thread.id), node.thread.path.as_ref()].into_iter().flatten() {
            self.by_target.entry(target.clone()).or_insert(index);
        }
        match node.parent {
            Some(parent) => self.agents[parent].children.push(index),
            None => drop(self.by_target.insert(node.path.to_string(), index)),
        }
        let mut records = std::mem::take(&mut node.thread.records);
        records.reverse();
        let first_model = records.iter().rev().find_map(|(_, record)| match record {
            Record::Model { name, .. } => Some(name.clone()),
            _ => None,
        });
        self.agents.push(Agent {
            node,
            records,
            children: Vec::new(),
            is_spawned: false,
            is_closed: false,
            model: first_model.unwrap_or("unknown".into()),
            effort: None,
            profile: None,
            expects_turn_end: false,
            turn: None,
            tokens: 0,
            unread: VecDeque::new(),
        });
    }

    fn path(&self, index: usize) -> Name {
        self.agents[index].node.path.clone()
    }

    /// Returns the event's `seq`.
    fn emit(&mut self, index: usize, kind: EventKind) -> u32 {
        let seq = self.events.len() as u32 + 1;
        self.events.push(Event { seq, line: seq, time: self.time, agent: self.path(index), kind });
        seq
    }

    fn spawn(&mut self, index: usize) {
        let agent = &mut self.agents[index];
        agent.is_spawned = true;
        let copied = agent.node.thread.copied.take();
        let Agent { node, model, .. } = &self.agents[index];
        // Ids and paths are both targets, so an id must not be another agent's path.
        let id =
            if node.thread.id.starts_with('/') { node.path.clone() } else { Name::from(&*node.thread.id) };
        let model = Name::from(&**model);
        if let Some(parent) = node.parent {
            let name = node.path.rsplit('/').next().unwrap_or_default();
            let spawn = Spawn {
                id,
                parent: self.path(parent),
                nickname: node.thread.nickname.as_deref().unwrap_or(name).into(),
                role: node.thread.role.as_deref().unwrap_or("default").into(),
                model,
                settings: Arc::default(),
                fork_turns: node.fork_turns,
                from_code: false,
                key: None,
            };
            self.emit(index, EventKind::AgentSpawned(spawn.into()));
        } else {
            self.emit(index, EventKind::SessionStarted { id, seed: 0 });
            self.emit(index, EventKind::LimitsSet { limits: Arc::default() });
            self.emit(
                index,
                EventKind::SettingsChanged { settings: Arc::default(), model, mode: Mode::Default },
            );
        }
        if let Some(items) = copied.filter(|items| !items.is_empty()) {
            self.emit(index, EventKind::ItemsAdded { items: paired(items) });
        }
    }

    fn step(&mut self, index: usize) {
        let agent = &mut self.agents[index];
        let Some((_, record)) = agent.records.pop() else { return };
        match record {
            Record::TurnStarted => {
                self.end_turn(
                    index,
                    Outcome::Interrupted,
                    Some(interrupted("Codex stopped in the middle of this turn.")),
                );
                self.agents[index].expects_turn_end = true;
            }
            Record::TurnCompleted { error: None } => self.end_turn(index, Outcome::Completed, None),
            Record::TurnCompleted { error: Some(message) } => {
                self.begin_turn(index, Purpose::Task);
                self.end_turn(index, Outcome::Errored, Some(Error::new(ErrorCode::ModelError, &message)));
            }
            Record::TurnAborted { reason } => {
                self.end_turn(
                    index,
                    Outcome::Interrupted,
                    Some(interrupted(&format!("The turn was aborted: {reason}."))),
                );
            }
            Record::Model { name, effort } => {
                if (&name, &effort) != (&agent.model, &agent.effort) {
                    (agent.model, agent.effort, agent.profile) = (name, effort, None);
                }
            }
            Record::Input(heard) => self.input(index, heard),
            Record::Response { items, usage } => self.response(index, items, usage),
            Record::Output(item) => self.output(index, item),
            Record::Compacted(items) => self.compacted(index, items),
            Record::RolledBack(turns) => {
                self.emit(index, EventKind::RolledBack { turns });
            }
        }
        self.send_next_request(index);
    }

    /// A rollout records mail when it is read, not when it is sent.
    fn hear(&mut self, index: usize, Heard { mut item, from, .. }: Heard) {
        let parent = self.agents[index].node.parent;
        let sender = from.and_then(|from| self.by_target.get(&from).copied());
        let kind = match item.kind {
            ItemKind::Task => MailKind::Task,
            ItemKind::Message => MailKind::Message,
            ItemKind::User if parent.is_none() => MailKind::User,
            // V1 gives a task as a user message.
            ItemKind::User => {
                item.kind = ItemKind::Task;
                MailKind::Task
            }
            _ => return self.hear_result_or_note(index, sender, item),
        };
        if kind != MailKind::Message {
            self.wake(index);
        }
        let from = sender.or(parent).map(|sender| self.path(sender));
        let mail = Mail {
            kind,
            item: item.into(),
            from: from.clone(),
            submission_id: None,
            client_user_message_id: None,
            run_id: None,
            trace: None,
            output: None,
        };
        let queued = self.emit(index, EventKind::MessageQueued(mail.into()));
        if kind != MailKind::Message {
            self.begin_turn(index, Purpose::Task);
        }
        self.emit(index, EventKind::MessageDelivered { kind, from, queued, item: None });
    }

    fn hear_result_or_note(&mut self, index: usize, sender: Option<usize>, item: Item) {
        let result = self.finished_child(index, sender).and_then(|child| {
            let unread = &mut self.agents[child].unread;
            Some((child, unread.remove(unread.iter().position(|(_, is_sent)| *is_sent)?)?.0))
        });
        match result {
            Some((child, queued)) => self.deliver_result(child, queued, Some(item.into())),
            None => drop(self.emit(index, EventKind::ItemsAdded { items: vec![item.into()] })),
        }
    }

    /// A tool's output told the parent how this child stands.
    fn read_results(&mut self, index: usize, target: &str) -> Option<usize> {
        let child = self.finished_child(index, self.by_target.get(target).copied())?;
        while let Some((queued, _)) = self.agents[child].unread.pop_front() {
            self.deliver_result(child, queued, None);
        }
        Some(child)
    }

    fn deliver_result(&mut self, child: usize, queued: u32, item: Option<Arc<Item>>) {
        let (parent, from) = (self.agents[child].node.parent.unwrap_or_default(), Some(self.path(child)));
        self.emit(parent, EventKind::MessageDelivered { kind: MailKind::Result, from, queued, item });
    }

    /// Brings a child up to the result that its parent reads now. Each thread writes its own file, so
    /// the child's last lines may bear the same time as the parent's, or a slightly later one.
    fn finished_child(&mut self, parent: usize, child: Option<usize>) -> Option<usize> {
        let child = child.filter(|child| self.agents[*child].node.parent == Some(parent))?;
        if !self.agents[child].is_spawned {
            self.spawn(child);
        }
        while self.agents[child].unread.is_empty() {
            match self.agents[child].records.last() {
                Some((time, record))
                    if *time <= self.time || matches!(record, Record::TurnCompleted { .. }) =>
                {
                    self.step(child)
                }
                _ => break,
            }
        }
        Some(child)
    }

    fn close(&mut self, target: usize) {
        let mut open = vec![target];
        while let Some(index) = open.pop() {
            if self.agents[index].is_spawned && !self.agents[index].is_closed {
                self.end_turn(index, Outcome::Shutdown, Some(interrupted("The agent was closed.")));
                self.agents[index].is_closed = true;
                self.emit(index, EventKind::AgentClosed {});
                self.emit(index, EventKind::StatusChanged { status: Status::Shutdown });
                open.extend(&self.agents[index].children);
            }
        }
    }

    /// Opens the agent and a run, as work for it needs both.
    fn wake(&mut self, index: usize) {
        if self.run.is_none() {
            self.run = Some(Run::default());
            self.emit(0, EventKind::RunStarted {});
        }
        if std::mem::take(&mut self.agents[index].is_closed) {
            self.emit(index, EventKind::AgentResumed {});
        }
    }

    fn finish(mut self, warnings: &mut Vec<String>) -> Vec<Event> {
        for index in (0..self.agents.len()).rev() {
            if self.agents[index].turn.is_some() && !self.agents[index].node.is_stand_in {
                warnings.push(format!("The file of {} ends in the middle of a turn.", self.path(index)));
            }
            self.end_turn(index, Outcome::Interrupted, Some(interrupted("The rollout ends here.")));
        }
        // An unread result would wake a Ripieno agent. In Codex it does not.
        for index in 0..self.agents.len() {
            if self.agents[index].children.iter().any(|child| !self.agents[*child].unread.is_empty()) {
                self.emit(index, EventKind::Halted {});
            }
        }
        if self.stray_outputs > 0 {
            warnings.push(format!(
                "{} tool output(s) that answer no open call are left out.",
                self.stray_outputs
            ));
        }
        // Rollouts record no limits, so these are the defaults, raised to what the session used.
        let mut limits = Limits::default();
        limits.max_threads = limits.max_threads.max(self.most_children_running);
        limits.max_depth = self.agents.iter().map(|agent| agent.node.depth).fold(limits.max_depth, u64::max);
        self.events[1].kind = EventKind::LimitsSet { limits: limits.into() };
        self.events
    }
}

/// A copied history without the calls that have no output, and the reverse: providers reject either.
fn paired(items: Vec<Item>) -> Vec<Arc<Item>> {
    let mut halves = BTreeMap::<String, u32>::new();
    for id in items.iter().filter_map(|item| item.call_id.as_ref()) {
        *halves.entry(id.to_string()).or_default() += 1;
    }
    let is_whole =
        |item: &Item| item.call_id.as_ref().is_none_or(|id| !id.is_empty() && halves[&id.to_string()] > 1);
    items.into_iter().filter(is_whole).map(Arc::new).collect()
}
