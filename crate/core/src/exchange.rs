//! One attempt at a request, over the host's HTTP: credentials, the stream, and its idle time-out.

use std::cell::{Cell, RefCell};
use std::future::{Future, poll_fn};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, ready};

use futures::Stream;

use crate::config::{Config, Credentials};
use crate::engine::{JobResult, Prepared, RequestError, RequestOrder};
use crate::host::{Admission, ChunkSink, Host, HttpEvent, HttpRequest};
use crate::name::Name;
use crate::strings::{join, replace, split, split_before};
use crate::wire::{self, DeltaKind, Failure, FailureKind, Reader};

/// How long a server has to close a stream after its last event. Reading to the end keeps the connection.
const LINGER_MS: u64 = 1000;
const LINGER_CHUNKS: u32 = 100;

pub(crate) struct Exchange {
    config: Arc<Config>,
    prepared: Arc<Prepared>,
    endpoint: Option<Name>,
    /// What the host gave in place of the model's own credentials.
    given: Option<Credentials>,
    /// When this request, and when any on its lane, last heard from the server.
    heard_at: u64,
    lane_heard_at: Rc<Cell<u64>>,
    reader: Option<Reader>,
    is_accepted: bool,
    unread_chunks: u32,
    /// Set once there is nothing more to read: whether the stream is still open, or why it failed.
    end: Option<Result<bool, Failure>>,
}

/// Carries the exchange out, and calls `done` once, as soon as the outcome is known. `sink` feeds it.
pub(crate) async fn run<H: Host>(
    exchange: &RefCell<Exchange>,
    sink: ChunkSink,
    host: &H,
    order: Box<RequestOrder>,
    done: &dyn Fn(JobResult),
) {
    let admission = host.admit(&order.attempt).await;
    let Some(request) = exchange.borrow_mut().request(order, admission, done) else { return };
    let mut timer_ends = exchange.borrow_mut().hear(host.now());
    let mut stream = pin!(host.fetch(request, sink.clone()));
    let idle_ms = exchange.borrow().config.retry.idle_timeout_ms;
    let mut timer = pin!(host.sleep(idle_ms));
    let mut lingers = false;
    poll_fn(|context| {
        loop {
            match stream.as_mut().poll_next(context) {
                Poll::Ready(Some(HttpEvent::Chunk(bytes))) => drop(sink.push(&bytes)),
                Poll::Ready(_) if lingers => return Poll::Ready(()),
                Poll::Ready(None) if !(sink.0)(None) => {}
                Poll::Ready(event) => exchange.borrow_mut().accept(event, host.now()),
                Poll::Pending => {
                    ready!(timer.as_mut().poll(context));
                    if lingers {
                        return Poll::Ready(());
                    }
                    let now = host.now().max(timer_ends);
                    timer_ends = exchange.borrow_mut().check_silence(now);
                    timer.set(host.sleep(timer_ends.saturating_sub(now)));
                }
            }
            if exchange.borrow().end.is_some() {
                lingers = !lingers && exchange.borrow_mut().report(done);
                if !lingers {
                    return Poll::Ready(());
                }
                timer.set(host.sleep(LINGER_MS));
            }
        }
    })
    .await;
}

// Only `push` is on the path of each chunk. Hosts optimise a hot function whole, so the rest stays out of line.
impl Exchange {
    #[inline(never)]
    pub fn new(config: Arc<Config>, order: &RequestOrder, lane_heard_at: Rc<Cell<u64>>) -> Exchange {
        let (prepared, endpoint) = (order.prepared.clone(), order.attempt.endpoint.clone());
        let (given, reader, end) = (None, None, None);
        Exchange {
            config,
            prepared,
            endpoint,
            given,
            heard_at: 0,
            lane_heard_at,
            reader,
            is_accepted: false,
            unread_chunks: 0,
            end,
        }
    }

    fn own_credentials(&self) -> &Credentials {
        &self.config.model_at(self.endpoint.as_deref()).unwrap_or(&self.config.model).credentials
    }

    fn credentials(&self) -> &Credentials {
        self.given.as_ref().unwrap_or_else(|| self.own_credentials())
    }

    /// Starts the silence anew, and says when it would become too long.
    fn hear(&mut self, now: u64) -> u64 {
        self.heard_at = now;
        now.saturating_add(self.config.retry.idle_timeout_ms)
    }

    #[inline(never)]
    #[allow(clippy::boxed_local, reason = "it is moved here so that the caller's future stays small")]
    fn request(
        &mut self,
        order: Box<RequestOrder>,
        admission: Admission,
        done: &dyn Fn(JobResult),
    ) -> Option<HttpRequest> {
        let checked = match admission {
            Admission::Allowed(given) => {
                self.given = given;
                self.credentials().check()
            }
            Admission::Failed(why) => Err(join(&["`beforeRequest`, `apiKey` or `headers` failed: ", &why])),
            Admission::Denied(reason) => {
                done(JobResult::Response(Box::new(Err(RequestError::Denied(reason)))));
                return None;
            }
        };
        if let Err(problem) = checked {
            self.end = Some(Err(failure(FailureKind::Fatal, problem)));
            self.report(done);
            return None;
        }
        let RequestOrder { prepared, attempt, body } = *order;
        let credentials = self.credentials();
        let mut headers = wire::headers(
            prepared.profile.api,
            &prepared.endpoint,
            credentials.key(),
            self.config.in_browser,
        );
        for (name, value) in &credentials.headers {
            let header = (name.to_ascii_lowercase(), value.trim_ascii().into());
            match headers.iter_mut().find(|(other, _)| *other == header.0) {
                Some(replaced) => *replaced = header,
                None => headers.push(header),
            }
        }
        Some(HttpRequest { url: prepared.endpoint.url.clone(), headers, body, attempt })
    }

    /// Reads the body's next bytes, or its end, and says whether it needs more.
    #[inline(always)]
    pub fn push(
        &mut self,
        bytes: Option<&[u8]>,
        now: u64,
        on_delta: &mut dyn FnMut(DeltaKind, &str),
    ) -> bool {
        self.heard_at = now;
        self.lane_heard_at.set(now);
        if let (Some(reader), None) = (&mut self.reader, &self.end) {
            let read = match bytes {
                Some(bytes) => reader.push(bytes, on_delta),
                None => reader.end(on_delta),
            };
            match read {
                Ok(()) if bytes.is_some() && !reader.is_done() => {}
                read => self.end = Some(read.map(|()| bytes.is_some())),
            }
        } else {
            // A stream that is never silent would keep the timer from being looked at.
            self.unread_chunks += 1;
            if self.unread_chunks > LINGER_CHUNKS {
                self.end.get_or_insert(Ok(false));
            }
        }
        self.end.is_none()
    }

    /// Takes anything but a chunk.
    #[inline(never)]
    fn accept(&mut self, event: Option<HttpEvent>, now: u64) {
        self.hear(now);
        self.lane_heard_at.set(now);
        match event {
            Some(HttpEvent::Head(head)) => {
                self.is_accepted = head.status < 300;
                self.reader = Some(Reader::new(&self.prepared.profile, head, self.heard_at));
            }
            // An error's status says more than its broken body would.
            Some(HttpEvent::Failed(why)) if self.is_accepted || self.reader.is_none() => {
                self.end = Some(Err(broken(&why, self.is_accepted, self.config.in_browser)));
            }
            _ => self.end = Some(Ok(false)),
        }
    }

    /// Ends the exchange if it has been silent for too long, and says when that will or would be.
    #[inline(never)]
    fn check_silence(&mut self, now: u64) -> u64 {
        // Before its head, a request may only be queued behind others on a browser's few connections.
        let queued_since = if self.reader.is_some() { 0 } else { self.lane_heard_at.get() };
        let idle_ms = self.config.retry.idle_timeout_ms;
        let deadline = self.heard_at.max(queued_since).saturating_add(idle_ms);
        if deadline <= now {
            let message = fill!("the server sent nothing for {} ms (`retry.idleTimeoutMs`).", idle_ms);
            self.end = Some(Err(failure(FailureKind::Transient, message)));
        }
        deadline
    }

    /// Gives the outcome to `done`, and says whether the stream is still open.
    #[inline(never)]
    fn report(&mut self, done: &dyn Fn(JobResult)) -> bool {
        let (end, reader) = (self.end.take(), self.reader.take());
        let output_bytes = reader.as_ref().filter(|_| self.is_accepted).map(Reader::output_bytes);
        let is_open = matches!(end, Some(Ok(true)));
        let response = match (end, reader) {
            (Some(Err(failure)), _) => Err(failure),
            (_, Some(reader)) => reader.finish(),
            _ => Err(broken("it closed the connection", false, self.config.in_browser)),
        };
        let response =
            response.map_err(|failure| RequestError::Failed { failure: self.explain(failure), output_bytes });
        done(JobResult::Response(Box::new(response)));
        is_open
    }

    /// Adds the URL, and takes out every secret: servers and hosts quote what they were sent.
    #[inline(never)]
    fn explain(&self, mut failure: Failure) -> Failure {
        let endpoint = &self.prepared.endpoint;
        let message = &mut failure.message;
        *message = join(&["Request to ", endpoint.shown_url(), " failed: ", message]);
        for pair in split(split_before(&endpoint.url, b'?').1.get(1..).unwrap_or_default(), b'&') {
            redact(message, split(pair, b'=').get(1).unwrap_or(&pair), 8);
        }
        for credentials in [self.own_credentials(), self.credentials()] {
            redact(message, credentials.key().unwrap_or_default(), 4);
            for (_, value) in &credentials.headers {
                // The secret in "Bearer abc" is the last word.
                redact(message, split(value.trim_ascii(), b' ').pop().unwrap_or_default(), 8);
            }
        }
        failure
    }
}

fn failure(kind: FailureKind, message: String) -> Failure {
    Failure { kind, message, retry_after_ms: None }
}

fn broken(why: &str, was_streaming: bool, in_browser: bool) -> Failure {
    let message = if was_streaming {
        fill!("the connection broke mid-stream ({}). The server may have stopped.", why)
    } else {
        // A browser hides a CORS refusal behind the same error as a network failure.
        let cors = if in_browser { ", it does not allow this page's origin (CORS)" } else { "" };
        fill!(
            "the server could not be reached ({}). Likely causes: `baseUrl` is wrong{}, or it is not running.",
            why,
            cors
        )
    };
    failure(FailureKind::Transient, message)
}

/// Anything under `shortest` is no secret, and would blank out parts of ordinary words.
fn redact(message: &mut String, secret: &str, shortest: usize) {
    if secret.len() >= shortest {
        *message = replace(message, secret, "[redacted]");
    }
}
