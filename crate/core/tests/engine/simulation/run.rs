//! One simulated session: its options, its steps, its crashes, and the checks after each step.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use fastrand::Rng;
use ripieno::{Activity, HttpEvent, Replay, Session, SessionState, Status, ToolCall};
use serde_json::{Value, json};

use super::actors::Caller;
use super::canaries::Canaries;
use super::ledger::Ledger;
use crate::harness::{Pending, Promise, Running, World, WorldHost, config};

/// Far more steps than any tree needs to wind down.
const MAX_CALM_STEPS: u32 = 20_000;

#[derive(Clone, Copy, PartialEq)]
enum Store {
    None,
    Quick,
    /// An append is one more operation that may finish late.
    Slow,
}

pub struct Simulation {
    pub random: Rng,
    pub options: Value,
    pub world: Rc<World>,
    pub running: Running,
    /// The live state after the last step.
    pub state: SessionState,
    pub ledger: Ledger,
    pub canaries: Canaries,
    pub callers: Vec<Caller>,
    /// What is left of the streams that were sent in part, by their request's event.
    pub streams: HashMap<u32, Vec<HttpEvent>>,
    pub calls_made: u32,
    pub store_has_failed: bool,
    /// From here on nothing fails, and models only answer.
    pub is_winding_down: bool,
    has_bad_luck: bool,
    store: Store,
    /// The fold of the store's lines, and how many of them it has read.
    fold: Replay,
    lines_folded: usize,
    events_seen: usize,
    /// Live states that the store has yet to reach.
    unconfirmed: VecDeque<SessionState>,
    effects: HashSet<String>,
    last_request: HashMap<String, u32>,
}

fn choose_options(random: &mut Rng) -> Value {
    let mut pick = |values: &[u64]| *random.choice(values).unwrap();
    let mut options = json!({
        "seed": pick(&[1, 2, 3]),
        "agentTools": if pick(&[1, 2, 2, 2]) == 1 { "v1" } else { "v2" },
        "model": {"contextWindow": pick(&[2000, 272_000, 272_000])},
        "models": {"small": {"api": "responses", "name": "small", "baseUrl": "http://small.test"}},
        "roles": {"clerk": {"model": "small", "tools": ["lookup", "deploy"], "nicknames": ["Ann", "Bo"]}},
        "tools": {"unmarked": {"timeoutMs": 5000}},
        "retry": {"maxAttempts": pick(&[2, 5]), "idleTimeoutMs": 300_000},
        "limits": {
            "maxDepth": pick(&[1, 2, 3, 3]),
            "maxThreads": pick(&[1, 2, 2, 3, 6]),
            "onFull": if pick(&[0, 1]) == 0 { "refuse" } else { "queue" },
            "maxSpawns": pick(&[4, 12, 12]),
            "maxRequests": pick(&[12, 1000, 1000, 1000, 1000, 1000]),
            "maxResultChars": pick(&[40, 8000]),
        },
    });
    if let tokens @ 1.. = pick(&[0, 0, 0, 0, 0, 0, 0, 12_000]) {
        options["limits"]["maxTokens"] = tokens.into();
    }
    options
}

impl Simulation {
    pub fn new(seed: u64) -> Simulation {
        let mut random = Rng::with_seed(seed);
        let options = choose_options(&mut random);
        let store = *random.choice(&[Store::None, Store::Quick, Store::Slow, Store::Slow]).unwrap();
        let world = Rc::new(World::default());
        let running = match store {
            Store::None => Running::new(Session::new(config(&options), WorldHost(world.clone())).unwrap()),
            _ => Running::new(Session::restore(config(&options), WorldHost(world.clone()), &[]).unwrap()),
        };
        Simulation {
            state: running.session.state(),
            has_bad_luck: random.u8(..4) > 0,
            random,
            options,
            world,
            running,
            ledger: Ledger::default(),
            canaries: Canaries::default(),
            callers: Vec::new(),
            streams: HashMap::new(),
            calls_made: 0,
            store_has_failed: false,
            is_winding_down: false,
            store,
            fold: Replay::default(),
            lines_folded: 0,
            events_seen: 0,
            unconfirmed: VecDeque::new(),
            effects: HashSet::new(),
            last_request: HashMap::new(),
        }
    }

    pub fn pick<T: Clone>(&mut self, values: &[T]) -> T {
        self.random.choice(values).unwrap().clone()
    }

    pub fn is_unlucky(&mut self, one_in: u32) -> bool {
        self.has_bad_luck && !self.is_winding_down && self.random.u32(..one_in) == 0
    }

    pub fn run(&mut self) {
        let meddling = self.pick(&[1, 4, 15]);
        self.start_run();
        for _ in 0..self.random.u32(20..140) {
            self.poll_and_check();
            // Several things may happen before the session next runs.
            for turn in 0..self.pick(&[1, 1, 1, 2, 4]) {
                if self.random.u8(..100) < meddling {
                    self.act_as_user();
                } else if !self.move_world_on() && turn == 0 {
                    if self.random.bool() { self.start_run() } else { self.act_as_user() }
                }
            }
            if self.is_unlucky(60) {
                self.poll_and_check();
                self.crash();
            }
        }
        self.wind_down();
    }

    /// Completes an operation or answers an approval. False if there is none.
    fn move_world_on(&mut self) -> bool {
        let pending = self.world.pending.borrow();
        let ready: Vec<usize> = (0..pending.len()).filter(|at| pending[*at].deadline().is_none()).collect();
        let timer = (0..pending.len()).filter_map(|at| Some((pending[at].deadline()?, at))).min();
        drop(pending);
        let is_idle = ready.is_empty() && self.state.approvals.is_empty();
        match timer {
            Some((deadline, at)) if is_idle || self.is_time_for(deadline) => self.act_as_host(at),
            _ if is_idle => return false,
            _ => match self.random.usize(..ready.len() + self.state.approvals.len()) {
                at if at < ready.len() => self.act_as_host(ready[at]),
                at => self.decide(&self.state.approvals[at - ready.len()].id.clone()),
            },
        }
        true
    }

    fn is_time_for(&mut self, deadline: u64) -> bool {
        if deadline < self.world.now() + 100_000 { self.random.u8(..8) == 0 } else { self.is_unlucky(200) }
    }

    fn wind_down(&mut self) {
        self.is_winding_down = true;
        self.poll_and_check();
        self.resume();
        for step in 0.. {
            assert!(step < MAX_CALM_STEPS, "the run never ends");
            self.poll_and_check();
            if !self.move_world_on() {
                // A caller may just have asked for more.
                self.poll_and_check();
                if self.world.pending.borrow().is_empty() {
                    break;
                }
            }
        }
        assert!(!self.ledger.run_is_open, "the run is stuck: {:#?}", self.state);
        assert!(self.callers.is_empty(), "a caller never got an answer");
        for agent in &self.state.agents {
            let is_at_rest = agent.activity == Activity::Idle && agent.status != Status::Running;
            assert!(is_at_rest, "still at work after the run: {agent:?}");
            let stored = self.fold.latest().transcript(&agent.path).unwrap();
            assert_eq!(stored, self.running.session.transcript(&agent.path).unwrap());
        }
        assert_eq!(self.fold.last_seq(), self.state.seq, "some events were never stored");

        let mut closed = Promise::new(self.running.session.close());
        self.running.poll();
        assert!(closed.take().is_some() && self.running.has_ended(), "the session did not close");
    }

    /// Ends the session somewhere in an append, and restores it.
    fn crash(&mut self) {
        if self.store == Store::None && !self.running.has_ended() {
            return;
        }
        self.running.kill();
        for pending in self.world.pending.take() {
            let Pending::Append(mut lines, stored, _) = pending else { continue };
            lines.truncate(self.random.usize(..=lines.len()));
            if let Some(last) = lines.last_mut().filter(|_| self.random.bool()) {
                let ends: Vec<usize> = last.char_indices().map(|(at, _)| at).collect();
                last.truncate(self.pick(&ends));
                self.ledger.count("torn lines");
            }
            self.world.append(lines, stored).unwrap();
        }
        self.fold_store();
        for event in &self.fold.events()[self.ledger.seq as usize..] {
            self.ledger.record(event);
        }
        self.hear_from_callers();
        assert!(self.callers.is_empty(), "a caller outlived its session");
        self.ledger.count("crashes");

        if self.store == Store::None {
            self.store = Store::Quick;
        }
        let (host, lines) = (WorldHost(self.world.clone()), self.world.store.borrow().clone());
        self.running = Running::new(Session::restore(config(&self.options), host, &lines).unwrap());
        self.running.poll();
        assert!(self.world.pending.borrow().is_empty(), "a restore started something");
        self.state = self.running.session.state();
        self.unconfirmed.clear();
        self.store_has_failed = false;
        if self.is_winding_down || self.random.u8(..4) > 0 {
            self.resume();
        }
    }

    fn poll_and_check(&mut self) {
        loop {
            self.running.poll();
            self.world.forget_cancelled();
            self.check();
            if self.running.has_ended() {
                // Only a panic in the root's tool or a failed store ends it.
                let error = self.state.run.as_ref().and_then(|run| run.error.as_ref());
                let has_died = error.is_some_and(|error| error.message.decode().contains("panicked"));
                assert!(has_died || self.store_has_failed, "the session ended by itself");
                self.crash();
                continue;
            }
            let append =
                self.world.pending.borrow().iter().position(|own| matches!(own, Pending::Append(..)));
            match append.filter(|_| self.store == Store::Quick) {
                Some(at) => self.act_as_host(at),
                None => return,
            }
        }
    }

    /// Reads the store's new lines, and holds each against what the live state was after it.
    fn fold_store(&mut self) {
        for line in &self.world.store.borrow()[self.lines_folded..] {
            self.lines_folded += 1;
            self.fold.load(line).unwrap();
            if self.unconfirmed.front().is_some_and(|live| live.seq <= self.fold.last_seq()) {
                let live = self.unconfirmed.pop_front().unwrap();
                assert_eq!(self.fold.latest().state(), live, "the fold differs from the live state");
            }
        }
    }

    fn check(&mut self) {
        self.ledger.count("steps");
        let session = &self.running.session;
        if session.read(|journal, _| journal.last_seq()) != self.state.seq {
            self.state = session.state();
            self.unconfirmed.push_back(self.state.clone());
        }
        if self.store == Store::None {
            let mut store = self.world.store.borrow_mut();
            let known = store.len() as u32;
            session.read(|journal, _| store.extend(journal.lines_after(known).map(|(_, line)| line)));
        }
        self.fold_store();

        let world = self.world.clone();
        let events = &world.events.borrow()[self.events_seen..];
        self.events_seen += events.len();
        for event in events {
            let stored = self.fold.events().get(event.seq as usize - 1);
            assert_eq!(stored.map(|event| &**event), Some(event), "write before acting: not stored as told");
            self.ledger.record(event);
        }
        if !events.is_empty() && self.ledger.seq == self.state.seq {
            self.ledger.assert_agrees_with(&self.state);
        }
        self.check_requests();
        self.world.tool_calls.take().iter().for_each(|call| self.check_tool_call(call));
        self.check_work_in_flight();
        self.hear_from_callers();
    }

    fn check_requests(&mut self) {
        for request in self.world.requests.take() {
            let agent = &*request.attempt.agent;
            let account = &self.ledger.accounts[agent];
            let seq = request.seq;
            let earlier = self.last_request.insert(agent.into(), seq);
            assert_ne!(earlier, Some(seq), "{agent} sent a request that was not counted");
            request.assert_valid_history();
            // If it was aborted within the same step, the ledger is already past it.
            let is_open = account.request.is_some_and(|(open, _)| open == seq);
            assert!(!is_open || request.attempt.step == account.responses, "{agent} repeats a response");
            self.canaries.check(&request, if is_open { &account.delivered } else { &[] });
            assert_eq!(self.fold.request(seq).unwrap().body.source(), request.body, "the replay differs");
        }
    }

    fn check_tool_call(&mut self, call: &ToolCall) {
        let (name, arguments) = (&*call.name, call.arguments.source());
        assert!(self.ledger.started.contains(arguments), "write before acting: {call:?} is not stored");
        assert!(self.effects.insert(arguments.into()) || name == "lookup", "{call:?} ran twice");
        let is_approved =
            self.ledger.approved.contains(arguments) || self.ledger.approved_tools.contains(name);
        assert!(name != "deploy" || is_approved, "{call:?} was not approved");
        assert!(!(call.read_only && matches!(name, "write" | "deploy")), "{call:?} may not write");
        let is_clerk = |agent: &ripieno::AgentInfo| {
            agent.role.as_deref() == Some("clerk")
                && super::canaries::is_at_or_below(&call.agent, &agent.path)
        };
        assert!(matches!(name, "lookup" | "deploy") || !self.state.agents.iter().any(is_clerk), "{call:?}");
    }

    /// Whatever the host is doing must be for an agent that is at work.
    fn check_work_in_flight(&self) {
        for pending in self.world.pending.borrow().iter() {
            let Some(path) = pending.agent() else { continue };
            let agent = self.state.agents.iter().find(|agent| &*agent.path == path).unwrap();
            let is_requesting = matches!(agent.activity, Activity::Thinking | Activity::Compacting);
            let fits = match pending {
                Pending::Admit(..) | Pending::Fetch(..) => is_requesting,
                _ => matches!(agent.activity, Activity::Tool | Activity::Approval | Activity::Waiting),
            };
            assert!(fits && (agent.holds_slot || agent.depth == 0), "left running: work for {agent:?}");
        }
    }
}
