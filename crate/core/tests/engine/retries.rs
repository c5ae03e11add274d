//! Failed requests: which are repeated, when, and what their errors may say.

use ripieno::{Activity, Admission, Credentials, ErrorCode};
use serde_json::json;

use crate::harness::*;

fn times(tree: &Tree, agent: &str) -> Vec<u64> {
    tree.requests(agent).iter().map(|request| request.at).collect()
}

#[test]
fn only_failures_that_may_pass_are_retried_and_five_attempts_are_all() {
    for (status, attempts) in [(400, 1), (401, 1), (403, 1), (404, 1), (429, 5), (500, 5), (503, 5)] {
        let mut tree =
            Tree::default().root([say("Done.").failing(vec![Fault::Status(status, "No luck"); 9])]);
        let error = tree.run_to_failure("Go.");

        assert_eq!((error.code, tree.request_count()), (ErrorCode::ModelError, attempts), "{status}");
        assert_has(error, &format!("HTTP {status}: No luck"));
    }
}

#[test]
fn the_delay_doubles_with_a_little_jitter() {
    let mut tree = Tree::default().root([say("Done.").failing(vec![Fault::Unreachable("no route"); 4])]);
    tree.run("Go.");

    for (pair, base) in times(&tree, "/root").windows(2).zip([200, 400, 800, 1600]) {
        assert!((base..=base * 5 / 4).contains(&(pair[1] - pair[0])), "{pair:?}");
    }
    let attempts: Vec<_> = tree.events("retrying").iter().map(|event| event["attempt"].clone()).collect();
    assert_eq!(attempts, [1, 2, 3, 4]);
}

#[test]
fn each_request_has_its_own_attempts() {
    let shaky = |step: Step| step.failing([Fault::Cut]);
    let mut tree = Tree::new(json!({"retry": {"maxAttempts": 2}}))
        .root([shaky(calls([tool("lookup", "More.")])), shaky(say("Done."))]);
    assert_eq!(tree.run("Go."), "Done.");
}

#[test]
fn the_servers_delay_is_honoured_and_shown() {
    let mut tree = Tree::default().root([say("Done.").failing([Fault::RateLimit(17)])]);
    let run = Promise::new(tree.session().run("Go.".into()));
    tree.pass(16_999);
    assert_eq!(tree.agent("/root").activity, Activity::Retrying);

    tree.finish(run).unwrap();
    assert_eq!(times(&tree, "/root"), [0, 17_000]);
}

#[test]
fn a_delay_of_hours_is_a_failure_that_says_so() {
    let error = Tree::default().root([say("Done.").failing([Fault::RateLimit(7200)])]).run_to_failure("Go.");
    assert_has(error, "wait 7200 s");
}

#[test]
fn a_rate_limit_holds_back_everyone_at_that_endpoint_and_nobody_else() {
    let other = json!({"api": "responses", "name": "other", "baseUrl": "http://other.test"});
    let mut tree = Tree::new(json!({"models": {"other": other}}))
        .root([
            calls([spawn("a"), spawn("b"), spawn_with("c", json!({"model": "other"})), wait()]),
            say("Done."),
        ])
        .script("/root/a", [say("A").failing([Fault::RateLimit(17)])])
        .script("*", [calls([tool("lookup", "More.")]).taking(1000), say("Done.")]);
    tree.run("Go.");

    assert_eq!([times(&tree, "/root/b"), times(&tree, "/root/c")], [[0, 17_000], [0, 1000]]);
}

#[test]
fn a_restart_does_not_cut_the_servers_delay_short() {
    let mut tree = Tree::default().root([say("Done.").failing([Fault::RateLimit(17)])]);
    let _run = tree.session().run("Go.".into());
    tree.pass(1000);
    tree.restart();

    tree.resume();
    assert_eq!(times(&tree, "/root"), [0, 17_000]);
}

#[test]
fn a_silent_stream_times_out_and_is_retried() {
    let mut tree =
        Tree::new(json!({"retry": {"idleTimeoutMs": 5000, "baseDelayMs": 0}}))
            .root([say("Done.").taking(3000).failing([Fault::Stall])]);
    tree.run("Go.");

    assert_eq!(times(&tree, "/root"), [0, 8000]);
    assert_has(&tree.events("retrying")[0]["message"], "`retry.idleTimeoutMs`");
}

#[test]
fn a_server_that_never_answers_times_out() {
    let mut tree = Tree::new(json!({"retry": {"idleTimeoutMs": 5000, "maxAttempts": 1}})).root([hang()]);
    assert_has(tree.run_to_failure("Go."), "sent nothing for 5000 ms");
    assert_eq!((tree.world.elapsed(), tree.in_flight().len()), (5000, 0));
}

#[test]
fn a_request_that_queues_behind_others_before_its_head_is_not_idle() {
    let mut tree = Tree::new(json!({"retry": {"idleTimeoutMs": 5000}}))
        .root([calls([spawn("a"), spawn("b"), spawn("c"), wait()]), say("Done.")])
        .script("/root/a", [say("A").taking(4000)])
        .script("/root/b", [say("B").taking(8000)])
        .script("/root/c", [say("C").taking(12_000)]);
    tree.run("Go.");
    assert!(tree.events("retrying").is_empty());
}

#[test]
fn keys_and_headers_are_sent_but_never_recorded_or_shown() {
    let model = json!({
        "apiKey": "sk-SECRET-key\n",
        "headers": {"X-Team": "Bearer SECRET-header"},
        "baseUrl": "http://model.test/v1?token=SECRET-query",
    });
    const ECHO: &str = "Bad sk-SECRET-key or SECRET-header or SECRET-query";
    let leaky = || {
        [say("Done.").failing([Fault::Unreachable(ECHO), Fault::Status(500, ECHO), Fault::Status(401, ECHO)])]
    };
    let mut tree = Tree::new(json!({"model": model}))
        .root([calls([spawn("a"), wait()])].into_iter().chain(leaky()))
        .script("*", leaky());
    let error = tree.run_to_failure("Go.");

    let request = tree.last_request("/root");
    assert!(request.headers.contains(&("authorization".into(), "Bearer sk-SECRET-key".into())));
    assert!(request.headers.contains(&("x-team".into(), "Bearer SECRET-header".into())));
    assert_has(&error, "Bad [redacted] or [redacted] or [redacted]");
    for shown in [error.to_string(), tree.store().concat(), request.body.clone()] {
        assert!(!shown.contains("SECRET"), "{shown}");
    }
}

#[test]
fn a_key_from_the_host_is_asked_for_before_each_attempt_and_blanked_out_too() {
    let mut tree =
        Tree::default().root([say("Done.").failing([Fault::Cut, Fault::Status(401, "Bad SECRET-2")])]);
    tree.admit = Box::new(|attempt| {
        let api_key = Some(format!("SECRET-{}", attempt.number).into());
        Admission::Allowed(Some(Credentials { api_key, headers: Vec::new() }))
    });
    assert_has(tree.run_to_failure("Go."), "Bad [redacted]");

    for (request, key) in tree.requests("/root").iter().zip(["Bearer SECRET-1", "Bearer SECRET-2"]) {
        assert!(request.headers.contains(&("authorization".into(), key.into())));
    }
}

#[test]
fn each_key_goes_only_to_its_own_endpoint() {
    let other = json!({"api": "responses", "name": "other", "baseUrl": "http://other.test"});
    let mut tree = Tree::new(json!({"model": {"apiKey": "SECRET"}, "models": {"other": other}}))
        .root([calls([spawn_with("a", json!({"model": "other"})), wait()]), say("Done.")]);
    tree.run("Go.");

    let request = tree.last_request("/root/a");
    assert_eq!(request.url, "http://other.test/responses");
    assert!(!format!("{:?}", request.headers).contains("SECRET"));
}
