//! Server-sent events. An event that lies within one chunk is lent out, not copied.

use std::borrow::Cow;
use std::mem::take;

use super::{Failure, MAX_EVENT_BYTES};

/// Takes an event's name and data.
pub type OnEvent<'f> = &'f mut dyn FnMut(&[u8], &[u8]) -> Result<(), Box<Failure>>;

/// The part of an event that earlier chunks brought. Between events it holds no memory.
#[derive(Default)]
pub struct Decoder {
    line: Vec<u8>,
    name: Vec<u8>,
    data: Vec<u8>,
    /// Whether the last line ended with a CR, so that an LF next belongs to it.
    after_cr: bool,
}

impl Decoder {
    pub fn push(&mut self, mut chunk: &[u8], on_event: OnEvent<'_>) -> Result<(), Box<Failure>> {
        let mut name = Cow::Owned(take(&mut self.name));
        let mut data: Cow<'_, [u8]> = Cow::Owned(take(&mut self.data));
        while let [first, rest @ ..] = chunk {
            if take(&mut self.after_cr) && *first == b'\n' {
                chunk = rest;
                continue;
            }
            let end = if *first == b'\n' { Some(0) } else { memchr::memchr2(b'\n', b'\r', chunk) };
            if self.line.len() + data.len() + end.unwrap_or(chunk.len()) > MAX_EVENT_BYTES {
                return Err(Failure::past_limit("16 MiB in one event"));
            }
            let Some(end) = end else {
                self.line.extend_from_slice(chunk);
                break;
            };
            let mut line = Cow::Borrowed(&chunk[..end]);
            if !self.line.is_empty() {
                self.line.extend_from_slice(&line);
                line = Cow::Owned(take(&mut self.line));
            }
            self.after_cr = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];

            match *line {
                [] => {
                    let (name, data) = (take(&mut name), take(&mut data));
                    if !data.is_empty() {
                        on_event(&name, &data)?;
                    }
                }
                [b'd', b'a', b't', b'a', b':', ..] if data.is_empty() => data = value(line, 5),
                [b'd', b'a', b't', b'a', b':', ..] => {
                    let data = data.to_mut();
                    data.push(b'\n');
                    data.extend_from_slice(&value(line, 5));
                }
                [b'e', b'v', b'e', b'n', b't', b':', ..] => name = value(line, 6),
                // Not in the standard, but how some builds of llama.cpp report a failure.
                [b'e', b'r', b'r', b'o', b'r', b':', ..] => on_event(b"error", &value(line, 6))?,
                _ => {}
            }
        }
        self.name = name.into_owned();
        self.data = data.into_owned();
        Ok(())
    }
}

/// What follows a field's name, colon and optional space.
fn value(line: Cow<'_, [u8]>, colon_end: usize) -> Cow<'_, [u8]> {
    let start = colon_end + usize::from(line.get(colon_end) == Some(&b' '));
    match line {
        Cow::Borrowed(line) => Cow::Borrowed(&line[start..]),
        Cow::Owned(line) => Cow::Owned(line[start..].to_vec()),
    }
}
