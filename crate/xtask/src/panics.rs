//! Turns every panic of a release build into a bare trap, which stable Rust has no flag for.
//!
//! The host reports a trap just as it would a panic. What goes is the code that leads straight to one, and
//! then all that only such code used: messages, their formatting, its tables, and source locations. Bytes
//! are overwritten in place, and `wasm-opt` drops the padding.

use std::collections::HashSet;
use std::error::Error;

use wasmparser::{BinaryReaderError, FunctionBody, Operator};

use crate::linked::{Linked, Span};

const UNREACHABLE: u8 = 0;

pub fn strip(module: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let linked = Linked::read(module)?;
    if linked.data.is_empty() {
        return Err("the module has no symbols: link it with --emit-relocs".into());
    }
    let mut is_dropped = vec![false; module.len()];
    for body in linked.functions.iter().flatten() {
        for span in doomed_code(body)? {
            is_dropped[span].fill(true);
        }
    }

    let mut used = HashSet::new();
    let mut reached = linked.exported.clone();
    while let Some(span) = reached.pop() {
        if !is_location(&span, &linked, module) && used.insert(span.clone()) {
            let references = linked.references_in(&span).iter().filter(|(at, _)| !is_dropped[*at]);
            reached.extend(references.map(|(_, target)| target.clone()));
        }
    }

    for body in linked.functions.iter().flatten().filter(|body| !used.contains(&body.range())) {
        // Its last byte is its `end`.
        is_dropped[body.get_operators_reader()?.original_position()..body.range().end - 1].fill(true);
    }
    let (kept, unused): (Vec<_>, Vec<_>) = linked.data.iter().partition(|span| used.contains(span));
    unused.into_iter().for_each(|span| is_dropped[span.clone()].fill(true));
    kept.into_iter().for_each(|span| is_dropped[span.clone()].fill(false));
    // That opcode is also the byte that blank data is made of.
    Ok(module.iter().zip(is_dropped).map(|(byte, drops)| if drops { UNREACHABLE } else { *byte }).collect())
}

/// Each run of instructions that ends in a trap, with no branch on the way.
fn doomed_code(body: &FunctionBody<'_>) -> Result<Vec<Span>, BinaryReaderError> {
    use Operator::{Block, Br, BrIf, BrTable, Else, End, If, Loop, Return, Unreachable};
    let mut instructions = body.get_operators_reader()?;
    let (mut doomed, mut start) = (Vec::new(), instructions.original_position());
    while !instructions.eof() {
        match instructions.read()? {
            Unreachable => doomed.push(start..instructions.original_position()),
            Block { .. } | Loop { .. } | If { .. } | Else | End => start = instructions.original_position(),
            Br { .. } | BrIf { .. } | BrTable { .. } | Return => start = instructions.original_position(),
            _ => {}
        }
    }
    Ok(doomed)
}

/// Whether `span` is a `Location`: a source path's address and length, a line and a column. Functions such
/// as `unwrap` are handed one, and only a panic reads it.
fn is_location(span: &Span, linked: &Linked<'_>, module: &[u8]) -> bool {
    span.len() == 16
        && matches!(linked.references_in(span), [(at, path)] if *at == span.start && module[path.clone()].ends_with(b".rs\0"))
}
