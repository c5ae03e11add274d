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

struct Executor {
    tasks: FuturesUnordered<Task>,
    woken: Arc<Woken>,
}

thread_local! {
    static EXECUTOR: RefCell<Option<Executor>> = const { RefCell::new(None) };
}

/// Has the task polled at the next [`run`].
pub fn add(task: Task) {
    EXECUTOR.with_borrow_mut(|executor| {
        let new =
            || Executor { tasks: FuturesUnordered::new(), woken: Arc::new(Woken(AtomicBool::new(true))) };
        let Executor { tasks, woken } = executor.get_or_insert_with(new);
        tasks.push(task);
        woken.wake_by_ref();
    });
}

pub fn run() {
    EXECUTOR.with_borrow_mut(|executor| {
        let Some(Executor { tasks, woken }) = executor else { return };
        let waker = Waker::from(woken.clone());
        while woken.0.swap(false, Ordering::Relaxed) {
            while let Poll::Ready(Some(())) = tasks.poll_next_unpin(&mut Context::from_waker(&waker)) {}
        }
    });
    crate::timer::update();
    outbox::flush();
    crate::memory::grow_ahead();
}
