//! An in-memory tree of text files that several agents share.
//!
//! A [`Tree`] holds the starting files and every change since, so it can be read at any step. A
//! change is all or nothing, and is refused if it would overwrite work that its author has not read.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(target_arch = "wasm32")]
mod bindings;
mod change;
mod diff;
mod file;
mod line_diff;
mod list;
mod patch;
mod path;
mod text;
mod tools;
mod tree;

pub use change::{Change, Draft, FileEdit};
pub use diff::{FileChange, Status};
pub use file::{Splice, Step};
pub use list::Selection;
pub use tools::{Outcome, ReadMark};
pub use tree::{Limits, MAX_FILE_BYTES, Tree};

/// A refusal is text for the model or the user: what is wrong, and what to do.
pub type Result<T> = std::result::Result<T, String>;
