//! What the engine asks of the world, and how the answers come back.

use std::sync::Arc;

use futures::channel::mpsc::UnboundedReceiver;
use futures::future::{AbortHandle, AbortRegistration};

use super::profiles::Prepared;
use super::{Engine, Replier, Reply, Request};
use crate::error::Error;
use crate::event::Event;
use crate::host::{Attempt, ToolCall};
use crate::item::Part;
use crate::json::JsonValue;
use crate::name::Name;
use crate::wire::{Body, Failure, Response};

/// An entry of an agent's queue.
pub(crate) enum Signal {
    Command(Box<Request>),
    JobDone { job: u32, result: JobResult },
}

pub(crate) enum Effect {
    StartLoop {
        agent: usize,
        queue: UnboundedReceiver<Signal>,
    },
    /// Do the work, unless it is aborted, and send `JobDone` to the agent.
    StartJob {
        agent: usize,
        job: u32,
        work: Work,
        abort: AbortRegistration,
    },
    Publish(Arc<Event>),
    Append {
        lines: Vec<String>,
        stored: u64,
    },
    Reply(Replier, Result<Reply, Error>),
    End,
}

pub(crate) enum Work {
    Request(Box<RequestOrder>),
    Errand(Errand),
}

/// Work that is one call to the host.
pub(crate) enum Errand {
    Screen(Box<ToolCall>),
    Tool { call: Box<ToolCall>, timeout_ms: Option<u64> },
    CheckOutput { agent: Name, output: JsonValue },
    Sleep { until: u64 },
}

pub(crate) struct RequestOrder {
    pub prepared: Arc<Prepared>,
    pub attempt: Attempt,
    pub body: Body,
}

pub(crate) enum JobResult {
    Response(Box<Result<Response, RequestError>>),
    Screened(Result<bool, String>),
    ToolOutput(Result<Vec<Part>, String>),
    OutputChecked(Result<JsonValue, String>),
    Slept,
    /// The host's code panicked.
    Panicked,
}

pub(crate) enum RequestError {
    Denied(String),
    /// `output_bytes` is unset if the provider never began to answer, and so charged nothing.
    Failed {
        failure: Failure,
        output_bytes: Option<usize>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum JobKind {
    Request,
    Call(u32),
    CheckOutput,
    Timer(u64),
}

/// Work under way. Dropping it cancels the work, and any late result is ignored.
pub(super) struct Job {
    id: u32,
    kind: JobKind,
    abort: Option<AbortHandle>,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.abort.as_ref().inspect(|abort| abort.abort());
    }
}

impl Engine {
    pub(super) fn start_job(&mut self, agent: usize, kind: JobKind, work: Work) {
        let (handle, abort) = AbortHandle::new_pair();
        self.last_job = self.last_job.wrapping_add(1);
        self.live[agent].jobs.push(Job { id: self.last_job, kind, abort: Some(handle) });
        self.hold(Effect::StartJob { agent, job: self.last_job, work, abort });
    }

    pub(super) fn has_job(&self, index: usize, kind: JobKind) -> bool {
        self.live[index].jobs.iter().any(|job| job.kind == kind)
    }

    /// Has the agent advanced at `until`, and says whether that is still to come.
    pub(super) fn sleeps_until(&mut self, index: usize, until: u64) -> bool {
        let sleeps = self.now < until;
        if sleeps && !self.has_job(index, JobKind::Timer(until)) {
            self.clear_timer(index);
            self.start_job(index, JobKind::Timer(until), Work::Errand(Errand::Sleep { until }));
        }
        sleeps
    }

    pub(super) fn clear_timer(&mut self, index: usize) {
        self.live[index].jobs.retain(|job| !matches!(job.kind, JobKind::Timer(_)));
    }

    pub(super) fn finish_job(&mut self, index: usize, job: u32, result: JobResult) {
        let jobs = &mut self.live[index].jobs;
        let Some(at) = jobs.iter().position(|own| own.id == job) else { return };
        // A request that has reported may still be reading its stream to the end.
        jobs[at].abort = None;
        match (jobs.swap_remove(at).kind, result) {
            (_, JobResult::Panicked) => self.agent_died(index),
            (_, JobResult::Response(response)) => self.finish_request(index, *response),
            (_, JobResult::OutputChecked(checked)) => self.live[index].checked_output = Some(checked),
            (JobKind::Call(call), JobResult::Screened(Ok(needed))) => {
                self.dispatch_call(index, call, Some(needed))
            }
            (JobKind::Call(call), JobResult::Screened(Err(why)) | JobResult::ToolOutput(Err(why))) => {
                self.fail_call(index, call, &why);
            }
            (JobKind::Call(call), JobResult::ToolOutput(Ok(parts))) => {
                self.finish_call(index, call, parts, false)
            }
            // A timer may fire a moment before the clock agrees.
            (JobKind::Timer(until), _) => self.now = self.now.max(until),
            _ => {}
        }
        self.touch(index);
    }
}
