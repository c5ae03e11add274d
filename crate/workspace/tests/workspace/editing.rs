use ripieno_workspace::{Limits, Tree};

use crate::{assert_refused, text, tree};

#[test]
fn no_spelling_of_a_path_leaves_the_root() {
    let mut tree = tree(&[]);
    for path in ["../x", "a/../../x", "/etc/x", "/workspace/../x", "/workspaces/x", "C:/x", "./C:/x"] {
        assert_refused(tree.write_file("a", path, ""), "outside the workspace");
    }
    for path in [".git/config", "a/.GIT/x", ".git./x", "GIT~1/x"] {
        assert_refused(tree.write_file("a", path, ""), "inside .git");
    }
    assert_refused(tree.write_file("a", "..\\x", ""), "backslash");
    assert_refused(tree.write_file("a", "a\nb", ""), "control character");
    assert_refused(tree.write_file("a", "a/", ""), "names a folder");
    for path in ["./a//b", "/workspace/a/b", "a/c/../b"] {
        tree.write_file("a", path, path).unwrap();
    }
    assert_eq!(tree.paths(3).collect::<Vec<_>>(), ["a/b"]);
}

#[test]
fn a_path_is_never_both_a_file_and_a_folder() {
    let mut tree = tree(&[("a/b", ""), ("a.txt", "")]);
    assert_refused(tree.write_file("a", "a", ""), "a is a folder");
    assert_refused(tree.write_file("a", "a/b/c", ""), "a/b is a file");
    assert_refused(tree.add("a", String::new()), "both a file and a folder");
    assert_refused(tree.add("./a/b", String::new()), "given twice");
}

#[test]
fn limits_are_exact_and_a_refusal_loses_nothing() {
    let mut tree = Tree::new(Limits { max_bytes: 4, max_files: 2 });
    tree.add("a", "123".into()).unwrap();
    assert_refused(tree.write_file("a", "b", "12"), "maxBytes");
    tree.write_file("a", "a", "1234").unwrap();
    tree.write_file("a", "b", "").unwrap();
    assert_refused(tree.write_file("a", "c", ""), "maxFiles");
    assert_refused(tree.write_file("a", "a", "\0"), "NUL");
    assert_refused(tree.edit_file("a", "a", "1", &"x".repeat(8_000_001), true), "for one file");
    assert_eq!(text(&tree, "a").unwrap(), "1234");
}

#[test]
fn a_model_reads_plain_text_in_pages() {
    let long = "é".repeat(30_000);
    let mut tree = tree(&[("f", "\u{feff}a\r\nb\r\nc"), ("empty", ""), ("src/Long.js", &long)]);
    let mut read = |path, offset, limit| tree.read_file("a", path, offset, limit).map(|outcome| outcome.text);
    assert_eq!(read("f", 1, 9).unwrap(), "a\nb\nc");
    assert_eq!(read("f", 2, 1).unwrap(), "b\n[Lines 2 to 2 of 3. Read on with offset 3.]");
    assert_eq!(read("empty", 1, 9).unwrap(), "[The file is empty.]");
    assert!(read("src/Long.js", 1, 9).unwrap().ends_with("é\n[Line 1 is cut: it has 60000 bytes.]\n"));
    assert_refused(read("f", 4, 1), "only 3 lines");
    assert_refused(read("src", 1, 1), "is a folder");
    assert_refused(read("long.js", 1, 1), "There is src/Long.js");
}

#[test]
fn a_replaced_file_keeps_its_line_ends_and_bom() {
    let mut tree = tree(&[("f", "\u{feff}a\r\n")]);
    tree.write_file("a", "f", "b\nc\n").unwrap();
    assert_eq!(text(&tree, "f").unwrap(), "\u{feff}b\r\nc\r\n");
    assert!(tree.write_file("a", "f", "b\nc\n").unwrap().change.is_none());
}

#[test]
fn an_edit_matches_across_any_line_ends_and_leaves_the_others_alone() {
    let mut tree = tree(&[("f", "\u{feff}a\r\nb\r\nc\nd\r\n")]);
    tree.edit_file("a", "f", "a\nb", "1\n2", false).unwrap();
    tree.edit_file("a", "f", "\nc", "\n3", false).unwrap();
    tree.edit_file("a", "f", "d\n", "", false).unwrap();
    assert_eq!(text(&tree, "f").unwrap(), "\u{feff}1\r\n2\r\n3\n");
}

#[test]
fn an_edit_needs_one_sure_place() {
    let mut tree = tree(&[("f", "aaa b b")]);
    assert_refused(tree.edit_file("a", "f", "aa", "x", false), "more than once");
    assert_refused(tree.edit_file("a", "f", "z", "x", false), "is not in f");
    assert_refused(tree.edit_file("a", "f", "", "x", true), "empty");
    assert_eq!(tree.edit_file("a", "f", "b", "bb", true).unwrap().text, "Edited f in 2 places.");
    assert_eq!(text(&tree, "f").unwrap(), "aaa bb bb");
}
