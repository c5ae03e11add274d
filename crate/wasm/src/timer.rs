//! All of a session's sleeps, on one timer of the host's. Nearly every sleep is a time-out that is dropped
//! before it ends, and the host then never hears of it.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::operations::{self, Operation, Task};
use crate::outbox;

const NEVER: u64 = u64::MAX;

thread_local! {
    static SLEEPS: Cell<usize> = const { Cell::new(0) };
    /// No sleep ends before this.
    static EARLIEST: Cell<u64> = const { Cell::new(NEVER) };
    /// What the host's timer is set for.
    static SET_FOR: Cell<u64> = const { Cell::new(NEVER) };
    /// How far the host's clock has fallen behind its timers, as when it is set back.
    static LAG: Cell<u64> = const { Cell::new(0) };
}

fn now() -> u64 {
    (outbox::now() as u64).saturating_add(LAG.get())
}

pub struct Sleep(Operation);

impl Sleep {
    pub fn new(ms: u64) -> Sleep {
        let until = now().saturating_add(ms);
        SLEEPS.set(SLEEPS.get() + 1);
        EARLIEST.set(EARLIEST.get().min(until));
        let mut operation = Operation::open(Task::Sleep { until });
        operation.is_over = true;
        Sleep(operation)
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.0.poll(context).map(drop)
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        SLEEPS.set(SLEEPS.get() - 1);
        // An idle session must hold no timer.
        if SLEEPS.get() == 0 {
            EARLIEST.set(NEVER);
        }
    }
}

/// Tells the host if its timer must change. With no `ms`, it is cleared.
pub fn update() {
    let earliest = EARLIEST.get();
    if SET_FOR.replace(earliest) != earliest {
        let ms = (earliest != NEVER).then(|| earliest.saturating_sub(now()));
        outbox::order("timer", 0, &[("ms", &ms)]);
    }
}

/// The host's timer has fired. It is believed even if the clock does not yet agree.
pub fn fire() {
    let set_for = SET_FOR.replace(NEVER);
    if set_for != NEVER {
        LAG.set(LAG.get() + set_for.saturating_sub(now()));
        EARLIEST.set(operations::end_sleeps(now().max(set_for)));
    }
}
