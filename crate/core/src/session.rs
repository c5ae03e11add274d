//! The handle on a session.

use std::future::{Future, poll_fn};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use futures::channel::{mpsc, oneshot};
use futures::{FutureExt, Stream};

use crate::config::Config;
use crate::engine::{Command, Engine, Reply, died};
use crate::error::Error;
use crate::event::Event;
use crate::gather::Gather;
use crate::host::Host;
use crate::item::Item;
use crate::journal::Replay;
use crate::json::JsonValue;
use crate::name::Name;
use crate::op::{Receipt, RunRequest, SpawnRequest, Submission};
use crate::state::ROOT_PATH;
use crate::view::{Answer, SessionEvent, SessionState};
use crate::wire::DeltaKind;

/// A tree of agents. The handle is `Send` and cheap to clone; dropping the last one closes the session.
///
/// It comes with one future, which drives every agent and must be polled for anything to happen. Methods
/// queue their request when they are called, in order, and the future that they return only waits for it.
#[derive(Clone)]
pub struct Session(Arc<Handle>);

struct Handle(Arc<Shared>);

pub(crate) struct Shared {
    engine: Mutex<Engine>,
    readers: Mutex<Vec<EventReader>>,
}

/// Says whether it wants more.
type EventReader = Box<dyn FnMut(Sighting<'_>) -> bool + Send>;

#[derive(Clone, Copy)]
pub(crate) enum Sighting<'a> {
    Event(&'a Arc<Event>),
    Delta(&'a Name, DeltaKind, &'a str),
}

/// A panic under a lock ends the session's future, after which the data is only read.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    pub fn engine(&self) -> MutexGuard<'_, Engine> {
        lock(&self.engine)
    }

    pub fn tell_readers(&self, sighting: Sighting<'_>) {
        let mut readers = lock(&self.readers);
        if !readers.is_empty() {
            readers.retain_mut(|reader| reader(sighting));
        }
    }

    /// Called as the session's future ends.
    pub fn finish(&self) {
        self.engine().finish();
        lock(&self.readers).clear();
    }

    #[inline(never)]
    fn ask(self: &Arc<Self>, agent: &str, command: Command) -> Asked {
        let (replier, reply) = oneshot::channel();
        self.engine().enqueue(agent, command, replier);
        Asked { reply, shared: self.clone() }
    }
}

/// A command that has been queued.
struct Asked {
    reply: oneshot::Receiver<Result<Reply, Error>>,
    shared: Arc<Shared>,
}

impl Asked {
    #[inline(never)]
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Result<Reply, Error>> {
        let dropped = |_| Err(self.shared.engine().ended.clone().unwrap_or_else(died));
        self.reply.poll_unpin(context).map(|reply| reply.unwrap_or_else(dropped))
    }

    /// Waits for the kind of reply that `expected` takes.
    fn reply<T>(
        mut self,
        expected: impl Fn(Reply) -> Option<T> + Unpin,
    ) -> impl Future<Output = Result<T, Error>> + Unpin {
        poll_fn(move |context| self.poll(context).map(|reply| expected(reply?).ok_or_else(died)))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        drop(self.0.ask(ROOT_PATH, Command::Close));
    }
}

impl Session {
    /// Starts a session that keeps its journal in memory.
    pub fn new<H: Host>(config: Config, host: H) -> Result<(Session, impl Future<Output = ()>), Error> {
        Session::open(config, host, Replay::default(), None)
    }

    /// Starts or restores a session on the host's store, whose lines these are. Nothing runs until it is
    /// asked to, by [`resume`](Session::resume) or by input.
    pub fn restore<H: Host>(
        config: Config,
        host: H,
        lines: &[String],
    ) -> Result<(Session, impl Future<Output = ()> + use<H>), Error> {
        let mut journal = Replay::default();
        for line in lines {
            journal.load(if line.is_empty() { "\n" } else { line })?;
        }
        Session::open(config, host, journal, Some(lines.len() as u64))
    }

    /// Carries on from a journal that is already loaded. `stored` is how many lines the host's store
    /// holds, if there is a store.
    pub fn open<H: Host>(
        config: Config,
        host: H,
        journal: Replay,
        stored: Option<u64>,
    ) -> Result<(Session, impl Future<Output = ()>), Error> {
        let engine = Mutex::new(Engine::new(config, journal, stored, host.now(), host.random())?);
        let shared = Arc::new(Shared { engine, readers: Mutex::default() });
        Ok((Session(Arc::new(Handle(shared.clone()))), crate::driver::drive(host, shared)))
    }

    fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    fn answer(
        &self,
        agent: &str,
        command: Command,
    ) -> impl Future<Output = Result<Answer, Error>> + Unpin + use<> {
        self.shared()
            .ask(agent, command)
            .reply(|reply| if let Reply::Answer(answer) = reply { Some(answer) } else { None })
    }

    fn confirm(
        &self,
        agent: &str,
        command: Command,
    ) -> impl Future<Output = Result<(), Error>> + Unpin + use<> {
        self.shared().ask(agent, command).reply(|_| Some(()))
    }

    /// Gives the root input, and resolves when the whole tree is quiet again.
    pub fn run(&self, request: RunRequest) -> impl Future<Output = Result<Answer, Error>> + Unpin + use<> {
        self.answer(ROOT_PATH, Command::Run(request))
    }

    /// After a restore: finishes the run that was cut off, or gives the last run's result.
    pub fn resume(&self) -> impl Future<Output = Result<Answer, Error>> + Unpin + use<> {
        self.answer(ROOT_PATH, Command::Resume)
    }

    /// Makes a child of the root, queued if the slots are full, and gives its path.
    pub fn spawn(&self, request: SpawnRequest) -> impl Future<Output = Result<Name, Error>> + Unpin + use<> {
        let asked = self.shared().ask(ROOT_PATH, Command::Spawn(request));
        asked.reply(|reply| if let Reply::Path(path) = reply { Some(path) } else { None })
    }

    /// The answer of an agent that [`spawn`](Session::spawn) made.
    pub fn result(&self, agent: &str) -> impl Future<Output = Result<Answer, Error>> + Unpin + use<> {
        self.answer(agent, Command::Answer)
    }

    /// Queues a submission for the agent with that path or id, and resolves once it is handled and stored.
    pub fn submit(
        &self,
        agent: &str,
        submission: Submission,
    ) -> impl Future<Output = Result<Receipt, Error>> + Unpin + use<> {
        let asked = self.shared().ask(agent, Command::Submit(submission));
        asked.reply(|reply| if let Reply::Receipt(receipt) = reply { Some(receipt) } else { None })
    }

    /// Keeps a tool's `data` in the journal, as a `tool_state` event of that agent.
    pub fn record_tool_state(
        &self,
        agent: &str,
        name: &str,
        data: JsonValue,
    ) -> impl Future<Output = Result<(), Error>> + Unpin + use<> {
        self.confirm(agent, Command::ToolState { name: name.into(), data })
    }

    /// Ends all work at and below the agent. For [`ROOT_PATH`] that is the run, in the whole tree.
    pub fn stop(&self, agent: &str) -> impl Future<Output = Result<(), Error>> + Unpin + use<> {
        self.confirm(agent, Command::Stop)
    }

    /// Lets go of the session and leaves its run resumable.
    pub fn suspend(&self) -> impl Future<Output = ()> + Unpin + use<> {
        self.end(Command::Suspend)
    }

    /// Stops the tree, and resolves once the session's future has ended. It can be repeated.
    pub fn close(&self) -> impl Future<Output = ()> + Unpin + use<> {
        self.end(Command::Close)
    }

    fn end(&self, command: Command) -> impl Future<Output = ()> + Unpin + use<> {
        let mut asked = self.shared().ask(ROOT_PATH, command);
        poll_fn(move |context| asked.poll(context).map(drop))
    }

    /// Looks at the journal and its state, and at how many of its events are stored. The session is locked
    /// meanwhile, so `look` must not call it.
    pub fn read<T>(&self, look: impl FnOnce(&Replay, u32) -> T) -> T {
        let engine = self.shared().engine();
        look(&engine.journal, engine.published_seq())
    }

    /// The run, the agents and the pending approvals.
    pub fn state(&self) -> SessionState {
        self.read(|journal, _| journal.latest().state())
    }

    /// What the model of the agent with that path or id reads.
    pub fn transcript(&self, agent: &str) -> Result<Vec<Arc<Item>>, Error> {
        self.read(|journal, _| journal.latest().transcript(agent))
    }

    /// The whole session as JSON Lines, without line ends.
    pub fn journal(&self) -> Vec<String> {
        self.read(|journal, _| journal.lines().gather())
    }

    /// The stored events after `after`, then live ones, with no gap. It ends when the session does.
    pub fn events(&self, after: u32) -> impl Stream<Item = SessionEvent> + use<> {
        let (sender, events) = mpsc::unbounded();
        let engine = self.shared().engine();
        let stored = engine.journal.events().get(after as usize..engine.published_seq() as usize);
        for event in stored.unwrap_or_default() {
            let _ = sender.unbounded_send(SessionEvent::Stored(event.clone()));
        }
        let seen = engine.published_seq().max(after);
        let reader = move |sighting: Sighting<'_>| {
            let event = match sighting {
                Sighting::Event(event) if event.seq <= seen => return true,
                Sighting::Event(event) => SessionEvent::Stored(event.clone()),
                Sighting::Delta(agent, kind, text) => {
                    SessionEvent::Delta { agent: agent.clone(), kind, text: text.into() }
                }
            };
            sender.unbounded_send(event).is_ok()
        };
        if !engine.is_finished() {
            lock(&self.shared().readers).push(Box::new(reader));
        }
        events
    }
}
