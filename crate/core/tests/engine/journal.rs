//! A journal is input: however it was saved or damaged, it opens the same or says where it is wrong.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use ripieno::{Error, ErrorCode, EventKind, Replay};
use serde_json::{Value, json};

use crate::harness::*;
use crate::sample;

fn load(text: &str) -> Result<Replay, Error> {
    let mut replay = Replay::default();
    replay.load(text).map(|()| replay)
}

#[track_caller]
fn assert_refused(lines: &[String], cause: &str) {
    let error = Tree::on_store(json!({}), lines).err().expect("it was opened");
    assert_eq!(error.code, ErrorCode::InvalidJournal);
    assert_has(error, cause);
}

#[test]
fn a_bom_crlf_blank_lines_and_a_missing_last_line_end_change_nothing() {
    let lines = sample::lines();
    let clean = load(&(lines.join("\n") + "\n")).unwrap();
    for text in [
        lines.join("\n"),
        format!("\u{feff}{}\r\n", lines.join("\r\n")),
        format!("\n{}\n \n", lines.join("\n\n")),
    ] {
        assert_eq!(load(&text).unwrap().events(), clean.events());
    }
}

/// The events that `text` adds, whatever the spelling of their values.
fn events_in(text: &str) -> Option<Value> {
    let replay = load(text).ok().filter(|replay| replay.last_seq() > 0)?;
    Some(serde_json::to_value(replay.events()).unwrap())
}

/// As a database's JSON column would give a line back: with its keys sorted, and spaces.
fn reformatted(line: &str) -> Option<String> {
    let mut value: Value = serde_json::from_str(line).ok()?;
    value.sort_all_objects();
    Some(format!("{value:#}").replace('\n', " "))
}

#[test]
fn the_order_of_keys_and_the_space_between_them_change_nothing() {
    let lines = sample::lines();
    let sorted: Vec<String> = lines.iter().map(|line| reformatted(line).unwrap()).collect();
    assert_eq!(events_in(&sorted.join("\n")).unwrap(), events_in(&lines.join("\n")).unwrap());
}

#[test]
fn a_line_with_any_byte_changed_is_read_as_serde_json_reads_it() {
    let line = concat!(
        r#"{"events":[{"seq":1,"line":1,"time":0,"agent":"/root","type":"session_started","id":"s","seed":70},"#,
        r#"{"seq":2,"line":1,"time":10,"agent":"/root","type":"items_added","items":[{"type":"user","text":"a\n","#,
        r#""callId":null,"parts":[{"type":"text","text":"\u00e9"}],"failed":true,"#,
        r#""opaque":{"provider":"p","value":[1.5,{}]}},{"type":"note","text":""}]}],"version":1}"#,
    );
    assert!(events_in(line).is_some());
    for at in 0..line.len() {
        for put in ["", " ", ",", ":", "{", "}", "[", "]", "\"", "\\", "0", "-", ".0", "null", "é"] {
            for dropped in [0, 1] {
                let changed = [&line[..at], put, &line[at + dropped..]].concat();
                let expected = reformatted(&changed).and_then(|sorted| events_in(&sorted));
                assert_eq!(events_in(&changed), expected, "{changed}");
            }
        }
    }
}

#[test]
fn a_last_line_torn_at_any_byte_is_dropped() {
    let lines = sample::lines();
    let has_numbers = lines.iter().position(|line| line.contains(r#""scale":-1.5e-7"#)).unwrap();
    for last in [0, has_numbers] {
        let mut replay = load(&lines[..last].join("\n")).unwrap();
        let whole = replay.last_seq();
        for (end, _) in lines[last].char_indices() {
            let torn = &lines[last][..end];
            replay
                .load(torn)
                .unwrap_or_else(|error| panic!("{error} It ends: {}", &torn[end.saturating_sub(9)..]));
            assert_eq!(replay.last_seq(), whole);
        }
    }
}

#[test]
fn a_session_carries_on_after_a_torn_line_and_its_store_opens_again() {
    let script = || [calls([tool("lookup", "Seen.")]), say("Done.")];
    let mut first = Tree::default().root(script());
    first.run("Go.");
    let mut lines = first.store()[..5].to_vec();
    lines[4].truncate(40);

    let mut tree = Tree::on_store(json!({}), &lines).unwrap().root(script());
    assert_eq!(tree.resume(), "Done.");
    tree.restart();
    assert_eq!((tree.resume(), &tree.store()[..5]), ("Done.".into(), &lines[..]));
}

#[test]
fn damage_is_refused_with_its_line() {
    type Damage = fn(&mut Vec<String>);
    let cases: [(Damage, &str); 8] = [
        (|lines| lines[3].truncate(40), "line 4: it is cut short"),
        (|lines| drop(lines.remove(3)), "line 4: it is out of sequence"),
        (|lines| lines.insert(3, lines[2].clone()), "line 4: it is out of sequence"),
        (|lines| lines.swap(3, 4), "line 4"),
        (|lines| lines[3] = "<html>".into(), "line 4"),
        (|lines| lines[3] = lines[3].replacen(r#""type":""#, r#""type":"new_"#, 1), "line 4"),
        (|lines| lines[3] = lines[3].replace("/root", "/nobody"), "line 4"),
        (|lines| drop(lines.remove(0)), "line 1"),
    ];
    for (damage, cause) in cases {
        let mut lines = sample::lines();
        damage(&mut lines);
        assert_refused(&lines, cause);
    }
}

#[test]
fn a_newer_journal_or_another_kind_of_file_is_refused() {
    assert_refused(&[r#"{"version":2,"events":[]}"#.into()], "version 2, is newer");
    assert_refused(&[r#"{"version":2,"events":{"shape":"new"}}"#.into()], "version 2, is newer");
    for other in ["Dear diary,", r#"{"timestamp":"","type":"session_meta"}"#, "[1,", "{"] {
        assert_refused(&[other.into(), "}".into()], "line 1");
    }
}

#[test]
fn a_replay_shows_any_moment_in_any_order() {
    let lines = sample::lines();
    let mut replay = load(&lines.join("\n")).unwrap();
    for length in [30, 5, 6, lines.len(), 1] {
        let prefix = load(&lines[..length].join("\n")).unwrap();
        assert_eq!(replay.at(prefix.last_seq()).state(), prefix.latest().state());
    }
    assert_eq!(replay.request(1).unwrap_err().code, ErrorCode::NotFound);
    assert_eq!(replay.request(u32::MAX).unwrap_err().code, ErrorCode::NotFound);
}

#[test]
fn a_task_whose_end_is_missing_does_not_leave_its_parent_waiting() {
    let script = || [calls([spawn("a"), wait()]), say("Done.")];
    let mut first = Tree::default().root(script());
    first.run("Go.");
    let mut lines = first.store();
    lines.truncate(lines.iter().position(|line| line.contains("task_finished")).unwrap() + 1);
    let mut last = parse(&lines.pop().unwrap());
    let events = last["events"].as_array_mut().unwrap();
    events.truncate(events.iter().position(|event| event["type"] == "task_finished").unwrap());
    lines.push(last.to_string());

    assert_eq!(Tree::on_store(json!({}), &lines).unwrap().root(script()).resume(), "Done.");
}

/// Pointers to every value inside `value`.
fn places(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| places(field, format!("{at}/{key}"), found))
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| places(item, format!("{at}/{index}"), found))
        }
        _ => {}
    }
    found.push(at);
}

fn mutate(events: &mut Vec<Value>, random: &mut Rng) {
    // Changes near the end are the likeliest to be accepted, and so to reach the engine.
    let reach = random.choice([4, 16, 999]).unwrap().min(events.len());
    let at = events.len() - 1 - random.usize(..reach);
    let other = events[random.usize(..events.len())].clone();
    match random.u8(..8) {
        0 if at > 0 => drop(events.remove(at)),
        1 => events.insert(at + 1, other),
        2 => events.insert(at, events[at].clone()),
        3 => events[at]["agent"] = other["agent"].clone(),
        4 if at > 1 => events.swap(at, at - 1),
        _ => {
            let mut found = Vec::new();
            places(&events[at], String::new(), &mut found);
            found.pop();
            let Some(value) = events[at].pointer_mut(random.choice(&found).unwrap()) else { return };
            let words = [
                "",
                "/root",
                "/root/a",
                "task",
                "review",
                "compaction",
                "result",
                "tool_call",
                "tool_output",
                "errored",
                "abort",
            ];
            *value = match value {
                Value::Number(_) => random
                    .choice([json!(0), json!(1), json!(2), json!(u32::MAX), json!(u64::MAX), json!(1e300)])
                    .unwrap(),
                Value::String(_) => random.choice(words).unwrap().into(),
                Value::Bool(flag) => (!*flag).into(),
                _ => random.choice([json!(null), json!([]), json!({}), json!(1)]).unwrap(),
            };
        }
    }
}

/// Says whether the journal was accepted.
fn open_and_resume(lines: &[String]) -> bool {
    let mut replay = match load(&lines.join("\n")) {
        Ok(replay) => replay,
        Err(error) => {
            assert_eq!(error.code, ErrorCode::InvalidJournal);
            return false;
        }
    };
    for event in replay.events().to_vec() {
        replay.at(event.seq).state();
        if matches!(event.kind, EventKind::RequestStarted { .. }) {
            drop(replay.request(event.seq));
        }
    }
    let mut tree = Tree::on_store(sample::options(), lines).unwrap().root(vec![say("Done."); 30]);
    for resumes in [true, false] {
        let session = tree.session();
        let call =
            if resumes { Promise::new(session.resume()) } else { Promise::new(session.run("More.".into())) };
        tree.open("never");
        while !tree.session().state().approvals.is_empty() && !tree.running.has_ended() {
            let id = tree.session().state().approvals[0].id.to_string();
            if tree
                .try_submit("/root", json!({"type": "exec_approval", "id": id, "decision": "approved"}))
                .is_err()
            {
                break;
            }
        }
        // A retry may have been put off for centuries, which is a wait and not a hang.
        if tree.world.next_deadline().is_some() {
            tree.stop();
        }
        drop(tree.finish(call));
    }
    // A history that was tampered with need not be valid.
    tree.world.requests.take();
    true
}

#[test]
fn mutated_journals_never_panic_or_hang_in_replay_or_when_resumed() {
    let events: Vec<Value> =
        sample::lines().iter().flat_map(|line| parse(line)["events"].as_array().unwrap().clone()).collect();
    let (mut accepted, mut failed) = (0, Vec::new());
    let seeds = std::env::var("RIPIENO_MUTATIONS").map_or(150, |count| count.parse().unwrap());
    for seed in 0..seeds {
        label_this_thread(format!("mutation {seed}"));
        let mut random = Rng::with_seed(seed);
        let mut events = events[..random.usize(8..=events.len())].to_vec();
        for _ in 0..random.u8(1..=3) {
            mutate(&mut events, &mut random);
        }
        // Renumbered, or nearly all would be refused as out of sequence.
        for (event, seq) in events.iter_mut().zip(1..) {
            (event["seq"], event["line"]) = (json!(seq), json!(seq));
        }
        let lines: Vec<String> =
            events.iter().map(|event| format!(r#"{{"version":1,"events":[{event}]}}"#)).collect();
        match catch_unwind(AssertUnwindSafe(|| open_and_resume(&lines))) {
            Ok(was_accepted) => accepted += u64::from(was_accepted),
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "mutations failed: {failed:?}");
    assert!(accepted > seeds / 5 && accepted < seeds, "{accepted} of {seeds} were accepted");
}

#[test]
fn journals_with_damaged_bytes_never_panic() {
    let text = sample::lines()[..12].join("\n");
    let mut random = Rng::with_seed(1);
    let refused = (0..300).filter(|_| {
        let mut bytes = text.clone().into_bytes();
        let at = random.usize(..bytes.len());
        let junk = random
            .choice(["\"", "\\", "\\ud800", "{", "]", ",", "\n", "\0", "-", "é", &"[".repeat(500)])
            .unwrap()
            .to_owned();
        bytes.splice(at..bytes.len().min(at + random.usize(..3)), junk.into_bytes());
        load(&String::from_utf8_lossy(&bytes)).map(|replay| replay.lines().count()).is_err()
    });
    assert!(refused.count() > 100);
}
