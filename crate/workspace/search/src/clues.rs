//! A few texts, one of which every match contains. Looking for them is several times faster than the automaton.

use memchr::memmem::Finder;
use regex_syntax::hir::{Hir, HirKind};

const MAX_CLUES: usize = 6;
const MIN_CLUE_BYTES: usize = 3;
const CASE_BIT: u8 = 0x20;

pub struct Clues {
    /// Each with its next place in the file, as last seen.
    finders: Vec<(Finder<'static>, Option<usize>)>,
    /// The file with its case folded, if case is ignored.
    folded: Option<Vec<u8>>,
}

impl Clues {
    /// `hir` is the pattern as read with case mattering.
    pub fn new(hir: &Hir, ignore_case: bool) -> Result<Option<Self>, String> {
        let texts = required(hir);
        if !texts.is_empty() && texts.iter().all(|text| text.contains(&b'\n')) {
            return Err(
                "A pattern is matched against one line at a time, so it cannot hold a line end.".into()
            );
        }
        if ignore_case && texts.iter().any(|text| !text.is_ascii()) || shortest(&texts) < MIN_CLUE_BYTES {
            return Ok(None);
        }
        let finder = |text: &[u8]| {
            let text: Vec<_> =
                text.iter().map(|byte| if ignore_case { byte | CASE_BIT } else { *byte }).collect();
            (Finder::new(&text).into_owned(), None)
        };
        Ok(Some(Self {
            finders: texts.into_iter().map(finder).collect(),
            folded: ignore_case.then(Vec::new),
        }))
    }

    /// Moves on to another file.
    pub fn start(&mut self, text: &[u8]) {
        if let Some(folded) = &mut self.folded {
            fold_case(text, folded);
        }
        for (finder, place) in &mut self.finders {
            *place = finder.find(self.folded.as_deref().unwrap_or(text));
        }
    }

    /// The first clue at or after `from`, which never goes back within a file.
    pub fn next(&mut self, text: &[u8], from: usize) -> Option<usize> {
        let rest = &self.folded.as_deref().unwrap_or(text)[from..];
        for (finder, place) in &mut self.finders {
            if place.is_some_and(|place| place < from) {
                *place = finder.find(rest).map(|offset| from + offset);
            }
        }
        self.finders.iter().filter_map(|(_, place)| *place).min()
    }
}

/// Lowers ASCII letters, eight at a time. It also merges some other bytes, which only adds false clues.
fn fold_case(text: &[u8], folded: &mut Vec<u8>) {
    folded.clear();
    folded.extend_from_slice(text);
    let (words, rest) = folded.as_chunks_mut::<8>();
    for word in words {
        *word = (u64::from_ne_bytes(*word) | u64::from_ne_bytes([CASE_BIT; 8])).to_ne_bytes();
    }
    rest.iter_mut().for_each(|byte| *byte |= CASE_BIT);
}

/// Empty if nothing is known.
fn required(hir: &Hir) -> Vec<&[u8]> {
    match hir.kind() {
        HirKind::Literal(literal) => vec![&literal.0],
        HirKind::Capture(group) => required(&group.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => required(&repetition.sub),
        HirKind::Concat(parts) => {
            parts.iter().map(required).max_by_key(|texts| shortest(texts)).unwrap_or_default()
        }
        HirKind::Alternation(branches) => {
            let branches: Vec<_> = branches.iter().map(required).collect();
            let texts = branches.concat();
            if texts.len() > MAX_CLUES || branches.iter().any(Vec::is_empty) { Vec::new() } else { texts }
        }
        _ => Vec::new(),
    }
}

fn shortest(texts: &[&[u8]]) -> usize {
    texts.iter().map(|text| text.len()).min().unwrap_or(0)
}
