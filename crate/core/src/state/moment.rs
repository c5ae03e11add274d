//! Turns the state into what callers see.

use std::sync::Arc;

use serde::Serialize;

use super::{Agent, Letter, State};
use crate::config::Limits;
use crate::error::{Error, ErrorCode};
use crate::gather::Gather;
use crate::item::Item;
use crate::view::{AgentInfo, Approval, QueuedMail, RunInfo, SessionState};

/// A session just after one of its events.
#[derive(Clone, Copy)]
pub struct Moment<'a>(pub(crate) &'a State);

/// The parts of a [`SessionState`] that changed after some event, for a caller that keeps the rest.
#[derive(Debug, Serialize)]
pub struct Changes {
    /// The last event that it reflects.
    pub seq: u32,
    /// The run in progress, or else the last one.
    pub run: Option<RunInfo>,
    /// How many agents there are.
    pub count: usize,
    /// The agents that changed, each with its place in the list.
    pub agents: Vec<(usize, AgentInfo)>,
    /// The approvals, if they changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvals: Option<Vec<Approval>>,
    /// The limits, if they changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Arc<Limits>>,
}

impl Moment<'_> {
    /// Everything.
    pub fn state(self) -> SessionState {
        let Changes { seq, run, agents, approvals, limits, .. } = self.changes(0);
        let agents = agents.into_iter().map(|(_, agent)| agent).gather();
        SessionState {
            seq,
            run,
            agents,
            approvals: approvals.unwrap_or_default(),
            limits: limits.unwrap_or_default(),
        }
    }

    /// What changed after event `since`. For 0 that is everything.
    pub fn changes(self, since: u32) -> Changes {
        let state = self.0;
        let is_new = |changed: u32| since == 0 || changed > since;
        let agents = state.agents.iter().enumerate().filter(|(_, agent)| is_new(agent.changed));
        Changes {
            seq: state.seq,
            run: state.runs.last().cloned(),
            count: state.agents.len(),
            agents: agents.map(|(index, agent)| (index, self.describe(agent))).gather(),
            approvals: is_new(state.approvals_changed)
                .then(|| state.approvals.iter().map(|pending| pending.shown.clone()).gather()),
            limits: is_new(state.limits_changed).then(|| state.limits.clone()),
        }
    }

    /// What the model of the agent with that path or id reads, inherited items first.
    pub fn transcript(self, agent: &str) -> Result<Vec<Arc<Item>>, Error> {
        Ok(self.0.agents[self.0.require(agent)?].transcript.all().cloned().gather())
    }

    /// The mail that waits for the agent with that path or id.
    pub fn mailbox(self, agent: &str) -> Result<Vec<QueuedMail>, Error> {
        let describe = |(seq, letter): &(u32, Letter)| {
            let (from, text) = match letter {
                Letter::Mail(mail) => (mail.from.clone(), Some(&mail.item.text)),
                Letter::Result { child, status } => (Some(self.0.agents[*child].path.clone()), status.text()),
            };
            QueuedMail { seq: *seq, kind: letter.kind(), from, text: text.cloned().unwrap_or_default() }
        };
        Ok(self.0.agents[self.0.require(agent)?].mailbox.letters().iter().map(describe).gather())
    }

    fn describe(self, agent: &Agent) -> AgentInfo {
        AgentInfo {
            id: agent.id.clone(),
            path: agent.path.clone(),
            parent: agent.parent.map(|parent| self.0.agents[parent].path.clone()),
            depth: agent.depth,
            nickname: agent.nickname.clone(),
            role: agent.role.clone(),
            model: agent.model.clone(),
            mode: agent.mode,
            task: agent.task.text.clone(),
            status: agent.status.clone(),
            activity: agent.activity(),
            holds_slot: agent.tally.holds_slot,
            queued: agent.mailbox.letters().len() as u32,
            usage: agent.usage,
            tree_usage: agent.tree_usage,
            usage_estimated: agent.usage_estimated,
            context_tokens: agent.transcript.tokens,
        }
    }
}

impl State {
    pub fn require(&self, target: &str) -> Result<usize, Error> {
        self.find(target).ok_or_else(|| {
            Error::new(
                ErrorCode::NotFound,
                &fill!("Agent `{}` was not found. Give its id or its full path.", target),
            )
        })
    }
}
