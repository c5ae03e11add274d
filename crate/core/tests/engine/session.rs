//! The handle: events, calls from inside the host, threads and executors.

use std::cell::RefCell;
use std::future::{Future, ready};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::thread::{self, Thread};

use futures::executor::{LocalPool, block_on};
use futures::task::LocalSpawnExt;
use futures::{FutureExt, Stream, StreamExt, stream};
use ripieno::wire::DeltaKind;
use ripieno::{
    ChunkSink, ErrorCode, EventKind, Host, HttpEvent, HttpRequest, Part, Session, SessionEvent, ToolCall,
};
use serde_json::json;

use crate::harness::*;

#[test]
fn one_stream_carries_every_agents_events_and_deltas_in_order_with_no_gap() {
    let mut tree = Tree::default()
        .root([calls([spawn("a"), wait()]), say("Done.")])
        .script("*", [say("Found it.").thinking("Hmm.").after("child")]);
    tree.start("Go.");
    let events = tree.session().events(3);
    tree.open("child");
    tree.wait_for(tree.session().close());

    let (mut seqs, mut deltas) = (Vec::new(), Vec::new());
    for event in tree.wait_for(events.collect::<Vec<_>>()) {
        match event {
            SessionEvent::Stored(event) => seqs.push(event.seq),
            SessionEvent::Delta { agent, kind, text } => {
                deltas.push(format!("{agent} {} {text}", kind == DeltaKind::Text))
            }
        }
    }
    let last = tree.session().state().seq;
    assert_eq!(seqs, (4..=last).collect::<Vec<_>>());
    assert_eq!(deltas, ["/root/a false Hmm.", "/root/a true Found", "/root/a true  it.", "/root true Done."]);
    assert_eq!(tree.wait_for(tree.session().events(last - 2).count()), 2);
}

#[test]
fn a_listener_may_call_the_session_and_events_never_nest() {
    let mut tree = Tree::default().root([calls([spawn("a"), wait()])]).script("*", [hang()]);
    let (session, log) = (tree.session(), Rc::new(RefCell::new(Vec::new())));
    let seen = log.clone();
    tree.world.listener.replace(Some(Rc::new(move |event| {
        seen.borrow_mut().push(event.seq);
        if matches!(event.kind, EventKind::WaitStarted { .. }) && session.state().agents.len() == 2 {
            drop(session.stop("/root"));
        }
        seen.borrow_mut().push(event.seq);
    })));

    assert_eq!(tree.run_to_failure("Go.").code, ErrorCode::Interrupted);
    let expected: Vec<u32> = (1..=tree.session().state().seq).flat_map(|seq| [seq, seq]).collect();
    assert_eq!(*log.borrow(), expected);
}

#[test]
fn dropping_the_future_cancels_the_hosts_work_and_fails_the_callers() {
    let mut tree = Tree::default().root([calls([gated("write", "never")])]);
    let run = tree.start("Go.");
    let queued = tree.send("/root", input("Unseen."));
    tree.running.kill();

    assert_eq!(tree.finish(run).unwrap_err().code, ErrorCode::InternalAgentDied);
    assert_eq!(tree.finish(queued).unwrap_err().code, ErrorCode::InternalAgentDied);
    assert!(tree.in_flight().is_empty());
}

/// Answers at once, with a fan-out of three.
struct InstantHost;

impl Host for InstantHost {
    fn fetch(&self, request: HttpRequest, _: ChunkSink) -> impl Stream<Item = HttpEvent> {
        let step = match (&*request.attempt.agent, request.attempt.step) {
            ("/root", 0) => calls([spawn("a"), spawn("b"), spawn("c"), wait()]),
            (_, 0) => calls([tool("lookup", "")]),
            (agent, _) => say(&format!("{agent} is done.")),
        };
        stream::iter(step.reply.stream())
    }

    fn tool(&self, call: &ToolCall) -> impl Future<Output = Result<Vec<Part>, String>> {
        ready(Ok(vec![Part::Text { text: (*call.agent).into() }]))
    }

    fn sleep(&self, _: u64) -> impl Future<Output = ()> {
        std::future::pending()
    }

    fn now(&self) -> u64 {
        0
    }

    fn random(&self) -> u64 {
        7
    }
}

fn open() -> (Session, impl Future<Output = ()>) {
    Session::new(config(&json!({})), InstantHost).unwrap()
}

/// An executor that shares no code with `futures`.
fn park_until_ready(future: impl Future<Output = ()>) {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))));
    while future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
        thread::park();
    }
}

#[test]
fn two_executors_give_the_same_journal_and_the_handle_works_from_another_thread() {
    let (session, driver) = open();
    let mut pool = LocalPool::new();
    pool.spawner().spawn_local(driver).unwrap();
    let answer = pool.run_until(session.run("Go.".into())).unwrap();
    assert_eq!((&*answer.text.decode(), answer.usage.input), ("/root is done.", 800));

    let (remote, driver) = open();
    let (run, events) = (remote.run("Go.".into()), remote.events(0));
    let caller = thread::spawn(move || {
        let answer = block_on(run).unwrap();
        let journal = remote.journal();
        // The last handle closes the session, which ends its events and its future.
        drop(remote);
        (answer, journal, block_on(events.count()))
    });
    park_until_ready(driver);

    let (remote_answer, journal, event_count) = caller.join().unwrap();
    assert_eq!((remote_answer, journal), (answer, session.journal()));
    assert!(event_count as u32 > session.state().seq);
}

#[test]
fn a_session_whose_future_never_ran_fails_its_callers() {
    let (session, driver) = open();
    let run = session.run("Go.".into());
    drop(driver);
    assert_eq!(run.now_or_never().unwrap().unwrap_err().code, ErrorCode::InternalAgentDied);
    assert_eq!(session.close().now_or_never(), Some(()));
}
