//! Reading, writing and editing one file on an agent's behalf.

use std::fmt::Write;

use memchr::memmem;
use serde::Serialize;

use crate::change::{Change, Draft};
use crate::file::{Extent, Splice, spliced};
use crate::text::{floor_boundary, lines, split_bom, split_end, usual_end, with_ends};
use crate::tree::{Tree, check_size};
use crate::{Result, path};

const MAX_READ_BYTES: usize = 50_000;

/// What a tool tells the model, and what the journal must have first.
#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    /// For the model.
    pub text: String,
    /// The step that the call made.
    pub change: Option<Change>,
    /// A read that lets the agent write where it could not before.
    pub read: Option<ReadMark>,
}

/// The arguments of [`Tree::mark_read`] that repeat a read after a restore.
#[derive(Debug, PartialEq, Serialize)]
pub struct ReadMark {
    /// The reader.
    pub by: String,
    /// The file.
    pub path: String,
    /// Whether it has read all of the file.
    pub whole: bool,
}

impl Tree {
    /// Up to `limit` lines from line `offset`, which counts from 1, with LF ends and no byte order mark.
    pub fn read_file(&mut self, agent: &str, path: &str, offset: usize, limit: usize) -> Result<Outcome> {
        let path = path::normalise(path)?;
        let (id, text) = self.existing(&path)?;
        let text = split_bom(text).1;
        let (first, total) = (offset.saturating_sub(1), lines(text).count());
        if first >= total.max(1) {
            return Err(format!("{path} has only {total} lines."));
        }
        let (mut page, mut end) = (String::new(), first);
        for (content, line_end) in lines(text).skip(first).take(limit.max(1)).map(split_end) {
            if page.len() + content.len() > MAX_READ_BYTES && end > first {
                break;
            }
            end += 1;
            page.push_str(&content[..floor_boundary(content, MAX_READ_BYTES)]);
            if content.len() > MAX_READ_BYTES {
                _ = writeln!(page, "\n[Line {end} is cut: it has {} bytes.]", content.len());
            } else if !line_end.is_empty() {
                page.push('\n');
            }
        }
        if total == 0 {
            page.push_str("[The file is empty.]");
        } else if end < total {
            _ = write!(page, "[Lines {} to {end} of {total}. Read on with offset {}.]", first + 1, end + 1);
        }
        Ok(Outcome { text: page, read: self.note_read(agent, id, first..end, total), change: None })
    }

    /// Whether another agent changed a file since `agent` read all of it.
    pub fn is_unread(&self, agent: &str, path: &str) -> bool {
        self.find(path).is_some_and(|id| self.files[id].unread_writer(agent, Extent::Whole).is_some())
    }

    /// Counts a file as read if `output`, which the agent is about to get, holds all of its text.
    pub fn shown(&mut self, agent: &str, path: &str, output: &str) -> Option<ReadMark> {
        let id = self.find(path)?;
        let text = Some(split_bom(self.files[id].text()?).1).filter(|text| !text.is_empty())?;
        memmem::find(output.as_bytes(), text.as_bytes())?;
        self.note_read(agent, id, 0..1, 1)
    }

    /// Creates or replaces a file. One that is replaced keeps its line ends and byte order mark.
    pub fn write_file(&mut self, agent: &str, path: &str, content: &str) -> Result<Outcome> {
        let path = path::of_file(path)?;
        let (verb, text) = match self.current(&path).map(split_bom) {
            None => ("Created", content.into()),
            Some(("", old)) if !old.contains('\n') => ("Replaced", content.into()),
            Some((bom, old)) => {
                ("Replaced", [bom, &with_ends(split_bom(content).1, usual_end(old))].concat())
            }
        };
        let report = format!("{verb} {path}.");
        let mut draft = Draft::default();
        draft.put(path, Some(text), None, Extent::Whole);
        self.finish(agent, draft, report)
    }

    /// Replaces the one place, or with `all` every place, where the file has `old`. Any line end matches any other.
    pub fn edit_file(&mut self, agent: &str, path: &str, old: &str, new: &str, all: bool) -> Result<Outcome> {
        let path = path::of_file(path)?;
        self.check_read(agent, &path, Extent::Part)?;
        let (bom, body) = split_bom(self.existing(&path)?.1);
        let (plain, old) = (with_ends(body, "\n"), with_ends(split_bom(old).1, "\n"));
        if old.is_empty() && !plain.is_empty() {
            return Err("old_text is empty. Quote the text to replace, or use write_file.".into());
        }
        let finder = memmem::Finder::new(&old);
        let places: Vec<_> = finder.find_iter(plain.as_bytes()).collect();
        let Some(&first) = places.first() else {
            return Err(format!(
                "old_text is not in {path}. Read the file and quote it exactly, spaces included."
            ));
        };
        // From the next byte, since a second place may overlap the first.
        if !all && plain.as_bytes().get(first + 1..).is_some_and(|rest| finder.find(rest).is_some()) {
            return Err(format!(
                "old_text is in {path} more than once. Quote more of it, or set replace_all."
            ));
        }
        let new = with_ends(split_bom(new).1, usual_end(body));
        check_size(&path, places.len().saturating_mul(new.len()))?;

        // Where `plain` has the LF of each CRLF, to carry its offsets over to the file.
        let returns = memmem::find_iter(body.as_bytes(), "\r\n").enumerate();
        let returns: Vec<_> = returns.map(|(before, at)| at - before).collect();
        let in_file = |at: usize| at + returns.partition_point(|&line_end| line_end < at);
        let splice = |&at: &usize| Splice(in_file(at), in_file(at + old.len()) - in_file(at), new.clone());
        let splices: Vec<_> = places.iter().map(splice).collect();
        let edited = spliced(body, &splices).expect("matches of text in text are ordered and on boundaries");

        let report =
            format!("Edited {path} in {} place{}.", places.len(), if places.len() > 1 { "s" } else { "" });
        let mut draft = Draft::default();
        draft.put(path, Some([bom, &edited].concat()), None, Extent::Part);
        self.finish(agent, draft, report)
    }

    pub(crate) fn finish(&mut self, agent: &str, draft: Draft, report: String) -> Result<Outcome> {
        let change = self.commit(agent, draft)?;
        let text = if change.is_some() { report } else { "Nothing changed: the text is already so.".into() };
        Ok(Outcome { text, change, read: None })
    }

    fn existing(&self, path: &str) -> Result<(usize, &str)> {
        let id = self.find(path);
        if let Some(found) = id.and_then(|id| Some((id, self.files[id].text()?))) {
            return Ok(found);
        }
        if path.is_empty() || self.inside(path).any(|id| self.files[id].text().is_some()) {
            return Err(format!("{path}/ is a folder. Use list_files."));
        }
        if let Some(last) = id.and_then(|id| self.files[id].versions.last()) {
            return Err(format!("{path} was deleted or moved by {}.", last.by));
        }
        let name = |path| str::rsplit(path, '/').next().unwrap_or(path);
        let alike = self.paths(self.step).find(|other| name(other).eq_ignore_ascii_case(name(path)));
        Err(format!("There is no file {path}.")
            + &alike.map_or(String::new(), |other| format!(" There is {other}.")))
    }

    fn note_read(
        &mut self,
        agent: &str,
        id: usize,
        read: std::ops::Range<usize>,
        total: usize,
    ) -> Option<ReadMark> {
        let file = &mut self.files[id];
        file.unread_writer(agent, Extent::Whole)?;
        let could_edit = file.unread_writer(agent, Extent::Part).is_none();
        file.mark_read(agent, Extent::Part);
        let reader = file.reader(agent);
        if read.start <= reader.lines {
            reader.lines = reader.lines.max(read.end);
        }
        let whole = reader.lines >= total;
        if whole {
            file.mark_read(agent, Extent::Whole);
            self.fresh_reads.push((agent.into(), id));
        }
        (whole || !could_edit).then(|| ReadMark { by: agent.into(), path: file.path.clone(), whole })
    }
}
