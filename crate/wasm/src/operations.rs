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

/// What an operation needs while it is open.
pub enum Task {
    Fetch { body: Cell<Option<Box<Body>>>, sink: ChunkSink },
    Sleep { until: u64 },
    Other,
}

/// It holds one signal at most, as the session is polled after each.
struct Inbox {
    id: u32,
    task: Task,
    signal: Cell<Option<(Signal, String)>>,
    waker: Cell<Option<Waker>>,
}

impl Inbox {
    fn deliver(&self, signal: Signal, payload: String) {
        self.signal.set(Some((signal, payload)));
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

/// Each open operation is at its id modulo the length, which is a power of two. Ids that would collide are
/// skipped, and none is used again, so a late signal finds nothing.
struct Table {
    slots: Vec<Option<Rc<Inbox>>>,
    used: usize,
    last_id: u32,
}

thread_local! {
    static OPEN: RefCell<Table> = const { RefCell::new(Table { slots: Vec::new(), used: 0, last_id: 0 }) };
}

impl Table {
    #[inline(always)]
    fn place(&self, id: u32) -> usize {
        id as usize & self.slots.len().wrapping_sub(1)
    }

    fn add(&mut self, task: Task) -> Rc<Inbox> {
        if self.used * 2 >= self.slots.len() {
            let larger = vec![None; (self.slots.len() * 2).max(8)];
            for inbox in std::mem::replace(&mut self.slots, larger).into_iter().flatten() {
                let place = self.place(inbox.id);
                self.slots[place] = Some(inbox);
            }
        }
        self.used += 1;
        loop {
            self.last_id += 1;
            let (id, place) = (self.last_id, self.place(self.last_id));
            if self.slots[place].is_none() {
                let inbox = Rc::new(Inbox { id, task, signal: Cell::new(None), waker: Cell::new(None) });
                return self.slots[place].insert(inbox).clone();
            }
        }
    }
}

#[inline(always)]
fn with_inbox<T>(id: u32, action: impl FnOnce(&Inbox) -> T) -> Option<T> {
    OPEN.with_borrow(|open| match open.slots.get(open.place(id)) {
        Some(Some(inbox)) if inbox.id == id => Some(action(inbox)),
        _ => None,
    })
}

pub fn is_open(id: u32) -> bool {
    with_inbox(id, |_| ()).is_some()
}

pub fn take_body(id: u32) -> Option<Box<Body>> {
    with_inbox(id, |inbox| if let Task::Fetch { body, .. } = &inbox.task { body.take() } else { None })?
}

/// Reads a chunk of the response to order `id`, and says whether that needs more.
#[inline(always)]
pub fn feed(id: u32, bytes: &[u8]) -> bool {
    with_inbox(id, |inbox| matches!(&inbox.task, Task::Fetch { sink, .. } if sink.push(bytes)))
        .unwrap_or(true)
}

pub fn deliver(id: u32, signal: Signal, payload: String) {
    with_inbox(id, |inbox| inbox.deliver(signal, payload));
}

/// Ends the sleeps that are over at `now`, and says when the next one is.
pub fn end_sleeps(now: u64) -> u64 {
    let mut next = u64::MAX;
    OPEN.with_borrow(|open| {
        for inbox in open.slots.iter().flatten() {
            match inbox.task {
                Task::Sleep { until } if until <= now => inbox.deliver(Signal::Done, String::new()),
                Task::Sleep { until } => next = next.min(until),
                _ => {}
            }
        }
    });
    next
}

pub struct Operation {
    pub id: u32,
    inbox: Rc<Inbox>,
    /// The host has let go of it, so there is nothing to cancel.
    pub is_over: bool,
}

impl Operation {
    pub fn open(task: Task) -> Operation {
        let inbox = OPEN.with_borrow_mut(|open| open.add(task));
        Operation { id: inbox.id, inbox, is_over: false }
    }

    pub fn poll(&self, context: &Context<'_>) -> Poll<(Signal, String)> {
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
            Poll::Ready((signal, payload))
        })
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        OPEN.with_borrow_mut(|open| {
            let place = open.place(self.id);
            open.slots[place] = None;
            open.used -= 1;
        });
        if !self.is_over {
            outbox::order("cancel", self.id, &[]);
        }
    }
}
