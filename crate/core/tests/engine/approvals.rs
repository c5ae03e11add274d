//! One queue of approvals for the whole tree.

use ripieno::{Activity, ErrorCode, Status};
use serde_json::json;

use crate::harness::*;

/// Two children, each waiting to deploy.
fn two_asking() -> Tree {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), spawn("b"), wait()]), say("Done.")])
        .script("/root/a", [calls([tool("deploy", "A deployed.")]), say("A")])
        .script(
            "/root/b",
            [calls([tool("deploy", "B deployed.")]), calls([tool("deploy", "Again.")]), say("B")],
        );
    tree.start("Go.");
    tree
}

#[test]
fn the_queue_names_each_agent_and_call_and_an_answer_resumes_exactly_that_call() {
    let mut tree = two_asking();
    let [first, second] = &tree.session().state().approvals[..] else { panic!() };
    assert_eq!((&*first.agent, &*second.agent, &*second.tool.decode()), ("/root/a", "/root/b", "deploy"));
    assert_eq!(second.arguments.source(), r#"{"reply":"B deployed."}"#);
    assert_eq!((tree.agent("/root/b").activity, tree.tools_run().len()), (Activity::Approval, 0));

    let answer = json!({"type": "exec_approval", "id": &*second.id, "decision": "approved"});
    tree.submit("/root/a", answer.clone());
    assert_eq!(tree.outputs("/root/b"), ["B deployed."]);
    assert_eq!(tree.try_submit("/root", answer).unwrap_err().code, ErrorCode::NotFound);
    assert_eq!((tree.tools_run().len(), tree.session().state().approvals.len()), (1, 2));
}

#[test]
fn approval_for_the_session_covers_waiting_and_later_calls_also_after_a_restart() {
    let mut tree = two_asking();
    tree.restart();
    tree.decide("approved_for_session");

    assert_eq!((tree.tools_run().len(), tree.events("approval_requested").len()), (3, 2));
    assert_eq!(tree.status("/root"), completed("Done."));
}

#[test]
fn a_denial_gives_the_model_the_reason_and_the_turn_goes_on() {
    let mut tree = two_asking();
    let id = tree.session().state().approvals[0].id.to_string();
    tree.submit(
        "/root",
        json!({"type": "exec_approval", "id": id, "decision": "denied", "reason": "It is Friday."}),
    );

    assert_has(&tree.outputs("/root/a")[0], "rejected by user");
    assert_has(&tree.outputs("/root/a")[0], "It is Friday.");
    assert_eq!((tree.status("/root/a"), tree.tools_run().len()), (completed("A"), 0));
}

#[test]
fn abort_interrupts_that_agent_and_its_parent_is_told() {
    let mut tree = two_asking();
    tree.decide("abort");
    assert_eq!([tree.status("/root/a"), tree.status("/root/b")], [Status::Interrupted, Status::Running]);

    tree.decide("abort");
    assert_eq!(
        tree.last_output("/root")["status"],
        json!({"/root/a": "interrupted", "/root/b": "interrupted"})
    );
    assert!(tree.tools_run().is_empty());
}

#[test]
fn the_host_can_say_which_calls_need_approval_and_the_others_do_not_wait() {
    let mut tree =
        Tree::default().root([calls([tool("shell", "risky"), tool("shell", "harmless")]), say("Done.")]);
    let run = tree.start("Go.");
    assert_eq!((tree.tools_run().len(), tree.session().state().approvals.len()), (1, 1));

    tree.decide("approved");
    tree.finish(run).unwrap();
    assert_eq!(tree.outputs("/root"), ["risky", "harmless"]);
}

#[test]
fn an_approved_call_still_needs_the_right_to_run() {
    let mut tree = two_asking();
    tree.submit("/root", json!({"type": "thread_settings", "mode": "plan"}));
    tree.decide("approved");

    assert_has(&tree.outputs("/root/a")[0], "plan mode");
    assert!(tree.tools_run().is_empty());
}

#[test]
fn the_clock_of_a_tools_time_out_starts_at_its_approval() {
    let mut tree = Tree::new(json!({"tools": {"deploy": {"timeoutMs": 1000}}}))
        .root([calls([tool("deploy", "Deployed.")]), say("Done.")]);
    tree.start("Go.");
    tree.pass(60_000);
    tree.decide("approved");
    assert_eq!(tree.outputs("/root"), ["Deployed."]);
}
