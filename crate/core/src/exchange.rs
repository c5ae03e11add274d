//! One attempt at a request, over the host's HTTP: credentials, the stream, and its idle time-out.

use std::cell::Cell;
use std::future::{Future, poll_fn};
use std::pin::pin;
use std::task::{Poll, ready};

use futures::Stream;

use crate::config::{Config, Credentials};
use crate::engine::{RequestError, RequestOrder};
use crate::host::{Admission, Host, HttpEvent, HttpRequest};
use crate::wire::{self, DeltaKind, Endpoint, Failure, FailureKind, Reader, Response};

/// How long a server has to close a stream after its last event. Reading to the end keeps the connection.
const LINGER_MS: u64 = 1000;

pub(crate) struct Exchange<'a, H> {
    pub host: &'a H,
    pub config: &'a Config,
    /// When any request on this lane last heard from the server.
    pub lane_heard_at: &'a Cell<u64>,
    pub on_delta: &'a dyn Fn(DeltaKind, &str),
}

impl<H: Host> Exchange<'_, H> {
    /// Calls `done` once, as soon as the outcome is known.
    pub async fn run(self, order: Box<RequestOrder>, done: impl FnOnce(Result<Response, RequestError>)) {
        let (host, config) = (self.host, self.config);
        let prepared = order.prepared.clone();
        let own = &config.model_at(order.attempt.endpoint.as_deref()).unwrap_or(&config.model).credentials;
        let failed = |mut failure: Failure, given: Option<&Credentials>, output_bytes| {
            let message = format!("Request to {} failed: {}", prepared.endpoint.shown_url(), failure.message);
            failure.message = redact(message, [own, given.unwrap_or(own)], &prepared.endpoint);
            Err(RequestError::Failed { failure, output_bytes })
        };
        let given = match host.admit(&order.attempt).await {
            Admission::Allowed(given) => given,
            Admission::Denied(reason) => return done(Err(RequestError::Denied(reason))),
            Admission::Failed(why) => {
                let message = format!("`beforeRequest`, `apiKey` or `headers` failed: {why}");
                return done(failed(failure(FailureKind::Fatal, message), None, None));
            }
        };
        let credentials = given.as_ref().unwrap_or(own);
        if let Err(problem) = credentials.check() {
            return done(failed(failure(FailureKind::Fatal, problem), None, None));
        }

        let mut stream = pin!(host.fetch(request(*order, credentials, config)));
        let mut timer = pin!(host.sleep(config.retry.idle_timeout_ms));
        let mut heard_at = host.now();
        // The clock when the timer was set, and what it will be when the timer ends.
        let mut timer_ends = heard_at.saturating_add(config.retry.idle_timeout_ms);
        let mut reader: Option<Reader> = None;
        let mut is_accepted = false;
        // Yields whether the stream is still open.
        let read = poll_fn(|context| {
            while let Poll::Ready(event) = stream.as_mut().poll_next(context) {
                heard_at = host.now();
                self.lane_heard_at.set(heard_at);
                match (event, &mut reader) {
                    (Some(HttpEvent::Head(head)), _) => {
                        is_accepted = head.status < 300;
                        reader = Some(Reader::new(&prepared.profile, head, heard_at));
                    }
                    (Some(HttpEvent::Chunk(bytes)), Some(reader)) => {
                        reader.push(&bytes, &mut |kind, text| (self.on_delta)(kind, text))?;
                        if reader.is_done() {
                            return Poll::Ready(Ok(true));
                        }
                    }
                    // An error's status says more than its broken body.
                    (Some(HttpEvent::Failed(_)), Some(_)) if !is_accepted => return Poll::Ready(Ok(false)),
                    (Some(HttpEvent::Failed(why)), reader) => {
                        return Poll::Ready(Err(broken(&why, reader.is_some(), config.in_browser)));
                    }
                    (Some(HttpEvent::Chunk(_)) | None, _) => return Poll::Ready(Ok(false)),
                }
            }
            loop {
                ready!(timer.as_mut().poll(context));
                // Before its head, a request may only be queued behind others on a browser's few connections.
                let since = if reader.is_some() { heard_at } else { heard_at.max(self.lane_heard_at.get()) };
                let (idle_ms, now) = (config.retry.idle_timeout_ms, host.now().max(timer_ends));
                timer_ends = since.saturating_add(idle_ms);
                if timer_ends <= now {
                    let message =
                        format!("the server sent nothing for {idle_ms} ms (`retry.idleTimeoutMs`).");
                    return Poll::Ready(Err(failure(FailureKind::Transient, message)));
                }
                timer.set(host.sleep(timer_ends - now));
            }
        })
        .await;

        let output_bytes = reader.as_ref().filter(|_| is_accepted).map(Reader::output_bytes);
        let is_open = matches!(read, Ok(true));
        let no_reply = || Err(broken("it closed the connection", false, config.in_browser));
        let response = read.and_then(|_| reader.map_or_else(no_reply, Reader::finish));
        done(response.or_else(|failure| failed(failure, given.as_ref(), output_bytes)));

        if is_open {
            timer.set(host.sleep(LINGER_MS));
            let drained = poll_fn(|context| {
                while let Poll::Ready(event) = stream.as_mut().poll_next(context) {
                    if !matches!(event, Some(HttpEvent::Chunk(_))) {
                        return Poll::Ready(());
                    }
                }
                timer.as_mut().poll(context)
            });
            drained.await;
        }
    }
}

fn request(order: RequestOrder, credentials: &Credentials, config: &Config) -> HttpRequest {
    let RequestOrder { prepared, attempt, body } = order;
    let mut headers =
        wire::headers(prepared.profile.api, &prepared.endpoint, credentials.key(), config.in_browser);
    for (name, value) in &credentials.headers {
        let name = name.to_ascii_lowercase();
        headers.retain(|(other, _)| *other != name);
        headers.push((name, value.trim_ascii().into()));
    }
    HttpRequest { url: prepared.endpoint.url.clone(), headers, body, attempt }
}

fn failure(kind: FailureKind, message: String) -> Failure {
    Failure { kind, message, retry_after_ms: None }
}

fn broken(why: &str, was_streaming: bool, in_browser: bool) -> Failure {
    let message = if was_streaming {
        format!("the connection broke mid-stream ({why}). The server may have stopped.")
    } else {
        // A browser hides a CORS refusal behind the same error as a network failure.
        let cors = if in_browser { ", it does not allow this page's origin (CORS)" } else { "" };
        format!(
            "the server could not be reached ({why}). Likely causes: `baseUrl` is wrong{cors}, or it is not running."
        )
    };
    failure(FailureKind::Transient, message)
}

/// Servers and hosts quote what they were sent.
fn redact(mut message: String, credentials: [&Credentials; 2], endpoint: &Endpoint) -> String {
    let query = endpoint.url.split_once('?').map_or("", |(_, query)| query);
    let mut secrets: Vec<(&str, usize)> =
        query.split('&').map(|pair| (pair.split_once('=').map_or(pair, |(_, value)| value), 8)).collect();
    for credentials in credentials {
        secrets.extend(credentials.key().map(|key| (key, 4)));
        // The secret in "Bearer abc" is the last word.
        secrets.extend(
            credentials
                .headers
                .iter()
                .filter_map(|(_, value)| Some((value.trim_ascii().rsplit(' ').next()?, 8))),
        );
    }
    // Anything shorter is no secret, and would blank out parts of ordinary words.
    for (secret, _) in secrets.into_iter().filter(|(secret, shortest)| secret.len() >= *shortest) {
        message = message.replace(secret, "[redacted]");
    }
    message
}
