//! One TOML file, read as entries that know their line.

use toml::de::{DeTable, DeValue};

use super::paths::File;
use crate::{Error, ErrorCode, Name};

/// Far above any real file: long instructions are some tens of kilobytes.
const MAX_FILE_BYTES: usize = 4 << 20;

pub(super) fn error(place: &str, problem: &str) -> Error {
    Error::new(ErrorCode::InvalidConfig, &format!("{place}: {problem}."))
}

pub(super) struct Source<'a> {
    pub file: &'a File<'a>,
    table: DeTable<'a>,
    line_ends: Vec<usize>,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a File<'a>) -> Result<Source<'a>, Error> {
        if file.text.len() > MAX_FILE_BYTES {
            return Err(error(file.name, "the file is larger than 4 MiB"));
        }
        let line_ends = file.text.match_indices('\n').map(|(at, _)| at).collect();
        let mut source = Source { file, table: DeTable::default(), line_ends };
        // The parser's full message quotes the line, which may hold a key.
        source.table = DeTable::parse(file.text)
            .map_err(|broken| {
                let at = broken.span().map_or(0, |span| span.start);
                error(&source.place(at), &format!("not valid TOML: {}", broken.message()))
            })?
            .into_inner();
        Ok(source)
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.file.name, self.line_ends.partition_point(|end| *end < offset) + 1)
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        self.entries_of(&self.table, "")
    }

    /// In the order of the file.
    fn entries_of<'s>(&'s self, table: &'s DeTable<'s>, prefix: &str) -> Vec<Entry<'s>> {
        let by_offset: std::collections::BTreeMap<usize, Entry> = (table.iter())
            .map(|(key, value)| {
                let (name, offset) = (&**key.get_ref(), key.span().start);
                let word = name.to_ascii_lowercase().replace('-', "_");
                let path = format!("{prefix}{name}");
                (offset, Entry { source: self, name, word, path, offset, value: value.get_ref() })
            })
            .collect();
        by_offset.into_values().collect()
    }
}

/// A key and its value.
pub(super) struct Entry<'s> {
    source: &'s Source<'s>,
    /// The key as it was written.
    pub name: &'s str,
    /// The key in lower case, with `_` for `-`.
    pub word: String,
    /// The key with those of the tables around it.
    path: String,
    offset: usize,
    pub value: &'s DeValue<'s>,
}

impl<'s> Entry<'s> {
    pub fn place(&self) -> String {
        self.source.place(self.offset)
    }

    pub fn must_be(&self, expected: &str) -> Error {
        error(&self.place(), &format!("`{}` must be {expected}", self.path))
    }

    /// Says that the entry is left out.
    pub fn unused(&self) -> String {
        let is_endpoint = ["provider", "url", "_key", "bearer_token", "headers"]
            .iter()
            .any(|part| self.word.contains(part));
        let reason =
            if is_endpoint { "a role file cannot set a URL or a key" } else { "Ripieno does not use it" };
        format!("{}: `{}` is ignored: {reason}", self.place(), self.path)
    }

    pub fn table(&self) -> Option<Vec<Entry<'s>>> {
        Some(self.source.entries_of(self.value.as_table()?, &format!("{}.", self.path)))
    }

    /// Trimmed, and `None` if that leaves nothing.
    pub fn text<T: for<'t> From<&'t str>>(&self) -> Result<Option<T>, Error> {
        let text = self.value.as_str().ok_or_else(|| self.must_be("a string"))?.trim();
        Ok((!text.is_empty()).then(|| T::from(&text.replace("\r\n", "\n"))))
    }

    /// One of a few words, such as an effort.
    pub fn keyword(&self) -> Result<Option<Name>, Error> {
        Ok(self.text::<String>()?.map(|word| word.to_ascii_lowercase().into()))
    }

    pub fn names(&self) -> Result<Vec<Name>, Error> {
        let name =
            |value: &DeValue| value.as_str().map(str::trim).filter(|name| !name.is_empty()).map(Name::from);
        let names =
            self.value.as_array().and_then(|list| list.iter().map(|entry| name(entry.get_ref())).collect());
        names.ok_or_else(|| self.must_be(r#"a list of names, such as ["a", "b"]"#))
    }

    pub fn count(&self, least: u64) -> Result<u64, Error> {
        let count = self
            .value
            .as_integer()
            .and_then(|number| u64::from_str_radix(number.as_str(), number.radix()).ok());
        count
            .filter(|count| *count >= least)
            .ok_or_else(|| self.must_be(&format!("a whole number, {least} or more")))
    }

    pub fn flag(&self) -> Result<bool, Error> {
        self.value.as_bool().ok_or_else(|| self.must_be("true or false"))
    }
}
