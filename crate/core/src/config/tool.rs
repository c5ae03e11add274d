//! The tools that a session offers.

use crate::json::JsonValue;
use crate::name::Name;

/// A tool that the host runs.
#[derive(Clone, Debug)]
pub struct Tool {
    /// Letters, digits, `_` and `-`, at most 64.
    pub name: Name,
    /// What it does and when to use it, for the model.
    pub description: Name,
    /// The JSON Schema of its arguments. Unset: it takes none.
    pub parameters: Option<JsonValue>,
    /// The host checks arguments itself, so the core only makes sure that they are an object.
    pub host_validates: bool,
    /// Whether a call waits for a decision.
    pub approval: NeedsApproval,
    /// `Some(true)`: offered in plan mode, and repeated after a crash. `Some(false)`: withheld from
    /// read-only roles.
    pub read_only: Option<bool>,
    /// How long a call may take.
    pub timeout_ms: Option<u64>,
}

impl Tool {
    /// A tool with no arguments that needs no approval.
    pub fn new(name: &str, description: &str) -> Tool {
        Tool {
            name: name.into(),
            description: description.into(),
            parameters: None,
            host_validates: false,
            approval: NeedsApproval::Never,
            read_only: None,
            timeout_ms: None,
        }
    }
}

/// Whether a tool's calls wait for a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NeedsApproval {
    /// None does.
    Never,
    /// Every one does.
    Always,
    /// [`Host::needs_approval`](crate::Host::needs_approval) says, call by call.
    AskHost,
}

words! {
    /// A tool with which a model works other agents.
    pub enum AgentTool {
        /// Starts a sub-agent.
        SpawnAgent = "spawn_agent",
        /// Waits for results.
        WaitAgent = "wait_agent",
        /// Queues a message.
        SendMessage = "send_message",
        /// Gives a further task.
        FollowupTask = "followup_task",
        /// Lists the tree.
        ListAgents = "list_agents",
        /// Reads on in a result that was cut.
        ReadResult = "read_result",
        /// Ends a descendant's turn.
        InterruptAgent = "interrupt_agent",
        /// Closes a descendant.
        CloseAgent = "close_agent",
        /// Opens a closed descendant again.
        ResumeAgent = "resume_agent",
        /// Version 1's way to give a further task.
        SendInput = "send_input",
    }
}

/// Which agent tools the models get.
#[derive(Clone, Debug, PartialEq)]
pub enum AgentTools {
    /// Codex's first set, in which agents go by their ids.
    V1,
    /// The whole second set.
    V2,
    /// These of the second set. None at all makes a single agent.
    Only(Vec<AgentTool>),
}

impl AgentTools {
    pub(crate) fn has(&self, tool: AgentTool) -> bool {
        use AgentTool::{CloseAgent, ResumeAgent, SendInput, SpawnAgent, WaitAgent};
        match self {
            AgentTools::V1 => matches!(tool, SpawnAgent | SendInput | WaitAgent | CloseAgent | ResumeAgent),
            AgentTools::V2 => tool != SendInput,
            AgentTools::Only(tools) => tool != SendInput && tools.contains(&tool),
        }
    }

    pub(crate) fn find(&self, name: &str) -> Option<AgentTool> {
        <AgentTool as crate::words::Named>::from_word(name).filter(|tool| self.has(*tool))
    }
}
