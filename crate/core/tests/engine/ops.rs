//! What can be submitted to an agent.

use ripieno::{Activity, ErrorCode, NotIdle, Part, RunRequest, Status, Submission, Trace};
use serde_json::{Value, json};

use crate::harness::*;

fn submit_whole(tree: &mut Tree, agent: &str, submission: Value) -> ripieno::Receipt {
    let submission = Submission::from_json(&submission.to_string()).unwrap();
    tree.wait_for(tree.session().submit(agent, submission)).unwrap()
}

fn if_idle(tree: &mut Tree, agent: &str) -> Option<NotIdle> {
    let receipt = tree.submit(agent, json!({"type": "user_input", "text": "If idle.", "ifIdle": true}));
    assert_eq!(receipt.items, receipt.declined.map(|_| vec![Part::Text { text: "If idle.".into() }]));
    receipt.declined
}

#[test]
fn user_input_starts_a_turn_with_text_and_images() {
    let mut tree = Tree::default().root([say("A cat.")]);
    let image = json!({"type": "image", "data": "AAAA", "mediaType": "image/png"});
    tree.submit("/root", json!({"type": "user_input", "items": [{"type": "text", "text": "What?"}, image]}));

    assert_eq!(tree.last_request("/root").user_texts(), ["What?\ndata:image/png;base64,AAAA"]);
    assert_eq!(tree.status("/root"), completed("A cat."));
}

#[test]
fn bad_submissions_are_refused_and_leave_no_trace() {
    let mut tree = Tree::default();
    let before = tree.session().journal();
    let from_nobody = json!({"type": "inter_agent_communication", "author": "nobody", "content": "Hi."});
    for (agent, op, code) in [
        ("/root", input(" \n"), ErrorCode::InvalidInput),
        ("/root/nobody", input("Hi."), ErrorCode::NotFound),
        ("/root", from_nobody, ErrorCode::NotFound),
        ("/root", json!({"type": "exec_approval", "id": "x", "decision": "approved"}), ErrorCode::NotFound),
        ("/root", json!({"type": "thread_rollback", "numTurns": 1}), ErrorCode::InvalidInput),
    ] {
        assert_eq!(tree.try_submit(agent, op).unwrap_err().code, code);
    }
    assert_eq!(tree.session().journal(), before);
    assert_has(Submission::from_json(r#"{"op":{"type":"dance"}}"#).unwrap_err(), "user_input");
}

#[test]
fn ops_are_handled_in_order_so_a_model_change_applies_to_the_message_after_it() {
    let mut tree = Tree::default().root([say("Done.")]);
    let _change =
        tree.send("/root", json!({"type": "thread_settings", "model": "next", "reasoningEffort": "high"}));
    tree.submit("/root", input("Go."));

    let request = tree.last_request("/root");
    assert_eq!(
        (request.field("model"), request.field("reasoning")),
        (json!("next"), json!({"effort": "high"}))
    );
}

#[test]
fn a_model_change_in_a_turn_applies_from_the_next_request_and_lasts() {
    let mut tree =
        Tree::default().root([calls([tool("lookup", "Seen.")]).after("first"), say("One."), say("Two.")]);
    let _run = tree.start("Go.");
    tree.submit("/root", json!({"type": "thread_settings", "model": "next"}));
    tree.open("first");
    tree.restart();
    tree.run("Again.");

    let models: Vec<Value> = tree.requests("/root").iter().map(|request| request.field("model")).collect();
    assert_eq!(models, ["scripted", "next", "next"]);
}

#[test]
fn a_submission_keeps_its_ids_and_a_repeated_client_id_is_not_queued_again() {
    let mut tree = Tree::default().root([say("Done.")]);
    let submission = json!({"id": "mine", "clientUserMessageId": "m1", "op": input("Go.")});
    assert_eq!(&*submit_whole(&mut tree, "/root", submission.clone()).id, "mine");
    tree.restart();
    submit_whole(&mut tree, "/root", submission);

    let [queued] = &tree.events("message_queued")[..] else { panic!("it was queued twice") };
    assert_eq!([&queued["submissionId"], &queued["clientUserMessageId"]], ["mine", "m1"]);
    assert_ne!(tree.submit("/root", op("interrupt")).id, tree.submit("/root", op("interrupt")).id);
}

#[test]
fn children_inherit_the_trace_of_the_input_that_led_to_them() {
    let mut tree = Tree::with_limits(json!({"maxDepth": 2}))
        .root([
            calls([spawn("a"), wait()]),
            say("One."),
            calls([follow_up("a", "More."), wait()]),
            say("Two."),
        ])
        .script("/root/a", [calls([spawn("x"), wait()]), say("A"), say("A")]);
    let trace = Some(Trace { traceparent: "first".into(), tracestate: Some("k=v".into()) });
    tree.wait_for(tree.session().run(RunRequest { trace, .."Go.".into() })).unwrap();
    submit_whole(&mut tree, "/root", json!({"op": input("Again."), "trace": {"traceparent": "second"}}));

    let queued = tree.events("message_queued");
    let parents: Vec<&Value> = queued.iter().map(|event| &event["trace"]["traceparent"]).collect();
    assert_eq!(parents, ["first", "first", "first", "second", "second"]);
    assert_eq!(queued[2]["trace"]["tracestate"], "k=v");
}

#[test]
fn mail_in_an_agents_name_waits_unless_it_triggers_a_turn() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait()]), say("Done."), say("Heard.")])
        .script("*", [say("One."), say("Two.")]);
    tree.run("Go.");
    let mail = |content, wakes| json!({"type": "inter_agent_communication", "author": "/root", "content": content, "triggerTurn": wakes});
    tree.submit("/root/a", mail("For later.", false));
    assert_eq!((tree.request_count(), tree.events("run_started").len()), (3, 1));

    tree.submit("/root/a", mail("Now.", true));
    let request = tree.last_request("/root/a");
    assert_eq!((request.count("For later."), request.last_user_text()), (1, "Now."));
    assert_eq!(tree.status("/root"), completed("Heard."));
}

#[test]
fn input_for_an_idle_agent_only_is_handed_back_with_the_reason() {
    let mut tree = Tree::with_limits(json!({"maxThreads": 1, "onFull": "queue"}))
        .root([calls([spawn("a"), spawn("b"), wait()])])
        .script("*", [hang()]);
    let _run = tree.start("Go.");
    assert_eq!(if_idle(&mut tree, "/root/a"), Some(NotIdle::Busy));
    assert_eq!(if_idle(&mut tree, "/root/b"), Some(NotIdle::TurnQueued));

    let mut tree = Tree::default().root([say("Sound.").after("review"), say("Started.")]);
    tree.submit("/root", op("review"));
    assert_eq!(if_idle(&mut tree, "/root"), Some(NotIdle::Reviewing));
    tree.open("review");
    tree.submit("/root", json!({"type": "thread_settings", "mode": "plan"}));
    assert_eq!(if_idle(&mut tree, "/root"), Some(NotIdle::PlanMode));
    tree.submit("/root", json!({"type": "thread_settings", "mode": "default"}));
    assert_eq!(if_idle(&mut tree, "/root"), None);
    assert_eq!(tree.last_request("/root").count("If idle."), 1);
}

#[test]
fn compact_summarises_an_idle_agent_and_starts_no_task() {
    let mut tree = Tree::default().root([calls([tool("lookup", "BULK")]), say("One."), say("Two.")]);
    tree.submit("/root", op("compact"));
    assert_eq!(tree.request_count(), 0);
    tree.run("First.");
    tree.submit("/root", op("compact"));
    assert_eq!((tree.status("/root"), tree.request_count()), (completed("One."), 3));

    tree.run("Second.");
    let request = tree.last_request("/root");
    assert_eq!([request.count("BULK"), request.count("A summary."), request.count("First.")], [0, 1, 1]);
}

#[test]
fn compact_waits_for_a_busy_agents_calls() {
    let mut tree = Tree::default().root([calls([gated("lookup", "tool")]), say("Done.")]);
    let run = tree.start("Go.");
    tree.submit("/root", op("compact"));
    assert_eq!(tree.request_count(), 1);

    tree.open("tool");
    tree.finish(run).unwrap();
    let compacts: Vec<bool> =
        tree.requests("/root").iter().map(|request| request.attempt.compaction).collect();
    assert_eq!(compacts, [false, true, false]);
}

#[test]
fn a_review_has_a_turn_of_its_own_with_read_only_tools_and_mail_waits_for_its_end() {
    let meddle = calls([tool("write", "Written."), spawn("a"), gated("lookup", "look")]);
    let mut tree =
        Tree::default().root([say("Work.").after("work"), meddle, say("Sound."), say("Answered.")]);
    let run = tree.start("Go.");
    tree.submit("/root", json!({"type": "review", "text": "Check the sums."}));
    tree.open("work");
    let request = tree.last_request("/root");
    assert_eq!((request.tools(), request.last_user_text()), (vec!["lookup".into()], "Check the sums."));
    assert_has(request.instructions(), "review");

    tree.submit("/root", input("Meanwhile."));
    tree.open("look");
    assert_eq!(tree.finish(run).unwrap().text.decode(), "Answered.");
    assert_eq!((tree.tools_run(), tree.requests("/root")[2].count("Meanwhile.")), (vec!["lookup".into()], 0));
    assert!(tree.events("agent_spawned").is_empty());
    let purposes: Vec<Value> =
        tree.events("turn_started").iter().map(|event| event["purpose"].clone()).collect();
    assert_eq!(purposes, ["task", "review", "task"]);
}

#[test]
fn a_review_of_a_busy_child_does_not_take_the_place_of_its_result() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait()]), say("Done."), say("Done.")])
        .script("*", [say("THE ANSWER").after("work"), say("No faults.")]);
    let run = tree.start("Go.");
    tree.submit("/root/a", op("review"));
    tree.open("work");

    tree.finish(run).unwrap();
    assert_eq!(tree.last_request("/root").count("THE ANSWER"), 1);
}

#[test]
fn rollback_drops_an_idle_agents_last_turns() {
    let rollback = |turns| json!({"type": "thread_rollback", "numTurns": turns});
    let mut tree =
        Tree::default().root([say("A1"), calls([tool("write", "Written.")]), say("A2"), say("A3"), hang()]);
    for question in ["Q1", "Q2", "Q3"] {
        tree.run(question);
    }
    assert_has(tree.try_submit("/root", rollback(4)).unwrap_err(), "has 3");
    tree.submit("/root", rollback(2));
    let _run = tree.start("Q4");

    let expected = [Entry::User("Q1".into()), Entry::Assistant("A1".into()), Entry::User("Q4".into())];
    assert_eq!(tree.last_request("/root").input, expected);
    assert_has(tree.try_submit("/root", rollback(1)).unwrap_err(), "at work");
}

#[test]
fn rollback_drops_the_output_schema_with_the_turn_that_asked_for_it() {
    let mut tree = Tree::default().root([say("7"), say("Prose.")]);
    let output = ripieno::JsonValue::parse(r#"{"type":"number"}"#).ok();
    tree.wait_for(tree.session().run(RunRequest { output, .."Count.".into() })).unwrap();
    tree.submit("/root", json!({"type": "thread_rollback", "numTurns": 1}));
    tree.run("Talk.");
    assert_eq!(tree.last_request("/root").user_texts(), ["Talk."]);
}

#[test]
fn shutdown_closes_a_child_frees_its_slot_tells_its_parent_and_can_be_repeated() {
    let mut tree = Tree::default().root([calls([spawn("a"), wait()]), say("Done.")]).script("*", [hang()]);
    let run = tree.start("Go.");
    tree.submit("/root/a", op("shutdown"));
    tree.submit("/root/a", op("shutdown"));

    tree.finish(run).unwrap();
    assert_eq!(tree.last_output("/root")["status"], json!({"/root/a": "shutdown"}));
    assert!(!tree.agent("/root/a").holds_slot);
    assert_eq!(tree.try_submit("/root/a", input("Hello?")).unwrap_err().code, ErrorCode::InternalAgentDied);
}

#[test]
fn shutdown_of_the_root_waits_for_the_sessions_end_and_can_be_repeated() {
    let mut tree = Tree::default().root([hang()]);
    let _run = tree.start("Go.");
    tree.store_is_stalled = true;
    let mut shutdown = tree.send("/root", op("shutdown"));
    tree.settle();
    assert!(shutdown.take().is_none() && tree.in_flight().is_empty());

    tree.store_is_stalled = false;
    tree.finish(shutdown).unwrap();
    assert!(tree.running.has_ended());
    tree.submit("/root", op("shutdown"));
}

#[test]
fn status_follows_the_task_and_each_row_shows_what_an_agent_is_for() {
    let mut tree = Tree::with_limits(json!({"maxThreads": 1, "onFull": "queue"}))
        .root([
            calls([spawn("first"), spawn_with("a", json!({"agent_type": "worker"})), wait()]),
            say("Done."),
        ])
        .script("/root/a", [say("Found.").after("a")]);
    let _run = tree.start("Go.");
    let row = tree.agent("/root/a");
    assert_eq!((row.status, row.activity, row.depth), (Status::Running, Activity::Thinking, 1));
    let labels = [row.parent, row.role, Some(row.model)].map(|label| label.unwrap().to_string());
    assert_eq!(
        (labels, row.task),
        (["/root", "worker", "scripted"].map(String::from), Some("Task for a.".into()))
    );

    tree.open("a");
    let changes = tree.events("status_changed");
    let own: Vec<&Value> =
        changes.iter().filter(|event| event["agent"] == "/root/a").map(|event| &event["status"]).collect();
    assert_eq!(own, [&json!("running"), &json!({"completed": "Found."})]);
}
