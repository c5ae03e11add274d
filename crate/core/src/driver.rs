//! The session's one future: each agent's loop, and the work that the engine asks for beside them.

use std::cell::{Cell, RefCell};
use std::future::{Future, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, ready};

use futures::channel::mpsc::UnboundedReceiver;
use futures::future::{AbortRegistration, Abortable, LocalBoxFuture};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::config::Config;
use crate::engine::{Effect, Errand, JobResult, RequestOrder, Signal, Work};
use crate::exchange::{self, Exchange};
use crate::gather::Gather;
use crate::host::{ChunkSink, Host};
use crate::session::{Shared, Sighting};
use crate::wire::DeltaKind;

type Task = LocalBoxFuture<'static, ()>;

struct Driver<H> {
    host: H,
    config: Arc<Config>,
    shared: Arc<Shared>,
    new_tasks: RefCell<Vec<Task>>,
    lanes_heard_at: Vec<Rc<Cell<u64>>>,
    has_ended: Cell<bool>,
}

/// However the future goes, dropped or finished, callers must not wait on it.
struct EndGuard(Arc<Shared>);

impl Drop for EndGuard {
    fn drop(&mut self) {
        self.0.finish();
    }
}

pub(crate) fn drive<H: Host>(host: H, shared: Arc<Shared>) -> impl Future<Output = ()> {
    let guard = EndGuard(shared.clone());
    async move {
        let _guard = guard;
        let config = shared.engine().config.clone();
        let lanes_heard_at = (0..=config.models.len()).map(|_| Rc::default()).gather();
        let new_tasks = RefCell::default();
        let driver =
            Rc::new(Driver { host, config, shared, new_tasks, lanes_heard_at, has_ended: Cell::new(false) });
        let mut tasks = FuturesUnordered::new();
        driver.carry_out_effects();
        poll_fn(|context| {
            loop {
                if !driver.new_tasks.borrow().is_empty() {
                    tasks.extend(driver.new_tasks.take());
                }
                if driver.has_ended.get() {
                    return Poll::Ready(());
                }
                let is_idle = !matches!(tasks.poll_next_unpin(context), Poll::Ready(Some(())));
                if is_idle && driver.new_tasks.borrow().is_empty() && !driver.has_ended.get() {
                    return Poll::Pending;
                }
            }
        })
        .await;
    }
}

impl<H: Host> Driver<H> {
    /// Handles one agent's queue in order. It awaits nothing else, so a stop is never stuck behind a turn.
    async fn agent_loop(self: Rc<Self>, agent: usize, mut queue: UnboundedReceiver<Signal>) {
        while let Some(signal) = queue.next().await {
            let now = self.host.now();
            self.shared.engine().handle(agent, signal, now);
            self.carry_out_effects();
        }
    }

    /// The engine is unlocked between effects, so the host may call the session from any of them.
    fn carry_out_effects(self: &Rc<Self>) {
        loop {
            let Some(effect) = self.shared.engine().next_effect() else { return };
            let driver = self.clone();
            match effect {
                Effect::StartLoop { agent, queue } => self.add(driver.agent_loop(agent, queue).boxed_local()),
                Effect::StartJob { agent, job, work, abort } => self.start_job(agent, job, work, abort),
                Effect::Publish(event) => {
                    self.shared.tell_readers(Sighting::Event(&event));
                    let _ = catch_unwind(AssertUnwindSafe(|| self.host.on_event(&event)));
                }
                Effect::Append { lines, stored } => self.add(Box::pin(async move {
                    let result = driver.host.append(&lines, stored).await;
                    driver.shared.engine().appended(result);
                    driver.carry_out_effects();
                })),
                Effect::Reply(replier, reply) => drop(replier.send(reply)),
                Effect::End => self.has_ended.set(true),
            }
        }
    }

    fn add(&self, task: Task) {
        self.new_tasks.borrow_mut().push(task);
    }

    #[inline(never)]
    fn start_job(self: &Rc<Self>, agent: usize, job: u32, work: Work, abort: AbortRegistration) {
        let report = Report { driver: self.clone(), agent, job };
        // Boxed apart, so that a timer is not as large as a request.
        let work: Task = match work {
            Work::Request(order) => Box::pin(report.clone().request(order)),
            Work::Errand(errand) => Box::pin(report.clone().errand(errand)),
        };
        let mut guarded = Abortable::new(AssertUnwindSafe(work).catch_unwind(), abort);
        self.add(Box::pin(poll_fn(move |context| {
            if let Ok(Err(_)) = ready!(guarded.poll_unpin(context)) {
                report.send(JobResult::Panicked);
            }
            Poll::Ready(())
        })));
    }
}

/// The way back from a job to its agent's queue.
struct Report<H> {
    driver: Rc<Driver<H>>,
    agent: usize,
    job: u32,
}

impl<H: Host> Report<H> {
    fn clone(&self) -> Report<H> {
        Report { driver: self.driver.clone(), ..*self }
    }

    #[inline(never)]
    fn send(&self, result: JobResult) {
        self.driver.shared.engine().send(self.agent, Signal::JobDone { job: self.job, result });
    }

    async fn errand(self, errand: Errand) {
        let host = &self.driver.host;
        let result = match &errand {
            Errand::Screen(call) => JobResult::Screened(host.needs_approval(call).await),
            Errand::Tool { call, timeout_ms } => {
                let mut output = pin!(host.tool(call));
                let mut deadline = pin!(timeout_ms.map(|ms| host.sleep(ms)));
                let timed_out = |()| {
                    let ms = timeout_ms.unwrap_or(0);
                    Err(fill!("The call timed out after {} ms, and may have had some effect.", ms))
                };
                let first = poll_fn(|context| {
                    match (output.as_mut().poll(context), deadline.as_mut().as_pin_mut()) {
                        (Poll::Pending, Some(deadline)) => deadline.poll(context).map(timed_out),
                        (output, _) => output,
                    }
                });
                JobResult::ToolOutput(first.await)
            }
            Errand::CheckOutput { agent, output } => {
                JobResult::OutputChecked(host.check_output(agent, output).await.map(|()| output.clone()))
            }
            Errand::Sleep { until } => {
                host.sleep(until.saturating_sub(host.now())).await;
                JobResult::Slept
            }
        };
        self.send(result);
    }

    async fn request(self, order: Box<RequestOrder>) {
        let driver = self.driver.clone();
        let lane_heard_at = driver.lanes_heard_at[order.prepared.lane].clone();
        let exchange = Rc::new(RefCell::new(Exchange::new(driver.config.clone(), &order, lane_heard_at)));
        // A summary is not the agent's to say, so it has no writer.
        let (fed, writer) =
            (exchange.clone(), (!order.attempt.compaction).then(|| order.attempt.agent.clone()));
        let sink = ChunkSink(Rc::new(move |bytes| {
            let mut on_delta = |kind: DeltaKind, text: &str| {
                if let Some(agent) = &writer {
                    driver.shared.tell_readers(Sighting::Delta(agent, kind, text));
                    let _ = catch_unwind(AssertUnwindSafe(|| driver.host.on_delta(agent, kind, text)));
                }
            };
            fed.borrow_mut().push(bytes, driver.host.now(), &mut on_delta)
        }));
        exchange::run(&exchange, sink, &self.driver.host, order, &|result| self.send(result)).await;
    }
}
