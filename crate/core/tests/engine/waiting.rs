//! Waiting is free.

use ripieno::Activity;
use serde_json::json;

use crate::harness::*;

const HOUR_MS: u64 = 3_600_000;

#[test]
fn a_wait_has_no_time_out_and_makes_no_model_calls() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait()]), say("Done.")])
        .script("*", [calls([gated("lookup", "slow")]), say("Found.")]);
    let run = tree.start("Go.");
    tree.pass(1000 * HOUR_MS);
    assert_eq!((tree.requests("/root").len(), tree.world.next_deadline()), (1, None));
    assert_eq!(
        [tree.agent("/root").activity, tree.agent("/root/a").activity],
        [Activity::Waiting, Activity::Tool]
    );

    tree.open("slow");
    tree.finish(run).unwrap();
    assert_eq!(
        tree.last_output("/root"),
        json!({"status": {"/root/a": {"completed": "Found."}}, "timed_out": false})
    );
}

#[test]
fn a_time_out_is_at_least_ten_seconds_and_says_what_the_child_is_doing() {
    for (asked, waited) in [(1, 10_000), (45_000, 45_000)] {
        let mut tree = Tree::default()
            .root([calls([spawn("a"), call("wait_agent", json!({"timeout_ms": asked}))]), hang()])
            .script("*", [calls([gated("lookup", "never")])]);
        let _run = tree.start("Go.");

        assert_eq!(tree.last_request("/root").at, waited);
        let expected = json!({"status": {}, "timed_out": true, "still_working": {"/root/a": "tool"}});
        assert_eq!(tree.last_output("/root"), expected);
        assert_eq!(tree.in_flight(), ["/root/a", "/root"]);
    }
}

#[test]
fn a_wait_ends_on_all_its_targets_or_on_any() {
    for (arguments, at, reported) in [
        (json!({}), 300, "a b c"),
        (json!({"until": "any"}), 100, "a"),
        (json!({"targets": ["b", "/root/a"]}), 200, "a b"),
        (json!({"targets": ["c", "b"], "until": "any"}), 200, "b"),
    ] {
        let mut tree = Tree::default()
            .root([calls([spawn("a"), spawn("b"), spawn("c"), call("wait_agent", arguments)]), hang()])
            .script("/root/a", [say("A").taking(100)])
            .script("/root/b", [say("B").taking(200)])
            .script("/root/c", [say("C").taking(300)]);
        let _run = tree.start("Go.");

        let status = tree.last_output("/root")["status"].take();
        let names: Vec<&str> = status.as_object().unwrap().keys().map(|path| &path[6..]).collect();
        assert_eq!((tree.last_request("/root").at, names.join(" ")), (at, reported.into()));
    }
}

#[test]
fn a_result_that_the_wait_does_not_cover_comes_as_a_notification() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), spawn("b"), call("wait_agent", json!({"targets": ["b"]}))]), say("Done.")])
        .script("/root/b", [say("B").taking(50)]);
    tree.run("Go.");

    assert_eq!(tree.last_output("/root")["status"], json!({"/root/b": {"completed": "B"}}));
    assert_eq!(tree.last_request("/root").notifications()[0]["agent_path"], "/root/a");
}

#[test]
fn a_wait_with_nothing_to_wait_for_ends_at_once() {
    let again = call("wait_agent", json!({"targets": ["a"]}));
    let mut tree = Tree::default().root([calls([wait(), spawn("a"), wait(), wait(), again]), say("Done.")]);
    tree.run("Go.");

    let outputs = tree.outputs("/root");
    let nothing = json!({"status": {}, "timed_out": false});
    assert_eq!([parse(&outputs[0]), parse(&outputs[3])], [nothing.clone(), nothing]);
    assert_eq!(parse(&outputs[4])["already_reported"], json!(["/root/a"]));
    assert_eq!(tree.world.elapsed(), 0);
}

#[test]
fn a_wait_sees_a_result_that_came_before_it() {
    let mut tree = Tree::default()
        .root([calls([spawn("a")]), calls([wait()]).taking(100), say("Done.")])
        .script("*", [say("Found.").taking(5)]);
    tree.run("Go.");

    assert_eq!(tree.last_output("/root")["status"], json!({"/root/a": {"completed": "Found."}}));
    assert_eq!(tree.world.elapsed(), 100);
}

#[test]
fn a_wait_covers_only_the_callers_own_children() {
    let wait_for = |target| call("wait_agent", json!({"targets": [target]}));
    let mut tree = Tree::default()
        .root([calls([spawn("a"), spawn("b"), wait()])])
        .script(
            "/root/a",
            [calls([wait_for("/root/b"), wait_for("/root"), wait_for("zed"), wait()]), say("A")],
        )
        .script("/root/b", [hang()]);
    let _run = tree.start("Go.");

    let outputs = tree.outputs("/root/a");
    assert_has(&outputs[0], "not your own sub-agent");
    assert_has(&outputs[1], "not your own sub-agent");
    assert_has(&outputs[2], "`zed` was not found");
    assert_eq!(parse(&outputs[3])["status"], json!({}));
}

#[test]
fn a_wait_ends_early_on_user_input() {
    let mut tree = Tree::default().root([calls([spawn("a"), wait()]), hang()]).script("*", [hang()]);
    let _run = tree.start("Go.");
    tree.submit("/root", input("Change of plan."));

    let expected = json!({"status": {}, "timed_out": false, "still_working": {"/root/a": "thinking"}});
    assert_eq!(tree.last_output("/root"), expected);
    assert_eq!(tree.last_request("/root").last_user_text(), "Change of plan.");
}

#[test]
fn a_wait_ends_early_on_a_message() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait()]), hang()])
        .script("*", [calls([message("/root", "Which file?")]), hang()]);
    let _run = tree.start("Go.");

    let expected = "<agent_message>\n{\"from\":\"/root/a\",\"message\":\"Which file?\"}\n</agent_message>";
    assert_eq!(tree.last_request("/root").last_user_text(), expected);
}

#[test]
fn a_wait_straight_after_a_follow_up_gives_the_new_answer() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait(), follow_up("a", "More."), wait()]), say("Done.")])
        .script("/root/a", [say("Old."), say("New.").taking(5)]);
    tree.run("Go.");
    assert_eq!(tree.last_output("/root")["status"], json!({"/root/a": {"completed": "New."}}));
}

#[test]
fn an_unread_older_result_is_kept_apart_from_the_new_one() {
    let wait_for_any = call("wait_agent", json!({"until": "any"}));
    let mut tree = Tree::default()
        .root([calls([spawn("a")]), calls([follow_up("a", "More."), wait_for_any]).taking(50), say("Done.")])
        .script("/root/a", [say("Old.").taking(5), say("New.").taking(5)]);
    tree.run("Go.");

    let output = tree.last_output("/root");
    assert_eq!(output["status"], json!({"/root/a": {"completed": "New."}}));
    assert_eq!(output["results_of_earlier_tasks"][0]["status"], json!({"completed": "Old."}));
}

#[test]
fn a_wide_wait_delivers_every_result_whatever_the_limit_on_tool_output() {
    let mut tree = Tree::with_limits(json!({"maxToolOutputBytes": 300}))
        .root([calls([spawn("a"), spawn("b"), wait()]), say("Done.")])
        .script("*", [say(&"x".repeat(400))]);
    tree.run("Go.");
    assert_eq!(tree.last_output("/root")["status"]["/root/b"]["completed"], "x".repeat(400));
}
