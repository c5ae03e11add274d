//! Write before acting, and restore from anywhere.

use ripieno::{ErrorCode, JsonValue, RunRequest};
use serde_json::{Value, json};

use crate::harness::*;

/// A fan-out with mail, an approval, a compaction and a tool with side effects.
fn fan_out(lines: &[String]) -> Tree {
    let spawns = [spawn("writer"), spawn("asker"), spawn("reader"), message("reader", "A hint."), wait()];
    Tree::on_store(
        json!({"model": {"contextWindow": 10_000}, "limits": {"maxThreads": 2, "onFull": "queue"}}),
        lines,
    )
    .unwrap()
    .root([calls(spawns), calls([wait()]), say("All done.")])
    .script(
        "/root/writer",
        [calls([message("/root", "Half way."), tool("write", "Written.")]), say("R-writer").taking(9)],
    )
    .script("/root/asker", [calls([tool("deploy", "Deployed.")]).failing([Fault::Cut]), say("R-asker")])
    .script("/root/reader", [calls([tool("lookup", "Seen.")]).costing(9500, 0, 10), say("R-reader")])
}

/// What a client does after any crash: the same call again, and yes to what it is asked.
fn run_to_the_end(tree: &mut Tree) -> String {
    let run = Promise::new(tree.session().run(RunRequest { id: Some("the run".into()), .."Go.".into() }));
    tree.settle();
    if !tree.session().state().approvals.is_empty() {
        tree.decide("approved");
    }
    tree.finish(run).unwrap().text.to_string()
}

fn identities(tree: &Tree) -> Vec<String> {
    let agents = tree.session().state().agents;
    agents
        .iter()
        .map(|agent| format!("{} {} {:?} {:?}", agent.path, agent.id, agent.nickname, agent.status))
        .collect()
}

fn responses(tree: &Tree) -> usize {
    tree.events("request_finished").iter().filter(|event| event["error"].is_null()).count()
}

#[test]
fn every_prefix_of_a_fan_out_restores_to_the_same_end_and_repeats_nothing() {
    let mut original = fan_out(&[]);
    assert_eq!(run_to_the_end(&mut original), "All done.");
    assert_eq!([original.events("compacted").len(), original.events("approval_decided").len()], [1, 1]);
    let lines = original.store();
    let mut unknown_outcomes = 0;

    for length in 0..=lines.len() {
        let mut tree = fan_out(&lines[..length]);
        let of_tool = |events: Vec<Value>, name| events.iter().filter(|event| event["tool"] == name).count();
        let before = ["write", "deploy", "lookup"].map(|name| {
            (name, of_tool(tree.events("tool_started"), name), of_tool(tree.events("tool_finished"), name))
        });
        let (recorded, asked) = (responses(&tree), tree.session().state().approvals);
        assert_eq!(run_to_the_end(&mut tree), "All done.", "from {length} lines");

        assert_eq!(identities(&tree), identities(&original));
        let cut = tree
            .events("retrying")
            .iter()
            .filter(|event| event["line"].as_u64() > Some(length as u64) && event["delayMs"] != 0)
            .count();
        assert_eq!(recorded + tree.request_count() - cut, responses(&original), "from {length} lines");
        for (name, started, finished) in before {
            let runs = tree.tools_run().iter().filter(|own| *own == name).count();
            assert_eq!(
                runs + if name == "lookup" { finished } else { started },
                1,
                "{name} from {length} lines"
            );
            unknown_outcomes += usize::from(name != "lookup" && started > finished);
        }
        assert_eq!(tree.events("approval_requested").len(), 1);
        assert!(asked.iter().all(|approval| tree.events("approval_decided")[0]["id"] == *approval.id));
        let transcript = tree.session().transcript("/root").unwrap();
        let read: String = transcript.iter().map(|item| item.text.to_string()).collect();
        assert_eq!(
            ["R-writer", "R-asker", "R-reader", "Half way."].map(|text| read.matches(text).count()),
            [1; 4]
        );
        assert_eq!(tree.store()[..length], lines[..length]);
    }
    assert!(unknown_outcomes >= 2);
}

#[test]
fn a_spawn_shares_its_line_with_its_output_and_a_turns_end_with_its_result() {
    let mut tree = fan_out(&[]);
    run_to_the_end(&mut tree);

    let lines_of = |events: Vec<Value>| events.iter().map(|event| event["line"].clone()).collect::<Vec<_>>();
    let mut outputs = tree.events("tool_finished");
    outputs.retain(|event| event["tool"] == "spawn_agent");
    assert_eq!(lines_of(tree.events("agent_spawned")), lines_of(outputs));
    assert_eq!(lines_of(tree.events("task_finished")), lines_of(tree.events("turn_completed")));
}

#[test]
fn requests_tools_listeners_and_callers_wait_for_their_records() {
    let mut tree = Tree::default()
        .root([calls([tool("write", "Written.")]).after("first"), say("Done.").after("second")]);
    let stall = |tree: &mut Tree, is_stalled| {
        tree.store_is_stalled = is_stalled;
        tree.settle();
    };
    stall(&mut tree, true);
    let mut run = tree.start("Go.");
    assert_eq!((tree.request_count(), tree.world.events.borrow().len()), (0, 0));
    stall(&mut tree, false);

    stall(&mut tree, true);
    tree.open("first");
    assert!(tree.tools_run().is_empty());
    stall(&mut tree, false);

    stall(&mut tree, true);
    tree.open("second");
    assert!(run.take().is_none());
    stall(&mut tree, false);
    assert!(run.take().unwrap().is_ok());
}

#[test]
fn a_stop_does_not_wait_for_the_store_to_abort_work() {
    let mut tree = Tree::default().root([hang()]);
    tree.start("Go.");
    tree.store_is_stalled = true;
    let _stop = tree.session().stop("/root");
    tree.settle();
    assert!(tree.in_flight().is_empty());
}

#[test]
fn a_rejected_append_ends_the_session_before_it_acts() {
    let mut tree = Tree::default().root([calls([tool("write", "Written.")]).after("model"), say("Done.")]);
    let run = tree.start("Go.");
    // As if another tab had written to the store.
    tree.world.store.borrow_mut().push(String::new());
    tree.open("model");

    assert_eq!(tree.finish(run).unwrap_err().code, ErrorCode::StoreError);
    assert_eq!(tree.run_to_failure("More.").code, ErrorCode::StoreError);
    assert!(tree.running.has_ended() && tree.tools_run().is_empty());
    tree.restart();
    assert_eq!(tree.resume(), "Done.");
}

#[test]
fn a_restore_brings_back_the_tree_its_mail_and_its_approvals_and_starts_nothing() {
    let mut tree = Tree::default()
        .root([calls([
            spawn("idle"),
            wait(),
            message("idle", "Unread."),
            spawn("asker"),
            spawn("busy"),
            wait(),
        ])])
        .script("/root/asker", [calls([tool("deploy", "Deployed.")])])
        .script("/root/busy", [hang()]);
    tree.start("Go.");
    let (state, store) = (tree.session().state(), tree.store());
    tree.restart();

    assert_eq!((tree.session().state(), tree.store()), (state, store));
    assert_eq!((tree.agent("/root/idle").queued, tree.session().state().approvals.len()), (1, 1));
    assert!(tree.world.pending.borrow().is_empty());
}

#[test]
fn opening_and_closing_an_unused_session_writes_nothing() {
    let mut tree = Tree::default();
    tree.wait_for(tree.session().close());
    assert!(tree.store().is_empty());
}

#[test]
fn a_restored_wait_keeps_its_deadline() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), call("wait_agent", json!({"timeout_ms": 60_000}))]), hang()])
        .script("*", [hang()]);
    let _run = tree.session().run("Go.".into());
    tree.pass(40_000);
    tree.restart();
    let _run = tree.session().resume();
    tree.settle();

    assert_eq!(
        (tree.last_request("/root").at, &tree.last_output("/root")["timed_out"]),
        (60_000, &json!(true))
    );
}

#[test]
fn a_tool_in_flight_runs_again_only_if_it_is_read_only() {
    let step = calls(["lookup", "write", "unmarked"].map(|name| gated(name, "late")));
    let mut tree = Tree::default().root([step, say("Done.")]);
    tree.start("Go.");
    tree.restart();
    tree.open("late");
    tree.resume();

    assert_eq!(tree.tools_run(), ["lookup", "write", "unmarked", "lookup"]);
    let outputs = tree.outputs("/root");
    assert_eq!(outputs[0], "late");
    outputs[1..].iter().for_each(|output| assert_has(output, "outcome is unknown"));
}

#[test]
fn suspend_lets_go_of_the_run_and_leaves_it_resumable_where_close_ends_it() {
    for suspends in [true, false] {
        let mut tree = Tree::default().root([say("Done.").after("late")]);
        let run = tree.start("Go.");
        match suspends {
            true => tree.wait_for(tree.session().suspend()),
            false => tree.wait_for(tree.session().close()),
        }
        assert_eq!((tree.finish(run).unwrap_err().code, tree.in_flight().len()), (ErrorCode::Interrupted, 0));
        tree.restart();
        tree.open("late");
        assert_eq!(tree.wait_for(tree.session().resume()).is_ok(), suspends);
    }
}

#[test]
fn after_a_restore_the_current_options_win() {
    let mut tree = Tree::new(json!({"history": [{"role": "user", "content": "Old history."}]}))
        .root([calls([tool("deploy", "Deployed.")]), say("Done.")]);
    tree.start("Go.");
    tree.options = json!({
        "model": {"name": "newer"}, "instructions": "NEW RULES", "rootTools": ["lookup"],
        "limits": {"maxThreads": 2}, "history": [{"role": "user", "content": "New history."}],
    });
    tree.restart();
    tree.decide("approved");

    let request = tree.last_request("/root");
    assert_eq!((request.field("model"), request.count("NEW RULES")), (json!("newer"), 1));
    assert_eq!(request.user_texts(), ["Old history.", "Go."]);
    assert_eq!((tree.session().state().limits.max_threads, tree.tools_run().len()), (2, 0));
}

#[test]
fn an_agent_whose_role_or_model_is_gone_after_a_restore_gains_nothing() {
    let small = json!({"api": "responses", "name": "small", "baseUrl": "http://small.test"});
    let spawns =
        [spawn_with("a", json!({"agent_type": "clerk"})), spawn_with("b", json!({"model": "small"})), wait()];
    let mut tree = Tree::new(json!({"models": {"small": small}, "roles": {"clerk": {"tools": ["lookup"]}}}))
        .root([calls(spawns), say("Done.")])
        .script("*", [calls([tool("write", "Written.")]).after("late"), say("Done.")]);
    tree.start("Go.");
    tree.options = json!({});
    tree.restart();
    tree.open("late");
    tree.resume();

    assert!(tree.tools_run().is_empty());
    assert_has(&tree.last_output("/root")["status"]["/root/b"]["errored"], "`models.small`");
}

#[test]
fn a_tools_state_is_stored_and_no_model_sees_it() {
    let mut tree = Tree::with_limits(json!({"maxSessionBytes": 100})).root([say("Done.")]);
    let data = JsonValue::parse(&format!("{{\r\n\"file\": \"{}\"}}", "HIDDEN".repeat(50))).unwrap();
    tree.wait_for(tree.session().record_tool_state("/root", "files", data)).unwrap();
    tree.restart();
    tree.run("Go.");

    assert_eq!(tree.events("tool_state")[0]["data"]["file"], "HIDDEN".repeat(50));
    assert_eq!(tree.last_request("/root").count("HIDDEN"), 0);
}
