//! A session's options.

mod check;
mod json;
mod limits;
mod model;
pub(crate) mod role;
mod tool;

pub use limits::{Limits, OnFull, Retry};
pub use model::{Credentials, Model};
pub use role::{ForkTurns, Role};
pub use tool::{AgentTool, AgentTools, NeedsApproval, Tool};

use crate::gather::Gather;
use crate::item::Item;
use crate::name::Name;

/// Everything that shapes a session. After a restore, these options win over the recorded ones.
#[derive(Clone, Debug)]
pub struct Config {
    /// The model that agents use unless a role or a spawn names another.
    pub model: Model,
    /// Further models, by the key that roles and spawns name them with.
    pub models: Vec<(Name, Model)>,
    /// Added to the built-in prompts.
    pub instructions: Option<Name>,
    /// Replacements for the built-in prompts.
    pub prompts: Prompts,
    /// The tools that the host runs.
    pub tools: Vec<Tool>,
    /// Which of `tools` the root itself is offered. Its children may have any.
    pub root_tools: Option<Vec<Name>>,
    /// Roles beside the built-in `default`, `explorer`, `worker` and `awaiter`.
    pub roles: Vec<(Name, Role)>,
    /// The tools with which models work other agents.
    pub agent_tools: AgentTools,
    /// Has the model delegate whenever it helps, and not only when asked to.
    pub proactive: bool,
    /// Takes the role, model, effort and tier out of `spawn_agent`.
    pub hide_spawn_settings: bool,
    /// What a sub-agent inherits unless its spawn or its role says otherwise.
    pub fork_turns: ForkTurns,
    /// Bounds on the whole tree.
    pub limits: Limits,
    /// How failed requests are repeated.
    pub retry: Retry,
    /// The root's starting transcript. A restored session keeps its own.
    pub history: Vec<Item>,
    /// Makes ids and nicknames repeatable.
    pub seed: Option<u64>,
    /// Requests come from a web page, so CORS applies.
    pub in_browser: bool,
    /// Says whether a JSON Schema `pattern` (the first argument) matches a string. The core carries no
    /// regular expressions, and without this it does not check that keyword.
    pub pattern_matches: Option<fn(&str, &str) -> bool>,
}

/// Replacements for the built-in prompts.
#[derive(Clone, Debug, Default)]
pub struct Prompts {
    /// For the root.
    pub root: Option<Name>,
    /// For every sub-agent.
    pub child: Option<Name>,
    /// Added for an agent that may spawn.
    pub delegation: Option<Name>,
    /// Added in plan mode.
    pub plan: Option<Name>,
    /// Added during a review.
    pub review: Option<Name>,
    /// Asks for the summary that replaces a transcript.
    pub compaction: Option<Name>,
}

impl Config {
    /// The defaults, on `model`.
    pub fn new(model: Model) -> Config {
        Config {
            model,
            models: Vec::new(),
            instructions: None,
            prompts: Prompts::default(),
            tools: Vec::new(),
            root_tools: None,
            roles: Vec::new(),
            agent_tools: AgentTools::V2,
            proactive: false,
            hide_spawn_settings: false,
            fork_turns: ForkTurns::All,
            limits: Limits::default(),
            retry: Retry::default(),
            history: Vec::new(),
            seed: None,
            in_browser: false,
            pattern_matches: None,
        }
    }

    pub(crate) fn role(&self, name: &str) -> Option<&Role> {
        self.roles.iter().find(|(own, _)| &**own == name).map(|(_, role)| role)
    }

    /// The model under a key of `models`, or the session's own for no key.
    pub(crate) fn model_at(&self, endpoint: Option<&str>) -> Option<&Model> {
        let Some(endpoint) = endpoint else { return Some(&self.model) };
        self.models.iter().find(|(key, _)| &**key == endpoint).map(|(_, model)| model)
    }

    /// What a spawn may name as its model.
    pub(crate) fn model_choices(&self) -> Vec<&str> {
        std::iter::once(&*self.model.name).chain(self.models.iter().map(|(key, _)| &**key)).gather()
    }

    pub(crate) fn is_v1(&self) -> bool {
        matches!(self.agent_tools, AgentTools::V1)
    }
}
