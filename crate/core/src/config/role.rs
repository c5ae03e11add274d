//! Kinds of sub-agent.

use crate::json::ObjectReader;
use crate::name::Name;

/// How many of its parent's turns a sub-agent starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForkTurns {
    /// The whole conversation.
    All,
    /// Only its task.
    None,
    /// The last few turns, the running one included.
    Last(u64),
}

impl ForkTurns {
    /// The count that the journal records, where `None` stands for all.
    pub(crate) fn count(self) -> Option<u64> {
        match self {
            ForkTurns::All => None,
            ForkTurns::None => Some(0),
            ForkTurns::Last(turns) => Some(turns),
        }
    }

    #[inline(never)]
    pub(crate) fn read(object: &mut ObjectReader<'_>, key: &str) -> Option<ForkTurns> {
        let value = object.take(key)?;
        let word = value.escaped().unwrap_or(value.source()).trim_ascii();
        if word.eq_ignore_ascii_case("all") {
            return Some(ForkTurns::All);
        }
        if word.eq_ignore_ascii_case("none") {
            return Some(ForkTurns::None);
        }
        let turns = crate::strings::whole_number(word).filter(|turns| *turns > 0);
        if turns.is_none() {
            object.reject(key, r#"must be "all", "none" or a positive whole number"#);
        }
        turns.map(ForkTurns::Last)
    }
}

/// Settings for a kind of sub-agent. What is unset stays as the parent has it; what is set cannot be
/// changed by a spawn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Role {
    /// Tells the model when to choose this role.
    pub description: Option<Name>,
    /// Replaces the session's instructions.
    pub instructions: Option<Name>,
    /// A key of [`Config::models`](crate::Config::models), or else a model's name at the parent's endpoint.
    pub model: Option<Name>,
    /// How hard the model should think.
    pub reasoning_effort: Option<Name>,
    /// The provider's service tier.
    pub service_tier: Option<Name>,
    /// The tools that it and its descendants may use. Agent tools are not affected.
    pub tools: Option<Vec<Name>>,
    /// Its own pool of nicknames.
    pub nicknames: Option<Vec<Name>>,
    /// What it inherits of its parent's conversation.
    pub fork_turns: Option<ForkTurns>,
    /// Withholds tools that are marked as not read-only, from its descendants too.
    pub read_only: bool,
}

impl Role {
    #[inline(never)]
    pub(crate) fn read(object: &mut ObjectReader<'_>) -> Role {
        Role {
            description: object.name("description"),
            instructions: object.name("instructions"),
            model: object.name("model"),
            reasoning_effort: object.name("reasoningEffort"),
            service_tier: object.name("serviceTier"),
            tools: object.names("tools"),
            nicknames: object.names("nicknames"),
            fork_turns: ForkTurns::read(object, "forkTurns"),
            read_only: object.flag("readOnly"),
        }
    }
}

pub(crate) const DEFAULT_ROLE: &str = "default";

/// Each built-in role's name, description and guidance. Guidance adds to the session's instructions,
/// where a user's role replaces them.
const BUILT_IN: [(&str, &str, &str); 4] = [
    (DEFAULT_ROLE, "General work.", ""),
    (
        "explorer",
        "Answers one specific question and changes nothing. Best run several at once.",
        include_str!("../prompts/explorer.txt"),
    ),
    ("worker", "Owns one piece of the work and carries it out.", include_str!("../prompts/worker.txt")),
    ("awaiter", "Watches a long job and reports when it ends.", include_str!("../prompts/awaiter.txt")),
];

pub(crate) fn built_in_guidance(role: &str) -> &'static str {
    BUILT_IN.iter().find(|(name, ..)| *name == role).map_or("", |(.., guidance)| guidance)
}

/// Adds the built-in roles. A user's role of the same name keeps whatever it sets.
pub(crate) fn add_built_in(roles: &mut Vec<(Name, Role)>) {
    for (name, description, _) in BUILT_IN {
        let index = roles.iter().position(|(own, _)| &**own == name).unwrap_or_else(|| {
            roles.push((name.into(), Role::default()));
            roles.len() - 1
        });
        let role = &mut roles[index].1;
        role.description.get_or_insert_with(|| description.into());
        role.read_only |= name == "explorer";
        if name == "awaiter" {
            role.reasoning_effort.get_or_insert_with(|| "low".into());
        }
    }
}
