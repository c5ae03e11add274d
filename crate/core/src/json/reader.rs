//! Strict reading of JSON objects: options, ops, tool arguments and journal events.
//!
//! Each getter takes its field out and notes the first problem instead of returning it, so a reader
//! of many fields is a plain list of calls. A problem names the field and never quotes its value,
//! which could be a key.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::scan::{FAILED, skip_space};
use crate::json::{Json, JsonValue};
use crate::name::Name;
use crate::strings::{join, same_bytes, separated};
use crate::text::Text;
use crate::words::Named;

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
        self.problem.is_none() && self.cursor.end() == self.cursor.text.len()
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
    pub fn reject(&mut self, key: &str, why: &str) {
        self.note(&[key, "` ", why]);
    }

    #[cold]
    fn note(&mut self, problem: &[&str]) {
        self.problem.get_or_insert_with(|| join(problem).into());
    }

    /// Notes that `key` is missing unless it is there to take.
    pub fn require(&mut self, key: &str) -> &mut Self {
        if self.cursor.find(key).is_none() {
            self.reject_missing(key);
        }
        self
    }

    #[cold]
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
        self.take_if(key, [0; 2], "").map(|(value, _)| value)
    }

    /// Takes a field that starts with one of the two bytes, or else is `otherwise`, if that says anything.
    #[inline(never)]
    fn take_if(&mut self, key: &str, [one, other]: [u8; 2], otherwise: &str) -> Option<(Json<'a>, bool)> {
        let start = self.cursor.find(key)?.get();
        let taken = self.cursor.take(start);
        if taken.0.first() != one && taken.0.first() != other && !otherwise.is_empty() {
            self.reject(key, otherwise);
            return None;
        }
        Some(taken)
    }

    #[inline(always)]
    fn take_string(&mut self, key: &str) -> Option<(Json<'a>, bool)> {
        self.take_if(key, [b'"'; 2], "must be a string")
    }

    pub fn string(&mut self, key: &str) -> Option<Cow<'a, str>> {
        self.take_string(key)?.0.string()
    }

    pub fn name(&mut self, key: &str) -> Option<Name> {
        self.string(key).map(|name| Name::from(&*name))
    }

    #[inline(never)]
    pub fn text(&mut self, key: &str) -> Option<Text> {
        let (literal, has_codes) = self.take_string(key)?;
        Some(Text::from_literal(literal.source(), has_codes))
    }

    pub fn value(&mut self, key: &str) -> Option<JsonValue> {
        self.take(key).map(JsonValue::from)
    }

    pub fn bool(&mut self, key: &str) -> Option<bool> {
        self.take_if(key, *b"tf", "must be true or false")?.0.bool()
    }

    pub fn flag(&mut self, key: &str) -> bool {
        self.bool(key).unwrap_or(false)
    }

    /// Whether there is a function under `key`, which JavaScript sends as `true`.
    pub fn function(&mut self, key: &str) -> bool {
        self.take_if(key, [b't'; 2], "must be a function").is_some()
    }

    /// Takes `key` only if it is `true`.
    pub fn take_true(&mut self, key: &str) -> bool {
        self.cursor.find(key).is_some_and(|start| self.cursor.byte(start.get()) == b't') && self.flag(key)
    }

    #[inline(never)]
    pub fn count(&mut self, key: &str) -> Option<u64> {
        let start = self.cursor.find(key)?.get();
        let (mut end, mut count) = (start, 0_u64);
        while let digit @ b'0'..=b'9' = self.cursor.byte(end) {
            count = count.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            end += 1;
        }
        let most_digits = if self.cursor.byte(start) == b'0' { 1 } else { 19 };
        if end == start || end > start + most_digits || matches!(self.cursor.byte(end), b'.' | b'e' | b'E') {
            return self.unusual_count(key);
        }
        self.cursor.pass(end);
        Some(count)
    }

    /// Such as `1e3` or `2.0`.
    #[cold]
    fn unusual_count(&mut self, key: &str) -> Option<u64> {
        let whole = self.take(key)?.number().filter(|number| *number >= 0.0 && *number == number.floor());
        if whole.is_none() {
            self.reject(key, "must be a whole number, 0 or more");
        }
        whole.map(|number| number as u64)
    }

    pub fn word<T: Named>(&mut self, key: &str) -> Option<T> {
        self.choice(key, T::WORDS).map(|index| T::VALUES[index])
    }

    pub fn choice(&mut self, key: &str, words: &[&str]) -> Option<usize> {
        let word = self.take(key)?.word();
        let index = words.iter().position(|known| same_bytes(known.as_bytes(), word.as_bytes()));
        if index.is_none() {
            self.reject_word(key, words);
        }
        index
    }

    #[cold]
    fn reject_word(&mut self, key: &str, words: &[&str]) {
        self.reject(key, &join(&["must be one of \"", &separated(words, "\", \""), "\""]));
    }

    pub fn list(&mut self, key: &str) -> Option<Vec<Json<'a>>> {
        self.take_if(key, [b'['; 2], "must be a list").map(|(list, _)| list.elements())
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
        self.cursor.find(key)?;
        Some(self.part(key, read))
    }

    /// Like `object`, for one that must be there.
    pub fn part<T>(&mut self, key: &str, read: impl FnOnce(&mut ObjectReader<'a>) -> T) -> T {
        let start = self.cursor.find(key).map_or(FAILED, usize::from);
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
        let Some(start) = self.cursor.find(key) else { return false };
        let (text, mut at) = (self.cursor.text, start.get());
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
        if cursor.end() > FAILED {
            self.reject(key, "must be an object");
        }
        ObjectReader { cursor, problem: None }
    }

    /// Says where `inner` ends.
    #[inline(never)]
    fn leave(&mut self, key: &str, inner: &mut ObjectReader<'a>) -> usize {
        inner.reject_rest();
        if let Some(problem) = &inner.problem {
            self.note(&[key, ".", problem]);
        }
        inner.cursor.end()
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
