//! `sample-v1.jsonl` is a journal of version 1 with every type of event, cut off in the middle of a run.
//! Stores in the field hold lines like these, so every release must open and resume it as it is.
//!
//! A new version gets a file of its own: `RIPIENO_WRITE_SAMPLE=<path>` has the first test write one.

use std::collections::BTreeSet;

use ripieno::{EventKind, JsonValue, Replay, RunRequest, SpawnRequest, Status, Trace};
use serde_json::json;

use crate::harness::*;

pub fn lines() -> Vec<String> {
    include_str!("sample-v1.jsonl").lines().map(String::from).collect()
}

macro_rules! event_types {
    ($($kind:ident)*) => {
        const EVENT_TYPES: &[&str] = &[$(stringify!($kind)),*];

        fn type_of(kind: &EventKind) -> &'static str {
            match kind { $(EventKind::$kind { .. } => stringify!($kind)),* }
        }
    };
}

event_types! {
    SessionStarted LimitsSet ItemsAdded ProfileRecorded RunStarted RunFinished AgentSpawned SpawnRefused
    SettingsChanged MessageQueued MessageDelivered TurnStarted TurnCompleted TurnAborted TaskFinished
    StatusChanged RequestStarted RequestFinished Retrying CompactionRequested Compacted RolledBack
    ApprovalRequested ApprovalDecided ToolStarted ToolFinished WaitStarted SlotReleased SlotTaken
    OutputRejected Stopped Halted AgentClosed AgentResumed ToolState
}

pub fn options() -> serde_json::Value {
    json!({
        "prompts": {"root": "Lead.", "child": "Help.", "delegation": "Delegate.", "review": "Review.", "compaction": "Summarise."},
        "agentTools": ["spawn_agent", "wait_agent", "send_message", "close_agent", "resume_agent"],
        "hideSpawnSettings": true,
        "history": [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello, \"you\"."}],
        "limits": {"maxDepth": 2, "maxThreads": 2},
    })
}

fn scripted(lines: &[String]) -> Tree {
    let picture = call("lookup", json!({"reply": "A chart: é😀", "image": "AAAA", "scale": -1.5e-7}));
    let last_wait = call("wait_agent", json!({"targets": ["b"], "timeout_ms": 1e9}));
    Tree::on_store(options(), lines)
        .unwrap()
        .root([
            calls([spawn("a"), wait()]).thinking("Split it.").saying("On it.").failing([Fault::RateLimit(1)]),
            calls([aim("close_agent", "a"), aim("resume_agent", "a"), message("a", "Thanks.")])
                .without_usage(),
            say("Seven."),
            say(r#"{"count":7}"#),
            say("No faults."),
            calls([gated("unmarked", "never")]),
            calls([spawn("b"), last_wait]),
            say("The end."),
        ])
        .script("/root/a", [calls([spawn("x"), spawn("y"), wait()]), say("Counted.")])
        .script("/root/a/x", [calls([picture, tool("deploy", "Deployed.")]), say("Seen.")])
        .script("/root/b", [calls([tool("deploy", "Shipped."), gated("write", "never")]), say("Shipped it.")])
        .script("/root/job", [refuse().after("job")])
}

fn story() -> Tree {
    let mut tree = scripted(&[]);
    let (output, trace) = (
        JsonValue::parse(r#"{"type":"object"}"#).ok(),
        Trace { traceparent: "00-a-b-01".into(), tracestate: None },
    );
    drop(tree.session().run(RunRequest {
        id: Some("count".into()),
        output,
        trace: Some(trace),
        .."Count.".into()
    }));
    tree.settle();
    tree.decide("approved");
    tree.submit("/root", op("review"));
    tree.submit("/root", json!({"type": "thread_rollback", "numTurns": 1}));
    tree.submit("/root", op("compact"));
    drop(tree.session().record_tool_state(
        "/root",
        "files",
        JsonValue::parse(r#"{"a.txt":[1.5,true,null]}"#).unwrap(),
    ));

    tree.start("Dawdle.");
    drop(tree.session().spawn(SpawnRequest {
        message: "A job.".into(),
        key: Some("job".into()),
        ..SpawnRequest::default()
    }));
    tree.open("job");
    tree.submit("/root", json!({"type": "thread_settings", "reasoningEffort": "low"}));
    tree.stop();

    // An agent that is interrupted while it waits for a slot.
    for key in ["one", "two", "three"] {
        drop(tree.session().spawn(SpawnRequest {
            message: "Queue.".into(),
            key: Some(key.into()),
            ..SpawnRequest::default()
        }));
    }
    tree.running.poll();
    tree.submit("/root/three", op("interrupt"));
    tree.start("Ship it.");
    tree
}

fn assert_holds_every_type(lines: &[String]) -> Replay {
    let mut replay = Replay::default();
    replay.load(&lines.join("\n")).unwrap();
    let found: BTreeSet<&str> = replay.events().iter().map(|event| type_of(&event.kind)).collect();
    assert_eq!(found, EVENT_TYPES.iter().copied().collect());
    replay
}

#[test]
fn every_type_of_event_is_read_back_as_it_was_written() {
    let tree = story();
    let replay = assert_holds_every_type(&tree.store());
    tree.session().read(|live, _| assert_eq!(live.events(), replay.events()));
    if let Ok(path) = std::env::var("RIPIENO_WRITE_SAMPLE") {
        std::fs::write(path, tree.store().join("\n") + "\n").unwrap();
    }
}

#[test]
fn the_sample_opens_whole_and_is_written_again_the_same() {
    let mut replay = assert_holds_every_type(&lines());
    let as_json = |line: String| parse(&line);
    assert_eq!(
        replay.lines().map(as_json).collect::<Vec<_>>(),
        lines().into_iter().map(as_json).collect::<Vec<_>>()
    );

    let state = replay.latest().state();
    let paths: Vec<&str> = state.agents.iter().map(|agent| &*agent.path).collect();
    assert_eq!(
        paths,
        ["/root", "/root/a", "/root/a/x", "/root/job", "/root/one", "/root/two", "/root/three", "/root/b"]
    );
    assert_eq!((state.approvals.len(), &state.agents[6].status), (1, &Status::Interrupted));
    assert_has(replay.request(state.seq).unwrap().body.source(), "Task for b.");
}

#[test]
fn the_sample_can_be_resumed() {
    let mut tree = scripted(&lines());
    let earlier =
        tree.wait_for(tree.session().run(RunRequest { id: Some("count".into()), .."Count.".into() }));
    assert_eq!(earlier.unwrap().output.unwrap().source(), r#"{"count":7}"#);
    tree.decide("approved");

    assert_eq!(tree.resume(), "The end.");
    assert_eq!((tree.tools_run(), tree.request_count()), (vec!["deploy".into()], 2));
    assert_has(&tree.outputs("/root/b")[1], "outcome is unknown");
}
