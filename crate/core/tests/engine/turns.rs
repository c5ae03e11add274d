//! The turn loop keeps a history that is always valid, and a failure stays with its agent. The harness
//! checks the pairing of calls and outputs in every request.

use std::rc::Rc;

use ripieno::{ErrorCode, Status};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_response_counts_only_at_its_end_so_a_retry_repeats_no_tool() {
    let step = calls([tool("write", "Written."), spawn("a"), wait()]).saying("Writing.");
    let mut tree = Tree::default().root([step.failing([Fault::Cut, Fault::Cut]), say("Done.")]);
    tree.run("Go.");

    let requests = tree.requests("/root");
    assert_eq!(requests[0].body, requests[2].body);
    assert_eq!((tree.tools_run(), requests[3].count("Writing.")), (vec!["write".into()], 1));
    assert_eq!(tree.agents_with("agent_spawned"), ["/root/a"]);
}

#[test]
fn calls_run_in_parallel_and_their_outputs_keep_call_order() {
    let mut tree =
        Tree::default().root([calls([gated("write", "first"), gated("lookup", "second")]), say("Done.")]);
    let run = tree.start("Go.");
    assert_eq!(tree.in_flight(), ["/root", "/root"]);

    tree.open("second");
    assert_eq!(tree.request_count(), 1);
    tree.open("first");
    tree.finish(run).unwrap();
    assert_eq!(tree.outputs("/root"), ["first", "second"]);
}

#[test]
fn agent_tools_run_in_call_order_beside_the_hosts() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait(), spawn("b"), tool("lookup", "Beside."), wait()]), say("Done.")])
        .script("/root/a", [say("A").after("a")]);
    let run = tree.start("Go.");
    assert_eq!(
        (tree.agents_with("agent_spawned"), tree.tools_run()),
        (vec!["/root/a".into()], vec!["lookup".into()])
    );

    tree.open("a");
    tree.finish(run).unwrap();
    assert_eq!(tree.agents_with("agent_spawned"), ["/root/a", "/root/b"]);
}

#[test]
fn each_call_has_one_output_after_an_interrupt() {
    let step = calls([tool("lookup", "In time."), gated("write", "never"), tool("deploy", "Unasked.")]);
    let mut tree = Tree::default().root([step, say("Done.")]);
    let _run = tree.start("Go.");
    tree.submit("/root", op("interrupt"));
    tree.run("Go on.");

    let request = tree.last_request("/root");
    assert_eq!(request.outputs()[0], "In time.");
    assert_has(request.outputs()[1], "aborted while it ran");
    assert_has(request.outputs()[2], "aborted before it ran");
    assert!(request.user_texts()[1].starts_with("<turn_aborted>"));
}

#[test]
fn steering_cuts_no_stream_and_comes_after_the_outputs() {
    let mut tree = Tree::default().root([calls([gated("lookup", "tool")]).after("stream"), say("Done.")]);
    let run = tree.start("Go.");
    tree.submit("/root", input("During the stream."));
    tree.open("stream");
    tree.submit("/root", input("During the tool."));
    tree.open("tool");

    tree.finish(run).unwrap();
    assert_eq!(tree.request_count(), 2);
    let tail = [Entry::User("During the stream.".into()), Entry::User("During the tool.".into())];
    assert_eq!(tree.last_request("/root").input[3..], tail);
}

#[test]
fn steering_during_a_final_answer_gets_an_answer_of_its_own() {
    let mut tree = Tree::default().root([say("First.").after("stream"), say("Second.")]);
    let run = tree.start("Go.");
    tree.submit("/root", input("Also this."));
    tree.open("stream");

    assert_eq!(tree.finish(run).unwrap().text.decode(), "Second.");
    assert_eq!(tree.events("turn_started").len(), 1);
}

#[test]
fn an_interrupt_loses_no_steering() {
    let mut tree = Tree::default().root([calls([gated("lookup", "never")]), say("Done.")]);
    let _run = tree.start("Go.");
    tree.submit("/root", input("Unread."));
    tree.submit("/root", op("interrupt"));
    assert_eq!(tree.request_count(), 1);

    tree.run("Go on.");
    assert_eq!(tree.last_request("/root").user_texts()[2..], ["Unread.", "Go on."]);
}

#[test]
fn a_tool_that_throws_an_unknown_tool_and_bad_arguments_become_outputs() {
    let parameters = json!({"type": "object", "required": ["city"]});
    let raw = |arguments: &str| ("lookup".to_owned(), arguments.to_owned());
    let mut tree = Tree::new(json!({"tools": {"write": {"parameters": parameters}}})).root([
        calls([
            call("lookup", json!({"fail": "Disk on fire."})),
            call("teleport", json!({})),
            raw("{'single': 1}"),
            raw("[1]"),
            call("write", json!({})),
            call("spawn_agent", json!({"message": 7})),
        ]),
        say("Done."),
    ]);
    assert_eq!(tree.run("Go."), "Done.");

    let expected =
        ["Disk on fire.", "Unknown tool `teleport`", "not JSON", "a JSON object", "`city`", "`message`"];
    tree.outputs("/root").iter().zip(expected).for_each(|(output, part)| assert_has(output, part));
    assert!(tree.events("tool_finished").iter().all(|event| event["item"]["failed"] == true));
    assert_eq!(tree.tools_run(), ["lookup"]);
}

#[test]
fn cut_off_arguments_never_run() {
    let half = ("write".into(), r#"{"reply":"Ha"#.into());
    let step = calls([tool("lookup", "Whole."), half]).incomplete("max_output_tokens");
    let mut tree = Tree::default().root([step, say("Done.")]);
    tree.run("Go.");

    assert_eq!(tree.tools_run(), ["lookup"]);
    assert_has(&tree.outputs("/root")[1], "cut off");
}

#[test]
fn an_answer_cut_by_the_token_limit_or_a_filter_is_an_error() {
    for (reason, cause) in [("max_output_tokens", "`maxOutputTokens`"), ("content_filter", "content filter")]
    {
        let error = Tree::default().root([say("Half of").incomplete(reason)]).run_to_failure("Go.");
        assert_eq!(error.code, ErrorCode::ModelError);
        assert_has(error, cause);
    }
}

#[test]
fn a_stream_with_no_end_fails_its_agent_and_spares_the_siblings() {
    let mut tree = Tree::default()
        .root([calls([spawn("good"), spawn("bad"), spawn("slow"), wait()]), say("Done.")])
        .script("/root/bad", [say("Looks complete.").failing(vec![Fault::Cut; 9])])
        .script("/root/slow", [say("Slow.").taking(60_000)]);
    tree.run("Go.");

    let status = tree.last_output("/root")["status"].take();
    assert_has(&status["/root/bad"]["errored"], "cut off");
    assert_eq!(
        [&status["/root/good"]["completed"], &status["/root/slow"]["completed"]],
        ["/root/good is done.", "Slow."]
    );
    assert_eq!(
        (tree.requests("/root/bad").len(), tree.last_request("/root").count("Looks complete.")),
        (5, 0)
    );
}

#[test]
fn a_tool_that_takes_too_long_is_cancelled() {
    let mut tree = Tree::new(json!({"tools": {"write": {"timeoutMs": 3000}}}))
        .root([calls([gated("write", "never")]), hang()]);
    let _run = tree.start("Go.");

    assert_has(&tree.outputs("/root")[0], "timed out after 3000 ms");
    assert_eq!((tree.last_request("/root").at, tree.in_flight().len()), (3000, 1));
}

#[test]
fn a_tool_learns_its_caller_and_can_return_an_image() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait()]), say("Done.")])
        .script("*", [calls([call("lookup", json!({"reply": "Chart.", "image": "AAAA"}))]), say("Seen.")]);
    tree.run("Go.");

    let call = tree.world.tool_calls.borrow()[0].clone();
    assert_eq!((&*call.agent, &*call.call_id.decode(), call.read_only), ("/root/a", "call_0", false));
    assert_eq!(tree.outputs("/root/a"), ["Chart.\ndata:image/png;base64,AAAA"]);
}

#[test]
fn a_listener_that_panics_harms_nothing() {
    let mut tree = Tree::default().root([calls([spawn("a"), wait()]), say("Done.")]);
    tree.world.listener.replace(Some(Rc::new(|_| std::panic::resume_unwind(Box::new("a listener's bug")))));

    assert_eq!(tree.run("Go."), "Done.");
    assert_eq!(tree.world.events.borrow().len() as u32, tree.session().state().seq);
}

#[test]
fn a_panic_in_the_host_kills_one_agent_frees_its_slot_and_tells_its_parent() {
    let mut tree = Tree::with_limits(json!({"maxThreads": 1, "onFull": "queue"}))
        .root([calls([spawn("doomed"), spawn("next"), wait()]), say("Done.")])
        .script("/root/doomed", [calls([call("write", json!({"panic": true}))])]);
    assert_eq!(tree.run("Go."), "Done.");

    let status = tree.last_output("/root")["status"].take();
    assert_has(&status["/root/doomed"]["errored"], "the host panicked");
    assert_eq!(status["/root/next"]["completed"], "/root/next is done.");
    assert_eq!(tree.status("/root/doomed"), Status::Shutdown);
    assert_eq!(
        tree.try_submit("/root/doomed", input("Hello?")).unwrap_err().code,
        ErrorCode::InternalAgentDied
    );
}

#[test]
fn a_panic_in_the_host_for_the_root_ends_the_session_which_can_be_restored() {
    let mut tree = Tree::default().root([calls([call("write", json!({"panic": true}))]), say("Back.")]);
    assert_eq!(tree.run_to_failure("Go.").code, ErrorCode::InternalAgentDied);
    assert!(tree.running.has_ended());

    tree.restart();
    assert_eq!(tree.run("Again."), "Back.");
}

#[test]
fn starting_history_opens_the_first_request() {
    let history = json!([{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]);
    let mut tree = Tree::new(json!({"history": history})).root([say("Done.")]);
    tree.run("Go.");

    let expected = [Entry::User("Hi.".into()), Entry::Assistant("Hello.".into()), Entry::User("Go.".into())];
    assert_eq!(tree.last_request("/root").input, expected);
}
