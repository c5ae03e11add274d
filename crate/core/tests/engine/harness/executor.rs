//! Polls a session's future by hand, and only once it has been woken, so that a lost wake-up shows.

use std::future::Future;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, Weak};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use ripieno::Session;

/// A session with the future that drives it.
pub struct Running {
    pub session: Session,
    driver: Option<LocalBoxFuture<'static, ()>>,
    woken: Arc<Woken>,
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Running {
    pub fn new((session, driver): (Session, impl Future<Output = ()> + 'static)) -> Running {
        Running { session, driver: Some(driver.boxed_local()), woken: Arc::new(Woken(true.into())) }
    }

    /// Lets the session do all that it can without the world.
    pub fn poll(&mut self) {
        let waker = Waker::from(self.woken.clone());
        let _watch = Watch::start();
        while self.woken.0.swap(false, Ordering::Relaxed) {
            self.driver.take_if(|driver| driver.as_mut().poll(&mut Context::from_waker(&waker)).is_ready());
        }
    }

    /// Drops the future where it stands, as the end of its process would.
    pub fn kill(&mut self) {
        self.driver = None;
    }

    pub fn has_ended(&self) -> bool {
        self.driver.is_none()
    }
}

/// The answer to a call on the session, which may not have come yet.
pub struct Promise<T>(LocalBoxFuture<'static, T>);

impl<T> Promise<T> {
    pub fn new(future: impl Future<Output = T> + 'static) -> Promise<T> {
        Promise(future.boxed_local())
    }

    pub fn take(&mut self) -> Option<T> {
        (&mut self.0).now_or_never()
    }
}

/// A poll takes microseconds. One that lasts this long is an endless loop, which no test can catch itself.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Watched {
    label: String,
    polling_since: Option<Instant>,
}

static THREADS: Mutex<Vec<Weak<Mutex<Watched>>>> = Mutex::new(Vec::new());

thread_local! {
    static WATCHED: Arc<Mutex<Watched>> = watch_this_thread();
}

fn watch_this_thread() -> Arc<Mutex<Watched>> {
    static WATCHDOG: Once = Once::new();
    WATCHDOG.call_once(|| drop(std::thread::spawn(watchdog)));
    let label = std::thread::current().name().unwrap_or_default().into();
    let watched = Arc::new(Mutex::new(Watched { label, polling_since: None }));
    THREADS.lock().unwrap().push(Arc::downgrade(&watched));
    watched
}

fn watchdog() {
    loop {
        std::thread::sleep(PATIENCE / 10);
        for thread in THREADS.lock().unwrap().iter().filter_map(Weak::upgrade) {
            let thread = thread.lock().unwrap();
            if thread.polling_since.is_some_and(|since| since.elapsed() > PATIENCE) {
                // `eprintln!` would be captured, and lost with the process.
                let _ =
                    writeln!(std::io::stderr(), "\n{}: the session's future never returned", thread.label);
                std::process::exit(101);
            }
        }
    }
}

/// Says what this thread is working on, for the report of an endless loop.
pub fn label_this_thread(label: String) {
    WATCHED.with(|watched| watched.lock().unwrap().label = label);
}

struct Watch;

impl Watch {
    fn start() -> Watch {
        WATCHED.with(|watched| watched.lock().unwrap().polling_since = Some(Instant::now()));
        Watch
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        WATCHED.with(|watched| watched.lock().unwrap().polling_since = None);
    }
}
