//! An agent's status, as a pure function of events.

use serde::Serialize;

use crate::event::{EventKind, MailKind, Purpose};
use crate::text::Text;

/// Where an agent stands with its task. The JSON shapes are Codex's.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It has not begun its task.
    PendingInit,
    /// It or one of its descendants is at work on its task.
    Running,
    /// Its task was cut short by an interrupt, a stop or the budget.
    Interrupted,
    /// It finished, with this last message.
    Completed(Option<Text>),
    /// It failed, for this reason.
    Errored(Text),
    /// It is closed.
    Shutdown,
    /// There is no such agent.
    NotFound,
}

words! {
    /// How a task ended.
    pub enum Outcome {
        /// With an answer.
        Completed = "completed",
        /// With a failure.
        Errored = "errored",
        /// By an interrupt, a stop or the budget.
        Interrupted = "interrupted",
        /// Because the agent was closed.
        Shutdown = "shutdown",
    }
}

impl Status {
    /// The status after one of the agent's own events, or `None` if the event leaves it as it is.
    /// `last_result` is how its last task ended.
    pub(crate) fn after(
        &self,
        event: &EventKind,
        last_message: Option<&Text>,
        last_result: &Status,
    ) -> Option<Status> {
        Some(match event {
            // An old answer must not look like the answer to new work.
            EventKind::MessageQueued(mail)
                if mail.kind != MailKind::Message && !matches!(self, Status::Running) =>
            {
                Status::PendingInit
            }
            EventKind::TurnStarted { purpose: Purpose::Task | Purpose::Review } => Status::Running,
            EventKind::TaskFinished { outcome, error } => match outcome {
                Outcome::Completed => Status::Completed(last_message.cloned()),
                Outcome::Errored => {
                    Status::Errored(error.as_ref().map(|error| error.message.clone()).unwrap_or_default())
                }
                Outcome::Interrupted => Status::Interrupted,
                Outcome::Shutdown => Status::Shutdown,
            },
            EventKind::AgentClosed {} => Status::Shutdown,
            EventKind::AgentResumed {} if matches!(last_result, Status::Shutdown) => Status::Interrupted,
            EventKind::AgentResumed {} => last_result.clone(),
            _ => return None,
        })
    }

    /// The answer or the error that it carries.
    pub(crate) fn text(&self) -> Option<&Text> {
        match self {
            Status::Completed(text) => text.as_ref(),
            Status::Errored(text) => Some(text),
            _ => None,
        }
    }
}
