//! Reads a patch's text. It forgives what has only one meaning, and names the line otherwise.

use std::iter::Peekable;

use crate::Result;
use crate::text::{excerpt, lines, split_bom, split_end};

const MAX_PATCH_BYTES: usize = 16_000_000;
const MAX_PATCH_FILES: usize = 5000;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";

pub enum Action<'a> {
    Add(String),
    Delete,
    Update { move_to: Option<&'a str>, hunks: Vec<Hunk<'a>> },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Keep,
    Remove,
    Insert,
}

#[derive(Default)]
pub struct Hunk<'a> {
    /// Lines that come before it in the file, outermost first: the text after each `@@`.
    pub anchors: Vec<&'a str>,
    pub lines: Vec<(Sign, &'a str)>,
    pub at_end: bool,
}

/// Each file's path and what to do with it, in order.
pub fn parse(patch: &str) -> Result<Vec<(&str, Action<'_>)>> {
    if patch.len() > MAX_PATCH_BYTES {
        return Err(format!("The patch is over the limit of {MAX_PATCH_BYTES} bytes."));
    }
    if patch.contains('\r') && !patch.trim_end().contains('\n') {
        return Err("The patch's lines end in CR alone. End them with LF.".into());
    }
    let mut parser =
        Parser { lines: lines(split_bom(patch).1).map(|line| split_end(line).0).peekable(), number: 0 };
    let mut actions = Vec::new();
    // Around the markers there may be a code fence or a here-document, but no piece of a patch.
    while let Some(line) = parser.next_if(|_| true) {
        if line.trim() == BEGIN {
            parser.files(&mut actions)?;
        } else if line.trim() != END && line.starts_with(['*', '@', '+', '-']) {
            return Err(parser.unexpected(line, &format!("\"{BEGIN}\" before it")));
        }
    }
    if actions.len() > MAX_PATCH_FILES {
        return Err(format!("The patch is over the limit of {MAX_PATCH_FILES} files."));
    }
    if actions.is_empty() {
        return Err(format!(
            "The patch names no file. It needs \"{BEGIN}\", a line such as \"{UPDATE} path\" with its changes, and \"{END}\"."
        ));
    }
    Ok(actions)
}

struct Parser<Lines: Iterator> {
    lines: Peekable<Lines>,
    /// Of the last line taken.
    number: usize,
}

impl<'a, Lines: Iterator<Item = &'a str>> Parser<Lines> {
    fn next_if(&mut self, wanted: fn(&str) -> bool) -> Option<&'a str> {
        self.lines.next_if(|line| wanted(line)).inspect(|_| self.number += 1)
    }

    fn unexpected(&self, line: &str, expected: &str) -> String {
        format!("Line {} of the patch is \"{}\". Expected {expected}.", self.number, excerpt(line))
    }

    fn files(&mut self, actions: &mut Vec<(&'a str, Action<'a>)>) -> Result<()> {
        while let Some(line) = self.next_if(|_| true) {
            let line = line.trim();
            if line == END {
                return Ok(());
            } else if let Some(path) = line.strip_prefix(ADD) {
                actions.push((path.trim(), Action::Add(self.new_text()?)));
            } else if let Some(path) = line.strip_prefix(DELETE) {
                actions.push((path.trim(), Action::Delete));
            } else if let Some(path) = line.strip_prefix(UPDATE) {
                let move_to =
                    self.next_if(|line| line.starts_with(MOVE)).map(|line| line[MOVE.len()..].trim());
                let hunks = self.hunks()?;
                if move_to.is_none()
                    && hunks.iter().flat_map(|hunk| &hunk.lines).all(|line| line.0 == Sign::Keep)
                {
                    return Err(format!(
                        "The update of {} has no line that starts with + or -.",
                        excerpt(path.trim())
                    ));
                }
                actions.push((path.trim(), Action::Update { move_to, hunks }));
            } else if !line.is_empty() && line != END_OF_FILE {
                return Err(
                    self.unexpected(line, &format!("\"{ADD}\", \"{UPDATE}\", \"{DELETE}\" or \"{END}\""))
                );
            }
        }
        Err(format!("The patch has no \"{END}\" line, so it may be cut off. Nothing was written."))
    }

    /// The next line of a file's body, and how many bare empty lines came before it. Those stand
    /// for empty lines of the file, except at the body's end, where they are only spacing.
    fn body_line(&mut self) -> Option<(usize, &'a str)> {
        let empty = std::iter::from_fn(|| self.next_if(str::is_empty)).count();
        let line = self.next_if(|line| !line.starts_with("***") || line.trim_end() == END_OF_FILE)?;
        Some((empty, line))
    }

    fn new_text(&mut self) -> Result<String> {
        let mut text = String::new();
        while let Some((empty, line)) = self.body_line().filter(|(_, line)| !line.starts_with(END_OF_FILE)) {
            let content = line.strip_prefix('+');
            let content = content.ok_or_else(|| self.unexpected(line, "+ before each line of a new file"))?;
            text.extend(std::iter::repeat_n('\n', empty));
            text.push_str(content);
            text.push('\n');
        }
        Ok(text)
    }

    fn hunks(&mut self) -> Result<Vec<Hunk<'a>>> {
        let (mut hunks, mut hunk) = (Vec::new(), Hunk::default());
        while let Some((empty, line)) = self.body_line() {
            let anchor = line.strip_prefix("@@");
            if anchor.is_some() || line.starts_with(END_OF_FILE) {
                if !hunk.lines.is_empty() {
                    hunk.at_end = anchor.is_none();
                    hunks.push(std::mem::take(&mut hunk));
                }
                hunk.anchors.extend(anchor.and_then(anchor_text));
                continue;
            }
            let sign = match line.as_bytes()[0] {
                b' ' => Sign::Keep,
                b'-' => Sign::Remove,
                b'+' => Sign::Insert,
                _ if line.starts_with("\\ No newline") => continue,
                _ => return Err(self.unexpected(line, "a space, - or + before each line of a hunk")),
            };
            hunk.lines.extend(std::iter::repeat_n((Sign::Keep, ""), empty));
            hunk.lines.push((sign, &line[1..]));
        }
        hunks.extend((!hunk.lines.is_empty()).then_some(hunk));
        Ok(hunks)
    }
}

/// What follows `@@`, less a closing `@@`.
fn anchor_text(rest: &str) -> Option<&str> {
    let text = rest.strip_prefix(' ').unwrap_or(rest).trim_end();
    Some(text.strip_suffix("@@").unwrap_or(text).trim_end()).filter(|text| !text.is_empty())
}
