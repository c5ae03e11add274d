//! How events change a running turn: its retries, approvals, waits and end.

use std::sync::Arc;

use super::agent::{Stage, Wait};
use super::fold::Misfit;
use super::fold_step::{MID_STEP, NO_TURN};
use super::{PendingApproval, State};
use crate::event::{Event, EventKind};
use crate::gather::Gather;
use crate::name::Name;
use crate::op::Decision;
use crate::view::Approval;

impl State {
    #[inline(never)]
    pub(super) fn change_turn(&mut self, index: usize, event: &Event) -> Result<(), Misfit> {
        let agent = &mut self.agents[index];
        let turn = agent.turn.as_mut().ok_or(NO_TURN)?;
        match &event.kind {
            EventKind::TurnCompleted { .. } | EventKind::TurnAborted { .. } | EventKind::Compacted { .. }
                if turn.is_mid_step() =>
            {
                return Err(MID_STEP);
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
            EventKind::WaitStarted { call, targets, any, deadline } => {
                turn.open_call(*call)?;
                let find = |path: &Name| self.by_target.get(path);
                let targets = targets.as_ref().map(|paths| paths.iter().filter_map(find).gather());
                turn.wait = Some(Wait { call: *call, targets, any: *any, deadline: *deadline });
            }
            EventKind::SlotReleased {} => turn.has_slot = false,
            EventKind::SlotTaken {} => turn.has_slot = true,
            _ => return Err("it does not belong in a turn"),
        }
        Ok(())
    }
}
