//! Polls the session's future, and those that wait for its replies, until none can go on.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures::StreamExt;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;

use crate::outbox;

type Task = LocalBoxFuture<'static, ()>;

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A waker, and whether it has been used since it was last asked.
struct Alarm(Arc<Woken>, Waker);

impl Alarm {
    fn new() -> Alarm {
        let woken = Arc::new(Woken(AtomicBool::new(true)));
        Alarm(woken.clone(), woken.into())
    }

    fn rang(&self) -> Option<Context<'_>> {
        self.0.0.swap(false, Ordering::Relaxed).then(|| Context::from_waker(&self.1))
    }
}

struct Executor {
    session: Option<Task>,
    session_alarm: Alarm,
    replies: FuturesUnordered<Task>,
    replies_alarm: Alarm,
}

thread_local! {
    static EXECUTOR: RefCell<Executor> = RefCell::new(Executor {
        session: None,
        session_alarm: Alarm::new(),
        replies: FuturesUnordered::new(),
        replies_alarm: Alarm::new(),
    });
}

pub fn start(session: Task) {
    EXECUTOR.with_borrow_mut(|executor| {
        executor.session = Some(session);
        executor.session_alarm = Alarm::new();
    });
    run();
}

pub fn add(reply: Task) {
    EXECUTOR.with_borrow(|executor| {
        executor.replies.push(reply);
        executor.replies_alarm.1.wake_by_ref();
    });
}

pub fn run() {
    EXECUTOR.with_borrow_mut(|executor| {
        while let Some(mut context) = executor.session_alarm.rang() {
            if executor.session.take_if(|session| session.as_mut().poll(&mut context).is_ready()).is_some() {
                outbox::ended();
            }
        }
        while let Some(mut context) = executor.replies_alarm.rang() {
            while let Poll::Ready(Some(())) = executor.replies.poll_next_unpin(&mut context) {}
        }
    });
    crate::timer::update();
    outbox::flush();
    crate::memory::grow_ahead();
}
