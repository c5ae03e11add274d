//! Stop means stop.

use ripieno::{Admission, Answer, Error, ErrorCode, Status};
use serde_json::json;

use crate::harness::*;

const EVERYONE: [&str; 4] = ["/root", "/root/a", "/root/b", "/root/a/x"];

/// The root waits, `a` waits for `x`, `x` is in a tool and `b` is in a request.
fn busy_tree() -> (Tree, Promise<Result<Answer, Error>>) {
    let mut tree = Tree::with_limits(json!({"maxDepth": 2}))
        .root([calls([spawn("a"), spawn("b"), wait()]), say("Root goes on."), say("Root again.")])
        .script("/root/a", [calls([spawn("x"), wait()]), say("A goes on.")])
        .script("/root/a/x", [calls([gated("write", "late")]), say("X")])
        .script("/root/b", [say("B").after("late")]);
    let run = tree.start("Go.");
    assert_eq!(tree.in_flight(), ["/root/b", "/root/a/x"]);
    (tree, run)
}

#[track_caller]
fn assert_all_stopped(tree: &mut Tree) {
    assert!(tree.in_flight().is_empty());
    for path in &EVERYONE[1..] {
        assert_eq!(tree.status(path), Status::Interrupted, "{path}");
    }
    let (requests, seq) = (tree.request_count(), tree.session().state().seq);
    tree.open("late");
    assert_eq!((tree.request_count(), tree.session().state().seq), (requests, seq));
}

#[test]
fn stop_reaches_the_whole_tree_and_aborts_its_fetches_and_tools() {
    let (mut tree, run) = busy_tree();
    tree.stop();

    assert_eq!(tree.finish(run).unwrap_err().code, ErrorCode::Interrupted);
    assert_all_stopped(&mut tree);
    assert_eq!(tree.agents_with("turn_aborted").len(), 4);
    assert!(tree.events("turn_completed").is_empty());
    assert_eq!(tree.run("Go on."), "Root goes on.");
}

#[test]
fn close_reaches_the_whole_tree_waits_for_no_tool_and_can_be_repeated() {
    let (mut tree, run) = busy_tree();
    tree.wait_for(tree.session().close());
    assert!(tree.running.has_ended());
    tree.wait_for(tree.session().close());

    assert_eq!(tree.finish(run).unwrap_err().code, ErrorCode::Interrupted);
    assert_all_stopped(&mut tree);
    assert_eq!(tree.run_to_failure("More.").code, ErrorCode::InternalAgentDied);
    assert_eq!(tree.store(), tree.session().journal());
}

#[test]
fn a_denied_request_stops_the_whole_tree() {
    let (mut tree, run) = busy_tree();
    tree.admit = Box::new(|_| Admission::Denied("Over the daily budget.".into()));
    tree.submit("/root", input("One more thing."));

    let error = tree.finish(run).unwrap_err();
    assert_eq!(error.code, ErrorCode::BudgetExhausted);
    assert_has(error, "Over the daily budget.");
    assert_all_stopped(&mut tree);
    assert_eq!(tree.status("/root"), Status::Interrupted);
}

#[test]
fn a_failed_root_stops_the_whole_tree() {
    let (mut tree, run) = busy_tree();
    tree.admit = Box::new(|_| Admission::Failed("no key".into()));
    tree.submit("/root", input("One more thing."));

    assert_eq!(tree.finish(run).unwrap_err().code, ErrorCode::ModelError);
    assert_all_stopped(&mut tree);
}

#[test]
fn a_reply_that_lands_just_after_the_stop_is_dropped() {
    let (mut tree, run) = busy_tree();
    let stop = Promise::new(tree.session().stop("/root"));
    for pending in tree.world.pending.take() {
        match pending {
            Pending::Fetch(_, stream) => {
                calls([tool("write", "LATE")])
                    .reply
                    .stream()
                    .into_iter()
                    .for_each(|event| stream.unbounded_send(event).unwrap());
            }
            Pending::Tool(_, done) => done.send(Err("LATE".into())).unwrap(),
            other => tree.world.pending.borrow_mut().push(other),
        }
    }
    tree.finish(stop).unwrap();

    tree.finish(run).unwrap_err();
    assert_all_stopped(&mut tree);
    assert!(!tree.store().concat().contains("LATE"));
}

#[test]
fn stopping_one_agent_ends_its_subtree_and_leaves_the_rest() {
    let (mut tree, run) = busy_tree();
    tree.wait_for(tree.session().stop("/root/a")).unwrap();
    assert_eq!(tree.in_flight(), ["/root/b"]);

    tree.open("late");
    tree.finish(run).unwrap();
    assert_eq!(
        tree.last_output("/root")["status"],
        json!({"/root/a": "interrupted", "/root/b": {"completed": "B"}})
    );
}

#[test]
fn interrupt_ends_only_that_agents_turn_and_its_childs_result_does_not_wake_it() {
    let (mut tree, run) = busy_tree();
    tree.submit("/root/a", op("interrupt"));
    assert_eq!(tree.in_flight(), ["/root/b", "/root/a/x"]);

    tree.open("late");
    tree.finish(run).unwrap();
    assert_eq!((tree.status("/root/a"), tree.status("/root/a/x")), (Status::Interrupted, completed("X")));
    assert_eq!((tree.requests("/root/a").len(), tree.agent("/root/a").queued), (1, 1));

    tree.submit("/root/a", input("Go on."));
    assert_eq!(tree.last_request("/root/a").notifications()[0]["status"], json!({"completed": "X"}));
}

#[test]
fn interrupting_the_root_ends_only_its_turn_and_the_run_ends_with_the_tree() {
    let (mut tree, mut run) = busy_tree();
    tree.submit("/root", op("interrupt"));
    assert!(run.take().is_none());

    tree.open("late");
    assert_eq!(tree.finish(run).unwrap_err().code, ErrorCode::Interrupted);
    assert_eq!((tree.requests("/root").len(), tree.status("/root/a")), (1, completed("A goes on.")));
}

#[test]
fn a_stopped_or_failed_agent_keeps_its_mail_and_wakes_only_on_a_follow_up() {
    for (first, ending) in
        [(calls([gated("lookup", "never")]), aim("interrupt_agent", "a")), (refuse().taking(20), wait())]
    {
        let fails = !first.faults.is_empty();
        let mut tree = Tree::default()
            .root([
                calls([spawn("a")]),
                calls([message("a", "Before."), ending, message("a", "After.")]).taking(10),
                calls([follow_up("a", "Go on."), wait()]).after("root"),
                say("Done."),
            ])
            .script("/root/a", [first, say("Back.")]);
        let run = tree.start("Go.");
        assert_eq!((tree.requests("/root/a").len(), tree.agent("/root/a").queued), (1, 2));

        tree.open("root");
        tree.finish(run).unwrap();
        let request = tree.last_request("/root/a");
        assert_eq!([request.count("Before."), request.count("After."), request.count("Go on.")], [1; 3]);
        assert_eq!(tree.status("/root/a"), completed(if fails { "Unreachable." } else { "Back." }));
    }
}

#[test]
fn a_stop_beats_input_that_was_sent_to_another_agent_before_it() {
    let (mut tree, run) = busy_tree();
    // The root's loop is woken first, so it takes the stop before the child takes its input.
    let _first = tree.send("/root", op("thread_settings"));
    let sent = tree.send("/root/b", input("More."));
    tree.stop();

    tree.finish(sent).unwrap();
    tree.finish(run).unwrap_err();
    assert_all_stopped(&mut tree);
    assert_eq!(tree.agent("/root/b").queued, 1);
}

#[test]
fn input_that_is_sent_after_a_stop_survives_it() {
    let (mut tree, _run) = busy_tree();
    // The child's loop is woken first, so it could take the input before the root takes the stop.
    let _first = tree.send("/root/b", op("thread_settings"));
    let _stop = tree.session().stop("/root");
    tree.submit("/root/b", input("Start afresh."));

    assert_eq!(tree.in_flight(), ["/root/b"]);
    assert_eq!(tree.last_request("/root/b").last_user_text(), "Start afresh.");
}

#[test]
fn a_stop_cancels_retries_approvals_and_queued_turns() {
    let mut tree = Tree::with_limits(json!({"maxThreads": 2, "onFull": "queue"}))
        .root([calls([spawn("asks"), spawn("retries"), spawn("queued"), wait()])])
        .script("/root/asks", [calls([tool("deploy", "Deployed.")])])
        .script("/root/retries", [say("Late.").failing([Fault::RateLimit(60)])]);
    let run = Promise::new(tree.session().run("Go.".into()));
    tree.pass(1000);
    tree.stop();

    tree.finish(run).unwrap_err();
    assert!(tree.world.pending.borrow().is_empty() && tree.session().state().approvals.is_empty());
    assert_eq!((tree.request_count(), tree.status("/root/queued")), (3, Status::Interrupted));
}

#[test]
fn closing_a_stuck_child_takes_effect_at_once_with_its_descendants_and_can_be_repeated() {
    let mut tree = Tree::with_limits(json!({"maxDepth": 2}))
        .root([
            calls([spawn("a")]),
            calls([aim("close_agent", "a"), aim("close_agent", "a")]).taking(5),
            say("Done."),
        ])
        .script("/root/a", [calls([spawn("x"), gated("write", "never")])])
        .script("/root/a/x", [hang()]);
    tree.run("Go.");

    assert_eq!(
        tree.outputs("/root")[1..],
        [r#"{"previous_status":"running"}"#, r#"{"previous_status":"shutdown"}"#]
    );
    assert_eq!([tree.status("/root/a"), tree.status("/root/a/x")], [Status::Shutdown, Status::Shutdown]);
    assert_eq!((tree.in_flight().len(), tree.world.elapsed()), (0, 5));
}

#[test]
fn an_interrupted_child_keeps_its_work_and_carries_on_from_it() {
    let mut tree = Tree::default()
        .root([
            calls([spawn("a")]),
            calls([aim("interrupt_agent", "a"), wait(), follow_up("a", "Finish."), wait()]).taking(5),
            say("Done."),
        ])
        .script("/root/a", [calls([tool("lookup", "Clue."), gated("lookup", "never")]), say("Finished.")]);
    tree.run("Go.");

    assert_eq!(tree.outputs("/root/a")[0], "Clue.");
    assert_eq!(tree.last_output("/root")["status"], json!({"/root/a": {"completed": "Finished."}}));
    assert_eq!(tree.agents_with("turn_aborted"), ["/root/a"]);
    assert_eq!(tree.agents_with("turn_completed"), ["/root/a", "/root"]);
}

#[test]
fn stopping_a_quiet_tree_changes_nothing() {
    let mut tree = Tree::default().root([say("Done.")]);
    tree.run("Go.");
    let before = tree.session().state();
    tree.stop();
    tree.submit("/root", op("interrupt"));
    assert_eq!(tree.session().state(), before);
}
