//! A host whose every operation waits until a test completes it.

use std::cell::{Cell, RefCell};
use std::future::Future;
use std::rc::Rc;

use futures::channel::{mpsc, oneshot};
use futures::{FutureExt, Stream};
use ripieno::wire::DeltaKind;
use ripieno::{
    Admission, Attempt, ChunkSink, Event, Host, HttpEvent, HttpRequest, JsonValue, Part, ToolCall,
};

use super::Request;

pub const START_OF_TIME: u64 = 1_800_000_000_000;

/// An operation under way. Dropping it unanswered makes the host panic, except for a fetch, which ends.
pub enum Pending {
    Admit(Attempt, oneshot::Sender<Admission>),
    Fetch(Rc<Request>, mpsc::UnboundedSender<HttpEvent>),
    Screen(ToolCall, oneshot::Sender<Result<bool, String>>),
    Tool(ToolCall, oneshot::Sender<Result<Vec<Part>, String>>),
    CheckOutput(JsonValue, oneshot::Sender<Result<(), String>>),
    Append(Vec<String>, u64, oneshot::Sender<Result<(), String>>),
    Timer(u64, oneshot::Sender<()>),
}

impl Pending {
    /// Whether the session has dropped its end.
    pub fn is_cancelled(&self) -> bool {
        match self {
            Pending::Admit(_, done) => done.is_canceled(),
            Pending::Fetch(_, stream) => stream.is_closed(),
            Pending::Screen(_, done) => done.is_canceled(),
            Pending::Tool(_, done) => done.is_canceled(),
            Pending::CheckOutput(_, done) | Pending::Append(_, _, done) => done.is_canceled(),
            Pending::Timer(_, done) => done.is_canceled(),
        }
    }

    /// The agent that a request or a tool call is for.
    pub fn agent(&self) -> Option<&str> {
        match self {
            Pending::Admit(attempt, _) => Some(&attempt.agent),
            Pending::Fetch(request, _) => Some(&request.attempt.agent),
            Pending::Screen(call, _) | Pending::Tool(call, _) => Some(&call.agent),
            _ => None,
        }
    }

    pub fn deadline(&self) -> Option<u64> {
        if let Pending::Timer(deadline, _) = self { Some(*deadline) } else { None }
    }
}

type Listener = Rc<dyn Fn(&Event)>;

#[derive(Default)]
pub struct World {
    elapsed: Cell<u64>,
    pub pending: RefCell<Vec<Pending>>,
    pub requests: RefCell<Vec<Rc<Request>>>,
    pub tool_calls: RefCell<Vec<ToolCall>>,
    pub events: RefCell<Vec<Event>>,
    /// Each with its writer's path.
    pub deltas: RefCell<Vec<(String, DeltaKind, String)>>,
    pub store: RefCell<Vec<String>>,
    pub listener: RefCell<Option<Listener>>,
}

impl World {
    pub fn now(&self) -> u64 {
        START_OF_TIME + self.elapsed.get()
    }

    /// Milliseconds since the world began.
    pub fn elapsed(&self) -> u64 {
        self.elapsed.get()
    }

    /// Moves the clock forward to `time`, and fires the timers that are due.
    pub fn advance_to(&self, time: u64) {
        self.elapsed.set(self.elapsed.get().max(time.saturating_sub(START_OF_TIME)));
        let is_due = |pending: &mut Pending| pending.deadline().is_some_and(|deadline| deadline <= time);
        for timer in self.pending.borrow_mut().extract_if(.., is_due) {
            if let Pending::Timer(_, done) = timer {
                let _ = done.send(());
            }
        }
    }

    pub fn next_deadline(&self) -> Option<u64> {
        self.pending.borrow().iter().filter_map(Pending::deadline).min()
    }

    pub fn forget_cancelled(&self) {
        self.pending.borrow_mut().retain(|pending| !pending.is_cancelled());
    }

    /// What a store does with an append.
    pub fn append(&self, lines: Vec<String>, stored: u64) -> Result<(), String> {
        let mut store = self.store.borrow_mut();
        if store.len() as u64 != stored {
            return Err(format!("it holds {} lines, not {stored}", store.len()));
        }
        assert!(!lines.iter().any(|line| line.contains(['\n', '\r'])), "a journal line holds a line break");
        store.extend(lines);
        Ok(())
    }

    fn start<T, F>(&self, describe: F) -> impl Future<Output = T> + use<T, F>
    where
        F: FnOnce(oneshot::Sender<T>) -> Pending,
    {
        let (done, answer) = oneshot::channel();
        self.pending.borrow_mut().push(describe(done));
        // Unlike `panic!`, this prints nothing.
        answer.map(|answer| answer.unwrap_or_else(|_| std::panic::resume_unwind(Box::new("a host's bug"))))
    }
}

pub struct WorldHost(pub Rc<World>);

impl Host for WorldHost {
    fn fetch(&self, request: HttpRequest, _: ChunkSink) -> impl Stream<Item = HttpEvent> {
        let (sender, stream) = mpsc::unbounded();
        let request = Rc::new(Request::new(request, &self.0));
        self.0.requests.borrow_mut().push(request.clone());
        self.0.pending.borrow_mut().push(Pending::Fetch(request, sender));
        stream
    }

    fn tool(&self, call: &ToolCall) -> impl Future<Output = Result<Vec<Part>, String>> {
        self.0.tool_calls.borrow_mut().push(call.clone());
        self.0.start(|done| Pending::Tool(call.clone(), done))
    }

    fn sleep(&self, ms: u64) -> impl Future<Output = ()> {
        let deadline = self.0.now().saturating_add(ms);
        self.0.start(move |done| Pending::Timer(deadline, done))
    }

    fn now(&self) -> u64 {
        self.0.now()
    }

    fn random(&self) -> u64 {
        7
    }

    fn needs_approval(&self, call: &ToolCall) -> impl Future<Output = Result<bool, String>> {
        self.0.start(|done| Pending::Screen(call.clone(), done))
    }

    fn admit(&self, attempt: &Attempt) -> impl Future<Output = Admission> {
        self.0.start(|done| Pending::Admit(attempt.clone(), done))
    }

    fn check_output(&self, _: &str, output: &JsonValue) -> impl Future<Output = Result<(), String>> {
        self.0.start(|done| Pending::CheckOutput(output.clone(), done))
    }

    fn append(&self, lines: &[String], stored: u64) -> impl Future<Output = Result<(), String>> {
        self.0.start(move |done| Pending::Append(lines.to_vec(), stored, done))
    }

    fn on_event(&self, event: &Event) {
        self.0.events.borrow_mut().push(event.clone());
        let listener = self.0.listener.borrow().clone();
        listener.inspect(|listener| listener(event));
    }

    fn on_delta(&self, agent: &str, kind: DeltaKind, text: &str) {
        self.0.deltas.borrow_mut().push((agent.into(), kind, text.into()));
    }
}
