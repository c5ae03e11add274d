//! What callers ask of the engine: ops, runs, spawns from code and endings.

use std::sync::Arc;

use futures::channel::oneshot;

use super::{Effect, Engine, Signal, SpawnOrder, interruption, mail, mail_from};
use crate::error::{Error, ErrorCode};
use crate::event::{EventKind, Mail, MailKind, Purpose};
use crate::item::{Item, ItemKind, Part};
use crate::json::JsonValue;
use crate::name::Name;
use crate::op::{NotIdle, Op, Receipt, RunRequest, SpawnRequest, Submission};
use crate::state::ROOT;
use crate::view::{Answer, RunInfo};

const DEFAULT_REVIEW: &str = "Review the work so far.";

pub(crate) enum Command {
    Submit(Submission),
    Run(RunRequest),
    Spawn(SpawnRequest),
    /// The answer of an agent that code spawned.
    Answer,
    Resume,
    ToolState {
        name: Name,
        data: JsonValue,
    },
    Stop,
    Suspend,
    Close,
}

/// A command on its way.
pub(crate) struct Request {
    agent: usize,
    command: Command,
    pub order: u64,
    /// Unset for an ending, which is answered once the session has finished.
    replier: Option<Replier>,
}

pub(crate) enum Reply {
    Done,
    Receipt(Receipt),
    Answer(Answer),
    Path(Name),
}

pub(crate) type Replier = oneshot::Sender<Result<Reply, Error>>;

/// How a command ends: now, or with an answer that is still to come.
enum Handled {
    Now(Reply),
    WithRun,
    WithAgent,
}

fn invalid(message: &str) -> Error {
    Error::new(ErrorCode::InvalidInput, message)
}

fn answer_of(run: &RunInfo) -> Result<Reply, Error> {
    let answer =
        Answer { text: run.text.clone().unwrap_or_default(), output: run.output.clone(), usage: run.usage };
    run.error.clone().map_or(Ok(Reply::Answer(answer)), Err)
}

impl Engine {
    /// Queues a command for the agent with that path or id.
    pub fn enqueue(&mut self, target: &str, mut command: Command, replier: Replier) {
        let found = self.state().require(target);
        let ending = match &command {
            Command::Close | Command::Suspend => Some(Reply::Done),
            Command::Submit(Submission { op: Op::Shutdown, id, .. }) if matches!(found, Ok(ROOT)) => {
                let id = id.clone().unwrap_or_else(|| "shutdown".into());
                command = Command::Close;
                Some(Reply::Receipt(Receipt { id, declined: None, items: None }))
            }
            _ => None,
        };
        let replier = match ending {
            Some(reply) => {
                self.reply_once_finished(replier, reply);
                None
            }
            None => Some(replier),
        };
        match self.ended.clone().map_or(found, Err) {
            Ok(agent) => {
                let request = Box::new(Request { agent, command, order: self.commands_sent, replier });
                self.commands_sent += 1;
                // A closed agent has no queue, so what can still be asked of it goes through the root's.
                self.send(
                    if self.agent(agent).closed.is_some() { ROOT } else { agent },
                    Signal::Command(request),
                );
            }
            Err(error) => drop(replier.map(|replier| replier.send(Err(error)))),
        }
    }

    fn closed_error(&self, index: usize) -> Error {
        Error::new(
            ErrorCode::InternalAgentDied,
            &fill!("Agent `{}` is closed. Its parent can open it with resume_agent.", self.agent(index).path),
        )
    }

    #[inline(never)]
    pub(super) fn command(&mut self, request: Request) {
        let Request { agent: index, command, order, replier } = request;
        let handled = match self.ended.clone() {
            Some(error) => Err(error),
            None => self.carry_out(index, command, order),
        };
        let Some(replier) = replier else { return };
        match handled {
            Ok(Handled::WithRun) => self.run_waiters.push(replier),
            Ok(Handled::WithAgent) => self.live[index].answer_waiters.push(replier),
            // Nothing more will be stored, so there is no record to wait for.
            Ok(Handled::Now(reply)) if self.ended.is_some() => {
                self.storage.emit(Effect::Reply(replier, Ok(reply)))
            }
            Ok(Handled::Now(reply)) => self.hold(Effect::Reply(replier, Ok(reply))),
            Err(error) => self.storage.emit(Effect::Reply(replier, Err(error))),
        }
    }

    fn carry_out(&mut self, index: usize, command: Command, order: u64) -> Result<Handled, Error> {
        match command {
            Command::Submit(submission) => return self.submit(index, submission, order).map(Handled::Now),
            Command::Run(request) => return self.run(request),
            Command::Spawn(request) => return self.spawn_from_code(request).map(Handled::Now),
            Command::Answer => {
                return match self.agent(index).first_answer.as_deref() {
                    Some(answer) => answer.clone().map(|answer| Handled::Now(Reply::Answer(answer))),
                    None if self.agent(index).from_code => {
                        self.wake();
                        Ok(Handled::WithAgent)
                    }
                    None => Err(invalid(
                        "That agent was not spawned from code, so its result goes to its parent.",
                    )),
                };
            }
            Command::Resume => return self.join_run(self.state().runs.len().wrapping_sub(1)),
            Command::ToolState { name, data } => self.record(index, EventKind::ToolState { name, data }),
            Command::Stop => self.stop(index, &interruption("stopped")),
            Command::Suspend => self.end(&interruption("suspended, and can be resumed from its store")),
            Command::Close => self.close_session(),
        }
        Ok(Handled::Now(Reply::Done))
    }

    fn close_session(&mut self) {
        let closed = interruption("ended when its session was closed");
        self.stop(ROOT, &closed);
        self.finish_run_if_quiet();
        self.end(&closed);
    }

    fn run(&mut self, request: RunRequest) -> Result<Handled, Error> {
        let task = &self.agent(ROOT).task;
        let differs =
            |schema: Option<&JsonValue>| request.output.is_some() && request.output.as_ref() != schema;
        if let Some(run) = request.id.as_ref().and_then(|id| self.state().run_by_id.get(id)) {
            let seen = &self.state().runs[run];
            let is_untyped = if seen.finished {
                seen.output.is_none() && seen.error.is_none()
            } else {
                task.schema.is_none()
            };
            if is_untyped && differs(None) {
                return Err(invalid("The run with that `id` was started without `output`. Use another id."));
            }
            return self.join_run(run);
        }
        if task.open && task.schema.is_some() && differs(task.schema.as_ref()) {
            return Err(invalid("A run with another `output` is in progress. Wait for it first."));
        }
        let item = self.input(ItemKind::User, request.items, request.output.as_ref())?;
        let trace = request.trace.map(Arc::new);
        self.post(
            ROOT,
            Mail { run_id: request.id, output: request.output, trace, ..mail(MailKind::User, item) },
        );
        Ok(Handled::WithRun)
    }

    fn join_run(&mut self, run: usize) -> Result<Handled, Error> {
        match self.state().runs.get(run) {
            Some(run) if !run.finished => {
                self.wake();
                Ok(Handled::WithRun)
            }
            run => answer_of(run.unwrap_or(&RunInfo::default())).map(Handled::Now),
        }
    }

    /// Checks input from outside, and wakes the session for it.
    fn input(&mut self, kind: ItemKind, parts: Vec<Part>, output: Option<&JsonValue>) -> Result<Item, Error> {
        let item = Item::with_parts(kind, parts);
        if item.parts.is_none() && item.text.decode().trim_ascii().is_empty() {
            return Err(invalid("The input is empty. Give some text or an image."));
        }
        if output.is_some_and(|schema| !schema.view().is_object()) {
            return Err(invalid("`output` must be a JSON Schema or a Standard Schema."));
        }
        self.check_session_size(item.bytes())?;
        self.wake();
        Ok(item)
    }

    #[inline(never)]
    fn spawn_from_code(&mut self, request: SpawnRequest) -> Result<Reply, Error> {
        let SpawnRequest { message, key, role, output, trace } = request;
        let index = match key.as_ref().and_then(|key| self.state().by_key.get(key)) {
            Some(index) => {
                if self.agent(index).first_answer.is_none() {
                    self.wake();
                }
                index
            }
            None => {
                let item = self.input(ItemKind::Task, vec![Part::Text { text: message }], output.as_ref())?;
                let task = Mail { output, trace: trace.map(Arc::new), ..mail(MailKind::Task, item) };
                self.spawn(ROOT, task, &SpawnOrder { role, key, from_code: true, ..SpawnOrder::default() })?
                    .index
            }
        };
        Ok(Reply::Path(self.agent(index).path.clone()))
    }

    #[inline(never)]
    fn submit(&mut self, index: usize, submission: Submission, order: u64) -> Result<Reply, Error> {
        let Submission { id, op, client_user_message_id, trace } = submission;
        let id = id.unwrap_or_else(|| fill!("submission_{}_{}", self.state().seq, order).into());
        let mut receipt = Receipt { id, declined: None, items: None };
        if self.agent(index).closed.is_some() && !matches!(op, Op::Shutdown) {
            return Err(self.closed_error(index));
        }
        if client_user_message_id
            .as_ref()
            .is_some_and(|id| self.state().by_client_message_id.get(id).is_some())
        {
            self.wake();
            return Ok(Reply::Receipt(receipt));
        }
        let letter = match op {
            Op::UserInput { items, if_idle: true } if self.why_not_idle(index).is_some() => {
                (receipt.declined, receipt.items) = (self.why_not_idle(index), Some(items));
                None
            }
            Op::UserInput { items, .. } => {
                Some(mail(MailKind::User, self.input(ItemKind::User, items, None)?))
            }
            Op::Review { text } => {
                let text = text.unwrap_or_else(|| DEFAULT_REVIEW.into());
                Some(mail(MailKind::Review, self.input(ItemKind::User, vec![Part::Text { text }], None)?))
            }
            Op::InterAgentCommunication { author, content, trigger_turn } => {
                let author = self.state().require(&author)?;
                let content = self.input(ItemKind::Message, vec![Part::Text { text: content }], None)?;
                let kind = if trigger_turn { MailKind::Task } else { MailKind::Message };
                Some(mail_from(self.state(), author, index, kind, content))
            }
            op => {
                self.apply_op(index, op)?;
                None
            }
        };
        if let Some(letter) = letter {
            let (submission_id, trace) =
                (Some(receipt.id.clone()), trace.map(Arc::new).or(letter.trace.clone()));
            self.post(index, Mail { submission_id, client_user_message_id, trace, ..letter });
        }
        Ok(Reply::Receipt(receipt))
    }

    /// The ops that are not mail.
    fn apply_op(&mut self, index: usize, op: Op) -> Result<(), Error> {
        match op {
            Op::ThreadSettings { model, reasoning_effort, service_tier, mode } => {
                let agent = self.agent(index);
                let mut settings = (*agent.settings).clone();
                self.override_settings(&mut settings, model, reasoning_effort, service_tier);
                self.record_settings(index, Arc::new(settings), mode.unwrap_or(agent.mode));
            }
            Op::ExecApproval { id, decision, reason } => self.decide_approval(&id, decision, reason)?,
            Op::Interrupt => self.interrupt(index, &interruption("interrupted")),
            Op::Compact if self.agent(index).transcript.all().next().is_some() => {
                self.wake();
                self.open_run();
                self.record(index, EventKind::CompactionRequested { overflow: false });
                self.touch(index);
            }
            Op::ThreadRollback { num_turns } => {
                let agent = self.agent(index);
                let own_turns =
                    agent.transcript.items.iter().filter(|item| item.starts_turn()).count() as u64;
                if agent.tally.active || agent.task.open {
                    return Err(invalid(
                        "That agent is at work. Interrupt it or let it finish, then roll back.",
                    ));
                }
                if !(1..=own_turns).contains(&num_turns) {
                    return Err(invalid(&fill!(
                        "`numTurns` must be at least 1, and that agent has {}.",
                        own_turns
                    )));
                }
                self.record(index, EventKind::RolledBack { turns: num_turns });
            }
            Op::Shutdown => self.close(index),
            _ => {}
        }
        Ok(())
    }

    fn why_not_idle(&self, index: usize) -> Option<NotIdle> {
        let agent = self.agent(index);
        match &agent.turn {
            Some(turn) if turn.purpose == Purpose::Review => Some(NotIdle::Reviewing),
            Some(_) => Some(NotIdle::Busy),
            None if agent.due().is_some() => Some(NotIdle::TurnQueued),
            None => self.in_plan_mode(index).then_some(NotIdle::PlanMode),
        }
    }

    pub(super) fn open_run(&mut self) {
        if self.state().open_run().is_none() {
            self.record(ROOT, EventKind::RunStarted {});
        }
    }

    pub(super) fn finish_run_if_quiet(&mut self) {
        let root = self.agent(ROOT);
        let Some(run) = self.state().open_run().filter(|_| root.is_quiet()) else { return };
        let text = root.task.last_message.clone().unwrap_or_default();
        self.record(ROOT, EventKind::RunFinished { text, usage: run.usage, error: run.error.clone() });
        for replier in std::mem::take(&mut self.run_waiters) {
            if let Some(answer) = self.state().runs.last().map(answer_of) {
                self.hold(Effect::Reply(replier, answer));
            }
        }
    }

    pub(super) fn reply_to_spawner(&mut self, index: usize) {
        for replier in std::mem::take(&mut self.live[index].answer_waiters) {
            if let Some(answer) = self.agent(index).first_answer.as_deref() {
                self.hold(Effect::Reply(replier, answer.clone().map(Reply::Answer)));
            }
        }
    }
}
