//! How the files differ from the starting files: as a summary, and as a patch for `git apply`.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;

use crate::file::{File, Step};
use crate::line_diff::LineDiff;
use crate::tree::Tree;

/// How a file differs from the starting files.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Status {
    Added,
    Modified,
    Deleted,
    Renamed,
}

/// A summary of one file's part of the diff.
#[derive(Debug, PartialEq, Serialize)]
pub struct FileChange<'a> {
    /// Where it is, or was before its deletion.
    pub path: &'a str,
    /// What happened to it.
    pub status: Status,
    /// The starting path of a renamed file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<&'a str>,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
    /// Who wrote to it, in order of their first write.
    pub agents: Vec<&'a str>,
}

/// A starting file and what became of it. They are the same file unless it was renamed.
struct Pair<'a> {
    old: &'a File,
    new: &'a File,
    text: Option<Cow<'a, str>>,
    status: Status,
}

impl Pair<'_> {
    fn lines(&self) -> LineDiff<'_> {
        LineDiff::new(self.old.original.as_deref().unwrap_or(""), self.text.as_deref().unwrap_or(""))
    }
}

impl Tree {
    /// The files that differ at `step` from the starting files, sorted by path.
    pub fn changes(&self, step: Step) -> Vec<FileChange<'_>> {
        let mut changes = Vec::new();
        for pair in self.pairs(step, None) {
            let mut agents = Vec::new();
            for version in pair.old.versions_at(step).iter().chain(pair.new.versions_at(step)) {
                if !agents.contains(&version.by.as_str()) {
                    agents.push(version.by.as_str());
                }
            }
            let hunks = pair.lines().hunks;
            changes.push(FileChange {
                path: &pair.new.path,
                status: pair.status,
                from: (pair.status == Status::Renamed).then_some(&pair.old.path),
                added: hunks.iter().map(|hunk| hunk.after.len()).sum(),
                removed: hunks.iter().map(|hunk| hunk.before.len()).sum(),
                agents,
            });
        }
        changes
    }

    /// The patch from the starting files to those at `step`, in git's format: all of it, or one file's part.
    pub fn diff(&self, step: Step, only: Option<&str>) -> String {
        let mut patch = String::new();
        for pair in self.pairs(step, only) {
            let (old, new) = (quoted("a/", &pair.old.path), quoted("b/", &pair.new.path));
            _ = writeln!(patch, "diff --git {old} {new}");
            match pair.status {
                Status::Added => patch.push_str("new file mode 100644\n"),
                Status::Deleted => patch.push_str("deleted file mode 100644\n"),
                Status::Renamed => {
                    let (from, to) = (quoted("", &pair.old.path), quoted("", &pair.new.path));
                    _ = writeln!(patch, "rename from {from}\nrename to {to}");
                }
                Status::Modified => {}
            }
            let lines = pair.lines();
            if !lines.hunks.is_empty() {
                let old = if pair.status == Status::Added { "/dev/null" } else { &old };
                let new = if pair.status == Status::Deleted { "/dev/null" } else { &new };
                _ = writeln!(patch, "--- {old}\n+++ {new}");
                lines.write_hunks(&mut patch);
            }
        }
        patch
    }

    fn pairs(&self, step: Step, only: Option<&str>) -> Vec<Pair<'_>> {
        let touched: Vec<_> =
            self.inside("").filter(|&id| !self.files[id].versions_at(step).is_empty()).collect();
        let mut renamed_away = vec![false; self.files.len()];
        let mut source_of = |id: usize| {
            let origin = self.origin(id, step).filter(|&origin| !renamed_away[origin])?;
            renamed_away[origin] = true;
            Some(origin)
        };
        let sources: Vec<_> = touched.iter().map(|&id| source_of(id)).collect();
        let mut pairs = Vec::new();
        for (&id, source) in touched.iter().zip(sources) {
            let (old, new) = (&self.files[source.unwrap_or(id)], &self.files[id]);
            if renamed_away[id] || only.is_some_and(|only| only != new.path && only != old.path) {
                continue;
            }
            let text = new.text_at(step);
            let status = match (old.original.as_deref(), text.as_deref()) {
                _ if source.is_some() => Status::Renamed,
                (before, after) if before == after => continue,
                (None, _) => Status::Added,
                (_, None) => Status::Deleted,
                _ => Status::Modified,
            };
            pairs.push(Pair { old, new, text, status });
        }
        pairs
    }

    /// The starting file, gone by `step`, whose moves led to the new file `id`.
    fn origin(&self, id: usize, step: Step) -> Option<usize> {
        let (mut file, mut before) = (&self.files[id], step);
        if file.original.is_some() || !file.exists_at(step) {
            return None;
        }
        loop {
            let life = file.versions_at(before).iter().rev().take_while(|version| version.splices.is_some());
            let (moved, from) = life.filter_map(|version| Some((version.step, version.from?))).next()?;
            (file, before) = (&self.files[from], moved - 1);
            if file.original.is_some() {
                return (!file.exists_at(step)).then_some(from);
            }
        }
    }
}

/// A name as git reads it back, whatever it holds. Paths have no backslash or line end.
fn quoted(prefix: &str, path: &str) -> String {
    if !path.contains([' ', '"', '\t']) {
        return [prefix, path].concat();
    }
    let mut name = ["\"", prefix].concat();
    for character in path.chars() {
        match character {
            '"' => name.push_str("\\\""),
            '\t' => name.push_str("\\t"),
            _ => name.push(character),
        }
    }
    name + "\""
}
