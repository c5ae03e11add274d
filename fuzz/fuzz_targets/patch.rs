//! The input is a patch, then optionally a NUL and the text of the file `a`. No patch may panic,
//! a refused one changes nothing, and the record of an applied one repeats it exactly.

#![no_main]

use libfuzzer_sys::fuzz_target;
use ripieno_workspace::{Limits, Tree};

fn tree(text: &str) -> Tree {
    let mut tree = Tree::new(Limits { max_bytes: 1_000_000, max_files: 1000 });
    for (path, text) in [("a", text), ("b/c", "\u{feff}x\r\né\r\n"), ("d", "")] {
        tree.add(path, text.replace('\0', "")).unwrap();
    }
    tree
}

fn files(tree: &Tree) -> Vec<(&str, String)> {
    let step = tree.step();
    tree.paths(step).map(|path| (path, tree.text(path, step).unwrap().into_owned())).collect()
}

fuzz_target!(|input: &str| {
    let (patch, text) = input.split_once('\0').unwrap_or((input, "x\n  y\n\nx"));
    // Half of the inputs skip the search for the markers.
    let wrapped = format!("*** Begin Patch\n*** Update File: a\n{patch}\n*** End Patch");
    let patch = if input.len() % 2 == 0 { patch } else { &wrapped };

    let (mut live, mut replayed) = (tree(text), tree(text));
    let change = live.apply_patch("/root", patch).ok().and_then(|outcome| outcome.change);
    assert_eq!(live.diff(live.step(), None).is_empty(), change.is_none());
    if let Some(change) = change {
        replayed.replay(change).unwrap();
    }
    assert_eq!(files(&live), files(&replayed));
});
