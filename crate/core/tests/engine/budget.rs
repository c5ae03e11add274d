//! Every attempt is counted before it is sent, and usage is counted once.

use std::cell::RefCell;
use std::rc::Rc;

use ripieno::{Admission, ErrorCode, Status, Usage};
use serde_json::json;

use crate::harness::*;

fn endless() -> Vec<Step> {
    vec![calls([tool("lookup", "More.")]).taking(1); 50]
}

#[test]
fn the_request_limit_covers_the_whole_tree_and_starts_again_with_each_run() {
    let mut tree = Tree::with_limits(json!({"maxRequests": 7}))
        .root([calls([spawn("a"), spawn("b"), wait()]), say("Fresh.")])
        .script("*", endless());
    let error = tree.run_to_failure("Go.");

    assert_eq!((error.code, tree.request_count()), (ErrorCode::BudgetExhausted, 7));
    assert_has(error, "`maxRequests` (7)");
    assert_eq!([tree.status("/root"), tree.status("/root/a")], [Status::Interrupted, Status::Interrupted]);
    assert!(tree.in_flight().is_empty());
    assert_eq!(tree.run("Again."), "Fresh.");
}

#[test]
fn retries_and_compaction_count_as_requests() {
    for (max, succeeds) in [(3, false), (4, true)] {
        let mut tree = Tree::with_limits(json!({"maxRequests": max}))
            .root([say("Done.").failing([Fault::Status(500, "Oops"), Fault::Overflow])]);
        let result = tree.wait_for(tree.session().run("Go.".into()));
        assert_eq!((result.is_ok(), tree.request_count()), (succeeds, max));
    }
}

#[test]
fn the_request_limit_holds_across_restarts() {
    let mut tree = Tree::with_limits(json!({"maxRequests": 3})).root([hang()]);
    let mut run = tree.start("Go.");
    for _ in 0..3 {
        tree.restart();
        run = Promise::new(tree.session().resume());
        tree.settle();
    }
    assert_eq!((tree.finish(run).unwrap_err().code, tree.request_count()), (ErrorCode::BudgetExhausted, 3));
}

#[test]
fn the_host_is_asked_before_each_attempt_with_what_the_session_has_spent() {
    let mut tree = Tree::default().root([
        calls([spawn("a"), wait()]),
        say("Done.").failing([Fault::Status(500, "Oops"), Fault::Overflow]),
    ]);
    let asked = Rc::new(RefCell::new(Vec::new()));
    let log = asked.clone();
    tree.admit = Box::new(move |attempt| {
        log.borrow_mut().push(format!("{} {} {}", attempt.agent, attempt.compaction, attempt.usage.input));
        Admission::Allowed(None)
    });
    tree.run("Go.");

    let expected = [
        "/root false 0",
        "/root/a false 100",
        "/root false 200",
        "/root false 200",
        "/root true 200",
        "/root false 300",
    ];
    assert_eq!(*asked.borrow(), expected);
}

#[test]
fn the_token_budget_is_one_pool_for_the_session_and_sends_nothing_once_it_is_spent() {
    let mut tree = Tree::with_limits(json!({"maxTokens": 330}))
        .root([calls([spawn("a"), wait()]), say("Paid for.")])
        .script("*", endless());
    let error = tree.run_to_failure("Go.");
    assert_eq!((error.code, tree.request_count()), (ErrorCode::BudgetExhausted, 3));
    assert_has(error, "`maxTokens` (330)");

    assert_eq!((tree.run_to_failure("Again.").code, tree.request_count()), (ErrorCode::BudgetExhausted, 3));
    tree.options["limits"]["maxTokens"] = 100_000.into();
    tree.restart();
    assert_eq!(tree.run("With more."), "Paid for.");
}

#[test]
fn cached_input_is_free_in_the_token_budget() {
    let cached = calls([tool("lookup", "More.")]).costing(5000, 4990, 10);
    let mut tree = Tree::with_limits(json!({"maxTokens": 100})).root([cached.clone(), cached, say("Done.")]);
    assert_eq!(tree.run("Go."), "Done.");
}

#[test]
fn requests_wait_while_those_in_flight_may_use_the_budget_up() {
    let mut tree = Tree::new(json!({"limits": {"maxTokens": 1500}, "instructions": "word ".repeat(2000)}))
        .root([calls([spawn("a"), spawn("b"), spawn("c"), wait()])])
        .script("*", [say("Costly.").costing(2500, 0, 10).after("first")]);
    let run = tree.start("Go.");
    assert_eq!(tree.in_flight(), ["/root/a"]);

    tree.open("first");
    assert_eq!((tree.finish(run).unwrap_err().code, tree.request_count()), (ErrorCode::BudgetExhausted, 2));
}

#[test]
fn each_agent_is_reminded_of_the_budget_at_first_and_once_at_each_threshold() {
    let spend = |tokens| calls([tool("lookup", "More.")]).costing(tokens, 0, 0);
    let mut tree = Tree::with_limits(json!({"maxTokens": 10_000})).root([
        spend(1000),
        spend(4000),
        spend(100),
        spend(4000),
        calls([spawn("a"), wait()]),
        say("Done."),
    ]);
    tree.run("Go.");

    let left = |path| -> Vec<String> {
        let request = tree.last_request(path);
        let notes = request.user_texts().into_iter().filter_map(|text| text.strip_prefix("<token_budget>"));
        notes.map(|note| note.split(' ').next().unwrap().into()).collect()
    };
    assert_eq!(left("/root"), ["10000", "5000", "900"]);
    assert_eq!(left("/root/a"), ["790"]);
}

#[test]
fn usage_is_counted_once_for_the_agent_and_for_each_subtree() {
    let mut tree = Tree::with_limits(json!({"maxDepth": 2}))
        .root([calls([spawn("a"), wait()]), say("Done."), say("Again.")])
        .script("/root/a", [calls([spawn("x"), wait()]), say("A")])
        .script("/root/a/x", [say("X").costing(1000, 600, 5)]);
    let answer = tree.wait_for(tree.session().run("Go.".into())).unwrap();

    let usage = |input, cached_input, output| Usage { input, cached_input, output };
    let middle = tree.agent("/root/a");
    assert_eq!((middle.usage, middle.tree_usage), (usage(200, 0, 20), usage(1200, 600, 25)));
    assert_eq!([answer.usage, tree.agent("/root").tree_usage], [usage(1400, 600, 45); 2]);
    assert_eq!((middle.usage_estimated, middle.context_tokens), (false, 110));
    assert_eq!(tree.wait_for(tree.session().run("Again.".into())).unwrap().usage, USAGE);
}

#[test]
fn missing_usage_is_estimated_and_marked() {
    let mut tree = Tree::default().root([say(&"word ".repeat(800)).without_usage()]);
    tree.run(&"word ".repeat(8000));

    let (root, sent) = (tree.agent("/root"), tree.last_request("/root").body.len() as u64);
    assert!(root.usage_estimated && (900..1100).contains(&root.usage.output), "{root:?}");
    assert!((sent / 5..sent / 3).contains(&root.usage.input), "{root:?}");
}

#[test]
fn a_cut_stream_is_charged_and_a_refused_request_is_not() {
    let mut tree = Tree::default().root([say("Done.").failing([Fault::Status(500, "Oops"), Fault::Cut])]);
    tree.run("Go.");

    let charged = |event: &serde_json::Value| (event["usage"]["input"] != 0, event["usage"]["output"] != 0);
    let attempts: Vec<_> = tree.events("request_finished").iter().map(charged).collect();
    assert_eq!(attempts, [(false, false), (true, true), (true, true)]);
}

#[test]
fn absurd_usage_from_a_provider_breaks_neither_the_session_nor_its_journal() {
    let absurd = calls([tool("lookup", "More.")]).costing(u64::MAX, 0, u64::MAX);
    let mut tree = Tree::default().root([absurd.clone(), absurd, say("Done.")]);
    assert_eq!(tree.run("Go."), "Done.");

    let before = tree.session().state();
    tree.restart();
    assert_eq!(tree.session().state(), before);
}

#[test]
fn a_long_tool_output_is_cut_on_a_character_and_says_so() {
    let mut tree = Tree::with_limits(json!({"maxToolOutputBytes": 5}))
        .root([calls([tool("lookup", "ééééé"), tool("lookup", "\n\n\n\n\n")]), say("Done.")]);
    tree.run("Go.");
    assert_eq!(tree.outputs("/root"), ["éé\n[The output was cut at 5 bytes.]", "\n\n\n\n\n"]);
}

#[test]
fn a_session_that_outgrows_its_size_limit_stops_and_refuses_input() {
    let mut tree = Tree::with_limits(json!({"maxSessionBytes": 2000}))
        .root([calls([tool("lookup", &"x".repeat(1200))])]);
    assert_eq!(tree.run_to_failure(&"x".repeat(2001)).code, ErrorCode::BudgetExhausted);
    assert_eq!(tree.request_count(), 0);

    assert_has(tree.run_to_failure("Go."), "`maxSessionBytes` (2000)");
    assert_eq!(tree.request_count(), 1);
}
