//! Forks and compaction: what an agent's context starts with, and what it keeps.

use ripieno::{ErrorCode, Replay};
use serde_json::{Value, json};

use crate::harness::*;

/// The first request of a child that is spawned in the root's third turn.
fn forked(options: Value, arguments: Value) -> Vec<Entry> {
    let mut tree = Tree::new(options).root([
        calls([tool("lookup", "DROPPED output"), spawn("old")])
            .saying("DROPPED remark")
            .thinking("DROPPED thought"),
        say("Answer one.").taking(5),
        say("Answer two."),
        say("Answer three.").thinking("DROPPED thought"),
        calls([spawn_with("a", arguments), wait()]),
        say("Done."),
    ]);
    tree = tree
        .script("/root/old", [calls([message("/root", "DROPPED mail")]), say("DROPPED result").taking(2)]);
    for question in ["Question one.", "Question two.", "Spawn a sub-agent."] {
        tree.run(question);
    }
    tree.last_request("/root/a").input.clone()
}

/// The texts between the notes that open and close the background.
fn background(input: &[Entry]) -> Vec<&str> {
    let text = |entry| match entry {
        &Entry::User(ref text) | &Entry::Assistant(ref text) => &**text,
        other => panic!("a fork kept {other:?}"),
    };
    let texts: Vec<&str> = input.iter().map(text).collect();
    let [opening, kept @ .., closing, task] = &texts[..] else { panic!("{texts:?}") };
    assert!(opening.starts_with("Background") && closing.starts_with("End of background"), "{texts:?}");
    assert!(task.starts_with("Task for "), "{texts:?}");
    kept.to_vec()
}

#[test]
fn a_fork_keeps_questions_and_answers_as_background_and_ends_with_its_task() {
    let expected = [
        "Question one.",
        "Answer one.",
        "Answer two.",
        "Question two.",
        "Answer three.",
        "Spawn a sub-agent.",
    ];
    for turns in [json!({}), json!({"fork_turns": " ALL "}), json!({"fork_turns": "99"})] {
        assert_eq!(background(&forked(json!({}), turns)), expected);
    }
}

#[test]
fn a_fork_of_the_last_turns_counts_the_running_one() {
    assert_eq!(background(&forked(json!({}), json!({"fork_turns": "1"}))), ["Spawn a sub-agent."]);
    let two = forked(json!({"forkTurns": 2}), json!({}));
    assert_eq!(background(&two), ["Question two.", "Answer three.", "Spawn a sub-agent."]);
}

#[test]
fn a_fresh_child_has_only_its_task() {
    let by_role = json!({"roles": {"fresh": {"forkTurns": "none"}}});
    for (options, arguments) in [
        (json!({}), json!({"fork_turns": "none"})),
        (json!({"forkTurns": "none"}), json!({})),
        (by_role, json!({"agent_type": "fresh", "fork_turns": "all"})),
    ] {
        assert_eq!(forked(options, arguments), [Entry::User("Task for a.".into())]);
    }
}

#[test]
fn a_forked_grandchild_sees_its_parents_task() {
    let mut tree = Tree::with_limits(json!({"maxDepth": 2}))
        .root([calls([spawn("a"), wait()]), say("Done.")])
        .script("/root/a", [calls([spawn("x"), wait()]), say("A")]);
    tree.run("The question.");
    assert_eq!(background(&tree.last_request("/root/a/x").input), ["The question.", "Task for a."]);
}

#[test]
fn forks_copy_nothing_into_the_journal_and_inherit_no_usage() {
    let spawns = (0..30).map(|number| spawn(&format!("n{number}")));
    let mut tree =
        Tree::with_limits(json!({"maxThreads": 30})).root([calls(spawns.chain([wait()])), say("Done.")]);
    tree.run("A LONG QUESTION");

    assert_eq!(tree.last_request("/root/n29").count("A LONG QUESTION"), 1);
    assert_eq!(tree.store().concat().matches("A LONG QUESTION").count(), 1);
    assert_eq!((tree.agent("/root/n29").usage, tree.agent("/root").tree_usage.input), (USAGE, 3200));
    let question = |path| {
        tree.session().transcript(path).unwrap().into_iter().find(|item| item.text.decode().contains("LONG"))
    };
    assert!(std::sync::Arc::ptr_eq(&question("/root").unwrap(), &question("/root/n29").unwrap()));
}

#[test]
fn compaction_starts_at_nine_tenths_of_the_window() {
    for (tokens, compactions) in [(89_000, 0), (90_000, 1)] {
        let mut tree = Tree::new(json!({"model": {"contextWindow": 100_000}}))
            .root([say("One.").costing(tokens - 10, 0, 10), say("Two.")]);
        tree.run("First.");
        assert_eq!(tree.run("Second."), "Two.");
        assert_eq!(tree.events("compacted").len(), compactions);
    }
}

#[test]
fn compaction_is_one_record_for_one_agent_and_restates_its_task_and_children() {
    let reviewer = spawn_with("reviewer", json!({"agent_type": "explorer"}));
    let mut tree = Tree::new(json!({"model": {"contextWindow": 10_000}, "limits": {"maxDepth": 2}}))
        .root([calls([spawn("a"), wait()]), say("Done.")])
        .script(
            "/root/a",
            [calls([reviewer, tool("lookup", "BULK")]).costing(9500, 0, 10), calls([wait()]), say("A")],
        )
        .script("/root/a/reviewer", [say("Fine.").taking(50)]);
    tree.run("Go.");

    assert_eq!(tree.agents_with("compacted"), ["/root/a"]);
    let requests = tree.requests("/root/a");
    assert!(
        requests[1].attempt.compaction && requests[1].tools().is_empty() && requests[1].count("BULK") > 0
    );
    assert_eq!(requests[2].count("BULK"), 0);
    let nickname = tree.agent("/root/a/reviewer").nickname.unwrap();
    for part in [
        "A summary.",
        "Your task: Task for a.",
        "/root/a/reviewer",
        &nickname,
        "explorer",
        "Task for reviewer.",
    ] {
        assert_has(requests[2].last_user_text(), part);
    }
    assert_eq!(tree.last_output("/root/a")["status"]["/root/a/reviewer"]["completed"], "Fine.");
    assert!(!tree.world.deltas.borrow().iter().any(|(.., text)| text.contains("summary")));
}

#[test]
fn an_overflow_is_compacted_once_and_then_fails() {
    let mut tree = Tree::default().root([say("Fits.").failing([Fault::Overflow])]);
    assert_eq!(tree.run("Go."), "Fits.");
    assert_eq!(tree.last_request("/root").user_texts()[0], "Go.");

    let mut tree = Tree::default().root([say("Never.").failing(vec![Fault::Overflow; 9])]);
    assert_eq!((tree.run_to_failure("Go.").code, tree.request_count()), (ErrorCode::ContextOverflow, 3));
}

#[test]
fn a_compaction_request_fits_the_window_however_long_the_transcript() {
    let mut tree = Tree::new(json!({"model": {"contextWindow": 8000}}))
        .root([calls([tool("lookup", &"word ".repeat(40_000))]), say("Done.")]);
    tree.run("Go.");
    assert!(tree.requests("/root")[1].body.len() < 8000 * 3);
}

#[test]
fn a_compaction_that_gives_no_summary_fails_and_loses_nothing() {
    let mut tree = Tree::default().root([say("One."), say("Two.").failing([Fault::Overflow])]);
    tree.summary = calls([]);
    tree.run("First.");

    assert_has(tree.run_to_failure("Second."), "no summary");
    assert_eq!(tree.session().transcript("/root").unwrap().len(), 3);
}

#[test]
fn a_summary_that_the_token_limit_cut_off_does_not_replace_the_transcript() {
    let mut tree = Tree::default().root([say("One.")]);
    tree.summary = say("The goal wa").incomplete("max_output_tokens");
    tree.run("First.");
    tree.submit("/root", op("compact"));
    assert!(tree.events("compacted").is_empty());
}

#[test]
fn a_compaction_that_was_asked_for_and_fails_shows_in_its_run() {
    let mut tree = Tree::default().root([say("One.")]);
    tree.summary = refuse();
    tree.run("First.");
    tree.submit("/root", op("compact"));
    assert_has(tree.session().state().run.unwrap().error.expect("the run looks like a success"), "Refused");
}

#[test]
fn mail_that_arrives_during_a_compaction_follows_the_summary() {
    let mut tree = Tree::default().root([say("One."), say("Two.")]);
    tree.summary = say("A summary.").after("summary");
    tree.run("First.");
    tree.submit("/root", op("compact"));
    let run = tree.start("Second.");
    tree.open("summary");

    assert_eq!(tree.finish(run).unwrap().text.decode(), "Two.");
    assert_eq!(tree.last_request("/root").last_user_text(), "Second.");
}

#[test]
fn a_result_that_overflows_the_context_is_not_lost_to_compaction() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait()]), say("Done.").failing([Fault::Overflow])])
        .script("*", [say("THE RESULT")]);
    tree.run("Go.");

    let mut replay = Replay::default();
    replay.load(&tree.store().join("\n")).unwrap();
    let compaction = tree.requests("/root")[2].clone();
    assert_has(replay.request(compaction.seq).unwrap().body.source(), "THE RESULT");
}
