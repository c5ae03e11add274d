//! How events change a running turn: its requests, calls, approvals and waits.

use std::sync::Arc;

use super::agent::{Attempt, Call, Stage, Turn, Wait};
use super::fold::Misfit;
use super::{PendingApproval, State};
use crate::event::{Event, EventKind, Purpose};
use crate::gather::Gather;
use crate::item::{Item, ItemKind, Usage};
use crate::op::Decision;
use crate::view::Approval;

impl Turn {
    fn open_call(&mut self, call: u32) -> Result<&mut Call, Misfit> {
        self.calls.get_mut(call as usize).filter(|call| call.output.is_none()).ok_or("that call is not open")
    }
}

impl State {
    #[inline(never)]
    pub(super) fn change_turn(&mut self, index: usize, event: &Event) -> Result<(), Misfit> {
        let agent = &mut self.agents[index];
        let turn = agent.turn.as_mut().ok_or("no turn is running")?;
        let is_between_steps = turn.request.is_none() && turn.open_calls == 0;
        match &event.kind {
            EventKind::TurnCompleted { .. }
            | EventKind::TurnAborted { .. }
            | EventKind::RequestStarted { .. }
            | EventKind::Compacted { .. }
                if !is_between_steps =>
            {
                return Err("a request or a call is still open");
            }
            EventKind::TurnCompleted { output, error: None } => {
                agent.turn = None;
                agent.task.output = output.clone().or(agent.task.output.take());
            }
            EventKind::TurnCompleted { error: Some(error), .. } | EventKind::TurnAborted { error } => {
                agent.turn = None;
                agent.halt();
                if let Some(run) = self.root_run(index) {
                    run.error = Some(error.clone());
                }
            }
            EventKind::RequestStarted { profile, estimate, digest_bytes } => {
                let profile =
                    self.profiles.get(*profile as usize).ok_or("that profile was never recorded")?;
                if profile.model.escaped() != &*agent.model {
                    agent.model = (*profile.model.decode()).into();
                }
                turn.request = Some(Attempt { estimate: *estimate, digest_bytes: *digest_bytes });
                if let Some(run) = self.runs.last_mut() {
                    run.requests += 1;
                }
            }
            EventKind::RequestFinished { usage, estimated, items, error } => {
                let attempt = turn.request.take().ok_or("no request is under way")?;
                agent.usage_estimated |= *estimated;
                if error.is_none() {
                    turn.failures = 0;
                    if attempt.digest_bytes.is_none() {
                        self.take_response(index, items, *usage);
                    }
                }
                self.charge(index, *usage);
            }
            EventKind::Retrying { attempt, delay_ms, .. } => {
                (turn.failures, turn.retry_at) = (*attempt, event.time.saturating_add(*delay_ms));
            }
            EventKind::Compacted { items } => {
                turn.compacted = true;
                agent.compaction = None;
                agent.transcript.replace(Arc::default(), items.clone());
                self.bytes += items.last().map_or(0, |summary| summary.bytes());
            }
            EventKind::ApprovalRequested { id, call, call_id, tool, arguments } => {
                turn.open_call(*call)?.stage = Stage::AwaitingApproval;
                turn.open_approvals += 1;
                let (id, call_id, tool, arguments) =
                    (id.clone(), call_id.clone(), tool.clone(), arguments.clone());
                let shown = Approval { id, agent: agent.path.clone(), call_id, tool, arguments };
                self.approvals.push(PendingApproval { agent: index, call: *call, shown });
                self.approvals_changed = event.seq;
            }
            EventKind::ApprovalDecided { id, decision } => {
                let is_it = |pending: &PendingApproval| pending.agent == index && pending.shown.id == *id;
                let at = self.approvals.iter().position(is_it).ok_or("that approval is not pending")?;
                let approved = matches!(decision, Decision::Approved | Decision::ApprovedForSession);
                turn.open_call(self.approvals[at].call)?.stage =
                    if approved { Stage::Approved } else { Stage::New };
                turn.open_approvals = turn.open_approvals.saturating_sub(1);
                let pending = self.approvals.remove(at);
                if *decision == Decision::ApprovedForSession {
                    self.tools_approved_for_session.push(pending.shown.tool);
                }
                self.approvals_changed = event.seq;
            }
            EventKind::ToolStarted { call, .. } => turn.open_call(*call)?.stage = Stage::Started,
            EventKind::ToolFinished { call, item, .. } => {
                let finished = turn.open_call(*call)?;
                if finished.stage == Stage::AwaitingApproval {
                    return Err("that call still waits for approval");
                }
                finished.output = Some(item.clone());
                turn.open_calls -= 1;
                turn.wait.take_if(|wait| wait.call == *call);
                self.bytes += item.bytes();
                if turn.open_calls == 0 {
                    // Outputs join the transcript in call order, whatever order they came in.
                    for call in std::mem::take(&mut turn.calls) {
                        call.output.inspect(|output| agent.transcript.push(output));
                    }
                }
            }
            EventKind::WaitStarted { call, targets, any, deadline } => {
                turn.open_call(*call)?;
                let find = |path| self.by_target.get(path).copied();
                let targets = targets.as_ref().map(|paths| paths.iter().filter_map(find).gather());
                turn.wait = Some(Wait { call: *call, targets, any: *any, deadline: *deadline });
            }
            EventKind::SlotReleased {} => turn.has_slot = false,
            EventKind::SlotTaken {} => turn.has_slot = true,
            _ => return Err("it does not belong in a turn"),
        }
        Ok(())
    }

    fn take_response(&mut self, index: usize, items: &[Arc<Item>], usage: Usage) {
        self.add_items(index, items);
        let agent = &mut self.agents[index];
        agent.transcript.measured(usage);
        agent.responses += 1;
        let Some(turn) = &mut agent.turn else { return };
        // A review that joins a task does not take the place of its answer.
        agent.task.has_work |= turn.purpose == Purpose::Task;
        if let Some(message) =
            Item::message_in(items).filter(|_| turn.purpose == Purpose::Task || !agent.task.has_work)
        {
            agent.task.last_message = Some(message);
        }
        for item in items.iter().filter(|item| item.kind == ItemKind::ToolCall) {
            turn.calls.push(Call { item: item.clone(), stage: Stage::New, output: None });
        }
        turn.open_calls = turn.calls.len() as u32;
        turn.answered = turn.calls.is_empty();
        turn.compacted = false;
    }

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
