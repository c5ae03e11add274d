//! Runs with ids, and sub-agents that code spawns.

use ripieno::{Activity, Answer, Error, ErrorCode, JsonValue, RunRequest, SpawnRequest};
use serde_json::json;

use crate::harness::*;

fn run_as(tree: &Tree, id: &str) -> Promise<Result<Answer, Error>> {
    Promise::new(tree.session().run(RunRequest { id: Some(id.into()), .."Go.".into() }))
}

fn keyed(key: &str) -> SpawnRequest {
    SpawnRequest { message: "Look.".into(), key: Some(key.into()), ..SpawnRequest::default() }
}

fn spawn_from_code(tree: &mut Tree, request: SpawnRequest) -> (String, Promise<Result<Answer, Error>>) {
    let path = tree.wait_for(tree.session().spawn(request)).unwrap();
    (path.to_string(), Promise::new(tree.session().result(&path)))
}

#[test]
fn a_run_with_a_known_id_joins_that_run_or_gives_its_result() {
    let mut tree = Tree::default().root([say("First.").after("first"), say("Second.")]);
    let runs = [run_as(&tree, "one"), run_as(&tree, "one")];
    tree.open("first");
    let [first, joined] = runs.map(|run| tree.finish(run).unwrap());
    assert_eq!(tree.finish(run_as(&tree, "two")).unwrap().text.decode(), "Second.");
    tree.restart();

    assert_eq!([&joined, &tree.finish(run_as(&tree, "one")).unwrap()], [&first; 2]);
    assert_eq!((tree.request_count(), tree.last_request("/root").count("Go.")), (2, 2));
}

#[test]
fn the_id_of_a_failed_run_gives_its_error_again() {
    let mut tree = Tree::default().root([refuse()]);
    let error = tree.finish(run_as(&tree, "one")).unwrap_err();
    assert_eq!((tree.finish(run_as(&tree, "one")).unwrap_err(), tree.request_count()), (error, 1));
}

#[test]
fn a_child_from_code_answers_its_caller_uncut_and_the_root_hears_nothing() {
    let long = json!({"text": "x".repeat(9000)}).to_string();
    let mut tree = Tree::default()
        .root([calls([wait(), aim("read_result", "job")]), say("Done.")])
        .script("*", [say(&long)]);
    let output = JsonValue::parse(r#"{"required":["text"]}"#).ok();
    let (path, result) =
        spawn_from_code(&mut tree, SpawnRequest { output, role: Some("explorer".into()), ..keyed("job") });

    let answer = tree.finish(result).unwrap();
    assert_eq!(
        (answer.output.unwrap().source(), &*answer.text.decode(), answer.usage),
        (&*long, &*long, USAGE)
    );
    assert_eq!((tree.agent(&path).role.as_deref(), tree.requests("/root").len()), (Some("explorer"), 0));
    tree.run("Go.");
    assert_eq!(tree.last_request("/root").count("xxxx"), 0);
}

#[test]
fn spawns_from_code_queue_when_the_slots_are_full_and_fail_apart() {
    let mut tree = Tree::with_limits(json!({"maxThreads": 1})).script("/root/bad", [refuse().after("bad")]);
    let (_, bad) = spawn_from_code(&mut tree, keyed("bad"));
    let (path, good) = spawn_from_code(&mut tree, keyed("good"));
    assert_eq!(tree.agent(&path).activity, Activity::Queued);

    tree.open("bad");
    assert_eq!(tree.finish(bad).unwrap_err().code, ErrorCode::ModelError);
    assert_eq!(tree.finish(good).unwrap().text.decode(), "/root/good is done.");
}

#[test]
fn the_same_key_gives_the_same_agent_and_answer_also_after_a_restart() {
    let mut tree = Tree::default().script("*", [say("{agent} says so.").after("late")]);
    let (path, _) = spawn_from_code(&mut tree, keyed("src/a.rs"));
    assert_ne!(spawn_from_code(&mut tree, keyed("src_a.rs")).0, path);
    tree.open("late");

    for _ in 0..2 {
        let (again, result) = spawn_from_code(&mut tree, keyed("src/a.rs"));
        assert_eq!(
            (&again, tree.finish(result).unwrap().text.to_string()),
            (&path, format!("{path} says so."))
        );
        tree.restart();
    }
    assert_eq!(tree.request_count(), 2);
}

#[test]
fn asking_for_a_key_or_a_result_after_a_restart_carries_on_with_the_work() {
    for asks_by_key in [true, false] {
        let mut tree = Tree::default().script("*", [say("Found.").after("late")]);
        let (path, _) = spawn_from_code(&mut tree, keyed("job"));
        tree.restart();
        tree.open("late");

        let result = match asks_by_key {
            true => spawn_from_code(&mut tree, keyed("job")).1,
            false => Promise::new(tree.session().result(&path)),
        };
        assert_eq!(tree.finish(result).unwrap().text.decode(), "Found.");
    }
}

#[test]
fn a_stop_rejects_the_result() {
    let mut tree = Tree::default().script("*", [hang()]);
    let (path, result) = spawn_from_code(&mut tree, keyed("job"));
    tree.wait_for(tree.session().stop(&path)).unwrap();
    assert_eq!(tree.finish(result).unwrap_err().code, ErrorCode::Interrupted);
}

#[test]
fn spawns_from_code_keep_to_the_limits_and_the_roles() {
    let mut tree = Tree::with_limits(json!({"maxSpawns": 1, "maxRequests": 2}))
        .script("*", vec![calls([gated("lookup", "go")]); 9]);
    let unknown =
        tree.wait_for(tree.session().spawn(SpawnRequest { role: Some("chef".into()), ..keyed("a") }));
    assert_has(unknown.unwrap_err(), "Unknown role `chef`");
    let (_, result) = spawn_from_code(&mut tree, keyed("a"));
    assert_has(tree.wait_for(tree.session().spawn(keyed("b"))).unwrap_err(), "`maxSpawns`");

    tree.open("go");
    assert_eq!(tree.finish(result).unwrap_err().code, ErrorCode::BudgetExhausted);
}

#[test]
fn a_run_that_only_code_started_does_not_repeat_the_roots_old_answer() {
    let mut tree = Tree::default().root([say("Old news.")]);
    tree.run("Go.");
    spawn_from_code(&mut tree, keyed("job"));
    assert_eq!(tree.events("run_finished")[1]["text"], "");
}
