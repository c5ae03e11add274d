use ripieno_workspace::{Draft, Splice, Tree};

use crate::{assert_refused, envelope, text, tree};

const STALE: &str = "f was changed by b since you read it";

fn after_b_wrote() -> Tree {
    let mut tree = tree(&[("f", "1\n2\n3\n")]);
    tree.read_file("a", "f", 1, 9).unwrap();
    tree.edit_file("b", "f", "3", "three", false).unwrap();
    tree
}

#[test]
fn every_kind_of_stale_write_is_refused_and_names_the_other_agent() {
    let mut tree = after_b_wrote();
    assert_refused(tree.write_file("a", "f", ""), STALE);
    assert_refused(tree.edit_file("a", "f", "1", "", false), STALE);
    assert_refused(tree.edit_file("a", "f", "3", "", false), STALE);
    for body in ["*** Update File: f\n-3", "*** Delete File: f", "*** Update File: f\n*** Move to: g"] {
        assert_refused(tree.apply_patch("a", &envelope(body)), STALE);
    }
    let mut draft = Draft::default();
    draft.write("new", Some(String::new()), None).unwrap();
    draft.write("./f", None, None).unwrap();
    assert_refused(tree.commit("a", draft), STALE);
    assert_refused(tree.write_file("never read it", "f", ""), STALE);
    assert_eq!(tree.step(), 1);
}

#[test]
fn reading_again_allows_the_write_and_makes_the_other_agent_stale() {
    let mut tree = after_b_wrote();
    assert!(tree.read_file("a", "f", 1, 9).unwrap().read.unwrap().whole);
    assert_eq!(tree.read_file("a", "f", 1, 9).unwrap().read, None);
    assert_refused(tree.write_file("a", "f", "x"), "together with your read");
    tree.settle_reads("a");
    tree.write_file("a", "f", "x").unwrap();
    tree.write_file("a", "f", "y").unwrap();
    assert_refused(tree.write_file("b", "f", ""), "changed by a");
}

#[test]
fn reading_a_part_allows_an_edit_but_not_a_replacement() {
    let mut tree = after_b_wrote();
    tree.read_file("a", "f", 1, 1).unwrap();
    tree.edit_file("a", "f", "1", "one", false).unwrap();
    assert_refused(tree.write_file("a", "f", ""), "only a part");
    tree.read_file("a", "f", 1, 1).unwrap();
    tree.read_file("a", "f", 3, 1).unwrap();
    assert_refused(tree.apply_patch("a", &envelope("*** Delete File: f")), "only a part");
    tree.read_file("a", "f", 2, 2).unwrap();
    tree.settle_reads("a");
    tree.write_file("a", "f", "").unwrap();
}

#[test]
fn output_counts_as_a_read_only_if_it_holds_the_whole_file() {
    let mut tree = after_b_wrote();
    assert_eq!(tree.shown("a", "f", "f:three\n"), None);
    assert_refused(tree.write_file("a", "f", ""), STALE);
    assert!(tree.shown("a", "f", "== f\n1\n2\nthree\n").is_some());
    tree.settle_reads("a");
    tree.write_file("a", "f", "").unwrap();
}

#[test]
fn a_deleted_file_comes_back_only_once_the_writer_has_been_told() {
    let mut tree = tree(&[("f", "1")]);
    tree.apply_patch("b", &envelope("*** Delete File: f")).unwrap();
    assert_refused(tree.write_file("a", "f", "2"), "deleted or moved by b");
    tree.write_file("a", "f", "2").unwrap();
}

#[test]
fn a_change_records_only_what_differs() {
    let old: String = (0..1000).map(|line| format!("line {line}\n")).collect();
    let mut tree = tree(&[("f", &old)]);
    let new = old.replace("line 1\n", "line é\n").replace("line 998", "998");
    let change = tree.write_file("a", "f", &new).unwrap().change.unwrap();
    assert_eq!(
        change.files[0].splices,
        Some(vec![Splice(12, 1, "é".into()), Splice(8872, 5, String::new())])
    );
}

#[test]
fn a_recorded_change_that_does_not_fit_is_refused() {
    let change = tree(&[("f", "abc")]).edit_file("a", "f", "b", "x", false).unwrap().change.unwrap();
    for other in ["", "é"] {
        assert_refused(tree(&[("f", other)]).replay(change.clone()), "does not fit f");
    }
    let mut tree = tree(&[("f", "abc")]);
    tree.replay(change.clone()).unwrap();
    assert_refused(tree.replay(change), "Change 1 follows change 1");
    assert_eq!(text(&tree, "f").unwrap(), "axc");
}

#[test]
fn a_small_change_to_a_long_file_has_a_small_diff() {
    let distinct: String = (0..5000).map(|line| format!("{line}\n")).collect();
    let repetitive: String = (0..5000).map(|line| format!("{}\n", line * line % 97)).collect();
    for (old, added) in [(distinct, 2000), (repetitive, 20)] {
        let mut tree = tree(&[("f", &old)]);
        tree.write_file("a", "f", &format!("{}{old}last\n", "new\n".repeat(added))).unwrap();
        let change = &tree.changes(1)[0];
        assert_eq!((change.added, change.removed), (added + 1, 0));
    }
}
