//! Turns every panic of a release build into a bare trap, which stable Rust has no flag for.
//!
//! The host reports a trap just as it would a panic. What goes is the code that words the message, and the
//! file and line of each place that can panic.

use walrus::ir::{Instr, InstrSeqId, Visitor, dfs_in_order};
use walrus::{ConstExpr, DataKind, FunctionKind, LocalFunction, Module, ir};

pub fn strip(module: &mut Module) {
    for function in module.funcs.iter_mut() {
        // Only panics format for debugging, but the function table keeps those functions alive.
        let is_debug = function.name.as_ref().is_some_and(|name| name.contains("::fmt::Debug>::fmt"));
        let FunctionKind::Local(function) = &mut function.kind else { continue };
        if is_debug || never_returns(function) {
            let mut body = function.builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
        }
    }
    let ids: Vec<_> = module.data.iter().map(|data| data.id()).collect();
    for id in ids {
        let data = module.data.get_mut(id);
        if let DataKind::Active { offset: ConstExpr::Value(ir::Value::I32(start)), .. } = data.kind {
            blank_locations(&mut data.value, start as usize);
        }
    }
}

/// In a module with no threads and no exit, only the panic machinery never returns.
fn never_returns(function: &LocalFunction) -> bool {
    struct Exits {
        body: InstrSeqId,
        found: bool,
    }

    impl Visitor<'_> for Exits {
        fn visit_instr(&mut self, instruction: &Instr, _: &walrus::InstrLocId) {
            self.found |= match instruction {
                Instr::Return(_) | Instr::ReturnCall(_) | Instr::ReturnCallIndirect(_) => true,
                Instr::Br(ir::Br { block }) | Instr::BrIf(ir::BrIf { block }) => *block == self.body,
                Instr::BrTable(table) => table.default == self.body || table.blocks.contains(&self.body),
                _ => false,
            };
        }
    }

    let mut exits = Exits { body: function.entry_block(), found: false };
    dfs_in_order(&mut exits, function, function.entry_block());
    !exits.found && matches!(function.block(exits.body).instrs.last(), Some((Instr::Unreachable(_), _)))
}

/// Zeroes each `Location` (a path's address and length, a line and a column) and the path that it names.
fn blank_locations(data: &mut [u8], start: usize) {
    let word = |at: usize| u32::from_le_bytes([data[at], data[at + 1], data[at + 2], data[at + 3]]) as usize;
    let mut unused = Vec::new();
    for at in (start.next_multiple_of(4) - start..data.len().saturating_sub(15)).step_by(4) {
        let Some(path) = word(at).checked_sub(start).map(|from| from..from + word(at + 4) + 1) else {
            continue;
        };
        let is_path = |text: &[u8]| {
            text.strip_suffix(b".rs\0").is_some_and(|stem| stem.iter().all(u8::is_ascii_graphic))
        };
        if data.get(path.clone()).is_some_and(is_path) {
            unused.extend([at..at + 16, path]);
        }
    }
    for range in unused {
        data[range].fill(0);
    }
}
