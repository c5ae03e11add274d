//! Finds the configuration and the role files among the paths of a folder.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Config,
    Role,
    /// It looks as if it were meant to be read, but is in the wrong place or of the wrong type.
    Stray,
    Other,
}

pub(super) struct File<'a> {
    /// The path as it was given.
    pub name: &'a str,
    pub text: &'a str,
    pub kind: Kind,
    segments: Vec<String>,
}

impl File<'_> {
    pub fn stem(&self) -> &str {
        let name = self.name.rsplit(['/', '\\']).next().unwrap_or_default();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem).trim()
    }
}

pub(super) struct Files<'a> {
    files: Vec<File<'a>>,
    /// Indices into `files`, by the path's last segment.
    by_file_name: BTreeMap<String, Vec<usize>>,
}

impl<'a> Files<'a> {
    pub fn new(given: impl IntoIterator<Item = (&'a str, &'a str)>) -> Files<'a> {
        let mut files: Vec<File> = given
            .into_iter()
            .map(|(name, text)| File { name, text, kind: Kind::Other, segments: walk(Vec::new(), name) })
            // Editors and macOS leave hidden copies beside a file.
            .filter(|file| {
                file.segments.last().is_some_and(|name| !name.starts_with("._") && !name.starts_with(".#"))
            })
            .collect();
        let homes: BTreeSet<Vec<String>> = files.iter().filter_map(|file| home_of(&file.segments)).collect();
        let mut by_file_name = BTreeMap::<_, Vec<_>>::new();
        for (index, file) in files.iter_mut().enumerate() {
            file.kind = kind_of(&file.segments, &homes);
            by_file_name.entry(file.segments.last().cloned().unwrap_or_default()).or_default().push(index);
        }
        Files { files, by_file_name }
    }

    pub fn iter(&self) -> impl Iterator<Item = &File<'a>> {
        self.files.iter()
    }

    /// The file that `path` names, seen from `config`.
    pub fn resolve(&self, config: &File, path: &str) -> Option<&File<'a>> {
        let is_absolute = path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":");
        let folder = &config.segments[..config.segments.len() - 1];
        let wanted = walk(if is_absolute { Vec::new() } else { folder.to_vec() }, path);
        let candidates = self.by_file_name.get(wanted.last()?)?.iter().map(|index| &self.files[*index]);
        // An absolute path is from the user's own disk, of which we see only the part below `folder`.
        let is_match = |file: &&File| {
            file.segments == wanted
                || is_absolute
                    && wanted.ends_with(file.segments.strip_prefix(folder).unwrap_or(&file.segments))
        };
        candidates.filter(is_match).max_by_key(|file| file.segments.len())
    }
}

/// Follows `path` from `segments`. Folders come from Windows and macOS too, so case does not count.
fn walk(mut segments: Vec<String>, path: &str) -> Vec<String> {
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| last != "..") => drop(segments.pop()),
            _ => segments.push(segment.to_ascii_lowercase()),
        }
    }
    segments
}

fn is_toml(name: &str) -> bool {
    name.ends_with(".toml")
}

/// The Codex folder that this file's path points to, if it points to one.
fn home_of(segments: &[String]) -> Option<Vec<String>> {
    let (name, folders) = segments.split_last().filter(|(name, _)| is_toml(name))?;
    let length = match folders.iter().position(|folder| folder == ".codex") {
        Some(codex) => codex + 1,
        None if name == "config.toml" && folders.last().is_none_or(|last| last != "agents") => folders.len(),
        None => folders.iter().rposition(|folder| folder == "agents")?,
    };
    Some(folders[..length].to_vec())
}

fn kind_of(segments: &[String], homes: &BTreeSet<Vec<String>>) -> Kind {
    // The outermost folder counts: plugins and worktrees inside it bring configuration of their own.
    let Some(home) = (0..segments.len()).find(|length| homes.contains(&segments[..*length])) else {
        return match segments {
            // Loose files, as a file picker gives them.
            [name] if is_toml(name) && homes.is_empty() => Kind::Role,
            [.., name] if is_toml(name) => Kind::Stray,
            [.., folder, name] if folder == "agents" && !name.starts_with('.') => Kind::Stray,
            _ => Kind::Other,
        };
    };
    match &segments[home..] {
        [name] if name == "config.toml" => Kind::Config,
        [folder, .., name] if folder == "agents" && is_toml(name) => Kind::Role,
        [folder, name] if folder == "agents" && !name.starts_with('.') => Kind::Stray,
        [name] | [_, name] if is_toml(name) => Kind::Stray,
        _ => Kind::Other,
    }
}
