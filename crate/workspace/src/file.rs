//! One path's whole history, and who has read what of it.

use std::borrow::Cow;

use serde::Serialize;

/// How many changes the tree has had. The starting files are step 0.
pub type Step = u32;

/// At this byte offset of the old text, this many bytes give way to this text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Splice(pub usize, pub usize, pub String);

pub struct Version {
    pub step: Step,
    pub by: String,
    /// `None` for a deletion.
    pub splices: Option<Vec<Splice>>,
    /// The file that was moved here.
    pub from: Option<usize>,
}

/// How much of a file a write could destroy, and so how much of it the writer must have read.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Only text that the write quotes.
    Part,
    Whole,
}

/// The newest versions that one agent has read, counted from 1.
#[derive(Default)]
pub struct Reader {
    agent: String,
    pub part: usize,
    pub whole: usize,
    /// How many lines of version `part` it has read from the top without a gap.
    pub lines: usize,
}

#[derive(Default)]
pub struct File {
    pub path: String,
    pub original: Option<String>,
    pub versions: Vec<Version>,
    /// The text after the last of `versions`.
    latest: Option<String>,
    readers: Vec<Reader>,
}

impl File {
    pub fn new(path: String, original: Option<String>) -> Self {
        Self { path, original, ..Self::default() }
    }

    pub fn text(&self) -> Option<&str> {
        if self.versions.is_empty() { self.original.as_deref() } else { self.latest.as_deref() }
    }

    pub fn versions_at(&self, step: Step) -> &[Version] {
        &self.versions[..self.versions.partition_point(|version| version.step <= step)]
    }

    pub fn exists_at(&self, step: Step) -> bool {
        self.versions_at(step).last().map_or(self.original.is_some(), |version| version.splices.is_some())
    }

    pub fn text_at(&self, step: Step) -> Option<Cow<'_, str>> {
        let versions = self.versions_at(step);
        if versions.len() == self.versions.len() {
            return self.text().map(Cow::Borrowed);
        }
        let mut text = self.original.as_deref().map(Cow::Borrowed);
        for version in versions {
            // The splices fitted this same text when the version was pushed.
            let next = |splices: &[Splice]| spliced(text.as_deref().unwrap_or(""), splices);
            text = version.splices.as_deref().and_then(next).map(Cow::Owned);
        }
        text
    }

    pub fn push(&mut self, version: Version, text: Option<String>) {
        self.versions.push(version);
        self.latest = text;
    }

    pub fn other_writer(&self, agent: &str) -> Option<&str> {
        self.versions.iter().map(|version| version.by.as_str()).rfind(|writer| *writer != agent)
    }

    /// The last other writer, if `agent` has not read enough since that write.
    pub fn unread_writer(&self, agent: &str, extent: Extent) -> Option<&str> {
        let foreign = self.versions.iter().rposition(|version| version.by != agent)?;
        let reader = self.readers.iter().find(|reader| reader.agent == agent);
        let read = reader.map_or(0, |reader| if extent == Extent::Part { reader.part } else { reader.whole });
        (read <= foreign).then(|| self.versions[foreign].by.as_str())
    }

    pub fn reader(&mut self, agent: &str) -> &mut Reader {
        let at = self.readers.iter().position(|reader| reader.agent == agent).unwrap_or_else(|| {
            self.readers.push(Reader { agent: agent.into(), ..Reader::default() });
            self.readers.len() - 1
        });
        &mut self.readers[at]
    }

    pub fn mark_read(&mut self, agent: &str, extent: Extent) {
        let version = self.versions.len();
        let reader = self.reader(agent);
        if reader.part != version {
            (reader.part, reader.lines) = (version, 0);
        }
        if extent == Extent::Whole {
            reader.whole = version;
        }
    }
}

/// `None` unless the splices are in order, inside `text` and on character boundaries.
pub fn spliced(text: &str, splices: &[Splice]) -> Option<String> {
    let added: usize = splices.iter().map(|splice| splice.2.len()).sum();
    let mut result = String::with_capacity(text.len() + added);
    let mut kept = 0;
    for Splice(at, removed, inserted) in splices {
        result.push_str(text.get(kept..*at)?);
        result.push_str(inserted);
        kept = at.checked_add(*removed)?;
    }
    result.push_str(text.get(kept..)?);
    Some(result)
}
