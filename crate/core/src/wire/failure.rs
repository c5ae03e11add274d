//! Why a request failed, and whether to send it again.

use std::fmt;

use super::{Head, append, find_any, join, mentions, retry_after, split_before};
use crate::json::pick::{parse, paths, pick};
use crate::json::{Json, to_json, unescape};
use crate::strings::whole_number;

/// A request that gave no response.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// What to do about it.
    pub kind: FailureKind,
    /// The status, the provider's code and words, and the likely cause. The provider's words may
    /// quote a key, so redact them before they are shown.
    pub message: String,
    /// How long the provider asked us to wait.
    pub retry_after_ms: Option<u64>,
}

/// What to do about a [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Send it again after a while.
    Transient,
    /// Send it again after a while, and hold back other requests to this endpoint too.
    RateLimited,
    /// The transcript is too long: shrink it first.
    Overflow,
    /// It cannot succeed as it is.
    Fatal,
}

const OUT_OF_CREDIT: &str = "insufficient_quota|credit balance|billing_|insufficient balance";
const RATE_LIMIT: &str = "rate_limit|rate limit|too_many_requests|too many requests|resource_exhausted";
const OVERFLOW: &str = "context_length_exceeded|exceed_context_size|prompt is too long|input is too long|\
    maximum context length|maximum prompt length|input token count|reduce the length|\
    than the context length|exceeds the context|context size has been|context window|exceed context limit|\
    model token limit|request_too_large";
/// The codes of errors that come with no status and would only come again.
const REFUSED: &str =
    "invalid|authentication|permission|not_found|content_filter|policy|unsupported|bad_request";

// Inside this module tree a failure is boxed, which makes each `?` much less code.
impl Failure {
    #[inline(never)]
    pub(super) fn new(kind: FailureKind, words: &[&str]) -> Box<Failure> {
        Box::new(Failure { kind, message: join(words), retry_after_ms: None })
    }

    #[inline(never)]
    pub(super) fn cut_off() -> Box<Failure> {
        Failure::new(FailureKind::Transient, &["the stream was cut off or damaged before the response's end"])
    }

    pub(super) fn too_deep() -> Box<Failure> {
        Failure::past_limit("128 levels of nesting")
    }

    #[inline(never)]
    pub(super) fn past_limit(limit: &str) -> Box<Failure> {
        Failure::new(FailureKind::Fatal, &["the reply is past the limit of ", limit])
    }

    /// An error that came in a reply with a good status.
    #[inline(never)]
    pub(super) fn in_stream(event: &str) -> Box<Failure> {
        Status { code: 200, should_retry: None, retry_after_ms: None }.failure(event)
    }

    /// Fails if `error`, a field of `event`, says anything.
    #[inline(always)]
    pub(super) fn check(error: Json<'_>, event: &str) -> Result<(), Box<Failure>> {
        match error.source().as_bytes() {
            [b'{' | b'"', _, _, ..] => Err(Failure::in_stream(event)),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// What a reply's head says about failure.
pub struct Status {
    code: u16,
    should_retry: Option<bool>,
    retry_after_ms: Option<u64>,
}

impl Status {
    pub fn new(head: &Head, now_ms: u64) -> Status {
        let mut status = Status { code: head.status, should_retry: None, retry_after_ms: None };
        if !status.is_success() {
            status.should_retry = head.get("x-should-retry").parse().ok();
            status.retry_after_ms = retry_after::in_head(head, now_ms);
        }
        status
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The failure that `body` describes.
    pub fn failure(&self, body: &str) -> Box<Failure> {
        let report = Report::read(body.trim_ascii());
        let status = if self.is_success() { report.status } else { self.code };
        let (mut kind, advice) = report.classify(status);
        match (kind, self.should_retry) {
            (FailureKind::Fatal, Some(true)) => kind = FailureKind::Transient,
            (FailureKind::Transient | FailureKind::RateLimited, Some(false)) => kind = FailureKind::Fatal,
            _ => {}
        }
        let mut message = match self.is_success() && !report.is_page {
            true => join(&["the provider reported an error"]),
            false => join(&["HTTP ", &to_json(&self.code)]),
        };
        let words = excerpt(&report.words);
        for [before, text, after] in [
            [" (", excerpt(&report.code), ")"],
            [": ", words.strip_suffix('.').unwrap_or(words), ""],
            [". ", advice, ""],
        ] {
            if !text.is_empty() {
                append(&mut message, &[before, text, after]);
            }
        }
        Box::new(Failure {
            kind,
            message,
            retry_after_ms: self.retry_after_ms.or_else(|| retry_after::in_body(body)),
        })
    }
}

/// An error body, in whichever shape it came.
#[derive(Default)]
struct Report {
    /// The status that the body itself names, or 0.
    status: u16,
    /// The most exact of its codes.
    code: String,
    words: String,
    /// All its codes and words, to search.
    clues: String,
    is_page: bool,
    is_daily_quota: bool,
}

impl Report {
    fn read(body: &str) -> Report {
        let mut report = Report::default();
        if body.starts_with('<') {
            report.is_page = true;
            let title =
                find_any(body, "<title>").and_then(|start| Some(split_before(body.get(start..)?, b'<').0));
            report.words.push_str("an HTML page");
            if let Some(title) = title {
                append(&mut report.words, &[" titled \"", title.trim_ascii(), "\""]);
            }
            return report;
        }
        // The JSON may be wrapped in an array or framed as an event.
        let json = split_before(body, b'{').1;
        let json = json.bytes().rposition(|byte| byte == b'}').and_then(|end| json.get(..=end)).unwrap_or("");
        let nested = parse(json, paths!["error", "response.error", "choices.error", "errors"]);
        let error = nested.and_then(|nested| nested.into_iter().find(|error| !error.is_null()));
        let error = error.or(Json::parse(json).ok()).unwrap_or(Json::NULL);
        let [code, kind, status, status_code, message, raw, details] = pick(
            error,
            paths!["code", "type", "status", "status_code", "message", "metadata.raw", "details"],
        );
        for code in [status_code, status, kind, code] {
            match whole_number(code.escaped().unwrap_or(code.source())) {
                Some(status @ 400..600) => report.status = status as u16,
                None if !matches!(code.word(), "" | "error") => report.code = join(&[code.word()]),
                _ => {}
            }
            append(&mut report.clues, &[code.word(), " "]);
        }
        let [beside] = parse(json, paths!["message"]).filter(|_| message.is_null()).unwrap_or([Json::NULL]);
        for words in [error, beside, message, raw].map(Json::word) {
            if !words.is_empty() {
                let separator = if report.words.is_empty() { "" } else { ": " };
                report.words.push_str(separator);
                unescape(words, &mut report.words);
            }
        }
        if report.words.is_empty() {
            report.words.push_str(body);
        }
        if report.code.is_empty() && report.status != 0 {
            report.code = to_json(&report.status);
        }
        report.clues.push_str(&report.words);
        report.is_daily_quota = mentions(details.source(), "PerDay");
        report
    }

    /// The kind of failure, and what the user can do. `status` is 0 if there is none.
    fn classify(&self, status: u16) -> (FailureKind, &'static str) {
        use FailureKind::{Fatal, Overflow, RateLimited, Transient};
        let says = |phrases| mentions(&self.clues, phrases);
        match status {
            _ if status == 402 || self.is_daily_quota || says(OUT_OF_CREDIT) => {
                (Fatal, "The account's credit or quota is used up")
            }
            // One request that is larger than the whole allowance never gets through.
            413 if says(RATE_LIMIT) => (Fatal, ""),
            _ if status == 429 || (!matches!(status, 401..=404) && says(RATE_LIMIT)) => (RateLimited, ""),
            _ if status == 413 || says(OVERFLOW) => (Overflow, ""),
            408 | 409 | 500.. => (Transient, ""),
            // The model wrote a bad call, and may do better next time.
            _ if says("tool_use_failed") => (Transient, ""),
            401 => (Fatal, "Check the API key"),
            403 => (Fatal, "Check that the API key may use this model, and that no proxy blocks the request"),
            404 | 405 => (Fatal, "Check baseUrl (most end in /v1), api and the model's name"),
            _ if self.is_page || (300..400).contains(&status) => {
                (Fatal, "Check that baseUrl is the API's address, not a web site's or a login page's")
            }
            0 if !says(REFUSED) => (Transient, ""),
            _ => (Fatal, ""),
        }
    }
}

/// The start of `text`. It ends between words, so that a quoted key is whole, and can be redacted, or gone.
pub fn excerpt(text: &str) -> &str {
    const LIMIT: usize = 600;
    let Some(start) = text.as_bytes().get(..=LIMIT) else { return text.trim_ascii() };
    let is_in_key =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.+/=".contains(byte) || (0x80..0xC0).contains(byte);
    text.get(..start.iter().rposition(|byte| !is_in_key(byte)).unwrap_or(0)).unwrap_or("")
}
