//! Server-sent events. An event that lies within one chunk is lent out, not copied.

use std::ops::Range;

use wide::u8x16;

use super::{Failure, MAX_EVENT_BYTES};

/// Takes an event's name and data.
pub type OnEvent<'f> = &'f mut dyn FnMut(&[u8], &[u8]) -> Result<(), Box<Failure>>;

#[derive(Default)]
pub struct Decoder {
    /// The start of an event that earlier chunks brought. Between events it holds no memory.
    pending: Vec<u8>,
    event: Event,
}

/// What has been read of an event, as positions in its bytes.
#[derive(Default)]
struct Event {
    line: usize,
    /// The line has no end before this.
    searched: usize,
    name: Range<usize>,
    data: Range<usize>,
    /// All of the data, if it has several lines.
    joined: Vec<u8>,
}

impl Decoder {
    #[inline(always)]
    pub fn push(&mut self, chunk: &[u8], on_event: OnEvent<'_>) -> Result<(), Box<Failure>> {
        let rest = if self.pending.is_empty() { self.event.read(chunk, on_event)? } else { chunk };
        if rest.is_empty() { Ok(()) } else { self.keep(rest, on_event) }
    }

    #[inline(never)]
    fn keep(&mut self, bytes: &[u8], on_event: OnEvent<'_>) -> Result<(), Box<Failure>> {
        self.pending.extend_from_slice(bytes);
        let rest = self.event.read(&self.pending, on_event)?;
        if rest.len() < self.pending.len() {
            self.pending = rest.to_vec();
        }
        Ok(())
    }
}

impl Event {
    /// Reads on in `bytes`, which start with this event, and returns those of the one that has not ended.
    #[inline(never)]
    fn read<'b>(&mut self, mut bytes: &'b [u8], on_event: OnEvent<'_>) -> Result<&'b [u8], Box<Failure>> {
        loop {
            let (start, end) = (self.line, line_end(bytes, self.searched));
            if end > MAX_EVENT_BYTES {
                return Err(Failure::past_limit("16 MiB in one event"));
            }
            if end == bytes.len() {
                self.searched = end;
                return Ok(bytes);
            }
            (self.line, self.searched) = (end + 1, end + 1);

            let value = |colon_end| start + colon_end + usize::from(bytes[start + colon_end] == b' ')..end;
            let mut has_ended = false;
            match bytes[start..end] {
                [] => has_ended = !matches!(bytes[..=end], [.., b'\r', b'\n']),
                [b'd', b'a', b't', b'a', b':', ..] if self.data.is_empty() => self.data = value(5),
                [b'd', b'a', b't', b'a', b':', ..] => self.join(bytes, value(5)),
                [b'e', b'v', b'e', b'n', b't', b':', ..] => self.name = value(6),
                // Not in the standard, but how some builds of llama.cpp report a failure.
                [b'e', b'r', b'r', b'o', b'r', b':', ..] => on_event(b"error", &bytes[value(6)])?,
                _ => {}
            }
            if has_ended && !self.data.is_empty() {
                let data = if self.joined.is_empty() { &bytes[self.data.clone()] } else { &self.joined };
                on_event(&bytes[self.name.clone()], data)?;
            }
            // Comments between events may go on for ever.
            if has_ended || (self.name.is_empty() && self.data.is_empty()) {
                bytes = bytes.get(end + 1..).unwrap_or_default();
                *self = Event::default();
            }
        }
    }

    #[cold]
    fn join(&mut self, bytes: &[u8], line: Range<usize>) {
        if self.joined.is_empty() {
            self.joined.extend_from_slice(&bytes[self.data.clone()]);
        }
        self.joined.push(b'\n');
        self.joined.extend_from_slice(&bytes[line]);
    }
}

/// The first CR or LF from `at`, or else the end. `memchr2` is larger, and no faster on lines this short.
#[inline(always)]
fn line_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(block) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let block = u8x16::from_array(*block);
        let found = (block.simd_eq(u8x16::splat(b'\n')) | block.simd_eq(u8x16::splat(b'\r'))).to_bitmask();
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += 16;
    }
    while at < bytes.len() && !matches!(bytes[at], b'\n' | b'\r') {
        at += 1;
    }
    at
}
