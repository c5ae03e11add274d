//! The tree through its public API. The diff is checked against git in wasm-tests/workspace.

mod editing;
mod finding;
mod patching;
mod properties;
mod sharing;

use ripieno_workspace::{Limits, Tree};

const LIMITS: Limits = Limits { max_bytes: 100_000_000, max_files: 10_000 };

fn tree(files: &[(&str, &str)]) -> Tree {
    let mut tree = Tree::new(LIMITS);
    for (path, text) in files {
        tree.add(path, text.to_string()).unwrap();
    }
    tree
}

fn text(tree: &Tree, path: &str) -> Option<String> {
    tree.text(path, tree.step()).map(Into::into)
}

fn envelope(body: &str) -> String {
    format!("*** Begin Patch\n{body}\n*** End Patch\n")
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, words: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(words), "{message}");
}
