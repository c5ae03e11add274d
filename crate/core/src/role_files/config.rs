//! The parts of `config.toml` that concern sub-agents.

use super::paths::{File, Files};
use super::source::{Entry, Source, error};
use super::{RoleFiles, role};
use crate::{Error, Name, Role};

/// An `[agents.<name>]` table.
pub(super) struct Declaration<'a> {
    pub name: Name,
    pub role: Role,
    pub file: Option<&'a File<'a>>,
    pub place: String,
}

/// Puts the limits into `folder`, and returns the declared roles.
pub(super) fn read<'a>(
    source: &Source,
    files: &'a Files,
    folder: &mut RoleFiles,
) -> Result<Vec<Declaration<'a>>, Error> {
    let mut declarations = Vec::new();
    let mut threads_with_root = None;
    for section in source.entries() {
        if !matches!(&*section.word, "agents" | "agent_roles" | "features") {
            folder.warnings.push(section.unused());
            continue;
        }
        for entry in section.table().ok_or_else(|| section.must_be("a table"))? {
            match (&*section.word, &*entry.word, entry.table()) {
                ("features", "multi_agent_v2", Some(keys)) => {
                    threads_with_root = feature_limit(&keys, "max_concurrent_threads_per_session", folder)?;
                }
                ("features", "rollout_budget", Some(keys)) => {
                    folder.max_tokens = feature_limit(&keys, "limit_tokens", folder)?.or(folder.max_tokens);
                }
                ("agents" | "agent_roles", _, Some(keys)) => {
                    declarations.push(declaration(&entry, &keys, source.file, files, &mut folder.warnings)?);
                }
                ("agents", "max_threads" | "max_concurrent_threads_per_session", _) => {
                    folder.max_threads = Some(entry.count(1)?);
                }
                ("agents", "max_depth", _) => folder.max_depth = Some(entry.count(0)?),
                _ => folder.warnings.push(entry.unused()),
            }
        }
    }
    // Codex's V2 counts the root as a thread. With no room for a child, nobody may spawn.
    match threads_with_root {
        Some(1) => folder.max_depth = Some(0),
        Some(threads) => folder.max_threads = Some(threads - 1),
        None => {}
    }
    Ok(declarations)
}

/// The one limit in a feature's table, unless the feature is switched off.
fn feature_limit(keys: &[Entry], limit_key: &str, folder: &mut RoleFiles) -> Result<Option<u64>, Error> {
    let (mut limit, mut is_enabled) = (None, true);
    for entry in keys {
        match &*entry.word {
            "enabled" => is_enabled = entry.flag()?,
            word if word == limit_key => limit = Some(entry.count(1)?),
            _ => folder.warnings.push(entry.unused()),
        }
    }
    Ok(limit.filter(|_| is_enabled))
}

fn declaration<'a>(
    table: &Entry,
    keys: &[Entry],
    config: &File,
    files: &'a Files,
    warnings: &mut Vec<String>,
) -> Result<Declaration<'a>, Error> {
    let (mut role, mut file) = (Role::default(), None);
    for entry in keys {
        if entry.word != "config_file" {
            role::read_entry(entry, &mut role, warnings)?;
        } else if let Some(path) = entry.text::<String>()? {
            let missing = || {
                error(&entry.place(), &format!("`config_file` names {path}, which is not among the files"))
            };
            file = Some(files.resolve(config, &path).ok_or_else(missing)?);
        }
    }
    Ok(Declaration { name: table.name.trim().into(), role, file, place: table.place() })
}
