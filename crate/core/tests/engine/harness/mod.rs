//! Runs sessions with no threads, sockets or real time.
//!
//! A [`World`] is a host that does nothing by itself: whatever the session asks for waits in a list. A
//! [`Tree`] works that list off by a script, and the simulation does so at random.

mod executor;
mod model;
mod script;
mod tree;
mod world;

pub use executor::{Promise, Running, label_this_thread};
pub use model::{Entry, Reply, Request};
pub use script::*;
pub use tree::{Tree, config};
pub use world::{Pending, World, WorldHost};
