//! Loads lines into a journal.

use super::read::{Read, read_event};
use super::{JOURNAL_VERSION, Replay, invalid};
use crate::error::Error;
use crate::json::{Json, JsonError, ObjectReader, walk_stored};
use crate::state::ROOT;
use crate::strings::{split_before, trimmed};

impl Replay {
    /// Adds one or more whole lines. Blank lines, a BOM and CRLF are ignored.
    ///
    /// A line that a crash cut short is dropped. It was never confirmed, so nothing acted on it, and a
    /// later session carries on from the line before.
    pub fn load(&mut self, mut lines: &str) -> Result<(), Error> {
        let (mut events, mut recent) = (Vec::new(), ROOT);
        while !lines.is_empty() {
            let (line, rest) = split_before(lines, b'\n');
            lines = rest.get(1..).unwrap_or_default();
            self.lines_read += 1;
            self.load_line(line, &mut events, &mut recent).map_err(|why| self.cannot_open(&why))?;
        }
        Ok(())
    }

    /// Adds a JSON list of events, as a live session gave them. Those already here are skipped.
    pub fn extend(&mut self, events: &str) -> Result<(), Error> {
        let mut listed = Vec::new();
        walk_stored(events, &mut |_, event| listed.push(event))
            .map_err(|_| invalid("Expected a list of events."))?;
        for event in listed {
            let mut object = ObjectReader::new(event.source());
            let read = read_event(&mut object, &self.state, &mut { ROOT });
            object.finish().map_err(|why| invalid(&fill!("An event is damaged: {}.", why)))?;
            if let Some((event, index)) = read.filter(|(event, _)| event.seq > self.last_seq()) {
                self.push_at(event, index).map_err(|why| self.misfit(why))?;
            }
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn cannot_open(&self, why: &str) -> Error {
        let (number, why) = self.torn_line.map_or((self.lines_read, why), |torn| (torn, "it is cut short"));
        invalid(&fill!("The journal cannot be opened at line {}: {}.", number, why))
    }

    /// `events` is only lent, to save an allocation for each line.
    #[inline(always)]
    fn load_line(&mut self, line: &str, events: &mut Vec<Read>, recent: &mut usize) -> Result<(), String> {
        let line = match line.as_bytes() {
            [b'{', .., b'}'] => line,
            _ => without_padding(line),
        };
        let mut object = ObjectReader::new(line);
        object.each("events", &mut |event| {
            if let Some(read) = read_event(event, &self.state, recent) {
                events.push(read);
            }
        });
        let version = object.take("version");
        if !object.is_whole() || events.is_empty() {
            events.clear();
            return self.take_unreadable(line, version, object.finish());
        }
        self.check_line_version(version)?;
        events.reverse();
        while let Some((event, index)) = events.pop() {
            self.push_at(event, index)?;
        }
        self.torn_line = None;
        Ok(())
    }

    /// The first line must give the format's version, and any other may.
    #[inline(always)]
    fn check_line_version(&self, version: Option<Json<'_>>) -> Result<(), String> {
        if version.is_some() || self.events.is_empty() { check_version(version) } else { Ok(()) }
    }

    /// Passes over a line that is blank, or that may be the start of one. Of any other, says what is wrong.
    #[cold]
    #[inline(never)]
    fn take_unreadable(
        &mut self,
        line: &str,
        version: Option<Json<'_>>,
        fields: Result<(), String>,
    ) -> Result<(), String> {
        let Err(fault) = walk_stored(line, &mut |_, _| {}) else {
            self.check_line_version(version)?;
            return fields.and(Err("it has no events".into()));
        };
        let opening = if self.events.is_empty() { r#"{"version":"# } else { "{" };
        let could_start = line.starts_with(opening) || opening.starts_with(line);
        if !could_start || fault != JsonError::Unfinished {
            return Err("it is not a journal's line of JSON".into());
        }
        if !line.is_empty() {
            self.torn_line.get_or_insert(self.lines_read);
        }
        Ok(())
    }
}

/// After a power cut, some file systems leave zeros where the unsynced bytes would be.
#[cold]
#[inline(never)]
fn without_padding(line: &str) -> &str {
    let line = trimmed(line);
    &line[..line.as_bytes().iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)]
}

#[cold]
#[inline(never)]
fn check_version(version: Option<Json<'_>>) -> Result<(), String> {
    match version.and_then(Json::count) {
        Some(JOURNAL_VERSION) => Ok(()),
        Some(version) if version > JOURNAL_VERSION => {
            Err(fill!("its format, version {}, is newer than this release. Upgrade Ripieno", version))
        }
        _ => Err("it has no format version, so this is not the start of a Ripieno journal".into()),
    }
}
