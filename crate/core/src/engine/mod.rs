//! Every decision about agents, as one value with no I/O.
//!
//! Input comes in through [`Engine::handle`], one [`Signal`] from one agent's queue at a time. The engine
//! records what that changes, then *advances* every agent that the change touched: it looks at the state
//! and takes the agent's next step. What it needs from the world comes out as [`Effect`]s, each held back
//! until the records before it are stored. A step depends only on the state, so resuming after a restore
//! is no more than advancing everyone.

mod approvals;
mod calls;
mod commands;
mod compaction;
mod delivery;
mod jobs;
mod nicknames;
mod output;
mod profiles;
mod requests;
mod slots;
mod spawn;
mod stop;
mod storage;
mod turn;
mod wait;

use std::collections::VecDeque;
use std::sync::Arc;

use futures::channel::mpsc::{UnboundedSender, unbounded};

pub(crate) use commands::{Command, Replier, Reply, Request};
pub(crate) use delivery::{mail, mail_from};
pub(crate) use jobs::{Effect, Errand, JobResult, RequestError, RequestOrder, Signal, Work};
pub use nicknames::built_in_nicknames;
pub(crate) use profiles::Prepared;
pub(crate) use spawn::SpawnOrder;
pub(crate) use stop::interruption;
pub(crate) use storage::died;

use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::event::{Event, EventKind};
use crate::gather::Gather;
use crate::journal::Replay;
use crate::json::JsonValue;
use crate::state::{Agent, ROOT, State};
use crate::status::Status;

pub(crate) struct Engine {
    pub config: Arc<Config>,
    pub journal: Replay,
    /// Beside each of the state's agents.
    live: Vec<Live>,
    now: u64,
    /// Restored, and not yet asked to go on.
    dormant: bool,
    /// Set once the session takes no more input: what later calls fail with.
    pub ended: Option<Error>,
    to_advance: VecDeque<usize>,
    slots: slots::SlotQueue,
    /// Agents whose next request waits to see what those in flight cost.
    held_for_budget: VecDeque<usize>,
    /// Until when each rate-limited endpoint is left alone.
    backoff: Vec<u64>,
    profiles: Vec<Arc<profiles::Prepared>>,
    nicknames: nicknames::Rounds,
    run_waiters: Vec<Replier>,
    /// Callers that wait for the session's future to end. Unset once it has.
    end_waiters: Option<Vec<(Replier, Reply)>>,
    storage: storage::Storage,
    last_job: u32,
    /// Commands are numbered as they are sent, and carried out in that order whichever queue they took.
    commands_sent: u64,
    commands_done: u64,
    /// Those that overtook an earlier one, by how far.
    early_commands: VecDeque<Option<Box<Request>>>,
}

/// What the engine keeps of an agent beyond the state. A restore starts it afresh.
#[derive(Default)]
struct Live {
    queue: Option<UnboundedSender<Signal>>,
    jobs: Vec<jobs::Job>,
    to_advance: bool,
    /// The status that listeners last heard of.
    announced: Option<Status>,
    /// Its entry in the slot queue.
    slot_ticket: Option<u32>,
    held_for_budget: bool,
    gather_until: Option<u64>,
    /// Once the last response's host calls are under way: how many are still open.
    open_host_calls: Option<u32>,
    /// No agent tool's call before this one is open.
    next_agent_call: u32,
    /// No target of its wait before this one is still at work.
    next_wait_target: usize,
    checked_output: Option<Result<JsonValue, String>>,
    /// How many budget reminders it has had.
    reminders: u8,
    answer_waiters: Vec<Replier>,
}

impl Engine {
    /// `stored` is how many lines the store holds, if there is a store.
    pub fn new(
        mut config: Config,
        journal: Replay,
        stored: Option<u64>,
        now: u64,
        random: u64,
    ) -> Result<Engine, Error> {
        config
            .check()
            .map_err(|problem| Error::new(ErrorCode::InvalidConfig, &fill!("Option {}.", problem)))?;
        crate::config::role::add_built_in(&mut config.roles);
        let history: Vec<_> = std::mem::take(&mut config.history).into_iter().map(Arc::new).gather();
        let mut engine = Engine {
            live: Vec::new(),
            now,
            dormant: true,
            ended: None,
            to_advance: VecDeque::new(),
            slots: slots::SlotQueue::default(),
            held_for_budget: VecDeque::new(),
            backoff: vec![0; config.models.len() + 1],
            profiles: Vec::new(),
            nicknames: nicknames::Rounds::default(),
            run_waiters: Vec::new(),
            end_waiters: Some(Vec::new()),
            storage: storage::Storage::new(&journal, stored),
            last_job: 0,
            commands_sent: 0,
            commands_done: 0,
            early_commands: VecDeque::new(),
            config: Arc::new(config),
            journal,
        };
        for index in 0..engine.state().agents.len() {
            engine.add_live(index);
        }
        if engine.journal.last_seq() == 0 {
            // Kept within what a JavaScript number holds exactly.
            let seed = engine.config.seed.unwrap_or(random) & ((1 << 53) - 1);
            let id = fill!("session_{}", crate::fill::hex(fastrand::Rng::with_seed(seed).u64(..), 16)).into();
            engine.record(ROOT, EventKind::SessionStarted { id, seed });
            engine.record_options();
            if !history.is_empty() {
                engine.record(ROOT, EventKind::ItemsAdded { items: history });
            }
            engine.commit();
        }
        Ok(engine)
    }

    pub fn state(&self) -> &State {
        &self.journal.state
    }

    pub fn agent(&self, index: usize) -> &Agent {
        &self.journal.state.agents[index]
    }

    /// Takes one signal from agent `index`'s queue, and everything that follows from it.
    pub fn handle(&mut self, index: usize, signal: Signal, now: u64) {
        self.now = self.now.max(now);
        match signal {
            Signal::Command(request) => {
                let ahead = (request.order - self.commands_done) as usize;
                while self.early_commands.len() <= ahead {
                    self.early_commands.push_back(None);
                }
                self.early_commands[ahead] = Some(request);
                while let Some(request) = self.early_commands.front_mut().and_then(Option::take) {
                    self.early_commands.pop_front();
                    self.commands_done += 1;
                    self.command(*request);
                    self.settle();
                }
            }
            Signal::JobDone { job, result } => {
                self.finish_job(index, job, result);
                self.settle();
            }
        }
    }

    fn settle(&mut self) {
        loop {
            self.finish_run_if_quiet();
            self.commit();
            if self.dormant || self.ended.is_some() {
                return;
            }
            let next = self
                .to_advance
                .pop_front()
                .or_else(|| self.next_for_slot())
                .or_else(|| self.next_for_budget());
            let Some(index) = next else { return };
            self.live[index].to_advance = false;
            self.advance(index);
        }
    }

    /// Has the agent advanced before the engine comes to rest.
    fn touch(&mut self, index: usize) {
        if !std::mem::replace(&mut self.live[index].to_advance, true) {
            self.to_advance.push_back(index);
        }
    }

    /// Picks up whatever a restored journal left unfinished.
    fn wake(&mut self) {
        if !std::mem::take(&mut self.dormant) {
            return;
        }
        self.record_options();
        for index in 0..self.live.len() {
            self.restart_lost_request(index);
            // No line that this engine wrote ends with such a task open, but an edited journal may.
            self.finish_quiet_tasks(index);
            self.touch(index);
        }
        self.commit();
    }

    fn record_options(&mut self) {
        if self.journal.last_seq() == 1 || *self.state().limits != self.config.limits {
            self.record(ROOT, EventKind::LimitsSet { limits: Arc::new(self.config.limits.clone()) });
        }
        let root = self.agent(ROOT);
        if self.model_name(&root.settings) != root.model {
            self.record_settings(ROOT, root.settings.clone(), root.mode);
        }
    }

    fn add_live(&mut self, index: usize) {
        self.live.push(Live { announced: Some(self.agent(index).status.clone()), ..Live::default() });
        if self.agent(index).closed.is_none() {
            self.open_queue(index);
        }
    }

    fn open_queue(&mut self, agent: usize) {
        let (sender, queue) = unbounded();
        self.live[agent].queue = Some(sender);
        self.storage.emit(Effect::StartLoop { agent, queue });
    }

    /// Puts a signal on the agent's queue. Without a loop to take it, it is dropped.
    pub fn send(&self, index: usize, signal: Signal) {
        if let Some(queue) = &self.live[index].queue {
            let _ = queue.unbounded_send(signal);
        }
    }

    pub fn record(&mut self, index: usize, kind: EventKind) {
        // Mail may start a turn in the same line, and then the status in between is not worth a record.
        let announces = !matches!(kind, EventKind::MessageQueued(_));
        let event = self.next_event(self.agent(index).path.clone(), kind);
        let applied = self.journal.state.apply_to(index, &event);
        self.keep(event, applied);
        if announces {
            self.announce_status(index);
        }
    }

    fn next_event(&self, agent: crate::name::Name, kind: EventKind) -> Event {
        Event {
            seq: self.journal.last_seq() + 1,
            line: self.storage.open_line(),
            time: self.now,
            agent,
            kind,
        }
    }

    fn keep(&mut self, event: Event, applied: Result<(), &str>) {
        match applied {
            Ok(()) => self.journal.events.push(Arc::new(event)),
            Err(why) => {
                self.abandon(Error::new(
                    ErrorCode::InternalAgentDied,
                    &fill!("The session's state is inconsistent ({}), so it has ended.", why),
                ));
            }
        }
    }

    fn announce_status(&mut self, index: usize) {
        let status = &self.journal.state.agents[index].status;
        let announced = &mut self.live[index].announced;
        if announced.as_ref() != Some(status) {
            *announced = Some(status.clone());
            self.record(index, EventKind::StatusChanged { status: status.clone() });
        }
    }
}
