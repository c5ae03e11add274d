//! Answers to the tree's one queue of approvals.

use super::{Engine, interruption};
use crate::error::{Error, ErrorCode};
use crate::event::EventKind;
use crate::gather::Gather;
use crate::name::Name;
use crate::op::Decision;
use crate::text::Text;

impl Engine {
    pub(super) fn decide_approval(
        &mut self,
        id: &Name,
        decision: Decision,
        reason: Option<Text>,
    ) -> Result<(), Error> {
        let Some(pending) = self.state().approvals.iter().find(|pending| pending.shown.id == *id) else {
            return Err(Error::new(
                ErrorCode::NotFound,
                &fill!("No approval `{}` is pending. It may have been answered or interrupted.", id),
            ));
        };
        let (index, call, tool) = (pending.agent, pending.call, pending.shown.tool.clone());
        self.wake();
        self.record(index, EventKind::ApprovalDecided { id: id.clone(), decision });
        self.touch(index);
        match decision {
            Decision::Abort => self.interrupt(index, &interruption("aborted at an approval")),
            Decision::Denied => {
                let reason = reason.map(|reason| fill!(" Their reason: {}", reason)).unwrap_or_default();
                self.fail_call(index, call, &fill!("This call was denied (rejected by user).{}", reason));
            }
            // Straight after a restore, advancing dispatches every open call.
            _ if self.live[index].open_host_calls.is_none() => {}
            _ => self.dispatch_call(index, call, None),
        }
        while decision == Decision::ApprovedForSession && self.ended.is_none() {
            let Some(same) = self.state().approvals.iter().find(|pending| pending.shown.tool == tool) else {
                break;
            };
            self.decide_approval(&same.shown.id.clone(), Decision::Approved, None)?;
        }
        Ok(())
    }

    pub(super) fn withdraw_approvals(&mut self, index: usize) {
        if self.turn(index).is_some_and(|turn| turn.open_approvals > 0) {
            let own = self.state().approvals.iter().filter(|pending| pending.agent == index);
            for id in own.map(|pending| pending.shown.id.clone()).gather() {
                self.record(index, EventKind::ApprovalDecided { id, decision: Decision::Abort });
            }
        }
    }
}
