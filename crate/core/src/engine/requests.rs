//! Attempts at model requests: the budget that admits them, and what follows when they fail.

use std::sync::Arc;

use super::jobs::JobKind;
use super::{Engine, RequestError, RequestOrder, Work};
use crate::error::{Error, ErrorCode};
use crate::event::EventKind;
use crate::gather::Gather;
use crate::host::Attempt;
use crate::item::{Item, ItemKind, Usage, tokens_in};
use crate::state::{self, ROOT};
use crate::wire::{Failure, FailureKind, Finish, Response};

/// The longest of the engine's own delays between attempts.
const MAX_BACKOFF_MS: u64 = 60_000;
/// A server that asks for a longer wait than this has, in effect, refused.
const MAX_RETRY_AFTER_MS: u64 = 15 * 60_000;
/// An agent is reminded of the token budget at its first request, and when these percentages are left.
const REMINDERS: [u64; 4] = [100, 50, 25, 10];

fn exhausted(limit: &str, value: u64, remedy: &str) -> Error {
    Error::new(
        ErrorCode::BudgetExhausted,
        &fill!("The limit `{}` ({}) is reached. Raise it, or {}.", limit, value, remedy),
    )
}

impl Engine {
    /// Sends the agent's next request, if nothing holds it back. Says whether anything changed.
    #[inline(never)]
    pub(super) fn start_request(&mut self, index: usize) -> bool {
        if !self.keep_slot(index) {
            return false;
        }
        if let Err(error) = self.check_budget() {
            self.stop(ROOT, &error);
            return true;
        }
        let digest_bytes = self.compaction_due(index);
        let prepared = match self.prepare(index, digest_bytes.is_some()) {
            Ok(prepared) => prepared,
            Err(error) => {
                self.fail_turn(index, error);
                return true;
            }
        };
        let (retry_at, failures) = self.turn(index).map_or((0, 0), |turn| (turn.retry_at, turn.failures));
        if self.sleeps_until(index, retry_at.max(self.backoff[prepared.lane])) {
            return false;
        }
        if !self.has_token_room() {
            if !std::mem::replace(&mut self.live[index].held_for_budget, true) {
                self.held_for_budget.push_back(index);
            }
            return false;
        }
        if digest_bytes.is_none() {
            self.remind_of_budget(index);
            self.deliver_mail(index);
        }

        let transcript = &self.agent(index).transcript;
        let estimate = match digest_bytes {
            Some(bytes) => transcript.tokens.min(tokens_in(bytes)) + prepared.tokens,
            None if transcript.accepted_tokens > 0 => transcript.tokens,
            None => transcript.tokens + prepared.tokens,
        };
        self.record(index, EventKind::RequestStarted { profile: prepared.index, estimate, digest_bytes });
        let agent = self.agent(index);
        let attempt = Attempt {
            agent: agent.path.clone(),
            endpoint: agent.settings.endpoint.clone(),
            model: agent.model.clone(),
            step: agent.responses,
            number: failures.saturating_add(1),
            compaction: digest_bytes.is_some(),
            usage: self.agent(ROOT).tree_usage,
        };
        let body = self.state().body(index, prepared.index, digest_bytes);
        self.live[index].checked_output = None;
        self.start_job(
            index,
            JobKind::Request,
            Work::Request(Box::new(RequestOrder { prepared, attempt, body })),
        );
        true
    }

    fn tokens_spent(&self) -> u64 {
        self.agent(ROOT).tree_usage.charged()
    }

    fn check_budget(&self) -> Result<(), Error> {
        let limits = &self.config.limits;
        if self.state().open_run().is_some_and(|run| run.requests >= limits.max_requests) {
            return Err(exhausted(
                "maxRequests",
                limits.max_requests,
                "give further input to start another run",
            ));
        }
        if let Some(max) = limits.max_tokens.filter(|max| self.tokens_spent() >= *max) {
            return Err(exhausted("maxTokens", max, "start another session"));
        }
        self.check_session_size(0)
    }

    pub(super) fn check_session_size(&self, more_bytes: u64) -> Result<(), Error> {
        let max = self.config.limits.max_session_bytes;
        if self.state().bytes + more_bytes > max {
            return Err(exhausted("maxSessionBytes", max, "start another session"));
        }
        Ok(())
    }

    /// False while the requests in flight may already use up the budget.
    fn has_token_room(&self) -> bool {
        let in_flight = self.state().tokens_in_flight;
        let max = self.config.limits.max_tokens;
        in_flight == 0 || max.is_none_or(|max| self.tokens_spent().saturating_add(in_flight) < max)
    }

    pub(super) fn next_for_budget(&mut self) -> Option<usize> {
        let index = self.has_token_room().then(|| self.held_for_budget.pop_front())??;
        self.live[index].held_for_budget = false;
        Some(index)
    }

    #[inline(never)]
    fn remind_of_budget(&mut self, index: usize) {
        let Some(max) = self.config.limits.max_tokens else { return };
        let left = max.saturating_sub(self.tokens_spent());
        let due = REMINDERS
            .iter()
            .filter(|percent| left.saturating_mul(100) <= max.saturating_mul(**percent))
            .count();
        if due as u8 > std::mem::replace(&mut self.live[index].reminders, due as u8) {
            let note = fill!(
                "<token_budget>{} of {} tokens are left for all agents together.</token_budget>",
                left,
                max
            );
            self.add_note(index, &note);
        }
    }

    #[inline(never)]
    pub(super) fn finish_request(&mut self, index: usize, result: Result<Response, RequestError>) {
        let Some(attempt) = self.turn(index).and_then(|turn| turn.request) else { return };
        match result {
            Ok(response) => self.take_response(index, attempt, response),
            Err(RequestError::Failed { failure, output_bytes }) => {
                self.take_failure(index, failure, output_bytes)
            }
            Err(RequestError::Denied(reason)) => {
                let error =
                    Error::new(ErrorCode::BudgetExhausted, &fill!("`beforeRequest` said no: {}", reason));
                self.void_request(index, &error, None);
                self.stop(ROOT, &error);
            }
        }
    }

    fn take_response(&mut self, index: usize, attempt: state::Attempt, response: Response) {
        let Response { items, usage, finish } = response;
        let items: Vec<Arc<Item>> = items.into_iter().map(Arc::new).gather();
        let reported = usage.filter(|usage| usage.input > 0 || usage.output > 0);
        let output = items.iter().map(|item| item.estimated_tokens()).sum();
        let usage = reported.unwrap_or(Usage { input: attempt.estimate, cached_input: 0, output });
        let has_calls = items.iter().any(|item| item.kind == ItemKind::ToolCall);
        let summary = attempt.digest_bytes.map(|bytes| (bytes, Item::message_in(&items)));
        self.record(
            index,
            EventKind::RequestFinished { usage, estimated: reported.is_none(), items, error: None },
        );

        let problem = match (summary, finish) {
            (Some(_), Finish::Length) => {
                "The summary was cut off, so the transcript was not compacted. Raise `maxOutputTokens`."
            }
            (Some((bytes, Some(summary))), Finish::Stop | Finish::ToolCalls) => {
                return self.compact(index, bytes, &summary);
            }
            (Some(_), _) => "The model gave no summary, so the transcript could not be compacted.",
            (None, Finish::Length) if !has_calls => {
                "The answer was cut off by the output token limit. Raise `maxOutputTokens`, or ask for less."
            }
            (None, Finish::Filtered) if !has_calls => "The provider's content filter stopped the answer.",
            (None, Finish::Paused) if !has_calls => return self.add_note(index, "Go on."),
            (None, _) => return,
        };
        self.fail_turn(index, Error::new(ErrorCode::ModelError, problem));
    }

    #[inline(never)]
    fn take_failure(&mut self, index: usize, failure: Failure, output_bytes: Option<usize>) {
        let Failure { kind, message, retry_after_ms } = failure;
        let Some(turn) = self.turn(index) else { return };
        let attempt = turn.failures.saturating_add(1);
        let has_compacted =
            turn.compacted || turn.request.is_some_and(|request| request.digest_bytes.is_some());
        let code =
            if kind == FailureKind::Overflow { ErrorCode::ContextOverflow } else { ErrorCode::ModelError };
        self.void_request(index, &Error::new(code, &message), output_bytes);

        let remark = match kind {
            FailureKind::Overflow if !has_compacted => {
                return self.record(index, EventKind::CompactionRequested { overflow: true });
            }
            FailureKind::Overflow => {
                " Compaction did not make it fit: shorten the input, or use a larger model.".into()
            }
            FailureKind::Fatal => String::new(),
            _ if retry_after_ms > Some(MAX_RETRY_AFTER_MS) => {
                fill!(
                    " The server asks to wait {} s, so try again later.",
                    retry_after_ms.unwrap_or(0) / 1000
                )
            }
            _ if u64::from(attempt) >= self.config.retry.max_attempts => {
                fill!(" Gave up after attempt {}.", attempt)
            }
            _ => {
                let delay_ms = retry_after_ms.unwrap_or_else(|| self.backoff_ms(attempt));
                if kind == FailureKind::RateLimited {
                    let lane = self.lane(&self.agent(index).settings);
                    self.backoff[lane] = self.backoff[lane].max(self.now + delay_ms);
                }
                return self
                    .record(index, EventKind::Retrying { attempt, delay_ms, message: message.into() });
            }
        };
        self.fail_turn(index, Error::new(code, &(message + &remark)));
    }

    fn backoff_ms(&self, attempt: u32) -> u64 {
        let base = self.config.retry.base_delay_ms;
        let delay = base.saturating_mul(1 << (attempt - 1).min(30)).min(MAX_BACKOFF_MS.max(base));
        let mut random = fastrand::Rng::with_seed(self.state().seed ^ u64::from(self.state().seq));
        delay.saturating_add(delay / 100 * u64::from(random.u32(..=25)))
    }

    /// Ends the attempt under way with no response. If the provider had begun one, its cost is estimated.
    pub(super) fn void_request(&mut self, index: usize, error: &Error, output_bytes: Option<usize>) {
        let Some(attempt) = self.turn(index).and_then(|turn| turn.request) else { return };
        let estimate =
            |bytes| Usage { input: attempt.estimate, cached_input: 0, output: tokens_in(bytes as u64) };
        let (usage, estimated) = (output_bytes.map(estimate).unwrap_or_default(), output_bytes.is_some());
        self.record(
            index,
            EventKind::RequestFinished { usage, estimated, items: Vec::new(), error: Some(error.clone()) },
        );
    }

    /// After a restore, an attempt that was under way has no stream any more.
    #[inline(never)]
    pub(super) fn restart_lost_request(&mut self, index: usize) {
        let Some(turn) = self.turn(index).filter(|turn| turn.request.is_some()) else { return };
        let (attempt, error) =
            (turn.failures, Error::new(ErrorCode::Interrupted, "A restart cut the request off."));
        self.void_request(index, &error, Some(0));
        self.record(index, EventKind::Retrying { attempt, delay_ms: 0, message: error.message });
    }
}
