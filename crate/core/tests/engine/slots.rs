//! Only agents at work hold a slot, and the limits on the tree's shape.

use ripieno::{Activity, Status};
use serde_json::json;

use crate::harness::*;

fn holders(tree: &Tree) -> Vec<String> {
    let agents = tree.session().state().agents;
    agents.iter().filter(|agent| agent.holds_slot).map(|agent| agent.path.to_string()).collect()
}

#[test]
fn a_spawn_past_the_slots_is_refused_with_the_holders_and_what_to_do() {
    let mut tree = Tree::with_limits(json!({"maxThreads": 2}))
        .root([calls([spawn("a"), spawn("b"), spawn("c")]), hang()])
        .script("*", [hang()]);
    let _run = tree.start("Go.");

    assert_has(&tree.outputs("/root")[2], "all 2 slots are in use (/root/a, /root/b). Call wait_agent");
    assert_eq!(tree.events("spawn_refused")[0]["reason"], "threads");
    assert_eq!(holders(&tree), ["/root/a", "/root/b"]);
}

#[test]
fn finished_agents_free_their_slots_and_stay_listed_even_with_unread_mail() {
    let notes = [message("a", "Thanks."), message("b", "Thanks.")];
    let mut tree = Tree::with_limits(json!({"maxThreads": 2})).root([
        calls([spawn("a"), spawn("b"), wait()]),
        calls(notes.into_iter().chain([spawn("c"), spawn("d"), wait(), call("list_agents", json!({}))])),
        say("Done."),
    ]);
    tree.run("Go.");

    assert!(tree.events("spawn_refused").is_empty());
    assert_eq!(tree.last_output("/root")["agents"].as_array().unwrap().len(), 5);
    assert_eq!((tree.agent("/root/a").queued, tree.requests("/root/a").len()), (1, 1));
    assert_eq!(
        tree.session().transcript("/root/a").unwrap().last().unwrap().text.decode(),
        "/root/a is done."
    );
}

#[test]
fn a_refused_spawn_keeps_no_slot_path_or_nickname() {
    let solo = |name| spawn_with(name, json!({"agent_type": "solo"}));
    let unknown_model = spawn_with("b", json!({"agent_type": "solo", "model": "nope"}));
    let mut tree = Tree::new(json!({"limits": {"maxThreads": 1}, "roles": {"solo": {"nicknames": ["Ann"]}}}))
        .root([
            calls([spawn("a"), solo("b"), wait(), solo("a"), unknown_model, solo("b"), wait()]),
            say("Done."),
        ]);
    tree.run("Go.");

    let outputs = tree.outputs("/root");
    assert_has(&outputs[3], "`/root/a` already exists");
    assert_has(&outputs[4], "Unknown model `nope`");
    assert_eq!(tree.agent("/root/b").nickname.as_deref(), Some("Ann"));
    assert_eq!(tree.agents_with("agent_spawned"), ["/root/a", "/root/b"]);
}

#[test]
fn a_waiting_agent_gives_up_its_slot_so_that_one_slot_serves_a_deep_tree() {
    let delegate = || [calls([spawn("x"), wait()]), say("{agent} is done.")];
    let mut tree = Tree::with_limits(json!({"maxThreads": 1, "maxDepth": 3, "onFull": "queue"}))
        .script("/root/x/x/x", [say("Bottom.").after("bottom")])
        .root(delegate())
        .script("*", delegate());
    let run = tree.start("Go.");
    assert_eq!(holders(&tree), ["/root/x/x/x"]);

    tree.open("bottom");
    tree.finish(run).unwrap();
    assert_eq!(tree.agents_with("slot_taken"), ["/root/x/x", "/root/x"]);
}

#[test]
fn queued_spawns_and_follow_ups_start_in_order() {
    let mut tree = Tree::with_limits(json!({"maxThreads": 1, "onFull": "queue"}))
        .root([
            calls([spawn("a"), wait(), spawn("b"), spawn("c"), follow_up("a", "More."), spawn("d"), wait()]),
            say("Done."),
        ])
        .script("/root/a", [say("One."), say("Two.")])
        .script("/root/b", [say("B").after("b")]);
    let run = tree.start("Go.");
    assert_eq!(
        (tree.status("/root/c"), tree.agent("/root/c").activity),
        (Status::PendingInit, Activity::Queued)
    );

    tree.open("b");
    tree.finish(run).unwrap();
    assert_eq!(
        tree.agents_with("turn_started"),
        ["/root", "/root/a", "/root/b", "/root/c", "/root/a", "/root/d"]
    );
}

#[test]
fn wakes_ended_waits_and_follow_ups_queue_for_full_slots_and_are_never_refused() {
    let short_wait = call("wait_agent", json!({"timeout_ms": 10_000}));
    let mut tree = Tree::with_limits(json!({"maxThreads": 2, "maxDepth": 2}))
        .root([
            calls([spawn("done"), wait(), spawn("waiter")]),
            calls([spawn("hog")]).taking(100),
            calls([follow_up("done", "More."), wait()]).taking(20_000),
            say("Done."),
        ])
        .script("/root/done", [say("One."), say("Two.")])
        .script("/root/waiter", [calls([spawn("x"), short_wait]), say("Later."), say("Woken.")])
        .script("/root/waiter/x", [say("X").after("x")])
        .script("/root/hog", [say("Hog").after("hog")]);
    let run = tree.start("Go.");
    assert_eq!(holders(&tree), ["/root/waiter/x", "/root/hog"]);
    assert_eq!(
        [tree.agent("/root/waiter").activity, tree.agent("/root/done").activity],
        [Activity::Queued; 2]
    );

    tree.open("hog");
    assert!(tree.last_request("/root/waiter").seq < tree.last_request("/root/done").seq);
    tree.open("x");
    tree.finish(run).unwrap();
    assert!(tree.events("spawn_refused").is_empty());
    assert_eq!(
        [tree.status("/root/waiter"), tree.status("/root/done")],
        [completed("Woken."), completed("Two.")]
    );
}

#[test]
fn a_woken_parent_keeps_its_place_in_the_queue_when_its_child_gets_new_work() {
    let mut tree = Tree::with_limits(json!({"maxThreads": 1, "maxDepth": 2, "onFull": "queue"}))
        .root([calls([spawn("a")]), calls([spawn("hog"), wait()]).taking(10), say("Done.")])
        .script("/root/a", [calls([spawn("x")]), say("Later."), say("Heard one."), say("Heard two.")])
        .script("/root/a/x", [say("One.").taking(100), say("Two.")])
        .script("/root/hog", [say("Hog").after("hog")]);
    let run = tree.start("Go.");
    assert_eq!(tree.agent("/root/a").activity, Activity::Queued);
    tree.submit("/root/a/x", input("More."));

    tree.open("hog");
    tree.finish(run).unwrap();
    assert_eq!(tree.status("/root/a"), completed("Heard two."));
}

#[test]
fn spawning_one_at_a_time_meets_the_limit_per_run_which_follow_ups_count_toward() {
    let mut tree = Tree::with_limits(json!({"maxSpawns": 2}))
        .root([
            calls([
                spawn("a"),
                wait(),
                follow_up("a", "More."),
                wait(),
                spawn("b"),
                follow_up("a", "More."),
                wait(),
            ]),
            say("Done."),
            calls([spawn("b"), wait()]),
            say("Done."),
        ])
        .script("/root/a", [say("One."), say("Two."), say("Three.")]);
    tree.run("Go.");
    assert_has(&tree.outputs("/root")[4], "Spawn limit reached: this run may start 2 tasks. Do the rest");
    assert_eq!(tree.status("/root/a"), completed("Three."));

    tree.run("Again.");
    assert_eq!(tree.status("/root/b"), completed("/root/b is done."));
}

#[test]
fn an_agent_at_the_depth_limit_is_not_offered_spawn_and_is_refused_it() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait()]), say("Done.")])
        .script("/root/a", [calls([spawn("b"), call("spawn_agent", json!({"odd": 1}))]), say("Alone.")]);
    tree.run("Go.");

    assert!(!tree.last_request("/root/a").tools().contains(&"spawn_agent".into()));
    assert_eq!(tree.outputs("/root/a"), ["Agent depth limit reached. Solve the task yourself."; 2]);
}

#[test]
fn a_tree_in_which_everyone_spawns_stays_within_its_limits() {
    let anyone = || call("spawn_agent", json!({"message": "Split it."}));
    let greedy = || [calls([anyone(), anyone(), anyone(), wait()]), say("Done.")];
    let limits = json!({"maxDepth": 10, "maxSpawns": 40, "onFull": "queue"});
    let mut tree = Tree::with_limits(limits).root(greedy()).script("*", greedy());
    tree.run("Go.");
    assert_eq!((tree.session().state().agents.len(), tree.request_count()), (41, 82));
}
