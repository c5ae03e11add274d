//! A regular expression on an automaton, whose time is linear in the text whatever the pattern.

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_syntax::ParserBuilder;

use crate::clues::Clues;

const MAX_PATTERN_BYTES: usize = 4000;
const MAX_AUTOMATON_BYTES: usize = 500_000;
/// How often the automaton may outgrow its cache before a search gives up.
const MAX_CACHE_CLEARS: usize = 3;
const TOO_COMPLEX: &str = "The pattern is too complex. Use a simpler one, with smaller {n,m} counts.";

pub struct Pattern {
    dfa: DFA,
    cache: Cache,
    pub clues: Option<Clues>,
}

impl Pattern {
    pub fn new(pattern: &str, ignore_case: bool) -> Result<Self, String> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("The pattern is longer than {MAX_PATTERN_BYTES} bytes."));
        }
        let parse = |ignore_case| {
            let mut parser = ParserBuilder::new();
            parser.utf8(false).multi_line(true).crlf(true).nest_limit(50).case_insensitive(ignore_case);
            parser.build().parse(&with_ascii_classes(pattern)).map_err(|error| describe(&error))
        };
        let clues = Clues::new(&parse(false)?, ignore_case)?;
        let hir = parse(ignore_case)?;
        let nfa_config = thompson::Config::new()
            .utf8(false)
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let nfa =
            thompson::Compiler::new().configure(nfa_config).build_from_hir(&hir).map_err(|_| TOO_COMPLEX)?;
        let dfa_config = DFA::config().minimum_cache_clear_count(Some(MAX_CACHE_CLEARS));
        let dfa = DFA::builder().configure(dfa_config).build_from_nfa(nfa).map_err(|_| TOO_COMPLEX)?;
        Ok(Self { cache: dfa.create_cache(), dfa, clues })
    }

    /// Where the first match to end does so.
    pub fn find(&mut self, text: &[u8]) -> Result<Option<usize>, String> {
        let found = self.dfa.try_search_fwd(&mut self.cache, &Input::new(text).earliest(true));
        Ok(found.map_err(|_| TOO_COMPLEX)?.map(|end| end.offset()))
    }

    /// A position such that no line between `from` and its own has a match. Its own may have none either.
    pub fn candidate(&mut self, text: &[u8], from: usize) -> Result<Option<usize>, String> {
        match &mut self.clues {
            Some(clues) => Ok(clues.next(text, from)),
            None => Ok(self.find(&text[from..])?.map(|offset| from + offset)),
        }
    }
}

/// Makes `\w`, `\d`, `\s` and `\b` ASCII, as an automaton needs, and leaves letters and `.` Unicode.
fn with_ascii_classes(pattern: &str) -> String {
    let mut result = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            result.push(character);
            continue;
        }
        match characters.next() {
            Some('w') => result.push_str("[[:word:]]"),
            Some('W') => result.push_str("[[:^word:]]"),
            Some('d') => result.push_str("[[:digit:]]"),
            Some('D') => result.push_str("[[:^digit:]]"),
            Some('s') => result.push_str("[[:space:]]"),
            Some('S') => result.push_str("[[:^space:]]"),
            Some(edge @ ('b' | 'B')) => result.extend(['(', '?', '-', 'u', ':', '\\', edge, ')']),
            // Models escape these in `\<div\>`, where the library would see the edges of a word.
            Some(angle @ ('<' | '>')) => result.push(angle),
            other => result.extend(Some('\\').into_iter().chain(other)),
        }
    }
    result
}

fn describe(error: &regex_syntax::Error) -> String {
    let why = match error {
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        _ => "\\p{..} classes are not supported".into(),
    };
    format!(
        "The pattern is not a valid regular expression: {why}. Put \\ before ( [ {{ . * + ? to match them as text."
    )
}
