//! A request's JSON, and what the three formats share in writing it.

use std::sync::Arc;

use super::{chat, join, messages, responses};
use crate::json::pick::is_object;
use crate::json::{quote, unescape, write_json};
use crate::lookup::{Lookup, hash, token};
use crate::{Api, Item, ItemKind, Part, Profile, Text};

/// Everything that a request's JSON is made of. Cheap to clone, and written only when it is sent.
#[derive(Clone, Debug)]
pub struct Body {
    /// The model, instructions and tools.
    pub profile: Arc<Profile>,
    /// Steers requests with a common prefix to one prompt cache. At most 64 characters.
    pub cache_key: Text,
    /// What a fork took over from its parent. Its opaque state is never sent.
    pub inherited: Arc<[Arc<Item>]>,
    /// The agent's own items. Each call's output follows that call's response, in call order, and is
    /// `failed` if the call's arguments were not valid JSON.
    pub items: Vec<Arc<Item>>,
}

impl Body {
    /// Appends the JSON to `out`. The transcript is its last field, so a request with more items
    /// starts with the same bytes.
    pub fn write_to(&self, out: &mut Vec<u8>) {
        let profile = &*self.profile;
        let mut writer = Writer { out, profile, ids: Lookup::default(), decoded: String::new() };
        writer.put(&["{\"model\":", profile.model.literal(), ",\"stream\":true"]);
        writer.option(",\"service_tier\":", &profile.service_tier);
        let entries = self.entries();
        match profile.api {
            Api::Responses => responses::write(&mut writer, &self.cache_key, &entries),
            Api::Chat => chat::write(&mut writer, &self.cache_key, &entries),
            Api::Messages => messages::write(&mut writer, &entries),
        }
        writer.close("]}");
    }

    /// The items that this provider is to see.
    fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries: Vec<Entry<'_>> = Vec::with_capacity(self.inherited.len() + self.items.len());
        // Providers reject reasoning that led to nothing, so it waits for the model's next item.
        let mut settled = 0;
        // Where to look for the call that the next output answers.
        let mut unanswered = 0;
        for (index, item) in self.inherited.iter().chain(&self.items).enumerate() {
            let state = match &item.opaque {
                Some(opaque)
                    if index >= self.inherited.len()
                        && opaque.provider.literal() == self.profile.provider.literal() =>
                {
                    opaque.value.source()
                }
                _ => "",
            };
            match item.kind {
                ItemKind::Reasoning if state.is_empty() => continue,
                ItemKind::Answer | ItemKind::Commentary if is_blank(&item.text) => continue,
                kind if !kind.is_from_model() => entries.truncate(settled),
                _ => {}
            }
            if item.kind == ItemKind::ToolOutput {
                while let Some(entry) = entries.get_mut(unanswered) {
                    unanswered += 1;
                    if entry.item.kind == ItemKind::ToolCall {
                        entry.has_run = !item.failed && !entry.item.failed;
                        break;
                    }
                }
            }
            entries.push(Entry { item, state, has_run: false });
            if item.kind != ItemKind::Reasoning {
                settled = entries.len();
            }
        }
        entries.truncate(settled);
        entries
    }
}

/// An item, and the JSON that goes back with it, if any.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub item: &'a Item,
    pub state: &'a str,
    /// Whether it is a call that succeeded, so that its arguments have been parsed before.
    has_run: bool,
}

impl<'a> Entry<'a> {
    /// The inside of its state, if that is an object.
    pub fn fields(self) -> &'a str {
        self.state.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or("").trim_ascii()
    }
}

/// Stands in for the user where a format demands a user message and the transcript has none.
pub const GO_ON: &str = "{\"role\":\"user\",\"content\":\"Continue.\"},";

/// Writes runs of the model's items and of the others in turn, the first and last run being the user's.
pub fn alternate(writer: &mut Writer<'_>, entries: &[Entry<'_>], assistant: WriteRun, user: WriteRun) {
    let mut needs_user = true;
    for run in entries.chunk_by(|a, b| a.item.kind.is_from_model() == b.item.kind.is_from_model()) {
        let is_models = run[0].item.kind.is_from_model();
        if is_models && needs_user {
            writer.put(&[GO_ON]);
        }
        (if is_models { assistant } else { user })(writer, run);
        needs_user = is_models;
    }
    if needs_user {
        writer.put(&[GO_ON]);
    }
}

type WriteRun = fn(&mut Writer<'_>, &[Entry<'_>]);

/// How a format spells the blocks of a message. Each block ends with a comma.
pub struct Blocks {
    /// What comes before a text's literal.
    pub text: &'static str,
    /// What comes before an image's media type, between that and its data, and after that.
    pub image: [&'static str; 3],
}

/// Every element of a list is written with a comma after it, and `close` takes the last one back.
pub struct Writer<'a> {
    out: &'a mut Vec<u8>,
    pub profile: &'a Profile,
    /// For each call id: twice its uses so far, plus one if the last use was renamed.
    ids: Lookup,
    decoded: String,
}

impl<'a> Writer<'a> {
    /// Unrolled, because a call for each part is less code than building the array.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, parts: &[&str; N]) {
        const { assert!(N <= 7) };
        macro_rules! put_each {
            ($($index:literal)*) => { $(parts.get($index).map(|part| self.put_one(part));)* };
        }
        put_each!(0 1 2 3 4 5 6);
    }

    #[inline(never)]
    fn put_one(&mut self, part: &str) {
        self.out.extend_from_slice(part.as_bytes());
    }

    #[inline(never)]
    pub fn close(&mut self, end: &str) {
        if self.out.last() == Some(&b',') {
            self.out.pop();
        }
        self.put(&[end]);
    }

    pub fn dialect(&self) -> &'a str {
        self.profile.dialect.escaped()
    }

    #[inline(never)]
    pub fn option(&mut self, key: &str, value: &Option<Text>) {
        if let Some(value) = value {
            self.put(&[key, value.literal()]);
        }
    }

    pub fn number(&mut self, key: &str, value: Option<u64>) {
        if let Some(value) = value {
            self.put(&[key]);
            write_json(self.out, &value);
        }
    }

    /// Adds an entry's state to the object that is being written.
    pub fn splice(&mut self, entry: Entry<'_>) {
        if !entry.state.is_empty() && !entry.fields().is_empty() {
            self.put(&[",", entry.fields()]);
        }
    }

    /// The `tools` field, which providers reject when it is empty. The arguments are what comes before
    /// a tool's name, before its schema and after that.
    pub fn tools(&mut self, start: &str, schema_key: &str, end: &str) {
        if !self.profile.tools.is_empty() {
            self.put(&[",\"tools\":["]);
            for tool in &self.profile.tools {
                let (name, description) = (tool.name.literal(), tool.description.literal());
                self.put(&[
                    start,
                    name,
                    ",\"description\":",
                    description,
                    schema_key,
                    tool.parameters.source(),
                    end,
                ]);
            }
            self.close("]");
        }
    }

    /// An item's text and images as blocks.
    pub fn blocks(&mut self, item: &Item, blocks: &Blocks) {
        let Some(parts) = item.parts.as_ref().filter(|parts| !parts.is_empty()) else {
            return self.put(&[blocks.text, spoken(&item.text), "},"]);
        };
        for part in parts {
            match part {
                Part::Text { text } if is_blank(text) => {}
                Part::Text { text } => self.put(&[blocks.text, text.literal(), "},"]),
                Part::Image { .. } => self.image(part, blocks),
            }
        }
    }

    /// A part as a block, if it is an image.
    pub fn image(&mut self, part: &Part, blocks: &Blocks) {
        if let Part::Image { data, media_type } = part {
            let [start, middle, end] = blocks.image;
            self.put(&[start, media_type.escaped(), middle, data.escaped(), end]);
        }
    }

    /// `key`, then the id of a call or of its output. An id that this provider may reject is replaced,
    /// the same way in every request.
    pub fn call_id(&mut self, key: &str, entry: Entry<'_>) {
        let (literal, id) = entry.item.call_id.as_ref().map_or(("", ""), |id| (id.literal(), id.escaped()));
        let is_mistral = self.dialect() == "mistral";
        let must_be_unique = is_mistral || self.profile.api == Api::Messages;
        let fits = match is_mistral {
            true => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            false => is_portable_id(id),
        };
        if must_be_unique || !fits {
            let hashed = hash(0, id);
            let mut record = self.ids.get(hashed);
            if entry.item.kind == ItemKind::ToolCall {
                let is_providers_own = !entry.state.is_empty() && !is_mistral && !id.is_empty();
                let stays = (fits || is_providers_own) && !(must_be_unique && record > 0);
                record = (record / 2 + 1) * 2 + usize::from(!stays);
                self.ids.set(hashed, record);
            }
            if record % 2 == 1 || id.is_empty() {
                return self.put(&[key, "\"", &token(hash(record as u64, id)), "\""]);
            }
        }
        self.put(&[key, literal]);
    }

    /// `key`, then the name of the tool that was called. Models invent names that providers reject.
    pub fn call_name(&mut self, key: &str, call: &Item) {
        match &call.name {
            Some(name) if is_identifier(name.escaped(), 64) => self.put(&[key, name.literal()]),
            _ => self.put(&[key, "\"invalid_tool_name\""]),
        }
    }

    /// `key`, then a call's arguments: as an object for Messages, and else as a string. Servers parse
    /// them, so any that are not an object go inside one.
    pub fn call_arguments(&mut self, key: &str, entry: Entry<'_>) {
        let (call, as_object) = (entry.item, self.profile.api == Api::Messages);
        if entry.has_run && !as_object && matches!(call.text.literal().as_bytes(), [_, b'{', .., b'}', _]) {
            return self.put(&[key, call.text.literal()]);
        }
        let mut decoded = std::mem::take(&mut self.decoded);
        decoded.clear();
        unescape(call.text.escaped(), &mut decoded);
        if is_object(&decoded) {
            self.put(&[key, if as_object { &decoded } else { call.text.literal() }]);
        } else {
            let wrapped = join(&["{\"invalid_arguments\":", call.text.literal(), "}"]);
            self.put(&[key, &if as_object { wrapped } else { quote(&wrapped) }]);
        }
        self.decoded = decoded;
    }
}

/// Whether every provider but Mistral takes this call id.
pub fn is_portable_id(id: &str) -> bool {
    is_identifier(id, 40)
}

fn is_identifier(text: &str, max_length: usize) -> bool {
    (1..=max_length).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'A'..=b'Z' | b'_' | b'-'))
}

/// The literal of a text that is to be a message or a block, neither of which may be blank.
pub fn spoken(text: &Text) -> &str {
    if is_blank(text) { "\"(empty)\"" } else { text.literal() }
}

pub fn is_blank(text: &Text) -> bool {
    let mut rest = text.escaped().trim_start();
    while let [b'\\', b'n' | b'r' | b't' | b'f', ..] = rest.as_bytes() {
        rest = rest[2..].trim_start();
    }
    rest.is_empty()
}
