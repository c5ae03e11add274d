//! A session's state: the fold of its events, and nothing else.
//!
//! The live engine, a restore and a replay all change it through [`State::apply`] alone.

mod agent;
mod fold;
mod fold_step;
mod fold_turn;
mod mailbox;
mod moment;
mod transcript;

use std::sync::Arc;

pub(crate) use agent::{Agent, Attempt, Stage, Turn};
pub(crate) use mailbox::Letter;
pub use moment::{Changes, Moment};
pub(crate) use transcript::{OUTPUT_NOTE, Transcript};

use crate::config::Limits;
use crate::lookup::Index;
use crate::profile::Profile;
use crate::text::Text;
use crate::view::{Approval, RunInfo};

/// The root's place in [`State::agents`].
pub(crate) const ROOT: usize = 0;

/// The root's path.
pub const ROOT_PATH: &str = "/root";

pub(crate) struct State {
    pub seq: u32,
    pub seed: u64,
    pub limits: Arc<Limits>,
    pub profiles: Vec<Arc<Profile>>,
    /// In spawn order, so a parent always comes before its children.
    pub agents: Vec<Agent>,
    pub runs: Vec<RunInfo>,
    pub approvals: Vec<PendingApproval>,
    pub tools_approved_for_session: Vec<Text>,

    /// Agents by path and by id.
    pub by_target: Index,
    pub by_nickname: Index,
    pub by_key: Index,
    pub by_client_message_id: Index,
    pub run_by_id: Index,

    pub slots_held: u64,
    /// The estimated input of every request that is under way.
    pub tokens_in_flight: u64,
    pub bytes: u64,
    approvals_changed: u32,
    limits_changed: u32,
}

pub(crate) struct PendingApproval {
    pub agent: usize,
    pub call: u32,
    pub shown: Approval,
}

impl Default for State {
    fn default() -> State {
        let root = Agent::new(ROOT_PATH.into(), Arc::default());
        let mut by_target = Index::default();
        by_target.insert(&root.path, ROOT);
        State {
            seq: 0,
            seed: 0,
            limits: Arc::default(),
            profiles: Vec::new(),
            agents: vec![root],
            runs: Vec::new(),
            approvals: Vec::new(),
            tools_approved_for_session: Vec::new(),
            by_target,
            by_nickname: Index::default(),
            by_key: Index::default(),
            by_client_message_id: Index::default(),
            run_by_id: Index::default(),
            slots_held: 0,
            tokens_in_flight: 0,
            bytes: 0,
            approvals_changed: 0,
            limits_changed: 0,
        }
    }
}

impl State {
    pub fn find(&self, target: &str) -> Option<usize> {
        self.by_target.get(target)
    }

    pub fn open_run(&self) -> Option<&RunInfo> {
        self.runs.last().filter(|run| !run.finished)
    }

    /// The agent, then each of its ancestors.
    pub fn lineage(&self, agent: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(agent), |agent| self.agents[*agent].parent)
    }

    pub fn is_below(&self, agent: usize, ancestor: usize) -> bool {
        agent != ancestor && self.lineage(agent).any(|above| above == ancestor)
    }

    /// The agent and its descendants, each before its own children.
    pub fn subtree(&self, agent: usize) -> Vec<usize> {
        let mut found = vec![agent];
        let mut next = 0;
        while let Some(&agent) = found.get(next) {
            found.extend_from_slice(&self.agents[agent].children);
            next += 1;
        }
        found
    }

    /// Brings the counts that depend on `index` up to date, after any change to it.
    fn retally(&mut self, index: usize) {
        let shift = |count: &mut u32, old: bool, new: bool| *count = *count + u32::from(new) - u32::from(old);
        let agents = self.agents.as_mut_slice();
        let agent = &mut agents[index];
        let new = agent.current_tally();
        let old = std::mem::replace(&mut agent.tally, new);
        agent.changed = self.seq;
        self.slots_held = self.slots_held + u64::from(new.holds_slot) - u64::from(old.holds_slot);
        self.tokens_in_flight =
            self.tokens_in_flight.wrapping_add(new.tokens_in_flight).wrapping_sub(old.tokens_in_flight);
        let mut above = agent.parent;
        if let Some(parent) = above {
            shift(&mut agents[parent].awaited_children, old.awaited, new.awaited);
        }
        while let Some(ancestor) = above.filter(|_| old.active != new.active) {
            shift(&mut agents[ancestor].active_descendants, old.active, new.active);
            above = agents[ancestor].parent;
        }
    }
}
