//! The turn loop: request, tool calls, again, until the model has answered everything.

use super::Engine;
use super::jobs::JobKind;
use crate::error::Error;
use crate::event::{EventKind, Purpose};
use crate::json::JsonValue;
use crate::state::Turn;
use crate::status::Outcome;

/// How long an idle parent leaves for its other children's results to join the first.
const GATHER_MS: u64 = 20;

impl Engine {
    pub(super) fn turn(&self, index: usize) -> Option<&Turn> {
        self.agent(index).turn.as_ref()
    }

    /// Takes the agent's next steps, until it has to wait for something.
    pub(super) fn advance(&mut self, index: usize) {
        while self.ended.is_none() && self.step(index) {
            self.finish_run_if_quiet();
            self.commit();
        }
    }

    fn step(&mut self, index: usize) -> bool {
        let agent = self.agent(index);
        let Some(turn) = &agent.turn else { return self.start_turn(index) };
        if turn.open_calls > 0 {
            return self.step_calls(index);
        }
        if turn.request.is_some() || self.has_job(index, JobKind::CheckOutput) {
            return false;
        }
        match turn.purpose {
            Purpose::Compaction if agent.compaction.is_none() => self.complete_turn(index, None),
            Purpose::Review if turn.answered => self.complete_turn(index, None),
            Purpose::Task if turn.answered && !agent.mailbox.needs_reply() => return self.conclude(index),
            _ => return self.start_request(index),
        }
        true
    }

    /// Starts the turn that is due, if there is one and it may.
    pub(super) fn start_turn(&mut self, index: usize) -> bool {
        let agent = self.agent(index);
        let Some(purpose) = agent.due() else { return false };
        let only_results = purpose == Purpose::Task && !agent.mailbox.has_work();
        if only_results && agent.awaited_children > 0 && self.live[index].slot_ticket.is_none() {
            let until = *self.live[index].gather_until.get_or_insert(self.now + GATHER_MS);
            if self.sleeps_until(index, until) {
                return false;
            }
        }
        if !self.claim_slot(index) {
            return false;
        }
        self.live[index].gather_until = None;
        self.clear_timer(index);
        self.record(index, EventKind::TurnStarted { purpose });
        true
    }

    pub(super) fn complete_turn(&mut self, index: usize, output: Option<JsonValue>) {
        self.record(index, EventKind::TurnCompleted { output, error: None });
        self.finish_quiet_tasks(index);
    }

    /// A failure reports at once, and stops the agent's descendants.
    pub(super) fn fail_turn(&mut self, index: usize, error: Error) {
        self.record(index, EventKind::TurnCompleted { output: None, error: Some(error.clone()) });
        self.fail_task(index, error);
    }

    /// Ends each task, from this agent's up, that has nothing left at work for it.
    pub(super) fn finish_quiet_tasks(&mut self, index: usize) {
        let mut next = Some(index);
        while let Some(index) = next.filter(|index| self.agent(*index).is_quiet()) {
            self.finish_task(index, Outcome::Completed, None);
            next = self.agent(index).parent;
        }
    }

    /// Gives an open task its one result.
    pub(super) fn finish_task(&mut self, index: usize, outcome: Outcome, error: Option<&Error>) {
        if !self.agent(index).task.open {
            return;
        }
        self.record(index, EventKind::TaskFinished { outcome, error: error.cloned() });
        self.reply_to_spawner(index);
        if let Some(parent) = self.agent(index).parent {
            self.touch(parent);
        }
    }
}
