use crate::{assert_refused, envelope, text, tree};

fn updated(old: &str, hunks: &str) -> Result<String, String> {
    let mut tree = tree(&[("f", old)]);
    tree.apply_patch("a", &envelope(&format!("*** Update File: f\n{hunks}")))?;
    Ok(text(&tree, "f").unwrap())
}

#[test]
fn one_patch_adds_updates_moves_and_deletes() {
    let mut tree = tree(&[("a", "1\n"), ("b", "2\n"), ("c", "3\n")]);
    let patch = "*** Add File: d/e\n+x\n\n+y\n\n*** Add File: empty\n*** Update File: a\n@@\n-1\n+one\n\
                 *** Update File: b\n*** Move to: z\n*** Delete File: c";
    let outcome = tree.apply_patch("a", &envelope(patch)).unwrap();
    assert_eq!(outcome.text, "Applied the patch:\nA d/e\nA empty\nM a\nR b -> z\nD c");
    let files: Vec<_> = tree.paths(1).map(|path| format!("{path}={}", text(&tree, path).unwrap())).collect();
    assert_eq!(files, ["a=one\n", "d/e=x\n\ny\n", "empty=", "z=2\n"]);
}

#[test]
fn a_patch_that_fails_in_one_file_changes_none() {
    let mut tree = tree(&[("a", "1\n"), ("b", "2\n3\n")]);
    let patch = envelope("*** Update File: a\n-1\n+one\n*** Update File: b\n 2\n-4\n+four");
    assert_refused(
        tree.apply_patch("a", &patch),
        "In b, hunk 1 does not match: the file has no line \"4\" after \"2\"",
    );
    assert_eq!((tree.step(), text(&tree, "a").unwrap().as_str()), (0, "1\n"));
}

#[test]
fn later_parts_of_a_patch_see_the_earlier_ones() {
    let mut tree = tree(&[("a", "1\n")]);
    tree.apply_patch(
        "a",
        &envelope("*** Delete File: a\n*** Add File: a/b\n+2\n*** Update File: a/b\n-2\n+3"),
    )
    .unwrap();
    assert_eq!((text(&tree, "a"), text(&tree, "a/b")), (None, Some("3\n".into())));
}

#[test]
fn line_ends_the_bom_and_a_missing_last_newline_are_kept() {
    let hunk = "-a\n+A\n b\n+c";
    assert_eq!(updated("\u{feff}a\r\nb\r\n", hunk).unwrap(), "\u{feff}A\r\nb\r\nc\r\n");
    assert_eq!(updated("a\r\nb", hunk).unwrap(), "A\r\nb\r\nc");
    assert_eq!(updated("a\nb\r\nz\n", hunk).unwrap(), "A\nb\r\nc\r\nz\n");
    assert_eq!(updated("a\nb", " a\n-b").unwrap(), "a");
    assert_refused(updated("a\rb\r", hunk), "CR alone");
    assert_eq!(updated("", "+a").unwrap(), "a\n");
}

#[test]
fn anchors_choose_between_identical_lines() {
    let old = "class A:\n  def f():\n    pass\nclass B(A):\n  def f():\n    pass\n  def g():\n    pass\n";
    let changed_lines = |hunks| -> Vec<_> {
        let new = updated(old, hunks).unwrap();
        new.lines().enumerate().filter(|line| line.1.contains("new")).map(|line| line.0 + 1).collect()
    };
    assert_eq!(changed_lines("@@ class B(A):\n@@ def f():\n-    pass\n+    new"), [6]);
    assert_eq!(changed_lines("@@ class B\n-    pass\n+    new"), [6]);
    assert_eq!(changed_lines("@@ def g(): @@\n   def g():\n-    pass\n+    new"), [8]);
    assert_eq!(
        changed_lines("@@ class B(A):\n-    pass\n+    new\n@@ class B(A):\n-    pass\n+    new"),
        [6, 8]
    );
    assert_eq!(changed_lines("-    pass\n+    new\n*** End of File"), [8]);
    assert_eq!(changed_lines("@@ class A:\n+  new"), [2]);
    assert_eq!(changed_lines("@@\n+new"), [9]);
}

#[test]
fn an_anchor_that_is_not_there_matters_only_if_the_hunk_needs_it() {
    assert_eq!(updated("a\nb\n", "@@ -2,1 +2,1 @@\n-b\n+c").unwrap(), "a\nc\n");
    assert_refused(updated("b\nb\n", "@@ def gone():\n-b\n+c"), "has no sure place");
    assert_refused(updated("a\n", "@@ def gone():\n+c"), "has no sure place");
}

#[test]
fn a_hunk_that_fits_twice_takes_the_first_place_and_says_so() {
    let mut tree = tree(&[("f", "x\na\na\n")]);
    let outcome = tree.apply_patch("a", &envelope("*** Update File: f\n-a\n+b")).unwrap();
    assert!(outcome.text.ends_with("went to the first: line 2)"), "{}", outcome.text);
    assert_eq!(text(&tree, "f").unwrap(), "x\nb\na\n");
}

#[test]
fn loose_context_is_found_but_not_rewritten() {
    assert_eq!(updated("\tsay(“hi”)  \nb\n", "   say(\"hi\")\n-b\n+c").unwrap(), "\tsay(“hi”)  \nc\n");
    assert_eq!(updated("  a\na\n", "-a\n+b").unwrap(), "  a\nb\n");
    assert_eq!(updated("a\n\nb\n", " a\n\n-b\n+c\n\n").unwrap(), "a\n\nc\n");
}

#[test]
fn markers_inside_a_hunk_are_text() {
    assert_eq!(updated("*** End Patch\na\n", " *** End Patch\n-a\n+@@ b").unwrap(), "*** End Patch\n@@ b\n");
}

#[test]
fn wrappers_and_windows_text_around_a_patch_change_nothing() {
    let patch = envelope("*** Update File: f\n@@\n-a\n+b");
    for wrapped in [
        format!("```diff\n{patch}```"),
        format!("apply_patch <<'EOF'\n{patch}EOF\n"),
        format!("\u{feff}\n{}", patch.replace('\n', "\r\n")),
    ] {
        let mut tree = tree(&[("f", "a\n")]);
        tree.apply_patch("a", &wrapped).unwrap();
        assert_eq!(text(&tree, "f").unwrap(), "b\n");
    }
}

#[test]
fn a_bad_patch_gets_a_message_that_names_the_cause() {
    for (patch, words) in [
        (String::new(), "names no file"),
        ("--- a/f\n+++ b/f\n".into(), "Line 1 of the patch is \"--- a/f\". Expected \"*** Begin Patch\""),
        ("*** Begin Patch\n*** Update File: f\n-a\n+b".into(), "may be cut off"),
        (envelope("*** Delete File: g") + "*** Delete File: f", "Line 4"),
        (envelope("*** Update File: f\na"), "Line 3 of the patch is \"a\""),
        (envelope("*** Update File: f\n a"), "no line that starts with + or -"),
        (envelope("*** Update File: f\n-b\n@@\n-a"), "Put hunks in file order"),
        (envelope("*** Add File: h\ntext"), "+ before each line"),
        (envelope("*** Add File: f\n+x"), "already exists"),
        (envelope("*** Update File: f\n*** Move to: g"), "already exists"),
        (envelope("*** Delete File: h"), "does not exist"),
        (envelope("*** Update File: f\n*** Move to: ../f"), "outside the workspace"),
        (envelope(&"*** Add File: h\n".repeat(5001)), "5000 files"),
        (envelope("*** Delete File: g").replace('\n', "\r"), "CR alone"),
        ("x".repeat(16_000_001), "over the limit"),
    ] {
        let mut tree = tree(&[("f", "a\nb\n"), ("g", "")]);
        assert_refused(tree.apply_patch("a", &patch), words);
        assert_eq!(tree.step(), 0);
    }
}

#[test]
fn a_hunk_that_nearly_fits_everywhere_is_given_up() {
    assert_refused(updated(&"a\n".repeat(100_000), &format!("{}-b", " a\n".repeat(50_000))), "too costly");
}
