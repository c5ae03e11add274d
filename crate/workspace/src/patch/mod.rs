//! The `apply_patch` format, which places each change by the lines around it and not by line numbers.

mod apply;
mod parse;

use std::fmt::Write;

use crate::change::Draft;
use crate::file::Extent;
use crate::tools::Outcome;
use crate::tree::Tree;
use crate::{Result, path};
use parse::Action;

impl Tree {
    /// Applies every part of `patch`, or none.
    pub fn apply_patch(&mut self, agent: &str, patch: &str) -> Result<Outcome> {
        let mut draft = Draft::default();
        let mut report = String::from("Applied the patch:");
        let mut effort = apply::Effort::default();
        for (path, action) in parse::parse(patch)? {
            let path = path::of_file(path)?;
            // Before any hunk can fail to match, so that the error names the real cause.
            self.check_read(agent, &path, Extent::Part)?;
            match (action, draft.text(self, &path)) {
                (Action::Add(_), Some(_)) => {
                    return Err(format!(
                        "{path} already exists. Use \"*** Update File:\", or delete it first."
                    ));
                }
                (Action::Add(text), None) => {
                    _ = write!(report, "\nA {path}");
                    draft.put(path, Some(text), None, Extent::Whole);
                }
                (_, None) => return Err(format!("{path} does not exist. Nothing was written.")),
                (Action::Delete, Some(_)) => {
                    _ = write!(report, "\nD {path}");
                    draft.put(path, None, None, Extent::Whole);
                }
                (Action::Update { move_to, hunks }, Some(old)) => {
                    let updated = apply::update(old, &hunks, &mut effort)
                        .map_err(|why| format!("Nothing was written. In {path}, {why}"))?;
                    match move_to.map(path::of_file).transpose()?.filter(|to| *to != path) {
                        Some(to) if draft.text(self, &to).is_some() => {
                            return Err(format!("{path} cannot move to {to}, which already exists."));
                        }
                        Some(to) => {
                            _ = write!(report, "\nR {path} -> {to}");
                            draft.put(path.clone(), None, None, Extent::Part);
                            draft.put(to, Some(updated.text), Some(path), Extent::Whole);
                        }
                        None => {
                            _ = write!(report, "\nM {path}");
                            draft.put(path, Some(updated.text), None, Extent::Part);
                        }
                    }
                    if let Some(line) = updated.ambiguous_line {
                        _ = write!(
                            report,
                            " (hunk 1 fits in several places, and went to the first: line {line})"
                        );
                    }
                }
            }
        }
        self.finish(agent, draft, report)
    }
}
