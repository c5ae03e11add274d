//! Strict reading of JSON objects: options, ops, tool arguments and journal events.
//!
//! Each getter takes its field out and notes the first problem instead of returning it, so a reader
//! of many fields is a plain list of calls. A problem names the field and never quotes its value,
//! which could be a key.

use std::borrow::Cow;

use crate::json::{Fields, Json, JsonValue};
use crate::name::Name;
use crate::strings::{join, same_bytes, separated, whole_number};
use crate::text::Text;
use crate::words::Named;

#[derive(Default)]
pub(crate) struct ObjectReader<'a> {
    /// A field that has been taken is left as `null`.
    fields: Vec<(Json<'a>, Json<'a>)>,
    /// Every field before this one is `null`, so reading them in order needs no search.
    first: usize,
    problem: Option<String>,
}

impl<'a> ObjectReader<'a> {
    pub fn new(fields: Fields<'a>) -> ObjectReader<'a> {
        ObjectReader { fields: fields.0, first: 0, problem: None }
    }

    pub fn parse(text: &'a str) -> Result<ObjectReader<'a>, String> {
        match Json::parse(text) {
            Ok(json) if json.is_object() => Ok(ObjectReader::new(json.fields())),
            Ok(_) => Err("expected a JSON object".into()),
            Err(error) => Err(error.as_str().into()),
        }
    }

    /// Adds a field, for a caller that is scanning the object.
    #[inline(always)]
    pub fn add(&mut self, key: Json<'a>, value: Json<'a>) {
        self.fields.push((key, value));
    }

    /// The first problem, counting any field that nobody took. The reader is then empty again.
    pub fn finish(&mut self) -> Result<(), String> {
        if let Some((key, _)) = self.fields[self.first..].iter().find(|(_, value)| !value.is_null()) {
            self.reject_unknown(*key);
        }
        self.finish_ignoring_rest()
    }

    pub fn finish_ignoring_rest(&mut self) -> Result<(), String> {
        self.fields.clear();
        self.first = 0;
        self.problem.take().map_or(Ok(()), |problem| Err(join(&["`", &problem])))
    }

    /// A misspelt field explains a missing one better than the reverse.
    #[cold]
    fn reject_unknown(&mut self, key: Json<'_>) {
        let (and, other) = self.problem.as_ref().map_or(("", ""), |problem| (", and `", problem));
        self.problem = Some(join(&[key.word(), "` is unknown", and, other]));
    }

    /// Notes that `key` is wrong, as in "`key` must be a string".
    #[cold]
    pub fn reject(&mut self, key: &str, why: &str) {
        self.problem.get_or_insert_with(|| join(&[key, "` ", why]));
    }

    /// Notes that `key` is missing unless it is there to take.
    pub fn require(&mut self, key: &str) -> &mut Self {
        if self.find(key).is_none() {
            self.reject(key, "is required");
        }
        self
    }

    /// A field that must be there.
    pub fn need<T: Default>(&mut self, key: &str, get: fn(&mut Self, &str) -> Option<T>) -> T {
        get(self, key).unwrap_or_else(|| {
            self.reject(key, "is required");
            T::default()
        })
    }

    /// A word that must be there. `placeholder` stands in until the problem is reported.
    pub fn one_of<T: Named>(&mut self, key: &str, placeholder: T) -> T {
        self.require(key).word(key).unwrap_or(placeholder)
    }

    #[inline(never)]
    pub fn take(&mut self, key: &str) -> Option<Json<'a>> {
        self.find(key).map(|value| std::mem::replace(value, Json::NULL))
    }

    /// Keys are compared as they are written: no known one has an escape.
    #[inline(never)]
    fn find(&mut self, key: &str) -> Option<&mut Json<'a>> {
        for (at, (name, value)) in self.fields.iter_mut().enumerate().skip(self.first) {
            if value.is_null() {
                self.first += usize::from(self.first == at);
            } else if let [_, name @ .., _] = name.source().as_bytes()
                && same_bytes(name, key.as_bytes())
            {
                return Some(value);
            }
        }
        None
    }

    /// Takes a field that starts with one of the two bytes.
    #[inline(never)]
    fn take_if(&mut self, key: &str, [one, other]: [u8; 2], otherwise: &str) -> Option<Json<'a>> {
        let value = self.take(key)?;
        if value.first() != one && value.first() != other {
            self.reject(key, otherwise);
            return None;
        }
        Some(value)
    }

    fn take_string(&mut self, key: &str) -> Option<Json<'a>> {
        self.take_if(key, [b'"'; 2], "must be a string")
    }

    pub fn string(&mut self, key: &str) -> Option<Cow<'a, str>> {
        self.take_string(key)?.string()
    }

    pub fn name(&mut self, key: &str) -> Option<Name> {
        self.string(key).map(|name| Name::from(&*name))
    }

    pub fn text(&mut self, key: &str) -> Option<Text> {
        self.take_string(key).map(|literal| Text::from_literal(literal.source()))
    }

    pub fn value(&mut self, key: &str) -> Option<JsonValue> {
        self.take(key).map(JsonValue::from)
    }

    pub fn bool(&mut self, key: &str) -> Option<bool> {
        self.take_if(key, *b"tf", "must be true or false")?.bool()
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
        self.find(key).is_some_and(|value| value.bool() == Some(true)) && self.flag(key)
    }

    pub fn count(&mut self, key: &str) -> Option<u64> {
        let value = self.take(key)?;
        whole_number(value.source()).or_else(|| self.unusual_count(key, value))
    }

    /// Such as `1e3` or `2.0`.
    #[cold]
    fn unusual_count(&mut self, key: &str, value: Json<'_>) -> Option<u64> {
        let whole = value.number().filter(|number| *number >= 0.0 && *number == number.floor());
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
        self.take_if(key, [b'['; 2], "must be a list").map(Json::elements)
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

    /// Reads the object under `key`, whose problems become this one's.
    pub fn object<T>(&mut self, key: &str, read: impl FnOnce(&mut ObjectReader<'a>) -> T) -> Option<T> {
        let value = self.take(key)?;
        Some(self.nested(key, value, read))
    }

    pub fn nested<T>(
        &mut self,
        key: &str,
        value: Json<'a>,
        read: impl FnOnce(&mut ObjectReader<'a>) -> T,
    ) -> T {
        let mut inner = self.enter(key, value);
        let result = read(&mut inner);
        self.leave(key, &mut inner);
        result
    }

    fn enter(&mut self, key: &str, value: Json<'a>) -> ObjectReader<'a> {
        if !value.is_object() {
            self.reject(key, "must be an object");
        }
        ObjectReader::new(value.fields())
    }

    fn leave(&mut self, key: &str, inner: &mut ObjectReader<'a>) {
        if let Err(problem) = inner.finish() {
            self.problem.get_or_insert_with(|| join(&[key, ".", &problem[1..]]));
        }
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
        self.first = 0;
        std::mem::take(&mut self.fields)
    }
}
