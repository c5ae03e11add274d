//! Failures that reach the caller.

use std::fmt;

use serde::Serialize;

use crate::text::Text;

words! {
    /// What kind of failure an [`Error`] is. The names are stable.
    // With no padding in it, an `Error` takes less code to move.
    #[repr(u32)]
    pub enum ErrorCode {
        /// An option is missing, unknown or of the wrong type.
        InvalidConfig = "invalid_config",
        /// An input or an op is malformed, or cannot be carried out in the agent's present state.
        InvalidInput = "invalid_input",
        /// No such agent, approval, run or request.
        NotFound = "not_found",
        /// The model's endpoint failed, and retrying did not or cannot help.
        ModelError = "model_error",
        /// The request does not fit the model's context window, even after compaction.
        ContextOverflow = "context_overflow",
        /// A limit on requests, tokens, spawns or size was reached, or the host denied a request.
        BudgetExhausted = "budget_exhausted",
        /// The answer did not match the output schema, twice.
        InvalidOutput = "invalid_output",
        /// The work was stopped, closed or interrupted.
        Interrupted = "interrupted",
        /// The agent's loop, or the whole session, has ended.
        InternalAgentDied = "internal_agent_died",
        /// The store refused an append, which ends the session.
        StoreError = "store_error",
        /// A journal is damaged or comes from a newer release.
        InvalidJournal = "invalid_journal",
    }
}

/// A failure, with a message that says what is wrong and what to do. It never holds a key.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "Failure"))]
pub struct Error {
    /// The kind of failure.
    pub code: ErrorCode,
    /// For people.
    pub message: Text,
}

impl Error {
    /// A failure of the given kind.
    pub fn new(code: ErrorCode, message: &str) -> Error {
        Error { code, message: message.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(formatter)
    }
}

impl std::error::Error for Error {}
