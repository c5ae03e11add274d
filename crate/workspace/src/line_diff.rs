//! The difference between two texts, in time that grows only with their length.
//!
//! imara-diff compares the lines. It sets no bound on its time, so this file cuts its work into windows.
//! Its printer takes one whole comparison and cannot write git's mark for a missing final newline, so
//! the hunks are written here too.

use std::fmt::Write;
use std::iter::successors;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use crate::file::Splice;
use crate::text::floor_boundary;

const CONTEXT_LINES: u32 = 3;
/// Myers' algorithm takes minutes on a large file whose lines were shuffled, so it gets this many at a time.
const WINDOW_LINES: u32 = 500;

/// The splices that turn `old` into `new`.
pub fn splices(old: &str, new: &str) -> Vec<Splice> {
    let (start, old, new) = without_shared_ends(old, new);
    if old.is_empty() || new.is_empty() {
        return vec![Splice(start, old.len(), new.into())];
    }
    let diff = LineDiff::new(old, new);
    let splice = |hunk: &Hunk| {
        let removed = diff.old.bytes(&hunk.before);
        let (skipped, cut, added) =
            without_shared_ends(&old[removed.clone()], &new[diff.new.bytes(&hunk.after)]);
        Splice(start + removed.start + skipped, cut.len(), added.into())
    };
    diff.hunks.iter().map(splice).collect()
}

/// The length of the shared start, and what is left of each text without that and the shared end.
fn without_shared_ends<'a>(old: &'a str, new: &'a str) -> (usize, &'a str, &'a str) {
    let shared = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let start = floor_boundary(old, shared);
    let (old, new) = (&old[start..], &new[start..]);
    let mut end = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    while !old.is_char_boundary(old.len() - end) {
        end -= 1;
    }
    (start, &old[..old.len() - end], &new[..new.len() - end])
}

struct Lines<'a> {
    text: &'a str,
    /// Where each line starts, and then the end of the text.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
        if starts.last() != Some(&text.len()) {
            starts.push(text.len());
        }
        Self { text, starts }
    }

    fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    fn bytes(&self, lines: &Range<u32>) -> Range<usize> {
        self.starts[lines.start as usize]..self.starts[lines.end as usize]
    }

    fn iter(&self, lines: Range<u32>) -> impl Iterator<Item = &'a str> {
        lines.map(|line| &self.text[self.bytes(&(line..line + 1))])
    }

    fn write(&self, patch: &mut String, sign: char, lines: Range<u32>) {
        for line in self.iter(lines) {
            patch.push(sign);
            patch.push_str(line);
            if !line.ends_with('\n') {
                patch.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
}

pub struct LineDiff<'a> {
    old: Lines<'a>,
    new: Lines<'a>,
    pub hunks: Vec<Hunk>,
}

impl<'a> LineDiff<'a> {
    pub fn new(old: &'a str, new: &'a str) -> Self {
        let (old, new) = (Lines::new(old), Lines::new(new));
        let mut diff = Self { old, new, hunks: Vec::new() };
        let ends = (diff.old.count(), diff.new.count());
        let anchors = if ends.0.max(ends.1) > WINDOW_LINES { diff.anchors() } else { Vec::new() };
        let mut from = (0, 0);
        for to in anchors.into_iter().chain([ends]) {
            diff.compare(from.0..to.0, from.1..to.1);
            from = (to.0 + 1, to.1 + 1);
        }
        diff
    }

    fn intern(&self, old: Range<u32>, new: Range<u32>) -> InternedInput<&'a str> {
        let mut input = InternedInput::default();
        input.update_before(self.old.iter(old));
        input.update_after(self.new.iter(new));
        input
    }

    /// The longest run, in order on both sides, of lines that each side has once.
    fn anchors(&self) -> Vec<(u32, u32)> {
        let input = self.intern(0..self.old.count(), 0..self.new.count());
        // For each distinct line: how often each side has it, and where the new side does.
        let mut seen = vec![(0u32, 0u32, 0); input.interner.num_tokens() as usize];
        input.before.iter().for_each(|token| seen[token.0 as usize].0 += 1);
        for (line, token) in (0..).zip(&input.after) {
            let entry = &mut seen[token.0 as usize];
            (entry.1, entry.2) = (entry.1 + 1, line);
        }
        // `links` chains each pair to the one before it, and `tips[n]` ends the best run of n + 1 pairs.
        let mut links: Vec<((u32, u32), Option<usize>)> = Vec::new();
        let mut tips: Vec<usize> = Vec::new();
        for (old, token) in (0..).zip(&input.before) {
            let (1, 1, new) = seen[token.0 as usize] else { continue };
            let length = tips.partition_point(|&tip| links[tip].0.1 < new);
            links.push(((old, new), length.checked_sub(1).map(|before| tips[before])));
            tips.resize(tips.len().max(length + 1), 0);
            tips[length] = links.len() - 1;
        }
        let mut run: Vec<_> =
            successors(tips.last().copied(), |&at| links[at].1).map(|at| links[at].0).collect();
        run.reverse();
        run
    }

    fn compare(&mut self, mut old: Range<u32>, mut new: Range<u32>) {
        if self.old.text[self.old.bytes(&old)] == self.new.text[self.new.bytes(&new)] {
            return;
        }
        while !old.is_empty() || !new.is_empty() {
            let window = |lines: &Range<u32>| lines.start..lines.end.min(lines.start + WINDOW_LINES);
            let (before, after) = (window(&old), window(&new));
            let input = self.intern(before.clone(), after.clone());
            let mut diff = Diff::compute(Algorithm::Myers, &input);
            diff.postprocess_no_heuristic(&input);
            let moved = |lines: Range<u32>, by: u32| lines.start + by..lines.end + by;
            self.hunks.extend(diff.hunks().map(|hunk| Hunk {
                before: moved(hunk.before, before.start),
                after: moved(hunk.after, after.start),
            }));
            let is_last = (before.end, after.end) == (old.end, new.end);
            (old.start, new.start) = (before.end, after.end);
            // A hunk at the window's edge may be only the cut's doing, so the next window takes it again.
            let at_edge = |hunk: &mut Hunk| {
                (hunk.before.end, hunk.after.end) == (before.end, after.end)
                    && hunk.before.start + hunk.after.start >= before.start + after.start + WINDOW_LINES
            };
            if !is_last && let Some(hunk) = self.hunks.pop_if(at_edge) {
                (old.start, new.start) = (hunk.before.start, hunk.after.start);
            }
        }
    }

    pub fn write_hunks(&self, patch: &mut String) {
        for group in self.hunks.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT_LINES) {
            let (first, last) = (&group[0], &group[group.len() - 1]);
            let above = first.before.start.min(CONTEXT_LINES);
            let below = (self.old.count() - last.before.end).min(CONTEXT_LINES);
            let old = first.before.start - above..last.before.end + below;
            let new = first.after.start - above..last.after.end + below;
            // An empty range is numbered by the line before it.
            let number = |lines: &Range<u32>| lines.start + u32::from(!lines.is_empty());
            _ = writeln!(patch, "@@ -{},{} +{},{} @@", number(&old), old.len(), number(&new), new.len());
            let mut written = old.start;
            for hunk in group {
                self.old.write(patch, ' ', written..hunk.before.start);
                self.old.write(patch, '-', hunk.before.clone());
                self.new.write(patch, '+', hunk.after.clone());
                written = hunk.before.end;
            }
            self.old.write(patch, ' ', written..old.end);
        }
    }
}
