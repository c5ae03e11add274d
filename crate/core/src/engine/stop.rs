//! The ways in which work ends early. None of them waits for the host.

use super::Engine;
use crate::error::{Error, ErrorCode};
use crate::event::EventKind;
use crate::item::{Item, ItemKind};
use crate::state::{ROOT, Stage};
use crate::status::Outcome;
use crate::strings::join;

const ABORTED_NOTE: &str =
    "<turn_aborted>The last turn was cut short on purpose, and may be half done.</turn_aborted>";

/// `how` completes "The work was ...".
pub(crate) fn interruption(how: &str) -> Error {
    Error::new(ErrorCode::Interrupted, &join(&["The work was ", how, "."]))
}

impl Engine {
    /// Ends the agent's turn and task. Its descendants go on.
    pub fn interrupt(&mut self, index: usize, error: &Error) {
        self.cut_short(index, Outcome::Interrupted, error);
        self.finish_quiet_tasks(index);
    }

    /// Ends all work at and below the agent.
    pub(super) fn stop(&mut self, index: usize, error: &Error) {
        self.stop_descendants(index, error);
        self.interrupt(index, error);
    }

    pub(super) fn fail_task(&mut self, index: usize, error: Error) {
        self.stop_descendants(index, &interruption("stopped because an agent above it failed"));
        self.cut_short(index, Outcome::Errored, &error);
        self.finish_quiet_tasks(index);
    }

    fn stop_descendants(&mut self, index: usize, error: &Error) {
        if self.agent(index).is_quiet() {
            return;
        }
        self.record(index, EventKind::Stopped { error: error.clone() });
        for &below in self.state().subtree(index)[1..].iter().rev() {
            self.cut_short(below, Outcome::Interrupted, error);
        }
    }

    fn cut_short(&mut self, index: usize, outcome: Outcome, error: &Error) {
        self.abort_turn(index, error);
        self.finish_task(index, outcome, Some(error));
    }

    /// Ends the running or due turn, and leaves a history that any provider accepts.
    pub fn abort_turn(&mut self, index: usize, error: &Error) {
        let live = &mut self.live[index];
        live.jobs.clear();
        (live.gather_until, live.checked_output) = (None, None);
        self.leave_slot_queue(index);
        let agent = self.agent(index);
        let Some(turn) = &agent.turn else {
            if agent.due().is_some() {
                self.record(index, EventKind::Halted {});
            }
            return;
        };
        let (calls, has_read_mail) = (turn.calls.len() as u32, turn.has_read_mail);
        self.void_request(index, error, Some(0));
        self.withdraw_approvals(index);
        for call in 0..calls {
            let Some((_, stage)) = self.open_call(index, call) else { continue };
            let output = match stage {
                Stage::Started => "This call was aborted while it ran, so it may have had some effect.",
                _ => "This call was aborted before it ran.",
            };
            self.record_output(index, call, Item { failed: true, ..Item::new(ItemKind::ToolOutput, output) });
        }
        if has_read_mail {
            self.add_note(index, ABORTED_NOTE);
        }
        self.record(index, EventKind::TurnAborted { error: error.clone() });
    }

    /// Ends the loops of the agent and its descendants.
    pub fn close(&mut self, index: usize) {
        let error = interruption("ended when its agent was closed");
        for &below in self.state().subtree(index).iter().rev() {
            if self.agent(below).closed.is_none() {
                self.cut_short(below, Outcome::Shutdown, &error);
                self.close_loop(below);
            }
        }
        self.finish_quiet_tasks(index);
    }

    fn close_loop(&mut self, index: usize) {
        self.record(index, EventKind::AgentClosed {});
        self.live[index].queue = None;
    }

    /// Opens a closed agent again, with the descendants that were closed with it.
    pub fn reopen(&mut self, index: usize) {
        let Some(line) = self.agent(index).closed else { return };
        for below in self.state().subtree(index) {
            if self.agent(below).closed == Some(line) {
                self.record(below, EventKind::AgentResumed {});
                self.open_queue(below);
            }
        }
    }

    /// The host panicked while it worked for the agent.
    #[inline(never)]
    pub(super) fn agent_died(&mut self, index: usize) {
        let error = Error::new(
            ErrorCode::InternalAgentDied,
            &fill!("The loop of `{}` died: the host panicked.", self.agent(index).path),
        );
        self.fail_task(index, error.clone());
        if index == ROOT {
            self.finish_run_if_quiet();
            self.end(&error);
        } else {
            self.close(index);
        }
    }
}
