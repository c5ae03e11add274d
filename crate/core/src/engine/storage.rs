//! Write before acting: an effect leaves the engine only once the records before it are stored.

use std::collections::VecDeque;

use super::{Effect, Engine, Replier, Reply};
use crate::error::{Error, ErrorCode};
use crate::gather::Gather;
use crate::journal::Replay;

pub(super) struct Storage {
    /// How many lines the store holds, blank and torn ones included. Unset if there is no store.
    stored: Option<u64>,
    /// The last line that is complete, and its last event.
    committed_line: u32,
    committed_seq: u32,
    /// The last line that is safe, and the last event that listeners have been given.
    safe_line: u32,
    published_seq: u32,
    /// The last line of the append that is under way.
    appending: Option<u32>,
    /// Each with the event that it waits for.
    held: VecDeque<(u32, Effect)>,
    ready: VecDeque<Effect>,
}

impl Storage {
    pub fn new(journal: &Replay, stored: Option<u64>) -> Storage {
        let line = journal.events.last().map_or(0, |event| event.line);
        Storage {
            stored,
            committed_line: line,
            committed_seq: journal.last_seq(),
            safe_line: line,
            published_seq: journal.last_seq(),
            appending: None,
            held: VecDeque::new(),
            ready: VecDeque::new(),
        }
    }

    pub fn open_line(&self) -> u32 {
        self.committed_line + 1
    }

    /// For an effect that depends on no record.
    pub fn emit(&mut self, effect: Effect) {
        self.ready.push_back(effect);
    }
}

impl Engine {
    /// Ends the line: the events since the last one are stored together or not at all.
    pub(super) fn commit(&mut self) {
        let storage = &mut self.storage;
        if storage.committed_seq < self.journal.last_seq() {
            storage.committed_seq = self.journal.last_seq();
            storage.committed_line += 1;
        }
        if storage.stored.is_none() {
            storage.safe_line = storage.committed_line;
        }
    }

    pub(super) fn hold(&mut self, effect: Effect) {
        self.storage.held.push_back((self.journal.last_seq(), effect));
    }

    /// The last event that listeners have been given.
    pub fn published_seq(&self) -> u32 {
        self.storage.published_seq
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        let storage = &mut self.storage;
        if let Some(effect) = storage.ready.pop_front() {
            return Some(effect);
        }
        let unpublished = self.journal.events.get(storage.published_seq as usize);
        if let Some(event) = unpublished.filter(|event| event.line <= storage.safe_line) {
            storage.published_seq += 1;
            return Some(Effect::Publish(event.clone()));
        }
        if storage.held.front().is_some_and(|(seq, _)| *seq <= storage.published_seq) {
            return storage.held.pop_front().map(|(_, effect)| effect);
        }
        // A session that was only opened leaves its store alone.
        let is_wanted = !self.dormant || !storage.held.is_empty();
        let stored = storage.stored.filter(|_| is_wanted && storage.appending.is_none())?;
        if storage.safe_line == storage.committed_line {
            return None;
        }
        storage.appending = Some(storage.committed_line);
        let lines = self.journal.lines_after(storage.safe_line).map(|(_, line)| line);
        Some(Effect::Append {
            lines: lines.take((storage.committed_line - storage.safe_line) as usize).gather(),
            stored,
        })
    }

    pub fn appended(&mut self, result: Result<(), String>) {
        let storage = &mut self.storage;
        match (result, storage.appending.take(), &mut storage.stored) {
            (Ok(()), Some(line), Some(stored)) => {
                *stored += u64::from(line - storage.safe_line);
                storage.safe_line = line;
            }
            (result, ..) => {
                let why = result.err().unwrap_or_default();
                self.abandon(Error::new(
                    ErrorCode::StoreError,
                    &fill!("The store refused a write: {}. The session has ended; restore it to go on.", why),
                ));
            }
        }
    }

    /// Ends the session at once, with nothing more stored and nothing more done.
    pub fn abandon(&mut self, error: Error) {
        self.storage.appending = Some(self.storage.safe_line);
        for (_, effect) in std::mem::take(&mut self.storage.held) {
            if let Effect::Reply(replier, _) = effect {
                self.storage.emit(Effect::Reply(replier, Err(error.clone())));
            }
        }
        for replier in self.let_go() {
            self.storage.emit(Effect::Reply(replier, Err(error.clone())));
        }
        self.ended = Some(error);
        self.storage.emit(Effect::End);
    }

    /// Ends the session once what it has recorded is stored. Callers that still wait get `unfinished`.
    pub(super) fn end(&mut self, unfinished: &Error) {
        for replier in self.let_go() {
            self.hold(Effect::Reply(replier, Err(unfinished.clone())));
        }
        let message = "This session has ended. Create another; on the same store, it carries on from here.";
        self.ended = Some(Error::new(ErrorCode::InternalAgentDied, message));
        if self.dormant && self.storage.held.is_empty() && self.state().runs.is_empty() {
            self.storage.emit(Effect::End);
        } else {
            self.hold(Effect::End);
        }
    }

    /// Cancels every job, and returns the callers that wait for an answer.
    fn let_go(&mut self) -> Vec<Replier> {
        let mut waiters = std::mem::take(&mut self.run_waiters);
        for live in &mut self.live {
            live.jobs.clear();
            waiters.append(&mut live.answer_waiters);
        }
        waiters
    }

    /// Whether the session's future has ended.
    pub fn is_finished(&self) -> bool {
        self.end_waiters.is_none()
    }

    pub(super) fn reply_once_finished(&mut self, replier: Replier, reply: Reply) {
        match &mut self.end_waiters {
            Some(waiters) => waiters.push((replier, reply)),
            None => drop(replier.send(Ok(reply))),
        }
    }

    /// Lets go of every queue and caller, as the session's future ends or is dropped.
    pub fn finish(&mut self) {
        self.abandon(self.ended.clone().unwrap_or_else(died));
        while self.next_effect().is_some() {}
        self.early_commands = VecDeque::new();
        for live in &mut self.live {
            live.queue = None;
        }
        for (replier, reply) in self.end_waiters.take().unwrap_or_default() {
            self.reply_once_finished(replier, reply);
        }
    }
}

pub(crate) fn died() -> Error {
    Error::new(ErrorCode::InternalAgentDied, "The session's future was dropped, or it panicked.")
}
