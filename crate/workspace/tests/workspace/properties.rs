use fastrand::Rng;

use crate::{envelope, text, tree};

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

#[test]
fn a_patch_made_from_an_edit_gives_that_edit() {
    for seed in 0..2000 {
        let random = &mut Rng::with_seed(seed);
        let (mut old, mut new, mut hunks) = (Vec::new(), Vec::new(), String::new());
        for number in 0..random.usize(1..30) {
            let line = format!("{}{number}", pick(random, &["", "  ", "é ", "+", "@@ ", "*** "]));
            match random.u8(..5) {
                0 => hunks += &format!("\n{}-{line}", pick(random, &["", "@@\n"])),
                1 => {
                    let added = pick(random, &["x", "-", "*** End Patch", "\t“”"]);
                    hunks += &format!("\n {line}\n+{added}");
                    new.extend([line.clone(), added.into()]);
                }
                2 => {
                    hunks += &format!("\n {line}");
                    new.push(line.clone());
                }
                _ => {
                    hunks += "\n@@";
                    new.push(line.clone());
                }
            }
            old.push(line);
        }
        let (bom, end) = (pick(random, &["", "\u{feff}"]), pick(random, &["\n", "\r\n"]));
        let last = if old.len() > 1 && random.bool() { "" } else { end };
        let saved =
            |lines: &[String]| [bom, &lines.join(end), if lines.is_empty() { "" } else { last }].concat();
        let mut tree = tree(&[("f", &saved(&old))]);
        let result = tree.apply_patch("a", &envelope(&format!("*** Update File: f{hunks}")));
        assert_eq!(result.is_ok(), old != new, "seed {seed}: {result:?}");
        assert_eq!(text(&tree, "f").unwrap(), saved(&new), "seed {seed}");
    }
}

#[test]
fn any_patch_applies_whole_or_not_at_all_and_every_step_can_be_replayed() {
    const FILES: [(&str, &str); 3] = [("a", "x\ny\n\nx"), ("b/c", "\u{feff}x\r\né\r\n"), ("d", "")];
    const HEADS: [&str; 5] = ["Add File", "Delete File", "Update File", "Update File", "Move to"];
    const LINES: [&str; 16] = [
        "+x",
        "+é",
        "+",
        "-x",
        "-é",
        "-",
        " x",
        " y",
        "",
        "@@",
        "@@ x",
        "@@ é @@",
        "*** End of File",
        "+\r",
        "é",
        "***",
    ];
    let mut applied = 0;
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let (mut live, mut replayed) = (tree(&FILES), tree(&FILES));
        let snapshot = |tree: &ripieno_workspace::Tree, step| -> Vec<_> {
            tree.paths(step)
                .map(|path| (path.to_string(), tree.text(path, step).unwrap().into_owned()))
                .collect()
        };
        let mut snapshots = vec![snapshot(&live, 0)];
        for _ in 0..100 {
            let mut lines = Vec::new();
            for _ in 0..random.usize(1..3) {
                lines.push(format!(
                    "*** {}: {}",
                    pick(random, &HEADS),
                    pick(random, &["a", "b", "b/c", "d", "e", ".."])
                ));
                lines.extend((0..random.usize(..4)).map(|_| pick(random, &LINES).to_string()));
            }
            match live.apply_patch("a", &envelope(&lines.join("\n"))).ok().and_then(|outcome| outcome.change)
            {
                Some(change) => {
                    replayed.replay(change).unwrap();
                    snapshots.push(snapshot(&live, live.step()));
                    applied += 1;
                }
                None => assert_eq!(Some(&snapshot(&live, live.step())), snapshots.last(), "seed {seed}"),
            }
        }
        for (step, files) in (0..).zip(&snapshots) {
            assert_eq!(&snapshot(&replayed, step), files, "seed {seed}");
            assert_eq!(replayed.diff(step, None).is_empty(), *files == snapshots[0], "seed {seed}");
        }
    }
    assert!(applied > 1000, "only {applied} patches applied");
}

#[test]
fn no_glob_panics() {
    let tree = tree(&[("a/b.é", ""), ("{a}/[b]", "")]);
    let pieces = ["{", "{{{{{{", "}", "}}}}}}", ",", "[", "]", "!", "-", "*", "**", "/", "\\", "?", "a", "é"];
    let random = &mut Rng::with_seed(1);
    let globs =
        (0..20_000).map(|_| (0..random.usize(1..10)).map(|_| pick(random, &pieces)).collect::<String>());
    let matched = globs.filter(|glob| tree.list_files("", glob).is_ok_and(|listing| listing != "No files."));
    assert!(matched.count() > 100);
}

#[test]
fn a_write_to_any_path_that_is_accepted_can_be_replayed() {
    let pieces = ["/", "/", ".", "..", "a", "C:", "/workspace", ".git", " ", "é"];
    let random = &mut Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let path: String = (0..random.usize(1..7)).map(|_| pick(random, &pieces)).collect();
        if let Ok(outcome) = tree(&[]).write_file("a", &path, "") {
            assert_eq!(tree(&[]).replay(outcome.change.unwrap()), Ok(()), "{path}");
            accepted += 1;
        }
    }
    assert!(accepted > 1000);
}
