//! Loads lines into a journal.

use super::read::{Read, read_event};
use super::{JOURNAL_VERSION, Replay, invalid};
use crate::error::Error;
use crate::json::{Json, JsonError, ObjectReader, walk_stored};

/// What one scan found. It is used again for each line, which saves its allocations.
#[derive(Default)]
struct Scanned<'a> {
    version: Option<Json<'a>>,
    /// Up to the first that cannot be read.
    events: Vec<Read>,
    problem: Option<String>,
    object: ObjectReader<'a>,
}

impl Replay {
    /// Adds one or more whole lines. Blank lines, a BOM and CRLF are ignored.
    ///
    /// A line that a crash cut short is dropped. It was never confirmed, so nothing acted on it, and a
    /// later session carries on from the line before.
    pub fn load(&mut self, mut lines: &str) -> Result<(), Error> {
        let mut scanned = Scanned::default();
        while !lines.is_empty() {
            let line;
            (line, lines) =
                lines.split_at(memchr::memchr(b'\n', lines.as_bytes()).map_or(lines.len(), |end| end + 1));
            self.lines_read += 1;
            self.load_line(line, &mut scanned).map_err(|why| self.cannot_open(&why))?;
        }
        Ok(())
    }

    /// Adds a JSON list of events, as a live session gave them. Those already here are skipped.
    pub fn extend(&mut self, events: &str) -> Result<(), Error> {
        let mut scanned = Scanned::default();
        self.scan(events, 1, &mut scanned).map_err(|_| invalid("Expected a list of events."))?;
        for (event, index) in &scanned.events {
            if event.seq > self.last_seq() {
                self.push_at(event, *index).map_err(|why| super::misfit(event, why))?;
            }
        }
        scanned.problem.map_or(Ok(()), |why| Err(invalid(&format!("An event is damaged: {why}."))))
    }

    #[cold]
    fn cannot_open(&self, why: &str) -> Error {
        let (number, why) = self.torn_line.map_or((self.lines_read, why), |torn| (torn, "it is cut short"));
        invalid(&format!("The journal cannot be opened at line {number}: {why}."))
    }

    fn load_line<'a>(&mut self, mut line: &'a str, scanned: &mut Scanned<'a>) -> Result<(), String> {
        if !matches!(line.as_bytes(), [b'{', .., b'}', b'\n']) {
            line = without_padding(line);
        }
        if self.scan(line, 2, scanned).is_err() {
            return self.take_broken(without_padding(line));
        }
        if scanned.version.is_some() || self.events.is_empty() {
            check_version(scanned.version)?;
        }
        for (event, index) in &scanned.events {
            self.push_at(event, *index)?;
        }
        if scanned.problem.is_some() || scanned.events.is_empty() {
            return Err(scanned.problem.take().unwrap_or_else(|| "it has no events".into()));
        }
        self.torn_line = None;
        Ok(())
    }

    /// Reads the events that lie `depth` levels inside `text`, in one pass.
    #[inline(never)]
    fn scan<'a>(&self, text: &'a str, depth: usize, scanned: &mut Scanned<'a>) -> Result<(), JsonError> {
        scanned.events.clear();
        scanned.version = None;
        let read = walk_stored(text, depth + 1, &mut |level, key, value| {
            if level > depth {
                scanned.object.add(key, value);
            } else if level < depth {
                scanned.version = scanned.version.or((key.source() == r#""version""#).then_some(value));
            } else if scanned.problem.is_none() {
                match read_event(&mut scanned.object, &self.state) {
                    Ok(event) => scanned.events.push(event),
                    Err(problem) => scanned.problem = Some(problem),
                }
            }
        });
        read.inspect_err(|_| *scanned = Scanned::default())
    }

    /// Passes over a line that is blank, or that may be the start of one.
    #[cold]
    fn take_broken(&mut self, line: &str) -> Result<(), String> {
        let opening = if self.events.is_empty() { r#"{"version":"# } else { "{" };
        let could_start = line.starts_with(opening) || opening.starts_with(line);
        if !could_start || walk_stored(line, 0, &mut |_, _, _| {}) != Err(JsonError::Unfinished) {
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
fn without_padding(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_ascii().trim_end_matches('\0')
}

#[cold]
fn check_version(version: Option<Json<'_>>) -> Result<(), String> {
    match version.and_then(Json::count) {
        Some(JOURNAL_VERSION) => Ok(()),
        Some(version) if version > JOURNAL_VERSION => {
            Err(format!("its format, version {version}, is newer than this release. Upgrade Ripieno"))
        }
        _ => Err("it has no format version, so this is not the start of a Ripieno journal".into()),
    }
}
