//! Strict reading of JSON objects: options, ops, tool arguments and journal events.
//!
//! Each getter takes its field out and notes the first problem instead of returning it, so a reader
//! of many fields is a plain list of calls. A problem names the field and never quotes its value,
//! which could be a key.

use std::borrow::Cow;

use super::cursor::{Cursor, Taken};
use super::scan::{FAILED, skip_space};
use crate::json::{Json, JsonValue};
use crate::name::Name;
use crate::strings::{join, same_bytes, separated};
use crate::text::Text;
use crate::words::Named;

const NOT_A_STRING: &str = "must be a string";

pub(crate) struct ObjectReader<'a> {
    cursor: Cursor<'a>,
    problem: Option<Name>,
}

impl<'a> ObjectReader<'a> {
    /// `text` need not have been checked: [`Self::is_whole`] tells afterwards if it was an object.
    pub fn new(text: &'a str) -> ObjectReader<'a> {
        ObjectReader { cursor: Cursor::new(text, 0), problem: None }
    }

    pub fn parse(text: &'a str) -> Result<ObjectReader<'a>, String> {
        match Json::parse(text) {
            Ok(json) if json.is_object() => Ok(ObjectReader::new(json.source())),
            Ok(_) => Err("expected a JSON object".into()),
            Err(error) => Err(error.as_str().into()),
        }
    }

    /// Whether all of the text has been read as one object, with no problem.
    #[inline(always)]
    pub fn is_whole(&mut self) -> bool {
        self.reject_rest();
        self.problem.is_none() && self.cursor.object_end() == self.cursor.text.len()
    }

    /// The first problem, counting any field that nobody took.
    pub fn finish(&mut self) -> Result<(), String> {
        self.reject_rest();
        self.finish_ignoring_rest()
    }

    pub fn finish_ignoring_rest(&mut self) -> Result<(), String> {
        self.problem.take().map_or(Ok(()), |problem| Err(join(&["`", &problem])))
    }

    #[inline(always)]
    fn reject_rest(&mut self) {
        if !self.cursor.is_spent() {
            self.reject_unknown();
        }
    }

    /// A misspelt field explains a missing one better than the reverse.
    #[inline(never)]
    fn reject_unknown(&mut self) {
        if let Some((key, _)) = self.take_rest().iter().find(|(_, value)| !value.is_null()) {
            let (and, other) = self.problem.as_ref().map_or(("", ""), |problem| (", and `", problem));
            self.problem = Some(join(&[key.word(), "` is unknown", and, other]).into());
        }
    }

    /// Notes that `key` is wrong, as in "`key` must be a string".
    #[cold]
    #[inline(never)]
    pub fn reject(&mut self, key: &str, why: &str) {
        self.note(key, "` ", why);
    }

    #[cold]
    #[inline(never)]
    fn note(&mut self, key: &str, joint: &str, rest: &str) {
        self.problem.get_or_insert_with(|| join(&[key, joint, rest]).into());
    }

    /// Notes that `key` is missing unless it is there to take.
    pub fn require(&mut self, key: &str) -> &mut Self {
        if !self.cursor.find(key) {
            self.reject_missing(key);
        }
        self
    }

    #[cold]
    #[inline(never)]
    fn reject_missing(&mut self, key: &str) {
        self.reject(key, "is required");
    }

    /// A field that must be there.
    #[inline(always)]
    pub fn need<T: Default>(&mut self, key: &str, get: fn(&mut Self, &str) -> Option<T>) -> T {
        match get(self, key) {
            Some(value) => value,
            None => {
                self.reject_missing(key);
                T::default()
            }
        }
    }

    /// A word that must be there. `placeholder` stands in until the problem is reported.
    pub fn one_of<T: Named>(&mut self, key: &str, placeholder: T) -> T {
        self.word(key).unwrap_or_else(|| {
            self.reject_missing(key);
            placeholder
        })
    }

    #[inline(always)]
    pub fn take(&mut self, key: &str) -> Option<Json<'a>> {
        if self.cursor.take(key) == Taken::Nothing { None } else { Some(self.last_taken()) }
    }

    /// A string as it is written, without its quotes. Empty for any other value.
    #[inline(always)]
    pub fn take_word(&mut self, key: &str) -> Option<&'a [u8]> {
        if self.cursor.take(key) == Taken::Nothing { None } else { Some(self.cursor.word()) }
    }

    /// What has just been taken.
    #[inline(never)]
    pub fn last_taken(&self) -> Json<'a> {
        self.cursor.value()
    }

    /// Takes a field whose value starts with `first`.
    #[inline(never)]
    fn take_if(&mut self, key: &str, first: u8, otherwise: &str) -> Option<Json<'a>> {
        let value = self.take(key)?;
        if value.first() != first {
            self.reject(key, otherwise);
            return None;
        }
        Some(value)
    }

    pub fn string(&mut self, key: &str) -> Option<Cow<'a, str>> {
        self.take_if(key, b'"', NOT_A_STRING)?.string()
    }

    pub fn name(&mut self, key: &str) -> Option<Name> {
        self.string(key).map(|name| Name::from(&*name))
    }

    #[inline(never)]
    pub fn text(&mut self, key: &str) -> Option<Text> {
        match self.cursor.take(key) {
            Taken::Nothing => return None,
            taken if self.cursor.byte(self.cursor.start) == b'"' => {
                return Some(Text::from_literal(self.cursor.value().source(), taken == Taken::WithCodes));
            }
            _ => self.reject(key, NOT_A_STRING),
        }
        None
    }

    pub fn value(&mut self, key: &str) -> Option<JsonValue> {
        self.take(key).map(JsonValue::from)
    }

    #[inline(never)]
    pub fn bool(&mut self, key: &str) -> Option<bool> {
        if self.cursor.take(key) == Taken::Nothing {
            return None;
        }
        let first = self.cursor.byte(self.cursor.start);
        if !matches!(first, b't' | b'f') {
            self.reject(key, "must be true or false");
        }
        Some(first == b't')
    }

    pub fn flag(&mut self, key: &str) -> bool {
        self.bool(key).unwrap_or(false)
    }

    /// Whether there is a function under `key`, which JavaScript sends as `true`.
    pub fn function(&mut self, key: &str) -> bool {
        self.take_if(key, b't', "must be a function").is_some()
    }

    /// Takes `key` only if it is `true`.
    pub fn take_true(&mut self, key: &str) -> bool {
        self.cursor.find(key) && self.cursor.byte(self.cursor.start) == b't' && self.flag(key)
    }

    #[inline(never)]
    pub fn count(&mut self, key: &str) -> Option<u64> {
        match self.cursor.take(key) {
            Taken::Nothing => None,
            Taken::Count => Some(self.cursor.count),
            Taken::WithCodes | Taken::Other => Some(self.unusual_count(key)),
        }
    }

    /// A count that must be there.
    #[inline(never)]
    pub fn amount(&mut self, key: &str) -> u64 {
        match self.cursor.take(key) {
            Taken::Count => return self.cursor.count,
            Taken::Nothing => self.reject_missing(key),
            Taken::WithCodes | Taken::Other => return self.unusual_count(key),
        }
        0
    }

    /// Such as `1e3` or `2.0`.
    #[cold]
    #[inline(never)]
    fn unusual_count(&mut self, key: &str) -> u64 {
        let whole = self.last_taken().number().filter(|number| *number >= 0.0 && *number == number.floor());
        if whole.is_none() {
            self.reject(key, "must be a whole number, 0 or more");
        }
        whole.unwrap_or(0.0) as u64
    }

    pub fn word<T: Named>(&mut self, key: &str) -> Option<T> {
        self.choice(key, T::WORDS).map(|index| T::VALUES[index])
    }

    pub fn choice(&mut self, key: &str, words: &[&str]) -> Option<usize> {
        let word = self.take_word(key)?;
        for (index, known) in words.iter().enumerate() {
            if same_bytes(known.as_bytes(), word) {
                return Some(index);
            }
        }
        self.reject_word(key, words);
        None
    }

    #[cold]
    #[inline(never)]
    fn reject_word(&mut self, key: &str, words: &[&str]) {
        self.reject(key, &join(&["must be one of \"", &separated(words, "\", \""), "\""]));
    }

    pub fn list(&mut self, key: &str) -> Option<Vec<Json<'a>>> {
        self.take_if(key, b'[', "must be a list").map(Json::elements)
    }

    pub fn names(&mut self, key: &str) -> Option<Vec<Name>> {
        let mut names = Vec::new();
        for element in self.list(key)? {
            match element.string() {
                Some(name) => names.push(Name::from(&*name)),
                None => self.reject(key, "must be a list of strings"),
            }
        }
        Some(names)
    }

    /// Reads the object under `key`, if there is one. Its problems become this one's.
    pub fn object<T>(&mut self, key: &str, read: impl FnOnce(&mut ObjectReader<'a>) -> T) -> Option<T> {
        self.cursor.find(key).then(|| self.part(key, read))
    }

    /// Like `object`, for one that must be there.
    pub fn part<T>(&mut self, key: &str, read: impl FnOnce(&mut ObjectReader<'a>) -> T) -> T {
        let start = if self.cursor.find(key) { self.cursor.start } else { FAILED };
        let mut inner = self.enter(key, self.cursor.text, start);
        let result = read(&mut inner);
        let end = self.leave(key, &mut inner);
        if start != FAILED {
            self.cursor.pass(end);
        }
        result
    }

    /// Reads each object of the list under `key`.
    pub fn objects<T>(&mut self, key: &str, read: fn(&mut ObjectReader<'a>) -> T) -> Option<Vec<T>> {
        let mut all = Vec::new();
        self.each(key, &mut |object| all.push(read(object))).then_some(all)
    }

    /// Like `objects`, but only says whether there is such a list.
    #[inline(never)]
    pub fn each(&mut self, key: &str, read: &mut dyn FnMut(&mut ObjectReader<'a>)) -> bool {
        if !self.cursor.find(key) {
            return false;
        }
        let (text, mut at) = (self.cursor.text, self.cursor.start);
        if self.cursor.byte(at) != b'[' {
            return self.list(key).is_some();
        }
        at = skip_space(text.as_bytes(), at + 1);
        let mut has_more = self.cursor.byte(at) != b']';
        while has_more {
            let mut inner = self.enter(key, text, at);
            read(&mut inner);
            at = skip_space(text.as_bytes(), self.leave(key, &mut inner));
            has_more = self.cursor.byte(at) == b',';
            if has_more {
                at = skip_space(text.as_bytes(), at + 1);
            }
        }
        self.cursor.pass(if self.cursor.byte(at) == b']' { at + 1 } else { FAILED });
        true
    }

    /// Reads an object that has been taken.
    pub fn nested<T>(
        &mut self,
        key: &str,
        value: Json<'a>,
        read: impl FnOnce(&mut ObjectReader<'a>) -> T,
    ) -> T {
        let mut inner = self.enter(key, value.source(), 0);
        let result = read(&mut inner);
        self.leave(key, &mut inner);
        result
    }

    #[inline(never)]
    fn enter(&mut self, key: &str, text: &'a str, at: usize) -> ObjectReader<'a> {
        let cursor = Cursor::new(text, at);
        if cursor.object_end() > FAILED {
            self.reject(key, "must be an object");
        }
        ObjectReader { cursor, problem: None }
    }

    /// Says where `inner` ends.
    #[inline(never)]
    fn leave(&mut self, key: &str, inner: &mut ObjectReader<'a>) -> usize {
        inner.reject_rest();
        if let Some(problem) = &inner.problem {
            self.note(key, ".", problem);
        }
        inner.cursor.object_end()
    }

    /// Reads each value of an object that maps names to things.
    pub fn map<T>(
        &mut self,
        key: &str,
        mut read: impl FnMut(&mut ObjectReader<'a>, &str, Json<'a>) -> T,
    ) -> Vec<(Name, T)> {
        let mut entries = Vec::new();
        self.object(key, |map| {
            for (name, value) in map.take_rest() {
                if let Some(name) = name.string().filter(|_| !value.is_null()) {
                    entries.push((Name::from(&*name), read(map, &name, value)));
                }
            }
        });
        entries
    }

    pub fn take_rest(&mut self) -> Vec<(Json<'a>, Json<'a>)> {
        std::mem::take(self.cursor.rest())
    }
}
