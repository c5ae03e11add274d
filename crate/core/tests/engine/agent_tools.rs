//! The two sets of tools with which models work other agents.

use ripieno::Status;
use serde_json::{Value, json};

use crate::harness::*;

fn offered(tree: &Tree, path: &str) -> String {
    let mut tools = tree.last_request(path).tools();
    tools.retain(|name| name.contains('_'));
    tools.sort();
    tools.join(" ")
}

#[test]
fn the_options_choose_which_agent_tools_are_offered() {
    let v2 = "close_agent followup_task interrupt_agent list_agents read_result resume_agent send_message spawn_agent wait_agent";
    for (set, expected) in [
        (json!("v2"), v2),
        (json!("v1"), "close_agent resume_agent send_input spawn_agent wait_agent"),
        (json!(["wait_agent", "spawn_agent"]), "spawn_agent wait_agent"),
        (json!(false), ""),
    ] {
        let mut tree = Tree::new(json!({"agentTools": set}))
            .root([calls([call("list_agents", json!({}))]), say("Done.")]);
        tree.run("Go.");
        assert_eq!(offered(&tree, "/root"), expected);
        assert_eq!(tree.outputs("/root")[0].starts_with("Unknown tool"), expected != v2);
    }
}

#[test]
fn spawn_returns_at_once_with_the_id_path_and_nickname_and_makes_up_a_missing_name() {
    let unnamed = |name: Value| call("spawn_agent", json!({"message": "Look.", "task_name": name}));
    let mut tree = Tree::default()
        .root([calls([spawn("agent_2"), unnamed(Value::Null), unnamed("".into())]), hang()])
        .script("*", [hang()]);
    tree.start("Go.");

    for (output, path) in
        tree.outputs("/root").iter().zip(["/root/agent_2", "/root/agent_3", "/root/agent_4"])
    {
        let (output, agent) = (parse(output), tree.agent(path));
        let expected = [&*agent.id, path, agent.nickname.as_deref().unwrap()];
        assert_eq!([&output["agent_id"], &output["task_name"], &output["nickname"]], expected);
    }
}

#[test]
fn misused_tools_say_what_is_wrong() {
    let cases = [
        (spawn("Not/Plain"), "lowercase letters"),
        (spawn(&"a".repeat(65)), "at most 64"),
        (spawn("root"), "reserved"),
        (spawn_with("a", json!({"fork_context": true})), "fork_context"),
        (spawn_with("a", json!({"fork_turns": "0"})), "positive"),
        (call("spawn_agent", json!({"message": " "})), "empty"),
        (message("nobody", "Hi."), "`nobody` was not found"),
        (message("..", "Hi."), "not found"),
        (message("/root", ""), "empty"),
        (follow_up("/root", "More."), "yourself or to an ancestor"),
        (call("close_agent", json!({})), "`target`"),
        (aim("close_agent", "/root"), "not one of your descendants"),
        (aim("interrupt_agent", "/root"), "not one of your descendants"),
        (call("wait_agent", json!({"until": "ever"})), "`until`"),
        (call("wait_agent", json!({"timeout_ms": -1})), "`timeout_ms`"),
        (call("list_agents", json!({"path_prefix": "/nowhere"})), "not found"),
    ];
    let mut tree = Tree::default().root([calls(cases.iter().map(|(call, _)| call.clone())), say("Done.")]);
    tree.run("Go.");

    tree.outputs("/root").iter().zip(&cases).for_each(|(output, (_, cause))| assert_has(output, cause));
    assert_eq!(tree.session().state().agents.len(), 1);
}

#[test]
fn a_target_is_an_id_a_path_or_a_path_below_the_caller() {
    let story = |targets: &[&str]| {
        let notes = targets.iter().map(|target| message(target, "Note."));
        let mut tree = Tree::with_limits(json!({"maxDepth": 2}))
            .root([
                calls([spawn("a"), wait()]),
                calls(notes.chain([call("list_agents", json!({}))])),
                say("Done."),
            ])
            .script("/root/a", [calls([spawn("x"), wait()]), say("A")]);
        tree.run("Go.");
        tree.agent("/root/a/x")
    };
    let id = story(&[]).id;
    assert_eq!(story(&[&id, "/root/a/x", "a/x", "x"]).queued, 3);
}

#[test]
fn siblings_can_write_to_and_task_each_other_but_not_control_each_other() {
    let meddle =
        ["interrupt_agent", "close_agent", "resume_agent", "read_result"].map(|tool| aim(tool, "/root/b"));
    let talk = [follow_up("/root", "Up."), message("/root/b", "Note."), follow_up("/root/b", "Task.")];
    let mut tree = Tree::default()
        .root([calls([spawn("b"), wait(), spawn("a"), wait()]), say("Done.")])
        .script("/root/a", [calls(meddle.into_iter().chain(talk)), say("A")])
        .script("/root/b", [say("B"), say("For the parent.")]);
    tree.run("Go.");

    assert_eq!(offered(&tree, "/root/a"), "followup_task list_agents send_message");
    let refusals = ["descendants", "descendants", "descendants", "not your own", "ancestor"];
    tree.outputs("/root/a").iter().zip(refusals).for_each(|(output, cause)| assert_has(output, cause));
    assert_has(tree.last_request("/root/b").last_user_text(), r#"{"from":"/root/a","task":"Task."}"#);
    assert_eq!(["/root", "/root/a"].map(|path| tree.last_request(path).count("For the parent.")), [1, 0]);
}

#[test]
fn list_agents_gives_nickname_role_and_task_sorted_by_path() {
    let list = |arguments| call("list_agents", arguments);
    let mut tree = Tree::default()
        .root([
            calls([spawn("b"), wait(), spawn("a"), list(json!({})), list(json!({"path_prefix": "b"}))]),
            hang(),
        ])
        .script("/root/a", [hang()]);
    tree.start("Go.");

    let all = parse(&tree.outputs("/root")[3]);
    let names: Vec<&Value> = all["agents"].as_array().unwrap().iter().map(|row| &row["agent_name"]).collect();
    assert_eq!(names, ["/root", "/root/a", "/root/b"]);
    let row = json!({
        "agent_name": "/root/b", "agent_status": {"completed": null},
        "nickname": &*tree.agent("/root/b").nickname.unwrap(), "role": "default", "task": "Task for b.",
    });
    assert_eq!(tree.last_output("/root"), json!({"agents": [row]}));
}

#[test]
fn read_result_does_not_give_away_a_result_that_is_still_to_be_delivered() {
    let mut tree = Tree::default()
        .root([
            calls([spawn("a"), aim("read_result", "a")]),
            calls([aim("read_result", "a")]).taking(50),
            say("Done."),
        ])
        .script("*", [say("Found.").taking(5)]);
    tree.run("Go.");
    assert_eq!(tree.last_request("/root").count("Found."), 1);
}

#[test]
fn resume_opens_an_agent_with_those_closed_with_it_and_it_remembers_its_work() {
    let closes = [aim("close_agent", "a/early"), aim("close_agent", "a"), follow_up("a", "Closed?")];
    let resumes =
        [aim("resume_agent", "a/x"), aim("resume_agent", "a"), wait(), follow_up("a", "More."), wait()];
    let mut tree = Tree::with_limits(json!({"maxDepth": 2}))
        .root([calls([spawn("a"), wait()]), calls(closes), calls(resumes), say("Done.")])
        .script("/root/a", [calls([spawn("early"), spawn("x"), wait()]), say("First."), say("Second.")]);
    tree.run("Go.");

    let outputs = tree.outputs("/root");
    assert_has(&outputs[4], "is closed. Call resume_agent");
    assert_has(&outputs[5], "Resume `/root/a` instead");
    assert_eq!(
        (parse(&outputs[6]), parse(&outputs[7])["status"].take()),
        (json!({"status": {"completed": null}}), json!({}))
    );
    assert_eq!(tree.last_output("/root")["status"], json!({"/root/a": {"completed": "Second."}}));
    assert_eq!(tree.last_request("/root/a").count("First."), 1);
    assert_eq!(
        [tree.status("/root/a/early"), tree.status("/root/a/x")],
        [Status::Shutdown, completed("/root/a/x is done.")]
    );
}

fn v1() -> Tree {
    Tree::new(json!({"agentTools": "v1"}))
}

fn v1_spawn() -> Call {
    call("spawn_agent", json!({"message": "Look.", "unknown": "is ignored"}))
}

fn v1_wait(targets: &[&str]) -> Call {
    call("wait_agent", json!({"targets": targets}))
}

/// Ids follow from the seed, so a rehearsal tells a script what they will be.
fn v1_ids() -> [String; 2] {
    let mut tree = v1().root([calls([v1_spawn(), v1_spawn()]), hang()]);
    tree.start("Go.");
    ["/root/agent_1", "/root/agent_2"].map(|path| tree.agent(path).id.to_string())
}

#[test]
fn v1_goes_by_ids_and_its_wait_ends_on_any_target() {
    let [quick, slow] = v1_ids();
    let mut tree = v1()
        .root([calls([v1_spawn(), v1_spawn(), v1_wait(&[&slow, &quick])]), say("Later."), say("Done.")])
        .script("/root/agent_1", [say("Quick.")])
        .script("/root/agent_2", [say("Slow.").taking(100)]);
    tree.run("Go.");

    let nickname = tree.agent("/root/agent_1").nickname.unwrap();
    assert_eq!(parse(&tree.outputs("/root")[0]), json!({"agent_id": quick, "nickname": &*nickname}));
    assert_eq!(
        tree.last_output("/root"),
        json!({"status": {&quick: {"completed": "Quick."}}, "timed_out": false})
    );
    assert_eq!(
        tree.last_request("/root").notifications(),
        [json!({"agent_path": slow, "status": {"completed": "Slow."}})]
    );
}

#[test]
fn v1_starts_fresh_unless_asked_to_fork_and_takes_items() {
    let items = json!([
        {"type": "text", "text": "See:"},
        {"type": "image", "image_url": "data:image/png;base64,AAAA"},
        {"type": "mention", "name": "docs", "path": "app://docs"},
    ]);
    let spawns = [json!({"items": items}), json!({"message": "Look.", "fork_context": true})];
    let mut tree = v1().root([calls(spawns.map(|arguments| call("spawn_agent", arguments))), hang()]);
    tree.start("The question.");

    assert_eq!(
        tree.last_request("/root/agent_1").user_texts(),
        ["See:\ndata:image/png;base64,AAAA\n[mention: docs](app://docs)"]
    );
    assert_eq!(tree.last_request("/root/agent_2").count("The question."), 1);
}

#[test]
fn v1_refuses_empty_or_doubled_content_and_calls_unknown_ids_not_found() {
    let spawns = [
        json!({}),
        json!({"items": []}),
        json!({"message": "Both.", "items": [{"type": "text", "text": "Both."}]}),
        json!({"items": [{"type": "local_image", "path": "a.png"}]}),
    ];
    let misuses = spawns.map(|arguments| call("spawn_agent", arguments));
    let mut tree =
        v1().root([calls(misuses.into_iter().chain([v1_wait(&[]), v1_wait(&["nobody"])])), say("Done.")]);
    tree.run("Go.");

    assert!(tree.outputs("/root")[..5].iter().all(|output| output.starts_with("Invalid arguments")));
    assert_eq!(tree.last_output("/root"), json!({"status": {"nobody": "not_found"}, "timed_out": false}));
}

#[test]
fn v1_delivers_each_answer_once_and_never_the_previous_one_also_after_a_resume() {
    let [id, _] = v1_ids();
    let more = || call("send_input", json!({"target": id, "message": "More."}));
    let reopen =
        [aim("close_agent", &id), v1_wait(&[&id]), call("resume_agent", json!({"id": id})), v1_wait(&[&id])];
    let mut tree = v1()
        .root([
            calls([v1_spawn(), v1_wait(&[&id]), more(), v1_wait(&[&id])]),
            calls(reopen.into_iter().chain([more()])),
            say("Later."),
            say("Done."),
        ])
        .script("*", [say("First."), say("Second.").taking(5), say("Third.").taking(5)]);
    tree.run("Go.");

    let outputs: Vec<Value> = tree.outputs("/root").iter().map(|output| parse(output)).collect();
    assert!(outputs[2]["submission_id"].is_string());
    assert_eq!(
        [&outputs[3]["status"][&id], &outputs[5]["status"][&id]],
        [&json!({"completed": "Second."}), &json!("not_found")]
    );
    assert_eq!(["First.", "Second.", "Third."].map(|text| tree.last_request("/root").count(text)), [1; 3]);
    assert_eq!(tree.world.elapsed(), 10);
}

#[test]
fn v1_input_with_interrupt_drops_the_running_turn_and_gives_one_result() {
    let [id, _] = v1_ids();
    let instead = call("send_input", json!({"target": id, "message": "Instead.", "interrupt": true}));
    let mut tree = v1()
        .root([calls([v1_spawn()]), calls([instead, v1_wait(&[&id])]).taking(5), say("Done.")])
        .script("*", [calls([gated("lookup", "never")]), say("Changed.")]);
    tree.run("Go.");

    assert_eq!(tree.last_request("/root/agent_1").last_user_text(), "Instead.");
    assert_eq!(tree.last_output("/root")["status"][&id], json!({"completed": "Changed."}));
    assert!(tree.last_request("/root").notifications().is_empty());
}
