//! The one way in which a tree changes: a draft is checked as a whole, then becomes one step.

use serde::Serialize;

use crate::file::{Extent, File, Splice, Step, Version, spliced};
use crate::tree::{Tree, check_text};
use crate::{Result, line_diff, path};

const MAX_CHANGE_BYTES: usize = 16_000_000;
const MAX_HISTORY_BYTES: usize = 128_000_000;
/// Roughly what a record spends on a file or a splice beside its text.
const OVERHEAD_BYTES: usize = 32;

/// One step, as the journal records it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Its number, from 1.
    pub step: Step,
    /// The agent that made it.
    pub by: String,
    /// What it did to each file.
    pub files: Vec<FileEdit>,
}

/// What a step did to one file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileEdit {
    /// The file.
    pub path: String,
    /// Applied to its old text, or to none if it is new. `None` deletes it.
    pub splices: Option<Vec<Splice>>,
    /// The path that it was moved from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
}

struct Entry {
    path: String,
    text: Option<String>,
    from: Option<String>,
    extent: Extent,
}

/// Writes that take effect together or not at all.
#[derive(Default)]
pub struct Draft {
    /// Sorted by path.
    entries: Vec<Entry>,
}

impl Draft {
    /// Replaces a file, or deletes it if there is no `text`. `from` is the path that it was moved from.
    pub fn write(&mut self, path: &str, text: Option<String>, from: Option<&str>) -> Result<()> {
        self.put(path::of_file(path)?, text, from.map(path::of_file).transpose()?, Extent::Whole);
        Ok(())
    }

    pub(crate) fn put(&mut self, path: String, text: Option<String>, from: Option<String>, extent: Extent) {
        match self.position(&path) {
            Err(at) => self.entries.insert(at, Entry { path, text, from, extent }),
            Ok(at) => {
                let entry = &mut self.entries[at];
                entry.text = text;
                entry.from = from.or(entry.from.take());
                if extent == Extent::Whole {
                    entry.extent = extent;
                }
            }
        }
    }

    /// A file's text as it would be after the draft.
    pub(crate) fn text<'a>(&'a self, tree: &'a Tree, path: &str) -> Option<&'a str> {
        self.position(path).map_or_else(|_| tree.current(path), |at| self.entries[at].text.as_deref())
    }

    fn position(&self, path: &str) -> std::result::Result<usize, usize> {
        self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path))
    }
}

impl Tree {
    /// Makes `draft` the next step. Gives `None` if it changes nothing.
    pub fn commit(&mut self, agent: &str, mut draft: Draft) -> Result<Option<Change>> {
        draft.entries.retain(|entry| entry.text.as_deref() != self.current(&entry.path));
        for entry in &draft.entries {
            self.check_read(agent, &entry.path, entry.extent)?;
        }
        self.check(&draft)?;
        let edit = |Entry { path, text, from, .. }: &Entry| FileEdit {
            path: path.clone(),
            splices: text.as_ref().map(|text| line_diff::splices(self.current(path).unwrap_or(""), text)),
            from: from.clone(),
        };
        let files: Vec<_> = draft.entries.iter().map(edit).collect();
        if files.is_empty() {
            return Ok(None);
        }
        let change = Change { step: self.step + 1, by: agent.into(), files };
        let bytes = change.bytes();
        if bytes > MAX_CHANGE_BYTES {
            return Err(format!("One change may write {MAX_CHANGE_BYTES} bytes at most. Make it in parts."));
        }
        if self.history_bytes + bytes > MAX_HISTORY_BYTES {
            return Err(format!("The workspace is full: its changes may total {MAX_HISTORY_BYTES} bytes."));
        }
        self.push(change.clone(), draft);
        Ok(Some(change))
    }

    /// Repeats a step that [`commit`](Self::commit) gave.
    pub fn replay(&mut self, change: Change) -> Result<()> {
        if change.step != self.step + 1 {
            return Err(format!("Change {} follows change {}.", change.step, self.step));
        }
        let mut draft = Draft::default();
        for FileEdit { path, splices, from } in &change.files {
            let misfit = || format!("Change {} does not fit {path}.", change.step);
            let in_order = draft.entries.last().is_none_or(|last| last.path < *path);
            if !in_order || path::of_file(path)? != *path {
                return Err(misfit());
            }
            let old = self.current(path).unwrap_or("");
            let text =
                splices.as_ref().map(|splices| spliced(old, splices).ok_or_else(misfit)).transpose()?;
            draft.put(path.clone(), text, from.clone(), Extent::Whole);
        }
        self.check(&draft)?;
        self.push(change, draft);
        Ok(())
    }

    /// Counts a file as read by `agent`: all of it, or only a part.
    pub fn mark_read(&mut self, agent: &str, path: &str, whole: bool) {
        if let Some(id) = path::normalise(path).ok().and_then(|path| self.find(&path)) {
            self.files[id].mark_read(agent, if whole { Extent::Whole } else { Extent::Part });
        }
    }

    /// Notes that `agent` has had the output of all of its calls. Until then its model cannot have
    /// seen what they read, so they do not entitle it to replace a file.
    pub fn settle_reads(&mut self, agent: &str) {
        self.fresh_reads.retain(|(reader, _)| reader != agent);
    }

    /// The stale-write rule.
    pub(crate) fn check_read(&mut self, agent: &str, path: &str, extent: Extent) -> Result<()> {
        let Some(id) = self.find(path) else { return Ok(()) };
        let file = &mut self.files[id];
        let too_fresh =
            extent == Extent::Whole && self.fresh_reads.iter().any(|read| read.1 == id && read.0 == agent);
        let Some(writer) =
            file.unread_writer(agent, extent).or(file.other_writer(agent).filter(|_| too_fresh))
        else {
            return Ok(());
        };
        if file.text().is_none() {
            let refusal = format!("{path} was deleted or moved by {writer}. Nothing was written.");
            // Nothing is left to read, so being told counts.
            file.mark_read(agent, Extent::Whole);
            return Err(refusal);
        }
        let advice = match file.unread_writer(agent, Extent::Part) {
            Some(_) => "Read it again with read_file, then redo your change.",
            None if too_fresh => {
                "You sent this together with your read. Redo it on the text that you have now."
            }
            None => "You have read only a part of it since: read all of it, or use edit_file.",
        };
        Err(format!("{path} was changed by {writer} since you read it. Nothing was written. {advice}"))
    }

    fn check(&self, draft: &Draft) -> Result<()> {
        let (mut bytes, mut count) = (self.bytes, self.count);
        for Entry { path, text, .. } in &draft.entries {
            let old = self.current(path);
            bytes = bytes - old.map_or(0, str::len) + text.as_ref().map_or(0, String::len);
            count = count - usize::from(old.is_some()) + usize::from(text.is_some());
            let Some(text) = text else { continue };
            check_text(path, text)?;
            if let Some(file) = path::folders(path).find(|folder| draft.text(self, folder).is_some()) {
                return Err(format!("{path} cannot be made, since {file} is a file."));
            }
            if self.inside(path).any(|id| draft.text(self, &self.files[id].path).is_some()) {
                return Err(format!("{path} is a folder."));
            }
        }
        self.check_totals(bytes, count)
    }

    /// `change` and `draft` list the same files in the same order.
    fn push(&mut self, change: Change, draft: Draft) {
        self.step = change.step;
        self.history_bytes += change.bytes();
        for (edit, Entry { text, .. }) in change.files.into_iter().zip(draft.entries) {
            let from = edit.from.and_then(|from| self.find(&from));
            let id = self.find(&edit.path).unwrap_or_else(|| self.insert(File::new(edit.path, None)));
            let file = &mut self.files[id];
            self.bytes = self.bytes - file.text().map_or(0, str::len) + text.as_ref().map_or(0, String::len);
            self.count = self.count - usize::from(file.text().is_some()) + usize::from(text.is_some());
            file.push(
                Version { step: change.step, by: change.by.clone(), splices: edit.splices, from },
                text,
            );
        }
    }
}

impl Change {
    fn bytes(&self) -> usize {
        let splices = self.files.iter().flat_map(|edit| edit.splices.iter().flatten());
        let texts = splices.map(|splice| &splice.2).chain(self.files.iter().map(|edit| &edit.path));
        texts.map(|text| text.len() + OVERHEAD_BYTES).sum()
    }
}
