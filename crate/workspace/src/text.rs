//! Models read and write plain LF text. Files keep their own line ends and byte order mark.

const BOM: &str = "\u{feff}";

/// The byte order mark, if any, and the rest.
pub fn split_bom(text: &str) -> (&str, &str) {
    text.split_at(if text.starts_with(BOM) { BOM.len() } else { 0 })
}

/// A line's content and its line end.
pub fn split_end(line: &str) -> (&str, &str) {
    let content = line.strip_suffix('\n').map_or(line, |rest| rest.strip_suffix('\r').unwrap_or(rest));
    line.split_at(content.len())
}

/// The lines, each with its line end.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n')
}

/// The line end that most of the lines have.
pub fn usual_end(text: &str) -> &'static str {
    let lead: isize = lines(text)
        .map(|line| match split_end(line).1.len() {
            2 => 1,
            1 => -1,
            _ => 0,
        })
        .sum();
    if lead > 0 { "\r\n" } else { "\n" }
}

/// `text` with every line end replaced by `end`.
pub fn with_ends(text: &str, end: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for (content, old_end) in lines(text).map(split_end) {
        result.push_str(content);
        if !old_end.is_empty() {
            result.push_str(end);
        }
    }
    result
}

/// The last character boundary at or before `at`. `str::floor_char_boundary` needs Rust 1.91.
pub fn floor_boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// As much of `text` as a message should quote.
pub fn excerpt(text: &str) -> &str {
    &text[..floor_boundary(text, 200)]
}
