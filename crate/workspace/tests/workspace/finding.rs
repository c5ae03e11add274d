use ripieno_search::Search;

use crate::{assert_refused, tree};

fn search(text: &str, pattern: &str, ignore_case: bool) -> Result<String, String> {
    let tree = tree(&[("f", text)]);
    let mut batch = String::new();
    tree.select("", "", 0)?.next_batch(&tree, 1, &mut batch);
    let mut search = Search::start(pattern, ignore_case)?;
    search.feed(batch.as_bytes())?;
    Ok(search.report())
}

#[test]
fn a_search_matches_line_by_line_whatever_the_line_ends() {
    let text = "\u{feff}fn a()\r\n\r\nÜber b\nfn\nc é";
    for (pattern, ignore_case, found) in [
        (r"^fn \w+\(\)$", false, "f:1:fn a()\n"),
        (r"fn\s+c", false, "No matches."),
        ("^$", false, "f:2:\n"),
        (r"über\s\bB", true, "f:3:Über b\n"),
        ("^fn$|c [éè]$", false, "f:4:fn\nf:5:c é\n"),
        (r"^[\w]\W.$", false, "f:5:c é\n"),
    ] {
        assert_eq!(search(text, pattern, ignore_case).unwrap(), found, "{pattern}");
    }
}

#[test]
fn long_lines_and_long_lists_are_cut_and_say_so() {
    let found = search(&format!("{0}needle{0}", "é".repeat(999)), "needle", false).unwrap();
    assert!(found.starts_with("f:1:…é") && found.contains("needle") && found.len() < 320, "{found}");
    assert_eq!(search(&"a\n".repeat(100), "a", false).unwrap().lines().last(), Some("f:100:a"));
    assert!(search(&"a\n".repeat(101), "a", false).unwrap().contains("f:100:a\n[More lines match."));
}

#[test]
fn no_pattern_runs_away() {
    assert_eq!(search(&format!("{}b", "a".repeat(100_000)), "^(a+)+$", false).unwrap(), "No matches.");
    assert_refused(search("", "((a{99}){99}){99}", false), "too complex");
    assert_refused(search("", &"(".repeat(3000), false), "not a valid");
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = (0..300_000).map(|_| if random.bool() { 'a' } else { 'b' }).collect();
    assert_refused(search(&noise, "a[ab]{40}c", false), "too complex");
}

#[test]
fn a_bad_pattern_says_what_to_do() {
    assert_refused(search("", "eval(", false), "unclosed group. Put \\ before");
    assert_refused(search("", "a(?=b)", false), "look-around");
    assert_refused(search("", r"a\nb", false), "one line at a time");
}

#[test]
fn a_glob_matches_at_any_depth() {
    let tree = tree(&[("a.ts", ""), ("src/b.tsx", ""), ("src/x/c.ts", ""), ("src.md", "")]);
    assert_eq!(tree.list_files("", "*.ts").unwrap(), "a.ts\nsrc/x/c.ts\n");
    assert_eq!(tree.list_files(".", "./src/**/*.{ts,tsx}").unwrap(), "src/b.tsx\nsrc/x/c.ts\n");
    assert_eq!(tree.list_files("src/", "!*.ts").unwrap(), "src/b.tsx\n");
    assert_eq!(tree.list_files("", "*.rs").unwrap(), "No files.");
    assert_refused(tree.list_files("lib", ""), "no file or folder lib");
    assert_refused(tree.list_files("", &"{a,b}".repeat(9)), "too complex");
}

#[test]
fn a_long_list_shows_folders() {
    let mut tree = tree(&[("README", "")]);
    for number in 0..250 {
        tree.add(&format!("src/{number}"), String::new()).unwrap();
    }
    assert_eq!(tree.list_files("", "").unwrap(), "README\nsrc/ (250 files)\n");
    assert!(
        tree.list_files("src", "").unwrap().ends_with("[50 more files. Narrow the list with path or glob.]")
    );
}
