//! OpenRouter's `reasoning_details`. They stream in fragments, and a signature holds only for the whole.

use crate::json::Json;
use crate::json::pick::{Paths, pick};
use crate::wire::append;
use crate::wire::draft::is_nothing;

const KEYS: [&str; 8] = ["text", "summary", "data", "type", "index", "id", "format", "signature"];

/// Each detail's values in JSON, in the order of `KEYS`. A missing one is empty.
#[derive(Default)]
pub struct Details(Vec<[String; KEYS.len()]>);

impl Details {
    /// Takes a fragment. Gives its readable text, and about how many more bytes are held.
    pub fn add<'a>(&mut self, fragment: Json<'a>) -> (Json<'a>, usize) {
        let values = pick(fragment, const { &Paths::new(&KEYS) });
        let [text, summary, data, kind, index, ..] = values;
        let mut held = 0;
        let goes_on = self.0.last().is_some_and(|[_, _, _, last_kind, last_index, .., signature]| {
            let is_signed_off = signature.len() > 2 && !is_nothing(text);
            let is_same = last_kind == kind.source() && (index.is_null() || last_index == index.source());
            is_same && is_nothing(data) && !is_signed_off
        });
        if !goes_on {
            self.0.push(Default::default());
            held += size_of::<[String; KEYS.len()]>();
        }
        for (key, (known, value)) in self.0.last_mut().into_iter().flatten().zip(values).enumerate() {
            let before = known.len();
            if key < 2 && known.ends_with('"') && value.escaped().is_some() {
                known.pop();
                append(known, &[value.word(), "\""]);
            } else if known.len() <= 2 && !value.is_null() {
                known.clear();
                known.push_str(value.source());
            }
            held += known.len().saturating_sub(before);
        }
        (if text.is_null() { summary } else { text }, held)
    }

    /// The field to send back, in an object. `None` if there are no details.
    pub fn state(&self) -> Option<String> {
        self.0.first()?;
        let mut json = String::from(r#"{"reasoning_details":["#);
        for detail in &self.0 {
            let mut before = "{\"";
            for (key, value) in KEYS.iter().zip(detail).filter(|field| !field.1.is_empty()) {
                append(&mut json, &[before, key, "\":", value]);
                before = ",\"";
            }
            json.push_str(if before == ",\"" { "}," } else { "{}," });
        }
        json.pop();
        json.push_str("]}");
        Some(json)
    }
}
