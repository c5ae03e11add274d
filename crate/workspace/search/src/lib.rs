//! Finds the lines that match a regular expression. Files come in batches, so the host can pause between them.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod clues;
mod pattern;

use std::fmt::Write;

use memchr::{memchr, memchr_iter, memrchr};
#[cfg(target_arch = "wasm32")]
use wasm_bindgen::prelude::wasm_bindgen;

use pattern::Pattern;

const MAX_MATCHES: usize = 100;
const MAX_LINE_BYTES: usize = 300;

/// One search.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen)]
pub struct Search {
    pattern: Pattern,
    found: String,
    count: usize,
}

#[cfg_attr(target_arch = "wasm32", wasm_bindgen)]
impl Search {
    /// Compiles `pattern`. An error is text for the model.
    pub fn start(pattern: &str, ignore_case: bool) -> Result<Search, String> {
        Ok(Self { pattern: Pattern::new(pattern, ignore_case)?, found: String::new(), count: 0 })
    }

    /// Searches files given as `path NUL text NUL`. Says whether it has room for more matches.
    pub fn feed(&mut self, batch: &[u8]) -> Result<bool, String> {
        let mut start = 0;
        let mut pieces = memchr_iter(0, batch).map(|end| &batch[std::mem::replace(&mut start, end + 1)..end]);
        while self.count <= MAX_MATCHES
            && let (Some(path), Some(text)) = (pieces.next(), pieces.next())
        {
            self.scan(path, text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text))?;
        }
        Ok(self.count <= MAX_MATCHES)
    }

    /// The matches so far, each as `path:line:text`.
    pub fn report(&self) -> String {
        if self.count == 0 { "No matches.".into() } else { self.found.clone() }
    }
}

impl Search {
    fn scan(&mut self, path: &[u8], text: &[u8]) -> Result<(), String> {
        let (mut from, mut counted, mut number) = (0, 0, 1);
        if let Some(clues) = &mut self.pattern.clues {
            clues.start(text);
        }
        while let Some(at) = self.pattern.candidate(text, from)? {
            let start = memrchr(b'\n', &text[from..at]).map_or(from, |before| from + before + 1);
            if start == text.len() {
                break;
            }
            let end = memchr(b'\n', &text[at..]).map_or(text.len(), |after| at + after);
            from = text.len().min(end + 1);
            let line = text[start..end].strip_suffix(b"\r").unwrap_or(&text[start..end]);
            let Some(match_end) = self.pattern.find(line)? else { continue };
            self.count += 1;
            if self.count > MAX_MATCHES {
                self.found.push_str("[More lines match. Narrow the search with pattern, path or glob.]");
                break;
            }
            number += memchr_iter(b'\n', &text[counted..start]).count();
            counted = start;
            _ = writeln!(
                self.found,
                "{}:{number}:{}",
                String::from_utf8_lossy(path),
                around(line, match_end)
            );
        }
        Ok(())
    }
}

/// A long line is cut to the part around `at`.
fn around(line: &[u8], at: usize) -> String {
    let first = at.saturating_sub(MAX_LINE_BYTES / 2).min(line.len().saturating_sub(MAX_LINE_BYTES));
    let last = line.len().min(first + MAX_LINE_BYTES);
    let mut shown = String::from(if first > 0 { "…" } else { "" });
    shown.extend(line[first..last].utf8_chunks().map(|chunk| chunk.valid()));
    shown + if last < line.len() { "…" } else { "" }
}
