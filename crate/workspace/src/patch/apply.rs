//! Places hunks in a file, top to bottom. Lines that a hunk keeps stay as they are, byte for byte.

use super::parse::{Hunk, Sign};
use crate::Result;
use crate::text::{excerpt, lines, split_bom, split_end, usual_end};

/// The bytes that one patch may compare or copy, so that no patch holds the thread for long.
const MAX_EFFORT: usize = 200_000_000;

type Likeness = fn(&str, &str) -> bool;

/// From strict to loose. A strict match anywhere wins over a looser one that comes earlier.
const LIKENESSES: [Likeness; 4] = [
    |a, b| a == b,
    |a, b| a.trim_end() == b.trim_end(),
    |a, b| a.trim() == b.trim(),
    |a, b| a.trim().chars().map(plain).eq(b.trim().chars().map(plain)),
];

/// Models often quote typographic punctuation in its ASCII form.
fn plain(character: char) -> char {
    match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        _ if character.is_whitespace() => ' ',
        _ => character,
    }
}

#[derive(Default)]
pub struct Effort(usize);

impl Effort {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.0 += bytes + 4;
        if self.0 > MAX_EFFORT {
            return Err("is too costly to place. Send fewer hunks, with exact and distinctive lines.".into());
        }
        Ok(())
    }
}

pub struct Updated {
    pub text: String,
    /// Where the first hunk went, if nothing told it from a later place that fits as well.
    pub ambiguous_line: Option<usize>,
}

pub fn update(old: &str, hunks: &[Hunk], effort: &mut Effort) -> Result<Updated> {
    effort.spend(4 * old.len()).map_err(|why| format!("the patch {why}"))?;
    let (bom, body) = split_bom(old);
    let file: Vec<_> = lines(body).map(split_end).collect();
    let mut finder = Finder { file: &file, effort };
    let mut result = Vec::with_capacity(file.len());
    let (mut cursor, mut ambiguous_line, mut last_anchors) = (0, None, &[][..]);
    for (index, hunk) in hunks.iter().enumerate() {
        let failed = |why| format!("hunk {} {why}", index + 1);
        let place = finder.place(hunk, cursor, last_anchors).map_err(failed)?;
        if index == 0 && hunk.anchors.is_empty() && finder.fits_again(hunk, place).map_err(failed)? {
            ambiguous_line = Some(place + 1);
        }
        result.extend_from_slice(&file[cursor..place]);
        (cursor, last_anchors) = (place, &hunk.anchors);
        // An inserted line ends like the line that it replaces or follows.
        let mut end = "";
        for &(sign, content) in &hunk.lines {
            match sign {
                Sign::Insert => result.push((content, end)),
                Sign::Keep => result.push(file[cursor]),
                Sign::Remove => {}
            }
            if sign != Sign::Insert {
                end = file[cursor].1;
                cursor += 1;
            }
        }
    }
    result.extend_from_slice(&file[cursor..]);

    let usual = usual_end(body);
    let mut text = String::with_capacity(old.len());
    text.push_str(bom);
    for (index, &(content, end)) in result.iter().enumerate() {
        text.push_str(content);
        if index + 1 < result.len() || body.is_empty() || body.ends_with('\n') || content.is_empty() {
            text.push_str(if end.is_empty() { usual } else { end });
        }
    }
    Ok(Updated { text, ambiguous_line })
}

fn quoted_lines<'a>(hunk: &Hunk<'a>) -> Vec<&'a str> {
    hunk.lines.iter().filter(|line| line.0 != Sign::Insert).map(|line| split_bom(line.1).1).collect()
}

struct Finder<'a> {
    /// Each line's content and end.
    file: &'a [(&'a str, &'a str)],
    effort: &'a mut Effort,
}

impl Finder<'_> {
    /// The line where `hunk` starts, at or after `cursor`.
    fn place(&mut self, hunk: &Hunk, cursor: usize, last_anchors: &[&str]) -> Result<usize> {
        // The anchors that the last hunk had too are already behind the cursor.
        let shared = hunk.anchors.iter().zip(last_anchors).take_while(|(a, b)| a == b).count();
        let quoted = quoted_lines(hunk);
        let passed =
            if quoted.is_empty() { shared.min(hunk.anchors.len().saturating_sub(1)) } else { shared };
        let (mut from, mut lost) = (cursor, None);
        for anchor in &hunk.anchors[passed..] {
            match self.anchor(anchor, from)? {
                Some(line) => from = line + 1,
                None => lost = Some(excerpt(anchor)),
            }
        }
        let unanchored = |anchor| {
            format!("has no sure place: \"@@ {anchor}\" is not a line of the file after the hunk before it.")
        };
        if quoted.is_empty() {
            let place = if hunk.anchors.is_empty() || hunk.at_end { self.file.len() } else { from };
            return lost.map_or(Ok(place), |anchor| Err(unanchored(anchor)));
        }
        if hunk.at_end
            && let Some(place) =
                self.find(&quoted, self.file.len().saturating_sub(quoted.len()).max(cursor))?
        {
            return Ok(place);
        }
        // A hunk may quote its anchor again as its first line.
        let repeats_anchor = from > cursor && self.file[from - 1].0.trim() == quoted[0].trim();
        match (self.find(&quoted, from - usize::from(repeats_anchor))?, lost) {
            (Some(place), Some(anchor)) if self.fits_again(hunk, place)? => Err(unanchored(anchor)),
            (Some(place), _) => Ok(place),
            (None, _) => Err(self.explain(&quoted)?),
        }
    }

    fn fits_again(&mut self, hunk: &Hunk, place: usize) -> Result<bool> {
        // Compares with the file's own lines, which a loose match may have spelled otherwise.
        let matched = &self.file[place..place + quoted_lines(hunk).len()];
        let matched: Vec<_> = matched.iter().map(|line| line.0).collect();
        Ok(!matched.is_empty() && self.find_like(&matched, place + 1, LIKENESSES[0])?.is_some())
    }

    /// An anchor is a whole line, or else the start of one: `class Cart` for `class Cart(Base):`.
    fn anchor(&mut self, anchor: &str, from: usize) -> Result<Option<usize>> {
        let starts_with: Likeness = |line, anchor| {
            let in_word = |next: char| next.is_ascii_alphanumeric() || next == '_';
            line.trim_start().strip_prefix(anchor.trim()).is_some_and(|rest| !rest.starts_with(in_word))
        };
        match self.find(&[anchor], from)? {
            None => self.find_like(&[anchor], from, starts_with),
            found => Ok(found),
        }
    }

    fn find(&mut self, quoted: &[&str], from: usize) -> Result<Option<usize>> {
        for alike in LIKENESSES {
            if let Some(place) = self.find_like(quoted, from, alike)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    fn find_like(&mut self, quoted: &[&str], from: usize, alike: Likeness) -> Result<Option<usize>> {
        for (offset, window) in self.file.get(from..).unwrap_or(&[]).windows(quoted.len()).enumerate() {
            let mut compared = 0;
            let fits = window.iter().zip(quoted).all(|(line, wanted)| {
                compared += 4 + line.0.len().max(wanted.len()) / 4;
                alike(line.0, wanted)
            });
            self.effort.spend(compared)?;
            if fits {
                return Ok(Some(from + offset));
            }
        }
        Ok(None)
    }

    /// Why `quoted` was not found, in terms that let the model mend its patch.
    fn explain(&mut self, quoted: &[&str]) -> Result<String> {
        if let [(only, _)] = self.file
            && only.contains('\r')
        {
            return Ok("does not match, since the file's lines end in CR alone. Use write_file.".into());
        }
        if let Some(place) = self.find(quoted, 0)? {
            return Ok(format!(
                "fits only at line {}, above its @@ line or the hunk before it. Put hunks in file order.",
                place + 1
            ));
        }
        // The longest start of the hunk that is somewhere in the file.
        let (mut found, mut missing) = (0, quoted.len());
        while found + 1 < missing {
            let middle = found.midpoint(missing);
            *(if self.find(&quoted[..middle], 0)?.is_some() { &mut found } else { &mut missing }) = middle;
        }
        let after =
            if found == 0 { String::new() } else { format!(" after \"{}\"", excerpt(quoted[found - 1])) };
        Ok(format!(
            "does not match: the file has no line \"{}\"{after}. Read the file and quote it exactly.",
            excerpt(quoted[found])
        ))
    }
}
