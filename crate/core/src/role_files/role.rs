//! The keys of a role.

use super::source::{Entry, Source};
use crate::{Error, ForkTurns, Name, Role};

/// A role file's role, and its `name` if it has one.
pub(super) fn read_file(source: &Source, warnings: &mut Vec<String>) -> Result<(Option<Name>, Role), Error> {
    let (mut name, mut role) = (None, Role::default());
    for entry in source.entries() {
        match &*entry.word {
            "name" => name = entry.text()?,
            _ => read_entry(&entry, &mut role, warnings)?,
        }
    }
    Ok((name, role))
}

pub(super) fn read_entry(entry: &Entry, role: &mut Role, warnings: &mut Vec<String>) -> Result<(), Error> {
    match &*entry.word {
        "description" => role.description = entry.text()?,
        "developer_instructions" => role.instructions = entry.text()?,
        "model" => role.model = entry.text()?,
        "model_reasoning_effort" => role.reasoning_effort = entry.keyword()?,
        "service_tier" => role.service_tier = entry.keyword()?,
        "nickname_candidates" => role.nicknames = Some(entry.names()?).filter(|names| !names.is_empty()),
        "sandbox_mode" => role.read_only = is_read_only(entry)?,
        "fork_turns" => role.fork_turns = Some(fork_turns(entry)?),
        // Codex's own `tools` is a table of switches for its built-in tools.
        "tools" if !entry.value.is_table() => role.tools = Some(entry.names()?),
        _ => warnings.push(entry.unused()),
    }
    Ok(())
}

/// A misspelt mode is an error: passing over it would let the role write.
fn is_read_only(entry: &Entry) -> Result<bool, Error> {
    match &*entry.keyword()?.unwrap_or_default().replace('_', "-") {
        "read-only" => Ok(true),
        "workspace-write" | "danger-full-access" => Ok(false),
        _ => Err(entry.must_be("read-only, workspace-write or danger-full-access")),
    }
}

fn fork_turns(entry: &Entry) -> Result<ForkTurns, Error> {
    let word = entry.keyword().ok().flatten().unwrap_or_default();
    match (&*word, word.parse().ok().or(entry.count(1).ok())) {
        ("all", _) => Ok(ForkTurns::All),
        ("none", _) => Ok(ForkTurns::None),
        (_, Some(turns @ 1..)) => Ok(ForkTurns::Last(turns)),
        _ => Err(entry.must_be(r#""all", "none" or a number of turns"#)),
    }
}

/// `role`, with what it leaves unset taken from `base`.
pub(super) fn over(role: Role, base: Role) -> Role {
    Role {
        description: role.description.or(base.description),
        instructions: role.instructions.or(base.instructions),
        model: role.model.or(base.model),
        reasoning_effort: role.reasoning_effort.or(base.reasoning_effort),
        service_tier: role.service_tier.or(base.service_tier),
        tools: role.tools.or(base.tools),
        nicknames: role.nicknames.or(base.nicknames),
        fork_turns: role.fork_turns.or(base.fork_turns),
        read_only: role.read_only || base.read_only,
    }
}
