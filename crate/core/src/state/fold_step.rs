//! How a step of a turn changes the state: one request, and the calls in its response.

use std::sync::Arc;

use super::agent::{Agent, Attempt, Call, Stage, Task, Turn};
use super::fold::Misfit;
use super::{State, Transcript};
use crate::event::Purpose;
use crate::item::{Item, ItemKind, Usage};

pub(super) const NO_TURN: Misfit = "no turn is running";
pub(super) const MID_STEP: Misfit = "a request or a call is still open";

impl Turn {
    pub(super) fn is_mid_step(&self) -> bool {
        self.request.is_some() || self.open_calls > 0
    }

    pub(super) fn open_call(&mut self, call: u32) -> Result<&mut Call, Misfit> {
        self.calls.get_mut(call as usize).filter(|call| call.output.is_none()).ok_or("that call is not open")
    }

    #[inline(never)]
    fn open_calls_of(&mut self, response: &[Arc<Item>]) {
        for item in response.iter().filter(|item| item.kind == ItemKind::ToolCall) {
            self.calls.push(Call { item: item.clone(), stage: Stage::New, output: None });
        }
        self.open_calls = self.calls.len() as u32;
        self.answered = self.calls.is_empty();
        self.compacted = false;
    }

    /// Outputs join the transcript in call order, whatever order they came in.
    #[inline(never)]
    fn end_step(&mut self, transcript: &mut Transcript) {
        for call in &std::mem::take(&mut self.calls) {
            call.output.as_ref().inspect(|output| transcript.push(output));
        }
    }
}

impl Task {
    /// A review that joins a task does not take the place of its answer.
    #[inline(never)]
    fn note_response(&mut self, purpose: Purpose, response: &[Arc<Item>]) {
        self.has_work |= purpose == Purpose::Task;
        if let Some(message) =
            Item::message_in(response).filter(|_| purpose == Purpose::Task || !self.has_work)
        {
            self.last_message = Some(message);
        }
    }
}

impl Agent {
    pub(super) fn start_call(&mut self, call: u32) -> Result<(), Misfit> {
        self.turn.as_mut().ok_or(NO_TURN)?.open_call(call)?.stage = Stage::Started;
        Ok(())
    }
}

impl State {
    #[inline(never)]
    pub(super) fn start_request(
        &mut self,
        index: usize,
        profile: u32,
        attempt: Attempt,
    ) -> Result<(), Misfit> {
        let agent = &mut self.agents[index];
        let turn = agent.turn.as_mut().ok_or(NO_TURN)?;
        if turn.is_mid_step() {
            return Err(MID_STEP);
        }
        let profile = self.profiles.get(profile as usize).ok_or("that profile was never recorded")?;
        if profile.model.escaped() != &*agent.model {
            agent.model = (*profile.model.decode()).into();
        }
        turn.request = Some(attempt);
        if let Some(run) = self.runs.last_mut() {
            run.requests += 1;
        }
        Ok(())
    }

    /// A request that failed has no `response`.
    #[inline(never)]
    pub(super) fn finish_request(
        &mut self,
        index: usize,
        usage: &Usage,
        estimated: bool,
        response: Option<&Vec<Arc<Item>>>,
    ) -> Result<(), Misfit> {
        let agent = &mut self.agents[index];
        let turn = agent.turn.as_mut().ok_or(NO_TURN)?;
        let attempt = turn.request.take().ok_or("no request is under way")?;
        agent.usage_estimated |= estimated;
        if let Some(items) = response {
            turn.failures = 0;
            if attempt.digest_bytes.is_none() {
                self.take_response(index, items, *usage);
            }
        }
        self.charge(index, *usage);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn finish_call(&mut self, index: usize, call: u32, output: &Arc<Item>) -> Result<(), Misfit> {
        let agent = &mut self.agents[index];
        let turn = agent.turn.as_mut().ok_or(NO_TURN)?;
        let finished = turn.open_call(call)?;
        if finished.stage == Stage::AwaitingApproval {
            return Err("that call still waits for approval");
        }
        finished.output = Some(output.clone());
        turn.open_calls -= 1;
        turn.wait.take_if(|wait| wait.call == call);
        self.bytes += output.bytes();
        if turn.open_calls == 0 {
            turn.end_step(&mut agent.transcript);
        }
        Ok(())
    }

    #[inline(never)]
    fn take_response(&mut self, index: usize, items: &[Arc<Item>], usage: Usage) {
        self.add_items(index, items);
        let agent = &mut self.agents[index];
        agent.transcript.measured(usage);
        agent.responses += 1;
        let Some(turn) = &mut agent.turn else { return };
        agent.task.note_response(turn.purpose, items);
        turn.open_calls_of(items);
    }

    #[inline(never)]
    fn charge(&mut self, index: usize, usage: Usage) {
        self.agents[index].usage.add(usage);
        let mut next = Some(index);
        while let Some(agent) = next.map(|index| &mut self.agents[index]) {
            agent.tree_usage.add(usage);
            agent.changed = self.seq;
            next = agent.parent;
        }
        if let Some(run) = self.runs.last_mut() {
            run.usage.add(usage);
        }
    }
}
