//! How events change the session, its tree and its mail. Those within a turn are in `fold_turn`
//! and `fold_step`.

use std::sync::Arc;

use super::agent::{Agent, Attempt, Task, Turn};
use super::{Letter, ROOT, State};
use crate::error::Error;
use crate::event::{Event, EventKind, Mail, MailKind, Purpose, Spawn};
use crate::item::Item;
use crate::name::Name;
use crate::status::Status;
use crate::view::{Answer, RunInfo};

/// Why an event cannot follow the ones before it. The state is then as it was.
pub(crate) type Misfit = &'static str;

impl State {
    /// Folds in the next event. A journal is input, so nothing about the event is taken on trust.
    pub fn apply(&mut self, event: &Event) -> Result<(), Misfit> {
        let index = match &event.kind {
            EventKind::AgentSpawned(spawn) => self.add_agent(&event.agent, spawn)?,
            _ => self.find(&event.agent).ok_or("its agent was never spawned")?,
        };
        self.apply_to(index, event)
    }

    /// Like `apply`, for an existing agent whose place the caller knows.
    pub fn apply_to(&mut self, index: usize, event: &Event) -> Result<(), Misfit> {
        let before = std::mem::replace(&mut self.seq, event.seq);
        // These five are most of any session. Apart, they are all that a host has to optimise.
        let changed = match &event.kind {
            EventKind::RequestStarted { profile, estimate, digest_bytes } => self.start_request(
                index,
                *profile,
                Attempt { estimate: *estimate, digest_bytes: *digest_bytes },
            ),
            EventKind::RequestFinished { usage, estimated, items, error } => {
                self.finish_request(index, usage, *estimated, error.is_none().then_some(items))
            }
            EventKind::ToolStarted { call, .. } => self.agents[index].start_call(*call),
            EventKind::ToolFinished { call, item, .. } => self.finish_call(index, *call, item),
            EventKind::StatusChanged { .. } => Ok(()),
            _ => self.change_with_status(index, event),
        };
        match changed {
            Ok(()) => self.retally(index),
            Err(_) => self.seq = before,
        }
        changed
    }

    #[inline(never)]
    fn change_with_status(&mut self, index: usize, event: &Event) -> Result<(), Misfit> {
        self.change(index, event)?;
        let agent = &mut self.agents[index];
        if let Some(status) =
            agent.status.after(&event.kind, agent.task.last_message.as_ref(), &agent.last_result)
        {
            agent.status = status;
        }
        if let EventKind::TaskFinished { error, .. } = &event.kind {
            self.finish_task(index, error.as_ref());
        }
        Ok(())
    }

    fn change(&mut self, index: usize, event: &Event) -> Result<(), Misfit> {
        let agent = &mut self.agents[index];
        match &event.kind {
            EventKind::SessionStarted { .. } if event.seq != 1 => {
                return Err("the session has already started");
            }
            EventKind::SessionStarted { id, seed } => {
                agent.id = id.clone();
                self.by_target.insert(id, ROOT);
                self.seed = *seed;
            }
            EventKind::LimitsSet { limits } => {
                self.limits = limits.clone();
                self.limits_changed = event.seq;
            }
            EventKind::ProfileRecorded { profile } => self.profiles.push(profile.clone()),
            EventKind::RunStarted {} => {
                if self.open_run().is_some() {
                    return Err("a run is already open");
                }
                self.runs.push(RunInfo::default());
                self.agents[ROOT].task.last_message = None;
            }
            EventKind::RunFinished { text, error, .. } => {
                let run = self.runs.last_mut().filter(|run| !run.finished).ok_or("no run is open")?;
                run.finished = true;
                run.text = Some(text.clone());
                run.error = error.clone();
            }
            EventKind::SettingsChanged { settings, model, mode } => {
                (agent.settings, agent.model, agent.mode) = (settings.clone(), model.clone(), *mode);
            }
            EventKind::MessageQueued(mail) => self.queue(index, mail),
            EventKind::MessageDelivered { queued, item, .. } => {
                let letter = agent.mailbox.remove(*queued).ok_or("that mail is not queued")?;
                if let Some(turn) = &mut agent.turn {
                    turn.has_read_mail = true;
                }
                match letter {
                    Letter::Mail(mail) => agent.read(&mail.item),
                    Letter::Result { child, .. } => self.agents[child].undelivered -= 1,
                }
                self.add_items(index, item.as_slice());
            }
            EventKind::ItemsAdded { items } => self.add_items(index, items),
            EventKind::OutputRejected { item } => {
                agent.task.output_rejected = true;
                self.add_items(index, std::slice::from_ref(item));
            }
            EventKind::TurnStarted { .. } if agent.turn.is_some() => return Err("a turn is already running"),
            EventKind::TurnStarted { purpose } => {
                agent.turn = Some(Turn::new(*purpose));
                if *purpose != Purpose::Compaction {
                    self.open_task(index, None);
                }
            }
            EventKind::TaskFinished { .. } if !agent.task.open => return Err("no task is open"),
            EventKind::CompactionRequested { overflow } => agent.compaction = Some(*overflow),
            EventKind::RolledBack { turns } => agent.transcript.roll_back(*turns),
            EventKind::Stopped { error } => {
                for below in self.subtree(index) {
                    self.agents[below].halt();
                    self.retally(below);
                }
                if let Some(run) = self.root_run(index) {
                    run.error = Some(error.clone());
                }
            }
            EventKind::Halted {} => agent.halt(),
            EventKind::AgentClosed {} => agent.closed = Some(event.line),
            EventKind::AgentResumed {} => agent.closed = None,
            EventKind::ToolState { .. }
            | EventKind::AgentSpawned(_)
            | EventKind::SpawnRefused { .. }
            | EventKind::TaskFinished { .. } => {}
            _ => return self.change_turn(index, event),
        }
        Ok(())
    }

    fn add_agent(&mut self, path: &Name, spawn: &Spawn) -> Result<usize, Misfit> {
        let parent = self.find(&spawn.parent).ok_or("its parent was never spawned")?;
        if self.find(path).or(self.find(&spawn.id)).is_some() {
            return Err("that agent already exists");
        }
        let index = self.agents.len();
        let above = &mut self.agents[parent];
        above.children.push(index);
        let mut agent = Agent::new(path.clone(), spawn.settings.clone());
        agent.id = spawn.id.clone();
        agent.parent = Some(parent);
        agent.depth = above.depth + 1;
        agent.nickname = Some(spawn.nickname.clone());
        agent.role = Some(spawn.role.clone());
        agent.model = spawn.model.clone();
        agent.from_code = spawn.from_code;
        agent.transcript = above.transcript.fork(spawn.fork_turns);
        self.agents.push(agent);
        self.by_target.insert(path, index);
        self.by_target.insert(&spawn.id, index);
        self.by_nickname.insert(&spawn.nickname, index);
        if let Some(key) = &spawn.key {
            self.by_key.insert(key, index);
        }
        Ok(index)
    }

    pub(super) fn add_items(&mut self, index: usize, items: &[Arc<Item>]) {
        for item in items {
            self.bytes += item.bytes();
            self.agents[index].read(item);
        }
    }

    #[inline(never)]
    fn queue(&mut self, index: usize, mail: &Arc<Mail>) {
        self.bytes += mail.item.bytes();
        self.agents[index].mailbox.push(self.seq, Letter::Mail(mail.clone()));
        if let Some(id) = &mail.client_user_message_id {
            self.by_client_message_id.insert(id, index);
        }
        if mail.kind != MailKind::Message {
            self.open_task(index, Some(mail));
        }
        let last = self.runs.len().wrapping_sub(1);
        if let Some(run) = self.runs.last_mut() {
            run.spawns += u64::from(mail.kind == MailKind::Task);
            if let Some(id) = &mail.run_id {
                run.id.get_or_insert_with(|| id.clone());
                self.run_by_id.insert(id, last);
            }
        }
    }

    /// Opens a task or joins the open one. With no `mail`, a child's result is what woke the agent.
    fn open_task(&mut self, index: usize, mail: Option<&Mail>) {
        let agent = &mut self.agents[index];
        agent.halted = false;
        let task = &mut agent.task;
        if !task.open {
            let (text, trace) = match mail {
                Some(mail) => (Some(mail.item.text.clone()), None),
                None => (task.text.take(), task.trace.take()),
            };
            *task = Task { text, trace, open: true, reports_to_parent: !agent.from_code, ..Task::default() };
        }
        if let Some(mail) = mail {
            task.reports_to_parent |= mail.from.is_some();
            task.trace = mail.trace.clone().or(task.trace.take());
            task.schema = mail.output.clone().or(task.schema.take());
        }
        if let Some(run) = self.root_run(index) {
            run.error = None;
        }
    }

    #[inline(never)]
    fn finish_task(&mut self, index: usize, error: Option<&Error>) {
        let agent = &mut self.agents[index];
        let status = agent.status.clone();
        agent.task.open = false;
        agent.last_result = status.clone();
        if !matches!(status, Status::Completed(_)) {
            agent.halt();
        }
        let output = agent.task.output.clone();
        if agent.from_code && agent.first_answer.is_none() {
            let text = status.text().cloned().unwrap_or_default();
            let answer = Answer { text, output: output.clone(), usage: agent.tree_usage };
            agent.first_answer = Some(Box::new(error.cloned().map_or(Ok(answer), Err)));
        }
        if let Some(parent) = agent.parent.filter(|_| agent.task.reports_to_parent) {
            agent.undelivered += 1;
            self.agents[parent].mailbox.push(self.seq, Letter::Result { child: index, status });
            self.retally(parent);
        }
        if let Some(run) = self.root_run(index) {
            (run.output, run.error) = (output, error.cloned());
        }
    }

    /// The open run, if `index` is the root, whose fate is the run's.
    pub(super) fn root_run(&mut self, index: usize) -> Option<&mut RunInfo> {
        self.runs.last_mut().filter(|run| index == ROOT && !run.finished)
    }
}

impl Agent {
    fn read(&mut self, item: &Arc<Item>) {
        self.transcript.push(item);
        if let Some(turn) = &mut self.turn {
            turn.answered = false;
        }
    }

    pub(super) fn halt(&mut self) {
        self.halted = true;
        self.compaction = None;
    }
}
