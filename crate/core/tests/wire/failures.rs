use ripieno::Api;
use ripieno::wire::Failure;
use ripieno::wire::FailureKind::{Fatal, Overflow, RateLimited, Transient};
use serde_json::{Value, json};

use crate::chat;
use crate::support::*;

fn reply(status: u16, headers: &[(&str, &str)], body: &str) -> Failure {
    read_reply(&profile(Api::Chat), &head(status, headers), body.as_bytes()).result.unwrap_err()
}

fn error(code: impl Into<Value>, message: &str) -> Value {
    json!({"error": {"code": code.into(), "message": message}})
}

#[test]
fn the_status_decides_when_the_body_says_nothing() {
    for (kind, statuses) in [
        (Transient, &[408, 409, 500, 502, 503, 504, 529][..]),
        (RateLimited, &[429]),
        (Overflow, &[413]),
        (Fatal, &[301, 400, 401, 402, 403, 404, 405, 422]),
    ] {
        for &status in statuses {
            let failure = reply(status, &[], "");
            assert_eq!(failure.kind, kind, "{status}");
            assert!(failure.message.starts_with(&format!("HTTP {status}")));
        }
    }
}

#[test]
fn x_should_retry_overrides_the_status_but_not_an_overflow() {
    assert_eq!(reply(400, &[("x-should-retry", "true")], "").kind, Transient);
    assert_eq!(reply(500, &[("x-should-retry", "false")], "").kind, Fatal);
    assert_eq!(reply(429, &[("x-should-retry", "false")], "").kind, Fatal);
    assert_eq!(reply(400, &[("x-should-retry", "false")], "prompt is too long").kind, Overflow);
}

#[test]
fn a_message_has_the_status_the_code_the_words_and_what_to_do() {
    for (status, body, message) in [
        (
            401,
            error("invalid_api_key", "Bad key.").to_string(),
            "HTTP 401 (invalid_api_key): Bad key. Check the API key",
        ),
        (
            400,
            json!({"type": "error", "error": {"type": "bad", "message": "é\n!"}}).to_string(),
            "HTTP 400 (bad): é\n!",
        ),
        (
            400,
            json!([{"error": {"code": 400, "status": "BAD", "message": "No"}}]).to_string(),
            "HTTP 400 (BAD): No",
        ),
        (400, json!({"object": "error", "message": "No", "type": "bad"}).to_string(), "HTTP 400 (bad): No"),
        (400, json!({"error": "Bad Request", "message": "No"}).to_string(), "HTTP 400: Bad Request: No"),
        (
            400,
            json!({"error": {"message": "Upstream", "metadata": {"raw": "No"}}}).to_string(),
            "HTTP 400: Upstream: No",
        ),
        (400, json!({"errors": [{"code": 7000, "message": "No"}]}).to_string(), "HTTP 400: No"),
        (400, format!("data: {}\n\n", error("bad", "No")), "HTTP 400 (bad): No"),
        (422, json!({"detail": ["x"]}).to_string(), r#"HTTP 422: {"detail":["x"]}"#),
        (502, "<html><title>Bad Gateway</title>".into(), "HTTP 502: an HTML page titled \"Bad Gateway\""),
        (
            404,
            "Not Found\n".into(),
            "HTTP 404: Not Found. Check baseUrl (most end in /v1), api and the model's name",
        ),
    ] {
        assert_eq!(reply(status, &[], &body).message, message);
    }
}

#[test]
fn long_words_are_cut_but_never_inside_a_key() {
    let key = "sk-proj_0123456789abcdefghijklmnopqrstuvwxyz";
    for padding in 540..620 {
        let body = format!("{} {key} {}", "x".repeat(padding), "é".repeat(900));
        let message =
            read_chunks(&profile(Api::Chat), &head(400, &[]), [body.as_bytes()]).result.unwrap_err().message;
        assert!(message.len() < 700 && message.contains("sk") == message.contains(key), "{message}");
    }
}

#[test]
fn each_providers_overflow_is_known_with_any_status() {
    for body in [
        error("context_length_exceeded", ""),
        json!({"error": {"code": 400, "type": "exceed_context_size_error"}}),
        error("invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
        error(400, "This model's maximum context length is 8192 tokens"),
        error(400, "The input token count (9) exceeds the maximum"),
        error(Value::Null, "Please reduce the length of the messages"),
        json!({"error": "The number of tokens to keep is greater than the context length"}),
    ] {
        for status in [200, 400, 500] {
            assert_eq!(reply(status, &[], &body.to_string()).kind, Overflow, "{body}");
        }
        assert_eq!(reply(200, &[], &sse(&[body])).kind, Overflow);
    }
}

#[test]
fn a_rate_limit_is_not_taken_for_an_overflow() {
    assert_eq!(reply(429, &[], "Please reduce the length of your prompt").kind, RateLimited);
    assert_eq!(reply(200, &[], &sse(&[error("rate_limit_exceeded", "input token count")])).kind, RateLimited);
    assert_eq!(reply(413, &[], &error("rate_limit_exceeded", "Request too large").to_string()).kind, Fatal);
}

#[test]
fn a_used_up_quota_is_not_retried() {
    let gemini = |quota| {
        let details = json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": "4.5s"}]);
        json!([{"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}])
            .to_string()
    };
    assert_eq!(reply(429, &[], &error("insufficient_quota", "").to_string()).kind, Fatal);
    assert_eq!(reply(429, &[], &gemini("GenerateRequestsPerDayPerProject")).kind, Fatal);
    let per_minute = reply(429, &[], &gemini("GenerateRequestsPerMinutePerProject"));
    assert_eq!((per_minute.kind, per_minute.retry_after_ms), (RateLimited, Some(4500)));
}

#[test]
fn every_form_of_retry_after_is_read() {
    for (headers, body, wait) in [
        (&[("retry-after", "3"), ("retry-after-ms", "250.5")][..], "try again in 9s", Some(251)),
        (&[("retry-after", " 3 ")], "", Some(3000)),
        (&[("retry-after", "0.25")], "", Some(250)),
        (&[("retry-after", "Sat, 02 Jan 2027 00:00:07 GMT")], "", Some(7000)),
        (&[("retry-after", "Saturday, 02-Jan-27 00:01:00 GMT")], "", Some(60_000)),
        (&[("retry-after", "Sat Jan  2 01:00:00 2027")], "", Some(3_600_000)),
        (&[("retry-after", "Wed, 01 Mar 2028 00:00:00 GMT")], "", Some(424 * 86_400_000)),
        (&[("retry-after", "Sat, 02 Jan 2027")], "", None),
        (&[("retry-after", "Fri, 01 Jan 2027 00:00:00 GMT")], "", Some(0)),
        (&[("retry-after", "-1"), ("retry-after-ms", "soon")], "", None),
        (&[("retry-after", "99999999999999999999999")], "", Some(u64::MAX)),
        (&[], "Please try again in 20ms.", Some(20)),
        (&[], "Please try again in 1m2.5s.", Some(62_500)),
        (&[], "Please retry after 6 seconds.", Some(6000)),
        (&[], "Please try again in a while.", None),
    ] {
        assert_eq!(reply(429, headers, body).retry_after_ms, wait, "{headers:?} {body}");
    }
}

#[test]
fn an_error_inside_a_stream_fails_it_in_every_format() {
    for (event, kind) in [
        (json!({"type": "error", "error": {"type": "overloaded_error", "message": "Oh"}}), Transient),
        (json!({"type": "error", "code": "server_error", "message": "Oh"}), Transient),
        (json!({"type": "error", "error": {"type": "invalid_request_error", "message": "Oh"}}), Fatal),
        (json!({"object": "error", "code": 400, "message": "Oh"}), Fatal),
        (json!({"error": "Oh"}), Transient),
        (error("rate_limit_exceeded", "Oh"), RateLimited),
        (error("insufficient_quota", "Oh"), Fatal),
        (error(502, "Oh"), Transient),
        (error("401", "Oh"), Fatal),
        (json!({"error": {"code": "tool_use_failed", "status_code": 400, "message": "Oh"}}), Transient),
    ] {
        for api in APIS {
            let failure = read(api, &format!("data: {event}\n\n")).result.unwrap_err();
            assert_eq!(failure.kind, kind, "{event}");
            assert!(failure.message.contains(": Oh"), "{failure}");
        }
    }
}

#[test]
fn an_error_counts_wherever_it_is_put() {
    let failed = json!({"type": "response.failed", "response": error("context_length_exceeded", "Oh")});
    assert_eq!(read(Api::Responses, &sse(&[failed])).failure().kind, Overflow);
    assert_eq!(read(Api::Responses, &sse(&[json!({"type": "response.failed"})])).failure().kind, Transient);
    for late in [
        sse(&[error(400, "Oh")]),
        sse(&[json!({"choices": [error(400, "Oh")]})]),
        "event: error\ndata: invalid: Oh\n\n".into(),
        "error: {\"code\":400,\"message\":\"Oh\"}\n\n".into(),
    ] {
        let failure =
            read(Api::Chat, &(sse(&[chat::end("stop")]) + &late + "data: [DONE]\n\n")).result.unwrap_err();
        assert!(failure.kind == Fatal && failure.message.ends_with("Oh"), "{failure}");
    }
}
