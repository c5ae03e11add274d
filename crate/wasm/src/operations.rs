//! Orders that the host is carrying out. Dropping an [`Operation`] cancels it.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use ripieno::ChunkSink;
use ripieno::wire::Body;

use crate::outbox;

/// What the host has to say of an order. `js/core/messages.ts` has the first three under the same numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Done,
    Failed,
    /// The other good outcome: parts from a tool, "needs approval", a denial, or a response's head.
    Other,
    /// The sink has had all that it needs.
    ReadEnough,
}

impl Signal {
    pub fn from_number(number: u8) -> Signal {
        match number {
            0 => Signal::Done,
            2 => Signal::Other,
            _ => Signal::Failed,
        }
    }
}

/// It holds one signal at most, as the session is polled after each.
#[derive(Default)]
struct Inbox {
    signal: Cell<Option<(Signal, Vec<u8>)>>,
    waker: Cell<Option<Waker>>,
    body: Cell<Option<Box<Body>>>,
    sink: Option<ChunkSink>,
}

thread_local! {
    /// Sorted by id. Ids are never used again, so a late signal finds nothing.
    static OPEN: RefCell<Vec<(u32, Rc<Inbox>)>> = const { RefCell::new(Vec::new()) };
    static LAST_ID: Cell<u32> = const { Cell::new(0) };
}

fn place(open: &[(u32, Rc<Inbox>)], id: u32) -> Option<usize> {
    open.binary_search_by_key(&id, |(id, _)| *id).ok()
}

fn with_inbox<T>(id: u32, action: impl FnOnce(&Inbox) -> T) -> Option<T> {
    OPEN.with_borrow(|open| place(open, id).map(|at| action(&open[at].1)))
}

pub fn is_open(id: u32) -> bool {
    with_inbox(id, |_| ()).is_some()
}

pub fn take_body(id: u32) -> Option<Box<Body>> {
    with_inbox(id, |inbox| inbox.body.take())?
}

/// Reads a chunk of the response to order `id`, and says whether that needs more.
#[inline(always)]
pub fn feed(id: u32, bytes: &[u8]) -> bool {
    with_inbox(id, |inbox| inbox.sink.as_ref().is_some_and(|sink| sink.push(bytes))).unwrap_or(true)
}

pub fn deliver(id: u32, signal: Signal, payload: Vec<u8>) {
    with_inbox(id, |inbox| {
        inbox.signal.set(Some((signal, payload)));
        inbox.waker.take().map(Waker::wake)
    });
}

pub struct Operation {
    pub id: u32,
    inbox: Rc<Inbox>,
    /// The host has let go of it, so there is nothing to cancel.
    pub is_over: bool,
}

impl Operation {
    pub fn open(body: Option<Body>, sink: Option<ChunkSink>) -> Operation {
        let id = LAST_ID.get() + 1;
        LAST_ID.set(id);
        let inbox = Rc::new(Inbox { body: Cell::new(body.map(Box::new)), sink, ..Inbox::default() });
        OPEN.with_borrow_mut(|open| open.push((id, inbox.clone())));
        Operation { id, inbox, is_over: false }
    }

    pub fn poll(&self, context: &Context<'_>) -> Poll<(Signal, Vec<u8>)> {
        self.inbox.signal.take().map_or_else(
            || {
                self.inbox.waker.set(Some(context.waker().clone()));
                Poll::Pending
            },
            Poll::Ready,
        )
    }

    /// The one signal of an order that has only one, with its text.
    pub fn outcome(mut self) -> impl Future<Output = (Signal, String)> {
        poll_fn(move |context| {
            let (signal, payload) = std::task::ready!(self.poll(context));
            self.is_over = true;
            Poll::Ready((signal, String::from_utf8(payload).unwrap_or_default()))
        })
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        OPEN.with_borrow_mut(|open| place(open, self.id).map(|at| open.remove(at)));
        if !self.is_over {
            outbox::order("cancel", self.id, &[]);
        }
    }
}
